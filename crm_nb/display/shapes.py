"""What diagrams are made of, in pixels from the top left. SVG, LaTeX, PDF and PNG all draw these.

A colour of "" is the colour of the page's text.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# Blue and orange stay apart under all common colour blindness, on white and on black.
BLUE, ORANGE, GREY, SLATE = "#3d9be0", "#eea320", "#8a8f98", "#39424e"
INK, WHITE = "#1a1a1a", "#ffffff"
EVENT_COLOURS = {"continue": BLUE, "stop": ORANGE}
DOTS = (2, 4)  # the lengths of a dot and of the gap after it

_ASCII_WIDTHS = (
    dict.fromkeys("ijlI.,:;'|/\\ ", 0.29)
    | dict.fromkeys("ftr!()[]-", 0.36)
    | dict.fromkeys("mwMW@%", 0.95)
)


class Font(NamedTuple):
    size: int = 13
    bold: bool = False
    opacity: float = 1
    colour: str = ""


PLAIN, BOLD, TITLE = Font(), Font(bold=True), Font(15, bold=True)
CAPTION, QUIET = Font(14), Font(11, opacity=0.75)


class Label(NamedTuple):
    """A line of text on the baseline `y`. `anchor` is "start", "middle" or "end"."""

    x: float
    y: float
    text: str
    font: Font = PLAIN
    anchor: str = "middle"


class Box(NamedTuple):
    """A rectangle, perhaps with round corners. A `fill` or `outline` of None is not drawn."""

    x: float
    y: float
    width: float
    height: float
    fill: str | None = ""
    outline: str | None = None
    line_width: float = 1
    radius: float = 0
    opacity: float = 1


class Ribbon(NamedTuple):
    """A line that runs right from (x, y) to `end`. With a `radius` it turns down to `floor`."""

    x: float
    y: float
    end: float
    width: float
    colour: str
    radius: float = 0
    floor: float = 0
    opacity: float = 1
    dotted: bool = False


class Line(NamedTuple):
    """Straight lines through points. With a `width` of 0, the area inside them is filled."""

    points: tuple[tuple[float, float], ...]
    colour: str = ""
    width: float = 1
    opacity: float = 1
    dotted: bool = False


Shape = Label | Box | Ribbon | Line


def dot(x: float, y: float, radius: float, colour: str, opacity: float = 1) -> Box:
    """A filled circle."""
    size = 2 * radius
    return Box(x - radius, y - radius, size, size, colour, radius=radius, opacity=opacity)


@lru_cache(maxsize=4096)
def text_width(content: str, font: Font) -> float:
    """A generous estimate of the width of a text, made without a browser.

    >>> text_width("ill", PLAIN) < text_width("WWW", PLAIN)
    True
    """
    return (font.size + font.bold) * sum(map(_character_width, content))


@lru_cache(maxsize=4096)
def wrap(content: str, width: float, font: Font) -> tuple[str, ...]:
    """Lines no wider than `width`. A word is split only if it cannot fit on a line by itself.

    >>> wrap("some college, no degree", 100, PLAIN)
    ('some college,', 'no degree')
    """
    lines, used = [""], 0.0
    for word in words(content):
        fits_alone = text_width(word.rstrip(), font) <= width
        for piece in [word] if fits_alone else word:
            needed = text_width(piece.rstrip(), font)
            if needed and used and used + needed > width:
                lines.append("")
                used = 0.0
            lines[-1] += piece
            used += text_width(piece, font)
    return tuple(line.strip() for line in lines if line)


def shortened(content: str, width: float, font: Font) -> str:
    """One line, cut off if it is wider than `width`.

    >>> shortened("some college, no degree", 110, PLAIN)
    'some college,…'
    """
    if text_width(content, font) <= width:
        return content
    return wrap(content, width - font.size, font)[0] + "…"


@lru_cache(maxsize=1024)
def words(content: str) -> tuple[str, ...]:
    """The pieces between which a line may break.

    >>> words("part-time work")
    ('part-', 'time ', 'work')
    """
    spaced = re.sub(r"\s+", " ", content, flags=re.ASCII).strip()
    return tuple(re.split(r"(?<= )|(?<=\w[-_/])(?=\w)", spaced))


def _character_width(character: str) -> float:
    if character.isascii():
        return _ASCII_WIDTHS.get(character, 0.74 if character.isupper() else 0.58)
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0.0
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 1.05 if character.isalnum() else 1.35
    return 0.74 if character.islower() or character in "×≈–−\u00a0" else 1.0
