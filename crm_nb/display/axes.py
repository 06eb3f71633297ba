"""What every plot shares: its axes, colours, title and legend."""

from collections.abc import Sequence
from functools import cache
from textwrap import fill
from typing import Any

import numpy as np

from crm_nb.errors import CrmError

# Okabe and Ito's colours stay apart under colour blindness; markers and dashes help in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^v<>"
MOST_IN_LEGEND = 12
LINE_HEIGHT = 13  # points
LETTERS_PER_INCH = 10  # of a panel's width, in its title
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
    *("Arial Unicode MS", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
)


def make_axes(ax: Any, count: int, size: tuple[float, float], across: int) -> Any:
    """The given axes, or those of a new figure with `count` panels of this size in inches."""
    if ax is not None:
        if len(given := np.ravel(ax)) != count:
            raise CrmError(f"This plot has {count} panels. Pass that many axes as ax=, or none.")
        return given
    from matplotlib import pyplot  # slow to import, and it chooses a backend

    across = min(across, count)
    down = -(-count // across)
    figure = pyplot.figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    return np.array([figure.add_subplot(down, across, place + 1) for place in range(count)])


def colour(line: int, count: int) -> Any:
    from matplotlib import colormaps

    return COLOURS[line] if count <= len(COLOURS) else colormaps["viridis"](0.9 * line / count)


def ratio_ticks(axis: Any, low: float, high: float) -> None:
    """Plain numbers on a log scale. `axis` is a panel's `xaxis` or `yaxis`."""
    from matplotlib import ticker

    if high / low < 4:
        axis.set_major_locator(ticker.MaxNLocator(8, steps=[1, 2, 5, 10]))
    elif high / low < 20:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    elif high / low < 1000:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def below_labels(axis: Any, lines: float) -> Any:
    """A shift from the foot of the panel to this many lines of text under its labels."""
    from matplotlib.transforms import ScaledTranslation

    slanted = [label.get_text() for label in axis.get_xticklabels() if label.get_rotation()]
    lines += len(axis.get_xlabel().splitlines())
    points = 24 + 4 * max(map(len, slanted), default=0) + LINE_HEIGHT * lines
    return ScaledTranslation(0, -points / 72, axis.figure.dpi_scale_trans)


def add_legend(axis: Any, handles: Sequence[Any], names: Sequence[str], lines_down: float) -> None:
    shown = np.unique(np.linspace(0, len(handles) - 1, MOST_IN_LEGEND).round().astype(int))
    legend = axis.legend(
        [handles[line] for line in shown],
        ["-"] * len(shown),  # set below, as matplotlib hides a label that starts with _
        loc="upper left",
        borderaxespad=0,
        frameon=False,
        fontsize=9,
        ncols=2 if max(map(len, names)) < 28 else 1,
    )
    legend.set_bbox_to_anchor((0, 0), axis.transAxes + below_labels(axis, lines_down))
    for text, line in zip(legend.get_texts(), shown, strict=True):
        text.set_text(wrap(names[line], 70))


def finish(axis: Any, title: str) -> None:
    """Adds the title, and keeps every text from being typeset as mathematics."""
    from matplotlib.text import Text

    place = axis.get_subplotspec()
    inches = axis.figure.get_figwidth() / (place.get_gridspec().ncols if place else 1)
    letters = int(np.clip(LETTERS_PER_INCH * inches, 24, 75))
    axis.set_title(wrap(title, letters), fontsize=10, loc="left")
    axis.spines[["top", "right"]].set_visible(False)
    for text in axis.findobj(Text):
        text.set_parse_math(False)
        if not text.get_text().isascii():
            text.set_fontfamily([*text.get_fontfamily(), *_fallback_fonts()])


def wrap(text: str, width: int) -> str:
    return "\n".join(fill(line, width) for line in text.splitlines())


@cache
def _fallback_fonts() -> list[str]:
    from matplotlib.font_manager import get_font_names

    return [name for name in _FALLBACK_FONTS if name in get_font_names()]
