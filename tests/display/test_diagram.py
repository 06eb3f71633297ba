from xml.etree import ElementTree

import numpy as np
import pytest

from crm_nb import CrmError, Gates
from crm_nb.display.drawing import BLUE, ORANGE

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


def test_many_levels_wrap_onto_rows():
    assert Gates.from_counts([1] * 500).diagram().width < 1100


def test_saving(tmp_path):
    SCHOOL.diagram().save(tmp_path / "gates.svg")
    assert "60 of 100" in ElementTree.parse(tmp_path / "gates.svg").find("{*}desc").text
    with pytest.raises(CrmError, match="as SVG"):
        SCHOOL.diagram().save(tmp_path / "gates.png")
    with pytest.raises(CrmError, match="no folder"):
        SCHOOL.diagram().save(tmp_path / "absent" / "gates.svg")
