"""Small pieces of arithmetic. For probabilities, the first axis runs over gates or levels.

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
    reach = np.empty((len(continuing) + 1, *continuing.shape[1:]))
    reach[0] = 1
    for gate in range(len(continuing)):  # quicker than cumprod along a first axis
        np.multiply(reach[gate : gate + 1], continuing[gate], out=reach[gate + 1 : gate + 2])
    if np.isnan(reach[-1]).any():
        reach[np.logical_or.accumulate(reach == 0)] = 0
    return reach


def category_probs(reach: Array, stopping: Array) -> Array:
    """The probability of ending at each level. The last level has no stopping factor."""
    category = reach.copy()
    category[:-1] *= stopping
    if np.isnan(category.sum()):
        category[reach == 0] = 0
    return category


def tail_sums(amounts: Array) -> Array:
    """The amount at each level or later: risk sets from counts, reach from categories."""
    return np.cumsum(amounts[::-1], axis=0)[::-1]


def row_lengths(root: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", root, root))


def square_root(covariance: Array) -> Array:
    """R with R R' equal to a covariance, which may be singular and unevenly scaled."""
    scale = np.sqrt(np.maximum(covariance.diagonal(), 0))
    scale[~(scale > 0)] = 1
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return scale[:, None] * vectors * np.sqrt(np.maximum(values, 0))
