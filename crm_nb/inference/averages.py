"""Averages over the fitted people, group by group, with their variance.

An average moves with the parameters. Under a survey design it also moves with who was sampled:
a row's influence is its share of its group's weight x its distance from the group's average.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.core.leverage import Mix
from crm_nb.core.parallel import each
from crm_nb.core.probabilities import Chain
from crm_nb.core.sandwich import with_averages
from crm_nb.core.variance import Variance
from crm_nb.design.matrix import Matrix
from crm_nb.errors import CrmError
from crm_nb.fitting.solution import Solution, solving
from crm_nb.inference.groups import Groups

MOST_AVERAGES = 5_000

# From rows and perhaps their weights: quantities x rows, and the gradient of the weighted sums.
Measure = Callable[[Any, Array | None], tuple[Array, Array | None]]


class Averages(NamedTuple):
    estimate: Array  # (groups x measures) x quantities
    variance: Variance  # of the same, in one row
    mix: Array | None = None  # the variance from who is in each group, if `variance` lacks it

    def mapped(self, linear: Callable[[Array], Array]) -> "Averages":
        """For a sum of quantities `mix` is an upper bound, which is close as they move together."""
        mix = None if self.mix is None else np.square(linear(np.sqrt(self.mix)[:, None])).ravel()
        return Averages(linear(self.estimate.reshape(-1, 1)), self.variance.mapped(linear), mix)


def solver_columns(solution: Solution, chain: Chain) -> Array:
    """For `Chain.gradient`. Little cancels in the solver's coordinates."""
    return chain.with_nodes(solution.problem.coordinates.apply(chain.x))


def probabilities(solution: Solution, matrix: Matrix, kind: str) -> Measure:
    """A gap can only be at a gate that a row did not face, where its weight is 0."""

    def measure(rows: Any, weights: Array | None) -> tuple[Array, Array | None]:
        chain = solution.specification.equations.chain(matrix, rows, missing=0)
        if weights is None:
            return chain.probs(kind), None
        return chain.probs(kind), chain.gradient(kind, weights, solver_columns(solution, chain))

    return measure


def average(
    solution: Solution, groups: Groups, measures: Sequence[Measure], size: int, by_gate: bool
) -> Averages:
    """Each measure gives `size` quantities. `by_gate` averages each over that gate's risk set."""
    sample, equations = groups.sample, solution.specification.equations
    shape = (len(groups.values), len(measures), size)
    if (count := int(np.prod(shape))) > MOST_AVERAGES:
        raise CrmError(
            f"That is {count:,} averages, and the limit is {MOST_AVERAGES:,}. Ask for fewer groups."
        )
    row_weights = sample.row_weights if by_gate else sample.person_weights
    solver = solution.problem.coordinates.parameters
    solver = solver if equations.sd is None else solver.with_common_column()

    mixing = groups.codes is not None and sample.survey is None

    def weights_of(rows: Any) -> Array:
        if not by_gate:
            return row_weights[rows]
        return sample.spells.take(rows).at_risk(np.arange(size)[:, None]) * row_weights[rows]

    def work(piece: tuple[int, Any]) -> list[Any]:
        weights = weights_of(piece[1])
        results = [measure(piece[1], weights) for measure in measures]
        sums = [np.einsum("...j,...j->...", values, weights) for values, _ in results]
        gradients = solver.fold(np.array([gradient for _, gradient in results]))
        squares = [(values * values * weights).sum(axis=-1) for values, _ in results if mixing]
        return [piece[0], weights.sum(axis=-1), sums, gradients, squares or 0]

    totals, estimate, moments = np.zeros((shape[0], 1, size)), np.zeros(shape), np.zeros(shape)
    jacobian: Array = np.zeros((*shape, solver.size))
    with solving():
        pieces = list(_pieces(groups, row_weights, equations.parts))
        for group, weight, sums, gradients, squares in each(work, pieces):
            totals[group] += weight
            estimate[group] += sums
            moments[group] += squares
            jacobian[group] += gradients
        nobody = np.broadcast_to(totals == 0, shape)
        totals[totals == 0] = np.inf
        estimate, jacobian = estimate / totals, (jacobian / totals[..., None]).reshape(count, -1)

        def influence(rows: Index) -> Array:
            group = np.zeros(len(rows), int) if groups.codes is None else groups.codes[rows]
            values = np.array([measure(rows, None)[0] for measure in measures])
            own = (values - np.moveaxis(estimate[group], 0, -1)) * weights_of(rows)
            spread = np.zeros((*shape, len(rows)))
            spread[group, :, :, np.arange(len(rows))] = np.moveaxis(own, -1, 0) / totals[group]
            return spread.reshape(count, -1)

        estimated = jacobian[:, : solution.problem.size]  # a given SD has no error
        variance = _variance(solution, groups, estimated, influence)
    if nobody.any():
        variance = variance.mapped(lambda root: np.where(nobody.reshape(-1, 1), np.nan, root))
    mix = (np.maximum(moments / totals - estimate**2, 0) / totals).ravel() if mixing else None
    return Averages(np.where(nobody, np.nan, estimate).reshape(-1, size), variance, mix)


def _pieces(
    groups: Groups, weights: Array, parts: Callable[[int], list[slice]]
) -> Iterable[tuple[int, Any]]:
    """Each group's rows that have any weight, a cache-sized piece at a time."""
    if groups.codes is None and weights.all():
        return [(0, part) for part in parts(len(weights))]
    rows = np.flatnonzero(weights)
    codes = np.zeros(len(rows), np.int16) if groups.codes is None else groups.codes[rows]
    ends = np.cumsum(np.bincount(codes))
    members = np.split(rows[np.argsort(codes.astype(np.int16), kind="stable")], ends[:-1])
    return [(g, own[part]) for g, own in enumerate(members) if len(own) for part in parts(len(own))]


def _variance(
    solution: Solution, groups: Groups, jacobian: Array, influence: Callable[[Index], Array]
) -> Variance:
    sample, usual = groups.sample, solution.solver_variance
    if sample.survey is None:
        return usual.of(jacobian)
    if sample.replicates is not None and (scale := sample.survey.replicate_scale):
        changes, parts = sample.replicates - 1, solution.specification.equations.parts(len(sample))
        rows = np.arange(len(sample))
        moves = sum(each(lambda part: influence(rows[part]) @ changes[part], parts))
        mix = Mix(jacobian @ usual.root, np.sqrt(scale) * moves)
        leverage = usual.leverage and usual.leverage.of_averages(jacobian, mix)
        return replace(usual, root=mix.parameters + mix.people, leverage=leverage)
    problem = replace(solution.problem, sample=sample)
    design = sample.units(), solution.assessment.correction
    objective = problem.unpenalised(problem.likelihood())
    found = with_averages(objective, solution.optimum, *design, jacobian, influence)
    return replace(found, df=usual.df, note=usual.note)
