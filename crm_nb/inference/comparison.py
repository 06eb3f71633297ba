"""Compares fits to the same rows."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import linalg, special

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import Block
from crm_nb.core.layout import Index, Layout
from crm_nb.core.likelihood import INFORMATION, Likelihood
from crm_nb.display.table import Table
from crm_nb.errors import CrmError
from crm_nb.fitting.problem import Problem, solving
from crm_nb.fitting.results import Fit, check_fit
from crm_nb.inference.hypotheses import method_note, shown_tests, wald_test


def compare(*fits: Fit) -> Table:
    """Log-likelihood, AIC and BIC of fits to the same rows, each tested against the one before.

    There is a test only where one of the two models is a special case of the other, which is
    judged from their columns and not from their names.

    >>> import crm_nb as crm
    >>> formula, mice = "dead + malformed + normal ~ conc", crm.datasets.load("mice")
    >>> fits = [crm.fit(formula, mice, event="stop", common=common) for common in (True, False)]
    >>> crm.compare(*fits).to_frame()["df"].tolist()
    [nan, 1.0]
    """
    problems = [check_fit(fit) for fit in fits]
    if len(fits) < 2:
        raise CrmError("compare needs at least two fits, as in crm.compare(smaller, larger).")
    tests, notes = [(np.nan, np.nan, np.nan)], []
    for number, pair in enumerate(pairwise(fits), 1):
        _check_same_rows(*pair)
        small, large = sorted(pair, key=lambda fit: fit.specification.layout.size)
        test, reason = _test(small, large)
        tests.append(test)
        if reason:
            notes.append(f"No test of models {number} and {number + 1}: {reason}.")
    frame = pd.DataFrame(tests, columns=["statistic", "df", "p_value"])
    sizes = [problem.layout.size for problem in problems]
    scores = {name: [getattr(fit, name) for fit in fits] for name in ("loglik", "aic", "bic")}
    shown: dict[str, object] = {"Model": range(1, len(fits) + 1), "Parameters": sizes}
    if not problems[0].design_based:
        for heading, values in zip(["Log-likelihood", "AIC", "BIC"], scores.values(), strict=True):
            shown[heading] = [f"{value:,.2f}" for value in values]
    names = [_describe(problem) for problem in problems]
    return Table(
        pd.DataFrame({"term": names, "parameters": sizes, **scores, **frame}),
        title=f"Models of the same {fits[0].n:,} people",
        shown=pd.DataFrame({**shown, **shown_tests(frame)}),
        notes=[
            *(f"Model {number}: {name}" for number, name in enumerate(names, 1)),
            *notes,
            *([method_note(fits[0])] if len(notes) < len(fits) - 1 else []),
        ],
    )


def _test(small: Fit, large: Fit) -> tuple[tuple[float, float, float], str]:
    untested = (np.nan, np.nan, np.nan)
    if small._problem.firth or large._problem.firth:
        return untested, "Firth's penalty differs between models; use check_terms on the larger"
    inside = _embedding(small._problem, large._problem)
    if (
        inside is None
        or small.specification.equations.link is not large.specification.equations.link
    ):
        return untested, "neither is a special case of the other"
    if not (df := large.specification.layout.size - small.specification.layout.size):
        return untested, "they are the same model"
    if large._problem.design_based:
        statistic, p = wald_test(large, linalg.qr(inside)[0][:, -df:].T)
        return (statistic, df, p), ""
    statistic = max(2 * (large.loglik - small.loglik), 0.0)
    return (statistic, df, special.chdtrc(df, statistic)), ""


class _Joined:
    """Two models' columns side by side, each already in its own solver's coordinates."""

    def __init__(self, problems: list[Problem]) -> None:
        layouts = [problem.layout for problem in problems]
        self.layout = Layout(
            np.hstack([layout.present[:, layout.order] for layout in layouts]),
            np.concatenate([layout.common[layout.order] for layout in layouts]),
        )
        self.rare = np.concatenate([p.basis.rare for p in problems])[self.layout.order]
        self._sides = [(problem.basis, problem.matrix(problem.rows)) for problem in problems]
        self.params, start = [], 0  # where each model's parameters are among the joined ones
        for layout in layouts:
            places = np.empty(layout.size + 1, int)
            places[layout.solver_index] = self.layout.index[:, start : start + layout.width]
            self.params.append(places[:-1])
            start += layout.width

    def __call__(self, rows: Index) -> Array:
        return np.vstack([basis.apply(matrix(rows)) for basis, matrix in self._sides])

    def apply(self, x: Array) -> Array:
        return x[self.layout.order]


def _embedding(small: Problem, large: Problem) -> Array | None:
    """The matrix that turns the small model's parameters into the large one's, if one exists."""

    def unit_rows(block: Block) -> list[Array]:
        cells = np.abs(block.sign) / block.x.squared_lengths()
        return [cells, cells, cells]

    with solving():
        joined = _Joined([small, large])
        cells = Likelihood(joined, large.rows.stage, None, joined, large.link)
        gram = cells.sweep(unit_rows, INFORMATION).information
        inner, outer = joined.params
        cross = gram[np.ix_(outer, inner)]
        embedding = np.linalg.solve(gram[np.ix_(outer, outer)], cross)
    explained = (cross * embedding).sum(axis=0) / gram[inner, inner]
    return embedding if (explained > 1 - 1e-11).all() else None


def _check_same_rows(first: Fit, second: Fit) -> None:
    one, other = first._problem.rows, second._problem.rows
    same = len(one) == len(other) and np.array_equal(one.stage, other.stage)
    if not same or not one.index.equals(other.index) or (one.people != other.people).any():
        raise CrmError(
            f"These fits are to different rows or outcomes ({first.n:,} and {second.n:,} people), "
            "so their likelihoods cannot be compared. Drop the rows that lack a value for either "
            "model, and fit both to that one table with the same levels."
        )
    designs = [(rows.weights, rows.cluster, rows.stratum) for rows in (one, other)]
    same = first._problem.design_based == second._problem.design_based
    if not same or not all(map(np.array_equal, *designs)):
        raise CrmError("Give both fits the same weights=, cluster=, strata= and robust=.")


def _describe(problem: Problem) -> str:
    design, layout = problem.design, problem.layout
    owners = np.array(design.term_of)
    parts = [problem.formula.text, f'{problem.link.name} on "{problem.event}"']
    for what, columns in {"common": layout.common, "some gates": ~layout.present.all(0)}.items():
        if terms := [design.terms[term].label for term in np.unique(owners[columns])]:
            parts.append(f"{what}: {', '.join(terms)}")
    return "; ".join(parts + ["Firth"] * problem.firth)
