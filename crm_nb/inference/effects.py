"""Average effects of a covariate, on each level and gate by gate.

A derivative is a difference over a tiny step, so numbers and groups share one calculation, and
the step passes through every term that uses the covariate. Jacobians are analytic.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, reach_probs
from crm_nb.core.basis import Basis
from crm_nb.core.equations import Equations
from crm_nb.core.parallel import total
from crm_nb.design.derivatives import either_side
from crm_nb.design.factors import Data
from crm_nb.display import plots
from crm_nb.errors import CrmError, listing, show
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.results import Fit, check_fit
from crm_nb.levels import gate_name, values_phrase
from crm_nb.model.contrasts import ends
from crm_nb.model.estimates import Columns, Estimates


class _Change(NamedTuple):
    term: str
    words: str
    before: Data
    after: Data
    weights: Array  # each row's share, over its step for a derivative


class _Side(NamedTuple):
    """Some rows, before or after the change."""

    x: Array
    passing: Array
    slope: Array  # of log P(continue)
    reach: Array


_Measure = Callable[[_Side, _Side, Array], list[Array]]


def marginal_effects(
    fit: Fit,
    variable: str | Iterable[str] | None = None,
    *,
    between: tuple[Any, Any] | None = None,
    at: Mapping[str, Any] | None = None,
    confidence: float = 0.95,
) -> Estimates:
    """The average change in each level's probability, over the fitted people with their weights.

    For a number it is per unit. Groups are set against the first, and 1 against 0. `between`
    compares two values instead, and `at` fixes covariates for everyone. By default, every
    covariate is covered.

    >>> import crm_nb as crm
    >>> men = crm.datasets.load("nls_young_men")
    >>> f = crm.fit("attainment ~ father_years + black", men, event="continue", weights="weight")
    >>> crm.marginal_effects(f, "father_years").to_frame()["estimate"].round(4).tolist()
    [-0.0238, -0.0297, 0.0105, 0.0431]
    """
    problem, levels = check_fit(fit), fit.levels
    names = problem.design.variables if variable is None else variable
    names = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not names:
        raise CrmError("There is no covariate to take the effect of. Name one in the formula.")
    terms, words, parts = [], [], []
    for name in names:
        for change in _changes(problem, name, between, at):
            reach, jacobian = _average(fit, change, _reach_difference)
            parts.append([-np.diff(sums, axis=0, append=0) for sums in (reach, jacobian)])
            terms += [change.term] * len(levels)
            words += [change.words] * len(levels)
    estimate, jacobian = map(np.concatenate, zip(*parts, strict=True))
    numbers = _with_intervals(fit, estimate, jacobian, confidence)
    labels = [str(level) for level in levels] * len(parts)
    return Estimates(
        pd.DataFrame({"term": terms, "level": list(levels) * len(parts), **numbers}),
        title="Average change in the probability of ending at each level",
        heading="Change",
        words={"Level": labels},
        confidence=confidence,
        sections=words,
        legend=(labels, words),
        notes=_notes(fit, at),
    )


class Decomposition(Estimates):
    def plot(self, ax: Any = None) -> Any:
        """The gates' parts laid end to end, and their total. Returns the axes."""
        return plots.waterfall(self._caption, self._words["Arising at"], self._limits, ax)


