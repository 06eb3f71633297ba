"""Draw a sample: people run through the gates, and estimates gather around the truth."""

from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, tail_sums
from crm_nb.display import svg
from crm_nb.display.drawing import Drawing
from crm_nb.display.flow import Reading
from crm_nb.display.histograms import Estimated, histograms
from crm_nb.display.overview import MOST_DETAILED_LEVELS
from crm_nb.display.table import Grid
from crm_nb.display.text import UNDEFINED, probability
from crm_nb.errors import CrmError
from crm_nb.gates.gates import Gates
from crm_nb.levels import gate_event
from crm_nb.widgets.actions import Button
from crm_nb.widgets.controls import Slider
from crm_nb.widgets.explorers.base import Explorer, Picture, View
from crm_nb.widgets.explorers.gates import READINGS, USUAL_PEOPLE
from crm_nb.widgets.options import Select
from crm_nb.widgets.page import Columns, Content, Row

SEED = 0  # a stored notebook then shows the same first sample everywhere
MANY_SAMPLES = 100
MOST_PEOPLE = 1_000_000
SLIDER_PEOPLE = (10, 1000)
MOST_RUNNERS = 100  # dots in the animation; in a larger sample each stands for several people
RUNNER_SPEED = 350  # pixels a second
STARTING_SECONDS = 1.2  # from the first runner's start to the last one's


class SampleExplorer(Explorer):
    """`state` is the latest sample, and `samples` has the counts of all, a row for each."""

    draws_ahead = False  # a new size draws a sample

    def __init__(self, truth: Gates) -> None:
        if len(truth.levels) > MOST_DETAILED_LEVELS:
            raise CrmError(
                f"Sampling draws every gate, so it takes up to {MOST_DETAILED_LEVELS} levels; "
                f"these gates have {len(truth.levels)}. Merge neighbouring levels."
            )
        self._truth = truth
        self._draws = 0  # never reset, so that every draw's runners are new to the browser
        super().__init__()

    def start(self) -> dict[str, Any]:
        self._rng = np.random.default_rng(SEED)
        people = min(sum(self._truth.flow.counts), MOST_PEOPLE) or USUAL_PEOPLE
        self._begin(people)
        return {"people": people, "event": "continue"}

    def changed(self, names: list[str]) -> None:
        if self.values["people"] != self._people:
            self._begin(self.values["people"])

    def panel(self) -> list[Content]:
        low, high = SLIDER_PEOPLE
        size = Slider(
            "people",
            "People in each sample",
            low=low,
            high=high,
            whole=True,
            least=1,
            most=MOST_PEOPLE,
            note="A new size starts the collection afresh.",
        )
        one = Button("draw", "Draw a sample", lambda: self._sample(1), primary=True, repeat=True)
        many = Button(
            "draw many", f"Draw {MANY_SAMPLES}", lambda: self._sample(MANY_SAMPLES), repeat=True
        )
        return [Row(one, many), Columns(size, Select("event", "Probability of", READINGS))]

    def view(self, room: int) -> View:
        levels, event = self._truth.levels, self.values["event"]
        drawing = Drawing([self.state.flow], Reading(levels, event), room)
        diagram = drawing.draw(f"Sample {len(self.samples):,}")
        reached = tail_sums(self.samples.T)
        events = reached[1:] if event == "continue" else self.samples.T[:-1]
        estimates = events / np.where(reached[:-1] > 0, reached[:-1], np.nan)
        gates = [
            Estimated(gate_event(levels, at + 1, event), truth, estimates[at])
            for at, truth in enumerate(self._truth.flow.conditional(event))
        ]
        gathered = Picture(histograms(gates, diagram.width))
        return View(
            [Picture(diagram, self._runners(drawing)), gathered, self._grid(gates, reached)]
        )

    def _begin(self, people: int) -> None:
        self._people = people
        self.samples = np.zeros((0, len(self._truth.levels)), int)
        self._sample(1)

    def _sample(self, times: int) -> None:
        shares = np.array(self._truth.flow.category)
        counts = self._rng.multinomial(self._people, shares / shares.sum(), times)
        self.samples = np.vstack([self.samples, counts])
        self.state = Gates.from_counts(counts[-1], self._truth.levels)
        self._draws += 1

    def _grid(self, gates: list[Estimated], reached: Array) -> Grid:
        rows = []
        for at, gate in enumerate(gates):
            known = gate.known()
            mean = probability(known.mean()) if len(known) else UNDEFINED
            spread = probability(known.std(ddof=1)) if len(known) > 1 else UNDEFINED
            truth, at_risk = probability(gate.truth), f"{reached[at].mean():,.1f}"
            rows.append([str(at + 1), truth, at_risk, mean, spread])
        notes = [
            f"Nobody reached gate {at + 1} in {missed:,} of them, which gave no estimate there."
            for at, gate in enumerate(gates)
            if (missed := len(gate.estimates) - len(gate.known()))
        ]
        headers = ["Gate", "Truth", "Mean at risk", "Mean estimate", "SD of estimates"]
        drawn = "1 sample" if len(self.samples) == 1 else f"{len(self.samples):,} samples"
        return Grid(f"Over {drawn} of {self._people:,}", headers, rows, notes)

    def _runners(self, drawing: Drawing) -> str:
        """Dots that keep to their lanes: the lower in the stream, the sooner someone stops."""
        count = min(self._people, MOST_RUNNERS)
        reach, dots = np.array(self.state.flow.reach), []
        starts = np.random.default_rng(self._draws).uniform(0, STARTING_SECONDS, count)
        for runner, start in enumerate(starts):
            above = (runner + 0.5) / count
            level = int((reach > above).sum()) - 1
            course = drawing.course(level, above)
            last = course[-1]
            length = sum(stretch.end - stretch.x for stretch in course) + last.floor - last.y
            timing = f"{length / RUNNER_SPEED:.2f}s linear {start:.2f}s"
            path = "".join(map(svg.path, course))
            dots.append(
                f"""<circle r="3" style="offset-path:path('{path}');animation:crm-run {timing}"/>"""
            )
        return f'<g class="crm-runners" data-key="draw {self._draws}">{"".join(dots)}</g>'
