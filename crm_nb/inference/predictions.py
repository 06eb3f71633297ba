"""Predicted probabilities with intervals: for rows, along paths, or averaged over people."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.probabilities import check_kind
from crm_nb.design.columns import Source
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.solution import Solution
from crm_nb.inference import at_risk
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
from crm_nb.inference.paths import Paths, along, path_notes, profiles, read_paths
from crm_nb.inference.quantities import Quantities
from crm_nb.levels import DOING, kind_phrase, values_phrase
from crm_nb.model.estimates import Columns, Estimates, check_confidence
from crm_nb.model.probabilities import interval_probs

MOST_IN_SECTIONS = 500  # rows to predict for; past this, their covariate values are columns


def predictions(
    fit: Fit,
    new: Any = None,
    kind: str = "category",
    confidence: float = 0.95,
    *,
    by: str | list[str] | None = None,
    at: Mapping[str, Any] | None = None,
    path: Any = None,
) -> Estimates:
    """Probabilities with intervals inside [0, 1]: a row for each row of `new` and each level.

    "continue" and "stop" have a row for each gate instead. The frame's index repeats that of
    `new`, which by default is the fitted rows. With `by` or `at` in its place, the fitted people
    are averaged over, as in `marginal_effects`; `at={}` gives their overall average.

    `path` is a table of covariates that change: a row for each stretch of time, with the last
    period in Surv()'s stop column, or for other outcomes the last gate in a column "gate".
    For Surv(), "reach" is survival and "stop" the hazard, and `.plot()` draws their curves.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.predictions(f, {"conc": [250]}).to_frame()["lower"].round(3).tolist()
    [0.14, 0.14, 0.628]
    """
    solution, kind, confidence = solution_of(fit), check_kind(kind), check_confidence(confidence)
    check_one_source(new, by, at, path)
    if path is not None:
        paths = read_paths(solution, path)
        found = along_paths(solution, paths, kind, confidence)
        covered = paths.covered(len(fit.levels) - 1, kind).reshape(-1, 1)
        blanks = np.where(covered, 1, np.nan)
        return Grouped(found.mapped(lambda values: values.reshape(len(blanks), -1) * blanks))
    if by is not None or at is not None:
        return Grouped(averaged(solution, by, at, kind, confidence))
    rows = solution.problem.sample.frame() if new is None else new
    return _for_rows(solution, Source(rows), kind, confidence)


def check_one_source(new: Any, by: Any, at: Any, path: Any) -> None:
    if (new is not None) + (path is not None) + (by is not None or at is not None) > 1:
        raise CrmError(
            "by= and at= average over the fitted people. Give them, new rows or path=, not both."
        )


def averaged(solution: Solution, by: Any, at: Any, kind: str, confidence: float) -> Findings:
    groups, by_gate = read_groups(solution.problem, by), kind in DOING
    problem = replace(solution.problem, sample=groups.sample)
    held, settings = read_settings(problem.design, at)
    tables = [problem.people_with({**held, **setting}, not by_gate) for setting in settings]
    measures = [
        probabilities(solution, problem.matrix(table, not by_gate), kind) for table in tables
    ]
    quantities = outcome_quantities(solution, kind)
    change = Change(None, "", average(solution, groups, measures, len(quantities.labels), by_gate))
    return Findings(
        title=f"Average probability of {kind_phrase(groups.sample.levels, kind)}",
        heading="Probability",
        groups=crossed(groups, settings),
        quantities=quantities,
        changes=[change],
        notes=average_notes(solution, groups, held, by_gate, varied=list(settings[0])),
        confidence=confidence,
        scale="probability",
        at_risk=at_risk.in_groups(groups, kind),
    )


def along_paths(solution: Solution, paths: Paths, kind: str, confidence: float) -> Findings:
    described = path_notes(paths) if paths.paths[0].words else []
    return Findings(
        title=_title(solution, kind),
        heading="Probability",
        groups=[path.name for path in paths.paths],
        quantities=outcome_quantities(solution, kind),
        changes=[Change(None, "", along(solution, paths, kind))],
        notes=[*described, solution.variance.note],
        confidence=confidence,
        scale="probability",
        at_risk=at_risk.of_everyone(solution.problem.sample, kind),
    )


def _for_rows(solution: Solution, source: Source, kind: str, confidence: float) -> Estimates:
    spec, quantities = solution.specification, outcome_quantities(solution, kind)
    matrix, variables = spec.design.read(source), list(spec.design.variables)
    table = interval_probs(spec.equations, solution.variance, matrix, kind, confidence)
    _, rows, size = table.shape
    places = np.tile(np.arange(size, dtype=np.int16), rows)
    if kind not in DOING:
        levels = pd.Categorical.from_codes(np.arange(size), list(spec.levels), True)
        quantities = quantities._replace(keys=levels)
    numbers = dict(zip(["estimate", "se", "lower", "upper"], table.reshape(4, -1), strict=True))
    frame = pd.DataFrame(
        {**quantities.columns(places), **numbers}, source.index.repeat(size), copy=False
    )
    if rows > MOST_IN_SECTIONS:
        values = {name: source[name].array for name in variables}
        layout: dict[str, Any] = {"words": partial(_as_columns, values, quantities, rows)}
    else:
        layout = _in_sections(solution, profiles(source, variables), quantities)
    title, notes = _title(solution, kind), [solution.variance.note]
    return Estimates(
        frame, title=title, heading="Probability", confidence=confidence, notes=notes, **layout
    )


def _in_sections(solution: Solution, rows: list[Columns], quantities: Quantities) -> dict[str, Any]:
    """A section of the table, and a series in the plot, for each row's covariate values."""
    names = list(map(values_phrase, rows))
    sections = [name for name in names for _ in quantities.labels]
    labels, distinct = quantities.labels * len(rows), dict(zip(names, rows, strict=True))
    counts = at_risk.like_profiles(solution.problem, list(distinct.values()), quantities.kind)
    return {
        "words": {quantities.heading: labels},
        "sections": sections,
        "legend": (labels, sections),
        "gates": quantities.numbers(len(rows)),
        "curves": quantities.curves([(name, "") for name in names], True, counts),
    }


def _as_columns(values: Columns, quantities: Quantities, rows: int) -> Columns:
    size = len(quantities.labels)
    labels = pd.Categorical.from_codes(np.tile(np.arange(size), rows), quantities.labels)
    return {**{name: own.repeat(size) for name, own in values.items()}, quantities.heading: labels}


def _title(solution: Solution, kind: str) -> str:
    spec = solution.specification
    return ", ".join(
        filter(None, [f"Probability of {kind_phrase(spec.levels, kind)}", spec.averaging])
    )
