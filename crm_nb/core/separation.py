"""Decides, by linear programming, whether the likelihood rises for ever in some direction."""

import numpy as np

from crm_nb.core.algebra import Array, Mask
from crm_nb.core.blocks import SCORE, Block
from crm_nb.core.likelihood import Likelihood

HARM, GAIN = 1e-9, 1e-7  # the least change in a unit row's linear predictor that counts as each
CUTS_PER_PARAMETER = 4  # constraints added in each round
MOST_CELLS = 10_000_000  # in those constraints


class Separation:
    """Seeks a direction that lowers no cell's probability and raises some.

    Rows enter the programme only once a trial direction violates them, so that it stays small
    on any amount of data.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        from scipy import sparse

        self.likelihood = likelihood
        self._gain = likelihood.sweep(lambda block: [_unit_signs(block)], SCORE).score
        unsigned = likelihood.sweep(lambda block: [np.abs(_unit_signs(block))], SCORE).score
        # As for the dummy of a group that went all one way, which needs no programme.
        self._one_sided = np.isclose(np.abs(self._gain), unsigned, 1e-9, 0) & (unsigned > 0)
        self._constraints = sparse.csr_array((0, likelihood.parameters.size))
        self._cells: set[tuple[int, int]] = set()

    def exists(self, allowed: Mask) -> bool:
        """Is there such a direction among the allowed parameters?"""
        from scipy import optimize, sparse  # slow to import, and few fits need them

        gain, direction = self._gain[allowed], np.sign(self._gain) * (allowed & self._one_sided)
        if not gain.any():
            return False
        if direction.any():
            cells, _, best = self._violations(direction)
            if not cells and best > GAIN:
                return True
        while True:
            rows = self._constraints[:, allowed]
            result = optimize.linprog(
                -gain / np.abs(gain).max(),
                A_ub=-rows,
                b_ub=np.zeros(rows.shape[0]),
                bounds=(-1, 1),
                options={"primal_feasibility_tolerance": 1e-10, "presolve": False},
            )
            if result.x is None or not np.abs(result.x).max() > 0.5:
                return False
            direction[allowed] = result.x
            cells, violated, best = self._violations(direction)
            if not cells:
                return best > GAIN
            if not any(new := [cell not in self._cells for cell in cells]):
                return False
            self._cells.update(cells)
            added = sparse.csr_array(violated[new])
            self._constraints = sparse.vstack([self._constraints, added], "csr")

    def _violations(self, direction: Array) -> tuple[list[tuple[int, int]], Array, float]:
        """The cells that it harms most, by gate and row and as constraints; its largest gain."""
        parameters = self.likelihood.parameters
        coef, found, best = parameters.coefficients(direction), [], 0.0
        cuts = min(100 + CUTS_PER_PARAMETER * parameters.size, MOST_CELLS // parameters.size)
        most = 20 + cuts // len(self.likelihood.parts)
        for block in self.likelihood:
            signs = _unit_signs(block)
            margins = (block.change(coef, parameters.varying) * signs).ravel()
            best = max(best, margins.max())
            harmed = np.flatnonzero(margins < -HARM)
            if len(harmed) > most:
                harmed = harmed[np.argpartition(margins[harmed], most)[:most]]
            gate, row = np.unravel_index(harmed, signs.shape)
            found.append(
                (margins[harmed], gate + block.gates.start, block.rows[row], signs[gate, row])
            )
        margins, gate, row, sign = map(np.concatenate, zip(*found, strict=True))
        worst = np.argsort(margins)[:cuts]
        x = self.likelihood.coordinates.apply(self.likelihood.columns(row[worst])) * sign[worst]
        cells = list(zip(gate[worst].tolist(), row[worst].tolist(), strict=True))
        return cells, parameters.predictors(gate[worst], x.T), best


def _unit_signs(block: Block) -> Array:
    return block.signs() / np.sqrt(block.x.squared_lengths())
