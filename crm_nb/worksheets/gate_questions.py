"""The "gates" worksheet. Levels count from 0, and the event is continuing."""

from math import log

from crm_nb.gates.gates import Gates
from crm_nb.worksheets import by_hand, effects_by_hand
from crm_nb.worksheets import mistakes as say
from crm_nb.worksheets.by_hand import Uses, solve
from crm_nb.worksheets.judging import Numerical
from crm_nb.worksheets.mistakes import Mistake
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.rounding import Span
from crm_nb.worksheets.variants import Pick, Recipe, grid
from crm_nb.worksheets.wording import PATH_HINT, equals, in_words, working

TITLE = "Gates and levels"
INTRO = (
    "Unless a question says otherwise, the levels are 0, 1, 2 and 3. Gate 1 leads from level 0 "
    "to level 1, and so on. Logits and slopes describe continuing."
)
LEVELS = [0, 1, 2, 3]
CHANCES = grid(0.3, 0.9, 0.05)
GATES = range(3)


def gates_from_counts(pick: Pick) -> Question:
    counts = [pick(count, range(10, 65, 5)) for count in (20, 30, 30, 20)]
    return Question(
        f"Levels 0 to 3 hold {in_words(counts)} people. Estimate the probability of continuing at "
        "each of the three gates.",
        solve(lambda uses: [by_hand.gate_probability(counts, g, "continue", uses) for g in GATES]),
        hints=[
            "At each gate, count those who reached it, and those of them who went further.",
            f"{sum(counts[1:])} people reach gate 2: everyone at level 1, 2 or 3.",
        ],
        steps=working(Gates.from_counts(counts, levels=LEVELS).steps(), sections=1),
        takeaway="Each gate has its own denominator: the people who reached it.",
    )


def levels_from_gates(pick: Pick) -> Question:
    onward = [pick(chance, CHANCES) for chance in (0.8, 0.5, 0.4)]
    return Question(
        f"The probabilities of continuing at gates 1 to 3 are {in_words(onward)}. Find the "
        "probability of ending at each level, 0 to 3, and see that your four numbers add up to 1.",
        _levels(onward, wanted=LEVELS),
        hints=[PATH_HINT, f"Level 1 is a pass and then a stop: {onward[0]} × (1 − {onward[1]})."],
        steps=working(Gates.from_continue_probs(onward, levels=LEVELS).steps()),
    )


LAST_RISK_SET = Question(
    "Only people at levels 2 and 3 belong to the risk set of gate 3. Why?",
    "The others stopped at an earlier gate, so they never faced this one.",
    {
        "It is a shortcut: counting the others as stopping there gives the same estimate.": (
            say.WHOLE_SAMPLE.because("Adding the others would pull the estimate down.")
        ),
        "Every gate compares two neighbouring levels and leaves out the rest.": (
            say.ADJACENT_CATEGORIES.because("Gate 2 uses levels 1, 2 and 3.")
        ),
        "The others' results at gate 3 are missing data, so they are dropped.": Mistake(
            "not at risk as missing",
            "Nothing is missing: we know where they ended. They have no result at gate 3.",
        ),
    },
    hints=["Picture someone who ended at level 1. Which gates did they meet?"],
    steps=["To face gate 3, a person must have passed gates 1 and 2, and so reached level 2."],
    takeaway="A risk set is everyone who got as far as the gate.",
)

TWO_GROUP_LOGITS = Question(
    "At one gate, the logit of continuing is L₀ in the group with x = 0, and L₁ in the group "
    "with x = 1. What does a logistic regression on x at that gate give?",
    "Intercept L₀, slope L₁ − L₀",
    {
        "Intercept L₀, slope L₀ − L₁": say.WRONG_SIGN.because(
            "A slope is the change as x goes up."
        ),
        "Intercept L₀, slope L₁": Mistake(
            "logit for slope", "L₁ is the intercept plus the slope, not the slope alone."
        ),
        "Intercept L₀, slope L₁ / L₀": Mistake(
            "logits divided", "Odds are compared by dividing, so logits by subtracting."
        ),
    },
    hints=["Put x = 0, and then x = 1, into: logit = intercept + slope × x."],
    steps=["x = 0 gives L₀ = intercept.", "x = 1 gives L₁ = intercept + slope. Subtract."],
    takeaway="The slope is the log of the odds ratio between the groups.",
)

LAST_LEVEL = Question(
    "Now there are only levels 0, 1 and 2, and the probabilities of continuing at the two gates "
    "are c₁ and c₂. What is the probability of ending at level 2, and why?",
    "c₁ × c₂, because no gate follows the last level",
    {
        "c₁ × c₂ × (1 − c₃), because every level needs a stop": say.STOP_ON_LAST,
        "c₂, because gate 2 is the one that leads to level 2": say.GATE_FOR_CATEGORY,
        "c₁ × (1 − c₂), because a person must stop at gate 2": (
            say.COMPLEMENT.because("Those who stop at gate 2 end at level 1.")
        ),
    },
    hints=[PATH_HINT],
    steps=["Reaching level 2 takes two passes: c₁ × c₂.", "Nobody can go further than level 2."],
    takeaway="For the last level, reaching it and ending there are the same thing.",
)


