import contextlib
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from crm_nb import CrmError
from crm_nb.data.reading import read_table

CLEAN = "town,pain,dose,n\nZürich,None,0.5,1200\nGenève,Mild,1.25,35\nBâle,Severe,,4\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
TABLE = pd.DataFrame(
    {
        "town": ["Zürich", "Genève", "Bâle"],
        "pain": ["None", "Mild", "Severe"],
        "dose": [0.5, 1.25, np.nan],
        "n": [1200, 35, 4],
    }
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def read(content, **options):
    raw = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(raw), **options)


def workbook(**sheets):
    file, book = io.BytesIO(), openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(file)
    return file.getvalue()


SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1.25", '"1,25"'),
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "titles with commas": "Trial 7, wave 2\nBern, 2020\n\n" + GERMAN,
    "wide title": "Exported,today,by us\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\nGen", "\n\n,,,\n  \nGen") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "missing as R writes it": CLEAN.replace(",,", ",NA,"),
    "total": CLEAN + "Total,,,1239\n",
    "notes": CLEAN + "\nSource: our own survey\n",
    "excel": workbook(data=[list(TABLE), *TABLE.to_numpy()], notes=[["Read me"], ["Draft"]]),
    "excel with a title": workbook(
        data=[[None, "Trial 7"], [], *([None, *line.split(";")] for line in GERMAN.splitlines())]
    ),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(form):
    assert_frame_equal(read(SAME_TABLE[form]), TABLE)


def test_paths_and_uploads(tmp_path):
    path = tmp_path / "my file (2).CSV"
    path.write_bytes(CLEAN.encode())
    upload = {"name": path.name, "content": memoryview(CLEAN.encode())}
    for source in (path, str(path), upload):
        assert_frame_equal(read_table(source), TABLE)


@pytest.mark.parametrize(
    "text, point, comma",
    [('y,x\na,"1,234"\nb,7\n', 1234, 1.234), ("y;x\na;1.200\nb;7\n", 1.2, 1200)],
)
def test_a_doubtful_mark_is_asked_about(text, point, comma):
    with pytest.raises(CrmError, match=r'column "x".*could be.*decimal='):
        read(text)
    assert read(text, decimal=".")["x"].tolist() == [point, 7]
    assert read(text, decimal=",")["x"].tolist() == [comma, 7]


def test_marks_that_first_appear_after_the_sample():
    start = "y;x\n" + "a;1\n" * 500
    assert read(start + "b;2,5\n")["x"].iloc[-1] == 2.5
    with pytest.raises(CrmError, match=r"2\.500 could be"):
        read(start + "b;2.500\n")


@pytest.mark.parametrize("stray", ["n/a", "12,5", "1,234"])
def test_a_stray_cell_keeps_its_column_as_text(stray):
    assert read(f'y,x\na,2.5\nb,3.25\nc,"{stray}"\n')["x"].tolist() == ["2.5", "3.25", stray]


def test_a_stray_cell_stands_out_among_decimal_commas():
    assert read("y;x\na;2,5\nb;3,25\nc;n/a\n")["x"].tolist() == ["2.5", "3.25", "n/a"]


def test_rows_and_columns_that_only_look_like_clutter_are_kept():
    assert read("y,n\npartial,3\nnone,4\ntotal,9\n")["n"].tolist() == [3, 4, 9]
    assert read("y,n\nnot at all,3\npartly,4\ntotally,7\n")["n"].tolist() == [3, 4, 7]
    assert read("y,x\nlow,1\nhigh,2\nvery high,\n")["y"].iloc[-1] == "very high"
    assert list(read(",y\n0,low\n1,high\n")) == ["column_1", "y"]
    assert list(read("dose,0,1,2\n5,1,2,3\n6,4,5,6\n")) == ["dose", "0", "1", "2"]
    assert read("x\n1,5\n2,5\n")["x"].tolist() == [1.5, 2.5]


def test_options():
    assert read("y,region\na,NA\nb,-9\nc,EU\n", missing=[-9])["region"].isna().tolist() == [0, 1, 0]
    assert read("y,x\nда,1\n".encode("cp1251"), encoding="cp1251")["y"][0] == "да"
    assert list(read("1 2\n3 4\n", sep=" ", header=1)) == ["1", "2"]
    two_tables = workbook(men=[["y", "x"], ["a", 1]], women=[["y", "x"], ["a", 2]])
    assert read(two_tables, sheet="women")["x"][0] == 2
    with pytest.raises(CrmError, match=r'"men", "women".*sheet='):
        read(two_tables)


