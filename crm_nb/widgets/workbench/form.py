"""`workbench`: the form itself."""

from pathlib import Path

import pandas as pd

from crm_nb.display.files import FilePath, file_path
from crm_nb.display.table import html_note
from crm_nb.display.text import paragraph
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit
from crm_nb.widgets.form import Form
from crm_nb.widgets.page import Content
from crm_nb.widgets.workbench.data_step import DataStep
from crm_nb.widgets.workbench.model_step import ModelStep
from crm_nb.widgets.workbench.outcome_step import OutcomeStep
from crm_nb.widgets.workbench.results import Results
from crm_nb.widgets.workbench.results_step import ResultsStep, out_of_date
from crm_nb.widgets.workbench.study import Study

INVITATION = (
    "Run this cell to open the workbench: choose your data, put the outcome's levels in order, "
    "choose the event and covariates, and press Fit."
)
SNAPSHOT = "These are the results last made here. Run this cell to get the form back."


def workbench(save: FilePath | None = "workbench.json") -> "Workbench":
    """A form for fitting a file or a bundled set, with results and code to download.

    Choices are kept in the file `save`, and come back from it; None keeps them only in memory.
    After a fit, the result is in `.fit` and the code in `.code`.

    >>> bench = workbench(save=None)
    >>> bench.enter({"source": ("mice", True)})
    >>> bench.enter({"event": "stop", "covariates": ["conc"]})
    >>> bench.press("fit")
    >>> bench.fit.n
    1435
    """
    return Workbench(Path.cwd(), None if save is None else file_path(save).absolute())


class Workbench(Form):
    """`fit` and `code` are None and empty until a fit, and whenever that is out of date."""

    def __init__(self, folder: Path, save: Path | None) -> None:
        self._is_drawn = False
        self.study = Study(folder, save, self.say)
        self.study.update()
        self._drawn_from = self.study.choices
        steps = (DataStep, OutcomeStep, ModelStep, ResultsStep)
        self._steps = [step(self, self.study) for step in steps]
        super().__init__()
        self._is_drawn = True

    @property
    def data(self) -> pd.DataFrame:
        """The table as it was read."""
        return pd.DataFrame() if self.study.table is None else self.study.table.frame.copy()

    @property
    def fit(self) -> Fit | None:
        return results.fit if (results := self._current_results()) else None

    @property
    def code(self) -> str:
        return results.code if (results := self._current_results()) else ""

    def parts(self) -> list[Content]:
        return [step.draw() for step in self._steps]

    def changed(self, names: list[str]) -> None:
        setters = {name: setter for step in self._steps for name, setter in step.setters.items()}
        for name in filter(setters.__contains__, names):
            try:
                setters[name](self.values[name])
            except CrmError as error:  # the text stays in its box, with the message beside it
                self.typed[name], self.problems[name] = self.values[name], str(error)

    def refresh(self) -> None:
        self.study.update()
        if self._drawn_from is not self.study.choices:
            self._drawn_from = self.study.choices
            self.typed.clear()
            self.problems.clear()
        super().refresh()

    def snapshot(self) -> tuple[str, str]:
        """The results, and none of the data's rows, since a saved notebook may be passed on."""
        if (results := self.study.results) is None:
            return html_note(INVITATION), paragraph(INVITATION)
        lead = out_of_date(stale) if (stale := self.study.mismatch()) else SNAPSHOT
        texts = [paragraph(lead), *map(repr, results.shown.values())]
        return html_note(lead) + "".join(results.html.values()), "\n\n".join(texts)

    def _current_results(self) -> Results | None:
        self.refresh()
        return None if self.study.mismatch() else self.study.results

    def say(self, words: str, share: float | None = None) -> None:
        if self._is_drawn:  # a restored table is read before there is a widget to speak through
            super().say(words, share)
