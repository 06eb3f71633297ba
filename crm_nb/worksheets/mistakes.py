"""The one list of wrong methods. The steps in `by_hand` and `effects_by_hand` offer them."""

from dataclasses import dataclass
from typing import NamedTuple


class Mistake(NamedTuple):
    """A misunderstanding: its `name` in a grade book, and the `feedback` that a student gets."""

    name: str
    feedback: str

    def because(self, detail: str) -> "Mistake":
        """The same misunderstanding, with a sentence about one question added.

        >>> Mistake("complement", "Swapped.").because("See gate 2.").feedback
        'Swapped. See gate 2.'
        """
        return Mistake(self.name, f"{self.feedback} {detail}")

    def worded(self, feedback: str) -> "Mistake":
        """The same misunderstanding, with feedback written for one question.

        >>> COMPLEMENT.worded("They stop.")
        Mistake(name='complement', feedback='They stop.')
        """
        return Mistake(self.name, feedback)


@dataclass(frozen=True, eq=False)
class Method:
    """One wrong way to take a step. Several can stem from the same mistake."""

    mistake: Mistake


COMPLEMENT = Mistake(
    "complement", "That is the complement: stopping and continuing have changed places."
)
WHOLE_SAMPLE = Mistake(
    "whole sample",
    "You used the whole sample as the denominator. Only those who reach a gate count.",
)
ADJACENT_CATEGORIES = Mistake(
    "adjacent categories",
    "That is the adjacent-categories comparison. All who pass a gate count, wherever they end.",
)
CATEGORY_FOR_GATE = Mistake(
    "category for gate probability",
    "That is a category probability, out of everyone. A gate probability is out of those who "
    "reach the gate.",
)
GATE_FOR_CATEGORY = Mistake(
    "gate for category probability",
    "That is a gate probability, not a category probability. It describes only those who got that "
    "far, so multiply by the chance of getting there.",
)
MISSING_STOP = Mistake(
    "missing stopping factor",
    "The stopping factor is missing. You have the chance of reaching the level; to end there, a "
    "person must also stop at its gate.",
)
STOP_ON_LAST = Mistake(
    "stopping factor on the last level",
    "You gave the last level a stopping factor. It has no gate: all who reach it stay.",
)
WRONG_SIGN = Mistake("wrong sign", "The sign is wrong: this describes the opposite direction.")
ODDS_RATIO_AS_PROBABILITY_RATIO = Mistake(
    "odds ratio as probability ratio",
    "You read an odds ratio as a probability ratio. It multiplies the odds, p / (1 − p), at a "
    "gate.",
)
LOG_ODDS = Mistake(
    "log odds for odds ratio",
    "That is the change in the log odds. Take exp() of it to get the odds ratio.",
)
CONTRAST_IGNORED = Mistake(
    "contrast ignored", "That is the odds ratio for one unit, and the contrast is larger."
)
ODDS_RATIOS_ADDED = Mistake(
    "odds ratios added", "Odds ratios multiply: raise exp(slope) to a power instead."
)
PART_OF_RISK_SET = Mistake("part of the risk set", "A risk set is everyone who reaches the gate.")
RISK_SET_LEFT_OUT = WHOLE_SAMPLE.worded("That leaves out the risk set.")
EFFECT_LEFT_OUT = Mistake("effect left out", "That is the baseline result: the effect is missing.")

# Counting the people at a gate.
COUNTS_EVERYONE = Method(WHOLE_SAMPLE)
COMPARES_NEIGHBOURS = Method(ADJACENT_CATEGORIES)
PASSES_ONLY_NEXT_LEVEL = Method(
    ADJACENT_CATEGORIES.worded("Count everyone who passed the gate, wherever they ended.")
)
COUNTS_THOSE_WHO_PASS = Method(
    PART_OF_RISK_SET.worded("Those are the people who pass. Add the ones who stop at that gate.")
)
COUNTS_THOSE_WHO_STOP = Method(
    PART_OF_RISK_SET.worded("Those are the people who stop. Add the ones who pass that gate.")
)
USES_NEXT_GATE = Method(
    Mistake("wrong gate", "That belongs to the next gate. Gate 1 leads out of the first level.")
)

