"""Products with a block's rows of the design matrix, which is stored as columns x rows.

The first `varying` columns have a slope for each gate, and the rest have one for all gates, so
they need only one product. Dense scores also take a leading axis of parameter sets.
"""

from functools import cached_property
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.core.parallel import chunks

CACHE_CELLS = 100_000
WIDE = 12  # from this many columns, a symmetric update for each gate is the quickest


class Dense:
    def __init__(self, x: Array) -> None:
        self.x, self.row_width = x, len(x)

    def full(self, rows: Any = slice(None)) -> Array:
        return self.x[:, rows]

    def squared_lengths(self) -> Array:
        return np.einsum("ij,ij->j", self.x, self.x)

    def linear(self, coef: Array, varying: int, precision: Any = float) -> Array:
        """(..., gates, rows), from (..., gates, columns)."""
        if varying == len(self.x) or coef.ndim > 2:
            return _product(coef, self.x).astype(precision, copy=False)
        # The constant columns become one, since a product is quicker than a broadcast sum.
        x, slopes = (
            np.empty((varying + 1, self.x.shape[1]), precision),
            np.ones((len(coef), varying + 1)),
        )
        x[:-1], x[-1] = self.x[:varying], np.dot(coef[0, varying:], self.x[varying:])
        slopes[:, :-1] = coef[:, :varying]
        return _product(slopes, x)

    def add_score(self, residual: Array, score: Array, varying: int) -> None:
        """Adds to (..., gates, columns). A constant column's whole sum goes to the first gate."""
        if varying < len(self.x):
            score[..., 0, varying:] += _product(_over_gates(residual), self.x[varying:].T)
        if varying == 1:
            score[..., 0] += np.dot(residual, self.x[0].astype(residual.dtype, copy=False))
        else:
            score[..., :varying] += _product(residual, self.x[:varying].T)

    def add_information(self, curvature: Array, varying: Array, constant: Array) -> None:
        """Adds to gates x varying columns x columns, and to the products of constant columns."""
        x, (gates, split, width) = self.x, varying.shape
        if split < width:
            constant += _gram(x[split:], _over_gates(curvature))
        if split == 1:
            varying[:, 0] += _product(curvature, x.T)
        elif split == width and split > max(WIDE, gates):
            for gate, weight in enumerate(curvature):
                varying[gate] += _gram(x, weight)
        elif split == width and gates > max(split / 2, 4):  # gates share each product of columns
            for column in range(split):
                products = _product(curvature, (x[column:] * x[column]).T)
                varying[:, column, column:] += products
                varying[:, column + 1 :, column] += products[:, 1:]
        else:
            for part in chunks(x.shape[1], max(CACHE_CELLS // (gates * split), 256)):
                varying += _product(curvature[:, None, part] * x[:split, part], x[:, part].T)


class Sparse:
    """For factors with many groups: `dummies`, rows x columns, keeps only the non-zero cells.

    The other columns are in `dense`, and belong at `places`.
    """

    def __init__(self, dense: Array, places: Index, dummies: Any) -> None:
        self.dense, self.places, self.dummies = dense, places, dummies
        self._by_column = dummies.T
        self.row_width = len(places) + int(np.diff(dummies.indptr).max())

    def full(self, rows: Any = slice(None)) -> Array:
        x = self.dummies[rows].toarray().T
        x[self.places] = self.dense[:, rows]
        return x

    def squared_lengths(self) -> Array:
        squares = self.dummies.power(2) @ np.ones(self.dummies.shape[1])
        return np.square(self.dense).sum(axis=0) + squares

    def linear(self, coef: Array, varying: int, precision: Any = float) -> Array:
        eta = np.array([self.dummies @ slopes for slopes in coef[: 1 if varying == 1 else None]])
        return np.add(eta, np.matmul(coef[:, self.places], self.dense), dtype=precision)

    def add_score(self, residual: Array, score: Array, varying: int) -> None:
        score += self._sums(residual)

    def add_information(self, curvature: Array, varying: Array, constant: Array) -> None:
        """Adds X'WX cell by cell, since most of it is 0 and thousands of groups make it large."""
        (left, right, products), (split, width) = self._pairs, varying.shape[1:]
        among = np.array([products @ weight for weight in curvature])
        edges = [self._sums(curvature * column) for column in self.dense]
        dummy = np.delete(np.arange(width), self.places)
        cells = [(left, right, among), (right, left, among * (left != right))]
        for place, edge in zip(self.places, edges, strict=True):
            cells.append((np.full(width, place), np.arange(width), edge))
            cells.append((dummy, np.full(len(dummy), place), edge[:, dummy]))
        for row, column, values in cells:
            top, corner = row < split, (row >= split) & (column >= split)
            varying[:, row[top], column[top]] += values[:, top]
            constant[row[corner] - split, column[corner] - split] += values[:, corner].sum(axis=0)

    def _sums(self, cells: Array) -> Array:
        """From gates x rows to gates x columns."""
        sums = np.array([self._by_column @ cell for cell in cells])
        sums[:, self.places] = _product(cells, self.dense.T)
        return sums

    @cached_property
    def _pairs(self) -> tuple[Index, Index, Any]:
        """The pairs of dummies that meet in some row, and their products as pairs x rows."""
        starts, columns, values = self.dummies.indptr, self.dummies.indices, self.dummies.data
        (rows, width), cells = self.dummies.shape, np.arange(len(columns))
        partners = np.repeat(starts[1:], np.diff(starts)) - cells  # itself, and the rest of its row
        ends = np.append(0, np.cumsum(partners))
        first = np.repeat(cells, partners)
        second = np.arange(ends[-1]) - np.repeat(ends[:-1] - cells, partners)
        codes = columns[first].astype(np.int64) * width + columns[second]
        if width * width > 10 * len(codes):
            met, pair = np.unique(codes, return_inverse=True)
        else:  # quicker than sorting
            seen = np.bincount(codes, minlength=1) > 0
            met, pair = np.flatnonzero(seen), (np.cumsum(seen) - 1)[codes]
        parts = values[first] * values[second], pair.astype(np.int32), ends[starts].astype(np.int32)
        return met // width, met % width, type(self.dummies)(parts, (rows, len(met))).T


def _over_gates(cells: Array) -> Array:
    """The sum, as a product, which is several times as quick."""
    return (
        np.dot(np.ones(cells.shape[-2], cells.dtype), cells) if cells.ndim == 2 else cells.sum(-2)
    )


def _gram(x: Array, weight: Array) -> Array:
    """X W X', as a symmetric rank-k update."""
    scaled = x * np.sqrt(weight)
    return np.dot(scaled, scaled.T)


def _product(left: Array, right: Array) -> Array:
    """As one matrix product. Unlike `@`, np.dot frees the interpreter even for a small result."""
    if left.ndim < 3:
        return np.dot(left.astype(right.dtype, copy=False), right)
    flat = left.reshape(-1, left.shape[-1])
    return _product(flat, right).reshape(*left.shape[:-1], -1)
