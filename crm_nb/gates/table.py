"""The table of one distribution's probabilities."""

import math

import numpy as np
import pandas as pd

from crm_nb.display.flow import Flow
from crm_nb.display.table import Grid, Table
from crm_nb.display.text import probability
from crm_nb.levels import Event, Levels, columns_sentence, conditional_heading, gate_index


def probability_table(flow: Flow, levels: Levels, event: Event) -> Table:
    """A row for each level, with the unrounded numbers behind it."""
    grid = probability_grid(flow, levels, event, range(len(levels)))
    columns = {
        "level": levels,
        "gate": pd.array([*gate_index(levels), None], dtype="Int64"),
        "continue": [*flow.continuing, np.nan],
        "stop": [*flow.stopping, np.nan],
        "reach": flow.reach,
        "category": flow.category,
    }
    people = {"at_risk": flow.at_risk, "count": flow.counts} if flow.counts else {}
    shown = pd.DataFrame(grid.rows, columns=grid.headers)
    return Table(pd.DataFrame(columns | people), title=grid.title, shown=shown, notes=grid.notes)


def probability_grid(flow: Flow, levels: Levels, event: Event, positions: range) -> Grid:
    """The rows of the levels at these positions, as text."""
    gates = [at for at in positions if at < len(levels) - 1]
    no_gate = [""] * (len(positions) - len(gates))
    chances = [flow.conditional(event)[at] for at in gates]
    columns = {"Level": [str(levels[at]) for at in positions]}
    if flow.counts:
        columns["People"] = [f"{flow.counts[at]:,}" for at in positions]
    columns["Gate"] = [str(at + 1) for at in gates] + no_gate
    if flow.counts:
        columns["At risk"] = [f"{flow.at_risk[at]:,}" for at in gates] + no_gate
    columns[conditional_heading(event)] = [*map(probability, chances), *no_gate]
    columns["P(reach)"] = [probability(flow.reach[at]) for at in positions]
    columns["P(end here)"] = [probability(flow.category[at]) for at in positions]
    notes = [columns_sentence(event)]
    if any(map(math.isnan, chances)):
        notes.append("A dash marks a gate where nobody is at risk.")
    title = f"Probabilities: {flow.name}" if flow.name else "Probabilities"
    return Grid(title, list(columns), list(zip(*columns.values(), strict=True)), notes)
