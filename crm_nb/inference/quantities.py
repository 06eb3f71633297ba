"""The levels, gates or periods that a table has a row for, and their place on a plot."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.display.charts import Scale, Series, Style
from crm_nb.levels import DOING, Levels, are_periods, gate_numbers, gate_unit
from crm_nb.model.curves import Curve, Curves, suits_curves

PERIOD_AXES = {"reach": "Survival", "stop": "Hazard"}


class Quantities(NamedTuple):
    """What each group has a row for, in the frame and on display.

    `levels` and `kind` are given when the rows are one kind of probability.
    """

    column: str
    keys: Any
    heading: str
    labels: list[str]
    levels: Levels = ()
    kind: str = ""

    @property
    def periods(self) -> Index | None:
        """Each row's period. For survival it is the last one passed."""
        if not self.levels or not are_periods(self.levels):
            return None
        first = gate_numbers(self.levels)[0] - (self.kind == "reach")
        return first + np.arange(len(self.labels))

    def columns(self, places: Index) -> dict[str, Any]:
        """The frame's keys for the rows at these places."""
        columns = {self.column: self.keys[places]}
        if (periods := self.periods) is not None and self.kind != "category":
            columns["period"] = periods[places]
        return columns

    def numbers(self, blocks: int) -> Index:
        """For a GateTable."""
        if not self.levels:
            return np.zeros(0, int)
        periods = self.periods
        return np.tile(np.arange(len(self.labels)) + 1 if periods is None else periods, blocks)

    def curves(
        self, names: Sequence[tuple[str, str]], probability: bool, at_risk: Sequence[Series] = ()
    ) -> Curves | None:
        """`names` has the group and term of each block of rows. A repeat is drawn once."""
        if not self.levels or not suits_curves(self.levels):
            return None
        size, (x, x_label), periods = len(self.labels), self._axis(), are_periods(self.levels)
        style: Style = "levels"
        if self.kind == "reach":
            style = "steps" if periods else "line"
        starts = {name: block * size for block, name in enumerate(names)}
        curves = [
            Curve(term, group, slice(start, start + len(x)), x, style)
            for (group, term), start in starts.items()
        ]
        if not probability:
            return Curves(curves, x_label, "plain", periods, at_risk=at_risk)
        scale: Scale = "probability" if self.kind in ("reach", "continue") else "from zero"
        y_label = PERIOD_AXES.get(self.kind, "") if periods else ""
        return Curves(curves, x_label, scale, periods, y_label, at_risk)

    def _axis(self) -> tuple[Array | Index, str]:
        """The time after the last period has no place on it."""
        if self.kind == "reach" and (periods := self.periods) is not None:
            return periods, "End of period"
        if self.kind in DOING or are_periods(self.levels):
            return gate_numbers(self.levels), gate_unit(self.levels)
        if all(isinstance(level, Real) for level in self.levels):
            return np.array(self.levels, float), "Level"
        return np.arange(len(self.levels)) + 1, "Level, counted from the lowest"
