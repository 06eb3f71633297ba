import json
import math
import os
import re
import subprocess
import sys
from decimal import ROUND_HALF_UP, Decimal

import nbformat
import pytest

import crm_nb as crm

STUDENTS = [None, *(f"student {number}" for number in range(25))]


def rounder(places):
    step = Decimal(1).scaleb(-places)
    return lambda value: float(Decimal(f"{value:.12f}").quantize(step, ROUND_HALF_UP))


def numbers_in(question):
    text = question.prompt.replace("− ", "-").replace("−", "-")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


def by_hand(topic, number, question, r):
    """A question worked from its wording alone, rounding each step with `r`."""
    given = numbers_in(question)

    def expit(logit):
        odds = r(math.exp(-logit))
        return r(1 / (1 + odds))

    def after(chance, ratio):
        odds = r(r(chance / (1 - chance)) * ratio)
        return r(odds / (1 + odds))

    match topic, number:
        case "gates", 1:
            return [sum(given[g + 3 :]) / sum(given[g + 2 :]) for g in range(3)]
        case "gates", 2:
            a, b, c = given[2:5]
            return [1 - a, a * (1 - b), r(a * b) * (1 - c), r(a * b) * c]
        case "gates", 6:
            return [sum(given[g + 2 :]) for g in range(3)]
        case "gates", 7:
            return [given[3] * given[4]]
        case "gates", 8:
            a, b, c = map(expit, given[:3])
            return [r(a * b) * (1 - c)]
        case "gates", 9:
            shares = [r(sum(group[1:]) / sum(group)) for group in (given[4:7], given[9:12])]
            logits = [r(math.log(r(share / (1 - share)))) for share in shares]
            return [logits[1] - logits[0]]
        case "effects", 2:
            return [math.exp(given[0])]
        case "effects", 6:
            return [r(math.exp(given[1])) ** given[2]]
        case "effects", 7:
            return [after(*given)]
        case "effects", 8:
            a, b = expit(given[0] + given[1]), expit(given[3] + given[4])
            return [a, (1 - a) * b, (1 - a) * (1 - b)]
        case "effects", 9:
            return [(1 - after(given[1], given[4])) * after(given[3], given[4])]


@pytest.mark.parametrize("topic", ["gates", "effects"])
def test_right_rounded_and_mistaken_answers_stay_apart_for_every_student(topic):
    for student in STUDENTS:
        for number, question in enumerate(crm.worksheet(topic, student).questions, 1):
            assert question.check(question.answer)
            for wrong, why in question.mistakes:
                assert question.check(wrong).message == why
            if question.options:
                continue
            assert question.answer == pytest.approx(by_hand(topic, number, question, float))
            for r in map(rounder, (2, 3, 4)):
                assert question.check([r(v) for v in by_hand(topic, number, question, r)])
                assert question.check([r(v) for v in question.answer])
                for wrong, why in question.mistakes:
                    assert question.check([r(v) for v in wrong]).message == why


@pytest.mark.parametrize(
    ("topic", "number", "answer", "expected"),
    [
        ("gates", 1, "4/5 62.5% 0,4", "Correct"),
        ("gates", 1, [0.8, 0.62, 0.4], "Correct"),
        ("gates", 1, [0.2, 0.375, 0.6], "complement"),
        ("gates", 1, [0.8, 0.5, 0.2], "whole sample"),
        ("gates", 1, [0.8, 0.5, 0.4], "number 2 of your 3. You used the whole sample"),
        ("gates", 1, [0.8, 0.6, 0.4], "rounded too far"),
        ("gates", 1, [0.8, 0.621, 0.4], "Close"),
        ("gates", 1, [80, 62.5, 40], "% sign"),
        ("gates", 1, [0.8, 0.625], "needs 3 numbers"),
        ("gates", 2, [0.2, 0.4, 0.24, 0.16], "Correct"),
        ("gates", 2, [0.2, 0.8, 0.5, 0.4], "gate probability, not a category"),
        ("gates", 2, [0.2, 0.8, 0.4, 0.16], "stopping factor is missing"),
        ("gates", 2, [0.2, 0.4, 0.4, 0.16], "stopping factor is missing"),
        ("gates", 2, [0.2, 0.4, 0.24, 0.096], "last level a stopping factor"),
        ("gates", 3, "Z", "by its letter"),
        ("effects", 2, 0.67, "lower odds of stopping"),
        ("effects", 2, 1.49, "sign is wrong"),
        ("effects", 2, 0.6, "Not yet"),
        ("effects", 5, "exp(c × β)", "Correct"),
        ("effects", 7, 0.6, "odds ratio as a probability ratio"),
    ],
)
def test_feedback(topic, number, answer, expected):
    feedback = crm.worksheet(topic).check(number, answer)
    assert expected in feedback.message
    assert feedback.correct == feedback.message.startswith("Correct")


