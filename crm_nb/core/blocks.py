"""The likelihood of a cache-sized block of rows. Every fit and test goes through this file."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.core.links import Link
from crm_nb.core.products import Dense, Sparse
from crm_nb.core.spells import Spells

SCORE, VALUE, INFORMATION = 0, 1, 2  # how much is computed; each includes those before


class Block:
    """Arrays over cells are `gates` x rows, perhaps after an axis of parameter sets.

    Rows that are `alike` share their ending, and are in order of entry. Cells that do not count
    are zeroed by a mask over the corner that holds them. It is made anew when it is needed, so
    that memory does not grow with the number of gates.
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
        ragged = not alike or spells.entry is not None or spells.closed is not None
        own = spells.take(rows if ragged else rows[:1])
        self.gates = masked = gates or own.span()
        self._weight = None if spells.weight is None else spells.weight[rows]
        self._offset = None if spells.offset is None else spells.offset[rows]
        self.longest = 0.0  # the largest squared length of a row, set where the block is kept
        last = own.passed - self.gates.start
        self._stops: Any = slice(int(last[0]) * len(rows), None)  # among the flattened cells
        if not alike:
            stopped = np.flatnonzero(own.stopped)
            self._stops = last[stopped].astype(np.intp) * len(rows) + stopped
        on_time = 0
        if alike and own.entry is not None and own.closed is None:
            on_time = int(np.searchsorted(own.entry, self.gates.start, "right"))
            masked, own = (
                slice(self.gates.start, int(own.entry[-1])),
                own.take(slice(on_time, None)),
            )
        self._corner = np.s_[..., : masked.stop - masked.start, on_time:]
        self._mask: Callable[[], Array] | None = None
        if ragged and len(own):
            self._mask = partial(own.cells, masked)

    def reweighted(self, weight: Array) -> "Block":
        """Under other weights, which are (..., rows) for the whole sample."""
        other = copy(self)
        other._weight = weight[..., None, self.rows]
        return other

    def keep_mask(self) -> None:
        """On small data, making it costs more than keeping it."""
        if self._mask is not None:
            self._mask = partial(np.asarray, self._mask().astype(np.float32))

    def weigh(self, *cells: Array) -> None:
        """Multiplies each array by the cells' weights, in place."""
        mask = None if self._mask is None else self._mask().astype(cells[0].dtype, copy=False)
        for values in cells:
            if mask is not None:
                values[self._corner] *= mask
            if self._weight is not None:
                values *= self._weight

    def weights(self) -> Array:
        weights = np.ones((self.gates.stop - self.gates.start, len(self.rows)))
        self.weigh(weights)
        return weights

    def signs(self) -> Array:
        """1 where a row continued, -1 where it stopped, and 0 where the cell has no weight."""
        signs = np.sign(self.weights())
        signs.ravel()[self._stops] *= -1
        return signs

    def change(self, coef: Array, varying: int, precision: Any = float) -> Array:
        """The part of the linear predictors that comes from coefficients, (..., gates, columns)."""
        return self.x.linear(coef[..., self.gates, :], varying, precision)

    def linear(self, coef: Array, varying: int, precision: Any = float) -> Array:
        eta = self.change(coef, varying, precision)
        if self._offset is not None:
            eta += self._offset
        return eta

    def terms(self, link: Link, eta: Array, order: int) -> list[Array]:
        """Each cell's weighted score, log-likelihood and curvature, up to `order`.

        `eta` is overwritten. A stop has probability 1 - F(eta), which is the mirror's F(-eta).
        """
        cells = eta.reshape(*eta.shape[:-2], -1)
        stops = self._stops if cells.ndim == 1 else (..., self._stops)
        cells[stops] *= -1
        terms = link.log_terms(cells, order)
        if link.mirror is not link:
            stopping = link.mirror.log_terms(cells[stops], order)
            for term, stopped in zip(terms, stopping, strict=True):
                term[stops] = stopped
        terms[0][stops] *= -1
        terms = [term.reshape(eta.shape) for term in terms]
        self.weigh(*terms)
        return terms
