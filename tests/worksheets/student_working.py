"""Questions worked from their wording alone, as students work them. Nothing here uses crm_nb.

`r` rounds a step. Honest routes are lists of results, and wrong methods are (name, result).
"""

import re
from functools import reduce
from math import exp, log, log10, prod


def numbers_in(text):
    signed = text.replace("− ", "-").replace("−", "-")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", signed)]


def workings(topic, number, question, r):
    """The honest routes and the wrong methods."""
    given = numbers_in(question.prompt)
    drawn = question.figure.description if question.figure else ""
    tallies = [tuple(map(int, pair)) for pair in re.findall(r"\((\d+) of (\d+)\)", drawn)]
    tables = [counts_from(tallies[start : start + 3]) for start in range(0, len(tallies), 3)]
    chances = [float(chance) for chance in re.findall(r"gate \d (0\.\d+)", drawn)]
    match topic, number:
        case "gates", 1:
            return gate_probabilities(given[2:], range(3))
        case "gates", 2:
            return levels_from_given(given[2:5], range(4), r)
        case "gates", 6:
            return risk_sets(given[2:], range(3))
        case "gates", 7:
            return levels_from_given(given[3:5], [2], r)
        case "gates", 8:
            return levels_from_logits(given[:3], [2], r)
        case "gates", 9:
            return slope(given[3:7], given[8:12], r)
        case "effects", 2:
            return odds_ratio(given[0], 1, r)
        case "effects", 6:
            return odds_ratio(given[1], given[2], r)
        case "effects", 7:
            return exposed_gate(*given, r)
        case "effects", 8:
            return levels_from_model(given[0:2], given[3:5], r)
        case "effects", 9:
            return exposed_level(given[1], given[3], given[4], r)
        case "diagrams", 2:
            return risk_sets(tables[0], [1])
        case "diagrams", 3:
            return stopping_at_gate_2(tables[0], r)
        case "diagrams", 4:
            return reaching(*chances, r)
        case "diagrams", 5:
            return reformed(given[1], *chances, r)
        case "diagrams", 6:
            return two_streams(*tables, r)


def counts_from(tallies):
    return [reached - passed for passed, reached in tallies] + [tallies[-1][0]]


def gate_probabilities(n, gates):
    def each(formula):
        return [formula(g, sum(n[g + 1 :])) for g in gates]

    return [each(lambda g, on: on / (on + n[g]))], [
        ("complement", each(lambda g, on: n[g] / (on + n[g]))),
        ("whole sample", each(lambda g, on: on / sum(n))),
        ("adjacent categories", each(lambda g, on: n[g + 1] / (n[g] + n[g + 1]))),
        ("adjacent categories", each(lambda g, on: n[g + 1] / (on + n[g]))),
        ("category for gate probability", each(lambda g, on: n[g] / sum(n))),
        ("category for gate probability", each(lambda g, on: n[g + 1] / sum(n))),
        ("odds for probability", each(lambda g, on: on / n[g])),
    ]


def risk_sets(n, gates):
    return [[sum(n[g:]) for g in gates]], [
        ("whole sample", [sum(n) for _ in gates]),
        ("adjacent categories", [n[g] + n[g + 1] for g in gates]),
        ("part of the risk set", [n[g] for g in gates]),
        ("part of the risk set", [sum(n[g + 1 :]) for g in gates]),
    ]


def paths(onward, r):
    reach = [1]
    for chance in onward:
        reach.append(r(reach[-1] * chance))
    return [here * (1 - chance) for here, chance in zip(reach, onward, strict=False)] + reach[-1:]


