"""Tests of linear restrictions: by likelihood ratio, or by Wald under design-based errors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array
from crm_nb.core.layout import Layout
from crm_nb.core.likelihood import VALUE
from crm_nb.core.newton import maximise_within
from crm_nb.display.table import Table
from crm_nb.display.text import p_value
from crm_nb.errors import CrmError
from crm_nb.fitting.fit import estimate
from crm_nb.fitting.problem import solving
from crm_nb.fitting.results import Fit, check_fit


def check_common_slopes(fit: Fit) -> Table:
    """Could each term have one slope for all its gates? The last row, "all", tests them together.

    Each row sets that term common, with the rest free, against a model with every slope free.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.check_common_slopes(f).to_frame()[["term", "df"]].to_numpy().tolist()
    [['conc', 1], ['all', 1]]
    """
    problem = check_fit(fit)
    if problem.layout.common.any():
        fit = _with_free_slopes(fit)
    layout, units = fit.specification.layout, _user_units(fit)
    restrictions = {}
    for term, columns in _term_columns(fit).items():
        slopes = [layout.index[layout.present[:, column], column] for column in columns]
        if len(slopes[0]) > 1:
            restrictions[term] = np.vstack([units[same[1:]] - units[same[0]] for same in slopes])
    if not restrictions:
        raise CrmError("No term enters at two gates or more, so there are no slopes to compare.")
    rows = [*restrictions.items(), ("all", np.vstack(list(restrictions.values())))]
    note = "A small p says that the term's slopes differ between gates."
    return _test_table(fit, rows, "Could the slopes be common to all gates?", note)


def check_terms(fit: Fit) -> Table:
    """A joint test of each term: are all its coefficients, at every gate, zero?

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.check_terms(f).to_frame()[["term", "df"]].to_numpy().tolist()
    [['conc', 2]]
    """
    layout, units = check_fit(fit).layout, _user_units(fit)
    rows = [
        (term, units[np.unique(layout.index[:, columns][layout.present[:, columns]])])
        for term, columns in _term_columns(fit).items()
    ]
    if not rows:
        raise CrmError("The model has no term to test. Add a covariate to the formula.")
    note = "Each term is dropped from every gate, with all the other terms kept."
    terms = fit.specification.design.terms
    if inner := [term.label for term in terms if any(term.key < other.key for other in terms)]:
        note += (
            f" The test of a term inside an interaction ({', '.join(inner)}) holds only where its "
            "partners are 0 or in their reference group. To test a whole variable, use compare."
        )
    return _test_table(fit, rows, "Joint test of each term", note)


def wald_test(fit: Fit, restriction: Array) -> tuple[float, float]:
    """The chi-squared statistic, with a p-value from F on the design's degrees of freedom."""
    basis, df = np.linalg.qr(restriction.T)[0], fit._problem.df
    count, spread = len(restriction), basis.T @ fit._spread[1]
    solution, _, rank, _ = np.linalg.lstsq(spread, basis.T @ fit._optimum.params, rcond=1e-7)
    if count > min(df, rank):
        return np.nan, np.nan
    statistic, rest = float(solution @ solution), df - count + 1
    return statistic, float(special.fdtrc(count, rest, statistic * rest / (count * df)))


def method_note(fit: Fit) -> str:
    if not fit._problem.design_based:
        return f"{'Penalised likelihood' if fit._problem.firth else 'Likelihood'}-ratio tests."
    return (
        "Wald tests, since likelihood ratios are not valid under design-based errors; p is from "
        f"the adjusted F on {fit._problem.df:,.0f} design degrees of freedom. A test is left "
        "blank if the design has too few clusters for it."
    )


def shown_tests(frame: pd.DataFrame) -> dict[str, Any]:
    return {
        "Chi-squared": ["" if np.isnan(x) else f"{x:,.2f}" for x in frame["statistic"]],
        "df": ["" if pd.isna(df) else f"{df:,.0f}" for df in frame["df"]],
        "p": [p_value(p) for p in frame["p_value"]],
    }


def _test_table(fit: Fit, rows: Sequence[tuple[str, Array]], title: str, note: str) -> Table:
    problem, best, results = fit._problem, fit._optimum, []
    with solving():
        likelihood = None if problem.design_based else problem.likelihood()
        for term, restriction in rows:
            if likelihood is None:
                statistic, p = wald_test(fit, restriction)
            else:
                fixed = np.linalg.qr(restriction.T)[0]
                along = best.factor.solve(fixed)
                wald = np.linalg.solve(fixed.T @ along, fixed.T @ best.params)
                objective, start = problem.objective(likelihood), best.params - along @ wald
                if wald @ (fixed.T @ best.params) > 100:  # too far for a quadratic to be trusted
                    plain = likelihood.start()
                    if not objective(start, VALUE).value > objective(plain, VALUE).value:
                        start = plain
                runs = problem.layout.independent
                held = maximise_within(objective, start, best.factor, fixed, runs)[0]
                statistic = max(2 * (best.value - held.value), 0.0)
                p = special.chdtrc(len(restriction), statistic)
            results.append((term, statistic, len(restriction), p))
    frame = pd.DataFrame(results, columns=["term", "statistic", "df", "p_value"])
    shown = pd.DataFrame({"Term": frame["term"], **shown_tests(frame)})
    return Table(frame, title=title, shown=shown, notes=[note, method_note(fit)])


def _user_units(fit: Fit) -> Array:
    """Row i turns the solver's parameters into the user's i-th."""
    return fit._problem.to_user(np.eye(fit.specification.layout.size))


def _term_columns(fit: Fit) -> dict[str, Any]:
    design = fit.specification.design
    places = {term.label: np.equal(design.term_of, k) for k, term in enumerate(design.terms)}
    return {label: np.flatnonzero(inside) for label, inside in places.items() if inside.any()}


def _with_free_slopes(fit: Fit) -> Fit:
    problem = fit._problem
    layout = Layout(problem.layout.present, np.zeros_like(problem.layout.common))
    try:
        return estimate(replace(problem, layout=layout), problem.matrix())
    except CrmError as error:
        raise CrmError(
            f"This test needs a fit with every slope free, which fails. {error}"
        ) from None
