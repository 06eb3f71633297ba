"""Degrees of freedom for a test of several estimates whose errors rest on few clusters.

Hotelling's T^2 is exact for equal clusters. Matching its moments, as Pustejovsky and Tipton (2018)
do, almost never rejects when they are unequal. So CR2 is simulated under the working model, and
T^2 gets the degrees of freedom that give the same critical value. Moments serve for large tests.
"""

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array, row_lengths
from crm_nb.core.leverage import LEAST_DF, MATCHED_TAIL, Leverage

SPARE_DF = 30  # with this many beyond the number of estimates, moments are close enough
MOST_TERMS = 1_000  # clusters x estimates that are simulated
CELLS, DRAWS = 1_000_000, (1_000, 5_000)  # in a simulation, and its fewest and most draws
BISECTIONS = 24


def joint_df(leverage: Leverage, estimate: Array, design_df: float) -> float:
    """From the number of estimates, which `leverage` is about, to the design's."""
    if (count := len(estimate)) == 1:
        return float(np.ravel(leverage.degrees(row_lengths, design_df))[0])
    contrasts = _uncorrelated(leverage)
    leverage = leverage.mapped(lambda root: contrasts @ root)
    by_moments = float(np.clip(_moment_df(leverage, design_df), count, design_df))
    if by_moments > count + SPARE_DF or not 0 < count * len(leverage.parts) < MOST_TERMS:
        return by_moments
    left = _unexplained(_in_fixed_axes(leverage, contrasts @ estimate), design_df)
    critical = _critical_value(left, count)
    dfs = np.geomspace(count, design_df, 500)
    spare = dfs - count + 1
    hotelling = special.fdtri(count, spare, 1 - MATCHED_TAIL) * count * dfs / spare
    return float(np.interp(-np.log(critical), -np.log(hotelling), dfs))


def _uncorrelated(leverage: Leverage) -> Array:
    """The contrasts of the estimates that have the identity as their working variance."""
    root = np.hstack([leverage.rest, *(part.working for part in leverage.parts)])
    return np.linalg.pinv(np.asarray(np.linalg.qr(root.T, mode="r")).T)


def _moment_df(leverage: Leverage, design_df: float) -> float:
    """k (k + 1) / the sum of the variances of CR2's elements, for k uncorrelated estimates."""

    def variances(root: Array, df: float) -> float:
        products = root.T @ root
        return float(products.trace() ** 2 + np.square(products).sum()) / max(df, LEAST_DF)

    total = variances(leverage.rest, design_df)
    for part in leverage.parts:
        if size := np.square(part.working).sum():
            total += variances(part.working, 1 - np.square(part.levered).sum() / size)
    count = len(leverage.rest)
    return count * (count + 1) / total


def _in_fixed_axes(leverage: Leverage, estimate: Array) -> Leverage:
    """Turned so that the simulation is the same, however the rows and terms were ordered."""
    variances = np.array([part.working @ part.working.T for part in leverage.parts])
    axes = np.linalg.eigh((variances @ variances).sum(axis=0))[1].T
    axes *= np.where(axes @ estimate < 0, -1, 1)[:, None]
    return leverage.mapped(lambda root: axes @ root)


def _cluster_terms(leverage: Leverage) -> Array:
    """Clusters x estimates x independent normal shocks: the terms whose squares add up to CR2.

    A cluster's term is (1 - P)^(-1/2) x (its score - P x the sum of all scores).
    """
    parts = sorted(leverage.parts, key=lambda part: np.linalg.norm(part.working))
    total = np.hstack([*(part.basis @ part.spread for part in parts), leverage.rest_spread])
    terms, start = [], 0
    for part in parts:
        score = -part.shares[:, None] * (part.basis.T @ total)
        score[:, start : start + len(score)] += part.spread
        terms.append(part.moves / np.sqrt(1 - part.shares) @ score)
        start += len(score)
    averaging = [[(a.stratum == b.stratum) * a.centring for b in parts] for a in parts]
    centred = terms - np.tensordot(averaging, terms, 1)
    sizes = np.maximum(np.linalg.norm(centred, axis=(1, 2)), np.finfo(float).tiny)
    return centred * ([np.linalg.norm(part.working) for part in parts] / sizes)[:, None, None]


def _unexplained(leverage: Leverage, design_df: float) -> Array:
    """Draws of 1 / (v' V^-1 v), for CR2's V over its mean and unit vectors v.

    Wald's statistic is a chi-squared divided by that.
    """
    terms, rng = _cluster_terms(leverage), np.random.default_rng(0)
    clusters, count, _ = terms.shape
    draws = int(np.clip(CELLS // (count * (clusters + count)), *DRAWS))
    loadings = terms.reshape(clusters * count, -1)
    drawn = rng.normal(size=(draws, len(loadings))) @ _power(loadings @ loadings.T, 0.5)
    # The other clusters add a Wishart matrix, drawn by Bartlett's decomposition.
    rest = leverage.rest @ leverage.rest.T
    triangle = np.triu(rng.normal(size=(draws, count, count)))
    place = np.arange(count)
    triangle[:, place, place] = np.sqrt(rng.chisquare(design_df - place, (draws, count)))
    others = triangle @ _power(rest / design_df, 0.5)
    roots = np.hstack([drawn.reshape(draws, clusters, count), others])
    roots = roots @ _power(np.tensordot(terms, terms, ([0, 2], [0, 2])) + rest, -0.5)
    inverses = np.linalg.inv(roots.swapaxes(1, 2) @ roots + 1e-12 * np.eye(count))
    directions = rng.normal(size=(draws, count, 2))
    return np.square(directions).sum(axis=1) / (directions * (inverses @ directions)).sum(axis=1)


def _critical_value(left: Array, count: int) -> float:
    """Of a chi-squared on `count` degrees of freedom, divided by a draw from `left`."""
    # Equal slices of the sorted draws, each at its mean, are as good and much quicker.
    left = np.sort(left, axis=None)[: left.size // 500 * 500].reshape(500, -1).mean(axis=1)
    low, high = 0.0, 20.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        beyond = special.chdtrc(count, np.exp(middle) * left).mean() > MATCHED_TAIL
        low, high = (middle, high) if beyond else (low, middle)
    return float(np.exp(high))


def _power(matrix: Array, exponent: float) -> Array:
    """The symmetric one, which does not depend on the signs of eigenvectors."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-30) ** exponent @ vectors.T
