"""The "effects" worksheet. Levels count from 1, and the event is stopping."""

from math import exp

from crm_nb.gates.gates import Gates
from crm_nb.worksheets import by_hand, effects_by_hand
from crm_nb.worksheets import mistakes as say
from crm_nb.worksheets.by_hand import Uses, solve
from crm_nb.worksheets.mistakes import Mistake
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.rounding import Span, written
from crm_nb.worksheets.variants import Pick, Recipe, grid
from crm_nb.worksheets.wording import equals, in_words, working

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
        "Everyone: ending at level j or earlier, against ending later": say.WHOLE_SAMPLE.worded(
            "That is the cumulative model. Here, those who stopped earlier have left the risk set."
        ),
        "Those at level j or j + 1: ending at j, against ending at j + 1": (
            say.ADJACENT_CATEGORIES
        ),
    },
    hints=["Who has not yet stopped when gate j comes up?"],
    steps=["Those below level j have already stopped.", "Each of the rest stops or goes on."],
    takeaway="Every gate is a two-way comparison within its own risk set.",
)


def one_unit(pick: Pick) -> Question:
    slope = pick(-0.4, grid(-1.2, 1.2, 0.05))
    return Question(
        f"The slope of x at a gate is {written(slope)}. What is the odds ratio for stopping there "
        "when x is one unit higher? Give the number, and think about what its direction means.",
        solve(lambda uses: [effects_by_hand.odds_ratio(slope, 1, uses)]),
        hints=["The slope is added to the log odds. What does that do to the odds?"],
        steps=[
            f"Adding {written(slope)} to the log odds multiplies the odds by exp() of it.",
            f"exp({written(slope)}) {equals(exp(slope))}",
        ],
        takeaway=f"Among those who reached the gate, higher x goes with "
        f"{'lower' if slope < 0 else 'higher'} odds of stopping, other covariates held fixed.",
    )


