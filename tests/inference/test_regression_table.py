import gallery
import numpy as np
import pandas as pd
import pytest

import crm_nb as crm

DATA = gallery.people(gallery.PLAIN).assign(z=lambda data: np.sin(data.index))
NUMBERS = ["estimate", "se", "lower", "upper", "statistic", "p_value"]


def fit(formula, event="continue", data=DATA, **options):
    return crm.fit(formula, data, event=event, **options)


BASE, FULL = fit("y ~ x"), fit("y ~ x + group", common=["group"])


def cells(table):
    """{(section, label): (estimates, what is under them)}, in order."""
    grid, found, key = table.grid(), {}, None
    for section, (label, *row) in zip(grid.sections, grid.rows, strict=True):
        key = (section.split(":")[0], label) if label else key
        assert not label or key not in found
        found[key] = (*found.get(key, ()), row)
    return found


@pytest.mark.parametrize("design", [{}, {"weights": "w", "cluster": "psu"}, {"firth": True}])
def test_the_numbers_are_the_fits_own(design):
    model = fit("y ~ x * group", **design)
    ours = crm.regression_table(model, confidence=0.9).to_frame().set_index(["term", "gate"])
    theirs = model.summary(0.9).to_frame().set_index(["term", "gate"])
    assert len(ours) == len(theirs)
    np.testing.assert_allclose(ours.loc[theirs.index, NUMBERS], theirs[NUMBERS])


def test_each_number_is_in_its_cell():
    found = cells(crm.regression_table({"Base": BASE, "Full": FULL}))
    for gate in (1, 2, 3):
        assert found[f"Gate {gate}", "x"] == (
            [f"{model.coef.loc['x', gate]:.3f}" for model in (BASE, FULL)],
            [f"({model.se.loc['x', gate]:.3f})" for model in (BASE, FULL)],
        )
    common = [key for key in found if key[1] == "group: primary"]
    assert common == [("Common to the gates", "group: primary")]
    assert found[common[0]][0] == ["", f"{FULL.params['group[T.primary]']:.3f}"]
    assert found["Sample", "People"] == (["1,500", "1,500"],)
    reached = f"{(DATA['y'] >= 'bachelor').sum():,}"
    assert found["Sample", "At risk: Gate 3 (beyond bachelor)"] == ([reached] * 2,)
    assert found["Fit", "AIC"] == ([f"{BASE.aic:,.1f}", f"{FULL.aic:,.1f}"],)


def test_gates_as_columns_of_ratios():
    labels = {"x": "Income", 1: "Start", 2: "Go on", 3: "Finish"}
    table = crm.regression_table([BASE, FULL], gates="columns", ratios=True, labels=labels)
    grid, found = table.grid(), cells(table)
    assert grid.spanners[1:] == ["Model 1"] * 3 + ["Model 2"] * 4
    assert grid.headers[1:] == ["Start", "Go on", "Finish"] * 2 + ["Common"]
    ratios = BASE.odds_ratios().to_frame()
    assert found["", "Income"][0][:3] == [f"{value:.2f}" for value in ratios["estimate"]]
    assert found["", "Income"][1][2] == f"[{ratios['lower'][2]:.2f}, {ratios['upper'][2]:.2f}]"
    assert [bool(cell) for cell in found["", "group: primary"][0]] == [False] * 6 + [True]
    assert found["Sample", "At risk"][0][3] == "1,500"
    assert ("", "Intercept") not in found
    assert "95% intervals in brackets." in table.notes


def test_no_raw_name_is_shown_and_references_are_named():
    table = crm.regression_table(
        fit("y ~ I(x**2) + x * group + C(psu > 20)"), labels={"x": "Income", "group": "Origin"}
    )
    text = " ".join(repr(table).split())
    assert not any(raw in text for raw in ("[T.", "I(", "C(", "**"))
    assert ("Gate 1", "Income × Origin: primary") in cells(table)
    assert "Reference groups: bachelor for Origin; no for psu > 20." in table.notes


def test_different_reference_groups_never_share_a_row():
    reordered = DATA.assign(group=pd.Categorical(DATA["group"], gallery.PLAIN[:3]))
    found = cells(crm.regression_table([fit("y ~ group"), fit("y ~ group", data=reordered)]))
    assert found["Gate 1", "group: secondary (against bachelor)"][0][1] == ""
    assert found["Gate 1", "group: secondary (against primary)"][0][0] == ""


