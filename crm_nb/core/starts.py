"""Cheap ways to get so near an optimum that one exact sweep usually ends the search.

They only steer. Whenever one falters, a plain start is returned, and only time is lost.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import SCORE
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.newton import USUAL_STEPS, NoOptimumError, Optimum, maximise, usual_tolerance

FEWEST_ROWS = 20_000  # below this, exact sweeps from a plain start are as quick
THINNING = 17  # a prime, so that periodic data are still covered
ROUGHLY = 0.1  # the tolerance of a subsample's fit
SETTLED, ASTRAY = 3e-4, 0.02  # a resample's last step, in standard units


def approach(likelihood: Likelihood) -> Array:
    """Fit a subsample, then refine with sweeps of all rows that compute only the score."""
    start = likelihood.start()
    if (subsample := thinned(likelihood)) is None:
        return start
    with suppress(NoOptimumError):
        rough = maximise(subsample, start, ROUGHLY, persist=False)
        params: Array = rough.params
        last, steps, targets = np.inf, [], []
        for _ in range(USUAL_STEPS):
            step = rough.factor.solve(likelihood(params, SCORE).score)
            drift = likelihood.drift_bound(step)
            if not drift < last / 2:
                return params if drift < 1 else start
            steps.append(step)
            targets.append(params + step)
            # Anderson's method: earlier steps show how the subsample's curvature is off.
            mix = np.linalg.lstsq(np.diff(steps, axis=0).T, step)[0] if steps[1:] else np.zeros(0)
            params = targets[-1] - mix @ np.diff(targets, axis=0)
            if last < np.inf and drift * drift / last < usual_tolerance(likelihood) * 0.7:
                break
            last = drift
        return params
    return start


def approach_each(likelihood: Likelihood, near: Optimum, weights: Array) -> Array:
    """Starts for many resamples at once; `weights` is resamples x rows.

    On small data the interpreter costs more than the arithmetic, and here they share it.
    """
    together = likelihood.reweighted(weights.astype(np.float32))
    params = np.tile(near.params, (len(weights), 1))
    for _ in range(USUAL_STEPS):
        steps = near.factor.solve(together(params, SCORE).score.T).T
        params, moves = params + steps, np.abs(steps).max(axis=1)
        if not np.mean(moves > SETTLED) > 0.1:
            break
    return np.where((moves < ASTRAY)[:, None], params, near.params)


def thinned(full: Likelihood) -> Likelihood | None:
    """Every few rows of each ending, weighted up. A rare ending keeps more of its rows."""
    spells, parameters = full.spells, full.parameters
    if full.rows < FEWEST_ROWS:
        return None
    sizes = np.zeros(2 * spells.gates + 1, int)
    for block in full:
        sizes[spells.ending[block.rows[0]]] += len(block.rows) * block.alike
    strides = np.clip(sizes // max(100 * parameters.varying, 300), 1, THINNING)
    size = full.rows - sizes.sum() + (sizes / strides).sum()
    if not 40 * parameters.width < size < full.rows / 3:
        return None
    weight, kept = np.empty(len(spells), np.float32), []
    for block in full:
        rows = block.rows[:: strides[spells.ending[block.rows[0]]] if block.alike else 1]
        given = 1.0 if spells.weight is None else spells.weight[rows]
        weight[rows] = given * len(block.rows) / len(rows)
        kept.append(rows)
    chosen, weighted = np.sort(np.concatenate(kept)), replace(spells, weight=weight)
    return Likelihood(full.columns, weighted, full.coordinates, full.link, chosen)
