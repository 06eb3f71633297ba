"""The usual plots. Each takes labels and numbers, and returns its axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.display.charts import Chart, Layout, Scale, Series, Style, labelled
from crm_nb.display.painting import draw

MOST_LINES = 12
LINES_KEPT = 4  # when there are more than that


class Panel(NamedTuple):
    title: str
    names: Sequence[str]
    values: Sequence[Array]  # names x points: the estimate, then any lower and upper limits


def curves(x: Sequence[Any], label: str, panels: Sequence[Panel], groups: bool, ax: Any) -> Any:
    """Probabilities along a covariate: lines with bands, or points with bars for groups."""
    layout: Layout = "groups" if groups else "numbers"
    style: Style = "points" if groups else "line"
    charts, x = [], list(map(str, x)) if groups else x
    for title, names, values in panels:
        lines = zip(names, np.stack(list(values), axis=1), strict=True)
        series = [Series(name, x, numbers, style) for name, numbers in lines]
        scale: Scale = "probability"
        if len(series) > MOST_LINES:
            series, scale = _a_few(series), "from zero"
            title += f" ({len(series)} of {len(names)} shown)"
        charts.append(Chart(title, series, layout, scale, label, "Probability"))
    return draw(charts, ax)


def forest(
    title: str, rows: Sequence[str], series: Sequence[str], values: Array, ratio: bool, ax: Any
) -> Any:
    return draw([forest_chart(title, rows, series, values, ratio)], ax)


def forest_chart(
    title: str, rows: Sequence[str], series: Sequence[str], values: Array, ratio: bool
) -> Chart:
    """Estimates with intervals: a line for each row label, and a colour for each series."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(series):
        places.setdefault(name, []).append(place)
    every = [Series(name, [rows[r] for r in own], values[:, own]) for name, own in places.items()]
    return Chart(title, every, "forest", "ratio" if ratio else "plain")


def waterfall(title: str, rows: Sequence[str], values: Array, ax: Any, label: object = None) -> Any:
    """Parts laid end to end, and then their total. `values` has estimates, lower and upper."""
    chart = Chart(title, [Series("", rows, values)], "waterfall", "plain")
    return draw([labelled(chart, label)], ax)


def calibration(titles: Sequence[str], event: str, points: Sequence[Array], ax: Any) -> Any:
    """For each panel: predicted, observed, lower and upper, against the diagonal."""
    labels = f"Predicted share {event}", f"Observed share {event}"
    charts = [
        Chart(title, [Series("", numbers[0], numbers[1:])], "numbers", "diagonal", *labels)
        for title, numbers in zip(titles, points, strict=True)
    ]
    return draw(charts, ax, (3.6, 3.7), across=4)


def _a_few(series: list[Series]) -> list[Series]:
    """Evenly spaced up to the last, passing over those that are certain throughout."""
    varied = [one for one in series if (one.values[0] % 1 != 0).any()] or series
    places = np.ceil(np.arange(1, LINES_KEPT + 1) * len(varied) / LINES_KEPT).astype(int) - 1
    return [varied[place] for place in np.unique(places)]
