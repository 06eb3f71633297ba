"""Says why a model has no estimate: at which gate, for which term or group, and what to do."""

from copy import copy
from itertools import islice, product
from typing import Any

import numpy as np

from crm_nb.core.basis import Basis
from crm_nb.core.layout import Layout, Mask
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.rank import Dependence, find_dependence
from crm_nb.core.separation import Separation
from crm_nb.design.columns import MAX_PARAMETERS
from crm_nb.design.matrix import Design, too_many_parameters
from crm_nb.errors import CrmError, listing, show
from crm_nb.fitting.sample import Sample, patterns
from crm_nb.levels import gate_name

MAX_CELLS = 2_000_000_000


def check_levels_seen(sample: Sample) -> None:
    ended = np.append(sample.by_stage[1::2], sample.by_stage[-1])
    if empty := [level for level, count in zip(sample.levels, ended, strict=True) if not count]:
        raise CrmError(
            f"Nobody in the fitted rows ends at level {listing(empty)}, so a gate beside it has no "
            "finite estimate. Leave it out of levels=, or merge it with a neighbouring level."
        )


def check_sizes(sample: Sample, design: Design, layout: Layout) -> None:
    """Refusals that need only counting, made before any large array exists."""
    check_levels_seen(sample)
    widths = np.bincount(np.array(design.term_of[1:], int), minlength=1)
    if layout.size > MAX_PARAMETERS:
        raise too_many_parameters(layout.size, design.terms[widths.argmax()], int(widths.max()))
    if len(sample) * layout.width > MAX_CELLS:
        raise CrmError(
            f"{len(sample):,} rows of {layout.width:,} columns are past the limit of {MAX_CELLS:,} "
            "cells. Group equal rows and pass counts=, or use fewer columns."
        )
    own = (layout.present & ~layout.common).sum(axis=1)
    if (short := np.flatnonzero(own > sample.at_risk)).size:
        gate = int(short[0])
        widest = f" {design.terms[widths.argmax()].label} alone has {widths.max():,}; is it an ID?"
        raise CrmError(
            f"{gate_name(sample.levels, gate + 1)} has {own[gate]:,} parameters but only "
            f"{_people(sample.at_risk[gate])} at risk.{widest if widths.max() > 20 else ''} Share "
            "slopes across gates with common=True, use fewer terms, or merge the last levels."
        )


