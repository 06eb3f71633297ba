"""A whole sample, sorted into blocks, and sweeps over it."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.core.blocks import INFORMATION, SCORE, VALUE, Block
from crm_nb.core.coordinates import Columns, Coordinates
from crm_nb.core.links import Link
from crm_nb.core.parallel import chunks, each, total
from crm_nb.core.products import CACHE_CELLS, Dense, Sparse
from crm_nb.core.spells import Spells

SORT_WHOLE = 3_000_000  # cells of the design matrix; more are sorted in windows
WINDOW_PER_LEVEL = 12_800  # rows
PART = (16_000, 64_000)  # the fewest and most rows that a thread takes at a time
OWN_BLOCK = 4_000  # cells with one ending that repay a block of their own
SHARED_BLOCK = 16_000  # the most cells in a block of mixed endings
LATE_BLOCK, MOST_WASTE = (100_000, 200_000), 1.25  # those two limits under late entry
GATE_CELLS = 2  # a row's share of the cache for each gate, against 1 for each column
COST_STRIDE = 64  # one row in this many tells what a part costs
FEWEST_ROWS = 1_000  # in a block with few gates, however wide
SMALL = 200_000  # cells
LARGE_INFORMATION = 1_000_000  # cells; past this, each part's own copy costs more than it gains
FEW_PARAMETERS = 40  # finding those that some rows leave alone would cost more than it saves
CERTAIN = 1e-250  # a cell with a smaller score has nothing left to gain


class Point(NamedTuple):
    score: Array
    value: float
    information: Array


class Objective(Protocol):
    """What Newton's method climbs. Its parameters may go on past those of `likelihood`."""

    @property
    def likelihood(self) -> "Likelihood": ...

    @property
    def independent(self) -> list[slice]: ...

    @property
    def always_finite(self) -> bool:
        """Does it have a maximum even under separation?"""

    def __call__(self, params: Array, order: int = INFORMATION) -> Point: ...


