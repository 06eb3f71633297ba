"""Finds a column that the others already determine within a risk set."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from crm_nb.core.algebra import Array, Index
from crm_nb.core.coordinates import ROUNDING
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.parallel import chunks, each

ROWS_AT_ONCE = 4_000


class Dependence(NamedTuple):
    """In the user's columns."""

    gate: int | None  # from 0; None for a slope that gates share
    column: int
    partners: list[int]  # empty when the column is constant


def find_dependence(likelihood: Likelihood) -> Dependence | None:
    """Works on the user's own columns, since their size says what is rounding error.

    Each gate's own columns are cleared first. What they leave of the shared ones is then stacked.
    """
    parameters, roots = likelihood.coordinates.user, _risk_set_roots(likelihood)
    shared = parameters.column_of[parameters.specific :]
    leftovers, sizes = [], np.zeros(len(shared))
    for gate in np.flatnonzero(~parameters.closed).tolist():
        specific = np.flatnonzero(parameters.present[gate] & parameters.free)
        root, count = roots[gate], len(specific)
        columns = np.hstack([root[:, specific], parameters.shared_at_gate(gate, root)])
        triangle, size = _triangle(columns), np.linalg.norm(columns, axis=0)
        if found := _first_dependent(triangle[:count, :count], size[:count], specific):
            return Dependence(gate, *found)
        leftovers.append(triangle[count:, count:])
        sizes = np.hypot(sizes, size[count:])
    if not len(shared):
        return None
    found = _first_dependent(_triangle(np.vstack(leftovers)), sizes, shared)
    if found is None:
        return None
    column, partners = found[0], sorted(set(found[1]) - {found[0]})
    # Gate-specific partners show at any gate where the column enters.
    gate = int((parameters.present[:, column] & ~parameters.closed).argmax())
    others = [*np.flatnonzero(parameters.present[gate] & parameters.free), *partners, column]
    root = roots[gate][:, others]
    local = _first_dependent(_triangle(root), np.linalg.norm(root, axis=0), np.array(others))
    return Dependence(None, column, sorted({*partners, *(local[1] if local else [])}))


def _risk_set_roots(likelihood: Likelihood) -> list[Array]:
    """For each gate, the triangular factor of its risk set's design matrix."""
    spells, width = likelihood.spells, likelihood.parameters.width
    counted = np.ones(len(spells), bool) if spells.weight is None else spells.weight > 0
    late = np.zeros(len(spells), bool) if spells.entry is None else spells.entry > 0

    def reduce(rows: Index) -> Array:
        return _triangle(np.nan_to_num(likelihood.columns(rows), copy=False).T)

    def joined(root: Array, rows: Index) -> Array:
        parts = [rows[part] for part in chunks(len(rows), max(ROWS_AT_ONCE, 2 * width))]
        for more in each(reduce, parts) if len(rows) else ():
            root = _triangle(np.vstack([root, more]))
        return root

    # Those who enter at the first gate have nested risk sets, so each is reduced only once.
    nested, roots = np.zeros((width, width)), []
    for gate in range(spells.gates - 1, -1, -1):
        nested = joined(nested, np.flatnonzero(counted & ~late & (spells.exit == gate + 1)))
        roots.append(joined(nested, np.flatnonzero(counted & late & spells.at_risk(gate))))
    return roots[::-1]


def _triangle(matrix: Array) -> Array:
    rows, width = matrix.shape
    tall = matrix if rows >= width else np.pad(matrix, ((0, width - rows), (0, 0)))
    return np.asarray(np.linalg.qr(tall, mode="r"))


def _first_dependent(triangle: Array, size: Array, columns: Index) -> tuple[int, list[int]] | None:
    for last in range(len(columns)):
        parts = np.zeros(0)
        if last:
            shares = solve_triangular(triangle[:last, :last], triangle[:last, last])
            parts = np.abs(shares) * size[:last]
        if abs(triangle[last, last]) <= ROUNDING * (size[last] + parts.sum()):
            partners = columns[:last][parts > 1e-9 * size[last]]
            return int(columns[last]), [int(column) for column in partners if column]
    return None
