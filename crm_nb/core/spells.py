"""Who is at risk at which gate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask, tail_sums


class Tally(NamedTuple):
    """An amount for each gate."""

    stopped: Array
    continued: Array

    @property
    def at_risk(self) -> Array:
        return self.stopped + self.continued


@dataclass(frozen=True, eq=False)
class Spells:
    """A row faces gates `entry` to `exit` - 1, counted from 0, and may have `stopped` at the last.

    An array that is None has its plain value: entry at 0, a weight of 1, a person for each row, no
    offset. The outcome at a `closed` gate is certain, so it is no part of the likelihood.
    """

    gates: int
    exit: Index
    stopped: Mask
    entry: Index | None = None
    weight: Array | None = None
    person: Index | None = None
    offset: Array | None = None  # on the scale of continuing
    closed: Mask | None = None

    def __len__(self) -> int:
        return len(self.exit)

    @property
    def passed(self) -> Index:
        """The position of the last level that each row is known to have reached."""
        return self.exit - self.stopped

    @property
    def lengths(self) -> Index:
        """How many gates each row faces."""
        return self.exit if self.entry is None else self.exit - self.entry

    @cached_property
    def ending(self) -> Index:
        """A sort key, shared by rows that leave at the same gate in the same way."""
        return 2 * self.exit - self.stopped

    @property
    def keys(self) -> list[Index]:
        """Rows that agree in these had the same history."""
        return [self.ending] if self.entry is None else [self.ending, self.entry]

    def take(self, rows: Any) -> "Spells":
        entry, weight, person, offset = (
            None if array is None else array[rows]
            for array in (self.entry, self.weight, self.person, self.offset)
        )
        exit, stopped = self.exit[rows], self.stopped[rows]
        return Spells(self.gates, exit, stopped, entry, weight, person, offset, self.closed)

    def at_risk(self, gate: Any) -> Mask:
        """Which rows face a gate. A column of gates gives gates x rows."""
        facing = self.exit > gate
        return facing if self.entry is None else facing & (self.entry <= gate)

    def stopped_at(self, gate: int) -> Mask:
        return self.stopped & (self.exit == gate + 1)

    def facing(self, gates: Mask) -> Mask:
        """Which rows face any of these gates."""
        before = np.append(0, np.cumsum(gates)).astype(np.int16)
        return before[self.exit] > (0 if self.entry is None else before[self.entry])

    def span(self) -> slice:
        """From the first gate that any row faces to the last."""
        return slice(0 if self.entry is None else int(self.entry.min()), int(self.exit.max()))

    def cells(self, gates: slice) -> Mask:
        """Gates x rows: the outcomes that count in the likelihood."""
        counted = self.at_risk(np.arange(gates.start, gates.stop, dtype=self.exit.dtype)[:, None])
        if self.closed is not None:
            counted[self.closed[gates]] = False
        return counted

    def tally(self, amounts: Array | None) -> Tally:
        """Adds up `amounts`, or counts rows, by what they did at each gate."""
        endings = self.by_ending if amounts is None else self._sum_by_ending(amounts)
        continued = tail_sums(endings)[2::2]
        if self.entry is not None:
            waiting = tail_sums(np.bincount(self.entry, amounts, self.gates + 1))[1:]
            continued = np.maximum(continued - waiting, 0)
        return Tally(endings[1::2], continued)

    @cached_property
    def by_ending(self) -> Array:
        """How many rows have each ending."""
        return self._sum_by_ending(None)

    def _sum_by_ending(self, amounts: Array | None) -> Array:
        return np.bincount(self.ending, amounts, 2 * self.gates + 1).astype(float)

    def first_of_person(self) -> Mask | None:
        """Each person's earliest row, or None where every row is a person."""
        if self.person is None:
            return None
        entry = np.zeros(len(self), np.int16) if self.entry is None else self.entry
        earliest = np.full(self.person.max() + 1, self.gates, entry.dtype)
        np.minimum.at(earliest, self.person, entry)
        return entry == earliest[self.person]

    def without(self, rows: Index, barred: Mask) -> tuple["Spells", Index]:
        """Cuts `barred`, which is `rows` x gates, out of those rows' spells.

        A row may vanish or fall into several pieces, so this also says where each piece came from.
        """
        usable = self.take(rows).at_risk(np.arange(self.gates)[:, None]).T & ~barred
        edges = np.diff(usable.astype(np.int8), prepend=np.int8(0), append=np.int8(0))
        (piece, begins), (_, ends) = np.nonzero(edges == 1), np.nonzero(edges == -1)
        pieces = np.ones(len(self), int)
        pieces[rows] = np.bincount(piece, minlength=len(rows))
        origin = np.repeat(np.arange(len(self)), pieces)
        was_cut = np.zeros(len(self), bool)
        was_cut[rows] = True
        spells, cut = self.take(origin), was_cut[origin]
        entry = np.zeros_like(spells.exit) if spells.entry is None else spells.entry
        spells.stopped[cut] &= ends == spells.exit[cut]
        entry[cut], spells.exit[cut] = begins, ends
        person = origin if self.person is None and pieces.max() > 1 else spells.person
        return replace(spells, entry=entry if entry.any() else None, person=person), origin
