"""Spells and the parameter map, against plain arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crm_nb.core.parameters import ParameterMap
from crm_nb.core.spells import Spells

GATES = 6


def history(spells):
    """Gates x rows: 1 continued, -1 stopped, 0 not at risk."""
    return np.array([spells.at_risk(g) * 1 - 2 * spells.stopped_at(g) for g in range(GATES)])


@pytest.mark.parametrize("seed", range(5))
def test_cutting_gates_out_of_spells_changes_just_those_cells(seed):
    rng = np.random.default_rng(seed)
    entry = rng.integers(GATES, size=50)
    spells = Spells(GATES, rng.integers(entry, GATES) + 1, rng.random(50) < 0.5, entry)
    rows, barred = np.arange(0, 50, 2), rng.random((25, GATES)) < 0.3
    want = history(spells)
    want[:, rows] *= ~barred.T
    pieces, origin = spells.without(rows, barred)
    assert_array_equal([np.bincount(origin, cells, 50) for cells in history(pieces)], want)
    assert_array_equal(pieces.tally(None), [(want == -1).sum(axis=1), (want == 1).sum(axis=1)])


@pytest.mark.parametrize("seed", range(10))
def test_every_fold_is_the_transpose_of_the_map(seed):
    rng = np.random.default_rng(seed)
    present = np.ones((GATES, 5), bool)
    present[rng.integers(GATES), rng.integers(1, 5)] = False
    trends = {int(rng.integers(5)): np.c_[np.ones(GATES), np.arange(GATES) ** 2]}
    common, closed = np.append(False, rng.random(4) < 0.5), np.arange(GATES) == seed
    parameters = ParameterMap(present, common, trends, closed)
    linear = parameters.coefficients(np.eye(parameters.size))
    params, cells, x = (
        rng.normal(size=parameters.size),
        rng.random((GATES, 9)),
        rng.normal(size=(5, 9)),
    )
    assert_allclose(parameters.parameters(parameters.coefficients(params)), params)
    assert_allclose(parameters.fold(cells @ x.T), np.einsum("pgc,gr,cr->p", linear, cells, x))
    assert_allclose(parameters.fold_rows(cells, x), np.einsum("pgc,gr,cr->pr", linear, cells, x))
    products, split = np.einsum("gr,cr,dr->gcd", cells, x, x), parameters.varying
    want = np.einsum("pgc,gcd,qgd->pq", linear, products, linear)
    assert_allclose(parameters.fold_products(products, parameters), want)
    constant = products[:, split:, split:].sum(axis=0)
    assert_allclose(parameters.fold_information(products[:, :split], constant), want)
