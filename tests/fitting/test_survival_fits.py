"""Surv(), id=, trend= and offset(), against a regression on person-period rows."""

import pickle

import numpy as np
import oracle
import pandas as pd
import person_periods as pp
import pytest
from numpy.testing import assert_allclose
from person_periods import COMMON, FREE, LINE, LOG

import crm_nb as crm

ROWS = pp.histories()
SPELLS = pp.as_spells(ROWS)
FORMULA = "Surv(start, stop, event) ~ x + job"
SHARED = {"Intercept": FREE, "x": COMMON, "job": COMMON}
SHAPES = {
    "free": ({}, {"Intercept": FREE, "x": FREE, "job": FREE}),
    "common": ({"common": True}, SHARED),
    "trends": (
        {"common": True, "trend": {"Intercept": "log(gate)", "job": "gate"}},
        {"Intercept": LOG, "x": COMMON, "job": LINE},
    ),
    "a trend beside free slopes": (
        {"trend": {"x": "log(gate)"}},
        {"Intercept": FREE, "x": LOG, "job": FREE},
    ),
}
ROSSI = crm.datasets.load("rossi")
MEN = ROSSI.groupby("man").last().rename(columns={"stop": "week"})


def fit(data=SPELLS, formula=FORMULA, **options):
    return crm.fit(formula, data, **{"event": "stop", "id": "who", **options})


def assert_matches(found, expected, patterns, vcov=None):
    assert_allclose(found.coef, pp.by_gate(expected.params, **patterns), atol=1e-6)
    vcov = expected.vcov if vcov is None else vcov
    assert_allclose(found.se, pp.errors_by_gate(vcov, **patterns), rtol=1e-5)


@pytest.mark.parametrize("link", oracle.LAWS)
@pytest.mark.parametrize("shape", SHAPES)
def test_periods_and_spells_in_any_order_give_the_regression(shape, link):
    options, patterns = SHAPES[shape]
    expected = pp.regress(pp.design(ROWS, **patterns), ROWS.event, link)
    assert len(SPELLS) < 0.7 * len(ROWS)
    for data in (ROWS, ROWS[::-1], SPELLS):
        found = fit(data, link=link, **options)
        assert_matches(found, expected, patterns)
        assert (found.n, found.loglik) == (300, pytest.approx(expected.loglik))
        assert found.bic == pytest.approx(np.log(300) * len(expected.params) - 2 * expected.loglik)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "design",
    [
        {"robust": True},
        {"weights": "w"},
        {"cluster": "school"},
        {"weights": "w", "cluster": "school"},
    ],
    ids=str,
)
def test_people_or_clusters_are_the_sampling_units(shape, design):
    options, patterns = SHAPES[shape]
    weights = ROWS.w if "weights" in design else 1.0
    expected = pp.regress(pp.design(ROWS, **patterns), ROWS.event, weights=weights)
    vcov = expected.sandwich(ROWS[design.get("cluster", "who")])
    assert_matches(fit(**options, **design), expected, patterns, vcov)


def test_weights_may_change_over_a_persons_time():
    rows = ROWS.assign(w=ROWS.w * (1 + ROWS.stop / 4))
    expected = pp.regress(pp.design(rows, **SHARED), rows.event, weights=rows.w)
    assert_matches(
        fit(rows, common=True, weights="w"), expected, SHARED, expected.sandwich(rows.who)
    )


@pytest.mark.parametrize("options", [{}, {"robust": True}, {"firth": True}, {"cluster": "school"}])
def test_counts_stand_for_copies_of_a_person(options):
    copies = SPELLS.loc[SPELLS.index.repeat(SPELLS.copies)]
    copies = copies.assign(who=copies.who * 10 + copies.groupby(level=0).cumcount())
    counted, listed = fit(counts="copies", **options), fit(copies, **options)
    assert counted.n == listed.n > 500
    assert_allclose(counted.coef, listed.coef, atol=1e-6)
    assert_allclose(counted.se, listed.se, rtol=1e-5)


@pytest.mark.parametrize("link", ["logit", "cloglog"])
@pytest.mark.parametrize("shape", SHAPES)
def test_firth_maximises_the_penalised_likelihood(shape, link):
    options, patterns = SHAPES[shape]
    x, coef = pp.design(ROWS, **patterns), fit(firth=True, link=link, **options).coef
    params = np.concatenate([np.linalg.lstsq(b, coef.loc[n])[0] for n, b in patterns.items()])
    slope = oracle.jacobian(lambda p: oracle.penalised(x, ROWS.event, p, link), params)
    assert np.abs(slope).max() < 2e-3


