"""The design matrix, with formulaic's columns and names, but filled a few rows at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.design.coding import Coding, scopes
from crm_nb.design.columns import MAX_PARAMETERS, Source, check_finite, is_groups
from crm_nb.design.expressions import Data, gaps
from crm_nb.design.factors import LearntFactor
from crm_nb.design.formula import Formula
from crm_nb.design.names import PlainName, plain_names
from crm_nb.design.pieces import Piece
from crm_nb.design.shapes import is_straight
from crm_nb.design.terms import Factor, Term
from crm_nb.design.variables import Variable
from crm_nb.errors import CrmError, Remedy, listing, show, unknown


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
        return self._dense(self.design.pieces, rows)

    def split(self, rows: Any = slice(None)) -> tuple[Array, Any]:
        """The columns outside `design.sparse_columns`, as columns x rows, and those inside it.

        The second is a CSR array of rows x columns, in which a missing value is 0.
        """
        from scipy import sparse

        inside = self.design.sparse_pieces
        dense = self._dense([piece for piece in self.design.pieces if piece not in inside], rows)
        blocks = [piece.sparse(self.values, rows) for piece in inside]
        if not blocks:
            return dense, sparse.csr_array((dense.shape[1], 0))
        return dense, sparse.hstack(blocks, "csr") if blocks[1:] else blocks[0]

    def sparse(self, rows: Any = slice(None)) -> Any:
        """Rows x columns as a CSR array, in which a missing value is 0."""
        from scipy import sparse

        if not (inside := self.design.sparse_columns).any():
            return sparse.csr_array(np.nan_to_num(self(rows).T))
        dense, rest = self.split(rows)
        both = sparse.hstack([sparse.csr_array(np.nan_to_num(dense.T)), rest], "csr")
        return both[:, np.argsort(np.argsort(inside, kind="stable"))]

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
                bad = self._undefined[factor.key] & ~gaps(factor, data)
                if needed is not None and needed[place] is not None:
                    bad &= needed[place]
                if bad.any():
                    raise _undefined_error(factor, data, int(bad.argmax()), row_name)

    def _dense(self, pieces: list[Piece], rows: Any) -> Array:
        count = len(range(self.rows)[rows] if isinstance(rows, slice) else rows)
        x = np.empty((1 + sum(len(piece.names) for piece in pieces), count))
        x[0], start = 1, 1
        for piece in pieces:
            piece.fill(self.values, rows, x[start : start + len(piece.names)])
            start += len(piece.names)
        return x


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

    @classmethod
    def of_numbers(cls, names: Sequence[str]) -> "Design":
        design = cls([Term.of_column(name) for name in names], map(Variable, names))
        design._arrange()
        return design

    @classmethod
    def learn(cls, formula: Formula, data: Data, counts: Array | None, rows: int) -> Matrix:
        in_c = {factor.grouped for part in formula.parts for factor in part.factors}
        variables = [Variable(name, data[name], counts, name in in_c) for name in formula.variables]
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

    @property
    def references(self) -> dict[str, Any]:
        """The group that each factor's columns leave out."""
        return {
            learnt.factor.grouped or learnt.factor.label: coding.reference
            for piece in self.pieces
            for learnt, coding in piece.factors
            if coding and coding.reference is not None
        }

    @cached_property
    def sparse_pieces(self) -> list[Piece]:
        """Those with dummies for many groups, and beside them all other plain dummies."""
        if not any(piece.is_sparse for piece in self.pieces):
            return []
        return [piece for piece in self.pieces if piece.is_sparse or piece.is_dummies]

    @cached_property
    def sparse_columns(self) -> np.ndarray:
        inside = [piece in self.sparse_pieces for piece in self.pieces]
        return np.repeat([False, *inside], [1, *(len(piece.names) for piece in self.pieces)])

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
        return name in self._linear

    def plain_names(self, labels: Mapping[str, str] | None = None) -> list[PlainName]:
        """Each column in words. `labels` renames variables, terms or columns."""
        return plain_names(self.terms, self.pieces, labels)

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

    def __getstate__(self) -> dict[str, Any]:
        """What needs the fitted values is settled first, since a pickle leaves those out."""
        return {**vars(self), "_linear": self._linear}

    @cached_property
    def _linear(self) -> set[str]:
        linear = {name for name, variable in self.variables.items() if not variable.groups}
        for term in self.terms:
            uses = [name for factor in term.factors for name in factor.variables]
            linear -= {name for name in uses if uses.count(name) > 1}
        for learnt in self.factors.values():
            if learnt.factor.code is not None:
                names = linear.intersection(learnt.factor.variables)
                linear -= {name for name in names if not is_straight(learnt, self.variables, name)}
        return linear

    def _arrange(self) -> None:
        spanned: set[frozenset[str]] = {frozenset()}
        for position, term in enumerate(self.terms):
            grouped = {part.key: bool(self.factors[part.key].groups) for part in term.factors}
            for scope in scopes(grouped, spanned):
                width = prod(self._width(term, key, reduced) for key, reduced in scope)
                if len(self.columns) + width > MAX_PARAMETERS:
                    raise too_many_parameters(len(self.columns) + width, term, width, False)
                factors = [(self.factors[key], reduced) for key, reduced in scope]
                coded = [(f, Coding(f, reduced) if f.groups else None) for f, reduced in factors]
                self.pieces.append(piece := Piece(position, coded))
                self.columns += piece.names
                self.term_of += [position] * len(piece.names)

    def _width(self, term: Term, key: str, reduced: bool) -> int:
        learnt = self.factors[key]
        if learnt.groups is None:
            return len(learnt.fields or [0])
        if len(groups := learnt.groups.groups or ()) < 2:
            raise CrmError(
                f"{learnt.factor.label} is constant: everyone is in the group {listing(groups)}. "
                "Take it out of the formula.",
                [Remedy(f"Leave out {term.label}", drop=term.label)],
            )
        return len(groups) - reduced


def _undefined_error(
    factor: Factor, data: Data, row: int, row_name: Callable[[int], str] | None
) -> CrmError:
    given = " and ".join(f"{name} is {show(data[name][row])}" for name in factor.variables)
    place = f" in {row_name(row)}," if row_name else ""
    return CrmError(
        f"{factor.label} is not a finite number{place} where {given}. Correct the value, or "
        "choose a transform that can take it."
    )


def too_many_parameters(count: int, term: Term, width: int, can_share: bool = True) -> CrmError:
    """`can_share` says that common slopes would bring the model under the limit."""
    remedies = [Remedy(f"Leave out {term.label}", drop=term.label)]
    if can_share:
        remedies.append(Remedy("Use one slope for all gates", {"common": True}))
    return CrmError(
        f"The model needs {count:,} parameters or more, and the limit is {MAX_PARAMETERS:,}. The "
        f"term {term.label} has {width:,} columns. Take it out of the formula. If it is an ID, it "
        "can go in cluster=. Otherwise merge groups"
        f"{', or share slopes across gates with common=' if can_share else ''}.",
        remedies,
    )
