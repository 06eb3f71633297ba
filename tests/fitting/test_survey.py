"""Survey designs: who is in them, and their degrees of freedom."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

ROW = np.arange(360)  # 6 strata of 2 clusters of 30 people
SURVEY = pd.DataFrame(
    {"s": ROW // 60, "c": ROW // 30 % 2, "w": 1.0 + ROW % 4, "x": ROW * 7 % 11 / 5}
)
SURVEY["y"] = (ROW * ROW % 13 + 2 * SURVEY.x + ROW // 30 % 3 > 8).astype(int)
DESIGN = {"weights": "w", "strata": "s", "cluster": "c"}
DATA = oracle.people(600).assign(c=lambda d: d.index % 12, s=lambda d: d.index % 3, w=lambda d: d.z)


def fit(formula="y ~ x", data=SURVEY, **options):
    return crm.fit(formula, data, event="continue", **options)


def cluster_scores(f, data):
    """The information, and each cluster's stratum, score and information."""
    x, events, owner = oracle.expand(data, f)
    params, weight = f.params.to_numpy(), data.w.to_numpy()[owner]
    p = oracle.LAWS["logit"].cdf(x @ params)
    clusters = []
    for _, rows in data.iloc[owner].reset_index().groupby("c"):
        at = rows.index
        score = x[at].T @ (weight * (events - p))[at]
        clusters.append((rows.s.iloc[0], score, x[at].T * (weight * p * (1 - p))[at] @ x[at]))
    return sum(cluster[2] for cluster in clusters), clusters


@pytest.mark.parametrize("how", ["zero weights", "subset", "missing"])
def test_a_subpopulation_counts_only_its_own_strata(how):
    """R's survey 4.4 gives this error, and 3 degrees of freedom."""
    inside = SURVEY.s < 3
    data, options = {
        "zero weights": (SURVEY.assign(w=SURVEY.w * inside), {}),
        "subset": (SURVEY.assign(inside=inside), {"subset": "inside"}),
        "missing": (SURVEY.assign(x=SURVEY.x.where(inside)), {}),
    }[how]
    f = fit(data=data, **DESIGN, **options)
    row = f.confint().to_frame().iloc[1]
    assert row["se"] == pytest.approx(0.5254153626, abs=1e-6)
    assert row["lower"] <= -0.996
    assert "on 3 degrees of freedom" in " ".join(f.summary().notes)


def test_a_cluster_with_no_complete_row_stays_in_the_design():
    """As in R's svyglm, and in the bootstrap too."""
    data = SURVEY.assign(x=SURVEY.x.mask((SURVEY.s == 2) & (SURVEY.c == 1)))
    f = fit(data=data, **DESIGN)
    assert_allclose(f.se[1], [0.2547481848, 0.2874294924], atol=1e-6)
    sizes = crm.bootstrap(f, lambda f: f.n, rng=0, resamples=200).draws
    assert set(sizes.ravel()) == {150, 180}


def test_a_finite_population_scales_each_stratum():
    data = DATA.assign(size=DATA.s.map({0: 4, 1: 8, 2: 40}))
    f = fit("y ~ x + t", data, **DESIGN, fpc="size")
    information, clusters = cluster_scores(f, data)
    meat = sum(
        (1 - 4 / size)
        * 4
        * np.cov([score for s, score, _ in clusters if s == stratum], rowvar=False)
        for stratum, size in enumerate([4, 8, 40])
    )
    bread = np.linalg.inv(information)
    assert_allclose(f.vcov, bread @ meat @ bread, rtol=1e-4, atol=1e-9)
    assert_allclose(crm.bootstrap(f, rng=0).to_frame()["se"], np.sqrt(np.diag(f.vcov)), rtol=0.15)


