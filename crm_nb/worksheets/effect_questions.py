"""The "effects" worksheet. Levels count from 1, and the event is stopping."""

from math import exp

from crm_nb.gates.gates import Gates
from crm_nb.worksheets import mistakes as say
from crm_nb.worksheets.mistakes import inverse_logit, level_question, signed
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.variants import Pick, Recipe, Rounder, grid, rounding_room

TITLE = "Regression effects"
INTRO = (
    "Levels count from 1, and gate j decides whether a person stops at level j or goes beyond "
    "it. Logits, slopes and odds ratios describe stopping."
)
ODDS_HINT = "The odds are p / (1 − p). To go back, p = odds / (1 + odds)."

WHO_IS_COMPARED = Question(
    "Who is at risk at gate j, and which two outcomes are compared there?",
    "Those at level j or later: stopping at j, against going beyond j",
    {
        "Everyone: ending at level j, against ending anywhere else": say.WHOLE_SAMPLE,
        "Everyone: ending at level j or earlier, against ending later": (
            "That is the cumulative model. Here, those who stopped earlier have left the risk set."
        ),
        "Those at level j or j + 1: ending at j, against ending at j + 1": (
            "That is the adjacent-categories model. All who go beyond j count, wherever they end."
        ),
    },
    hints=["Who has not yet stopped when gate j comes up?"],
    steps=["Those below level j have already stopped.", "Each of the rest stops or goes on."],
    takeaway="Every gate is a two-way comparison within its own risk set.",
)


def one_unit(pick: Pick) -> Question:
    slope = pick(-0.4, grid(-1.2, 1.2, 0.05))
    return Question(
        f"The slope of x at a gate is {signed(slope)}. What is the odds ratio for stopping there "
        "when x is one unit higher? Give the number, and think about what its direction means.",
        exp(slope),
        [
            (exp(-slope), say.WRONG_SIGN + " It is the odds ratio for continuing."),
            (slope, say.LOG_ODDS),
            (1 / (1 + exp(-slope)), "That is the inverse logit. An odds ratio is exp(slope)."),
            (abs(exp(slope) - 1), "That is the relative change in the odds. Give their ratio."),
        ],
        hints=["The slope is added to the log odds. What does that do to the odds?"],
        steps=[
            f"Adding {signed(slope)} to the log odds multiplies the odds by exp({signed(slope)})."
        ],
        takeaway=f"Among those who reached the gate, higher x goes with "
        f"{'lower' if slope < 0 else 'higher'} odds of stopping, other covariates held fixed.",
    )


COMMON_SLOPE = Question(
    "A model gives x a common slope. What does that make equal, and what does it leave free?",
    "The odds ratio is the same at every gate; category probabilities can change unequally.",
    {
        "Every category probability is multiplied by the same factor; odds ratios can differ.": (
            say.ODDS_AS_PROBABILITY
            + " Category probabilities add up to 1, so they cannot all rise."
        ),
        "The odds of stopping are the same at every gate; only the risk sets can differ.": (
            "A common slope is not a common intercept. Each gate keeps its own baseline odds."
        ),
        "Every gate probability is multiplied by the same factor; the intercepts can differ.": (
            say.ODDS_AS_PROBABILITY
        ),
    },
    hints=["In logit = intercept + slope × x, which part is shared, and what is exp() of it?"],
    steps=[
        "One slope gives one odds ratio, exp(slope), at every gate.",
        "A category probability also depends on the intercepts and on all the earlier gates.",
    ],
    takeaway="A common slope is a statement about odds at the gates, and nothing more.",
)

NO_LATER_FACTORS = Question(
    "A person ended at level y. Why do the gates after y add no factor to their likelihood?",
    "They never reached those gates, so they neither stopped nor continued there.",
    {
        "They count as stopping at each later gate, and those factors cancel out.": (
            "That counts people who are not at risk. The extra factors would bias the later gates."
        ),
        "Only the gate where a person stops adds a factor; no other gate does.": (
            "A gate probability is not a category probability: each gate passed adds a factor too."
        ),
        "Those factors are so close to 1 that leaving them out is a fair approximation.": (
            "Nothing is approximated. The path to level y gives its probability exactly."
        ),
    },
    hints=["Write the probability of level 2 as a product. Which gates appear in it?"],
    steps=["The likelihood is one pass for each gate before y, and then a stop at gate y, if any."],
    takeaway="A person contributes only to the risk sets that they belong to.",
)

