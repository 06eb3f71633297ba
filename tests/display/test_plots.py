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
