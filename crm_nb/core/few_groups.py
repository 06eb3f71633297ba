"""How much the errors of a fit rest on a random intercept's SD, which few groups leave vague."""

import numpy as np

from crm_nb.core.algebra import row_lengths, square_root
from crm_nb.core.likelihood import Objective
from crm_nb.core.newton import Cholesky, Optimum
from crm_nb.core.variance import BetweenGroups

MANY_GROUPS = 200  # past this, the correction is under 1% of an interval
STRETCH = 1.05  # of the SD, for a numerical derivative


def between_groups(objective: Objective, optimum: Optimum) -> BetweenGroups | None:
    """With H the coefficients' information and B = SD^2 x d H^-1 / d SD^2,

    df = (SD / its error)^2 / 2, and one Newton step towards restricted maximum likelihood raises
    SD^2 by the share tr(H B) / df.
    """
    sd, size = optimum.params[-1], len(optimum.params) - 1
    if sd == 0:
        return None
    wider = objective(np.append(optimum.params[:-1], sd * STRETCH)).information[:size, :size]
    here, there = (
        Cholesky(information, [slice(0, size)])
        for information in (optimum.factor.information[:size, :size], wider)
    )
    change = (there.solve(np.eye(size)) - here.solve(np.eye(size))) / (STRETCH**2 - 1)
    root = square_root(change)
    df = float(np.square(sd / row_lengths(optimum.factor.root()[-1])) / 2)
    bias = float(((here.information @ root) * root).sum()) / df
    return BetweenGroups(np.pad(root, ((0, 1), (0, 0))), bias, df)