class Likelihood:
    """The plain objective. Its first sweep makes the one copy of the design matrix in a fit."""

    always_finite = False

    def __init__(
        self,
        columns: Columns,
        spells: Spells,
        coordinates: Coordinates,
        link: Link,
        rows: Index | None = None,
    ) -> None:
        """`link` is that of continuing. `rows` limits it to some of the spells."""
        self.columns, self.spells, self.link, self._chosen = columns, spells, link, rows
        self.coordinates, self.parameters = coordinates, coordinates.parameters
        self.rows = len(spells if rows is None else rows)
        self.independent = self.parameters.independent

    @property
    def likelihood(self) -> "Likelihood":
        return self

    @cached_property
    def parts(self) -> list[list[Block]]:
        """Sorting within windows keeps gathers in the cache, yet each ending's blocks large."""
        small = self.rows * self.parameters.width < SORT_WHOLE or self.coordinates.sparse
        window = self.rows if small else WINDOW_PER_LEVEL * (self.spells.gates + 1)
        most = int(np.clip(self.rows // 4, *PART))
        ordered = each(self._sorted, chunks(self.rows, window))
        groups = [rows[part] for rows in ordered for part in self._level_parts(rows, most)]
        return list(each(self._blocks, groups))

    def __iter__(self) -> Iterator[Block]:
        return (block for part in self.parts for block in part)

    def reweighted(self, weight: Array) -> "Likelihood":
        """The same rows under other weights, sharing the design matrix.

        Several sets of weights, as sets x rows, give scores for as many sets of parameters.
        """
        parts = [[block.reweighted(weight) for block in part] for part in self.parts]
        other = copy(self)
        other.spells, other.parts = replace(self.spells, weight=weight), parts
        return other

    def start(self) -> Array:
        """Intercepts from the observed share continuing at each gate, and no slopes."""
        spells, coef = self.spells, np.zeros(self.parameters.present.shape)
        stopped, continued = spells.tally(spells.weight)
        if not self.parameters.free[0]:  # a trend passes through gates where nobody stopped
            overall = stopped.sum() / (stopped + continued).sum()
            stopped, continued = stopped + 0.5, continued + 0.5 * (1 - overall) / overall
        share = np.nan_to_num(continued / (stopped + continued), nan=0.5)
        coef[:, 0] = self.link.quantile(np.clip(share, 1e-15, 1 - 1e-15))
        if spells.offset is not None:
            coef[:, 0] -= np.average(spells.offset, weights=spells.weight)
        return self.parameters.parameters(coef)

    def __call__(self, params: Array, order: int = INFORMATION) -> Point:
        """One sweep. A score alone only steers a later exact sweep, so it uses 32-bit curves."""
        coef, varying = self.parameters.coefficients(params), self.parameters.varying
        precision = float if order else np.float32

        def cells(block: Block) -> list[Array]:
            return block.terms(self.link, block.linear(coef, varying, precision), order)

        return self.sweep(cells, order, params.shape[:-1])

    def sweep(
        self, cells: Callable[[Block], list[Array]], order: int, sets: tuple[int, ...] = ()
    ) -> Point:
        """Sum each cell's score, value and curvature into the parameters."""
        parameters = self.parameters
        gates, width, varying = parameters.gates, parameters.width, parameters.varying
        shapes = [(*sets, gates, width), ()]
        if order == INFORMATION:
            shapes += [(gates, varying, width), (width - varying,) * 2]

        def work(part: list[Block]) -> list[Array]:
            sums = [np.zeros(shape) for shape in shapes]
            for block in part:
                terms = cells(block)
                block.x.add_score(terms[0], sums[0][..., block.gates, :], varying)
                if order >= VALUE:
                    sums[1] += terms[1].sum()
                if order == INFORMATION:
                    block.x.add_information(terms[2], sums[2][block.gates], sums[3])
            return sums

        large = order == INFORMATION and width * max(gates * varying, width) > LARGE_INFORMATION
        sums = total(work, [list(self)] if large and self.coordinates.sparse else self.parts)
        information = parameters.fold_information(*sums[2:]) if sums[2:] else np.empty((0, 0))
        return Point(parameters.fold(sums[0]), float(sums[1]), information)

    def row_scores(self, params: Array, rows: Index) -> Array:
        """Parameters x rows."""
        block, (score, _) = self._terms_of(params, rows, VALUE)
        return self.parameters.fold_rows(score, block.x.full())

    def row_information(self, params: Array, rows: Index) -> tuple[Index, Array]:
        """The parameters that some rows bear on, and those rows' information about them."""
        parameters, parts = self.parameters, chunks(len(rows), self.rows_at_once())
        used = np.full(parameters.width, parameters.size <= FEW_PARAMETERS)
        for part in parts:
            if not used.all():
                used |= self.coordinates.apply(self.columns(rows[part])).any(axis=1)
        own = parameters if used.all() else parameters.select(np.flatnonzero(used))
        varying = np.zeros((own.gates, own.varying, own.width))
        constant = np.zeros((own.width - own.varying,) * 2)
        for part in parts:
            block, terms = self._terms_of(params, rows[part], INFORMATION)
            Dense(block.x.full()[used]).add_information(terms[2], varying, constant)
        return np.flatnonzero(used[parameters.column_of]), own.fold_information(varying, constant)

    def rows_at_once(self) -> int:
        """How many rows' scores stay in the cache."""
        return max(2 * CACHE_CELLS // (self.parameters.size + self.parameters.width), 200)

    def drift_bound(self, step: Array) -> float:
        """No linear predictor moves further than this under the step."""
        squares = np.square(self.parameters.coefficients(step))
        intercept, slopes = math.sqrt(squares[:, 0].max()), squares[:, 1:]
        if self.coordinates.sparse and self.row_width < slopes.shape[1]:
            slopes = np.partition(slopes, -self.row_width)[:, -self.row_width :]
        return intercept + math.sqrt(slopes.sum(axis=1).max()) * self._longest_row

    def drift(self, params: Array, step: Array) -> float:
        """The largest move of a linear predictor whose outcome is not already certain."""

        def largest(block: Block, eta: Array, move: Array) -> float:
            score = block.terms(self.link, eta, SCORE)[0]
            return np.abs(move).max(where=np.abs(score) > CERTAIN, initial=0)

        return self._largest(largest, params, step)

    def setback(self, params: Array, step: Array, allowed: float) -> float:
        """By what factor the step oversteps a bound: no outcome may lose more than `allowed`.

        The loss is on the link's scale, and counts from even odds for an outcome above them.
        """

        def largest(block: Block, eta: Array, move: Array) -> float:
            signs = block.signs()
            return (-signs * move / (np.maximum(signs * eta, 0) + allowed)).max()

        return self._largest(largest, params, step)

    def _largest(
        self, measure: Callable[[Block, Array, Array], float], params: Array, step: Array
    ) -> float:
        coef, change = map(self.parameters.coefficients, (params, step))
        varying = self.parameters.varying

        def work(part: list[Block]) -> float:
            values = (measure(b, b.linear(coef, varying), b.change(change, varying)) for b in part)
            return max(values, default=0)

        return float(max(each(work, self.parts)))

    @property
    def total_weight(self) -> float:
        weight = self.spells.weight
        if weight is None:
            return self.rows
        return float(weight.sum() if self._chosen is None else weight[self._chosen].sum())

    @cached_property
    def row_width(self) -> int:
        """The most cells in a row that are not known to be 0."""
        return max(block.x.row_width for block in self)

    @cached_property
    def _longest_row(self) -> float:
        return float(np.sqrt(max(block.longest for block in self)))

    def _terms_of(self, params: Array, rows: Index, order: int) -> tuple[Block, list[Array]]:
        x = Dense(self.coordinates.apply(self.columns(rows)))
        block = Block(x, rows, self.spells, gates=slice(0, self.spells.gates))
        eta = block.linear(self.parameters.coefficients(params), self.parameters.varying)
        return block, block.terms(self.link, eta, order)

    def _sorted(self, window: slice) -> Index:
        rows = window if self._chosen is None else self._chosen[window]
        order = np.lexsort([key[rows] for key in self.spells.keys[::-1]])
        return (order + rows.start if isinstance(rows, slice) else rows[order]).astype(np.int32)

    def _level_parts(self, rows: Index, most: int) -> list[slice]:
        """As many as `chunks` gives, but of equal work, since some rows face more gates."""
        if len(even := chunks(len(rows), most)) == 1:
            return even
        faced = self.spells.take(rows[::COST_STRIDE]).lengths
        work = np.cumsum(self.parameters.width + GATE_CELLS * faced.astype(float))
        cuts = COST_STRIDE * np.searchsorted(work, np.arange(len(even)) * work[-1] / len(even))
        return [slice(*ends) for ends in pairwise([*cuts.tolist(), len(rows)])]

    def _blocks(self, rows: Index) -> list[Block]:
        coordinates, width, blocks = self.coordinates, self.parameters.width, []
        if not coordinates.sparse:
            # Gathering is quickest for all the rows at once, and products are for a compact block.
            gathered = coordinates.apply(self.columns(rows.astype(np.intp)))
            store = np.empty(gathered.shape[::-1])
        for run, alike in _runs(self.spells, rows, 0 if coordinates.sparse else width):
            x: Dense | Sparse
            if coordinates.sparse:
                x = Sparse(*coordinates.apply_split(*self.columns.split(rows[run])))
            else:
                x = Dense(store[run].reshape(width, -1))
                x.x[:] = gathered[:, run]
            block = Block(x, rows[run], self.spells, alike)
            block.longest = x.squared_lengths().max()
            if self.rows * self.spells.gates < SMALL:
                block.keep_mask()
            blocks.append(block)
        return blocks


def _runs(spells: Spells, rows: Index, width: int) -> Iterator[tuple[slice, bool]]:
    """Cut sorted rows into blocks that fit the cache, and say if a block has just one ending."""
    ending = spells.ending[rows]
    begins = np.flatnonzero(np.diff(ending, prepend=0))  # which skips rows that faced no gate
    if not len(begins):
        return
    firsts, ends = spells.take(rows[begins]), [*begins[1:].tolist(), len(rows)]
    entries = [0] * len(begins) if firsts.entry is None else firsts.entry.tolist()
    # Late entry needs a mask in any case, so it gains from larger blocks that waste little.
    own, full = (OWN_BLOCK, 0) if spells.entry is None else LATE_BLOCK
    waiting, earliest, used = int(begins[0]), spells.gates, 0
    for begin, end, entry, exit in zip(
        begins.tolist(), ends, entries, firsts.exit.tolist(), strict=True
    ):
        gates, earliest = exit - entry, min(earliest, entry)
        cells = (end - begin) * gates
        room = max(SHARED_BLOCK, min(full, MOST_WASTE * (used + cells)))
        if waiting < begin and (cells > own or (end - waiting) * (exit - earliest) > room):
            yield slice(waiting, begin), False
            waiting, earliest, used = begin, entry, 0
        used += cells
        if cells > own:
            most = 4 * CACHE_CELLS // (width + GATE_CELLS * gates)
            most += min(FEWEST_ROWS, 20_000 // gates)
            for part in chunks(end - begin, most):
                yield slice(begin + part.start, begin + part.stop), True
            waiting, earliest, used = end, spells.gates, 0
    if waiting < len(rows):
        yield slice(waiting, len(rows)), False
