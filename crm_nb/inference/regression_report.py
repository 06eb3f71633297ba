"""What one fit puts in a regression table: named estimates, counts and sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from crm_nb.design.names import PlainName
from crm_nb.design.trend import trend_names
from crm_nb.fitting.results import Fit
from crm_nb.fitting.summary import MOST_RISK_SETS, intercept_note, people_or_spells
from crm_nb.levels import gates_phrase
from crm_nb.model.estimates import intervals
from crm_nb.model.specification import Specification

Part = Literal["gate", "common", "trend", "random"]


class Entry(NamedTuple):
    """One estimate. Those of different models share a row if `label` and `reference` agree."""

    part: Part
    gate: int | None
    column: int | None  # of the design; 0 is the intercept
    term: str
    label: str
    reference: str | None
    numbers: Mapping[str, float]


@dataclass(frozen=True)
class Report:
    """`spec` is the fit's, or its mirror. `columns` ranks those of the design to show."""

    name: str
    fit: Fit
    spec: Specification
    columns: Mapping[int, int]
    labels: Mapping[Any, str]
    ratios: bool
    wants_intervals: bool
    confidence: float

    @cached_property
    def names(self) -> list[PlainName]:
        """For each column of the design. Two that read alike are numbered, to keep their rows."""
        seen: Counter[str] = Counter()
        names = []
        for plain in self.spec.design.plain_names(self._term_labels):
            seen[plain.name] += 1
            count = seen[plain.name]
            names.append(plain if count == 1 else plain._replace(name=f"{plain.name} ({count})"))
        return names

    @cached_property
    def entries(self) -> list[Entry]:
        spec, variance = self.spec, self.fit.solution.variance
        errors = variance.errors().take(slice(len(spec.params)))
        scale: Any = "ratio" if self.ratios else "plain"
        numbers = intervals(variance, spec.params, self.confidence, scale, errors)
        params: dict[int, list[int]] = defaultdict(list)
        for param, column in enumerate(spec.parameters.column_of.tolist()):
            params[column].append(param)
        entries = []
        for column in self.columns:
            term, reference = spec.design.columns[column], self.names[column].reference
            for param, place in zip(params[column], self._places(column), strict=True):
                values = {name: float(array[param]) for name, array in numbers.items()}
                part, gate, label = place
                entries.append(Entry(part, gate, column, term, label, reference, values))
        return entries + self._random_intercept()

    @property
    def outcome(self) -> str:
        formula = self.fit.solution.problem.formula
        if formula.survival is not None:
            return f"time to {self._label(formula.survival.status)}"
        return ", ".join(map(self._label, formula.outcomes))

    @property
    def at_risk(self) -> list[float]:
        return self.fit.solution.problem.sample.tally.at_risk.tolist()

    def counts(self) -> dict[str, float]:
        """Who was fitted, without weights."""
        problem = self.fit.solution.problem
        sample, account = problem.sample, problem.sample.account
        counts = {people_or_spells(problem).split()[-1].capitalize(): sample.people}
        if problem.formula.survival is not None:
            counts["Events"] = sample.tally.stopped.sum()
        if "censored" in account.roles:
            counts["Censored"] = account.censored
        if problem.formula.group is not None:
            counts[f"Groups of {self._label(problem.formula.group)}"] = problem.group_count
        if len(self.at_risk) > MOST_RISK_SETS:
            counts["At risk, first gate"], *_, counts["At risk, last gate"] = self.at_risk
            counts["At risk, summed over gates"] = sum(self.at_risk)
        return counts

    def scores(self) -> dict[str, float]:
        """Measures of fit, which have no meaning under a survey design."""
        fit = self.fit
        if np.isnan(fit.aic):
            return {}
        return {"Log-likelihood": fit.loglik, "AIC": fit.aic, "BIC": fit.bic}

    def references(self) -> dict[str, str]:
        """The reference group of each variable shown. An interaction does not repeat them."""
        design = self.spec.design
        slopes = [
            (design.terms[design.term_of[c]].factors, self.names[c]) for c in self.columns if c
        ]
        alone = {factors[0] for factors, _ in slopes if len(factors) == 1}
        return {
            name.variable: name.reference
            for factors, name in slopes
            if name.reference is not None and (len(factors) == 1 or not alone >= set(factors))
        }

    def notes(self) -> Iterator[str]:
        problem, spec = self.fit.solution.problem, self.spec
        account = problem.sample.account
        shown = set(self.columns)
        hidden = [name.variable for c, name in enumerate(self.names) if c and c not in shown]
        if hidden:
            yield f"In the model but not shown: {'; '.join(dict.fromkeys(hidden))}."
        if 0 not in shown and spec.parameters.free[0]:
            yield "Each gate has its own intercept, not shown."
        elif 0 not in shown:
            yield "Intercepts follow a trend over the gates, not shown."
        if spec.sd is not None:
            yield (
                "Estimates are conditional on a normal random intercept, whose SD is on the "
                f"{spec.link.name} scale. {intercept_note(problem)}"
            )
        if self.wants_intervals and problem.formula.group is not None:
            yield "The SD's interval is from the profile likelihood."
        yield from spec.coefficient_notes()[1:]
        if account.outside:
            yield f"Limited to the subset {self._label(account.roles['subset'])}."
        if account.dropped:
            yield f"Rows dropped for missing values: {account.dropped:,}."
        for name, count in account.partly.items():
            yield f"Rows left out just at the gates that need {self._label(name)}: {count:,}."
        if problem.settings.firth:
            yield "Estimates use Firth's penalty, which the log-likelihood leaves out."
        yield self.fit.solution.variance.note

    @property
    def _term_labels(self) -> dict[str, str]:
        return {key: label for key, label in self.labels.items() if isinstance(key, str)}

    def _label(self, variable: Any) -> str:
        return self.labels.get(variable, str(variable))

    def _places(self, column: int) -> list[tuple[Part, int | None, str]]:
        """The part, gate and label of each of a column's parameters."""
        parameters, name = self.spec.parameters, self.names[column].name
        gates = (np.flatnonzero(parameters.present[:, column]) + 1).tolist()
        if parameters.free[column]:
            return [("gate", gate, name) for gate in gates]
        only = "" if len(gates) == parameters.gates else f" ({gates_phrase(gates)})"
        if parameters.common[column]:
            return [("common", None, name + only)]
        text = self.spec.trends[column].text
        _, *shapes = trend_names(text, parameters.gates, self._term_labels)
        labels = [f"{name} × {shape.name}" if column else shape.name for shape in shapes]
        return [("trend", None, label + only) for label in [name, *labels]]

    def _random_intercept(self) -> list[Entry]:
        solution, sd = self.fit.solution, self.spec.sd
        if sd is None:
            return []
        group = solution.problem.formula.group
        label = "SD (assumed)" if group is None else f"SD between groups of {self._label(group)}"
        # An SD that is given, or estimated as 0, has no standard error.
        numbers = {"estimate": sd, "se": float(solution.variance.errors().se[-1]) or np.nan}
        if self.wants_intervals and group is not None:  # a profile takes many fits
            profile = self.fit.sd_interval(self.confidence).to_frame()
            numbers |= {end: float(profile.at[0, end]) for end in ("lower", "upper")}
        return [Entry("random", None, None, "sd", label, None, numbers)]
