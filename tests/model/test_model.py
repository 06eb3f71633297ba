import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import crm_nb as crm

NEW = pd.DataFrame({"x": [-300, -2, 0, 0.5, 300]})
KINDS = ["category", "reach", "continue", "stop"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.floats(-8, 8), st.floats(-4, 4)), min_size=1, max_size=8),
    st.sampled_from(list(oracle.LAWS)),
)
def test_probabilities_follow_the_link_under_either_event(rows, link):
    intercepts, slopes = np.array(rows).T
    model = crm.Model(intercepts, {"x": slopes}, event="stop", link=link)
    with np.errstate(over="ignore"):
        want = oracle.LAWS[link].cdf(intercepts + NEW.to_numpy() * slopes)
    assert_allclose(model.predict(NEW, "stop"), want, atol=1e-300)
    assert_allclose(model.predict(NEW).sum(axis=1), 1)
    assert_allclose(model.at(x=0.5).category_probs, model.predict(NEW).iloc[3])
    other = model.with_event("continue")
    rebuilt = crm.Model(-intercepts, {"x": -slopes}, event="continue", link=other.link)
    for kind in KINDS:
        assert_allclose(other.predict(NEW, kind), model.predict(NEW, kind))
        assert_allclose(rebuilt.predict(NEW, kind), model.predict(NEW, kind))


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: crm.Model([0]), "Say which event"),
        (lambda: crm.Model([0, 1], {"x": [1]}, event="stop"), "2 intercepts but 1 slopes"),
        (lambda: crm.Model([0], event="stop", levels=[1, 2, 3]), "levels has 3"),
        (lambda: crm.Model([np.nan], event="stop"), "finite"),
        (lambda: crm.Model([0], {"x": 1}, event="stop").at(), 'value for "x"'),
        (lambda: crm.Model([0], {"x": 1}, event="stop").at(x=1, w=2), 'no covariate "w"'),
        (lambda: crm.Model([0], {"x": 1}, event="stop").at(x=[1, 2]), "one finite number"),
        (lambda: crm.Model([0], {"x": 1}, event="stop").predict(NEW, "q"), "kind"),
        (lambda: crm.Model([0], {"x": 1}, event="stop", link="probit").odds_ratios(), "logit"),
        (
            lambda: crm.Model([0], {"x": 1}, event="continue", link="cloglog").hazard_ratios(),
            "stop",
        ),
    ],
)
def test_refusals(call, says):
    with pytest.raises(crm.CrmError, match=says):
        call()


def test_an_odds_ratio_names_its_event_risk_set_and_contrast():
    model = crm.Model([-1, 0.5], {"x": [0.25, -0.2]}, event="stop", levels=["low", "mid", "top"])
    text = " ".join(repr(model.odds_ratios({"x": 4})).split())
    assert "reached mid, x higher by 4 goes with 0.449 times the odds of stopping at mid" in text


def test_a_tiny_coefficient_is_not_shown_as_zero():
    assert "1.00e-09" in repr(crm.Model([0], {"x": 1e-9}, event="stop"))
    assert "1.00e-18" in repr(crm.Model([0], {"x": 1e-18}, event="stop"))


def test_odds_ratios_match_the_gates_they_compare():
    f = crm.fit("y ~ x * g + log(z) + center(t)", oracle.people(), event="continue")

    def odds(**values):
        gates = f.at({"x": 0, "g": "a", "z": 2, "t": 0} | values)
        return gates.continue_probs / gates.stop_probs

    def ratio(*args, **options):
        return f.odds_ratios(*args, **options).to_frame()["estimate"]

    assert_allclose(ratio({"x": 2}, at={"g": "c"}), odds(x=2, g="c") / odds(g="c"))
    assert_allclose(ratio({"g": "B"}, at={"x": 1}), odds(x=1, g="b") / odds(x=1))
    assert_allclose(ratio({"z": (2, 4), "t": 1}), odds(z=4, t=1) / odds())
    assert f.odds_ratios().to_frame()["term"].nunique() == 5
    for contrast, needed in [({"x": 1}, "g"), ({"g": "b"}, "x"), ({"z": 1}, "z")]:
        with pytest.raises(crm.CrmError, match=f'depends on the value of "{needed}"'):
            f.odds_ratios(contrast)


def test_a_row_of_a_table_can_stand_for_named_values():
    data = oracle.people()
    f, row = crm.fit("y ~ x * g", data, event="stop"), data[["x", "g"]].iloc[0]
    assert_allclose(f.predict(row).iloc[0], f.at(row).category_probs)
    assert repr(f.odds_ratios({"x": 1}, at=row)) == repr(f.odds_ratios({"x": 1}, at=dict(row)))


def test_a_frame_keeps_any_contrast_that_is_not_one_unit():
    data = oracle.people().assign(income=lambda d: (d.z * 10_000).round())
    f = crm.fit("y ~ x + log(income)", data, event="stop")
    assert f.odds_ratios({"x": 4}).to_frame()["term"][0] == "x: +4"
    assert crm.marginal_effects(f, "x", between=(1, 2)).to_frame()["term"][0] == "x: 2 vs 1"
    start = f.model.variables["income"].typical
    assert list(f.odds_ratios().to_frame()["term"][:2]) == [
        "x",
        f"income: {start + 1000:g} vs {start:g}",
    ]
