import formulaic
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

DATA = oracle.people(1_500, levels=2).assign(
    h=lambda d: np.where(d.index % 2, "u", "v"), k=lambda d: d.index % 5, b=lambda d: d.t == 1
)


def fit(terms, data=DATA, **options):
    return crm.fit(f"y ~ {terms}", data, event="continue", **options)


@pytest.mark.parametrize(
    "terms",
    [
        "g * h * x",
        "g:h",
        "x:g + z",
        "g + g:h:x",
        "g:h:C(t)",
        "g / x",
        "(x + z + g)**2",
        "b + I(x > 0) + C(k)",
        "C(g, contr.sum) * C(k, contr.poly)",
        "C(g, Treatment('b')) + C(h, levels=['v', 'u'])",
        "bs(z, df=5) * h + cr(x, df=3, constraints='center')",
        "poly(z, 3) + scale(x):g + center(k)",
        "np.log(z) + I(x**2) + {x * z} + I(g == 'a') + I(~b & (x > 0))",
        "C(z > 3) + Q('x')",
    ],
)
def test_columns_are_formulaics(terms):
    f, matrix = fit(terms), formulaic.model_matrix(terms, DATA.astype({"g": object, "h": object}))
    assert list(f.coef.index) == list(matrix.columns)
    want = oracle.LAWS["logit"].cdf(matrix.to_numpy(float) @ f.coef[1].to_numpy())
    assert_allclose(f.predict(DATA, "continue")[1], want)
    assert_allclose(f.predict(DATA.iloc[[7]], "continue")[1], want[7])


@pytest.mark.parametrize(
    ("terms", "says"),
    [
        ("x**2", r"write I\(x\*\*2\)"),
        ("z + (x)^2", r"write I\(x\*\*2\)"),
        ("I(k^2)", r"not a power"),
        ("log(k)", "not a finite number in row 0, where k is 0"),
        ("I(x - x.mean())", "depends on other rows"),
        ("I(z / z.max())", "depends on other rows"),
        ("I(z.rank())", "depends on other rows"),
        ("I(1 < z < 3)", "For columns, write"),
        ("I(t and b)", "For columns, write"),
        ("0 + g", "own intercept"),
        ("x - 1", "own intercept"),
        (".", "Name each covariate"),
        ("x | g", "brackets of its own"),
        ("x +", "Cannot read"),
        ("x z", "Cannot read"),
        ("X", 'Did you mean "x"'),
        ("I(x + DATA)", 'no column "DATA"'),
        ("open(x)", "formulas do not know"),
        ("log(g)", "Cannot compute log"),
        ("x + y", "outcome"),
        ("C(g, levels=['a', 'b'])", '"c"'),
        ("C(g, Treatment('q'))", "The groups are"),
    ],
)
def test_traps_are_refused(terms, says):
    with pytest.raises(crm.CrmError, match=says):
        fit(terms)


def test_small_integers_do_not_overflow():
    data = DATA.assign(k=(DATA.k * 25).astype("int8"))
    terms = "k + I(k**2) + k:I(k * k)"
    assert_allclose(fit(terms, data).coef, fit(terms, data.astype({"k": float})).coef)


def test_a_natural_spline_is_centred_by_default():
    assert fit("cr(x, df=3)").loglik == pytest.approx(
        fit("cr(x, df=3, constraints='center')").loglik
    )


@pytest.mark.parametrize(
    "name",
    ["my age", "a`b", 'it\'s "x"', "1 / 0", "a ~ b + c", "年齢", "class", "np", "log", "a\nb"],
)
def test_awkward_names_are_never_code(name):
    data = DATA.rename(columns={"z": name, "y": name + " out"})
    quoted = f"Q({name!r})" if "`" in name else f"`{name}`"
    formula = f"Q({name + ' out'!r}) ~ {quoted} + I({quoted}**2)"
    f = crm.fit(formula, data, event="continue", common=[name])
    assert_allclose(f.coef, fit("z + I(z**2)").coef)
    assert f.at({name: 2}).levels == (0, 1)


def test_terms_are_found_however_they_are_spelt():
    data = oracle.people()
    f = fit("x * t + I(z**2)", data, common=["t:x", "I( z**2 )"])
    assert list(f.params.index[-2:]) == ["I(z ** 2)", "x:t"]


@pytest.mark.parametrize(
    ("new", "says"),
    [
        ({"g": ["d"], "z": [2]}, 'no estimate for "d" in "g"'),
        ({"g": [1], "z": [2]}, 'no estimate for 1 in "g"'),
        ({"g": ["a"], "z": ["tall"]}, "should hold numbers"),
        ({"g": ["a"], "z": [np.inf]}, "infinite"),
        ({"g": ["a"], "z": [9]}, "outside the range"),
        ({"g": ["a"]}, 'no column "z"'),
    ],
)
def test_new_data_is_checked(new, says):
    with pytest.raises(crm.CrmError, match=says):
        fit("g + bs(z, df=4)").predict(pd.DataFrame(new))


def test_prediction_keeps_every_row_and_its_index():
    new = pd.DataFrame({"g": ["A ", None, "b"], "z": [2, 3, np.nan]}, index=["r", "r", "s"])
    f = fit("g + bs(z, df=4)")
    assert f.predict(new)[0].isna().tolist() == [False, True, True]
    assert list(f.predict(new).index) == ["r", "r", "s"]
    assert f.predict(new.iloc[1:2].assign(z=np.nan)).isna().all(axis=None)
    assert f.predict(new.iloc[:0]).shape == (0, 2)


def test_a_spline_extends_as_its_refusal_advises():
    new = {"z": [9]}
    with pytest.raises(crm.CrmError, match='extrapolation="extend"'):
        fit("bs(z, df=4)").predict(new)
    assert fit('bs(z, df=4, extrapolation="extend")').predict(new).notna().all(axis=None)


@pytest.mark.parametrize("term", ["one", "C(a):C(c)"])
def test_dropping_the_term_gets_past_a_refusal(term):
    data, terms = DATA.assign(one="same", a=DATA.index % 80, c=DATA.index % 81), ["x", term]
    with pytest.raises(crm.CrmError) as refusal:
        fit(" + ".join(terms), data)
    assert "common=" not in str(refusal.value)
    (remedy,) = refusal.value.remedies
    terms.remove(remedy.drop)
    assert fit(" + ".join(terms), data).n == len(data)


@pytest.mark.parametrize("codes", [(1, 5), (0.5, 1.5), ("1", "5")])
def test_codes_with_a_gap_can_be_taken_as_they_are(codes):
    data = DATA.assign(y=np.array(codes)[DATA.y])
    with pytest.raises(crm.CrmError, match="not consecutive") as refusal:
        fit("x", data)
    assert_allclose(fit("x", data, **refusal.value.remedies[0].options).coef, fit("x").coef)
