"""Fits with (1 | group) and unobserved_sd=, against integration on a fixed grid."""

import pickle

import numpy as np
import pandas as pd
import pytest
from intercept_oracle import GRID, Oracle, grouped
from oracle import LAWS, jacobian, maximum
from scipy import special, stats

import crm_nb as crm
from crm_nb.core import random_intercept

FORMULA = "y ~ x + t + (1 | g)"
DATA = grouped()


def assert_is_the_maximum(fit, oracle, weights=1.0, estimated=True):
    """The log-likelihood, a slope of 0, and the curvature along some random directions."""
    assert fit.loglik == pytest.approx((weights * oracle.by_group(oracle.at)).sum(), abs=2e-4)
    root = fit.solution.variance.root
    assert root[-1].any() == estimated
    assert np.abs((oracle.scores().T * weights).sum(axis=1) @ root).max() < 1e-3
    for mixture in np.random.default_rng(0).normal(size=(3, root.shape[1])):
        curvature = oracle.curvature(root @ mixture, weights)
        assert curvature == pytest.approx(mixture @ mixture, rel=3e-3)


def spells(people=250, periods=6, seed=1):
    """Two rows for most people, with a covariate that changes, late entry and a frailty."""
    rng = np.random.default_rng(seed)
    rows = []
    for person in range(people):
        trait, x, start = 1.5 * rng.normal(), rng.normal(), int(rng.random() < 0.2)
        for t, end in enumerate([rng.integers(2, periods), periods]):
            events = rng.random(end - start) < special.expit(-1.5 + 1.5 * x - 0.6 * t + trait)
            stop = start + events.argmax() + 1 if events.any() else end
            rows.append((person, person % 25, start, stop, events.any(), x, t))
            if events.any():
                break
            start = end
    return pd.DataFrame(rows, columns=["person", "g", "start", "stop", "event", "x", "t"])


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("event", ["continue", "stop"])
def test_every_link_and_event(link, event):
    fit = crm.fit(FORMULA, DATA, event=event, link=link, common=["t"])
    assert fit.sd > 0.3
    assert_is_the_maximum(fit, Oracle(fit, DATA))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"common": True},
        {"common": True, "trend": {"x": "gate"}},
        {"trend": {"Intercept": "log(gate)"}, "common": ["x"]},
        {"only_at": {"t": [2, 3]}, "common": True},
    ],
    ids=str,
)
def test_every_kind_of_slope(options):
    fit = crm.fit(FORMULA, DATA, event="continue", **options)
    assert_is_the_maximum(fit, Oracle(fit, DATA))


def test_counts_censoring_and_an_offset():
    rng = np.random.default_rng(0)
    data = DATA.assign(n=rng.integers(1, 4, len(DATA)), shift=rng.normal(0, 0.3, len(DATA)))
    data["open"] = (rng.random(len(data)) < 0.2) & (data["y"] < 3)
    fit = crm.fit(f"{FORMULA} + offset(shift)", data, event="stop", counts="n", censored="open")
    assert_is_the_maximum(fit, Oracle(fit, data, inside="n"))


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_a_large_sd_in_pairs_takes_more_nodes(link):
    data = grouped(150, 2, sd=5, link=link, seed=3)
    fit = crm.fit(FORMULA, data, event="continue", link=link, common=True)
    assert fit.sd > 4
    assert fit.solution.problem.nodes > crm.fit(FORMULA, DATA, event="stop").solution.problem.nodes
    assert_is_the_maximum(fit, Oracle(fit, data))


def test_huge_groups_are_like_normal_measurements_of_their_logits():
    logits = np.array([-1.3, -0.2, 0.1, 0.9, 2.0])
    high = np.rint(1e6 * special.expit(logits))
    data = {"g": list("abcde"), "low": 1e6 - high, "high": high}
    fit = crm.fit("low + high ~ (1 | g)", data, event="continue")
    assert [fit.params.iloc[0], fit.sd] == pytest.approx([logits.mean(), logits.std()], rel=1e-3)
    assert fit.se.iloc[0, 0] == pytest.approx(logits.std() / 5**0.5, rel=1e-3)


