"""A resample is made of people, however its rows were merged."""

import tracemalloc

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

DATA = oracle.people(1_200).assign(c=lambda d: d.index % 60, s=lambda d: d.index % 3)


@pytest.mark.parametrize("design", [{}, {"cluster": "c"}, {"strata": "s"}])
def test_a_resample_predicts_for_each_person_drawn(design):
    f = crm.fit("y ~ t + g", DATA, event="stop", **design)

    def gaps(resample):
        predicted = resample.predict()
        same_rows = np.allclose(predicted, resample.predict(DATA.loc[predicted.index]))
        distance = (predicted.mean() - resample.at().category_probs).abs().max()
        return [len(predicted) - resample.n, distance, not same_rows]

    assert_allclose(crm.bootstrap(f, gaps, rng=0, resamples=20).draws, 0, atol=1e-9)


def test_a_resample_knows_columns_outside_the_model():
    f = crm.fit(
        "y ~ t", DATA.assign(like_t=DATA.t ^ (DATA.index % 4 == 0)), event="stop", robust=True
    )
    drawn = crm.bootstrap(
        f, lambda f: crm.predictions(f, by="like_t"), rng=0, resamples=300
    ).to_frame()
    assert_allclose(drawn["se"], crm.predictions(f, by="like_t").to_frame()["se"], rtol=0.15)


def test_huge_counts_in_strata_are_drawn_as_counts():
    table = pd.DataFrame(
        {"y": [0, 1, 2] * 2, "s": [0, 0, 0, 1, 1, 1], "n": np.arange(1, 7) * 10**9}
    )
    f = crm.fit("y ~ 1", table, event="stop", counts="n", strata="s")
    tracemalloc.start()
    frame = crm.bootstrap(f, rng=0).to_frame()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert_allclose(frame["se"], f.se.iloc[0], rtol=0.1)


def test_litters_are_tested_as_given_too():
    """R's glm on these six rows has deviance 52.03 on 4 degrees of freedom."""
    data = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "dead": [0, 10, 2, 1, 10, 7]})
    f = crm.fit("dead + alive ~ x", data.assign(alive=10 - data.dead), event="stop")
    frame = crm.goodness_of_fit(f).to_frame().query("gate.isna()").set_index("term")
    assert frame.loc["deviance by row", ["statistic", "df"]].tolist() == [
        pytest.approx(52.03, abs=0.005),
        4,
    ]
    assert frame.loc["deviance", "df"] == 0


def test_people_with_no_value_have_their_own_row():
    data = DATA.assign(z=DATA.z.where(DATA.y > 0))
    f = crm.fit("y ~ z", data, event="stop", only_at={"z": [2, 3]})
    table = crm.observed_expected(f, by="z").to_frame().query("gate == 1").set_index("term")
    assert table.loc["z = (missing)", "at_risk"] == (DATA.y == 0).sum()
    assert table["observed"].drop("z = (missing)").sum() == 0


def test_the_bootstrap_refuses_a_term_that_one_cluster_decides():
    f = crm.fit("y ~ x + I(c == 1)", DATA.assign(c=DATA.c % 12), event="stop", cluster="c")
    with pytest.raises(crm.CrmError, match="One cluster decides"):
        crm.bootstrap(f, rng=0, resamples=40)
    assert np.isnan(np.diag(f.vcov)).tolist() == [False, False, True] * 3


def test_lone_clusters_vary_in_the_bootstrap_too():
    design = {"cluster": "c", "strata": "s", "lonely_strata": "centre"}
    f = crm.fit("y ~ x", DATA.assign(s=DATA.c.clip(0, 45)), event="stop", **design)
    assert_allclose(
        crm.bootstrap(f, rng=0, resamples=400).to_frame()["se"], np.sqrt(np.diag(f.vcov)), rtol=0.15
    )


def test_a_bootstrap_keeps_its_statistics_groups():
    f = crm.fit("y ~ x", DATA, event="stop")
    frame = crm.bootstrap(f, lambda f: crm.predictions(f, by="g"), rng=0, resamples=5).to_frame()
    assert frame["g"].tolist() == [*"aaaabbbbcccc"]
