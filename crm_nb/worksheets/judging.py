"""How an answer is judged: against numbers, or as a choice. Both are plain data."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from crm_nb.errors import CrmError, listing
from crm_nb.worksheets.answers import option_letters, read_choice, read_numbers
from crm_nb.worksheets.feedback import Feedback
from crm_nb.worksheets.mistakes import Mistake
from crm_nb.worksheets.rounding import Span, fewest_decimals, written

CLOSE_DIGITS = 2  # a slip of up to this many units in the last decimal is called close
LEAST_COUNT = 9  # to call a smaller answer whole, such as an odds ratio of 2, gives it away
CORRECT = Feedback(True, "Correct.")
NOT_YET = "Not yet. Try again."


class Ambiguous(CrmError):
    """Rounding could turn one of a question's answers into another. Other numbers may do."""


class WrongNumbers(NamedTuple):
    """Where a mistake leads."""

    result: Sequence[Span]
    mistake: Mistake


@dataclass(frozen=True)
class Numerical:
    """The right numbers and the known wrong ones, each with its room for rounding."""

    right: Sequence[Span]
    wrong: Sequence[WrongNumbers]

    def judge(self, answer: object) -> Feedback:
        """A mistake is named only if it accounts for every wrong number that was typed."""
        typed = self._read(answer)
        faulty = [part for part, span in enumerate(self.right) if not span.rounds_to(typed[part])]
        if not faulty:
            return CORRECT
        if throughout := self._explaining(typed, range(len(typed))):
            return blame(throughout)
        if all(self.right[part].rounds_to(typed[part] / 100) for part in faulty):
            return Feedback(False, "If you mean a percentage, add the % sign.")
        if all(_is_rounded_too_far(typed[part], self.right[part]) for part in faulty):
            return Feedback(False, "That is rounded too far to tell. Give two more decimal places.")
        if all(_is_close(typed[part], self.right[part]) for part in faulty):
            verdict = Feedback(
                False, "Close, but not right. Check the arithmetic, and keep more digits."
            )
        elif in_part := self._explaining(typed, faulty):
            verdict = blame(in_part)
        else:
            verdict = Feedback(False, NOT_YET)
        return replace(verdict, message=_pointer(faulty, len(typed)) + verdict.message)

    def check_unambiguous(self) -> None:
        """Refuse these numbers if a wrong method, honestly rounded, could be marked right."""
        accepted = [span.as_typed() for span in self.right]
        for result, mistake in self.wrong:
            if all(a.overlaps(b.as_typed()) for a, b in zip(accepted, result, strict=True)):
                raise Ambiguous(f"With these numbers, a mistake ({mistake.name}) looks right.")

    @property
    def decimals(self) -> int:
        """How many decimals to ask for."""
        return max(2, *(span.decimals for span in self.right))

    @property
    def key(self) -> str:
        """The answer as it is printed."""
        return ", ".join(written(span.exact) for span in self.right)

    @property
    def wanted(self) -> str:
        """How many numbers to give, and to how many decimals."""
        size = len(self.right)
        numbers = "one number" if size == 1 else f"{size} numbers"
        if all(span.low == span.high == round(span.exact) > LEAST_COUNT for span in self.right):
            return "a whole number" if size == 1 else f"{size} whole numbers"
        return f"{numbers}, to {self.decimals} decimals or more"

    def _read(self, answer: object) -> Sequence[float]:
        typed, size = read_numbers(answer), len(self.right)
        if len(typed) != size:
            raise CrmError(
                f"This needs {size} number{'s' * (size > 1)}, and you gave {len(typed)}."
                + " Put a space or a semicolon between them." * (size > 1)
            )
        return typed

    def _explaining(self, typed: Sequence[float], parts: Sequence[int]) -> list[Mistake]:
        def leads_to_typed(result: Sequence[Span], part: int) -> bool:
            decimals = _shared_decimals(result[part].exact, self.right[part].exact)
            return result[part].rounds_to(typed[part], decimals)

        return [
            mistake
            for result, mistake in self.wrong
            if all(leads_to_typed(result, part) for part in parts)
        ]


