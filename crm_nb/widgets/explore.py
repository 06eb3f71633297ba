"""`explore`: the live view that suits what it is given."""

from typing import Any

from crm_nb.errors import CrmError, show, unknown
from crm_nb.fitting.results import Fit
from crm_nb.gates.gates import Gates
from crm_nb.model.model import Model
from crm_nb.widgets.explorers.base import Explorer
from crm_nb.widgets.explorers.by_hand import ByHandExplorer
from crm_nb.widgets.explorers.fit import FitExplorer
from crm_nb.widgets.explorers.gates import GatesExplorer
from crm_nb.widgets.explorers.model import ModelExplorer
from crm_nb.widgets.explorers.sampling import SampleExplorer
from crm_nb.widgets.explorers.selection import SelectionExplorer

_EXPLORERS: dict[str, dict[type, Any]] = {
    "diagram": {Gates: GatesExplorer, Model: ModelExplorer, Fit: FitExplorer},
    "sample": {Gates: SampleExplorer},
    "by hand": {Fit: ByHandExplorer},
    "selection": {Model: SelectionExplorer},
}
_ADVICE = {
    "diagram": "Gates, a Model or a Fit. Start from crm.Gates.from_counts, crm.Model or crm.fit",
    "sample": "Gates. For a Model or a Fit, choose a profile with .at(...)",
    "by hand": "a Fit. Start from crm.fit",
    "selection": "a Model. For a Fit, use its .model",
}


def explore(subject: Gates | Model | Fit, mode: str = "diagram") -> Explorer:
    """A live diagram of Gates, a Model or a Fit. Its `.state` is what the controls now describe.

    `mode="sample"` draws samples from Gates. `mode="by hand"` lets you find a Fit's coefficients.
    `mode="selection"` shows how a hidden trait makes a Model's slope seem to fade.

    >>> explorer = explore(Gates.from_continue_probs([0.8, 0.5]))
    >>> explorer.controls["gate 2"].value = 0.25
    >>> explorer.state.category_probs.round(4).tolist()
    [0.2, 0.6, 0.2]
    """
    if not isinstance(mode, str) or mode not in _EXPLORERS:
        raise unknown("mode", mode, _EXPLORERS)
    for kind, explorer in _EXPLORERS[mode].items():
        if isinstance(subject, kind):
            return explorer(subject)
    asked = "explore" if mode == "diagram" else f"mode={show(mode)}"
    raise CrmError(f"This is a {type(subject).__name__}, but {asked} takes {_ADVICE[mode]}.")
