"""A class is marked from what it hands in."""

import csv
import json
import shutil

import nbformat
import pytest

import crm_nb as crm
from crm_nb.worksheets.packing import pack, unpack

OWN = crm.Question("What is 5 of 8?", 5 / 8, {3 / 8: "=Those stop."})


def hand_in(folder, student, file=None, topic="gates"):
    return crm.worksheet(topic, student, save=folder / (file or f"{student}.json"), extra=[OWN])


def problems(marks):
    return sorted(marks.problems.to_frame()[["problem", "student", "file"]].to_numpy().tolist())


def test_a_row_for_each_student_and_question(tmp_path):
    for student in ("S 10", "S 9"):
        sheet = hand_in(tmp_path, student)
        onward = sheet.questions[0].answer
        sheet.check(1, [1 - chance for chance in onward])
    sheet.hint(1)
    sheet.check(1, onward)
    sheet.steps(11)
    sheet.check(11, "5/8")
    sheet.check(7, "99")
    sheet.widget.enter({"answer 3": sheet.questions[2].answer})  # typed, and never checked
    marks = crm.mark(tmp_path)
    frame = marks.to_frame()
    assert " ".join(frame) == "student question answer correct tries hints steps_seen mistake"
    rows = frame.set_index(["student", "question"])
    assert rows.loc["S 9", 1].tolist()[1:] == [True, 2, 1, False, "complement"]
    assert rows.loc["S 10", 1].tolist()[1:] == [False, 1, 0, False, "complement"]
    assert rows.loc["S 9", 11].tolist() == ["5/8", True, 1, 0, True, ""]
    assert rows.loc["S 10", 11].tolist() == ["", False, 0, 0, False, ""]
    assert marks.grades.to_frame().to_numpy().tolist() == [
        ["S 9", 3, 11, 1, 5, 1],
        ["S 10", 0, 11, 0, 1, 0],
    ]
    assert marks.chart.description.splitlines()[1:] == [
        "complement: 2 on question 1.",
        "wrong, for no known reason: 1 on question 7.",
    ]
    assert problems(marks) == [] and "(✓)" in marks._repr_html_()


def test_bad_hand_ins_are_listed_and_the_rest_are_marked(tmp_path):
    folder = tmp_path / "in"
    hand_in(folder, "Ada").check(11, "3/8")
    hand_in(folder, "ADA ", "late/again.json").check(11, "5/8")
    hand_in(folder, "Ada", ".ipynb_checkpoints/Ada.json").hint(1)
    hand_in(folder, "Ben", topic="effects").hint(1)
    hand_in(folder, "Zed").hint(1)
    (folder / "Cy.json").write_bytes((folder / "Ada.json").read_bytes()[:200])
    (folder / "essay.pdf").write_bytes(b"%PDF\xff")
    nbformat.write(nbformat.v4.new_notebook(), folder / "empty.ipynb")
    archive = shutil.make_archive(tmp_path / "all", "zip", folder)
    for source in (folder, archive):
        marks = crm.mark(source, students=["ada", "Ben", "Cy"])
        assert problems(marks) == [
            ["missing", "Ben", ""],
            ["missing", "Cy", ""],
            ["not in class", "Zed", "Zed.json"],
            ["other worksheet", "Ben", "Ben.json"],
            ["repeated", "ADA ", "late/again.json"],
            ["unreadable", "", "Cy.json"],
            ["unreadable", "", "empty.ipynb"],
            ["unreadable", "", "essay.pdf"],
        ]
        assert marks.grades.to_frame().loc[0, ["right", "tries"]].tolist() == [1, 2]
        assert marks.missing == ["Ben", "Cy"] and "essay.pdf" in repr(marks)
    assert set(crm.mark(folder, topic="effects").to_frame()["student"]) == {"Ben"}


def test_a_saved_notebook_and_sheets_without_a_name_can_be_handed_in(tmp_path):
    sheet = crm.worksheet("gates")
    sheet.check(7, 0.45)
    output = nbformat.v4.new_output("display_data", {"text/html": sheet.widget.snapshot()[0]})
    cell = nbformat.v4.new_code_cell("sheet", outputs=[output])
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "ada.ipynb")
    crm.worksheet("gates", save=tmp_path / "ben" / "gates.work.json").check(7, 0.3)
    grades = crm.mark(tmp_path).grades.to_frame()
    assert grades.iloc[:, :2].to_numpy().tolist() == [["ada.ipynb", 1], ["ben/gates.work.json", 0]]


def edit_paper(file, change):
    data = json.loads(file.read_text())
    paper = unpack(data["paper"])
    change(paper)
    file.write_text(json.dumps(data | {"paper": pack(paper), "student": paper["student"]}))


def test_an_edited_key_earns_nothing(tmp_path):
    crm.write_worksheets("gates", ["Ada", "Ben"], tmp_path / "week", extra=[OWN])
    sheet = hand_in(tmp_path / "in", "Ada")

    def make_nine_right(paper):
        for number in (7, 11):
            paper["questions"][number - 1]["numerical"]["right"] = [[9, 9, 9]]

    for number in (7, 11):
        sheet.check(number, 9)
    edit_paper(sheet.file, make_nine_right)
    assert not crm.mark(tmp_path / "in").to_frame().at[6, "correct"]
    marks = crm.mark(tmp_path / "in", handouts=tmp_path / "week")
    assert not marks.to_frame()["correct"].any() and marks.missing == ["Ben"]


def test_a_friends_file_under_ones_own_name_is_noticed(tmp_path):
    crm.write_worksheets("gates", ["Ada", "Ben"], tmp_path / "week", extra=[OWN])
    sheet = hand_in(tmp_path / "in", "Ada", "Ben.json")
    sheet.check(1, sheet.questions[0].answer)
    edit_paper(sheet.file, lambda paper: paper.update(student="Ben"))
    assert problems(crm.mark(tmp_path / "in")) == [["unverified", "Ben", "Ben.json"]]
    marks = crm.mark(tmp_path / "in", handouts=tmp_path / "week")
    assert marks.missing == ["Ada", "Ben"] and "another version of question 1" in repr(marks)


def test_names_and_answers_stay_text(tmp_path):
    sheet = hand_in(tmp_path / "in", "=1+1 <img src=x> $", "a.json")
    sheet.check(7, "-3/4")
    sheet.check(11, "3/8")
    sheet.widget.enter({"answer 8": "@SUM(A1)"})
    marks = crm.mark(tmp_path / "in")
    marks.save(tmp_path / "marks.csv")
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert rows[0]["student"] == "'=1+1 <img src=x> $"
    assert [rows[place]["answer"] for place in (6, 7, 10)] == ["'-3/4", "'@SUM(A1)", "'3/8"]
    assert rows[10]["mistake"] == "'=Those stop." and "<img src=x>" not in marks._repr_html_()


def test_an_empty_folder_and_refusals(tmp_path):
    marks = crm.mark(tmp_path, students=["Ada"])
    assert marks.to_frame().shape == (0, 8) and "Marks for 0 students" in marks._repr_html_()
    for options, message in [
        ({"folder": tmp_path / "absent"}, "no folder"),
        ({"folder": None}, "must be a path"),
        ({"folder": tmp_path, "handouts": tmp_path}, "no handouts"),
        ({"folder": tmp_path, "topic": "gate"}, "Did you mean"),
    ]:
        with pytest.raises(crm.CrmError, match=message):
            crm.mark(**options)
