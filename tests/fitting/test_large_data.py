"""Subsampled starts, collapsed rows and threads change no answer."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm
from crm_nb.core import coordinates, parallel
from crm_nb.fitting import solution
from crm_nb.fitting.sample import Sample

ROWS = 140_000
DATA = oracle.people(ROWS)
FEW = [*DATA.index[DATA.y == 0][1:3], *DATA.index[DATA.y == 3][1:3]]
VARIANTS = {
    "shuffled": DATA,
    "sorted by outcome": DATA.sort_values(["y", "x"]),
    "sorted by covariate": DATA.sort_values("x"),
    "rare level": DATA[(DATA.y != 1) | (DATA.index % 5_000 < 2)],
    "rare dummy": DATA.assign(t=DATA.index.isin([*FEW, *DATA.drop_duplicates("y").index]) * 1),
    "few patterns": DATA.assign(x=DATA.x.round(), z=DATA.z.round()),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "options", [{}, {"common": True, "link": "cloglog"}, {"common": ["z"], "cluster": "c"}]
)
def test_agrees_with_the_plain_path(variant, options, monkeypatch):
    data = VARIANTS[variant].assign(c=lambda d: d.index % 40)
    fast = crm.fit("y ~ x + z + t + g", data, event="stop", **options)
    monkeypatch.setattr(solution, "approach", lambda likelihood: likelihood.start())
    monkeypatch.setattr(Sample, "merged", lambda self: self)
    plain = crm.fit("y ~ x + z + t + g", data, event="stop", **options)
    assert (abs(fast.coef - plain.coef) < 1e-6 * plain.se).all(axis=None)
    assert_allclose(fast.se, plain.se, rtol=1e-6)
    assert fast.loglik == pytest.approx(plain.loglik, rel=1e-12)


def test_separation_by_a_rare_dummy_is_named():
    data = DATA.assign(t=DATA.index.isin(FEW) * 1)
    with pytest.raises(crm.CrmError, match=r"Gate 2 .* all 2 people with t = 1"):
        crm.fit("y ~ x + z + t + g", data, event="stop")


@pytest.mark.parametrize("levels", [3, 40])
@pytest.mark.parametrize("options", [{}, {"common": True}, {"robust": True}])
def test_memory_does_not_grow_with_levels(levels, options, monkeypatch):
    pool = ThreadPoolExecutor(2)  # each thread has its own scratch space, whatever the rows
    monkeypatch.setattr(parallel, "_pool", lambda process: pool)
    data = oracle.people(200_000, levels)
    data = data.assign(**{f"v{j}": np.sin(j * data.x * data.z) for j in range(1, 11)})
    formula = "y ~ " + " + ".join(f"v{j}" for j in range(1, 11))
    crm.fit("y ~ x", data[:2_000], event="stop")  # imports are not the fit's memory
    tracemalloc.start()
    crm.fit(formula, data, event="stop", **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    copied = pd.__version__ < "3"  # without copy-on-write, a fit keeps its own columns
    assert peak < (2.5 + copied) * len(data) * 11 * 8


@pytest.mark.parametrize("common", [False, True])
def test_tests_from_a_stand_in_match_separate_fits(common):
    def fit(terms):
        return crm.fit(f"y ~ {terms}", DATA, event="stop", common=common)

    full = fit("x + z + t + g")
    want = [2 * (full.loglik - fit(f"x + z + t + g - {term}").loglik) for term in "xztg"]
    assert_allclose(crm.check_terms(full).to_frame()["statistic"], want, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("terms", ["h + g + x", "C(h, contr.sum) + x", "h + h:big + g"])
@pytest.mark.parametrize("common", [False, True, ["h"]])
def test_sparse_storage_changes_no_answer(terms, common, monkeypatch):
    data = DATA[:30_000].assign(h=lambda d: pd.Categorical(d.index % 40), big=lambda d: 1e9 * d.z)
    common = [terms.partition(" + ")[0]] if common == ["h"] else common
    fast = crm.fit(f"y ~ {terms}", data, event="stop", common=common)
    monkeypatch.setattr(coordinates, "FEWEST_SPARSE", 1_000)
    plain = crm.fit(f"y ~ {terms}", data, event="stop", common=common)
    assert [f.solution.problem.coordinates.sparse for f in (fast, plain)] == [True, False]
    assert (abs(fast.coef - plain.coef) < 1e-6 * plain.se).all(axis=None)
    assert_allclose(fast.se, plain.se, rtol=1e-5)
