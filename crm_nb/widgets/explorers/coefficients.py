"""A slider for each coefficient of a model, and the model that they describe."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from crm_nb.core.algebra import Mask
from crm_nb.model.model import Model
from crm_nb.widgets.controls import Slider

PREDICTOR_REACH = 4  # a slider moves the linear predictor at least this far each way
USUAL_SPAN = 2  # of a column whose range is unknown
HEADROOM = 2  # times the largest coefficient


class Coefficients:
    """The controls named like "age 2" and "age all", for a model's first `terms` columns.

    Methods take `common`, which says for each column whether gates share its slope.
    """

    def __init__(self, model: Model, terms: int) -> None:
        self._model, self._coef = model, model.coef.to_numpy()
        self.terms = list(model.coef.index[:terms])
        self._by_gate: list[dict[int, Slider]] = []
        self._shared: list[Slider] = []
        for column in range(len(self.terms)):
            # A coefficient is NaN where its term is absent, and infinite for a certain outcome.
            gates = np.flatnonzero(np.isfinite(self._coef[column])).tolist()
            limit = self._limit(column, float(np.abs(self._coef[column, gates]).max()))
            self._by_gate.append({gate: self._slider(column, gate + 1, limit) for gate in gates})
            self._shared.append(self._slider(column, "all", limit))

    def values(self) -> dict[str, float]:
        """Each slider's value in the model. The one for all gates starts at the mean."""
        values: dict[str, float] = {}
        for row, sliders, shared in zip(self._coef, self._by_gate, self._shared, strict=False):
            values |= {slider.name: float(row[gate]) for gate, slider in sliders.items()}
            values[shared.name] = float(row[list(sliders)].mean())
        return values

    def sliders(self, column: int, common: Mask, gates: range) -> list[Slider]:
        """Those that now decide a column's coefficients at these gates."""
        if common[column]:
            return [self._shared[column]]
        return [self._by_gate[column][gate] for gate in gates if gate in self._by_gate[column]]

    def every_slider(self) -> list[Slider]:
        by_gate = [slider for sliders in self._by_gate for slider in sliders.values()]
        return by_gate + self._shared[1:]

    def model(self, values: Mapping[str, Any], common: Mask) -> Model:
        coef = self._coef.copy()
        for column, sliders in enumerate(self._by_gate):
            for gate, slider in sliders.items():
                coef[column, gate] = values[
                    (self._shared[column] if common[column] else slider).name
                ]
        return Model.from_specification(self._model.specification.with_coefficients(coef.T, common))

    def _slider(self, column: int, gate: int | str, limit: float) -> Slider:
        term = self.terms[column]
        what = f"Slope of {term}" if column else term
        where = "all gates" if gate == "all" else f"gate {gate}"
        return Slider(f"{term} {gate}", f"{what}, {where}", low=-limit, high=limit)

    def _limit(self, column: int, largest: float) -> float:
        if column == 0:
            return math.ceil(max(PREDICTOR_REACH, HEADROOM * largest))
        variable = self._model.variables.get(self.terms[column])
        span = USUAL_SPAN
        if variable is not None and variable.low is not None:
            span = variable.high - variable.low
        return float(f"{max(PREDICTOR_REACH / span, HEADROOM * largest):.1g}")