def levels(routes, wanted, r):
    """`routes` are ways to the continuing probabilities."""
    honest = []
    for onward in routes:
        reach = [r(prod(onward[:level])) for level in range(len(onward) + 1)] + [0]
        exact = paths(onward, float)
        honest += [paths(onward, r), exact]
        honest.append([reach[level] - reach[level + 1] for level in range(len(exact))])
        honest.append([*exact[:-1], 1 - sum(map(r, exact[:-1]))])
    c = routes[0]
    right, last = paths(c, r), len(c)
    wrong = [
        ("complement", paths([*c[:-1], 1 - c[-1]], r)),
        ("complement", [1 - share for share in right]),
        ("gate for category probability", [1 - chance for chance in c] + c[-1:]),
        ("gate for category probability", [1 - c[0], *c]),
    ]
    if 0 not in wanted:
        wrong.append(("complement", paths([1 - c[0], *c[1:]], r)))
    if min(wanted) < last:
        wrong.append(("missing stopping factor", [prod(c[:level]) for level in range(last + 1)]))
    if last in wanted:
        wrong.append(("stopping factor on the last level", [*right[:-1], right[-1] * (1 - c[-1])]))
    return [take(route, wanted) for route in honest], [(n, take(v, wanted)) for n, v in wrong]


def take(values, wanted):
    return [values[level] for level in wanted]


def levels_from_given(onward, wanted, r):
    honest, wrong = levels([onward], wanted, r)
    return honest, [*wrong, ("complement", take(paths([1 - c for c in onward], r), wanted))]


def levels_from_logits(logits, wanted, r):
    routes = [
        [r(1 / (1 + r(exp(-logit)))) for logit in logits],
        [r(r(exp(logit)) / (1 + r(exp(logit)))) for logit in logits],
        [1 - r(1 / (1 + r(exp(logit)))) for logit in logits],
        [r(1 / (1 + exp(-logit))) for logit in logits],
    ]
    honest, wrong = levels(routes, wanted, r)
    return honest, [*wrong, ("wrong sign", take(paths([1 - c for c in routes[0]], r), wanted))]


def levels_from_model(first, second, r):
    honest, wrong = levels_from_logits([-sum(first), -sum(second)], range(3), r)
    odds = [r(r(exp(intercept)) * r(exp(slope))) for intercept, slope in (first, second)]
    at_zero = paths([r(1 / (1 + exp(intercept))) for intercept, _ in (first, second)], r)
    honest.append(paths([1 - r(o / (1 + o)) for o in odds], r))
    return honest, [*wrong, ("effect left out", at_zero)]


def odds_routes(n, r):
    """The odds of passing gate 2."""
    passed, stopped = n[2] + n[3], n[1]
    going, staying = r(passed / (passed + stopped)), r(stopped / (passed + stopped))
    return [r(passed / stopped), r(going / (1 - going)), r((1 - staying) / staying)]


def ratio_mistakes(zero, one, r):
    """Each from the counts, and through rounded probabilities."""
    splits = [
        ("whole sample", lambda n: (n[2] + n[3], n[0] + n[1])),
        ("adjacent categories", lambda n: (n[2], n[1])),
        ("wrong gate", lambda n: (n[3], n[2])),
    ]
    pairs = zip(odds_routes(zero, r), odds_routes(one, r), strict=True)
    wrong = [("wrong sign", a / b) for a, b in pairs]
    for name, split in splits:
        (a, b), (c, d) = split(one), split(zero)
        p, q = r(a / (a + b)), r(c / (c + d))
        wrong += [(name, a / b / (c / d)), (name, r(p / (1 - p)) / r(q / (1 - q)))]
    p, q = (r((n[2] + n[3]) / sum(n[1:])) for n in (one, zero))
    return [*wrong, ("odds ratio as probability ratio", p / q)]


def slope(zero, one, r):
    pairs = list(zip(odds_routes(zero, r), odds_routes(one, r), strict=True))
    honest = [[r(log(b)) - r(log(a))] for a, b in pairs] + [[log(b / a)] for a, b in pairs]
    honest += [[log(r(b / a))] for a, b in pairs]
    by_counts = [r(log(n[2] + n[3])) - r(log(n[1])) for n in (zero, one)]
    shares = [r((n[2] + n[3]) / sum(n[1:])) for n in (zero, one)]
    by_shares = [r(log(p)) - r(log(1 - p)) for p in shares]
    honest += [[second - first] for first, second in (by_counts, by_shares)]
    ratio = pairs[0][1] / pairs[0][0]
    wrong = [(name, [log(value)]) for name, value in ratio_mistakes(zero, one, r)]
    wrong += [("odds ratio for slope", [ratio]), ("logarithm to base 10", [log10(ratio)])]
    return honest, wrong


