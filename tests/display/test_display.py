import io
import re
import sys

import gallery
import numpy as np
import pandas as pd
import pytest

import crm_nb as crm
from crm_nb.display.table import Table
from crm_nb.display.text import number, percent, probability, short


@pytest.mark.parametrize(
    ("value", "text"),
    [(1e-9, "1.00e-09"), (-2e-16, "0.0000"), (0.03125, "0.0313"), (np.inf, "inf"), (np.nan, "–")],
)
def test_numbers(value, text):
    assert number(value) == number(np.nextafter(value, 0) if np.isfinite(value) else value) == text


def test_only_certainty_reads_as_certain():
    assert [short(p) for p in (0, 1e-7, 1 - 1e-7, 1)] == ["0", "1.0e-07", ">0.9999", "1"]
    assert [percent(p) for p in (0, 1e-7, 1 - 1e-7, 1)] == ["0%", "<0.1%", ">99.9%", "100%"]
    assert probability(1 - 1e-16) == "1.0000"


def test_a_standard_error_tells_tiny_estimates_from_noise():
    frame = pd.DataFrame({"estimate": [2e-18, 3e-11], "se": [1e-19, 0.2]})
    assert repr(Table(frame, title="T")).split()[3:] == ["2.00e-18", "1.00e-19", "0.0000", "0.2000"]


def test_a_table_of_your_own_takes_any_frame():
    frame = pd.DataFrame({"se": ["(0.02)"], ("a", 1): pd.array([None], "Int64")})
    assert repr(Table(frame, title="T", notes="A note.")).splitlines()[1:] == [
        "    se  ('a', 1)",
        "(0.02)",
        "A note.",
    ]
    with pytest.raises(crm.CrmError, match="got a Series"):
        Table(frame["se"], title="T")


def test_text_is_escaped_everywhere():
    label = "<b> & $5_%"
    frame = pd.DataFrame({label: [label]})
    table = Table(frame, title=label, sections=[label], notes=[label])
    assert table.to_html().count("&lt;b&gt; &amp; <span>$</span>5_%") == 5
    assert table.to_latex().count(r"\textless{}b\textgreater{} \& \$5\_\%") == 5
    assert repr(table).count(label) == 5


def test_sections_group_rows_and_sentences_wrap():
    frame = pd.DataFrame({"n": [1, 2, 3], "Reading": ["word " * 40] * 3})
    lines = repr(Table(frame, title="T", sections=["first", "first", "second"])).splitlines()
    assert (lines.count("first"), lines.count("second")) == (1, 1)
    assert max(map(len, lines)) <= 96


def test_long_tables_are_elided_only_on_display():
    table = Table(pd.DataFrame({"n": range(1000)}), title="T")
    assert "Showing 30 of 1,000 rows" in repr(table)
    assert "<td>500</td>" in table.to_html()
    assert "<td>500</td>" not in table._repr_html_()


def test_shown_waits_for_display_and_the_frame_is_a_copy():
    calls, frame = [], pd.DataFrame({"n": [1]})
    table = Table(frame, title="T", shown=lambda: calls.append(1) or frame)
    copy = table.to_frame()
    copy.loc[0, "n"] = 2
    assert not calls
    assert repr(table).split() == ["T", "n", "1"]


def test_a_table_shows_row_labels():
    assert "age" in repr(Table(pd.DataFrame({1: [0.5]}, index=["age"]), title="Slopes"))


def test_two_levels_of_columns_make_two_rows_of_headers():
    columns = pd.MultiIndex.from_product([["Base", "A longer name"], ["b", "se"]])
    table = Table(pd.DataFrame([[1, 2, 3, 4]], ["age"], columns), title="T")
    assert repr(table).splitlines()[1:] == [
        "     -Base  A longer name",
        "     b  se          b  se",
        "age  1   2          3   4",
    ]
    assert table.to_html().count('colspan="2"') == 2


def test_headers_wrap_where_a_printed_table_would_be_too_wide():
    frame = pd.DataFrame({f"Gate {gate} (beyond high school)": [gate] for gate in range(6)})
    lines = repr(Table(frame, title="T")).splitlines()
    assert [line.split()[-1] for line in lines[1:]] == ["5", "(beyond", "high", "school)", "5"]
    assert max(map(len, lines)) <= 96


def test_a_sentence_about_numbers_is_not_a_number():
    sentence = "Going from 1 to 2 goes with " + "much " * 30
    assert max(map(len, repr(Table(pd.DataFrame({"a": [sentence]}), title="T")).split("\n"))) <= 96


def test_bare_html_keeps_title_sections_and_cells_apart():
    frame = pd.DataFrame({"top": [60], "bottom": [-100]})
    markup = Table(frame, title="T", sections=["S"], notes=["a", "b"]).to_html()
    bare = re.sub(r"\n|</?(span|b)>", "", re.sub(r' style="[^"]*"', "", markup))
    assert re.findall(r">([^<]+)<", bare) == ["T", "top", "bottom", "S", "60", "−100", "a", "b"]


def test_our_own_characters_print_as_ascii():
    for name, display in (
        gallery.tables(False) | gallery.survival_tables() | gallery.calculations(False)
    ).items():
        assert repr(display).isascii(), name


@pytest.mark.parametrize(
    ("encoding", "printed"),
    [
        ("utf-8", "18–24 é 大"),
        ("cp1252", r"18–24 é \u5927"),
        ("cp437", r"18\u201324 é \u5927"),
        ("ascii", r"18\u201324 \xe9 \u5927"),
    ],
)
def test_labels_are_escaped_only_where_the_console_lacks_them(encoding, printed, monkeypatch):
    label, console = "18–24 é 大", io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", console)
    print(Table(pd.DataFrame({label: [label]}), title=label, sections=[label], notes=[label]))
    console.seek(0)
    assert console.read().count(printed) == 5


def test_teaching_and_data_displays_print_as_ascii():
    sheets = [crm.worksheet(topic) for topic in ("gates", "effects", "diagrams")]
    verdicts = [sheets[0].check(1, answer) for answer in ([0.8, 0.625, 0.4], [0.2, 0.375, 0.6])]
    gates = crm.Gates.from_counts([40, 30, 30])
    others = [gates.diagram(level="B"), crm.explore(gates), crm.datasets.describe("mice")]
    assert [text for text in map(repr, sheets + verdicts + others) if not text.isascii()] == []
