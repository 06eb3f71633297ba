"""A panel of a plot as plain data, and how several become one when they share their axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from crm_nb.core.algebra import Array
from crm_nb.errors import CrmError

Layout = Literal["numbers", "groups", "forest", "waterfall"]
Style = Literal["line", "points", "steps", "levels"]
Scale = Literal["probability", "from zero", "ratio", "plain", "amount", "diagonal"]


class Series(NamedTuple):
    """In style, "steps" change at each x, as survival does, and "levels" halfway between."""

    name: str
    x: Any  # numbers, or labels
    values: Array  # the estimates, and then any lower and upper limits
    style: Style = "points"
    look: tuple[int, int] | None = None  # which colour, and which dashes or marker


@dataclass(frozen=True, eq=False)
class Chart:
    """`x` runs along "numbers" or "groups", or down the rows of a "forest" or "waterfall".

    `at_risk` are numbers to print under the ticks. `label` sets it apart from other charts.
    """

    title: str
    series: Sequence[Series]
    layout: Layout
    scale: Scale
    x_label: str = ""
    y_label: str = ""
    at_risk: Sequence[Series] = ()
    label: str = ""


def combined(charts: Sequence[Chart]) -> Chart:
    """One chart with the series of all, whose title and legend say which is which."""
    layouts = {chart.layout for chart in charts}
    if charts[1:]:  # parts laid end to end would hide each other
        layouts = {"forest" if layout == "waterfall" else layout for layout in layouts}
    if len(layouts) > 1:
        raise CrmError("These axes already hold another kind of plot. Pass other axes as ax=.")
    titles, own_titles = _split([chart.title for chart in charts])
    x_label, own_labels = _split([chart.x_label for chart in charts])
    captions = [" ".join(parts).strip() for parts in zip(own_titles, own_labels, strict=True)]
    names = [name for chart in charts for name in {one.name for one in chart.series}]
    tags = [chart.label for chart in charts]
    if charts[1:] and (any(captions) or len(set(names)) < len(names) or not all(names)):
        tags = [tag or f"Plot {number}" for number, tag in enumerate(tags, 1)]
    keys = [f"{tag}: {caption}" for tag, caption in zip(tags, captions, strict=True) if caption]
    tagged = list(zip(tags, charts, strict=True))
    at_risk = [_tagged(tag, one) for tag, chart in tagged for one in chart.at_risk]
    if len({str([one.values.tolist() for one in chart.at_risk]) for chart in charts}) == 1:
        at_risk = list(charts[0].at_risk)
    series = [_tagged(tag, one) for tag, chart in tagged for one in chart.series]
    if charts[1:] and len(series) > len(charts):  # a colour for each name, a pattern for each chart
        colours = list(dict.fromkeys(one.name for chart in charts for one in chart.series))
        looks = [(colours.index(s.name), n) for n, chart in enumerate(charts) for s in chart.series]
        series = [one._replace(look=look) for one, look in zip(series, looks, strict=True)]
    return Chart(
        title="\n".join(filter(None, [titles, *keys])),
        series=series,
        layout=layouts.pop(),
        scale=charts[0].scale if len({chart.scale for chart in charts}) == 1 else "plain",
        x_label=x_label,
        y_label=" / ".join(dict.fromkeys(chart.y_label for chart in charts)),
        at_risk=at_risk,
    )


def labelled(chart: Chart, label: object) -> Chart:
    return chart if label is None else replace(chart, label=str(label))


def _tagged(tag: str, series: Series) -> Series:
    return series._replace(name=": ".join(filter(None, [tag, series.name])))


def _split(texts: Sequence[str]) -> tuple[str, list[str]]:
    """The lines that all the texts have, and what is left of each."""
    lines = [text.splitlines() for text in texts]
    shared = [line for line in lines[0] if all(line in others for others in lines)]
    return "\n".join(shared), [" ".join(x for x in own if x not in shared) for own in lines]
