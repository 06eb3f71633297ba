"""A model's equations together with its names: what every table and plot of it is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, Mask
from crm_nb.core.coordinates import UserParams
from crm_nb.core.links import Link
from crm_nb.core.parameters import ParameterMap
from crm_nb.core.probabilities import Equations
from crm_nb.design.matrix import Design
from crm_nb.errors import listing
from crm_nb.levels import Event, Levels, event_sentence, gate_index


class Trend(NamedTuple):
    """A formula in `gate`, with its columns' names and their values, gates x names."""

    text: str
    names: Sequence[str]
    basis: Array


@dataclass(frozen=True, eq=False)
class Specification:
    design: Design
    parameters: ParameterMap
    params: UserParams
    event: Event
    link: Link
    levels: Levels
    noise: Array | float = 0.0  # for each column, the size of coefficient that is rounding error
    trends: Mapping[int, Trend] = field(default_factory=dict)  # by column
    certain: Array | None = None  # inf where everyone continues, -inf where everyone stops, else 0
    offset_event: Event | None = None  # the event that the offset is for, if not `event`
    sd: float | None = None  # of a normal intercept, which probabilities are averaged over
    group: str | None = None  # the column of those who share that intercept, if any do

    @cached_property
    def equations(self) -> Equations:
        link = self.link if self.event == "continue" else self.link.mirror
        sign, offset_sign = event_sign(self.event), event_sign(self.offset_event or self.event)
        return Equations(
            self.parameters, self.params, sign, link, offset_sign, self.certain, self.sd
        )

    @cached_property
    def coefficients(self) -> Array:
        """Gates x columns: NaN where a column is absent, and infinite for a certain outcome."""
        coef = np.where(self.parameters.present, self.parameters.coefficients(self.params), np.nan)
        if self.certain is not None:
            closed = self.parameters.closed
            coef[closed, 0] = event_sign(self.event) * self.certain[closed]
        return coef

    @property
    def averaging(self) -> str:
        """What a display of probabilities must say of a random intercept."""
        return "" if self.sd is None else "averaged over the random intercept"

    def mirrored(self) -> "Specification":
        return replace(
            self,
            params=UserParams(0.0 - self.params),
            event="stop" if self.event == "continue" else "continue",
            link=self.link.mirror,
            offset_event=self.offset_event or self.event,
        )

    def with_coefficients(self, coef: Array, common: Mask) -> "Specification":
        """The same model with other coefficients, gates x columns, and no trends."""
        parameters = ParameterMap(self.parameters.present, common, None, self.parameters.closed)
        params = UserParams(parameters.parameters(np.asarray(coef, float)))
        return replace(self, parameters=parameters, params=params, trends={})

    def by_gate(self, cells: Array) -> pd.DataFrame:
        """From gates x columns to a frame of columns x gates."""
        return pd.DataFrame(cells.T, self.design.index.view(), gate_index(self.levels), copy=False)

    def coef(self) -> pd.DataFrame:
        return self.by_gate(self.coefficients.copy())

    def names(self) -> pd.Index:
        """Of the free parameters."""
        trends = tuple((column, tuple(trend.names)) for column, trend in self.trends.items())
        return _names(tuple(self.design.columns), self.parameters, trends).view()

    def coefficient_notes(self) -> list[str]:
        notes = [event_sentence(self.event, self.link.name)]
        if self.sd is not None:
            notes[0] += f" They are conditional on a random intercept with SD {self.sd:.4g}."
        if offsets := " + ".join(factor.label for factor in self.design.offsets):
            verb = "added to" if self.offset_event in (None, self.event) else "subtracted from"
            notes.append(f"The offset {offsets} is {verb} every linear predictor.")
        for who, limit in {"Nobody": np.inf, "Everybody": -np.inf}.items():
            if self.certain is not None and (gates := np.flatnonzero(self.certain == limit)).size:
                periods = listing(self.levels[gate] for gate in gates)
                notes.append(
                    f"{who} stopped in period{'s' if gates[1:].size else ''} {periods}, so the "
                    "probability there is exact and has no parameter."
                )
        return notes


def event_sign(event: Event) -> int:
    """Turns the event's linear predictor into that of continuing."""
    return 1 if event == "continue" else -1


@lru_cache(maxsize=1)  # a bootstrap asks a thousand times over
def _names(
    columns: tuple[str, ...],
    parameters: ParameterMap,
    trends: tuple[tuple[int, tuple[str, ...]], ...],
) -> pd.Index:
    parts = {column: iter(["constant", *names[1:]]) for column, names in trends}
    names = []
    for gate, column in zip(
        parameters.gate_of.tolist(), parameters.column_of.tolist(), strict=True
    ):
        if column in parts:
            names.append(f"{columns[column]} @ {next(parts[column])}")
        else:
            names.append(columns[column] if gate < 0 else f"{columns[column]} @ gate {gate + 1}")
    return pd.Index(names)
