"""Tests of each term: whether it matters, and whether its slopes differ between gates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Mask
from crm_nb.display.progress import with_progress
from crm_nb.display.table import Table
from crm_nb.errors import CrmError, Remedy, show
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.settings import INTERCEPT, Settings, term_trends
from crm_nb.fitting.solution import Solution, solve_anew
from crm_nb.inference.restrictions import Test, method_note, restriction_tests, shown_tests

ALL = "all"


def check_common_slopes(fit: Fit, trend: bool | str = False) -> Table:
    """Could each term have one slope for all its gates? The last row, "all", tests them together.

    Each row sets that term common, with the rest free, against a model with every slope free.
    With `trend`, each row instead sets a common slope against one that is a straight line in the
    gate's number, or a formula such as "log(gate)". That works where late gates are sparse.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.check_common_slopes(f).to_frame()[["term", "df"]].to_numpy().tolist()
    [['conc', 1], ['all', 1]]
    """
    solution = solution_of(fit)
    settings, terms = solution.problem.settings, _terms_with_columns(solution)
    terms = {label: term for label, term in terms.items() if settings.present[:, term].sum() > 1}
    if not terms:
        raise CrmError("No term enters at two gates or more, so there are no slopes to compare.")
    if trend is not False:
        return _check_trends(solution, terms, "gate" if trend is True else trend)
    if not solution.problem.parameters.free[1:].all():
        baseline = {term: shape for term, shape in settings.trends.items() if term == INTERCEPT}
        free = replace(settings, common=np.zeros_like(settings.common), trends=baseline)
        instead = Remedy("Test for a trend in the slopes", {"trend": True})
        solution = _refit(solution, free, "with every slope free", instead)
    parameters, directions = solution.problem.parameters, solution.user_directions()
    restrictions = {}
    for label, term in terms.items():
        columns = np.flatnonzero(np.equal(solution.problem.design.term_of, term))
        slopes = [directions[np.flatnonzero(parameters.column_of == column)] for column in columns]
        restrictions[label] = np.vstack([by_gate[1:] - by_gate[0] for by_gate in slopes])
    tests = restriction_tests(
        solution, [*restrictions.values(), np.vstack([*restrictions.values()])]
    )
    note = "A small p says that the term's slopes differ between gates."
    return _table(solution, [*terms, ALL], tests, "Could the slopes be common to all gates?", note)


def check_terms(fit: Fit) -> Table:
    """A joint test of each term: are all its coefficients, at every gate, zero?

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.check_terms(f).to_frame()[["term", "df"]].to_numpy().tolist()
    [['conc', 2]]
    """
    solution = solution_of(fit)
    if not (terms := _terms_with_columns(solution)):
        raise CrmError("The model has no term to test. Add a covariate to the formula.")
    directions = solution.user_directions()
    restrictions = [directions[np.flatnonzero(_belongs(solution, [t]))] for t in terms.values()]
    note = "Each term is dropped from every gate, with all the other terms kept."
    every = solution.problem.design.terms
    if inner := [term.label for term in every if any(term.key < other.key for other in every)]:
        note += (
            f" The test of a term inside an interaction ({', '.join(inner)}) holds only where its "
            "partners are 0 or in their reference group. To test a whole variable, use compare."
        )
    tests = restriction_tests(solution, restrictions)
    return _table(solution, list(terms), tests, "Joint test of each term", note)


def _check_trends(solution: Solution, terms: Mapping[str, int], text: object) -> Table:
    if not isinstance(text, str):
        raise CrmError(f'trend= is True or a formula such as "log(gate)"; got {show(text)}.')
    problem, tests = solution.problem, []
    shape = term_trends(problem.formula, {"Intercept": text}, problem.parameters.gates)[INTERCEPT]
    if len(shape.names) < 2:
        raise CrmError(f'The trend {show(text)} is constant. Use one in gate, such as "log(gate)".')
    trials = [*([term] for term in terms.values()), list(terms.values())]
    for chosen in with_progress(trials, "Testing trends"):
        trends = {**problem.settings.trends, **dict.fromkeys(chosen, shape)}
        larger = _refit(solution, replace(problem.settings, trends=trends), "with that trend")
        # The first of a column's parameters is its trend's constant.
        changing = np.flatnonzero(_belongs(larger, chosen)).reshape(-1, len(shape.names))[:, 1:]
        tests += restriction_tests(larger, [larger.user_directions()[changing.ravel()]])
    note = (
        f"A small p says that the term's slope changes with {text}. The other terms stay as they "
        "were fitted."
    )
    return _table(solution, [*terms, ALL], tests, "Do the slopes have a trend over gates?", note)


def _terms_with_columns(solution: Solution) -> dict[str, int]:
    design = solution.problem.design
    return {design.terms[term].label: term for term in sorted({*design.term_of} - {INTERCEPT})}


def _belongs(solution: Solution, terms: list[int]) -> Mask:
    """Which of the user's parameters are these terms'."""
    problem = solution.problem
    return np.isin(problem.design.term_of, terms)[problem.parameters.column_of]


def _refit(solution: Solution, settings: Settings, how: str, *instead: Remedy) -> Solution:
    try:
        return solve_anew(replace(solution.problem, settings=settings))
    except CrmError as error:
        advice = (
            "Use trend=True, which needs far less."
            if instead
            else "Use fewer terms, or firth=True."
        )
        cause = str(error).rpartition(". ")[0] or str(error)  # its own advice is for fit
        raise CrmError(
            f"This test needs a fit {how}, which fails. {cause}. {advice}", instead
        ) from None


def _table(solution: Solution, terms: list[str], tests: list[Test], title: str, note: str) -> Table:
    frame = pd.DataFrame(tests, columns=Test._fields)
    frame.insert(0, "term", terms)
    shown = pd.DataFrame({"Term": terms, **shown_tests(frame)})
    notes = [note, method_note(solution)]
    if solution.sd is not None:
        notes.append("The coefficients tested are conditional on the random intercept.")
    return Table(frame, title=title, shown=shown, notes=notes)
