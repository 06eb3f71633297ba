"""A table as a Word document, ruled as journals like it."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from crm_nb.display.cells import Cells, Row
from crm_nb.display.paging import GAP, Block, fit_across
from crm_nb.display.text import one_line

FONT = "Times New Roman"
FONT_POINTS = 10
EMS_ACROSS = 44  # inside one-inch margins, on A4 as on Letter
TWIPS_PER_EM = 20 * FONT_POINTS
CELL_MARGIN = 0.4 * GAP  # under half the gap, so that rounding never wraps a number
ROWS_KEPT_ON_ONE_PAGE = 30

_RULE = 'w:val="single" w:sz="6" w:color="auto"'


def word_file(title: str, cells: Cells, notes: Sequence[str]) -> bytes:
    """A bold title, a table whose headers repeat on each page, and the notes."""
    document = docx.Document()
    about = document.core_properties
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    page = document.sections[0]
    page.left_margin = page.right_margin = Inches(1)
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = FONT, Pt(FONT_POINTS)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(0), 1

    for number, block in enumerate(fit_across(cells, EMS_ACROSS)):
        heading = document.add_paragraph()
        if number:
            heading.add_run("Continued").italic = True
        else:
            heading.add_run(one_line(title)).bold = True
        spacing = heading.paragraph_format
        spacing.keep_with_next, spacing.space_before, spacing.space_after = True, Pt(10), Pt(4)
        if block.widths:
            document.element.body.sectPr.addprevious(parse_xml(_table(block)))
    for note in notes or [""]:  # Word wants a paragraph after a table
        paragraph = document.add_paragraph()
        paragraph.add_run(one_line(note)).font.size = Pt(FONT_POINTS - 1)
        paragraph.paragraph_format.space_before = Pt(2)
    document.save(file := io.BytesIO())
    return file.getvalue()


def _table(block: Block) -> str:
    """Written as XML: python-docx has no rules or repeated headers, and is slow cell by cell."""
    cells, everything = block.cells, range(len(block.widths))
    sides = ["right" if kind == "number" else "left" for kind in cells.kinds]
    together = len(cells.rows) <= ROWS_KEPT_ON_ONE_PAGE

    def cell(text: str, span: range, side: str, role: str = "body", keep: bool = True) -> str:
        box = f'<w:tcW w:w="{_twips(block.width(span) + GAP)}" w:type="dxa"/>'
        box += f'<w:gridSpan w:val="{len(span)}"/>' if len(span) > 1 else ""
        if role == "header":
            box += f'<w:tcBorders><w:bottom {_RULE}/></w:tcBorders><w:vAlign w:val="bottom"/>'
        layout = "<w:keepNext/>" if keep else ""
        layout += f'<w:spacing w:before="{80 if role == "heading" else 20}" w:after="20"/>'
        layout += f'<w:ind w:left="{TWIPS_PER_EM}"/>' if role == "sentence" else ""
        style = "<w:rPr><w:i/></w:rPr>" if role == "heading" else ""
        return (
            f'<w:tc><w:tcPr>{box}</w:tcPr><w:p><w:pPr>{layout}<w:jc w:val="{side}"/></w:pPr><w:r>'
            f'{style}<w:t xml:space="preserve">{escape(one_line(text))}</w:t></w:r></w:p></w:tc>'
        )

    def row_of(texts: Row, role: str, keep: bool = True) -> list[str]:
        return [cell(texts[c], range(c, c + 1), sides[c], role, keep) for c in everything]

    head = [row_of(cells.headers, "header")]
    if any(cells.spanners):
        spans = cells.spans()
        head.insert(0, [cell(t, span, "center", "header" if t else "body") for t, span in spans])
    body = []
    for number, (heading, row) in enumerate(cells.headed_rows()):
        beneath = block.beneath[number]
        continued = number + 1 < len(cells.rows) and not cells.rows[number + 1][0]
        body += [[cell(heading, everything, "left", "heading")]] if heading else []
        body += [row_of(row, "body", together or continued or bool(beneath))]
        body += [[cell(text, everything, "left", "sentence", together)] for text in beneath]
    margin = f'w:w="{_twips(CELL_MARGIN)}" w:type="dxa"'
    grid = "".join(f'<w:gridCol w:w="{_twips(width + GAP)}"/>' for width in block.widths)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{_twips(block.width() + GAP)}" w:type="dxa"/>'
        f"<w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar><w:left {margin}/><w:right {margin}/>'
        f"</w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        f"{_rows(head, '<w:cantSplit/><w:tblHeader/>')}{_rows(body, '<w:cantSplit/>')}</w:tbl>"
    )


def _rows(rows: list[list[str]], properties: str) -> str:
    return "".join(f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(row)}</w:tr>" for row in rows)


def _twips(ems: float) -> int:
    return round(ems * TWIPS_PER_EM)