def test_two_terms_with_one_label_keep_their_rows():
    found = cells(crm.regression_table(fit("y ~ x + z"), labels={"x": "Score", "z": "Score"}))
    assert found["Gate 1", "Score"] != found["Gate 1", "Score (2)"]


def test_terms_at_some_gates():
    free, shared = (fit("y ~ x + z", only_at={"z": [2, 3]}, common=c) for c in (False, ["z"]))
    found = cells(crm.regression_table([free, shared]))
    assert [key for key in found if key[1].startswith("z")] == [
        ("Gate 2", "z"),
        ("Gate 3", "z"),
        ("Common to the gates", "z (gates 2, 3)"),
    ]


def test_terms_are_chosen_and_ordered_and_the_rest_are_named():
    table = crm.regression_table({"A": BASE, "B": fit("y ~ x + z + group")}, terms=["z", "x"])
    assert [label for section, label in cells(table) if section == "Gate 1"] == ["z", "x"]
    assert "B: In the model but not shown: group." in table.notes
    with pytest.raises(crm.CrmError, match='Did you mean "group"'):
        crm.regression_table([BASE, FULL], terms=["gruop"])


def test_opposite_events_are_refused_and_each_remedy_works():
    fits = {"Up": BASE, "Down": fit("y ~ x", "stop")}
    with pytest.raises(crm.CrmError, match="opposite signs") as refusal:
        crm.regression_table(fits)
    up, down, own = (crm.regression_table(fits, **r.options) for r in refusal.value.remedies)
    slope = f"{BASE.coef.loc['x', 1]:.3f}"
    assert cells(up)["Gate 1", "x"][0] == [slope, slope]
    assert cells(down)["Gate 1", "x"][0] == [f"-{slope}", f"-{slope}"]
    assert cells(own)["Gate 1, among everyone", "x"][0] == [slope, f"-{slope}"]
    assert own.grid().headers[1:] == ["Up (continuing)", "Down (stopping)"]
    assert own.to_frame().groupby("model")["event"].first()["Down"] == "stop"


def test_retelling_mirrors_the_link_and_the_interval():
    retold = crm.regression_table(fit("y ~ x", "stop", link="cloglog"), event="continue")
    direct = crm.regression_table(fit("y ~ x", link="loglog"))
    assert retold.notes == direct.notes
    pd.testing.assert_frame_equal(retold.to_frame(), direct.to_frame(), atol=1e-6)


def test_a_reversed_order_is_refused():
    backwards = DATA.assign(y=DATA["y"].cat.reorder_categories(gallery.PLAIN[::-1]))
    with pytest.raises(crm.CrmError, match="different questions"):
        crm.regression_table([BASE, fit("y ~ x", data=backwards)])


def test_differences_in_outcome_link_and_design_are_stated():
    short = DATA.assign(y=DATA["y"].cat.codes.clip(upper=2))
    other = fit("y ~ x", data=short, link="probit", weights="w")
    table = crm.regression_table({"A": BASE, "B": other})
    assert table.grid().headers[1:] == ["A (logit)", "B (probit)"]
    assert "B: The outcome is y: 0, 1, 2." in table.notes
    assert any(note.startswith("B: Standard errors are design-based") for note in table.notes)
    assert "beyond 0" in repr(table)


def test_ratios_need_a_link_that_has_them():
    hazards = crm.regression_table(fit("y ~ x", "stop", link="cloglog"), ratios=True)
    assert hazards.title == "Hazard ratios for stopping: y"
    probit = fit("y ~ x", link="probit")
    with pytest.raises(crm.CrmError, match="no ratios") as refusal:
        crm.regression_table(probit, ratios=True)
    assert "probit" in repr(crm.regression_table(probit, **refusal.value.remedies[0].options))


def test_a_tiny_slope_keeps_its_digits_unless_decimals_are_given():
    model = fit("y ~ x", data=DATA.assign(x=DATA["x"] * 1e4))
    (estimate,), (error,) = cells(crm.regression_table(model))["Gate 1", "x"]
    assert float(estimate) == pytest.approx(model.coef.loc["x", 1], rel=0.02)
    assert float(error.strip("()")) == pytest.approx(model.se.loc["x", 1], rel=0.1)
    assert cells(crm.regression_table(model, decimals=2))["Gate 1", "x"][0] == ["0.00"]


