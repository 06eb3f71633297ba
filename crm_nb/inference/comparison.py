"""Compares fits to the same rows."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import linalg, special

from crm_nb.core.algebra import Array, Index
from crm_nb.core.parallel import chunks, each
from crm_nb.core.products import CACHE_CELLS
from crm_nb.display.table import Table
from crm_nb.errors import CrmError
from crm_nb.fitting.group_sd import boundary_p_value
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.solution import Solution, solving
from crm_nb.fitting.summary import people_or_spells
from crm_nb.inference.restrictions import UNTESTED, Test, method_note, shown_tests, wald_test

EXPLAINED = 1 - 1e-11  # a column this well explained by another model's is inside that model
BOUNDARY = (
    "An SD cannot be below 0, so a test that adds one takes the mean of the p-values on df and on "
    "df - 1."
)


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
    solutions = [solution_of(fit) for fit in fits]
    if len(fits) < 2:
        raise CrmError("compare needs at least two fits, as in crm.compare(smaller, larger).")
    problems, tests, notes = [solution.problem for solution in solutions], [UNTESTED], []
    for number, pair in enumerate(pairwise(solutions), 1):
        _check_same_rows(pair[0].problem, pair[1].problem)
        test, reason = _test(*sorted(pair, key=lambda solution: _freedom(solution.problem)))
        tests.append(test)
        if reason:
            notes.append(f"No test of models {number} and {number + 1}: {reason}.")
    frame = pd.DataFrame(tests, columns=Test._fields)
    sizes = [problem.size for problem in problems]
    scores = {name: [getattr(fit, name) for fit in fits] for name in ("loglik", "aic", "bic")}
    shown: dict[str, object] = {"Model": range(1, len(fits) + 1), "Parameters": sizes}
    if problems[0].sample.survey is None:
        for heading, values in zip(["Log-likelihood", "AIC", "BIC"], scores.values(), strict=True):
            shown[heading] = ["" if np.isnan(value) else f"{value:,.2f}" for value in values]
    names = [_describe(problem) for problem in problems]
    return Table(
        pd.DataFrame({"term": names, "parameters": sizes, **scores, **frame}),
        title=f"Models of the same {people_or_spells(problems[0])}",
        shown=pd.DataFrame({**shown, **shown_tests(frame)}),
        notes=[
            *(f"Model {number}: {name}" for number, name in enumerate(names, 1)),
            *notes,
            *([method_note(solutions[0])] if len(notes) < len(fits) - 1 else []),
            *[BOUNDARY] * (len({problem.estimates_sd for problem in problems}) > 1),
        ],
    )


def _freedom(problem: Problem) -> int:
    """A period with a certain outcome has no parameter, yet it is fitted as freely as the rest."""
    return problem.size + int(
        (problem.parameters.closed & (problem.sample.tally.at_risk > 0)).sum()
    )


def _test(small: Solution, large: Solution) -> tuple[Test, str]:
    if small.problem.settings.firth or large.problem.settings.firth:
        return UNTESTED, "Firth's penalty differs between models; use check_terms on the larger"
    adds_sd = large.problem.estimates_sd and not small.problem.integrates
    if not (adds_sd or _same_intercept(small.problem, large.problem)):
        return UNTESTED, "their random intercepts differ"
    inside = _embedding(small.problem, large.problem)
    if (
        inside is None
        or small.specification.equations.link is not large.specification.equations.link
    ):
        return UNTESTED, "neither is a special case of the other"
    if not (df := _freedom(large.problem) - _freedom(small.problem)):
        return UNTESTED, "they are the same model"
    if large.problem.sample.survey is None:
        statistic = max(2 * (large.loglik - small.loglik), 0.0)
        p = boundary_p_value(statistic, df) if adds_sd else special.chdtrc(df, statistic)
        return Test(statistic, df, p), ""
    if df != large.problem.size - small.problem.size:
        return UNTESTED, "a Wald test needs a finite intercept in every period"
    return wald_test(large, linalg.qr(inside)[0][:, -df:].T), ""


def _same_intercept(one: Problem, other: Problem) -> bool:
    """The same groups, under whatever names; or the same given SD; or no random intercept."""
    if one.estimates_sd and other.estimates_sd:
        codes = [problem.sample.as_given.group for problem in (one, other)]
        crossed = len(patterns(codes, len(one.sample.as_given))[1])
        return crossed == one.group_count == other.group_count
    first, second = (p.settings.intercept.sd if p.settings.intercept else 0 for p in (one, other))
    return first == second


def _embedding(small: Problem, large: Problem) -> Array | None:
    """The matrix that turns the small model's parameters into the large one's, if one exists.

    It is the least-squares fit of the one's linear predictors on the other's, over all cells.
    """
    inner, outer = small.coordinates.parameters, large.coordinates.parameters
    with solving():
        products = _risk_set_products(small, large)
        if products is None or (inner.closed & ~outer.closed).any():
            return None
        products[outer.closed] = 0
        left, right = slice(inner.width), slice(inner.width, None)
        cross = outer.fold_products(products[:, right, left], inner)
        embedding = np.linalg.solve(outer.fold_products(products[:, right, right], outer), cross)
        lengths = inner.fold_products(products[:, left, left], inner).diagonal()
    return embedding if ((cross * embedding).sum(axis=0) >= EXPLAINED * lengths).all() else None


def _risk_set_products(*problems: Problem) -> Array | None:
    """Gates x columns x columns, for both models' columns side by side. None if offsets differ.

    Rows are scaled to length 1, so that a wild value cannot hide the rest.
    """
    sides = [
        (p.coordinates, p.design.matrix(p.sample.as_given.data, len(p.sample.as_given)))
        for p in problems
    ]
    offsets = [
        0.0 if matrix.offset is None else side.sign * matrix.offset for side, matrix in sides
    ]
    if not np.allclose(offsets[0], offsets[1], rtol=1e-12, atol=0):
        return None
    spells, width = problems[0].sample.as_given.spells, sum(p.parameters.width for p in problems)

    def product(rows: Index) -> Array:
        x = np.vstack([coordinates.apply(matrix(rows)) for coordinates, matrix in sides])
        x /= np.sqrt(np.einsum("ij,ij->j", x, x))
        return np.dot(x, x.T)

    def past_each_gate(ends: Index) -> Array:
        sums = np.zeros((spells.gates, width, width))
        for end in np.unique(ends[ends > 0]):
            rows = np.flatnonzero(ends == end)
            parts = [rows[part] for part in chunks(len(rows), max(4 * CACHE_CELLS // width, width))]
            sums[:end] += sum(each(product, parts))
        return sums

    products = past_each_gate(spells.exit)
    return products if spells.entry is None else products - past_each_gate(spells.entry)


def _check_same_rows(first: Problem, second: Problem) -> None:
    one, other = first.sample.as_given, second.sample.as_given
    histories = [[*rows.spells.keys, rows.row_counts] for rows in (one, other)]
    same = len(histories[0]) == len(histories[1]) and all(map(np.array_equal, *histories))
    same = same and one.index.equals(other.index)
    if not same and (lacking := {*one.account.partly, *other.account.partly}):
        raise CrmError(
            f"These fits are to different rows at the gates that need {min(lacking)}, "
            "so their likelihoods cannot be compared. To test that term, use check_terms."
        )
    if not same:
        raise CrmError(
            f"These fits are to different rows or outcomes ({one.people:,.0f} and "
            f"{other.people:,.0f} people), so their likelihoods cannot be compared. Drop the rows "
            "that lack a value for either model, and fit both to that table with the same levels."
        )
    designs = [
        (
            rows.weights,
            rows.cluster,
            rows.stratum,
            rows.replicates,
            rows.survey and rows.survey.fraction,
        )
        for rows in (one, other)
    ]
    if not all(map(np.array_equal, *designs)):
        raise CrmError(
            "Give both fits the same weights=, robust= and other options of the survey design."
        )


def _describe(problem: Problem) -> str:
    design, parameters, settings = problem.design, problem.parameters, problem.settings
    owners = np.array(design.term_of)
    parts = [problem.formula.text, f'{settings.link.name} on "{settings.event}"']
    limited = ~settings.present[:, owners].all(axis=0)
    for what, columns in {"common": parameters.common, "some gates": limited}.items():
        if terms := [design.terms[term].label for term in np.unique(owners[columns])]:
            parts.append(f"{what}: {', '.join(terms)}")
    for term, trend in settings.trends.items():
        parts.append(f"{design.terms[term].label if term >= 0 else 'Intercept'} in {trend.text}")
    if settings.intercept is not None and settings.intercept.sd is not None:
        parts.append(f"unobserved SD {settings.intercept.sd:g}")
    return "; ".join(parts + ["Firth"] * settings.firth)
