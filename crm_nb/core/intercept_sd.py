"""Maximises the integrated likelihood with ever more nodes, and profiles it in the SD."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array, row_lengths
from crm_nb.core.blocks import INFORMATION, Block
from crm_nb.core.coordinates import SolverParams
from crm_nb.core.links import Link
from crm_nb.core.newton import Cholesky, NoOptimumError, Optimum, maximise, maximise_within
from crm_nb.core.random_intercept import MOST_SD, Integrated

NODES = (3, 7, 11, 17, 27, 43, 67, 101, 151, 227)
SETTLED = 1e-3  # a change in standard errors, as a share of them, or in the log-likelihood
SETTLED_SHARE = 1e-7  # of a large log-likelihood
TOLERANCE = 5e-4  # of Newton's method, whose last step leaves about the square of this
ROUGHLY = 0.3  # the tolerance with the fewest nodes, which only find a start
FIRST_SD = 0.5  # where the groups give no clear sign of a better start
SECOND_SD, SHALLOW = 3.0, 0.2  # another start, if the first ends at 0 with a wider error than this
CLEAR_SIGN = 3.0  # standard errors
NO_GAIN = 1e-7  # in the log-likelihood, over that with an SD of 0
WIDEST_ERROR = 10 * MOST_SD
PROFILE_GAIN = 1e-4  # a Newton decrement
OVERSHOOT = 1.2  # times Wald's distance, so that the first trial usually brackets a limit
ABSORBED = 1 - 1e-8  # the share of the groups' differences that the columns explain


class FlatError(NoOptimumError):
    """The likelihood is the same whatever the SD."""


class UnboundedError(NoOptimumError):
    """The likelihood is as high at `MOST_SD` as anywhere below it."""


class Integral(NamedTuple):
    optimum: Optimum
    nodes: int


def maximise_integrated(objective: Integrated, start: Array) -> Integral:
    """Add nodes until the estimates, their errors and the log-likelihood all stay as they were."""
    last = None
    for nodes in NODES:
        tolerance = ROUGHLY if nodes == NODES[0] else TOLERANCE
        try:
            best = maximise(objective.with_nodes(nodes), start, tolerance)
        except NoOptimumError:  # a coarse rule can have ripples that a finer one has not
            continue
        if objective.sd is None and best.params[-1] < 0:
            best = _reflected(best)
        if last is not None and _settled(last, best):
            return Integral(best, nodes)
        last, start = best, best.params
    if objective.sd is not None:
        raise NoOptimumError
    raise UnboundedError if start[-1] > MOST_SD / 2 else FlatError


def estimate(objective: Integrated, plain: Optimum) -> Integral:
    """From the maximum without an intercept. An estimated SD that gains nothing is exactly 0."""
    link = objective.likelihood.link
    if objective.sd is not None:
        return maximise_integrated(objective, plain.params * stretch(link, objective.sd))

    def search(sd: float) -> Integral:
        return maximise_integrated(objective, np.append(plain.params * stretch(link, sd), sd))

    found = search(_first_sd(objective, plain.params))
    if found.optimum.value <= plain.value + NO_GAIN and _sd_error(found.optimum) > SHALLOW:
        with suppress(NoOptimumError):  # a shallow peak at 0 can hide a higher one
            found = max(found, search(SECOND_SD), key=lambda each: each.optimum.value)
    best = found.optimum
    if best.params[-1] > MOST_SD:
        raise UnboundedError
    if _sd_error(best) > WIDEST_ERROR and best.params[-1] > FIRST_SD / 10:
        raise FlatError
    if best.value > plain.value + NO_GAIN:
        return found
    information = np.pad(plain.factor.information, (0, 1))
    information[-1, -1] = max(best.factor.information[-1, -1], 1)
    factor = Cholesky(information, objective.independent)
    return Integral(
        Optimum(SolverParams(np.append(plain.params, 0)), plain.value, factor), NODES[1]
    )


def stretch(link: Link, sd: float) -> float:
    """About how much larger coefficients are given the intercept than averaged over it."""
    low, high = link.quantile(special.ndtr(np.array([-1.0, 1.0])))
    return float(np.hypot(1, 2 * sd / (high - low)))


def off_the_boundary(best: Optimum) -> Optimum:
    """For searches that start from the maximum. At 0 the SD has no slope, and would never move."""
    least = min(_sd_error(best), FIRST_SD)
    return best._replace(
        params=SolverParams(np.append(best.params[:-1], max(best.params[-1], least)))
    )


def sd_limits(objective: Integrated, best: Optimum, at_zero: float, critical: float) -> Array:
    """The SDs at which the profile's deviance is `critical` squared, or else 0 and infinity.

    `at_zero` is the log-likelihood with an SD of 0.
    """
    from scipy.optimize import brentq  # slow to import

    sd, unit = float(best.params[-1]), np.eye(len(best.params))[:, -1:]
    se, held = _sd_error(best), {sd: best}

    @cache
    def excess(trial: float) -> float:
        """The root of the deviance, which is nearly straight in the SD, less `critical`."""
        value = at_zero if trial == 0 else best.value
        if trial not in (0, sd):
            near = held[min(held, key=lambda other: abs(other - trial))]
            along = near.factor.solve(unit[:, 0])  # how the best coefficients move with the SD
            start = near.params + along * (trial - near.params[-1]) / along[-1]
            held[trial] = maximise_within(objective, start, near.factor, unit, PROFILE_GAIN)[0]
            value = held[trial].value
        return float(np.sqrt(2 * max(best.value - value, 0))) - critical

    def limit(side: int, end: float) -> float:
        inner, distance = sd, min(OVERSHOOT * critical * se, 1 + sd / 2)
        while inner != end:
            outer = float(np.clip(sd + side * distance, 0, MOST_SD))
            if excess(outer) > 0:
                return brentq(excess, inner, outer, xtol=min(se, 1) * SETTLED)
            inner, distance = outer, 1.5 * distance
        return 0.0 if side < 0 else np.inf

    lower = limit(-1, 0.0) if excess(0.0) > 0 else 0.0
    return np.array([lower, limit(1, MOST_SD)])


def until_settled(nodes: int, work: Callable[[int], Array]) -> Array:
    """Repeat some work with more and more nodes, until its answer stays as it was.

    It starts one rule short of `nodes`, since those two agreed at the maximum.
    """
    last = None
    for count in NODES[max(NODES.index(nodes) - 1, 1) :]:
        with suppress(NoOptimumError):
            answer = work(count)
            if last is not None and np.allclose(answer, last, SETTLED, SETTLED):
                return answer
            last = answer
    raise NoOptimumError


def absorbs_groups(objective: Integrated, plain: Optimum) -> bool:
    """Can the columns alone give each group an intercept? It regresses random ones on them."""
    likelihood, sharing = objective.likelihood, objective.sharing
    parameters = likelihood.parameters
    if np.count_nonzero(np.bincount(sharing.group)) > parameters.size:
        return False
    coef = parameters.coefficients(plain.params)
    target = np.random.default_rng(0).normal(size=int(sharing.group.max()) + 1)[sharing.group]

    def cells(block: Block) -> list[Array]:
        weight = block.terms(likelihood.link, block.linear(coef, parameters.varying), INFORMATION)[
            2
        ]
        return [weight * target[block.rows], weight * target[block.rows] ** 2, weight]

    cross, whole, products = likelihood.sweep(cells, INFORMATION)
    return bool(cross @ np.linalg.solve(products, cross) > ABSORBED * whole)


def _first_sd(objective: Integrated, params: Array) -> float:
    """By moments: with S a group's score and C its curvature, S^2 is about C + sd^2 C^2."""
    coef, sums = objective.likelihood.parameters.coefficients(params), np.zeros(2)
    for batch in objective.batches:
        terms = batch.cells.terms(batch.linear(batch.columns(), coef), np.zeros(len(batch.groups)))
        score, curvature = batch.cells.by_group(terms[0]), batch.cells.by_group(terms[2])
        sums += (score**2 - curvature).sum(), (curvature**2).sum()
    if sums[0] < CLEAR_SIGN * np.sqrt(2 * sums[1]):
        return FIRST_SD
    averaged = float(np.sqrt(sums[0] / sums[1]))
    return min(averaged * stretch(objective.likelihood.link, averaged), MOST_SD / 4)


def _sd_error(best: Optimum) -> float:
    return float(np.linalg.norm(best.factor.root()[-1]))


def _reflected(best: Optimum) -> Optimum:
    """The same maximum, with the sign of the SD changed."""
    signs = np.append(np.ones(len(best.params) - 1), -1)
    factor = Cholesky(best.factor.information * np.outer(signs, signs), [slice(0, len(signs))])
    return Optimum(SolverParams(best.params * signs), best.value, factor)


def _settled(last: Optimum, best: Optimum) -> bool:
    se, earlier = row_lengths(best.factor.root()), row_lengths(last.factor.root())
    moves = np.maximum(np.abs(best.params - last.params), np.abs(se - earlier)) / se
    change = abs(best.value - last.value)
    return bool(moves.max() < SETTLED and change < SETTLED + SETTLED_SHARE * abs(best.value))
