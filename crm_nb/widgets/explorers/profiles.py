"""Covariate values: their controls, what to say about them, and two profiles side by side."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crm_nb.design.variables import Variable
from crm_nb.display.flow import Flow
from crm_nb.display.table import Grid
from crm_nb.display.text import number
from crm_nb.errors import CrmError
from crm_nb.gates.gates import Gates
from crm_nb.levels import OPPOSITE, ratios_sentence, values_phrase
from crm_nb.model.model import Model
from crm_nb.widgets.controls import Control, Slider
from crm_nb.widgets.options import Select

Profile = dict[str, Any]

MOST_COVARIATES = 12  # further ones get a control on request, so that a large fit opens quickly
MOST_IN_A_TITLE = 4
USUAL_RANGE = (-10, 10)  # of a covariate that has no data


def covariate_control(variable: Variable, name: str, label: str) -> Control:
    """A drop-down of the groups, or a slider over the data."""
    if variable.groups is not None:
        return Select(name, label, variable.groups)
    low, high = USUAL_RANGE if variable.low is None else (variable.low, variable.high)
    return Slider(name, label, low=low, high=high, whole_steps=variable.whole)


def typical(variable: Variable) -> Any:
    """The commonest group, or the median to about a thousandth of the range."""
    if variable.groups is not None:
        return variable.typical
    if variable.low is None:
        return 0.0
    digits = 2 - math.floor(math.log10(variable.high - variable.low or 1))
    return float(min(max(round(variable.typical, digits), variable.low), variable.high))


def another(variable: Variable, value: Any) -> Any:
    """A second value, to compare with this one."""
    if variable.groups is not None:
        return next((group for group in variable.groups if group != value), value)
    if variable.low is None:
        return value + 1
    return variable.high if value < variable.high else variable.low


def gates_at(model: Model, profile: Profile) -> Gates:
    """The model's gates, or a refusal in terms of the controls."""
    try:
        return model.at(profile)
    except CrmError:
        outside = _outside_data(model, profile)
        values = values_phrase({name: profile[name] for name in outside} or profile)
        sentences = [f"The model has no prediction for {values}.", *outside.values()]
        raise CrmError(
            " ".join([*sentences, "The picture shows the last values that had one."])
        ) from None


def cautions(model: Model, profile: Profile, whose: str = "This profile") -> list[str]:
    """A sentence for each value that lies outside the data."""
    return [
        f"{whose} has {values_phrase({name: profile[name]})}. {sentence}"
        for name, sentence in _outside_data(model, profile).items()
    ]


def profile_title(profile: Profile, other: Mapping[str, Any]) -> str:
    """A long profile is named by how it differs from another."""
    if len(profile) <= MOST_IN_A_TITLE:
        return values_phrase(profile)
    changed = {name: value for name, value in profile.items() if value != other[name]}
    return values_phrase(changed) or "the values in the controls"


def named_pair(old: Gates, new: Gates, before: Profile, after: Profile) -> list[Flow]:
    """Two profiles' flows, named for the diagram."""
    return [
        replace(old.flow, name=f"From: {profile_title(before, after)}"),
        replace(new.flow, name=f"To: {profile_title(after, before)}"),
    ]


def ratio_grid(model: Model, old: Flow, new: Flow, positions: range) -> Grid:
    """The three ratios that are easily mistaken for each other."""
    with np.errstate(all="ignore"):
        gate_ratios = np.divide(new.conditional(model.event), old.conditional(model.event))
        other = OPPOSITE[model.event]
        odds_ratios = gate_ratios / np.divide(new.conditional(other), old.conditional(other))
        category_ratios = np.divide(new.category, old.category)
    rows = []
    for at in positions:
        at_gate = ["", "", ""]
        if at < len(gate_ratios):
            at_gate = [str(at + 1), number(odds_ratios[at], 0), number(gate_ratios[at], 0)]
        rows.append([str(model.levels[at]), *at_gate, number(category_ratios[at], 0)])
    headers = ["Level", "Gate", "Odds ratio", "Gate probability ratio"]
    notes = [ratios_sentence(model.event)]
    if averaging := model.specification.averaging:
        notes.append(f"These ratios, and the diagram, use probabilities {averaging}.")
    elif model.link != "logit":
        notes.append(f"With the {model.link} link, the odds ratio depends on where you start.")
    return Grid("Ratios, to ÷ from", [*headers, "Category probability ratio"], rows, notes)


def _outside_data(model: Model, profile: Profile) -> dict[str, str]:
    return {
        name: f"No one in the data has {name} outside {variable.low:.10g} to {variable.high:.10g}."
        for name, variable in model.variables.items()
        if variable.low is not None and not variable.low <= profile[name] <= variable.high
    }
