import contextlib
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from file_helpers import read, refusal, upload, workbook
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from crm_nb import CrmError
from crm_nb.data import parser
from crm_nb.data.reading import read_file, read_table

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


pytestmark = pytest.mark.filterwarnings("error::UserWarning")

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
    "names again": CLEAN.replace("Bâle", "town,pain,dose,n\nBâle"),
    "spaces between cells": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "a note with commas": CLEAN + "\nSource: Bern, Basel, Chur, Zug, Uri, 2020\n",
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
    assert refusal(text, r'column "x".*could be.*decimal=') == [{"decimal": "."}, {"decimal": ","}]
    assert read(text, decimal=".")["x"].tolist() == [point, 7]
    assert read(text, decimal=",")["x"].tolist() == [comma, 7]


def test_marks_that_first_appear_after_the_sample():
    start = "y;x\n" + "a;1\n" * 500
    assert read(start + "b;2,5\n")["x"].iloc[-1] == 2.5
    with pytest.raises(CrmError, match=r"2\.500 could be"):
        read(start + "b;2.500\n")


@pytest.mark.parametrize("stray", ["n/a", "12,5"])
def test_a_stray_cell_keeps_its_column_as_text(stray):
    assert read(f'y,x\na,2.5\nb,3.25\nc,"{stray}"\n')["x"].tolist() == ["2.5", "3.25", stray]


def test_a_stray_cell_stands_out_among_decimal_commas():
    assert read("y;x\na;2,5\nb;3,25\nc;n/a\n")["x"].tolist() == ["2.5", "3.25", "n/a"]


def test_rows_and_columns_that_only_look_like_clutter_are_kept():
    assert read("y,x\nBern,n/a\nChur,2\nZug,3\n")["x"].tolist() == ["n/a", "2", "3"]
    assert len(read("y,x,z\nBern,-,-\nChur,2,1\nZug,3,5\n")) == 3
    assert len(read("y,x\nQ1: pain,1\nQ2: sleep,2\nQ3: mood,\n")) == 3
    assert list(read("pain level\nvery high\nvery low\n")) == ["pain level"]
    assert read("net income\n1 200\n3 400\n")["net income"].tolist() == [1200, 3400]
    assert read("y,n\nnot at all,3\npartly,4\ntotally,7\n")["n"].tolist() == [3, 4, 7]
    assert read("y,x\nlow,1\nhigh,2\nvery high,\n")["y"].iloc[-1] == "very high"
    assert list(read(",y\n0,low\n1,high\n")) == ["column_1", "y"]
    assert list(read("dose,0,1,2\n5,1,2,3\n6,4,5,6\n")) == ["dose", "0", "1", "2"]
    assert read("x\n1,5\n2,5\n")["x"].tolist() == [1.5, 2.5]


def test_options():
    assert read("y,region\na,NA\nb,-9\nc,EU\n", missing=[-9])["region"].isna().tolist() == [0, 1, 0]
    assert read("y,x\nда,1\n".encode("cp1251"), encoding="cp1251")["y"][0] == "да"
    assert list(read("1 2\n3 4\n", sep=" ", header=1)) == ["1", "2"]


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
        (b"\x1f\x8b\x08", {}, "compressed file"),
        (b"PAR1\x15\x04", {}, "Parquet"),
        (b"%PDF-1.7\n", {}, "document"),
        ('[{"y": "a", "x": 1}, {"y": "b", "x": 2}]', {}, "JSON"),
        ("<html>\n<table><tr><td>y</td></tr></table>", {}, "web page"),
        ("y,x\na,1\nb\0,2\n", {}, "line 3 has a NUL"),
        ('y,x\n"a,1\nb,2\n"c,3\nd,4\n', {}, "one cell of what look like 3 rows"),
        ("y,x\na,2,5\nb,3,5\n", {}, "Row 2 has more cells"),
        ("id,x\n1,2,5\n2,3,5\n", {}, "Row 2 has more cells"),
        (CLEAN, {"text": "twon"}, 'Did you mean "town"'),
        (CLEAN, {"skip": [9]}, "the last row is 4"),
        (CLEAN, {"skip": ["2"]}, "row numbers"),
        (CLEAN, {"skip": 2, "keep": 2}, "both have row 2"),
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
    refusal(content, message, **options)


