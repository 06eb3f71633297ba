"""Shapes as SVG elements."""

import html
from functools import lru_cache

from crm_nb.display.shapes import DOTS, PLAIN, Box, Font, Label, Line, Ribbon, Shape
from crm_nb.display.text import one_line

FONT = "Helvetica,Arial,'Liberation Sans',sans-serif"


def document(body: str, width: int, height: int, attributes: str = "") -> str:
    """The element around a picture, with the defaults that its shapes rely on."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONT}" font-size="{PLAIN.size}" '
        f'fill="currentColor" text-anchor="middle"{attributes}>{body}</svg>'
    )


@lru_cache(maxsize=1024)
def escape(text: str) -> str:
    """Text for an SVG element or attribute.

    >>> escape('a < "b"')
    'a &lt; &quot;b&quot;'
    """
    return html.escape(one_line(text))


@lru_cache(maxsize=4096)
def px(length: float) -> str:
    """A coordinate, rounded so that it is short and the same on every machine.

    >>> px(12.0), px(1 / 3)
    ('12', '0.3')
    """
    return f"{round(length + 1e-6, 1):g}"


@lru_cache(maxsize=4096, typed=True)  # most shapes are the same from one move to the next
def element(shape: Shape) -> str:
    """One shape.

    >>> element(Label(5, 10, "A & B"))
    '<text x="5" y="10">A &amp; B</text>'
    """
    if isinstance(shape, Label):
        anchor = "" if shape.anchor == "middle" else f' text-anchor="{shape.anchor}"'
        place = f'x="{px(shape.x)}" y="{px(shape.y)}"'
        return f"<text {place}{_font(shape.font)}{anchor}>{escape(shape.text)}</text>"
    if isinstance(shape, Box):
        paint = f' rx="{px(shape.radius)}"' if shape.radius else ""
        paint += f' fill="{_colour(shape.fill)}"'
        if shape.outline is not None:
            paint += f' stroke="{_colour(shape.outline)}" stroke-width="{px(shape.line_width)}"'
        return f"<rect {extent(shape)}{paint}{_opacity(shape.opacity)}/>"
    paint = f'fill="none" stroke="{_colour(shape.colour)}" stroke-width="{px(shape.width)}"'
    if not shape.width:
        paint = f'fill="{_colour(shape.colour)}"'
    if shape.dotted:
        paint += f' stroke-dasharray="{DOTS[0]} {DOTS[1]}"'
    return f'<path d="{path(shape)}" {paint}{_opacity(shape.opacity)}/>'


def extent(box: Box) -> str:
    """The attributes that place a rectangle."""
    return f'x="{px(box.x)}" y="{px(box.y)}" width="{px(box.width)}" height="{px(box.height)}"'


def path(shape: Ribbon | Line) -> str:
    """The course of a line, in SVG's notation."""
    if isinstance(shape, Line):
        return "M" + " ".join(f"{px(x)} {px(y)}" for x, y in shape.points)
    straight = f"M{px(shape.x)} {px(shape.y)}H{px(shape.end - shape.radius)}"
    if not shape.radius:
        return straight
    radius = px(shape.radius)
    return f"{straight}a{radius} {radius} 0 0 1 {radius} {radius}V{px(shape.floor)}"


def _font(font: Font) -> str:
    size = "" if font.size == PLAIN.size else f' font-size="{font.size}"'
    colour = f' fill="{font.colour}"' if font.colour else ""
    return size + ' font-weight="600"' * font.bold + colour + _opacity(font.opacity)


def _colour(colour: str | None) -> str:
    return "none" if colour is None else colour or "currentColor"


def _opacity(opacity: float) -> str:
    return "" if opacity == 1 else f' opacity="{opacity:g}"'
