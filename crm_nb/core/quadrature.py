"""Adaptive Gauss-Hermite quadrature over the normal intercepts of a batch of groups.

A group's intercept is sd x z, with z standard normal. With l its log-likelihood given z, and
h(z) = l(z) - z^2 / 2, the rule is centred on the mode m of h and scaled by s = (-h''(m))^(-1/2):

    L = s x sum over nodes t, with weights w, of  w exp(h(m + s t) + t^2 / 2).

Arrays are (nodes x) cells or (nodes x) groups. A cell is one row at one gate.
"""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.blocks import INFORMATION
from crm_nb.core.links import Link

MOST_MODE_STEPS = 100
LONGEST_MODE_STEP = 3.0  # on the link's scale
MODE_TOLERANCE = 1e-8  # in the posterior's standard deviations
NUDGE = 1e-6  # on the link's scale, for the slope of the curvature
MOST_PLAIN_NODES = 11
BEND_BY_NODES, SHARPEST_BEND = 100, 1.5  # for `a` in `hermite_rule`
REACH = 1.7  # the last node, over the root of their number


class Cells:
    """Outcomes sorted by group. Every group has at least one."""

    def __init__(self, link: Link, stopped: Mask, counts: Array | None, sizes: Index) -> None:
        self._link, self._counts, self._sizes = link, counts, sizes
        self._starts = np.cumsum(sizes) - sizes
        self._signs = 1.0 - 2.0 * stopped
        self._signed_counts = self._signs if counts is None else self._signs * counts
        if link.mirror is not link:
            self._sides = {link: np.flatnonzero(~stopped), link.mirror: np.flatnonzero(stopped)}

    def by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts, axis=-1)

    def by_cell(self, values: Array) -> Array:
        return np.repeat(values, self._sizes, axis=-1)

    def terms(self, eta: Array, intercepts: Array, order: int = INFORMATION) -> list[Array]:
        """Each cell's score, log-likelihood and curvature, given each group's intercept."""
        own = self.by_cell(intercepts)
        own += eta
        own *= self._signs
        if self._link.mirror is self._link:
            terms = self._link.log_terms(own, order)
        else:
            terms = [np.empty(own.shape) for _ in range(order + 1)]
            for link, side in self._sides.items():
                for term, part in zip(terms, link.log_terms(own[..., side], order), strict=True):
                    term[..., side] = part
        terms[0] *= self._signed_counts
        if self._counts is not None:
            for term in terms[1:]:
                term *= self._counts
        return terms


class Mode(NamedTuple):
    z: Array
    precision: Array  # -h''
    score: Array  # each group's, in its linear predictor
    cell_curvature: Array


def find_mode(cells: Cells, eta: Array, sd: float, z: Array) -> Mode:
    """Newton's method from `z`, for all groups at once. A bracket keeps it safe."""
    low, high = np.full(len(z), -np.inf), np.full(len(z), np.inf)
    longest = LONGEST_MODE_STEP / max(abs(sd), MODE_TOLERANCE)
    for _ in range(MOST_MODE_STEPS):
        cell_score, _, curvature = cells.terms(eta, sd * z)
        mode = Mode(z, 1 + sd**2 * cells.by_group(curvature), cells.by_group(cell_score), curvature)
        step = (sd * mode.score - z) / mode.precision
        moving = np.abs(step) * np.sqrt(mode.precision) > MODE_TOLERANCE
        if not moving.any():
            break
        low, high = np.where(step > 0, z, low), np.where(step < 0, z, high)
        z = z + np.clip(step, -longest, longest)
        outside = moving & ((z <= low) | (z >= high))
        z[outside] = (low[outside] + high[outside]) / 2
    return mode


