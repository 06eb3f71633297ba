"""From gate probabilities to level probabilities. The first axis runs over gates or levels.

Stopping probabilities are passed beside continuing ones, since 1 - p loses the far tail.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # of floating-point numbers
Index = NDArray[np.integer]
Mask = NDArray[np.bool_]


def reach_probs(continuing: Array) -> Array:
    """The probability of reaching each level. A gate that nobody reaches may be NaN."""
    reach = np.ones((len(continuing) + 1, *continuing.shape[1:]))
    for gate in range(len(continuing)):
        reach[gate + 1] = _share(reach[gate], continuing[gate])
    return reach


def category_probs(reach: Array, stopping: Array) -> Array:
    """The probability of ending at each level. The last level has no stopping factor."""
    return np.concatenate([_share(reach[:-1], stopping), reach[-1:]])


def tail_sums(amounts: Array) -> Array:
    """The amount at each level or later: risk sets from counts, reach from categories."""
    return np.cumsum(amounts[::-1], axis=0)[::-1]


def _share(reach: Array, conditional: Array) -> Array:
    return np.where(reach == 0, 0.0, reach * conditional)
