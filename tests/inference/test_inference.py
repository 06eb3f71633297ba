from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import crm_nb as crm

DATA = oracle.people().assign(c=lambda d: d.index % 40, s=lambda d: d.index % 20)
NEW = pd.DataFrame({"x": [-1, 2.0], "z": [2, 3], "t": [0, 1]}, index=["p", "q"])
WORTH = np.array([1, 2, 5, 6])


def fit(formula="y ~ x + z + t", data=DATA, **options):
    return crm.fit(formula, data, **{"event": "stop", **options})


def model_at(f, params):
    coef = pd.Series(params, f.params.index)

    def slope(term, gate):
        if f"{term} @ constant" in coef:
            return coef[f"{term} @ constant"] + gate * coef[f"{term} @ gate"]
        return coef.get(f"{term} @ gate {gate}", coef.get(term))

    rows = {term: [slope(term, gate) for gate in f.coef] for term in f.coef.index}
    return crm.Model(rows.pop("Intercept"), rows, event=f.event, link=f.model.link)


def assert_delta_method(table, f, quantity):
    def value(params):
        return np.ravel(quantity(model_at(f, params)))

    frame, slopes = table.to_frame(), oracle.jacobian(value, f.params.to_numpy(), 1e-4)
    assert_allclose(frame["estimate"], value(f.params.to_numpy()), rtol=1e-5)
    se = np.sqrt(np.diag(slopes @ f.vcov.to_numpy() @ slopes.T))
    assert_allclose(frame["se"], se, rtol=1e-4, atol=1e-9)


FITS = pytest.mark.parametrize(
    "options",
    [
        {},
        {"link": "cloglog", "common": ["z"]},
        {"link": "probit", "event": "continue"},
        {"trend": {"x": "gate"}, "common": True},
    ],
)


@FITS
@pytest.mark.parametrize("kind", ["category", "reach", "continue", "stop"])
def test_predictions(options, kind):
    f = fit(**options)
    assert_delta_method(crm.predictions(f, NEW, kind), f, lambda m: m.predict(NEW, kind))
    frame = crm.predictions(f, NEW.assign(x=[-9, 2000]), kind).to_frame()
    ends = np.c_[np.zeros(len(frame)), frame[["lower", "estimate", "upper"]], np.ones(len(frame))]
    assert (np.diff(ends) >= 0).all()
    assert list(frame.index.unique()) == ["p", "q"]


@FITS
def test_marginal_effects(options):
    f = fit(**options)

    def change(model, name, low, high):
        return (
            model.predict(DATA.assign(**{name: high})) - model.predict(DATA.assign(**{name: low}))
        ).mean()

    assert_delta_method(crm.marginal_effects(f, "t"), f, lambda m: change(m, "t", 0, 1))
    table = crm.marginal_effects(f, "z", between=(2, 4))
    assert_delta_method(table, f, lambda m: change(m, "z", 2, 4))
    table = crm.marginal_effects(f, "x")
    assert_delta_method(table, f, lambda m: change(m, "x", DATA.x - 5e-4, DATA.x + 5e-4) * 1e3)


@FITS
def test_decompose(options):
    f = fit(**options)

    def parts(model):
        """Move x at one gate at a time."""
        base = model.predict(DATA, "continue").to_numpy()
        up, down = (model.predict(DATA.assign(x=DATA.x + h), "continue") for h in (5e-4, -5e-4))
        means = []
        for gate in range(3):
            moved = base + np.eye(3)[gate] * (up - down).to_numpy()
            means.append(((moved.cumprod(1) - base.cumprod(1)) @ np.diff(WORTH)).mean() * 1e3)
        return [*means, sum(means)]

    assert_delta_method(crm.decompose(f, "x", WORTH), f, parts)
    total = crm.decompose(f, "t", WORTH).to_frame().iloc[-1]
    assert total["estimate"] == pytest.approx(
        (f.at(t=1).category_probs - f.at(t=0).category_probs) @ WORTH
    )


