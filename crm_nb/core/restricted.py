"""The maximum of an objective under linear restrictions, for likelihood-ratio tests."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import INFORMATION, VALUE
from crm_nb.core.likelihood import Likelihood, Objective, Point
from crm_nb.core.newton import SLIGHT_GAIN, NoOptimumError, Optimum, maximise_within
from crm_nb.core.starts import FEWEST_CELLS, thinned

FAR = 100  # past this Wald statistic, a quadratic is not trusted to give a start
CLOSE = 1e-5  # a last Newton step may gain this share of the statistic, and is added to it


class _StandIn:
    """A subsample's likelihood, corrected to match everyone's to second order at the optimum."""

    always_finite = False

    def __init__(self, subsample: Likelihood, best: Optimum) -> None:
        self.likelihood, self.independent, self._best = subsample, subsample.independent, best
        self._there = subsample(best.params)
        self._curvature = best.factor.information - self._there.information

    def __call__(self, params: Array, order: int = INFORMATION) -> Point:
        point, there, move = self.likelihood(params, order), self._there, params - self._best.params
        pull = self._curvature @ move
        value = point.value - there.value + self._best.value - move @ (there.score + pull / 2)
        information = point.information + self._curvature if order == INFORMATION else pull
        return Point(point.score - there.score - pull, value, information)


def restricted_values(
    objective_of: Callable[[Likelihood], Objective],
    likelihood: Likelihood,
    best: Optimum,
    restrictions: Sequence[Array],
) -> Iterator[float]:
    """For each restriction, the maximum with `restriction @ params` = 0.

    On large data it is first found for a stand-in, so that one exact sweep usually ends the search.
    """
    large = likelihood.rows * likelihood.spells.gates > FEWEST_CELLS
    subsample = thinned(likelihood) if large and objective_of(likelihood) is likelihood else None
    stand_in = None if subsample is None else _StandIn(subsample, best)
    for restriction in restrictions:
        fixed, objective = np.linalg.qr(restriction.T)[0], objective_of(likelihood)
        near = None
        if stand_in is not None:
            with suppress(NoOptimumError):
                near = maximise_within(
                    stand_in, _start(stand_in, best, fixed), best.factor, fixed, 1e-4
                )[0]
        if near is None:
            start = _start(objective, best, fixed)
            yield maximise_within(objective, start, best.factor, fixed)[0].value
        else:
            tolerance = max(CLOSE * (best.value - near.value), SLIGHT_GAIN)
            yield maximise_within(objective, near.params, near.factor, fixed, tolerance)[0].value


def _start(objective: Objective, best: Optimum, fixed: Array) -> Array:
    along = best.factor.solve(fixed)
    multiplier = np.linalg.solve(fixed.T @ along, fixed.T @ best.params)
    start, likelihood = best.params - along @ multiplier, objective.likelihood
    if multiplier @ (fixed.T @ best.params) <= FAR:
        return start
    plain = np.append(likelihood.start(), best.params[likelihood.parameters.size :])
    return start if objective(start, VALUE).value > objective(plain, VALUE).value else plain
