"""Questions, a teacher's own among them, and each student's numbers."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from student_working import numbers_in, workings

import crm_nb as crm

STORED = Path(__file__).parent / "stored"


def test_a_name_always_gives_the_same_sheet_and_other_names_do_not():
    mine = [question.text for question in crm.worksheet("gates", "Zoë Li").questions]
    assert [q.text for q in crm.worksheet("gates", " zoe\u0308  LI ").questions] == mine
    code = "import crm_nb as c; print(ascii([q.text for q in c.worksheet('gates', 'Zo\\xeb Li')"
    code += ".questions]))"
    elsewhere = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=elsewhere, text=True)
    assert printed.strip() == ascii(mine)
    sheets = [crm.worksheet("gates", f"student {number}").questions for number in range(11)]
    assert len({sheet[0].prompt for sheet in sheets}) == 11
    assert len({sheet[2].options.index(sheet[2].answer) for sheet in sheets}) > 2


def test_numbers_are_those_of_the_first_release_unless_they_were_ambiguous():
    same = changed = 0
    for line in (STORED / "numbers-0.1.0.tsv").read_text().splitlines():
        topic, student, *released = line.split("\t")
        questions = crm.worksheet(topic, student).questions
        for number, (question, old) in enumerate(zip(questions, released, strict=True), 1):
            if question.options:
                assert question.options.index(question.answer) == int(old)
            elif numbers_in(question.prompt) == numbers_in(old):
                same += 1
            else:
                changed += 1
                assert nearest_wrong_method(topic, number, old) < 0.03, (topic, student, number)
    assert 0 < changed < same / 10


def nearest_wrong_method(topic, number, wording):
    """How near to an honest answer a wrong method comes, with or without rounded steps."""
    question, honest, wrong = SimpleNamespace(prompt=wording, figure=None), [], []
    for rounded in (float, lambda v: round(v - 1e-9, 2), lambda v: round(v + 1e-9, 2)):
        routes, methods = workings(topic, number, question, rounded)
        honest, wrong = honest + routes, wrong + [result for _, result in methods]

    def gap(right, mistaken):
        return abs(right - mistaken) / (1 if abs(right) < 1 else 5)  # one decimal will do from 1

    return min(max(map(gap, route, result)) for route in honest for result in wrong)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: crm.worksheet("gate"), 'Did you mean "gates"'),
        (lambda: crm.worksheet("gates", student=" "), "name or an ID"),
        (lambda: crm.worksheet("gates", extra=["Why?"]), "crm.Question"),
        (lambda: crm.worksheet("gates", save=3), "name of a file"),
        (lambda: crm.worksheet("gates", handout="abc"), "damaged"),
        (lambda: crm.worksheet("gates").check(0, 1), "no question 0"),
        (lambda: crm.Question("?", 0.5, {0.505: "near"}), "told apart"),
        (lambda: crm.Question("?", [1, 2], {3: "short"}), "as many"),
        (lambda: crm.Question("?", "5/8"), "without quotes"),
        (lambda: crm.Question("?", 1, [2]), "pair each wrong answer"),
        (lambda: crm.Question("?", 1, figure="<svg>"), "figure must be"),
        (lambda: crm.Question.unpack("abc"), "damaged"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(crm.CrmError, match=message):
        call()


def test_a_teachers_tolerance_and_small_answers():
    question = crm.Question("?", [0.0031, 12.5], {(0.0062, 25): "Doubled."}, tolerance=[0, 0.2])
    assert question.check("0.003 12.7") and not question.check("0 12.5")
    assert question.check("0.006 25.1").mistake == "Doubled."
    assert question.scheme.wanted == "2 numbers, to 3 decimals or more"


def test_a_prompt_keeps_its_lines_and_shows_its_figure():
    table = pd.DataFrame({"<level>": ["low & $"], "people": [1200]})
    extra = [
        crm.Question("First line\n\n  (a) <second>", 1, figure=table),
        crm.Question("Read it.", 1, figure=crm.Gates.from_counts({"<fail>": 1, "pass": 3})),
    ]
    sheet = crm.worksheet("gates", extra=extra)
    assert "11. First line\n\n  (a) <second>\n<level>  people\nlow & $   1,200" in repr(sheet)
    for page in (sheet.widget.html, sheet.widget.snapshot()[0]):
        assert "First line</div>" in page and ">  (a) &lt;second&gt;</div>" in page
        assert "&lt;level&gt;</th>" in page and page.count("data:image/svg+xml") == 1
        assert "<fail>" not in page
    printed = sheet.widget.printed()
    assert r"L\textsubscript{0}" in printed and "tabular" in printed and "pgfpicture" in printed
