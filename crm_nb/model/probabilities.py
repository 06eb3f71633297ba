"""Probabilities row by row, with their intervals, and plotted along a covariate."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.parallel import each, for_each
from crm_nb.core.probabilities import Chain, Equations, check_kind
from crm_nb.core.variance import Errors, Variance
from crm_nb.design.columns import Source
from crm_nb.design.matrix import Matrix
from crm_nb.display import plots
from crm_nb.errors import CrmError
from crm_nb.levels import (
    DOING,
    Levels,
    are_periods,
    check_event,
    gate_title,
    kind_phrase,
    values_phrase,
)
from crm_nb.model.estimates import check_confidence, confidence_phrase, intervals
from crm_nb.model.specification import Specification

CURVE_POINTS = 121
MOST_NAMED = 6  # covariate values under an axis


def outcome_names(levels: Levels, kind: str) -> list[str]:
    """The levels or gates that a kind of probability runs over."""
    if kind == "reach" and are_periods(levels):
        return [f"start of {levels[0]}", *(f"after {period}" for period in levels[:-1])]
    if kind not in DOING:
        return list(map(str, levels))
    return [gate_title(levels, gate, check_event(kind)) for gate in range(1, len(levels))]


def point_probs(equations: Equations, matrix: Matrix, kind: str) -> Array:
    """Levels or gates x rows."""
    out = _room_for(equations.parameters.gates + (kind not in DOING), matrix.rows)

    def work(part: slice) -> None:
        out[:, part] = equations.chain(matrix, part).probs(kind)

    for_each(work, equations.parts(matrix.rows))
    return out


def reach_given(equations: Equations, matrix: Matrix, intercepts: Array) -> Array:
    """Levels x rows, given each row's random intercept."""
    given = replace(equations, sd=None)

    def work(part: slice) -> Array:
        chain = given.chain(matrix, part)
        return Chain(given, chain.x, chain.eta + intercepts[part]).probs("reach")

    return np.hstack(list(each(work, given.parts(matrix.rows))))


def interval_probs(
    equations: Equations, variance: Variance, matrix: Matrix, kind: str, confidence: float
) -> Array:
    """Estimate, error, lower and upper limit x rows x levels or gates.

    `variance` is of the user's parameters. A gate's interval is made on the link's scale.
    """
    link, confidence = equations.link, check_confidence(confidence)
    out = _room_for(4, matrix.rows, equations.parameters.gates + (kind not in DOING))
    by_root: dict[int, tuple[Array, Callable[[Array], Iterator[Array]]]] = {}

    def work(part: slice) -> None:
        chain = equations.chain(matrix, part)

        def lengths(root: Array) -> Array:
            if id(root) not in by_root:
                by_root[id(root)] = root, _predictor_errors(equations, root)  # held, to keep its id
            return chain.errors(kind, by_root[id(root)][1])

        estimate, errors = chain.probs(kind), variance.errors(lengths)
        if kind in DOING:
            curve, sign = (link.cdf, 1) if kind == "continue" else (link.mirror.cdf, -1)
            linear, half = sign * chain.linear(), errors.half_width(confidence)
            values = [
                estimate,
                chain.density() * errors.se,
                curve(linear - half),
                curve(linear + half),
            ]
        else:
            se, corrected = (np.where(estimate == 0, 0, estimate * e) for e in errors[:2])
            errors = Errors(se, corrected, errors.df)
            values = list(intervals(variance, estimate, confidence, "probability", errors).values())
        for target, value in zip(out, values, strict=True):
            target[part] = value.T

    with np.errstate(all="ignore"):
        for_each(work, equations.parts(matrix.rows))
    return out


def _room_for(*shape: int) -> Array:
    try:
        return np.empty(shape)
    except MemoryError:
        raise CrmError(
            f"These predictions take {8e-9 * math.prod(shape):,.1f} GB, which is more memory than "
            "there is. Predict some rows at a time, or average them with crm.predictions(by=)."
        ) from None


def _predictor_errors(equations: Equations, root: Array) -> Callable[[Array], Iterator[Array]]:
    """For `Chain.errors`. Independent gates need only one direction each."""
    parameters = equations.full_parameters
    if equations.sd is not None:  # the SD is the same for either event, unlike the coefficients
        root = np.vstack([equations.sign * root[:-1], root[-1:]])
    roots = [parameters.at_gate(gate, root).T for gate in range(parameters.gates)]
    used = np.array([own.any(axis=1) for own in roots])
    if equations.sd is not None or used.sum(axis=0).max() > 1:
        return lambda x: (np.dot(own, x) for own in roots)
    return partial(_separate_errors, [own[mask] for own, mask in zip(roots, used, strict=True)])


def _separate_errors(roots: list[Array], x: Array) -> Iterator[Array]:
    for gate, root in enumerate(roots):
        error, directions = np.dot(root, x), np.zeros((len(roots), x.shape[1]))
        directions[gate] = np.sqrt(np.einsum("ij,ij->j", error, error))
        yield directions


def plot_along(
    spec: Specification,
    variance: Variance | None,
    name: str,
    values: Iterable[Any] | None,
    at: Mapping[str, Any] | None,
    kind: str | None,
    confidence: float,
    ax: Any,
) -> Any:
    design, equations, levels = spec.design, spec.equations, spec.levels
    variable = design.variable(name)
    discrete = bool(variable.groups or (variable.binary and values is None))
    if values is None:
        ranged = (-3, 3) if variable.low is None else (variable.low, variable.high)
        values = variable.groups or ([0, 1] if discrete else ranged)
    grid = [variable.check(value) for value in values] if isinstance(values, Iterable) else []
    if len(grid) < 2:
        raise CrmError(f"Give at least two values of {name} to plot along, such as (0, 10).")
    if not discrete:
        grid = (
            np.linspace(grid[0], grid[1], CURVE_POINTS).tolist() if len(grid) == 2 else sorted(grid)
        )
    at = design.check(at)
    held = {**design.typical(), **at}
    del held[name]
    matrix = design.read(Source({**held, name: grid}))
    one_axis = ax is not None and np.size(ax) == 1
    overall = "reach" if are_periods(levels) else "category"
    kinds = [check_kind(kind or overall)] if kind or one_axis else [spec.event, overall]
    panels = []
    for each_kind in kinds:
        title = f"Probability of {kind_phrase(levels, each_kind)}"
        title += f", {spec.averaging}" if spec.averaging else ""
        if variance is None:
            lines = [point_probs(equations, matrix, each_kind)]
        else:
            table = interval_probs(equations, variance, matrix, each_kind, confidence)
            lines = [table[row].T for row in (0, 2, 3)]
            title += f", with {confidence_phrase(confidence)} intervals"
        panels.append(plots.Panel(title, outcome_names(levels, each_kind), lines))
    others = values_phrase(held)
    if len(held) > MOST_NAMED:
        typical = f"typical values of {len(held)} covariates"
        others = f"{values_phrase(at)}; the rest typical" if at else typical
    ticks = [0, 1] if discrete and not variable.groups else grid
    return plots.curves(ticks, f"{name}\n(at {others})" if held else name, panels, discrete, ax)