@pytest.mark.parametrize("options", [{}, {"robust": True}])
def test_a_missing_only_at_value_costs_just_those_periods(options):
    def blanked(data):
        return data.assign(x=data.x.where(data.who % 4 > 0))

    middle = np.isin(np.arange(1, 7), [3, 4])[:, None]
    patterns = {**SHARED, "x": COMMON * middle}
    rows = blanked(ROWS)
    rows = rows[rows.x.notna() | ~rows.stop.isin([3, 4])].fillna(0)
    expected = pp.regress(pp.design(rows, **patterns), rows.event)
    found = fit(blanked(SPELLS), common=True, only_at={"x": [3, 4]}, **options)
    assert_allclose(found.params, expected.params, atol=1e-6)
    assert found.n == rows.who.nunique()
    if not options:
        assert_allclose(found.vcov, expected.vcov, atol=1e-7)


@pytest.mark.parametrize("event", ["stop", "continue"])
@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_an_offset_is_added_for_the_named_event(event, link):
    happened = ROWS.event == (event == "stop")
    expected = pp.regress(pp.design(ROWS, **SHARED), happened, link, offset=np.log(ROWS["size"]))
    found = fit(formula=f"{FORMULA} + offset(log(size))", common=True, event=event, link=link)
    assert_matches(found, expected, SHARED)
    new = {"x": [1.0], "job": [0], "size": [2.0]}
    chance = oracle.LAWS[link].cdf(expected.params[:6] + expected.params[6] + np.log(2))
    for told in ("stop", "continue"):
        model = found.model.with_event(told)
        assert_allclose(model.predict(new, event).iloc[0], chance, atol=1e-7)
        assert_allclose(model.with_event(event).predict(new, event).iloc[0], chance, atol=1e-7)


@pytest.mark.parametrize("event", ["stop", "continue"])
def test_trends_work_on_any_outcome(event):
    people = oracle.people(600, levels=7)
    rows = people.loc[people.index.repeat(np.minimum(people.y + 1, 6))]
    rows = rows.assign(stop=rows.groupby(level=0).cumcount() + 1)
    patterns = {"Intercept": FREE, "x": LINE, "t": COMMON}
    expected = pp.regress(pp.design(rows, **patterns), (rows.y < rows.stop) == (event == "stop"))
    found = crm.fit("y ~ x + t", people, event=event, common=True, trend={"x": "gate"})
    assert_matches(found, expected, patterns)


def test_terms_learn_the_same_from_periods_as_from_spells():
    formula = "Surv(start, stop, event) ~ center(x) + scale(job) + cr(size, df=3) + g"
    fits = [fit(data, formula, common=True) for data in (ROWS, SPELLS)]
    assert_allclose(fits[0].params, fits[1].params, atol=1e-7)


def test_gate_one_is_the_earliest_period_at_risk():
    late = fit(pp.as_spells(pp.histories(first=61)), **SHAPES["trends"][0])
    assert late.levels == (61, 62, 63, 64, 65, 66, "after 66")
    assert_allclose(late.params, fit(**SHAPES["trends"][0]).params)


def test_the_life_table_has_greenwoods_errors():
    people = ROWS.groupby("who").agg({"start": "min", "stop": "max", "event": "last"})
    at_risk = np.array([((people.start < t) & (t <= people.stop)).sum() for t in range(1, 7)])
    events = people[people.event].groupby("stop").size().to_numpy()
    survival = np.cumprod(1 - events / at_risk)
    greenwood = survival * np.sqrt(np.cumsum(events / at_risk / (at_risk - events)))
    for link in oracle.LAWS:
        table = fit(people.reset_index(), "Surv(start, stop, event) ~ 1", link=link)
        found = crm.predictions(table, kind="reach", at={}).to_frame()[1:]
        assert_allclose(found[["estimate", "se"]].T, [survival, greenwood], rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"firth": True}, {"robust": True}, {"event": "continue"}])
