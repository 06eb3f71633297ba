"""Design-based variance: the sandwich, with a jackknife for the few clusters that weigh heavily.

With H the information and u a cluster's score less its stratum's mean, the sandwich squares
H^-1 u. The delete-one-cluster jackknife, taken to one Newton step, squares (H - D)^-1 u instead,
where D = (n I[cluster] - I[stratum]) / (n - 1) is the information lost with that cluster.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.newton import Optimum
from crm_nb.core.units import Moments, RowValues, Units
from crm_nb.core.variance import Variance, square_root

# A cluster is heavy when it has over 1 / FEW of the total leverage, or over HEAVY of a parameter's.
FEW, HEAVY = 250, 0.25
DECISIVE = 1 - 1e-6  # the share of a direction's information at which one cluster decides it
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
    undecided: Array | None


def sandwich(
    objective: Additive, optimum: Optimum, units: Units, weight: Array | None, clustered: bool
) -> tuple[Variance, Jackknife | None]:
    """The variance of the solver's parameters, and what `with_averages` needs of the jackknife."""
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
    jackknife = _jackknife(objective, optimum, units, kept, bread @ whitened.deviations)
    shifts = bread.T @ optimum.factor.information @ jackknife.shifts
    variance = _variance(whitened, shifts, units).of(bread)
    return Variance(variance.root, jackknife=variance.jackknife, undecided=jackknife.undecided), (
        jackknife
    )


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
    undecided = None if jackknife.undecided is None else jacobian @ jackknife.undecided
    return Variance(variance.root, jackknife=variance.jackknife, undecided=undecided)


def _variance(moments: Moments, shifts: Array, units: Units) -> Variance:
    factor = units.factor[units.stratum_of(moments.kept)]
    plain, shifted = moments.deviations, moments.deviations + shifts
    corrected = moments.covariance + (shifted * factor) @ shifted.T - (plain * factor) @ plain.T
    return Variance(square_root(moments.covariance), jackknife=square_root(corrected))


def _jackknife(
    objective: Additive, optimum: Optimum, units: Units, heavy: Index, moves: Array
) -> Jackknife:
    """`moves` has H^-1 u for each heavy cluster."""
    covariance = optimum.factor.solve(np.eye(len(optimum.params)))
    strata, shifts, undecided = units.stratum_of(heavy), np.empty_like(moves), []
    whole = len(units.sampled) == 1
    for stratum in np.unique(strata):
        size = units.sampled[stratum]
        if not whole:
            rows = np.flatnonzero(units.stratum == stratum)
            among, of_stratum = objective.row_information(optimum.params, rows)
        for place in np.flatnonzero(strata == stratum):
            used, lost = objective.row_information(optimum.params, units.rows_of(heavy[place]))
            scale = 1.0
            if whole:  # then H - D = n / (n - 1) x (H - I[cluster])
                scale = (size - 1) / size
            elif size > 1:
                inside, own = np.searchsorted(among, used), lost
                used, lost = among, -of_stratum / (size - 1)
                lost[np.ix_(inside, inside)] += own * size / (size - 1)
            move, decided = _without(covariance, used, lost, moves[:, place])
            shifts[:, place] = scale * move - moves[:, place]
            undecided.append(decided)
    unseen = np.hstack(undecided)
    return Jackknife(heavy, shifts, unseen if unseen.size else None)


def _without(covariance: Array, used: Index, lost: Array, move: Array) -> tuple[Array, Array]:
    """(H - D)^-1 u from H^-1 u, by Woodbury's identity, and the directions that D uses up.

    D is `lost` on the parameters `used`. Its eigenvalues relative to H are leverages.
    """
    root = np.linalg.cholesky(covariance[np.ix_(used, used)])
    leverage, vectors = np.linalg.eigh(root.T @ lost @ root)
    basis, decided = np.linalg.solve(root.T, vectors), leverage > DECISIVE
    growth = np.where(decided, 0, leverage / np.maximum(1 - leverage, 1 - DECISIVE))
    reach = covariance[:, used]
    return move + reach @ (basis @ (growth * (basis.T @ move[used]))), reach @ basis[:, decided]