def two_streams(zero, one, r):
    pairs = zip(odds_routes(zero, r), odds_routes(one, r), strict=True)
    return [[b / a] for a, b in pairs], [(name, [v]) for name, v in ratio_mistakes(zero, one, r)]


def odds_ratio(b, units, r):
    wrong = [
        ("wrong sign", [exp(-b * units)]),
        ("log odds for odds ratio", [b * units]),
        ("inverse logit for odds ratio", [1 / (1 + exp(-b * units))]),
        ("change for ratio", [abs(exp(b * units) - 1)]),
    ]
    if units > 1:
        wrong += [("contrast ignored", [exp(b)]), ("odds ratios added", [units * r(exp(b))])]
    step_by_step = reduce(lambda so_far, _: r(so_far * r(exp(b))), range(int(units)), 1)
    return [[exp(b * units)], [r(exp(b)) ** units], [step_by_step]], wrong


def after(p, ratio, r):
    odds = r(r(p / (1 - p)) * ratio)
    return r(odds / (1 + odds))


def after_by_logits(p, ratio, r):
    return r(1 / (1 + exp(-r(log(p / (1 - p))) - r(log(ratio)))))


def exposed_gate(p, ratio, r):
    return [[after(p, ratio, r)], [after_by_logits(p, ratio, r)]], [
        ("complement", [1 - after(p, ratio, r)]),
        ("wrong sign", [after(p, 1 / ratio, r)]),
        ("odds ratio as probability ratio", [p * ratio]),
        ("odds for probability", [r(p / (1 - p)) * ratio]),
        ("effect left out", [p]),
    ]


def exposed_level(p, q, ratio, r):
    routes = [[1 - way(stop, ratio, r) for stop in (p, q)] for way in (after, after_by_logits)]
    honest, wrong = levels(routes, [1], r)
    first, second = after(p, ratio, r), after(q, ratio, r)
    return honest, [
        *wrong,
        ("complement", [first * (1 - second)]),
        ("wrong sign", [(1 - after(p, 1 / ratio, r)) * after(q, 1 / ratio, r)]),
        ("odds ratio as probability ratio", [(1 - p) * q * ratio]),
        ("odds ratio as probability ratio", [(1 - p * ratio) * q * ratio]),
        ("effect left out", [(1 - p) * q]),
        ("effect left out", [(1 - p) * second]),
    ]


def stopping_at_gate_2(n, r):
    on = n[2] + n[3]
    return [[n[1] / (n[1] + on)], [1 - r(on / (n[1] + on))]], [
        ("complement", [on / (n[1] + on)]),
        ("category for gate probability", [n[1] / sum(n)]),
        ("category for gate probability", [n[2] / sum(n)]),
        ("whole sample", [1 - on / sum(n)]),
        ("adjacent categories", [n[1] / (n[1] + n[2])]),
        ("adjacent categories", [1 - n[2] / (n[1] + on)]),
        ("odds for probability", [n[1] / on]),
        ("wrong gate", [n[2] / on]),
    ]


def reaching(a, b, c, r):
    return [[a * b], [r(a * b * (1 - c)) + r(a * b * c)]], [
        ("complement", [1 - a * b]),
        ("complement", [(1 - a) * (1 - b)]),
        ("gate for category probability", [b]),
        ("ending for reaching", [a * b * (1 - c)]),
    ]


def reformed(new, old, second, _, r):
    return [[(1 - new) * second]], [
        ("effect left out", [(1 - old) * second]),
        ("complement", [new * (1 - second)]),
        ("complement", [(1 - new) * (1 - second)]),
        ("complement", [new * second]),
        ("complement", [1 - (1 - new) * second]),
        ("gate for category probability", [second]),
        ("gate for category probability", [1 - new]),
        ("missing stopping factor", [1 - new]),
    ]
