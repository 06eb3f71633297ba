import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm
from crm_nb.widgets.controls import Number

SCHOOL = crm.Gates.from_counts([40, 30, 20, 10])
DOUBLING = crm.Model([-1, 0], {"x": np.log(2)}, event="stop")


@pytest.fixture(scope="module")
def fit():
    men = crm.datasets.load("nls_young_men")
    men["region"] = men["south"].map({0: "north", 1: "south"})
    return crm.fit("attainment ~ bs(father_years, df=4) + region", men, event="continue")


def move(explorer, **values):
    for name, value in values.items():
        explorer.controls[" ".join(name.rsplit("_", 1))].value = value
    return explorer


def box(explorer, name):
    return explorer._reply["values"][name]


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
    assert "cannot be negative" in explorer.html
    assert explorer.state is SCHOOL
    assert "cannot be negative" not in move(explorer, count_A=0).html


def test_the_model_explorer_starts_from_the_model_and_returns_one():
    explorer = crm.explore(DOUBLING)
    assert repr(explorer.state) == repr(DOUBLING)
    assert explorer.html.count(">2.0000</td>") == 2
    move(explorer, common=False, x_2=-0.5, Intercept_1=1)
    assert_allclose(explorer.state.coef, [[1, 0], [np.log(2), -0.5]])
    assert_allclose(move(explorer, common=True, x_all=1).state.coef.loc["x"], [1, 1])


def test_a_model_without_covariates():
    explorer = move(crm.explore(crm.Model([0], event="stop", link="probit")), Intercept_1=1)
    assert "0.8413" in explorer.html


def test_a_fit_is_pinned_and_compared(fit):
    explorer = move(crm.explore(fit), pin=True, region_value="south")
    assert (explorer.pinned["region"], explorer.profile["region"]) == ("north", "south")
    assert_allclose(explorer.state.category_probs, fit.at(explorer.profile).category_probs)
    ratio = fit.odds_ratios({"region": "south"}).to_frame()["estimate"][0]
    assert f">{ratio:.4f}</td>" in explorer.html


def test_reset_restores_the_first_picture(fit):
    for subject, moves in [
        (SCHOOL, {"event": "stop", "gate_2": 1, "highlight": "Path to B"}),
        (DOUBLING, {"common": False, "x_1": 2, "x_to": 3}),
        (fit, {"pin": True, "region_value": "south"}),
        (fit.model, {"common": True, "Intercept_1": 0}),
    ]:
        explorer = crm.explore(subject)
        first = explorer.html
        assert move(explorer, **moves).html != first
        explorer.reset()
        assert explorer.html == first


def test_a_wide_fit_adds_controls_on_request_and_flags_extrapolation():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(500, 30))).add_prefix("x")
    formula = "y ~ " + " + ".join(data)
    explorer = crm.explore(crm.fit(formula, data.assign(y=rng.integers(0, 3, 500)), event="stop"))
    assert "x29 value" not in explorer.controls
    assert move(explorer, more="x29", x29_value=9).profile["x29"] == 9
    assert "x29 outside" in explorer.html


def test_boxes_agree_with_extreme_counts_and_unreached_gates_are_blank():
    explorer = move(crm.explore(SCHOOL), count_A=120, count_B=0, count_C=2_500_000, count_D=35)
    assert [box(explorer, f"gate {gate}") for gate in (1, 2, 3)] == ["0.999952", "1", "1.39998e-05"]
    move(explorer, count_C=0, count_D=0)
    assert [box(explorer, f"gate {gate}") for gate in (1, 2, 3)] == ["0", "", ""]
    assert box(move(explorer, count_A=1, count_D=10**9), "gate 1") == "0.999999999"


def test_empty_counts_stay_refused_while_other_controls_move():
    explorer = move(crm.explore(crm.Gates.from_counts([1, 3])), count_A=0, count_B=0)
    assert "Every count is 0" in move(explorer, highlight="Path to A").alert
    assert explorer.state.counts.tolist() == [0, 3]
    assert move(explorer, count_A=2).alert == ""
    assert explorer.state.counts.tolist() == [2, 0]


@pytest.mark.parametrize(
    "edits",
    [
        {"gate 1": 0.9, "event": "stop", "gate 2": 0.2},
        {"count A": 0, "gate 3": 0.5, "count B": 7},
        {"gate 1": 0, "gate 2": 0.25, "event": "stop"},
    ],
)
def test_edits_that_gathered_give_what_they_would_one_by_one(edits):
    together, singly = crm.explore(SCHOOL), crm.explore(SCHOOL)
    together.enter(edits)
    assert together.html == move(singly, **edits).html
    assert together._reply == singly._reply


