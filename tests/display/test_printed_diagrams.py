"""Diagrams and explorers' snapshots are compiled by LaTeX, and the PDF is read back."""

import shutil
import subprocess

import pytest
from test_latex import require, typeset  # noqa: F401

import crm_nb as crm

LABELS = ["<none", "50% & c₁", "$5_a #2", "graduate"]


@pytest.fixture
def with_pgf(typeset):  # noqa: F811
    found = shutil.which("kpsewhich") and subprocess.getoutput("kpsewhich pgf.sty")
    require("LaTeX's pgf package", found)
    return lambda pieces: typeset(pieces, preamble=r"\usepackage{pgf}")


def test_diagrams_fit_the_page_and_keep_their_words(with_pgf):
    gates = crm.Gates.from_counts([40, 30, 0, 10], LABELS)
    tall = crm.Gates.from_counts([1] * 24)
    diagrams = {
        "path": gates.diagram(level=LABELS[1]),
        "tall": tall.diagram(compare=dict.fromkeys("abcd", tall)),
        "long": crm.Gates.from_stop_probs([0.01] * 499).diagram(gate=7),
    }
    text = " ".join(with_pgf({name: d.to_latex() for name, d in diagrams.items()}).split())
    for words in ("40 of 80", "37.5%", "<none", "then stop at gate 2", "At risk at gate 7"):
        assert words in text


def test_a_snapshot_prints_its_picture_and_its_table(with_pgf):
    mice = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    explorers = [crm.explore(mice), crm.explore(mice, "by hand"), crm.explore(mice.at(), "sample")]
    pieces = {type(each).__name__: each._repr_mimebundle_()["text/latex"] for each in explorers}
    text = " ".join(with_pgf(pieces).split())
    for words in ("95% intervals", "Orange is your model", "Estimates from repeated samples"):
        assert words in text
