"""What an explorer shows, as pure functions of its state."""

import math
from dataclasses import dataclass
from typing import Any

from crm_nb.display.diagram import Diagram
from crm_nb.display.table import Grid
from crm_nb.display.text import number
from crm_nb.gates.gates import Gates
from crm_nb.levels import DOING, Event


@dataclass(frozen=True)
class View:
    """A diagram and its table.

    >>> "0.7500" in gates_view(Gates.from_counts([1, 3]), "continue").html(live=True)
    True
    """

    diagram: Diagram
    table: Grid
    table_first: bool = False

    def html(self, live: bool) -> str:
        """Inline SVG while live, so that it never blinks; otherwise an image."""
        parts = [f"<div>{self.diagram.to_html(inline=live)}</div>", self.table.html()]
        return "".join(reversed(parts) if self.table_first else parts)


def gates_view(gates: Gates, event: Event, **highlight: Any) -> View:
    """One distribution. `highlight` is a level or a gate, as in `Gates.diagram`.

    >>> gates_view(Gates.from_counts([1, 3]), "stop").table.rows[0][-3:]
    ('0.2500', '1.0000', '0.2500')
    """
    return View(gates.diagram(event=event, **highlight), gates._grid(event))


def contrast_view(before: Gates, after: Gates, event: Event, link: str) -> View:
    """Two profiles on one scale, under the three ratios that are easily mistaken for each other.

    >>> before, after = Gates.from_stop_probs([1 / 2]), Gates.from_stop_probs([2 / 3])
    >>> contrast_view(before, after, "stop", "logit").table.rows[0]
    ['A', '1', '2.0000', '1.3333', '1.3333']
    """
    old, new = before._flow(), after._flow()
    other = "stop" if event == "continue" else "continue"
    rows = []
    for position, level in enumerate(before.levels):
        at_gate = ["", "", ""]
        if position < len(old.continuing):
            chance, against = (
                _ratio(new.conditional(kind)[position], old.conditional(kind)[position])
                for kind in (event, other)
            )
            at_gate = [str(position + 1), number(_ratio(chance, against), 0), number(chance, 0)]
        shares = old.category[position], new.category[position]
        rows.append([str(level), *at_gate, number(_ratio(shares[1], shares[0]), 0)])
    headers = ["Level", "Gate", "Odds ratio", "Gate probability ratio"]
    headers.append("Category probability ratio")
    notes = [
        f"The first two ratios are for {DOING[event]}, among those who reach the gate. The third "
        "is for ending at the level, out of everyone."
    ]
    if link != "logit":
        notes.append(f"With the {link} link, the odds ratio changes with the starting values.")
    groups = {f"From: {before.title}": before, f"To: {after.title}": after}
    table = Grid("Ratios, to ÷ from", headers, rows, notes)
    return View(before.diagram(event=event, compare=groups), table, table_first=True)


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.inf if top else math.nan
