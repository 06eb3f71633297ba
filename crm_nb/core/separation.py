"""Decides, by linear programming, whether the likelihood rises for ever in some direction."""

import numpy as np

from crm_nb.core.algebra import Array, Mask
from crm_nb.core.blocks import SCORE, Block
from crm_nb.core.likelihood import Likelihood

HARM, GAIN = 1e-9, 1e-7  # the least change in a unit row's linear predictor that counts as each
CUTS_PER_PARAMETER = 4  # constraints added in each round


class Separation:
    """Seeks a direction that lowers no cell's probability and raises some.

    Rows enter the programme only once a trial direction violates them, so that it stays small
    on any amount of data.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self._gain = likelihood.sweep(lambda block: [_unit_signs(block)], SCORE).score
        self._constraints = np.zeros((0, likelihood.parameters.size))

    def exists(self, allowed: Mask) -> bool:
        """Is there such a direction among the allowed parameters?"""
        from scipy.optimize import linprog  # slow to import, and few fits need it

        gain, direction = self._gain[allowed], np.zeros(len(allowed))
        if not gain.any():
            return False
        while True:
            rows = self._constraints[:, allowed]
            rows = rows[rows.any(axis=1)]
            result = linprog(
                -gain / np.abs(gain).max(),
                A_ub=-rows,
                b_ub=np.zeros(len(rows)),
                bounds=(-1, 1),
                options={"primal_feasibility_tolerance": 1e-10, "presolve": False},
            )
            if result.x is None or not np.abs(result.x).max() > 0.5:
                return False
            direction[allowed] = result.x
            violated, best = self._violations(direction)
            if not len(violated):
                return best > GAIN
            grown = np.unique(np.vstack([self._constraints, violated]), axis=0)
            if len(grown) == len(self._constraints):
                return False
            self._constraints = grown

    def _violations(self, direction: Array) -> tuple[Array, float]:
        """The cells that the direction harms most, as constraints, and its largest gain."""
        parameters = self.likelihood.parameters
        coef, cuts = parameters.coefficients(direction), CUTS_PER_PARAMETER * parameters.size
        found, best = [], 0.0
        for block in self.likelihood:
            signs = _unit_signs(block)
            margins = (block.change(coef, parameters.varying) * signs).ravel()
            best = max(best, margins.max())
            harmed = np.flatnonzero(margins < -HARM)
            most = 20 + cuts // len(self.likelihood.parts)
            if len(harmed) > most:
                harmed = harmed[np.argpartition(margins[harmed], most)[:most]]
            gate, row = np.unravel_index(harmed, signs.shape)
            cells = block.x.full(row).T * signs[gate, row, None]
            found.append((margins[harmed], gate + block.gates.start, cells))
        margins, gate, cells = map(np.concatenate, zip(*found, strict=True))
        worst = np.argsort(margins)[: 100 + cuts]
        return parameters.predictors(gate[worst], cells[worst]), best


def _unit_signs(block: Block) -> Array:
    return block.signs() / np.sqrt(block.x.squared_lengths())