def risk_set_sizes(pick: Pick) -> Question:
    counts = [pick(count, range(8, 70)) for count in (45, 38, 26, 11)]
    return Question(
        f"Levels 0 to 3 hold {in_words(counts)} people. How many are at risk at each gate?",
        solve(lambda uses: [by_hand.at_risk(counts, gate, uses) for gate in GATES]),
        hints=["Everyone faces gate 1. After each gate, take away those who stopped there."],
        steps=[
            f"Gate {gate + 1}: {' + '.join(map(str, counts[gate:]))} = {sum(counts[gate:])}"
            for gate in GATES
        ],
    )


def last_of_three(pick: Pick) -> Question:
    onward = [pick(chance, CHANCES) for chance in (0.75, 0.6)]
    return Question(
        f"With only levels 0, 1 and 2, the probabilities of continuing are {in_words(onward)}. "
        "What is the probability of ending at level 2?",
        _levels(onward, wanted=[2]),
        hints=[PATH_HINT],
        steps=working(Gates.from_continue_probs(onward, levels=LEVELS[:3]).steps(2)),
    )


def level_from_logits(pick: Pick) -> Question:
    logits = [pick(logit, grid(-1.2, 1.8, 0.1)) for logit in (1.2, 0.8, -0.3)]

    def calculation(uses: Uses) -> list[Span]:
        onward = [by_hand.inverse_logit([logit], uses) for logit in logits]
        return by_hand.category_probabilities(onward, [2], uses)

    return Question(
        f"For one person, a model's logits of continuing are {in_words(logits)}. What is their "
        "probability of ending at level 2?",
        solve(calculation),
        hints=["Turn each logit L into a probability first: 1 / (1 + exp(−L)).", PATH_HINT],
        steps=working(Gates.from_logits(logits, event="continue", levels=LEVELS).steps(2)),
    )


def slope_from_counts(pick: Pick) -> Question:
    standard = [(52, 32, 12, 4), (8, 32, 36, 24)]
    groups = [[pick(count, range(8, 52, 4)) for count in group] for group in standard]
    passed, stopped = [sum(group[2:]) for group in groups], [group[1] for group in groups]
    slope = log(passed[1] / stopped[1]) - log(passed[0] / stopped[0])
    return Question(
        f"In the group with x = 0, levels 0 to 3 hold {in_words(groups[0])} people. With x = 1, "
        f"they hold {in_words(groups[1])}. What is the slope of x at gate 2, on the logit scale?",
        solve(lambda uses: [effects_by_hand.group_slope(groups, 1, uses)]),
        hints=["Leave out level 0. In each group, divide those who pass by those who stop."],
        steps=[
            *(f"Odds at x = {x}: {passed[x]} pass / {stopped[x]} stop" for x in (0, 1)),
            f"Slope: ln({passed[1]}/{stopped[1]}) − ln({passed[0]}/{stopped[0]}) {equals(slope)}",
        ],
    )


READING_A_SLOPE = Question(
    "In a survey, the slope of family income at gate 2 is positive. What does that say?",
    "Among those who reached level 1, higher income goes with higher odds of continuing.",
    {
        "Raising a family's income would raise its odds of continuing at gate 2.": Mistake(
            "association as cause",
            "That is a causal claim. A slope shows an association; cause needs more than a fit.",
        ),
        "Higher income goes with a higher probability of ending at level 2.": (
            say.GATE_FOR_CATEGORY.worded(
                "A gate probability is not a category probability: level 2 depends on all three "
                "gates."
            )
        ),
        "In the whole sample, higher income goes with higher odds of reaching level 2.": (
            say.RISK_SET_LEFT_OUT.because("In the whole sample, gate 1 matters as well.")
        ),
    },
    hints=["Who is compared at gate 2, and what can a survey show about them?"],
    steps=["Gate 2 is fitted to those who reached level 1, and compares passing with stopping."],
    takeaway="A slope is an association within one risk set.",
)


def _levels(continuing: list[float], wanted: list[int]) -> Numerical:
    def calculation(uses: Uses) -> list[Span]:
        onward = by_hand.given_gates([Span.of(chance) for chance in continuing], uses)
        return by_hand.category_probabilities(onward, wanted, uses)

    return solve(calculation)


RECIPES: list[Recipe] = [
    gates_from_counts,
    levels_from_gates,
    LAST_RISK_SET,
    TWO_GROUP_LOGITS,
    LAST_LEVEL,
    risk_set_sizes,
    last_of_three,
    level_from_logits,
    slope_from_counts,
    READING_A_SLOPE,
]
