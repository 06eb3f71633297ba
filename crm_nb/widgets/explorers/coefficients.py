"""A slider for each coefficient of a model, and the model that they describe."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from crm_nb.model.model import Model
from crm_nb.widgets.controls import Checkbox, Control, Slider
from crm_nb.widgets.page import Columns, Content, Hidden

MOST_COEFFICIENTS = 36  # on show at once; terms after those stay as they are
INTERCEPT_REACH = 4  # a slider covers at least this much of the linear predictor each way
HEADROOM = 2  # times the largest coefficient
INTERCEPT = "Intercept"


class Coefficients:
    """Owns a form's controls named like "age 2" and "age all", and its "common" box."""

    def __init__(self, model: Model, gates_at_once: int) -> None:
        self._model, self._coef = model, model.coef.to_numpy()
        self._terms = list(model.coef.index[: max(2, MOST_COEFFICIENTS // gates_at_once)])
        self._common = model.specification.parameters.common
        self._limits = [self._limit(column) for column in range(len(self._terms))]
        self.has_all = len(self._terms) == len(self._coef)

    def start(self) -> dict[str, Any]:
        values: dict[str, Any] = {"common": bool(self._common[1 : len(self._terms)].all())}
        for term, row in zip(self._terms, self._coef, strict=False):
            values |= {f"{term} {gate}": value for gate, value in enumerate(row.tolist(), 1)}
            values[f"{term} all"] = float(np.nanmean(row))
        return values

    def panel(self, values: Mapping[str, Any], positions: range) -> list[Content]:
        shown: list[Control] = []
        hidden: list[Control] = []
        for column, term in enumerate(self._terms):
            shared = column > 0 and values["common"]
            for gate in np.flatnonzero(~np.isnan(self._coef[column])).tolist():
                in_view = gate in positions and not shared
                (shown if in_view else hidden).append(self._slider(column, gate + 1))
            if column > 0:
                (shown if shared else hidden).append(self._slider(column, "all"))
            if term == INTERCEPT and len(self._terms) > 1:
                shown.append(Checkbox("common", "Common slopes"))
        return [Columns(*shown), Hidden(*hidden)]

    def model(self, values: Mapping[str, Any]) -> Model:
        coef, common = self._coef.copy(), self._common.copy()
        common[1 : len(self._terms)] = values["common"]
        for column, term in enumerate(self._terms):
            for gate in np.flatnonzero(~np.isnan(coef[column])):
                coef[column, gate] = values[f"{term} {'all' if common[column] else gate + 1}"]
        return Model.from_specification(self._model.specification.with_coefficients(coef.T, common))

    def _slider(self, column: int, gate: int | str) -> Slider:
        term, limit = self._terms[column], self._limits[column]
        what = term if term == INTERCEPT else f"Slope of {term}"
        where = "all gates" if gate == "all" else f"gate {gate}"
        return Slider(f"{term} {gate}", f"{what}, {where}", low=-limit, high=limit)

    def _limit(self, column: int) -> float:
        variable, row = self._model.variables.get(self._terms[column]), self._coef[column]
        largest = HEADROOM * float(np.abs(row[np.isfinite(row)]).max(initial=0))
        if self._terms[column] == INTERCEPT:
            return math.ceil(max(INTERCEPT_REACH, largest))
        if variable is None or variable.low is None:
            return max(INTERCEPT_REACH / 2, largest)
        return max(INTERCEPT_REACH / (variable.high - variable.low), largest)
