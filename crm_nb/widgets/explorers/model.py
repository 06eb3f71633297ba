"""The explorer of a model's coefficients."""

from dataclasses import replace
from typing import Any

from crm_nb.core.algebra import Mask
from crm_nb.display.table import html_note
from crm_nb.gates.table import probability_grid
from crm_nb.model.model import Model
from crm_nb.widgets.controls import Checkbox
from crm_nb.widgets.explorers import profiles
from crm_nb.widgets.explorers.base import Explorer, View
from crm_nb.widgets.explorers.coefficients import Coefficients
from crm_nb.widgets.explorers.focus import CLICK_HINT, Focus
from crm_nb.widgets.explorers.profiles import MOST_COVARIATES, Profile
from crm_nb.widgets.page import Columns, Content, Hidden

MOST_COEFFICIENTS = 36  # on show at once; later terms stay as they are
ENDS = ("from", "to")


class ModelExplorer(Explorer):
    """Coefficients, and two profiles to compare. `profiles` holds the from and to values."""

    hint = CLICK_HINT

    def __init__(self, model: Model) -> None:
        self._first, self._variables = model, model.variables
        self._focus = Focus(model.levels)
        gates_at_once = len(self._focus.positions(self._focus.start())) - 1
        self._coefficients = Coefficients(model, max(2, MOST_COEFFICIENTS // gates_at_once))
        self._slopes = slice(1, len(self._coefficients.terms))
        super().__init__()

    def start(self) -> dict[str, Any]:
        before = {name: profiles.typical(each) for name, each in self._variables.items()}
        after = dict(before)
        for name in list(before)[:1]:
            after[name] = profiles.another(self._variables[name], before[name])
        self._adopt(self._first, before, after)
        values = {f"{name} from": value for name, value in before.items()}
        values |= {f"{name} to": value for name, value in after.items()}
        values["common"] = bool(self._first.specification.parameters.common[self._slopes].all())
        return values | self._coefficients.values() | self._focus.start()

    def changed(self, names: list[str]) -> None:
        self.put(self._focus.follow(self.values, names))
        before, after = (
            {name: self.values[f"{name} {end}"] for name in self._variables} for end in ENDS
        )
        self._adopt(self._coefficients.model(self.values, self._common()), before, after)

    def panel(self) -> list[Content]:
        covariates = [
            profiles.covariate_control(variable, f"{name} {end}", f"{name} {end}")
            for name, variable in list(self._variables.items())[:MOST_COVARIATES]
            for end in ENDS
        ]
        spec, terms = self._first.specification, self._coefficients.terms
        common, gates = self._common(), self._focus.positions(self.values)
        intercepts, *slopes = (
            self._coefficients.sliders(column, common, gates) for column in range(len(terms))
        )
        shown = {slider.name for sliders in (intercepts, *slopes) for slider in sliders}
        has_all = len(terms) == spec.parameters.width and len(self._variables) <= MOST_COVARIATES
        return [
            Columns(*covariates),
            html_note(spec.coefficient_notes()[0]),
            Columns(*intercepts),
            Checkbox("common", "Common slopes") if slopes else None,
            Columns(*(slider for sliders in slopes for slider in sliders)),
            Hidden(*(each for each in self._coefficients.every_slider() if each.name not in shown)),
            None if has_all else html_note("Slopes and covariates with no control stay fixed."),
            *self._focus.panel(),
        ]

    def view(self, room: int) -> View:
        model, positions = self.state, self._focus.positions(self.values)
        if not self._variables:
            flow = replace(self._gates[0].flow, name="")
            title = model.specification.averaging.capitalize()
            pictures = self._focus.pictures(self.values, [flow], model.event, room, title)
            return View([*pictures, probability_grid(flow, model.levels, model.event, positions)])
        old, new = profiles.named_pair(*self._gates, *self.profiles)
        pictures = self._focus.pictures(self.values, [old, new], model.event, room)
        cautions = [
            caution
            for end, profile in zip(ENDS, self.profiles, strict=True)
            for caution in profiles.cautions(model, profile, f'The "{end}" profile')
        ]
        return View([profiles.ratio_grid(model, old, new, positions), *pictures], cautions)

    def _common(self) -> Mask:
        common = self._first.specification.parameters.common.copy()
        common[self._slopes] = self.values["common"]
        return common

    def _adopt(self, model: Model, before: Profile, after: Profile) -> None:
        self._gates = profiles.gates_at(model, before), profiles.gates_at(model, after)
        self.state, self.profiles = model, (before, after)
