"""Fitting a table to the width of a page, for LaTeX and Word alike. Lengths are in ems.

Labels and headers wrap first. If that is not enough, sentences go under their rows. Columns that
still do not fit continue in another block, which repeats the columns that name the rows.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from crm_nb.display.cells import Cells, Row
from crm_nb.display.text import WORD

GAP = 1.0  # between columns
NARROWEST = {"label": 8.0, "sentence": 15.0}  # wrapped text is hard to read in less
MOST_NAMING_COLUMNS = 3
ROUNDING = 1e-9

# Computer Modern, rounded up. Times is narrower. Any other character counts as one em.
_WIDTHS = {
    "il.,:;!'|[]": 0.28,
    " fj-": 0.34,
    "Irst()": 0.4,
    "cez": 0.45,
    "0123456789ago$/*?–\u2007": 0.5,
    'bdhknpquvxyJS"': 0.56,
    "wABCEFLPRTYZ": 0.75,
    "DGHKNOQUVX+−=<>×~_&": 0.79,
    "m%#": 0.84,
    "MW": 1.03,
}


@dataclass(frozen=True)
class Block:
    """Columns that fit across the page. `beneath` has, for each row, the sentences under it."""

    cells: Cells
    widths: Sequence[float]
    beneath: Sequence[Row]

    def width(self, columns: range | None = None) -> float:
        """The width of some neighbouring columns, or of all."""
        return _across(self.widths if columns is None else self.widths[columns[0] : columns.stop])


def fit_across(cells: Cells, page: float) -> list[Block]:
    """The blocks of a table, none wider than the page."""
    columns = list(range(len(cells.headers)))
    least = [min(_least_width(cells, column), page) for column in columns]
    sentences = [column for column in columns[1:] if cells.kinds[column] == "sentence"]
    if _across(least) <= page:
        sentences = []
    inline = [column for column in columns if column not in sentences]
    groups = _split(cells, inline, least, page)
    blocks = []
    for group in groups:
        part = cells.select(group)
        moved = cells.select(sentences if group is groups[-1] else [])
        beneath = [_sentences(moved, row) for row in moved.rows]
        widths = _widths(part, [least[column] for column in group], page)
        # Section headings and sentences run across all columns, and take what room is left.
        wanted = page if any(beneath) else max(map(text_width, set(cells.sections)), default=0.0)
        widths = _widen(widths, [page] * len(widths), min(wanted, page))
        blocks.append(Block(part, widths, beneath))
    return blocks


def text_width(text: str) -> float:
    """No less than the width of a text on one line."""
    return sum(map(_character_width, text))


def lines_taken(text: str, width: float) -> int:
    """The lines of a text that wraps at this width."""
    if text_width(text) <= width + ROUNDING:
        return 1
    lines, used, space = 1, 0.0, text_width(" ")
    for word in map(text_width, WORD.findall(text)):
        if used and used + word > width + ROUNDING:
            lines, used = lines + 1, 0.0
        used += word + space
    return max(lines, 2)


def _least_width(cells: Cells, column: int) -> float:
    texts = {row[column] for row in cells.rows}
    widest = max(map(text_width, texts), default=0.0)
    titles = _widest_word(f"{cells.headers[column]} {cells.spanners[column]}")
    if cells.kinds[column] == "number":
        return max(titles, widest)
    narrowest = NARROWEST[cells.kinds[column] if column else "label"]
    return max(titles, _widest_word(" ".join(texts)), min(widest, narrowest))


def _split(cells: Cells, columns: list[int], least: list[float], page: float) -> list[list[int]]:
    """The columns of each block. Those under one spanner stay together if they can."""

    def fits(group: list[int]) -> bool:
        return _across([least[column] for column in group]) <= page

    if fits(columns):
        return [columns]
    names = _naming_columns(cells, columns)
    while not all(fits([*names, column]) for column in columns[len(names) :]):
        names.pop()
    units = []
    for spanner, span in cells.spans():
        run = [column for column in span if column in columns[len(names) :]]
        units += [run] if spanner and fits(names + run) else [[column] for column in run]
    groups = [list(names)]
    for unit in units:
        if not fits(groups[-1] + unit):
            groups.append(list(names))
        groups[-1] += unit
    return groups


def _naming_columns(cells: Cells, columns: list[int]) -> list[int]:
    """The fewest leading columns that tell the rows of a section apart."""
    named = [
        (section, row) for section, row in zip(cells.sections, cells.rows, strict=True) if row[0]
    ]
    for count in range(1, min(MOST_NAMING_COLUMNS + 1, len(columns))):
        keys = {(section, *(row[c] for c in columns[:count])) for section, row in named}
        if len(keys) == len(named):
            return columns[:count]
    return columns[:1]


def _widths(cells: Cells, least: list[float], page: float) -> list[float]:
    """Spare room unwraps the rows, and then the headers."""
    columns = range(len(least))
    rows = [max(map(text_width, {row[c] for row in cells.rows}), default=0.0) for c in columns]
    headers = list(map(text_width, cells.headers))
    for spanner, span in cells.spans():
        for column in span:
            share = (text_width(spanner) + GAP) / len(span) - GAP
            headers[column] = max(headers[column], share)
    return _widen(_widen(least, rows, page), headers, page)


def _widen(widths: list[float], wanted: list[float], page: float) -> list[float]:
    """Share the spare room equally, giving no column more than it wants."""
    spare, widths = page - _across(widths), list(widths)
    order = sorted(range(len(widths)), key=lambda column: wanted[column] - widths[column])
    for served, column in enumerate(order):
        extra = max(min(wanted[column] - widths[column], spare / (len(order) - served)), 0.0)
        widths[column] += extra
        spare -= extra
    return widths


def _sentences(cells: Cells, row: Row) -> list[str]:
    """Away from their headers, sentences need them in front unless there is only one."""
    pairs = [(header, cell) for header, cell in zip(cells.headers, row, strict=True) if cell]
    return [cell if len(row) == 1 else f"{header}: {cell}" for header, cell in pairs]


def _across(widths: Sequence[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


def _widest_word(text: str) -> float:
    return max(map(text_width, set(WORD.findall(text))), default=0.0)


@cache
def _character_width(character: str) -> float:
    letter = unicodedata.normalize("NFD", character)[0]
    return next((width for letters, width in _WIDTHS.items() if letter in letters), 1.0)
