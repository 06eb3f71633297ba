import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm
from crm_nb.widgets.shell import Slider

SCHOOL = crm.Gates.from_counts([40, 30, 20, 10])
DOUBLING = crm.Model([-1, 0], {"x": np.log(2)}, event="stop")


@pytest.fixture(scope="module")
def fit():
    men = crm.datasets.load("nls_young_men")
    men["region"] = men["south"].map({0: "north", 1: "south"})
    return crm.fit("attainment ~ bs(father_years, df=4) + region", men, event="continue")


def move(explorer, **values):
    for name, value in values.items():
        explorer.controls[name.replace("_", " ")].value = value
    return explorer


def test_a_drag_changes_one_gate_and_the_counts_follow():
    explorer = move(crm.explore(SCHOOL), gate_1=0.9)
    assert_allclose(explorer.state.continue_probs, [0.9, 0.5, 1 / 3])
    assert [explorer.controls[f"count {level}"].value for level in "ABCD"] == [10, 45, 30, 15]


def test_the_reading_changes_the_sliders_but_not_the_distribution():
    explorer = move(crm.explore(SCHOOL), event="stop")
    assert explorer.state is SCHOOL
    assert explorer.controls["gate 1"].value == 0.4
    assert move(explorer, gate_1=0.1).state.category_probs["A"] == 0.1


def test_gates_behind_a_closed_one_keep_their_values():
    explorer = move(move(crm.explore(SCHOOL), gate_1=0, event="stop"), gate_1=0.4)
    assert_allclose(explorer.state.category_probs, SCHOOL.category_probs)


def test_an_error_is_shown_and_the_last_good_state_stays():
    explorer = move(crm.explore(SCHOOL), count_A=-1)
    assert "negative" in explorer.alert.value
    assert explorer.state is SCHOOL
    assert move(explorer, count_A=0).alert.value == ""


def test_the_model_explorer_starts_from_the_model_and_returns_one():
    explorer = crm.explore(DOUBLING)
    assert repr(explorer.state) == repr(DOUBLING)
    assert explorer.picture.value.count("<td>2.0000</td>") == 2
    move(explorer, common=False, x_2=-0.5, Intercept_1=1)
    assert_allclose(explorer.state.coef, [[1, 0], [np.log(2), -0.5]])
    assert_allclose(move(explorer, common=True, x_all=1).state.coef.loc["x"], [1, 1])


def test_a_model_without_covariates():
    explorer = move(crm.explore(crm.Model([0], event="stop", link="probit")), Intercept_1=1)
    assert "0.8413" in explorer.picture.value


def test_a_fit_is_pinned_and_compared(fit):
    explorer = move(crm.explore(fit), pin=True, region_value="south")
    assert (explorer.pinned["region"], explorer.profile["region"]) == ("north", "south")
    assert_allclose(explorer.state.category_probs, fit.at(explorer.profile).category_probs)
    ratio = fit.odds_ratios({"region": "south"}).to_frame()["estimate"][0]
    assert f"<td>{ratio:.4f}</td>" in explorer.picture.value


def test_reset_restores_the_first_picture(fit):
    for subject, moves in [
        (SCHOOL, {"event": "stop", "gate_2": 1, "highlight": "Path to B"}),
        (DOUBLING, {"common": False, "x_1": 2, "x_to": 3}),
        (fit, {"pin": True, "region_value": "south"}),
        (fit.model, {"common": True, "Intercept_1": 0}),
    ]:
        explorer = crm.explore(subject)
        first = explorer.picture.value
        assert move(explorer, **moves).picture.value != first
        explorer.reset()
        assert explorer.picture.value == first


def test_a_wide_fit_adds_controls_on_request_and_flags_extrapolation():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(500, 30))).add_prefix("x")
    formula = "y ~ " + " + ".join(data)
    explorer = crm.explore(crm.fit(formula, data.assign(y=rng.integers(0, 3, 500)), event="stop"))
    assert "x29 value" not in explorer.controls
    assert move(explorer, more="x29", x29_value=9).profile["x29"] == 9
    assert "x29 outside" in explorer._caution.value


def test_a_handle_snapping_to_its_step_keeps_the_exact_value():
    slider = Slider("Slope", np.log(2), -2, 2)
    slider.handle.value = 0.7000000000000002
    assert slider.value == np.log(2)
    slider.handle.value = 0.10000000000000009
    assert slider.value == 0.1


def test_the_snapshot_has_the_numbers_and_is_stable():
    first, second = (crm.explore(DOUBLING)._repr_mimebundle_() for _ in range(2))
    assert "1.5761" in first["text/plain"]
    assert "<img" in first["text/html"]
    assert first["text/html"] == second["text/html"]


def test_anything_else_is_refused():
    with pytest.raises(crm.CrmError, match="Gates, a Model or a Fit"):
        crm.explore([40, 30])
