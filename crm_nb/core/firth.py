"""Firth's penalty: half the log-determinant of the expected information (Jeffreys' prior)."""

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import INFORMATION, SCORE, Block
from crm_nb.core.likelihood import CERTAIN, Likelihood, Point
from crm_nb.core.newton import Cholesky, NoOptimumError
from crm_nb.core.parallel import chunks
from crm_nb.core.products import CACHE_CELLS

LEAST_INFORMATION = 1 / 20  # the share of the likelihood's curvature that must be left
LEAST_PIVOT = 1e-11  # below this the determinant is rounding error, and could pass for a gain
LEAST_ANGLE = 1e-4  # a rank-one update is skipped when its denominator is this near 0


class Penalised:
    """log L + log|I| / 2, whose gradient adds sum of w'(eta) x'I^-1 x x / 2 over the cells.

    The penalty's own curvature costs too much to compute, and without it convergence under
    separation is slow. So it is learnt from successive gradients (a symmetric rank-one update).
    """

    always_finite = True

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.independent = likelihood, likelihood.independent
        self._curvature = np.zeros((likelihood.parameters.size,) * 2)
        self._last: tuple[Array, Array] | None = None

    def __call__(self, params: Array, order: int = INFORMATION) -> Point:
        point = self.likelihood(params, INFORMATION)
        try:
            penalty, gradient = self._penalty(params, point)
        except NoOptimumError:
            return point._replace(value=-np.inf)
        self._learn(params, gradient)
        information = point.information + self._curvature
        if np.linalg.eigvalsh(information - LEAST_INFORMATION * point.information)[0] <= 0:
            information, self._curvature = point.information, np.zeros_like(information)
        return Point(point.score + gradient, point.value + penalty, information)

    def _penalty(self, params: Array, point: Point) -> tuple[float, Array]:
        likelihood = self.likelihood
        parameters, link = likelihood.parameters, likelihood.link
        coef = parameters.coefficients(params)

        def fisher(block: Block) -> list[Array]:
            """Each cell's expected information w, and before it w'."""
            eta = block.linear(coef, parameters.varying)
            if link.name == "logit":
                stop = link.log_slope(eta)
                weight = stop / (1 + np.exp(-eta))
                change = weight * (2 * stop - 1)
            else:
                up, _, up_curvature = link.log_terms(eta, INFORMATION)
                down, _, down_curvature = link.mirror.log_terms(-eta, INFORMATION)
                live = np.minimum(up, down) > CERTAIN
                weight = live * up * down
                change = live * (up * down_curvature - down * up_curvature)
            block.weigh(change, weight)
            return [change, weight[:0], weight]

        expected = point if link.name == "logit" else likelihood.sweep(fisher, INFORMATION)
        factor = Cholesky(expected.information, self.independent)
        if not factor.exact or factor.least_pivot() < LEAST_PIVOT:
            raise NoOptimumError
        inverse = factor.solve(np.eye(parameters.size))
        by_gate = [
            parameters.at_gate(gate, parameters.at_gate(gate, inverse).T)
            for gate in range(parameters.gates)
        ]

        def adjustment(block: Block) -> list[Array]:
            cells = fisher(block)[0]
            for part in chunks(len(block.rows), 10 * CACHE_CELLS // parameters.width):
                x = block.x.full(part)
                for cell, covariance in zip(cells, by_gate[block.gates], strict=True):
                    cell[part] *= np.einsum("ij,ij->j", covariance @ x, x)
            return [cells]

        return factor.log_det() / 2, likelihood.sweep(adjustment, SCORE).score / 2

    def _learn(self, params: Array, gradient: Array) -> None:
        if self._last is not None:
            step = params - self._last[0]
            miss = self._last[1] - gradient - self._curvature @ step
            if abs(miss @ step) > LEAST_ANGLE * np.linalg.norm(miss) * np.linalg.norm(step):
                self._curvature += np.outer(miss, miss / (miss @ step))
        self._last = params, gradient
