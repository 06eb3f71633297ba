"""Notices rows that are several for each person, when no id= says so."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Index
from crm_nb.core.spells import Spells
from crm_nb.design.columns import Values
from crm_nb.design.factors import Data

# Shares of the rows that start late.
MATCHED = 0.9  # could carry on some row that ended without the event
ADJACENT = 0.5  # do carry on the row just above
ALIKE = 0.1  # beyond chance, have a covariate's value from a row that they could carry on
FEWEST_ALIKE = 12  # rows
OVER_CHANCE = 1.6  # times
GLANCE = 1_000  # rows that start late

# For rows with a time and no start.
COUNTING = 0.9  # the share of times past the first that are one more than the time above
FEWEST_RUNS = 10


@dataclass(frozen=True, eq=False)
class Repeats:
    """True if the rows look like several for each person. It looks only when it is first asked."""

    spells: Spells
    data: Data

    def __bool__(self) -> bool:
        return self._found

    @cached_property
    def _found(self) -> bool:
        return _carry_on(self.spells, self.data)


def _carry_on(spells: Spells, data: Data) -> bool:
    """Do the rows that start late look like the sequels of other rows?"""
    if spells.entry is None:
        return False
    starts = np.bincount(spells.entry, minlength=spells.gates + 1)
    pauses = np.bincount(spells.exit[~spells.stopped], minlength=spells.gates + 1)
    matched, late = np.minimum(starts, pauses), starts[1:].sum()
    adjacent = (spells.entry[1:] == spells.exit[:-1]) & ~spells.stopped[:-1]
    if matched.sum() >= MATCHED * late or adjacent.sum() > ADJACENT * late:
        return True
    if (spells.lengths == 1).all() and matched.any():  # person-period rows
        return True
    busiest = np.argsort(-matched, kind="stable")[: np.count_nonzero(matched)]
    looked_at = np.zeros(len(starts), bool)
    looked_at[busiest[: np.searchsorted(np.cumsum(starts[busiest]), GLANCE) + 1]] = True
    sequels = np.flatnonzero(looked_at[spells.entry])
    paused = np.flatnonzero(looked_at[spells.exit] & ~spells.stopped)
    times = spells.entry[sequels], spells.exit[paused]
    return any(_alike(values, sequels, paused, *times) for values in data.values())


def count_periods(spells: Spells) -> bool:
    """Do the times run 1, 2, 3, 1, 2 down the table, as those of person-period rows do?"""
    first = spells.exit == 1
    follows = (spells.exit[1:] == spells.exit[:-1] + 1) & ~spells.stopped[:-1]
    runs = np.count_nonzero(follows & first[:-1])
    return bool(runs >= FEWEST_RUNS and follows.sum() >= COUNTING * np.count_nonzero(~first))


def _alike(values: Values, sequels: Index, paused: Index, begins: Index, ends: Index) -> bool:
    """Chance is judged by giving the sequels the values of rows drawn at random."""
    strangers = np.random.default_rng(0).integers(len(values), size=len(sequels))
    codes, seen = pd.factorize(values[np.r_[sequels, strangers, paused]], use_na_sentinel=False)
    keys = np.r_[begins, begins, ends].astype(np.int64) * len(seen) + codes
    asked, known = np.split(keys, [2 * len(sequels)])
    found, by_chance = np.isin(asked, known).reshape(2, len(sequels)).sum(axis=1)
    return bool(found >= OVER_CHANCE * by_chance + max(ALIKE * len(sequels), FEWEST_ALIKE))
