"""The linear map from free parameters to a coefficient for each gate and column, and back."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask

SMALLEST_SPLIT = 100  # with fewer parameters, one factorisation is quicker than one for each gate


class ParameterMap:
    """Gate-specific parameters run gate by gate, and then come those that gates share.

    `present[gate, column]` says where a column enters; column 0 is the intercept. A `common`
    column has one slope. `trends[column]` is gates x k, and makes that column's coefficients
    `trends[column] @ its k parameters`. A `closed` gate has no parameter of its own.

    Beneath, each column has one slot, or k for a trend. Its coefficient at a gate is
    the sum over its slots of loading[gate, slot] x params[index[gate, slot]].
    An absent slot points at `size`, one past the end.
    """

    def __init__(
        self,
        present: Mask,
        common: Mask,
        trends: Mapping[int, Array] | None = None,
        closed: Mask | None = None,
    ) -> None:
        self.gates, self.width = present.shape
        self.trends = dict(trends or {})
        self.trended = np.zeros(self.width, bool)
        self.trended[list(self.trends)] = True
        self.common = common & ~self.trended
        self.free = ~common & ~self.trended
        self.closed = np.zeros(self.gates, bool) if closed is None else closed
        self.present = present & ~(self.closed[:, None] & self.free)
        slots = np.ones(self.width, int)
        for column, basis in self.trends.items():
            slots[column] = basis.shape[1]
        self._column = np.repeat(np.arange(self.width), slots)
        self._first_slot = np.cumsum(slots) - slots
        self._shared = ~self.free[self._column]
        entering = self.present[:, self._column]
        specific = entering & ~self._shared
        self.specific = int(specific.sum())
        self.size = self.specific + int(self._shared.sum())
        self._index = np.empty(entering.shape, int)
        self._index[specific] = np.arange(self.specific)
        self._index[:, self._shared] = np.arange(self.specific, self.size)
        self._index[~entering] = self.size
        self._loading = entering.astype(float)
        for column, basis in self.trends.items():
            self._loading[:, self._column == column] *= basis
        gates, places = np.nonzero(specific)
        # For each parameter: its column, and its gate or -1 if gates share it.
        self.column_of = self._column[np.append(places, np.flatnonzero(self._shared))]
        self.gate_of = np.append(gates, np.full(self.size - self.specific, -1))
        self.constant = self.common & self.present.all(axis=0)  # the same slope at every gate
        self.varying = int(np.flatnonzero(~self.constant)[-1]) + 1  # later columns are constant

    def coefficients(self, params: Array) -> Array:
        """(..., size) to (..., gates, columns), with 0 where a column is absent."""
        padding = np.zeros((*params.shape[:-1], 1))
        slots = np.concatenate([params[..., : self.size], padding], axis=-1)[..., self._index]
        if not self.trends:
            return slots
        return np.add.reduceat(slots * self._loading, self._first_slot, axis=-1)

    def parameters(self, coef: Array) -> Array:
        """The inverse of `coefficients`, by least squares over the open gates for a trend."""
        params = coef[..., self._read_at, self.column_of]
        for column in self.trends:
            basis = self._loading[:, self._column == column] * ~self.closed[:, None]
            params[..., self.column_of == column] = coef[..., column] @ _pseudoinverse(basis).T
        return params

    def fold(self, gradient: Array) -> Array:
        """From a gradient over (..., gates, columns) to one over the parameters."""
        cells, loadings, starts = self._cells_by_parameter
        flat = gradient.reshape(*gradient.shape[:-2], -1)[..., cells]
        return np.add.reduceat(flat * loadings, starts, axis=-1)

    def fold_rows(self, cells: Array, x: Array) -> Array:
        """Each row's gradient, parameters x rows, from its gradient in the linear predictors."""
        folded, start = np.empty((self.size, x.shape[1])), 0
        own = x if self.free.all() else x[self.free]
        for cell, inside in zip(cells, self.present[:, self.free], strict=True):
            columns = own if inside.all() else own[inside]
            np.multiply(columns, cell, out=folded[start : start + len(columns)])
            start += len(columns)
        folded[start:] = (self._loading[:, self._shared].T @ cells) * x[self.column_of[start:]]
        return folded

    def fold_information(self, varying: Array, constant: Array) -> Array:
        """From products of columns to the information matrix.

        `varying` is gates x varying columns x columns. `constant` has the products among the
        remaining columns, summed over gates.
        """
        split = int(np.searchsorted(self._column, self.varying))
        if self.trends:
            varying = varying[:, self._column[:split]][:, :, self._column]
            varying *= self._loading[:, :split, None] * self._loading[:, None]
        values, side = (
            np.concatenate([varying.ravel(), varying[:, :, split:].ravel()]),
            self.size + 1,
        )
        folded = np.bincount(self._information_places, values, side**2).reshape(side, side)[
            :-1, :-1
        ]
        folded[self.size - len(constant) :, self.size - len(constant) :] = constant
        return folded

    def fold_products(self, products: Array, other: "ParameterMap") -> Array:
        """From gates x columns x the other's columns, to parameters x the other's parameters."""
        folded = np.zeros((self.size + 1, other.size + 1))
        for gate, product in enumerate(products):
            loadings = np.outer(self._loading[gate], other._loading[gate])
            cells = product[np.ix_(self._column, other._column)] * loadings
            folded[np.ix_(self._index[gate], other._index[gate])] += cells
        return folded[:-1, :-1]

    def predictors(self, gates: Index, x: Array) -> Array:
        """Row i turns the parameters into the linear predictor of `x[i]` at `gates[i]`."""
        rows = np.zeros((len(gates), self.size + 1))
        values = x[:, self._column] * self._loading[gates]
        np.put_along_axis(rows, self._index[gates], values, axis=1)
        return rows[:, :-1]

    def at_gate(self, gate: int, matrix: Array) -> Array:
        """From a row for each parameter to a row for each column's coefficient at one gate."""
        rows = matrix.take(self._index[gate], axis=0, mode="clip") * self._loading[gate][:, None]
        return np.add.reduceat(rows, self._first_slot) if self.trends else rows

    def shared_at_gate(self, gate: int, x: Array) -> Array:
        """From rows x columns to rows x shared parameters, at one gate."""
        return x[:, self._column[self._shared]] * self._loading[gate, self._shared]

    def contains(self, outer: int, inner: int) -> bool:
        """Can column `outer` take every pattern over the open gates that column `inner` can?"""
        reach = self.present[~self.closed]
        if (reach[:, inner] & ~reach[:, outer]).any():
            return False
        if self.free[outer]:
            return True
        wide, narrow = self._patterns(outer), self._patterns(inner)
        rest = narrow - wide @ (_pseudoinverse(wide) @ narrow)
        return bool((np.abs(rest) <= 1e-9 * np.abs(narrow).max(axis=0)).all())

    def identifies_trend(self, column: int) -> bool:
        """Do the open gates where a column enters tell its trend's parameters apart?"""
        basis = self._patterns(column)
        lengths = np.linalg.norm(basis, axis=0)
        return bool(lengths.all() and np.linalg.matrix_rank(basis / lengths) == len(lengths))

    def select(self, columns: Index, orthonormal: bool = False) -> "ParameterMap":
        """The map of some columns, in the given order."""
        trends = {}
        for place, column in enumerate(columns.tolist()):
            if column in self.trends:
                basis = trends[place] = self._loading[:, self._column == column]
                if orthonormal:
                    triangle = np.linalg.qr(basis[~self.closed], mode="r")
                    trends[place] = basis @ np.linalg.inv(triangle) * np.sqrt(self.gates)
        return ParameterMap(self.present[:, columns], self.common[columns], trends, self.closed)

    def with_common_column(self) -> "ParameterMap":
        """One more column, whose one slope is the last parameter."""
        present = np.column_stack([self.present, np.ones(self.gates, bool)])
        return ParameterMap(present, np.append(self.common, True), self.trends, self.closed)

    @cached_property
    def independent(self) -> list[slice]:
        """Runs of parameters that can be solved for apart, where that saves time."""
        if self.specific < self.size or self.size < SMALLEST_SPLIT:
            return [slice(0, self.size)]
        starts = np.flatnonzero(np.diff(self.gate_of, prepend=-1))
        return [slice(*ends) for ends in pairwise([*starts.tolist(), self.size])]

    def _patterns(self, column: int) -> Array:
        """Open gates x the patterns that the column's coefficients can follow."""
        loading = self._loading[~self.closed][:, self._column == column]
        return np.diag(loading[:, 0]) if self.free[column] else loading

    @cached_property
    def _read_at(self) -> Index:
        """For each parameter, an open gate whose coefficient it is."""
        first = (self.present & ~self.closed[:, None]).argmax(axis=0)
        return np.where(self.gate_of < 0, first[self.column_of], self.gate_of)

    @cached_property
    def _cells_by_parameter(self) -> tuple[Index, Array, Index]:
        index = self._index.ravel()
        order = np.argsort(index, kind="stable")[: np.count_nonzero(index < self.size)]
        cells = (np.arange(self.gates)[:, None] * self.width + self._column).ravel()
        starts = np.searchsorted(index[order], np.arange(self.size))
        return cells[order], self._loading.ravel()[order], starts

    @cached_property
    def _information_places(self) -> Index:
        index, side = self._index, self.size + 1
        split = int(np.searchsorted(self._column, self.varying))
        own, rest = index[:, :split, None], index[0, split:]
        return np.append(own * side + index[:, None], rest * side + own)


def _pseudoinverse(basis: Array) -> Array:
    """Columns are scaled first, since a power of the gate's number can dwarf the constant."""
    lengths = np.linalg.norm(basis, axis=0)
    return np.linalg.pinv(basis / lengths) / lengths[:, None]
