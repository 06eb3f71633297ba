"""Checks a user's table and picks the rows that a fit can use."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import gates_faced
from crm_nb.design import columns
from crm_nb.design.columns import Source, check_finite, distinct, read_numbers
from crm_nb.design.covariates import read_covariates, term_gaps, trim_groups
from crm_nb.design.formula import Formula
from crm_nb.design.outcome import read_outcome
from crm_nb.errors import CrmError, listing, show
from crm_nb.fitting.sample import Sample, patterns
from crm_nb.levels import Levels, check_levels, fold, match_labels, plain

_FLAGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0, "": -1}


class Intake:
    """`roles` maps counts, weights, cluster, strata and censored to their columns, if any.

    `first_gate` says, from 1, where each covariate is first needed.
    """

    def __init__(
        self,
        formula: Formula,
        table: Any,
        levels: Iterable[Hashable] | None,
        roles: Mapping[str, Any],
    ) -> None:
        self.formula, self.source = formula, Source(table)
        self.roles = {role: name for role, name in roles.items() if name is not None}
        self._gaps: dict[str, np.ndarray] = {}
        self.missing: dict[str, int] = {}  # rows dropped, by the column that they lack
        self.dropped = 0
        for role, name in self.roles.items():
            if not isinstance(name, str | int) or isinstance(name, bool):
                raise CrmError(f"{role}= takes the name of a column. Add it to the data first.")
        if not len(self.source.index):
            raise CrmError("The data has no rows. Check how it was read or filtered.")
        self._position: np.ndarray | None = None
        self._counts: Array | None
        if len(formula.outcomes) > 1:
            self.levels, self._level, self._counts = self._read_level_columns(levels)
        else:
            self.levels, self._level = read_outcome(self.source[formula.outcomes[0]], levels)
            self._note_gaps(formula.outcomes[0], self._level < 0)
            self._counts = self._amounts(self.roles.get("counts"), whole=True)

    def sample(self, first_gate: Mapping[str, int]) -> Sample:
        censored, weights = self._censored(), self._amounts(self.roles.get("weights"), whole=False)
        stratum, cluster = self._ids("strata"), self._ids("cluster")
        data, blanks = read_covariates(self.formula, self.source)
        for gaps in term_gaps(self.formula.parts, data, blanks):
            self._gaps |= {name: self._gaps.get(name, False) | gaps[name] for name in gaps}
        rows = Sample(self.levels, data, self._level, self.source, None, weights, cluster, stratum)
        if self._position is not None:
            rows = replace(rows, stage=np.zeros(len(self.source.index), int)).take(self._position)
        level = self._level.astype(np.int16)
        stopped = level < len(self.levels) - 1
        if censored is not None:
            stopped &= self._spread(censored) == 0
        rows = replace(rows, stage=2 * level + stopped, counts=self._counts)
        rows = self._number_units(self._drop(rows, first_gate))
        if rows.weights is not None:
            if not (weighed := rows.weights > 0).all():
                # These stay units of the design, so that a zero weight selects a subpopulation.
                rows = replace(rows.take(np.flatnonzero(weighed)), design_units=rows.units)
            assert rows.weights is not None
            weights = rows.weights / rows.weights.max()
            rows = replace(rows, weights=weights / np.average(weights, weights=rows.counts))
        needed = {n: gates_faced(rows.stage) >= g for n, g in first_gate.items() if g > 1}
        return replace(rows, data=trim_groups(self.formula, rows.data, needed))

    def _spread(self, values: np.ndarray) -> np.ndarray:
        """From the table's rows to one for each row and level, where levels are columns."""
        return values if self._position is None else values[self._position]

    def _note_gaps(self, name: Any, gaps: np.ndarray) -> None:
        if gaps.any():
            self._gaps[str(name)] = gaps

    def _read_level_columns(self, levels: Any) -> tuple[Levels, np.ndarray, Array]:
        names = self.formula.outcomes
        if "counts" in self.roles:
            raise CrmError("The outcome's columns hold the counts already. Leave out counts=.")
        known = check_levels(names if levels is None else levels, len(names))
        if any(at not in (-1, place) for place, at in enumerate(match_labels(names, known))):
            raise CrmError("The formula gives the order of the level columns. Reorder them there.")
        table = np.array([self._amounts(name, whole=True) for name in names]).T
        blank = np.isnan(table)
        for name, gaps in zip(names, (blank & ~blank.all(axis=1)[:, None]).T, strict=True):
            problem, advice = f"Column {show(name)} lacks a count", "Enter 0 if there was nobody."
            self.source.refuse_rows(gaps, np.full(len(gaps), "a blank"), problem, advice)
        self._position, level = np.nonzero(table != 0)
        return known, level, table[self._position, level]

    def _amounts(self, name: Any, whole: bool) -> Array | None:
        if name is None:
            return None
        values = read_numbers(self.source[name]).astype(float, copy=False)
        check_finite(self.source, name, values)
        kind = f"Column {show(name)} has a {'count' if whole else 'weight'} that is"
        self.source.refuse_rows(values < 0, values, f"{kind} negative", "Correct it.")
        if whole:
            advice = "Counts are numbers of people. For sampling weights, use weights=."
            fractional = np.abs(values - np.rint(values)) > 1e-9 * values
            self.source.refuse_rows(fractional, values, f"{kind} not a whole number", advice)
        self._note_gaps(name, np.isnan(values))
        return np.rint(values) if whole else values

    def _censored(self) -> np.ndarray | None:
        if (name := self.roles.get("censored")) is None:
            return None
        codes, labels = distinct(self.source[name])
        if odd := [label for label in labels if fold(plain(label)) not in _FLAGS]:
            raise CrmError(
                f"censored= needs true or false (1 or 0), but {show(name)} has {listing(odd)}. "
                "Recode it: true means that the gate after this level is not yet decided."
            )
        flags = columns.recode(codes, [_FLAGS[fold(plain(label))] for label in labels])
        self._note_gaps(name, flags < 0)
        return flags

    def _ids(self, role: str) -> np.ndarray | None:
        if (name := self.roles.get(role)) is None:
            return None
        codes, labels = distinct(self.source[name])
        if labels.dtype.kind not in "biufmM":
            trimmed = labels.astype(str).str.strip()
            if role == "strata":
                columns.check_spelling(name, trimmed.unique())
            codes = columns.recode(codes, pd.factorize(trimmed.where(trimmed != ""))[0])
        self._note_gaps(name, codes < 0)
        return codes

    def _drop(self, rows: Sample, first_gate: Mapping[str, int]) -> Sample:
        """Leave out rows that stand for nobody, and those that lack a value they need."""
        if not self._gaps and rows.mass is None:
            return rows
        counted, lost = rows.people != 0, np.zeros(len(rows), bool)
        weighed = True if rows.weights is None else rows.weights != 0

        def table_rows(mask: np.ndarray) -> int:
            return int(mask.sum()) if rows.position is None else len({*rows.position[mask]})

        for name in sorted(self._gaps):
            gaps = self._spread(self._gaps[name]) & counted
            if name not in (self.roles.get("cluster"), self.roles.get("strata")):
                gaps &= weighed
            if first_gate.get(name, 1) > 1:
                gaps &= gates_faced(rows.stage) >= first_gate[name]
            if gaps.any():
                self.missing[name] = table_rows(gaps)
                lost |= gaps
        self.dropped = table_rows(lost)
        if not ((keep := counted & ~lost) & weighed).any():
            lacking = ", ".join(f"{name} in {count:,}" for name, count in self.missing.items())
            cause = f"Values are missing: {lacking}" if lacking else "Every count or weight is 0"
            raise CrmError(f"No rows are left to fit. {cause}. Check or leave out those columns.")
        return rows if keep.all() else rows.take(np.flatnonzero(keep))

    def _number_units(self, rows: Sample) -> Sample:
        """Number strata, and clusters within them, and refuse a stratum with a single unit."""
        if rows.stratum is None and rows.cluster is None:
            return rows
        stratum, examples = patterns([rows.strata], len(rows))
        rows = replace(rows, stratum=stratum)
        if rows.cluster is not None:
            rows = replace(rows, cluster=patterns([stratum, rows.cluster], len(rows))[0])
        if (lonely := examples[rows.units < 2]).size:
            unit = "person" if rows.cluster is None else "cluster"
            if (name := self.roles.get("strata")) is None:
                raise CrmError("Everyone is in one cluster, and errors need at least two.")
            places = lonely if rows.position is None else rows.position[lonely]
            raise CrmError(
                f"Only one {unit} is left in stratum {listing(self.source[name].iloc[places])} of "
                f"{show(name)}, so its variance is unknown. Merge it with a similar stratum."
            )
        return rows
