"""Draws charts with matplotlib. A second chart on the same axes is drawn anew with the first."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.display.axes import (
    COLOURS,
    DASHES,
    LINE_HEIGHT,
    MARKERS,
    MOST_IN_LEGEND,
    add_legend,
    below_labels,
    colour,
    finish,
    make_axes,
    ratio_ticks,
    wrap,
)
from crm_nb.display.charts import Chart, Series, combined
from crm_nb.display.text import number

TALLEST = 30  # inches
CROWDED = 30  # points in a series, past which its markers are small
ZOOMED_UNDER = 0.5  # probabilities all smaller than this fill the panel, where they may
AT_RISK_LINES = 2.1  # of text, for each row of numbers at risk
_STEPS = {"steps": "post", "levels": "mid"}
_REFERENCE = {"color": "grey", "linewidth": 1, "zorder": 0}


class _Drawn(NamedTuple):
    charts: list[Chart]
    artists: list[Any]
    may_grow: bool  # the figure was made here, for this panel alone


class _Look(NamedTuple):
    colour: Any
    dashes: str
    marker: str


def draw(charts: Sequence[Chart], ax: Any, size: Any = None, across: int = 2) -> Any:
    """A panel for each chart. Returns the axes, or an array of them."""
    size = size or np.max([_size(chart, alone=len(charts) == 1) for chart in charts], axis=0)
    axes = make_axes(ax, len(charts), size, across)
    for chart, axis in zip(charts, axes, strict=True):
        _add(chart, axis, may_grow=ax is None and len(charts) == 1)
    return axes[0] if len(axes) == 1 else axes


def _size(chart: Chart, alone: bool) -> tuple[float, float]:
    rows = [label for series in chart.series for label in series.x]
    legend = 0.2 * min(len(chart.series), MOST_IN_LEGEND)
    if chart.layout == "waterfall":
        return 7.5, min(1.4 + 0.55 * len(rows), TALLEST)
    if chart.layout == "forest":
        height = 1.6 + 0.22 * len(rows) + 0.15 * len(set(rows)) + legend
        return 7.5 if alone else 5.2, min(height, TALLEST)
    at_risk = len(chart.at_risk) * AT_RISK_LINES * LINE_HEIGHT / 72
    return 7.0 if alone else 5.2, round(3.8 + legend / 2 + at_risk, 1)


def _add(chart: Chart, axis: Any, may_grow: bool) -> None:
    drawn, present = getattr(axis, "crm_drawn", _Drawn([], [], may_grow)), set(axis.get_children())
    earlier = [artist for artist in drawn.artists if artist in present]  # none after ax.clear()
    charts = [*drawn.charts, chart] if earlier else [chart]
    whole = combined(charts)
    for artist in earlier:
        artist.remove()
    if earlier:
        axis.autoscale()
    if earlier and drawn.may_grow:
        axis.figure.set_figheight(max(axis.figure.get_figheight(), _size(whole, alone=True)[1]))
    handles = _PAINTERS[whole.layout](axis, whole)
    axis.set(xlabel=wrap(whole.x_label, 60), ylabel=whole.y_label)
    _print_at_risk(axis, whole)
    if any(names := [series.name for series in whole.series]) and handles:
        add_legend(axis, handles, names, AT_RISK_LINES * len(whole.at_risk))
    finish(axis, whole.title)
    added = [artist for artist in axis.get_children() if artist not in present]
    axis.crm_drawn = _Drawn(charts, added, drawn.may_grow)


def _looks(chart: Chart) -> list[_Look]:
    picks = [series.look or (line, line) for line, series in enumerate(chart.series)]
    colours = len({shade for shade, _ in picks})
    return [
        _Look(
            colour(shade, colours), DASHES[pattern % len(DASHES)], MARKERS[pattern % len(MARKERS)]
        )
        for shade, pattern in picks
    ]


def _along_numbers(axis: Any, chart: Chart) -> list[Any]:
    from matplotlib.ticker import MaxNLocator

    if chart.scale == "diagonal":
        axis.axline((0, 0), slope=1, **_REFERENCE)
    handles = []
    dotted = [line for line, series in enumerate(chart.series) if series.style == "points"]
    whole = all((np.asarray(series.x) % 1 == 0).all() for series in chart.series)
    for line, (series, look) in enumerate(zip(chart.series, _looks(chart), strict=True)):
        x = np.asarray(series.x, float)
        if series.style == "points":
            shift = 0.6 * _offset(dotted.index(line), len(dotted)) if whole else 0
            handles.append(_points(axis, x + shift, series, look))
            continue
        estimate, *limits = _finite(series.values)
        step = _STEPS.get(series.style)
        style = f"steps-{step}" if step else "default"
        handles += axis.plot(x, estimate, look.dashes, color=look.colour, lw=2, drawstyle=style)
        if limits:
            axis.fill_between(x, *limits, color=look.colour, alpha=0.15, linewidth=0, step=step)
    if whole and chart.scale != "diagonal":
        axis.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    _scale_values(axis, chart)
    return handles


def _along_groups(axis: Any, chart: Chart) -> list[Any]:
    names, places = _side_by_side(chart.series, 0.4)
    each = zip(places, chart.series, _looks(chart), strict=True)
    handles = [_points(axis, at, series, look) for at, series, look in each]
    slant = {"rotation": 40, "ha": "right"} if len(names) * max(map(len, names)) > 50 else {}
    axis.set_xticks(range(len(names)), names, **slant)
    axis.set_xlim(-0.5, len(names) - 0.5)
    _scale_values(axis, chart)
    return handles


def _forest(axis: Any, chart: Chart) -> list[Any]:
    (names, places), handles = _side_by_side(chart.series, 0.6), []
    each = list(zip(places, chart.series, _looks(chart), strict=True))
    for at, series, look in each:
        estimate, *limits = _finite(series.values)
        handles += axis.plot(estimate, at, look.marker, color=look.colour)
        if limits:
            axis.hlines(at, *limits, color=look.colour)
            axis.update_datalim(np.c_[np.ravel(limits), np.tile(at, 2)], updatey=False)
    if chart.scale != "amount":
        axis.axvline(int(chart.scale == "ratio"), **_REFERENCE)
    if chart.scale == "ratio":
        axis.set_xscale("log")
        ratio_ticks(axis.xaxis, *axis.get_xlim())
    elif axis.get_xscale() == "log":
        axis.set_xscale("linear")
    for at, series, look in each:
        _draw_endless(axis, at, series.values, look)
    _name_rows(axis, names)
    return handles


def _draw_endless(axis: Any, places: Array, values: Array, look: _Look) -> None:
    """An interval with no upper limit runs to the edge, and ends in an arrow."""
    if len(values) > 1 and (endless := values[2] == np.inf).any():
        axis.autoscale_view()
        edge = axis.set_xlim(axis.get_xlim())[1]
        axis.hlines(places[endless], np.minimum(values[1, endless], edge), edge, color=look.colour)
        axis.plot([edge] * endless.sum(), places[endless], ">", color=look.colour, clip_on=False)


def _waterfall(axis: Any, chart: Chart) -> list[Any]:
    """Parts laid end to end, and then their total."""
    (series,) = chart.series
    parts, place = series.values[0], np.arange(len(series.x))
    left = np.append(np.cumsum(parts[:-1]) - parts[:-1], 0)
    colours = [*np.where(parts[:-1] < 0, COLOURS[4], COLOURS[5]), "#aab0b8"]
    axis.barh(place, parts, 0.6, left=left, color=colours)
    axis.hlines(place, *(left + series.values[1:]), color="black")
    axis.vlines((left + parts)[:-1], place[:-1], place[1:], color="grey", linewidth=0.8)
    for row, part, end in zip(place, parts, np.fmax(left + series.values[2], left), strict=True):
        axis.annotate(number(part), (end, row), (5, 0), textcoords="offset points", va="center")
    axis.axvline(0, **_REFERENCE)
    axis.use_sticky_edges = False
    axis.margins(x=0.16)
    _name_rows(axis, series.x)
    return []


_PAINTERS = {
    "numbers": _along_numbers,
    "groups": _along_groups,
    "forest": _forest,
    "waterfall": _waterfall,
}


def _points(axis: Any, x: Array, series: Series, look: _Look) -> Any:
    (estimate, *limits), small = _finite(series.values), len(x) > CROWDED
    (handle,) = axis.plot(x, estimate, look.marker, color=look.colour, ms=3 if small else 5)
    if limits:
        axis.vlines(x, *limits, color=look.colour, alpha=0.4 if small else 1)
    return handle


def _side_by_side(every: Sequence[Series], width: float) -> tuple[list[str], list[Array]]:
    """The labels in order, and each series' places, set apart from the others at the same label."""
    sharing = Counter(label for series in every for label in series.x)
    home = {label: place for place, label in enumerate(sharing)}
    taken: Counter[str] = Counter()
    places = [np.empty(len(series.x)) for series in every]
    for own, series in zip(places, every, strict=True):
        for point, label in enumerate(series.x):
            own[point] = home[label] + width * _offset(taken[label], sharing[label])
            taken[label] += 1
    return list(home), places