def decompose(
    fit: Fit,
    variable: str,
    values: Iterable[float] | Mapping[Any, float] | None = None,
    *,
    between: tuple[Any, Any] | None = None,
    at: Mapping[str, Any] | None = None,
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
    problem, levels = check_fit(fit), fit.levels
    worth = _level_values(levels, values)
    change, *others = _changes(problem, variable, between, at)
    if others:
        groups = listing(problem.design.variables[variable].groups or ())
        raise CrmError(f"{variable} has the groups {groups}. Choose two with between=(from, to).")

    def measure(before: _Side, after: _Side, weights: Array) -> list[Array]:
        # Either order of the two sides adds up to the total exactly; their mean favours neither.
        forth, back = _parts(before, after, weights, worth), _parts(after, before, weights, worth)
        return [(one - other) / 2 for one, other in zip(forth, back, strict=True)]

    estimate, jacobian = (
        np.concatenate([sums, sums.sum(axis=0, keepdims=True)])
        for sums in _average(fit, change, measure)
    )
    numbers = _with_intervals(fit, estimate, jacobian, confidence)
    gates = range(1, len(levels))
    scoring = values_phrase(dict(zip(map(str, levels), worth.tolist(), strict=True)))
    return Decomposition(
        pd.DataFrame({"term": change.term, "gate": pd.array([*gates, None], "Int64"), **numbers}),
        title=f"Average change in the mean outcome, by gate: {change.words}",
        heading="Change",
        words={"Arising at": [*(gate_name(levels, gate) for gate in gates), "Total"]},
        confidence=confidence,
        notes=[f"Levels count as: {scoring}.", *_notes(fit, at)],
    )


def _changes(problem: Problem, name: Any, between: Any, at: Any) -> Iterable[_Change]:
    design, sample = problem.design, problem.sample
    variable, held = design.variable(name), design.check(at)
    if between is None and not variable.groups and not variable.binary:
        data = problem.people_with(held)
        down, up, width = either_side(design, data, name)
        weights = sample.shares / width
        yield _Change(
            name, f"per unit of {name}", {**data, name: down}, {**data, name: up}, weights
        )
        return
    if between is not None and not isinstance(between, tuple | list):
        raise CrmError(f"between= takes two values of {name}, as (from, to); got {show(between)}.")
    groups = variable.groups or (0, 1)
    for pair in [between] if between is not None else [(groups[0], other) for other in groups[1:]]:
        old, new = ends(variable, pair, None)
        words = f"{values_phrase({name: new})} rather than {old if variable.groups else show(old)}"
        before, after = (problem.people_with({**held, name: value}) for value in (old, new))
        figures = [value if variable.groups else show(value) for value in (new, old)]
        plain = between is None and len(groups) == 2
        term = name if plain else f"{name}: {figures[0]} vs {figures[1]}"
        yield _Change(term, words, before, after, sample.shares)


def _average(fit: Fit, change: _Change, measure: _Measure) -> tuple[Array, Array]:
    """The measure, and its Jacobian in the solver's coordinates, where little cancels."""
    equations, basis, rows = fit.specification.equations, fit._problem.basis, len(change.weights)
    matrices = [
        fit.specification.design.checked_matrix(d, rows) for d in (change.before, change.after)
    ]

    def work(part: slice) -> list[Array]:
        before, after = (_side(equations, basis, matrix(part)) for matrix in matrices)
        return measure(before, after, change.weights[part])

    value, gradient = total(work, equations.parts(rows))
    return value, basis.layout.fold(gradient[..., np.argsort(basis.layout.order)])


def _with_intervals(fit: Fit, estimate: Array, jacobian: Array, confidence: float) -> Columns:
    uncertainty = replace(fit._uncertainty, root=fit._spread[1])
    return uncertainty.columns(estimate, uncertainty.se(jacobian), confidence)


def _side(equations: Equations, basis: Basis, x: Array) -> _Side:
    eta = equations.linear(x)
    passing = equations.link.cdf(eta)
    slope = 1 - passing if equations.link.name == "logit" else equations.link.log_slope(eta)
    return _Side(basis.apply(x), passing, slope, reach_probs(passing))


def _reach_difference(before: _Side, after: _Side, weights: Array) -> list[Array]:
    gates = len(before.passing)
    gradient = np.zeros((gates + 1, gates, len(before.x)))
    for side, signed in ((after, weights), (before, -weights)):
        for gate, slope in enumerate(side.slope * signed):
            gradient[gate + 1 :, gate] += (side.reach[gate + 1 :] * slope) @ side.x.T
    return [(after.reach - before.reach) @ weights, gradient]


def _parts(start: _Side, end: _Side, weights: Array, worth: Array) -> list[Array]:
    """Reach under `start`, times the change at the gate, times the gain under `end`."""
    gates = len(start.passing)
    gain = np.diff(worth)[:, None] * np.ones_like(weights)
    for gate in range(gates - 2, -1, -1):
        gain[gate] += end.passing[gate + 1] * gain[gate + 1]
    reach = start.reach[:-1] * weights
    carried = reach * (end.passing - start.passing)
    parts = carried * gain
    gradient = np.zeros((gates, gates, len(start.x)))
    for gate in range(gates):
        # A gate moves the parts from its own onwards through reach, and those up to it by gain.
        onwards = parts[gate:] * start.slope[gate]
        onwards[0] = -reach[gate] * gain[gate] * start.passing[gate] * start.slope[gate]
        gradient[gate:, gate] += onwards @ start.x.T
        earlier = np.vstack([carried[:gate], reach[gate]])
        earlier *= end.passing[gate] * end.slope[gate] * gain[gate]
        gradient[: gate + 1, gate] += earlier @ end.x.T
        carried[:gate] *= end.passing[gate]
    return [parts.sum(axis=1), gradient]


def _level_values(levels: tuple[Any, ...], values: Any) -> Array:
    try:
        if hasattr(values, "items"):
            values = [values[level] for level in levels]
        worth = np.array(levels if values is None else values, float)
    except (KeyError, TypeError, ValueError):
        worth = np.zeros(0)
    if worth.shape != (len(levels),) or not np.isfinite(worth).all():
        raise CrmError(f"Give values= one number for each level, in order: {listing(levels)}.")
    return worth


def _notes(fit: Fit, at: Any) -> list[str]:
    weighted = ", with their weights" if "weights" in fit._problem.roles else ""
    held = f", at {values_phrase(at)}" if at is not None and len(at) else ""
    average = f"Averaged over the {fit.n:,} fitted people{weighted}{held}."
    return [f"{average} These are associations.", fit._uncertainty.note]