def test_stars_follow_the_p_values():
    table = crm.regression_table(fit("y ~ x * group + z"), stars=True)
    for row in table.to_frame().itertuples():
        (estimate,), _ = cells(table)[f"Gate {row.gate}", row.label]
        assert estimate.count("*") == sum(row.p_value < level for level in (0.05, 0.01, 0.001))


def weeks(**options):
    formula = "Surv(start, stop, arrest) ~ fin + employed"
    rossi = crm.datasets.load("rossi")
    return fit(formula, "stop", rossi, link="cloglog", common=True, id="man", **options)


@pytest.mark.parametrize("gates", ["panels", "columns"])
def test_fifty_gates_make_a_short_table(gates):
    table = crm.regression_table(weeks(), gates=gates)
    found = cells(table)
    assert len(found) < 12
    assert (found["Sample", "People"], found["Sample", "Events"]) == ((["432"],), (["114"],))
    assert found["Sample", "At risk, summed over gates"] == (["19,809"],)
    assert "Each gate has its own intercept, not shown." in table.notes
    assert len(crm.regression_table(weeks(), terms=["Intercept"]).to_frame()) == 49


def test_a_trend_shows_its_own_coefficients():
    model = weeks(trend={"Intercept": "cr(gate, df=3)", "employed": "log(gate)"})
    table = crm.regression_table(model, labels={"gate": "week"})
    frame = table.to_frame().set_index("label")
    assert sorted(frame["estimate"]) == sorted(model.params)
    at_week_9 = frame["estimate"][["employed", "employed × log of week"]] @ [1, np.log(9)]
    assert at_week_9 == pytest.approx(model.coef.loc["employed", 9])
    assert "cr(" not in repr(table)


WARDS = {"ward": list("abcd"), "x": [0, 1, 0, 1], "low": [9, 2, 15, 14], "high": [3, 11, 6, 1]}


def test_a_random_intercept_shows_its_sd_and_says_conditional():
    plain, mixed = (fit(f"low + high ~ x{more}", data=WARDS) for more in ("", " + (1 | ward)"))
    sd = mixed.sd_interval().to_frame().iloc[0]
    under = {False: f"({sd.se:.3f})", True: f"[{sd.lower:.2f}, {sd.upper:.2f}]"}
    for ratios in (False, True):
        table = crm.regression_table({"Plain": plain, "Mixed": mixed}, ratios=ratios)
        top, below = cells(table)["Random intercept", "SD between groups of ward"]
        assert (float(top[1]), below) == (pytest.approx(mixed.sd, abs=0.005), ["", under[ratios]])
        assert cells(table)["Sample", "Groups of ward"] == (["", "4"],)
        assert any(note.startswith("Mixed: Estimates are conditional") for note in table.notes)


@pytest.mark.parametrize("errors", ["se", "interval"])
def test_an_assumed_sd_has_no_error(errors):
    table = crm.regression_table(fit("y ~ x", unobserved_sd=2), errors=errors, event="stop")
    assert cells(table)["Random intercept", "SD (assumed)"] == (["2.000"], ["–"])


def test_replicate_weights_give_the_errors_and_are_named():
    halves = {f"half {k}": 2.0 * (DATA.index % (k + 2) > 0) for k in range(6)}
    design = {"replicates": list(halves), "replicate_scale": 0.2, "weights": "w"}
    model = fit("y ~ x", data=DATA.assign(**halves), **design)
    table = crm.regression_table(model)
    assert cells(table)["Gate 2", "x"][1] == [f"({model.se.loc['x', 2]:.3f})"]
    assert "6 replicate weights" in table.notes[-1]
    assert ("Fit", "AIC") not in cells(table)


@pytest.mark.parametrize(
    ("fits", "options", "words"),
    [
        ({}, {}, "no fits"),
        ([BASE, BASE.model], {}, "got a Model"),
        ({1: BASE, "1": FULL}, {}, "same name"),
        (BASE, {"gates": "rows"}, '"panels"'),
        (BASE, {"errors": "ci"}, '"interval"'),
        (BASE, {"event": "both"}, '"own"'),
        (BASE, {"labels": ["Income"]}, "by name"),
        (BASE, {"decimals": -1}, "whole number"),
        (BASE, {"terms": 3}, "list of formula terms"),
        (BASE, {"confidence": 95}, "between 0 and 1"),
    ],
)
def test_bad_input_is_explained(fits, options, words):
    with pytest.raises(crm.CrmError, match=words):
        crm.regression_table(fits, **options)