def test_a_fit_shows_intervals_for_both_profiles(fit):
    explorer = move(crm.explore(fit), pin=True, region_value="south")
    for profile in (explorer.pinned, explorer.profile):
        for kind in ("continue", "category"):
            frame = crm.predictions(fit, pd.DataFrame([profile]), kind).to_frame()
            for row in frame.itertuples():
                assert f"{row.estimate:.4f} ({row.lower:.4f} to {row.upper:.4f})" in explorer.html


def test_a_refused_profile_is_not_pinned(fit):
    explorer = move(crm.explore(fit), father_years_value=30)
    assert "no prediction for father_years = 30" in explorer.alert
    assert "bs(" not in explorer.alert
    assert "Nothing was pinned" in move(explorer, pin=True).alert
    assert (explorer.pinned, explorer.controls["pin"].value) == (None, False)
    assert "Nothing was pinned" in move(explorer, father_years_value="x", pin=True).alert


def test_a_pinned_profile_keeps_its_warning():
    mice = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    explorer = move(crm.explore(mice), conc_value=900, pin=True)
    move(explorer, conc_value=100)
    assert explorer.pinned == {"conc": 900}
    assert "The pinned profile has conc = 900. No one in the data" in explorer.html
    assert "The pinned profile has conc = 900" in repr(explorer)


@pytest.mark.parametrize("size", [50, 500])
def test_many_gates_show_a_window_that_follows_the_highlight(size):
    explorer = crm.explore(crm.Gates.from_stop_probs([0.01] * (size - 1), range(1, size + 1)))
    assert explorer.html.count('type="range"') == 6
    assert move(explorer, gate_40=0.5).state.continue_probs[40] == 0.5
    assert 'data-name="gate 40"' in move(explorer, highlight="Path to 40").html
    assert f'data-name="count {size}"' in move(explorer, highlight=f"Path to {size}").html


def test_a_narrow_view_hides_no_column():
    explorer = move(crm.explore(SCHOOL), highlight="Nothing")
    assert explorer.html.count("<table") == 1
    explorer.enter({"picture": 300})
    assert explorer.html.count("<table") == 2
    for header in ("People", "At risk", "P(continue | reach)", "P(reach)", "P(end here)"):
        assert explorer.html.count(f">{header}</th>") == 1


def test_samples_gather_around_the_truth_and_late_gates_scatter_more():
    explorer = crm.explore(SCHOOL, mode="sample")
    for _ in range(20):
        explorer.press("draw many")
    assert explorer.samples.shape == (2001, 4)
    assert explorer.state.counts.tolist() == explorer.samples[-1].tolist()
    rows = np.array([line.split() for line in repr(explorer).splitlines()[2:]], float)
    truth, at_risk = np.array([0.6, 0.5, 1 / 3]), np.array([100, 60, 30])
    assert_allclose(rows[:, 2], at_risk, rtol=0.02)
    assert_allclose(rows[:, 3], truth, atol=0.01)
    assert_allclose(rows[:, 4], np.sqrt(truth * (1 - truth) / at_risk), rtol=0.07)


def test_a_new_sample_size_starts_afresh_and_missed_gates_are_counted():
    explorer = move(crm.explore(SCHOOL, mode="sample"), people=2)
    explorer.press("draw many")
    assert explorer.samples.sum(axis=1).tolist() == [2] * 101
    missed = (explorer.samples[:, 2:].sum(axis=1) == 0).sum()
    assert f"Nobody reached gate 3 in {missed} of them" in explorer.html


def test_by_hand_starts_at_even_chances_and_each_gate_has_its_own_likelihood():
    table = pd.DataFrame({"x": [0, 1], "a": [50, 30], "b": [30, 30], "c": [20, 40]})
    explorer = crm.explore(crm.fit("a + b + c ~ x", table, event="continue"), mode="by hand")
    assert_allclose(explorer.logliks, np.log(0.5) * np.array([200, 120]))
    assert "Best fit" not in explorer.html
    move(explorer, x_1=np.log(7 / 3))
    first = 100 * np.log(0.5) + 70 * np.log(0.7) + 30 * np.log(0.3)
    assert_allclose(explorer.logliks, [first, 120 * np.log(0.5)])
    assert "1 0.7 observed and 0.7 in your model" in explorer.html
    record = explorer.logliks.sum()
    assert f"so far is −{-record:.2f}" in move(explorer, x_1=-3).html


@pytest.mark.parametrize(
    "formula, options",
    [
        ("attainment ~ 1", {}),
        ("attainment ~ father_years", {"link": "cloglog"}),
        ("attainment ~ C(south) + father_years", {"common": ["father_years"]}),
        ("attainment ~ father_years", {"weights": "weight"}),
        ("attainment ~ black + father_years", {"only_at": {"father_years": [2]}}),
    ],
)
@pytest.mark.parametrize("event", ["continue", "stop"])
def test_by_hand_ends_at_the_fit(formula, options, event):
    fit = crm.fit(formula, crm.datasets.load("nls_young_men"), event=event, **options)
    explorer = move(crm.explore(fit, mode="by hand"), reveal=True)
    explorer.press("best")
    assert explorer.alert == ""
    assert_allclose(explorer.logliks.sum(), fit.loglik)
    assert_allclose(explorer.state.coef, fit.coef)