@pytest.mark.parametrize("group", ["person", "g"])
def test_frailty_of_people_or_shared(group):
    data = spells()
    data = data[(data["start"] != 5) & ~(data["event"] & (data["stop"] == 5))]  # a closed period
    formula = f"Surv(start, stop, event) ~ x + t + (1 | {group})"
    if group == "g":
        data = data.assign(g=data.groupby("person")["stop"].transform("max") + data["g"] % 4)
    fit = crm.fit(formula, data, event="stop", link="cloglog", common=True, id="person")
    assert fit.sd > 0.3 and np.isinf(fit.coef.loc["Intercept", 5])
    assert_is_the_maximum(fit, Oracle(fit, data, group))
    assert "enter late" in repr(fit)


def test_the_score_is_the_slope_of_even_a_coarse_rule():
    solution = crm.fit(FORMULA, DATA, event="continue", link="cloglog").solution
    problem, at = solution.problem, solution.optimum.params * 1.5
    objective = problem.integrated(problem.likelihood()).with_nodes(3)
    slope = jacobian(lambda params: objective(params).value, at)
    assert objective(at).score == pytest.approx(slope, abs=1e-4)


def test_batches_row_order_and_labels_change_nothing(monkeypatch):
    whole = crm.fit(FORMULA, DATA, event="continue")
    monkeypatch.setattr(random_intercept, "BATCH_CELLS", 60)
    monkeypatch.setattr(random_intercept, "BATCH_VALUES", 700)
    other = DATA.assign(g=DATA["g"].map("ward {}".format)).sample(frac=1, random_state=0)
    split = crm.fit(FORMULA, other, event="continue")
    assert split.sd == pytest.approx(whole.sd, rel=1e-6)
    assert split.vcov.to_numpy() == pytest.approx(whole.vcov.to_numpy(), abs=1e-6)


def test_a_factor_with_many_levels_and_merged_rows():
    data = grouped(60, 100, seed=2).assign(f=lambda d: np.arange(len(d)) % 35)
    sparse = crm.fit("y ~ C(f) + (1 | g)", data, event="continue", common=True)
    dummies = pd.get_dummies(data["f"], prefix="f", drop_first=True, dtype=float)
    formula = f"y ~ {' + '.join(dummies)} + (1 | g)"
    dense = crm.fit(formula, data.join(dummies), event="continue", common=True)
    assert sparse.solution.problem.coordinates.sparse
    assert sparse.se.to_numpy() == pytest.approx(dense.se.to_numpy(), rel=1e-4)
    merged = crm.fit("y ~ t + (1 | g)", data, event="continue")
    table = data.value_counts(["g", "t", "y"]).reset_index()
    assert len(merged.solution.problem.sample) == len(table)
    assert_is_the_maximum(merged, Oracle(merged, table, inside="count"))


def test_the_sd_has_a_profile_interval_and_a_boundary_test():
    fit = crm.fit(FORMULA, DATA, event="continue", common=True)
    oracle, row = Oracle(fit, DATA), fit.sd_interval(0.9).to_frame().iloc[0]
    for limit in row[["lower", "upper"]]:
        best = maximum(lambda p, sd=limit: oracle.loglik(np.append(p, sd)), fit.params.to_numpy())
        assert 2 * (fit.loglik - best) == pytest.approx(stats.chi2.ppf(0.9, 1), abs=5e-3)
    plain = crm.fit("y ~ x + t", DATA, event="continue", common=True)
    assert row["statistic"] == pytest.approx(2 * (fit.loglik - plain.loglik))
    assert row["p_value"] == pytest.approx(stats.chi2.sf(row["statistic"], 1) / 2, rel=1e-6, abs=0)
    assert f"{row['lower']:.4f}" in repr(fit.summary(0.9))
    assert fit.aic == pytest.approx(2 * 6 - 2 * fit.loglik)


