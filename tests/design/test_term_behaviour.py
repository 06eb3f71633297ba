"""What a term may do is decided by how it behaves, so each case comes in several spellings."""

import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

DATA = oracle.people(900, levels=2).assign(
    k=lambda d: d.index % 19,
    b=lambda d: d.t == 1,
    year=lambda d: 1990 + d.index % 31,
    rare=lambda d: (d.index % 40 == 7) * 1,
    m=lambda d: d.x.mask(d.index % 7 == 0),  # has gaps
    h=lambda d: d.g.mask(d.index % 7 == 0),
    asked=lambda d: d.index % 7 != 0,
)


def fit(terms, data=DATA, **options):
    return crm.fit(f"y ~ {terms}", data, event="continue", **options)


def design(terms):
    return fit(terms).specification.design


@pytest.mark.parametrize(
    "terms",
    [
        "I(k.ge(12))",
        "I(k > 12.5)",
        "I(k == 12)",
        "C(k > 3)",
        "np.heaviside(z - 3, 0)",
        "np.round(z, 1)",
        "np.round(z, 4)",
        "I(z.astype(int))",
        "np.fmod(z, 2)",
        "np.copysign(z, z - 3)",
        "I(k.replace(12, 0))",
        "I(1000 * z + (z > 3) / 10)",
        "I(z + rare * (z > 3))",
        "I(year // 10)",
        "I(1 / (k - 3.5))",
        "sqrt(k)",
        "I(k**0.9)",
        "np.cbrt(k - 5)",
        "sqrt(18 - k)",
        "sqrt(abs(k - 7))",
        "sqrt(year - 1990)",
        "np.arcsin(k / 18)",
        "log(k + 1e-12)",
        "x:sqrt(k)",
    ],
)
def test_a_term_with_no_derivative_has_no_effect_per_unit(terms):
    f = fit(terms)
    name = next(name for name in ("year", "z", "k") if name in f.model.variables)
    with pytest.raises(crm.CrmError, match="between="):
        crm.marginal_effects(f, name)
    pair = DATA[name].min(), DATA[name].max()
    change = crm.marginal_effects(f, name, between=pair).to_frame()["estimate"]
    assert_allclose(change, np.subtract(*(f.at({name: v}).category_probs for v in pair[::-1])))


@pytest.mark.parametrize(
    ("term", "name", "slope"),
    [
        ("np.maximum(z - 3, 0)", "z", lambda d: d.z > 3),
        ("I((z - 3) * (z > 3))", "z", lambda d: d.z > 3),
        ("np.where(z > 3, z, 3)", "z", lambda d: d.z > 3),
        ("np.minimum(k, 12)", "k", lambda d: (d.k < 12) + (d.k == 12) / 2),
        ("abs(x)", "x", lambda d: np.sign(d.x)),
        ("I(z * (x > 0))", "z", lambda d: d.x > 0),
        ("sqrt(z)", "z", lambda d: 0.5 / np.sqrt(d.z)),
        ("log(k + 0.1)", "k", lambda d: 1 / (d.k + 0.1)),
        ("I(k**2)", "k", lambda d: 2 * d.k),
        ("I(year**3)", "year", lambda d: 3.0 * d.year**2),
        ("log(year - 1989.5)", "year", lambda d: 1 / (d.year - 1989.5)),
        ("log(year - 1989 - k / 20)", "year", lambda d: 1 / (d.year - 1989 - d.k / 20)),
        ("log(k + 1e-6)", "k", lambda d: 1 / (d.k + 1e-6)),
        ("exp(3 * x)", "x", lambda d: 3 * np.exp(3 * d.x)),
        ("I(m.fillna(0))", "m", lambda d: d.asked),
    ],
)
def test_bends_and_curves_have_their_derivative(term, name, slope):
    f = fit(term)
    p = f.predict(DATA, "continue")[1]
    want = (p * (1 - p) * slope(DATA)).mean() * f.coef[1].iloc[1]
    assert_allclose(crm.marginal_effects(f, name).to_frame()["estimate"][1], want, 1e-3)


@pytest.mark.parametrize("term", ["bs({}, df=5)", "cr({}, df=4)", "poly({}, 3)", "scale({})"])
@pytest.mark.parametrize("shift", [0, 2_000, 1e6])
def test_a_learnt_curve_has_the_same_derivative_wherever_zero_is(term, shift):
    def effect(data):
        return crm.marginal_effects(fit(term.format("k"), data)).to_frame()["estimate"]

    assert_allclose(effect(DATA.assign(k=DATA.k + shift)), effect(DATA), 0, 1e-5)


