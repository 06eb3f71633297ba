"""Average effects of a covariate, on each level or gate, and split by the gate where they arise.

A derivative is a difference over a tiny step, so numbers and groups share one calculation, and
the step passes through every term that uses the covariate. Jacobians are analytic.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from threading import local
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.core.gate_parts import gate_parts
from crm_nb.core.parallel import chunks
from crm_nb.core.probabilities import check_kind
from crm_nb.design.derivatives import either_side
from crm_nb.design.factors import Data
from crm_nb.design.matrix import Matrix
from crm_nb.design.variables import Variable
from crm_nb.display.progress import with_progress
from crm_nb.errors import CrmError, listing, show
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.solution import Solution
from crm_nb.gates.inputs import level_values
from crm_nb.inference.averages import Averages, Measure, average, probabilities, solver_columns
from crm_nb.inference.grouped import (
    Change,
    Decomposition,
    Findings,
    Grouped,
    Quantities,
    average_notes,
    crossed,
    outcome_quantities,
)
from crm_nb.inference.groups import read_groups, read_settings
from crm_nb.levels import DOING, gate_name, kind_phrase, values_phrase
from crm_nb.model.contrasts import ends
from crm_nb.model.estimates import check_confidence

QUANTITIES_AT_ONCE, STEPS_AT_ONCE = 500, 24
GLANCE = 500  # rows


class _Step(NamedTuple):
    term: str
    words: str
    name: str
    ends: tuple[Any, Any] | None  # None for a derivative


class _Sides(NamedTuple):
    before: Matrix
    after: Matrix
    width: Array


def marginal_effects(
    fit: Fit,
    variable: str | Iterable[str] | None = None,
    *,
    between: tuple[Any, Any] | None = None,
    at: Mapping[str, Any] | None = None,
    by: str | list[str] | None = None,
    kind: str = "category",
    confidence: float = 0.95,
) -> Grouped:
    """The average change in each level's probability, over the fitted people with their weights.

    For a number it is per unit. Groups are set against the first, and 1 against 0. `between`
    compares two values instead. By default, every covariate is covered. `at` fixes covariates for
    everyone, at one value or at each of a list. `by` averages within the groups of any column.
    `kind` may also be "reach", or "continue" or "stop" among those who reached each gate.

    >>> import crm_nb as crm
    >>> men = crm.datasets.load("nls_young_men")
    >>> f = crm.fit("attainment ~ father_years + black", men, event="continue", weights="weight")
    >>> crm.marginal_effects(f, "father_years").to_frame()["estimate"].round(4).tolist()
    [-0.0238, -0.0297, 0.0105, 0.0431]
    """
    solution, by_gate = solution_of(fit), check_kind(kind) in DOING
    design, confidence = solution.problem.design, check_confidence(confidence)
    names = design.predictors if variable is None else variable
    names = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not names:
        raise CrmError("There is no covariate to take the effect of. Name one in the formula.")
    groups, (held, settings) = read_groups(solution.problem, by), read_settings(design, at)
    problem, quantities = (
        replace(solution.problem, sample=groups.sample),
        outcome_quantities(solution, kind),
    )
    steps, changes = [step for name in names for step in _steps(design.variable(name), between)], []
    size, cells = len(quantities.labels), len(groups.values) * len(settings)
    batches = chunks(len(steps), min(max(QUANTITIES_AT_ONCE // (size * cells), 1), STEPS_AT_ONCE))
    effects = [_Effects(solution, problem, {**held, **setting}, kind) for setting in settings]
    for batch in with_progress(batches, "Averaging effects"):
        measures = [each.measure(step) for step in steps[batch] for each in effects]
        averages = average(solution, groups, measures, size, by_gate)
        for place, step in enumerate(steps[batch]):
            own = _select(averages, (len(groups.values), len(steps[batch]), -1), place)
            changes.append(Change(step.term, step.words, own))
    title = f"Average change in the probability of {kind_phrase(fit.levels, kind)}"
    varied = [*settings[0], *(step.name for step in steps if step.ends and len(names) == 1)]
    notes, named = average_notes(solution, groups, held, by_gate, varied), crossed(groups, settings)
    return Grouped(Findings(title, "Change", named, quantities, changes, notes, confidence))


def decompose(
    fit: Fit,
    variable: str,
    values: Iterable[float] | Mapping[Any, float] | None = None,
    *,
    between: tuple[Any, Any] | None = None,
    at: Mapping[str, Any] | None = None,
    by: str | list[str] | None = None,
    confidence: float = 0.95,
) -> Decomposition:
    """How much of a covariate's average effect on the mean outcome arises at each gate.

    `values` gives each level a number, such as years of schooling; numeric levels are their own.
    A part is the share reaching the gate, times the change in its probability, times the gain
    from passing it. The last row is the total. Other options are as in `marginal_effects`.

    >>> import crm_nb as crm
    >>> men = crm.datasets.load("nls_young_men")
    >>> f = crm.fit("attainment ~ father_years + black", men, event="continue")
    >>> parts = crm.decompose(f, "father_years", values=[10, 12, 14, 17])
    >>> parts.to_frame()["estimate"].round(2).tolist()
    [0.1, 0.13, 0.05, 0.28]
    """
    solution, levels, confidence = solution_of(fit), fit.levels, check_confidence(confidence)
    design, worth = solution.problem.design, level_values(levels, values)
    step, *others = _steps(design.variable(variable), between)
    if others:
        known = listing(design.variables[variable].groups or ())
        raise CrmError(f"{variable} has the groups {known}. Choose two with between=(from, to).")
    groups, (held, settings) = read_groups(solution.problem, by), read_settings(design, at)
    problem = replace(solution.problem, sample=groups.sample)
    sides = [_sides(problem, step, {**held, **setting}, True) for setting in settings]
    measures = [_by_gate(solution, both, worth) for both in sides]
    change = Change(step.term, "", average(solution, groups, measures, len(levels), False))
    gates = range(1, len(levels))
    labels = [*(gate_name(levels, gate) for gate in gates), "Total"]
    quantities = Quantities("gate", pd.array([*gates, None], "Int64"), "Arising at", labels)
    scoring = values_phrase(dict(zip(map(str, levels), worth.tolist(), strict=True)))
    varied = [*settings[0], *([step.name] if step.ends else [])]
    notes = [f"Levels count as: {scoring}.", *average_notes(solution, groups, held, False, varied)]
    title, named = (
        f"Average change in the mean outcome, by gate: {step.words}",
        crossed(groups, settings),
    )
    return Decomposition(Findings(title, "Change", named, quantities, [change], notes, confidence))


def _steps(variable: Variable, between: Any) -> list[_Step]:
    name = variable.name
    if between is None and not variable.groups and not variable.binary:
        return [_Step(name, f"per unit of {name}", name, None)]
    if between is not None and not isinstance(between, tuple | list):
        raise CrmError(f"between= takes two values of {name}, as (from, to); got {show(between)}.")
    groups, steps = variable.groups or (0, 1), []
    for pair in [between] if between is not None else [(groups[0], other) for other in groups[1:]]:
        old, new = ends(variable, pair, None)
        was, now = (value if variable.groups else show(value) for value in (old, new))
        term = name if between is None and len(groups) == 2 else f"{name}: {now} vs {was}"
        steps.append(
            _Step(term, f"{values_phrase({name: new})} rather than {was}", name, (old, new))
        )
    return steps


def _sides(problem: Problem, step: _Step, held: Mapping[str, Any], everywhere: bool) -> _Sides:
    if step.ends is not None:
        tables = (problem.people_with({**held, step.name: end}, everywhere) for end in step.ends)
        before, after = (problem.matrix(table, everywhere) for table in tables)
        return _Sides(before, after, np.broadcast_to(1.0, before.rows))
    data = problem.people_with(held, everywhere)
    below, above, width = either_side(problem.design, data, step.name)
    before, after = (
        problem.matrix({**data, step.name: side}, everywhere) for side in (below, above)
    )
    return _Sides(before, after, width)


class _Effects:
    """Measures of change at one setting. Covariates that enter linearly share their first side."""

    def __init__(self, solution: Solution, problem: Problem, held: Mapping[str, Any], kind: str):
        self._solution, self._problem, self._held, self._kind = solution, problem, held, kind
        self._everywhere, self._latest = kind not in DOING, local()

    def measure(self, step: _Step) -> Measure:
        if step.ends is None and self._problem.design.is_linear_in(step.name):
            return self._slope(step.name)
        sides = _sides(self._problem, step, self._held, self._everywhere)
        before, after = (probabilities(self._solution, matrix, self._kind) for matrix in sides[:2])

        def measure(rows: Any, weights: Array | None) -> tuple[Array, Array | None]:
            width = sides.width[rows]
            per_unit = None if weights is None else weights / width
            (old, old_gradient), (new, gradient) = before(rows, per_unit), after(rows, per_unit)
            return (new - old) / width, None if gradient is None else gradient - old_gradient

        return measure

    def _slope(self, name: str) -> Measure:
        data, matrix = self._start
        step = _best_step(self._solution, data, name)
        moved = self._problem.matrix(
            {**data, name: np.add(data[name], step, dtype=float)}, self._everywhere
        )
        after = probabilities(self._solution, moved, self._kind)

        def measure(rows: Any, weights: Array | None) -> tuple[Array, Array | None]:
            if getattr(self._latest, "rows", None) is not rows:
                before = probabilities(self._solution, matrix, self._kind)
                self._latest.rows, self._latest.result = rows, before(rows, weights)
            (old, old_gradient), (new, gradient) = self._latest.result, after(rows, weights)
            return (new - old) / step, None if gradient is None else (
                gradient - old_gradient
            ) / step

        return measure

    @cached_property
    def _start(self) -> tuple[Data, Matrix]:
        data = self._problem.people_with(self._held, self._everywhere)
        return data, self._problem.matrix(data, self._everywhere)


def _best_step(solution: Solution, data: Data, name: str) -> float:
    """For a one-sided difference in a covariate that enters linearly, where any step is allowed.

    Rounding and curvature balance when linear predictors move by sqrt(epsilon x their terms' size).
    """
    spec, stride = solution.specification, len(data[name]) // GLANCE + 1
    few = {column: values[::stride] for column, values in data.items()}
    values = few[name].astype(float)
    trial = np.fmax.reduce(np.abs(values), initial=0) or 1.0
    tables = few, {**few, name: values + trial}
    start, end = (
        spec.equations.chain(spec.design.matrix(table, len(values)), slice(None), missing=0)
        for table in tables
    )
    counted = ~spec.parameters.closed
    move = np.abs(end.eta[counted] - start.eta[counted]).max()
    size = np.median((np.abs(spec.equations.coef) @ np.abs(start.x)).max(axis=0))
    nudge = np.sqrt(np.finfo(float).eps * (1 + size))
    return float(2 ** np.ceil(np.log2(trial * nudge / max(move, nudge))))  # so it adds exactly


def _select(averages: Averages, shape: tuple[int, int, int], place: int) -> Averages:
    """One step's, out of groups x steps x the rest."""
    rows = np.arange(averages.estimate.size).reshape(shape)[:, place].ravel()
    return averages.mapped(lambda values: values[rows])


def _by_gate(solution: Solution, sides: _Sides, worth: Array) -> Measure:
    """Either order of the two sides adds up to the total exactly; their mean favours neither."""

    def measure(rows: Any, weights: Array | None) -> tuple[Array, Array | None]:
        chains = [solution.specification.equations.chain(matrix, rows) for matrix in sides[:2]]
        xs, twice = [solver_columns(solution, chain) for chain in chains], 2 * sides.width[rows]
        per_unit = (0 if weights is None else weights) / twice
        forth = gate_parts(chains[0], chains[1], per_unit, worth, *xs)
        back = gate_parts(chains[1], chains[0], per_unit, worth, *xs[::-1])
        parts, gradient = (
            np.concatenate([one - other, (one - other).sum(axis=0, keepdims=True)])
            for one, other in zip(forth, back, strict=True)
        )
        return parts / twice, gradient

    return measure
