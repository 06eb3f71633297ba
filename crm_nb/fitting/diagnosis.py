"""Says why a model has no estimate: at which gate, for which term or group, and what to do."""

from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Mask
from crm_nb.core.coordinates import Coordinates
from crm_nb.core.rank import Dependence
from crm_nb.core.separation import Separation
from crm_nb.errors import CrmError, show
from crm_nb.fitting import remedies
from crm_nb.fitting.limits import people_phrase
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.remedies import Advice, refusal
from crm_nb.fitting.settings import INTERCEPT, Settings
from crm_nb.levels import gate_name

MOST_PARTNERS = 12


class _Group(NamedTuple):
    values: dict[str, Any]
    stopped: float
    continued: float


def diagnose(problem: Problem, cause: Dependence | Separation) -> CrmError:
    if isinstance(cause, Dependence):
        return _dependence(problem, cause)
    search = _search(problem, problem.settings) if problem.coordinates.mixed else cause
    return _separation(problem, *_culprits(problem, search))


def _dependence(problem: Problem, found: Dependence) -> CrmError:
    gate, column, partners = found
    design, formula, settings = problem.design, problem.formula, problem.settings
    if (term := design.term_of[column]) == INTERCEPT:
        return CrmError("Too few gates have anyone at risk for that trend. Give a simpler one.")
    first = int(problem.parameters.present[:, column].argmax())
    where, later = "", []
    if gate is not None and gate > 0:
        where = f" among those who reached {gate_name(problem.sample.levels, gate + 1)}"
    if gate is not None and gate > first:
        # A group that is absent here may have all stopped earlier, which these would not cure.
        limited = settings.present.copy()
        limited[gate:, term] = False
        if settings.firth or _sharing_helps(problem, [term]):
            later.append(remedies.share(formula, settings, [term]))
        if settings.firth or not _separates(problem, replace(settings, present=limited), [term]):
            later.append(remedies.limit(formula, limited, term))
    seen = _groups(problem, term, first if gate is None else gate)
    choices = {name: design.variables[name].groups for name in design.terms[term].variables}
    factors = {name: groups for name, groups in choices.items() if groups}
    present = {tuple(group.values[name] for name in factors) for group in seen}
    absent = (groups for groups in product(*factors.values()) if groups not in present)
    if factors and seen and (empty := list(islice(absent, 3))):
        named = [dict(zip(factors, groups, strict=True)) for groups in empty]
        cause = (
            f"There is nobody with {'; '.join(map(_describe, named))}{where}, so "
            f"{design.terms[term].label} has no estimate{' there' if where else ''}."
        )
        return refusal(
            cause, [*_merging(problem, named[0], seen), *later, remedies.drop(formula, term)]
        )
    fault = "is constant"
    if partners:
        others = ", ".join(design.columns[partner] for partner in partners[:MOST_PARTNERS])
        fault = f"is collinear with {others}{' and more' if partners[MOST_PARTNERS:] else ''}"
    cause = f"{design.columns[column]} {fault}{where}, so its slope cannot be estimated."
    words = f"take {'one of them' if partners else 'it'} out of the formula"
    return refusal(cause, [remedies.drop(formula, term, words), *later])


def _search(problem: Problem, settings: Settings) -> Separation:
    """On columns that are not orthogonalised, so that each belongs to one term."""
    design, matrix = problem.design, problem.matrix()
    parameters = settings.parameters(design, problem.parameters.closed)
    sign = problem.coordinates.sign
    plain = Coordinates(matrix, design.sparse_columns, parameters, sign, orthogonalise=False)
    return Separation(replace(problem, coordinates=plain).likelihood(matrix))


def _allowed(problem: Problem, search: Separation, gate: int | None, terms: list[int]) -> Mask:
    """The parameters of these terms and the intercept, at one gate or at all."""
    coordinates = search.likelihood.coordinates
    inside = np.isin(problem.design.term_of, [INTERCEPT, *terms])[coordinates.user_column_of]
    return inside if gate is None else inside & (coordinates.parameters.gate_of == gate)


def _culprits(problem: Problem, search: Separation) -> tuple[int | None, list[int]]:
    """A gate, if one will do, and a smallest set of terms that separates."""

    def separates(gate: int | None, terms: list[int]) -> bool:
        return search.exists(_allowed(problem, search, gate, terms))

    terms = list(range(len(problem.design.terms)))
    gate = next((g for g in range(problem.parameters.gates) if separates(g, terms)), None)
    for few in [[], *([term] for term in terms)]:
        if separates(gate, few):
            return gate, few
    for term in terms[::-1]:
        if separates(gate, fewer := [t for t in terms if t != term]):
            terms = fewer
    return gate, terms


