"""Newton's method, with a bounded step that is halved until it gains."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import INFORMATION, VALUE
from crm_nb.core.coordinates import SolverParams
from crm_nb.core.existence import check_existence
from crm_nb.core.likelihood import Likelihood, Objective, Point

MOST_STEPS = 300
USUAL_STEPS = 10
MOST_HALVINGS = 400
MOST_SETBACK = 6.0  # on the link's scale; a longer step can land where the curvature is 0
WELL_CONDITIONED = 1e-10  # the reciprocal of the condition number
ROUNDING = 1e-13
LEAST_GAIN = 0.01  # of what the slope promises; a step to an equal value could swing for ever
RIDGE = 1e-10
NO_GAIN = 1e-12  # a Newton decrement
SLIGHT_GAIN = 1e-7  # one so small that adding half of it to the value leaves no error to speak of
MANY_CELLS = 1_000_000  # rows x gates
PROVES_FINITE = 1e-3  # under separation some linear predictor always moves by at least 1/700


class NoOptimumError(Exception):
    """The iteration did not converge."""


class Cholesky:
    """A factored information matrix. `exact` is false when it took a ridge to factor it."""

    def __init__(self, information: Array, runs: list[slice]) -> None:
        self.information, self.exact = information, True
        self._factors = [(run, self._factor(information[run, run])) for run in runs]

    def solve(self, right: Array) -> Array:
        return np.concatenate([lapack.dpotrs(upper, right[run])[0] for run, upper in self._factors])

    def root(self) -> Array:
        """A matrix R with R R' equal to the inverse."""
        root = np.zeros(self.information.shape)
        for run, upper in self._factors:
            root[run, run] = lapack.dtrtri(upper)[0]
        return root

    def log_det(self) -> float:
        return 2 * sum(float(np.log(upper.diagonal()).sum()) for _, upper in self._factors)

    def least_pivot(self) -> float:
        """The smallest share of a parameter's information that earlier ones do not also carry."""
        pivots = np.concatenate([upper.diagonal() for _, upper in self._factors])
        return float((pivots * pivots / self.information.diagonal()).min())

    def well_conditioned(self) -> bool:
        return self.exact and all(
            lapack.dpocon(upper, self.information[run, run].trace())[0] > WELL_CONDITIONED
            for run, upper in self._factors
        )

    def _factor(self, matrix: Array) -> Array:
        upper, failed = lapack.dpotrf(matrix)
        if failed:
            self.exact = False
            upper, failed = lapack.dpotrf(matrix + np.diag(RIDGE * matrix.diagonal() + 1e-100))
        if failed:
            raise NoOptimumError
        return upper


class Optimum(NamedTuple):
    params: SolverParams
    value: float
    factor: Cholesky


def maximise(
    objective: Objective, params: Array, tolerance: float | None = None, persist: bool = True
) -> Optimum:
    """Climb from `params` until a step moves no linear predictor by more than the tolerance.

    At the first sign of trouble it checks that an estimate exists, or without `persist` gives up.
    """
    likelihood = objective.likelihood
    tolerance = tolerance or usual_tolerance(likelihood)
    point, exists, full_rank = objective(params, INFORMATION), False, False
    for count in range(MOST_STEPS):
        factor = Cholesky(point.information, objective.independent)
        step = factor.solve(point.score)
        decrement, drift = float(step @ point.score), likelihood.drift_bound(step)
        if drift > tolerance and decrement < NO_GAIN:  # one wild row makes the bound useless
            drift = likelihood.drift(params, step)
        drift = np.abs(step[likelihood.parameters.size :]).max(initial=drift)
        stalled = exists and drift < PROVES_FINITE and decrement < NO_GAIN * 1e-4
        done = drift <= tolerance or stalled
        doubtful = (done or not count or not factor.exact) and not factor.well_conditioned()
        full_rank |= not count and not doubtful
        if not exists and (doubtful or (count >= USUAL_STEPS and not done)):
            if not persist:
                break
            plain = objective is likelihood  # only then does its curvature speak for the columns
            check_existence(likelihood, not (full_rank and plain), not objective.always_finite)
            exists = True
        if done and factor.exact:
            return Optimum(SolverParams(params + step), point.value + decrement / 2, factor)
        params, point = _climb(objective, params, point, step, INFORMATION)
    raise NoOptimumError


def maximise_within(
    objective: Objective,
    params: Array,
    factor: Cholesky,
    fixed: Array,
    tolerance: float = SLIGHT_GAIN,
) -> tuple[Optimum, Array]:
    """The maximum with `fixed.T @ params` held as it is, and its gradient in those values.

    It ends when the Newton decrement is under the tolerance. The factor from a nearby optimum is
    reused for as long as it gives fast progress.
    """
    point, last = objective(params, VALUE), np.inf
    for _ in range(MOST_STEPS):
        step, multiplier = constrained_step(factor, point.score, fixed)
        decrement = float(step @ factor.information @ step)
        if decrement < tolerance:
            best = Optimum(SolverParams(params + step), point.value + decrement / 2, factor)
            return best, multiplier
        slow = decrement > min(last / 30, 10)
        params, point = _climb(objective, params, point, step, INFORMATION if slow else VALUE)
        if slow:
            factor = Cholesky(point.information, objective.independent)
        last = decrement
    raise NoOptimumError


def constrained_step(factor: Cholesky, score: Array, fixed: Array) -> tuple[Array, Array]:
    """The Newton step with `fixed.T @ step` = 0, and its Lagrange multipliers."""
    free, along = factor.solve(score), factor.solve(fixed)
    *_, multiplier, singular = lapack.dgesv(fixed.T @ along, fixed.T @ free)
    if singular:
        raise NoOptimumError
    return free - along @ multiplier, multiplier


def usual_tolerance(likelihood: Likelihood) -> float:
    """Always under PROVES_FINITE. The bound on a move gets slack with more columns and rows."""
    large = likelihood.rows * likelihood.spells.gates > MANY_CELLS
    return (2e-6 if large else 1e-6) * min(max(likelihood.row_width, 4), 100)


def _climb(
    objective: Objective, params: Array, point: Point, step: Array, order: int
) -> tuple[Array, Point]:
    """Take the step, bounded, and then halved until it gains."""
    if objective.likelihood.drift_bound(step) > MOST_SETBACK:
        step = step / max(objective.likelihood.setback(params, step, MOST_SETBACK), 1)
    # A nearly certain outcome adds almost nothing to the value, but as much rounding error.
    rounding = ROUNDING * (1 + abs(point.value) + objective.likelihood.total_weight)
    for _ in range(MOST_HALVINGS):
        trial = objective(params + step, order)
        if trial.value >= point.value + LEAST_GAIN * (step @ point.score) - rounding:
            return params + step, trial
        step = step / 2
    raise NoOptimumError
