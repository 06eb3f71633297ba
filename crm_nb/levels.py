"""The order of levels, the event, and all wording about gates."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crm_nb.errors import CrmError, listing, show, unknown

Event = Literal["continue", "stop"]
Levels = tuple[Hashable, ...]

MAX_LEVELS = 500
DOING = {"continue": "continuing", "stop": "stopping"}
OPPOSITE: dict[Event, Event] = {"continue": "stop", "stop": "continue"}
CATEGORY_MEANING = "share of everyone who ends at the level"
CATEGORY_HEADING = "Share of everyone ending at each level"
REACH_HEADING = "Share of everyone reaching each level"
NOBODY_AT_RISK = "nobody at risk"
EVERY_GATE = "every gate"
COMMON_HEADING = "Common to the gates"
KIND_PHRASES = {
    "category": "ending at each level",
    "reach": "reaching each level",
    **{event: f"{doing} at each gate, among those who reach it" for event, doing in DOING.items()},
}
PERIOD_PHRASES = {
    "category": "the event falling in each period",
    "reach": "no event yet (survival)",
    "continue": "passing each period, among those at risk",
    "stop": "the event in each period, among those at risk (hazard)",
}


def check_event(event: object) -> Event:
    """The event whose probability the coefficients describe. It has no default."""
    if event == "continue":
        return "continue"
    if event == "stop":
        return "stop"
    problem = "Say which event the coefficients describe"
    if event is not None:
        problem = f"There is no event {show(event)}"
    raise CrmError(
        f"{problem}. Books and packages differ, and the two have opposite signs:\n"
        '  event="continue" models P(beyond this level | reached this level)\n'
        '  event="stop"     models P(stop at this level | reached this level)\n'
        "A logit of 1 means a 0.73 chance of continuing in the first, and 0.27 in the second."
    )


def check_levels(levels: Iterable[Hashable] | None, count: int | None = None) -> Levels:
    """Distinct labels from lowest to highest, `count` of them. Unnamed ones are A, B, C."""
    if isinstance(levels, str | AbstractSet) or not isinstance(levels, Iterable | None):
        raise CrmError(f"levels must be a list, from lowest to highest; got {levels!r}.")
    given = None if levels is None else tuple(plain(level) for level in levels)
    size = count if count is not None else len(given or ())
    if size < 2:
        raise CrmError(f"An outcome needs at least 2 levels to have a gate; got {size}.")
    if size > MAX_LEVELS:
        raise CrmError(
            f"There are {size:,} levels, and the limit is {MAX_LEVELS}. Merge neighbouring levels."
        )
    if given is None:
        return tuple(_letters(position) for position in range(size))
    if len(given) != size:
        raise CrmError(
            f"The numbers describe {size} levels ({size - 1} gates), but levels has {len(given)}: "
            f"{listing(given)}. Give one label for each level."
        )
    if any(not isinstance(level, Hashable) or pd.isna(level) is True for level in given):
        raise CrmError(f"Each level must be a text or a number; got {listing(given)}.")
    if len(set(given)) < size or len({str(level) for level in given}) < size:
        raise CrmError(f"levels repeats a label: {listing(given)}. Give each level its own.")
    return given


def plain(label: Hashable) -> Hashable:
    """A NumPy scalar as its Python value, so that labels print the same everywhere."""
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def fold(label: object) -> str:
    """What is left of a label without letter case, stray spaces and a trailing ".0"."""
    text = label if isinstance(label, str) else show(label)
    return re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(text.split()).casefold())


def match_labels(known: Sequence[Hashable], labels: Iterable[Hashable]) -> list[int]:
    """Each label's position, or -1. Case and spaces are ignored where that is unambiguous."""
    exact = {label: position for position, label in enumerate(known)}
    loose: dict[str, int] = {}
    for position, label in enumerate(known):
        loose[fold(label)] = -1 if fold(label) in loose else position
    return [exact[label] if label in exact else loose.get(fold(label), -1) for label in labels]


def find_level(levels: Levels, label: Hashable) -> int:
    """The position of the level with this label."""
    position = match_labels(levels, [label])[0] if isinstance(label, Hashable) else -1
    if position < 0:
        raise unknown("level", label, levels)
    return position


def find_gate(levels: Levels, gate: object) -> int:
    """The position, from 0, of the gate with this number."""
    if isinstance(gate, bool) or not isinstance(gate, Integral) or not 0 < int(gate) < len(levels):
        raise unknown("gate", gate, range(1, len(levels)))
    return int(gate) - 1


def gate_index(levels: Levels) -> pd.Index:
    """Gate numbers, as the index of a Series or the columns of a DataFrame."""
    return pd.RangeIndex(1, len(levels), name="gate")


def are_periods(levels: Levels) -> bool:
    """Are these the levels of time to an event, such as 61, 62, 63, "after 63"?"""
    return isinstance(levels[0], int) and levels[-1] == f"after {levels[0] + len(levels) - 2}"


def gate_numbers(levels: Levels) -> NDArray[np.integer]:
    """What each gate is called: its period, or else its own number."""
    first = int(str(levels[0])) if are_periods(levels) else 1
    return first + np.arange(len(levels) - 1)


def gate_unit(levels: Levels) -> str:
    return "Period" if are_periods(levels) else "Gate"


def band_name(levels: Levels, band: slice) -> str:
    """A run of gates: "Periods 1 to 5"."""
    first, last = gate_numbers(levels)[band][[0, -1]]
    unit = gate_unit(levels)
    return f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"


