"""Bell and McCaffrey's (2002) bias-reduced sandwich, CR2, for the clusters that weigh heavily.

A fit leans towards each cluster, so the cluster's score comes out too small. With the information
scaled to the identity and P the cluster's part of it, CR2 multiplies the score by (1 - P)^(-1/2).
Within a stratum of n, P is the cluster's part less the stratum's mean, times n / (n - 1).

For degrees of freedom, the working model lets every cluster have coefficients of its own. Then its
score has the variance P + P S P, where S is the variance of those coefficients.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask, square_root
from crm_nb.core.leverage import Leverage, Part
from crm_nb.core.newton import Optimum
from crm_nb.core.units import Units

# S, as multiples of the sampling variance of an average cluster's own estimates.
COEFFICIENTS_DIFFER = 1.0
LEVELS_DIFFER = 20.0  # more, for a shift of all the gates at once
# S shrinks for a cluster of over this many average ones. Its shift is in both the estimate and the
# error, and so cancels from t.
LARGEST = 3.0

DECISIVE = 1 - 1e-6  # the share of a direction's information at which one cluster decides it
SLIGHT = 0.04  # a smaller share of a direction hardly lowers its degrees of freedom
MOST_CELLS = 20_000_000  # in all the clusters' parts of a root


class Additive(Protocol):
    """An objective that is a sum over rows."""

    def row_scores(self, params: Array, rows: Index) -> Array: ...

    def row_information(self, params: Array, rows: Index) -> tuple[Index, Array]: ...

    def rows_at_once(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Correction:
    """The `heavy` clusters' moves of the parameters, a column each, before and after CR2."""

    heavy: Index
    plain: Array
    corrected: Array
    leverage: Leverage


class Directions(NamedTuple):
    """Orthonormal columns in scaled coordinates, and some rows' share of each's information."""

    basis: Array
    shares: Array

    def where(self, chosen: Mask) -> "Directions":
        return Directions(self.basis[:, chosen], self.shares[chosen])

    def undo(self, vectors: Array) -> Array:
        """Multiplies by (1 - P)^(-1/2), except in directions that have no information left."""
        factors = np.where(self.shares > DECISIVE, 1, 1 - self.shares) ** -0.5
        return vectors + (self.basis * (factors - 1)) @ (self.basis.T @ vectors)


def correct(
    objective: Additive, optimum: Optimum, units: Units, heavy: Index, scores: Array, lift: Array
) -> Correction:
    """`scores` are the heavy clusters', less their stratum's mean, and in scaled coordinates.

    `lift` is the change of parameters that raises every linear predictor alike.
    """
    root, strata, corrected = optimum.factor.root(), units.stratum_of(heavy), scores.copy()
    slight = np.clip(len(root) ** 2 / MOST_CELLS, SLIGHT, 0.9)  # all shares add up to len(root)
    influential = []
    for stratum in np.unique(strata):
        size, centring = units.sampled[stratum], None
        growth = size / max(size - 1, 1)
        if len(units.sampled) > 1 and size > 1:
            inside = np.flatnonzero(units.stratum == stratum)
            used, information = objective.row_information(optimum.params, inside)
            centring = _directions(root[used].T, -information / (size - 1))
        for place in np.flatnonzero(strata == stratum):
            rows = units.rows_of(heavy[place])
            used, information = objective.row_information(optimum.params, rows)
            own = _directions(root[used].T, information)
            if (large := own.shares > slight).any():
                influential.append((own.where(large), stratum))
            if centring is None:
                corrected[:, place] = own.undo(scores[:, place]) / np.sqrt(growth)
            else:  # in two steps, which keeps a cluster's own as small as the columns it uses
                own = _directions(centring.undo(root[used].T), growth * information)
                corrected[:, place] = own.undo(centring.undo(scores[:, place]))
    level = root.T @ (optimum.factor.information @ lift)
    leverage = _leverage(root, influential, level / np.linalg.norm(level), units)
    return Correction(heavy, root @ scores, root @ corrected, leverage)


def _directions(scaling: Array, information: Array) -> Directions:
    """The eigenvectors and eigenvalues of scaling @ information @ scaling.T."""
    basis = None
    if len(information) < len(scaling):
        basis, scaling = np.linalg.qr(scaling)
    shares, vectors = np.linalg.eigh(scaling @ information @ scaling.T)
    return Directions(vectors if basis is None else basis @ vectors, shares)


def _leverage(
    root: Array, influential: list[tuple[Directions, int]], level: Array, units: Units
) -> Leverage:
    """`level` is the unit vector that shifts all the gates. The rest are like average clusters."""
    clusters, parts, decided, taken = len(units.starts) - 1, [], [], []
    for own, stratum in influential:
        taken.append(own.basis * np.sqrt(own.shares))
        if (alone := own.shares > DECISIVE).any():
            decided.append(root @ own.basis[:, alone])
        if alone.all():
            continue
        basis, shares = own.where(~alone)
        shift = shares * (basis.T @ level)
        differing = COEFFICIENTS_DIFFER * np.diag(shares**2)
        differing += LEVELS_DIFFER * np.outer(shift, shift)
        times_average = clusters * float(shift @ (basis.T @ level))
        differing *= clusters * LARGEST / max(times_average, LARGEST)
        spread = np.linalg.cholesky(np.diag(shares) + differing)
        moves, size = root @ basis * np.sqrt(1 - units.fraction[stratum]), units.sampled[stratum]
        centring = 1 / size if len(units.sampled) > 1 and size > 1 else 0
        parts.append(Part(moves, basis, shares, spread, stratum, centring))
    if not parts:
        return Leverage(root, parts, np.eye(len(root)), decided)
    heavy = np.hstack(taken)
    rest = square_root(np.eye(len(root)) - heavy @ heavy.T)
    along = rest.T @ level
    shift = rest @ along * np.sqrt(LEVELS_DIFFER / (along @ along or 1))
    spread = np.column_stack([np.sqrt(1 + COEFFICIENTS_DIFFER) * rest, shift])
    return Leverage(root, parts, spread, decided)
