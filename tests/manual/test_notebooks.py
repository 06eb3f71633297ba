"""nbval runs the notebooks. These tests show that it has something to compare, and can fail."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from crm_nb import CrmError
from crm_nb.data.printed import check_printed

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def links(path):
    prose = (cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    return set(re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))(?:#[\w-]+)?\)", "\n".join(prose)))


def python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace")


@every_notebook
def test_nbval_skips_no_cell(path):
    cells = code_cells(nbformat.read(path, 4))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any(cell.outputs for cell in cells)
    for cell in cells:
        assert not re.search("NBVAL_|PYTEST_VALIDATE", cell.source)
        assert not re.search("nbval|raises|pytest", " ".join(cell.metadata.get("tags", [])))


@every_notebook
def test_stored_outputs_need_no_kernel(path):
    notebook = nbformat.read(path, 4)
    assert "widgets" not in notebook.metadata
    for cell in code_cells(notebook):
        assert "execution" not in cell.metadata
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            assert not any("widget" in kind for kind in output.get("data", {}))


@every_notebook
def test_links_lead_somewhere(path):
    assert [link for link in links(path) if not (FOLDER / link).exists()] == []


def test_start_page_opens_with_a_diagram_and_links_to_every_notebook():
    start = FOLDER / "00-start.ipynb"
    first = code_cells(nbformat.read(start, 4))[0]
    assert "image/svg+xml" in first.outputs[0].data["text/html"]
    assert links(start) >= {path.name for path in NOTEBOOKS if path != start}


def test_nbval_fails_on_a_wrong_number_and_not_on_the_last_bit(tmp_path):
    notebook = nbformat.read(FOLDER / "03-logits-to-predictions.ipynb", 4)
    cells = code_cells(notebook)
    wrong = next(at for at, cell in enumerate(cells) if "crm.explore" in cell.source)
    snapshot = cells[wrong].outputs[-1].data
    snapshot["text/html"] = snapshot["text/html"].replace("0.1918", "0.1919")
    for stored in ("0.3", "0.29999999999999993", "0.30000001"):
        result = new_output("execute_result", {"text/plain": stored}, execution_count=1)
        notebook.cells.append(new_code_cell("0.1 + 0.2", execution_count=1, outputs=[result]))
    nbformat.write(notebook, tmp_path / "altered.ipynb")
    shutil.copy(FOLDER / "conftest.py", tmp_path)
    options = ["-c", ROOT / "pyproject.toml", "--rootdir", tmp_path, "--confcutdir", tmp_path]
    run = python("-m", "pytest", *options, "altered.ipynb", cwd=tmp_path)
    failed = re.findall(r"^FAILED \S+::Cell (\d+)", run.stdout, re.MULTILINE)
    assert failed == [str(wrong), str(len(cells) + 2)], run.stdout


def test_refresh_stores_the_same_file_twice(tmp_path):
    path = tmp_path / "slider.ipynb"
    slider = new_code_cell("import ipywidgets\nipywidgets.IntSlider(7)")
    nbformat.write(new_notebook(cells=[slider]), path)
    stored = []
    for _ in range(2):
        run = python(ROOT / "run.py", "refresh", "--current-env", path.name, cwd=tmp_path)
        assert run.returncode == 0, run.stderr
        stored.append(path.read_bytes())
    assert stored[0] == stored[1]
    assert nbformat.read(path, 4).cells[0].outputs[0].data == {"text/plain": "IntSlider(value=7)"}
    test_stored_outputs_need_no_kernel(path)


@pytest.mark.parametrize(
    "computed, printed",
    [(0.19186, "0.1918"), (0.19181, 0.1918), (float("nan"), "0.5"), ([1, 2], [1]), (0.5, "1/2")],
)
def test_the_check_of_printed_numbers_can_fail(computed, printed):
    with pytest.raises(CrmError):
        check_printed({"p": (computed, printed)})


def test_the_check_of_printed_numbers_shows_both_sides():
    shown = repr(check_printed({"p": ([0.191814, 1 / 3], ["0.1918", 1 / 3])}))
    assert re.search(r"p +0\.191814 +0\.1918 +\[ok\] to 4 decimals", shown)
    assert re.search(r"0\.333333 +0\.333333 +\[ok\] exactly", shown)
