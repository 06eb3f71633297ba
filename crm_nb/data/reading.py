"""A user's file as a DataFrame."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from crm_nb.data.decoding import ENCODINGS
from crm_nb.data.delimited import read_delimited
from crm_nb.data.labelled import PROGRAMS, Labels, read_labelled
from crm_nb.data.options import MISSING, Notice, Options
from crm_nb.data.sources import SUFFIXES, FileSource, find_format, read_bytes
from crm_nb.data.tidying import tidy
from crm_nb.data.workbooks import read_workbook, visible_sheets
from crm_nb.errors import Remedy

__all__ = ["ENCODINGS", "MISSING", "SUFFIXES", "Reading", "read_file", "read_table", "sheet_names"]


@dataclass(frozen=True)
class Reading:
    """A file's table, and how it was read. What does not apply to its format is None.

    `format` is "text", "workbook", "Stata", "SPSS" or "SAS". `labels` has all the file's value
    labels, applied or not. `notices` are sentences that the user should see, and `remedies`
    the options that they name.
    """

    table: pd.DataFrame
    format: str
    notices: tuple[str, ...]
    remedies: tuple[Remedy, ...]
    header: int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    labels: Mapping[str, Labels] = field(default_factory=dict)


def read_table(
    source: FileSource,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    missing: Iterable[Any] | Mapping[str, Any] = MISSING,
    labels: bool | Iterable[str] = True,
    codes: Iterable[str] = (),
    text: Iterable[str] = (),
    skip: Iterable[int] = (),
    keep: Iterable[int] = (),
    row_numbers: bool = False,
) -> pd.DataFrame:
    """Read text, a workbook, Stata, SPSS or SAS from a path, a binary file or an upload.

    The layout is worked out from the file. Where it cannot be, the error names the option
    that settles it: `sep`, `decimal`, `encoding`, `header` (the row of names) or `sheet`.
    Rows are counted from 1, as a spreadsheet shows them: `skip` leaves some out, `keep` takes
    some as data though they look like totals or notes, and `row_numbers` makes them the index.

    Empty cells and those in `missing` are missing values: give a list for all columns, or a
    list for each, as in {"income": [-9]}. Columns in `text` stay as they are typed. Value
    labels become ordered Categoricals, in all columns or in those that `labels` names, except
    that columns in `codes` keep their codes.

    >>> import io
    >>> read_table(io.BytesIO(b"Trial 7\\n\\ndose; pain\\n0,5;None\\n1,5;Mild\\n"))
       dose  pain
    0   0.5  None
    1   1.5  Mild
    """
    found = read_file(
        source,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        header=header,
        sheet=sheet,
        missing=missing,
        labels=labels,
        codes=codes,
        text=text,
        skip=skip,
        keep=keep,
        row_numbers=row_numbers,
    )
    for notice in found.notices:
        warnings.warn(notice, stacklevel=2)
    return found.table


def read_file(source: FileSource, **given: Any) -> Reading:
    """The table that `read_table` gives with the same options, and how it was read."""
    options = Options(**given)
    content = read_bytes(source)
    file_format = find_format(content)
    if file_format in PROGRAMS:
        table, labels, encoding, notices = read_labelled(content, file_format, options)
        return Reading(
            _indexed(table, options),
            PROGRAMS[file_format],
            *_unpacked(notices),
            encoding=options.encoding or encoding,
            labels=labels,
        )
    read = read_workbook if file_format == "workbook" else read_delimited
    grid = read(content, options)
    table, decimal, notices = tidy(grid, options)
    return Reading(
        _indexed(table, options),
        file_format,
        *_unpacked(notices),
        header=grid.header,
        sep=grid.sep,
        decimal=decimal,
        encoding=grid.encoding,
        sheet=grid.sheet,
    )


def sheet_names(source: FileSource) -> list[str]:
    """A workbook's visible sheets that hold something. Other formats have none."""
    content = read_bytes(source)
    return list(visible_sheets(content)) if find_format(content) == "workbook" else []


def _unpacked(notices: list[Notice]) -> tuple[tuple[str, ...], tuple[Remedy, ...]]:
    remedies = tuple(remedy for notice in notices for remedy in notice.remedies)
    return tuple(notice.text for notice in notices), remedies


def _indexed(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    table.index = table.index.rename("row") if options.row_numbers else pd.RangeIndex(len(table))
    return table
