"""How each gate's estimates scatter over repeated samples."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.display.diagram import LEADING, MARGIN, Diagram, Sketch
from crm_nb.display.shapes import BLUE, BOLD, GREY, ORANGE, PLAIN, QUIET, Box, Label, Line, dot
from crm_nb.display.text import short

BINS = 50  # steps from 0 to 1; each is the middle of a bar
HEIGHT = 36  # pixels
FULL_BAR = 6  # estimates, until some bar has more
LATEST_RADIUS = 4
TICKS = (0, 0.25, 0.5, 0.75, 1)


class Estimated(NamedTuple):
    """A gate's true probability, and its estimate in each sample: NaN if nobody reached it."""

    name: str
    truth: float
    estimates: Array

    def known(self) -> Array:
        return self.estimates[~np.isnan(self.estimates)]


def histograms(gates: Sequence[Estimated], width: int) -> Diagram:
    """A histogram for each gate, on one axis from 0 to 1.

    >>> histograms([Estimated("Gate 1", 0.5, np.array([0.4, 0.55]))], 400)
    Estimates from repeated samples.
    Gate 1: truth 0.5, estimates from 0.4 to 0.55.
    """
    sketch, left, span = Sketch(width), 2 * MARGIN, width - 4 * MARGIN
    sketch.paragraph("Estimates from repeated samples", BOLD)
    sketch.paragraph("The line is the truth, and the dot is the latest sample.", QUIET)
    lines = ["Estimates from repeated samples."]
    for gate in gates:
        known = gate.known()
        sketch.y = sketch.write(MARGIN, sketch.y, gate.name, PLAIN, span, "start")
        top, floor = sketch.y, sketch.y + HEIGHT
        sizes = np.bincount(np.floor(known * BINS + 0.5).astype(int), minlength=BINS + 1)
        heights = HEIGHT * sizes / max(sizes.max(), FULL_BAR)
        for step in np.flatnonzero(sizes).tolist():
            x, height = left + span * (step - 0.5) / BINS, max(float(heights[step]), 1)
            sketch.shapes.append(Box(x, floor - height, span / BINS - 1, height, BLUE))
        sketch.shapes.append(Line(((left, floor), (left + span, floor)), GREY))
        if not math.isnan(gate.truth):
            x = left + span * gate.truth
            sketch.shapes.append(Line(((x, top), (x, floor + LEADING)), width=2))
        if not math.isnan(latest := float(gate.estimates[-1])):
            sketch.shapes.append(dot(left + span * latest, floor, LATEST_RADIUS, ORANGE))
        sketch.y = floor + 2 * LEADING
        seen = f"from {short(known.min())} to {short(known.max())}" if len(known) else "none"
        lines.append(f"{gate.name}: truth {short(gate.truth)}, estimates {seen}.")
    sketch.y += QUIET.size
    sketch.shapes += [Label(left + span * tick, sketch.y, short(tick), QUIET) for tick in TICKS]
    return sketch.finish("\n".join(lines))
