"""The gate diagram for many levels: the same stream, too long to label at every gate."""

import math
from collections.abc import Callable, Sequence

from crm_nb.display.diagram import LEADING, MARGIN, WIDEST, Diagram, Sketch
from crm_nb.display.flow import Flow, Reading
from crm_nb.display.shapes import (
    BLUE,
    BOLD,
    CAPTION,
    EVENT_COLOURS,
    GREY,
    QUIET,
    TITLE,
    Box,
    Label,
    Line,
    shortened,
    text_width,
)
from crm_nb.display.text import percent, short
from crm_nb.levels import REACH_HEADING, conditional_meaning

MOST_DETAILED_LEVELS = 24  # a diagram with more is an overview
MOST_TICKS = 10
SCALE_WIDTH = 56  # pixels for the numbers left of a band
BAND_HEIGHT, STREAM_HEIGHT = 44, 80
WIDEST_TICK = 110


class Overview(Sketch):
    """Two bands for each flow, on scales that all share: gate probabilities, and who is left.

    >>> import crm_nb as crm
    >>> crm.Gates.from_stop_probs([0.01] * 499).diagram(event="stop").height < 300
    True
    """

    def __init__(self, flows: Sequence[Flow], reading: Reading, room: int = WIDEST) -> None:
        super().__init__(room)
        self.flows, self.reading = flows, reading
        self.left = MARGIN + SCALE_WIDTH
        self.step = (room - self.left - SCALE_WIDTH) / len(reading.levels)
        labels = [str(level) for level in reading.levels]
        widest = min(max(text_width(label, QUIET) for label in labels), WIDEST_TICK)
        stride = math.ceil(max((widest + MARGIN) / self.step, len(labels) / MOST_TICKS))
        self.ticks = [*range(0, len(labels) - stride, stride), len(labels) - 1]

    def draw(self, title: str = "", captioned: bool = True) -> Diagram:
        event = self.reading.event
        known = [p for flow in self.flows for p in flow.conditional(event) if not math.isnan(p)]
        highest = max(known) or 1
        self.paragraph(title, TITLE)
        for flow in self.flows:
            self.paragraph(flow.name, BOLD)
            self.paragraph(conditional_meaning(event, "each").capitalize(), QUIET)
            self._band(flow.conditional(event), highest, BAND_HEIGHT, EVENT_COLOURS[event], short)
            self.paragraph(f"{REACH_HEADING}, down to {percent(flow.reach[-1])}", QUIET)
            self._band(flow.reach, 1, STREAM_HEIGHT, BLUE, percent)
            self._axis()
        for caption in self.reading.captions(self.flows) if captioned else ():
            self.paragraph(caption, CAPTION)
        described = self.reading.describe(title, self.flows, self.ticks)
        return self.finish(f"{described}\nThese are some of {len(self.reading.levels)} levels.")

    def _band(
        self,
        values: Sequence[float],
        highest: float,
        height: int,
        colour: str,
        spell: Callable[[float], str],
    ) -> None:
        """A bar for each value, as one outline."""
        floor, right = self.y + height, self.left + self.step * len(self.reading.levels)
        points = [(float(self.left), floor)]
        for position, value in enumerate(values):
            x = self.left + position * self.step
            y = floor if math.isnan(value) else floor - height * value / highest
            points += [(x, y), (x + self.step, y)]
        points.append((points[-1][0], floor))
        self.shapes.append(Line(tuple(points), colour, width=0))
        self.shapes.append(Line(((self.left, floor), (right, floor)), GREY))
        for y, value in ((self.y + QUIET.size - LEADING / 2, highest), (floor, 0)):
            self.shapes.append(Label(self.left - LEADING, y, spell(value), QUIET, "end"))
        for picked in {self.reading.level, self.reading.gate}:
            if picked is not None:
                x = self.left + picked * self.step
                self.shapes.append(Box(x, self.y, self.step, height, fill=None, outline=""))
        self.y = floor + LEADING

    def _axis(self) -> None:
        for position in self.ticks:
            x = self.left + (position + 0.5) * self.step
            label = shortened(str(self.reading.levels[position]), WIDEST_TICK, QUIET)
            self.shapes.append(Line(((x, self.y - LEADING), (x, self.y)), GREY))
            self.shapes.append(Label(x, self.y + LEADING / 2 + QUIET.size, label, QUIET))
        self.y += QUIET.size + MARGIN
