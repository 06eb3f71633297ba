"""The explorer of one distribution."""

import math
from dataclasses import replace
from itertools import groupby
from typing import Any

from crm_nb.errors import CrmError
from crm_nb.gates.gates import Gates
from crm_nb.gates.inputs import MOST_PEOPLE
from crm_nb.gates.table import probability_grid
from crm_nb.levels import DOING, NOBODY_AT_RISK, Event, gate_event
from crm_nb.widgets.controls import Control, Number, Slider
from crm_nb.widgets.explorers.base import Explorer, View
from crm_nb.widgets.explorers.focus import CLICK_HINT, Focus
from crm_nb.widgets.options import Select
from crm_nb.widgets.page import Columns, Content, Group, Hidden

USUAL_PEOPLE = 100  # shared among the count boxes, for a distribution that has no counts
EVEN_CHANCE = 0.5  # for a gate that opens without ever having had a probability
READINGS = {doing.capitalize(): event for event, doing in DOING.items()}


class GatesExplorer(Explorer):
    """Probabilities to drag and counts to edit. Whichever moved last defines the gates."""

    hint = f"Drag the stream at a gate. {CLICK_HINT} Tab, the arrow keys and Enter do the same."

    def __init__(self, gates: Gates) -> None:
        self._first, self._levels = gates, gates.levels
        self._focus = Focus(gates.levels)
        self._gate_names = [f"gate {gate}" for gate in range(1, len(gates.levels))]
        self._count_names = [f"count {level}" for level in gates.levels]
        super().__init__()

    def start(self) -> dict[str, Any]:
        self._event: Event = "continue"
        self._people = USUAL_PEOPLE
        self._counts: dict[str, int] = {}
        # Kept for gates that nobody reaches too, so that they come back as they were.
        self._chances = dict.fromkeys(self._gate_names, EVEN_CHANCE)
        self._adopt(self._first)
        return {"event": self._event} | self._focus.start() | self._sliders() | self._counts

    def changed(self, names: list[str]) -> None:
        given = dict(self.values)
        # Edits are taken in order, since a slider's meaning depends on the event before it.
        for kind, run in groupby(names, lambda name: name.partition(" ")[0]):
            edits = {name: given[name] for name in run}
            if kind == "event":
                self._read_as(edits["event"])
            elif kind == "gate":
                self._set_chances(edits)
            elif kind == "count":
                self._set_counts(edits)
        self.put(self._focus.follow(self.values, names))
        if self._is_empty:
            raise CrmError("Every count is 0. Put at least one person at some level.")

    def panel(self) -> list[Content]:
        shown = self._focus.positions(self.values)
        sliders = [self._slider(at) for at in range(len(self._gate_names))]
        boxes = [
            Number(name, f"People at {level}", whole=True, least=0, most=MOST_PEOPLE)
            for name, level in zip(self._count_names, self._levels, strict=True)
        ]
        before, inside, after = slice(shown.start), slice(shown.start, shown.stop), shown.stop
        counted = "Counts" if self.state.flow.counts else "Expected counts, rounded"
        return [
            Columns(Select("event", "Probability of", READINGS), *self._focus.panel()),
            Columns(*sliders[inside]),
            Group(Columns(*boxes[inside]), label=counted),
            Hidden(*sliders[before], *sliders[after:], *boxes[before], *boxes[after:]),
        ]

    def view(self, room: int) -> View:
        flow, event = self.state.flow, self._event
        unnamed = [replace(flow, name="")]
        pictures = self._focus.pictures(self.values, unnamed, event, room, flow.name, True)
        table = probability_grid(flow, self._levels, event, self._focus.positions(self.values))
        return View([*pictures, table])

    def _slider(self, position: int) -> Control:
        unreached = math.isnan(self.state.flow.continuing[position])
        return Slider(
            self._gate_names[position],
            gate_event(self._levels, position + 1, self._event),
            low=0,
            high=1,
            least=0,
            most=1,
            disabled=unreached,
            note=NOBODY_AT_RISK if unreached else "",
        )

    def _read_as(self, event: Event) -> None:
        if event != self._event:
            self._event = event
            self._chances = {name: 1 - chance for name, chance in self._chances.items()}
            self._remember_chances()
        self.put(self._sliders())

    def _set_chances(self, edits: dict[str, float]) -> None:
        self._chances |= edits
        build = Gates.from_continue_probs if self._event == "continue" else Gates.from_stop_probs
        self._adopt(build(self._chances.values(), self._levels))
        # A box whose number still stands keeps its spelling, since someone may be typing in it.
        stale = {name: p for name, p in self._sliders().items() if p != self.values[name]}
        self.put(stale | self._counts)

    def _set_counts(self, edits: dict[str, int]) -> None:
        self._counts |= edits
        self.values |= edits
        self._is_empty = not any(self._counts.values())
        if not self._is_empty:
            self._adopt(Gates.from_counts(list(self._counts.values()), self._levels))
            self.put(self._sliders())

    def _adopt(self, gates: Gates) -> None:
        self.state, self._is_empty = gates, False
        flow = gates.flow
        self._people = sum(flow.counts) or self._people
        counts = flow.counts or [round(share * self._people) for share in flow.category]
        self._counts = dict(zip(self._count_names, counts, strict=True))
        self._remember_chances()

    def _remember_chances(self) -> None:
        self._chances |= {name: p for name, p in self._sliders().items() if not math.isnan(p)}

    def _sliders(self) -> dict[str, float]:
        return dict(zip(self._gate_names, self.state.flow.conditional(self._event), strict=True))
