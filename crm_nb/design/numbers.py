"""The one grammar for numbers that are typed in the cells of a table."""

import re
from collections.abc import Iterable

MARKS = (".", ",")
OTHER_MARK = {".": ",", ",": "."}
UNITS = "%$€£"
MOST_DIGITS_IN_AN_INTEGER = 18  # what 64 bits always hold

# Thousands are grouped by the other mark, by spaces or by apostrophes. India groups in pairs
# above the first thousand, and only with commas.
_WHOLE = {
    ".": r"[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d{2})+,\d{3}|\d+",
    ",": r"[1-9]\d{0,2}(?:[.'’\s]\d{3})+|\d+",
}
_NUMBER = {
    mark: re.compile(rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")
    for mark, whole in _WHOLE.items()
}
_EITHER = re.compile("|".join(number.pattern for number in _NUMBER.values()))
_GROUPING = {mark: re.compile(rf"[{OTHER_MARK[mark]}'’\s]") for mark in MARKS}
_UNIT = re.compile(rf"\s*[{UNITS}]\s*")


def marks_that_fit(cells: Iterable[str]) -> set[str]:
    """The decimal marks with which every one of these trimmed cells is a number.

    >>> marks_that_fit(["1,234", "0,5"]), sorted(marks_that_fit(["1,234"]))
    ({','}, [',', '.'])
    """
    cells = list(cells)
    return {mark for mark in MARKS if all(map(_NUMBER[mark].fullmatch, cells))}


def is_number(cell: object, mark: str | None = None) -> bool:
    """Whether a cell is trimmed text that spells a number, with `mark` or else with either."""
    if not isinstance(cell, str):
        return False
    return (_NUMBER[mark] if mark else _EITHER).fullmatch(cell) is not None


def looks_numeric(cell: str) -> bool:
    """Whether text is meant as a number, though it may carry spaces, a currency or a per cent.

    >>> [looks_numeric(cell) for cell in (" 12,5 ", "-$1,200", "12 %", "12a", "1-3")]
    [True, True, True, False, False]
    """
    return is_number(_UNIT.sub("", cell).strip())


def to_number(cell: str, mark: str) -> int | float:
    """The value of a cell for which `is_number(cell, mark)` holds.

    >>> to_number("1.234,5", ","), to_number("-1 200", ".")
    (1234.5, -1200)
    """
    plain = _GROUPING[mark].sub("", cell).replace(mark, ".").replace("−", "-")
    digits = plain.lstrip("+-")
    if digits.isdigit() and len(digits) <= MOST_DIGITS_IN_AN_INTEGER:
        return int(plain)
    return float(plain)


def plain_number(cell: str) -> float:
    """The value of text that is a number without a comma; NaN for any other text.

    Away from its file nothing can settle "1,234", so only a decimal point is taken.

    >>> [plain_number(cell) for cell in (" 2.5", "-3", "1 200", "1,234", "n/a")]
    [2.5, -3.0, 1200.0, nan, nan]
    """
    cell = cell.strip()
    if "," in cell or not is_number(cell, "."):
        return float("nan")
    return float(to_number(cell, "."))
