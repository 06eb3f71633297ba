"""The mistakes that both worksheets name, and the numbers that they lead to."""

from collections.abc import Callable, Sequence
from math import exp

import numpy as np

from crm_nb.core.algebra import Array, category_probs, reach_probs
from crm_nb.display.steps import Steps
from crm_nb.gates.gates import Gates
from crm_nb.levels import Event
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.variants import Rounder, rounding_room

COMPLEMENT = "That is the complement: stopping and continuing have changed places."
WHOLE_SAMPLE = "You used the whole sample as the denominator. Only those who reach a gate count."
GATE_FOR_CATEGORY = (
    "That is a gate probability, not a category probability. It describes only those who got that "
    "far, so multiply by the chance of getting there."
)
MISSING_STOP = (
    "The stopping factor is missing. You have the chance of reaching the level; to end there, a "
    "person must also stop at its gate."
)
STOP_ON_LAST = "You gave the last level a stopping factor. It has no gate: all who reach it stay."
ODDS_AS_PROBABILITY = (
    "You read an odds ratio as a probability ratio. It multiplies the odds, p / (1 − p), at a gate."
)
WRONG_SIGN = "The sign is wrong: this describes the opposite direction."
LOG_ODDS = "That is the change in the log odds. Take exp() of it to get the odds ratio."


def inverse_logit(logit: float, rounded: Rounder) -> float:
    """A probability from a logit, in the two steps that people take on a calculator."""
    return rounded(1 / (1 + rounded(exp(-logit))))


def level_question(
    prompt: str,
    gates: Gates,
    wanted: Sequence[int],
    *,
    hints: Sequence[str],
    reversed_as: str,
    by_hand: Callable[[Rounder], Sequence[float]] | None = None,
    first_steps: Sequence[str] = (),
    event: Event = "continue",
) -> Question:
    """A question on the category probabilities of the levels at the `wanted` positions.

    `reversed_as` names the mistake that swaps stopping and continuing. `by_hand` gives the
    continuing probabilities as a student would find them, when the prompt does not state them.
    """
    onward, stop = gates.continue_probs.to_numpy(), gates.stop_probs.to_numpy()
    reach, right = gates.reach_probs.to_numpy(), gates.category_probs.to_numpy()
    slips: list[tuple[Array, str]] = [
        (np.r_[stop, onward[-1]], GATE_FOR_CATEGORY),
        (np.r_[stop[0], onward], GATE_FOR_CATEGORY),
        (category_probs(reach_probs(stop), onward), reversed_as),
    ]
    if any(0 < position < len(stop) for position in wanted):
        slips.append((np.r_[stop[0], reach[1:]], MISSING_STOP))
    if 0 in wanted and len(wanted) > 1:
        slips.append((reach, MISSING_STOP))
    if len(stop) in wanted:
        slips.append((np.r_[right[:-1], right[-1] * stop[-1]], STOP_ON_LAST))

    def work(rounded: Rounder) -> list[float]:
        still_going, ended = 1.0, []
        for chance in by_hand(rounded) if by_hand else onward.tolist():
            ended.append(still_going * (1 - chance))
            still_going = rounded(still_going * chance)
        return [[*ended, still_going][position] for position in wanted]

    only = gates.levels[wanted[0]] if len(wanted) == 1 else None
    return Question(
        prompt,
        right[list(wanted)],
        [(values[list(wanted)], why) for values, why in slips],
        hints=hints,
        steps=[*first_steps, *working(gates.steps(only, event))],
        tolerance=rounding_room(work),
    )


def working(steps: Steps, sections: int | None = None) -> list[str]:
    """The first sections of a hand calculation, a line at a time."""
    lines = (line for _, section in steps.sections[:sections] for line in section)
    return [f"{label}:  {formula.text}" for label, formula in lines]


def signed(value: float) -> str:
    """A number with a real minus sign."""
    return f"{round(value, 4):g}".replace("-", "−")
