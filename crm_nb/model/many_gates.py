"""How a table of many gates is cut down to be read."""

from collections.abc import Iterable, Sequence
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Index
from crm_nb.display.table import Grid, Table
from crm_nb.levels import Levels

MANY_GATES = 24  # more than this are thinned or pooled on screen
GATES_SHOWN = 12  # about this many then stay
ROUND_STEPS = (1, 2, 5, 10, 20, 25, 50)
NO_GATE = -1


def has_many_gates(levels: Levels) -> bool:
    return len(levels) - 1 > MANY_GATES


def bands(gates: int, count: int) -> list[slice]:
    """At most `count` runs of gates, of equal length but for the last."""
    length = -(-gates // count)
    return [slice(*ends) for ends in pairwise([*range(0, gates, length), gates])]


class GateTable(Table):
    """On screen, only the rows at round numbers out of many gates. Saved, it has every row.

    `gates` has each displayed row's number from `gate_numbers`, or NO_GATE.
    """

    def __init__(
        self, frame: pd.DataFrame, *, gates: Sequence[int] | Index = (), **table: Any
    ) -> None:
        super().__init__(frame, **table)
        self._gates = np.asarray(gates, int)

    def grid(self, elide: bool = False) -> Grid:
        numbers = np.unique(self._gates[self._gates != NO_GATE])
        if not elide or len(numbers) <= MANY_GATES + 1:
            return super().grid(elide)
        step = next(step for step in ROUND_STEPS if step * GATES_SHOWN >= np.ptp(numbers))
        kept = (self._gates % step == 0) | np.isin(self._gates, [NO_GATE, *numbers[[0, -1]]])
        full = super().grid()
        note = f"Showing {kept.sum():,} of {len(kept):,} rows, in steps of {step}; "
        return Table(
            pd.DataFrame(_kept(full.rows, kept), columns=list(full.headers)),
            title=full.title,
            sections=_kept(full.sections, kept),
            notes=[f"{note}.to_frame() has them all.", *full.notes],
        ).grid(elide)


def _kept(items: Iterable, kept: Iterable[bool]) -> list:
    return list(compress(items, kept))
