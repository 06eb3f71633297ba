"""Continuation-ratio models: an ordered outcome as a sequence of gates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crm_nb.data import datasets
from crm_nb.data.printed import check_printed
from crm_nb.data.reading import read_table
from crm_nb.display.table import Table
from crm_nb.errors import CrmError
from crm_nb.fitting.fit import fit
from crm_nb.fitting.results import Fit
from crm_nb.gates.gates import Gates
from crm_nb.inference.calibration import calibration_plot, observed_expected, residuals
from crm_nb.inference.comparison import compare
from crm_nb.inference.effects import decompose, marginal_effects
from crm_nb.inference.goodness import goodness_of_fit
from crm_nb.inference.hypotheses import check_common_slopes, check_terms
from crm_nb.inference.predictions import predictions
from crm_nb.inference.regression_table import regression_table
from crm_nb.inference.resampling import bootstrap
from crm_nb.inference.sensitivity import sensitivity
from crm_nb.inference.times import mean_time, median_time
from crm_nb.model.estimates import Estimates
from crm_nb.model.model import Model

if TYPE_CHECKING:
    from crm_nb.widgets.explore import explore
    from crm_nb.widgets.workbench import workbench
    from crm_nb.worksheets import Question, mark, worksheet, write_quiz, write_worksheets

__version__ = "0.2.0"

# These need ipywidgets, which is slow to import and of no use to a script.
_ON_FIRST_USE = {
    "explore": "crm_nb.widgets.explore",
    "workbench": "crm_nb.widgets.workbench",
    "Question": "crm_nb.worksheets",
    "mark": "crm_nb.worksheets",
    "write_quiz": "crm_nb.worksheets",
    "worksheet": "crm_nb.worksheets",
    "write_worksheets": "crm_nb.worksheets",
}

__all__ = [
    "CrmError",
    "Estimates",
    "Fit",
    "Gates",
    "Model",
    "Question",
    "Table",
    "bootstrap",
    "calibration_plot",
    "check_common_slopes",
    "check_printed",
    "check_terms",
    "compare",
    "datasets",
    "decompose",
    "explore",
    "fit",
    "goodness_of_fit",
    "marginal_effects",
    "mark",
    "mean_time",
    "median_time",
    "observed_expected",
    "predictions",
    "read_table",
    "regression_table",
    "residuals",
    "sensitivity",
    "workbench",
    "worksheet",
    "write_quiz",
    "write_worksheets",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'crm_nb' has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