def test_sources_that_are_not_files(tmp_path):
    with pytest.raises(CrmError, match=r"Cannot open.*absent\.csv"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(CrmError, match=r"upload\.value\[0\]"):
        read_table(())


def test_a_reader_that_is_not_installed_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(CrmError, match=r"pip install.*pyreadstat"):
        read(b"$FL2")


PIECES = [*',;\t|"\n\n\r .-', "1", "234", "1e999", "9" * 25, "a", "é", "NA", "Total", "True"]


@seeded
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_file_gives_a_table_or_a_refusal(content):
    with contextlib.suppress(CrmError):
        table = read_file(upload(content)).table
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
    assert_frame_equal(read_file(upload(text.encode(encoding))).table, table)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "dta", "sav"])
def test_missing_codes_apply_in_every_format(suffix, tmp_path):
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


def test_what_was_detected_and_the_spreadsheets_row_numbers():
    text = "Trial 7\n\n" + GERMAN.replace("Genève", '\n"Gen\nève"')
    found = read_file(upload(text.encode("cp1252")), row_numbers=True)
    assert (found.header, found.sep, found.decimal, found.encoding) == (3, ";", ",", "cp1252")
    assert found.table.index.tolist() == [4, 6, 7]
    assert read(text, skip=6)["n"].tolist() == [1200, 4]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_western_letter_in_the_shortest_file(encoding):
    for letter in bytes(range(128, 256)).decode("cp1252", "ignore").replace("\xa0", ""):
        assert list(read(f"{letter};x\n1;2".encode(encoding))) == [letter, "x"]


def test_a_western_letter_at_the_end_of_a_long_file():
    assert read(("y;x\n" + "a;1\n" * 300_000 + "é;2\n").encode("cp1252"))["y"].iloc[-1] == "é"


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le"])
def test_another_encoding_is_offered(encoding):
    assert {"encoding": encoding} in refusal("y,x\nžluťoučký,1\n".encode(encoding), "encoding=")


@pytest.mark.parametrize("digits", [17, 19, 25])
@pytest.mark.parametrize("gap", ["", ",0\n", "\n", "-9,0\n"])
def test_long_identifiers_stay_apart(digits, gap):
    ids = [str(10 ** (digits - 1) + step) for step in range(40)]
    table = read("id,y\n" + gap + "".join(f"{each},1\n" for each in ids), missing={"id": -9})
    assert table["id"].dropna().astype(str).tolist() == ids


def test_leading_zeros_are_kept_where_they_tell_labels_apart():
    assert read("id,month\n007,01\n07,02\n7,11\n").to_dict("list") == {
        "id": ["007", "07", "7"],
        "month": [1, 2, 11],
    }


def test_a_column_kept_as_text():
    table = read("item;x\n1.1;0,5\n1.10;2\n;3\n", text="item")
    assert table["item"].dropna().tolist() == ["1.1", "1.10"]
    assert table["x"].tolist() == [0.5, 2, 3]


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize("filler", [0, 300])
def test_ticked_boxes_are_not_decimals(sep, filler):
    rows = [["ticked", "bmi"], *[["1", "20"]] * filler, ['"1,2"', "22.5"], ['"2,4"', "23"], "34"]
    table = read("\n".join(map(sep.join, rows)))
    assert table[-3:].to_dict("list") == {"ticked": ["1,2", "2,4", "3"], "bmi": [22.5, 23, 4]}


def test_ticked_boxes_with_nothing_to_settle_them():
    text = 'y,ticked\na,"1,2"\nb,3\nc,"2,4"\n'
    assert refusal(text, "list of answers") == [{"decimal": ","}, {"text": ["ticked"]}]
    longer = read("ticked;x\n1,2;0,5\n1,2,4;1\n3;2\n")
    assert longer["ticked"].tolist() == ["1,2", "1,2,4", "3"]