def test_an_sd_of_zero_is_a_plain_result():
    data = pd.concat([DATA.iloc[:40].assign(g=copy) for copy in range(5)])
    fit, plain = (crm.fit(f, data, event="stop", common=True) for f in (FORMULA, "y ~ x + t"))
    assert fit.sd == 0 and plain.sd is None and fit.loglik == plain.loglik
    assert fit.se.to_numpy() == pytest.approx(plain.se.to_numpy())
    row = fit.sd_interval().to_frame().iloc[0]
    assert (row["lower"], row["p_value"]) == (0, 1) and 0 < row["upper"] < 1
    assert "The SD is 0" in repr(fit)
    assert not fit.group_intercepts().to_frame()["estimate"].any()
    effects = [crm.marginal_effects(one).to_frame()["se"].to_numpy() for one in (fit, plain)]
    assert effects[0] == pytest.approx(effects[1], rel=1e-5)


def test_a_shallow_peak_at_zero_does_not_hide_a_higher_one():
    rng = np.random.default_rng(33)
    link, people = rng.choice(["logit", "cloglog", "probit"]), rng.choice([100, 400])
    data = grouped(people, 1, rng.choice([0, 1, 3]), rng.choice([3, 5]), link, seed=33)
    options = {"event": "continue", "link": link, "common": True}
    zero, near, far = (
        crm.fit("y ~ x + t", data, unobserved_sd=sd, **options) for sd in (0, 0.1, 4)
    )
    assert near.loglik < zero.loglik < far.loglik <= crm.fit(FORMULA, data, **options).loglik


@pytest.mark.parametrize("event", ["continue", "stop"])
def test_predicted_intercepts_are_posterior_means(event):
    data = DATA.assign(g=DATA["g"].map("ward {:02}".format))
    fit = pickle.loads(pickle.dumps(crm.fit(FORMULA, data, event=event)))
    oracle, frame = Oracle(fit, data), fit.group_intercepts().to_frame()
    shares, values = special.softmax(oracle.joint(oracle.at), axis=1), fit.sd * GRID
    assert frame["group"].tolist() == oracle.labels.tolist() and set(frame["people"]) == {5}
    assert frame["estimate"].to_numpy() == pytest.approx(shares @ values, abs=1e-4)
    spread = np.sqrt(shares @ values**2 - (shares @ values) ** 2)
    assert frame["se"].to_numpy() == pytest.approx(spread, abs=1e-4)
    drawn = fit.group_intercepts().plot().lines[0].get_ydata()
    assert drawn == pytest.approx(np.sort(frame["estimate"]))


def test_with_a_given_sd_counts_are_separate_people():
    data = DATA.assign(n=np.arange(len(DATA)) % 3 + 1, row=np.arange(len(DATA)))
    fit = crm.fit("y ~ x + t", data, event="stop", link="probit", counts="n", unobserved_sd=1.5)
    assert fit.sd == 1.5 and "assumed" in repr(fit)
    assert fit.aic == pytest.approx(2 * 9 - 2 * fit.loglik)
    assert_is_the_maximum(fit, Oracle(fit, data, "row"), data["n"].to_numpy(), estimated=False)


def test_a_given_sd_is_shared_by_a_persons_spells_under_a_design():
    data = spells().assign(w=lambda d: 1 + d["person"] % 3)
    options = {"event": "stop", "common": True, "id": "person", "unobserved_sd": 2}
    fit = crm.fit("Surv(start, stop, event) ~ x + t", data, weights="w", cluster="g", **options)
    oracle, people = Oracle(fit, data, "person"), data.groupby("person").first()
    scores = oracle.scores()[:, :-1] * people[["w"]].to_numpy()
    assert np.abs(scores.sum(axis=0)).max() < 1e-3
    counted = crm.fit("Surv(start, stop, event) ~ x + t", data, counts="w", **options)
    totals = pd.DataFrame(scores).groupby(people["g"].to_numpy()).sum().to_numpy()
    moves = totals @ counted.vcov.to_numpy()
    assert fit.vcov.to_numpy() == pytest.approx(moves.T @ moves * 25 / 24, abs=2e-5)


def test_replicate_weights_refit_with_the_given_sd():
    names = [f"w{k}" for k in range(4)]
    data = DATA.assign(**{name: (DATA["g"] % 4 != k) * 4 / 3 for k, name in enumerate(names)})
    options = {"event": "continue", "common": True, "unobserved_sd": 1}
    fit = crm.fit("y ~ x", data, replicates=names, replicate_scale=0.75, **options)
    moves = [crm.fit("y ~ x", data[data[n] > 0], **options).params - fit.params for n in names]
    assert np.diag(fit.vcov) == pytest.approx(0.75 * np.square(moves).sum(axis=0), rel=1e-3)


