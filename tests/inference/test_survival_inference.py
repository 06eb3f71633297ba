"""Every function of a survival fit, against a regression on person-period rows."""

import pickle

import numpy as np
import oracle
import pandas as pd
import person_periods as pp
import pytest
from numpy.testing import assert_allclose
from person_periods import COMMON, FREE, LINE, LOG
from scipy import stats
from scipy.special import expit

import crm_nb as crm

ROWS = pp.histories()
SPELLS = pp.as_spells(ROWS)
FIRSTS = ROWS.groupby("who").first()
FORMULA = "Surv(start, stop, event) ~ x + job"
PATTERNS = {"Intercept": FREE, "x": COMMON, "job": LINE}
REGRESSION = pp.regress(pp.design(ROWS, **PATTERNS), ROWS.event)
PATH = pd.DataFrame({"stop": [2, 5, 6], "job": [0, 1, 0], "x": [0.5, 0.5, 2]})
PATH_BY_PERIOD = PATH.loc[[0, 0, 1, 1, 1, 2]]
ROSSI = crm.datasets.load("rossi")
LIFE_TABLE = crm.fit("Surv(start, stop, arrest) ~ 1", ROSSI, event="stop", id="man")


def fit(data=SPELLS, formula=FORMULA, **options):
    usual = {"event": "stop", "id": "who", "common": True, "trend": {"job": "gate"}}
    return crm.fit(formula, data, **{**usual, **options})


FIT = fit()


def hazards(params, x, job):
    """People x periods. A covariate is a column of people, or a row of periods."""
    intercept, x_slope, job_slope = pp.by_gate(params, **PATTERNS)
    return np.atleast_2d(expit(intercept + x_slope * np.asarray(x) + job_slope * np.asarray(job)))


def probabilities(hazard, kind):
    reach = np.c_[np.ones(len(hazard)), np.cumprod(1 - hazard, axis=1)]
    category = reach * np.c_[hazard, np.ones(len(hazard))]
    return {"stop": hazard, "continue": 1 - hazard, "reach": reach, "category": category}[kind]


def assert_delta(table, function, vcov=REGRESSION.vcov):
    frame = table.to_frame()
    assert_allclose(frame.estimate, function(REGRESSION.params), atol=1e-6)
    assert_allclose(frame.se, pp.delta_errors(function, REGRESSION.params, vcov), atol=1e-6)


@pytest.mark.parametrize("event", ["stop", "continue"])
@pytest.mark.parametrize("kind", ["reach", "category", "stop", "continue"])
def test_predictions_for_a_profile_and_along_a_path(kind, event):
    found = fit(event=event)
    fixed = crm.predictions(found, {"x": [0.5], "job": [1]}, kind)
    assert_delta(fixed, lambda p: probabilities(hazards(p, 0.5, 1), kind)[0])
    moving = crm.predictions(found, kind=kind, path=PATH[::-1])
    assert_delta(
        moving, lambda p: probabilities(hazards(p, *PATH_BY_PERIOD[["x", "job"]].T.values), kind)[0]
    )


def test_paths_may_start_late_and_end_early():
    paths = pd.DataFrame({"who": ["a", "b"], "start": [2, 0], "stop": [6, 3], "x": 0.5, "job": 1})
    for found in (
        fit(cluster="school"),
        fit(SPELLS.assign(few=SPELLS.who % 8), cluster="few"),
        FIT,
    ):
        table = crm.predictions(found, kind="reach", path=paths)
        late, short = (rows.set_index("period") for _, rows in table.to_frame().groupby("who"))
        assert late.lower.isna().tolist() == [True] * 2 + [False] * 5
        assert short.lower.isna().tolist() == [False] * 4 + [True] * 3

    def from_three(params):
        return np.cumprod(1 - hazards(params, 0.5, 1)[0, 2:])

    assert_allclose(late.estimate.loc[3:], from_three(REGRESSION.params), atol=1e-6)
    errors = pp.delta_errors(from_three, REGRESSION.params, REGRESSION.vcov)
    assert_allclose(late.se.loc[3:], errors, atol=1e-6)
    assert "among those who reach period 3" in table.notes[0]
    assert crm.mean_time(FIT, path=paths).to_frame().horizon.tolist() == [3, 3]


