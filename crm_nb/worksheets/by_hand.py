"""The steps of a calculation with gates, each with the wrong methods that people use at that step.

A question is put together from these steps and lists no mistakes of its own: `solve` works it
once rightly, and once more for each wrong method that any of its steps offered. Values are
spans, so that every honest route and rounding is covered, for the wrong methods too. The steps
with slopes and odds ratios are in `effects_by_hand`.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import accumulate, pairwise, product
from math import exp
from operator import is_, mul, sub

from crm_nb.levels import Event
from crm_nb.worksheets import mistakes as wrong
from crm_nb.worksheets.judging import Numerical, WrongNumbers
from crm_nb.worksheets.mistakes import Method
from crm_nb.worksheets.rounding import CACHED_STEPS, Span, through

Uses = Callable[[Method], bool]  # whether this working takes that wrong method
Calculation = Callable[[Uses], Sequence[Span]]

SMALLEST_TWO_DECIMALS = 0.01


def solve(calculation: Calculation) -> Numerical:
    """The right result and that of each wrong method. Raises `Ambiguous` if one looks right.

    >>> scheme = solve(lambda uses: [at_risk([6, 3, 2], 0, uses)])
    >>> scheme.key, [result[0].exact for result, _ in scheme.wrong]
    ('11', [9, 5, 6])
    """
    offered: dict[Method, None] = {}

    def decline(method: Method) -> bool:
        offered[method] = None
        return False

    def result(uses: Uses) -> list[Span]:
        return [_in_two_decimals(span) for span in calculation(uses)]

    right = result(decline)
    others = [WrongNumbers(result(partial(is_, method)), method.mistake) for method in offered]
    scheme = Numerical(right, others)
    scheme.check_unambiguous()
    return scheme


def split(counts: Sequence[int], gate: int, uses: Uses) -> tuple[int, int]:
    """How many pass a gate and how many stop there. Gates are positions, from 0."""
    passed, stopped = sum(counts[gate + 1 :]), counts[gate]
    if gate > 0 and uses(wrong.COUNTS_EVERYONE):
        stopped = sum(counts) - passed
    if gate + 2 < len(counts) and uses(wrong.COMPARES_NEIGHBOURS):
        passed = counts[gate + 1]
    return passed, stopped


def named_gate(gate: int, uses: Uses) -> int:
    """The gate that a question singles out, which must not be the last."""
    return gate + 1 if uses(wrong.USES_NEXT_GATE) else gate


def at_risk(counts: Sequence[int], gate: int, uses: Uses) -> Span:
    """How many reach a gate."""
    passed, stopped = split(counts, gate, uses)
    if uses(wrong.COUNTS_THOSE_WHO_PASS):
        return Span.of(passed)
    if uses(wrong.COUNTS_THOSE_WHO_STOP):
        return Span.of(stopped)
    return Span.of(passed + stopped)


def gate_probability(counts: Sequence[int], gate: int, event: Event, uses: Uses) -> Span:
    """The share with the event, among those who reach a gate."""
    passed, stopped = split(counts, gate, uses)
    if uses(wrong.GIVES_SHARE_AT_LEVEL):
        return Span.of(counts[gate] / sum(counts))
    if uses(wrong.GIVES_SHARE_AT_NEXT_LEVEL):
        return Span.of(counts[gate + 1] / sum(counts))
    reached = passed + stopped
    if gate + 2 < len(counts) and uses(wrong.PASSES_ONLY_NEXT_LEVEL):
        passed = counts[gate + 1]
    share = passed / reached if event == "continue" else 1 - passed / reached
    return reported(Span.of(share), uses)


def reported(probability: Span, uses: Uses) -> Span:
    """A gate probability, as the result of a question."""
    if uses(wrong.GIVES_OTHER_EVENT):
        return complement(probability)
    if uses(wrong.GIVES_ODDS) and probability.high < 1:
        return to_odds(probability).rounded()
    return probability


def complement(probability: Span) -> Span:
    """1 - p."""
    return through(lambda p: 1 - p, probability)


def to_odds(probability: Span) -> Span:
    """p / (1 - p)."""
    return through(lambda p: p / (1 - p), probability)


def to_probability(odds: Span) -> Span:
    """odds / (1 + odds)."""
    return through(lambda value: value / (1 + value), odds)


def given_gates(probabilities: Sequence[Span], uses: Uses) -> list[Span]:
    """The probabilities of one event at each gate, as a student reads them."""
    if uses(wrong.SWAPS_EVERY_GATE):
        return [complement(probability) for probability in probabilities]
    return list(probabilities)


def changed_gate(before: Sequence[float], gate: int, after: float, uses: Uses) -> list[Span]:
    """The probabilities at the gates, once one of them has changed."""
    probabilities = list(before)
    if not uses(wrong.IGNORES_EFFECT):
        probabilities[gate] = after
    return [Span.of(probability) for probability in probabilities]


def inverse_logit(terms: Sequence[float], uses: Uses) -> Span:
    """1 / (1 + exp(-L)), or exp(L) / (1 + exp(L)), where L is the sum of the terms."""
    sign = -1 if uses(wrong.NEGATES_LOGIT) else 1
    odds = Span.of(exp(sign * sum(terms))).rounded()
    against = Span.of(exp(-sign * sum(terms))).rounded()
    if len(terms) == 2:  # baseline odds times an odds ratio
        factors = [Span.of(exp(sign * term)).rounded() for term in terms]
        odds = odds.either(through(mul, *factors).rounded())
    return to_probability(odds).either(complement(to_probability(against))).rounded()


def category_probabilities(
    continuing: Sequence[Span], wanted: Sequence[int], uses: Uses
) -> list[Span]:
    """P(level j) = c₁ * … * cⱼ * (1 - cⱼ₊₁), where the last level has no stopping factor."""
    onward, last = list(continuing), len(continuing)
    # Where level 0 is asked for too, nobody takes the first gate one way for it and not the rest.
    if 0 not in wanted and uses(wrong.SWAPS_FIRST_GATE):
        onward[0] = complement(onward[0])
    if uses(wrong.SWAPS_LAST_GATE):
        last_faced = min(max(wanted), last - 1)
        onward[last_faced] = complement(onward[last_faced])
    stopping = [complement(probability) for probability in onward]
    reach = _reach(onward)
    ending = _ending(onward)
    if min(wanted) < last and uses(wrong.OMITS_STOP):
        ending = reach
    if last in wanted and uses(wrong.STOPS_AT_LAST_LEVEL):
        ending[last] = through(mul, reach[last].rounded(), stopping[-1])
    if uses(wrong.GIVES_GATE_AT_LEVEL):
        ending = [*stopping, onward[-1]]
    if uses(wrong.GIVES_GATE_BEFORE_LEVEL):
        ending = [stopping[0], *onward]
    if uses(wrong.SUBTRACTS_FROM_ONE):
        ending = [complement(probability) for probability in ending]
    return [ending[level] for level in wanted]


def reach_probability(continuing: Sequence[Span], level: int, uses: Uses) -> Span:
    """P(level j or later) = c₁ * … * cⱼ, or the sum of the levels from j on."""
    ending = _ending(continuing)
    if uses(wrong.GIVES_LEVEL_FOR_REACH):
        return ending[level]
    if uses(wrong.GIVES_GATE_FOR_REACH):
        return continuing[level - 1]
    later = through(lambda *shares: sum(shares), *(share.rounded() for share in ending[level:]))
    reach = _reach(continuing)[level].either(later)
    return complement(reach) if uses(wrong.GIVES_EARLIER_LEVELS) else reach


def _reach(onward: Sequence[Span]) -> list[Span]:
    reach = [Span.of(1.0)]
    for probability in onward:
        reach.append(through(mul, reach[-1].rounded(), probability))
    return reach


def _ending(onward: Sequence[Span]) -> list[Span]:
    """Each level by its product, by a difference of two reaches, or as what the rest leave."""
    reach = _reach(onward)
    pairs = zip(reach, onward, strict=False)
    ending = [through(mul, here.rounded(), complement(chance)) for here, chance in pairs]
    ending.append(reach[-1])
    # Subtraction is not monotone in the gates, so it is worked for each of their roundings.
    in_two_decimals = product(*({round(span.low, 2), round(span.high, 2)} for span in onward))
    for chances in {tuple(span.exact for span in onward), *in_two_decimals}:
        ending = list(map(Span.either, ending, _by_subtraction(chances)))
    return ending


@lru_cache(maxsize=CACHED_STEPS)
def _by_subtraction(onward: tuple[float, ...]) -> tuple[Span, ...]:
    reach = list(accumulate(onward, mul, initial=1.0))
    steps = list(pairwise(reach))
    others = [Span.of(here - beyond).rounded() for here, beyond in steps]
    differences = (through(sub, *(Span.of(value).rounded() for value in step)) for step in steps)
    return *differences, through(lambda *shares: 1 - sum(shares), *others)


def _in_two_decimals(result: Span) -> Span:
    """Students are told that two decimals are enough, so 0.007 may be typed as 0.01."""
    return result.rounded() if abs(result.exact) < SMALLEST_TWO_DECIMALS else result
