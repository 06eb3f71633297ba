"""From coefficients to gate, reach and category probabilities, with the chain rule.

Everything here is about continuing. Arrays over nodes are (gates or levels) x nodes x rows. The
nodes are values of a normal intercept to average over; without one there is a single node.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, category_probs, reach_probs
from crm_nb.core.coordinates import Columns
from crm_nb.core.links import Link
from crm_nb.core.parallel import chunks
from crm_nb.core.parameters import ParameterMap
from crm_nb.errors import unknown

KINDS = ("category", "reach", "continue", "stop")
GATE_KINDS = ("continue", "stop")

CELLS_AT_ONCE = 400_000
NODE_RANGE = 7.0  # in standard deviations
NODE_STEP = 0.6  # on the link's scale; the trapezoid rule's error is about exp(-pi^2 / this)
GATES_AT_ONCE = 8


def check_kind(kind: str) -> str:
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind of probability", kind, KINDS)
    return kind


@dataclass(frozen=True, eq=False)
class Equations:
    """`sign` is -1 when the parameters describe stopping, and `offset_sign` when the offset does.

    `certain` is +inf or -inf at a closed gate, and 0 elsewhere. `sd` is that of the intercept.
    """

    parameters: ParameterMap
    params: Array
    sign: int
    link: Link
    offset_sign: int = 1
    certain: Array | None = None
    sd: float | None = None

    @cached_property
    def coef(self) -> Array:
        return self.sign * self.parameters.coefficients(self.params)

    @cached_property
    def nodes(self) -> tuple[Array, Array]:
        """Standard normal values, and their weights."""
        if self.sd is None:
            return np.zeros(1), np.ones(1)
        half = int(NODE_RANGE * max(self.sd, 1) / NODE_STEP) + 1
        values = np.linspace(-NODE_RANGE, NODE_RANGE, 2 * half + 1)
        density = np.exp(-values * values / 2)
        return values, density / density.sum()

    @cached_property
    def full_parameters(self) -> ParameterMap:
        """The map for `Chain.with_nodes`."""
        return self.parameters if self.sd is None else self.parameters.with_common_column()

    def parts(self, rows: int) -> list[slice]:
        cells = self.parameters.width + 6 * self.parameters.gates * len(self.nodes[0])
        return chunks(rows, max(CELLS_AT_ONCE // cells, 2_000 // len(self.nodes[0]), 16))

    def chain(self, columns: Columns, rows: Any, missing: float = np.nan) -> "Chain":
        """A missing value spoils only the gates that use it, whose predictor is then `missing`."""
        x = columns(rows)
        eta = self.coef @ x
        if np.isnan(eta.sum()):
            gaps = np.isnan(x)
            x[gaps] = 0
            eta = np.where(self.parameters.present @ gaps, missing, self.coef @ x)
        if columns.offset is not None:
            eta += self.offset_sign * columns.offset[rows]
        if self.certain is not None:
            eta += self.certain[:, None]
        if self.sd is None:
            return Chain(self, x, eta[:, None])
        return Chain(self, x, eta[:, None] + self.sd * self.nodes[0][:, None])


class Chain:
    """Some rows' probabilities, and their derivatives in the linear predictors.

    For every kind of probability P, with s the slope of log P(continue),

        dP[k] = sum over nodes of  earlier[k] x sum over g < k of s[g] d eta[g]  +  own[k] d eta[k].

    `gradient` sums that over rows, and `errors` takes its length row by row.
    """

    def __init__(self, equations: Equations, x: Array, eta: Array) -> None:
        self.equations, self.x, self.eta = equations, x, eta
        self._link, (self._nodes, self._prior) = equations.link, equations.nodes
        self._single = equations.sd is None

    @cached_property
    def continuing(self) -> Array:
        return self._link.cdf(self.eta)

    @cached_property
    def stopping(self) -> Array:
        return self._link.mirror.cdf(-self.eta)

    @cached_property
    def reach(self) -> Array:
        """Reaching each level and having each node's intercept."""
        reach = reach_probs(self.continuing)
        return reach if self._single else reach * self._prior[:, None]

    @cached_property
    def slope(self) -> Array:
        """How fast log P(continue) rises with the linear predictor."""
        if self._link.name == "logit":
            return self._flat_where_closed(1 - self.continuing)
        return self._flat_where_closed(self._link.log_slope(self.eta))

    def probs(self, kind: str) -> Array:
        """Levels or gates x rows."""
        joint = self._joint(kind)
        return joint[:, 0] if self._single else joint.sum(axis=1)

    def linear(self) -> Array:
        """Gates x rows: each gate's probability of continuing, on the link's scale."""
        if self._single:
            return self.eta[:, 0]
        onward, stop = self.probs("continue"), self.probs("stop")
        return np.where(
            onward < 0.5, self._link.quantile(onward), -self._link.mirror.quantile(stop)
        )

    def gradient(self, kind: str, weights: Array, x: Array) -> Array:
        """Of each probability's weighted sum over rows: (levels or gates) x gates x columns.

        `weights` is rows, or (levels or gates) x rows. `x` has these rows' columns in the
        coordinates wanted, from `with_nodes`.
        """
        earlier, own = self._derivatives(kind)
        gates, weights = len(self.eta), weights[..., None, :]
        gradient = np.zeros((gates + (kind not in GATE_KINDS), gates, len(x)))
        if earlier is not None:
            earlier, slope = flat(earlier * weights), flat(self.slope)
            for run in chunks(gates, GATES_AT_ONCE):
                later = earlier[run.start + 1 :]
                gradient[run.start + 1 :, run] = triple_product(later, slope[run], x)
            gradient[np.triu_indices(len(gradient), 0, gates)] = 0
        if own is not None:
            own *= weights if weights.ndim == 2 else weights[:gates]
            gradient[np.arange(gates), np.arange(gates)] = flat(own) @ x.T
        return gradient

    def errors(self, kind: str, predictor_errors: Callable[[Array], Iterator[Array]]) -> Array:
        """The delta method, row by row. For a gate it is on the link's scale.

        Given `x`, `predictor_errors` yields each gate's error in independent directions.
        """
        earlier, own = self._relative_derivatives(kind)
        squares = np.zeros((len(self.eta) + (kind not in GATE_KINDS), self.x.shape[1]))
        passed: Any = 0.0  # the error of log P(reach), directions x nodes x rows

        def record(place: int, error: Array) -> None:
            error = error[:, 0] if self._single else error.sum(axis=1)
            squares[place] = np.einsum("ij,ij->j", error, error)

        for gate, error in enumerate(predictor_errors(self.with_nodes(self.x))):
            error = error.reshape(len(error), *self.eta.shape[1:])
            total = 0.0 * error if own is None else own[gate] * error
            if earlier is not None:
                total += passed if self._single else earlier[gate] * passed
                error *= self.slope[gate]
                error += passed
                passed = error
            record(gate, total)
        if earlier is not None and kind not in GATE_KINDS:
            record(-1, earlier[-1] * passed)
        return np.sqrt(squares)

    def with_nodes(self, x: Array) -> Array:
        """Columns x (nodes x rows), with the node as a last column, whose slope is the SD."""
        if self._single:
            return x
        return np.vstack([np.tile(x, len(self._nodes)), np.repeat(self._nodes, x.shape[1])])

    def density(self) -> Array:
        """Gates x rows: the derivative of P(continue) in `linear`."""
        linear = self.linear()
        return self._flat_where_closed(self._link.cdf(linear) * self._link.log_slope(linear))

    def _joint(self, kind: str) -> Array:
        """Each node's part of the probability."""
        if kind == "reach":
            return self.reach
        if kind == "category":
            return self._category
        conditional = self.continuing if kind == "continue" else self.stopping
        return conditional if self._single else self.posterior * conditional

    @cached_property
    def posterior(self) -> Array:
        """The nodes' shares of those who reach each gate."""
        shares = np.empty(self.eta.shape)
        shares[0] = self._prior[:, None]
        for gate in range(1, len(shares)):
            left = shares[gate - 1] * self.continuing[gate - 1]
            size = left.sum(axis=0)
            shares[gate] = np.divide(left, size, out=shares[gate - 1].copy(), where=size != 0)
        return shares

    @cached_property
    def _category(self) -> Array:
        return category_probs(self.reach, self.stopping)

    def _derivatives(self, kind: str) -> tuple[Array | None, Array | None]:
        """`earlier` and `own`; None stands for 0."""
        if kind == "reach":
            return self.reach, None
        if kind == "category":
            own = self.reach[1:] * self.slope
            return self._category, np.negative(own, out=own)
        density = self.continuing * self.slope
        sign = 1 if kind == "continue" else -1
        if self._single:
            return None, sign * density
        apart = self.continuing - self.probs("continue")[:, None]
        return sign * self.posterior * apart, sign * self.posterior * density

    def _relative_derivatives(self, kind: str) -> tuple[Array | None, Array | None]:
        """Those of log P for a level, and of `linear` for a gate, which last into the far tails."""
        if self._single and kind in GATE_KINDS:
            return None, self._flat_where_closed(np.ones(self.eta.shape))
        if self._single:
            falling = self._flat_where_closed(self._link.mirror.log_slope(-self.eta))
            return np.ones(1), -falling if kind == "category" else None
        scale = (self.density() if kind in GATE_KINDS else self.probs(kind))[:, None]
        scale = np.where(scale == 0, np.inf, scale)
        earlier, own = self._derivatives(kind)
        return earlier / scale, None if own is None else own / scale[: len(own)]

    def _flat_where_closed(self, values: Array) -> Array:
        values[self.equations.parameters.closed] = 0
        return values


def flat(cells: Array) -> Array:
    """Nodes and rows as one axis."""
    return cells.reshape(len(cells), cells.shape[1] * cells.shape[2])


def triple_product(first: Array, second: Array, third: Array) -> Array:
    """The sum over rows of first[i] x second[j] x third[k], multiplying out the smaller pair."""
    rows = third.shape[1]
    if len(first) <= len(third):
        products = np.dot((first[:, None] * second).reshape(-1, rows), third.T)
    else:
        products = np.dot(first, (second[:, None] * third).reshape(-1, rows).T)
    return products.reshape(len(first), len(second), len(third))
