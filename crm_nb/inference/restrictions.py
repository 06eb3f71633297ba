"""Tests of linear restrictions: by likelihood ratio, or by Wald under design-based errors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array
from crm_nb.core.joint_degrees import joint_df
from crm_nb.core.restricted import restricted_values
from crm_nb.core.variance import UNDECIDED
from crm_nb.display.progress import with_progress
from crm_nb.display.text import p_value
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.solution import Solution, solving


class Test(NamedTuple):
    statistic: float
    df: float
    p_value: float


UNTESTED = Test(np.nan, np.nan, np.nan)


def restriction_tests(solution: Solution, restrictions: Sequence[Array]) -> list[Test]:
    """Is `restriction @ params` zero? Each has a column for each of the solver's parameters."""
    problem = solution.problem
    if problem.sample.survey is not None:
        return [wald_test(solution, restriction) for restriction in restrictions]

    def deviances(posed: Problem) -> Array:
        values = restricted_values(posed.objective, likelihood, solution.origin, restrictions)
        found = np.fromiter(with_progress(values, "Testing", len(restrictions)), float)
        return np.maximum(2 * (solution.optimum.value - found), 0)

    with solving():
        likelihood = problem.likelihood()
        statistics = problem.settled(deviances).tolist()
    pairs = zip(statistics, map(len, restrictions), strict=True)
    return [Test(statistic, df, special.chdtrc(df, statistic)) for statistic, df in pairs]


def wald_test(solution: Solution, restriction: Array) -> Test:
    """W on k degrees of freedom. With the design's d, p is from W (d - k + 1) / (k d) ~ F.

    As for an interval, p takes CR2's W where that is the smaller.
    """
    basis, count = np.linalg.qr(restriction.T)[0].T, len(restriction)
    variance, estimate = solution.solver_variance.of(basis), basis @ solution.optimum.params
    statistics = []
    for root in (root for root in (variance.root, variance.corrected) if root is not None):
        standard, _, rank, _ = np.linalg.lstsq(root, estimate, rcond=1e-7)
        if count > min(variance.df, rank):
            return Test(np.nan, count, np.nan)
        statistics.append(float(standard @ standard))
    if variance.undecided is not None:
        unseen = np.linalg.lstsq(root, variance.undecided, rcond=1e-7)[0]
        if np.linalg.norm(unseen, 2) > UNDECIDED:
            return Test(np.nan, count, np.nan)
    df = variance.df
    if variance.leverage is not None:
        df = joint_df(variance.leverage, estimate, df)
    rest = df - count + 1
    p = special.fdtrc(count, rest, min(statistics) * rest / (count * df))
    return Test(statistics[0], count, float(p))


def method_note(solution: Solution) -> str:
    if solution.problem.sample.survey is None:
        firth = solution.problem.settings.firth
        return f"{'Penalised likelihood' if firth else 'Likelihood'}-ratio tests."
    variance = solution.solver_variance
    note = (
        "Wald tests, since likelihood ratios are not valid under design-based errors; p is from "
        f"the adjusted F on {variance.df:,.0f} design degrees of freedom"
    )
    if variance.leverage is not None:
        note += ", corrected for few clusters (CR2). A test is blank if there are too few for it"
    return f"{note}."


def shown_tests(frame: pd.DataFrame) -> dict[str, Any]:
    return {
        "Chi-squared": fixed(frame["statistic"], 2),
        "df": fixed(frame["df"], 0),
        "p": [p_value(p) for p in frame["p_value"]],
    }


def fixed(values: Any, decimals: int) -> list[str]:
    return ["" if np.isnan(value) else f"{value:,.{decimals}f}" for value in values]
