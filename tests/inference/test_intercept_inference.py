"""What is computed from a fit with a random intercept."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from intercept_oracle import GRID, LOG_PRIOR, Oracle, grouped
from oracle import LAWS, jacobian, maximum
from scipy import stats

import crm_nb as crm

DATA = grouped()
NEW = pd.DataFrame({"x": [-1.0, 2.0], "t": [0, 1]})
KINDS = ["category", "reach", "continue", "stop"]


def fitted(formula="y ~ x + t + (1 | g)", data=DATA, **options):
    return crm.fit(formula, data, **{"event": "continue", "common": True, **options})


@pytest.fixture(scope="module", params=["logit continue", "cloglog stop", "probit stop given"])
def fit(request):
    link, event, *given = request.param.split()
    if given:
        return fitted("y ~ x + t", link=link, event=event, common=["t"], unobserved_sd=2.5)
    return fitted(link=link, event=event, common=["t"])


def probs(fit, params, rows, kind):
    """Rows x levels or gates, averaged over a fine grid."""
    coef = fit.specification.parameters.coefficients(params)
    eta = (rows.assign(Intercept=1)[fit.coef.index].to_numpy(float) @ coef.T)[..., None]
    law, eta = LAWS[fit.model.link], eta + params[-1] * GRID
    onward = law.cdf(eta) if fit.event == "continue" else law.sf(eta)
    reach = np.pad(onward.cumprod(axis=1) @ np.exp(LOG_PRIOR), ((0, 0), (1, 0)), constant_values=1)
    passing = reach[:, 1:] / reach[:, :-1]
    category = -np.diff(reach, append=0)
    return {"reach": reach, "category": category, "continue": passing, "stop": 1 - passing}[kind]


def assert_delta_method(fit, table, function):
    at, frame = np.append(fit.params, fit.sd), table.to_frame()
    errors = jacobian(lambda params: function(params).ravel(), at) @ fit.solution.variance.root
    assert frame["estimate"].to_numpy() == pytest.approx(function(at).ravel(), abs=2e-6)
    assert frame["se"].to_numpy() == pytest.approx(np.linalg.norm(errors, axis=1), 1e-3, 1e-7)
    assert "random intercept" in " ".join(repr(table).split())


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_are_averaged_and_their_errors_include_the_sds(fit, kind):
    assert_delta_method(fit, crm.predictions(fit, NEW, kind), lambda p: probs(fit, p, NEW, kind))


@pytest.mark.parametrize("kind", KINDS)
def test_effects(fit, kind):
    faced = DATA["y"].to_numpy()[:, None] >= np.arange(3)

    def effect(params):
        change = np.subtract(*(probs(fit, params, DATA.assign(t=t), kind) for t in (1, 0)))
        return change.mean(axis=0, where=faced if kind in KINDS[2:] else True)

    assert_delta_method(fit, crm.marginal_effects(fit, "t", kind=kind), effect)


def test_the_parts_of_an_effect(fit):
    table, spec = crm.decompose(fit, "t", values=[0, 1, 3, 7]), fit.specification

    def parts(params):
        other = crm.Fit(replace(fit.solution))
        other.solution.__dict__["specification"] = replace(spec, params=params[:-1], sd=params[-1])
        return crm.decompose(other, "t", values=[0, 1, 3, 7]).to_frame()["estimate"].to_numpy()

    assert_delta_method(fit, table, parts)
    at = np.append(fit.params, fit.sd)
    change = np.subtract(*(probs(fit, at, DATA.assign(t=t), "category") for t in (1, 0)))
    assert table.to_frame()["estimate"].iloc[-1] == pytest.approx(
        change.mean(0) @ [0, 1, 3, 7], 1e-5
    )


def test_averages_under_a_design_agree_with_the_jackknife():
    names = [f"w{k}" for k in range(40)]
    data = grouped(40, 15, seed=4)
    data = data.assign(**{name: (data["g"] != k) * 40 / 39 for k, name in enumerate(names)})
    designs = [{"cluster": "g"}, {"replicates": names, "replicate_scale": 39 / 40}]
    fits = [fitted("y ~ x + t", data, unobserved_sd=2, **design) for design in designs]
    sandwich, jackknife = (crm.predictions(f, by="t").to_frame()["se"].to_numpy() for f in fits)
    assert sandwich == pytest.approx(jackknife, rel=0.06)


def test_tests_refit_the_sd():
    fit = fitted()
    without = [fitted(f"y ~ {kept} + (1 | g)") for kept in ("t", "x")]
    statistics = [2 * (fit.loglik - smaller.loglik) for smaller in without]
    assert crm.check_terms(fit).to_frame()["statistic"].tolist() == pytest.approx(
        statistics, abs=2e-3
    )
    together = crm.check_common_slopes(fit).to_frame()["statistic"].iloc[-1]
    assert together == pytest.approx(2 * (fitted(common=False).loglik - fit.loglik), abs=2e-3)


def test_a_test_can_leave_an_sd_of_zero():
    block = grouped(2, 30, sd=0, seed=1).assign(y=lambda d: (d["y"] + 2 * d["t"]).clip(0, 3))
    data = pd.concat([block.assign(g=block["g"] + 2 * copy) for copy in range(4)])
    fit, smaller = fitted(data=data), fitted("y ~ x + (1 | g)", data)
    assert fit.sd == 0 and smaller.sd > 0.5
    statistic = crm.check_terms(fit).to_frame()["statistic"].iloc[1]
    assert statistic == pytest.approx(2 * (fit.loglik - smaller.loglik), abs=2e-3)


def test_profile_limits_of_a_slope():
    fit = fitted()
    oracle, row = Oracle(fit, DATA), fit.confint("profile", terms=["t"]).to_frame().iloc[0]
    others = np.delete(oracle.at, 4)
    best = maximum(lambda params: oracle.loglik(np.insert(params, 4, row["lower"])), others)
    assert 2 * (fit.loglik - best) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=5e-3)


def test_compare_respects_the_boundary_and_the_grouping():
    data = DATA.assign(h=DATA["g"] // 2, renamed=-DATA["g"])
    formulas = ["y ~ x", "y ~ x + t + (1 | g)", "y ~ x + (1 | renamed)", "y ~ x + t + (1 | h)"]
    fits = [fitted(formula, data) for formula in formulas]
    fits += [
        fitted(f, data, unobserved_sd=sd)
        for f, sd in [("y ~ x", 1), ("y ~ x + t", 1), ("y ~ t", 2)]
    ]
    frame = crm.compare(*fits).to_frame()
    assert frame["df"].fillna(0).tolist() == [0, 2, 1, 0, 0, 1, 0]
    tails = [
        stats.chi2.sf(frame["statistic"][1], [1, 2]).mean(),
        stats.chi2.sf(frame["statistic"][2], 1),
    ]
    assert frame["p_value"][1:3].tolist() == pytest.approx(tails, rel=1e-6, abs=0)


def test_simulated_groups_share_an_intercept():
    fit = fitted(event="stop")
    rows = grouped(500, 10, seed=5)
    again = fitted(data=rows.assign(y=fit.model.simulate(rows, rng=1)), event="stop")
    assert again.sd == pytest.approx(fit.sd, abs=0.12)
    assert ((again.coef - fit.coef) / again.se).abs().max(axis=None) < 3
    strangers = fit.model.simulate(NEW.iloc[[0] * 20_000], rng=1)
    shares = strangers.value_counts(normalize=True, sort=False).to_numpy()
    assert shares == pytest.approx(fit.predict(NEW).iloc[0].to_numpy(), abs=0.012)


def test_the_bootstrap_draws_whole_groups():
    fit = fitted(data=grouped(120, 8, sd=1.5))
    result = crm.bootstrap(fit, lambda f: [f.params["t"], f.sd, f.n], rng=0, resamples=80)
    wanted = [fit.se.loc["t", 1], fit.sd_interval().to_frame()["se"][0], 0]
    assert result.to_frame()["se"].tolist() == pytest.approx(wanted, rel=0.3)
    assert "groups of g" in repr(result)


def test_the_bootstrap_keeps_a_given_sd():
    fit = fitted("y ~ x", unobserved_sd=2)
    result = crm.bootstrap(fit, lambda f: f.params["x"], rng=0, resamples=60)
    assert result.draws.mean() == pytest.approx(fit.params["x"], abs=0.08)
    assert result.draws.std() == pytest.approx(fit.se.loc["x", 1], rel=0.3)


def test_sensitivity_is_the_fit_at_each_sd():
    options = {"common": ["t"], "weights": "w", "data": DATA.assign(w=1 + DATA["g"] % 3)}
    table = crm.sensitivity(fitted("y ~ x + t", **options), sd=[2, 0])
    for sd, rows in table.to_frame().groupby("sd"):
        fit = fitted("y ~ x + t", unobserved_sd=sd, **options)
        assert rows["estimate"].tolist() == pytest.approx(fit.coef[1:].T.to_numpy().ravel())
        assert rows["se"].tolist() == pytest.approx(fit.se[1:].T.to_numpy().ravel())
        assert table.fits[sd].sd == sd
    free, common = table.plot()
    assert free.lines[2].get_ydata() == pytest.approx(
        [table.fits[sd].coef.loc["x", 3] for sd in (0, 2)]
    )
    assert (len(free.collections), len(common.collections)) == (3, 1)
    assert repr(table).count("Common to the gates") == 1


@pytest.mark.parametrize(
    ("formula", "options", "sd", "reason"),
    [
        ("y ~ x + (1 | g)", {}, 1, "two are not supported"),
        ("y ~ x", {"firth": True}, 1, "Firth"),
        ("y ~ 1", {}, 1, "no slope"),
        ("y ~ x", {}, [], "from 1 to"),
        ("y ~ x", {}, [1, -1], "standard deviation"),
    ],
)
def test_sensitivity_refuses(formula, options, sd, reason):
    with pytest.raises(crm.CrmError, match=reason):
        crm.sensitivity(fitted(formula, **options), sd)


def test_displays_say_conditional_or_averaged():
    fit = fitted()
    conditional = [fit, fit.model, fit.confint(), fit.odds_ratios(), crm.check_terms(fit)]
    averaged = [fit.at(x=0, t=1), fit.at(), crm.observed_expected(fit), crm.explore(fit)]
    for word, displays in {"conditional on": conditional, "averaged over": averaged}.items():
        for display in displays:
            text = " ".join(repr(display).lower().split())
            assert word in text and "random intercept" in text
    assert "averaged over" in " ".join(fit.plot("x")[0].get_title("left").split())


def test_few_groups_widen_only_what_rests_on_them():
    """In a balanced linear model, a treatment of whole groups has t on groups less 2."""
    rng, group = np.random.default_rng(1), np.arange(1_000) % 10
    data = pd.DataFrame({"group": group, "x": rng.normal(size=1_000), "treated": group % 2})
    data["y"] = rng.logistic(size=1_000) < 0.5 * data.x + rng.normal(size=10)[group]
    frame = crm.fit("y ~ x + treated + (1 | group)", data, event="continue").confint().to_frame()
    _, within, between = (frame.upper - frame.estimate) / frame.se
    assert within == pytest.approx(1.96, rel=0.01)
    assert between == pytest.approx(2.306 * np.sqrt(10 / 8), rel=0.08)
