"""A class's folder, and handouts of both formats."""

import json
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import crm_nb as crm
from crm_nb.worksheets import gate_questions

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("student"))


def opened(notebook):
    scope = {}
    for cell in json.loads(notebook.read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec(cell["source"], scope)
    return scope["sheet"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


def own_question(pick):
    passed = pick(50, range(50, 79))
    prompt = f"Of 83 <b>people</b>, {passed} pass. What share?"
    return crm.Question(prompt, passed / 83, {1 - passed / 83: "Secret feedback."})


def test_handouts_carry_the_teachers_questions_and_no_key(tmp_path):
    name = 'O\'Neil "Bo" <i></script>\n'
    extra = [
        own_question,
        crm.Question("Table", 7, figure=pd.DataFrame({"level": ["low"], "people": [1200]})),
        crm.Question("Diagram", 7, figure=crm.Gates.from_counts([1, 3])),
    ]
    notebook, page, sheets, keys = crm.write_worksheets("gates", [name], tmp_path, extra=extra)
    nbformat.validate(nbformat.read(notebook, 4))
    sheet, expected = opened(notebook), crm.worksheet("gates", name, extra=extra)
    assert sheet.widget.snapshot() == expected.widget.snapshot()
    (share,) = expected.questions[10].answer
    assert sheet.check(11, 1 - share).message == "Secret feedback."
    assert sheet.check(11, share).correct
    assert opened(notebook).score() == "1 of 13 right"
    answers = [question.solution()[len(question.steps)] for question in expected.questions]
    assert all(answer in keys.read_text("utf-8") for answer in answers)
    for path in (notebook, page, sheets):
        text = path.read_text("utf-8")
        assert not any(secret in text for secret in [*answers, "Secret", f"{share:.4f}"[:-1]])
    assert "&lt;b&gt;people" in page.read_text("utf-8") and "<i>" not in page.read_text("utf-8")


def test_a_later_release_cannot_change_a_handout_or_its_key(tmp_path, monkeypatch):
    notebook, *_, keys = crm.write_worksheets("gates", ["Ada"], tmp_path)
    before, section = repr(opened(notebook)), keys.read_text("utf-8").split("<section>")[1]
    monkeypatch.setattr(gate_questions, "in_words", lambda values: "other words")
    crm.write_worksheets("gates", ["Ada", "Ben"], tmp_path)
    assert repr(opened(notebook)) == before and "other words" in keys.read_text("utf-8")
    assert section.split("</section>")[0] in keys.read_text("utf-8")


@pytest.mark.parametrize("late", [["Ada L"], ["Ada L", "Ben", "Ada L."]])
@pytest.mark.parametrize("extra", [None, [own_question]])
def test_a_late_student_joins_the_class(tmp_path, late, extra):
    crm.write_worksheets("gates", ["Ada L.", "Ben"], tmp_path, extra=[own_question])
    before = contents(tmp_path / "students")
    notebook, _, *everyones = crm.write_worksheets("gates", late, tmp_path, extra=extra)
    assert notebook.name == "gates-ada-l-2.ipynb" and len(opened(notebook).questions) == 11
    assert before.items() <= contents(tmp_path).items()
    for path in everyones:
        assert path.read_text("utf-8").count("<section>") == 3
    assert sorted(tmp_path.glob("teacher/*")) == sorted(everyones)


def test_the_class_is_known_from_the_keys_or_from_the_notebooks(tmp_path):
    crm.write_worksheets("gates", ["Ada"], tmp_path)
    for size, (gone, late) in enumerate([("teacher", "Ben"), ("students", "Cy")], 2):
        shutil.rmtree(tmp_path / gone)
        keys = crm.write_worksheets("gates", [late], tmp_path)[-1]
        assert keys.read_text("utf-8").count("<section>") == size


def test_overwrite_touches_only_the_students_named(tmp_path):
    crm.write_worksheets("gates", ["Ada L.", "Ada L", "Ben"], tmp_path)
    before = contents(tmp_path)
    for students, extra in [(["Ada L"], None), (["Ada L", "Cy"], [own_question])]:
        with pytest.raises(crm.CrmError, match='already: "Ada L"') as refusal:
            crm.write_worksheets("gates", students, tmp_path, extra=extra)
    assert contents(tmp_path) == before
    options = refusal.value.remedies[0].options
    paths = crm.write_worksheets("gates", ["Ada L"], tmp_path, extra=[own_question], **options)
    changed = {path for path, content in contents(tmp_path).items() if before[path] != content}
    assert changed == set(paths) and paths[0].name == "gates-ada-l-2.ipynb"
    assert paths[-1].read_text("utf-8").count("<section>") == 3


def test_files_that_are_someones_own_are_never_lost(tmp_path):
    keys, notebook = tmp_path / "teacher/gates-keys.html", tmp_path / "students/gates-ada.ipynb"
    for path in (keys, notebook):
        path.parent.mkdir()
        path.write_text("mine")
    before = contents(tmp_path)
    for students, message in [(["Ada"], "overwrite"), (["Al", "al"], "initial"), ("Ada", "list")]:
        with pytest.raises(crm.CrmError, match=message):
            crm.write_worksheets("gates", students, tmp_path)
    assert contents(tmp_path) == before
    crm.write_worksheets("gates", ["Ada"], tmp_path, overwrite=True)
    assert "ANSWER KEY" in keys.read_text("utf-8")
    assert notebook.read_text() == keys.with_stem("gates-keys-earlier-1").read_text() == "mine"


def test_file_names_are_safe_and_distinct(tmp_path):
    names = ["../up", "a/b", "a b", "a b 2", "李明", "?", "!", "x" * 300, "x" * 301]
    paths = crm.write_worksheets("effects", names, tmp_path)
    assert len(set(paths)) == 2 * len(names) + 2
    assert set(paths) == {*tmp_path.glob("students/*"), *tmp_path.glob("teacher/*")}


def test_a_handout_of_format_1_opens_whole():
    sheet = opened(STORED / "handout-format-1.ipynb")
    assert sheet.title == "Gates and levels: Student 1" and len(sheet.questions) == 12
    assert sheet.check(11, "5/8").correct and sheet.check(12, "No").correct
    older = opened(STORED / "class-0.1.0/students/effects-ada-l.ipynb")
    share, level = older.questions[10:]
    assert share.prompt.endswith("pass.\nWhat share?") and share.hints == ("Divide.",)
    assert share.check(share.answer[0] + 0.0019).message == "Correct. Good."
    assert share.check(1 - share.answer[0]).message == "Those stop."
    assert level.check("A") and not level.check("B")


def test_a_class_of_the_first_release_can_be_added_to(tmp_path):
    folder = shutil.copytree(STORED / "class-0.1.0", tmp_path / "week")
    before = contents(folder)
    notebook, _, _, keys = crm.write_worksheets("effects", ["Ada, L"], folder)
    assert notebook.name == "effects-ada-l-3.ipynb" and len(opened(notebook).questions) == 12
    assert keys.read_text("utf-8").count("<section>") == 3
    assert set(before.values()) <= set(contents(folder).values())


def test_the_stored_class_of_format_2_opens_whole(tmp_path):
    folder = shutil.copytree(STORED / "class-format-2", tmp_path / "week")
    sheet = opened(folder / "students/diagrams-ada.ipynb")
    assert sheet.title == "Reading a gate diagram: Ada" and len(sheet.questions) == 7
    assert sheet.widget.html.count("data:image/svg+xml") == 6 and "1,200" in sheet.widget.html
    assert sheet.check(7, "0.38").message == "Those stop." and sheet.check(7, "5/8")
    assert all(question.check(question.answer) for question in sheet.questions)
    shutil.rmtree(folder / "students")
    keys = crm.write_worksheets("diagrams", ["Ben"], folder)[-1]
    assert "Reading a gate diagram: Ada" in keys.read_text("utf-8")
