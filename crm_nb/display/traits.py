"""A hidden trait among those who reach each gate, in two groups, and the slope that shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.display.diagram import LEADING, MARGIN, Diagram, Sketch
from crm_nb.display.shapes import BLUE, BOLD, GREY, ORANGE, PLAIN, QUIET, Box, Label, Line, dot
from crm_nb.display.text import fixed

TRAIT = np.linspace(-3.5, 3.5, 57)  # in standard deviations
TICKS = {-2: "−2 SD", 0: "0", 2: "+2 SD"}
HEIGHT = 54  # pixels
CURVES_SHARE = 0.62  # of the width; the slopes have the rest
BAR = 14  # pixels
LOOKS = ((BLUE, False), (ORANGE, True))  # each group's colour, and whether it is dotted


class Selected(NamedTuple):
    """Those who reach a gate. `densities` is groups x `TRAIT`."""

    name: str
    densities: Array
    means: Array
    slope: float


def trait_curves(
    gates: Sequence[Selected], groups: Sequence[str], truth: float, width: int
) -> Diagram:
    """A row for each gate: the trait's densities, and a bar for the apparent slope.

    >>> flat = Selected("Gate 1", np.ones((2, len(TRAIT))), np.zeros(2), 0.8)
    >>> trait_curves([flat], ["poor", "rich"], 1, 400)
    The hidden trait among those who reach each gate. The true slope is 1.00.
    Gate 1: mean 0.00 for poor and 0.00 for rich; apparent slope 0.80.
    """
    sketch, span = Sketch(width), CURVES_SHARE * (width - 2 * MARGIN)
    bars, bar_span = 3 * MARGIN + span, width - span - 5 * MARGIN
    _legend(sketch, groups)
    tallest = max(gate.densities.max() for gate in gates)
    ends = [0, truth, *(gate.slope for gate in gates)]
    low, high = min(ends), max(ends)

    def along(trait: float) -> float:
        return MARGIN + span * float(trait - TRAIT[0]) / float(np.ptp(TRAIT))

    def along_bar(slope: float) -> float:
        return bars + bar_span * (slope - low) / (high - low or 1)

    lines = [
        f"The hidden trait among those who reach each gate. The true slope is {fixed(truth, 2)}."
    ]
    for gate in gates:
        top = sketch.write(MARGIN, sketch.y, gate.name, PLAIN, width - 2 * MARGIN, "start")
        floor = top + LEADING + HEIGHT
        sketch.shapes.append(Line(((MARGIN, floor), (MARGIN + span, floor)), GREY))
        sketch.shapes.append(Line(((along(0), floor - HEIGHT), (along(0), floor)), GREY))
        for density, mean, (colour, dotted) in zip(gate.densities, gate.means, LOOKS, strict=True):
            curve = tuple(
                zip(map(along, TRAIT), (floor - HEIGHT * density / tallest).tolist(), strict=True)
            )
            area = ((MARGIN, floor), *curve, (MARGIN + span, floor))
            sketch.shapes += [Line(area, colour, 0, 0.18), Line(curve, colour, 2, dotted=dotted)]
            sketch.shapes.append(dot(along(np.clip(mean, TRAIT[0], TRAIT[-1])), floor, 4, colour))
        left, right = sorted([along_bar(0), along_bar(gate.slope)])
        bar_top, mark = floor - BAR - LEADING, along_bar(truth)
        sketch.shapes.append(Box(left, bar_top, right - left, BAR, GREY))
        sketch.shapes.append(Line(((mark, bar_top - LEADING), (mark, floor)), width=2))
        seen = fixed(gate.slope, 2)
        sketch.shapes.append(Label(bars, bar_top - 2 * LEADING, f"Slope {seen}", PLAIN, "start"))
        sketch.y = floor + 2 * LEADING
        means = (
            f"{fixed(mean, 2)} for {name}" for mean, name in zip(gate.means, groups, strict=True)
        )
        lines.append(f"{gate.name}: mean {' and '.join(means)}; apparent slope {seen}.")
    sketch.y += QUIET.size
    sketch.shapes += [Label(along(tick), sketch.y, text, QUIET) for tick, text in TICKS.items()]
    sketch.y += 2 * LEADING
    sketch.paragraph(
        "Dots are the groups' means. Each bar is the apparent slope, and the upright line is the "
        f"true one, {fixed(truth, 2)}.",
        QUIET,
    )
    return sketch.finish("\n".join(lines))


def _legend(sketch: Sketch, groups: Sequence[str]) -> None:
    sketch.paragraph("The hidden trait among those who reach each gate", BOLD)
    for name, (colour, dotted) in zip(groups, LOOKS, strict=True):
        middle, room = sketch.y + PLAIN.size * 0.65, sketch.width - 5 * MARGIN
        sketch.shapes.append(
            Line(((MARGIN, middle), (3 * MARGIN, middle)), colour, 2, dotted=dotted)
        )
        sketch.y = sketch.write(4 * MARGIN, sketch.y, name, PLAIN, room, "start")
    sketch.y += MARGIN / 2