@pytest.mark.parametrize(
    ("terms", "linear"),
    [
        ("z + z:g + z:x", True),
        ("np.multiply(z, 2)", True),
        ("I((z - 1) / (2 + 1))", True),
        ("I(z * x)", True),
        ("I(z * (g == 'a'))", True),
        ("poly(z, 1)", True),
        ("scale(z)", True),
        ("z:center(z)", False),
        ("z + I(z * z)", False),
        ("center(log(z))", False),
        ("abs(z)", False),  # only outside the fitted range
        ("np.minimum(z, 1000)", False),
        ("I(z + 1e-4 * z**2)", False),
        ("bs(z, df=3)", False),
        ("I(x / z)", False),
    ],
)
def test_linearity(terms, linear):
    assert design(terms).is_linear_in("z") is linear


def test_a_spike_at_one_value_is_remembered_by_a_pickle():
    model = pickle.loads(pickle.dumps(fit("I(k.replace(12, 0))").model))
    with pytest.raises(crm.CrmError, match="depends on the value"):
        model.odds_ratios({"k": 1})


@pytest.mark.parametrize(
    "term",
    [
        "np.minimum(k, k.quantile(0.95))",
        "np.minimum(z, z.max())",
        "np.minimum(k, np.percentile(k, [5, 95])[1])",
        "I(z > np.median(z))",
        "C(z > z.median())",
        "I(z.rank() > 5)",
        "np.cumsum(x)",
        "I(x.shift().fillna(0))",
        "I(k.duplicated())",
        "I(x - x.groupby(t).transform('mean'))",
        "I(k.groupby(t).transform('max') - k)",
        "I(m.fillna(m.mean()))",
        "I(m.ffill())",
        "I(m.interpolate())",
        "np.sort(z)",
        "I(z / z.size)",
    ],
)
def test_a_term_may_not_depend_on_other_rows(term):
    with pytest.raises(crm.CrmError, match="depends on other rows"):
        fit(term)


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I((x > 0) + (z > 3))", lambda d: (d.x > 0) * 1 + (d.z > 3)),
        ("I((x > 0) + (g == 'a') + b)", lambda d: 1 * d.b + (d.x > 0) + (d.g == "a")),
        ("np.add(x > 0, z > 3)", lambda d: (d.x > 0) * 1 + (d.z > 3)),
        ("I(x.gt(0).add(z.gt(3)))", lambda d: (d.x > 0) * 1 + (d.z > 3)),
        ("I((x > 0) - (z > 3))", lambda d: (d.x > 0) * 1 - (d.z > 3)),
        ("I(-(x > 0))", lambda d: -1 * (d.x > 0)),
        ("I((x > 0) | (z > 3))", lambda d: (d.x > 0) | (d.z > 3)),
        ("I(~(x > 0) & b)", lambda d: (d.x <= 0) & d.b),
        ("exp(x > 0)", lambda d: np.exp(1.0 * (d.x > 0))),
        ("I(z.where(x > 0, 0))", lambda d: d.z * (d.x > 0)),
        ("np.select([x > 1, x > 0], [5, 2], 0)", lambda d: 3 * (d.x > 1) + 2 * (d.x > 0)),
        # These fill gaps.
        ("I(m.fillna(2))", lambda d: d.m.fillna(2)),
        ("np.nan_to_num(m)", lambda d: d.m.fillna(0)),
        ("np.fmax(m, 0)", lambda d: d.m.fillna(0).clip(0)),
        ("np.where(np.isnan(m), 2, m)", lambda d: d.m.fillna(2)),
        ("np.where(m != m, z, m)", lambda d: d.m.fillna(d.z)),
        ("np.where(asked, m, 0)", lambda d: d.m.fillna(0)),
        ("np.where(m.isna(), 2, m > 0)", lambda d: (d.m > 0) + 2 * ~d.asked),
        ("I(m.notna() & (m < 1))", lambda d: d.m < 1),
        ("I(m.isna())", lambda d: ~d.asked),
        ("I(m.fillna(1) > 0)", lambda d: d.m.fillna(1) > 0),
        ("center(m.fillna(2))", lambda d: d.m.fillna(2) - d.m.fillna(2).mean()),
        ("np.nan_to_num(center(m))", lambda d: (d.m - d.m.mean()).fillna(0)),
        ("C(h.fillna('none'))", lambda d: d.h.fillna("none")),
        ("I(h.fillna('a') == 'a')", lambda d: d.h.fillna("a") == "a"),
        ("I(h.isna())", lambda d: ~d.asked),
        # These would only hide them.
        ("I(m > 0)", lambda d: (d.x > 0).astype(float).where(d.asked)),
        ("I(m.between(0, 1))", lambda d: d.x.between(0, 1).astype(float).where(d.asked)),
        ("I((m > 0) & (m < 1))", lambda d: d.x.between(0, 1).astype(float).where(d.asked)),
        ("I((m > 0) & ~(m > 1))", lambda d: d.x.between(0, 1).astype(float).where(d.asked)),
        ("I((m > 0) + (m > 1))", lambda d: ((d.x > 0) * 1 + (d.x > 1)).where(d.asked)),
        ("I(m >= z - 3)", lambda d: (d.x >= d.z - 3).astype(float).where(d.asked)),
        ("np.where(m > 0, 1, 0)", lambda d: (d.x > 0).astype(float).where(d.asked)),
        ("np.where(m > 0, m, 0)", lambda d: d.m.clip(0)),
        ("np.digitize(m, [0, 1])", lambda d: ((d.x > 0) * 1 + (d.x > 1)).where(d.asked)),
        ("I(m.astype(int))", lambda d: np.trunc(d.m)),
        ("C(m > 0)", lambda d: (d.x > 0).astype(float).where(d.asked)),
        ("I(h == 'a')", lambda d: (d.g == "a").astype(float).where(d.asked)),
        ("I(h != 'a')", lambda d: (d.g != "a").astype(float).where(d.asked)),
        ("I(h.isin(['a', 'b']))", lambda d: (d.g != "c").astype(float).where(d.asked)),
        ("I(h.str.startswith('a'))", lambda d: (d.g == "a").astype(float).where(d.asked)),
        ("center(m)", lambda d: d.m - d.m.mean()),
    ],
)  # fmt: skip
def test_a_term_is_the_column_that_it_spells(term, column):
    data = DATA.assign(column=column)
    got, want = fit(term), fit("column", data)
    assert got.n == want.n
    assert_allclose(got.coef, want.coef, 1e-6)
    for rows in (data, data.iloc[[0]], data.iloc[[1]]):
        assert_allclose(got.predict(rows), want.predict(rows), 1e-6)


