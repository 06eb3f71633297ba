"""Fit by hand: move the coefficients against the data, and watch each gate's log-likelihood."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from crm_nb.core.algebra import Array, Index
from crm_nb.design.columns import Values, is_groups
from crm_nb.display.matching import Groups, Match, matching
from crm_nb.display.table import Grid, html_note
from crm_nb.display.text import number
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit
from crm_nb.levels import conditional_meaning, event_sentence, gate_event
from crm_nb.model.model import Model
from crm_nb.widgets.actions import Button
from crm_nb.widgets.controls import Checkbox
from crm_nb.widgets.explorers.base import Explorer, Picture, View
from crm_nb.widgets.explorers.coefficients import Coefficients
from crm_nb.widgets.options import Select
from crm_nb.widgets.page import Columns, Content

MOST_COEFFICIENTS = 24
MOST_GATES = 12
MOST_ROWS = 100_000  # distinct ones, since every move goes through them all
MOST_POINTS = 12  # a number with more values is cut into this many groups


class Attempt(NamedTuple):
    """A model's probability of the event, as gates x rows, and its log-likelihood by gate."""

    chances: Array
    logliks: Array


class ByHandExplorer(Explorer):
    """`state` is the Model that the sliders describe, and `logliks` its log-likelihood by gate."""

    draws_ahead = False  # the best attempt so far depends on the way taken
    hint = "Move the sliders to raise the log-likelihood, towards 0. Then reveal the best fit."

    def __init__(self, fit: Fit) -> None:
        spec = fit.model.specification
        sample = fit.solution.problem.sample.with_patterns()[0]
        _check_simple(fit, len(sample))
        self._fit, self._data = fit, sample.data
        self._common, self._gates = spec.parameters.common, range(spec.parameters.gates)
        self._coefficients = Coefficients(fit.model, spec.parameters.width)
        self._sliders = [
            slider
            for column in range(spec.parameters.width)
            for slider in self._coefficients.sliders(column, self._common, self._gates)
        ]
        self._matrix = spec.design.checked_matrix(sample.data, len(sample))
        spells, weights = sample.spells, sample.row_weights
        self._at_risk = weights * np.array([spells.at_risk(gate) for gate in self._gates])
        self._stopped = weights * np.array([spells.stopped_at(gate) for gate in self._gates])
        self._best = self._attempt(fit.model)
        self._axes = list(spec.design.predictors)
        self._groupings: dict[str | None, tuple[Groups, Index]] = {}
        super().__init__()

    @property
    def logliks(self) -> pd.Series:
        return pd.Series(self._now.logliks, self._fit.coef.columns, name="loglik")

    def start(self) -> dict[str, Any]:
        zeros = dict.fromkeys((slider.name for slider in self._sliders), 0.0)
        self._record = -np.inf
        self._adopt(zeros)
        return zeros | {"reveal": False, "axis": next(iter(self._axes), None)}

    def changed(self, names: list[str]) -> None:
        self._adopt(self.values)

    def panel(self) -> list[Content]:
        return [
            html_note(event_sentence(self._fit.event, self._fit.model.link)),
            Columns(*self._sliders),
            Select("axis", "Plot against", self._axes) if len(self._axes) > 1 else None,
            Checkbox("reveal", "Reveal the best fit"),
            Button("best", "Move to the best fit", self._solve) if self.values["reveal"] else None,
        ]

    def view(self, room: int) -> View:
        event, revealed = self._fit.event, self.values["reveal"]
        groups, group = self._grouping(self.values["axis"])
        events = self._stopped if event == "stop" else self._at_risk - self._stopped
        gates = []
        for gate in self._gates:
            at_risk = self._at_risk[gate]
            amounts = [
                events[gate],
                *(at_risk * by.chances[gate] for by in (self._now, self._best)),
            ]
            sizes = np.bincount(group, at_risk)
            observed, expected, best = (
                np.bincount(group, amount) / np.where(sizes > 0, sizes, np.nan)
                for amount in amounts
            )
            name = gate_event(self._fit.levels, gate + 1, event)
            score = f"log-likelihood {_signed(self._now.logliks[gate])}"
            gates.append(Match(name, score, sizes, observed, expected, best if revealed else None))
        picture = matching(conditional_meaning(event, "each").capitalize(), gates, groups, room)
        return View([Picture(picture), self._loglik_grid(), *([self._best_grid()] * revealed)])

    def _adopt(self, values: dict[str, Any]) -> None:
        model = self._coefficients.model(values, self._common)
        self.state, self._now = model, self._attempt(model)
        self._record = max(self._record, self._now.logliks.sum())

    def _solve(self) -> None:
        self.put(self._coefficients.values())
        self._adopt(self.values)

    def _attempt(self, model: Model) -> Attempt:
        """loglik = the sum over rows of stopped x log P(stop) + continued x log P(continue)."""
        with np.errstate(all="ignore"):
            chain = model.specification.equations.chain(self._matrix, slice(None), missing=0)
            stopping, continuing = chain.probs("stop"), chain.probs("continue")
            terms = xlogy(self._stopped, stopping) + xlogy(
                self._at_risk - self._stopped, continuing
            )
        return Attempt(stopping if model.event == "stop" else continuing, terms.sum(axis=1))

    def _grouping(self, name: str | None) -> tuple[Groups, Index]:
        if name not in self._groupings:
            everyone = pd.Categorical(["everyone"] * self._at_risk.shape[1])
            values = everyone if name is None else self._data[name]
            self._groupings[name] = _group(name or "", values)
        return self._groupings[name]

    def _loglik_grid(self) -> Grid:
        columns = {"Yours": self._now.logliks}
        if self.values["reveal"]:
            gain = self._best.logliks - self._now.logliks
            columns |= {"Best fit": self._best.logliks, "Still to gain": gain}
        rows = [
            [f"Gate {gate + 1}", *(_loglik(column[gate]) for column in columns.values())]
            for gate in self._gates
        ]
        rows.append(["Total", *(_loglik(column.sum()) for column in columns.values())])
        notes = [f"Your highest total so far is {_signed(self._record)}."]
        if self._common.any():
            notes.append("A common slope serves all gates, so the best total may not suit each.")
        return Grid("Log-likelihood", ["", *columns], rows, notes)

    def _best_grid(self) -> Grid:
        best = self._coefficients.values()
        rows = [
            [slider.label, number(self.values[slider.name]), number(best[slider.name])]
            for slider in self._sliders
        ]
        return Grid("Coefficients", ["", "Yours", "Best fit"], rows)


