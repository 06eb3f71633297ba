import io

import matplotlib
import numpy as np
import oracle
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import crm_nb as crm

matplotlib.use("agg")
LABELS = ["_low", r"$5 to $\frac", "<b>&", "100%"]
DATA = oracle.people().assign(y=lambda d: np.array(LABELS)[d.y], g=lambda d: "$^" + d.g + "$")
FIT = crm.fit("y ~ x + g", DATA, event="stop", levels=LABELS)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_curves_are_the_predictions():
    gates, levels = FIT.plot("x", at={"g": "$^b$"})
    new = {"x": levels.lines[0].get_xdata(), "g": "$^b$"}
    assert_allclose([line.get_ydata() for line in levels.lines], FIT.predict(new).T)
    assert_allclose([line.get_ydata() for line in gates.lines], FIT.predict(new, "stop").T)
    assert [text.get_text() for text in levels.get_legend().get_texts()] == LABELS


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: FIT.plot("g", ax=ax),
        lambda ax: FIT.model.plot("x", kind="reach", ax=ax),
        lambda ax: FIT.odds_ratios().plot(ax),
        lambda ax: FIT.summary().plot(ax),
        lambda ax: crm.marginal_effects(FIT).plot(ax),
        lambda ax: crm.decompose(FIT, "x", [1, 2, 3, 4]).plot(ax),
    ],
)
def test_labels_are_never_typeset_as_maths(draw):
    figure, ax = pyplot.subplots()
    assert draw(ax) is ax
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawn := io.StringIO(), format="svg")
    assert "$^a$" in drawn.getvalue() or r"$5 to $\frac" in drawn.getvalue()


def test_a_saturated_model_is_perfectly_calibrated():
    for ax in crm.calibration_plot(crm.fit("y ~ g", DATA, event="continue", levels=LABELS)):
        assert_allclose(*ax.lines[1].get_data())


def test_the_wrong_number_of_axes_is_refused():
    with pytest.raises(crm.CrmError, match="3 panels"):
        crm.calibration_plot(FIT, ax=pyplot.subplots()[1])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def looks(ax):
    lines = [line for line in ax.lines if line.get_color() != "grey"]
    return [(str(line.get_color()), line.get_linestyle(), line.get_marker()) for line in lines]


def test_two_plots_on_one_ax_are_told_apart():
    ax = FIT.plot("x", at={"g": "$^a$"}, kind="category")
    FIT.plot("x", at={"g": "$^b$"}, ax=ax)
    assert len(set(looks(ax))) == len(set(legend(ax))) == len(ax.collections) == 8
    assert "Plot 1: (at g = $^a$)\nPlot 2: (at g = $^b$)" in ax.get_title("left")
    assert ax.get_xlabel() == "x"
    ax.clear()
    assert legend(FIT.plot("x", ax=ax)) == LABELS


def test_two_forests_share_their_rows():
    other = crm.fit("y ~ z + x", DATA, event="stop", levels=LABELS, common=True)
    ax = other.odds_ratios().plot(label="Small")
    FIT.odds_ratios({"x": 1}, confidence=0.975).plot(ax, label="Large")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["z: +1", "x: +1"]
    assert len(set(looks(ax))) == 4
    places = np.concatenate([line.get_ydata() for line in ax.lines[:4]])
    assert sorted(places.round()) == [0, 1, 1, 1, 1]
    assert len(set(places)) == 5
    assert [name.split(":")[0] for name in legend(ax)] == ["Small", "Large", "Large", "Large"]
    assert "Large: Odds ratios for stopping, with 97.5% intervals" in ax.get_title("left")


def test_two_decompositions_go_side_by_side():
    ax = crm.decompose(FIT, "x", [1, 2, 3, 4]).plot()
    crm.decompose(FIT, "x", [1, 2, 4, 8]).plot(ax)
    assert not ax.patches
    assert legend(ax) == ["Plot 1", "Plot 2"]


def test_another_kind_of_plot_leaves_the_first_whole():
    ax = FIT.plot("x", kind="category")
    with pytest.raises(crm.CrmError, match="other axes"):
        FIT.odds_ratios().plot(ax)
    assert len(ax.lines) == 4


def test_a_users_own_lines_stay():
    _, ax = pyplot.subplots()
    (own,) = ax.plot([0, 1], [0, 1])
    FIT.plot("x", ax=FIT.plot("x", ax=ax))
    assert own in ax.lines


def test_a_title_has_the_confidence_as_given():
    assert "97.5%" in FIT.plot("x", kind="stop", confidence=0.975).get_title("left")


@pytest.mark.parametrize(
    "table",
    [
        lambda: crm.predictions(FIT, by="t"),
        lambda: crm.marginal_effects(FIT, by="t"),
        lambda: crm.decompose(FIT, "x", [1, 2, 3, 4], by="t"),
    ],
)
def test_groups_are_drawn_side_by_side(table):
    ax = table().plot()
    first, second = ax.lines[:2]
    assert legend(ax) == ["t = 0", "t = 1"]
    assert_allclose(second.get_ydata() - first.get_ydata(), 0.3)
    assert_allclose(np.r_[first.get_xdata(), second.get_xdata()], table().to_frame().estimate)


def test_prediction_tables_show_covariate_values():
    assert "x = 1.5, g = $^b$" in repr(crm.predictions(FIT, {"x": [1.5], "g": ["$^b$"]}))
    grid = crm.predictions(FIT, {"x": np.arange(20_000) / 8, "g": "$^b$"}).grid(elide=True)
    assert grid.rows[4][:3] == ("0.1250", "$^b$", "_low")
