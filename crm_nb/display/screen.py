"""A table for a screen: plain text and HTML."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from crm_nb.display.cells import Cells, Row
from crm_nb.display.text import LINE_WIDTH, columns_taken, html_text, paragraph, printable

SPACE = "  "  # between columns of plain text
NARROWEST_HEADER = 11

_LEFT = "text-align:left"
_RULE = "border-bottom:1px solid #888"
_STYLES = {
    "number": "",
    "label": f"{_LEFT};white-space:nowrap",
    "sentence": f"{_LEFT};max-width:36em",
}


def text_table(title: str, cells: Cells, notes: Sequence[str]) -> str:
    """Aligned columns. Sentences go on their own lines, beside their row."""
    sentences = [column for column, kind in enumerate(cells.kinds) if kind == "sentence"]
    inline = cells.select([c for c in range(len(cells.kinds)) if c not in sentences])
    headers, *rows = ([printable(cell) for cell in row] for row in [inline.headers, *inline.rows])
    head, widths = [headers], _widths([headers, *rows])
    if sum(widths) + len(SPACE) * len(widths) > LINE_WIDTH:
        head = _wrapped_headers(headers, _widths([[""] * len(headers), *rows]))
        widths = _widths([[""] * len(headers), *head, *rows])
    spanners = []
    for spanner, span in inline.spans():
        text = printable(spanner)
        room = sum(widths[column] + len(SPACE) for column in span) - len(SPACE)
        widths[span[0]] += max(columns_taken(text) - room, 0)
        spare = max(room - columns_taken(text), 0)
        rule = "-" if text and len(span) > 1 else " "
        spanners.append(rule * (spare - spare // 2) + text + rule * (spare // 2))
    indent = SPACE if any(cells.sections) else ""

    def line(row: Row) -> str:
        padded = []
        for cell, width, kind in zip(row, widths, inline.kinds, strict=True):
            pad = " " * (width - columns_taken(cell))
            padded.append(pad + cell if kind == "number" else cell + pad)
        return (indent + SPACE.join(padded)).rstrip()

    lines = [paragraph(title), (indent + SPACE.join(spanners)).rstrip(), *map(line, head)]
    for (heading, whole), row in zip(cells.headed_rows(), rows, strict=True):
        lines += [paragraph(heading)] if heading else []
        # A long label in the first column still comes before its numbers.
        lines += [paragraph(whole[0], indent)] if 0 in sentences else []
        lines += [line(row), *(paragraph(whole[c], indent + 2 * SPACE) for c in sentences if c)]
    return "\n".join(filter(None, [*lines, *map(paragraph, notes)]))


def html_table(cells: Cells) -> str:
    """Inline styles and inherited colours only, to suit untrusted notebooks and any theme.

    The styles only align and rule, so the table says the same where they are stripped.
    """
    styles = [_STYLES[kind] for kind in cells.kinds]
    head = [
        "".join(
            f'<th style="{_RULE};{style or "text-align:right"}">{html_text(header)}</th>'
            for header, style in zip(cells.headers, styles, strict=True)
        )
    ]
    if any(cells.spanners):
        head.insert(0, "".join(_spanner(text, len(span)) for text, span in cells.spans()))
    opening = [f'<td style="{style}">' if style else "<td>" for style in styles]
    body = []
    for heading, row in cells.headed_rows():
        if heading:
            body.append(f'<th colspan="{len(row)}" style="{_LEFT}">{html_text(heading)}</th>')
        body.append("".join(f"{td}{html_text(c)}</td>" for td, c in zip(opening, row, strict=True)))
    return (
        '<table cellpadding="4" style="border-collapse:collapse;text-align:right;'
        f'table-layout:auto;margin:4px 0;{_RULE}"><thead>{_rows(head)}</thead>'
        f"<tbody>{_rows(body)}</tbody></table>"
    )


def _widths(rows: Sequence[Row]) -> list[int]:
    return [max(map(columns_taken, column)) for column in zip(*rows, strict=True)]


def _wrapped_headers(headers: Row, widths: Sequence[int]) -> list[list[str]]:
    """Lines of headers that are little wider than their columns, ending on the same line."""
    wrapped = [
        textwrap.wrap(header, max(width, NARROWEST_HEADER), break_long_words=False)
        for header, width in zip(headers, widths, strict=True)
    ]
    upwards = zip_longest(*map(reversed, wrapped), fillvalue="")
    return [list(line) for line in upwards][::-1]


def _spanner(text: str, columns: int) -> str:
    label = f'<div style="{_RULE}">{html_text(text)}</div>' if text else ""
    return f'<th colspan="{columns}" style="text-align:center">{label}</th>'


def _rows(rows: list[str]) -> str:
    return "".join(f"\n<tr>{row}</tr>" for row in rows)
