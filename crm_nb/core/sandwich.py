"""Design-based variance: the sandwich, with a jackknife for the few clusters that weigh heavily.

With H the information and u a cluster's score less its stratum's mean, the sandwich squares
H^-1 u. The delete-one-cluster jackknife, taken to one Newton step, squares (H - D)^-1 u instead,
where D = (n I[cluster] - I[stratum]) / (n - 1) is the information lost with that cluster.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.newton import Optimum
from crm_nb.core.units import Moments, RowValues, Units
from crm_nb.core.variance import Leverage, Variance, square_root

# A cluster is heavy when it has over 1 / FEW of the total leverage, or over HEAVY of a parameter's.
FEW, HEAVY = 250, 0.25
DECISIVE = 1 - 1e-6  # the share of a direction's information at which one cluster decides it
SLIGHT = 0.04  # a smaller share of a direction hardly lowers its degrees of freedom
MOST_CELLS = 20_000_000  # in all the clusters' parts of the root
PROBES = 24  # random directions that estimate leverage


class Additive(Protocol):
    """An objective that is a sum over rows."""

    def row_scores(self, params: Array, rows: Index) -> Array: ...

    def row_information(self, params: Array, rows: Index) -> tuple[Index, Array]: ...

    def rows_at_once(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Jackknife:
    """`shifts` is parameters x heavy clusters: (H - D)^-1 u - H^-1 u."""

    heavy: Index
    shifts: Array
    leverage: Leverage


def sandwich(
    objective: Additive,
    optimum: Optimum,
    units: Units,
    weight: Array | None,
    clustered: bool,
    lift: Array,
) -> tuple[Variance, Jackknife | None]:
    """The variance of the solver's parameters, and what `with_averages` needs of the jackknife.

    `lift` is the change of parameters that raises every linear predictor alike.
    """
    bread, size = optimum.factor.root(), len(optimum.params)
    screening = clustered and len(units.starts) - 1 > FEW
    if screening:
        probes = (bread @ np.random.default_rng(0).normal(size=(size, PROBES))).T / PROBES**0.5

    def values(rows: Index) -> Array:
        scores = objective.row_scores(optimum.params, rows)
        if not screening:
            return scores
        # Squared scores estimate the information, and so the leverage tr(H^-1 I[row]).
        leverage = np.square(probes @ scores).sum(axis=0)
        scale = 1.0 if weight is None else np.where(weight[rows] > 0, weight[rows], 1)
        return np.vstack([scores, leverage / scale])

    def heavy(chosen: Index, totals: Array) -> Mask:
        return totals[-1] > min(size / FEW, HEAVY) if screening else np.full(len(chosen), clustered)

    meat, kept, deviations = units.moments(values, objective.rows_at_once(), heavy)
    # Whitened first, since the parameters' scales differ widely.
    whitened = Moments(bread.T @ meat[:size, :size] @ bread, kept, bread.T @ deviations[:size])
    if not len(kept):
        return Variance(bread @ square_root(whitened.covariance)), None
    jackknife = _jackknife(objective, optimum, units, kept, bread @ whitened.deviations, lift)
    shifts = bread.T @ optimum.factor.information @ jackknife.shifts
    variance = _variance(whitened, shifts, units).of(bread)
    return replace(variance, leverage=jackknife.leverage), jackknife


def with_averages(
    objective: Additive,
    optimum: Optimum,
    units: Units,
    jackknife: Jackknife | None,
    jacobian: Array,
    influence: RowValues,
) -> Variance:
    """For averages over the sample, which move with the parameters and with who was sampled."""
    directions = optimum.factor.solve(jacobian.T).T

    def values(rows: Index) -> Array:
        return directions @ objective.row_scores(optimum.params, rows) + influence(rows)

    most = min(objective.rows_at_once(), max(1_000_000 // len(jacobian), 200))
    if jackknife is None:
        return Variance(square_root(units.moments(values, most).covariance))
    moments = units.moments(values, most, lambda chosen, _: np.isin(chosen, jackknife.heavy))
    variance = _variance(moments, jacobian @ jackknife.shifts, units)
    return replace(variance, leverage=jackknife.leverage.of_averages(jacobian))


def _variance(moments: Moments, shifts: Array, units: Units) -> Variance:
    factor = units.factor[units.stratum_of(moments.kept)]
    plain, shifted = moments.deviations, moments.deviations + shifts
    corrected = moments.covariance + (shifted * factor) @ shifted.T - (plain * factor) @ plain.T
    return Variance(square_root(moments.covariance), jackknife=square_root(corrected))


def _jackknife(
    objective: Additive, optimum: Optimum, units: Units, heavy: Index, moves: Array, lift: Array
) -> Jackknife:
    """`moves` has H^-1 u for each heavy cluster."""
    params, covariance = optimum.params, optimum.factor.solve(np.eye(len(optimum.params)))
    strata, shifts, parts, undecided = units.stratum_of(heavy), np.empty_like(moves), [], []
    stratified, common = len(units.sampled) > 1, []
    slight = np.clip(
        len(params) ** 2 / MOST_CELLS, SLIGHT, 0.9
    )  # leverages add up to the parameters
    for stratum in np.unique(strata):
        # (H - D) = (H + I[stratum] / (n - 1)) - I[cluster] x n / (n - 1)
        size, inside = units.sampled[stratum], np.flatnonzero(strata == stratum)
        growth = size / max(size - 1, 1)
        inverse, starts = covariance / growth, moves[:, inside] / growth
        if stratified and size > 1:
            among, extra = objective.row_information(
                params, np.flatnonzero(units.stratum == stratum)
            )
            reach = covariance[:, among]
            pull = reach @ np.linalg.solve(
                (size - 1) * np.eye(len(among)) + extra @ reach[among], extra
            )
            inverse, starts = (
                covariance - pull @ reach.T,
                moves[:, inside] - pull @ moves[among][:, inside],
            )
        for place, start in zip(inside, starts.T, strict=True):
            used, own = objective.row_information(params, units.rows_of(heavy[place]))
            share, basis = _relative_eigen(covariance, used, own)
            if (large := share > slight).any():
                parts.append(covariance[:, used] @ (basis[:, large] * np.sqrt(share[large])))
                lifted = own @ lift[used]
                lifted /= np.sqrt(abs(lift[used] @ lifted))
                common.append(covariance[:, used] @ lifted[:, None])
            basis *= np.sqrt(growth)
            if stratified:
                share, basis = _relative_eigen(inverse, used, own * growth)
            # Woodbury's identity, leaving out the directions that have no information left.
            decided, reach = share > DECISIVE, inverse[:, used]
            odds = np.where(decided, 0, share / np.maximum(1 - share, 1 - DECISIVE))
            without = start + reach @ (basis @ (odds * (basis.T @ start[used])))
            shifts[:, place] = without - moves[:, place]
            undecided.append(reach @ basis[:, decided])
    unseen, clusters = np.hstack(undecided), len(units.starts) - 1
    alone = unseen if unseen.size else None
    leverage = Leverage(optimum.factor.root(), parts, common, alone, clusters)
    return Jackknife(heavy, shifts, leverage)


def _relative_eigen(covariance: Array, used: Index, information: Array) -> tuple[Array, Array]:
    """The eigenvalues of some information relative to H, which are leverages, and their basis.

    `information` is about the parameters `used`. Directions are `covariance[:, used] @ basis`.
    """
    root = np.linalg.cholesky(covariance[np.ix_(used, used)])
    values, vectors = np.linalg.eigh(root.T @ information @ root)
    return values, np.linalg.solve(root.T, vectors)