def test_periods_where_nobody_stops_or_everybody_does_are_exact(options):
    rows = ROWS.assign(event=(ROWS.event & (ROWS.stop != 2)) | (ROWS.stop == 6))
    rows = rows[rows.stop != 4]  # nobody is at risk
    found = fit(pp.as_spells(rows), common=True, **options)
    hazard = crm.predictions(found, {"x": [1], "job": [0]}, "stop").to_frame()
    exact = hazard[hazard.gate.isin([2, 4, 6])]
    assert exact[["estimate", "lower", "upper"]].T.to_numpy().tolist() == [[0, 0, 1]] * 3
    assert len(found.params) == 5
    if not options:
        rows = rows[rows.stop % 2 == 1]
        x = pp.design(rows, **{**SHARED, "Intercept": FREE[:, ::2]})
        expected = pp.regress(x, rows.event)
        assert_allclose(found.params, expected.params, atol=1e-6)
        assert_allclose(found.vcov, expected.vcov, atol=1e-7)


def test_a_false_status_passed_its_last_period():
    data = pd.DataFrame({"t": [1, 1, 2, 2], "event": [1, 0, 1, 0]})
    found = crm.fit("Surv(t, event) ~ 1", data, event="stop")
    assert_allclose(found.at().stop_probs, [1 / 4, 1 / 2])


def test_a_pickled_fit_is_whole():
    found = fit(formula=f"{FORMULA} + offset(log(size))", **SHAPES["trends"][0])
    again = pickle.loads(pickle.dumps(found))
    assert repr(again) == repr(found)
    for work in (crm.marginal_effects, crm.check_terms, lambda f: crm.check_common_slopes(f, True)):
        pd.testing.assert_frame_equal(work(again).to_frame(), work(found).to_frame())


# From R's glm on one row for each man and week, with observed information.
ROSSI_CASES = [
    ("Surv(week, arrest) ~ 1", {}, -678.245547037, {}),
    (
        "Surv(week, arrest) ~ fin + age + prio",
        {"link": "cloglog", "common": True},
        -663.672682111,
        {"fin": (-0.347635218, 0.190253985), "prio": (0.097163648, 0.027264583)},
    ),
    (
        "Surv(week, arrest) ~ fin + age + prio",
        {"common": ["fin", "prio"], "trend": {"Intercept": "log(gate)", "age": "gate"}},
        -682.283799891,
        {"Intercept": (-3.105977949, 0.569482233), "age": (-0.087686766, 0.027326282)},
    ),
    (
        "Surv(week, arrest) ~ fin + prio + offset(-log(age))",
        {"link": "cloglog", "common": True, "trend": {"Intercept": "gate"}},
        -684.467296631,
        {"Intercept": (-1.708275107, 0.212029725), "fin": (-0.367906417, 0.189960735)},
    ),
    (
        "Surv(start, stop, arrest) ~ fin + prio + employed",
        {"id": "man", "link": "cloglog", "common": True},
        -648.457811907,
        {"employed": (-1.431597976, 0.247791138)},
    ),
    (
        "Surv(start, stop, arrest) ~ fin + prio + employed",
        {"id": "man", "common": True, "robust": True, "trend": {"Intercept": "gate"}},
        -669.012935166,
        {"employed": (-1.423903618, 0.249131238), "fin": (-0.362695998, 0.193461702)},
    ),
]


@pytest.mark.parametrize("formula, options, loglik, last_week", ROSSI_CASES)
def test_rossi_agrees_with_r(formula, options, loglik, last_week):
    found = crm.fit(formula, ROSSI if "id" in options else MEN, event="stop", **options)
    assert (found.n, found.loglik) == (432, pytest.approx(loglik, abs=1e-6))
    for term, expected in last_week.items():
        assert_allclose([found.coef.loc[term, 52], found.se.loc[term, 52]], expected, rtol=1e-6)


HISTORY = pd.DataFrame(
    {
        "who": list("aabcc"),
        "start": [0, 2, 0, 0, 1],
        "stop": [2, 4, 3, 1, 4],
        "event": [0, 1, 1, 0, 0],
    },
    index=[10, 11, 12, 13, 14],
)


@pytest.mark.parametrize(
    "row, change, message",
    [
        (11, {"start": 1}, 'who = "a" has spells that overlap: row 10 and row 11'),
        (13, {"event": 1}, 'who = "c" has a spell after the event: row 13 and row 14'),
        (11, {"start": 4}, '"stop" is not after "start": 4 in row 11'),
        (12, {"stop": 2.5}, r"not a whole number: 2.5 in row 12.*np.ceil"),
        (12, {"start": -1}, "negative: -1 in row 12"),
        (12, {"stop": np.inf}, "row 12"),
        (12, {"event": 2}, 'needs true or false.*"event" has 2, first in row 12'),
        (14, {"stop": 900}, "limit is .* Use longer periods"),
    ],
)
def test_bad_histories_are_refused_by_their_rows(row, change, message):
    data = HISTORY.astype({"stop": float})
    data.loc[row, list(change)] = list(change.values())
    with pytest.raises(crm.CrmError, match=message):
        fit(data, "Surv(start, stop, event) ~ 1")


