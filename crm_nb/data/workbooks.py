"""A sheet of an Excel or OpenDocument workbook as a grid."""

import io
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from crm_nb.data import layout
from crm_nb.data.cells import EXACT_INTEGERS, as_integers, is_word
from crm_nb.data.layout import Grid
from crm_nb.data.options import Notice, Options, name_rows, spell
from crm_nb.data.sheet_xml import Merge, read_extras
from crm_nb.data.sources import EMPTY, refusing_damage
from crm_nb.errors import CrmError, Remedy, listing, show, unknown

KIND = "Excel or OpenDocument"
DIGITS_KEPT = 15  # of a number, by a spreadsheet
MOST_CELLS = 50_000_000  # from A1 to the last one in use


def read_workbook(content: bytes, options: Options) -> Grid:
    """The grid of the chosen sheet, or of the only one that holds a table."""
    with refusing_damage(KIND):
        sheet = _choose_sheet(content, options.sheet)
        rows = _cells(sheet)
        uncomputed, merges = read_extras(content, sheet.name)
        merges = merges or ([] if _is_open_document(content) else sheet.merged_cell_ranges)
    _refuse_uncomputed(uncomputed, options)
    merges = [merge for merge in merges if _first_cell(rows, merge) is not None]
    for merge in merges:
        _fill_down(rows, merge)
    sample = rows[: (options.header or 0) + layout.SAMPLE_ROWS]
    texts = [["" if cell is None else str(_plain(cell)) for cell in row] for row in sample]
    header = layout.find_header(texts, options.header)
    names = layout.name_columns(texts, header, len(rows[0]))
    for merge in merges:
        if merge[0][0] >= header:
            _fill_across(rows, merge, options)
    columns = zip(*rows[header:], strict=True) if rows[header:] else [()] * len(names)
    body = pd.DataFrame(
        {
            name: _column(cells, options.blanks, name in options.text)
            for name, cells in zip(names, columns, strict=True)
        }
    )
    body.index = pd.RangeIndex(header + 1, len(rows) + 1)
    notices = [_cut_short(name) for name, column in body.items() if _may_have_merged(column)]
    return Grid(body, header, texts[header - 1], sheet=sheet.name, notices=notices)


def visible_sheets(content: bytes) -> dict[str, Any]:
    """The sheets that the user sees and that hold something, by name."""
    with refusing_damage(KIND):
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        book = _open(content)
        sheets = [
            _load(book, about.name, content)
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
        ]
        return {sheet.name: sheet for sheet in sheets if sheet.height}


def _open(content: bytes) -> Any:
    from python_calamine import CalamineError, PasswordError, load_workbook

    try:
        return load_workbook(io.BytesIO(content))
    except PasswordError as error:
        raise CrmError("The workbook has a password. Save a copy without one.") from error
    except CalamineError as error:
        raise ValueError(f"{error}; if it is a zip archive, unpack it first") from error


def _is_open_document(content: bytes) -> bool:
    return b"META-INF/manifest.xml" in content


def _load(book: Any, name: str, content: bytes) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=not _is_open_document(content))


def _choose_sheet(content: bytes, name: str | None) -> Any:
    if name is not None:
        book = _open(content)
        if name not in book.sheet_names:
            error = unknown("sheet", name, book.sheet_names)
            raise CrmError(str(error), map(_sheet_remedy, visible_sheets(content)))
        return _load(book, name, content)
    sheets = visible_sheets(content)
    if not sheets:
        raise CrmError(f"{EMPTY} A hidden sheet is read only if sheet= names it.")
    tables = list(sheets)
    if len(tables) > 1:
        tables = [name for name in sheets if not _is_page_of_notes(sheets[name])] or tables
    if len(tables) > 1:
        raise CrmError(
            f"The workbook has the sheets {listing(tables)}. Choose one with sheet=, or save it "
            "as a file of its own.",
            map(_sheet_remedy, tables),
        )
    return sheets[tables[0]]


def _sheet_remedy(name: str) -> Remedy:
    return Remedy(f"Read the sheet {show(name)}", {"sheet": name})


