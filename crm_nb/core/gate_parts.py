"""Splits a change in the mean outcome into a part for each gate."""

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.parallel import chunks
from crm_nb.core.probabilities import GATES_AT_ONCE, Chain, flat, triple_product


def gate_parts(start: Chain, end: Chain, weights: Array, worth: Array, *xs: Array) -> list[Array]:
    """Splits the change in the mean of `worth`: each gate's part by row, and their sum's gradient.

    part[g] = reach under `start` x the change in P(continue) at g x the gain from passing under
    `end`. `xs` are the two sides' columns, as for `Chain.gradient`.
    """
    gates, before, after = len(start.eta), start.continuing, end.continuing
    gain = np.diff(worth)[:, None, None] * np.ones(after.shape)
    for gate in range(gates - 2, -1, -1):
        gain[gate] += after[gate + 1] * gain[gate + 1]
    parts = start.reach[:-1] * (after - before) * gain
    reach, weighted = start.reach[:-1] * weights, parts * weights
    carried = reach * (after - before)
    gradient = np.zeros((gates, gates, len(xs[0])))
    # A gate moves the parts from its own onwards through reach, and those up to it through gain.
    for run in chunks(gates, GATES_AT_ONCE):
        if run.stop < gates:
            later = flat(weighted[run.stop :])
            gradient[run.stop :, run] = triple_product(later, flat(start.slope[run]), xs[0])
        if run.start:
            passing = np.cumprod(after[run], axis=0)
            moves = flat(passing * end.slope[run] * gain[run])
            gradient[: run.start, run] = triple_product(flat(carried[: run.start]), moves, xs[1])
            carried[: run.start] *= passing[-1]
        for gate in range(run.start, run.stop):
            onwards = weighted[gate : run.stop] * start.slope[gate]
            onwards[0] = -reach[gate] * gain[gate] * before[gate] * start.slope[gate]
            gradient[gate : run.stop, gate] += flat(onwards) @ xs[0].T
            earlier = np.concatenate([carried[run.start : gate], reach[gate, None]])
            earlier *= after[gate] * end.slope[gate] * gain[gate]
            gradient[run.start : gate + 1, gate] += flat(earlier) @ xs[1].T
            carried[run.start : gate] *= after[gate]
    return [parts.sum(axis=1), gradient]
