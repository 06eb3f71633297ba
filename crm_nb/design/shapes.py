"""Tries a factor on chosen values, to see whether it is straight, jumps or is infinitely steep."""

from collections.abc import Iterable, Mapping

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.design.factors import Data, LearntFactor
from crm_nb.design.variables import Variable, glance
from crm_nb.errors import CrmError

_ROUNDING = 1e-9  # a difference under this share of a value's size is not believed
_TRIALS = 200  # values of a variable at which a line is tested
_FARTHEST = 1e5  # fitted ranges
_PROFILES = 8  # rows whose other variables are held while one is swept
_INTERVALS = 128  # in a sweep; each is searched for a jump
_ZOOMS = (8, 4)  # quarterings of an interval before each of two looks at what is left in it
_FINER = 64  # how much a step shrinks to see whether a slope has settled
_SETTLED = 1.01  # the most that a settled slope then grows
_LAST_DIGITS = 1e-13  # the share of a value that rounding may change


def is_straight(learnt: LearntFactor, variables: Mapping[str, Variable], name: str) -> bool:
    """Whether the factor is a + b * name, both inside the fitted range and well beyond it."""
    if learnt.groups:
        return False
    rng, variable = np.random.default_rng(0), variables[name]
    span = variable.high - variable.low or 1.0
    inside = rng.uniform(variable.low, variable.high, _TRIALS)
    beyond = inside + rng.choice([-span, span], _TRIALS) * _FARTHEST ** rng.random(_TRIALS)
    x = np.concatenate([inside, beyond, variable.examples()])
    data = {}
    for other in learnt.factor.variables:
        examples = variables[other].examples()
        data[other] = examples[rng.integers(len(examples), size=len(x))]
    ends = np.full_like(x, variable.low), np.full_like(x, variable.low + span)
    try:
        first, last, got = (learnt.evaluate({**data, name: at}) for at in (*ends, x))
    except CrmError:
        return False
    with np.errstate(all="ignore"):
        line = first + (last - first) * (x - variable.low) / span
        fits = np.abs(got - line) <= _ROUNDING * (np.abs(first) + np.abs(last) + np.abs(got))
    # The other variables may be paired in a way that the factor cannot take at all.
    impossible = ~(np.isfinite(first) | np.isfinite(last) | np.isfinite(got))
    return bool(fits.any() and (fits | impossible).all())


def has_jump(learnt: LearntFactor, data: Data, variable: Variable) -> bool:
    """Whether the factor jumps anywhere in a variable's fitted range.

    Each interval of the range is quartered again and again, keeping the quarter whose rise is
    least like the others'. At a bend that difference fades with the width; at a jump it stays.
    """
    if learnt.groups:
        return True
    name, held = variable.name, _varied_rows(learnt, data, variable.name)
    seen = np.append(glance(data[name]), [variable.low, variable.high])
    knots = np.unique(np.quantile(seen, np.linspace(0, 1, _INTERVALS + 1)))
    if len(knots) < 2:
        return False
    left, right = np.tile(knots[:-1], len(held)), np.tile(knots[1:], len(held))
    rows, each = held.repeat(len(knots) - 1), np.arange(len(left))
    others = {other: data[other][np.tile(rows, 5)] for other in learnt.factor.variables}
    looks, noise = [], None
    for zooms in _ZOOMS:
        for _ in range(zooms):
            x = np.linspace(left, right, 5)
            values = learnt.evaluate({**others, name: x.ravel()}).reshape(-1, *x.shape)
            finite = np.isfinite(values)
            if (np.isinf(values[:, 1:-1]) & finite[:, :-2] & finite[:, 2:]).any():
                return True  # a pole, hit exactly
            rises = np.diff(values, axis=1)
            if noise is None:
                slope = np.abs(rises).max(axis=(0, 1)) / (x[1] - x[0])
                size = np.abs(values).max(axis=(0, 1))
                noise = _ROUNDING * size + 8 * slope * np.spacing(np.abs(x).max(axis=0))
            middle = (rises.sum(axis=1) - rises.min(axis=1) - rises.max(axis=1)) / 2  # the median
            oddness = np.abs(rises - middle[:, None]).max(axis=0)
            if not (oddness > noise).any():
                return False
            quarter = oddness.argmax(axis=0)
            left, right = x[quarter, each], x[quarter + 1, each]
        looks.append(oddness[quarter, each])
    return bool(((looks[1] > looks[0] / 2) & (looks[1] > noise)).any())


def steep_row(learnt: LearntFactor, data: Data, name: str, sides: Iterable[Array]) -> int | None:
    """A row with no settled slope towards a side: the steepest still grows as the step shrinks."""
    x, centre = np.asarray(data[name], float), learnt.evaluate(data)
    unusable = ~(np.isfinite(centre) & np.isfinite(x))
    for side in sides:
        try:
            slopes = learnt.evaluate({**data, name: side}) - centre
        except CrmError:  # a spline may end where the data do
            return int(np.nanargmin(x) if np.nansum(side - x) < 0 else np.nanargmax(x))
        step = side - x
        slopes /= step
        np.abs(slopes, out=slopes)
        slopes[unusable | (step == 0)] = 0
        rows = slopes.argmax(axis=1)  # each column's steepest, or one where it has no value
        nearer = x[rows] + step[rows] / _FINER
        chosen = {other: data[other][rows] for other in learnt.factor.variables}
        start = centre[:, rows].diagonal()
        rise = np.abs(learnt.evaluate({**chosen, name: nearer}).diagonal() - start)
        steepest = slopes[:, rows].diagonal()
        allowed = _SETTLED * steepest * np.abs(nearer - x[rows]) + _LAST_DIGITS * np.abs(start)
        if (steep := (rise > allowed) | ~np.isfinite(steepest)).any():
            return int(rows[steep.argmax()])
    return None


def _varied_rows(learnt: LearntFactor, data: Data, name: str) -> np.ndarray:
    """A few rows that between them show what the factor's other variables can do."""
    others = [data[other] for other in learnt.factor.variables if other != name]
    if not others:
        return np.zeros(1, int)
    rows = list(np.linspace(0, len(data[name]) - 1, _PROFILES).astype(int))
    for values in (learnt.evaluate(data)[0], *(getattr(v, "codes", v) for v in others)):
        if not np.isnan(values).all():
            rows += [np.nanargmin(values), np.nanargmax(values)]
    return np.unique(rows)
