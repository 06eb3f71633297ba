"""`fit`: from a formula and a table to a Fit."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crm_nb.core.blocks import gates_faced
from crm_nb.core.layout import Layout, Mask
from crm_nb.core.likelihood import learn_basis
from crm_nb.core.links import find_link
from crm_nb.core.newton import approach
from crm_nb.design.formula import Formula, parse
from crm_nb.design.matrix import Design, Matrix
from crm_nb.errors import CrmError, show
from crm_nb.fitting.diagnosis import check_sizes
from crm_nb.fitting.intake import Intake
from crm_nb.fitting.problem import Problem, solving
from crm_nb.fitting.results import Fit
from crm_nb.levels import Levels, check_event, find_gate


def fit(
    formula: str,
    data: Any,
    *,
    event: str | None = None,
    levels: Iterable[Hashable] | None = None,
    common: bool | str | Iterable[str] = False,
    link: str = "logit",
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    robust: bool = False,
    censored: str | None = None,
    only_at: Mapping[str, int | Iterable[int]] | None = None,
    firth: bool = False,
) -> Fit:
    """Fit a continuation-ratio model to a pandas or polars frame.

    formula: "outcome ~ terms", or "low + middle + high ~ terms" for a column of counts per level.
    event: required. "continue" or "stop": what the coefficients describe at each gate.
    levels: lowest first. Optional for an ordered Categorical, a bool or consecutive integers.
    common: True, or the terms that have one slope for all gates. Intercepts always differ.
    link: "logit", "probit", "cloglog" or "loglog".
    counts: a column with the number of people that each row stands for.
    weights, cluster, strata: columns of a survey design. These, or `robust`, give design-based
        standard errors.
    censored: a column that is true where someone reached their level, but its gate is undecided.
    only_at: the gates where a term enters. It may be missing for those never at risk there.
    firth: penalise the likelihood, which gives finite estimates under separation.

    >>> import crm_nb as crm
    >>> mice = crm.datasets.load("mice")
    >>> f = crm.fit("dead + malformed + normal ~ conc", mice, event="stop")
    >>> f.n, f.coef.loc["conc"].round(5).tolist()
    (1435, [0.00639, 0.01737])
    """
    parsed, modelled, curve = parse(formula), check_event(event), find_link(link)
    if parsed.survival or parsed.offsets or parsed.group:
        raise CrmError("Surv(), offset() and (1 | group) cannot be fitted yet.")
    for option, value in {"robust": robust, "firth": firth}.items():
        if not isinstance(value, bool | np.bool_):
            raise CrmError(f"{option}= is True or False; got {show(value)}.")
    design_based = robust or any(name is not None for name in (weights, cluster, strata))
    if firth and design_based:
        raise CrmError(
            "Firth's penalty assumes independent, unweighted people, and design-based errors are "
            "far too small under separation. Leave out firth=True, and merge sparse groups or "
            "share slopes with common= instead."
        )
    roles = {"counts": counts, "weights": weights, "cluster": cluster, "strata": strata}
    intake = Intake(parsed, data, levels, {**roles, "censored": censored})
    present, shared = _term_gates(parsed, only_at, intake.levels), _common_terms(parsed, common)
    first_gate: dict[str, int] = {}
    for term, first in zip(parsed.terms, present.argmax(axis=0).tolist(), strict=False):
        for name in term.variables:
            first_gate[name] = min(first_gate.get(name, first + 1), first + 1)
    with solving():
        rows = intake.sample(first_gate)
        sample = rows.collapsed()
        matrix = Design.learn(parsed, sample.data, sample.counts, len(sample))
        design = matrix.design
        firsts = present.argmax(axis=0)
        needed = [gates_faced(sample.stage) > first if first else None for first in firsts]
        matrix.check_defined(sample.data, sample.row_name, needed)
        layout = Layout(present[:, design.term_of], shared[design.term_of])
    problem = Problem(
        formula=parsed,
        design=design,
        layout=layout,
        event=modelled,
        link=curve,
        rows=rows,
        sample=sample,
        roles=intake.roles,
        design_based=bool(design_based),
        firth=bool(firth),
        dropped=intake.dropped,
        missing=intake.missing,
    )
    return estimate(problem, matrix)


def estimate(problem: Problem, matrix: Matrix) -> Fit:
    check_sizes(problem.sample, problem.design, problem.layout)
    with solving():
        problem = replace(problem, learnt=learn_basis(matrix, matrix.rows, problem.layout))
        likelihood = problem.likelihood(matrix)
        return Fit(problem, problem.solve(likelihood, approach(likelihood)), likelihood)


def _term_gates(formula: Formula, only_at: Mapping[str, Any] | None, levels: Levels) -> Mask:
    """Gates x terms: where each enters. The intercept comes last, as term -1."""
    present = np.ones((len(levels) - 1, len(formula.terms) + 1), bool)
    if only_at is not None and not isinstance(only_at, Mapping):
        raise CrmError('only_at= gives each term its gates, as in only_at={"gpa": [2, 3]}.')
    for name, gates in (only_at or {}).items():
        listed = list(gates) if isinstance(gates, Iterable) else [gates]
        if not listed:
            raise CrmError(f"only_at= gives {show(name)} no gate. Take it out of the formula.")
        chosen = np.isin(np.arange(len(present)), [find_gate(levels, gate) for gate in listed])
        present[:, formula.find_terms([name], "only_at=")] = chosen[:, None]
    return present


def _common_terms(formula: Formula, common: Any) -> Mask:
    shared = np.zeros(len(formula.terms) + 1, bool)
    if common is None or isinstance(common, bool | np.bool_):
        shared[:-1] = bool(common)
    elif isinstance(common, Iterable):
        shared[formula.find_terms(common, "common=")] = True
    else:
        raise CrmError(f"common= is True, False or a list of formula terms; got {show(common)}.")
    return shared
