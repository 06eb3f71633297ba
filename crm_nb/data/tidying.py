"""From a grid of cells to a table of data."""

from typing import NamedTuple

import pandas as pd

from crm_nb.data import cells, clutter, marks, totals
from crm_nb.data.layout import Grid
from crm_nb.data.options import Notice, Options, name_rows, spell
from crm_nb.errors import CrmError, Remedy, listing, show


class Tidied(NamedTuple):
    """The data, under the spreadsheet's row numbers, and the decimal mark that was used."""

    table: pd.DataFrame
    decimal: str | None
    notices: list[Notice]


def tidy(grid: Grid, options: Options) -> Tidied:
    """Leave out what is not data, and make numbers of the columns that hold only numbers."""
    options.check_columns(grid.body.columns)
    body, notices = _data_rows(grid, options)
    known_mark = options.decimal or marks.proved_mark(grid.proofs, grid.sep)
    for name in body:
        if codes := options.missing_codes(name):
            body[name] = cells.mask_codes(body[name], codes, known_mark)
    clutter.refuse_more_headings(body, options)

    spellings, amounts = {}, {}
    for name, column in body.items():
        if name not in options.text:
            spellings[name] = cells.find_spellings(column)
            if (values := cells.as_amounts(column, spellings[name], known_mark)) is not None:
                amounts[name] = values
    rows, about_totals = totals.find_totals(body, amounts, options)
    if rows:
        body = _without(body, rows)
        spellings = {name: cells.find_spellings(body[name]) for name in spellings}

    mark = marks.settle_mark(spellings, grid.proofs, grid.sep, options)
    about_slips = _convert_in_place(body, spellings, mark, options)
    return Tidied(body, mark, notices + about_totals + about_slips)


def _convert_in_place(
    body: pd.DataFrame, spellings: marks.Spellings, mark: str | None, options: Options
) -> list[Notice]:
    notices = []
    for name, column in list(body.items()):
        if name not in spellings or not cells.holds_text(column):
            continue
        spelled = spellings[name]
        if mark and not options.decimal and (slips := cells.may_be_slips(spelled, mark)):
            text = (
                f"Column {show(name)} stays text, because {slips[0]} could be a slip among its "
                f"other numbers. If it groups thousands, pass decimal={show(mark)}."
            )
            grouped = Remedy(f"{slips[0]} groups thousands", {"decimal": mark})
            notices.append(Notice(text, (grouped,)))
            spelled = []
        converted = cells.convert(column, spelled, mark or ".")
        if converted is not column:
            body[name] = cells.mask_codes(converted, options.missing_codes(name), mark)
    return notices


def _data_rows(grid: Grid, options: Options) -> tuple[pd.DataFrame, list[Notice]]:
    """The body without skipped rows, empty rows and columns, repeated names and notes."""
    body, notices = grid.body, list(grid.notices)
    if absent := [row for row in options.skip if row > grid.header + len(body)]:
        raise CrmError(
            f"skip= has {name_rows(absent)}, but the last row is {grid.header + len(body)}."
        )
    repeats = [row for row in clutter.repeated_names(body, grid.names) if row not in options.keep]
    body = _without(body, [*options.skip, *repeats, *clutter.empty_rows(body)])
    if body.empty:
        raise CrmError(
            f"There are no rows of data under the names {listing(filter(None, grid.names))}. "
            "If those are not the names, pass header=."
        )
    under, set_off = clutter.notes(body, options)
    if under:
        keep = options.keeping(under)
        text = f"Notes under the table are left out: {name_rows(under)}."
        notices.append(Notice(f"{text} If that is data, pass {spell(keep)}.", (keep,)))
    body = _without(body, under + set_off)
    _refuse_long_rows(body, grid, options)
    named = {name for name, typed in zip(body, grid.names, strict=False) if typed}
    unused = [name for name in body if name not in named and body[name].isna().all()]
    return body.drop(columns=unused) if unused else body, notices


def _without(body: pd.DataFrame, rows: list[int]) -> pd.DataFrame:
    if not rows:
        return body
    dropped = body.index.isin(rows)
    count = len(body) - dropped.sum()
    kept = body.iloc[:count] if dropped[count:].all() else body[~dropped]  # a slice copies nothing
    # Those rows may be all that made floats of a column of integers.
    return pd.DataFrame({name: cells.as_integers(kept[name]) for name in kept}, copy=False)


def _refuse_long_rows(body: pd.DataFrame, grid: Grid, options: Options) -> None:
    if body.shape[1] <= len(grid.names):
        return
    rows = body.index[body.iloc[:, len(grid.names) :].notna().any(axis="columns")].tolist()
    if not rows:
        return
    more = f", and so have {len(rows) - 1:,} more rows" if len(rows) > 1 else ""
    remedies = [options.skipping(rows)] if len(rows) == 1 and len(body) > 1 else []
    advice = f" To leave the row out, pass {spell(remedies[0])}." if remedies else ""
    raise CrmError(
        f"Row {rows[0]} has more cells than there are names in row {grid.header}{more}. Look for "
        "a separator inside a cell without quotation marks, or a column without a name. If the "
        f"layout was mistaken, pass sep= or header=.{advice}",
        remedies,
    )
