"""The gate diagram: a stream that loses a branch at every gate."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from crm_nb.display.diagram import LEADING, MARGIN, WIDEST, Diagram, Sketch
from crm_nb.display.flow import Flow, Reading
from crm_nb.display.shapes import (
    BLUE,
    BOLD,
    CAPTION,
    EVENT_COLOURS,
    GREY,
    ORANGE,
    PLAIN,
    QUIET,
    SLATE,
    TITLE,
    WHITE,
    Box,
    Font,
    Label,
    Ribbon,
    text_width,
    words,
    wrap,
)
from crm_nb.display.text import percent, short
from crm_nb.levels import (
    CATEGORY_MEANING,
    DOING,
    NOBODY_AT_RISK,
    conditional_meaning,
    event_phrase,
)

# Lengths are in pixels.
GAP = 8  # between the texts of neighbouring columns
BEND = 8  # the inner radius of a branch
NARROWEST_COLUMN, WIDEST_COLUMN = 84, 150
NARROWEST_DIAGRAM = 400  # given the room, so that the key fits on its lines
THICKNESS_ALONE, THICKNESS_COMPARED = 88, 64  # of a stream that carries everyone
THINNEST_RIBBON = 0.8
BADGE_HEIGHT, NARROWEST_BADGE = 22, 46
POST_WIDTH, POST_OVERHANG = 3, 5
SWATCH_WIDTH, SWATCH_HEIGHT = 24, 11
FADED = 0.3  # the opacity of what is not highlighted


class Station(NamedTuple):
    """Where a level and its gate were drawn, for whatever is laid over a diagram."""

    position: int
    gate_x: float
    level_x: float
    start_x: float  # where the stream into it begins
    heading_y: float
    stream_y: float
    floor_y: float
    bottom_y: float


class Drawing(Sketch):
    """Each level owns a column and each text is wrapped to its column, so nothing can overlap.

    Levels that do not fit in `room` continue on further rows. `positions` draws only those levels.
    A `steady` drawing keeps a line free for counts, so that nothing jumps when they come and go.

    >>> flow = Flow("", [0.6], [0.4], reach=[1, 0.6], category=[0.4, 0.6])
    >>> ">40%<" in Drawing([flow], Reading(("A", "B"))).draw().to_svg()
    True
    """

    def __init__(
        self,
        flows: Sequence[Flow],
        reading: Reading,
        room: int = WIDEST,
        positions: range | None = None,
        steady: bool = False,
    ) -> None:
        self.flows, self.reading, self.steady = flows, reading, steady
        self.positions = positions or range(len(reading.levels))
        self.gates = len(reading.levels) - 1
        self.stations: list[Station] = []  # of the first flow
        self.thickest = THICKNESS_ALONE if len(flows) == 1 else THICKNESS_COMPARED
        snug = self._snug_column()
        # A level's column is offset from its gate's by half the stream and a bend.
        usable = room - 2 * MARGIN - self._offset(snug)
        rows = math.ceil(len(self.positions) / max(usable // snug, 1))
        self.per_row = math.ceil(len(self.positions) / rows)
        usable = room - 2 * MARGIN - self._offset(WIDEST_COLUMN)
        self.column = max(snug, min(WIDEST_COLUMN, usable // self.per_row))
        self.thickness = self._thickness(self.column)
        needed = 2 * MARGIN + self.per_row * self.column + self._offset(self.column)
        super().__init__(math.ceil(max(needed, min(NARROWEST_DIAGRAM, room))))

    def draw(self, title: str = "") -> Diagram:
        self.paragraph(title, TITLE)
        for first in range(0, len(self.positions), self.per_row):
            self._row(self.positions[first : first + self.per_row])
        for caption in self.reading.captions(self.flows):
            self.paragraph(caption, CAPTION)
        self._key()
        return self.finish(self.reading.describe(title, self.flows, self.positions))

    def course(self, level: int, share_above: float) -> list[Ribbon]:
        """The way to a level in the first flow, for someone with this share of everyone above."""
        flow, depth = self.flows[0], self.thickness * share_above
        *passed, last = self.stations[: level + 1]
        stretches = [Ribbon(at.start_x, at.stream_y + depth, at.gate_x, 1, "") for at in passed]
        radius = BEND + self.thickness * flow.reach[level] - depth
        turn_x = last.level_x - BEND - self.thickness * flow.category[level] / 2
        y = last.stream_y + depth
        return [*stretches, Ribbon(last.start_x, y, turn_x + radius, 1, "", radius, last.floor_y)]

    def _snug_column(self) -> int:
        labels = (str(self.reading.levels[position]) for position in self.positions)
        longest = max(text_width(word, BOLD) for label in labels for word in words(label))
        people = text_width(f"of\u00a0{max(sum(flow.counts) for flow in self.flows):,}", QUIET)
        return math.ceil(max(NARROWEST_COLUMN, min(longest, WIDEST_COLUMN) + GAP, people + GAP))

    def _thickness(self, column: float) -> float:
        return min(column - 2 * BEND - GAP - POST_WIDTH, self.thickest)

    def _offset(self, column: float) -> int:
        """From a gate to the middle of its level."""
        return math.ceil(self._thickness(column) / 2 + BEND + GAP)

    def _gate_x(self, position: int) -> float:
        return MARGIN + ((position - self.positions.start) % self.per_row + 0.5) * self.column

    def _level_x(self, position: int) -> float:
        return self._gate_x(position) + self._offset(self.column)

    def _centred(self, x: float, y: float, text: str, font: Font) -> float:
        return self.write(x, y, text, font, self.column - GAP, "middle")

    def _row(self, row: range) -> None:
        heading_y, gates = self.y, range(row.start, min(row.stop, self.gates))
        self._gate_headings(gates)
        for flow in self.flows:
            self.paragraph(flow.name, BOLD)
            self._gate_probabilities(flow, gates)
            stream_y = self.y
            self._stream(flow, row)
            floor_y = self.y
            self._level_shares(flow, row)
            if flow is self.flows[0]:
                for at in row:
                    xs = self._gate_x(at), self._level_x(at), self._start_x(at, row)
                    self.stations.append(Station(at, *xs, heading_y, stream_y, floor_y, self.y))

    def _start_x(self, position: int, row: range) -> float:
        return MARGIN if position == row.start else self._gate_x(position - 1)

    def _gate_headings(self, gates: range) -> None:
        reading, bottom = self.reading, self.y
        phrases = [event_phrase(reading.levels, at + 1, reading.event_at(at)) for at in gates]
        if any(len(wrap(phrase, self.column - GAP, QUIET)) > 2 for phrase in phrases):
            phrases = [DOING[reading.event_at(gate)] for gate in gates]
        for gate, phrase in zip(gates, phrases, strict=True):
            y = self._centred(self._gate_x(gate), self.y, f"Gate {gate + 1}", BOLD)
            bottom = max(bottom, self._centred(self._gate_x(gate), y, phrase, QUIET))
        self.y = bottom + LEADING

    def _gate_probabilities(self, flow: Flow, gates: range) -> None:
        under = self.y + BADGE_HEIGHT + LEADING / 2
        bottom = under + self.steady * (QUIET.size + LEADING)
        for gate in gates:
            x, event = self._gate_x(gate), self.reading.event_at(gate)
            chance = flow.conditional(event)[gate]
            colour = EVENT_COLOURS[event] if self.reading.lights_gate(gate) else None
            self._oval(x, short(chance), colour)
            tally = _tally(flow.events(event)[gate], flow.at_risk[gate]) if flow.counts else ""
            if math.isnan(chance):
                tally = NOBODY_AT_RISK
            bottom = max(bottom, self._centred(x, under, tally, QUIET))
        self.y = bottom + GAP

    def _stream(self, flow: Flow, row: range) -> None:
        floor = self.y + self.thickness * flow.reach[row.start] + BEND + MARGIN
        for position in row:
            # No post hides the last joint, so the stream runs half a pixel under its branch.
            self._trunk(flow, position, self._start_x(position, row), self._gate_x(position) + 0.5)
            self._branch(flow, position, floor)
        if row.stop <= self.gates:
            self._trunk(flow, row.stop, self._gate_x(row[-1]), self.width - MARGIN)
        for gate in range(row.start, min(row.stop, self.gates)):
            x, y = self._gate_x(gate) - POST_WIDTH / 2, self.y - POST_OVERHANG
            height = self.thickness * flow.reach[gate] + 2 * POST_OVERHANG
            opacity = 1 if self.reading.lights_gate(gate) else FADED
            self.shapes.append(
                Box(x, y, POST_WIDTH, height, radius=POST_WIDTH / 2, opacity=opacity)
            )
        self.y = floor

    def _trunk(self, flow: Flow, position: int, start: float, end: float) -> None:
        depth = self.thickness * flow.reach[position]
        trunk = Ribbon(start, self.y + depth / 2, end, depth, BLUE)
        self._ribbon(trunk, self.reading.lights_stream(position))

    def _branch(self, flow: Flow, position: int, floor: float) -> None:
        width = self.thickness * flow.category[position]
        y = self.y + self.thickness * flow.reach[position] - width / 2
        # Nobody stops to reach the last level: the stream itself arrives there.
        colour = ORANGE if position < self.gates else BLUE
        x, end = self._gate_x(position), self._level_x(position)
        branch = Ribbon(x, y, end, width, colour, BEND + width / 2, floor)
        self._ribbon(branch, self.reading.lights_level(position))

    def _ribbon(self, ribbon: Ribbon, lit: bool) -> None:
        if ribbon.width == 0:
            ribbon = ribbon._replace(width=1, colour=GREY, dotted=True)
        elif not lit:
            ribbon = ribbon._replace(colour=GREY, opacity=FADED)
        if ribbon.width < THINNEST_RIBBON:
            ribbon = ribbon._replace(width=THINNEST_RIBBON)
        self.shapes.append(ribbon)

    def _level_shares(self, flow: Flow, row: range) -> None:
        self.y += LEADING
        bottom = under = self.y + BADGE_HEIGHT + LEADING
        for position in row:
            x, lit = self._level_x(position), self.reading.lights_level(position)
            self._solid_box(x, percent(flow.category[position]), lit)
            y = self._centred(x, under, str(self.reading.levels[position]), BOLD if lit else PLAIN)
            if flow.counts:
                y = self._centred(x, y, _tally(flow.counts[position], flow.at_risk[0]), QUIET)
            elif self.steady:
                y += QUIET.size + LEADING
            bottom = max(bottom, y)
        self.y = bottom + GAP

    def _oval(self, x: float, value: str, colour: str | None) -> None:
        """A conditional probability. One with no colour is not highlighted."""
        look = {"outline": colour, "line_width": 2} if colour else {"outline": GREY}
        font = PLAIN if colour else Font(opacity=QUIET.opacity)
        self._badge(x, value, font, fill=None, radius=BADGE_HEIGHT / 2, **look)

    def _solid_box(self, x: float, value: str, lit: bool) -> None:
        """A share of everyone."""
        if lit:
            self._badge(x, value, Font(bold=True, colour=WHITE), fill=SLATE, outline=GREY)
        else:
            self._badge(x, value, Font(opacity=QUIET.opacity), fill=GREY, opacity=FADED)

    def _badge(self, x: float, value: str, font: Font, **look: Any) -> None:
        width = max(NARROWEST_BADGE, text_width(value, PLAIN) + 2 * GAP)
        baseline = self.y + BADGE_HEIGHT / 2 + font.size / 3
        self.shapes.append(Box(x - width / 2, self.y, width, BADGE_HEIGHT, **look))
        self.shapes.append(Label(x, baseline, value, font))

    def _key(self) -> None:
        used = {self.reading.event_at(at) for at in self.positions if at < self.gates}
        for event in sorted(used):
            oval = {"outline": EVENT_COLOURS[event], "line_width": 2, "radius": SWATCH_HEIGHT / 2}
            self._key_line(conditional_meaning(event), fill=None, **oval)
        self._key_line(CATEGORY_MEANING, fill=SLATE, outline=GREY)

    def _key_line(self, meaning: str, **look: Any) -> None:
        self.shapes.append(Box(MARGIN, self.y + 1, SWATCH_WIDTH, SWATCH_HEIGHT, **look))
        x = MARGIN + SWATCH_WIDTH + GAP
        self.y = self.write(x, self.y, meaning, QUIET, self.width - x, "start") + LEADING / 2


def _tally(part: int, whole: int) -> str:
    return f"{part:,} of\u00a0{whole:,}"
