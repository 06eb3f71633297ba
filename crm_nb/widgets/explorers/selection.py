"""Selection: a slope that is the same at every gate appears to fade when a trait is unseen."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.random_intercept import MOST_SD
from crm_nb.display.overview import MOST_DETAILED_LEVELS
from crm_nb.display.table import Grid
from crm_nb.display.text import fixed, percent
from crm_nb.display.traits import TRAIT, Selected, trait_curves
from crm_nb.errors import CrmError
from crm_nb.levels import DOING, gate_label, values_phrase
from crm_nb.model.model import Model
from crm_nb.widgets.controls import Slider
from crm_nb.widgets.explorers import profiles
from crm_nb.widgets.explorers.base import Explorer, Picture, View
from crm_nb.widgets.page import Columns, Content

SECOND = "second group"  # the covariate of `state`, which is 0 or 1
FIRST_SD, SLIDER_SD = 1.0, 4.0
SLIDER_REACH = 4  # on the link's scale
FARTHEST = 8  # a typed intercept or slope; past this, next to nobody reaches a later gate


class SelectionExplorer(Explorer):
    """Two groups that differ in a model's first covariate, by one true slope at every gate.

    `state` is the model with the trait, and `apparent` has the slope that each gate then shows.
    """

    def __init__(self, model: Model) -> None:
        if not model.variables:
            raise CrmError('Selection compares two groups. Give the model a slope, as in {"x": 1}.')
        if len(model.levels) > MOST_DETAILED_LEVELS:
            raise CrmError(
                f"Selection draws every gate, so it takes up to {MOST_DETAILED_LEVELS} levels; "
                f"this model has {len(model.levels)}. Merge neighbouring levels."
            )
        spec, (name, variable) = model.specification, next(iter(model.variables.items()))
        first = {name: profiles.typical(each) for name, each in model.variables.items()}
        pair = first[name], profiles.another(variable, first[name])
        given = replace(spec.equations, sd=None)
        chains = [given.chain(spec.design.profile(first | {name: v}), slice(None)) for v in pair]
        one, other = (
            given.sign * chain.linear()[:, 0].clip(-FARTHEST, FARTHEST) for chain in chains
        )
        self._model, self._groups = model, [values_phrase({name: value}) for value in pair]
        self._intercepts = [f"intercept {gate}" for gate in range(1, len(model.levels))]
        self._first = dict(zip(self._intercepts, one.tolist(), strict=True))
        self._first["slope"] = float((other - one).mean().clip(-FARTHEST, FARTHEST))
        self._first["sd"] = FIRST_SD if spec.sd is None else spec.sd
        super().__init__()

    def start(self) -> dict[str, Any]:
        self._adopt(self._first)
        return dict(self._first)

    def changed(self, names: list[str]) -> None:
        self._adopt(self.values)

    def panel(self) -> list[Content]:
        high = max(SLIDER_SD, math.ceil(self._first["sd"]))
        sd = Slider("sd", "SD of the hidden trait", low=0, high=high, least=0, most=MOST_SD)
        intercepts = [
            self._coefficient(name, f"Intercept, gate {gate}")
            for gate, name in enumerate(self._intercepts, 1)
        ]
        return [sd, self._coefficient("slope", "True slope, at every gate"), Columns(*intercepts)]

    def view(self, room: int) -> View:
        diagram = trait_curves(self._gates, self._groups, self._slope, room)
        rows = [
            [str(at), *map(percent, reach), fixed(self._slope, 3), fixed(gate.slope, 3)]
            for at, (gate, reach) in enumerate(zip(self._gates, self._reach, strict=True), 1)
        ]
        reaching = [f"Reach it: {group}" for group in self._groups]
        note = (
            f"Slopes are on the {self._model.link} scale, for {DOING[self._model.event]}: "
            f"{self._groups[1]} rather than {self._groups[0]}. The true slope is conditional on "
            "the trait, which helps at every gate. The apparent slope is averaged over it, as in a "
            "fit that cannot see it."
        )
        headers = ["Gate", *reaching, "True slope", "Apparent slope"]
        return View([Picture(diagram), Grid("What a study would see", headers, rows, [note])])

    def _coefficient(self, name: str, label: str) -> Slider:
        reach = max(SLIDER_REACH, math.ceil(abs(self._first[name])))
        return Slider(name, label, low=-reach, high=reach, least=-FARTHEST, most=FARTHEST)

    def _adopt(self, values: dict[str, Any]) -> None:
        model, intercepts = self._model, [values[name] for name in self._intercepts]
        options: dict[str, Any] = {"event": model.event, "levels": model.levels, "link": model.link}
        plain = Model(intercepts, {SECOND: values["slope"]}, **options).specification
        spec = replace(plain, sd=float(values["sd"]))
        both = spec.design.matrix({SECOND: np.array([0.0, 1.0])}, 2)
        with np.errstate(all="ignore"):
            chain = spec.equations.chain(both, slice(None))
            apparent = spec.equations.sign * np.diff(chain.linear())[:, 0]
        if not np.isfinite(apparent).all():
            raise CrmError("At these values some gate's outcome is certain. Move one towards 0.")
        nodes = spec.equations.nodes[0]
        means = np.einsum("gnr,n->gr", chain.posterior, nodes)
        self._gates = [
            Selected(
                gate_label(model.levels, at + 1, model.event), _densities(shares, nodes), *rest
            )
            for at, (shares, *rest) in enumerate(zip(chain.posterior, means, apparent, strict=True))
        ]
        self._reach, self._slope = chain.probs("reach")[:-1], values["slope"]
        self.state, self.apparent = Model.from_specification(spec), apparent


def _densities(shares: Array, nodes: Array) -> Array:
    """From nodes x groups to groups x `TRAIT`. Over the normal curve, a density is smooth."""
    tilts = np.log(np.maximum(shares.T, 1e-300) / (nodes[1] - nodes[0])) + nodes**2 / 2
    return np.exp([np.interp(TRAIT, nodes, tilt) - TRAIT**2 / 2 for tilt in tilts])
