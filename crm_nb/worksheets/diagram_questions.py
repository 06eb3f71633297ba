"""The "diagrams" worksheet: everything is read from a gate diagram."""

from crm_nb.gates.gates import Gates
from crm_nb.worksheets import by_hand, effects_by_hand
from crm_nb.worksheets import mistakes as say
from crm_nb.worksheets.by_hand import Uses, solve
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.rounding import Span
from crm_nb.worksheets.variants import Pick, Recipe, grid
from crm_nb.worksheets.wording import PATH_HINT, equals

TITLE = "Reading a gate diagram"
INTRO = (
    "Each diagram follows people from left to right. A number at a gate describes only those who "
    "reach that gate. A percentage at a level is out of everyone."
)
LEVELS = ["none", "secondary", "bachelor", "graduate"]
CHANCES = grid(0.3, 0.9, 0.1)  # with one decimal, the diagram's percentages are exact
COUNTS = range(8, 70)


def who_faces_a_gate(pick: Pick) -> Question:
    counts = [pick(count, COUNTS) for count in (36, 27, 42, 15)]
    return Question(
        "How many people are at risk at gate 2?",
        solve(lambda uses: [by_hand.at_risk(counts, 1, uses)]),
        figure=Gates.from_counts(counts, levels=LEVELS),
        hints=["Find the stream that arrives at gate 2. At which levels does it end?"],
        steps=[f"Everyone beyond none: {' + '.join(map(str, counts[1:]))} = {sum(counts[1:])}"],
        takeaway="The width of the stream at a gate is its risk set.",
    )


def stopping_at_a_gate(pick: Pick) -> Question:
    counts = [pick(count, COUNTS) for count in (30, 18, 47, 25)]
    reached = sum(counts[1:])

    def calculation(uses: Uses) -> list[Span]:
        return [by_hand.gate_probability(counts, by_hand.named_gate(1, uses), "stop", uses)]

    return Question(
        "Among those who reach secondary, what is the probability of stopping there?",
        solve(calculation),
        figure=Gates.from_counts(counts, levels=LEVELS),
        hints=["The percentage at secondary is out of everyone. Look at the gate instead."],
        steps=[f"Those who stop at gate 2: {counts[1]}/{reached} {equals(counts[1] / reached)}"],
        takeaway="Stopping and continuing at a gate add up to 1.",
    )


def reaching_a_level(pick: Pick) -> Question:
    onward = [pick(chance, CHANCES) for chance in (0.8, 0.7, 0.4)]

    def calculation(uses: Uses) -> list[Span]:
        continuing = by_hand.given_gates([Span.of(chance) for chance in onward], uses)
        return [by_hand.reach_probability(continuing, 2, uses)]

    return Question(
        "What is the probability of getting at least as far as bachelor?",
        solve(calculation),
        figure=Gates.from_continue_probs(onward, levels=LEVELS),
        hints=[PATH_HINT, "You can also add the percentages from bachelor onwards."],
        steps=[f"Pass gates 1 and 2: {onward[0]} × {onward[1]} {equals(onward[0] * onward[1])}"],
        takeaway="Reaching a level takes a pass at each earlier gate, and no stop.",
    )


def changing_a_gate(pick: Pick) -> Question:
    stopping = [pick(chance, grid(0.1, 0.7, 0.1)) for chance in (0.4, 0.3, 0.6)]
    lowered = pick(0.1, grid(0.05, stopping[0] - 0.05, 0.05))
    result = (1 - lowered) * stopping[1]

    def calculation(uses: Uses) -> list[Span]:
        given = by_hand.given_gates(by_hand.changed_gate(stopping, 0, lowered, uses), uses)
        return by_hand.category_probabilities(list(map(by_hand.complement, given)), [1], uses)

    return Question(
        f"A reform lowers the probability of stopping at gate 1 to {lowered}, and leaves the other "
        "gates as they are. What is then the probability of ending at secondary?",
        solve(calculation),
        figure=Gates.from_stop_probs(stopping, levels=LEVELS).diagram(event="stop"),
        hints=["Check the key: which event do this diagram's gates show?", PATH_HINT],
        steps=[f"Pass gate 1, then stop at 2: (1 − {lowered}) × {stopping[1]} {equals(result)}"],
        takeaway="A level's share can change although its own gate does not.",
    )


def odds_ratio_of_two_streams(pick: Pick) -> Question:
    standard = [(40, 32, 20, 8), (16, 24, 44, 12)]
    groups = [[pick(count, range(8, 52, 4)) for count in group] for group in standard]
    baseline, other = (Gates.from_counts(counts, levels=LEVELS) for counts in groups)
    passed, stopped = [sum(group[2:]) for group in groups], [group[1] for group in groups]
    ratio = passed[1] / stopped[1] / (passed[0] / stopped[0])
    return Question(
        "What is the odds ratio for continuing at gate 2, for x = 1 against x = 0?",
        solve(lambda uses: [effects_by_hand.group_odds_ratio(groups, 1, uses)]),
        figure=baseline.diagram(compare={"x = 0": baseline, "x = 1": other}),
        hints=["In each stream, divide those who pass gate 2 by those who stop there."],
        steps=[f"({passed[1]}/{stopped[1]}) / ({passed[0]}/{stopped[0]}) {equals(ratio)}"],
    )


def reading_a_gate(pick: Pick) -> Question:
    onward = [pick(chance, grid(0.6, 0.9, 0.1)) for chance in (0.7, 0.6)]
    onward.append(pick(0.3, grid(0.2, 0.4, 0.1)))
    share = f"{onward[1]:.0%}"
    return Question(
        f"What does the {onward[1]} at gate 2 say?",
        f"Of those who reach secondary, {share} go further.",
        {
            f"Of everyone, {share} go further than secondary.": say.WHOLE_SAMPLE,
            f"Of everyone, {share} end at bachelor.": say.GATE_FOR_CATEGORY,
            f"Of those who reach secondary, {share} stop there.": say.COMPLEMENT,
            f"Of those who end at secondary or bachelor, {share} end at bachelor.": (
                say.ADJACENT_CATEGORIES
            ),
        },
        figure=Gates.from_continue_probs(onward, levels=LEVELS),
        hints=["Which part of the stream arrives at gate 2, and which part goes through it?"],
        steps=["Only those who passed gate 1 arrive. The key says that gates show continuing."],
        takeaway="A gate's number is conditional on reaching the gate.",
    )


RECIPES: list[Recipe] = [
    reading_a_gate,
    who_faces_a_gate,
    stopping_at_a_gate,
    reaching_a_level,
    changing_a_gate,
    odds_ratio_of_two_streams,
]
