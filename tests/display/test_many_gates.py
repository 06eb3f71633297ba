"""Curves and tables over 52 and 499 periods."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import crm_nb as crm

matplotlib.use("agg")
ROSSI = crm.datasets.load("rossi")


def fit(terms, data=ROSSI, **options):
    options = {"event": "stop", "link": "cloglog", "common": True, "id": "man", **options}
    return crm.fit(f"Surv(start, stop, arrest) ~ {terms}", data, **options)


WEEKLY = fit("fin + prio + employed")
TRENDS = fit("fin + prio", trend={"Intercept": "log(gate)", "fin": "gate"})


@pytest.fixture(scope="module")
def daily():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"man": range(3_000), "start": 0, "fin": rng.integers(2, size=3_000)})
    day = rng.geometric(0.004 * 1.5**data.fin)
    data = data.assign(stop=np.minimum(day, 499), arrest=day <= 499, prio=rng.normal(size=3_000))
    return fit("fin + prio", data, trend={"fin": "gate"})


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def band(collection, x):
    points = collection.get_paths()[0].vertices
    return np.unique(points[points[:, 0] == x, 1])


def test_survival_is_steps_with_bands_names_and_numbers_at_risk():
    for table in (
        crm.predictions(fit("fin"), {"fin": [0, 1]}, "reach"),
        crm.predictions(WEEKLY, kind="reach", by="fin"),
    ):
        ax, frame = table.plot(), table.to_frame()
        assert legend(ax) == ["fin = 0", "fin = 1"]
        assert {line.get_drawstyle() for line in ax.lines} == {"steps-post"}
        assert_allclose(
            np.hstack([line.get_xydata().T for line in ax.lines]).T, frame[["period", "estimate"]]
        )
        assert {frame.lower.iloc[-1], frame.upper.iloc[-1]} <= {*band(ax.collections[1], 52)}
        aided = ROSSI[ROSSI.fin == 1].groupby("man").stop.max()
        counts = [str((aided >= week).sum()) for week in range(0, 60, 10)]
        assert [text.get_text() for text in ax.texts][7:] == ["At risk, fin = 1", *counts]


def test_hazards_are_drawn_at_their_own_periods():
    late = fit("fin", ROSSI.assign(start=ROSSI.start + 100, stop=ROSSI.stop + 100))
    ax = crm.predictions(late, kind="stop", at={"fin": 1}).plot()
    assert_allclose(ax.lines[0].get_data(), [range(101, 153), late.at(fin=1).stop_probs])
    assert ax.get_ylim()[1] < 0.1


def test_equal_rows_are_one_curve_and_too_many_are_refused():
    men = ROSSI.groupby("man", as_index=False).last().assign(start=0)
    assert len(crm.predictions(fit("fin", men), kind="reach").plot().lines) == 2
    with pytest.raises(crm.CrmError, match="by="):
        crm.predictions(fit("age + prio", men), kind="reach").plot()


def test_a_trend_is_a_curve_with_a_band():
    intercept, aid, common = TRENDS.summary().plot()
    assert_allclose(intercept.lines[0].get_ydata(), TRENDS.coef.loc["Intercept"])
    assert_allclose(aid.lines[0].get_data(), [range(1, 53), TRENDS.coef.loc["fin"]])
    half = 1.959964 * TRENDS.se.loc["fin", 30]
    assert_allclose(band(aid.collections[0], 30) - TRENDS.coef.loc["fin", 30], [-half, half], 1e-6)
    assert [label.get_text() for label in common.get_yticklabels()] == ["prio"]
    ratio = TRENDS.hazard_ratios({"fin": 1}).plot()
    assert_allclose(ratio.lines[0].get_ydata(), np.exp(TRENDS.coef.loc["fin"]))
    assert legend(TRENDS.summary().plot(pyplot.subplots()[1])) == ["Intercept", "fin", "prio"]


def test_a_common_slope_is_shown_once_and_frames_keep_their_rows():
    assert repr(WEEKLY).count("-1.4316") == repr(WEEKLY.hazard_ratios()).count("0.2389") == 1
    assert (
        len(WEEKLY.hazard_ratios().to_frame())
        == len(WEEKLY.confint(terms=["fin", "prio", "employed"]).to_frame())
        == 3 * 52
    )


TABLES = {
    "summary": lambda f: f.summary(),
    "model": lambda f: f.model.table(),
    "ratios": lambda f: f.hazard_ratios(),
    "survival": lambda f: crm.predictions(f, kind="reach", by="fin"),
    "effects": lambda f: crm.marginal_effects(f, "fin", kind="stop"),
    "goodness": crm.goodness_of_fit,
    "observed": lambda f: crm.observed_expected(f, "fin"),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_fit_on_a_screen(name, daily):
    for found in (WEEKLY, daily):
        assert len(TABLES[name](found).grid(elide=True).rows) <= 30


def test_a_saved_table_has_every_row():
    table = crm.predictions(WEEKLY, kind="reach", at={})
    assert "after 37" in table.to_html()
    assert "after 37" not in repr(table)
    assert "Showing 12 of 53 rows" in repr(table)


def test_pooled_displays_add_up(daily):
    rows = crm.observed_expected(WEEKLY, "fin").grid().rows
    assert [sum(int(row[k].replace(",", "")) for row in rows) for k in (1, 2)] == [19_809, 114]
    parts = crm.decompose(WEEKLY, "fin", [*range(1, 53), 52])
    *bars, total = (bar.get_width() for bar in parts.plot().patches)
    assert len(bars) <= 12
    assert_allclose([sum(bars), total], parts.to_frame().estimate.iloc[-1])
    panels = crm.calibration_plot(daily, bins=1)
    assert [ax.get_title("left") for ax in panels][-1] == "Periods 376 to 499"
    for ax in panels:  # free intercepts match each period's events, nearly so under cloglog
        assert_allclose(*ax.lines[1].get_data(), rtol=0.01)


def test_along_a_covariate_a_few_periods_are_drawn(daily):
    hazard, survival = daily.plot("prio")
    assert len(hazard.lines) == len(survival.lines) == 4
    assert legend(survival)[-1] == "after 499"
    at_last = daily.predict(
        {"prio": survival.lines[-1].get_xdata(), "fin": daily.model.variables["fin"].typical},
        "reach",
    )
    assert_allclose(survival.lines[-1].get_ydata(), at_last["after 499"])


def test_many_gates_make_curves_for_any_outcome():
    years = pd.DataFrame({"y": np.tile(np.arange(10, 50), 5)})
    found = crm.fit("y ~ 1", years, event="continue")
    ax = crm.predictions(found, kind="reach", at={}).plot()
    assert_allclose(ax.lines[0].get_data(), [range(10, 50), np.arange(40, 0, -1) / 40])


def test_an_interval_that_is_not_closed_runs_to_the_edge():
    ax = crm.median_time(fit("1"), q=0.25).plot()
    ((low, _), (high, _)) = ax.collections[-1].get_segments()[0]
    assert (low, high) == (43, ax.get_xlim()[1])
    assert ax.get_xlim()[0] < 43 < 50 < high
