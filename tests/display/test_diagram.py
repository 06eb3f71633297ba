import io
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread

from crm_nb import CrmError, Gates
from crm_nb.display.drawing import Drawing
from crm_nb.display.flow import Reading
from crm_nb.display.shapes import BLUE, ORANGE, Line, Ribbon

SCHOOL = Gates.from_counts([40, 30, 20, 10])


def elements(diagram, tag):
    return ElementTree.fromstring(diagram.to_svg()).findall(f"{{*}}{tag}")


def widths(diagram, colour):
    paths = [path for path in elements(diagram, "path") if path.get("stroke") == colour]
    return np.array([float(path.get("stroke-width")) for path in paths])


def test_widths_are_shares_on_one_scale():
    diagram = SCHOOL.diagram(compare=Gates.from_counts([1, 1, 1, 1]))
    whole = widths(diagram, BLUE)[0]
    assert widths(diagram, ORANGE) / whole == pytest.approx([0.4, 0.3, 0.2, *[0.25] * 3], abs=2e-3)
    assert widths(diagram, BLUE)[:4] / whole == pytest.approx([1, 0.6, 0.3, 0.1], abs=2e-3)


def test_highlights_colour_only_their_part():
    path, risk_set = SCHOOL.diagram(level="B"), SCHOOL.diagram(gate=2)
    assert (len(widths(path, BLUE)), len(widths(path, ORANGE))) == (2, 1)
    assert "P(B) = 0.6 × 0.5 = 0.3" in path.to_svg()
    assert len(widths(risk_set, ORANGE)) == 2
    assert "60 of 100 (30 stop, 30 continue)" in risk_set.description


def test_a_mapping_can_name_and_place_every_group():
    diagram = SCHOOL.diagram(compare={"before": Gates.from_counts([1] * 4), "after": SCHOOL})
    names = [line for line in diagram.description.splitlines() if line.endswith(":")]
    assert names == ["before:", "after:"]


def test_labels_stay_text():
    labels = ["<b>&", '"$5" \\', "a_b 5%", "大学"]
    diagram = Gates.from_counts([1] * 4, labels).diagram(title="bell\x07")
    assert set(labels) <= {text.text for text in elements(diagram, "text")}
    assert "<b>" not in diagram.to_html() + diagram.to_html(inline=True)


@pytest.mark.parametrize("chance", [0.5, 0.125, 0.03125, 0.0625, 0.00005])
def test_the_last_bit_changes_nothing(chance):
    nearby = [Gates.from_continue_probs([chance * (1 + e), 0.5]) for e in (-1e-15, 0, 1e-15)]
    assert len({gates.diagram(level="C").to_html() for gates in nearby}) == 1


def test_a_path_says_which_ovals_stop_and_which_continue():
    texts = [text.text for text in elements(SCHOOL.diagram(level="C", event="stop"), "text")]
    assert [text for text in texts if re.match("continuing|stopping", text)] == [
        "continuing beyond A",
        "continuing beyond B",
        "stopping at C",
    ]
    assert "To end at C: continue at gates 1 and 2, then stop at gate 3." in texts
    assert "To end at D: continue at gates 1 to 3." in SCHOOL.diagram(level="D").description
    assert "To end at A: stop at gate 1." in SCHOOL.diagram(level="A").description


@pytest.mark.parametrize("room", [240, 340, 500, 760])
@pytest.mark.parametrize("size", [2, 4, 7, 12, 24])
def test_levels_wrap_to_the_room(size, room):
    gates = Gates.from_counts([1] * size)
    diagram = Drawing([gates.flow], Reading(gates.levels), room).draw()
    assert diagram.width <= room
    assert set(gates.levels) <= {text.text for text in elements(diagram, "text")}


@pytest.mark.parametrize("size", [50, 500])
def test_many_levels_fit_on_a_screen(size):
    gates = Gates.from_stop_probs([0.01] * (size - 1), range(size))
    diagram = gates.diagram(level=40, event="stop", compare=gates)
    assert diagram.width <= 760 and diagram.height < 700
    assert len(diagram.description) < 2000
    assert "P(40) = 0.99 × 0.99 × … × 0.99 × 0.01 ≈ 0.0067" in diagram.description
    stream = next(s for s in diagram.shapes if isinstance(s, Line) and s.colour == BLUE)
    heights = stream.points[0][1] - np.array(stream.points[1:-1:2])[:, 1]
    assert heights / heights[0] == pytest.approx(0.99 ** np.arange(size))


def test_saving(tmp_path):
    for name in ("gates.svg", "gates.PDF", "gates.png"):
        SCHOOL.diagram(title="$5 to $\\x").save(tmp_path / name)
    assert "60 of 100" in ElementTree.parse(tmp_path / "gates.svg").find("{*}desc").text
    assert (tmp_path / "gates.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(CrmError, match="as SVG, PDF or PNG"):
        SCHOOL.diagram().save(tmp_path / "gates.jpg")


def test_a_png_has_the_streams_where_the_svg_does():
    diagram = SCHOOL.diagram()
    with matplotlib.rc_context({"savefig.bbox": "tight", "figure.facecolor": "black"}):
        pixels = imread(io.BytesIO(diagram.to_png()))
    scale = pixels.shape[1] / diagram.width
    assert to_hex(pixels[0, 0]) == "#ffffff"
    for ribbon in (shape for shape in diagram.shapes if isinstance(shape, Ribbon)):
        x, y = (ribbon.end, ribbon.floor - 3) if ribbon.radius else (ribbon.end - 9, ribbon.y)
        assert to_hex(pixels[round(y * scale), round(x * scale)]) == ribbon.colour


def test_a_letter_that_no_font_has_is_refused_and_not_drawn_as_a_box(tmp_path):
    with pytest.raises(CrmError, match="Save it as"):
        SCHOOL.diagram(title="\U000e0fff").save(tmp_path / "gates.png")
    assert not list(tmp_path.iterdir())


def test_steps_stay_true_without_styles():
    def bare(steps):
        return re.sub("<[^>]+>", "", steps.to_html().replace("<sup>", "^"))

    assert "60/100 = 3/5 = 0.6" in bare(SCHOOL.steps())
    assert "1/(1 + e^−2)" in bare(Gates.from_logits([2], event="continue").steps())
    assert "100!/(40! 30! 20! 10!)" in bare(SCHOOL.likelihood())
    assert "C(100, 60) × 0.6^60" in bare(SCHOOL.likelihood())
