"""LaTeX output is compiled in an article with no packages, and the PDF is read back."""

import os
import random
import re
import shutil
import string
import subprocess
import unicodedata

import gallery
import pandas as pd
import pytest

from crm_nb import CrmError, Table
from crm_nb.display.latex import ENGINE_COMMENT
from crm_nb.display.tex_characters import needs_unicode_engine
from crm_nb.display.text import latex_text


def require(what, present):
    if not present:
        stop = pytest.fail if os.environ.get("CRM_NB_REQUIRE_LATEX") == "1" else pytest.skip
        stop(f"This needs {what}.")


@pytest.fixture
def typeset(tmp_path):
    """Compiles named pieces, and gives the PDF's text. Anything lost or too large fails."""
    require("pdflatex and pdftotext", shutil.which("pdflatex") and shutil.which("pdftotext"))

    def run(pieces, options="10pt", preamble="", engine="pdflatex"):
        body = "".join(f"\\typeout{{PIECE {name}}}\n{tex}\n\n" for name, tex in pieces.items())
        source = rf"\documentclass[{options}]{{article}}{preamble}\begin{{document}}"
        (tmp_path / "a.tex").write_text(f"{source}\n{body}\\end{{document}}", encoding="utf-8")
        command = [engine, "-interaction=batchmode", "-halt-on-error", "a.tex"]
        status = subprocess.run(command, cwd=tmp_path, capture_output=True).returncode
        faults, piece = [], ""
        for line in (tmp_path / "a.log").read_text("utf-8", errors="replace").splitlines():
            piece = line if line.startswith("PIECE") else piece
            faults += [f"{piece}: {line}"] if re.match("!|Overfull|Missing char", line) else []
        assert (status, faults) == (0, [])
        text = subprocess.check_output(["pdftotext", "-layout", "a.pdf", "-"], cwd=tmp_path)
        return text.decode()

    return run


def latex_of(displays):
    return {name: display.to_latex() for name, display in displays.items()}


@pytest.mark.parametrize("size", ["10pt", "11pt", "12pt"])
def test_every_table_fits_a_plain_article(typeset, size):
    assert "Odds ratios for continuing" in typeset(latex_of(gallery.every_table()), size)


@pytest.mark.parametrize("awkward", [False, True])
def test_every_calculation_fits_a_plain_article(typeset, awkward):
    assert "Gate 11" in typeset(latex_of(gallery.calculations(awkward)))


@pytest.mark.parametrize("name", ["long", "wide", "two levels", "many sections"])
def test_a_table_in_pieces_loses_no_number(typeset, name):
    table = gallery.extremes()[name]
    numbers = re.compile(r"-?\d\.\d{3,}")
    printed = typeset({name: table.to_latex()}).replace("−", "-")
    shown = table.to_html().replace("−", "-")
    assert sorted(numbers.findall(printed)) == sorted(numbers.findall(shown))
    assert "Continued" in printed


def test_headers_repeat_on_every_page(typeset):
    pages = typeset({"long": gallery.extremes()["long"].to_latex()}).strip("\f").split("\f")
    assert len(pages) > 5
    assert all(re.search(r"row +value", page) for page in pages)


def test_a_table_follows_the_width_that_it_is_given(typeset):
    wide = gallery.extremes()["wide"]
    assert wide.to_latex(width=24).count("Continued") < wide.to_latex().count("Continued")
    narrow = {name: table.to_latex(width=7.6) for name, table in gallery.tables(False).items()}
    typeset(narrow, preamble=r"\setlength{\textwidth}{7.6cm}")
    with pytest.raises(CrmError, match="centimetres"):
        wide.to_latex(width=345)


def test_a_table_goes_in_a_float_with_a_caption(typeset):
    latex = gallery.tables(False)["summary"].to_latex()
    assert "Table 1" in typeset({"float": rf"\begin{{table}}\caption{{C}}{latex}\end{{table}}"})


def test_labels_print_as_typed(typeset):
    label = r'[a] <b> & "c" 5% #1 {x} $2 \input |y| a--b *'
    assert label in typeset(latex_of({"": Table(pd.DataFrame({"a": [label]}), title="T")}))


def test_subscripts_and_signs_are_kept(typeset):
    text = typeset({"signs": latex_text("L₀ − L₁ ≥ βx² ≈ c₂ × 3")})
    assert "".join(text.split()).startswith("L0−L1≥βx2≈c2×3")


def test_whatever_claims_to_suit_pdflatex_does(typeset):
    characters = [chr(code) for code in range(0x2800) if unicodedata.category(chr(code)) != "Mn"]
    spelled = {ord(character): latex_text(f"a{character}a") for character in characters}
    suited = {code: tex for code, tex in spelled.items() if not needs_unicode_engine(tex)}
    assert set(map(ord, "ąðő«€°±β₁²✓…")) < set(suited)
    typeset(suited)


@pytest.mark.parametrize("label", ["大学", "высшее", "Λύκειο", "đại học"])
def test_other_scripts_name_the_engine_that_they_need(label):
    latex = Table(pd.DataFrame({"level": [label]}), title="T").to_latex()
    assert latex.startswith(ENGINE_COMMENT)
    assert label[1:] in latex
    assert "xelatex" not in gallery.tables(True)["summary"].to_latex()


def test_other_scripts_compile_as_the_manual_says(typeset):
    for needed in ("luaotfload.sty", "fontspec.sty"):
        require(needed, subprocess.run(["kpsewhich", needed], capture_output=True).stdout)
    table = Table(pd.DataFrame({"уровень": ["высшее", "Λύκειο", *gallery.AWKWARD]}), title="T")
    preamble = r"\usepackage{fontspec}\setmainfont{Liberation Serif}"
    text = typeset(latex_of({"scripts": table}), preamble=preamble, engine="lualatex")
    assert all(word in text for word in ("высшее", "Λύκειο", "<5%", "65 -- it"))


def test_random_tables_fit(typeset):
    rng = random.Random(0)
    alphabets = [string.ascii_lowercase, string.ascii_uppercase, string.punctuation, "é€Łß≥₁«ąŒ—‰"]

    def text():
        lengths = rng.choices([1, 3, 5, 8, 12, 25], k=rng.choice([1, 1, 2, 4, 10]))
        return " ".join("".join(rng.choices(rng.choice(alphabets), k=k)) for k in lengths)

    def column(rows):
        scale = 10.0 ** rng.randint(-6, 8)
        cell = text if rng.random() < 0.25 else lambda: rng.gauss(0, scale)
        return [cell() for _ in range(rows)]

    tables = {}
    for number in range(30):
        rows, spanners = rng.choice([1, 4, 40]), ["", text(), text()][: rng.randint(1, 3)]
        names = [(spanner, text()) for spanner in spanners for _ in range(rng.randint(1, 4))]
        frame = pd.DataFrame({name: column(rows) for name in names})
        tables[number] = Table(frame, title=text(), sections=[text()] * rows, notes=[text()])
    assert typeset(latex_of(tables), "12pt").count("\f") > 10
