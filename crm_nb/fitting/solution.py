"""Solves a problem, and keeps the one record that every function of a fit works from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.coordinates import SolverParams, UserParams
from crm_nb.core.existence import NoEstimateError
from crm_nb.core.few_clusters import Correction
from crm_nb.core.few_groups import MANY_GROUPS, between_groups
from crm_nb.core.intercept_sd import (
    FlatError,
    Integral,
    UnboundedError,
    absorbs_groups,
    estimate,
    off_the_boundary,
    sd_limits,
)
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.newton import Cholesky, NoOptimumError, Optimum, maximise
from crm_nb.core.parallel import serial_blas
from crm_nb.core.random_intercept import MOST_SD
from crm_nb.core.sandwich import sandwich
from crm_nb.core.starts import approach
from crm_nb.core.variance import Variance
from crm_nb.design.matrix import Matrix
from crm_nb.display.progress import with_progress
from crm_nb.errors import CrmError, show
from crm_nb.fitting.diagnosis import diagnose
from crm_nb.fitting.intercepts import check_identified, unidentified
from crm_nb.fitting.problem import Problem, pose
from crm_nb.fitting.summary import errors_note
from crm_nb.model.specification import Specification

FIRTH_TOLERANCE = 1e-7  # its curvature is only learnt, so the last step gains less


class Assessment(NamedTuple):
    loglik: float
    variance: Variance  # of the solver's parameters
    correction: Correction | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """`optimum` and `solver_variance` are in the solver's coordinates; the rest is the user's.

    A resample is not `assessed` at once, since few statistics need its errors.
    """

    problem: Problem
    optimum: Optimum
    assessed: Assessment | None = None
    plain_loglik: float = np.nan  # without the random intercept, if there is one
    _sd_limits: dict[float, Array] = field(default_factory=dict, init=False)

    @cached_property
    def assessment(self) -> Assessment:
        if self.assessed is not None:
            return self.assessed
        with solving():
            return assess(self.problem, self.problem.likelihood(), self.optimum)

    @cached_property
    def specification(self) -> Specification:
        problem, settings = self.problem, self.problem.settings
        params = problem.coordinates.to_user(self.optimum.params)
        return Specification(
            design=problem.design,
            parameters=problem.parameters,
            params=UserParams(params[: problem.parameters.size]),
            event=settings.event,
            link=settings.link,
            levels=problem.sample.levels,
            noise=problem.coordinates.noise,
            trends=settings.column_trends(problem.design),
            certain=problem.certain,
            sd=self.sd,
            group=problem.formula.group,
        )

    @property
    def sd(self) -> float | None:
        if (intercept := self.problem.settings.intercept) is None:
            return None
        return float(self.optimum.params[-1]) if intercept.sd is None else intercept.sd

    @property
    def origin(self) -> Optimum:
        """Where searches under a restriction start."""
        return off_the_boundary(self.optimum) if self.problem.estimates_sd else self.optimum

    @property
    def loglik(self) -> float:
        """Without any penalty."""
        return self.assessment.loglik if self.problem.settings.firth else self.optimum.value

    @property
    def solver_variance(self) -> Variance:
        return self.assessment.variance

    @cached_property
    def variance(self) -> Variance:
        """With a random intercept, the last row is its SD's, which is 0 if the SD was given."""
        to_user = self.problem.coordinates.to_user
        variance = self.solver_variance.mapped(lambda root: to_user(SolverParams(root)))
        if self.sd is None or self.problem.estimates_sd:
            return variance
        return variance.mapped(lambda root: np.pad(root, ((0, 1), (0, 0))))

    def sd_limits(self, confidence: float) -> Array:
        """From the profile likelihood. They are kept, since every display of a fit needs them."""
        if confidence not in self._sd_limits:
            given = self.optimum, self.plain_loglik, self.variance.critical(confidence)
            with solving():
                likelihood = self.problem.likelihood()
                self._sd_limits[confidence] = self.problem.settled(
                    lambda posed: sd_limits(posed.integrated(likelihood), *given)
                )
        return self._sd_limits[confidence]

    def user_directions(self) -> Array:
        """Row i turns the solver's parameters into the user's i-th."""
        return self.problem.coordinates.to_user(SolverParams(np.eye(len(self.optimum.params))))


@contextmanager
def solving() -> Iterator[None]:
    """A trial step may overflow harmlessly, since it is then halved."""
    try:
        with np.errstate(all="ignore"), serial_blas():
            yield
    except (NoOptimumError, np.linalg.LinAlgError):
        raise CrmError(
            "The fit did not converge, though no term is collinear or separates the outcome. "
            "Look for wild values in the covariates and weights, and correct or transform them."
        ) from None
    except MemoryError as error:
        raise CrmError(
            f"This needs more memory than there is ({error}). Use fewer columns or groups, or "
            "group equal rows and pass counts=."
        ) from None


