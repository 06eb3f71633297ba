"""A student's handout notebook: writing today's format, and reading either format back."""

import ast
import json
import textwrap
from typing import Any

from crm_nb.worksheets.packing import reading
from crm_nb.worksheets.paper import Paper, set_paper
from crm_nb.worksheets.question import Question

PACKED_LINE = 92  # characters

_INSTRUCTIONS = (
    "# Your worksheet\n\nChoose **Run ▸ Run All Cells**, and your questions appear below. Your "
    "answers are saved as you go, so you can close this notebook and run it again later.\n\n"
    "To hand in, press **Download my work**, and send that file."
)


def handout_notebook(paper: Paper, save: str) -> str:
    """A notebook that carries a paper, and keeps the work on it in the file named `save`."""
    lines = [
        "# This cell holds your questions. Run it, and leave it as it is.",
        "import crm_nb as crm",
        "",
        f"sheet = crm.worksheet({paper.topic!r}, student={paper.student!r}, save={save!r}, "
        "handout=(",
        *(f"    {piece!r}" for piece in textwrap.wrap(paper.packed, PACKED_LINE)),
        "))",
    ]
    code: dict[str, Any] = {"cell_type": "code", "execution_count": None, "outputs": []}
    cells = [
        {"cell_type": "markdown", "source": _INSTRUCTIONS, "metadata": {}},
        code | {"source": "\n".join(lines), "metadata": {"jupyter": {"source_hidden": True}}},
        code | {"source": "sheet", "metadata": {}},
    ]
    notebook = {
        "cells": [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells)],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1) + "\n"


def paper_in_notebook(content: bytes, what: str) -> Paper:
    """The paper that a handout opens with. Its code is parsed, and never run."""
    with reading(what):
        sources = ("".join(cell["source"]) for cell in json.loads(content)["cells"])
        (source,) = (source for source in sources if "sheet = crm.worksheet(" in source)
        call: Any = ast.parse(source).body[1]
        options = {keyword.arg: keyword.value for keyword in call.value.keywords}
        if "handout" in options:
            return Paper.from_packed(ast.literal_eval(options["handout"]))
        unpackings = options["extra"].elts if "extra" in options else []
        extra = [Question.unpack(ast.literal_eval(each.args[0])) for each in unpackings]
        topic, student = ast.literal_eval(call.value.args[0]), ast.literal_eval(options["student"])
        return set_paper(topic, student, extra)