ANY_CONTRAST = Question(
    "The slope of x at a gate is β. What is the odds ratio for stopping when x is c units higher?",
    "exp(c × β)",
    {
        "c × exp(β)": "Odds ratios multiply: c steps raise exp(β) to the power c.",
        "exp(−c × β)": say.WRONG_SIGN + " It is the odds ratio for continuing.",
        "exp(β), whatever c is": "That is for one unit. An odds ratio depends on its contrast.",
        "c × β": say.LOG_ODDS,
    },
    hints=["By how much do the log odds change when x changes by c?"],
    steps=["The log odds change by c × β, and the intercept cancels.", "Take exp() of that."],
    takeaway="Always report the contrast beside an odds ratio.",
)


def several_units(pick: Pick) -> Question:
    slope, years = pick(0.15, grid(-0.3, 0.3, 0.05)), pick(5, range(3, 8))
    change = slope * years
    return Question(
        f"The slope of age at gate 2 is {signed(slope)} a year. What is the odds ratio for "
        f"stopping there, for people {years} years older?",
        exp(change),
        [
            (exp(-change), say.WRONG_SIGN + " It is the odds ratio for continuing."),
            (exp(slope), f"That is for one year, and the contrast is {years} years."),
            (years * exp(slope), "Odds ratios multiply: raise exp(slope) to a power instead."),
            (change, say.LOG_ODDS),
        ],
        hints=[f"Find the change in the log odds over {years} years first."],
        steps=[f"{years} × {signed(slope)} = {signed(change)}", f"Take exp({signed(change)})."],
        tolerance=rounding_room(lambda rounded: [rounded(exp(slope)) ** years]),
    )


def odds_to_probability(pick: Pick) -> Question:
    before, ratio = pick(0.3, grid(0.15, 0.45, 0.05)), pick(2, [0.25, 0.5, 1.5, 2, 2.5, 3, 4])
    odds, after = before / (1 - before), _after(before, ratio)
    return Question(
        f"Unexposed people stop at a gate with probability {before}. The odds ratio for exposure "
        f"is {ratio}. With what probability do exposed people stop there?",
        after,
        [
            (before * ratio, say.ODDS_AS_PROBABILITY),
            (_after(before, 1 / ratio), say.WRONG_SIGN + " Multiply the odds; do not divide."),
            (1 - after, say.COMPLEMENT),
            (odds * ratio, "Those are the new odds. Turn them back into a probability."),
        ],
        hints=["Go from the probability to the odds, apply the ratio, and go back.", ODDS_HINT],
        steps=[_odds_step(before, ratio)],
        takeaway=f"The odds change by a factor of {ratio}, "
        f"but the probability by {after / before:.2f}.",
        tolerance=rounding_room(lambda rounded: [_after(before, ratio, rounded)]),
    )


def levels_from_model(pick: Pick) -> Question:
    lines = [
        (pick(intercept, grid(-1.5, 1, 0.1)), pick(slope, grid(-0.9, 0.9, 0.1)))
        for intercept, slope in [(-1.2, 0.6), (0.9, -0.4)]
    ]
    logits = [intercept + slope for intercept, slope in lines]
    first, second = (f"{signed(a)} {'−' if b < 0 else '+'} {abs(b)}x" for a, b in lines)
    return level_question(
        f"With three levels, the logits of stopping are {first} at gate 1 and {second} at gate 2. "
        "Find the three category probabilities at x = 1.",
        Gates.from_logits(logits, event="stop", levels=[1, 2, 3]),
        wanted=[0, 1, 2],
        event="stop",
        reversed_as=say.WRONG_SIGN + " These logits describe stopping, not continuing.",
        by_hand=lambda rounded: [1 - inverse_logit(logit, rounded) for logit in logits],
        hints=[
            "Put x = 1 into each logit L. The probability of stopping is 1 / (1 + exp(−L)).",
            "Level 2 is a pass and then a stop. Level 3 is two passes.",
        ],
        first_steps=[f"At x = 1 the logits are {signed(logits[0])} and {signed(logits[1])}."],
    )


