"""The steps of a calculation with slopes and odds ratios, in the manner of `by_hand`."""

from collections.abc import Callable, Sequence
from math import exp, log, log10
from operator import add, mul, sub, truediv

from crm_nb.worksheets import mistakes as wrong
from crm_nb.worksheets.by_hand import (
    SMALLEST_TWO_DECIMALS,
    Uses,
    category_probabilities,
    complement,
    given_gates,
    inverse_logit,
    named_gate,
    split,
    to_odds,
    to_probability,
)
from crm_nb.worksheets.rounding import Span, through

Logarithm = Callable[[float], float]
Tally = tuple[int, int]  # how many pass a gate, and how many stop there


def linear_predictor(intercept: float, slope: float, uses: Uses) -> list[float]:
    """The terms of the logit at x = 1."""
    return [intercept] if uses(wrong.IGNORES_EFFECT) else [intercept, slope]


def exposed(probability: float, ratio: float, uses: Uses) -> Span:
    """A gate probability once its odds are multiplied by an odds ratio."""
    if uses(wrong.IGNORES_EFFECT):
        return Span.of(probability)
    if uses(wrong.SCALES_GATE_PROBABILITY):
        return Span.of(probability * ratio)
    factor = Span.of(1 / ratio if uses(wrong.INVERTS_ODDS_RATIO) else ratio).rounded()
    odds = to_odds(Span.of(probability))
    by_odds = through(mul, odds.rounded(), factor)
    by_logits = through(add, _log(odds.rounded()), _log(factor))
    return to_probability(by_odds.either(through(exp, by_logits)).rounded()).rounded()


def exposed_level(stopping: Sequence[float], ratio: float, level: int, uses: Uses) -> list[Span]:
    """A category probability, when an odds ratio for stopping acts at every gate."""
    baseline = [Span.of(probability) for probability in stopping]
    if uses(wrong.SCALES_CATEGORY_PROBABILITY):
        (before,) = category_probabilities(list(map(complement, baseline)), [level], uses)
        return [through(lambda p: p * ratio, before.rounded())]
    after = [exposed(probability, ratio, uses) for probability in stopping]
    if uses(wrong.SPARES_EARLIER_GATES):
        after[:level] = baseline[:level]
    return category_probabilities(list(map(complement, given_gates(after, uses))), [level], uses)


def odds_ratio(slope: float, units: int, uses: Uses) -> Span:
    """exp(units * slope), or exp(slope) multiplied by itself that many times."""
    if uses(wrong.NEGATES_SLOPE):
        slope = -slope
    one_unit, ratio = Span.of(exp(slope)), Span.of(exp(units * slope))
    if units > 1:
        base, running = one_unit.rounded(), Span.of(1.0)
        for _ in range(units):
            running = through(mul, running.rounded(), base)
        ratio = ratio.either(running)
    if uses(wrong.OMITS_EXP):
        return Span.of(units * slope)
    if units > 1 and uses(wrong.USES_ONE_UNIT):
        return one_unit
    if units > 1 and uses(wrong.MULTIPLIES_BY_UNITS):
        return through(lambda factor: factor * units, one_unit.rounded())
    if uses(wrong.TAKES_INVERSE_LOGIT):
        return inverse_logit([units * slope], uses)
    if uses(wrong.GIVES_RELATIVE_CHANGE):
        return through(lambda factor: abs(factor - 1), ratio)
    return ratio


def group_odds_ratio(groups: Sequence[Sequence[int]], gate: int, uses: Uses) -> Span:
    """odds₁ / odds₀, for continuing at a gate."""
    return through(truediv, *(_odds(tally, uses) for tally in _tallies(groups, gate, uses)))


def group_slope(groups: Sequence[Sequence[int]], gate: int, uses: Uses) -> Span:
    """logit₁ - logit₀, or the logarithm of the odds ratio."""
    ratio = group_odds_ratio(groups, gate, uses)
    if uses(wrong.OMITS_LOG):
        return ratio
    logarithm: Logarithm = log10 if uses(wrong.USES_LOG_10) else log
    logits = (_logit(tally, logarithm, uses) for tally in _tallies(groups, gate, uses))
    # A ratio that would round to zero has no logarithm, so people keep more of it.
    kept = ratio.rounded() if ratio.low >= SMALLEST_TWO_DECIMALS else ratio
    return through(sub, *logits).either(through(logarithm, kept))


def _tallies(groups: Sequence[Sequence[int]], gate: int, uses: Uses) -> tuple[Tally, Tally]:
    """In the group with x = 1, and in that with x = 0."""
    baseline, other = (split(counts, named_gate(gate, uses), uses) for counts in groups)
    return (baseline, other) if uses(wrong.REVERSES_GROUPS) else (other, baseline)


def _share(tally: Tally) -> Span:
    return Span.of(tally[0] / sum(tally)).rounded()


def _odds(tally: Tally, uses: Uses) -> Span:
    return _share(tally) if uses(wrong.DIVIDES_PROBABILITIES) else to_odds(_share(tally)).rounded()


def _logit(tally: Tally, logarithm: Logarithm, uses: Uses) -> Span:
    """ln(odds), ln(passed) - ln(stopped), or ln(p) - ln(1 - p)."""
    logit = _log(_odds(tally, uses), logarithm)
    if uses(wrong.DIVIDES_PROBABILITIES):
        return logit
    share = _share(tally)
    pairs = [(Span.of(tally[0]), Span.of(tally[1])), (share, complement(share))]
    routes = (through(sub, _log(top, logarithm), _log(bottom, logarithm)) for top, bottom in pairs)
    return logit.either(*routes)


def _log(value: Span, logarithm: Logarithm = log) -> Span:
    return through(logarithm, value).rounded()
