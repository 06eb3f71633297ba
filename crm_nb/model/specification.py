"""A model's equations together with its names: what every table and plot of it is made from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.core.equations import Equations
from crm_nb.core.layout import Index, Layout
from crm_nb.core.links import Link
from crm_nb.design.matrix import Design
from crm_nb.levels import Event, Levels, gate_index, gate_label


@dataclass(frozen=True, eq=False)
class Specification:
    design: Design
    layout: Layout
    params: Array
    event: Event
    link: Link
    levels: Levels
    noise: Array | float = 0.0  # for each column, the size of coefficient that is rounding error

    @cached_property
    def equations(self) -> Equations:
        sign, link = (1, self.link) if self.event == "continue" else (-1, self.link.mirror)
        return Equations(self.layout, self.params, sign, link)

    def mirrored(self) -> "Specification":
        event: Event = "stop" if self.event == "continue" else "continue"
        return replace(self, params=0.0 - self.params, event=event, link=self.link.mirror)

    def by_gate(self, values: Array) -> pd.DataFrame:
        """A value for each free parameter, as columns x gates."""
        table = self.layout.spread(values, np.nan).T
        return pd.DataFrame(table, self.design.index.view(), gate_index(self.levels), copy=False)

    def names(self) -> pd.Index:
        return _names(tuple(self.design.columns), self.layout).view()

    def listing(self, columns: Iterable[int] | None = None) -> "Listing":
        wanted = True if columns is None else np.isin(np.arange(self.layout.width), list(columns))
        gates, picked = np.nonzero(self.layout.present & wanted)
        terms = [self.design.columns[column] for column in picked]
        marks = np.where(self.layout.common[picked], " (common)", "")
        return Listing(
            self.layout.index[gates, picked],
            np.broadcast_to(self.noise, self.layout.width)[picked],
            {"term": terms, "gate": gates + 1},
            [term + mark for term, mark in zip(terms, marks.tolist(), strict=True)],
            [gate_label(self.levels, gate + 1, self.event) for gate in gates.tolist()],
        )


@dataclass(frozen=True)
class Listing:
    """Coefficients gate by gate, with a common one repeated."""

    params: Index
    noise: Array
    keys: dict[str, object]
    labels: list[str]
    sections: list[str]


@lru_cache(maxsize=1)  # a bootstrap asks a thousand times over
def _names(columns: tuple[str, ...], layout: Layout) -> pd.Index:
    gates, own = np.nonzero(layout.present & ~layout.common)
    names = [
        f"{columns[column]} @ gate {gate + 1}" for gate, column in zip(gates, own, strict=True)
    ]
    return pd.Index(names + [columns[column] for column in np.flatnonzero(layout.common)])