def test_by_hand_refuses_a_fit_that_is_not_the_maximum():
    mice = crm.datasets.load("mice")
    penalised = crm.fit("dead + malformed + normal ~ conc", mice, event="stop", firth=True)
    with pytest.raises(crm.CrmError, match="Firth"):
        crm.explore(penalised, mode="by hand")


@pytest.mark.parametrize("trend", [None, {"Intercept": "log(gate)", "fin": "gate"}])
def test_a_survival_fit_and_its_model_can_be_explored(trend):
    formula, spells = "Surv(start, stop, arrest) ~ fin + age", crm.datasets.load("rossi")
    fit = crm.fit(formula, spells, event="stop", id="man", common=True, trend=trend)
    explorer = move(crm.explore(fit), pin=True, age_value=40, highlight="Path to 29")
    assert explorer.alert == "" and "Gate 29" in explorer.html
    assert ("0.0000 (no interval)" in explorer.html) == (trend is None)
    assert_allclose(explorer.state.reach_probs, fit.at(explorer.profile).reach_probs)
    explorer = move(crm.explore(fit.model), highlight="Path to 29", age_to=30)
    assert explorer.alert == ""
    assert_allclose(explorer.state.at(fin=1, age=30).stop_probs, fit.at(fin=1, age=30).stop_probs)


@pytest.mark.parametrize(
    "formula, options",
    [("attainment ~ black", {"unobserved_sd": 1}), ("attainment ~ black + (1 | father_years)", {})],
)
def test_a_random_intercept_is_said_to_be_averaged_over(formula, options):
    fit = crm.fit(formula, crm.datasets.load("nls_young_men"), event="continue", **options)
    explorer = crm.explore(fit)
    assert "Probabilities are averaged over the random intercept" in explorer.html
    for row in crm.predictions(fit, pd.DataFrame([explorer.profile])).to_frame().itertuples():
        assert f"{row.estimate:.4f} ({row.lower:.4f} to {row.upper:.4f})" in explorer.html
    assert "averaged over the random intercept" in move(crm.explore(fit.model), black_1=1).html
    with pytest.raises(crm.CrmError, match="random intercept"):
        crm.explore(fit, mode="by hand")


def test_the_snapshot_has_the_numbers_and_is_stable():
    first, second = (crm.explore(DOUBLING)._repr_mimebundle_() for _ in range(2))
    assert "1.5761" in first["text/plain"]
    assert "<img" in first["text/html"]
    assert first["text/html"] == second["text/html"]


def test_anything_else_is_refused():
    with pytest.raises(crm.CrmError, match="Gates, a Model or a Fit"):
        crm.explore([40, 30])
    with pytest.raises(crm.CrmError, match="takes Gates"):
        crm.explore(DOUBLING, mode="sample")
    with pytest.raises(crm.CrmError, match='Did you mean "sample"'):
        crm.explore(SCHOOL, mode="samples")


def drawn_ahead(explorer, name, values):
    sent = []
    explorer.send = sent.append
    explorer._handle_custom_msg({"settled": True, "ahead": {"name": name, "values": values}}, [])
    return dict(sent[0]["ahead"]["views"])


@pytest.mark.parametrize("kind", ["gates", "model", "fit", "selection"])
def test_a_view_drawn_ahead_is_the_later_answer_and_changes_nothing(kind, fit):
    subject = {"gates": SCHOOL, "fit": fit}.get(kind, DOUBLING)
    mode = kind if kind == "selection" else "diagram"
    explorer, untouched = crm.explore(subject, mode), crm.explore(subject, mode)
    names = [name for name, (_, part) in explorer._named.items() if isinstance(part, Number)]
    assert explorer.draws_ahead and names
    for number, name in enumerate(names, 1):
        state = explorer.state
        ahead = drawn_ahead(explorer, name, ["1", "0"])["1"]
        assert explorer.state is state and explorer.values == untouched.values
        for each in (explorer, untouched):
            each._handle_custom_msg(
                {"view": "", "number": number, "edits": [(name, "1", number)]}, []
            )
            assert ahead == {"html": each.html, "values": each._reply["values"]}


def test_a_refused_value_is_not_drawn_ahead():
    explorer = crm.explore(SCHOOL)
    assert drawn_ahead(explorer, "count A", ["-1"]) == {}
    assert not explorer.problems
