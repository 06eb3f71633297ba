"""The rows that a fit uses, and their repeated patterns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, tail_sums
from crm_nb.core.layout import Index
from crm_nb.design.columns import Source, Values, is_groups
from crm_nb.levels import Levels

_PER_ROW = ("stage", "counts", "weights", "cluster", "stratum", "position")


@dataclass(frozen=True, eq=False)
class Sample:
    """An array that is None is the same for every row."""

    levels: Levels
    data: Mapping[str, Values]
    stage: Index  # twice the gates passed, plus one for having stopped
    source: Source
    counts: Array | None = None
    weights: Array | None = None  # per person, with mean 1
    cluster: Index | None = None  # numbered stratum by stratum
    stratum: Index | None = None
    position: Index | None = None  # in the source
    design_units: Array | None = None  # when some units have no row here

    def __len__(self) -> int:
        return len(self.stage)

    @cached_property
    def mass(self) -> Array | None:
        """Each row's weight in the likelihood."""
        if self.counts is None or self.weights is None:
            return self.weights if self.counts is None else self.counts
        return self.counts * self.weights

    @property
    def people(self) -> Array:
        return np.ones(len(self)) if self.counts is None else self.counts

    @property
    def shares(self) -> Array:
        return self.people / len(self) if self.mass is None else self.mass / self.mass.sum()

    @cached_property
    def by_stage(self) -> Array:
        return np.bincount(self.stage, self.counts, 2 * len(self.levels) - 1).astype(float)

    @property
    def at_risk(self) -> Array:
        return tail_sums(self.by_stage)[1::2]

    @property
    def strata(self) -> Index:
        return np.zeros(len(self), np.int8) if self.stratum is None else self.stratum

    @cached_property
    def units(self) -> Array:
        """The number of clusters in each stratum, or of people where there are no clusters."""
        if self.design_units is not None:
            return self.design_units
        if self.cluster is None:
            return np.bincount(self.strata, self.counts).astype(float)
        stratum_of = np.zeros(self.cluster.max() + 1, int)
        stratum_of[self.cluster] = self.strata
        return np.bincount(stratum_of).astype(float)

    def take(self, rows: Any) -> "Sample":
        arrays = {name: getattr(self, name) for name in _PER_ROW}
        if self.position is None:
            arrays["position"] = np.arange(len(self))
        taken = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, data={name: v[rows] for name, v in self.data.items()}, **taken)

    def collapsed(self, always: bool = False) -> "Sample":
        """One row with a count for each pattern, when a glance says that few are distinct."""
        keys = [self.stage, *self.data.values(), self.weights, self.cluster, self.stratum]
        keys = [key for key in keys if key is not None]
        if not always and not _worth_collapsing(keys, len(self)):
            return self
        pattern, example = patterns(keys, len(self))
        return replace(self.take(example), counts=np.bincount(pattern, self.counts).astype(float))

    @property
    def index(self) -> pd.Index:
        return self.source.index if self.position is None else self.source.index[self.position]

    def frame(self) -> pd.DataFrame:
        """The covariates of the source's rows that were used, each once."""
        rows = self
        if self.position is not None:
            rows = self.take(np.flatnonzero(np.diff(self.position, prepend=-1)))
        return pd.DataFrame(dict(rows.data), rows.index, copy=False)

    def row_name(self, row: int) -> str:
        return self.source.row(row if self.position is None else int(self.position[row]))


def patterns(keys: Iterable[Values], rows: int) -> tuple[Index, Index]:
    """Each row's pattern, numbered in sorted order, and one row of each pattern."""
    pattern, size = np.zeros(rows, np.int32), 1
    for key in keys:
        codes, count = _codes(key)
        if size * count > max(4 * rows, 2**16):
            pattern, seen = pd.factorize(pattern.astype(np.int64) * count + codes, sort=True)
            size = len(seen)
        else:
            pattern *= count
            pattern += codes
            size *= count
    example = np.full(size, -1)
    example[pattern] = np.arange(rows)
    used = example >= 0
    return pattern if used.all() else (np.cumsum(used) - 1)[pattern], example[used]


def _codes(key: Values) -> tuple[Index, int]:
    key = key.codes if is_groups(key) else key
    if key.dtype.kind in "bi":
        low, high = int(key.min()), int(key.max())
        if max(-low, high) < 2**20:
            return np.subtract(key, low, dtype=np.int32, casting="unsafe"), high - low + 1
    codes, seen = pd.factorize(key, sort=True, use_na_sentinel=False)
    return codes, len(seen)


def _worth_collapsing(keys: list[Values], rows: int) -> bool:
    """Repeats among m rows suggest about m^2 / (2 x repeats) patterns in all."""
    if rows < 5_000:
        return False
    glance = np.random.default_rng(0).choice(rows, 4_000, replace=False)
    if any(len(pd.unique(key[glance])) == len(glance) for key in keys):
        return False
    distinct = len(patterns([key[glance] for key in keys], len(glance))[1])
    repeats = len(glance) - distinct
    return distinct * len(glance) < 2 * repeats * rows / 4
