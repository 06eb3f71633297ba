"""Columns of cells as numbers or text, with the user's missing codes made missing."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.data.marks import spelled_numbers
from crm_nb.design.numbers import (
    MARKS,
    MOST_DIGITS_IN_AN_INTEGER,
    OTHER_MARK,
    is_number,
    marks_that_fit,
    to_number,
)

EXACT_INTEGERS = 2**53  # past this, floats cannot tell neighbouring integers apart
SAMPLE_CELLS = 32  # enough to tell a column of words from a column of numbers
_TRUTHS = {"true": True, "false": False}


def holds_text(column: pd.Series) -> bool:
    """Whether some cells may be text: the parser has not made them all numbers."""
    return column.dtype.kind == "O"


def trim(column: pd.Series, blanks: set[str]) -> pd.Series:
    """A column without spaces round its cells, which may show some to be blanks."""
    if pd.api.types.infer_dtype(column) != "string":
        return column
    # Arrow strips a whole column quickly. Python is slow, so it looks at each text only once.
    in_arrow = getattr(column.dtype, "storage", None) == "pyarrow"
    if not in_arrow:
        texts = [cell for cell in set(np.asarray(column).tolist()) if isinstance(cell, str)]
        if list(map(str.strip, texts)) == texts:
            return column
    trimmed = column.str.strip()
    return column if trimmed.equals(column) else trimmed.mask(trimmed.isin(blanks))


def mask_codes(
    column: pd.Series, codes: Sequence[Any], mark: str | None = None, single: bool = False
) -> pd.Series:
    """A column without these codes, whether a cell holds one as a number or as text.

    `single` says that the column was stored in single precision. Any column may once have
    been, so 99.9 always matches 99.9000015.
    """
    if not codes:
        return column
    numbers = [number for code in codes if (number := _code_number(code, mark)) is not None]
    if holds_text(column):
        found = column.astype(object).isin([*map(str, codes), *numbers])
    else:
        found = column.isin(numbers)
    rounded = [number for number in numbers if single or number % 1]
    if rounded and column.dtype.kind == "f":
        with np.errstate(over="ignore"):
            found |= np.isin(column.to_numpy(np.float32), np.array(rounded, np.float32))
    if not found.any():
        return column
    if column.dtype.kind in "iu" and not _fits_floats(column):
        column = column.convert_dtypes()
    return column.mask(found)


def _code_number(code: Any, mark: str | None) -> float | None:
    if not isinstance(code, str):
        return code if pd.api.types.is_number(code) else None
    fitting = [each for each in (mark, *MARKS) if each and is_number(code.strip(), each)]
    return to_number(code.strip(), fitting[0]) if fitting else None


def find_spellings(column: pd.Series) -> list[str]:
    """The different cells that spell numbers, unless the column is mostly words."""
    if not holds_text(column) or not mostly_numbers(_sample(column)):
        return []
    return spelled_numbers(column.unique().tolist())


def mostly_numbers(cells: Sequence[object]) -> bool:
    """Whether at most half of these cells are words."""
    return 2 * sum(map(is_word, cells)) <= len(cells)


def is_word(cell: object) -> bool:
    """Whether a cell is text that is not a number."""
    return isinstance(cell, str) and not is_number(cell)


def _sample(column: pd.Series) -> list[Any]:
    """Different cells from all over a column."""

    def spread(cells: pd.Series) -> list[Any]:
        places = range(0, len(cells), max(len(cells) // SAMPLE_CELLS, 1))
        spaced = map(cells.array.__getitem__, places)  # a slice with a step would copy them all
        return [cell for cell in dict.fromkeys(spaced) if pd.notna(cell)]

    return spread(column) or spread(column.dropna())


def may_be_slips(spellings: Sequence[str], mark: str) -> list[str]:
    """Among 2.5 and 3.25, a lone 1,234 may be a slip of the hand, and not a thousand."""
    grouped = [cell for cell in spellings if OTHER_MARK[mark] in cell]
    in_doubt = grouped and marks_that_fit(grouped) == set(MARKS)
    return grouped if in_doubt and marks_that_fit(spellings) == {mark} else []


def convert(column: pd.Series, spellings: Sequence[str], mark: str) -> pd.Series:
    """Numbers, truth values or dates if every cell is one and none would be lost; else text."""
    if not holds_text(column):
        return column
    if not spellings and _are_labels(column):
        return column
    codes, distinct = pd.factorize(column)
    cells = distinct.tolist()
    if all(str(cell).lower() in _TRUTHS for cell in cells) and cells:
        values = pd.Series([_TRUTHS[str(cell).lower()] for cell in cells])
    elif all(isinstance(cell, date) for cell in cells) and cells:
        values = pd.Series(np.array(cells, "datetime64[us]"))
    else:
        values = _numbers_or_text(cells, spellings, mark, gaps=bool((codes < 0).any()))
    taken = values.array.take(codes, allow_fill=True)
    return pd.Series(taken, column.index, name=column.name)


def _are_labels(column: pd.Series) -> bool:
    all_text = pd.api.types.infer_dtype(column) == "string"
    return all_text and any(cell.lower() not in _TRUTHS for cell in _sample(column))


def _numbers_or_text(
    cells: Sequence[Any], spellings: Sequence[str], mark: str, gaps: bool
) -> pd.Series:
    numbers: dict[Any, float] = {}
    if mark in marks_that_fit(spellings) and not _are_identifiers(spellings):
        numbers = {cell: to_number(cell, mark) for cell in spellings}
    values = [numbers.get(cell, cell) for cell in cells]
    if all(isinstance(value, int | float) for value in values):
        series = pd.Series(values, dtype=None if values else float)
        if gaps and series.dtype.kind == "i" and not _fits_floats(series):
            return series.astype("Int64")
        return series
    # Still text, but with decimal points, so that `fit` can tell the strays from the numbers.
    respelt = {c: n for c, n in numbers.items() if "," in c or OTHER_MARK[mark] in c}
    return pd.Series([str(respelt.get(cell, cell)) for cell in cells])


def _are_identifiers(spellings: Sequence[str]) -> bool:
    """Whether different runs of digits would become one number, like "07" and "007"."""
    if not all(map(str.isdecimal, spellings)):
        return False
    too_long = max(map(len, spellings), default=0) > MOST_DIGITS_IN_AN_INTEGER
    return too_long or len(set(map(int, spellings))) < len(spellings)


def _fits_floats(column: pd.Series) -> bool:
    return bool(column.abs().max() < EXACT_INTEGERS)


def as_integers(column: pd.Series) -> pd.Series:
    """A column of floats as integers, if that changes no value."""
    if column.dtype.kind != "f":
        return column
    values = column.to_numpy()
    if (values[:SAMPLE_CELLS] != values[:SAMPLE_CELLS].round()).any():
        return column
    whole = (np.abs(values) < EXACT_INTEGERS).all() and (values == values.round()).all()
    return column.astype("int64") if whole else column


def as_amounts(column: pd.Series, spellings: Sequence[str], mark: str | None) -> np.ndarray | None:
    """The numbers in a column, with NaN for its words; None for a column of labels.

    While the mark is unknown, "1,234" is taken as the whole number that a count would be.
    """
    if column.dtype.kind in "iuf":
        return column.to_numpy()
    if not spellings and (column.dtype != object or _are_labels(column)):
        return None
    amounts: dict[Any, float] = {}
    for each in [mark] if mark else MARKS:
        for cell in spellings:
            if is_number(cell, each):
                amounts[cell] = max(to_number(cell, each), amounts.get(cell, -np.inf))
    codes, cells = pd.factorize(column)
    values = [cell if type(cell) in (int, float) else amounts.get(cell, np.nan) for cell in cells]
    return None if np.isnan(values).all() else np.array([*values, np.nan], float)[codes]
