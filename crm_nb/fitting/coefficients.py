"""A fit's coefficients with their errors, and with Wald or profile-likelihood intervals."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, row_lengths
from crm_nb.core.likelihood import Objective
from crm_nb.core.newton import Optimum
from crm_nb.core.parameters import ParameterMap
from crm_nb.core.profile import profile_distance
from crm_nb.core.random_intercept import Integrated
from crm_nb.display.progress import with_progress
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.solution import Solution, solving
from crm_nb.model.estimates import Columns, Estimates, intervals
from crm_nb.model.listing import coefficient_curves, list_cells, list_parameters
from crm_nb.model.many_gates import NO_GATE


def cell_lengths(parameters: ParameterMap, root: Array) -> Array:
    """The errors that a root gives: gates x columns, and NaN where there is no parameter."""
    cells = parameters.coefficients(row_lengths(root))
    for column, basis in parameters.trends.items():
        cells[:, column] = row_lengths(basis @ root[np.flatnonzero(parameters.column_of == column)])
    return np.where(parameters.present, cells, np.nan)


def find_columns(problem: Problem, terms: str | Iterable[str]) -> list[int]:
    """The columns of some terms, or single columns by name."""
    names, columns = problem.design.columns, []
    for term in [terms] if isinstance(terms, str) else terms:
        found = [] if term in names else problem.formula.find_terms([term], "terms=")
        inside = np.isin(problem.design.term_of, found) | (np.array(names) == term)
        columns += np.flatnonzero(inside).tolist()
    return columns


def coefficient_table(
    solution: Solution,
    title: str,
    notes: list[str],
    confidence: float,
    columns: list[int] | None = None,
    profile: bool = False,
    sd: Columns | None = None,
) -> Estimates:
    """The frame goes gate by gate, and the display shows each parameter once, then any `sd`."""
    spec, variance = solution.specification, solution.variance
    cells, listing = list_cells(spec, columns), list_parameters(spec, columns)
    places = cells.gates, cells.columns
    errors = solution.variance.errors(partial(cell_lengths, solution.problem.parameters)).take(
        places
    )
    by_gate = intervals(variance, spec.coefficients[places], confidence, errors=errors)
    errors = variance.errors().take(listing.params)
    displayed = intervals(variance, spec.params[listing.params], confidence, errors=errors)
    if profile:
        each_cell = spec.parameters.predictors(
            cells.gates, np.eye(spec.parameters.width)[cells.columns]
        )
        wanted = np.vstack([each_cell, np.eye(spec.parameters.size)[listing.params]])
        distances = _profile_distances(solution, wanted, variance.critical(confidence))
        by_gate = _with_limits(by_gate, distances[:, : len(each_cell)])
        displayed = _with_limits(displayed, distances[:, len(each_cell) :])
    labels, sections = listing.labels, listing.sections
    if sd is not None:
        displayed = {name: np.append(values, sd[name]) for name, values in displayed.items()}
        labels = [*labels, f"SD between groups of {solution.problem.formula.group}"]
        sections = [*sections, "Random intercept"]
    event, *details = spec.coefficient_notes()
    return Estimates(
        pd.DataFrame({**cells.keys, **by_gate}),
        title=title,
        words={"Term": labels},
        confidence=confidence,
        sections=sections,
        legend=(labels, sections),
        notes=[event, *details, *notes, variance.note],
        displayed=displayed,
        gates=listing.gates if sd is None else np.append(listing.gates, NO_GATE),
        curves=coefficient_curves(spec, cells),
    )


def _profile_distances(solution: Solution, combinations: Array, critical: float) -> Array:
    """How far below and above its estimate each combination of the user's parameters can go."""
    problem = solution.problem
    distinct, back = np.unique(combinations, axis=0, return_inverse=True)
    directions = distinct @ solution.user_directions()[: distinct.shape[1]]
    distances, origin = np.full((2, len(distinct)), np.nan), solution.origin

    def both_sides(direction: Array, posed: Problem) -> Array:
        """In standard errors, which is the scale on which it must settle."""
        return np.array(
            [
                _distance(posed.objective(likelihood), origin, side * direction, critical)
                for side in (-1, 1)
            ]
        )

    with solving():
        likelihood, errors = problem.likelihood(), row_lengths(directions @ origin.factor.root())
        for place in with_progress(np.flatnonzero(distinct.any(axis=1)), "Profile intervals"):
            standard = directions[place] / errors[place]
            distances[:, place] = errors[place] * problem.settled(partial(both_sides, standard))
    return distances[:, back.ravel()]


def _distance(objective: Objective, origin: Optimum, direction: Array, critical: float) -> float:
    """A limit that only the ceiling on the SD has set is no limit."""
    distance = profile_distance(objective, origin, direction, critical)
    return np.inf if isinstance(objective, Integrated) and objective.held_back else distance


def _with_limits(numbers: Columns, distances: Array) -> Columns:
    estimate = numbers["estimate"]
    limits = {"lower": estimate - distances[0], "upper": estimate + distances[1]}
    return {"estimate": estimate, "se": numbers["se"], **limits}
