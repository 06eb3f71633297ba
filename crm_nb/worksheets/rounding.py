"""Numbers as people work with them: rounded on the way, and rounded again when typed."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import product
from typing import NamedTuple

STEP_DECIMALS = (2, 3, 4)  # what people keep of a step; keeping more changes nothing visible
SHOWN_DECIMALS = 4
MOST_EXTRA_DECIMALS = 6  # digits typed beyond these are not checked
FLOAT_NOISE = 1e-12
CACHED_STEPS = 8192  # each wrong method repeats most of the right one's steps


class Span(NamedTuple):
    """An exact value, and the lowest and highest that rounding on the way can turn it into.

    >>> Span.of(0.625).rounded()
    Span(exact=0.625, low=0.62, high=0.63)
    """

    exact: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, tolerance: float = 0.0) -> "Span":
        """A value, give or take a tolerance."""
        return cls(value, value - tolerance, value + tolerance)

    def rounded(self, choices: tuple[int, ...] = STEP_DECIMALS) -> "Span":
        """This value as a step that may be rounded to any of these decimals, ties either way."""
        return _rounded(self, choices)

    def either(self, *routes: "Span") -> "Span":
        """This value, reached by its own route or by any of the others."""
        spans = (self, *routes)
        return Span(self.exact, min(span.low for span in spans), max(span.high for span in spans))

    @property
    def decimals(self) -> int:
        """The fewest decimals that an answer needs."""
        return fewest_decimals(self.exact)

    def as_typed(self) -> "Span":
        """Everything that may be typed for this value, once the result too is rounded."""
        return self.rounded(tuple(range(self.decimals, self.decimals + MOST_EXTRA_DECIMALS)))

    def overlaps(self, other: "Span") -> bool:
        """Whether some number lies in both."""
        return self.low <= other.high + FLOAT_NOISE and other.low <= self.high + FLOAT_NOISE

    def rounds_to(self, typed: float, fewest: int | None = None) -> bool:
        """Whether `typed` is this value rounded. Each extra digit typed has to be right too."""
        decimals = self.decimals if fewest is None else fewest
        most = decimals + MOST_EXTRA_DECIMALS
        while decimals < most and abs(round(typed, decimals) - typed) > FLOAT_NOISE:
            decimals += 1
        return self.overlaps(Span.of(typed, 0.5 * 10.0**-decimals))


def through(formula: Callable[..., float], *inputs: Span) -> Span:
    """A formula's result. It must be monotone in each input, so its extremes are at their ends.

    >>> through(lambda p: 1 - p, Span(0.5, 0.25, 0.625))
    Span(exact=0.5, low=0.375, high=0.75)
    """
    ends = [formula(*corner) for corner in product(*((span.low, span.high) for span in inputs))]
    return Span(formula(*(span.exact for span in inputs)), min(ends), max(ends))


def fewest_decimals(value: float) -> int:
    """The fewest decimals that identify a value.

    >>> [fewest_decimals(value) for value in (0.625, 2.25, 0.0031, 0)]
    [2, 1, 3, 2]
    """
    if abs(value) >= 1:
        return 1
    if abs(value) <= FLOAT_NOISE:
        return 2
    return max(2, -math.floor(math.log10(abs(value))))


def written(value: float) -> str:
    """A number for a prompt, a step or a key: halves go up, and the minus sign is real.

    >>> written(0.01125), written(120.0), written(0.00012345)
    ('0.0113', '120', '0.00012')
    """
    unit = Decimal(1).scaleb(-max(SHOWN_DECIMALS, fewest_decimals(value) + 1))
    digits = Decimal(f"{value:.12g}").quantize(unit, ROUND_HALF_UP, Context(prec=400))
    return f"{digits.normalize() + 0:f}".replace("-", "−")


@lru_cache(maxsize=CACHED_STEPS)
def _rounded(span: Span, choices: tuple[int, ...]) -> Span:
    lows = [round(span.low - FLOAT_NOISE, decimals) for decimals in choices]
    highs = [round(span.high + FLOAT_NOISE, decimals) for decimals in choices]
    return Span(span.exact, min(span.low, *lows), max(span.high, *highs))
