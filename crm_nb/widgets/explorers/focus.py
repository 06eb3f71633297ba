"""Which part of the gate diagram is in view and picked out, and how a touch changes that."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from crm_nb.display import svg
from crm_nb.display.drawing import Drawing, Station
from crm_nb.display.flow import Flow, Reading
from crm_nb.display.overview import MOST_DETAILED_LEVELS, Overview
from crm_nb.display.shapes import INK, WHITE, Box
from crm_nb.levels import Event, Levels, gate_event
from crm_nb.widgets.explorers.base import Picture
from crm_nb.widgets.options import Select
from crm_nb.widgets.page import Content

LEVELS_AT_ONCE = 6  # drawn in detail under an overview
SHORTEST_DRAG = 60  # pixels from probability 0 to 1, where the stream is thinner than that
GRIP_RADIUS = 6
NOTHING = "Nothing"
CLICK_HINT = "Click a level for its path, or a gate for its risk set."


class Focus:
    """Owns a form's "highlight" control and, when there are many levels, its "window"."""

    def __init__(self, levels: Levels) -> None:
        self.levels = levels
        self.is_long = len(levels) > MOST_DETAILED_LEVELS
        self._paths = [f"Path to {level}" for level in levels]
        self._risk_sets = [f"Risk set of gate {gate}" for gate in range(1, len(levels))]
        self._picks: dict[str, tuple[int | None, int | None]] = {NOTHING: (None, None)}
        self._picks |= {name: (at, None) for at, name in enumerate(self._paths)}
        self._picks |= {name: (None, at) for at, name in enumerate(self._risk_sets)}
        self._highlight = Select("highlight", "Highlight", list(self._picks))
        windows = map(self._window, range(0, len(levels) - 1, LEVELS_AT_ONCE))
        options = {f"{levels[span[0]]} to {levels[span[-1]]}": span.start for span in windows}
        self._pager = Select("window", "Levels in detail", options)

    def start(self) -> dict[str, Any]:
        return {"highlight": NOTHING, "window": 0}

    def panel(self) -> list[Content]:
        return [self._pager, self._highlight] if self.is_long else [self._highlight]

    def follow(self, values: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
        """The window that holds a new highlight."""
        picked = [at for at in self._picks[values["highlight"]] if at is not None]
        if "highlight" not in names or not picked:
            return {}
        gate = min(picked[0], len(self.levels) - 2)
        return {"window": gate - gate % LEVELS_AT_ONCE}

    def positions(self, values: Mapping[str, Any]) -> range:
        """The levels that are shown in detail."""
        return self._window(values["window"]) if self.is_long else range(len(self.levels))

    def pictures(
        self,
        values: Mapping[str, Any],
        flows: Sequence[Flow],
        event: Event,
        room: int,
        title: str = "",
        draggable: bool = False,
    ) -> list[Picture]:
        """The diagram with its touchable parts. Dragging sets the controls named "gate 1" on."""
        reading = Reading(self.levels, event, *self._picks[values["highlight"]])
        drawing = Drawing(flows, reading, room, self.positions(values), steady=draggable)
        diagram = drawing.draw("" if self.is_long else title)
        overlay = []
        for station in drawing.stations:
            overlay += self._buttons(drawing, station, values["highlight"])
            if draggable and station.position < drawing.gates:
                overlay.append(self._grip(drawing, station))
        detail = Picture(diagram, "".join(overlay))
        if not self.is_long:
            return [detail]
        return [Picture(Overview(flows, reading, room).draw(title, captioned=False)), detail]

    def _window(self, first: int) -> range:
        """The last level has no gate, so it never stands alone."""
        stop = first + LEVELS_AT_ONCE
        return range(first, stop if stop < len(self.levels) - 1 else len(self.levels))

    def _buttons(self, drawing: Drawing, station: Station, chosen: str) -> list[str]:
        at, width = station.position, drawing.column - 2
        areas = {self._paths[at]: (station.level_x, station.floor_y, station.bottom_y)}
        if at < drawing.gates:
            gate = station.gate_x, station.heading_y, station.stream_y - GRIP_RADIUS
            areas[self._risk_sets[at]] = gate
        return [
            f"<rect {svg.extent(Box(x - width / 2, top, width, bottom - top))} "
            f'fill="transparent" tabindex="0" role="button" aria-label="{svg.escape(name)}" '
            f'aria-pressed="{str(name == chosen).lower()}" data-key="{svg.escape(name)}" '
            f'data-set="highlight" data-to="{svg.escape(NOTHING if name == chosen else name)}"/>'
            for name, (x, top, bottom) in areas.items()
        ]

    def _grip(self, drawing: Drawing, station: Station) -> str:
        """A handle where the stream divides. Pulling it down lets more people through."""
        flow, event, at = drawing.flows[0], drawing.reading.event, station.position
        chance = flow.conditional(event)[at]
        if math.isnan(chance):
            return ""
        span = max(drawing.thickness * flow.reach[at], SHORTEST_DRAG)
        top, width = station.stream_y - GRIP_RADIUS, drawing.column - 2
        area = Box(station.gate_x - width / 2, top, width, station.floor_y - top)
        x, y = station.gate_x - GRIP_RADIUS, top + drawing.thickness * flow.reach[at + 1]
        knob = Box(x, y, 2 * GRIP_RADIUS, 2 * GRIP_RADIUS, WHITE, INK, 2, GRIP_RADIUS)
        return (
            f'<g tabindex="0" role="slider" aria-valuemin="0" aria-valuemax="1" '
            f'aria-valuenow="{chance:.4g}" data-key="gate {at + 1}" data-drag="gate {at + 1}" '
            f'aria-label="Stream at {svg.escape(gate_event(self.levels, at + 1, event))}" '
            f'data-span="{svg.px(span if event == "continue" else -span)}">'
            f'<rect {svg.extent(area)} fill="transparent"/>{svg.element(knob)}</g>'
        )
