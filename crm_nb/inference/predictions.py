"""Predicted probabilities with intervals: for given rows, or averaged over the fitted people."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.probabilities import check_kind
from crm_nb.design.columns import Source
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.solution import Solution
from crm_nb.inference.averages import average, probabilities
from crm_nb.inference.grouped import (
    Change,
    Findings,
    Grouped,
    average_notes,
    crossed,
    outcome_quantities,
)
from crm_nb.inference.groups import read_groups, read_settings
from crm_nb.levels import DOING, KIND_PHRASES, values_phrase
from crm_nb.model.estimates import Estimates, check_confidence
from crm_nb.model.probabilities import interval_probs

MOST_DESCRIBED = 10_000  # more rows than this are shown by their labels alone


def predictions(
    fit: Fit,
    new: Any = None,
    kind: str = "category",
    confidence: float = 0.95,
    *,
    by: str | list[str] | None = None,
    at: Mapping[str, Any] | None = None,
) -> Estimates:
    """Probabilities with intervals inside [0, 1]: a row for each row of `new` and each level.

    "continue" and "stop" have a row for each gate instead. The frame's index repeats that of
    `new`, which by default is the fitted rows. With `by` or `at` in its place, the fitted people
    are averaged over, as in `marginal_effects`; `at={}` gives their overall average.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.predictions(f, {"conc": [250]}).to_frame()["lower"].round(3).tolist()
    [0.14, 0.14, 0.628]
    """
    solution, kind, confidence = solution_of(fit), check_kind(kind), check_confidence(confidence)
    if by is None and at is None:
        return _for_rows(
            solution, solution.problem.sample.frame() if new is None else new, kind, confidence
        )
    if new is not None:
        raise CrmError(
            "by= and at= average over the fitted people. Give them or new rows, not both."
        )
    groups, by_gate = read_groups(solution.problem, by), kind in DOING
    problem = replace(solution.problem, sample=groups.sample)
    held, settings = read_settings(problem.design, at)
    tables = [problem.people_with({**held, **setting}, not by_gate) for setting in settings]
    measures = [probabilities(solution, problem.matrix(table), kind) for table in tables]
    quantities = outcome_quantities(solution, kind)
    change = Change(None, "", average(solution, groups, measures, len(quantities.labels), by_gate))
    title, named = f"Average probability of {KIND_PHRASES[kind]}", crossed(groups, settings)
    notes = average_notes(solution, groups, held, by_gate)
    return Grouped(
        Findings(
            title, "Probability", named, quantities, [change], notes, confidence, "probability"
        )
    )


def _for_rows(solution: Solution, new: Any, kind: str, confidence: float) -> Estimates:
    spec, source = solution.specification, Source(new)
    table = interval_probs(
        spec.equations, solution.variance, spec.design.read(source), kind, confidence
    )
    _, rows, size = table.shape
    quantities = outcome_quantities(solution, kind)
    places, index = np.tile(np.arange(size, dtype=np.int16), rows), source.index.repeat(size)
    key = (
        places + 1 if kind in DOING else pd.Categorical.from_codes(places, list(spec.levels), True)
    )
    numbers = dict(zip(["estimate", "se", "lower", "upper"], table.reshape(4, -1), strict=True))
    words: dict[str, Any] = {"Row": index.to_flat_index(), quantities.heading: key}
    sections, legend = None, None
    if rows <= MOST_DESCRIBED:
        values = {name: source[name].tolist() for name in spec.design.variables}
        names = [values_phrase({name: values[name][row] for name in values}) for row in range(rows)]
        sections, labels = [name for name in names for _ in range(size)], quantities.labels * rows
        words, legend = {quantities.heading: labels}, (labels, sections)
    return Estimates(
        pd.DataFrame({quantities.column: key, **numbers}, index, copy=False),
        title=", ".join(filter(None, [f"Probability of {KIND_PHRASES[kind]}", spec.averaging])),
        heading="Probability",
        words=words,
        confidence=confidence,
        sections=sections,
        legend=legend,
        notes=[solution.variance.note],
    )
