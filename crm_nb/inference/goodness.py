"""Deviance and Pearson tests of a fit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array
from crm_nb.design.matrix import Matrix
from crm_nb.display.table import Table
from crm_nb.display.text import p_value
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.sample import Sample
from crm_nb.fitting.solution import Solution
from crm_nb.inference.restrictions import fixed
from crm_nb.levels import DOING, Levels, are_periods, gate_name, gate_unit, gates_phrase
from crm_nb.model.many_gates import has_many_gates

LEAST_MEAN_COUNT = 5
MOST_UNDER_ONE = 0.2  # the share of expected counts
POOLED, BY_ROW = "Equal covariates pooled", "Rows as given"


def goodness_of_fit(fit: Fit) -> Table:
    """Deviance and Pearson statistics by gate, over the distinct covariate patterns.

    A gate is withheld, with the reason, when its expected counts average under 5 or more than a
    fifth of them are under 1. With common slopes only the total has degrees of freedom. Where
    a table of counts repeats a pattern, as litters do, its rows are tested as given too.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.goodness_of_fit(f).to_frame().query("term == 'deviance'")["statistic"].round(2).tolist()
    [5.78, 6.06, 11.84]
    """
    solution = solution_of(fit)
    problem, notes, ways = solution.problem, [], {POOLED: ""}
    parameters, rows = problem.parameters, problem.sample.as_given
    totals = [np.full((parameters.gates + 1, 3), np.nan)]
    if rows.survey is not None or solution.specification.sd is not None:
        notes.append("Withheld: these tests assume independent, unweighted people.")
    else:
        totals = [_statistics(solution, problem.sample, by_row=False)]
        if len(problem.formula.outcomes) > 1 and problem.formula.survival is None:
            by_row = _statistics(solution, rows, by_row=True)
            if not np.array_equal(by_row[:, 2], totals[0][:, 2], equal_nan=True):
                totals.append(by_row)
                ways[BY_ROW] = " by row"
                notes.append("A small p for rows alone says that like rows differ. Use cluster=.")
        elif rows.counts is not None and len(rows.with_patterns()[0]) < len(rows):
            notes.append(
                "Rows that repeat a pattern are pooled. To test litters or other batches as given, "
                "give each one row, with a column of counts for each level."
            )
        for way, table in zip(ways, totals, strict=True):
            if (thin := np.flatnonzero(np.isnan(table[:-1, 0])) + 1).size:
                over = "covariate patterns" if way == POOLED else "rows"
                notes.append(
                    f"Withheld at {_which(fit.levels, thin.tolist())}: people are spread so thinly "
                    f"over {over} that expected counts are too small for these tests. Use "
                    "crm.calibration_plot or crm.residuals."
                )
    shared = parameters.specific < parameters.size
    used = np.append(parameters.present.sum(axis=1) * (np.nan if shared else 1), parameters.size)
    df = np.concatenate([table[:, 2] - used for table in totals])
    statistics = np.maximum(np.vstack(totals)[:, :2], 0)
    if (df == 0).any():
        notes.append("With 0 degrees of freedom there is nothing to test.")
    if shared and (statistics > 0).any():
        notes.append("The gates share parameters, so only the total has degrees of freedom.")
    p = special.chdtrc(np.where(df > 0, df, np.nan)[:, None], statistics)
    gates = range(1, parameters.gates + 1)
    listed = np.ones(len(df), bool)
    if has_many_gates(fit.levels):  # only the gates with something to show, and the totals
        listed = np.tile(np.append(~parameters.closed, True), len(ways)) & ~np.isnan(
            statistics[:, 0]
        )
        listed[len(used) - 1 :: len(used)] = True
    suffixes = np.repeat(list(ways.values()), len(used)).tolist()
    frame: dict[str, Any] = {
        "term": [name + s for s in suffixes for name in ("deviance", "pearson")]
    }
    frame |= {"gate": pd.array([*gates, None] * len(ways), "Int64").repeat(2)}
    frame |= {"statistic": statistics.ravel(), "df": df.repeat(2), "p_value": p.ravel()}
    shown = {"Gate": [*(gate_name(fit.levels, gate) for gate in gates), "Total"] * len(ways)}
    shown["df"] = fixed(df, 0)
    for place, name in enumerate(["Deviance", "Pearson"]):
        shown[name] = fixed(statistics[:, place], 2)
        shown[f"p ({name})"] = list(map(p_value, p[:, place]))
    return Table(
        pd.DataFrame(frame),
        title="Goodness of fit",
        shown=pd.DataFrame(shown)[listed],
        sections=np.repeat(list(ways), len(used))[listed].tolist() if len(ways) > 1 else None,
        notes=notes,
    )


def _which(levels: Levels, gates: list[int]) -> str:
    if are_periods(levels) or has_many_gates(levels):
        return f"{len(gates)} of the {len(levels) - 1} {gate_unit(levels).lower()}s"
    return gates_phrase(gates)


def _statistics(solution: Solution, sample: Sample, by_row: bool) -> Array:
    """For each gate and then in total: deviance, Pearson's statistic and the number of cells."""
    parameters = solution.problem.parameters
    matrix = solution.problem.design.matrix(sample.data, len(sample))
    totals = np.zeros((parameters.gates + 1, 3))
    for gate in np.flatnonzero(~parameters.closed).tolist():
        seen, expected = _cells(solution, sample, matrix, gate, by_row)
        if (
            not seen.size
            or seen.mean() < LEAST_MEAN_COUNT
            or (expected < 1).mean() > MOST_UNDER_ONE
        ):
            totals[gate] = np.nan
            continue
        pearson = np.square(seen - expected) / np.maximum(expected, 1e-300)
        totals[gate] = 2 * special.kl_div(seen, expected).sum(), pearson.sum(), seen.shape[1]
    totals[-1] = totals[:-1].sum(axis=0)
    return totals


def _cells(
    solution: Solution, sample: Sample, matrix: Matrix, gate: int, by_row: bool
) -> tuple[Array, Array]:
    """Observed and expected numbers continuing and stopping, for each pattern or row at a gate.

    They are empty when one covariate alone makes too many patterns.
    """
    problem = solution.problem
    rows = np.flatnonzero(sample.spells.at_risk(gate) & (sample.row_counts > 0))
    entering = zip(problem.design.parts, problem.settings.present[gate], strict=True)
    factors = sorted({key for part, present in entering if present for key in part.key})
    keys = [sample.position[rows]] if by_row and sample.position is not None else []
    for factor in () if keys else factors:
        keys += list(np.atleast_2d(matrix.values[factor])[:, rows])
        if 2 * LEAST_MEAN_COUNT * len(pd.unique(keys[-1])) > sample.tally.at_risk[gate]:
            return np.zeros(0), np.zeros(0)
    if not len(rows):
        return np.zeros(0), np.zeros(0)
    pattern, example = patterns(keys, len(rows))
    stopped, people = sample.spells.stopped_at(gate)[rows], sample.row_counts[rows]
    seen = np.array([np.bincount(pattern, people * did) for did in (~stopped, stopped)])
    chain = solution.specification.equations.chain(matrix, rows[example])
    return seen, seen.sum(axis=0) * np.array([chain.probs(kind)[gate] for kind in DOING])
