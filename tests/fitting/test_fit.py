import pickle

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import crm_nb as crm

DATA = oracle.people()
STRUCTURES = {
    "specific": {},
    "common": {"common": True},
    "partial": {"common": ["x"]},
    "only_at": {"common": ["z"], "only_at": {"z": [2, 3], "t": 1}},
}


def fit(formula="y ~ x + z + t", data=DATA, **options):
    return crm.fit(formula, data, **{"event": "continue", **options})


def assert_same(one, other):
    assert_allclose(one.coef, other.coef, rtol=1e-7, atol=1e-9)
    assert_allclose(one.se, other.se, rtol=1e-5)
    assert (one.n, one.loglik) == (other.n, pytest.approx(other.loglik, rel=1e-10))


@pytest.mark.parametrize("link", oracle.LAWS)
@pytest.mark.parametrize("event", ["continue", "stop"])
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("rows", [400, 9_000])
def test_agrees_with_expanded_rows(link, event, structure, rows):
    data = oracle.people(rows).assign(open=lambda d: d.index % 7 == 0)
    options = {"censored": "open", "levels": range(4), **STRUCTURES[structure]}
    f = fit(data=data, link=link, event=event, **options)
    x, events, _ = oracle.expand(data, f)
    params = f.params.to_numpy()

    def score(at):
        return oracle.cell_scores(x, events, at, link).sum(axis=0)

    assert_allclose(score(params), 0, atol=1e-6)
    assert_allclose(f.vcov, np.linalg.inv(-oracle.jacobian(score, params)), rtol=1e-4, atol=1e-7)
    assert f.loglik == pytest.approx(oracle.cell_logliks(x, events, params, link).sum())


@pytest.mark.parametrize(("columns", "levels"), [(15, 3), (2, 14), (9, 3)])
def test_every_shape_of_information_product(columns, levels):
    data = oracle.people(3_000, levels)
    extra = np.random.default_rng(1).normal(size=(columns, len(data)))
    data = data.assign(**{f"v{j}": column for j, column in enumerate(extra)})
    f = fit("y ~ " + " + ".join(f"v{j}" for j in range(columns)), data)
    x, _, _ = oracle.expand(data, f)
    p = oracle.LAWS["logit"].cdf(x @ f.params.to_numpy())
    assert_allclose(f.vcov, np.linalg.inv(x.T * (p * (1 - p)) @ x), rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"robust": True}, {"firth": True}, {"common": True}])
@pytest.mark.parametrize("terms", ["g + scale(z)", "t + bs(z, df=4)", "poly(z, 2)"])
def test_grouped_and_individual_rows_agree(seed, options, terms):
    data = oracle.people(900, seed=seed).assign(z=lambda d: d.z**2 // 3)
    grouped = data.groupby(["g", "t", "z", "y"]).size().rename("n").reset_index()
    wide = grouped.pivot_table("n", ["g", "t", "z"], "y", fill_value=0).add_prefix("n")
    single = fit(f"y ~ {terms}", data, **options)
    assert_same(single, fit(f"y ~ {terms}", grouped, counts="n", **options))
    assert_same(single, fit(f"n0 + n1 + n2 + n3 ~ {terms}", wide.reset_index(), **options))


@pytest.mark.parametrize("link", oracle.LAWS)
def test_simulated_data_recovers_its_coefficients(link):
    model = crm.Model([-1, -0.5, 0], {"x": [0.5, -0.3, 0.2], "t": 0.4}, event="stop", link=link)
    data = oracle.people(20_000)
    data["y"] = model.simulate(data, rng=3)
    f = fit("y ~ x + t", data, event="stop", link=link, common="t")
    assert (abs(f.coef - model.coef) < 3.5 * f.se).all(axis=None)


@pytest.mark.parametrize("cluster", [None, "c"])
@pytest.mark.parametrize("strata", [None, "s"])
@pytest.mark.parametrize("rows", [300, 40_000])
def test_design_based_errors(cluster, strata, rows):
    rng = np.random.default_rng(2)
    design = {"w": rng.gamma(2, size=rows), "c": rng.integers(9, size=rows)}
    data = oracle.people(rows).assign(**design, s=rng.integers(3, size=rows))
    data.loc[(data.c == 0) & (data.s == 1), "w"] = 0  # outside the subpopulation, but in the design
    f = fit(data=data, weights="w", cluster=cluster, strata=strata, common=["z"], link="probit")
    x, events, owner = oracle.expand(data, f)

    def scores(at):
        return oracle.cell_scores(x, events, at, "probit") * data.w.to_numpy()[owner, None]

    bread = np.linalg.inv(oracle.jacobian(lambda at: scores(at).sum(axis=0), f.params.to_numpy()))
    stratum = data[strata].to_numpy()[owner] if strata else 0 * owner
    unit = data[cluster].to_numpy()[owner] if cluster else owner
    totals = pd.DataFrame(scores(f.params.to_numpy())).groupby([stratum, unit]).sum()
    meat = sum(len(part) * part.cov().to_numpy() for _, part in totals.groupby(level=0))
    design = {"weights": "w", "cluster": cluster, "strata": strata}
    tiny = fit(data=data.assign(w=data.w * 1e-200), common=["z"], link="probit", **design)
    assert_allclose(tiny.se, f.se)
    assert_allclose(f.vcov, bread @ meat @ bread, rtol=1e-4, atol=1e-8)
    assert np.isnan(f.aic)


@pytest.mark.parametrize("link", oracle.LAWS)
@pytest.mark.parametrize("structure", STRUCTURES)
def test_firth_maximises_the_penalised_likelihood(link, structure):
    data = oracle.people(60).assign(t=lambda d: (d.y == 3) * (d.index % 2))
    f = fit(data=data, firth=True, link=link, event="stop", **STRUCTURES[structure])
    x, events, _ = oracle.expand(data, f)
    slope = oracle.jacobian(lambda at: oracle.penalised(x, events, at, link), f.params.to_numpy())
    assert_allclose(slope, 0, atol=1e-5)


def test_only_at_keeps_people_who_never_needed_the_value():
    data = DATA.assign(z=DATA.z.where(DATA.y > 0), g=DATA.g.where(DATA.y > 0, "not asked"))
    options = {"only_at": {"log(z)": [2, 3], "g": [2, 3]}}
    f = fit("y ~ x + log(z) + g", data, **options)
    assert_same(f, fit("y ~ x + log(z) + g", **options))
    assert_same(f, fit("y ~ x + log(z) + g", data.fillna({"z": 0}), **options))
    assert f.predict()[data.y == 0].iloc[0].isna().tolist() == [False, True, True, True]
    with pytest.raises(crm.CrmError, match="z is missing for some people"):
        f.at(x=0)
    assert f.at(z=2, g="a").category_probs.sum() == pytest.approx(1)


def test_dropped_rows_are_counted_by_column():
    data = DATA.assign(x=DATA.x.mask(DATA.index < 5), g=DATA.g.mask(DATA.index.isin([4, 9]), " "))
    f = fit("y ~ center(x) + g", data.set_axis([7] * len(data)))
    assert "6 rows were dropped for missing values: g in 2; x in 5" in repr(f)
    assert_same(f, fit("y ~ center(x) + g", DATA.drop([0, 1, 2, 3, 4, 9])))
    assert f.predict(data).isna().all(axis=1).sum() == 6


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.astype(object),
        lambda d: d.astype(str).mask(d.isna()),
        lambda d: d.astype({"t": "int8", "y": "float32"}),
        lambda d: d.assign(t=d.t == 1, g=pd.Categorical(d.g, ["unused", "a", "b", "c"])),
        lambda d: d.assign(g=d.g + np.where(d.index % 2, " ", "")),
        lambda d: d.set_index([d.g, d.t]),
        lambda d: d.to_dict("list"),
        lambda d: d.assign(y=d.y.astype(float).astype(str)),
        pl.from_pandas,
        lambda d: pl.from_pandas(d).with_columns(pl.col("g").cast(pl.Categorical)),
    ],
)
def test_any_kind_of_frame(convert):
    data = DATA.assign(x=DATA.x.mask(DATA.index == 3))
    want, got = fit("y ~ x + t + g", data), fit("y ~ x + t + g", convert(data))
    assert_same(want, got)
    assert_allclose(got.predict(convert(data)), want.predict(data))


