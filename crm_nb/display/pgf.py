"""Shapes as a LaTeX picture. It needs only the pgf package, which Jupyter's PDF export loads."""

from collections.abc import Iterable

from crm_nb.display.shapes import DOTS, INK, Box, Label, Line, Ribbon, Shape
from crm_nb.display.svg import px
from crm_nb.display.text import latex_text

POINTS_PER_PIXEL = 0.75
TALLEST = 0.9  # of the page's text

_ANCHORS = {"start": "base,left", "middle": "base", "end": "base,right"}
# Short names for what every shape needs keep a stored notebook small.
_MACROS = (
    r"\def\Pt#1#2{\pgfqpoint{#1pt}{-#2pt}}"
    r"\def\Ink#1#2{\definecolor{ink}{HTML}{#1}\color{ink!#2}}"
    r"\def\Say#1#2#3#4{\pgftext[#1,at=#2]{\fontsize{#3}{#3}\sffamily#4}}"
)


def picture(shapes: Iterable[Shape], width: int, height: int) -> str:
    """A paragraph with the picture, at its own size or else as large as the page allows."""
    frame = rf"\pgfpathrectanglecorners{{\Pt00}}{{{_point(width, height)}}}"
    lines = [
        rf"\par\noindent{{{_MACROS}",
        rf"\dimen0={px(width * POINTS_PER_PIXEL)}pt\relax",
        rf"\dimen2={TALLEST * width / height:.3f}\textheight",
        r"\ifdim\dimen0>\linewidth\dimen0=\linewidth\fi",
        r"\ifdim\dimen0>\dimen2\dimen0=\dimen2\fi",
        r"\edef\Wide{\the\dimen0}\resizebox{\Wide}{!}{\begin{pgfpicture}",
        frame + r"\pgfusepath{use as bounding box}",
        *map(_command, shapes),
        r"\end{pgfpicture}}}\par",
    ]
    return "%\n".join(lines)


def _command(shape: Shape) -> str:
    if isinstance(shape, Label):
        font, text = shape.font, latex_text(shape.text.replace("\u00a0", " "))
        weight = r"\bfseries " if font.bold else r"\selectfont "
        place = f"{{{_ANCHORS[shape.anchor]}}}{{{_point(shape.x, shape.y)}}}"
        return rf"\Say{place}{{{font.size}}}{{{_ink(font.colour, font.opacity)}{weight}{text}}}"
    if isinstance(shape, Box):
        return _box(shape)
    course = _ribbon(shape) if isinstance(shape, Ribbon) else _line(shape)
    dots = rf"\pgfsetdash{{{{{DOTS[0]}pt}}{{{DOTS[1]}pt}}}}{{0pt}}" if shape.dotted else ""
    painted = _paint(course, shape.colour, shape.opacity, shape.width)
    return rf"\begin{{pgfscope}}{dots}{painted}\end{{pgfscope}}" if dots else painted


def _box(box: Box) -> str:
    corners = f"{{{_point(box.x, box.y)}}}{{{_point(box.x + box.width, box.y + box.height)}}}"
    course = rf"\pgfpathrectanglecorners{corners}"
    if box.radius:
        radius = f"{{{px(box.radius)}pt}}"
        course = rf"\pgfsetcornersarced{{\pgfqpoint{radius}{radius}}}{course}"
        course += r"\pgfsetcornersarced{\Pt00}"
    filled = "" if box.fill is None else _paint(course, box.fill, box.opacity, 0)
    if box.outline is None:
        return filled
    return filled + _paint(course, box.outline, box.opacity, box.line_width)


def _ribbon(ribbon: Ribbon) -> str:
    course = _line(Line(((ribbon.x, ribbon.y), (ribbon.end - ribbon.radius, ribbon.y))))
    if not ribbon.radius:
        return course
    turn = rf"\pgfpatharc{{90}}{{0}}{{{px(ribbon.radius)}pt}}"
    return rf"{course}{turn}\pgfpathlineto{{{_point(ribbon.end, ribbon.floor)}}}"


def _line(line: Line) -> str:
    first, *rest = (f"{{{_point(x, y)}}}" for x, y in line.points)
    return rf"\pgfpathmoveto{first}" + "".join(rf"\pgfpathlineto{point}" for point in rest)


def _paint(course: str, colour: str, opacity: float, line_width: float) -> str:
    """A path stroked, or with a line width of 0, filled."""
    if not line_width:
        return rf"{_ink(colour, opacity)}{course}\pgfusepath{{fill}}"
    stroke = rf"\pgfsetlinewidth{{{px(line_width)}pt}}{course}\pgfusepath{{stroke}}"
    return _ink(colour, opacity) + stroke


def _ink(colour: str, opacity: float) -> str:
    return rf"\Ink{{{(colour or INK)[1:].upper()}}}{{{round(100 * opacity)}}}"


def _point(x: float, y: float) -> str:
    return rf"\Pt{{{px(x)}}}{{{px(y)}}}"
