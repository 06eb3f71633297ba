"""Reading what a student typed. Text is matched against patterns, and never evaluated."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from decimal import Decimal
from numbers import Real
from string import ascii_uppercase

import numpy as np

from crm_nb.errors import CrmError, listing, show
from crm_nb.levels import fold

MAX_CHARACTERS = 1000
FORMS = "0.625, 5/8, 62.5% or 0,625"

_DECIMAL = r"[+-]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][+-]?\d{1,3})?"
_NUMBER = re.compile(rf"(?P<top>{_DECIMAL})(?:/(?P<bottom>{_DECIMAL}))?(?P<percent>%)?")
_SENTENCE_PARTS = re.compile(r"[,;]? (?:and|&) |(?<=[\d%])\.$", re.IGNORECASE)
_PLAIN_SIGNS = str.maketrans("−–⁄÷％，；", "--//%,;")


def read_numbers(answer: object) -> tuple[float, ...]:
    """The numbers in a number, a text or a list of either.

    >>> read_numbers("0.625, 5/8; 62.5% and 0,625")
    (0.625, 0.625, 0.625, 0.625)
    """
    if isinstance(answer, str):
        items: list[object] = list(_split(answer))
    elif isinstance(answer, np.ndarray):
        items = np.atleast_1d(answer).tolist()
    elif isinstance(answer, Iterable) and not isinstance(answer, Mapping | AbstractSet | bytes):
        items = list(answer)
    else:
        items = [answer]
    if not items:
        raise CrmError(f"There is no number here. Type one such as {FORMS}.")
    return tuple(_read_number(item) for item in items)


def read_choice(answer: object, options: Sequence[str]) -> str:
    """The option meant by its letter or its text.

    >>> read_choice("(b)", ["everyone", "those who reached it"]), read_choice("b", ["B", "A"])
    ('those who reached it', 'B')
    """
    letters = option_letters(options)
    if isinstance(answer, str):
        meanings = dict(zip(letters.lower(), options, strict=False))
        meanings |= {_bare(option): option for option in options}
        meanings |= {fold(option): option for option in options}
        for typed in (fold(answer), _bare(answer)):
            if typed and typed in meanings:
                return meanings[typed]
    if not letters:
        raise CrmError(f"Choose one of {listing(options, len(options))}.")
    raise CrmError(f'Choose one option by its letter, from "A" to "{letters[-1]}".')


def option_letters(options: Sequence[str]) -> str:
    """A letter for each option; none if an option is itself such a letter, and so would clash.

    >>> option_letters(["no", "yes"]), option_letters(["C", "B"])
    ('AB', '')
    """
    letters = ascii_uppercase[: len(options)]
    return "" if set(letters.lower()) & set(map(_bare, options)) else letters


def as_typed(answer: object) -> str:
    """A readable answer as the text that a student would type for it.

    >>> as_typed(" 5/8 "), as_typed([0.8, "5/8", 2])
    ('5/8', '0.8 0.625 2')
    """
    if isinstance(answer, str):
        return answer.strip()
    return " ".join(f"{number:.15g}" for number in read_numbers(answer))


def _bare(text: str) -> str:
    return fold(text).strip("(). ")


def _split(text: str) -> list[str]:
    pieces: list[str] = []
    text = _SENTENCE_PARTS.sub(" ", _tidy(text))
    for word in re.split(r",?[;\s]+", text.strip("[]() ," if text[:1] in "[(" else ",")):
        # One comma between digits is a decimal comma, unless the word has a point as well.
        is_one = "." not in word and _NUMBER.fullmatch(word)
        pieces += [word] if is_one else word.split(",")
    return [piece for piece in pieces if piece]


def _tidy(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise CrmError(f"That is over {MAX_CHARACTERS:,} characters. Give only the result.")
    spaced = " ".join(text.translate(_PLAIN_SIGNS).split())
    return re.sub(r" ?/ ?", "/", spaced).replace(" %", "%")


def _read_number(item: object) -> float:
    parts = _NUMBER.fullmatch(_tidy(item)) if isinstance(item, str) else None
    try:
        if parts:
            top, bottom = (float((parts[k] or "1").replace(",", ".")) for k in ("top", "bottom"))
            value = top / bottom / (100 if parts["percent"] else 1)
        else:
            is_number = isinstance(item, Real | Decimal) and not isinstance(item, bool)
            value = float(item) if is_number else math.nan  # type: ignore[arg-type]
    except (ArithmeticError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        shown = show(item[:40]) if isinstance(item, str) else "That"
        raise CrmError(f"{shown} is not a number. Work it out, and type it like {FORMS}.")
    return value