COMMON_SLOPE = Question(
    "A model gives x a common slope. What does that make equal, and what does it leave free?",
    "The odds ratio is the same at every gate; category probabilities can change unequally.",
    {
        "Every category probability is multiplied by the same factor; odds ratios can differ.": (
            say.ODDS_RATIO_AS_PROBABILITY_RATIO.because(
                "Category probabilities add up to 1, so they cannot all rise."
            )
        ),
        "The odds of stopping are the same at every gate; only the risk sets can differ.": Mistake(
            "common slope as common intercept",
            "A common slope is not a common intercept. Each gate keeps its own baseline odds.",
        ),
        "Every gate probability is multiplied by the same factor; the intercepts can differ.": (
            say.ODDS_RATIO_AS_PROBABILITY_RATIO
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
            say.WHOLE_SAMPLE.worded(
                "That counts people who are not at risk. The extra factors would bias the later "
                "gates."
            )
        ),
        "Only the gate where a person stops adds a factor; no other gate does.": (
            say.GATE_FOR_CATEGORY.worded(
                "A gate probability is not a category probability: each gate passed adds a factor "
                "too."
            )
        ),
        "Those factors are so close to 1 that leaving them out is a fair approximation.": Mistake(
            "likelihood as approximation",
            "Nothing is approximated. The path to level y gives its probability exactly.",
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
        "c × exp(β)": say.ODDS_RATIOS_ADDED,
        "exp(−c × β)": say.WRONG_SIGN.because("It is the odds ratio for continuing."),
        "exp(β), whatever c is": say.CONTRAST_IGNORED,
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
        f"The slope of age at gate 2 is {written(slope)} a year. What is the odds ratio for "
        f"stopping there, for people {years} years older?",
        solve(lambda uses: [effects_by_hand.odds_ratio(slope, years, uses)]),
        hints=[f"Find the change in the log odds over {years} years first."],
        steps=[
            f"{years} × {written(slope)} = {written(change)}",
            f"exp({written(change)}) {equals(exp(change))}",
        ],
    )


def odds_to_probability(pick: Pick) -> Question:
    before, ratio = pick(0.3, grid(0.15, 0.45, 0.05)), pick(2, [0.25, 0.5, 1.5, 2, 2.5, 3, 4])

    def calculation(uses: Uses) -> list[Span]:
        return [by_hand.reported(effects_by_hand.exposed(before, ratio, uses), uses)]

    return Question(
        f"Unexposed people stop at a gate with probability {before}. The odds ratio for exposure "
        f"is {ratio}. With what probability do exposed people stop there?",
        solve(calculation),
        hints=["Go from the probability to the odds, apply the ratio, and go back.", ODDS_HINT],
        steps=[_odds_step(before, ratio)],
        takeaway=f"The odds change by a factor of {ratio}, "
        f"but the probability by {_after(before, ratio) / before:.2f}.",
    )


def levels_from_model(pick: Pick) -> Question:
    lines = [
        (pick(intercept, grid(-1.5, 1, 0.1)), pick(slope, grid(-0.9, 0.9, 0.1)))
        for intercept, slope in [(-1.2, 0.6), (0.9, -0.4)]
    ]
    logits = [intercept + slope for intercept, slope in lines]
    first, second = (f"{written(a)} {'−' if b < 0 else '+'} {abs(b)}x" for a, b in lines)

    def calculation(uses: Uses) -> list[Span]:
        terms = [
            effects_by_hand.linear_predictor(intercept, slope, uses) for intercept, slope in lines
        ]
        onward = [by_hand.complement(by_hand.inverse_logit(logit, uses)) for logit in terms]
        return by_hand.category_probabilities(onward, [0, 1, 2], uses)

    return Question(
        f"With three levels, the logits of stopping are {first} at gate 1 and {second} at gate 2. "
        "Find the three category probabilities at x = 1.",
        solve(calculation),
        hints=[
            "Put x = 1 into each logit L. The probability of stopping is 1 / (1 + exp(−L)).",
            "Level 2 is a pass and then a stop. Level 3 is two passes.",
        ],
        steps=[
            f"At x = 1 the logits are {in_words(logits)}.",
            *working(Gates.from_logits(logits, event="stop", levels=[1, 2, 3]).steps(event="stop")),
        ],
    )


def common_slope_on_a_level(pick: Pick) -> Question:
    first, second = (pick(chance, grid(0.1, 0.6, 0.05)) for chance in (0.4, 0.5))
    ratio = pick(3, [2, 3, 4])
    before = (1 - first) * second
    stops = [_after(chance, ratio) for chance in (first, second)]
    after = (1 - stops[0]) * stops[1]
    return Question(
        f"With three levels, unexposed people stop at gate 1 with probability {first}, and at "
        f"gate 2 with probability {second}. Exposure has the odds ratio {ratio} at both gates. "
        "What is the probability that an exposed person ends at level 2?",
        solve(lambda uses: effects_by_hand.exposed_level([first, second], ratio, 1, uses)),
        hints=["Find an exposed person's probability of stopping at each gate first.", ODDS_HINT],
        steps=[
            f"Gate 1. {_odds_step(first, ratio)}",
            f"Gate 2. {_odds_step(second, ratio)}",
            f"Level 2: (1 − {written(stops[0])}) × {written(stops[1])} {equals(after, *stops)}",
        ],
        takeaway=f"Unexposed it is {written(before)}: a ratio of {after / before:.2f}, "
        f"not {ratio}.",
    )


def reporting(pick: Pick) -> Question:
    ratio = pick(0.67, grid(0.4, 0.85, 0.01))
    drop, risk_set = f"{1 - ratio:.0%}", "Among those who reached level 2, exposed people have"
    return Question(
        f"In a survey, exposure has the odds ratio {ratio} at gate 2. Which report is right?",
        f"{risk_set} {drop} lower odds of stopping there.",
        {
            f"{risk_set} a {drop} lower probability of stopping there.": (
                say.ODDS_RATIO_AS_PROBABILITY_RATIO
            ),
            f"{risk_set} {drop} lower odds of going further.": say.WRONG_SIGN,
            f"In the whole sample, exposed people have {drop} lower odds of ending at level 2.": (
                say.RISK_SET_LEFT_OUT.because("Those who stopped at level 1 are not compared here.")
            ),
        },
        hints=["Check three things: who is compared, which event, and odds or probability."],
        steps=[f"An odds ratio of {ratio} means odds that are 1 − {ratio} = {drop} lower."],
        takeaway="A full report names the risk set, the event and the contrast.",
    )


def _after(chance: float, ratio: float) -> float:
    """A probability once its odds are multiplied by `ratio`."""
    return chance * ratio / (chance * ratio + 1 - chance)


def _odds_step(chance: float, ratio: float) -> str:
    odds, after = ratio * chance / (1 - chance), _after(chance, ratio)
    return (
        f"New odds: {ratio} × {chance} / {written(1 - chance)} {equals(odds)}. "
        f"Probability: {written(odds)} / (1 + {written(odds)}) {equals(after, odds)}."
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
