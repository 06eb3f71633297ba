"""A table as LaTeX that needs no package and fits the page of a plain article."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from crm_nb.display.cells import Cells, Row
from crm_nb.display.paging import GAP, Block, fit_across, lines_taken
from crm_nb.display.tex_characters import needs_unicode_engine
from crm_nb.display.text import latex_text

ARTICLE_WIDTH = 12.1  # centimetres of text, at 10 pt
# Ems across and lines down a page, in whichever of the 10, 11 and 12 pt articles has fewest.
TYPE_SIZES = {r"\small": (35.4, 38), r"\footnotesize": (38.7, 43)}
TITLE_SCALE = 0.75  # a title is bold and larger, so less of it fits on a line
HEADING_LINES = 0.3  # the space above a section's heading
ENGINE_COMMENT = "% Compile with xelatex or lualatex, and a font that has this table's script."

_CONTINUED = r"\medskip\noindent\emph{Continued}\par\nopagebreak"


class _Layout(NamedTuple):
    size: str
    blocks: int  # side by side, had the page been wide enough
    pieces: list[Block]  # each block, cut into pages


def latex_table(title: str, cells: Cells, notes: Sequence[str], width: float) -> str:
    """A title, tabulars and notes, for text `width` centimetres wide.

    A tabular cannot break, so a long table is several of them, each with the headers.
    Smaller type is used only where it saves a block of columns, or keeps the table whole.
    """
    layout = _layout(title, cells, r"\small", width)
    if layout.blocks > 1 or len(layout.pieces) == 2:
        smaller = _layout(title, cells, r"\footnotesize", width)
        if smaller.blocks < layout.blocks or len(smaller.pieces) == 1:
            layout = smaller
    lines = [
        r"\par\medbreak\begingroup\raggedright\linespread{1}",
        rf"{{\samepage\noindent\textbf{{{latex_text(title)}}}\par}}\nopagebreak\smallskip",
        rf"{layout.size}\setlength{{\tabcolsep}}{{{GAP / 2:g}em}}",
        f"\n{_CONTINUED}\n".join(map(_tabular, layout.pieces)),
        r"\nopagebreak\smallskip\footnotesize",
        *(rf"\noindent {latex_text(note)}\par" for note in notes),
        r"\endgroup\medbreak",
    ]
    latex = "\n".join(lines)
    return f"{ENGINE_COMMENT}\n{latex}" if needs_unicode_engine(latex) else latex


def _layout(title: str, cells: Cells, size: str, width: float) -> _Layout:
    ems, lines_down = TYPE_SIZES[size]
    page = ems * width / ARTICLE_WIDTH
    room = lines_down - lines_taken(title, TITLE_SCALE * page)
    blocks = [block for block in fit_across(cells, page) if block.widths]
    return _Layout(size, len(blocks), [piece for block in blocks for piece in _pages(block, room)])


def _pages(block: Block, room: float) -> Iterator[Block]:
    """The block's rows, a page at a time. A page ends before a section if little is lost by it."""
    cells = block.cells
    room -= _row_lines(block, cells.headers) + max(
        (lines_taken(text, block.width(span)) for text, span in cells.spans() if text), default=0
    )
    headings = {
        text: lines_taken(text, block.width()) + HEADING_LINES for text in set(cells.sections)
    }
    headings[""] = 0
    heights = [
        _row_lines(block, row) + sum(lines_taken(text, block.width() - GAP) for text in beneath)
        for row, beneath in zip(cells.rows, block.beneath, strict=True)
    ]
    starts, row, used = [0], 0, 0.0
    while row < len(heights):
        first = starts[-1]
        headed = row == first or cells.sections[row] != cells.sections[row - 1]
        used += heights[row] + (headings[cells.sections[row]] if headed else 0)
        if used > room and row > first:
            row, used = _best_break(cells, range(row, (first + row) // 2, -1)), 0.0
            starts.append(row)
        else:
            row += 1
    for start, stop in pairwise([*starts, len(heights)]):
        part = replace(cells, rows=cells.rows[start:stop], sections=cells.sections[start:stop])
        yield Block(part, block.widths, block.beneath[start:stop])


def _best_break(cells: Cells, choices: range) -> int:
    """The first of these rows that starts a section, or else that does not continue another."""
    return max(
        choices,
        key=lambda row: (cells.sections[row] != cells.sections[row - 1], bool(cells.rows[row][0])),
    )


def _row_lines(block: Block, row: Row) -> int:
    return max(map(lines_taken, row, block.widths), default=1)


def _tabular(block: Block) -> str:
    cells, everything = block.cells, range(len(block.widths))
    formats = [
        "r" if kind == "number" else f"p{{{_ems(width)}}}"
        for kind, width in zip(cells.kinds, block.widths, strict=True)
    ]

    def across(text: str) -> str:
        column = f"@{{}}p{{{_ems(block.width())}}}@{{}}"
        return rf"\multicolumn{{{len(everything)}}}{{{column}}}{{\raggedright {text}}} \\"

    lines = [rf"\noindent\begin{{tabular}}{{@{{}}{''.join(formats)}@{{}}}}", r"\hline"]
    lines += _spanners(block) if any(cells.spanners) else []
    lines += [_row(block, cells.headers, _header), r"\hline"]
    for (heading, row), beneath in zip(cells.headed_rows(), block.beneath, strict=True):
        if heading:
            lines += [r"\noalign{\smallskip}", across(rf"\emph{{{latex_text(heading)}}}")]
        lines.append(_row(block, row, _cell))
        lines += [across(rf"\leftskip={_ems(GAP)} {latex_text(text)}") for text in beneath]
    return "\n".join([*lines, r"\hline", r"\end{tabular}\par"])


def _spanners(block: Block) -> list[str]:
    boxes, rules = [], []
    for text, span in block.cells.spans():
        left = "@{}" * (span.start == 0)
        right = "@{}" * (span.stop == len(block.widths))
        box = _header(text, block.width(span), r"\centering")
        rule = r"\leaders\hrule\hfill\kern0pt" if text else ""
        boxes.append(rf"\multicolumn{{{len(span)}}}{{{left}c{right}}}{{{box}}}")
        rules.append(rf"\multispan{{{len(span)}}}\kern{_ems(GAP / 2)}{rule}")
    return [" & ".join(boxes) + r" \\", " & ".join(rules) + r" \cr"]


def _row(block: Block, row: Row, typeset: Callable[[str, float, str], str]) -> str:
    sides = [r"\raggedleft" if kind == "number" else r"\raggedright" for kind in block.cells.kinds]
    return " & ".join(map(typeset, row, block.widths, sides)) + r" \\"


def _header(text: str, width: float, side: str) -> str:
    """Always a box, which gives its column the same width on every page."""
    return _box("b", text, width, side)


def _cell(text: str, width: float, side: str) -> str:
    fits = lines_taken(text, width) == 1
    return latex_text(text) if fits else _box("t", text, width, side)


def _box(baseline: str, text: str, width: float, side: str) -> str:
    return rf"\parbox[{baseline}]{{{_ems(width)}}}{{{side}\strut {latex_text(text)}\strut}}"


def _ems(width: float) -> str:
    return f"{width + 0.005:.2f}em"
