"""Stata, SPSS and SAS files, whose columns have types and may have value labels."""

import io
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.data.cells import holds_text, mask_codes
from crm_nb.data.options import Notice, Options, name_rows, spell
from crm_nb.data.sources import refusing_damage
from crm_nb.errors import CrmError, Remedy, show, unknown

PROGRAMS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
MOST_POINTS_ON_A_SCALE = 11
SECOND, DAY = 1000, 86_400_000  # in milliseconds
# For each program: the display formats of dates, the date that is stored as 0, and the unit.
_CALENDARS = {
    "Stata": [(r"%-?t[cC]", "1960-01-01", 1), (r"%-?t?d", "1960-01-01", DAY)],
    "SPSS": [(r"[AEJS]?DATE|YMDHMS", "1582-10-14", SECOND)],
    "SAS": [
        (r"DATETIME|DATEAMPM|MDYAMPM|\w+8601DT", "1960-01-01", SECOND),
        (r"DATE|DDMMYY|MMDDYY|YYMMDD|WEEKDAT|WORDDAT|\w+8601DA", "1960-01-01", DAY),
    ],
}
_POSSIBLE_DATES = np.array(["0001-01-01", "9999-12-31"], "datetime64[ms]")

Labels = Mapping[Any, str]


class Labelled(NamedTuple):
    """A file's table, with rows numbered from 1, and all of its value labels."""

    table: pd.DataFrame
    labels: Mapping[str, Labels]
    encoding: str | None
    notices: list[Notice]


def read_labelled(content: bytes, file_format: str, options: Options) -> Labelled:
    """The table of a file in one of the formats of `PROGRAMS`."""
    program = PROGRAMS[file_format]
    stored, about = _read(content, file_format, options.encoding)
    stored.index = pd.RangeIndex(1, len(stored) + 1)
    stored = stored[~stored.index.isin(options.skip)] if options.skip else stored
    labels = about.variable_value_labels
    options.check_columns(stored.columns)
    chosen = labels if options.labels is True else options.labels
    if absent := [name for name in chosen if name not in labels]:
        raise unknown("labelled column", absent[0], labels)
    columns, notices = {}, []
    for name, column in stored.items():
        storage = about.readstat_variable_types[name]
        if storage == "string":
            column = column.mask(column == "")  # how these formats store missing text
        elif holds_text(column):  # integers with gaps
            column = column.astype(float)
        codes = options.missing_codes(name)
        codes = [*codes, *(c for c, text in labels.get(name, {}).items() if text.strip() in codes)]
        column = mask_codes(column, codes, single=storage == "float")
        if name in options.text:
            column = column.map(_code_text, na_action="ignore")
        elif name in chosen and name not in options.codes:
            column = _apply_labels(column, labels[name])
        elif storage != "string" and name not in options.codes:
            dates = _as_dates(column, program, about.original_variable_types.get(name) or "")
            if dates is not column and (lost := column.index[dates.isna() & column.notna()]).size:
                notices.append(_impossible_dates(name, lost, options))
            column = dates
        columns[name] = column
    return Labelled(pd.DataFrame(columns, copy=False), labels, about.file_encoding, notices)


def _read(content: bytes, file_format: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    with refusing_damage(PROGRAMS[file_format]):
        import pyreadstat

        read = getattr(pyreadstat, f"read_{file_format}")
        settings = {} if file_format == "por" else {"encoding": encoding}
        try:
            # pyreadstat's own conversion gives up on the whole file at one impossible date.
            return read(io.BytesIO(content), disable_datetime_conversion=True, **settings)
        except (UnicodeError, pyreadstat.ReadstatError) as error:
            if not isinstance(error, UnicodeError) and "encoding" not in str(error):
                raise
            raise CrmError(
                f"Cannot read the text in this file ({error}). Name its encoding, such as "
                'encoding="latin1".',
                [Remedy("Read it as Western text", {"encoding": "latin1"})],
            ) from error


def _as_dates(column: pd.Series, program: str, display_format: str) -> pd.Series:
    for pattern, origin, unit in _CALENDARS[program]:
        if re.match(pattern, display_format):
            since_1970 = column * float(unit) + np.datetime64(origin, "ms").astype(float)
            possible = since_1970.between(*_POSSIBLE_DATES.astype(float))
            dates = since_1970.where(possible, 0).round().to_numpy("int64").view("datetime64[ms]")
            return pd.Series(dates, column.index).where(possible)
    return column


def _impossible_dates(name: str, rows: pd.Index, options: Options) -> Notice:
    stored = Remedy(f"Keep the stored numbers in {name}", {"codes": [*options.codes, name]})
    return Notice(
        f"Column {show(name)} has an impossible date in {name_rows(rows)}, which is read as "
        f"missing. {spell(stored)} gives the numbers that are stored.",
        (stored,),
    )


def _code_text(code: Any) -> str:
    return code if isinstance(code, str) else show(code)


def _apply_labels(column: pd.Series, labels: Labels) -> pd.Series:
    seen = set(column.dropna().unique().tolist())
    if not seen & set(labels):
        return column
    # An unused label between used ones is an empty level; one outside them is a missing code.
    low, high = min(seen), max(seen)
    alike = [code for code in labels if isinstance(code, str) == isinstance(low, str)]
    codes = sorted(seen | {code for code in alike if low < code < high})
    names = pd.Index([labels.get(code, "").strip() or _code_text(code) for code in codes])
    names = names.where(
        ~names.duplicated(keep=False),
        [f"{name} ({show(code)})" for name, code in zip(names, codes, strict=True)],
    )
    ordered = pd.Categorical(column, codes, ordered=True).rename_categories(names)
    if seen <= set(labels) or len(codes) <= MOST_POINTS_ON_A_SCALE:
        return pd.Series(ordered, column.index)
    # A measurement with a label such as -9 "refused" is text, so that `fit` shows those cells.
    return pd.Series(ordered, column.index).astype(names.dtype)
