"""Explorers. Controls give a state, the state gives a view, and one HTML widget shows it."""

import math
from dataclasses import replace
from typing import Any

import ipywidgets as w
import numpy as np

from crm_nb.core.layout import Layout
from crm_nb.design.variables import Variable
from crm_nb.display.table import html_note, html_title
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit
from crm_nb.gates.gates import Gates
from crm_nb.levels import DOING, Event, event_phrase, event_sentence, values_phrase
from crm_nb.model.model import Model
from crm_nb.widgets.shell import Shell, Slider, description, labelled
from crm_nb.widgets.views import View, contrast_view, gates_view

MOST_COVARIATES = 12  # further ones get a control on request, so that a large fit opens quickly
MOST_COEFFICIENTS = 36
INVITATION = "This is a snapshot. Run the notebook to get the controls."


def explore(subject: Gates | Model | Fit) -> "Explorer":
    """A live diagram of Gates, a Model or a Fit. Its `.state` is what the controls now describe.

    >>> explorer = explore(Gates.from_continue_probs([0.8, 0.5]))
    >>> explorer.controls["gate 2"].value = 0.25
    >>> explorer.state.category_probs.round(4).tolist()
    [0.2, 0.6, 0.2]
    """
    if isinstance(subject, Gates):
        return GatesExplorer(subject)
    if isinstance(subject, Model):
        return ModelExplorer(subject)
    if isinstance(subject, Fit):
        return FitExplorer(subject.model)
    raise CrmError(
        f"explore takes Gates, a Model or a Fit; got {type(subject).__name__}. Start from "
        "crm.Gates.from_counts, crm.Model or crm.fit."
    )


class Explorer(Shell):
    """`controls` holds each control by name, and `state` the Gates or Model now shown.

    >>> sorted(explore(Gates.from_counts([1, 3])).controls)
    ['count A', 'count B', 'event', 'gate 1', 'highlight']
    """

    state: Any
    children: Any

    def __init__(self) -> None:
        self.controls: dict[str, Any] = {}
        self._initial: dict[str, Any] = {}
        self._busy = True
        super().__init__([], self._snapshot)
        self.picture = w.HTML()
        reset = w.Button(description="Reset")
        reset.on_click(lambda _: self.reset())
        panel = w.Box([*self._build(), reset]).add_class("crm-controls")
        self._show(self._update(None))
        self._busy = False
        # Controls scroll, so the picture stays in sight. A wide one goes under them, not beside.
        wide = self._view.diagram.width > 850
        panel.layout = {
            "flex": "1 1 100%" if wide else "0 0 385px",
            "max_height": "220px" if wide else "640px",
        }
        shown = w.VBox([self.alert, self.picture], layout={"flex": "1 1 420px", "min_width": "0"})
        page = w.HBox([panel, shown], layout={"flex_flow": "row wrap"})
        self.children = [page, *(child for child in self.children if child is not self.alert)]

    def reset(self) -> None:
        """Put every control back where it started.

        >>> explorer = explore(Gates.from_counts([1, 3]))
        >>> explorer.controls["count A"].value = 9
        >>> explorer.reset()
        >>> explorer.state.counts.tolist()
        [1, 3]
        """
        self._moved(None)

    def _build(self) -> list[w.Widget]:
        raise NotImplementedError

    def _update(self, moved: str | None) -> View:
        """Bring `state` up to date after a control moved; None means from the start."""
        raise NotImplementedError

    def _add(self, name: str, control: w.Widget) -> w.Widget:
        self.controls[name], self._initial[name] = control, control.value
        control.observe(lambda _: self._moved(name), "value")
        return control

    def _moved(self, name: str | None) -> None:
        if self._busy:  # one control is being made to follow another
            return
        self._busy = True
        with self.showing_errors():
            if name is None:
                for key, value in self._initial.items():
                    self.controls[key].value = value
            self._show(self._update(name))
        self._busy = False

    def _show(self, view: View) -> None:
        self._view = view
        self.picture.value = view.html(live=True)

    def _snapshot(self) -> tuple[str, str]:
        return self._view.html(live=False) + html_note(INVITATION), self._view.table.text()


