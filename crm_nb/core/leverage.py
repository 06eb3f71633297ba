"""Degrees of freedom for an estimate whose error rests on few clusters.

As in McCaffrey and Bell (2006), t is referred to Z / sqrt(Q), where Q is the squared error over its
mean under a working model. A cluster with the share w of the variance, and leverage h, adds
w x a chi-squared on 1 - h degrees of freedom / (1 - h) to Q. That is exact for the means of groups
of equal clusters, and spares every estimate an eigendecomposition.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array, row_lengths

Linear = Callable[[Array], Array]  # acts on a root, which has a row for each estimate

MOST_OF_AN_AVERAGE = 0.4  # the share of its variance past which one cluster decides an average
MATCHED_TAIL = 0.05  # the two-sided p at which t and Z / sqrt(Q) agree
ANGLES, NEWTON_STEPS = 8, 3
NEARLY_ALL = 0.98  # of the design's degrees of freedom, where Satterthwaite's value will do
MOST_SHARES = 50  # smaller ones than these join the rest
LEAST_DF = 0.01  # of one cluster


@dataclass(frozen=True, eq=False)
class Part:
    """The directions in which one cluster has notable `shares` of the information.

    They are `basis` in scaled coordinates, and `moves` in the estimates. `spread` is a root of the
    score's working variance in them. `centring` is 1 / the size of its `stratum`, or 0 with none.
    """

    moves: Array
    basis: Array
    shares: Array
    spread: Array
    stratum: int
    centring: float

    @cached_property
    def working(self) -> Array:
        """A root of the cluster's part of the estimates' working variance."""
        return self.moves @ self.spread

    @cached_property
    def levered(self) -> Array:
        """A root of that times its leverage. A stratum's mean costs a degree of freedom too."""
        return self.moves * np.sqrt(np.maximum(self.shares, self.centring)) @ self.spread


class Mix(NamedTuple):
    """Roots of what an average's variance owes to the parameters, and to who was sampled."""

    parameters: Array
    people: Array


@dataclass(frozen=True, eq=False)
class Leverage:
    """`parts` are the influential clusters', and `rest_spread` is the `spread` of all the others.

    `decided` has, for each cluster that decides something alone, that part of the `model` root.
    """

    model: Array
    parts: Sequence[Part]
    rest_spread: Array
    decided: Sequence[Array]
    mix: Mix | None = None

    @cached_property
    def rest(self) -> Array:
        return self.model @ self.rest_spread

    @cached_property
    def undecided(self) -> Array | None:
        """The root of what the design can see no error in."""
        return np.hstack(self.decided) if self.decided else None

    def mapped(self, linear: Linear) -> "Leverage":
        return Leverage(
            linear(self.model),
            [replace(part, moves=linear(part.moves)) for part in self.parts],
            self.rest_spread,
            list(map(linear, self.decided)),
            self.mix and Mix(*map(linear, self.mix)),
        )

    def of_averages(self, jacobian: Array, mix: Mix) -> "Leverage":
        """An average over many clusters sees their own terms vary, through who was sampled."""
        found = self.mapped(lambda root: jacobian @ root)
        largest = np.max([np.zeros(len(jacobian)), *map(row_lengths, found.decided)], axis=0)
        rests_on_one = largest**2 > MOST_OF_AN_AVERAGE * row_lengths(found.model) ** 2
        decided = [root * rests_on_one[:, None] for root in found.decided]
        return replace(found, decided=decided, mix=mix)

    def degrees(self, lengths: Linear, design_df: float) -> Array | float:
        """Each estimate's, from 1 to the design's. What is in no part has the design's."""
        if not self.parts:
            return design_df
        working = np.square([lengths(part.working) for part in self.parts])
        levered = np.square([lengths(part.levered) for part in self.parts])
        shares = _ratio(working, working.sum(axis=0) + np.square(lengths(self.rest)))
        if self.mix is not None:
            parameters, people = np.square([lengths(root) for root in self.mix])
            shares *= _ratio(parameters, parameters + people)
        own_df = np.maximum(1 - _ratio(levered, working), LEAST_DF)
        if len(shares) > MOST_SHARES:
            largest = np.argpartition(shares, -MOST_SHARES, axis=0)[-MOST_SHARES:]
            shares, own_df = (np.take_along_axis(each, largest, 0) for each in (shares, own_df))
        left = np.maximum(1 - shares.sum(axis=0, keepdims=True), 0)
        dfs = np.concatenate([own_df, np.full(left.shape, design_df)])
        return matching_df(np.concatenate([shares, left]), dfs, design_df)


def matching_df(shares: Array, dfs: Array, most: float = np.inf) -> Array:
    """Of the t with the critical value of Z / sqrt(Q), for Q = sum of share x chi-squared / df.

    The first axis is summed over. Newton's method on log p and log t^2 starts from Satterthwaite's
    value, which is too large when the shares are uneven.
    """
    inverse_dfs, log_squares = _critical_values()
    found = 1 / (shares * shares / dfs).sum(axis=0)
    low = found < NEARLY_ALL * most
    scales, dfs = np.ascontiguousarray([shares[:, low] / dfs[:, low], dfs[:, low]])
    log_square = np.interp(1 / found[low], inverse_dfs, log_squares)
    for _ in range(NEWTON_STEPS if low.any() else 0):
        tail, slope = _tail(scales * np.exp(log_square), dfs)
        log_square -= np.log(tail / MATCHED_TAIL) * tail / slope
    found[low] = 1 / np.interp(log_square, log_squares, inverse_dfs)
    return np.minimum(found, most)


def _tail(scales: Array, dfs: Array) -> tuple[Array, Array]:
    """P(Z^2 > sum of scale x chi-squared), and its derivative in the log of all the scales.

    By Craig's formula for the normal tail, it is the mean over angles a from 0 to a right angle of
    the product of (1 + scale / sin(a)^2) ^ (-df / 2).
    """
    tail, slope = np.zeros((2, *scales.shape[1:]))
    for node, weight in zip(*_angles(), strict=True):
        base = 1 + scales / np.sin((node + 1) * np.pi / 4) ** 2
        term = weight / 2 * np.exp(-(dfs * np.log(base)).sum(axis=0) / 2)
        tail += term
        slope -= term * (dfs - dfs / base).sum(axis=0) / 2
    return tail, slope


@cache
def _angles() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(ANGLES)


@cache
def _critical_values() -> tuple[Array, Array]:
    """A table of 1 / df, and log t^2."""
    inverse_dfs = np.linspace(1e-9, 1, 1_000)
    return inverse_dfs, 2 * np.log(special.stdtrit(1 / inverse_dfs, 1 - MATCHED_TAIL / 2))


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.inf)
