"""The uncertainty of some estimates: a root, degrees of freedom and a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array

UNDECIDED = 0.2  # an error is unknown when a part of it this large is beyond the design's sight
MOST_OF_AN_AVERAGE = 0.4  # the share of its variance past which one cluster decides an average
# Taken from the effective number of clusters. In simulations 0 covers too little and 1 too much.
SPENT = 0.5
ALIKE = 10.0  # the variance of a shift of a whole cluster, over what independent people would give


class Errors(NamedTuple):
    """`se` is reported. Intervals and tests use `corrected`, which is never smaller, and `df`."""

    se: Array
    corrected: Array
    df: Array | float

    def take(self, index: Any) -> "Errors":
        df = self.df[index] if isinstance(self.df, np.ndarray) else self.df
        return Errors(self.se[index], self.corrected[index], df)

    def half_width(self, confidence: float) -> Array:
        return critical_value(confidence, self.df) * self.corrected

    def p_value(self, estimate: Array) -> Array:
        far = -np.abs(estimate / self.corrected)
        return 2 * (special.ndtr(far) if np.isinf(self.df).all() else special.stdtr(self.df, far))


@dataclass(frozen=True, eq=False)
class Leverage:
    """Roots that say how much single clusters decide an estimate.

    `model` is the model-based root, and `parts` are the heavy clusters' parts of it. `common` has
    a column for each: the piece of its part that moves all its people alike. `undecided` is the
    part that one cluster decides alone, where the design sees no error.
    """

    model: Array
    parts: Sequence[Array]
    common: Sequence[Array]
    undecided: Array | None
    clusters: int

    def mapped(self, linear: Callable[[Array], Array]) -> "Leverage":
        undecided = None if self.undecided is None else linear(self.undecided)
        parts, common = list(map(linear, self.parts)), list(map(linear, self.common))
        return Leverage(linear(self.model), parts, common, undecided, self.clusters)

    def of_averages(self, jacobian: Array) -> "Leverage":
        """An average over many clusters sees their own terms vary, through who was sampled."""
        found = self.mapped(lambda root: jacobian @ root)
        if found.undecided is None:
            return found
        largest = np.max([np.square(part).sum(axis=1) for part in found.parts], axis=0)
        rests_on_one = largest > MOST_OF_AN_AVERAGE * np.square(found.model).sum(axis=1)
        return replace(found, undecided=found.undecided * rests_on_one[:, None])

    def effective_clusters(self, lengths: Callable[[Array], Array]) -> Array:
        """1 / the sum of the clusters' squared shares. What is not in `parts` is spread evenly.

        The heavy clusters divide their share as they would if people in a cluster were alike.
        """
        whole = np.square(lengths(self.model))
        heavy, correlated, squares = np.zeros((3, *whole.shape))
        for part, common in zip(self.parts, self.common, strict=True):
            own = np.square(lengths(part))
            heavy = heavy + own
            own = own + ALIKE * np.square(lengths(common))
            correlated, squares = correlated + own, squares + own * own
        share = heavy / np.where(whole > 0, whole, np.inf)
        squares = squares * np.square(share / np.where(correlated > 0, correlated, np.inf))
        return 1 / (squares + (1 - share * share) / self.clusters)


class BetweenGroups(NamedTuple):
    """What a covariance V owes to an estimated SD: `root` is that of SD^2 x dV / d SD^2.

    Maximum likelihood runs low for SD^2 by the share `bias`, and knows it on `df` degrees of
    freedom. An estimate that owes it the share b of its variance has df / b^2 (Satterthwaite).
    """

    root: Array
    bias: float
    df: float

    def errors(self, se: Array, lengths: Callable[[Array], Array]) -> Errors:
        share = np.clip(np.square(lengths(self.root) / np.where(se > 0, se, 1)), 1e-6, 1)
        return Errors(se, se * np.sqrt(1 + share * self.bias), np.maximum(self.df / share**2, 1))


@dataclass(frozen=True, eq=False)
class Variance:
    """The covariance is `root @ root.T`, and is never formed: years cubed would cancel in it.

    Few clusters need two corrections. `jackknife` is a second root, and `leverage` lowers the
    degrees of freedom of an estimate that rests on only some of them. `between` does both for
    the few groups of a random intercept.
    """

    root: Array
    df: float = np.inf
    note: str = ""
    jackknife: Array | None = None
    leverage: Leverage | None = None
    between: BetweenGroups | None = None

    @property
    def undecided(self) -> Array | None:
        return None if self.leverage is None else self.leverage.undecided

    def mapped(self, linear: Callable[[Array], Array]) -> "Variance":
        """That of a linear function, which acts on a matrix with a row for each estimate."""
        jackknife = None if self.jackknife is None else linear(self.jackknife)
        leverage = None if self.leverage is None else self.leverage.mapped(linear)
        between = self.between and self.between._replace(root=linear(self.between.root))
        return Variance(linear(self.root), self.df, self.note, jackknife, leverage, between)

    def of(self, jacobian: Array) -> "Variance":
        """The delta method."""
        return self.mapped(lambda root: jacobian @ root)

    def errors(self, lengths: Callable[[Array], Array] | None = None) -> Errors:
        """Of each estimate, or of whatever `lengths` gives the errors of, given a root."""
        lengths = lengths or row_lengths
        se = corrected = lengths(self.root)
        if self.jackknife is not None:
            corrected = np.maximum(se, lengths(self.jackknife))
        if self.between is not None:
            return self.between.errors(corrected, lengths)._replace(se=se)
        if self.undecided is not None:
            unknown = lengths(self.undecided) > UNDECIDED * corrected
            se, corrected = np.where(unknown, np.nan, se), np.where(unknown, np.nan, corrected)
        if self.leverage is None or not self.leverage.parts:
            return Errors(se, corrected, self.df)
        kept = (self.leverage.effective_clusters(lengths) - SPENT) / (self.leverage.clusters - 1)
        return Errors(se, corrected, np.clip(kept * self.df, 1, self.df))

    def critical(self, confidence: float) -> float:
        return float(critical_value(confidence, self.df))


def critical_value(confidence: float, df: Array | float) -> Array:
    tail = (1 + confidence) / 2
    return special.ndtri(tail) if np.isinf(df).all() else special.stdtrit(df, tail)


def row_lengths(root: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", root, root))


def square_root(covariance: Array) -> Array:
    """R with R R' equal to a covariance, which may be singular and unevenly scaled."""
    scale = np.sqrt(np.maximum(covariance.diagonal(), 0))
    scale[~(scale > 0)] = 1
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return scale[:, None] * vectors * np.sqrt(np.maximum(values, 0))
