"""Tables of averages, which go group by group and can set the groups against each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.display import plots
from crm_nb.display.charts import Series
from crm_nb.errors import CrmError
from crm_nb.fitting.solution import Solution
from crm_nb.inference.at_risk import first_groups
from crm_nb.inference.averages import Averages
from crm_nb.inference.groups import Groups
from crm_nb.inference.quantities import Quantities
from crm_nb.levels import DOING, are_periods, values_phrase
from crm_nb.model.estimates import Estimates, Scale, intervals
from crm_nb.model.many_gates import GATES_SHOWN, MANY_GATES, bands
from crm_nb.model.probabilities import outcome_names

OWN_COLUMNS = ("term", "gate", "level", "estimate", "se", "lower", "upper", "statistic", "p_value")

MIX_NOTE = (
    "SE treats these people as fixed. Intervals and tests add the chance differences in the "
    "groups' covariates, so report those."
)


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
    at_risk: Sequence[Series] = ()

    def mapped(self, linear: Callable[[Array], Array]) -> "Findings":
        """`linear` acts on a matrix with a row for each group and quantity."""
        changes = [
            change._replace(averages=change.averages.mapped(linear)) for change in self.changes
        ]
        return replace(self, changes=changes)


class Grouped(Estimates):
    """Rows go group by group, then term by term."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        groups, quantities, changes = findings.groups, findings.quantities, findings.changes
        size = len(quantities.labels)
        columns = [
            intervals(variance, estimate.ravel(), findings.confidence, findings.scale)
            for _, _, (estimate, variance, _) in changes
        ]
        numbers = {name: _by_group([c[name] for c in columns], len(groups)) for name in columns[0]}
        blocks = [(group, change) for group in groups for change in changes]
        keys: dict[str, Any] = {}
        if changes[0].term is not None:
            keys["term"] = [change.term for _, change in blocks for _ in range(size)]
        places = quantities.columns(np.tile(np.arange(size), len(blocks)))
        keys |= group_columns(groups, len(changes) * size, list(places))
        names = [(self._name(group), change.words) for group, change in blocks]
        sections = [_joined(*name) for name in names for _ in range(size)]
        labels = quantities.labels * len(blocks)
        legend = labels, sections
        if size == 1 and not quantities.levels:  # one number for each group needs no sections
            labels, sections = [name or labels[0] for name in sections], [""] * len(blocks)
            legend = labels, sections
        elif groups[1:] and changes[1:]:  # so that a colour is a group
            rows = [_joined(words, label) for _, words in names for label in quantities.labels]
            legend = rows, [group for group, _ in names for _ in range(size)]
        probability = findings.scale == "probability"
        super().__init__(
            pd.DataFrame({**keys, **places, **numbers}),
            title=findings.title,
            heading=findings.heading,
            words={quantities.heading: labels},
            confidence=findings.confidence,
            scale=findings.scale,
            sections=sections,
            legend=legend,
            gates=quantities.numbers(len(blocks)),
            curves=quantities.curves(names, probability, findings.at_risk),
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
        if found.against:
            raise CrmError("These are differences already. Take them from the table of groups.")
        if len(found.groups) < 2:
            raise CrmError("Differences need two groups or more. Give by=, or a list in at=.")

        def less_first(values: Array) -> Array:
            by_group = values.reshape(len(found.groups), len(found.quantities.labels), -1)
            return (by_group[1:] - by_group[0]).reshape(-1, by_group.shape[-1])

        title = f"Differences between groups. {found.title}"
        others = replace(found.mapped(less_first), title=title, heading="Difference", scale="plain")
        if found.changes[0].averages.mix is not None:
            changes = list(map(_with_mix, others.changes, found.changes))
            others = replace(others, changes=changes, notes=[*found.notes, MIX_NOTE])
        return type(self)(replace(others, groups=found.groups[1:], against=found.groups[0]))

    def _name(self, group: Mapping[str, Any]) -> str:
        against = self.findings.against
        return values_phrase(group) + (f", less {values_phrase(against)}" if against else "")


class Decomposition(Grouped):
    def plot(self, ax: Any = None, label: str | None = None) -> Any:
        """The gates' parts laid end to end, and their total; or groups side by side."""
        found = self.findings
        if len(found.quantities.labels) > MANY_GATES + 1:
            return Decomposition(_in_bands(found)).plot(ax, label)
        if len(found.groups) > 1 or found.against:
            return super().plot(ax, label)
        return plots.waterfall(self.caption, found.quantities.labels, self.limits, ax, label)


def _with_mix(differences: Change, groups: Change) -> Change:
    """Groups differ by chance in their covariates, so a test between them must count that."""
    estimate, variance, _ = differences.averages
    mix = np.asarray(groups.averages.mix)
    first = mix[: len(mix) - estimate.size]
    extra = np.sqrt(mix[len(first) :] + np.resize(first, estimate.size))
    corrected = replace(variance, corrected=np.column_stack([variance.root, extra]))
    return differences._replace(averages=Averages(estimate, corrected))


def _in_bands(found: Findings) -> Findings:
    """Adds up the parts of neighbouring gates. The total stays last."""
    names = found.quantities.labels
    runs = bands(len(names) - 1, GATES_SHOWN)
    starts = [*(run.start for run in runs), len(names) - 1]

    def add_up(values: Array) -> Array:
        by_group = values.reshape(len(found.groups), len(names), -1)
        return np.add.reduceat(by_group, starts, axis=1).reshape(-1, by_group.shape[-1])

    labels = [" to ".join(dict.fromkeys([names[r.start], names[r.stop - 1]])) for r in runs]
    quantities = found.quantities._replace(keys=np.array(starts), labels=[*labels, names[-1]])
    return replace(found.mapped(add_up), quantities=quantities)


def outcome_quantities(solution: Solution, kind: str) -> Quantities:
    levels = solution.specification.levels
    column, keys = "level", pd.Index(levels, tupleize_cols=False)
    if kind in DOING:
        column, keys = "gate", np.arange(1, len(levels))
    heading, labels = column.title(), outcome_names(levels, kind)
    if are_periods(levels):
        heading = "Period"
        labels = list(map(str, levels[:-1])) if kind in DOING else labels
    return Quantities(column, keys, heading, labels, levels, kind)


def group_columns(
    groups: Sequence[Mapping[str, Any]], rows: int, taken: Sequence[str] = ()
) -> dict[str, list[Any]]:
    """A frame's column for each thing that the groups differ in, when each has so many rows."""
    columns = {}
    for name in groups[0]:
        heading = f"{name}_group" if name in (*OWN_COLUMNS, *taken) else name
        columns[heading] = [group[name] for group in groups for _ in range(rows)]
    return columns


def crossed(groups: Groups, settings: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The name of each group under each setting, in the order of `Averages`."""
    return [
        {**group, **{f"{n} (set)" if n in group else n: v for n, v in setting.items()}}
        for group in groups.values
        for setting in settings
    ]


def average_notes(
    solution: Solution,
    groups: Groups,
    held: Mapping[str, Any],
    by_gate: bool,
    varied: Sequence[str] = (),
) -> list[str]:
    """`varied` are the covariates that are set for everyone, though not to one value."""
    sample = groups.sample
    who = "those who reached each gate" if by_gate else f"the {sample.people:,.0f} fitted people"
    note = f"Averaged over {who}"
    note += "" if groups.codes is None else ", group by group"
    note += ", with their weights" if "weights" in sample.account.roles else ""
    note += "" if solution.specification.sd is None else ", and over the random intercept"
    note += f", at {values_phrase(held)}." if held else "."
    codes = None if by_gate else groups.codes
    if codes is not None and (codes != first_groups(sample, codes)).any():
        note += " Each is in the group that they began in."
    if changing := " and ".join(name for name in sample.changing if name not in {*held, *varied}):
        which = (
            f"their {changing} of that period" if by_gate else f"their first {changing} throughout"
        )
        note += f" Each counts once, with {which}."
    if outside := [name for name in groups.values[0] if name not in sample.data]:
        note += (
            f" The model has no {' or '.join(outside)}, so groups differ only by their covariates."
        )
    errors = solution.solver_variance.note
    if sample.survey is not None:
        errors += " They count the sampling of the people averaged over."
    return [f"{note} These are associations.", errors]


def _joined(*names: str) -> str:
    return ": ".join(filter(None, names))


def _by_group(changes: list[Array], groups: int) -> Array:
    return np.hstack([values.reshape(groups, -1) for values in changes]).ravel()
