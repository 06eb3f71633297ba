"""Feedback is true: checked over a thousand students, against `student_working`."""

import random
from collections import Counter
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal

import pytest
from student_working import numbers_in, workings

import crm_nb as crm

STUDENTS = [None, *(f"student {number}" for number in range(1000))]


def rounder(decimals, ties=ROUND_HALF_UP):
    step = Decimal(1).scaleb(-decimals)
    return lambda value: float(Decimal(f"{value:.12f}").quantize(step, ties))


ROUNDERS = [rounder(2), rounder(2, ROUND_HALF_EVEN), rounder(3), rounder(4)]
TWO = ROUNDERS[0]


@pytest.fixture(scope="module", params=["gates", "effects", "diagrams"])
def questions(request):
    """Each different numerical question that the students get."""
    found = {}
    for student in STUDENTS:
        for number, question in enumerate(crm.worksheet(request.param, student).questions, 1):
            if not question.options:
                found[number, question.text] = (request.param, number, question)
    return list(found.values())


def as_students_type(topic, number, question):
    """Honest answers, and (method, answer), with steps and results rounded in several ways."""
    honest, wrong = set(), set()
    for in_steps, in_result in [(float, TWO), (TWO, ROUNDERS[3]), *((r, r) for r in ROUNDERS)]:
        routes, methods = workings(topic, number, question, in_steps)
        honest |= {tuple(map(in_result, route)) for route in routes}
        wrong |= {(name, tuple(map(in_result, result))) for name, result in methods}
    return honest, wrong


def test_honest_routes_are_accepted_and_wrong_methods_are_named(questions):
    faults = []
    for topic, number, question in questions:
        routes, _ = workings(topic, number, question, float)
        assert routes == [pytest.approx(question.answer)] * len(routes)
        honest, wrong = as_students_type(topic, number, question)
        faults += [(number, "refused", question, t) for t in honest if not question.check(t)]
        for name, typed in wrong:
            verdict = question.check(typed)
            if verdict.correct:
                faults.append((number, f"accepted: {name}", question, typed))
            elif name not in verdict.mistake.split(" or "):
                faults.append((number, f"unnamed: {name}", question, typed))
    assert not faults, (Counter(fault[:2] for fault in faults), faults[:5])


def test_a_slip_is_blamed_only_on_a_method_that_leads_to_it(questions):
    chance, faults, verdicts = random.Random(1), [], Counter()
    for topic, number, question in questions:
        _, wrong = as_students_type(topic, number, question)
        for size in (-0.3, -0.1, -0.03, -0.01, 0.01, 0.02, 0.05, 0.2, 1):
            typed, part = list(map(TWO, question.answer)), chance.randrange(len(question.answer))
            typed[part] = TWO(typed[part] + size)
            verdict = question.check(typed)
            verdicts[bool(verdict.mistake)] += 1
            for name in filter(None, verdict.mistake.split(" or ")):
                gap = min(abs(result[part] - typed[part]) for n, result in wrong if n == name)
                if gap > room_for_rounding(topic, number, typed[part]):
                    faults.append((number, name, question, typed, gap))
    assert not faults, (Counter(fault[:2] for fault in faults), faults[:5])
    assert verdicts[False] > 5 * verdicts[True] > 0


def room_for_rounding(topic, number, typed):
    """The reference rounds only some routes of each wrong method, and to two decimals or more."""
    through_odds = (topic, number) in [("gates", 9), ("diagrams", 6)]
    return 0.0101 + 0.05 * (abs(typed) >= 1) + 0.05 * max(1, abs(typed)) * through_odds


def test_the_key_agrees_with_its_steps(questions):
    for _, _, question in questions:
        results = {line.rstrip(".").split()[-1] for line in question.steps}
        key = question.solution()[len(question.steps)].removeprefix("Answer: ")
        assert set(key.split(", ")) <= results, question.solution()
        assert numbers_in(key) == pytest.approx(question.answer, abs=0.0000501)


@pytest.mark.parametrize(
    ("topic", "number", "answer", "expected"),
    [
        ("gates", 1, "4/5 62.5% 0,4", "Correct"),
        ("gates", 1, "0.8, 0.625 and 0.4", "Correct"),
        ("gates", 1, [0.8, 0.62, 0.4], "Correct"),
        ("gates", 1, [0.2, 0.375, 0.6], "complement"),
        ("gates", 1, [0.8, 0.5, 0.2], "whole sample"),
        ("gates", 1, [0.8, 0.625, 0.2], "Look again at number 3 of your 3."),
        ("gates", 1, [0.8, 0.6, 0.4], "rounded too far"),
        ("gates", 1, [0.8, 0.621, 0.4], "Close"),
        ("gates", 1, [80, 62.5, 40], "% sign"),
        ("gates", 1, [0.8, 0.625], "needs 3 numbers"),
        ("gates", 2, [0.2, 0.4, 0.24, 0.16], "Correct"),
        ("gates", 2, "0.2 0.4 0.24 0.17", "number 4 of your 4. Close"),
        ("gates", 2, "0.2 0.4 0.24 0.11", "number 4 of your 4. Not yet"),
        ("gates", 2, "0.2 0.8 0.33 0.16", "numbers 2 and 3 of your 4. Not yet"),
        ("gates", 2, [0.2, 0.8, 0.5, 0.4], "gate probability, not a category"),
        ("gates", 2, [0.2, 0.8, 0.4, 0.16], "stopping factor is missing"),
        ("gates", 2, [0.2, 0.4, 0.4, 0.16], "stopping factor is missing"),
        ("gates", 2, "1 .8 .4 .16", "stopping factor is missing"),
        ("gates", 2, [0.2, 0.4, 0.24, 0.096], "last level a stopping factor"),
        ("gates", 3, "Z", "by its letter"),
        ("gates", 7, 0.55, "complement"),
        ("gates", 8, 0.70, "complement"),
        ("gates", 9, 1.10, "adjacent"),
        ("effects", 2, 0.67, "lower odds of stopping"),
        ("effects", 2, 1.49, "sign is wrong"),
        ("effects", 2, 0.6, "Not yet"),
        ("effects", 5, "exp(c × β)", "Correct"),
        ("effects", 7, 0.6, "odds ratio as a probability ratio"),
        ("effects", 8, "0.35 0.24 0.40", "at the last gate"),
        ("effects", 9, 0.20, "sign is wrong"),
        ("effects", 9, 0.75, "More than one mistake"),
    ],
)
def test_feedback_on_the_standard_sheets(topic, number, answer, expected):
    feedback = crm.worksheet(topic).check(number, answer)
    assert expected in feedback.message
    assert feedback.correct == feedback.message.startswith("Correct")


@pytest.mark.parametrize("options", ["AB", "BA", "CBD", ["(b)", "(a)"], ["b.", "neither", "A"]])
def test_options_that_look_like_letters_mean_themselves(options):
    right, *others = options
    choice = crm.Question("Which level?", right, dict.fromkeys(others, "Not that one."))
    for student in STUDENTS[:8]:
        question = crm.worksheet("effects", student, extra=[choice]).questions[-1]
        assert question.option_labels() == list(question.options)
        assert question.check(right) and question.check(right.strip("().").swapcase())
        assert not any(question.check(other) for other in others)
        assert question.solution() == [f"Answer: {right}"]
