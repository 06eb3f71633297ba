"""Intervals and tests with few clusters."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import crm_nb as crm
from crm_nb.core.leverage import matching_df

UNEVEN = oracle.people(600).assign(c=lambda d: np.sqrt(d.index % 64).astype(int))


def fit(formula, data, **options):
    return crm.fit(formula, data, event="continue", **options)


def equal_clusters(count):
    """Each cluster has the same information, and other outcomes."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"c": np.repeat(range(count), 90), "g": np.tile(list("abc"), 30 * count)})
    return data.assign(y=(rng.random(len(data)) < 0.5) * 1)


def test_the_corrected_error_is_that_of_clubsandwich():
    """vcovCR(type = "CR2") of clubSandwich 0.5.8, for the last weighted least-squares step."""
    f = fit("y ~ x + t", UNEVEN, cluster="c", common=True)
    want = [0.062417656, 0.126944496, 0.126165356, 0.077933190, 0.084590884]
    assert_allclose(np.linalg.norm(f.solution.variance.corrected, axis=1), want, rtol=1e-6)
    assert "Bell and McCaffrey" in " ".join(f.summary().notes)


def test_intervals_and_p_values_use_that_error_and_agree():
    f = fit("y ~ x + t", UNEVEN, cluster="c", common=True)
    row = f.confint(terms="x").to_frame().iloc[0]
    df = f.solution.variance.errors().df[3]
    assert 4 < df < 6  # of 7
    assert row.upper - row.estimate == pytest.approx(stats.t.ppf(0.975, df) * 0.07793319, 1e-5)
    edge = f.confint(terms="x", confidence=1 - row.p_value).to_frame().iloc[0]
    assert edge.lower == pytest.approx(0, abs=1e-8)
    assert crm.check_terms(f).to_frame().p_value[0] == pytest.approx(row.p_value, 1e-6)


@pytest.mark.parametrize(("strata", "df"), [(None, 7), ("s", 4)])
def test_equal_clusters_get_the_usual_t_and_hotellings_test(strata, df):
    f = fit("y ~ g", equal_clusters(8).assign(s=lambda d: d.c // 2), cluster="c", strata=strata)
    frame = f.confint().to_frame()
    assert_allclose((frame.upper - frame.estimate) / frame.se, stats.t.ppf(0.975, df), rtol=1e-5)
    test = crm.check_terms(f).to_frame().iloc[0]
    hotelling = stats.f.sf(test.statistic * (df - 1) / (2 * df), 2, df - 1)
    assert test.p_value == pytest.approx(hotelling, 0.03)


@pytest.mark.parametrize("treated", [2, 3, 5])
def test_the_mean_of_some_clusters_has_their_degrees_of_freedom(treated):
    f = fit("y ~ t", equal_clusters(10).assign(t=lambda d: (d.c < treated) * 1), cluster="c")
    means = f.solution.variance.of(np.array([[1.0, 1], [1, 0]]))
    assert_allclose(means.errors().df, [treated - 1, 9 - treated], rtol=1e-4)


def test_a_prediction_for_three_treated_clusters_rests_on_three():
    """The slope of x rests on all six, but is no help where whole clusters differ."""
    data = oracle.people(3_000).assign(c=lambda d: d.index % 6, t=lambda d: (d.c < 3) * 1)
    variance = fit("y ~ x + t", data, cluster="c", common=True).solution.variance
    prediction = np.array([[1.0, 0, 0, 1.5, 1]])  # at gate 1, for x = 1.5 and t = 1
    assert 2 < variance.of(prediction).errors().df[0] < 3.5  # independent people would give 5


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.5, 0.5], [0.95, 0.05]])
def test_the_matched_t_has_the_critical_value_of_a_sum_of_chi_squares(shares):
    rng, dfs = np.random.default_rng(0), np.array([1.0, 7])
    squares = rng.chisquare(dfs, (200_000, 2)) / dfs @ shares
    critical = stats.t.ppf(0.975, matching_df(np.c_[shares], np.c_[dfs]))
    assert 2 * stats.norm.sf(critical * np.sqrt(squares)).mean() == pytest.approx(0.05, 0.015)


def test_a_joint_test_does_not_depend_on_order_or_labels():
    other = UNEVEN.sample(frac=1, random_state=0).assign(c=lambda d: -d.c)
    first = crm.check_terms(fit("y ~ x + t", UNEVEN, cluster="c")).to_frame()
    second = crm.check_terms(fit("y ~ t + x", other, cluster="c")).to_frame()
    assert_allclose(first.p_value, second.p_value[::-1], rtol=1e-4)


def test_a_joint_test_of_nothing_rejects_one_time_in_twenty():
    """With such uneven clusters, matching moments rejects under one time in a hundred."""
    rng, cluster = np.random.default_rng(0), np.sqrt(np.arange(1_200) % 49).astype(int)
    p_values = []
    for _ in range(300):
        x = rng.normal(size=7)[cluster] + rng.normal(size=1_200)
        luck = rng.normal(0, 0.3, 7)[cluster] + rng.normal(size=1_200)
        data = pd.DataFrame({"x": x, "y": np.digitize(luck, [-0.7, 0, 0.7]), "c": cluster})
        p_values.append(crm.check_terms(fit("y ~ x", data, cluster="c")).to_frame().p_value[0])
    assert 0.02 <= np.mean(np.array(p_values) < 0.05) <= 0.08


def test_many_groups_of_a_few_clusters_each():
    """Each group's error rests on its own five clusters, however many there are in all."""
    rng, p_values = np.random.default_rng(0), []
    cluster = np.repeat(range(300), 40)
    for _ in range(8):
        data = pd.DataFrame({"y": rng.integers(2, size=len(cluster)), "c": cluster})
        f = fit("y ~ C(g)", data.assign(g=cluster // 5), cluster="c")
        p_values.append(crm.check_terms(f).to_frame().p_value[0])
    assert 7.5 < np.median(f.solution.variance.errors().df) <= 8
    assert min(p_values) > 0.01 and 0.2 < np.median(p_values) < 0.9


def test_one_large_cluster_among_many_widens_intervals_only_somewhat():
    data = oracle.people(3_000).assign(c=lambda d: np.maximum(d.index // 20 - 49, 0))
    frame = fit("y ~ x + t", data, cluster="c").confint().to_frame()
    assert 2.2 < ((frame.upper - frame.estimate) / frame.se).median() < 3.2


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