@dataclass(frozen=True)
class Choice:
    """The options in the order shown, and the mistake behind each wrong one."""

    options: Sequence[str]
    wrong: dict[str, Mistake]

    def judge(self, answer: object) -> Feedback:
        """The verdict on an option's letter or text."""
        chosen = self.chosen(answer)
        return blame([self.wrong[chosen]]) if chosen in self.wrong else CORRECT

    def chosen(self, answer: object) -> str:
        """The option that a letter or a text means."""
        return read_choice(answer, self.options)

    def shuffled(self, seed: str) -> "Choice":
        """The options in an order that depends only on the seed. Printed keys rely on it."""

        def place(option: str) -> bytes:
            return hashlib.sha256(ascii(seed + option).encode()).digest()

        return Choice(tuple(sorted(self.options, key=place)), self.wrong)

    @property
    def right(self) -> str:
        """The right option."""
        return next(option for option in self.options if option not in self.wrong)

    @property
    def labels(self) -> dict[str, str]:
        """Each option as it is shown."""
        letters = option_letters(self.options)
        return {
            option: f"{letters[position]}. {option}" if letters else option
            for position, option in enumerate(self.options)
        }

    @property
    def key(self) -> str:
        """The answer as it is printed."""
        return self.labels[self.right]


def blame(mistakes: Iterable[Mistake]) -> Feedback:
    """Name the mistake. Where several lead to the same answer, name each and accuse of none."""
    distinct = list(dict.fromkeys(mistakes))
    if len(distinct) == 1:
        return Feedback(False, distinct[0].feedback, distinct[0].name)
    lines = ["More than one mistake leads to this. See which is yours:"]
    lines += [f"• {mistake.feedback}" for mistake in distinct]
    names = sorted({mistake.name for mistake in distinct})
    return Feedback(False, "\n".join(lines), " or ".join(names))


def check_apart(
    right: Sequence[float], wrong: Sequence[tuple[Sequence[float], str]], tolerance: Sequence[float]
) -> None:
    """Refuse unless rounding cannot confuse the answer with a mistake, or two unlike mistakes.

    Two values are apart if they differ by more than tolerance + one last digit, for each.
    The numbers on printed sheets depend on this rule, down to the order of its arithmetic.
    """

    def margin(value: float, part: int) -> float:
        return tolerance[part] + 10.0 ** -_shared_decimals(value, right[part])

    for (first, why), (second, other_why) in combinations([(right, None), *wrong], 2):
        parts = enumerate(zip(first, second, strict=True))
        gaps = (abs(a - b) - margin(a, part) - margin(b, part) for part, (a, b) in parts)
        if why != other_why and max(gaps) <= 0:
            raise Ambiguous(
                f"After rounding, the answers {listing(first)} and {listing(second)} cannot "
                "be told apart. Change the question's numbers, or leave that mistake out."
            )


def _shared_decimals(value: float, right: float) -> int:
    """A tiny wrong value gets rounded like the right one: 0.008 is typed as 0.01."""
    return min(fewest_decimals(value), max(2, fewest_decimals(right)))


def _is_rounded_too_far(typed: float, right: Span) -> bool:
    return Span.of(right.exact).rounds_to(typed, right.decimals - 1)


def _is_close(typed: float, right: Span) -> bool:
    return right.overlaps(Span.of(typed, CLOSE_DIGITS * 10.0**-right.decimals))


def _pointer(faulty: Sequence[int], size: int) -> str:
    """Which of several numbers are wrong, unless all are."""
    if len(faulty) == size:
        return ""
    *most, last = (str(part + 1) for part in faulty)
    which = f"numbers {', '.join(most)} and {last}" if most else f"number {last}"
    return f"Look again at {which} of your {size}. "
