"""Numbers the distinct combinations of some columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Index
from crm_nb.design.columns import Values, is_groups

GLANCE = 4_000  # rows
SMALL_CODE = 2**20  # whole numbers up to this size serve as their own codes


def patterns(keys: Iterable[Values], rows: int) -> tuple[Index, Index]:
    """Each row's pattern, numbered in sorted order, and one row of each pattern."""
    pattern, size = np.zeros(rows, np.int32), 1
    for key in keys:
        codes, count = _codes(key)
        if size * count > max(4 * rows, 2**16):
            pattern, seen = pd.factorize(pattern.astype(np.int64) * count + codes, sort=True)
            size = len(seen)
        else:
            pattern *= count
            pattern += codes
            size *= count
    example = np.full(size, -1)
    example[pattern] = np.arange(rows)
    used = example >= 0
    return pattern if used.all() else (np.cumsum(used) - 1)[pattern], example[used]


def has_few_patterns(keys: list[Values], rows: int) -> bool:
    """Under a quarter of the rows? Repeats among m rows suggest m^2 / (2 x repeats) patterns."""
    if rows < 1.25 * GLANCE:
        return False
    glance = np.random.default_rng(0).choice(rows, GLANCE, replace=False)
    if any(len(pd.unique(key[glance])) == GLANCE for key in keys):
        return False
    distinct = len(patterns([key[glance] for key in keys], GLANCE)[1])
    return distinct * GLANCE < 2 * (GLANCE - distinct) * rows / 4


def _codes(key: Values) -> tuple[Index, int]:
    key = key.codes if is_groups(key) else key
    if key.dtype.kind in "bi":
        low, high = int(key.min()), int(key.max())
        if max(-low, high) < SMALL_CODE:
            return np.subtract(key, low, dtype=np.int32, casting="unsafe"), high - low + 1
    codes, seen = pd.factorize(key, sort=True, use_na_sentinel=False)
    return codes, len(seen)
