"""The maximum of an objective under linear restrictions, for likelihood-ratio tests."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import VALUE
from crm_nb.core.likelihood import Likelihood, Objective
from crm_nb.core.newton import Optimum, maximise_within

FAR = 100  # past this Wald statistic, a quadratic is not trusted to give a start


def restricted_values(
    objective_of: Callable[[Likelihood], Objective],
    likelihood: Likelihood,
    best: Optimum,
    restrictions: Sequence[Array],
) -> Iterator[float]:
    """For each restriction, the maximum with `restriction @ params` = 0."""
    for restriction in restrictions:
        fixed, objective = np.linalg.qr(restriction.T)[0], objective_of(likelihood)
        along = best.factor.solve(fixed)
        multiplier = np.linalg.solve(fixed.T @ along, fixed.T @ best.params)
        start = best.params - along @ multiplier
        if multiplier @ (fixed.T @ best.params) > FAR:
            plain = np.append(likelihood.start(), best.params[likelihood.parameters.size :])
            if not objective(start, VALUE).value > objective(plain, VALUE).value:
                start = plain
        yield maximise_within(objective, start, best.factor, fixed)[0].value