def test_a_lone_cluster_is_measured_from_the_whole_sample():
    data = DATA.assign(s=np.where(DATA.c == 0, 9, DATA.s))
    f = fit("y ~ x + t", data, **DESIGN, lonely_strata="centre")
    information, clusters = cluster_scores(f, data)
    meat = np.outer(clusters[0][1], clusters[0][1])
    for stratum in range(3):
        scores = [score for s, score, _ in clusters if s == stratum]
        meat += len(scores) * np.cov(scores, rowvar=False)
    bread = np.linalg.inv(information)
    assert_allclose(f.vcov, bread @ meat @ bread, rtol=1e-4, atol=1e-9)


def test_replicate_weights_reach_every_result():
    names = [f"r{k}" for k in range(12)]
    data = DATA.assign(**{name: DATA.w * (DATA.c != k) * 12 / 11 for k, name in enumerate(names)})
    f = fit("y ~ x + t", data, weights="w", replicates=names, replicate_scale=11 / 12)
    refits = [fit("y ~ x + t", data, weights=name) for name in names]

    def spread(statistic):
        moves = np.array([statistic(other) - statistic(f) for other in refits])
        return np.sqrt(11 / 12 * np.square(moves).sum(axis=0))

    def effects(f):
        return crm.marginal_effects(f, "x").to_frame()

    assert_allclose(f.se, spread(lambda f: f.coef), rtol=1e-5)
    assert_allclose(effects(f)["se"], spread(lambda f: effects(f)["estimate"]), rtol=0.05)
    drawn = crm.bootstrap(f, lambda f: f.at().category_probs).to_frame()
    assert_allclose(drawn["se"], spread(lambda f: f.at().category_probs), rtol=1e-4)
    assert "11 design degrees" in " ".join(crm.check_terms(f).notes)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"fpc": "c"}, "varies within a stratum"),
        ({"fpc": "t", "data": DATA.assign(t=0.1)}, "less than the number of units sampled"),
        ({"fpc": "t", "data": DATA.assign(t=np.nan)}, "blank for a whole stratum"),
        ({"replicate_scale": 1}, "goes with replicates="),
        ({"replicates": "w"}, "list of columns"),
        ({"replicates": ["w", "z"]}, "0.5 for a delete-one jackknife"),
        ({"replicates": ["t", "s"], "replicate_scale": 1, "weights": "w"}, "not on the scale"),
        ({"replicates": ["w", "z"], "replicate_scale": 1, "weights": "w"}, "do not differ"),
        ({"subset": "g"}, "subset= needs true or false"),
        ({"subset": "t", "data": DATA.assign(t=False)}, "true for none"),
        ({"lonely_strata": "drop"}, "no choice of lonely_strata"),
    ],
)
def test_refusals(options, says):
    with pytest.raises(crm.CrmError, match=says):
        fit(**{"data": DATA, **options})


def test_a_cluster_whose_counts_are_all_zero_stays_in_the_design():
    data = SURVEY.assign(n=((SURVEY.s != 2) | (SURVEY.c != 1)) * 1)
    assert_allclose(fit(data=data, counts="n", **DESIGN).se[1], [0.2547481848, 0.2874294924], 1e-6)


def test_replicates_do_not_hide_a_term_that_one_cluster_decides():
    factors = np.random.default_rng(0).choice([0.5, 1.5], (16, 12))
    replicates = {f"r{k}": factor[DATA.c] for k, factor in enumerate(factors)}
    options = {"replicates": list(replicates), "replicate_scale": 4 / 16}
    f = fit("y ~ x + I(c == 1)", DATA.assign(**replicates), **options)
    assert f.se.isna().all(axis=1).tolist() == [False, False, True]
    with pytest.raises(crm.CrmError, match="One cluster decides"):
        crm.bootstrap(f)


def test_an_average_over_clusters_has_an_error_beside_their_own_terms():
    own, plain = (fit(f"y ~ {terms}", DATA, cluster="c") for terms in ("C(c)", "1"))
    errors = [crm.predictions(f, at={}).to_frame()["se"] for f in (own, plain)]
    assert_allclose(*errors, rtol=1e-5)
    assert crm.predictions(own, at={"c": 1}).to_frame()["se"].isna().all()
    assert crm.marginal_effects(own, between=(1, 2)).to_frame()["se"].isna().all()