def _separation(problem: Problem, gate: int | None, terms: list[int]) -> CrmError:
    formula, settings, design = problem.formula, problem.settings, problem.design
    advice = [remedies.FIRTH] if problem.can_use_firth else []
    place = "There is" if gate is None else f"{gate_name(problem.sample.levels, gate + 1)} has"
    if not terms:
        cause = (
            f"{place} no finite estimate for the intercept: too few people stopped or continued."
        )
        simpler = Advice("give it a simpler trend")
        if INTERCEPT not in settings.trends:
            simpler = remedies.smooth_baseline(formula, settings)
        return refusal(cause, [*advice, simpler])
    names = " and ".join(design.terms[term].label for term in terms)
    cause = f"{names} {'together separate' if terms[1:] else 'separates'} those who stopped "
    cause += "from those who continued"
    if _sharing_helps(problem, terms):
        advice.append(remedies.share(formula, settings, terms))
    widest = max(terms, key=lambda term: len(design.terms[term].variables))
    groups = _groups(problem, widest, gate)
    if one_sided := [group for group in groups if (group.stopped == 0) != (group.continued == 0)]:
        values, stopped, continued = one_sided[0]
        if gate is None:
            did = "stopped at once" if stopped else "continued at every gate"
            cause = f"everyone with {_describe(values)} {did}"
        else:
            who = people_phrase(stopped + continued)
            who = "the only person" if who == "1 person" else f"all {who}"
            did = "stopped there" if stopped else "continued"
            cause = f"{who} with {_describe(values)} who reached it {did}"
        advice += _merging(problem, values, groups)
    advice.append(remedies.drop(formula, widest, "remove or coarsen the term"))
    return refusal(f"{place} no finite estimate for {names}: {cause}.", advice)


def _sharing_helps(problem: Problem, terms: list[int]) -> bool:
    """Would these terms stop separating if each had one slope?"""
    settings = problem.settings
    if all(settings.common[term] and term not in settings.trends for term in terms):
        return False
    common = settings.common | np.isin(np.arange(len(settings.common)), terms)
    trends = {term: trend for term, trend in settings.trends.items() if term not in terms}
    return not _separates(problem, replace(settings, common=common, trends=trends), terms)


def _separates(problem: Problem, settings: Settings, terms: list[int]) -> bool:
    search = _search(problem, settings)
    return search.exists(_allowed(problem, search, None, terms))


def _merging(problem: Problem, values: dict[str, Any], seen: list[_Group]) -> list[Advice]:
    """With the nearest group in which some stopped and some continued, if two would be left."""
    for name, value in values.items():
        groups = problem.design.variables[name].groups or ()
        partners = [
            group.values[name]
            for group in seen
            if group.stopped and group.continued and group.values[name] != value
            if all(group.values[other] == values[other] for other in values if other != name)
        ]
        if len(groups) > 2 and partners:
            distances = [abs(groups.index(other) - groups.index(value)) for other in partners]
            return [remedies.merge(name, value, partners[int(np.argmin(distances))])]
    return []


def _groups(problem: Problem, term: int, gate: int | None) -> list[_Group]:
    """How many stopped and continued in each group of a term, at a gate or over all."""
    design, sample = problem.design, problem.sample
    variables = [design.variables[name] for name in design.terms[term].variables]
    names = [variable.name for variable in variables if variable.groups or variable.binary]
    gates = problem.settings.present[:, term] & ~problem.parameters.closed
    if gate is not None:
        gates = np.arange(len(gates)) == gate
    rows = np.flatnonzero(sample.spells.facing(gates) & (sample.row_weights > 0))
    if not names or not len(rows):
        return []
    spells, keys = sample.spells.take(rows), [sample.data[name][rows] for name in names]
    stopped = spells.stopped & gates[spells.exit - 1]
    continued = replace(spells, exit=spells.passed).facing(gates)
    pattern, examples = patterns(keys, len(rows))
    counts = [np.bincount(pattern, sample.row_counts[rows] * did) for did in (stopped, continued)]
    values = [dict(zip(names, (key[row] for key in keys), strict=True)) for row in examples]
    return list(map(_Group, values, *counts))


def _describe(values: dict[str, Any]) -> str:
    return " and ".join(f"{name} = {show(value)}" for name, value in values.items())