def test_a_given_sd_of_zero_is_the_plain_model():
    fits = [crm.fit("y ~ x", DATA, event="stop", unobserved_sd=sd) for sd in (0, None)]
    assert fits[0].sd == 0 and fits[0].params.equals(fits[1].params)
    frames = [crm.predictions(fit, by="t").to_frame()["se"].to_numpy() for fit in fits]
    assert frames[0] == pytest.approx(frames[1])


@pytest.mark.parametrize(
    ("formula", "data", "reason"),
    [
        ("y ~ x + (1 | g)", DATA.assign(g=1), "one group"),
        ("y ~ x + (1 | g)", DATA.assign(g=DATA.index, y=DATA["y"] > 1), "only one outcome"),
        ("y ~ x + (1 | g)", DATA.assign(g=DATA.index), "link's shape"),
        ("y ~ x + (1 | g)", DATA.assign(y=DATA["g"] % 2), "keeps rising"),
        ("y ~ C(g) + (1 | g)", DATA.assign(g=DATA["g"] % 3), "its own intercept"),
        ("y ~ t + (1 | g)", DATA.assign(g=DATA["t"]), "its own intercept"),
    ],
)
def test_an_sd_that_the_data_cannot_tell_is_refused(formula, data, reason):
    with pytest.raises(crm.CrmError, match=rf"cannot identify the SD of \(1 \| g\).*{reason}"):
        crm.fit(formula, data, event="continue")


def test_a_flat_likelihood_is_refused():
    saturated = {"common": True, "trend": {"t": "gate"}}
    data = grouped(600, 1, levels=3)
    with pytest.raises(crm.CrmError, match="much the same whatever"):
        crm.fit("y ~ t + (1 | g)", data, event="continue", **saturated)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"weights": "w"}, "weights="),
        ({"cluster": "g", "strata": "t"}, "cluster=, strata="),
        ({"robust": True}, "robust="),
        ({"replicates": ["w", "w"], "replicate_scale": 1}, "replicates="),
        ({"firth": True}, "Firth"),
        ({"unobserved_sd": 1}, "unobserved_sd="),
    ],
)
def test_what_is_not_supported_is_named_and_its_remedy_works(options, name):
    data = DATA.assign(w=1 + DATA["t"])
    with pytest.raises(crm.CrmError, match=name) as refusal:
        crm.fit(FORMULA, data, event="stop", **options)
    assert crm.fit(FORMULA, data, event="stop", **options | refusal.value.remedies[0].options).sd


@pytest.mark.parametrize("sd", [-1, np.nan, 11, "1", True, [1]])
def test_a_given_sd_is_checked(sd):
    with pytest.raises(crm.CrmError, match="unobserved_sd= takes a standard deviation"):
        crm.fit("y ~ x", DATA, event="stop", unobserved_sd=sd)


def test_a_given_sd_needs_to_know_each_person_and_their_one_weight():
    formula, data = "Surv(start, stop, event) ~ x", spells().assign(w=lambda d: 1 + d["t"])
    with pytest.raises(crm.CrmError, match="id="):
        crm.fit(formula, data, event="stop", unobserved_sd=1)
    with pytest.raises(crm.CrmError, match="one weight for each person"):
        crm.fit(formula, data, event="stop", unobserved_sd=1, id="person", weights="w")


def test_separation_is_diagnosed_without_offering_firth():
    data = DATA.assign(z=DATA["y"] == 0)
    with pytest.raises(crm.CrmError, match="no finite estimate for z") as refusal:
        crm.fit("y ~ z + (1 | g)", data, event="stop", common=True)
    assert "firth" not in str(refusal.value)


def test_rows_with_no_group_are_dropped_and_counted():
    fit = crm.fit(FORMULA, DATA.assign(g=DATA["g"].where(DATA["g"] > 0)), event="stop")
    assert fit.n == 195 and "g in 5" in repr(fit) and "39 groups" in repr(fit)
    assert fit.group_intercepts().to_frame()["group"].tolist() == list(range(1, 40))
