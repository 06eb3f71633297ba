"""Cheap ways to get so near an optimum that one exact sweep usually ends the search.

They only steer. Whenever one falters, a plain start is returned, and only time is lost.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.blocks import INFORMATION, SCORE
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.newton import (
    MOST_SETBACK,
    USUAL_STEPS,
    Cholesky,
    NoOptimumError,
    Optimum,
    maximise,
    usual_tolerance,
)

FEWEST_CELLS = 80_000  # rows x gates; below this, exact sweeps from a plain start are as quick
THINNING = 17  # a prime, so that periodic data are still covered
ROWS_PER_COLUMN = 100  # what a subsample keeps of each gate's risk set
FEWEST_ALIKE = 10  # and of those with each ending
ROUGHLY = 0.3  # the tolerance of a subsample's fit
MARGIN = 0.5  # of the tolerance, which the foretold step must be under
STALE = 1.0  # after a longer move, the curvature is measured again
MOST_SWEEPS, MOST_FRESH = 15, 4
SETTLED, ASTRAY = 3e-4, 0.02  # a resample's last step, in standard units


def approach(likelihood: Likelihood) -> Array:
    """Fit a subsample, then refine with sweeps of all rows that compute only the score."""
    start = likelihood.start()
    if likelihood.rows * likelihood.spells.gates < FEWEST_CELLS:
        return start
    subsample, params, factor = thinned(likelihood), start, None
    if subsample is not None:
        with suppress(NoOptimumError):
            params, _, factor = maximise(subsample, start, ROUGHLY, persist=False)
    with suppress(NoOptimumError):
        return _refine(likelihood, subsample if factor else None, params, factor)
    return start


def _refine(
    likelihood: Likelihood, subsample: Likelihood | None, params: Array, factor: Cholesky | None
) -> Array:
    """Newton's method on old curvature. Anderson's method learns from the steps how it is off."""
    tolerance, last, fresh = usual_tolerance(likelihood), np.inf, 0
    steps: list[Array] = []
    targets: list[Array] = []
    for _ in range(MOST_SWEEPS):
        point = likelihood(params, SCORE if factor or subsample else INFORMATION)
        if factor is None:
            measured = point if subsample is None else subsample(params)
            factor, fresh = Cholesky(measured.information, likelihood.independent), fresh + 1
            steps, targets, last = [], [], np.inf
        step = factor.solve(point.score)
        drift = likelihood.drift_bound(step)
        if not factor.exact or fresh > MOST_FRESH or not drift < MOST_SETBACK * 2:
            raise NoOptimumError
        if not drift < last / 2:
            if drift < STALE / 10:
                break
            factor = None
            continue
        steps.append(step)
        targets.append(params + step)
        changes = np.diff(steps, axis=0)
        pulls = changes @ factor.information  # so that a parameter counts by its information
        mix = np.linalg.lstsq(pulls @ changes.T, pulls @ step)[0] if steps[1:] else np.zeros(0)
        params = targets[-1] - mix @ np.diff(targets, axis=0)
        if last < np.inf and drift * drift / last < tolerance * MARGIN:  # the next step, foretold
            break
        if drift > STALE and subsample is not None:
            factor = None
        last = drift
    return params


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
    """Every few rows, weighted up to each ending's total. Those in a small risk set all stay."""
    spells, parameters = full.spells, full.parameters
    if full.coordinates.sparse:  # its information is cheap, and its groups are small
        return None
    wanted = ROWS_PER_COLUMN * max(parameters.varying, parameters.width / spells.gates, 3)
    endings = spells.by_ending
    strides = np.clip(spells.tally(None).at_risk // wanted, 1, THINNING).astype(int)
    kept, cells, all_cells = [], 0, 0
    for block in full:
        ending = spells.ending[block.rows[[0, -1]]] if block.alike else spells.ending[block.rows]
        stride = min(
            strides[block.gates.stop - 1], max(int(endings[ending].min()) // FEWEST_ALIKE, 1)
        )
        kept.append(block.rows[::stride])
        gates = block.gates.stop - block.gates.start
        cells, all_cells = cells + gates * len(kept[-1]), all_cells + gates * len(block.rows)
    if cells > all_cells / 3:
        return None
    chosen = np.sort(np.concatenate(kept))
    given = np.ones(len(chosen)) if spells.weight is None else spells.weight[chosen]
    totals = endings if spells.weight is None else np.bincount(spells.ending, spells.weight)
    ending, weight = spells.ending[chosen], np.empty(len(spells), np.float32)
    weight[chosen] = given * totals[ending] / np.bincount(ending, given)[ending]
    return Likelihood(
        full.columns, replace(spells, weight=weight), full.coordinates, full.link, chosen
    )