def _check_simple(fit: Fit, rows: int) -> None:
    spec = fit.model.specification
    faults = {
        "has a random intercept, which ties the gates together": spec.sd is not None,
        "uses Firth's penalty, so it is not the best by likelihood": (
            fit.solution.problem.settings.firth
        ),
        "has a trend": bool(spec.trends),
        f"has more than {MOST_GATES} gates": spec.parameters.gates > MOST_GATES,
        f"has more than {MOST_COEFFICIENTS} coefficients": len(spec.params) > MOST_COEFFICIENTS,
        f"has more than {MOST_ROWS:,} distinct rows": rows > MOST_ROWS,
    }
    for fault, present in faults.items():
        if present:
            raise CrmError(
                f"Fitting by hand needs a small, plain model, and this one {fault}. Fit a simpler "
                "one, or explore this one without mode=."
            )


def _group(name: str, values: Values) -> tuple[Groups, Index]:
    """Rows by their value, or by a run of values. A missing one joins the first group."""
    places: Array
    if is_groups(values):
        used, group = np.unique(np.maximum(values.codes, 0), return_inverse=True)
        labels, places = [str(values.categories[code]) for code in used], np.arange(len(used))
    else:
        known = np.nan_to_num(values.astype(float), nan=np.nanmin(values))
        edges = np.unique(known)
        if len(edges) > MOST_POINTS:
            shares = np.arange(MOST_POINTS) / MOST_POINTS
            edges = np.unique(np.quantile(known, shares, method="lower"))
        group = np.searchsorted(edges, known, side="right") - 1
        places = np.bincount(group, known) / np.bincount(group)
        labels = [f"{place:.4g}" for place in places]
    scaled = (places - places[0]) / np.ptp(places) if len(places) > 1 else np.array([0.5])
    return Groups(name, labels, scaled), group


def _loglik(value: float) -> str:
    return f"{round(value, 2) + 0:,.2f}"


def _signed(value: float) -> str:
    """With a real minus sign, as a table would give it."""
    return _loglik(value).replace("-", "−")
