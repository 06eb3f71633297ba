"""Evaluates one factor of a formula, with what it learnt from the fitted data."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.design.columns import is_groups, missing, read_groups, recode
from crm_nb.design.expressions import Data, Grouped, compute, gaps, is_arithmetic, other_rows_error
from crm_nb.design.terms import Factor
from crm_nb.design.variables import Variable
from crm_nb.errors import CrmError

__all__ = ["Data", "LearntFactor"]

_MOST_PEOPLE = 20_000_000  # past this, a transform learns from quantiles of the counts
_QUANTILES = 2_000_000
_SHUFFLED_ROWS = 1_000


class LearntFactor:
    """Numeric factors give columns x rows; the others give codes into `groups`."""

    def __init__(self, factor: Factor) -> None:
        self.factor = factor
        self.groups: Variable | None = None
        self.contrasts: Any = None  # the coding given to C()
        self.fields: list[Any] | None = None  # names the columns of a spline or polynomial
        self._places = np.zeros(0, int)  # for C(column): where each of its groups is in `groups`
        self._states: dict[str, dict[str, Any]] = {}  # means and knots

    def learn(self, data: Data, counts: Array | None) -> np.ndarray:
        factor = self.factor
        if factor.code is None:
            if is_groups(column := data[factor.key]):
                self.groups = Variable(factor.label, column[:0])
            return self.evaluate(data)
        rows, known = _rows_with_values(factor, data)
        result = self._compute(known, None if counts is None else counts[rows])
        if isinstance(result, Grouped):
            groups = read_groups(pd.Series(result.values, name=factor.label))
            if result.levels is not None:
                listed = pd.Categorical([], categories=list(result.levels))
                groups = Variable(factor.label, listed).read(pd.Series(groups))
            else:
                used = np.bincount(groups.codes + np.intp(1), minlength=1)[1:].nonzero()[0]
                groups = pd.Categorical([], groups.categories[used])
            self.groups, self.contrasts = Variable(factor.label, groups[:0]), result.contrasts
            if factor.grouped and is_groups(column := data[factor.grouped]):
                self._places = np.array(self.groups.places(column.categories))
                return self.evaluate(data)
        values = self._encode(result)
        if not is_arithmetic(factor):
            self._check_rowwise(known, values)
        return _scatter(values, rows)

    def evaluate(self, data: Data) -> np.ndarray:
        factor = self.factor
        if factor.code is None:
            column = data[factor.key]
            return column.codes if is_groups(column) else column[None]
        if factor.grouped and is_groups(column := data[factor.grouped]):
            return recode(column.codes, self._places)
        rows, known = _rows_with_values(factor, data)
        if not len(known[factor.variables[0]]):
            empty = np.zeros(0, int) if self.groups else np.zeros((len(self.fields or [0]), 0))
            return _scatter(empty, rows)
        return _scatter(self._encode(self._compute(known)), rows)

    def _compute(self, data: Data, counts: Array | None = None) -> Any:
        result = compute(self.factor, data, partial(self._transform, counts))
        if isinstance(result, Grouped | dict):
            return result
        if np.shape(result)[:1] != (len(data[self.factor.variables[0]]),):
            raise CrmError(f"{self.factor.label} must give one value for each row. Correct it.")
        return result if np.asarray(result).dtype.kind in "biuf" else Grouped(result)

    def _transform(
        self, counts: Array | None, name: str, key: str, /, values: Any, *args: Any, **options: Any
    ) -> Any:
        """One of formulaic's transforms, which learns its state on the first call."""
        from formulaic.transforms import TRANSFORMS

        transform: Any = TRANSFORMS[name]
        values = np.asarray(values, float)
        if name in ("cr", "cs", "cc"):  # uncentred, these repeat the gate intercepts
            options.setdefault("constraints", "center")
        state = self._states.setdefault(key, {})
        if not state and not ((known := np.isfinite(values)).all() and counts is None):
            people = values[known] if counts is None else _people(values[known], counts[known])
            transform(people, *args, _state=state, **options)
        try:
            return transform(values, *args, _state=state, **options)
        except ValueError as error:
            if name != "bs" or "extend beyond" not in str(error):
                raise
            raise CrmError(
                f"Cannot compute {self.factor.label}: a value is outside the range that the spline "
                'was fitted on. Stay inside it, or fit with bs(..., extrapolation="extend").'
            ) from None

    def _encode(self, result: Any) -> np.ndarray:
        from formulaic.utils.cast import as_columns

        if self.groups is not None:
            return self.groups.read(pd.Series(getattr(result, "values", result))).codes
        if isinstance(result, pd.Series) or not isinstance(columns := as_columns(result), dict):
            return np.asarray(result, float)[None]
        self.fields = [field for field in columns if not str(field).startswith("__")]
        return np.array([columns[field] for field in self.fields], float)

    def _check_rowwise(self, data: Data, values: np.ndarray) -> None:
        """Rows must get the same values alone, and in other company, as among all the rest."""
        first, count = np.atleast_2d(values)[0], values.shape[-1]
        alone = {int(first.argmin()), int(first.argmax())}
        alone |= {int(blank.argmax()) for blank in map(missing, data.values()) if blank.any()}
        shuffled = np.random.default_rng(0).integers(count, size=min(count, _SHUFFLED_ROWS))
        rounding = 1e-12 * np.abs(first).max(where=np.isfinite(first), initial=0)
        for rows in (shuffled, *(np.array([row]) for row in alone)):
            try:
                again = self.evaluate({name: column[rows] for name, column in data.items()})
            except CrmError:
                raise other_rows_error(self.factor) from None
            if not np.allclose(again, values[..., rows], 1e-9, rounding, equal_nan=True):
                raise other_rows_error(self.factor)


def _rows_with_values(factor: Factor, data: Data) -> tuple[Any, Data]:
    """An expression sees no gap that it does not fill: one NaN would spoil a mean or a knot."""
    if (lacking := gaps(factor, data)).any():
        return ~lacking, {name: data[name][~lacking] for name in factor.variables}
    return slice(None), {name: data[name] for name in factor.variables}


def _scatter(values: np.ndarray, rows: Any) -> np.ndarray:
    if isinstance(rows, slice):
        return values
    full = np.full((*values.shape[:-1], len(rows)), -1 if values.ndim == 1 else np.nan)
    full[..., rows] = values
    return full


def _people(values: Array, counts: Array) -> Array:
    """A value for each person, so that grouped and individual rows give the same knots."""
    if counts.sum() <= _MOST_PEOPLE:
        return np.repeat(values, counts.astype(int), axis=0)
    order = np.argsort(values)
    ranks = np.linspace(0, counts.sum(), _QUANTILES)
    return values[order][np.searchsorted(np.cumsum(counts[order]), ranks)]
