"""Numbers as they are typed in a box, and as a box shows them."""

import math
import re

from crm_nb.design.numbers import plain_number
from crm_nb.errors import CrmError, show

SHOWN_DIGITS = 6  # significant, for a value that was computed and not typed

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")


def read_number(typed: str, whole: bool) -> float:
    """A decimal or a fraction. Commas may group thousands where they cannot be a decimal mark.

    >>> read_number("1/4", whole=False), read_number("2,500", whole=True)
    (0.25, 2500.0)
    """
    text = typed.strip().replace("−", "-")
    if not text:
        raise CrmError("Type a number.")
    if _THOUSANDS.fullmatch(text) and (whole or text.count(",") > 1):
        text = text.replace(",", "")
    if "," in text:
        raise CrmError(f"Write {show(text)} without commas, and with a point for decimals.")
    top, slash, bottom = text.partition("/")
    number = plain_number(top) / ((plain_number(bottom) or math.nan) if slash else 1)
    if math.isnan(number):
        raise CrmError(f"{show(text)} is not a number.")
    return number


def spell_number(value: float | None) -> str:
    """Rounded, but never to a whole number that it is not.

    >>> spell_number(1 / 3), spell_number(0.9999999), spell_number(2_500_000)
    ('0.333333', '0.9999999', '2500000')
    """
    if value is None or math.isnan(value):
        return ""
    rounded = f"{value:.{SHOWN_DIGITS}g}"
    return f"{value + 0:.15g}" if float(rounded).is_integer() else rounded