@pytest.mark.parametrize("kind", ["reach", "stop"])
@pytest.mark.parametrize(
    "formula, options",
    [
        (f"{FORMULA} + offset(log(size))", {"link": "cloglog"}),
        (f"{FORMULA} + g", {"only_at": {"g": [2, 3]}, "cluster": "school"}),
        (FORMULA, {"unobserved_sd": 1.5}),
        (f"{FORMULA} + (1 | school)", {}),
    ],
)
def test_a_constant_path_is_a_profile(formula, options, kind):
    data = SPELLS.assign(event=SPELLS.event & (SPELLS.stop != 4) & (SPELLS.school % 3 > 0))
    found, profile = fit(data, formula, **options), {"x": 0.5, "job": 1, "size": 2, "g": "b"}
    path = crm.predictions(found, kind=kind, path={**profile, "stop": [1, 6]}).to_frame()
    fixed = crm.predictions(found, profile, kind).to_frame()
    assert_allclose(path[["estimate", "se"]], fixed[["estimate", "se"]], atol=1e-9)


def test_a_path_for_any_outcome_goes_by_gate():
    found = crm.fit("y ~ x", oracle.people(), event="stop")
    path = crm.predictions(found, kind="stop", path={"gate": [1, 3], "x": [0, 2]}).to_frame()
    assert_allclose(path.estimate, found.predict({"x": [0, 2, 2]}, "stop").to_numpy().diagonal())


@pytest.mark.parametrize(
    "path, message",
    [
        (PATH.drop(columns="stop"), 'needs a column "stop"'),
        (PATH.drop(columns="x"), 'no column "x"'),
        (PATH.assign(stop=[2, 2, 6]), "overlap or no length at row 1"),
        (PATH.assign(start=[0, 3, 5]), "gap.* at row 1"),
        (PATH.assign(stop=[2, 5, 7]), "7 in row 2.* from 0 to 6"),
        (PATH.assign(stop=[2.5, 5, 6]), "2.5 in row 0"),
        (PATH.assign(stop=[2, None, 6]), "row 1"),
        (PATH.assign(who=["a", None, "a"]), "lacks its name"),
        (PATH[:0], "no rows"),
    ],
)
def test_bad_paths_are_refused(path, message):
    with pytest.raises(crm.CrmError, match=message):
        crm.predictions(FIT, path=path)


def test_averages_count_each_person_once_with_their_first_values():
    def survival(params, people=FIRSTS, **values):
        people = people.assign(**values)
        return probabilities(hazards(params, people[["x"]], people[["job"]]), "reach").mean(axis=0)

    table = crm.predictions(FIT, kind="reach", at={})
    assert_delta(table, survival)
    assert "their first job" in table.notes[0]
    assert_allclose(FIT.at().reach_probs, survival(REGRESSION.params), atol=1e-6)
    by_job = crm.predictions(FIT, kind="reach", by="job")
    assert_delta(by_job, lambda p: np.ravel([survival(p, own) for _, own in FIRSTS.groupby("job")]))
    assert "group that they began in" in by_job.notes[0]
    assert "first job" not in crm.predictions(FIT, at={"job": [0, 1]}).notes[0]

    def effect(params):
        return survival(params, job=1) - survival(params, job=0)

    assert_delta(crm.marginal_effects(FIT, "job", kind="reach"), effect)
    gain = crm.mean_time(FIT, at={"job": [0, 1]}).differences()
    assert_delta(gain, lambda p: effect(p)[:6].sum(keepdims=True))
    total = crm.decompose(FIT, "job", [1, 2, 3, 4, 5, 6, 6]).to_frame().iloc[-1]
    assert_allclose([total.estimate, total.se], gain.to_frame()[["estimate", "se"]].iloc[0])


def test_average_hazards_use_each_periods_own_risk_set_and_values():
    def average(params):
        own = pd.Series(expit(pp.design(ROWS, **PATTERNS) @ params))
        return own.groupby([ROWS.g, ROWS.stop]).mean().to_numpy()

    assert_delta(crm.predictions(FIT, kind="stop", by="g"), average)


