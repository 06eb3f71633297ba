"""Tables of averages, which go group by group and can set the groups against each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.display import plots
from crm_nb.errors import CrmError
from crm_nb.fitting.solution import Solution
from crm_nb.inference.averages import Averages
from crm_nb.inference.groups import Groups
from crm_nb.levels import DOING, values_phrase
from crm_nb.model.estimates import Estimates, Scale, intervals
from crm_nb.model.probabilities import outcome_names

OWN_COLUMNS = ("term", "gate", "level", "estimate", "se", "lower", "upper", "statistic", "p_value")


class Quantities(NamedTuple):
    """What each group has a row for: levels or gates, in the frame and on display."""

    column: str
    keys: Any
    heading: str
    labels: list[str]


class Change(NamedTuple):
    """One covariate's averages. A table of predictions has one of these, with no term."""

    term: str | None
    words: str
    averages: Averages


@dataclass(frozen=True, eq=False)
class Findings:
    title: str
    heading: str
    groups: Sequence[Mapping[str, Any]]
    quantities: Quantities
    changes: Sequence[Change]
    notes: Sequence[str]
    confidence: float
    scale: Scale = "plain"
    against: Mapping[str, Any] | None = None  # the group that these are differences from


class Grouped(Estimates):
    """Rows go group by group, then term by term."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        groups, quantities, changes = findings.groups, findings.quantities, findings.changes
        size = len(quantities.labels)
        columns = [
            intervals(variance, estimate.ravel(), findings.confidence, findings.scale)
            for _, _, (estimate, variance) in changes
        ]
        numbers = {name: _by_group([c[name] for c in columns], len(groups)) for name in columns[0]}
        blocks = [(group, change) for group in groups for change in changes]
        keys: dict[str, Any] = {}
        if changes[0].term is not None:
            keys["term"] = [change.term for _, change in blocks for _ in range(size)]
        for name in groups[0]:
            values = [group[name] for group, _ in blocks for _ in range(size)]
            keys[f"{name}_group" if name in OWN_COLUMNS else name] = values
        keys[quantities.column] = quantities.keys[np.tile(np.arange(size), len(blocks))]
        names = [": ".join(filter(None, [self._name(g), change.words])) for g, change in blocks]
        sections, labels = np.repeat(names, size).tolist(), quantities.labels * len(blocks)
        super().__init__(
            pd.DataFrame({**keys, **numbers}),
            title=findings.title,
            heading=findings.heading,
            words={quantities.heading: labels},
            confidence=findings.confidence,
            scale=findings.scale,
            sections=sections,
            legend=(labels, sections),
            notes=findings.notes,
        )

    def differences(self) -> "Grouped":
        """Each group less the first, with errors that allow for their sharing one fit.

        >>> import crm_nb as crm
        >>> men = crm.datasets.load("nls_young_men")
        >>> f = crm.fit("attainment ~ father_years * black", men, event="continue")
        >>> effects = crm.marginal_effects(f, "father_years", by="black", kind="continue")
        >>> effects.differences().to_frame()[["black", "gate"]].to_numpy().tolist()
        [[1, 1], [1, 2], [1, 3]]
        """
        found = self.findings
        if len(found.groups) < 2:
            raise CrmError("Differences need two groups or more. Give by=, or a list in at=.")

        def less_first(values: Array) -> Array:
            by_group = values.reshape(len(found.groups), len(found.quantities.labels), -1)
            return (by_group[1:] - by_group[0]).reshape(-1, by_group.shape[-1])

        changes = [
            Change(term, words, Averages(less_first(estimate), variance.mapped(less_first)))
            for term, words, (estimate, variance) in found.changes
        ]
        title = f"Differences between groups. {found.title}"
        others = replace(found, title=title, heading="Difference", scale="plain", changes=changes)
        return type(self)(replace(others, groups=found.groups[1:], against=found.groups[0]))

    def _name(self, group: Mapping[str, Any]) -> str:
        against = self.findings.against
        return values_phrase(group) + (f", less {values_phrase(against)}" if against else "")


class Decomposition(Grouped):
    def plot(self, ax: Any = None) -> Any:
        """The gates' parts laid end to end, and their total; or groups side by side."""
        if len(self.findings.groups) > 1 or self.findings.against:
            return super().plot(ax)
        return plots.waterfall(self.caption, self.findings.quantities.labels, self.limits, ax)


def outcome_quantities(solution: Solution, kind: str) -> Quantities:
    levels = solution.specification.levels
    if kind in DOING:
        return Quantities("gate", np.arange(1, len(levels)), "Gate", outcome_names(levels, kind))
    keys = pd.Index(levels, tupleize_cols=False)
    return Quantities("level", keys, "Level", outcome_names(levels, kind))


def crossed(groups: Groups, settings: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The name of each group under each setting, in the order of `Averages`."""
    return [
        {**group, **{f"{n} set to" if n in group else n: v for n, v in setting.items()}}
        for group in groups.values
        for setting in settings
    ]


def average_notes(
    solution: Solution, groups: Groups, held: Mapping[str, Any], by_gate: bool
) -> list[str]:
    sample = groups.sample
    who = "those who reached each gate" if by_gate else f"the {sample.people:,.0f} fitted people"
    note = f"Averaged over {who}"
    note += "" if groups.codes is None else ", group by group"
    note += ", with their weights" if "weights" in sample.account.roles else ""
    note += "" if solution.specification.sd is None else ", and over the random intercept"
    note += f", at {values_phrase(held)}." if held else "."
    if changing := " and ".join(name for name in sample.changing if name not in held):
        which = (
            f"their {changing} of that period" if by_gate else f"their first {changing} throughout"
        )
        note += f" Each counts once, with {which}."
    counted = (
        "" if sample.survey is None else " They count the sampling of the people averaged over."
    )
    return [f"{note} These are associations.", solution.solver_variance.note + counted]


def _by_group(changes: list[Array], groups: int) -> Array:
    return np.hstack([values.reshape(groups, -1) for values in changes]).ravel()
