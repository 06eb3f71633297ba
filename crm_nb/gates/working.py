"""The two hand calculations: from gates to levels, and the likelihood both ways."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from crm_nb.display.flow import MOST_FACTORS, Flow, equals
from crm_nb.display.steps import Line, Math, Section, Steps, choose, join, over, power
from crm_nb.display.text import number, short
from crm_nb.levels import (
    NOBODY_AT_RISK,
    Event,
    Levels,
    conditional_meaning,
    gate_label,
    last_level_sentence,
)

LARGEST_LOG, SMALLEST_LOG = 13, -9  # of numbers that are written without a power of ten


@dataclass(frozen=True)
class Working:
    """Writes out how a flow's numbers arise. `origin` is what the user started from.

    >>> flow = Flow("", [0.75], [0.25], [1, 0.75], [0.25, 0.75], counts=[1, 3])
    >>> "3/4 = 0.75" in repr(Working(flow, ("A", "B"), "continue", "counts").steps())
    True
    """

    flow: Flow
    levels: Levels
    event: Event
    origin: str

    def steps(self, level: int | None = None) -> Steps:
        """The gates, the product along each path, and a check. A level keeps to its own path."""
        last = len(self.levels) - 1
        gates = range(last if level is None else min(level + 1, last))
        levels = range(len(self.levels)) if level is None else [level]
        sections: list[Section] = [
            (
                f"1. The {conditional_meaning(self.event, 'each')}",
                [
                    (gate_label(self.levels, gate + 1, self.event), self._gate(gate))
                    for gate in gates
                ],
            ),
            (
                "2. Multiply along the path: pass each earlier gate, then stop",
                [(f"P({self.levels[at]})", self._path(at, level is None)) for at in levels],
            ),
        ]
        if level is None:
            shares = self.flow.category
            total = join(" + ", [self._share(position) for position in levels])
            sign = "=" if self.flow.counts else equals(*shares)
            check = join(f" {sign} ", [total, short(math.fsum(shares))])
            sections.append(("3. Check that the levels cover everyone", [("Total", check)]))
        notes = [last_level_sentence(self.levels)] if level in (None, last) else []
        return Steps(_titled("From gates to levels", self.flow), sections, notes)

    def _gate(self, gate: int) -> Math:
        flow, chance = self.flow, self.flow.conditional(self.event)[gate]
        if math.isnan(chance):
            words = f"undefined: {NOBODY_AT_RISK}"
            return Math(words, words, rf"\mbox{{{words}}}")
        if flow.counts:
            part, whole = flow.events(self.event)[gate], flow.at_risk[gate]
            return _chain([over(f"{part:,}", f"{whole:,}"), _fraction(part, whole)], chance)
        if self.origin == "categories":
            top = flow.reach[gate + 1] if self.event == "continue" else flow.category[gate]
            return _chain([over(short(top), short(flow.reach[gate]))], chance)
        if self.origin == "logits" and min(flow.continuing[gate], flow.stopping[gate]) > 0:
            logit = math.log(flow.continuing[gate]) - math.log(flow.stopping[gate])
            exponent = round(-logit if self.event == "continue" else logit, 4) + 0.0
            odds = power("e", f"{exponent:.7g}".replace("-", "−"))
            return _chain([over("1", join(" + ", ["1", odds]))], chance)
        return join("", [short(chance)])

    def _path(self, level: int, abridge: bool) -> Math:
        flow = self.flow
        gates = range(len(flow.path(level)))
        if abridge and len(gates) > MOST_FACTORS:
            reach = self._exact(flow.at_risk[gates[-1]]) if flow.counts else None
            factors = [reach or short(flow.reach[gates[-1]]), self._factor(gates[-1], level)]
        else:
            factors = [self._factor(gate, level) for gate in gates]
        forms = [join(" × ", factors), *([self._share(level)] if flow.counts else [])]
        return _chain(forms, flow.category[level], *([] if flow.counts else flow.path(level)))

    def _factor(self, gate: int, level: int) -> Math | str:
        """A gate's part in a path, written in terms of the event's probability."""
        flow = self.flow
        chance: Math | str = short(flow.conditional(self.event)[gate])
        if flow.counts:
            chance = _fraction(flow.events(self.event)[gate], flow.at_risk[gate])
        elif str(chance)[0] == ">":  # too near 1 to subtract from
            return short(flow.path(level)[gate])
        on_path = (gate < level) == (self.event == "continue")
        return chance if on_path else join("", ["(1 − ", chance, ")"])

    def _share(self, level: int) -> Math | str:
        flow = self.flow
        return self._exact(flow.counts[level]) if flow.counts else short(flow.category[level])

    def _exact(self, people: int) -> Math:
        return _fraction(people, sum(self.flow.counts))


@dataclass(frozen=True, repr=False, kw_only=True)
class Likelihood(Steps):
    """The probability of some counts, worked out twice. The logs include the coefficients.

    >>> import crm_nb as crm
    >>> both = crm.Gates.from_continue_probs([0.5, 0.5]).likelihood([2, 1, 1])
    >>> round(both.multinomial, 6), round(both.sequential, 6), round(both.log_sequential, 4)
    (0.1875, 0.1875, -1.674)
    """

    multinomial: float
    sequential: float
    log_multinomial: float
    log_sequential: float
    binomials: tuple[float, ...]


def likelihood(flow: Flow, gates: Sequence[str]) -> Likelihood:
    """The multinomial probability of a flow's counts, beside one binomial for each gate.

    >>> flow = Flow("", [0.5], [0.5], [1, 0.5], [0.5, 0.5], counts=[1, 1])
    >>> round(likelihood(flow, ["Gate 1"]).sequential, 6)
    0.5
    """
    counts, at_risk = flow.counts, flow.at_risk
    orders = over(f"{at_risk[0]:,}!", " ".join(f"{count:,}!" for count in counts))
    log_orders, log_chances = _log_orders(counts), _log_powers(flow.category, counts)
    log_joint = log_orders + log_chances
    at_once: list[Line] = [
        ("Orderings", _valued([orders], log_orders)),
        ("Each ordering", _valued(_powers(flow.category, counts), log_chances)),
        ("Product", _valued([_exp(log_orders), _exp(log_chances)], log_joint)),
    ]
    in_turn: list[Line] = []
    logs = []
    for gate, name in enumerate(gates):
        chances, split = (
            (flow.continuing[gate], flow.stopping[gate]),
            (at_risk[gate + 1], counts[gate]),
        )
        logs.append(_log_orders(split) + _log_powers(chances, split))
        ways = choose(f"{at_risk[gate]:,}", f"{at_risk[gate + 1]:,}")
        in_turn.append((name, _valued([ways, *_powers(chances, split)], logs[-1])))
    log_product = math.fsum(logs)
    in_turn.append(("Product", _valued([_exp(log) for log in logs], log_product)))
    return Likelihood(
        _titled("The likelihood of the counts, two ways", flow),
        [("All levels at once: one multinomial", at_once), ("Gate by gate: binomials", in_turn)],
        [f"Log-likelihood: {number(log_joint)} at once, and {number(log_product)} gate by gate."],
        side_by_side=True,
        multinomial=math.exp(log_joint),
        sequential=math.exp(log_product),
        log_multinomial=log_joint,
        log_sequential=log_product,
        binomials=tuple(map(math.exp, logs)),
    )


def _titled(title: str, flow: Flow) -> str:
    return f"{title}: {flow.name}" if flow.name else title


def _fraction(part: int, whole: int) -> Math:
    top, bottom = Fraction(part, whole).as_integer_ratio()
    return join("", [str(top)]) if bottom == 1 else over(f"{top:,}", f"{bottom:,}")


def _chain(forms: Sequence[Math | str], value: float, *rounded: float) -> Math:
    """Equal forms of a number, none of them twice, ending in its decimal."""
    distinct = {join("", [form]).text: form for form in forms}
    left = join(" = ", distinct.values())
    if short(value) in distinct:
        return left
    return join(f" {equals(value, *rounded)} ", [left, short(value)])


def _log_orders(counts: Sequence[int]) -> float:
    return math.lgamma(sum(counts) + 1) - math.fsum(math.lgamma(count + 1) for count in counts)


def _log_powers(chances: Sequence[float], counts: Sequence[int]) -> float:
    pairs = zip(chances, counts, strict=True)
    return math.fsum(n * (math.log(p) if p > 0 else -math.inf) for p, n in pairs if n)


def _powers(chances: Sequence[float], counts: Sequence[int]) -> list[Math]:
    bases = [(short(p), n) for p, n in zip(chances, counts, strict=True) if not math.isnan(p)]
    return [power(f"({p})" if "e" in p or ">" in p else p, f"{n:,}") for p, n in bases]


def _valued(factors: Sequence[Math], log: float) -> Math:
    whole = 0 <= log < LARGEST_LOG and abs(math.exp(log) - round(math.exp(log))) < 1e-6
    return join(" = " if whole else " ≈ ", [join(" × ", factors), _exp(log)])


def _exp(log: float) -> Math:
    """A number from its logarithm, since likelihoods soon leave the range of a float."""
    if log == -math.inf or SMALLEST_LOG < log < LARGEST_LOG:
        value = math.exp(log) * (1 + 1e-9)  # so that a tie rounds the same way everywhere
        return join("", [f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"])
    exponent = math.floor(log / math.log(10) + 2e-5)  # or 9.9996 would read as 10.000
    mantissa = 10 ** (log / math.log(10) - exponent)
    return join(" × ", [f"{mantissa:.3f}", power("10", f"{exponent:,}".replace("-", "−"))])
