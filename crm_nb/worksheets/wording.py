"""Phrases that the built-in questions share."""

from collections.abc import Iterable

from crm_nb.display import flow
from crm_nb.display.steps import Steps
from crm_nb.worksheets.rounding import written

PATH_HINT = "Follow one person. Which gates must they pass, and at which must they stop?"


def working(steps: Steps, sections: int | None = None) -> list[str]:
    """The first sections of a hand calculation, a line at a time."""
    lines = (line for _, section in steps.sections[:sections] for line in section)
    return [f"{label}:  {formula.text}" for label, formula in lines]


def in_words(values: Iterable[float]) -> str:
    """Numbers in a sentence.

    >>> in_words([1.2, 0.8, 0.3])
    '1.2, 0.8 and 0.3'
    """
    *most, last = map(written, values)
    return f"{', '.join(most)} and {last}"


def equals(value: float, *operands: float) -> str:
    """The end of a step, which says whether it or any operand is shown rounded.

    >>> equals(0.25), equals(1 / 3)
    ('= 0.25', '≈ 0.3333')
    """
    return f"{flow.equals(value, *operands)} {written(value)}"