def test_decompose_over_many_gates():
    """Gates are taken a few at a time, so some parts depend on gates in another batch."""
    worth, data = (
        np.arange(21) ** 1.5,
        DATA.assign(y=np.random.default_rng(0).permutation(len(DATA)) % 21),
    )
    f = fit("y ~ x + t", data, common=True)

    def parts(params):
        other = crm.Fit(replace(f.solution))
        other.solution.__dict__["specification"] = replace(f.specification, params=params)
        return crm.decompose(other, "t", worth).to_frame()["estimate"].to_numpy()

    slopes = oracle.jacobian(parts, f.params.to_numpy(), 1e-4)
    se = np.sqrt(np.diag(slopes @ f.vcov.to_numpy() @ slopes.T))
    assert_allclose(crm.decompose(f, "t", worth).to_frame()["se"], se, rtol=1e-5)


def test_effects_pass_through_every_term():
    f = fit("y ~ bs(z, df=4, extrapolation='extend') + log(z):g")
    slope = (
        f.predict(DATA.assign(z=DATA.z + 1e-5)) - f.predict(DATA.assign(z=DATA.z - 1e-5))
    ) / 2e-5
    assert_allclose(crm.marginal_effects(f, "z").to_frame()["estimate"], slope.mean(), atol=1e-6)
    assert len(crm.marginal_effects(fit("y ~ bs(z, df=4) + g")).to_frame()) == 3 * 4
    with pytest.raises(crm.CrmError, match="enters in steps"):
        crm.marginal_effects(fit("y ~ I(z > 3)"), "z")
    with pytest.raises(crm.CrmError, match="Choose two"):
        crm.decompose(f, "g")


@pytest.mark.parametrize("link", ["logit", "cloglog"])
@pytest.mark.parametrize("firth", [False, True])
def test_profile_limits_are_where_the_deviance_says(link, firth):
    data = oracle.people(70, 3)
    if firth:
        data["t"] = (data.y == 2) * (data.index % 2)
    f = fit("y ~ x + t", data, link=link, firth=firth, common=["x"])
    x, events, _ = oracle.expand(data, f)

    def objective(params):
        if firth:
            return oracle.penalised(x, events, params, link)
        return oracle.cell_logliks(x, events, params, link).sum()

    best = f.params.to_numpy()
    for row in f.confint("profile", terms=["x", "t"]).to_frame().itertuples():
        place = f.params.index.get_loc("x" if row.term == "x" else f"t @ gate {row.gate}")
        for limit in (row.lower, row.upper):
            with np.errstate(all="ignore"):
                held = oracle.maximum(
                    lambda rest, at=place, value=limit: objective(np.insert(rest, at, value)),
                    np.delete(best, place),
                )
            assert 2 * (objective(best) - held) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


@pytest.mark.parametrize("common", [False, True])
def test_likelihood_ratio_tests_match_separate_fits(common):
    formula = "y ~ x + g + z"
    free, frame = fit(formula), crm.check_common_slopes(fit(formula, common=common)).to_frame()
    held = [fit(formula, common=terms).loglik for terms in ("x", "g", "z", True)]
    assert_allclose(frame["statistic"], 2 * (free.loglik - np.array(held)), atol=1e-6)
    assert frame["df"].tolist() == [2, 4, 2, 8]
    full = fit(formula, common=common)
    dropped = [fit(f"{formula} - {term}", common=common) for term in "xgz"]
    tests = [crm.compare(small, full).to_frame().iloc[1] for small in dropped]
    columns = ["statistic", "df", "p_value"]
    want = pd.DataFrame(tests)[columns].astype(float)
    assert_allclose(crm.check_terms(full).to_frame()[columns], want, rtol=1e-6)


def test_design_based_tests_are_walds_and_say_so():
    f = fit(cluster="c", weights="z")
    names = [f"x @ gate {gate}" for gate in (1, 2, 3)]
    want = f.params[names] @ np.linalg.solve(f.vcov.loc[names, names], f.params[names])
    assert crm.check_terms(f).to_frame()["statistic"][0] == pytest.approx(want)
    table = crm.compare(fit("y ~ z + t", cluster="c", weights="z"), f)
    assert table.to_frame()["statistic"][1] == pytest.approx(want)
    for shown in (table, crm.check_common_slopes(f), f.confint("profile")):
        assert "Wald" in repr(shown)
    assert crm.check_terms(fit(cluster="g")).to_frame()["p_value"].isna().all()
    assert crm.goodness_of_fit(f).to_frame()["statistic"].isna().all()


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ({"formula": "y ~ z"}, {"formula": "y ~ bs(z, df=4)", "event": "continue"}, 9),
        ({"formula": "y ~ I(x + z)", "common": True}, {"formula": "y ~ x + z", "common": "z"}, 3),
        ({"only_at": {"x": 2}}, {}, 2),
        ({"only_at": {"x": 2}}, {"common": "x"}, np.nan),
        ({"formula": "y ~ x"}, {"formula": "y ~ z + t"}, np.nan),
        ({"formula": "y ~ x"}, {"link": "probit"}, np.nan),
        ({"formula": "y ~ x", "firth": True}, {"firth": True}, np.nan),
        ({"formula": "y ~ x", "data": DATA.assign(x=DATA.x**2)}, {}, np.nan),
    ],
)
def test_compare_tests_only_nested_models(small, large, df):
    row = crm.compare(fit(**large), fit(**small)).to_frame().iloc[1]
    assert row["df"] == pytest.approx(df, nan_ok=True)
    assert np.isnan(row["p_value"]) == np.isnan(df)


