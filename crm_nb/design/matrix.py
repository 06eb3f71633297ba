"""The design matrix, with formulaic's columns and names, but filled a few rows at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.design.columns import MAX_PARAMETERS, Source, check_finite, is_groups
from crm_nb.design.factors import Data, LearntFactor, factor_gaps
from crm_nb.design.formula import Factor, Formula, Term
from crm_nb.design.shapes import is_straight
from crm_nb.design.variables import Variable
from crm_nb.errors import CrmError, listing, show, unknown

Scope = tuple[tuple[str, bool], ...]  # factors, and whether each drops its reference group


class Piece(NamedTuple):
    """A run of columns: every product of one column from each factor."""

    start: int
    stop: int
    codings: list[tuple[str, Array | None]]


class Matrix:
    """Evaluated factors. Calling it with some rows gives a new columns x rows array."""

    def __init__(self, design: "Design", values: dict[str, np.ndarray], rows: int) -> None:
        self.design, self.values, self.rows = design, values, rows
        self._undefined: dict[str, np.ndarray] = {}
        for key, learnt in design.factors.items():
            computed = learnt.factor.code is not None and learnt.groups is None
            if computed and (bad := ~np.isfinite(values[key]).all(axis=0)).any():
                self._undefined[key], values[key] = bad, np.where(bad, np.nan, values[key])

    @cached_property
    def offset(self) -> Array | None:
        """The sum of the offsets for each row, if there are any."""
        parts = [self.values[factor.key][0] for factor in self.design.offsets]
        return np.sum(parts, axis=0, dtype=float) if parts else None

    def __call__(self, rows: Any = slice(None)) -> Array:
        sliced = isinstance(rows, slice)
        x = np.empty((len(self.design.columns), len(range(self.rows)[rows] if sliced else rows)))
        x[0] = 1
        for start, stop, codings in self.design.pieces:
            for place, (key, coding) in enumerate(codings):
                source, picks = self.values[key], rows
                if coding is not None:
                    source, picks = coding, source[rows]
                if len(codings) == 1 and source.dtype == x.dtype and not isinstance(picks, slice):
                    source.take(picks, axis=1, out=x[start:stop], mode="wrap")
                    break
                part = source[:, picks].astype(float, copy=False)
                if place == 0:
                    block = part
                else:
                    block = (part[:, None] * block).reshape(len(part) * len(block), -1)
            else:
                x[start:stop] = block
        return x

    def sparse(self, rows: Any = slice(None)) -> Any:
        """Rows x columns, as a SciPy CSR array. A missing value is 0."""
        from scipy import sparse

        return sparse.csr_array(np.nan_to_num(self(rows).T))

    def check_defined(
        self,
        data: Data,
        row_name: Callable[[int], str] | None = None,
        needed: Sequence[np.ndarray | None] | None = None,
    ) -> None:
        """Refuse a value that a term cannot take, such as log(0). A missing one may stay.

        `needed` has the rows that need each of `design.parts`, or None for all.
        """
        for place, part in enumerate(self.design.parts if self._undefined else ()):
            for factor in part.factors:
                if factor.key not in self._undefined:
                    continue
                bad = self._undefined[factor.key] & ~factor_gaps(factor, data)
                if needed is not None and needed[place] is not None:
                    bad &= needed[place]
                if bad.any():
                    raise _undefined_error(factor, data, int(bad.argmax()), row_name)


class Design:
    """Terms, with the groups, means and knots that they learnt from the fitted data."""

    def __init__(
        self, terms: Sequence[Term], variables: Iterable[Variable], offsets: Sequence[Factor] = ()
    ) -> None:
        self.terms, self.offsets = tuple(terms), tuple(offsets)
        self.parts = (*self.terms, Term(self.offsets))
        self.variables = {variable.name: variable for variable in variables}
        self.factors = {f.key: LearntFactor(f) for part in self.parts for f in part.factors}
        self.columns = ["Intercept"]
        self.term_of = [-1]  # each column's position in `terms`
        self.pieces: list[Piece] = []
        self.references: dict[str, Any] = {}  # the group that a factor's columns leave out

    @classmethod
    def of_numbers(cls, names: Sequence[str]) -> "Design":
        design = cls([Term.of_column(name) for name in names], map(Variable, names))
        design._arrange()
        return design

    @classmethod
    def learn(cls, formula: Formula, data: Data, counts: Array | None, rows: int) -> Matrix:
        variables = [Variable(name, data[name], counts) for name in formula.variables]
        design = cls(formula.terms, variables, formula.offsets)
        values = {key: learnt.learn(data, counts) for key, learnt in design.factors.items()}
        for offset in design.offsets:
            if design.factors[offset.key].groups or len(values[offset.key]) > 1:
                raise CrmError(
                    f"offset({offset.label}) must give one number for each row. Correct it, or "
                    "remove offset() to estimate its coefficients."
                )
        design._arrange()
        return Matrix(design, values, rows)

    @property
    def predictors(self) -> list[str]:
        """The variables that have a coefficient, unlike those in an offset alone."""
        return list(dict.fromkeys(name for term in self.terms for name in term.variables))

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.columns, name="term")

    def matrix(self, data: Data, rows: int) -> Matrix:
        return Matrix(self, {k: learnt.evaluate(data) for k, learnt in self.factors.items()}, rows)

    def checked_matrix(self, data: Data, rows: int, source: Source | None = None) -> Matrix:
        """Missing values give NaN, but a value that a term cannot take is refused."""
        matrix = self.matrix(data, rows)
        matrix.check_defined(data, source.row if source else None)
        return matrix

    def read(self, source: Source) -> Matrix:
        """The matrix of a table of new rows."""
        if lacking := [name for name in self.variables if name not in source]:
            raise CrmError(f"The new data has no column {listing(lacking)}. The model needs each.")
        data = {name: variable.read(source[name]) for name, variable in self.variables.items()}
        for name, values in data.items():
            if not is_groups(values):
                check_finite(source, name, values)
        return self.checked_matrix(data, len(source.index), source)

    def check(self, values: Mapping[str, Any] | None) -> dict[str, Any]:
        """Named covariate values, each as a known group or a number."""
        if values is None:
            return {}
        if not hasattr(values, "items"):
            raise CrmError(f'Give covariate values by name, as in {{"x": 1}}; got {values!r}.')
        return {name: self.variable(name).check(value) for name, value in values.items()}

    def variable(self, name: Any) -> Variable:
        if not isinstance(name, str) or name not in self.variables:
            raise unknown("covariate", name, self.variables)
        return self.variables[name]

    def is_linear_in(self, name: str) -> bool:
        """Whether every column and the offset is a + b * name, with the other variables fixed."""
        uses = [[f for f in term.factors if name in f.variables] for term in self.terms]
        if self.variables[name].groups or any(len(factors) > 1 for factors in uses):
            return False
        return all(
            is_straight(learnt, self.variables, name)
            for learnt in self.factors.values()
            if learnt.factor.code is not None and name in learnt.factor.variables
        )

    def typical(self) -> dict[str, Any]:
        return {name: variable.typical for name, variable in self.variables.items()}

    def profiles(self, profiles: Sequence[Mapping[str, Any]]) -> Matrix:
        """A row for each profile, which gives one value of every variable."""
        if lacking := [name for name in self.variables if any(name not in p for p in profiles)]:
            raise CrmError(f"Give a value for {listing(lacking)} too: the model needs each one.")
        data = {
            name: variable.column([profile[name] for profile in profiles])
            for name, variable in self.variables.items()
        }
        return self.checked_matrix(data, len(profiles))

    def profile(self, values: Mapping[str, Any]) -> Matrix:
        return self.profiles([values])

    def row(self, values: Mapping[str, Any]) -> Array:
        """The columns for one value of every variable."""
        return self.profile(values)()

    def _arrange(self) -> None:
        spanned: set[frozenset[str]] = {frozenset()}
        for position, term in enumerate(self.terms):
            grouped = {part.key: bool(self.factors[part.key].groups) for part in term.factors}
            for scope in _scopes(grouped, spanned):
                width = prod(self._width(key, reduced) for key, reduced in scope)
                if len(self.columns) + width > MAX_PARAMETERS:
                    raise too_many_parameters(len(self.columns) + width, term, width)
                coded = [self.factors[key].coding(reduced) for key, reduced in scope]
                names = product(*(names for names, _ in reversed(coded)))
                start = len(self.columns)
                self.columns += [":".join(reversed(parts)) for parts in names]
                self.term_of += [position] * (len(self.columns) - start)
                for (key, _), (_, coding) in zip(scope, coded, strict=True):
                    learnt = self.factors[key]
                    if coding is not None and (unused := np.flatnonzero(~coding.any(axis=0))).size:
                        groups = learnt.groups.groups if learnt.groups else None
                        name = learnt.factor.grouped or learnt.factor.label
                        self.references[name] = (groups or ())[unused[0]]
                codings = [(key, both[1]) for (key, _), both in zip(scope, coded, strict=True)]
                self.pieces.append(Piece(start, len(self.columns), codings))

    def _width(self, key: str, reduced: bool) -> int:
        learnt = self.factors[key]
        if learnt.groups is None:
            return len(learnt.fields or [0])
        if len(groups := learnt.groups.groups or ()) < 2:
            raise CrmError(
                f"{learnt.factor.label} is constant: everyone is in the group {listing(groups)}. "
                "Take it out of the formula."
            )
        return len(groups) - reduced


def _scopes(grouped: dict[str, bool], spanned: set[frozenset[str]]) -> list[Scope]:
    """Code a term so that it adds just what earlier terms do not span, as formulaic does."""
    choices = [[(key,), ()] if is_factor else [(key,)] for key, is_factor in grouped.items()]
    subsets = [sum(parts, ()) for parts in product(*choices)]
    fresh = [keys for keys in subsets if frozenset(keys) not in spanned]
    spanned.update(map(frozenset, fresh))
    return _merge([tuple((key, grouped[key]) for key in keys) for keys in fresh])


def _merge(scopes: list[Scope]) -> list[Scope]:
    """A product without a factor, and with its reduced coding, is one with its full coding."""
    merged: list[Scope] = []
    for scope in sorted(scopes, key=len):
        for other in merged:
            extra = [part for part in scope if part not in other]
            if len(scope) == len(other) + 1 and len(extra) == 1 and extra[0][1]:
                whole = tuple((key, reduced and key != extra[0][0]) for key, reduced in scope)
                merged = _merge([*(kept for kept in merged if kept != other), whole])
                break
        else:
            merged.append(scope)
    return merged


def _undefined_error(
    factor: Factor, data: Data, row: int, row_name: Callable[[int], str] | None
) -> CrmError:
    given = " and ".join(f"{name} is {show(data[name][row])}" for name in factor.variables)
    place = f" in {row_name(row)}," if row_name else ""
    return CrmError(
        f"{factor.label} is not a finite number{place} where {given}. Correct the value, or "
        "choose a transform that can take it."
    )


def too_many_parameters(count: int, term: Term, width: int) -> CrmError:
    return CrmError(
        f"The model needs {count:,} parameters or more, and the limit is {MAX_PARAMETERS:,}. The "
        f"term {term.label} has {width:,} columns. If it is an ID, leave it out or pass it as "
        "cluster=; otherwise merge groups, or share slopes across gates with common=."
    )
