"""Coefficients without data."""

from collections.abc import Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.core.coordinates import UserParams
from crm_nb.core.links import find_link
from crm_nb.core.parameters import ParameterMap
from crm_nb.core.probabilities import check_kind
from crm_nb.design.columns import Source, distinct
from crm_nb.design.matrix import Design
from crm_nb.design.variables import Variable
from crm_nb.display.table import Table
from crm_nb.display.text import number
from crm_nb.errors import CrmError, show
from crm_nb.gates.gates import Gates
from crm_nb.levels import (
    DOING,
    Event,
    Levels,
    check_event,
    check_levels,
    gate_index,
    values_phrase,
)
from crm_nb.model.estimates import Estimates
from crm_nb.model.listing import list_cells, list_parameters
from crm_nb.model.many_gates import GateTable
from crm_nb.model.probabilities import plot_along, point_probs, reach_given
from crm_nb.model.ratios import ratio_table
from crm_nb.model.specification import Specification


class Model:
    """An intercept for each gate, and slopes. A single slope is common to all gates.

    `event` is required: "continue" or "stop". `link` is logit, probit, cloglog or loglog.

    >>> m = Model(intercepts=[-1, 0.4], slopes={"x": [0.8, -0.5]}, event="stop")
    >>> m.at(x=1).category_probs.round(4).tolist()
    [0.4502, 0.2612, 0.2887]
    """

    def __init__(
        self,
        intercepts: Iterable[float],
        slopes: Mapping[str, float | Iterable[float]] | None = None,
        *,
        event: str | None = None,
        levels: Iterable[Hashable] | None = None,
        link: str = "logit",
    ) -> None:
        modelled, first = check_event(event), np.atleast_1d(_numbers(intercepts, "intercepts"))
        labels, slopes = check_levels(levels, len(first) + 1), {} if slopes is None else slopes
        if not isinstance(slopes, Mapping) or not all(isinstance(name, str) for name in slopes):
            raise CrmError('Give slopes by name, as in slopes={"x": [0.8, -0.5]}.')
        if "Intercept" in slopes:
            raise CrmError('The name "Intercept" is taken. Give those values as intercepts=.')
        given = [first, *(_numbers(slopes[name], f"slopes of {name}") for name in slopes)]
        for name, values in zip(slopes, given[1:], strict=True):
            if values.ndim and len(values) != len(first):
                raise CrmError(
                    f"There are {len(first)} intercepts but {len(values)} slopes for {show(name)}. "
                    "Give one for each gate, or a single number that is common to all."
                )
        common = np.array([values.ndim == 0 for values in given])
        parameters = ParameterMap(np.ones((len(first), len(given)), bool), common)
        params = UserParams(parameters.parameters(np.stack(np.broadcast_arrays(*given), axis=1)))
        self.specification = Specification(
            Design.of_numbers(list(slopes)), parameters, params, modelled, find_link(link), labels
        )

    @classmethod
    def from_specification(cls, spec: Specification) -> "Model":
        model = cls.__new__(cls)
        model.specification = spec
        return model

    @property
    def levels(self) -> Levels:
        return self.specification.levels

    @property
    def event(self) -> Event:
        return self.specification.event

    @property
    def link(self) -> str:
        return self.specification.link.name

    @property
    def variables(self) -> Mapping[str, Variable]:
        return MappingProxyType(self.specification.design.variables)

    @property
    def coef(self) -> pd.DataFrame:
        """Columns x gates. Common values are repeated, and absent ones are NaN.

        >>> Model([-1, 0.4], {"x": 0.5}, event="stop").coef.loc["x"].tolist()
        [0.5, 0.5]
        """
        return self.specification.coef()

    def at(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Gates:
        """The gates for one value of every covariate.

        >>> Model([0, 0], {"years": 0.25}, event="continue").at({"years": 0}).reach_probs.tolist()
        [1.0, 0.5, 0.25]
        """
        design, equations = self.specification.design, self.specification.equations
        given = design.check(values) | design.check(named)
        chain = equations.chain(design.profile(given), slice(None))
        continuing, stopping = (chain.probs(kind)[:, 0] for kind in DOING)
        origin = "logits" if self.link == "logit" and equations.sd is None else ""
        title = ", ".join(filter(None, [values_phrase(given), self.specification.averaging]))
        return Gates(continuing, stopping, self.levels, title, origin=origin)

    def predict(self, data: Any, kind: str = "category") -> pd.DataFrame:
        """A row for every row: "category" or "reach" by level, "continue" or "stop" by gate.

        A probability that needs a missing value is NaN. Any random intercept is averaged over.

        >>> m = Model([0, 0], {"x": 1}, event="stop")
        >>> m.predict(pd.DataFrame({"x": [0]})).to_numpy().tolist()
        [[0.5, 0.25, 0.25]]
        """
        source, spec = Source(data), self.specification
        probs = point_probs(spec.equations, spec.design.read(source), check_kind(kind))
        by = gate_index(self.levels) if kind in DOING else pd.Index(self.levels, name="level")
        return pd.DataFrame(probs.T, source.index, by, copy=False)

    def simulate(self, data: Any, rng: Any = None) -> pd.Series:
        """A random level for each row, as an ordered Categorical. `rng` is a seed or a Generator.

        A random intercept is drawn anew for each group, or for each row that names no group.

        >>> m = Model([0], {"x": 1}, event="continue", levels=["low", "high"])
        >>> m.simulate(pd.DataFrame({"x": [-50, 50]}), rng=0).tolist()
        ['low', 'high']
        """
        source, spec, rng = Source(data), self.specification, generator(rng)
        matrix = spec.design.read(source)
        beyond = reach_given(spec.equations, matrix, _draw_intercepts(spec, source, rng))[1:]
        draws = rng.random(matrix.rows)
        codes = np.where(np.isnan(beyond[-1]), -1, (draws < beyond).sum(axis=0))
        levels = pd.Categorical.from_codes(codes, list(self.levels), ordered=True)
        return pd.Series(levels, source.index, name="level")

    def odds_ratios(
        self, contrast: Mapping[str, Any] | None = None, at: Mapping[str, Any] | None = None
    ) -> Estimates:
        """The odds ratio of the event at each gate.

        `contrast` gives each covariate an amount to add, a (from, to) pair, or a group to set
        against the first. Without it, each covariate changes in turn. `at` gives starting values.

        >>> m = Model([-1, 0.5], {"x": [0.25, -0.2]}, event="stop")
        >>> m.odds_ratios({"x": 4}).to_frame()["estimate"].round(4).tolist()
        [2.7183, 0.4493]
        """
        return ratio_table("odds", self.specification, None, contrast, at, 0.95)

    def hazard_ratios(
        self, contrast: Mapping[str, Any] | None = None, at: Mapping[str, Any] | None = None
    ) -> Estimates:
        """As `odds_ratios`, for the cloglog link on stopping.

        >>> m = Model([-2, -1], {"x": np.log(2)}, event="stop", link="cloglog")
        >>> m.hazard_ratios().to_frame()["estimate"].round(4).tolist()
        [2.0, 2.0]
        """
        return ratio_table("hazard", self.specification, None, contrast, at, 0.95)

    def with_event(self, event: str) -> "Model":
        """The same model told in terms of this event. Signs flip and the link is mirrored.

        >>> m = Model([1], event="stop", link="cloglog").with_event("continue")
        >>> m.coef.loc["Intercept"].tolist(), m.link
        ([-1.0], 'loglog')
        """
        if check_event(event) == self.event:
            return self
        return self.from_specification(self.specification.mirrored())

    def plot(
        self,
        variable: str,
        values: Iterable[Any] | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        kind: str | None = None,
        ax: Any = None,
    ) -> Any:
        """Gate probabilities beside category probabilities, along a covariate. Returns the axes.

        `values` is a (low, high) range or a list; by default the fitted range, or -3 to 3. Other
        covariates stay `at` the given values, or else typical ones. `kind` draws one panel alone.

        >>> left, right = Model([-1, 0.5], {"x": 0.25}, event="stop").plot("x", (0, 10))
        >>> len(left.lines), len(right.lines)
        (2, 3)
        """
        return plot_along(self.specification, None, variable, values, at, kind, 0.95, ax)

    def table(self) -> Table:
        """The coefficients, with the event in words. A Model displays itself as this.

        >>> Model([-1, 0.4], {"x": 0.5}, event="stop").table().to_frame()["estimate"].tolist()
        [-1.0, 0.5, 0.4, 0.5]
        """
        spec = self.specification
        cells, listing = list_cells(spec), list_parameters(spec)
        noise = np.broadcast_to(spec.noise, spec.parameters.width)[spec.parameters.column_of]
        shown = list(map(number, spec.params[listing.params], noise[listing.params]))
        return GateTable(
            pd.DataFrame({**cells.keys, "estimate": spec.coefficients[cells.gates, cells.columns]}),
            title=f"Model for {DOING[self.event]}",
            shown=pd.DataFrame({"Term": listing.labels, "Coefficient": shown}),
            sections=listing.sections,
            gates=listing.gates,
            notes=spec.coefficient_notes(),
        )

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def _repr_latex_(self) -> str:
        return self.table()._repr_latex_()


def generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise CrmError(f"rng is a seed such as 0, or a NumPy Generator; got {show(rng)}.") from None


def _draw_intercepts(spec: Specification, source: Source, rng: np.random.Generator) -> Array:
    rows = len(source.index)
    if spec.sd is None:
        return np.zeros(rows)
    own = rng.normal(0, spec.sd, rows)
    if spec.group is None or spec.group not in source:
        return own
    codes, labels = distinct(source[spec.group])
    return np.where(codes < 0, own, rng.normal(0, spec.sd, len(labels) + 1)[codes])


def _numbers(values: Any, what: str) -> Array:
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.ndim > 1 or not np.isfinite(array).all():
        raise CrmError(f"The {what} must be finite numbers, one for each gate; got {values!r}.")
    return array
