"""Probabilities for someone whose covariates change from gate to gate."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.core.probabilities import Chain
from crm_nb.design.columns import Source, distinct, read_numbers
from crm_nb.design.matrix import Matrix
from crm_nb.errors import CrmError, show
from crm_nb.fitting.roles import fractional
from crm_nb.fitting.solution import Solution
from crm_nb.inference.averages import MOST_AVERAGES, Averages
from crm_nb.levels import DOING, gate_numbers, gate_unit, plain, values_phrase

MOST_SPELT_OUT = 4  # values of one covariate, in a path's description


class Path(NamedTuple):
    """Someone who has reached the first of `gates`, and the matrix's row for each of those."""

    name: Mapping[str, Any]
    gates: slice
    rows: Index
    words: str = ""


class Paths(NamedTuple):
    matrix: Matrix
    paths: list[Path]

    def covered(self, gates: int, kind: str) -> Any:
        """Paths x levels or gates: which probabilities each path says anything about."""
        covered = np.zeros((len(self.paths), gates + (kind not in DOING)), bool)
        for row, path in zip(covered, self.paths, strict=True):
            one_more = kind == "reach" or path.gates.stop == gates
            row[path.gates.start : path.gates.stop + one_more] = True
        return covered


def fixed_paths(solution: Solution, new: Any) -> Paths:
    """Each row of a table, with the same values at every gate."""
    design, gates, source = solution.problem.design, solution.problem.parameters.gates, Source(new)
    _check_count(len(source.index), gates)
    matrix, names = design.read(source), profiles(source, list(design.variables))
    every = slice(0, gates)
    return Paths(matrix, [Path(name, every, np.full(gates, row)) for row, name in enumerate(names)])


def profiles(source: Source, names: list[str]) -> list[dict[str, Any]]:
    values = {name: source[name].tolist() for name in names}
    return [{name: values[name][row] for name in names} for row in range(len(source.index))]


def read_paths(solution: Solution, table: Any) -> Paths:
    """A row for each stretch of gates, in the columns that the fit had its times and ids in."""
    problem, source = solution.problem, Source(table)
    survival, roles = problem.formula.survival, problem.sample.account.roles
    stop_name = "gate" if survival is None else survival.stop
    if stop_name not in source:
        raise CrmError(
            f"path= needs a column {show(stop_name)}, with the last "
            f"{gate_unit(problem.sample.levels).lower()} in which each row's values hold."
        )
    stop, start = _gates_passed(solution, source, stop_name), None
    if survival is not None and survival.start is not None and survival.start in source:
        start = _gates_passed(solution, source, survival.start)
    id_name = next((name for name in (roles.get("id"), "path") if name and name in source), None)
    owner = np.zeros(len(stop), int)
    names: list[dict[str, Any]] = [{}]
    if id_name is not None:
        owner, labels = distinct(source[id_name])
        source.refuse_rows(owner < 0, source[id_name].array, "A path lacks its name", "Give one.")
        names = [{str(id_name): plain(label)} for label in labels]
    _check_count(len(names), problem.parameters.gates)
    matrix, paths = problem.design.read(source), []
    for code in np.unique(owner):
        rows = np.flatnonzero(owner == code)
        rows = rows[np.argsort(stop[rows], kind="stable")]
        edges = np.r_[0 if start is None else start[rows[0]], stop[rows]]
        broken = np.diff(edges) <= 0
        if start is not None:
            broken |= start[rows] != edges[:-1]
        if broken.any():
            raise CrmError(
                f"A path has a gap, an overlap or no length at {source.row(rows[broken.argmax()])}"
                ". Begin each row where the last one stopped. For several paths, name each in a "
                f"column {show(roles.get('id', 'path'))}."
            )
        words = _describe(solution, source, rows, edges)
        gates = slice(int(edges[0]), int(edges[-1]))
        paths.append(Path(names[code], gates, np.repeat(rows, np.diff(edges)), words))
    return Paths(matrix, paths)


def along(solution: Solution, paths: Paths, kind: str) -> Averages:
    """Everyone passes the gates outside a path. dP = sum over g of dP/d eta[g] x d eta[g]."""
    equations, estimates, jacobians = solution.specification.equations, [], []
    for path in paths.paths:
        gates = np.arange(path.gates.start, path.gates.stop)
        used, row = np.unique(path.rows, return_inverse=True)
        pieces = equations.chain(paths.matrix, used)
        eta = np.full((*pieces.eta.shape[:2], 1), np.inf)
        eta[gates, :, 0] = pieces.eta[gates, :, row]
        chain = Chain(equations, np.ones((1, 1)), eta)
        with np.errstate(all="ignore"):
            estimates.append(chain.probs(kind)[:, 0])
            chain.slope[np.isinf(eta)] = 0
            slopes = chain.gradient(kind, np.ones(1), chain.with_nodes(chain.x))[:, gates]
        predictors = equations.sign * equations.parameters.predictors(gates, pieces.x.T[row])
        # A second column of slopes is in the random intercept's SD, the last parameter.
        jacobians.append(np.hstack([slopes[..., 0] @ predictors, slopes[..., 1:].sum(axis=1)]))
    jacobian: Array = np.vstack(jacobians)
    return Averages(np.array(estimates), solution.variance.of(jacobian))


def path_notes(paths: Paths) -> list[str]:
    return [f"{values_phrase(path.name) or 'The path'}: {path.words}." for path in paths.paths]


def _gates_passed(solution: Solution, source: Source, name: str) -> Index:
    levels = solution.specification.levels
    numbers, times = gate_numbers(levels), read_numbers(source[name]).astype(float)
    low, high = numbers[0] - 1, numbers[-1]
    bad = ~((low <= times) & (times <= high)) | fractional(np.nan_to_num(times, posinf=0, neginf=0))
    advice = f"Use whole numbers from {low} to {high}, which is what the fit covers."
    source.refuse_rows(bad, times, f"Column {show(name)} of the path cannot be used", advice)
    if not len(times):
        raise CrmError("path= has no rows. Give one for each stretch of time.")
    return np.rint(times - low).astype(int)


def _describe(solution: Solution, source: Source, rows: Index, edges: Index) -> str:
    """As in "age = 25; employed = 0, then 1 from period 11"."""
    levels = solution.specification.levels
    unit, begins, parts = gate_unit(levels).lower(), gate_numbers(levels)[edges[:-1]], []
    for name in solution.problem.design.variables:
        first, *later = values = [str(value) for value in source[name].iloc[rows].tolist()]
        steps = zip(values, later, begins[1:], strict=False)
        changes = [f", then {new} from {unit} {begin}" for old, new, begin in steps if new != old]
        if len(changes) >= MOST_SPELT_OUT:
            changes = [f" at first, with {len(changes)} changes"]
        parts.append(f"{name} = {first}{''.join(changes)}")
    if edges[0]:
        parts.append(f"among those who reach {unit} {begins[0]}")
    return "; ".join(parts)


def _check_count(paths: int, gates: int) -> None:
    if not 0 < paths <= (most := MOST_AVERAGES // gates):
        raise CrmError(
            f"This takes from 1 to {most:,} rows or paths, and there are {paths:,}. Give fewer, or "
            "average over people with by= or at=."
        )