def _offset(place: int, count: int) -> float:
    return (place - (count - 1) / 2) / count


def _name_rows(axis: Any, names: Sequence[str]) -> None:
    axis.set_yticks(range(len(names)), [wrap(name, 32) for name in names])
    axis.set_ylim(len(names) - 0.5, -0.5)


def _scale_values(axis: Any, chart: Chart) -> None:
    if chart.scale == "ratio":
        axis.axhline(1, **_REFERENCE)
        axis.set_yscale("log")
        ratio_ticks(axis.yaxis, *axis.get_ylim())
        return
    if axis.get_yscale() == "log":
        axis.set_yscale("linear")
    if chart.scale == "plain":
        axis.axhline(0, **_REFERENCE)
    if chart.scale in ("plain", "amount"):
        return
    top = 1.0
    if chart.scale != "probability":
        highest = [np.nanmax(series.values, initial=0) for series in chart.series]
        highest += [max(series.x) for series in chart.series if chart.scale == "diagonal"]
        top = 1.05 * max(highest) if 0 < max(highest) < ZOOMED_UNDER else 1
    axis.set_ylim(-0.02 * top, 1.02 * top)
    if chart.scale == "diagonal":
        axis.set_xlim(axis.get_ylim())


def _print_at_risk(axis: Any, chart: Chart) -> None:
    shades = {s.name: look.colour for s, look in zip(chart.series, _looks(chart), strict=True)}
    for row, series in enumerate(chart.at_risk):
        down = AT_RISK_LINES * row
        look = {"color": shades.get(series.name, "0.25"), "fontsize": 9, "va": "top"}
        heading = f"At risk, {series.name or 'whole sample'}"
        axis.text(0, 0, heading, transform=axis.transAxes + below_labels(axis, down), **look)
        place = axis.get_xaxis_transform() + below_labels(axis, down + 1)
        counts = dict(zip(series.x, series.values[0], strict=True))
        for tick in (tick for tick in axis.get_xticks() if tick in counts):
            axis.text(tick, 0, f"{counts[tick]:,.0f}", transform=place, ha="center", **look)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)
