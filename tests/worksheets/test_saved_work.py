"""Work is kept: in the file, across kernels, through downloads and in the widget."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crm_nb as crm
from crm_nb.worksheets import gate_questions
from crm_nb.worksheets.packing import pack, unpack
from crm_nb.worksheets.sheet import Worksheet
from crm_nb.worksheets.work import read_work

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "work.json"


def rows(sheet):
    return sheet.progress().to_frame().to_numpy().tolist()


def test_progress_follows_tries_hints_and_steps_and_comes_back(file):
    sheet = crm.worksheet("gates", save=file)
    for answer in (None, "what?", [0.2, 0.375, 0.6], [0.8, 0.625, 0.4], [0, 0, 0]):
        sheet.check(1, answer)
    assert [len(sheet.hint(2).lines) for _ in range(4)] == [1, 2, 3, 3]
    assert sheet.steps(2).lines[-1] == "Answer: 0.2, 0.4, 0.24, 0.16"
    sheet.check(2, "0.2, 0.4, 0.24, 0.16")
    sheet.steps(1)
    for each in (sheet, crm.worksheet("gates", save=file)):
        assert each.progress().title == "2 of 10 right"
        assert rows(each)[:3] == [
            [1, "right", 2, 0, True],
            [2, "right, after the steps", 1, 2, True],
            [3, "not tried", 0, 0, False],
        ]
    tries = json.loads(file.read_text())["work"][0]["tries"]
    assert [entry["answer"] for entry in tries] == ["0.2 0.375 0.6", "0.8 0.625 0.4", "0 0 0"]
    assert file.stat().st_size < 10_000 and os.listdir(file.parent) == [file.name]


def test_running_cells_again_marks_nothing_and_counts_nothing_twice(file):
    for _ in range(2):
        sheet = crm.worksheet("gates", save=file)
        assert repr(sheet.check(1, None)) == "Not answered yet."
        assert "✗" not in sheet.widget.html and not file.exists()
    for _ in range(2):
        crm.worksheet("gates", save=file).check(7, 0.3)
    assert rows(crm.worksheet("gates", save=file))[6][1:3] == ["not yet", 1]


def test_two_kernels_on_one_file_keep_each_others_work(file):
    first, second = (crm.worksheet("gates", save=file) for _ in range(2))
    first.check(7, 0.3)
    second.check(7, 0.45)
    first.hint(1)
    reopened = rows(crm.worksheet("gates", save=file))
    assert reopened[6][1:3] == ["right", 2] and reopened[0][3] == 1


def edited(content, **changes):
    return json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "damaged"),
        (lambda content: content[:-40], "damaged"),
        (lambda content: b"\xff\xfe\x00binary", "damaged"),
        (lambda content: b'{"cells": []}', "damaged"),
        (lambda content: b"[" * 100_000, "damaged"),
        (lambda content: content.replace(b'"question": 6', b'"question": 0'), "damaged"),
        (lambda content: edited(content, student="Ben"), "damaged"),
        (lambda content: edited(content, version=2), "later release"),
    ],
)
def test_a_damaged_file_is_refused_and_left_alone(file, spoil, message):
    crm.worksheet("gates", "Ada", save=file).check(6, "1 2 3")
    file.write_bytes(content := spoil(file.read_bytes()))
    with pytest.raises(crm.CrmError, match=f"{message}.* left as it is"):
        crm.worksheet("gates", "Ada", save=file)
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"topic": "gates", "student": "Ben"}, 'belongs to "Ada", not to "Ben"'),
        ({"topic": "gates"}, "standard sheet"),
        ({"topic": "effects", "student": "Ada"}, 'for the worksheet "gates"'),
        ({"topic": "gates", "student": "Ada"}, "another version of question 11"),
    ],
)
def test_another_sheets_file_is_refused_and_the_remedy_works(file, call, message):
    crm.worksheet("gates", "Ada", save=file, extra=[crm.Question("One?", 1)]).check(11, 1)
    content = file.read_bytes()
    with pytest.raises(crm.CrmError, match=message) as refusal:
        crm.worksheet(**call, save=file)
    crm.worksheet(**call, **refusal.value.remedies[0].options).hint(1)
    assert file.read_bytes() == content and (file.parent / "work-2.json").exists()


def test_a_file_as_an_editor_saves_it_and_a_name_typed_again(file):
    crm.worksheet("gates", "Zoë Li", save=file).hint(1)
    file.write_text(file.read_text().replace("\n", "\r\n"), encoding="utf-8-sig")
    more = [crm.Question("One?", 1)]
    assert rows(crm.worksheet("gates", " zoe\u0308 LI", save=file, extra=more))[0][3] == 1


def test_a_failed_write_spoils_neither_the_file_nor_the_work(file, monkeypatch):
    sheet = crm.worksheet("gates", save=file)
    sheet.hint(1)
    content = file.read_bytes()

    def disk_full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", disk_full)
        sheet.widget.enter({"answer 7": "0.45"})
        sheet.widget.press("check 7")
    assert "No space left" in sheet.widget.html and "1 of 10 right" in sheet.widget.html
    assert file.read_bytes() == content
    sheet.hint(1)
    assert crm.worksheet("gates", save=file).score() == "1 of 10 right"


def test_work_outlasts_a_change_to_the_built_in_questions(file, monkeypatch):
    crm.worksheet("gates", save=file).check(7, 0.45)
    monkeypatch.setattr(gate_questions, "in_words", lambda values: "other words")
    sheet = crm.worksheet("gates", save=file)
    assert sheet.score() == "1 of 10 right" and "0.75 and 0.6" in sheet.questions[6].prompt


def test_the_stored_work_file_opens_whole(tmp_path):
    file = shutil.copy(STORED / "work-format-1.json", tmp_path)
    sheet = crm.worksheet("gates", "Ada", save=file)
    assert rows(sheet)[5:8] == [
        [6, "right", 2, 1, False],
        [7, "right, after the steps", 1, 0, True],
        [8, "not tried", 0, 0, False],
    ]
    assert sheet.widget.values["answer 8"] == "0.1"


def test_download_then_load_adds_to_the_work_that_is_there(file):
    yesterday = crm.worksheet("gates", "Zoë Li")
    yesterday.check(3, yesterday.questions[2].answer)
    yesterday.widget.enter({"answer 8": "0.1"})
    name, content = yesterday.widget.press("download")
    assert name == "gates-zoë-li.work.json"
    today = crm.worksheet("gates", "Zoë Li", save=file)
    today.check(6, today.questions[5].answer)
    for _ in range(2):
        today.widget.press("load", name, content)
    assert today.widget.values["answer 3"] == today.questions[2].answer
    assert today.widget.values["answer 8"] == "0.1"
    assert [row[2] for row in rows(crm.worksheet("gates", "Zoë Li", save=file))].count(1) == 2
    other = crm.worksheet("gates", "Ben")
    other.widget.press("load", name, content)
    assert 'belongs to "Zoë Li"' in other.widget.alert and other.work.is_blank


def test_the_widget_keeps_verdicts_with_their_answers():
    sheet = crm.worksheet("gates")
    form = sheet.widget
    sheet.check(7, "30%")
    assert form.values["answer 7"] == "30%" and "✗ You took the complement" in form.html
    form.enter({"answer 7": "<b>", "answer 8": "0.3"})
    assert "✗" not in form.html and form.values["answer 8"] == "0.3"
    form.press("check 7")
    assert "&lt;b&gt;&quot; is not a number" in form.html
    form.enter({"answer 7": ""})
    assert form.values["answer 7"] == "" and "not a number" not in form.html
    page, text = form.snapshot()
    assert "Your answer: 30%" in page and "Your answer: 0.3\n   Not checked yet." in text


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


def spoil_one_value(data, value):
    """Replace one value, at any depth."""
    if isinstance(value, list | dict) and value and data.draw(st.integers(0, 7)):
        key = data.draw(st.sampled_from(range(len(value)) if type(value) is list else list(value)))
        value[key] = spoil_one_value(data, value[key])
        return value
    return data.draw(json_values)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.data())
def test_any_edited_file_is_refused_or_usable(data):
    stored = json.loads((STORED / "work-format-1.json").read_text())
    if data.draw(st.booleans()):
        stored["paper"] = pack(spoil_one_value(data, unpack(stored["paper"])))
    else:
        stored = spoil_one_value(data, stored)
    content = json.dumps(stored).encode()
    try:
        sheet = Worksheet(read_work(content, "It").paper)
    except crm.CrmError as error:
        assert "damaged" in str(error) or "later release" in str(error)
    else:
        sheet.load("work.json", content)
        assert sheet.score() in sheet.widget.html and "Question 1" in sheet.widget.html
        assert "1." in sheet.widget.snapshot()[1] and sheet.widget.alert == ""