def test_a_gap_filled_with_what_a_term_cannot_take_is_refused():
    with pytest.raises(crm.CrmError, match="not a finite number in row 0"):
        fit("sqrt(abs(m).fillna(-1))")


@pytest.mark.parametrize("stored", [int, float, str])
def test_c_leaves_other_uses_of_a_column_alone(stored):
    data = DATA.assign(v=(DATA.k % 4).astype(stored), number=DATA.k % 4, group=DATA.k % 4)
    got, want = fit("C(v) + x + x:v", data), fit("C(group) + x + x:number", data)
    assert got.coef.index[-1] == "x:v"
    assert_allclose(got.coef, want.coef)
    assert_allclose(got.predict(data), want.predict(data))
    assert_allclose(got.at(v=2).category_probs, want.at(group=2, number=2).category_probs)
    assert len(crm.marginal_effects(got, "v").to_frame()) == 3 * 2
    assert len(got.odds_ratios().to_frame()) == 3 + 1
    assert len(crm.observed_expected(got, by="v").to_frame()) == 4
    with pytest.raises(crm.CrmError, match="no estimate for 7"):
        got.predict(pd.DataFrame({"v": [7], "x": [0]}))


@pytest.mark.parametrize("name", ["Treatment", "Sum", "Poly", "Diff", "np", "int", "log", "C", "I"])
def test_a_column_may_share_a_name_with_anything(name):
    data = DATA.assign(**{name: DATA.k % 3 + 1, "v": DATA.k % 3 + 1})
    for terms in ("C({}, Treatment(2))", "C({}, Sum)", "log({})", "np.sqrt({})", "I({}**2)"):
        assert_allclose(fit(terms.format(name), data).coef, fit(terms.format("v"), data).coef)
