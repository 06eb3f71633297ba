"""Products with a block's rows of the design matrix, which is stored as columns x rows.

The first `varying` columns have a slope for each gate, and the rest have one for all gates, so
they need only one product. Dense scores also take a leading axis of parameter sets.
"""

from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.core.parallel import chunks

CACHE_CELLS = 100_000
WIDE = 12  # from this many columns, a symmetric update for each gate is the quickest


class Dense:
    def __init__(self, x: Array) -> None:
        self.x = x

    def full(self, rows: Any = slice(None)) -> Array:
        return self.x[:, rows]

    def squared_lengths(self) -> Array:
        return np.einsum("ij,ij->j", self.x, self.x)

    def linear(self, coef: Array, varying: int) -> Array:
        """(..., gates, rows), from (..., gates, columns)."""
        if varying == len(self.x):
            return _product(coef, self.x)
        constant = _product(coef[..., :1, varying:], self.x[varying:])
        if varying == 1:
            return coef[..., :1] + constant
        eta = _product(coef[..., :varying], self.x[:varying])
        eta += constant
        return eta

    def add_score(self, residual: Array, score: Array, varying: int) -> None:
        """Adds to (..., gates, columns). A constant column's whole sum goes to the first gate."""
        if varying < len(self.x):
            score[..., 0, varying:] += _product(residual.sum(axis=-2), self.x[varying:].T)
        if varying == 1:
            score[..., 0] += residual.sum(axis=-1)
        else:
            score[..., :varying] += _product(residual, self.x[:varying].T)

    def add_information(self, curvature: Array, varying: Array, constant: Array) -> None:
        """Adds to gates x varying columns x columns, and to the products of constant columns."""
        x, (gates, split, width) = self.x, varying.shape
        if split < width:
            constant += _gram(x[split:], curvature.sum(axis=0))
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
        self.dense, self.places = dense.T.copy(), places  # rows first, as SciPy's products want
        self.by_row, self.by_column = dummies, dummies.T.tocsr()

    def full(self, rows: Any = slice(None)) -> Array:
        x = self.by_row[rows].toarray().T
        x[self.places] = self.dense[rows].T
        return x

    def squared_lengths(self) -> Array:
        return np.square(self.dense).sum(axis=1) + self.by_row.power(2).sum(axis=1)

    def linear(self, coef: Array, varying: int) -> Array:
        return coef[:, self.places] @ self.dense.T + (self.by_row @ coef.T).T

    def add_score(self, residual: Array, score: Array, varying: int) -> None:
        score += self._sums(residual.T).T

    def add_information(self, curvature: Array, varying: Array, constant: Array) -> None:
        split = varying.shape[1]
        if split == 1:
            varying[:, 0] += self._sums(curvature.T).T
            self._add_gram(curvature.sum(axis=0), constant[:0], constant)
            return
        for gate, weight in enumerate(curvature):
            self._add_gram(weight, varying[gate], constant)

    def _sums(self, values: Array) -> Array:
        sums = self.by_column @ values
        sums[self.places] = self.dense.T @ values
        return sums

    def _add_gram(self, weight: Array, varying: Array, constant: Array) -> None:
        """Adds X'WX cell by cell, since most of it is 0 and thousands of groups make it large."""
        scaled = self.by_column.copy()
        scaled.data *= weight[scaled.indices]
        among = (scaled @ self.by_row).tocoo()
        edge, width = self._sums(self.dense * weight[:, None]), scaled.shape[0]
        dummy = np.isin(np.arange(width), self.places, invert=True)
        column, place = np.repeat(np.arange(width), len(self.places)), np.tile(self.places, width)
        mirrored = dummy[column]
        left = np.concatenate([among.row, column, place[mirrored]])
        right = np.concatenate([among.col, place, column[mirrored]])
        values = np.concatenate([among.data, edge.ravel(), edge.ravel()[mirrored]])
        top, split = left < len(varying), width - len(constant)
        varying[left[top], right[top]] += values[top]
        corner = (left >= split) & (right >= split)
        constant[left[corner] - split, right[corner] - split] += values[corner]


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
