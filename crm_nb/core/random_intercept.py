"""The likelihood with a normal intercept for each group integrated out.

Its information is Louis's: the posterior mean of the information given the intercepts, less the
posterior covariance of each group's score.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from crm_nb.core.algebra import Array, Index
from crm_nb.core.blocks import INFORMATION, VALUE
from crm_nb.core.likelihood import Likelihood, Point
from crm_nb.core.parallel import chunks, each, total
from crm_nb.core.products import Dense
from crm_nb.core.quadrature import Cells, Posterior, find_mode

MOST_SD = 10.0  # on the link's scale; an intercept so varied decides nearly every outcome alone
BATCH_CELLS = 24_000
BATCH_VALUES = 400_000  # cells x nodes, or the entries of a product
BATCH_COLUMNS = 50  # a wider design has fewer rows in a batch
FLATTEST = 1e-9  # the least curvature in any direction, as a share of the greatest


class Sharing(NamedTuple):
    """Which rows share an intercept.

    With `pooled`, a row's weight counts people inside its group. Otherwise it counts copies of the
    whole group, each with an intercept of its own, as for a person's survey weight.
    """

    group: Index
    pooled: bool


class Batch:
    """Whole groups, few enough to stay in the cache. `rows` are sorted by group."""

    def __init__(self, likelihood: Likelihood, sharing: Sharing, rows: Index) -> None:
        self._likelihood, self.rows = likelihood, rows
        spells, codes = likelihood.spells.take(rows), sharing.group[rows]
        begins = np.diff(codes, prepend=-1) != 0
        self.groups = codes[begins]
        self.row, self.gate = np.nonzero(spells.cells(slice(0, spells.gates)).T)
        self._place = self.gate * len(rows) + self.row
        self._group_of_row = np.cumsum(begins) - 1
        stopped = spells.stopped[self.row] & (spells.exit[self.row] == self.gate + 1)
        self.weight, counts = np.ones(len(self.groups)), None
        if spells.weight is not None and sharing.pooled:
            counts = spells.weight[self.row]
        elif spells.weight is not None:
            self.weight = spells.weight[begins]
        sizes = np.bincount(self._group_of_row[self.row])
        self.cells = Cells(likelihood.link, stopped, counts, sizes)
        self._offset = None if spells.offset is None else spells.offset[self.row]
        self._kept = None if likelihood.coordinates.sparse else self._read_columns()
        self._modes = np.zeros(len(self.groups))

    def columns(self) -> Dense:
        return self._kept or self._read_columns()

    def linear(self, x: Dense, coef: Array) -> Array:
        eta = x.linear(coef, self._likelihood.parameters.varying).take(self._place)
        return eta if self._offset is None else eta + self._offset

    def posterior(self, eta: Array, sd: float, nodes: int, order: int) -> Posterior:
        mode = find_mode(self.cells, eta, sd, self._modes)
        self._modes = np.nan_to_num(mode.z)  # the next search starts here
        return Posterior(self.cells, eta, sd, mode, nodes, order)

    def grid(self, values: Array) -> Array:
        """From cells to gates x rows, with each group's weight."""
        grid = np.zeros((self._likelihood.spells.gates, len(self.rows)))
        grid.reshape(-1)[self._place] = values
        return grid if (self.weight == 1).all() else grid * self.weight[self._group_of_row]

    def group_products(self, x: Dense, values: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Each group's sum of value x column, a few nodes at a time.

        It is (nodes x groups) x (gates x varying columns), and the same by constant columns.
        """
        from scipy import sparse  # slow to import

        parameters, count = self._likelihood.parameters, len(self.groups)
        gates, split, by_row = parameters.gates, parameters.varying, x.full().T
        varying, constant = map(np.ascontiguousarray, (by_row[:, :split], by_row[:, split:]))
        edges = np.append(0, np.cumsum(np.bincount(self.row)))
        owners = self._group_of_row[self.row]
        places = owners * gates + self.gate
        by_gate = sparse.csc_array((values[0], places, edges), (count * gates, len(self.rows)))
        overall = sparse.csc_array((values[0], owners, edges), (count, len(self.rows)))
        for part in chunks(len(values), BATCH_VALUES // (count * gates * split)):
            own, shared = [], []
            for node in values[part]:
                by_gate.data = overall.data = node
                own.append((by_gate @ varying).reshape(count, -1))
                shared.append(overall @ constant)
            yield part, np.concatenate(own), np.concatenate(shared)

    def _read_columns(self) -> Dense:
        return Dense(self._likelihood.coordinates.apply(self._likelihood.columns(self.rows)))


class Integrated:
    """The objective. Unless `sd` is given, the SD is its last parameter, and may take either sign.

    At any SD, it has a maximum just when the plain likelihood has. `rows` limits it to
    some whole groups.
    """

    always_finite = False
    held_back = False  # was the SD past `MOST_SD` in the latest call?

    def __init__(
        self,
        likelihood: Likelihood,
        sharing: Sharing,
        nodes: int,
        sd: float | None = None,
        rows: Index | None = None,
    ) -> None:
        self.likelihood, self.sharing, self.nodes, self.sd = likelihood, sharing, nodes, sd
        self.size = likelihood.parameters.size + (sd is None)
        self.independent, self._rows = [slice(0, self.size)], rows
        self._batches: dict[int, list[Batch]] = {}
        self._scored: tuple[Array, Array] | None = None

    def with_nodes(self, nodes: int) -> "Integrated":
        other = copy(self)
        other.nodes, other._scored = nodes, None
        return other

    @property
    def batches(self) -> list[Batch]:
        most = min(BATCH_CELLS, BATCH_VALUES // self.nodes)
        if most not in self._batches:
            self._batches.clear()
            self._batches[most] = self._make_batches(most)
        return self._batches[most]

    def __call__(self, params: Array, order: int = INFORMATION) -> Point:
        """Past `MOST_SD` a steep penalty holds the SD, so that every search has an end."""
        if not abs(sd := self._sd(params)) < 2 * MOST_SD:
            return Point(np.zeros(self.size), -np.inf, np.eye(self.size))
        score, value, information = self.evaluate(params, order)
        excess = abs(sd) - MOST_SD
        self.held_back = excess > 0
        if self.held_back:
            stiffness = sum(batch.weight.sum() for batch in self.batches) / MOST_SD
            value -= stiffness * excess**2 / 2
            score[-1] -= stiffness * excess * np.sign(sd)
            information[-1:, -1:] += stiffness
        if order == INFORMATION and np.isfinite(information).all():
            information = _made_concave(information)
        return Point(score, value, information)

    def evaluate(self, params: Array, order: int = INFORMATION) -> Point:
        """With the information as it is, which need not be positive away from the maximum."""
        parameters, sd, size = self.likelihood.parameters, self._sd(params), self.size
        gates, width, split = parameters.gates, parameters.width, parameters.varying
        coef = parameters.coefficients(params)

        def folded(batch: Batch, x: Dense, of_cells: Array, of_sd: Array) -> Array:
            sums = np.zeros((gates, width))
            x.add_score(batch.grid(of_cells), sums, split)
            return np.append(parameters.fold(sums), of_sd @ batch.weight)

        def work(batch: Batch) -> list[Array]:
            x = batch.columns()
            posterior = batch.posterior(batch.linear(x, coef), sd, self.nodes, max(order, VALUE))
            sums = [folded(batch, x, *posterior.scores()), posterior.loglik @ batch.weight]
            if order < INFORMATION:
                return sums
            curvature, *with_sd = posterior.curvatures()
            products = np.zeros((gates, split, width)), np.zeros((width - split,) * 2)
            x.add_information(batch.grid(curvature), *products)
            edge = folded(batch, x, *with_sd)
            return [*sums, edge, self._missing_information(batch, x, posterior), *products]

        score, value, *second = total(work, self.batches)
        if not second:
            return Point(score[:size], float(value), np.empty((0, 0)))
        edge, missing, *products = second
        complete = np.pad(parameters.fold_information(*products), (0, 1))
        complete[-1] = complete[:, -1] = edge
        return Point(score[:size], float(value), (complete - missing)[:size, :size])

    def _posteriors(self, params: Array) -> Iterator[tuple[Batch, Posterior]]:
        coef, sd = self.likelihood.parameters.coefficients(params), self._sd(params)
        for batch in self.batches:
            yield batch, batch.posterior(batch.linear(batch.columns(), coef), sd, self.nodes, VALUE)

    def moments(self, params: Array) -> Array:
        """The posterior mean and SD of each intercept. A group with no outcome has the prior's."""
        moments = np.repeat([[0.0], [1.0]], int(self.sharing.group.max()) + 1, axis=1)
        for batch, posterior in self._posteriors(params):
            mean = posterior.mean(posterior.z)
            moments[:, batch.groups] = mean, np.sqrt(posterior.mean((posterior.z - mean) ** 2))
        return self._sd(params) * moments

    def row_scores(self, params: Array, rows: Index) -> Array:
        """Parameters x rows, for a given SD. A person's rows add up to that person's score."""
        likelihood = self.likelihood
        if self._scored is None or self._scored[0] is not params:
            cells = np.zeros((likelihood.spells.gates, len(likelihood.spells)))
            for batch, posterior in self._posteriors(params):
                cells[:, batch.rows] = batch.grid(posterior.scores()[0])
            self._scored = params, cells
        x = likelihood.coordinates.apply(likelihood.columns(rows))
        return likelihood.parameters.fold_rows(self._scored[1][:, rows], x)

    def row_information(self, params: Array, rows: Index) -> tuple[Index, Array]:
        some = Integrated(self.likelihood, self.sharing, self.nodes, self.sd, rows)
        if not some.batches:
            return np.arange(self.size), np.zeros((self.size, self.size))
        return np.arange(self.size), some.evaluate(params).information

    def rows_at_once(self) -> int:
        return self.likelihood.rows_at_once()

    def _sd(self, params: Array) -> float:
        return float(params[-1]) if self.sd is None else self.sd

    def _missing_information(self, batch: Batch, x: Dense, posterior: Posterior) -> Array:
        of_cells, of_sd = posterior.deviations()
        roots = np.sqrt(posterior.shares * batch.weight)
        covariance = np.zeros((self.likelihood.parameters.size + 1,) * 2)
        for nodes, own, shared in batch.group_products(x, of_cells):
            own = own if self._varying_map is None else np.dot(own, self._varying_map)
            scores = np.hstack([own, shared, of_sd[nodes].reshape(-1, 1)])
            scores *= roots[nodes].reshape(-1, 1)
            covariance += np.dot(scores.T, scores)
        return covariance

    @cached_property
    def _varying_map(self) -> Array | None:
        """From gates x varying columns to their parameters; None where those are the same."""
        parameters = self.likelihood.parameters
        varying = parameters.select(np.arange(parameters.varying))
        if varying.specific == varying.present.size:
            return None
        return varying.coefficients(np.eye(varying.size)).reshape(varying.size, -1).T

    def _make_batches(self, most: int) -> list[Batch]:
        """Rows that weigh nothing, or face no open gate, are left out."""
        likelihood, group = self.likelihood, self.sharing.group
        rows = np.arange(len(group)) if self._rows is None else self._rows
        spells = likelihood.spells if self._rows is None else likelihood.spells.take(rows)
        used = spells.facing(~likelihood.parameters.closed)
        if spells.weight is not None:
            used &= spells.weight > 0
        if not used.any():
            return []
        kept = np.flatnonzero(used)
        codes = group[rows[kept]].astype(np.min_scalar_type(group.max()))  # short ones sort faster
        kept = kept[np.argsort(codes, kind="stable")]
        cells = spells.exit if spells.entry is None else spells.exit - spells.entry
        costs = np.cumsum(cells[kept], dtype=np.int64)
        costs += np.arange(len(kept)) * (likelihood.parameters.width // BATCH_COLUMNS)
        rows = rows[kept]
        begins = np.flatnonzero(np.diff(group[rows], prepend=-1))
        cuts = begins[np.diff(costs[begins] // most, prepend=-1) > 0]
        parts = [rows[start:stop] for start, stop in pairwise([*cuts.tolist(), len(rows)])]
        return list(each(lambda part: Batch(likelihood, self.sharing, part), parts))


def _made_concave(information: Array) -> Array:
    """Where the likelihood curves upwards, as it can in the SD, Newton's step is turned uphill."""
    if not lapack.dpotrf(information)[1]:
        return information
    values, vectors = np.linalg.eigh(information)
    values = np.abs(values)
    return (vectors * np.maximum(values, FLATTEST * values.max())) @ vectors.T
