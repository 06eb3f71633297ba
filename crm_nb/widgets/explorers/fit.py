"""The explorer of a fit's predictions."""

from dataclasses import dataclass, replace
from typing import Any

from crm_nb.core.algebra import Array
from crm_nb.display.table import Grid, html_title
from crm_nb.display.text import probability
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit
from crm_nb.gates.gates import Gates
from crm_nb.levels import columns_sentence, conditional_heading
from crm_nb.model.probabilities import interval_probs
from crm_nb.widgets.controls import Checkbox
from crm_nb.widgets.explorers import profiles
from crm_nb.widgets.explorers.base import Explorer, Picture, View
from crm_nb.widgets.explorers.focus import CLICK_HINT, Focus
from crm_nb.widgets.explorers.profiles import MOST_COVARIATES, Profile
from crm_nb.widgets.options import Select
from crm_nb.widgets.page import Columns, Content

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Prediction:
    """A profile's gates. Each gate and each level has a (lower, upper) pair."""

    profile: Profile
    gates: Gates
    gate_intervals: Array
    category_intervals: Array


class FitExplorer(Explorer):
    """A control for each covariate. `profile` holds their values, and `pinned` earlier ones."""

    hint = CLICK_HINT

    def __init__(self, fit: Fit) -> None:
        self._fit, self._model = fit, fit.model
        self._focus = Focus(fit.levels)
        self._variables = fit.model.variables
        self._typical = {name: profiles.typical(each) for name, each in self._variables.items()}
        super().__init__()

    @property
    def profile(self) -> Profile:
        return dict(self._now.profile)

    @property
    def pinned(self) -> Profile | None:
        return None if self._pinned is None else dict(self._pinned.profile)

    def start(self) -> dict[str, Any]:
        self._offered = list(self._variables)[:MOST_COVARIATES]
        self._pinned: Prediction | None = None
        self._now = self._predict(self._typical)
        self.state = self._now.gates
        values = {f"{name} value": value for name, value in self._typical.items()}
        return values | {"pin": False, "more": None} | self._focus.start()

    def changed(self, names: list[str]) -> None:
        self.put(self._focus.follow(self.values, names))
        if self.values["more"] not in (None, *self._offered):
            self._offered.append(self.values["more"])
        wanted = {name: self.values[f"{name} value"] for name in self._variables}
        if "pin" in names or not self.values["pin"]:
            self._pinned = None
        if "pin" in names and self.values["pin"]:
            # Edits that gathered after the tick belong to the second profile.
            later = names[names.index("pin") :]
            earlier = {
                name: old for name, old in self._now.profile.items() if f"{name} value" in later
            }
            self._pin(wanted | earlier)
        self._now = self._predict(wanted)
        self.state = self._now.gates

    def panel(self) -> list[Content]:
        covariates = [
            profiles.covariate_control(self._variables[name], f"{name} value", name)
            for name in self._offered
        ]
        others = list(self._variables)[MOST_COVARIATES:]
        return [
            html_title("Predictions for one profile"),
            Columns(*covariates, Select("more", "Also change", others) if others else None),
            Checkbox("pin", "Pin this profile, then compare another"),
            *self._focus.panel(),
        ]

    def view(self, room: int) -> View:
        now, pinned, event = self._now, self._pinned, self._model.event
        cautions = profiles.cautions(self._model, now.profile)
        if pinned is None:
            title = profiles.profile_title(now.profile, self._typical)
            flows = [replace(now.gates.flow, name="")]
            pictures = self._focus.pictures(self.values, flows, event, room, title)
            return View([*pictures, self._grid(now, "Probabilities", self._notes())], cautions)
        old, new = profiles.named_pair(pinned.gates, now.gates, pinned.profile, now.profile)
        items: list[Picture | Grid] = [
            *self._focus.pictures(self.values, [old, new], event, room),
            profiles.ratio_grid(self._model, old, new, self._focus.positions(self.values)),
            self._grid(pinned, f"{old.name} (pinned)", []),
            self._grid(now, new.name, self._notes()),
        ]
        held = profiles.cautions(self._model, pinned.profile, "The pinned profile")
        return View(items, held + cautions)

    def _pin(self, profile: Profile) -> None:
        self.put({"pin": False})
        if self.problems:
            raise CrmError(
                "Nothing was pinned, since a box holds no usable value. Correct it first."
            )
        try:
            self._pinned = self._predict(profile)
        except CrmError as refusal:
            raise CrmError(f"Nothing was pinned. {refusal}") from None
        self.put({"pin": True})

    def _predict(self, profile: Profile) -> Prediction:
        gates = profiles.gates_at(self._model, profile)
        spec, variance = self._model.specification, self._fit.solution.variance
        row = spec.design.profile(profile)
        intervals = [
            interval_probs(spec.equations, variance, row, kind, CONFIDENCE)[2:, 0].T
            for kind in (spec.event, "category")
        ]
        return Prediction(profile, gates, *intervals)

    def _grid(self, prediction: Prediction, title: str, notes: list[str]) -> Grid:
        flow, event = prediction.gates.flow, self._model.event
        rows = []
        for at in self._focus.positions(self.values):
            at_gate = ["", ""]
            if at < len(flow.continuing):
                chance = _with_interval(flow.conditional(event)[at], prediction.gate_intervals[at])
                at_gate = [str(at + 1), chance]
            ending = _with_interval(flow.category[at], prediction.category_intervals[at])
            rows.append([str(self._model.levels[at]), *at_gate, ending])
        headers = ["Level", "Gate", conditional_heading(event), "P(end here)"]
        return Grid(title, headers, rows, notes)

    def _notes(self) -> list[str]:
        averaging = self._model.specification.averaging
        return [
            *([f"Probabilities are {averaging}."] if averaging else []),
            f"In brackets are {CONFIDENCE:.0%} intervals.",
            columns_sentence(self._model.event, "the last column is"),
        ]


def _with_interval(estimate: float, interval: Array) -> str:
    if interval[0] == interval[1] and estimate in (0, 1):  # a period where nobody or all stopped
        return f"{probability(estimate)} (no interval)"
    return f"{probability(estimate)} ({' to '.join(map(probability, interval))})"
