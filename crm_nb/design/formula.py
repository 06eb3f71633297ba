"""Parses a whole formula: the outcome, the terms, offsets and a random intercept."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from crm_nb.design.quoting import column_of, hide, reveal
from crm_nb.design.terms import Factor, Term, parse_terms, term_keys, tokens
from crm_nb.errors import CrmError, show, unknown

_NAME = re.compile(r"[^\W\d][\w.]*")
_SURVIVAL = re.compile(r"\s*Surv\s*\((.*)\)\s*", re.DOTALL)


@dataclass(frozen=True)
class Survival:
    """The columns in Surv(start, stop, status)."""

    start: str | None
    stop: str
    status: str


@dataclass(frozen=True)
class Formula:
    text: str
    outcomes: tuple[str, ...]
    terms: tuple[Term, ...]
    offsets: tuple[Factor, ...] = ()
    group: str | None = None  # the column in (1 | group)
    survival: Survival | None = None

    @cached_property
    def parts(self) -> tuple[Term, ...]:
        """The terms, and last the offsets together."""
        return (*self.terms, Term(self.offsets))

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.variables))

    def find_terms(self, names: str | Iterable[str], option: str) -> list[int]:
        """The positions of the terms that an option names, however they are spelt."""
        keys, labels = [term.key for term in self.terms], [term.label for term in self.terms]
        found = []
        for name in [names] if isinstance(names, str) else map(str, names):
            if name in labels:
                found.append(labels.index(name))
                continue
            wanted = {frozenset([name])} & {*keys} or term_keys(name)
            if not wanted or not wanted <= {*keys}:
                raise CrmError(f"In {option}: {unknown('formula term', name, labels)}")
            found += sorted(map(keys.index, wanted))
        return found


def parse(text: object) -> Formula:
    if not isinstance(text, str):
        raise CrmError(
            f'The formula comes first, as in fit("y ~ x", data); got a {type(text).__name__}.'
        )
    return _parse(text)


@lru_cache(maxsize=128)
def _parse(text: str) -> Formula:
    left, tilde, right = hide(text).partition("~")
    outcomes, survival = _outcomes(left)
    if not tilde or not all(outcomes) or not right.strip():
        raise CrmError(
            f'Write the formula as "outcome ~ covariates", or "outcome ~ 1" for none; '
            f"got {show(text)}."
        )
    right, group = _take_group(right)
    terms, offsets = parse_terms(right)
    formula = Formula(text, outcomes, terms, offsets, group, survival)
    for name in outcomes:
        if outcomes.count(name) > 1 or name in (*formula.variables, group):
            raise CrmError(f"The formula uses the outcome {show(name)} twice. Remove one use.")
    return formula


def _outcomes(left: str) -> tuple[tuple[str, ...], Survival | None]:
    if not (call := _SURVIVAL.fullmatch(left)):
        return tuple(column_of(name.strip()) for name in left.split("+")), None
    names = [name.strip() for name in call[1].split(",")]
    if len(names) not in (2, 3) or not all(map(_NAME.fullmatch, names)):
        raise CrmError(
            "Write Surv(time, status) or Surv(start, stop, status) with column names alone; got "
            f"{reveal(left).strip()}. For a condition such as status == 2, first make a column "
            "that is true where the event happened. Put a name with spaces in `backticks`."
        )
    *start, stop, status = columns = tuple(map(column_of, names))
    return columns, Survival(start[0] if start else None, stop, status)


def _take_group(right: str) -> tuple[str, str | None]:
    """The right-hand side with 1 in place of (1 | group), and the group's column."""
    if "|" not in right:
        return right, None
    found = tokens(right)
    bars = [place for place, token in enumerate(found) if token.token in ("|", "||")]
    if not bars:
        return right, None
    words = [token.token for token in found]
    depth = list(accumulate((word == "(") - (word == ")") for word in words))
    bar = bars[0]
    if depth[bar] < 1 or depth[-1]:
        raise CrmError(
            "Put a random intercept in brackets of its own, as in y ~ x + (1 | group). For "
            "errors that allow for groups, use cluster= instead."
        )
    first = max(place for place in range(bar) if words[place] == "(" and depth[place] == depth[bar])
    last = depth.index(depth[bar] - 1, bar)
    start, end = found[first].source_start, found[last].source_end + 1
    written, grouping = reveal(right[start:end]), words[bar + 1 : last]
    if words[first + 1 : bar] != ["1"]:
        raise CrmError(
            f"{written} asks for random slopes, which are not supported. Keep the random "
            f"intercept alone: (1 | {reveal(''.join(grouping))})."
        )
    if len(bars) > 1:
        raise CrmError("Two groupings are not supported. Keep one (1 | group) in the formula.")
    if "/" in grouping or "%in%" in "".join(grouping):
        raise CrmError(f"{written} asks for nested groups, which are not supported. Keep one.")
    if len(grouping) != 1 or not _NAME.fullmatch(grouping[0]):
        raise CrmError(
            f"In {written}, the group must be one column. Make a column that tells the groups "
            "apart, and put a name with spaces in `backticks`."
        )
    neighbours = words[:first][-1:] + words[last + 1 :][:1]
    if depth[bar] > 1 or words[:first][-1:] == ["-"] or not set(neighbours) <= {"+", "-"}:
        raise CrmError(f"{written} cannot be part of another term. Add it on its own, with +.")
    return f"{right[:start]}1{right[end:]}", column_of(grouping[0])
