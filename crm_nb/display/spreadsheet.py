"""A frame as CSV that a spreadsheet opens without running or rewriting any of it."""

import re
from numbers import Integral

import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_MONTH = r"(0?[1-9]|1[0-2])"
# A spreadsheet would make a date of 5/8 or 1-2, and lose digits of 007 or of a long code.
_DATE = rf"({_MONTH}[/-][0-9]{{1,4}}|[0-9]{{1,2}}[/-]{_MONTH})([/-][0-9]{{1,4}})?"
_ALTERED = re.compile(rf"{_DATE}|0[0-9]+|[0-9]{{16,}}")
_SIGNED_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def csv_file(frame: pd.DataFrame) -> bytes:
    """The columns of a frame, unrounded. Excel needs the byte-order mark to read UTF-8."""
    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM":
            values = frame.iloc[:, position].astype(object)
            safe.isetitem(position, pd.Series(map(_as_text, values), frame.index, dtype=object))
    headers = [_as_text(str(name)) for name in frame.columns]
    text = safe.set_axis(headers, axis="columns").to_csv(index=False, lineterminator="\r\n")
    return text.encode("utf-8-sig", errors="replace")


def _as_text(value: object) -> object:
    """An apostrophe in front is how spreadsheets mark text."""
    text = str(value)
    formula = _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text)
    altered = _ALTERED.fullmatch(text) and not isinstance(value, Integral)
    return f"'{text}" if formula or altered else value