@pytest.mark.parametrize("other", [{"data": DATA[1:]}, {"levels": [3, 2, 1, 0]}, {"weights": "z"}])
def test_compare_refuses_other_rows(other):
    with pytest.raises(crm.CrmError, match=r"different rows|same weights"):
        crm.compare(fit(), fit(**other))


def test_goodness_of_fit():
    frame = crm.goodness_of_fit(fit("y ~ g + t", common=True)).to_frame()
    deviance = frame[frame["term"] == "deviance"].iloc[-1]
    saturated = fit("y ~ g * t")
    want = 2 * (saturated.loglik - fit("y ~ g + t", common=True).loglik)
    assert (deviance["statistic"], deviance["df"]) == (pytest.approx(want), 12)
    assert "Withheld at gates 1, 2, 3" in repr(crm.goodness_of_fit(fit()))
    table = crm.observed_expected(saturated, by="g").to_frame()
    assert_allclose(table["observed"], table["expected"])
    assert crm.observed_expected(fit(), by="x").to_frame()["term"].nunique() == 5


def test_residuals_are_normal_under_the_model_with_censoring():
    data = oracle.people(5_000)
    last_seen = np.random.default_rng(1).integers(6, size=len(data))
    data = data.assign(open=data.y >= last_seen, y=np.minimum(data.y, last_seen))
    residuals = crm.residuals(fit(data=data, censored="open", levels=range(4)), rng=0)
    assert stats.kstest(residuals, "norm").pvalue > 0.01
    without_x = fit("y ~ z", data, censored="open", levels=range(4))
    assert crm.residuals(without_x, rng=0).corr(data.x) > 0.15


@pytest.mark.parametrize(
    "design", [{}, {"weights": "z"}, {"strata": "s"}, {"cluster": "c", "strata": "s"}]
)
def test_bootstrap_matches_the_analytic_errors(design):
    data = oracle.people(1_200).assign(c=lambda d: d.index % 120, s=lambda d: d.index % 60)
    f = fit(data=data, common=True, **design)
    frame = crm.bootstrap(f, lambda f: f.coef, rng=0, resamples=400).to_frame()
    assert_allclose(frame["se"], f.se.to_numpy().ravel(), rtol=0.15)
    assert list(frame.columns[:2]) == ["term", "gate"]


def test_bootstrap_is_seeded_and_counts_failures():
    f = fit("y ~ t", DATA[:50])
    one, two = (crm.bootstrap(f, lambda f: crm.marginal_effects(f), 1, resamples=80) for _ in "ab")
    assert repr(one) == repr(two)
    assert one.failed == 80 - len(one.draws) > 0
    assert f"{one.failed} failed" in repr(one)


@pytest.mark.parametrize("options", [{}, {"link": "cloglog", "common": "x"}, {"firth": True}])
def test_a_resample_is_the_fit_to_its_rows(options):
    def distance(resample):
        rows = resample.solution.problem.sample
        data = pd.DataFrame(rows.data).assign(y=rows.spells.passed, n=rows.counts)
        return (resample.params - fit(data=data, counts="n", **options).params).abs().max()

    f = fit(data=DATA.assign(n=1), counts="n", **options)
    assert crm.bootstrap(f, distance, rng=0, resamples=12).draws.max() < 1e-6


def test_a_term_inside_an_interaction_gets_a_caution():
    assert "inside an interaction (x, g)" in " ".join(crm.check_terms(fit("y ~ x * g + z")).notes)
    assert "interaction" not in repr(crm.check_terms(fit()))
