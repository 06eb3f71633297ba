"""Runs a script, and keeps what it gave: to show, to download, and as a notebook."""

import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from crm_nb.display.progress import Reporter
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit
from crm_nb.fitting.summary import sample_notes
from crm_nb.widgets.workbench.script import IMPORT, Output, Script, literal

# The name goes in code and never in Markdown, where it could be taken for a link or HTML.
_INTRODUCTION = """\
# An analysis from the workbench

Put this notebook in the same folder as the data file named below, and choose \
**Run ▸ Run All Cells**. It needs the Python package `crm_nb`."""
_CHECK = """\
from hashlib import sha256
from pathlib import Path

analysed = "{sha256}"
if sha256(Path({name}).read_bytes()).hexdigest() != analysed:
    print("This is not the file that was analysed, so the results may differ.")"""


@dataclass(frozen=True)
class Results:
    """`shown` has each output that could be made, and `refused` why each other could not."""

    script: Script
    source: str
    sha256: str  # of the file; empty for a bundled set
    fit: Fit
    shown: dict[Output, Any]
    refused: dict[Output, CrmError]
    warnings: tuple[str, ...]

    @cached_property
    def html(self) -> dict[Output, str]:
        return {output: display._repr_html_() for output, display in self.shown.items()}

    @cached_property
    def who(self) -> str:
        """Who was fitted and who was dropped, in the summary's words."""
        return " ".join(sample_notes(self.fit.solution.problem))

    @cached_property
    def code(self) -> str:
        """The whole analysis, for one cell or a script."""
        imports = f"from IPython.display import display\n\n{IMPORT}"
        outputs = [f"{output.variable} = {output.expression}" for output in self.shown]
        outputs.append(f"display({', '.join(output.variable for output in self.shown)})")
        return "\n\n".join([imports, self.script.loading, self.script.fitting, "\n".join(outputs)])

    def file_name(self, what: str, suffix: str) -> str:
        return f"{Path(self.source).stem}-{what}{suffix}"

    def download(self, variable: str, suffix: str) -> tuple[str, bytes]:
        (display,) = (self.shown[output] for output in self.shown if output.variable == variable)
        with TemporaryDirectory() as folder:
            display.save(path := Path(folder, f"download{suffix}"))
            return self.file_name(variable, suffix), path.read_bytes()

    def notebook(self) -> tuple[str, bytes]:
        """A notebook that repeats the analysis when it is run beside its data."""
        cells = [("markdown", _INTRODUCTION), ("code", f"{IMPORT}\n\n{self.script.loading}")]
        if self.sha256:
            cells.append(("code", _CHECK.format(sha256=self.sha256, name=literal(self.source))))
        cells += [("markdown", "## Model"), ("code", self.script.fitting)]
        for output in self.shown:
            code = f"{output.variable} = {output.expression}\n{output.variable}"
            cells += [("markdown", f"## {output.heading}"), ("code", code)]
        notebook = {
            "cells": [_cell(number, *cell) for number, cell in enumerate(cells)],
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        return self.file_name("analysis", ".ipynb"), json.dumps(notebook, indent=1).encode()


def _cell(number: int, kind: str, source: str) -> dict[str, Any]:
    cell = {"cell_type": kind, "id": f"cell-{number}", "metadata": {}, "source": source}
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell


def run(script: Script, data: pd.DataFrame, source: str, sha256: str, say: Reporter) -> Results:
    """Run a script on the table that its first line would load."""
    scope: dict[str, Any] = {"data": data.copy(deep=False)}
    shown, refused = {}, {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        say("Fitting", None)
        exec(f"{IMPORT}\n{script.fitting}", scope)
        for done, output in enumerate(script.outputs, 1):
            say(f"Fitted. Next: {output.heading.lower()}", done / (len(script.outputs) + 1))
            try:
                shown[output] = eval(output.expression, scope)
            except CrmError as error:
                refused[output] = error
    said = dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning))
    return Results(script, source, sha256, scope["fit"], shown, refused, tuple(said))
