"""The uncertainty of some estimates: a root, degrees of freedom and a sentence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array

UNDECIDED = 0.2  # an error is unknown when a part of it this large is beyond the design's sight


class Errors(NamedTuple):
    """`se` is reported. Intervals and tests use `corrected`, which is never smaller."""

    se: Array
    corrected: Array


@dataclass(frozen=True, eq=False)
class Variance:
    """The covariance is `root @ root.T`, and is never formed: years cubed would cancel in it.

    With clusters, `jackknife` is a root with a small-sample correction. `undecided` is the
    model-based root of those directions that one cluster decides, where the design sees no error.
    """

    root: Array
    df: float = np.inf
    note: str = ""
    jackknife: Array | None = None
    undecided: Array | None = None

    @property
    def roots(self) -> list[Array]:
        return [root for root in (self.root, self.jackknife, self.undecided) if root is not None]

    def mapped(self, linear: Callable[[Array], Array]) -> "Variance":
        """That of a linear function, which acts on a matrix with a row for each estimate."""
        jackknife, undecided = (
            None if root is None else linear(root) for root in (self.jackknife, self.undecided)
        )
        return replace(self, root=linear(self.root), jackknife=jackknife, undecided=undecided)

    def of(self, jacobian: Array) -> "Variance":
        """The delta method."""
        return self.mapped(lambda root: jacobian @ root)

    def errors(self, lengths: Callable[[Array], Array] | None = None) -> Errors:
        """Of each estimate, or of whatever `lengths` gives the errors of, given a root."""
        lengths = lengths or row_lengths
        se = corrected = lengths(self.root)
        if self.jackknife is not None:
            corrected = np.maximum(se, lengths(self.jackknife))
        if self.undecided is not None:
            unknown = lengths(self.undecided) > UNDECIDED * corrected
            se, corrected = np.where(unknown, np.nan, se), np.where(unknown, np.nan, corrected)
        return Errors(se, corrected)

    def critical(self, confidence: float) -> float:
        tail = (1 + confidence) / 2
        return float(special.ndtri(tail) if np.isinf(self.df) else special.stdtrit(self.df, tail))

    def p_value(self, statistic: Array) -> Array:
        far = -np.abs(statistic)
        return 2 * (special.ndtr(far) if np.isinf(self.df) else special.stdtr(self.df, far))


def row_lengths(root: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", root, root))


def square_root(covariance: Array) -> Array:
    """R with R R' equal to a covariance, which may be singular and unevenly scaled."""
    scale = np.sqrt(np.maximum(covariance.diagonal(), 0))
    scale[~(scale > 0)] = 1
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return scale[:, None] * vectors * np.sqrt(np.maximum(values, 0))
