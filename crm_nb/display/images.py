"""Shapes as PDF and PNG files, through matplotlib. It is imported only when one is wanted."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager, patches
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from crm_nb.display.shapes import DOTS, INK, Box, Label, Line, Ribbon, Shape, text_width
from crm_nb.display.text import one_line
from crm_nb.errors import CrmError, listing

PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH
PNG_DPI = 300
FAMILIES = ("Helvetica", "Arial", "Liberation Sans", "DejaVu Sans")

_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def image(shapes: Sequence[Shape], width: int, height: int, kind: str) -> bytes:
    """The bytes of a "pdf" or "png" file, dark on white, whatever the user's plot settings."""
    labels = [shape for shape in shapes if isinstance(shape, Label)]
    families = _families({letter for label in labels for letter in one_line(label.text)})
    settings = {"font.family": families, "pdf.fonttype": 42, "text.parse_math": False}
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(settings)  # type: ignore[arg-type]
        figure = Figure((width / PIXELS_PER_INCH, height / PIXELS_PER_INCH), PNG_DPI)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for shape in shapes:
            if isinstance(shape, Label):
                _write(axes, shape)
            else:
                axes.add_artist(_box(shape) if isinstance(shape, Box) else _stroke(shape))
        file = io.BytesIO()
        undated = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(file, format=kind, metadata=undated)
    return file.getvalue()


def _families(letters: set[str]) -> list[str]:
    """Installed fonts that between them have every letter, the usual ones first."""
    upright = [entry for entry in font_manager.fontManager.ttflist if entry.style == "normal"]
    usual = [entry for family in FAMILIES for entry in upright if entry.name == family]
    # Last Resort has a placeholder for every letter.
    others = [entry for entry in upright if not entry.name.startswith("Last Resort")]
    families, missing = [], letters
    for entry in usual + others:
        known = font_manager.get_font(entry.fname).get_charmap()
        lacking = {letter for letter in missing if ord(letter) not in known}
        if lacking != missing:
            families.append(entry.name)
        missing = lacking
        if not missing:
            return families
    raise CrmError(
        f"No font that matplotlib knows has {listing(sorted(missing), 5)}, so the picture would "
        'show empty boxes. Save it as ".svg", or install a font for that script.'
    )


def _write(axes: Any, label: Label) -> None:
    font = label.font
    text = axes.text(
        label.x,
        label.y,
        one_line(label.text),
        size=font.size * POINTS_PER_PIXEL,
        weight="bold" if font.bold else "normal",
        color=font.colour or INK,
        alpha=font.opacity,
        horizontalalignment=_ALIGNMENTS[label.anchor],
    )
    # The layout allows for Helvetica, so a wider font is set smaller.
    taken = text.get_window_extent().width * PIXELS_PER_INCH / PNG_DPI
    allowed = text_width(label.text, font) + font.size / 2
    if taken > allowed:
        text.set_size(text.get_size() * allowed / taken)


def _box(box: Box) -> patches.Patch:
    return patches.FancyBboxPatch(
        (box.x, box.y),
        box.width,
        box.height,
        f"round,pad=0,rounding_size={box.radius}",
        facecolor=_colour(box.fill),
        edgecolor=_colour(box.outline),
        linewidth=box.line_width * POINTS_PER_PIXEL,
        alpha=box.opacity,
    )


def _stroke(shape: Ribbon | Line) -> patches.Patch:
    colour = _colour(shape.colour)
    return patches.PathPatch(
        Path(shape.points) if isinstance(shape, Line) else _course(shape),
        facecolor="none" if shape.width else colour,
        edgecolor=colour,
        linewidth=shape.width * POINTS_PER_PIXEL,
        linestyle=(0, DOTS) if shape.dotted else "-",
        alpha=shape.opacity,
        snap=False,
    )


def _course(ribbon: Ribbon) -> Path:
    start, radius = (ribbon.x, ribbon.y), ribbon.radius
    if not radius:
        return Path([start, (ribbon.end, ribbon.y)])
    into_place = Affine2D().scale(radius).translate(ribbon.end - radius, ribbon.y + radius)
    turn: Any = Path.arc(270, 360).transformed(into_place)
    codes = [Path.MOVETO, Path.LINETO, *turn.codes[1:], Path.LINETO]
    return Path([start, *turn.vertices, (ribbon.end, ribbon.floor)], codes)


def _colour(colour: str | None) -> str:
    return "none" if colour is None else colour or INK
