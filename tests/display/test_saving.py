import csv
import io
import os
from fractions import Fraction
from pathlib import Path

import docx
import gallery
import numpy as np
import pandas as pd
import pytest

from crm_nb import CrmError, Table
from crm_nb.display.files import check_unused, write_file
from crm_nb.display.table import MEDIA_TYPES

TABLE = Table(pd.DataFrame({"level": ["Łódź"], "p": [1 / 3]}), title="Shares", notes=["A note."])


def csv_rows(table):
    return list(csv.reader(io.StringIO(table.to_bytes(".csv").decode("utf-8-sig"), newline="")))


def word_rows(table):
    grids = docx.Document(io.BytesIO(table.to_bytes(".docx"))).tables
    return [[cell.text for cell in row.cells] for grid in grids for row in grid.rows]


@pytest.mark.parametrize("suffix", MEDIA_TYPES)
def test_saving_replaces_a_file_only_when_asked(suffix, tmp_path):
    file = tmp_path / f"table{suffix.upper()}"
    file.write_text("mine")
    with pytest.raises(CrmError, match="exists already") as refusal:
        TABLE.save(file)
    assert file.read_text() == "mine"
    TABLE.save(file, **refusal.value.remedies[0].options)
    assert file.read_bytes() != b"mine"
    assert os.listdir(tmp_path) == [file.name]


@pytest.mark.parametrize("name", ["table.xlsx", "table", "", None])
def test_a_bad_name_is_refused_and_nothing_is_written(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CrmError, match=r"\.docx|name of a file"):
        TABLE.save(name)
    assert not os.listdir()


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    file = write_file(tmp_path / "new folder" / "a.txt", "old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(CrmError, match="No space left"):
        write_file(file, "new", overwrite=True)
    with pytest.raises(CrmError, match="No space left"):
        write_file(file.with_name("b.txt"), "new")
    assert file.read_text() == "old"
    assert os.listdir(file.parent) == ["a.txt"]


def test_a_file_that_appears_while_writing_is_kept(tmp_path, monkeypatch):
    file = tmp_path / "a.txt"
    monkeypatch.setattr(os, "fsync", lambda descriptor: file.write_text("theirs"))
    with pytest.raises(CrmError, match="exists"):
        write_file(file, "ours")
    assert file.read_text() == "theirs"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")
def test_replacing_keeps_permissions_and_links(tmp_path):
    file, link = write_file(tmp_path / "marks.csv", "old"), tmp_path / "link.csv"
    file.chmod(0o600)
    link.symlink_to(file)
    write_file(link, "new", overwrite=True)
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_folders_in_the_way_are_explained(tmp_path):
    with pytest.raises(CrmError, match="a folder"):
        write_file(tmp_path, "text", overwrite=True)
    with pytest.raises(CrmError, match="Cannot write"):
        write_file(write_file(tmp_path / "file", "") / "inside.txt", "text")
    with pytest.raises(CrmError, match="exist already"):
        check_unused([tmp_path, tmp_path / "file", Path("absent")])


def test_csv_has_the_unrounded_numbers_and_row_labels():
    assert csv_rows(TABLE) == [["level", "p"], ["Łódź", repr(1 / 3)]]
    labelled = Table(pd.DataFrame({"n": [1]}, pd.Index(["a"], name="who")), title="T")
    assert csv_rows(labelled) == [["who", "n"], ["a", "1"]]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-3/4", "@SUM(A1)", " =1", "\t1", "＝1", "-1+2"])
def test_csv_keeps_formulas_as_text(text, dtype):
    frame = pd.DataFrame({text: pd.array([text, None], dtype)}, [text, "b"])
    assert csv_rows(Table(frame, title="T")) == [["", f"'{text}"], [f"'{text}"] * 2, ["b", ""]]


def test_csv_marks_text_only_where_a_spreadsheet_would_rewrite_it():
    rewritten, safe = ["5/8", "1-2", "13-5", "007", "1" * 16], ["18-24", "30/100", "7", "0.5", "0"]
    rows = csv_rows(Table(pd.DataFrame({"text": rewritten + safe}), title="T"))
    assert [cell for (cell,) in rows[1:]] == [f"'{text}" for text in rewritten] + safe


def test_csv_keeps_numbers_as_numbers():
    mixed = [-2, -1e-9, "-0.5", np.float64(-0.25), Fraction(-3, 4)]
    frame = pd.DataFrame({"mixed": mixed, "float": -1.5, "count": pd.array([-1] * 4 + [None])})
    columns = list(zip(*csv_rows(Table(frame, title="T"))[1:], strict=True))
    assert columns[0] == ("-2", "-1e-09", "-0.5", "-0.25", "'-3/4")
    assert columns[1:] == [("-1.5",) * 5, ("-1",) * 4 + ("",)]


def test_a_line_break_in_csv_starts_no_new_row():
    texts = ["a\r=1+1", "a\n=1+1", 'a",=1+1']
    assert csv_rows(Table(pd.DataFrame({"t": texts}), title="T"))[1:] == [[t] for t in texts]


def test_word_keeps_text_as_text():
    label = '</w:t> & "<b>" 大学\x00\x0b!'
    table = Table(pd.DataFrame({label: [label], "p": [-0.5]}), title=label, sections=[label])
    clean = label.replace("\x00\x0b", "  ")
    assert word_rows(table) == [[clean, "p"], [clean, clean], [clean, "−0.5000"]]
    assert docx.Document(io.BytesIO(table.to_bytes("docx"))).paragraphs[0].text == clean


def test_a_wide_word_table_continues_under_the_same_row_names():
    rows = word_rows(gallery.extremes()["wide"])
    headers = [header for row in rows[::4] for header in row[1:]]
    assert headers == [f"gate {gate}" for gate in range(30)]
    assert len(rows) > 4
    assert {row[0] for row in rows[1::4]} == {gallery.AWKWARD[0]}


def test_the_web_page_states_its_encoding():
    page = TABLE.to_bytes(".html").decode()
    assert '<meta charset="utf-8">' in page
    assert TABLE.to_html() in page


def test_every_kind_of_table_saves(tmp_path):
    for name, table in gallery.every_table().items():
        for suffix in MEDIA_TYPES:
            table.save(tmp_path / f"{name}{suffix}")
        assert docx.Document(tmp_path / f"{name}.docx").paragraphs[0].text == table.title
        assert len(csv_rows(table)) == 1 + len(table.to_frame()), name