class GatesExplorer(Explorer):
    """Probabilities to drag and counts to edit; whichever moved last defines the gates."""

    def __init__(self, gates: Gates) -> None:
        self._start = gates
        super().__init__()

    def _build(self) -> list[w.Widget]:
        levels = self._start.levels
        gates = range(1, len(levels))
        self._sliders = [self._add(f"gate {gate}", Slider("", 0, 0, 1)) for gate in gates]
        self._boxes = [
            self._add(f"count {level}", labelled(w.IntText, f"People at {level}", "240px"))
            for level in levels
        ]
        self._highlights: dict[str, dict[str, Any]] = {"Nothing": {}}
        self._highlights |= {f"Path to {level}": {"level": level} for level in levels}
        self._highlights |= {f"Risk set of gate {gate}": {"gate": gate} for gate in gates}
        readings = [(doing.capitalize(), event) for event, doing in DOING.items()]
        return [
            self._add("event", labelled(w.Dropdown, "Probability of", options=readings)),
            *self._sliders,
            self._add("highlight", labelled(w.Dropdown, "Highlight", options=[*self._highlights])),
            *self._boxes,
        ]

    def _update(self, moved: str | None) -> View:
        event: Event = self.controls["event"].value
        levels, kind = self._start.levels, (moved or "").partition(" ")[0]
        if kind == "gate":
            build = Gates.from_continue_probs if event == "continue" else Gates.from_stop_probs
            self.state = build([slider.value for slider in self._sliders], levels)
        elif kind == "count":
            self.state = Gates.from_counts([box.value for box in self._boxes], levels)
        elif moved is None:
            self.state = self._start
        flow = self.state._flow()
        if flow.counts or moved is None:
            self._people = sum(flow.counts) or 100
        for gate, (slider, chance) in enumerate(
            zip(self._sliders, flow.conditional(event), strict=True), 1
        ):
            if moved in (None, "event"):
                label = f"Gate {gate}: {event_phrase(levels, gate, event)}"
                slider.box.description = description(label)
            if not math.isnan(chance):
                slider.value = chance
            elif kind == "event":  # nobody is at risk, but the slider keeps its meaning
                slider.value = 1 - slider.value
        for box, share in zip(self._boxes, flow.category, strict=True):
            box.value = round(share * self._people)
        return gates_view(self.state, event, **self._highlights[self.controls["highlight"].value])