# The probability at a gate.
GIVES_OTHER_EVENT = Method(COMPLEMENT)
GIVES_SHARE_AT_LEVEL = Method(CATEGORY_FOR_GATE)
GIVES_SHARE_AT_NEXT_LEVEL = Method(CATEGORY_FOR_GATE)
GIVES_ODDS = Method(
    Mistake("odds for probability", "Those are odds. A probability is odds / (1 + odds).")
)
NEGATES_LOGIT = Method(
    WRONG_SIGN.because("A logit L gives its own event the probability 1 / (1 + exp(−L)).")
)

# From gates to levels.
SWAPS_EVERY_GATE = Method(COMPLEMENT)
SWAPS_FIRST_GATE = Method(
    COMPLEMENT.worded("You took the complement at the first gate: this path passes it.")
)
SWAPS_LAST_GATE = Method(
    COMPLEMENT.worded(
        "You took the complement at the last gate on the path: stopping and continuing have "
        "changed places there."
    )
)
SUBTRACTS_FROM_ONE = Method(
    COMPLEMENT.worded("That is the complement: the probability of all the other levels.")
)
GIVES_GATE_AT_LEVEL = Method(GATE_FOR_CATEGORY)
GIVES_GATE_BEFORE_LEVEL = Method(GATE_FOR_CATEGORY)
OMITS_STOP = Method(MISSING_STOP)
STOPS_AT_LAST_LEVEL = Method(STOP_ON_LAST)
GIVES_LEVEL_FOR_REACH = Method(
    Mistake("ending for reaching", "That is the chance of ending there. Add those who go further.")
)
GIVES_GATE_FOR_REACH = Method(
    GATE_FOR_CATEGORY.worded("That is one gate's probability. The earlier gates count as well.")
)
GIVES_EARLIER_LEVELS = Method(
    COMPLEMENT.worded("That is the complement: the probability of stopping before that level.")
)

# Applying an effect.
INVERTS_ODDS_RATIO = Method(WRONG_SIGN.because("Multiply the odds by the ratio; do not divide."))
SCALES_GATE_PROBABILITY = Method(ODDS_RATIO_AS_PROBABILITY_RATIO)
SCALES_CATEGORY_PROBABILITY = Method(ODDS_RATIO_AS_PROBABILITY_RATIO)
IGNORES_EFFECT = Method(EFFECT_LEFT_OUT)
SPARES_EARLIER_GATES = Method(
    EFFECT_LEFT_OUT.worded("The effect acts at gate 1 too, which changes how many reach gate 2.")
)

# Slopes and odds ratios.
NEGATES_SLOPE = Method(WRONG_SIGN.because("It is the odds ratio for the other event."))
REVERSES_GROUPS = Method(WRONG_SIGN.because("Set the group with x = 1 against that with x = 0."))
OMITS_EXP = Method(LOG_ODDS)
USES_ONE_UNIT = Method(CONTRAST_IGNORED)
MULTIPLIES_BY_UNITS = Method(ODDS_RATIOS_ADDED)
TAKES_INVERSE_LOGIT = Method(
    Mistake("inverse logit for odds ratio", "That is the inverse logit. An odds ratio is exp().")
)
GIVES_RELATIVE_CHANGE = Method(
    Mistake("change for ratio", "That is the relative change in the odds. Give their ratio.")
)
DIVIDES_PROBABILITIES = Method(
    ODDS_RATIO_AS_PROBABILITY_RATIO.worded("You used a probability ratio. Compare the odds.")
)
OMITS_LOG = Method(
    Mistake("odds ratio for slope", "That is the odds ratio. The slope is its natural logarithm.")
)
USES_LOG_10 = Method(
    Mistake("logarithm to base 10", "You took logarithms to base 10. Logits use the natural one.")
)