class Diagnosis:
    """Runs only when the solver meets trouble, and raises if it finds a cause."""

    def __init__(self, sample: Sample, design: Design, likelihood: Likelihood) -> None:
        self.sample, self.design, self.likelihood = sample, design, likelihood
        self.layout = likelihood.layout

    def check_rank(self) -> None:
        if found := find_dependence(self.likelihood):
            raise CrmError(self._dependence_message(found))

    def check_all(self) -> None:
        self.check_rank()
        search = Separation(self.likelihood)
        if search.exists(np.ones(self.layout.size, bool)):
            raise CrmError(self._separation_message(*self._culprits(search)))

    def _dependence_message(self, found: Dependence) -> str:
        gate, column, partners = found
        design, term = self.design, self.design.term_of[column]
        first = int(self.layout.present[:, column].argmax())
        where, remedy = "", ""
        if gate is not None and gate > 0:
            where = f" among those who reached {gate_name(self.sample.levels, gate + 1)}"
        if gate is not None and gate > first:
            label = show(design.terms[term].label)
            remedy = f", share its slope with common=[{label}], or limit its gates with only_at="
        seen = self._groups(term, first if gate is None else gate)
        choices = {name: design.variables[name].groups for name in design.terms[term].variables}
        factors = {name: groups for name, groups in choices.items() if groups}
        present = {tuple(values[name] for name in factors) for values, _, _ in seen}
        absent = (groups for groups in product(*factors.values()) if groups not in present)
        if factors and seen and (groups := list(islice(absent, 3))):
            who = "; ".join(_group(dict(zip(factors, g, strict=True))) for g in groups)
            return (
                f"There is nobody with {who}{where}, so {design.terms[term].label} has no estimate"
                f"{' there' if where else ''}. Merge that group with another{remedy}."
            )
        problem = "is constant"
        if partners:
            others = ", ".join(design.columns[partner] for partner in partners[:12])
            problem = f"is collinear with {others}{' and more' if partners[12:] else ''}"
        return (
            f"{design.columns[column]} {problem}{where}, so its slope cannot be estimated. "
            f"Take {'one of them' if partners else 'it'} out of the formula{remedy}."
        )

    def _culprits(self, search: Separation) -> tuple[int | None, list[int]]:
        """A gate, if one will do, and a smallest set of terms that separates."""
        old, layout = self.likelihood, self.layout
        if isinstance(old.basis, Basis) and old.basis.mixing is not None:
            basis = copy(old.basis)  # an orthogonalised column belongs to several terms
            basis.mixing = None
            search = Separation(Likelihood(old.columns, old.stage, old.weights, basis, old.link))

        def allowed(gate: int | None, terms: list[int]) -> Mask:
            cells = layout.present & np.isin(self.design.term_of, [-1, *terms])
            if gate is not None:
                cells &= ~layout.common & (np.arange(layout.gates) == gate)[:, None]
            return np.isin(np.arange(layout.size), layout.index[cells])

        terms = list(range(len(self.design.terms)))
        gate = next((g for g in range(layout.gates) if search.exists(allowed(g, terms))), None)
        for term in terms:
            if search.exists(allowed(gate, [term])):
                return gate, [term]
        for term in terms[::-1]:
            if search.exists(allowed(gate, fewer := [t for t in terms if t != term])):
                terms = fewer
        return gate, terms

    def _separation_message(self, gate: int | None, terms: list[int]) -> str:
        labels = [self.design.terms[term].label for term in terms]
        names = " and ".join(labels)
        cause = f"{names} {'together separate' if terms[1:] else 'separates'} those who stopped "
        cause += "from those who continued"
        remedy = "remove or coarsen the term"
        widest = max(terms, key=lambda term: len(self.design.terms[term].variables))
        groups = self._groups(widest, gate)
        if one_sided := [group for group in groups if (group[1] == 0) != (group[2] == 0)]:
            values, stopped, continued = one_sided[0]
            if gate is None:
                did = "stopped at once" if stopped else "continued at every gate"
                cause = f"everyone with {_group(values)} {did}"
            else:
                who = _people(stopped + continued)
                who = "the only person" if who == "1 person" else f"all {who}"
                did = "stopped there" if stopped else "continued"
                cause = f"{who} with {_group(values)} who reached it {did}"
            remedy = "merge that group with another"
        if gate is None:
            return f"There is no finite estimate for {names}: {cause}. Use firth=True, or {remedy}."
        share = f"share the slope across gates with common=[{listing(labels)}], "
        return (
            f"{gate_name(self.sample.levels, gate + 1)} has no finite estimate for {names}: "
            f"{cause}. Use firth=True, {share if self.layout.gates > 1 else ''}or {remedy}."
        )

    def _groups(self, term: int, gate: int | None) -> list[tuple[dict[str, Any], float, float]]:
        """How many stopped and continued in each group of a term, at a gate or over all."""
        variables = [self.design.variables[name] for name in self.design.terms[term].variables]
        names = [variable.name for variable in variables if variable.groups or variable.binary]
        if not names:
            return []
        sample = self.sample
        rows = sample.take(np.flatnonzero((sample.stage > 2 * (gate or 0)) & (sample.people > 0)))
        pattern, examples = patterns([rows.data[name] for name in names], len(rows))
        stopped = rows.stage % 2 if gate is None else rows.stage == 2 * gate + 1
        continued = rows.stage > 1 if gate is None else ~stopped
        counts = [np.bincount(pattern, rows.people * did) for did in (stopped, continued)]
        values = [{name: rows.data[name][row] for name in names} for row in examples]
        return list(zip(values, *counts, strict=True))


def _group(values: dict[str, Any]) -> str:
    return " and ".join(f"{name} = {show(value)}" for name, value in values.items())


def _people(count: float) -> str:
    return "1 person" if count == 1 else f"{count:,.0f} people"