def period_name(levels: Levels, gate: int) -> str:
    """A period by its own number, which late entry sets apart from its gate's."""
    period = levels[gate - 1]
    return f"Period {period}" if period == gate else f"Period {period} (gate {gate})"


def gate_name(levels: Levels, gate: int) -> str:
    """A gate in a few words: "Gate 3 (beyond bachelor)"."""
    if are_periods(levels):
        return period_name(levels, gate)
    return f"Gate {gate} (beyond {levels[gate - 1]})"


def gate_title(levels: Levels, gate: int, event: Event) -> str:
    """As `gate_name`, for either event: "Gate 3 (at bachelor)" when it is stopping."""
    if event == "continue" or are_periods(levels):
        return gate_name(levels, gate)
    return f"Gate {gate} (at {levels[gate - 1]})"


def neutral_gate_title(levels: Levels, gate: int) -> str:
    """True of both events: "Gate 2, among those who reached secondary"."""
    if are_periods(levels):
        return period_name(levels, gate)
    return f"Gate {gate}, {risk_set(levels, gate)}"


def gate_label(levels: Levels, gate: int, event: Event = "continue") -> str:
    """A gate in full: "Gate 2: beyond secondary, among those who reached secondary"."""
    if are_periods(levels):
        return period_name(levels, gate)
    move = "beyond" if event == "continue" else "stopping at"
    return f"Gate {gate}: {move} {levels[gate - 1]}, {risk_set(levels, gate)}"


def risk_set(levels: Levels, gate: int) -> str:
    """Who faces a gate: "among those who reached secondary"."""
    if are_periods(levels):
        return "among those at risk"
    return "among everyone" if gate == 1 else f"among those who reached {levels[gate - 1]}"


def event_phrase(levels: Levels, gate: int, event: Event) -> str:
    """The event at a gate: "continuing beyond secondary" or "stopping at secondary"."""
    if are_periods(levels):
        return f"{DOING[event]} {'past' if event == 'continue' else 'in'} period {levels[gate - 1]}"
    return f"{DOING[event]} {'beyond' if event == 'continue' else 'at'} {levels[gate - 1]}"


def gate_event(levels: Levels, gate: int, event: Event) -> str:
    """A gate with its event: "Gate 2: continuing beyond secondary"."""
    return f"Gate {gate}: {event_phrase(levels, gate, event)}"


def kind_phrase(levels: Levels, kind: str) -> str:
    """What follows "Probability of"."""
    return (PERIOD_PHRASES if are_periods(levels) else KIND_PHRASES)[kind]


def conditional_meaning(event: Event, which: str = "the") -> str:
    """What a gate's probability is. `which` is "the" or "each"."""
    return f"probability of {DOING[event]}, among those who reach {which} gate"


def conditional_heading(event: Event) -> str:
    """The heading of a column of gate probabilities."""
    return f"P({event} | reach)"


def columns_sentence(event: Event, others: str = "the last two columns are") -> str:
    """What the columns of a table of probabilities are out of."""
    doing = DOING[event].capitalize()
    return f"{doing} is among those who reach the level; {others} out of everyone."


def ratios_sentence(event: Event) -> str:
    """What the odds ratio, gate probability ratio and category probability ratio compare."""
    return (
        f"The first two ratios are for {DOING[event]}, among those who reach the gate. The third "
        "is for ending at the level, out of everyone."
    )


def path_sentence(levels: Levels, position: int) -> str:
    """The way to a level: "To end at C: continue at gates 1 and 2, then stop at gate 3."."""
    passed = {1: "gate 1", 2: "gates 1 and 2"}.get(position, f"gates 1 to {position}")
    moves = [f"continue at {passed}"] if position else []
    if position < len(levels) - 1:
        moves.append(f"stop at gate {position + 1}")
    return f"To end at {levels[position]}: {', then '.join(moves)}."


def at_risk_sentence(levels: Levels, gate: int, at_risk: str, stop: str, go: str) -> str:
    """Who faces a gate, how many they are, and how many stop and go on."""
    who = risk_set(levels, gate).removeprefix("among ")
    if are_periods(levels):
        who = f"those who reached period {levels[gate - 1]}"
    return f"At risk at gate {gate}: {who}, {at_risk} ({stop} stop, {go} continue)."


def last_level_sentence(levels: Levels) -> str:
    """Why the last level's path is different."""
    return f"The last level, {levels[-1]}, has no gate and no stopping factor."


def event_sentence(event: Event, link: str) -> str:
    """What a table of coefficients describes."""
    return (
        f"Coefficients are on the {link} scale, for {DOING[event]} at a gate among those who "
        f"reached it. Positive values go with more {DOING[event]}."
    )


def values_phrase(values: Mapping[str, object]) -> str:
    """Covariate values for a title: "age = 30, sex = Female"."""
    return ", ".join(
        f"{name} = {value:.10g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in values.items()
    )


def gates_phrase(gates: Iterable[int]) -> str:
    """Some gates by number: "gate 2" or "gates 2, 3"."""
    numbers = list(gates)
    return f"gate{'s' if numbers[1:] else ''} {listing(numbers)}"


def every_gate_sentence(change: str, times: str, measure: str, event: Event, where: str) -> str:
    """A ratio that gates share. `where` is EVERY_GATE or a `gates_phrase`."""
    return (
        f"At {where}, among those who reach it, {change} goes with {times} times the {measure} of "
        f"{DOING[event]}."
    )


def _letters(position: int) -> str:
    before, last = divmod(position, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