def _is_page_of_notes(sheet: Any) -> bool:
    """One row, or one column that is not data: its cells are words, and no two are alike."""
    if sheet.width > 1:
        return bool(sheet.height == 1)
    lines = [row[0] for row in sheet.to_python() if row[0] != ""]
    return 2 * len(set(filter(is_word, lines))) > len(lines)


def _cells(sheet: Any) -> list[list[Any]]:
    """Rows from A1 on, so that their positions are those that the user sees."""
    if not sheet.height:
        raise CrmError(f"The sheet {show(sheet.name)} is empty. Choose another with sheet=.")
    height, width = (last + 1 for last in sheet.end)
    if height * width > MOST_CELLS:
        raise CrmError(
            f"The sheet {show(sheet.name)} reaches row {height:,} and column {width:,}, past the "
            f"limit of {MOST_CELLS:,} cells. Delete any stray cell there, or save it as CSV."
        )
    return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)


def _refuse_uncomputed(rows: list[int], options: Options) -> None:
    rows = sorted(set(rows).difference(options.skip, range(options.header or 0)))
    if not rows:
        return
    remedies = [options.skipping(rows)] if len(rows) == 1 else []
    advice = f" To leave the row out, pass {spell(remedies[0])}." if remedies else ""
    raise CrmError(
        f"The workbook has formulas without a saved value, in {name_rows(rows)}. Open it in a "
        f"spreadsheet program, recalculate it and save it again.{advice}",
        remedies,
    )


def _may_have_merged(column: pd.Series) -> bool:
    return column.dtype.kind in "if" and column[column >= 10**DIGITS_KEPT].duplicated().any()


def _cut_short(name: str) -> Notice:
    return Notice(
        f"Column {show(name)} repeats numbers longer than the {DIGITS_KEPT} digits that a "
        "spreadsheet keeps. If they are IDs, different ones may have become one: export them "
        "again as text."
    )


def _first_cell(rows: list[list[Any]], merge: Merge) -> Any:
    (top, left), _ = merge
    return rows[top][left] if top < len(rows) and left < len(rows[top]) else None


def _fill_down(rows: list[list[Any]], merge: Merge) -> None:
    """A cell that is merged over several rows belongs to each of them that has other cells."""
    (top, left), (bottom, _) = merge
    for row in rows[top + 1 : bottom + 1]:
        if any(cell is not None for cell in row):
            row[left] = rows[top][left]


def _fill_across(rows: list[list[Any]], merge: Merge, options: Options) -> None:
    """So does a label over several columns, unless it is alone in its row, as a note is."""
    (top, left), (bottom, right) = merge
    for number, row in enumerate(rows[top : bottom + 1], top + 1):
        width = len(row[left : right + 1])
        if width == 1 or number in options.skip or sum(cell is not None for cell in row) < 2:
            continue
        if not is_word(_plain(row[left])) and number not in options.keep:
            skip, keep = options.skipping([number]), options.keeping([number])
            raise CrmError(
                f"In row {number}, {_plain(row[left])} is merged over {width} columns, so it "
                f"could be the value of each or their sum. Unmerge it, or pass {spell(keep)} to "
                f"give it to each, or {spell(skip)} to leave the row out.",
                [keep, skip],
            )
        row[left : right + 1] = [row[left]] * width


def _plain(cell: Any) -> Any:
    """A cell as the user sees it: whole numbers without a point, and errors as their text."""
    cell = getattr(cell, "value", cell)
    if isinstance(cell, str):
        return normalize("NFC", cell.strip())
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_INTEGERS:
        return int(cell)
    return cell


def _column(cells: Sequence[Any], blanks: set[str], as_text: bool) -> pd.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {float, int} and not as_text:
        return as_integers(pd.Series(np.array(cells, float)))
    values: list[Any] = []
    for cell in map(_plain, cells):
        if cell is None or (isinstance(cell, str) and cell in blanks):
            values.append(np.nan)
        else:
            values.append(str(cell) if as_text else cell)
    return pd.Series(values, dtype=None if as_text or kinds == {str} else object)
