"""Evaluates one factor of a formula, with what it learnt from the fitted data."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.design.columns import Values, is_groups, missing, read_groups, recode
from crm_nb.design.formula import Factor
from crm_nb.design.variables import Variable
from crm_nb.errors import CrmError, listing

Data = Mapping[str, Values]

_STATEFUL = ("bs", "cr", "cs", "cc", "poly", "center", "scale", "standardize")
_PLAIN = ("np", "log", "log2", "log10", "exp", "I", "contr")
_CONTRASTS = ("Treatment", "Sum", "Poly", "Helmert", "Diff")
_MOST_REPEATS = 20_000_000


class _Grouped(NamedTuple):
    values: Any
    contrasts: Any = None
    levels: Any = None


class LearntFactor:
    """Numeric factors give columns x rows; the others give codes into `groups`."""

    def __init__(self, factor: Factor) -> None:
        self.factor = factor
        self.groups: Variable | None = None
        self.fields: list[Any] | None = None  # names the columns of a spline or polynomial
        self._contrasts: Any = None
        self._places = np.zeros(0, int)  # for C(column): where each of its groups is in `groups`
        self._states: list[dict[str, Any]] = []

    def learn(self, data: Data, counts: Array | None) -> np.ndarray:
        rows, known = _known_rows(self.factor, data)
        counts = None if counts is None else counts[rows]
        result = self._run(known, counts)
        if isinstance(result, _Grouped):
            groups = read_groups(pd.Series(result.values, name=self.factor.label))
            groups = groups.remove_unused_categories() if self.factor.code else groups
            if result.levels is not None:
                listed = pd.Categorical([], categories=list(result.levels))
                groups = Variable(self.factor.label, listed).read(pd.Series(groups))
            self.groups = Variable(self.factor.label, groups[:0])
            self._contrasts = result.contrasts
        values = self._encode(result)
        if self.groups and self.factor.grouped and is_groups(data[self.factor.grouped]):
            column = data[self.factor.grouped]
            self._places = self.groups.read(pd.Series(column.categories)).codes
        elif self.factor.code:
            self._check_rowwise(known, values)
        return _scatter(values, rows)

    def evaluate(self, data: Data) -> np.ndarray:
        if self.factor.code is None:
            values = data[self.factor.variables[0]]
            return values.codes if is_groups(values) else values[None]
        if self.factor.grouped and self.groups:
            column = data[self.factor.grouped]
            if is_groups(column):
                return recode(column.codes, self._places)
            return self.groups.read(pd.Series(column)).codes
        rows, known = _known_rows(self.factor, data)
        if isinstance(rows, np.ndarray) and not rows.any():
            shape = len(rows) if self.groups else (len(self.fields or [0]), len(rows))
            return np.full(shape, -1 if self.groups else np.nan)
        return _scatter(self._encode(self._run(known)), rows)

    def coding(self, reduced: bool) -> tuple[list[str], Array | None]:
        """Column names and, for groups, a columns x groups matrix that ends with NaN."""
        from formulaic.transforms import contrasts

        label = self.factor.label
        if self.groups is None:
            return [f"{label}[{field}]" for field in self.fields] if self.fields else [label], None
        groups, scheme = list(self.groups.groups or ()), self._contrasts
        try:
            scheme = contrasts.TreatmentContrasts if scheme is None else scheme
            scheme = scheme() if isinstance(scheme, type) else scheme
            if not isinstance(scheme, contrasts.Contrasts):
                scheme = contrasts.CustomContrasts(scheme)
            table = scheme.get_coding_matrix(groups, reduced)
        except (TypeError, ValueError) as error:
            raise CrmError(f"In {label}: {error} The groups are {listing(groups)}.") from None
        pattern = scheme.get_factor_format(groups, reduced)
        matrix = np.vstack([table.to_numpy(float), np.full(table.shape[1], np.nan)]).T.copy()
        return [pattern.format(name=label, field=field) for field in table.columns], matrix

    def _run(self, data: Data, counts: Array | None = None) -> Any:
        factor = self.factor
        if factor.code is None:
            values = data[factor.variables[0]]
            return _Grouped(values) if is_groups(values) else values
        states = iter(range(len(factor.code)))

        def remembering(name: str) -> Callable[..., Any]:
            def call(values: Any, *args: Any, **options: Any) -> Any:
                transform, values = _transforms()[name], np.asarray(values, float)
                if name in ("cr", "cs", "cc"):  # uncentred, these repeat the gate intercepts
                    options.setdefault("constraints", "center")
                if (place := next(states)) == len(self._states):
                    self._states.append({})
                    if counts is not None:
                        people = _one_per_person(values, counts)
                        transform(people, *args, _state=self._states[place], **options)
                return transform(values, *args, _state=self._states[place], **options)

            return call

        scope = {**_functions(), **{name: remembering(name) for name in _STATEFUL}}
        functions = [name for name in scope if callable(scope[name])]
        for name, column in factor.names:
            if name in scope and f"{name}(" in factor.code:
                raise CrmError(f'In {factor.label}, write the column as Q("{name}").')
            scope[name] = _operand(data[column], column == factor.grouped)
        try:
            with np.errstate(all="ignore"):
                result = eval(_compiled(factor.code), {"__builtins__": {}}, scope)
        except NameError as error:
            raise CrmError(
                f"{factor.label} calls {error.name}, which formulas do not know. Compute it as a "
                f"column first, or use np.* or one of: {', '.join(functions)}."
            ) from None
        except Exception as error:
            advice = "Correct the term, or compute it as a column first."
            if "bound" in str(error) and "bs(" in factor.code:
                error = ValueError("a value is outside the range that the spline was fitted on")
                advice = 'Stay inside it, or fit with bs(..., extrapolation="extend").'
            reason = str(error).rstrip(".")
            raise CrmError(f"Cannot compute {factor.label}: {reason}. {advice}") from None
        if isinstance(result, _Grouped | dict):
            return result
        if np.shape(result)[:1] != (len(data[factor.variables[0]]),):
            raise CrmError(f"{factor.label} must give one value for each row. Correct the term.")
        return result if np.asarray(result).dtype.kind in "biuf" else _Grouped(result)

    def _encode(self, result: Any) -> np.ndarray:
        from formulaic.utils.cast import as_columns

        if self.groups is not None:
            return self.groups.read(pd.Series(result.values)).codes
        if self.factor.code is None:
            return result[None]
        if not isinstance(columns := as_columns(result), dict):
            return np.asarray(columns, float)[None]
        self.fields = [field for field in columns if not str(field).startswith("__")]
        return np.array([columns[field] for field in self.fields], float)

    def _check_rowwise(self, data: Data, values: np.ndarray) -> None:
        """A term such as x - x.mean() would mean something else on new rows."""
        first = np.atleast_2d(values)[0]
        size = np.abs(first).max(where=np.isfinite(first), initial=0)
        for row in {int(first.argmin()), int(first.argmax()), len(first) - 1}:
            try:
                alone = self.evaluate({name: column[[row]] for name, column in data.items()})
                same = np.allclose(alone[..., 0], values[..., row], 1e-9, 1e-12 * size, True)
            except CrmError:
                same = False
            if not same:
                raise CrmError(
                    f"{self.factor.label} depends on other rows, so it would change its meaning "
                    "at prediction. Use center() or scale(), or compute it as a column first."
                )


def factor_gaps(factor: Factor, data: Data) -> np.ndarray:
    """The rows where a blank leaves the factor with no value."""
    return np.logical_or.reduce([missing(data[name]) for name in factor.variables])


def _known_rows(factor: Factor, data: Data) -> tuple[Any, Data]:
    """Transforms see no missing value: one NaN would spoil a mean or a knot."""
    if factor.code is not None:
        gaps = np.logical_or.reduce([missing(data[name]) for name in factor.variables])
        if gaps.any():
            return ~gaps, {name: data[name][~gaps] for name in factor.variables}
    return slice(None), {name: data[name] for name in factor.variables}


def _scatter(values: np.ndarray, rows: Any) -> np.ndarray:
    if isinstance(rows, slice):
        return values
    full = np.full((*values.shape[:-1], len(rows)), -1 if values.ndim == 1 else np.nan)
    full[..., rows] = values
    return full


def _operand(values: Values, grouped: bool) -> pd.Series:
    """Arithmetic runs in floating point, since integers overflow silently."""
    if grouped or (is_groups(values) and values.categories.dtype.kind not in "biuf"):
        return pd.Series(values)
    return _Numbers(np.asarray(values, float), copy=False)


class _Numbers(pd.Series):
    """Keeps ~, & and | working on true/false columns, which are held as 1 and 0."""

    def __invert__(self) -> Any:
        return self == 0

    def __and__(self, other: Any) -> Any:
        return (self != 0) & (other != 0)

    def __or__(self, other: Any) -> Any:
        return (self != 0) | (other != 0)

    __rand__, __ror__ = __and__, __or__


def _one_per_person(values: Array, counts: Array) -> Array:
    """Means and knots come from people, so grouped and individual rows agree."""
    if counts.sum() <= _MOST_REPEATS:
        return np.repeat(values, counts.astype(int), axis=0)
    order = np.argsort(values)
    ranks = np.linspace(0, counts.sum(), _MOST_REPEATS // 10)
    return values[order][np.searchsorted(np.cumsum(counts[order]), ranks)]


@lru_cache(maxsize=256)
def _compiled(code: str) -> Any:
    return compile(code, "<formula>", "eval")


@cache
def _transforms() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    return TRANSFORMS


@cache
def _functions() -> dict[str, Any]:
    borrowed = {name: _transforms()[name] for name in _PLAIN + _CONTRASTS}
    return {**borrowed, "C": _Grouped, "sqrt": np.sqrt, "abs": np.abs, "float": float, "int": int}