@pytest.mark.parametrize(
    "options", [{}, {"weights": "w", "cluster": "school"}, {"counts": "copies"}, {"firth": True}]
)
@pytest.mark.parametrize(
    "work",
    [
        lambda f: crm.predictions(f, kind="reach", by="g"),
        lambda f: crm.marginal_effects(f, kind="stop", by="g").differences(),
        lambda f: crm.marginal_effects(f, "x"),
        lambda f: crm.mean_time(f, by="job", horizon=4),
        lambda f: crm.median_time(f, by="g"),
        lambda f: f.confint("profile", terms=["x"]),
        lambda f: crm.observed_expected(f, "g"),
        crm.check_common_slopes,
        crm.check_terms,
        crm.goodness_of_fit,
    ],
)
def test_how_time_is_cut_changes_no_table(work, options):
    long, short = (work(fit(data, **options)).to_frame() for data in (ROWS, SPELLS))
    pd.testing.assert_frame_equal(long, short, atol=1e-5, rtol=1e-5)


def test_tests_are_the_regressions_likelihood_ratios():
    def loglik(**patterns):
        return pp.regress(pp.design(ROWS, **patterns), ROWS.event).loglik

    shared, plain = {"Intercept": FREE, "x": COMMON, "job": COMMON}, fit(trend=None)
    for text, shape in {True: LINE, "log(gate)": LOG}.items():
        found = crm.check_common_slopes(plain, trend=text).to_frame()
        larger = [
            loglik(**{**shared, **dict.fromkeys(t, shape)}) for t in (["x"], ["job"], ["x", "job"])
        ]
        assert_allclose(found.statistic, 2 * (np.array(larger) - loglik(**shared)), atol=1e-5)
        assert found.df.tolist() == [1, 1, 2]
    compared = crm.compare(plain, FIT).to_frame().iloc[1]
    assert compared.df == 1
    assert compared.statistic == pytest.approx(2 * (REGRESSION.loglik - loglik(**shared)), abs=1e-5)
    dropped = crm.check_terms(FIT).to_frame().iloc[1]
    without = loglik(Intercept=FREE, x=COMMON)
    assert dropped.statistic == pytest.approx(2 * (REGRESSION.loglik - without), abs=1e-5)


def test_the_trend_test_works_where_free_slopes_do_not():
    weekly = fit(ROSSI, "Surv(start, stop, arrest) ~ fin", id="man", trend=None)
    with pytest.raises(crm.CrmError, match="trend=True") as refusal:
        crm.check_common_slopes(weekly)
    assert (
        crm.check_common_slopes(weekly, **refusal.value.remedies[0].options).to_frame().df[0] == 1
    )


def test_ratios_follow_a_trend():
    found = FIT.odds_ratios({"job": 1})
    assert_delta(found, lambda p: np.exp(pp.by_gate(p, **PATTERNS)[2]))


def test_observed_and_expected_are_sums_over_person_periods():
    rows = ROWS.assign(p=expit(pp.design(ROWS, **PATTERNS) @ REGRESSION.params))
    expected = rows.groupby(["stop", "job"]).agg({"who": "size", "event": "sum", "p": "sum"})
    found = crm.observed_expected(FIT, "job").to_frame()
    assert_allclose(found[["at_risk", "observed", "expected"]], expected, atol=1e-4)


def test_goodness_of_fit_is_the_deviance_over_periods_and_groups():
    rows = pp.histories(1_500)
    found = fit(pp.as_spells(rows), "Surv(start, stop, event) ~ job", trend=None)
    saturated = pp.regress(pp.design(rows, Intercept=FREE, job=FREE), rows.event).loglik
    total = crm.goodness_of_fit(found).to_frame().iloc[-2]
    assert (total.statistic, total.df) == (pytest.approx(2 * (saturated - found.loglik)), 5)


def test_residuals_are_one_normal_draw_for_each_person():
    rows = pp.histories(1_500)
    residuals = crm.residuals(fit(pp.as_spells(rows)), rng=0)
    assert len(residuals) == 1_500
    assert stats.kstest(residuals, "norm").pvalue > 0.05


