import datetime
import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from file_helpers import read, refusal, upload, workbook

from crm_nb.data.reading import read_file, sheet_names

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TABLE = [["y", "x"], ["a", 1], ["b", 5]]


def rewritten(content, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["xlsx", "xlsm", "xls", "ods"])
def test_as_libreoffice_saves_it(suffix):
    """A title, merged labels, formulas, a note directly below, and a hidden sheet."""
    path = Path(__file__).parent / "saved" / f"trial.{suffix}"
    found = read_file(path, row_numbers=True)
    assert found.table.fillna("").to_dict("list") == {
        "sex": ["m", "m", "f", "f"],
        "dose": [0.5, 1.5, 0.5, 1.5],
        "dead": [12, 25, 7, 61],
        "alive": [88, 75, 93, 39],
        "note": ["", "", "", "many"],
    }
    assert found.table.index.tolist() == [4, 5, 6, 7]
    assert (found.sheet, found.header, sheet_names(path)) == ("counts", 3, ["counts"])
    assert ["row 8" in notice for notice in found.notices] == [True]


def test_sheets():
    content = workbook(men=TABLE, women=[["y", "x"], ["a", 2]], codes=TABLE, hide=["codes"])
    assert refusal(content, r'"men", "women"\. .*sheet=') == [{"sheet": "men"}, {"sheet": "women"}]
    assert len(refusal(content, 'Did you mean "women"', sheet="woman")) == 2
    assert read(content, sheet="women")["x"].tolist() == [2]
    assert read(content, sheet="codes")["x"].tolist() == [1, 5]
    assert (sheet_names(upload(content)), sheet_names(upload("y\n1"))) == (["men", "women"], [])


def test_one_column_of_data_is_not_a_page_of_notes():
    assert len(refusal(workbook(data=[["y"], [1], [2], [1]], about=TABLE), "sheet=")) == 2


def test_names_under_a_spanning_heading():
    rows = [["dose", "Outcome"], [None, "dead", "alive"], [1, 4, 9], [2, 6, 3]]
    table = read(workbook(data=rows, merge=["A1:A2", "B1:C1"]))
    assert table.to_dict("list") == {"dose": [1, 2], "dead": [4, 6], "alive": [9, 3]}


def test_cells_merged_across_columns():
    rows = [["id", "before", "after"], [1, "low"], [5, "low", "high"]]
    assert read(workbook(data=rows, merge=["B2:C2"]))["after"].tolist() == ["low", "high"]
    counts = workbook(data=[["id", "mild", "severe"], [1, 30], [5, 4, 2]], merge=["B2:C2"])
    assert refusal(counts, "each or their sum") == [{"keep": [2]}, {"skip": [2]}]


@pytest.mark.parametrize("saved", [b"<v></v>", b"<v/>", b"", b"<v>0</v>"])
def test_formulas_without_a_saved_value(saved):
    content = workbook(data=[*TABLE, ["c", "=B2*2"]])
    content = rewritten(rewritten(content, b"<v />", b"<v></v>"), b"<v></v>", saved)
    assert refusal(content, "without a saved value, in row 4") == [{"skip": [4]}]


def test_kinds_of_cell():
    day = datetime.date(2020, 1, 2)
    rows = [["day", "yes", "ratio", "item"], [day, True, "#DIV/0!", 1.1], [None, False, 2, "1.10"]]
    table = read(workbook(data=[*rows, [day, True, "#N/A", 3]]), text="item")
    assert table["day"].dropna().tolist() == [pd.Timestamp(day)] * 2
    assert table["yes"].tolist() == [True, False, True]
    assert table["ratio"].dropna().tolist() == ["#DIV/0!", "2"]
    assert table["item"].tolist() == ["1.1", "1.10", "3"]


def test_long_identifiers_typed_as_text():
    ids = [str(10**16 + step) for step in range(3)]
    table = read(workbook(data=[["id", "y"], [None, "a"], *([each, "b"] for each in ids)]))
    assert table["id"].dropna().astype(str).tolist() == ids


def test_an_archive_is_not_a_workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", "y,x\na,1\n")
    refusal(file.getvalue(), "unpack it")


def test_long_identifiers_that_the_spreadsheet_has_merged():
    with pytest.warns(UserWarning, match="15 digits"):
        read(workbook(data=[["id", "y"], [10**17, "a"], [10**17 + 1, "b"]]))
