"""Rows whose value in a column is the sum of other rows' values."""

from collections.abc import Iterator, Sequence

import numpy as np

ROUNDING = 0.003  # by this share, a sum of rounded fractions may miss their rounded total
MOST_CODES = 12
FIRST_VALUES = 1000  # these rule out most columns of a long table

Positions = tuple[int, ...]


def find_sums(values: np.ndarray, factors: Sequence[np.ndarray]) -> Iterator[Positions]:
    """Sets of rows that add up the others: a grand total, subtotals, or margins.

    `factors` holds the codes of the columns that classify the rows of a table of counts.
    """
    if (values[:FIRST_VALUES] < 0).any():
        return
    if values.dtype.kind == "f":
        values = np.fmax(values, 0)  # a gap adds nothing
    largest = int(values.argmax())
    top = float(values[largest])
    if not 0 < top < np.inf:
        return
    slack = _slack(values)
    if _equal(top, values.sum(dtype=float) - top, slack):
        yield (largest,)
        return
    if _equal(top, values.sum(dtype=float) - 2 * top, slack) and not _are_codes(values):
        twice = np.flatnonzero(values == values[largest]).tolist()  # as above and below a table
        if len(twice) == 2:
            yield tuple(twice)
    for rows in (*_subtotals(values, largest, slack), _margins(values, factors, slack)):
        if rows and not _are_codes(values):
            rest = values.sum(dtype=float) - values[rows].sum(dtype=float) - top
            grand = [largest] if _equal(top, rest, slack) else []
            yield tuple(sorted({*rows, *grand}))


def adds_rows_above(values: np.ndarray, at: int) -> bool:
    """Whether the value at this position is the sum of all those before it."""
    if not 0 < values[at] < np.inf or (values[: min(at, FIRST_VALUES)] > values[at]).any():
        return False
    return bool(_equal(values[at], np.fmax(values[:at], 0).sum(dtype=float), _slack(values)))


def _slack(values: np.ndarray) -> float:
    first = values[:FIRST_VALUES]
    return ROUNDING if (first > np.floor(first)).any() else 0.0


def _are_codes(values: np.ndarray) -> bool:
    """A few values used over and over, as in 1, 2, 3, 1, 2, 3, add up by design."""
    return len(np.unique(values)) <= min(len(values) / 2, MOST_CODES)


def _equal(total: float | np.ndarray, added: float | np.ndarray, slack: float) -> np.ndarray:
    return np.abs(total - added) <= slack * total


def _subtotals(values: np.ndarray, largest: int, slack: float) -> Iterator[list[int]]:
    """Rows that each follow, or each lead, the run that they add up, and leave no row over."""
    everyone = range(len(values))
    spans = [everyone]
    if largest in (everyone[0], everyone[-1]):  # it may be a grand total, outside every run
        spans.append(everyone[1:] if largest == 0 else everyone[:-1])
    limit = values[largest] * (1 + slack)
    for span in spans:
        for order in (span, span[::-1]):
            rows = _ends_of_runs(values, order, limit, slack)
            yield rows if len(rows) > 1 else []


def _ends_of_runs(values: np.ndarray, order: range, limit: float, slack: float) -> list[int]:
    ends, added, length = [], 0.0, 0
    for at in order:
        value = float(values[at])
        if length > 1 and value and _equal(value, added, slack):
            ends.append(at)
            added, length = 0.0, 0
            continue
        added, length = added + value, length + 1
        if added > limit or length > FIRST_VALUES:
            return []
    return [] if length else ends


def _margins(values: np.ndarray, factors: Sequence[np.ndarray], slack: float) -> list[int]:
    """Rows of a level, such as "Both", that adds up its factor's other levels in every cell."""
    rows: list[int] = []
    for at, factor in enumerate(factors if len(factors) > 1 else ()):
        others = np.column_stack([*factors[:at], *factors[at + 1 :]])
        cell = np.unique(others, axis=0, return_inverse=True)[1].ravel()
        rest = np.bincount(cell, values)[cell] - values
        adds_up = _equal(values, rest, slack)
        several = np.bincount(cell, values > 0)[cell] > 2
        for level in np.unique(factor[adds_up & several]):
            members = factor == level
            if members.sum() > 1 and (adds_up | (rest == 0))[members].all():
                rows += np.flatnonzero(members).tolist()
    return rows