def common_slope_on_a_level(pick: Pick) -> Question:
    first, second = (pick(chance, grid(0.1, 0.6, 0.05)) for chance in (0.4, 0.5))
    ratio = pick(3, [2, 3, 4])
    before = (1 - first) * second
    stops = [_after(chance, ratio) for chance in (first, second)]
    after = (1 - stops[0]) * stops[1]

    def work(rounded: Rounder) -> list[float]:
        return [(1 - _after(first, ratio, rounded)) * _after(second, ratio, rounded)]

    return Question(
        f"With three levels, unexposed people stop at gate 1 with probability {first}, and at "
        f"gate 2 with probability {second}. Exposure has the odds ratio {ratio} at both gates. "
        "What is the probability that an exposed person ends at level 2?",
        after,
        [
            (before * ratio, say.ODDS_AS_PROBABILITY),
            (stops[1], say.GATE_FOR_CATEGORY),
            (1 - stops[0], say.MISSING_STOP),
            ((1 - first) * stops[1], "Exposure changes gate 1 too, so fewer people reach gate 2."),
        ],
        hints=["Find an exposed person's probability of stopping at each gate first.", ODDS_HINT],
        steps=[
            f"Gate 1. {_odds_step(first, ratio)}",
            f"Gate 2. {_odds_step(second, ratio)}",
            f"Level 2: (1 − {signed(stops[0])}) × {signed(stops[1])} = {signed(after)}",
        ],
        takeaway=f"Unexposed it is {signed(before)}: a ratio of {after / before:.2f}, not {ratio}.",
        tolerance=rounding_room(work),
    )


def reporting(pick: Pick) -> Question:
    ratio = pick(0.67, grid(0.4, 0.85, 0.01))
    drop, risk_set = f"{1 - ratio:.0%}", "Among those who reached level 2, exposed people have"
    return Question(
        f"In a survey, exposure has the odds ratio {ratio} at gate 2. Which report is right?",
        f"{risk_set} {drop} lower odds of stopping there.",
        {
            f"{risk_set} a {drop} lower probability of stopping there.": say.ODDS_AS_PROBABILITY,
            f"{risk_set} {drop} lower odds of going further.": say.WRONG_SIGN,
            f"In the whole sample, exposed people have {drop} lower odds of ending at level 2.": (
                "That leaves out the risk set. Those who stopped at level 1 are not compared here."
            ),
        },
        hints=["Check three things: who is compared, which event, and odds or probability."],
        steps=[f"An odds ratio of {ratio} means odds that are 1 − {ratio} = {drop} lower."],
        takeaway="A full report names the risk set, the event and the contrast.",
    )


def _after(chance: float, ratio: float, rounded: Rounder = float) -> float:
    """A probability once its odds are multiplied by `ratio`."""
    odds = rounded(rounded(chance / (1 - chance)) * ratio)
    return rounded(odds / (1 + odds))


def _odds_step(chance: float, ratio: float) -> str:
    odds = signed(ratio * chance / (1 - chance))
    return (
        f"New odds: {ratio} × {chance} / {signed(1 - chance)} = {odds}. "
        f"Probability: {odds} / (1 + {odds}) = {signed(_after(chance, ratio))}."
    )


RECIPES: list[Recipe] = [
    WHO_IS_COMPARED,
    one_unit,
    COMMON_SLOPE,
    NO_LATER_FACTORS,
    ANY_CONTRAST,
    several_units,
    odds_to_probability,
    levels_from_model,
    common_slope_on_a_level,
    reporting,
]
