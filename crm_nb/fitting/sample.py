"""The rows that a fit uses, and the account of those that it does not."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.spells import Spells, Tally
from crm_nb.core.units import Units
from crm_nb.design.columns import Source, Values, is_groups, missing
from crm_nb.errors import CrmError
from crm_nb.fitting.patterns import has_few_patterns, patterns
from crm_nb.fitting.repeats import Repeats
from crm_nb.levels import Levels

_PER_ROW = ("counts", "weights", "replicates", "cluster", "stratum", "group", "position")


@dataclass(frozen=True, eq=False)
class Account:
    """What became of the table's rows."""

    roles: Mapping[str, Any]  # the columns named by counts=, weights= and so on
    dropped: int = 0
    missing: Mapping[str, int] = field(default_factory=dict)  # dropped rows, by what they lack
    partly: Mapping[str, int] = field(default_factory=dict)  # rows lost only at some gates
    outside: int = 0  # of the subset
    censored: float = 0  # people
    unused_flags: float = 0  # people marked as censored at the last level
    levels_given: Mask | None = None  # which levels the table has, in any row
    repeats_people: Repeats | None = None  # where there is no id=


@dataclass(frozen=True, eq=False)
class Survey:
    """The design, which every row given belongs to, whether or not it is fitted."""

    sampled: Array  # units in each stratum
    fraction: Array  # their share of the stratum's population
    df: float
    replicate_scale: float | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """An array that is None is the same for every row."""

    levels: Levels
    data: Mapping[str, Values]
    spells: Spells
    source: Source
    account: Account
    counts: Array | None = None
    weights: Array | None = None  # per person, with mean 1
    replicates: Array | None = None  # rows x replicates, each over the row's weight
    cluster: Index | None = None  # numbered stratum by stratum
    stratum: Index | None = None
    group: Index | None = None  # those who share a random intercept
    position: Index | None = None  # in the source
    survey: Survey | None = None
    unmerged: "Sample | Callable[[], Sample] | None" = None  # a resample makes it when asked
    drawn: bool = False  # in a resample of single people, `counts` says how often each was drawn

    def __len__(self) -> int:
        return len(self.spells)

    @cached_property
    def likelihood_weight(self) -> Array | None:
        if self.counts is None or self.weights is None:
            return self.weights if self.counts is None else self.counts
        return self.counts * self.weights

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.likelihood_weight is None else self.likelihood_weight

    @property
    def row_counts(self) -> Array:
        return np.ones(len(self)) if self.counts is None else self.counts

    @cached_property
    def first(self) -> Mask | None:
        """The row that stands for each person, where people have several."""
        return self.spells.first_of_person()

    @cached_property
    def people(self) -> float:
        if self.first is None:
            return float(len(self) if self.counts is None else self.counts.sum())
        return float(self.row_counts @ self.first)

    @property
    def person_weights(self) -> Array:
        """For averages over people, which count each once."""
        self.check_people_known()
        return self.row_weights if self.first is None else self.row_weights * self.first

    @cached_property
    def tally(self) -> Tally:
        """People by gate, without their weights."""
        return self.spells.tally(self.counts)

    @cached_property
    def changing(self) -> list[str]:
        """The covariates that differ between one person's rows."""
        if self.spells.person is None:
            return []
        some_row = np.zeros(self.spells.person.max() + 1, int)
        some_row[self.spells.person] = np.arange(len(self))
        rows = some_row[self.spells.person]
        codes = {name: v.codes if is_groups(v) else v for name, v in self.data.items()}
        return [n for n, v in codes.items() if ((v != v[rows]) & ~missing(self.data[n])).any()]

    @cached_property
    def as_given(self) -> "Sample":
        """The same people, with no equal rows merged."""
        if self.unmerged is None:
            return self
        return self.unmerged if isinstance(self.unmerged, Sample) else self.unmerged()

    def check_people_known(self) -> None:
        if self.account.repeats_people:
            raise CrmError(
                "These rows look like several spells for each person, and this needs to know whose "
                "they are. Fit with id= and the column that names each person. If every row is "
                "another person, name a column of row numbers."
            )

    def units(self) -> Units:
        """Clusters, or else people."""
        stratum = np.zeros(len(self), np.int8) if self.stratum is None else self.stratum
        owner = self.spells.person if self.cluster is None else self.cluster
        if owner is not None:
            unit = patterns([stratum, owner], len(self))[0]
        else:
            unit = np.empty(len(self), np.int32)
            unit[np.argsort(stratum, kind="stable")] = np.arange(len(self))
        copies = self.counts if self.cluster is None else None
        if self.survey is None:
            return Units(unit, stratum, copies, np.array([self.people]), np.zeros(1))
        return Units(unit, stratum, copies, self.survey.sampled, self.survey.fraction)

    def take(self, rows: Any) -> "Sample":
        arrays = {name: getattr(self, name) for name in _PER_ROW}
        if self.position is None:
            arrays["position"] = np.arange(len(self))
        taken = {name: array[rows] for name, array in arrays.items() if array is not None}
        data = {name: values[rows] for name, values in self.data.items()}
        return replace(self, data=data, spells=self.spells.take(rows), **taken)

    def replicate_units(self) -> Units:
        """Rows whose replicate weights move together are one cluster, though none is named."""
        assert self.replicates is not None
        mixture = np.random.default_rng(0).random(self.replicates.shape[1])
        unit = patterns([np.round(self.replicates @ mixture, 6)], len(self))[0]
        return Units(
            unit, np.zeros(len(self), np.int8), None, np.array([unit.max() + 1.0]), np.zeros(1)
        )

    def replicate(self, place: int) -> "Sample":
        """The same rows under one set of replicate weights."""
        assert self.replicates is not None
        factors = self.replicates[:, place]
        return replace(self, weights=factors if self.weights is None else self.weights * factors)

    def merged(self) -> "Sample":
        """One row with a count for each pattern, when a glance says that few are distinct."""
        if self.spells.person is not None or self.replicates is not None:
            return self
        return self.with_patterns()[0] if has_few_patterns(self._keys(), len(self)) else self

    def with_patterns(self) -> tuple["Sample", Index]:
        """The merged rows, and where each of these went. People with spells stay apart."""
        if self.spells.person is not None or self.replicates is not None:
            return replace(self, unmerged=self), np.arange(len(self))
        pattern, example = patterns(self._keys(), len(self))
        counts = np.bincount(pattern, self.counts).astype(float)
        return replace(self.take(example), counts=counts, unmerged=self), pattern

    @property
    def index(self) -> pd.Index:
        return self.source.index if self.position is None else self.source.index[self.position]

    def frame(self) -> pd.DataFrame:
        """The covariates of the table's rows that were used, each once or as often as drawn."""
        rows = self.as_given
        if rows.position is not None:
            rows = rows.take(np.flatnonzero(np.diff(rows.position, prepend=-1)))
        if rows.drawn:
            rows = rows.take(np.repeat(np.arange(len(rows)), rows.row_counts.astype(int)))
        return pd.DataFrame(dict(rows.data), rows.index, copy=False)

    def row_name(self, row: int) -> str:
        return self.source.row(row if self.position is None else int(self.position[row]))

    def _keys(self) -> list[Values]:
        roles = [self.weights, self.cluster, self.stratum, self.group]
        return [*self.spells.keys, *self.data.values(), *(key for key in roles if key is not None)]