@cache
def hermite_rule(nodes: int) -> tuple[Array, Array]:
    """The nodes t as a column, and log w + t^2 / 2.

    Many nodes are needed only where a large SD gives a posterior a cliff near its mode, and a long
    tail. So a long rule is for x in t = a sinh(c x / a), which is dense near the mode. At an SD of
    5, 27 such nodes do better than 101 plain ones.
    """
    points, weights = special.roots_hermitenorm(nodes)
    log_weights = np.log(weights / weights.sum()) + points**2 / 2
    if nodes > MOST_PLAIN_NODES:
        bend = max(BEND_BY_NODES / nodes, SHARPEST_BEND)
        rate = np.arcsinh(REACH * np.sqrt(nodes) / bend) / points.max()
        log_weights += np.log(bend * rate * np.cosh(rate * points))
        points = bend * np.sinh(rate * points)
    return points[:, None], log_weights[:, None]


class Posterior:
    """Each group's `loglik`, and the `shares` of its nodes `z` given its outcomes."""

    def __init__(
        self, cells: Cells, eta: Array, sd: float, mode: Mode, nodes: int, order: int
    ) -> None:
        self._cells, self._eta, self._sd, self._mode = cells, eta, sd, mode
        points, log_weights = hermite_rule(nodes)
        self.z = mode.z + points / np.sqrt(mode.precision)
        self._scores, values, *self._curvatures = cells.terms(eta, sd * self.z, order)
        logs = cells.by_group(values) - self.z**2 / 2 + log_weights
        top = logs.max(axis=0)
        self.shares = np.exp(logs - top)
        whole = self.shares.sum(axis=0)
        self.shares /= whole
        self.loglik = top + np.log(whole / np.sqrt(mode.precision))
        self._cell_shares = cells.by_cell(self.shares)
        self._group_scores = cells.by_group(self._scores)

    def mean(self, values: Array) -> Array:
        return np.einsum("ij,ij->j", self.shares, values)

    def scores(self) -> tuple[Array, Array]:
        """The exact slopes of log L: each cell's in its linear predictor, each group's in the SD.

        They are the posterior's mean scores, plus what comes from the movement of m and s. That
        part fades as nodes are added, but Newton's method needs slopes that match the values.
        """
        cells, sd, mode = self._cells, self._sd, self._mode
        nudged = cells.terms(self._eta, sd * mode.z + NUDGE)[2]
        cell_third = (nudged - mode.cell_curvature) / NUDGE
        third, curvature = cells.by_group(cell_third), cells.by_group(mode.cell_curvature)
        slope = sd * self._group_scores - self.z  # h'
        per_precision = -(1 + self.mean(slope * (self.z - mode.z))) / (2 * mode.precision)
        per_slope = (self.mean(slope) + per_precision * sd**3 * third) / mode.precision
        of_cells = self._mean_scores - cells.by_cell(sd * per_slope) * mode.cell_curvature
        of_cells += cells.by_cell(sd**2 * per_precision) * cell_third
        of_sd = self.mean(self.z * self._group_scores)
        of_sd += per_slope * (mode.score - sd * mode.z * curvature)
        of_sd += per_precision * sd * (2 * curvature + sd * mode.z * third)
        return of_cells, of_sd

    def curvatures(self) -> tuple[Array, Array, Array]:
        """The posterior means of each cell's curvature c and of z c, and each group's of z^2 c."""
        weighted = self._curvatures[0] * self._cell_shares
        along_z = np.einsum("ij,ij->j", weighted, self._cells.by_cell(self.z))
        of_sd = np.einsum("ij,ij->j", self._cells.by_group(weighted), self.z**2)
        return weighted.sum(axis=0), along_z, of_sd

    def deviations(self) -> tuple[Array, Array]:
        """Node by node, each cell's score less its mean, and each group's score in the SD."""
        of_sd = self.z * self._group_scores
        return self._scores - self._mean_scores, of_sd - self.mean(of_sd)

    @cached_property
    def _mean_scores(self) -> Array:
        return np.einsum("ij,ij->j", self._cell_shares, self._scores)
