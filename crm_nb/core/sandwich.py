"""Design-based variance: the sandwich, which squares H^-1 u over the sampling units.

H is the information, and u is a unit's score less its stratum's mean.
"""

from dataclasses import replace

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask, square_root
from crm_nb.core.few_clusters import Additive, Correction, correct
from crm_nb.core.leverage import Mix
from crm_nb.core.newton import Optimum
from crm_nb.core.units import Moments, RowValues, Units
from crm_nb.core.variance import Variance

# A cluster is heavy when it has over 1 / FEW of the total leverage, or over HEAVY of a parameter's.
FEW, HEAVY = 250, 0.1
PROBES = 24  # random directions that estimate leverage


def sandwich(
    objective: Additive,
    optimum: Optimum,
    units: Units,
    weight: Array | None,
    clustered: bool,
    lift: Array,
) -> tuple[Variance, Correction | None]:
    """The variance of the solver's parameters, and any correction. `lift` is as in `correct`."""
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
    correction = correct(objective, optimum, units, kept, whitened.deviations, lift)
    shifts = bread.T @ optimum.factor.information @ (correction.corrected - correction.plain)
    variance = _variance(whitened, shifts, units).of(bread)
    return replace(variance, leverage=correction.leverage), correction


def with_averages(
    objective: Additive,
    optimum: Optimum,
    units: Units,
    correction: Correction | None,
    jacobian: Array,
    influence: RowValues,
) -> Variance:
    """For averages over the sample, which move with the parameters and with who was sampled."""
    directions = optimum.factor.solve(jacobian.T).T

    def values(rows: Index) -> Array:
        return directions @ objective.row_scores(optimum.params, rows) + influence(rows)

    most = min(objective.rows_at_once(), max(1_000_000 // len(jacobian), 200))
    if correction is None:
        return Variance(square_root(units.moments(values, most).covariance))
    moments = units.moments(values, most, lambda chosen, _: np.isin(chosen, correction.heavy))
    plain, corrected = jacobian @ correction.plain, jacobian @ correction.corrected
    leverage = correction.leverage.of_averages(jacobian, Mix(corrected, moments.deviations - plain))
    return replace(_variance(moments, corrected - plain, units), leverage=leverage)


def _variance(moments: Moments, shifts: Array, units: Units) -> Variance:
    factor = units.factor[units.stratum_of(moments.kept)]
    plain, shifted = moments.deviations, moments.deviations + shifts
    corrected = moments.covariance + (shifted * factor) @ shifted.T - (plain * factor) @ plain.T
    return Variance(square_root(moments.covariance), corrected=square_root(corrected))
