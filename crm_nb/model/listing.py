"""The rows of a table of coefficients: by gate for a frame, and each parameter once on display."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Index, Mask
from crm_nb.levels import COMMON_HEADING, gate_label, gate_numbers, gate_title, gates_phrase
from crm_nb.model.curves import Curves, term_curves
from crm_nb.model.many_gates import NO_GATE, has_many_gates
from crm_nb.model.specification import Specification


class Cells(NamedTuple):
    """Gate by gate, with a common coefficient repeated."""

    gates: Index
    columns: Index
    keys: dict[str, Any]


class Listing(NamedTuple):
    params: Index
    labels: list[str]
    sections: list[str]
    gates: Index  # for a GateTable


def list_cells(spec: Specification, columns: Iterable[int] | None = None) -> Cells:
    gates, picked = np.nonzero(~np.isnan(spec.coefficients) & _wanted(spec, columns))
    terms = [spec.design.columns[column] for column in picked.tolist()]
    return Cells(gates, picked, {"term": terms, "gate": gates + 1})


def coefficient_curves(spec: Specification, cells: Cells) -> Curves | None:
    parameters = spec.parameters
    shapes = np.select([parameters.common, parameters.trended], ["common", "trend"], "free")
    by_term = dict(zip(spec.design.columns, shapes.tolist(), strict=True))
    return term_curves(spec.levels, cells.keys["term"], cells.gates, by_term, "plain")


def list_parameters(spec: Specification, columns: Iterable[int] | None = None) -> Listing:
    """Where only intercepts differ by gate, they come last under one heading."""
    parameters, names = spec.parameters, spec.design.columns
    only_intercepts = parameters.width > 1 and not parameters.free[1:].any()
    only_intercepts |= parameters.width == 1 and parameters.gates > 1
    parts = {column: iter(["constant", *t.names[1:]]) for column, t in spec.trends.items()}
    intercept_label = gate_title if has_many_gates(spec.levels) else gate_label
    wanted, rows = _wanted(spec, columns), []
    places = zip(parameters.gate_of.tolist(), parameters.column_of.tolist(), strict=True)
    for param, (gate, column) in enumerate(places):
        if column in parts:
            heading = f"{names[column]}, as a trend in {spec.trends[column].text}"
            rank, label = 2, next(parts[column])
        elif gate < 0:
            rank, label, heading = 1, names[column], COMMON_HEADING
            if not parameters.constant[column]:
                gates = np.flatnonzero(parameters.present[:, column]) + 1
                label += f" ({gates_phrase(gates.tolist())})"
        elif only_intercepts:
            rank, label, heading = (
                3,
                intercept_label(spec.levels, gate + 1, spec.event),
                "Intercepts",
            )
        else:
            rank, label, heading = 0, names[column], gate_label(spec.levels, gate + 1, spec.event)
        if wanted[column]:
            rows.append((rank, param, label, heading))
    rows.sort()
    params = np.array([row[1] for row in rows], int)
    own = parameters.gate_of[params]
    numbers = np.where(own < 0, NO_GATE, gate_numbers(spec.levels)[own])
    return Listing(params, [row[2] for row in rows], [row[3] for row in rows], numbers)


def _wanted(spec: Specification, columns: Iterable[int] | None) -> Mask:
    every = np.arange(spec.parameters.width)
    return np.isin(every, every if columns is None else list(columns))