def solve(problem: Problem, matrix: Matrix | None = None) -> Solution:
    with solving():
        likelihood = problem.likelihood(matrix)
        if problem.estimates_sd:
            check_identified(problem)
        optimum = plain = find_optimum(problem, likelihood, approach(likelihood), plain=True)
        if problem.integrates:
            optimum, nodes = _integrate(problem, likelihood, plain)
            problem = replace(problem, nodes=nodes)
        return Solution(problem, optimum, assess(problem, likelihood, optimum), plain.value)


def solve_anew(problem: Problem) -> Solution:
    """After its settings or its sample were replaced. The columns stay as they were learnt."""
    with solving():
        matrix = problem.matrix()
        return solve(pose(problem.formula, problem.settings, problem.sample, matrix), matrix)


def _integrate(problem: Problem, likelihood: Likelihood, plain: Optimum) -> Integral:
    objective = problem.integrated(likelihood)
    if problem.estimates_sd and absorbs_groups(objective, plain):
        raise unidentified(problem, "the other terms already give each group its own intercept")
    try:
        return estimate(objective, plain)
    except UnboundedError:
        cause = (
            f"the likelihood keeps rising as it grows towards {MOST_SD:g} and beyond, as it does "
            "when the people of each group all have one outcome"
        )
    except FlatError:
        cause = "the likelihood is much the same whatever its value"
    raise unidentified(problem, cause, alone=bool(problem.group_sizes.max() == 1))


def find_optimum(
    problem: Problem,
    likelihood: Likelihood,
    start: Array,
    tolerance: float | None = None,
    plain: bool = False,
) -> Optimum:
    """With `plain`, any random intercept is left out."""
    tolerance = FIRTH_TOLERANCE if problem.settings.firth else tolerance
    try:
        objective = likelihood if plain and problem.integrates else problem.objective(likelihood)
        return maximise(objective, start, tolerance)
    except NoEstimateError as error:
        cause = error.cause
    raise diagnose(problem, cause)


def assess(problem: Problem, likelihood: Likelihood, optimum: Optimum) -> Assessment:
    sample, loglik, correction = problem.sample, optimum.value, None
    if problem.settings.firth:
        point = likelihood(optimum.params)
        loglik = point.value
        variance = Variance(Cholesky(point.information, likelihood.independent).root())
    elif sample.survey is None:
        root = optimum.factor.root()
        if problem.estimates_sd and optimum.params[-1] == 0:
            root[-1] = 0
        few = problem.estimates_sd and problem.group_count <= MANY_GROUPS
        between = between_groups(problem.integrated(likelihood), optimum) if few else None
        variance = Variance(root, between=between)
    elif sample.survey.replicate_scale is not None:
        moves = np.array(list(_replicate_params(problem, likelihood, optimum))) - optimum.params
        units, objective = sample.replicate_units(), problem.unpenalised(likelihood)
        design = units, sample.likelihood_weight, True, _lift(likelihood, optimum)
        leverage = sandwich(objective, optimum, *design)[0].leverage
        variance = Variance(np.sqrt(sample.survey.replicate_scale) * moves.T, leverage=leverage)
    else:
        clustered = sample.cluster is not None
        design = sample.units(), sample.likelihood_weight, clustered, _lift(likelihood, optimum)
        variance, correction = sandwich(problem.unpenalised(likelihood), optimum, *design)
    df = np.inf if sample.survey is None else sample.survey.df
    return Assessment(
        loglik, replace(variance, df=df, note=errors_note(sample, variance)), correction
    )


def _lift(likelihood: Likelihood, optimum: Optimum) -> Array:
    """The change of parameters that adds 1 to every gate's intercept."""
    coef = np.zeros(likelihood.parameters.present.shape)
    coef[:, 0] = 1
    lift = likelihood.parameters.parameters(coef)
    return np.pad(lift, (0, len(optimum.params) - len(lift)))


def _replicate_params(problem: Problem, likelihood: Likelihood, near: Optimum) -> Iterator[Array]:
    names = problem.sample.account.roles["replicates"]
    for place, name in enumerate(with_progress(names, "Replicates")):
        sample = problem.sample.replicate(place)
        again = likelihood.reweighted(sample.row_weights)
        try:
            yield find_optimum(replace(problem, sample=sample), again, near.params).params
        except CrmError as error:
            message = f"Under the replicate weights {show(name)} there is no estimate. {error}"
            raise CrmError(message, error.remedies) from None