class ModelExplorer(Explorer):
    """Coefficients, and two profiles to compare. `profiles` holds the from and to values."""

    def __init__(self, model: Model) -> None:
        self._start = model
        super().__init__()

    def _build(self) -> list[w.Widget]:
        model, layout = self._start, self._start.specification.layout
        rows = []
        self._typical = {name: _typical(variable) for name, variable in model.variables.items()}
        for position, variable in enumerate([*model.variables.values()][:MOST_COVARIATES]):
            name = variable.name
            before = self._typical[name]
            after = before if position else _another(variable, before)
            rows.append(self._add(f"{name} from", _covariate(variable, f"{name} from", before)))
            rows.append(self._add(f"{name} to", _covariate(variable, f"{name} to", after)))
        rows.append(w.HTML(html_note(event_sentence(model.event, model.link))))
        self._coef = model.coef
        self._terms = list(self._coef.index[: max(2, MOST_COEFFICIENTS // self._coef.shape[1])])
        for term in self._terms:
            slopes = self._coef.loc[term].dropna()
            if term == "Intercept":
                limit = math.ceil(max(4, 1.5 * slopes.abs().max()))
            else:
                span = model.variables.get(term)
                usual = 2 if span is None or span.low is None else 4 / (span.high - span.low)
                limit = max(usual, 2 * slopes.abs().max())
            for gate, value in [*slopes.items(), ("all", slopes.mean())]:
                where = "all gates" if gate == "all" else f"gate {gate}"
                label = f"{term if term == 'Intercept' else f'Slope of {term}'}, {where}"
                if (term, gate) != ("Intercept", "all"):
                    rows.append(self._add(f"{term} {gate}", Slider(label, value, -limit, limit)))
            if term == "Intercept" and len(self._terms) > 1:
                shared = bool(layout.common[1 : len(self._terms)].all())
                rows.append(self._add("common", w.Checkbox(shared, description="Common slopes")))
        if len(self._terms) < len(self._coef) or len(model.variables) > MOST_COVARIATES:
            rows.append(w.HTML(html_note("Slopes and covariates with no control stay fixed.")))
        return rows

    def _update(self, moved: str | None) -> View:
        spec, coef = self._start.specification, self._coef.to_numpy().T.copy()
        shared = "common" in self.controls and self.controls["common"].value
        common, present = spec.layout.common.copy(), spec.layout.present
        common[1 : len(self._terms)] = shared
        for column, term in enumerate(self._terms):
            for gate in np.flatnonzero(present[:, column]):
                key = "all" if common[column] else gate + 1
                coef[gate, column] = self.controls[f"{term} {key}"].value
                self._reveal(f"{term} {gate + 1}", not common[column])
            self._reveal(f"{term} all", common[column])
        layout = Layout(present, common)
        params = np.empty(layout.size)
        params[layout.index[present]] = coef[present]
        model = Model.from_specification(replace(spec, layout=layout, params=params))
        named = list(model.variables)[:MOST_COVARIATES]
        before, after = (
            self._typical | {name: self.controls[f"{name} {end}"].value for name in named}
            for end in ("from", "to")
        )
        view = _compare(model, before, after) if named else gates_view(model.at(), model.event)
        self.state, self.profiles = model, (before, after)
        return view

    def _reveal(self, name: str, visible: bool) -> None:
        if name in self.controls:
            self.controls[name].layout.display = None if visible else "none"


class FitExplorer(Explorer):
    """A control for each covariate. `profile` holds their values, and `pinned` earlier ones."""

    def __init__(self, model: Model) -> None:
        self._model = model
        super().__init__()

    def _build(self) -> list[w.Widget]:
        names = list(self._model.variables)
        self._typical = {name: _typical(self._model.variables[name]) for name in names}
        self._covariates = w.VBox([self._control(name) for name in names[:MOST_COVARIATES]])
        rows = [w.HTML(html_title("Predictions for one profile")), self._covariates]
        if names[MOST_COVARIATES:]:
            more = labelled(w.Dropdown, "Also change", options=names[MOST_COVARIATES:], value=None)
            rows.append(self._add("more", more))
        pin = w.Checkbox(description="Pin this profile, then compare another", indent=False)
        self._caution = w.HTML()
        return [*rows, self._caution, self._add("pin", pin)]

    def _control(self, name: str) -> w.Widget:
        control = _covariate(self._model.variables[name], name, self._typical[name])
        return self._add(f"{name} value", control)

    def _update(self, moved: str | None) -> View:
        wanted = self.controls["more"].value if moved == "more" else None
        if wanted is not None and f"{wanted} value" not in self.controls:
            self._covariates.children += (self._control(wanted),)
        profile = {
            name: self.controls[key].value if (key := f"{name} value") in self.controls else value
            for name, value in self._typical.items()
        }
        self.state, self.profile = self._model.at(profile), profile
        if moved in (None, "pin"):
            self.pinned, self._held = profile if self.controls["pin"].value else None, self.state
        self._caution.value = html_note(_beyond_data(self._model, profile))
        if self.pinned is not None:
            return _compare(self._model, self.pinned, profile, (self._held, self.state))
        return gates_view(
            replace(self.state, title=_title(profile, self._typical)), self._model.event
        )


def _compare(
    model: Model, before: dict[str, Any], after: dict[str, Any], known: tuple[Gates, ...] = ()
) -> View:
    first, second = known or (model.at(before), model.at(after))
    first = replace(first, title=_title(before, after))
    second = replace(second, title=_title(after, before))
    return contrast_view(first, second, model.event, model.link)


def _title(profile: dict[str, Any], other: dict[str, Any]) -> str:
    """A long profile is named by how it differs from another."""
    if len(profile) <= 4:
        return values_phrase(profile)
    changed = {name: value for name, value in profile.items() if value != other[name]}
    return values_phrase(changed) or "the values in the controls"


def _beyond_data(model: Model, profile: dict[str, Any]) -> str:
    return " ".join(
        f"No one in the data has {name} outside {variable.low:.6g} to {variable.high:.6g}."
        for name, variable in model.variables.items()
        if variable.groups is None and not variable.low <= profile[name] <= variable.high
    )


def _typical(variable: Variable) -> Any:
    value = variable.typical
    if variable.groups is not None:
        return value
    if variable.low is None:
        return 0.0
    digits = 2 - math.floor(math.log10(variable.high - variable.low or 1))
    return float(min(max(round(value, digits), variable.low), variable.high))


def _another(variable: Variable, value: Any) -> Any:
    if variable.groups is not None:
        return next((group for group in variable.groups if group != value), value)
    if variable.low is None:
        return value + 1
    return variable.high if value < variable.high else variable.low


def _covariate(variable: Variable, label: str, value: Any) -> w.Widget:
    if variable.groups is not None:
        options = [(str(group), group) for group in variable.groups]
        return labelled(w.Dropdown, label, options=options, value=value)
    if variable.low is None:
        return Slider(label, value, -10, 10)
    return Slider(label, value, variable.low, variable.high, variable.whole)