def test_the_advice_on_times_works():
    with pytest.raises(crm.CrmError, match=r"time of 0: 0 in row 1.*add 1"):
        crm.fit(
            "Surv(week, arrest) ~ 1",
            MEN.assign(week=MEN.week - 1).sort_values("week").set_axis(range(1, 433)),
            event="stop",
        )
    years = SPELLS.assign(start=SPELLS.start / 2, stop=SPELLS.stop / 2)
    with pytest.raises(crm.CrmError, match="not a whole number"):
        fit(years)
    cut = years.assign(start=np.floor(years.start / 0.5), stop=np.ceil(years.stop / 0.5))
    assert fit(cut).loglik == pytest.approx(fit().loglik)


@pytest.mark.parametrize("options", [{"levels": [1, 2]}, {"censored": "event"}])
def test_options_that_surv_replaces_have_a_remedy(options):
    with pytest.raises(crm.CrmError) as refusal:
        fit(**options)
    assert fit(**{**options, **refusal.value.remedies[0].options}).n == 300


@pytest.mark.parametrize("role", ["cluster", "strata", "counts"])
def test_a_person_has_one_cluster_stratum_and_count(role):
    with pytest.raises(crm.CrmError, match='two values of "changing": row'):
        fit(SPELLS.assign(changing=SPELLS.job + 1), **{role: "changing"})


@pytest.mark.parametrize("data", [ROWS, ROWS.sample(frac=1, random_state=0), SPELLS])
def test_spells_without_an_id_are_not_called_people(data):
    found = fit(data, id=None, common=True)
    assert_allclose(found.params, fit(common=True).params, atol=1e-8)
    assert f"{len(data):,} spells" in repr(found)
    assert f"{len(data):,} people" not in repr(found)
    assert np.isnan(found.bic)
    for work in (crm.bootstrap, crm.residuals, crm.marginal_effects, crm.Fit.at):
        with pytest.raises(crm.CrmError, match="id="):
            work(found)
    with pytest.raises(crm.CrmError, match="id="):
        fit(data, id=None, robust=True)


def test_late_entry_alone_needs_no_id():
    people = ROWS.groupby("who").agg({"start": "min", "stop": "max", "event": "last", "x": "first"})
    formula = "Surv(start, stop, event) ~ x"
    plain, named = fit(people, formula, id=None), fit(people.reset_index(), formula)
    assert_allclose(plain.at().reach_probs, named.at().reach_probs)


def test_an_ambiguous_censored_flag_shows_the_surv_spelling():
    data = MEN.assign(open=MEN.arrest == 0)
    with pytest.raises(crm.CrmError, match=r"Surv\(week, happened\)"):
        crm.fit(
            "week ~ 1", data.assign(week=np.ceil(data.week / 13)), event="stop", censored="open"
        )


def test_sparse_periods_refuse_free_slopes_with_advice_that_works():
    formula = "Surv(week, arrest) ~ fin + prio"
    options = {}
    for _ in range(3):
        try:
            found = crm.fit(formula, MEN, event="stop", **options)
        except crm.CrmError as error:
            options |= next(r.options for r in error.remedies if "common" in r.options)
    assert options
    assert found.n == 432


def test_person_period_rows_without_a_start_are_refused():
    weeks = MEN.loc[MEN.index.repeat(MEN.week)].reset_index()
    weeks["time"] = weeks.groupby("man").cumcount() + 1
    weeks["now"] = (weeks.time == weeks.week) & (weeks.arrest == 1)
    for options in ({}, {"id": "man"}):
        with pytest.raises(crm.CrmError, match=r"Surv\(start, "):
            crm.fit("Surv(time, now) ~ 1", weeks, event="stop", **options)
    found = fit(weeks.assign(start=weeks.time - 1), "Surv(start, time, now) ~ 1", id="man")
    assert (len(weeks), found.n, found.loglik) == (19_809, 432, pytest.approx(-678.245547))


@pytest.mark.parametrize("seed", range(10))
def test_people_who_enter_late_are_not_taken_for_sequels(seed):
    how = {"start": "min", "stop": "max", "event": "last", "x": "first", "g": "first"}
    people = pp.histories(150, seed).groupby("who").agg(how)
    assert np.isfinite(fit(people, "Surv(start, stop, event) ~ x + g", id=None, common=True).bic)