def test_the_bootstrap_resamples_people():
    def statistic(found):
        return [found.n, found.coef.loc["x", 1], found.at().reach_probs.iloc[-1]]

    long, short = (crm.bootstrap(fit(d), statistic, 0, resamples=150) for d in (ROWS, SPELLS))
    errors = [FIT.se.loc["x", 1], crm.predictions(FIT, kind="reach", at={}).to_frame().se.iloc[-1]]
    for result in (long, short):
        assert (result.draws[:, 0] == 300).all()
        assert_allclose(result.to_frame().se[1:], errors, rtol=0.25)


def test_the_bootstrap_survives_sparse_periods():
    weekly = fit(ROSSI, "Surv(start, stop, arrest) ~ employed", id="man", trend=None)
    statistics = [
        None,
        lambda f: f.hazard_ratios() if f.model.link == "cloglog" else f.odds_ratios(),
        lambda f: crm.mean_time(f, at={"employed": 0}),
        lambda f: crm.predictions(f, kind="reach", path={"stop": [9, 52], "employed": [0, 1]}),
        lambda f: crm.median_time(f, q=0.2),
    ]
    for statistic in statistics:
        result = crm.bootstrap(weekly, statistic, 0, resamples=20)
        last = result.to_frame().iloc[-1]
        assert result.failed == 0
        assert last.lower < last.estimate < last.upper


def test_times_agree_with_survfit():
    """survfit(..., conf.type = "logit") in R's survival."""
    quartile = crm.median_time(LIFE_TABLE, q=0.25)
    assert quartile.to_frame().iloc[0].tolist() == [50, 43, np.inf]
    mean = crm.mean_time(LIFE_TABLE).to_frame().iloc[0]
    assert_allclose([mean.estimate, mean.se], [45.8541667, 0.6085094], rtol=1e-6)


def test_a_median_that_is_not_reached_says_so():
    table = crm.median_time(LIFE_TABLE)
    assert np.isinf(table.to_frame().to_numpy()).all()
    assert repr(table).count("not reached") == 3
    assert "not by period 52" in table.notes[0]


def test_an_exact_half_is_reached():
    data = pd.DataFrame({"t": [1, 2, 3, 4], "event": 1})
    for link in oracle.LAWS:
        found = crm.fit("Surv(t, event) ~ 1", data, event="stop", link=link)
        assert crm.median_time(found).to_frame().estimate[0] == 2
        assert crm.mean_time(found).to_frame().estimate[0] == pytest.approx(2.5)


def test_times_are_in_the_periods_own_numbers():
    late, new = fit(pp.as_spells(pp.histories(first=61))), {"x": [1, 2], "job": [0, 0]}
    for work in (crm.median_time, crm.mean_time):
        ends = [work(f, new).to_frame()[["estimate", "lower"]] for f in (FIT, late)]
        assert_allclose(ends[1], ends[0] + 60)
    assert crm.median_time(FIT, new).to_frame().estimate[0] == FIT.at(x=1, job=0).quantile(0.5)
    assert crm.predictions(late, new, "stop").to_frame().period[:6].tolist() == [*range(61, 67)]
    for table in (late, late.odds_ratios(), crm.observed_expected(late), crm.goodness_of_fit(late)):
        assert "Period 66" in repr(table)
        assert "among everyone" not in repr(table).lower()


@pytest.mark.parametrize(
    "work, message",
    [
        (lambda: crm.median_time(FIT, q=50), "between 0 and 1"),
        (lambda: crm.mean_time(FIT, horizon=7), "from 1 to 6"),
        (lambda: crm.mean_time(FIT, horizon=2.5), "from 1 to 6"),
        (lambda: crm.mean_time(FIT, PATH, by="g"), "not both"),
        (lambda: crm.median_time(FIT, ROWS.loc[ROWS.index.repeat(9)]), "Give fewer"),
        (lambda: crm.median_time(crm.fit("y ~ x", oracle.people(), event="stop")), "quantile"),
    ],
)
def test_bad_requests_for_times_are_refused(work, message):
    with pytest.raises(crm.CrmError, match=message):
        work()


def test_tables_of_curves_pickle():
    for table in (crm.predictions(FIT, path=PATH), crm.median_time(FIT), FIT.summary()):
        assert repr(pickle.loads(pickle.dumps(table))) == repr(table)
