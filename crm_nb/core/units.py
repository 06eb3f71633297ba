"""Sampling units within strata, and the covariance of totals over them, as in R's survey."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.parallel import chunks, each

RowValues = Callable[[Index], Array]  # quantities x the given rows


class Moments(NamedTuple):
    covariance: Array
    kept: Index  # units
    deviations: Array  # quantities x those units: totals less their stratum's mean


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's unit, numbered stratum by stratum, and its stratum.

    A unit stands for `copies` separate, equal ones where rows are counts of people. `sampled` has
    each stratum's number of units, with those that have no row. `fraction` is their share of the
    population.
    """

    unit: Index
    stratum: Index
    copies: Array | None
    sampled: Array
    fraction: Array

    @cached_property
    def factor(self) -> Array:
        """(1 - f) n / (n - 1) for each stratum. A lone unit is measured from 0, with n = 1."""
        return (1 - self.fraction) * self.sampled / np.maximum(self.sampled - 1, 1)

    @cached_property
    def order(self) -> Index:
        return np.argsort(self.unit, kind="stable")

    @cached_property
    def starts(self) -> Index:
        """Where in `order` each unit begins, and where the last one ends."""
        sizes = np.bincount(self.unit)
        return np.append(0, np.cumsum(sizes))

    def rows_of(self, unit: int) -> Index:
        return self.order[self.starts[unit] : self.starts[unit + 1]]

    def stratum_of(self, units: Index) -> Index:
        return self.stratum[self.order[self.starts[units]]]

    def moments(
        self, values: RowValues, most: int, keep: Callable[[Index, Array], Mask] | None = None
    ) -> Moments:
        """The sum over strata of factor x the squares of unit totals around the stratum's mean.

        It reads `most` rows at a time. `keep` chooses, by their totals, units to hand back.
        """

        def work(ends: tuple[int, int]) -> tuple[Array, Index, Array, Index, Array]:
            totals, rows = self._totals(values, self.order[slice(*ends)], most)
            units, strata = self.unit[rows], self.stratum[rows]
            chosen = np.zeros(len(rows), bool) if keep is None else keep(units, totals)
            sums, first = _run_sums(totals, strata)
            # A row's total is that of all its copies, yet each is squared apart.
            copies = 1 if self.copies is None else np.maximum(self.copies[rows], 1)
            scaled = totals * np.sqrt(self.factor[strata] / copies)
            return np.dot(scaled, scaled.T), strata[first], sums, units[chosen], totals[:, chosen]

        cuts = self.starts[np.searchsorted(self.starts, np.arange(0, len(self.unit), most))]
        results = each(work, list(pairwise(np.unique([*cuts, len(self.unit)]))))
        squares, kept, totals, sums = np.zeros(()), [], [], None
        for square, strata, by_stratum, units, unit_totals in results:
            if sums is None:
                sums = np.zeros((len(square), len(self.sampled)))
            squares = squares + square
            sums[:, strata] += by_stratum
            kept.append(units)
            totals.append(unit_totals)
        means = np.where(self.sampled > 1, sums / np.maximum(self.sampled, 1), 0)
        covariance, units = squares - means * self.factor * self.sampled @ means.T, np.hstack(kept)
        return Moments(covariance, units, np.hstack(totals) - means[:, self.stratum_of(units)])

    def _totals(self, values: RowValues, rows: Index, most: int) -> tuple[Array, Index]:
        """Totals of whole units, and a row of each."""
        sums, firsts = [], []
        for part in chunks(len(rows), 2 * most):
            total, first = _run_sums(values(rows[part]), self.unit[rows[part]])
            sums.append(total)
            firsts.append(rows[part][first])
        if len(sums) == 1:
            return sums[0], firsts[0]
        totals, first = _run_sums(np.hstack(sums), self.unit[np.hstack(firsts)])
        return totals, np.hstack(firsts)[first]


def _run_sums(values: Array, labels: Index) -> tuple[Array, Index]:
    """Sums over each run of equal labels, and where each run begins."""
    first = np.flatnonzero(np.diff(labels, prepend=-1))
    return values if len(first) == len(labels) else np.add.reduceat(values, first, axis=1), first
