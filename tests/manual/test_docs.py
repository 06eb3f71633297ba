"""The manual's examples run, its links lead somewhere, and it covers the public names."""

import re
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import crm_nb as crm

ROOT = Path(__file__).parents[2]
PAGES = {p: p.read_text(encoding="utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
WITH_CODE = sorted(page for page, text in PAGES.items() if "```python" in text)


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    scope = {}
    blocks = re.findall(r"^```python\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)
    for block in blocks:
        exec(compile(block, page.name, "exec"), scope)
    pyplot.close("all")
    assert len(blocks) == PAGES[page].count("```python")


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_api_page_lists_every_public_name():
    text = PAGES[ROOT / "docs" / "api.md"]
    members = [name for kind in (crm.Gates, crm.Model, crm.Fit) for name in dir(kind)]
    names = [name for name in [*crm.__all__, *members] if not name.startswith("_")]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []


def test_the_readme_picture_is_what_the_library_draws(tmp_path):
    people = {"none": 40, "secondary": 30, "bachelor": 20, "graduate": 10}
    crm.Gates.from_counts(people).diagram().save(drawn := tmp_path / "gates.svg")
    assert drawn.read_text("utf-8") == (ROOT / "docs" / "gates.svg").read_text("utf-8")
