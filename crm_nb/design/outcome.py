"""Reads an outcome column as positions among ordered levels."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from crm_nb.design.columns import distinct, recode
from crm_nb.design.numbers import plain_number
from crm_nb.errors import CrmError, Remedy, listing, show
from crm_nb.levels import MAX_LEVELS, Levels, check_levels, fold, match_labels, plain

_GLANCE = 5_000  # rows


def read_outcome(series: pd.Series, levels: Iterable[Hashable] | None) -> tuple[Levels, np.ndarray]:
    """The levels, and each row's position among them: -1 where it is missing."""
    name = show(series.name)
    if levels is None and (numbered := _read_consecutive(series)):
        return numbered
    stride = len(series) // _GLANCE  # a glance turns down a long ID column without reading it all
    if stride and series.iloc[::stride].nunique() > 2 * MAX_LEVELS:
        raise _too_many(name)
    codes, labels = distinct(series)
    ordered = isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered
    if levels is None and ordered:
        levels = labels
    found = [plain(label) for label in labels]
    used = np.ones(len(found), bool)
    if isinstance(series.dtype, pd.CategoricalDtype) and levels is not labels:
        used = np.bincount(codes.astype(int) + 1, minlength=len(found) + 1)[1:] > 0
    values = [label for label, seen in zip(found, used, strict=True) if seen and fold(label)]
    if levels is None:
        levels = _infer(name, values)
    known = check_levels(levels)
    if outside := [v for v, at in zip(values, match_labels(known, values), strict=True) if at < 0]:
        raise CrmError(
            f"The outcome {name} has values that are not in levels: {listing(outside)}. The levels "
            f"are {listing(known)}. Add the values to levels, correct them, or make them missing."
        )
    places = match_labels(known, found)
    return known, codes if places == list(range(len(places))) else recode(codes, places)


def _read_consecutive(series: pd.Series) -> tuple[Levels, np.ndarray] | None:
    """The commonest large input needs no hashing."""
    if not (isinstance(series.dtype, np.dtype) and series.dtype.kind == "i" and len(series)):
        return None
    values = series.to_numpy()
    low, high = int(values.min()), int(values.max())
    if not 0 < high - low < MAX_LEVELS:
        return None
    codes = np.subtract(values, low, dtype=np.int64) if low else values
    return (tuple(range(low, high + 1)), codes) if np.bincount(codes).all() else None


def _infer(name: str, values: list[Hashable]) -> list[Hashable]:
    """Only true/false and consecutive integers carry their own order."""
    if len(values) > MAX_LEVELS:
        raise _too_many(name)
    if len(values) < 2:
        held = f"only the value {listing(values)}" if values else "no values"
        raise CrmError(f"The outcome {name} has {held}. A gate needs at least two levels.")
    if all(isinstance(value, bool) for value in values):
        return [False, True]
    numbers = np.unique([plain_number(str(value)) for value in values])
    if np.isnan(numbers).any():
        raise CrmError(
            f"The outcome {name} has the values {listing(values, 30)}, in no given order. List "
            "them from lowest to highest with levels=[...]."
        )
    codes = [int(number) if number.is_integer() else number for number in numbers.tolist()]
    if (np.diff(numbers) != 1).any() or numbers[0] % 1:
        raise CrmError(
            f"The outcome {name} has the codes {listing(codes, 30)}, which are not "
            "consecutive whole numbers. A gap may be an empty level or a missing-value code. "
            "Make any such codes missing, and list the real ones in order with levels=[...].",
            [Remedy("Use these codes as the levels", {"levels": codes})],
        )
    return list(codes)


def _too_many(name: str) -> CrmError:
    return CrmError(
        f"The outcome {name} has more different values than the limit of {MAX_LEVELS} levels. "
        "If it is an ID, choose another column; if it is a measurement, cut it into levels."
    )