def test_outcome_labels_ignore_case_and_spaces():
    labels = np.array(["None", "low", "mid", "high"])[DATA.y]
    typed = [f" {label.upper()}" if row % 3 else label for row, label in enumerate(labels)]
    assert_same(fit(), fit(data=DATA.assign(y=typed), levels=["None", "low", "mid", "high"]))
    assert fit("y ~ x", DATA.assign(y=DATA.y > 1)).levels == (False, True)


def test_the_fit_and_the_data_leave_each_other_alone():
    data = DATA.copy()
    f = fit("y ~ x + g", data)
    assert_frame_equal(data, DATA)
    data.loc[:, "x"] = 0.0
    assert_allclose(f.at().category_probs, fit("y ~ x + g").at().category_probs)


def test_pickles_work_and_hold_no_unused_data():
    f = fit("y ~ bs(z, df=4) + C(g, contr.sum)", DATA.assign(secret="private"), link="cloglog")
    assert b"private" not in pickle.dumps(f)
    again = pickle.loads(pickle.dumps(f))
    assert repr(crm.marginal_effects(again, "z")) == repr(crm.marginal_effects(f, "z"))
    assert_frame_equal(pickle.loads(pickle.dumps(f.model)).predict(DATA), f.predict(DATA))
    assert DATA.z.to_numpy().tobytes() not in pickle.dumps(f.model)


def test_at_averages_over_the_fitted_people():
    f = fit("y ~ x + g", DATA.assign(w=DATA.z), weights="w")
    want = np.average(f.predict(DATA.assign(g="b")), axis=0, weights=DATA.z)
    assert_allclose(f.at(g="b").category_probs, want)
    assert_allclose(fit("y ~ 1").at().category_probs, np.bincount(DATA.y) / len(DATA))


@pytest.mark.parametrize("options", [{}, {"common": True}, {"common": "x"}, {"firth": True}])
def test_a_factor_with_many_groups(options):
    data = oracle.people(6_000, 3).assign(h=lambda d: d.index % 45)
    f = fit("y ~ x + C(h)", data, **options)
    dummies = {f"C(h)[T.{group}]": data.h == group for group in range(45)}
    x, events, _ = oracle.expand(data.assign(**dummies), f)
    p = oracle.LAWS["logit"].cdf(x @ f.params.to_numpy())
    covariance = np.linalg.inv(x.T * (p * (1 - p)) @ x)
    leverage = p * (1 - p) * (x @ covariance * x).sum(axis=1) * ("firth" in options)
    assert_allclose((events - p + leverage * (0.5 - p)) @ x, 0, atol=1e-5)
    assert_allclose(f.vcov, covariance, rtol=1e-4, atol=1e-7)
    with pytest.raises(crm.CrmError, match="h = 7"):
        fit("y ~ x + C(h)", data.assign(y=data.y.mask(data.h == 7, 2)), common=True)
