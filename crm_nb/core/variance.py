"""The uncertainty of some estimates: a root, degrees of freedom and a sentence."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array, row_lengths
from crm_nb.core.leverage import Leverage, Linear

UNDECIDED = 0.2  # an error is unknown when a part of it this large is beyond the design's sight


class Errors(NamedTuple):
    """`se` is reported. Intervals and tests use `corrected`, which is never smaller, and `df`."""

    se: Array
    corrected: Array
    df: Array | float

    def take(self, index: Any) -> "Errors":
        df = self.df[index] if isinstance(self.df, np.ndarray) else self.df
        return Errors(self.se[index], self.corrected[index], df)

    def half_width(self, confidence: float) -> Array:
        return critical_value(confidence, self.df) * self.corrected

    def p_value(self, estimate: Array) -> Array:
        far = -np.abs(estimate / self.corrected)
        return 2 * (special.ndtr(far) if np.isinf(self.df).all() else special.stdtr(self.df, far))


class BetweenGroups(NamedTuple):
    """What a covariance V owes to an estimated SD: `root` is that of SD^2 x dV / d SD^2.

    Maximum likelihood runs low for SD^2 by the share `bias`, and knows it on `df` degrees of
    freedom. An estimate that owes it the share b of its variance has df / b^2 (Satterthwaite).
    """

    root: Array
    bias: float
    df: float

    def errors(self, se: Array, lengths: Linear) -> Errors:
        share = np.clip(np.square(lengths(self.root) / np.where(se > 0, se, 1)), 1e-6, 1)
        return Errors(se, se * np.sqrt(1 + share * self.bias), np.maximum(self.df / share**2, 1))


@dataclass(frozen=True, eq=False)
class Variance:
    """The covariance is `root @ root.T`, and is never formed: years cubed would cancel in it.

    Few clusters need two corrections. `corrected` is a second root, and `leverage` lowers the
    degrees of freedom of an estimate that rests on only some of them. `between` does both for
    the few groups of a random intercept.
    """

    root: Array
    df: float = np.inf
    note: str = ""
    corrected: Array | None = None
    leverage: Leverage | None = None
    between: BetweenGroups | None = None

    @property
    def undecided(self) -> Array | None:
        return None if self.leverage is None else self.leverage.undecided

    def mapped(self, linear: Linear) -> "Variance":
        """That of a linear function, which acts on a matrix with a row for each estimate."""
        corrected = None if self.corrected is None else linear(self.corrected)
        leverage = None if self.leverage is None else self.leverage.mapped(linear)
        between = self.between and self.between._replace(root=linear(self.between.root))
        return Variance(linear(self.root), self.df, self.note, corrected, leverage, between)

    def of(self, jacobian: Array) -> "Variance":
        """The delta method."""
        return self.mapped(lambda root: jacobian @ root)

    def errors(self, lengths: Linear = row_lengths) -> Errors:
        """Of each estimate, or of whatever `lengths` gives the errors of, given a root."""
        se, corrected = self.standard_errors(lengths)
        if self.between is not None:
            return self.between.errors(corrected, lengths)._replace(se=se)
        df = self.df if self.leverage is None else self.leverage.degrees(lengths, self.df)
        return Errors(se, corrected, df)

    def standard_errors(self, lengths: Linear = row_lengths) -> tuple[Array, Array]:
        """The `se` and `corrected` of `errors`, without the cost of their degrees of freedom."""
        se = corrected = lengths(self.root)
        if self.corrected is not None:
            corrected = np.maximum(se, lengths(self.corrected))
        if self.undecided is None:
            return se, corrected
        unknown = lengths(self.undecided) > UNDECIDED * corrected
        return np.where(unknown, np.nan, se), np.where(unknown, np.nan, corrected)

    def critical(self, confidence: float) -> float:
        return float(critical_value(confidence, self.df))


def critical_value(confidence: float, df: Array | float) -> Array:
    tail = (1 + confidence) / 2
    return special.ndtri(tail) if np.isinf(df).all() else special.stdtrit(df, tail)
