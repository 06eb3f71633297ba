"""Probabilities row by row, with their intervals, and plotted along a covariate."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.equations import Equations, check_kind
from crm_nb.core.parallel import each
from crm_nb.design.columns import Source
from crm_nb.design.matrix import Matrix
from crm_nb.display import plots
from crm_nb.errors import CrmError
from crm_nb.levels import DOING, gate_name, values_phrase
from crm_nb.model.estimates import Uncertainty
from crm_nb.model.specification import Specification

TITLES = {
    "category": "Probability of ending at each level",
    "reach": "Probability of reaching each level",
    **{
        event: f"Probability of {doing} at each gate, among those who reach it"
        for event, doing in DOING.items()
    },
}


def point_probs(equations: Equations, matrix: Matrix, kind: str) -> Array:
    """Levels or gates x rows."""
    out = np.empty((equations.layout.gates + (kind not in DOING), matrix.rows))

    def work(part: slice) -> None:
        out[:, part] = equations.probs(equations.linear(matrix(part)), kind)

    list(each(work, equations.parts(matrix.rows)))
    return out


def interval_probs(
    equations: Equations, uncertainty: Uncertainty, matrix: Matrix, kind: str, confidence: float
) -> Array:
    """Estimate, error, lower and upper limit x rows x levels or gates."""
    layout, link, critical = equations.layout, equations.link, uncertainty.critical(confidence)
    out = np.empty((4, matrix.rows, layout.gates + (kind not in DOING)))
    roots = []  # without the zero columns that independent gates leave in the root
    for root in np.pad(uncertainty.root, ((0, 1), (0, 0)))[layout.index]:
        used = np.flatnonzero(root.any(axis=0))
        run = used[-1] - used[0] + 1 == len(used)
        roots.append((slice(used[0], used[-1] + 1) if run else used, root[:, used].T.copy()))

    def work(part: slice) -> None:
        x = matrix(part)
        eta = equations.linear(x)
        estimate, up, down = equations.probs(eta, kind), *_log_slopes(equations, eta)
        # `passed` is the delta-method error of log P(reach), in independent directions.
        passed = np.zeros((len(uncertainty.root.T), 0 if kind in DOING else x.shape[1]))
        variance, reached = np.zeros(estimate.shape), np.zeros(x.shape[1])
        for gate, (used, root) in enumerate(roots):
            error = root @ x
            own = np.einsum("ij,ij->j", error, error)
            if kind in DOING:
                variance[gate] = own
                continue
            shared = np.einsum("ij,ij->j", passed[used], error)
            stopping = down[gate] * (down[gate] * own - 2 * shared) if kind == "category" else 0
            variance[gate] = reached + stopping
            reached = variance[gate + 1] = reached + up[gate] * (up[gate] * own + 2 * shared)
            error *= up[gate]
            passed[used] += error
        error = np.sqrt(np.maximum(variance, 0))
        if kind in DOING:
            shift = critical * error * (1 if kind == "continue" else -1)
            limits = [equations.probs(eta + side * shift, kind) for side in (-1, 1)]
            values = [estimate, link.cdf(eta) * up * error, *limits]
        else:
            se = np.where(estimate == 0, 0, estimate * error)
            values = list(uncertainty.columns(estimate, se, confidence, "probability").values())
        for target, value in zip(out, values, strict=True):
            target[part] = value.T

    with np.errstate(all="ignore"):
        list(each(work, equations.parts(matrix.rows)))
    return out


def _log_slopes(equations: Equations, eta: Array) -> tuple[Array, Array]:
    """How fast log P(continue) rises with the linear predictor, and log P(stop) falls."""
    return equations.link.log_slope(eta), equations.link.mirror.log_slope(-eta)


def plot_along(
    spec: Specification,
    uncertainty: Uncertainty | None,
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
        grid = np.linspace(grid[0], grid[1], 121).tolist() if len(grid) == 2 else sorted(grid)
    at = design.check(at)
    held = {**design.typical(), **at}
    del held[name]
    matrix = design.read(Source({**held, name: grid}))
    one_axis = ax is not None and np.size(ax) == 1
    kinds = [check_kind(kind or "category")] if kind or one_axis else [spec.event, "category"]
    panels = []
    for each_kind in kinds:
        gates = [gate_name(levels, gate) for gate in range(1, len(levels))]
        if each_kind == "stop":
            gates = [f"Gate {gate} (at {level})" for gate, level in enumerate(levels[:-1], 1)]
        if uncertainty is None:
            lines = [point_probs(equations, matrix, each_kind)]
        else:
            table = interval_probs(equations, uncertainty, matrix, each_kind, confidence)
            lines = [table[row].T for row in (0, 2, 3)]
        title = TITLES[each_kind] + (f", with {confidence:.0%} intervals" if uncertainty else "")
        names = gates if each_kind in DOING else list(map(str, levels))
        panels.append(plots.Panel(title, names, lines))
    others = values_phrase(held) if len(held) < 7 else f"typical values of {len(held)} covariates"
    if at and len(held) >= 7:
        others = f"{values_phrase(at)}; the rest typical"
    ticks = [0, 1] if discrete and not variable.groups else grid
    return plots.curves(ticks, f"{name}\n(at {others})" if held else name, panels, discrete, ax)
