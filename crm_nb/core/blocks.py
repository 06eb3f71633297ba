"""The likelihood of a cache-sized block of rows. Every fit and test goes through this file."""

from copy import copy
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.core.links import Link
from crm_nb.core.products import Dense, Sparse
from crm_nb.core.spells import Spells

SCORE, VALUE, INFORMATION = 0, 1, 2  # how much is computed; each includes those before


class Block:
    """Arrays over cells are `gates` x rows, perhaps after an axis of parameter sets.

    Rows that are `alike` share their ending. Then only late entry or a closed gate leaves cells
    that do not count. Those have a weight of 0, from a mask that is made anew when it is needed,
    so that memory does not grow with the number of gates.
    """

    def __init__(
        self,
        x: Dense | Sparse,
        rows: Index,
        spells: Spells,
        alike: bool = False,
        gates: slice | None = None,
    ) -> None:
        """`spells` are those of the whole sample."""
        self.x, self.rows, self.alike = x, rows, alike
        self._ragged = not alike or spells.entry is not None or spells.closed is not None
        self._spells = own = spells.take(rows if self._ragged else rows[:1])
        self.gates = gates or own.span()
        self._weight = None if spells.weight is None else spells.weight[rows]
        self._offset = None if spells.offset is None else spells.offset[rows]
        self._kept: Array | None = None
        self.longest = 0.0  # the largest squared length of a row, set where the block is kept
        last = own.passed - self.gates.start
        self._stops: Any = np.s_[..., int(last[0]) :, :]
        if not alike:
            self._stops = (..., last[own.stopped].astype(np.intp), np.flatnonzero(own.stopped))

    def reweighted(self, weight: Array) -> "Block":
        """Under other weights, which are (..., rows) for the whole sample."""
        other = copy(self)
        other._weight = weight[..., None, self.rows]
        if self._kept is not None:
            other._kept = other._weight * (self._kept > 0)
        return other

    def keep_weights(self) -> None:
        """On small data, making the mask costs more than keeping it."""
        self._kept = self.weights()

    def weights(self, dtype: Any = float) -> Array | None:
        """Each cell's weight, or None if all are 1."""
        if self._kept is not None:
            return self._kept
        if not self._ragged:
            return self._weight
        counted = self._spells.cells(self.gates).astype(dtype)
        return counted if self._weight is None else counted * self._weight

    def signs(self) -> Array:
        """1 where a row continued, -1 where it stopped, and 0 where the cell has no weight."""
        signs, weights = (
            np.ones((self.gates.stop - self.gates.start, len(self.rows))),
            self.weights(),
        )
        signs[self._stops] = -1
        return signs if weights is None else signs * (weights > 0)

    def change(self, coef: Array, varying: int) -> Array:
        """The part of the linear predictors that comes from coefficients, (..., gates, columns)."""
        return self.x.linear(coef[..., self.gates, :], varying)

    def linear(self, coef: Array, varying: int) -> Array:
        eta = self.change(coef, varying)
        if self._offset is not None:
            eta += self._offset
        return eta

    def terms(self, link: Link, eta: Array, order: int) -> list[Array]:
        """Each cell's weighted score, log-likelihood and curvature, up to `order`.

        `eta` is overwritten. A stop has probability 1 - F(eta), which is the mirror's F(-eta).
        """
        eta[self._stops] *= -1
        terms = link.log_terms(eta, order)
        if link.mirror is not link:
            stopping = link.mirror.log_terms(eta[self._stops], order)
            for term, stopped in zip(terms, stopping, strict=True):
                term[self._stops] = stopped
        terms[0][self._stops] *= -1
        if (weights := self.weights(eta.dtype)) is not None:
            for term in terms:
                term *= weights
        return terms
