"""Each input gives the right number, or a refusal that names its cause."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import crm_nb as crm

DATA = oracle.people()


def fit(formula="y ~ x", data=DATA, **options):
    return crm.fit(formula, data, **{"event": "continue", **options})


def with_cell(column, value, row=3):
    data = DATA.astype({column: object if isinstance(value, str) else float})
    data.loc[row, column] = value
    return data


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"event": None}, 'event="continue" models'),
        ({"link": "logistic"}, 'Did you mean "logit"'),
        ({"data": DATA.to_numpy()}, "DataFrame"),
        ({"data": DATA.iloc[:0]}, "no rows"),
        ({"data": DATA.assign(x=np.nan)}, "No rows are left.*x in 400"),
        ({"data": pd.concat([DATA, DATA.x], axis=1)}, '2 columns are called "x"'),
        ({"data": with_cell("x", "n/a")}, 'the text "n/a"'),
        ({"data": with_cell("x", "12,5")}, 'the text "12,5"'),
        ({"data": with_cell("x", -np.inf)}, "-inf in row 3"),
        ({"data": DATA.assign(x=pd.Timestamp("2020"))}, "plain numbers"),
        ({"data": DATA.assign(x=0.1 * DATA.t + 0.3 - 0.1 * DATA.t)}, "x is constant"),
        ({"data": DATA.assign(x=DATA.x.where(DATA.y < 2, 1))}, "x is constant among.*Gate 3"),
        ({"formula": "y ~ g", "data": with_cell("g", "A")}, 'letter case.*"A", "a"'),
        ({"formula": "y ~ C(g)", "data": with_cell("g", "A")}, "letter case"),
        ({"formula": "y ~ g", "data": DATA.assign(g="a")}, "g is constant"),
        ({"formula": "y ~ x + z + I(x - z)", "common": True}, r"collinear with x, z"),
        ({"formula": "y ~ x + I(2 * x)", "common": ["x"]}, r"x is collinear with I\(2"),
        (
            {"formula": "y ~ g * C(t)", "data": DATA.query("g != 'a' or t == 0")},
            'nobody with g = "a"',
        ),
        ({"formula": "y ~ g", "data": DATA.query("g != 'a' or y < 2")}, 'g = "a".*Gate 3'),
        ({"formula": "t + y ~ x", "counts": "t"}, "Leave out counts="),
        ({"formula": "t + y ~ x", "levels": ["y", "t"]}, "order"),
        ({"formula": "t + y ~ x", "data": with_cell("t", np.nan)}, "lacks a count.*row 3"),
        ({"formula": "y"}, "outcome ~ covariates"),
        ({"common": ["z"]}, 'no formula term "z"'),
        ({"only_at": {"x": [0]}}, "no gate 0"),
        ({"levels": [0, 1, 2]}, "not in levels: 3"),
        ({"counts": "z"}, "use weights="),
        ({"weights": "x"}, "negative"),
        ({"weights": DATA.z}, "name of a column"),
        ({"censored": "g"}, "true or false"),
        ({"strata": "g", "cluster": "c", "data": DATA.assign(c=DATA.t * (DATA.g != "b"))}, '"b"'),
        ({"cluster": "c", "data": DATA.assign(c=1)}, "one cluster"),
        ({"strata": "g", "data": with_cell("g", "A")}, "letter case"),
        ({"data": DATA.assign(x=[[1]] * len(DATA))}, "holds lists"),
        ({"firth": True, "weights": "z"}, "Firth"),
        ({"robust": "yes"}, "True or False"),
    ],
)
def test_refusals(options, says):
    with pytest.raises(crm.CrmError, match=says):
        fit(**options)


@pytest.mark.parametrize(
    ("formula", "says"),
    [("y ~ id", "If it is an ID"), ("y ~ C(x)", "If it is an ID"), ("x ~ z", "limit of 500")],
)
@pytest.mark.parametrize("rows", [3_000, 60_000])
def test_limits(formula, says, rows):
    with pytest.raises(crm.CrmError, match=says):
        fit(formula, oracle.people(rows).assign(id=lambda d: "p" + d.index.astype(str)))


def is_separated(x, events):
    signed = x * np.where(events, 1, -1)[:, None]
    best = linprog(-signed.sum(axis=0), -signed, np.zeros(len(x)), bounds=(-1, 1))
    return -best.fun > 1e-7


@pytest.mark.parametrize("link", oracle.LAWS)
@pytest.mark.parametrize("common", [False, True, ["x"]])
def test_refuses_exactly_when_separated(link, common):
    outcomes = set()
    template = fit("y ~ x + t", oracle.people(levels=3), common=common)
    for seed in range(60):
        data = oracle.people(8 + seed // 3, 3, seed).assign(x=lambda d: (d.x * 2).round())
        x, events, _ = oracle.expand(data, template)
        if data.y.nunique() < 3 or np.linalg.matrix_rank(x) < x.shape[1]:
            continue
        outcomes.add(separated := is_separated(x, events))
        if separated:
            with pytest.raises(crm.CrmError, match="no finite estimate"):
                fit("y ~ x + t", data, link=link, common=common)
            assert np.isfinite(fit("y ~ x + t", data, link=link, common=common, firth=True).loglik)
        else:
            params = fit("y ~ x + t", data, link=link, common=common).params.to_numpy()
            assert_allclose(oracle.cell_scores(x, events, params, link).sum(axis=0), 0, atol=1e-7)
    assert outcomes == {True, False}


def test_separation_by_two_terms_names_just_those():
    data = DATA.assign(y=DATA.y.where(DATA.y < 2, 2 + (DATA.x + DATA.z > 3.5)))
    with pytest.raises(crm.CrmError, match=r"Gate 3 .* for x and z: "):
        fit("y ~ t + x + g + z", data)


@pytest.mark.parametrize("link", oracle.LAWS)
@pytest.mark.parametrize("options", [{}, {"common": True}, {"robust": True}])
def test_years_cubed(link, options):
    data = DATA.assign(year=2010 + (DATA.z * 3).round())
    raw = fit("y ~ year + I(year**2) + I(year**3)", data, link=link, **options)
    tame = fit("y ~ poly(year, 3)", data, link=link, **options)
    assert raw.loglik == pytest.approx(tame.loglik, rel=1e-9)
    for view in (lambda f: crm.predictions(f, data[:3]), lambda f: crm.marginal_effects(f)):
        got, want = view(raw).to_frame(), view(tame).to_frame()
        assert_allclose(got["se"], want["se"], rtol=1e-3)
        assert_allclose(got["estimate"], want["estimate"], rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 1e9, 1e18, 1e60])
def test_any_units(scale):
    moved = fit(data=DATA.assign(x=(DATA.x + 1000) * scale))
    assert_allclose(moved.coef.loc["x"] * scale, fit().coef.loc["x"], rtol=1e-7)
    assert_allclose(moved.se.loc["x"] * scale, fit().se.loc["x"], rtol=1e-5)


@pytest.mark.parametrize("link", oracle.LAWS)
@pytest.mark.parametrize("wild", [1e3, 1e9, 1e18])
@pytest.mark.parametrize("common", [False, True])
def test_a_wild_value_on_the_expected_side_changes_nothing(link, wild, common):
    row = int(DATA.y.idxmax())
    f = fit("y ~ x + z", with_cell("x", wild, row), link=link, common=common)
    want = fit("y ~ x + z", DATA.drop(row), link=link, common=common)
    assert_allclose(f.coef, want.coef, rtol=1e-6)
    assert_allclose(f.se, want.se, rtol=1e-4)


@pytest.mark.parametrize("link", oracle.LAWS)
@pytest.mark.parametrize("wild", [1e3, 1e9])
def test_a_wild_value_on_the_other_side_is_fitted(link, wild):
    data = with_cell("x", wild, int(DATA.y.idxmin()))
    f = fit("y ~ x + z", data, link=link)
    x, events, _ = oracle.expand(data, f)
    score = oracle.cell_scores(x, events, f.params.to_numpy(), link).sum(axis=0)
    assert score @ f.vcov.to_numpy() @ score < 1e-12


def test_a_very_rare_level_among_huge_counts():
    table = pd.DataFrame({"t": [0, 1], "a": [10**12, 10**12], "b": [1, 3], "c": [10**11, 10**11]})
    f = fit("a + b + c ~ t", table, event="stop")
    assert f.coef.loc["t", 2] == pytest.approx(np.log(3))
    assert f.se.loc["t", 2] == pytest.approx(np.sqrt(1 + 1 / 3), rel=1e-4)


@pytest.mark.parametrize("wild", [1e9, 1e18])
def test_a_wild_value_does_not_coarsen_a_derivative(wild):
    data = with_cell("x", wild, int(DATA.y.idxmax()))
    f = fit(data=data)
    slope = (
        f.predict(data.assign(x=data.x + 1e-5)) - f.predict(data.assign(x=data.x - 1e-5))
    ) / 2e-5
    assert_allclose(crm.marginal_effects(f).to_frame()["estimate"], slope.mean(), rtol=1e-5)


def test_the_effect_of_a_term_that_starts_late():
    f = fit("y ~ z", DATA.assign(z=DATA.z.where(DATA.y > 0)), only_at={"z": [2, 3]})
    slope = (f.at(z=2 + 1e-5).category_probs - f.at(z=2 - 1e-5).category_probs) / 2e-5
    effects = crm.marginal_effects(f, "z", at={"z": 2}).to_frame()
    assert_allclose(effects["estimate"], slope, atol=1e-8)
