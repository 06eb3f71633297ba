"""Profile-likelihood limits."""

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.likelihood import Objective
from crm_nb.core.newton import NoOptimumError, Optimum, maximise_within

MOST_TRIALS = 100
CLOSE_ENOUGH = 2e-3  # in standard errors, before a last Newton step


def profile_distance(
    objective: Objective, best: Optimum, direction: Array, critical: float
) -> float:
    """How far `direction @ params` can rise before the deviance grows by `critical` squared.

    Newton's method on the root of the deviance, which is nearly straight, kept in a bracket.
    """
    se = float(np.linalg.norm(direction @ best.factor.root()))
    unit = direction / se
    held, held_at = best, 0.0
    low, high, distance = 0.0, np.inf, critical
    for _ in range(MOST_TRIALS):
        along = held.factor.solve(unit)
        start = held.params + along * (distance - held_at) / (unit @ along)
        try:
            held, slope = maximise_within(objective, start, held.factor, unit[:, None])
        except NoOptimumError:
            distance = (held_at + distance) / 2
            continue
        held_at, root = distance, np.sqrt(2 * max(best.value - held.value, 0))
        low, high = (distance, high) if root < critical else (low, distance)
        change = (critical - root) * root / -slope[0] if root > 0 and slope[0] < 0 else np.inf
        if abs(change) < CLOSE_ENOUGH:
            return float(distance + change) * se
        distance += change
        if not low < distance < min(high, 4 * held_at):
            distance = min((low + high) / 2, 2 * held_at)
    raise NoOptimumError
