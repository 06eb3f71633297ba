"""One distribution over ordered levels, seen as a sequence of gates."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from crm_nb.core.algebra import Array, category_probs, reach_probs, tail_sums
from crm_nb.display.diagram import Diagram
from crm_nb.display.drawing import Drawing
from crm_nb.display.flow import Flow, Reading
from crm_nb.display.overview import MOST_DETAILED_LEVELS, Overview
from crm_nb.display.steps import Steps
from crm_nb.display.table import Table
from crm_nb.errors import CrmError, listing
from crm_nb.gates.inputs import (
    Labels,
    Numbers,
    by_level,
    check_probabilities,
    gate_probabilities,
    level_values,
    number_list,
    read_counts,
)
from crm_nb.gates.table import probability_table
from crm_nb.gates.working import Likelihood, Working, likelihood
from crm_nb.levels import (
    Event,
    Levels,
    check_event,
    check_levels,
    find_gate,
    find_level,
    gate_index,
    gate_name,
)

ROUNDING = 1e-12  # relative; a cumulative probability this close to q has reached it


@dataclass(frozen=True, eq=False, repr=False)
class Gates:
    """A distribution over ordered levels. Build one with a `from_` method; it never changes.

    >>> gates = Gates.from_counts([40, 30, 20, 10])
    >>> gates.continue_probs.round(4).tolist(), gates.category_probs.round(4).tolist()
    ([0.6, 0.5, 0.3333], [0.4, 0.3, 0.2, 0.1])
    """

    _continuing: Array
    _stopping: Array
    levels: Levels
    title: str = ""
    _: KW_ONLY
    origin: str = ""  # "logits" or "categories" makes steps() start from there
    _counts: tuple[int, ...] = ()

    @classmethod
    def from_counts(cls, counts: Numbers, levels: Labels = None) -> "Gates":
        """From the number of people at each level: a list, a mapping or a Series.

        >>> Gates.from_counts({"low": 5, "middle": 3, "high": 2}).continue_probs.tolist()
        [0.5, 0.4]
        """
        people, labels = read_counts(counts, levels)
        return cls(*_conditionals(people), labels, _counts=tuple(map(int, people)))

    @classmethod
    def from_category_probs(cls, probs: Numbers, levels: Labels = None) -> "Gates":
        """From the probability of ending at each level. A sum within 0.001 of 1 is rescaled.

        >>> Gates.from_category_probs([0.5, 0.25, 0.25]).stop_probs.tolist()
        [0.5, 0.5]
        """
        shares, labels = by_level(probs, levels, "category probabilities")
        check_probabilities(shares)
        if abs(shares.sum() - 1) > 1.000001e-3:
            raise CrmError(
                f"Category probabilities must sum to 1, but these sum to {shares.sum():.6g}. If "
                "they are conditional, use from_continue_probs or from_stop_probs."
            )
        return cls(*_conditionals(shares), labels, origin="categories")

    @classmethod
    def from_continue_probs(cls, probs: Iterable[float], levels: Labels = None) -> "Gates":
        """From each gate's probability of continuing, among those who reach it.

        >>> Gates.from_continue_probs([0.8, 0.5]).category_probs.round(4).tolist()
        [0.2, 0.4, 0.4]
        """
        chances = gate_probabilities(probs, closed=0)
        return cls(chances, 1 - chances, check_levels(levels, len(chances) + 1))

    @classmethod
    def from_stop_probs(cls, probs: Iterable[float], levels: Labels = None) -> "Gates":
        """From each gate's probability of stopping, among those who reach it.

        >>> Gates.from_stop_probs([0.2, 0.5]).category_probs.round(4).tolist()
        [0.2, 0.4, 0.4]
        """
        chances = gate_probabilities(probs, closed=1)
        return cls(1 - chances, chances, check_levels(levels, len(chances) + 1))

    @classmethod
    def from_logits(
        cls, logits: Iterable[float], levels: Labels = None, *, event: Event | None = None
    ) -> "Gates":
        """From each gate's log odds of the event, which must be named.

        >>> Gates.from_logits([-0.5, 0.45], event="continue").continue_probs.round(4).tolist()
        [0.3775, 0.6106]
        """
        onward = number_list(logits, "logits") * (1 if check_event(event) == "continue" else -1)
        if np.isnan(onward).any():
            raise CrmError("A logit is missing (NaN). Give a number for every gate.")
        labels = check_levels(levels, len(onward) + 1)
        return cls(expit(onward), expit(-onward), labels, origin="logits")

    @property
    def continue_probs(self) -> pd.Series:
        """P(beyond a level | reached it), by gate; NaN where nobody is at risk.

        >>> Gates.from_counts([1, 3, 0, 0]).continue_probs.to_dict()
        {1: 0.75, 2: 0.0, 3: nan}
        """
        return pd.Series(self._continuing, gate_index(self.levels), name="continue", copy=True)

    @property
    def stop_probs(self) -> pd.Series:
        """P(stop at a level | reached it), by gate; NaN where nobody is at risk.

        >>> Gates.from_counts([2, 1, 1]).stop_probs.to_dict()
        {1: 0.5, 2: 0.5}
        """
        return pd.Series(self._stopping, gate_index(self.levels), name="stop", copy=True)

    @property
    def reach_probs(self) -> pd.Series:
        """P(this level or a later one), by level.

        >>> Gates.from_counts([2, 1, 1]).reach_probs.to_dict()
        {'A': 1.0, 'B': 0.5, 'C': 0.25}
        """
        return self._by_level(self.flow.reach, "reach")

    @property
    def category_probs(self) -> pd.Series:
        """P(exactly this level), by level.

        >>> Gates.from_counts([2, 1, 1]).category_probs.to_dict()
        {'A': 0.5, 'B': 0.25, 'C': 0.25}
        """
        return self._by_level(self.flow.category, "category")

    @property
    def counts(self) -> pd.Series | None:
        """The people at each level, or None if the gates did not come from counts.

        >>> Gates.from_counts([2, 1, 1]).counts.to_dict()
        {'A': 2, 'B': 1, 'C': 1}
        """
        return self._by_level(self._counts, "people") if self._counts else None

    @cached_property
    def flow(self) -> Flow:
        """Every probability as plain floats, which is what displays are drawn from."""
        reach = reach_probs(self._continuing)
        arrays = (self._continuing, self._stopping, reach, category_probs(reach, self._stopping))
        continuing, stopping, reached, category = (tuple(array.tolist()) for array in arrays)
        return Flow(self.title, continuing, stopping, reached, category, self._counts)

    def quantile(self, q: float) -> Hashable:
        """The lowest level whose cumulative probability is at least `q`; 0.5 gives the median.

        >>> gates = Gates.from_counts([1, 7, 2])
        >>> gates.quantile(0.8), gates.quantile(0.81)
        ('B', 'C')
        """
        if isinstance(q, bool) or not isinstance(q, Real) or not 0 <= float(q) <= 1:
            raise CrmError(f"q must be one number from 0 to 1, such as 0.5; got {q!r}.")
        flow = self.flow
        if q == 1:  # a sum cannot tell a tiny tail from none
            return self.levels[np.flatnonzero(flow.reach)[-1]]
        reached = np.cumsum(flow.category) >= q * (1 - ROUNDING)
        return self.levels[int(np.argmax(reached))]

    def mean(self, values: Numbers | None = None) -> float:
        """The mean of a number for each level: a list, a mapping, or numeric levels themselves.

        >>> Gates.from_counts([2, 1, 1]).mean([8, 12, 16])
        11.0
        """
        return float(level_values(self.levels, values) @ self.flow.category)

    def risk_sets(self) -> pd.DataFrame:
        """Who faces each gate and what they do: people, or without counts, shares of everyone.

        >>> Gates.from_counts([40, 30, 20, 10]).risk_sets().loc[2].to_dict()
        {'at_risk': 60, 'stopped': 30, 'continued': 30}
        """
        ending = np.array(self._counts or self.flow.category)
        reached = tail_sums(ending)
        columns = {"at_risk": reached[:-1], "stopped": ending[:-1], "continued": reached[1:]}
        return pd.DataFrame(columns, gate_index(self.levels))

    def table(self, event: Event = "continue") -> Table:
        """The conditional and unconditional probabilities, a row for each level.

        >>> Gates.from_continue_probs([0.8]).table().to_frame().columns.tolist()
        ['level', 'gate', 'continue', 'stop', 'reach', 'category']
        """
        return probability_table(self.flow, self.levels, check_event(event))

    def diagram(
        self,
        level: Hashable | None = None,
        gate: int | None = None,
        event: Event = "continue",
        compare: "Gates | Mapping[Any, Gates] | None" = None,
        title: str | None = None,
    ) -> Diagram:
        """The gate diagram. `level` highlights a path, `gate` a risk set; `compare` adds groups.

        A mapping names the groups, and may include these gates to name and place them too.

        >>> Gates.from_continue_probs([0.8, 0.5]).diagram(level="C").description[-5:]
        '= 0.4'
        """
        if level is not None and gate is not None:
            raise CrmError("A diagram highlights one thing at a time. Give level or gate.")
        path = None if level is None else find_level(self.levels, level)
        risk = None if gate is None else find_gate(self.levels, gate)
        reading = Reading(self.levels, check_event(event), path, risk)
        if compare is None:
            flows, heading = [replace(self.flow, name="")], self.title
        else:
            flows, heading = self._beside(compare), ""
        layout = Overview if len(self.levels) > MOST_DETAILED_LEVELS else Drawing
        return layout(flows, reading).draw(heading if title is None else str(title))

    def steps(self, level: Hashable | None = None, event: Event = "continue") -> Steps:
        """The hand calculation, for every level or for one. Counts give exact fractions.

        >>> print(repr(Gates.from_counts([40, 30, 20, 10]).steps("A")).splitlines()[2])
          Gate 1: beyond A, among everyone:  60/100 = 3/5 = 0.6
        """
        working = Working(self.flow, self.levels, check_event(event), self.origin)
        return working.steps(None if level is None else find_level(self.levels, level))

    def likelihood(self, counts: Numbers | None = None) -> Likelihood:
        """The probability of counts (by default, its own) as a multinomial and gate by gate.

        >>> both = Gates.from_counts([2, 1, 1]).likelihood()
        >>> round(both.multinomial, 6), [round(factor, 6) for factor in both.binomials]
        (0.1875, [0.375, 0.5])
        """
        given = self._counts if counts is None else counts
        if isinstance(given, list | tuple) and len(given) != len(self.levels):
            raise CrmError(
                f"A likelihood needs data. Pass one count for each of {listing(self.levels)}."
            )
        people, _ = read_counts(given, self.levels)
        names = [gate_name(self.levels, gate) for gate in range(1, len(self.levels))]
        return likelihood(replace(self.flow, counts=tuple(map(int, people))), names)

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.diagram().to_html()

    def _repr_latex_(self) -> str:
        return self.diagram().to_latex()

    def _by_level(self, values: Iterable[float], name: str) -> pd.Series:
        return pd.Series(
            values, pd.Index(self.levels, name="level", tupleize_cols=False), name=name
        )

    def _beside(self, others: object) -> list[Flow]:
        named = list(others.items()) if isinstance(others, Mapping) else [("", others)]
        if not isinstance(others, Mapping) or all(group is not self for _, group in named):
            named.insert(0, ("", self))
        flows = []
        for position, (name, group) in enumerate(named, 1):
            if not isinstance(group, Gates):
                raise CrmError(
                    f"compare takes Gates, or a mapping from names to Gates; "
                    f"got {type(group).__name__}."
                )
            if group.levels != self.levels:
                raise CrmError(
                    f"Groups must share their levels, but one has {listing(self.levels)} and "
                    f"another {listing(group.levels)}. Give both the same levels."
                )
            flows.append(replace(group.flow, name=str(name) or group.title or f"Group {position}"))
        return flows


def _conditionals(amounts: Array) -> tuple[Array, Array]:
    reached = tail_sums(amounts)
    at_risk = np.where(reached[:-1] > 0, reached[:-1], np.nan)
    return reached[1:] / at_risk, amounts[:-1] / at_risk
