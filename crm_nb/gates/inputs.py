"""Checks the counts and probabilities that a user gives to Gates."""

from collections.abc import Hashable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.errors import CrmError, listing, show
from crm_nb.levels import (
    Levels,
    check_levels,
    find_level,
)

MOST_PEOPLE = 1e13  # at one level, so that sums over 500 levels stay exact

Numbers = Iterable[float] | Mapping[Any, float]
Labels = Iterable[Hashable] | None


def number_list(values: object, what: str) -> Array:
    if isinstance(values, str | bytes | AbstractSet | Mapping | pd.DataFrame) or not np.iterable(
        values
    ):
        raise CrmError(
            f"Give the {what} as a list of numbers in order, not a {type(values).__name__}."
        )
    items = list(values)
    wrong = [
        item for item in items if not isinstance(item, Number) or isinstance(item, complex | bool)
    ]
    if wrong:
        raise CrmError(f"The {what} must be a flat list of numbers; replace {listing(wrong, 5)}.")
    return np.array(items, dtype=float)


def by_level(values: Any, levels: Labels, what: str) -> tuple[Array, Levels]:
    """One number for each level. Labelled numbers are matched to `levels` by label."""
    if isinstance(values, pd.Series) and levels is None:
        values = _in_level_order(values)
    unlabelled = isinstance(values, pd.Series) and isinstance(values.index, pd.RangeIndex)
    if not isinstance(values, Mapping | pd.Series) or (unlabelled and levels is not None):
        amounts = number_list(values, what)
        return amounts, check_levels(levels, len(amounts))
    amounts = number_list([amount for _, amount in values.items()], what)
    keys = check_levels(list(values.keys()))
    labels = keys if levels is None else check_levels(levels, len(keys))
    positions = [find_level(labels, key) for key in keys]
    if len(set(positions)) < len(positions):
        raise CrmError(f"Two of {listing(keys)} name the same level. Give each level once.")
    return amounts[np.argsort(positions)], labels


def _in_level_order(series: pd.Series) -> pd.Series:
    """value_counts() sorts by frequency, which is not the order of the levels."""
    if series.name not in ("count", "proportion") or not series.is_monotonic_decreasing:
        return series
    if getattr(series.index, "ordered", False) or series.index.dtype.kind in "biuf":
        return series.sort_index()
    raise CrmError(
        f"These look like value_counts(), which puts the commonest first: {listing(series.index)}. "
        "Give the order from lowest to highest with levels=[...]."
    )


def read_counts(counts: Numbers, levels: Labels) -> tuple[Array, Levels]:
    people, labels = by_level(counts, levels, "counts")
    for label, count in zip(labels, people.tolist(), strict=True):
        found = f"Level {show(label)} has a count of {show(count)}"
        if count < 0:
            raise CrmError(f"{found}, but counts cannot be negative. Give the number of people.")
        if not count.is_integer():
            raise CrmError(f"{found}, not a whole number. For shares, use from_category_probs.")
    if people.max() == 0:
        raise CrmError(
            "Every count is 0, so there is nobody to describe. Give at least one person."
        )
    if people.max() > MOST_PEOPLE:
        raise CrmError("Counts above 1e13 cannot be added exactly. Use from_category_probs.")
    return people, labels


def gate_probabilities(probs: Iterable[float], closed: float) -> Array:
    """Nobody is at risk after a gate whose probability is `closed`, so later gates are NaN."""
    chances = number_list(probs, "gate probabilities")
    is_closed = chances == closed
    unreached = np.cumsum(is_closed) > is_closed
    check_probabilities(chances[~(unreached & np.isnan(chances))])
    return np.where(unreached, np.nan, chances)


def check_probabilities(chances: Array) -> None:
    wrong = chances[~((chances >= 0) & (chances <= 1))]
    if len(wrong):
        raise CrmError(
            f"Probabilities must lie between 0 and 1; got {listing(wrong.tolist(), 5)}. Divide "
            "percentages by 100, and use from_counts for counts or from_logits for logits."
        )


def level_values(levels: Levels, values: Any = None) -> Array:
    """A number for each level: from a list in order, a mapping, or numeric levels themselves.

    >>> level_values(("low", "high"), {"high": 16, "low": 9}).tolist()
    [9.0, 16.0]
    """
    try:
        if hasattr(values, "items"):
            values = [values[level] for level in levels]
        numbers = np.array(levels if values is None else values, float)
    except (KeyError, TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.shape != (len(levels),) or not np.isfinite(numbers).all():
        raise CrmError(f"Give values= one number for each level, in order: {listing(levels)}.")
    return numbers