def test_progress_follows_tries_hints_and_steps():
    sheet = crm.worksheet("gates")
    for answer in (None, "what?", [0.2, 0.375, 0.6], [0.8, 0.625, 0.4], [0, 0, 0]):
        sheet.check(1, answer)
    assert [len(sheet.hint(2).lines) for _ in range(4)] == [1, 2, 3, 3]
    assert sheet.steps(2).lines[-1] == "Answer: 0.2, 0.4, 0.24, 0.16"
    sheet.check(2, "0.2, 0.4, 0.24, 0.16")
    assert sheet.progress().title == "2 of 10 right"
    assert sheet.progress().to_frame().to_numpy().tolist()[:3] == [
        [1, "right", 2, 0, False],
        [2, "right, after the steps", 1, 2, True],
        [3, "not tried", 0, 0, False],
    ]


def test_a_name_always_gives_the_same_sheet_and_other_names_do_not():
    mine = crm.worksheet("gates", "Zoë Li").questions
    assert repr(crm.worksheet("gates", " zoe\u0308  LI ").questions) == repr(mine)
    # Keys that are already printed depend on this staying as it is.
    assert "30, 45, 45 and 55" in crm.worksheet("gates", "Zoë <O'Neil> $1").questions[0].prompt
    code = "import crm_nb; print(ascii(crm_nb.worksheet('gates', 'Zo\\xeb Li').questions))"
    elsewhere = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=elsewhere, text=True)
    assert printed.strip() == ascii(mine)
    sheets = [crm.worksheet("gates", student).questions for student in STUDENTS[:12]]
    assert len({sheet[0].prompt for sheet in sheets}) == 12
    assert len({sheet[2].options.index(sheet[2].answer) for sheet in sheets}) > 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: crm.worksheet("gate"), 'Did you mean "gates"'),
        (lambda: crm.worksheet("gates", student=" "), "name or an ID"),
        (lambda: crm.worksheet("gates", extra=["Why?"]), "crm.Question"),
        (lambda: crm.worksheet("gates").check(0, 1), "no question 0"),
        (lambda: crm.Question("?", 0.5, {0.505: "near"}), "told apart"),
        (lambda: crm.Question("?", [1, 2], {3: "short"}), "as many"),
        (lambda: crm.Question("?", "5/8"), "without quotes"),
        (lambda: crm.Question("?", 1, [2]), "pair each wrong answer"),
        (lambda: crm.Question.unpack("abc"), "damaged"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(crm.CrmError, match=message):
        call()


def own_question(pick):
    passed = pick(50, range(50, 79))
    prompt = f"Of 83 <b>people</b>, {passed} pass. What share?"
    return crm.Question(prompt, passed / 83, {1 - passed / 83: "Secret feedback."})


def test_handouts_carry_the_teachers_question_and_no_key(tmp_path):
    name = 'O\'Neil "Bo" <i>\n'
    notebook, page, sheets, keys = crm.write_worksheets(
        "gates", [name], tmp_path, extra=[own_question]
    )
    nbformat.validate(nbformat.read(notebook, 4))
    scope = {}
    for cell in json.loads(notebook.read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec(cell["source"], scope)
    expected = crm.worksheet("gates", name, extra=[own_question])
    assert repr(scope["sheet"]) == repr(expected)
    (share,) = expected.questions[10].answer
    assert scope["sheet"].check(11, share).correct
    assert scope["sheet"].check(11, 1 - share).message == "Secret feedback."
    answers = [question.solution()[len(question.steps)] for question in expected.questions]
    assert all(answer in keys.read_text("utf-8") for answer in answers)
    for path in (notebook, page, sheets):
        text = path.read_text("utf-8")
        assert not any(secret in text for secret in [*answers, "Secret", f"{share:.4f}"[:-1]])
    assert "&lt;b&gt;people" in page.read_text("utf-8") and "<i>" not in page.read_text("utf-8")


def test_file_names_are_safe_and_distinct(tmp_path):
    names = ["../up", "a/b", "a b", "a b 2", "李明", "?", "!", "x" * 300, "x" * 301]
    paths = crm.write_worksheets("effects", names, tmp_path)
    assert len(set(paths)) == 2 * len(names) + 2
    assert set(paths) == {*tmp_path.glob("students/*"), *tmp_path.glob("teacher/*")}


def test_nothing_is_written_unless_all_can_be(tmp_path):
    (tmp_path / "teacher").mkdir()
    keys = tmp_path / "teacher" / "gates-keys.html"
    keys.write_text("mine")
    for students, message in [(["Ada"], "overwrite"), (["Al", "al"], "initial"), ("Ada", "list")]:
        with pytest.raises(crm.CrmError, match=message):
            crm.write_worksheets("gates", students, tmp_path)
    assert sorted(tmp_path.rglob("*")) == [keys.parent, keys] and keys.read_text() == "mine"
    crm.write_worksheets("gates", ["Ada"], tmp_path, overwrite=True)
    assert "ANSWER KEY" in keys.read_text("utf-8")


def test_reach_probabilities_are_named_as_a_missing_stopping_factor():
    assert "stopping factor is missing" in crm.worksheet("gates").check(2, "1 .8 .4 .16").message
