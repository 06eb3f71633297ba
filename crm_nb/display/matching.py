"""Observed shares beside a model's probabilities, in a panel for each gate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.display.diagram import LEADING, MARGIN, Diagram, Sketch
from crm_nb.display.shapes import (
    BLUE,
    BOLD,
    GREY,
    ORANGE,
    PLAIN,
    QUIET,
    Box,
    Label,
    Line,
    dot,
    shortened,
    text_width,
)
from crm_nb.display.text import short

# Lengths are in pixels.
NARROWEST_PANEL, WIDEST_PANEL, HEIGHT = 190, 340, 150
SCALE_WIDTH = 24
SMALLEST_RADIUS, LARGEST_RADIUS = 2.5, 11
MARK_RADIUS = 3
INSET = 16  # from a panel's sides to its first and last groups


class Match(NamedTuple):
    """One gate, with a number for each group of people. Shares are NaN where none is at risk."""

    name: str
    score: str
    at_risk: Array
    observed: Array
    expected: Array
    best: Array | None = None


class Groups(NamedTuple):
    """The axis: its name, and each group's label and place from 0 to 1."""

    name: str
    labels: Sequence[str]
    places: Array


def matching(title: str, gates: Sequence[Match], groups: Groups, room: int) -> Diagram:
    """Circles for the data, with areas that follow the numbers at risk, and lines for models.

    >>> one = np.ones(1)
    >>> gate = Match("Gate 1", "log-likelihood -7", 10 * one, 0.6 * one, 0.5 * one)
    >>> matching("Shares", [gate], Groups("", ["everyone"], 0.5 * one), 400)
    Shares.
    Gate 1, log-likelihood -7: everyone 0.6 observed and 0.5 in your model.
    """
    per_row = min(max((room - MARGIN) // NARROWEST_PANEL, 1), len(gates))
    width = min((room - MARGIN) // per_row, WIDEST_PANEL)
    sketch = Sketch(max(MARGIN + per_row * width, min(room, 2 * NARROWEST_PANEL)))
    sketch.paragraph(title, BOLD)
    most = max(gate.at_risk.max() for gate in gates)
    for first in range(0, len(gates), per_row):
        row = [(MARGIN + at * width, gate) for at, gate in enumerate(gates[first:][:per_row])]
        inside = width - MARGIN
        y = max(sketch.write(x, sketch.y, gate.name, PLAIN, inside, "start") for x, gate in row)
        y = max(sketch.write(x, y, gate.score, BOLD, inside, "start") for x, gate in row)
        for x, gate in row:
            frame = Box(x + SCALE_WIDTH, y + MARGIN, inside - SCALE_WIDTH, HEIGHT, None, GREY)
            _panel(sketch, frame, gate, groups, most)
        sketch.y = y + HEIGHT + LARGEST_RADIUS + LEADING + 2 * (QUIET.size + MARGIN)
    key = "Blue circles are the data, larger where more are at risk. Orange is your model."
    revealed = " The dotted line is the best fit." if gates[0].best is not None else ""
    sketch.paragraph(key + revealed, QUIET)
    return sketch.finish("\n".join([f"{title}.", *(_describe(gate, groups) for gate in gates)]))


def _panel(sketch: Sketch, frame: Box, gate: Match, groups: Groups, most: float) -> None:
    floor, seen = frame.y + frame.height, gate.at_risk > 0
    xs = frame.x + INSET + (frame.width - 2 * INSET) * groups.places

    def points(shares: Array) -> tuple[tuple[float, float], ...]:
        return tuple(zip(xs[seen].tolist(), (floor - HEIGHT * shares[seen]).tolist(), strict=True))

    shapes = sketch.shapes
    shapes.append(frame)
    for share in (0, 0.5, 1):
        y = floor - HEIGHT * share + QUIET.size / 3
        shapes.append(Label(frame.x - LEADING, y, short(share), QUIET, "end"))
    for (x, y), size in zip(points(gate.observed), gate.at_risk[seen], strict=True):
        radius = max(LARGEST_RADIUS * math.sqrt(size / most), SMALLEST_RADIUS)
        shapes.append(dot(x, y, radius, BLUE, opacity=0.7))
    shapes.append(Line(points(gate.expected), ORANGE, width=2))
    shapes += [dot(x, y, MARK_RADIUS, ORANGE) for x, y in points(gate.expected)]
    if gate.best is not None:
        shapes.append(Line(points(gate.best), width=2, dotted=True))
        shapes += [dot(x, y, MARK_RADIUS / 2, "") for x, y in points(gate.best)]
    free, baseline = -math.inf, floor + LARGEST_RADIUS + QUIET.size  # clear of a circle at 0
    for x, whole in zip(xs.tolist(), groups.labels, strict=True):
        label = shortened(whole, 2 * (INSET + MARGIN), QUIET)
        if x - text_width(label, QUIET) / 2 > free:
            shapes.append(Label(x, baseline, label, QUIET))
            free = x + text_width(label, QUIET) / 2 + LEADING
    name = shortened(groups.name, frame.width, QUIET)
    shapes.append(Label(frame.x + frame.width / 2, baseline + LEADING + QUIET.size, name, QUIET))


def _describe(gate: Match, groups: Groups) -> str:
    pairs = [
        f"{groups.labels[at]} {short(gate.observed[at], 2)} observed and "
        f"{short(gate.expected[at], 2)} in your model"
        for at in np.flatnonzero(gate.at_risk).tolist()
    ]
    return f"{gate.name}, {gate.score}: {'; '.join(pairs)}."
