"""Survey designs: who is in them, their degrees of freedom, and small numbers of clusters."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import crm_nb as crm
from crm_nb.core import sandwich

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


@pytest.mark.parametrize("strata", [None, "s"])
@pytest.mark.parametrize("common", [False, True])
def test_few_clusters_get_a_jackknife_and_fewer_degrees_of_freedom(strata, common, monkeypatch):
    monkeypatch.setattr(sandwich, "SLIGHT", 0)
    data = DATA if strata else DATA.assign(s=0)
    f = fit("y ~ x + t", data, weights="w", cluster="c", strata=strata, common=common)
    information, clusters = cluster_scores(f, data)
    variance = 0
    for stratum, score, own in clusters:
        peers = [cluster for cluster in clusters if cluster[0] == stratum]
        size, (total, whole) = len(peers), (sum(peer[k] for peer in peers) for k in (1, 2))
        left = information - whole + (whole - own) * size / (size - 1)
        move = np.linalg.solve(left, (total - score) * size / (size - 1) - total)
        variance += np.square(move) * (size - 1) / size
    covariance = np.linalg.inv(information)
    places = f.params.index.get_indexer([f"Intercept @ gate {gate}" for gate in (1, 2, 3)])
    shares = [
        np.diag(covariance @ own @ covariance)
        + 10 * (covariance @ own[:, places].sum(axis=1)) ** 2 / own[np.ix_(places, places)].sum()
        for *_, own in clusters
    ]
    effective = np.sum(shares, axis=0) ** 2 / np.square(shares).sum(axis=0)
    design = 12 - data.s.nunique()
    df = np.minimum((effective[places] - 0.5) / 11, 1) * design
    want = np.sqrt(np.maximum(variance, np.diag(f.vcov)))[places]
    frame = f.confint(terms="Intercept").to_frame()
    assert_allclose(frame.upper - frame.estimate, stats.t.ppf(0.975, df) * want, rtol=1e-5)
    assert_allclose(frame.p_value, 2 * stats.t.sf(abs(frame.estimate) / want, df), rtol=1e-4)
    assert "jackknife" in " ".join(f.summary().notes)


def test_a_prediction_for_three_treated_clusters_rests_on_three():
    """The slope of x rests on all six, but is no help where whole clusters differ."""
    data = oracle.people(3_000).assign(c=lambda d: d.index % 6, t=lambda d: (d.c < 3) * 1)
    variance = fit("y ~ x + t", data, cluster="c", common=True).solution.variance
    prediction = np.array([[1.0, 0, 0, 1.5, 1]])  # at gate 1, for x = 1.5 and t = 1
    assert 2 < variance.of(prediction).errors().df[0] < 3.5  # independent people would give 5


@pytest.mark.parametrize("clusters", [200, 1_500])
def test_many_clusters_change_nothing_noticeably(clusters):
    data = oracle.people(6_000).assign(c=lambda d: d.index % clusters)
    frame = fit("y ~ x + t", data, cluster="c").confint().to_frame()
    assert_allclose(
        (frame.upper - frame.estimate) / frame.se, stats.t.ppf(0.975, clusters - 1), rtol=0.015
    )


@pytest.mark.parametrize("clusters", [8, 400])
@pytest.mark.parametrize("term", ["I(c == 0)", "I(c != 0)"])
def test_a_term_that_one_cluster_decides_has_no_error(clusters, term):
    data = oracle.people(50 * clusters, 2).assign(c=lambda d: d.index % clusters)
    f = fit(f"y ~ x + {term}", data, cluster="c")
    frame = f.summary().to_frame().set_index("term")
    assert frame.loc[term, ["se", "lower", "upper", "p_value"]].isna().all()
    assert frame.loc["x"].notna().all()
    assert crm.check_terms(f).to_frame()["p_value"].isna().tolist() == [False, True]
    assert f.odds_ratios({"c": (1, 0)}).to_frame()["p_value"].isna().all()
    assert crm.predictions(f, {"x": [0, 0], "c": [0, 1]}, "continue").to_frame()[
        "se"
    ].isna().tolist() == [True, False]
    assert "one cluster decides" in " ".join(f.summary().notes)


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
