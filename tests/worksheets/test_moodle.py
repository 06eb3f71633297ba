"""The question bank, read by the rules of Moodle's XML importer and its numerical grader."""

import base64
import html
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from student_working import workings

import crm_nb as crm
from crm_nb.worksheets import mistakes

BOX = re.compile(r"\{\d*:[A-Z_]+:(.+?)(?<!\\)\}", re.DOTALL)
BOX_ANSWER = re.compile(r"(=|%0%)(-?[\d.]+(?:e[-+]\d+)?):([\d.]+(?:e[-+]\d+)?)#(.*)", re.DOTALL)


def imported(path):
    """Questions by category. `boxes` has, for each number, its (answer, tolerance, right, why)."""
    bank = {}
    for node in ElementTree.parse(path).getroot():
        if node.get("type") == "category":
            category = bank[node.findtext("category/text")] = []
            continue
        text = node.findtext("questiontext/text")
        boxes = [list(map(box_answer, box.split("~"))) for box in BOX.findall(text)]
        assert bool(boxes) == (node.get("type") == "cloze") and node.findtext("name/text")
        if node.get("type") == "numerical":
            boxes = [list(map(numerical_answer, node.findall("answer")))]
        category.append(
            SimpleNamespace(node=node, page=BeautifulSoup(text, "html.parser"), boxes=boxes)
        )
    return bank


def box_answer(text):
    grade, answer, tolerance, why = BOX_ANSWER.fullmatch(text).groups()
    return answer, float(tolerance), grade == "=", words(html.unescape(why))


def numerical_answer(node):
    is_right, why = node.get("fraction") == "100", words(node.findtext("feedback/text"))
    return node.findtext("text"), float(node.findtext("tolerance")), is_right, why


def words(markup):
    return BeautifulSoup(markup, "html.parser").get_text()


def grade(box, typed):
    """The first answer whose tolerance holds the number decides."""
    for answer, tolerance, is_right, why in box:
        if answer == "*" or abs(typed - float(answer)) <= tolerance + 1e-14 * max(1, abs(typed)):
            return is_right, why
    return False, ""


@pytest.mark.parametrize("topic", ["gates", "effects", "diagrams"])
def test_moodle_accepts_honest_answers_and_explains_wrong_methods(topic, tmp_path):
    bank = imported(crm.write_quiz(topic, tmp_path / "bank.xml"))
    methods = [value for value in vars(mistakes).values() if isinstance(value, mistakes.Method)]
    assert len(bank) == len(crm.worksheet(topic).questions)
    for number, (category, versions) in enumerate(bank.items(), 1):
        assert re.fullmatch(rf"\$course\$/top/[^/]+/Question {number:02}", category)
        assert len({str(version.page) + str(version.boxes) for version in versions}) == len(
            versions
        )
        for version in versions:
            assert "Answer: " in version.node.findtext("generalfeedback/text")
            assert version.node.findall("hint")
            if not version.boxes:
                grades = [answer.get("fraction") for answer in version.node.findall("answer")]
                assert sorted(grades) == ["0"] * (len(grades) - 1) + ["100"]
                continue
            assert len(versions) == 30
            picture = version.page.img and SimpleNamespace(description=version.page.img["alt"])
            question = SimpleNamespace(prompt=version.page("p")[1].get_text(), figure=picture)
            for steps, last in [(12, 2), (12, 5), (2, 2), (3, 3)]:
                honest, wrong = workings(topic, number, question, lambda v, d=steps: round(v, d))
                for name, result in [*((None, route) for route in honest), *wrong]:
                    verdicts = list(map(grade, version.boxes, (round(v, last) for v in result)))
                    assert all(is_right for is_right, _ in verdicts) == (name is None)
                    said = " ".join(why for _, why in verdicts)
                    expected = [m.mistake.feedback for m in methods if m.mistake.name == name]
                    assert name is None or any(why in said for why in expected), (name, question)


def test_a_teachers_text_stays_text(tmp_path):
    text = "a ~ b } {1:NUMERICAL:=3} #1 \\} <b> & ]]> $$ _______ {#1}"
    extra = [
        crm.Question(f"{text}\x00", [0.1, 0.2], {(0.5, 0.6): text}, hints=[text], steps=[text]),
        crm.Question(text, 0.00012, figure=pd.DataFrame({text: [1]})),
        crm.Question("Which?", "A", {"B": text}, figure=crm.Gates.from_counts([1, 3])),
    ]
    bank = imported(crm.write_quiz("gates", tmp_path / "bank.xml", versions=2, extra=extra))
    (cloze,), (numerical,), (choice,) = list(bank.values())[10:]
    assert len(cloze.boxes) == 2 and grade(cloze.boxes[1], 0.6) == (False, text)
    assert text in cloze.page.get_text() and words(cloze.node.findtext("hint/text")) == text
    assert "_____" not in numerical.node.findtext("questiontext/text") and numerical.page.table
    assert grade(numerical.boxes[0], 0.0001)[0] and not grade(numerical.boxes[0], 0.0002)[0]
    assert choice.node.findtext("answernumbering") == "none"
    file = choice.node.find("questiontext/file")
    assert choice.page.img["src"] == f"@@PLUGINFILE@@/{file.get('name')}"
    assert ElementTree.fromstring(base64.b64decode(file.text)).tag.endswith("svg")


def test_a_bank_is_replaced_only_on_request_and_comes_out_the_same(tmp_path):
    path = crm.write_quiz("effects", tmp_path / "bank.xml", versions=2)
    content = path.read_bytes()
    with pytest.raises(crm.CrmError, match="overwrite=True") as refusal:
        crm.write_quiz("effects", path, versions=2)
    crm.write_quiz("effects", path, versions=2, **refusal.value.remedies[0].options)
    assert path.read_bytes() == content
    for versions in (0, 2.5, True, "3", 1001):
        with pytest.raises(crm.CrmError, match="whole number"):
            crm.write_quiz("effects", tmp_path / "other.xml", versions=versions)
