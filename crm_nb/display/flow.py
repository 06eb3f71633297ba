"""The numbers that every view of one distribution is drawn from, and what a view picks out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from crm_nb.display.text import percent, short
from crm_nb.levels import (
    CATEGORY_HEADING,
    NOBODY_AT_RISK,
    Event,
    Levels,
    at_risk_sentence,
    conditional_meaning,
    path_sentence,
)

MOST_FACTORS = 8  # past this, a path starts from the probability of reaching its level


@dataclass(frozen=True)
class Flow:
    """Probabilities by gate and by level, as plain floats. Positions count from 0.

    >>> flow = Flow("", [0.6], [0.4], reach=[1, 0.6], category=[0.4, 0.6], counts=[40, 60])
    >>> flow.at_risk, flow.path(0), flow.path(1)
    ([100, 60], [0.4], [0.6])
    """

    name: str
    continuing: Sequence[float]
    stopping: Sequence[float]
    reach: Sequence[float]
    category: Sequence[float]
    counts: Sequence[int] = ()

    def conditional(self, event: Event) -> Sequence[float]:
        """Each gate's probability of the event."""
        return self.continuing if event == "continue" else self.stopping

    @cached_property
    def at_risk(self) -> list[int]:
        """How many people reach each level."""
        return list(accumulate(reversed(self.counts)))[::-1]

    def events(self, event: Event) -> Sequence[int]:
        """How many people have the event at each gate."""
        return self.at_risk[1:] if event == "continue" else self.counts[:-1]

    def path(self, level: int) -> list[float]:
        """The factors of a level's probability, up to the first gate that nobody reaches."""
        factors = [*self.continuing[:level], *self.stopping[level : level + 1]]
        return [factor for factor in factors if not math.isnan(factor)]

    def product(self, level: int) -> str:
        """A level's path written out as a product. A long one leaves out its middle."""
        factors, result = self.path(level), self.category[level]
        if len(factors) == 1:
            return short(result)
        terms = list(map(short, factors))
        if len(terms) > 2 * MOST_FACTORS:
            terms[2:-2] = ["…"]
        return f"{' × '.join(terms)} {equals(result, *factors)} {short(result)}"

    def describe(self, levels: Levels, event: Event, positions: Sequence[int]) -> list[str]:
        """The numbers at these levels and their gates, in sentences."""
        gates = [
            f"gate {at + 1} {self._chance(at, event)}" for at in positions if at + 1 < len(levels)
        ]
        shares = [f"{levels[at]} {percent(self.category[at])}" for at in positions]
        return [
            *([f"{self.name}:"] if self.name else []),
            f"{conditional_meaning(event, 'each').capitalize()}: {'; '.join(gates)}.",
            f"{CATEGORY_HEADING}: {'; '.join(shares)}.",
        ]

    def _chance(self, gate: int, event: Event) -> str:
        chance = self.conditional(event)[gate]
        words = NOBODY_AT_RISK if math.isnan(chance) else short(chance)
        if not self.counts:
            return words
        return f"{words} ({self.events(event)[gate]:,} of {self.at_risk[gate]:,})"


@dataclass(frozen=True)
class Reading:
    """How a diagram reads its flows: the event, and the position of a level or gate to pick out."""

    levels: Levels
    event: Event = "continue"
    level: int | None = None
    gate: int | None = None

    def event_at(self, gate: int) -> Event:
        """A highlighted path shows its own factors, whatever the event."""
        if self.level is None or gate > self.level:
            return self.event
        return "stop" if gate == self.level else "continue"

    def lights_stream(self, position: int) -> bool:
        """Whether the stream into this position is in colour."""
        if self.level is not None:
            return position <= self.level
        return self.gate is None or position >= self.gate

    def lights_gate(self, position: int) -> bool:
        return self.lights_stream(position) and self.gate in (None, position)

    def lights_level(self, position: int) -> bool:
        return self.lights_stream(position) and self.level in (None, position)

    def captions(self, flows: Sequence[Flow]) -> list[str]:
        """What is picked out, in words and numbers."""
        if self.level is not None:
            name = f"P({self.levels[self.level]})"
            products = [_named(flow, f"{name} = {flow.product(self.level)}") for flow in flows]
            return [path_sentence(self.levels, self.level), *products]
        if self.gate is not None:
            return [_named(flow, self._risk_set(flow, self.gate)) for flow in flows]
        return []

    def describe(self, title: str, flows: Sequence[Flow], positions: Sequence[int]) -> str:
        """A diagram's alt text."""
        lines = [f"Gate diagram: {title}." if title else "Gate diagram."]
        for flow in flows:
            lines += flow.describe(self.levels, self.event, positions)
        return "\n".join(lines + self.captions(flows))

    def _risk_set(self, flow: Flow, gate: int) -> str:
        at_risk, stop, go = map(
            percent, (flow.reach[gate], flow.category[gate], flow.reach[gate + 1])
        )
        if flow.counts:
            at_risk = f"{flow.at_risk[gate]:,} of {flow.at_risk[0]:,}"
            stop, go = f"{flow.counts[gate]:,}", f"{flow.at_risk[gate + 1]:,}"
        return at_risk_sentence(self.levels, gate + 1, at_risk, stop, go)


def equals(*values: float) -> str:
    """The sign to write when these values are shown to four decimals.

    >>> equals(0.6, 0.25), equals(1 / 3)
    ('=', '≈')
    """
    return "=" if all(math.isclose(x, round(x, 4), rel_tol=1e-11) for x in values) else "≈"


def _named(flow: Flow, sentence: str) -> str:
    return f"{flow.name}: {sentence}" if flow.name else sentence