@pytest.mark.parametrize(
    "content, options, message",
    [
        ("", {}, "empty"),
        ("y,x\n", {}, "no rows of data"),
        ("1,2\n3,4\n", {}, "numbers where the column names"),
        ("y,x,x \na,1,2\n", {}, 'called "x"'),
        ("y,x\na,1\nb,2,5\n", {}, "Row 3 has more cells"),
        ("Title\ny,x\n" + "a,1\n" * 300 + "b,2,5\n", {}, "Row 303 has more"),
        ('y,x\na,1\n"b,2\nc,3\n', {}, "quotation mark"),
        (b"\x89PNG\r\n\x1a\n\0\0", {}, "Save it as CSV"),
        (b"PK\x03\x04 cut short", {}, "not a readable Excel"),
        (b"$FL2 cut short", {}, "not a readable SPSS"),
        (CLEAN, {"encoding": "ascii"}, "encoding="),
        (CLEAN, {"header": 9}, "Row 9 is empty"),
        (CLEAN, {"header": 0}, "counted from 1"),
        (CLEAN, {"sep": "tab"}, "one character"),
        (CLEAN, {"decimal": "comma"}, "no decimal mark"),
    ],
    ids=lambda value: repr(value)[:25],
)
def test_refusals_name_the_cause(content, options, message):
    with pytest.raises(CrmError, match=message):
        read(content, **options)


def test_sources_that_are_not_files(tmp_path):
    with pytest.raises(CrmError, match=r"Cannot open.*absent\.csv"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(CrmError, match=r"upload\.value\[0\]"):
        read_table(())


def test_a_reader_that_is_not_installed_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(CrmError, match=r"pip install.*pyreadstat"):
        read(b"$FL2")


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels(suffix, tmp_path):
    codes = pd.DataFrame(
        {
            "pain": [4, 1, 2, np.nan] * 5,
            "agree": [1, 2, 3, 3] * 5,
            "twice": [1, 2, 1, 2] * 5,
            "income": [-9, *range(19)],
            "age": range(20, 40),
        }
    )
    meanings = {
        "pain": {1: "None", 2: "Mild", 3: "Bad", 4: "Awful", 9: "Refused"},
        "agree": {1: "no", 3: "yes"},
        "twice": {1: "other", 2: "other"},
        "income": {-9: "Refused"},
        "age": {99: "Refused"},
    }
    path = tmp_path / f"survey.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(codes, str(path), variable_value_labels=meanings)
    table = read_table(path)
    assert table["pain"].cat.ordered
    assert list(table["pain"].cat.categories) == ["None", "Mild", "Bad", "Awful"]
    assert table["pain"].cat.codes[:4].tolist() == [3, 0, 1, -1]
    assert list(table["agree"].cat.categories) == ["no", "2", "yes"]
    assert list(table["twice"].cat.categories) == ["other (1)", "other (2)"]
    assert table["income"][:2].tolist() == ["Refused", "0"]
    assert table["age"].tolist() == list(range(20, 40))
    assert_frame_equal(read_table(path, labels=False), codes, check_dtype=False)


PIECES = [*',;\t|"\n\n\r .-', "1", "234", "1e999", "9" * 25, "a", "é", "NA", "Total", "True"]


@seeded
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_file_gives_a_table_or_a_refusal(content):
    with contextlib.suppress(CrmError):
        table = read(content)
        assert len(table) > 0
        assert table.columns.is_unique


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["None", "très bien", 'a "b"', "yes, often", "x;y"]),
            st.integers(-(10**6), 10**6).map(lambda hundredths: hundredths / 100),
            st.integers(0, 10**9),
        ),
        min_size=1,
        max_size=8,
    ),
    sep=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Survey\n", "Survey, wave 2\n\n"]),
)
def test_a_written_table_is_read_back(rows, sep, decimal, encoding, title):
    table = pd.DataFrame(rows, columns=["y", "x", "n"])
    text = title + table.to_csv(sep=sep, decimal=decimal, index=False)
    assert_frame_equal(read(text.encode(encoding)), table)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "dta", "sav"])
def test_missing_codes_apply_in_every_format(suffix, tmp_path):
    import pyreadstat

    table, path = pd.DataFrame({"y": [1, 2, 9, 2], "x": [5, -9, 7, 9]}), tmp_path / f"t.{suffix}"
    meanings = {"y": {1: "low", 2: "high", 9: "Refused"}}
    if suffix in ("dta", "sav"):
        getattr(pyreadstat, f"write_{suffix}")(table, str(path), variable_value_labels=meanings)
        labelled = read_table(path, missing=["Refused"])["y"]
        assert list(labelled.cat.categories) == ["low", "high"]
        assert read_table(path, labels=[])["y"].tolist() == [1, 2, 9, 2]
    else:
        (table.to_csv if suffix == "csv" else table.to_excel)(path, index=False)
    assert read_table(path, missing=[-9, "9"]).isna().sum().tolist() == [1, 2]
    assert read_table(path, missing={"y": 9, "x": [-9]})["x"].dropna().tolist() == [5, 7, 9]
    with pytest.raises(CrmError, match='no column "z"'):
        read_table(path, missing={"z": [9]})


def test_a_missing_word_in_one_column_leaves_it_numeric(tmp_path):
    (path := tmp_path / "t.csv").write_text("x;g\n1,5;k.A.\nk.A.;b\n-9,0;b\n2,5;c\n")
    table = read_table(path, missing={"x": ["k.A.", -9]})
    assert (table["x"].dropna().tolist(), table["g"][0]) == ([1.5, 2.5], "k.A.")
