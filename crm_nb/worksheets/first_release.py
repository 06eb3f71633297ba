"""The draws that release 0.1.0 passed over. This is part of handout format 1: never change it.

Such a handout holds only a topic and a name, and its numbers are the first draw that this rule
let through. Each function takes the picks of one question and raises `Ambiguous` as that release
did. Gaps often equal a margin exactly, so even the order of the arithmetic matters. Feedback
does not come from here.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, product
from math import exp, log
from operator import mul

from crm_nb.worksheets.judging import check_apart

Rounder = Callable[[float], float]
Working = Callable[[Rounder], Sequence[float]]


def _gates_from_counts(*counts: int) -> None:
    reached, gates = _tail_sums(counts), range(3)
    wrong = [
        ([counts[g] / reached[g] for g in gates], "complement"),
        ([reached[g + 1] / reached[0] for g in gates], "whole sample"),
        ([counts[g + 1] / reached[0] for g in gates], "category"),
        ([counts[g] / reached[0] for g in gates], "category"),
        ([reached[g + 1] / counts[g] for g in gates], "odds"),
        ([counts[g + 1] / reached[g] for g in gates], "next level"),
    ]
    check_apart([reached[g + 1] / reached[g] for g in gates], wrong, [0.0] * 3)


def _risk_set_sizes(*counts: int) -> None:
    reached = _tail_sums(counts)
    wrong = [
        ([reached[0]] * 3, "whole sample"),
        (reached[1:], "pass"),
        (list(counts[:-1]), "stop"),
        ([counts[g] + counts[g + 1] for g in range(3)], "next level"),
    ]
    check_apart(reached[:-1], wrong, [0.0] * 3)


def _levels(wanted: Sequence[int], *onward: float, by_hand: Working | None = None) -> None:
    stop = [1 - chance for chance in onward]
    reach, right = _paths(onward, stop)
    wrong = [
        ([*stop, onward[-1]], "gate"),
        ([stop[0], *onward], "gate"),
        (_paths(stop, onward)[1], "swapped"),
    ]
    if any(0 < level < len(stop) for level in wanted):
        wrong.append(([stop[0], *reach[1:]], "no stop"))
    if 0 in wanted:
        wrong.append((reach, "no stop"))
    if len(stop) in wanted:
        wrong.append(([*right[:-1], right[-1] * stop[-1]], "last stop"))

    def asked(values: Sequence[float]) -> list[float]:
        return [values[level] for level in wanted]

    def working(rounded: Rounder) -> list[float]:
        still_going, ended = 1.0, []
        for chance in by_hand(rounded) if by_hand else onward:
            ended.append(still_going * (1 - chance))
            still_going = rounded(still_going * chance)
        return asked([*ended, still_going])

    check_apart(asked(right), [(asked(values), why) for values, why in wrong], _room(working))


def _level_from_logits(*logits: float) -> None:
    def onward(rounded: Rounder) -> list[float]:
        return [_inverse_logit(logit, rounded) for logit in logits]

    _levels([2], *onward(float), by_hand=onward)


def _levels_from_model(*terms: float) -> None:
    def onward(rounded: Rounder) -> list[float]:
        return [1 - _inverse_logit(terms[i] + terms[i + 1], rounded) for i in (0, 2)]

    _levels([0, 1, 2], *onward(float), by_hand=onward)


def _slope_from_counts(*counts: int) -> None:
    groups = counts[:4], counts[4:]
    chance = [sum(group[2:]) / sum(group[1:]) for group in groups]
    diluted = [sum(group[2:]) / sum(group[:2]) for group in groups]
    odds = [sum(group[2:]) / group[1] for group in groups]
    slope = log(odds[1] / odds[0])

    def working(rounded: Rounder) -> list[float]:
        first, second = (rounded(log(rounded(c / (1 - c)))) for c in map(rounded, chance))
        return [second - first]

    wrong = [-slope, log(diluted[1] / diluted[0]), log(chance[1] / chance[0]), exp(slope)]
    _one_number(slope, wrong, _room(working))


def _one_unit(slope: float) -> None:
    wrong = [exp(-slope), slope, 1 / (1 + exp(-slope)), abs(exp(slope) - 1)]
    _one_number(exp(slope), wrong, [0.0])


def _several_units(slope: float, years: int) -> None:
    wrong = [exp(-slope * years), exp(slope), years * exp(slope), slope * years]
    _one_number(exp(slope * years), wrong, _room(lambda rounded: [rounded(exp(slope)) ** years]))


def _odds_to_probability(before: float, ratio: float) -> None:
    after = _after(before, ratio)
    wrong = [before * ratio, _after(before, 1 / ratio), 1 - after, before / (1 - before) * ratio]
    _one_number(after, wrong, _room(lambda rounded: [_after(before, ratio, rounded)]))


def _common_slope_on_a_level(first: float, second: float, ratio: float) -> None:
    def working(rounded: Rounder) -> list[float]:
        return [(1 - _after(first, ratio, rounded)) * _after(second, ratio, rounded)]

    stops = _after(first, ratio), _after(second, ratio)
    wrong = [(1 - first) * second * ratio, stops[1], 1 - stops[0], (1 - first) * stops[1]]
    _one_number(working(float)[0], wrong, _room(working))


def _one_number(right: float, wrong: Sequence[float], room: Sequence[float]) -> None:
    check_apart([right], [([value], str(place)) for place, value in enumerate(wrong)], room)


def _room(working: Working) -> list[float]:
    """How far each result moves when any steps are rounded to two decimals, plus 0.001."""
    steps: list[float] = []

    def record(value: float) -> float:
        steps.append(value)
        return value

    def rounded(decimals: Sequence[int]) -> Sequence[float]:
        remaining = iter(decimals)
        return working(lambda value: round(value * (1 + 1e-12), next(remaining)))

    exact = working(record)
    routes = [rounded(decimals) for decimals in product((2, 12), repeat=len(steps))]
    return [max(abs(route[i] - exact[i]) for route in routes) + 0.001 for i in range(len(exact))]


def _tail_sums(counts: Sequence[int]) -> list[int]:
    return [sum(counts[level:]) for level in range(len(counts))]


def _paths(onward: Sequence[float], stop: Sequence[float]) -> tuple[list[float], list[float]]:
    reach = list(accumulate(onward, mul, initial=1.0))
    return reach, [*map(mul, reach, stop), reach[-1]]


def _inverse_logit(logit: float, rounded: Rounder) -> float:
    return rounded(1 / (1 + rounded(exp(-logit))))


def _after(chance: float, ratio: float, rounded: Rounder = float) -> float:
    odds = rounded(rounded(chance / (1 - chance)) * ratio)
    return rounded(odds / (1 + odds))


RULES: dict[tuple[str, int], Callable[..., None]] = {
    ("gates", 1): _gates_from_counts,
    ("gates", 2): partial(_levels, [0, 1, 2, 3]),
    ("gates", 6): _risk_set_sizes,
    ("gates", 7): partial(_levels, [2]),
    ("gates", 8): _level_from_logits,
    ("gates", 9): _slope_from_counts,
    ("effects", 2): _one_unit,
    ("effects", 6): _several_units,
    ("effects", 7): _odds_to_probability,
    ("effects", 8): _levels_from_model,
    ("effects", 9): _common_slope_on_a_level,
}
