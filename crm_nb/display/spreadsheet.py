"""A frame as CSV that a spreadsheet opens without running any of it."""

import re

import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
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
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else value
