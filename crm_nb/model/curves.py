"""Which rows of a table of estimates make a curve over the gates, and the charts of those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, Index
from crm_nb.display.charts import Chart, Scale, Series, Style
from crm_nb.display.plots import forest_chart
from crm_nb.errors import CrmError
from crm_nb.levels import COMMON_HEADING, Levels, are_periods, gate_numbers, gate_unit
from crm_nb.model.many_gates import has_many_gates

MOST_CURVES = 50
MOST_PANELS = 12


class Curve(NamedTuple):
    """`rows` are the frame's. A `common` curve is flat, so a forest plot can show it."""

    term: str
    group: str
    rows: Any
    x: Array | Index
    style: Style
    common: bool = False


@dataclass(frozen=True, eq=False)
class Curves:
    """With `apart`, each term has a panel of its own."""

    curves: Sequence[Curve]
    x_label: str
    scale: Scale
    apart: bool
    y_label: str = ""
    at_risk: Sequence[Series] = ()

    def charts(self, title: str, heading: str, numbers: Array, together: bool) -> list[Chart]:
        """`numbers` has the frame's estimates, and then any lower and upper limits."""
        panels: dict[str, list[Curve]] = {}
        apart = self.apart and not together
        for curve in self.curves:
            term = COMMON_HEADING if curve.common else curve.term
            panels.setdefault(term if apart else "", []).append(curve)
        common = panels.pop(COMMON_HEADING, [])
        if len(panels) > MOST_PANELS or max(map(len, panels.values())) > MOST_CURVES:
            raise CrmError(
                f"A plot takes {MOST_PANELS} panels of {MOST_CURVES} curves. Choose fewer terms or "
                "rows, or average over people with by= or at={}."
            )
        charts: list[Chart] = []
        labels = self.x_label, self.y_label or heading
        for term, curves in panels.items():
            series = [_series(curve, numbers, named=not apart) for curve in curves]
            caption = "\n".join(filter(None, ["" if charts else title, term]))
            charts.append(Chart(caption, series, "numbers", self.scale, *labels, self.at_risk))
        if common:
            terms, values = [c.term for c in common], numbers[:, [c.rows[0] for c in common]]
            ratio = self.scale == "ratio"
            charts.append(forest_chart(COMMON_HEADING, terms, [""] * len(terms), values, ratio))
        return charts


def suits_curves(levels: Levels) -> bool:
    return are_periods(levels) or has_many_gates(levels)


def term_curves(
    levels: Levels, terms: Sequence[str], gates: Index, shapes: Mapping[str, str], scale: Scale
) -> Curves | None:
    """For coefficients or ratios. A term's shape is "common", "trend" or "free"."""
    used = {shapes[term] for term in terms}
    if "trend" not in used and not ("free" in used and suits_curves(levels)):
        return None
    x, (codes, names) = gate_numbers(levels)[gates], pd.factorize(np.array(terms, object))
    curves = []
    for code, term in enumerate(names):
        rows = np.flatnonzero(codes == code)
        style: Style = "points" if shapes[term] == "free" else "line"
        curves.append(Curve(term, "", rows, x[rows], style, shapes[term] == "common"))
    return Curves(curves, gate_unit(levels), scale, are_periods(levels) or "trend" in used)


def _series(curve: Curve, numbers: Array, named: bool) -> Series:
    name = ": ".join(filter(None, [curve.group, curve.term if named else ""]))
    return Series(name, curve.x, numbers[:, curve.rows], curve.style)
