"""The steps of a numerical derivative, for variables whose terms have one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.design.factors import Data, LearntFactor
from crm_nb.design.matrix import Design
from crm_nb.design.shapes import has_jump, steep_row
from crm_nb.design.variables import Variable
from crm_nb.errors import CrmError, show

_STEPS = (1e-5, 1e-8)  # as shares of a value's size, or of the variable's spread if that is less
_WIDE_STEP = 1e-3  # as a share of the spread
_LEAST_STEP = 1e-11  # as a share of a value's size, to stay clear of rounding
_FAR_FROM_ZERO = 50  # spreads


class Sides(NamedTuple):
    below: Array
    above: Array
    width: Array  # 1 where the variable is missing, so that a filled gap changes by 0


def either_side(design: Design, data: Data, name: str) -> Sides:
    """Values of a variable a small step each way. Refused if a term has no finite derivative."""
    variable, x = design.variable(name), np.asarray(data[name], float)
    uses = [learnt for learnt in design.factors.values() if name in learnt.factor.variables]
    computed = [learnt for learnt in uses if learnt.factor.code is not None]
    advice = "so it has no effect per unit. Compare two values with between=(from, to)"
    with np.errstate(all="ignore"):
        for learnt in computed:
            if has_jump(learnt, data, variable):
                raise CrmError(
                    f"{name} enters in steps, through {learnt.factor.label}, {advice}, or write a "
                    "bend with np.maximum."
                )
        for below, above in _steps(variable, x):
            if not (fault := _unsettled(computed, data, name, (below, above))):
                return Sides(below, above, np.where(np.isnan(x), 1, above - below))
    raise CrmError(f"{fault}, {advice}.")


def _steps(variable: Variable, x: Array) -> Iterator[tuple[Array, Array]]:
    """Values below and above, from the widest step that may do to the narrowest."""
    low, high = np.fmin.reduce(x, initial=variable.low), np.fmax.reduce(x, initial=variable.high)
    spread, least = variable.spread, _LEAST_STEP * np.abs(x)
    if low == high or low > _FAR_FROM_ZERO * spread:
        # Powers of a calendar year would swallow a tiny step.
        step = np.maximum(_WIDE_STEP * spread, least)
        yield x - step, x + step
    # The step follows the value's size, as a logarithm needs, and stays in the fitted range.
    size = np.clip(np.abs(x), low if low > 0 else _WIDE_STEP * spread, spread)
    for share in _STEPS if low < high else ():
        step = np.maximum(share * size, least)
        yield np.maximum(x - step, low), np.minimum(x + step, high)


def _unsettled(
    computed: list[LearntFactor], data: Data, name: str, sides: tuple[Array, Array]
) -> str | None:
    """Why these steps give no derivative, if they do not."""
    for learnt in computed:
        if (row := steep_row(learnt, data, name, sides)) is not None:
            value = show(float(data[name][row]))
            return f"{learnt.factor.label} has no finite slope where {name} is {value}"
    return None