def test_a_file_has_one_decimal_mark():
    text = "a;b\n3,1;22.5\n4,0;23.1\n"
    assert len(refusal(text, "one decimal mark")) == 2
    assert read(text, decimal=".")["a"].tolist() == ["3,1", "4,0"]


def test_a_possible_slip_is_pointed_out():
    text = 'x,y\n2.5,a\n3.25,b\n"1,234",c\n'
    with pytest.warns(UserWarning, match="1,234 could be a slip"):
        assert read(text)["x"].tolist() == ["2.5", "3.25", "1,234"]
    assert read(text, decimal=".")["x"].tolist() == [2.5, 3.25, 1234]


def test_thousands_beside_a_stray_cell_cannot_become_decimals_later():
    assert read("x;z\n1.200;0,5\n35;1\nn/a;2\n")["x"].tolist() == ["1200", "35", "n/a"]


@pytest.mark.parametrize("sep", " \t,;")
def test_r_row_names(sep):
    rows = [['"y"', '"x"'], ['"1"', '"very low"', "0.5"], ['"2"', '"high"', "NA"]]
    table = read("\n".join(map(sep.join, rows)))
    assert list(table) == ["column_1", "y", "x"]
    assert (table["y"].tolist(), table["x"][0]) == (["very low", "high"], 0.5)


def test_r_row_names_without_quotes_are_pointed_out():
    with pytest.warns(UserWarning, match="as R writes"):
        assert read("y\tx\nFiat\tlow\t1\nVolvo\thigh\t2\n")["x"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "headings",
    [
        ["How far?,Your age,Your sex", '"{""Id"":""A""}","{""Id"":""B""}","{""Id"":""C""}"'],
        [",years,"],
        ["-,-,"],
        ["How far?,,Your sex"],
    ],
)
def test_more_heading_rows(headings):
    people = [f"{1 + i % 3},{20 + i * 7 % 41},{'mf'[i % 2]}" for i in range(60)]
    text = "\n".join(["Q1,Q2,Q3", *headings, *people])
    skip, _ = refusal(text, "heading rows")
    assert_frame_equal(read(text, **skip), read("\n".join(["Q1,Q2,Q3", *people])))


@pytest.mark.parametrize(
    "note",
    ["Source: our survey", "* provisional", "Counts are of those who came twice", "Note: a, b"],
)
def test_notes_directly_under_the_table(note):
    with pytest.warns(UserWarning, match=r"Notes under the table.*keep=\[5\]"):
        assert_frame_equal(read(CLEAN + note.replace(", ", ",,")), TABLE)
    assert len(read(CLEAN + note, keep=5)) == 4


def test_a_code_that_was_once_in_single_precision():
    assert read("x\n1.5\n99.900002\n99.91\n", missing={"x": 99.9})["x"].isna().tolist() == [0, 1, 0]


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["a", '"b\n\nc"', "", " d ", "7", "True"]),
            st.sampled_from(["1", "1", "2.5", "", "07", "n/a", "9" * 17, "1,2"]),
        ),
        min_size=2,
        max_size=12,
    ),
    size=st.integers(1, 30),
)
def test_pieces_give_what_the_whole_gives(rows, size):
    def outcome():
        try:
            return read_file(upload("y,x\n" + "\n".join(map(",".join, rows)))).table.to_csv()
        except CrmError as error:
            return str(error)

    whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parser, "PIECE_BYTES", size)
        assert outcome() == whole


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total,,,1239",
        CLEAN + "Source: our survey",
        "y,n\nlow,50\nmid,30\nhigh,20",
        'x,y\n2.5,a\n3.25,b\n"1,234",c',
    ],
)
def test_the_remedies_of_a_notice_end_it(text):
    found = read_file(upload(text))
    assert len(found.notices) == 1
    assert found.remedies
    for remedy in found.remedies:
        assert read_file(upload(text), **remedy.options).notices == ()


def test_years_as_names_are_not_one_decimal():
    table = read_table({"content": b"2019,2020\n1,2\n3,5\n"}, header=1)
    assert table.to_dict("list") == {"2019": [1, 3], "2020": [2, 5]}
