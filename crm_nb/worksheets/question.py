"""One question: its wording, its help, and the scheme that judges it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, Self

from crm_nb.display.text import printable
from crm_nb.errors import CrmError, listing
from crm_nb.levels import fold
from crm_nb.worksheets.answers import read_numbers
from crm_nb.worksheets.feedback import Feedback
from crm_nb.worksheets.figures import read_figure
from crm_nb.worksheets.judging import NOT_YET, Choice, Numerical, WrongNumbers, check_apart
from crm_nb.worksheets.mistakes import Mistake
from crm_nb.worksheets.packing import reading, unpack
from crm_nb.worksheets.rounding import Span


class Question:
    """A question with its answer, and the mistakes that deserve their own feedback.

    `answer` is an exact number or a list of them; or a text, which makes a choice between it
    and the mistakes. `mistakes` maps each wrong answer to its feedback, as a dict or as pairs.
    `hints` come one at a time, `steps` on request, and `takeaway` with a right answer.
    Rounding the result is always allowed; `tolerance` adds room for rounding on the way.
    `figure` is shown under the prompt: `Gates`, a diagram, a `Table` or a data frame.

    >>> question = Question(
    ...     "Of 80 people at a gate, 50 continue. What is the probability of continuing?",
    ...     answer=50 / 80,
    ...     mistakes={30 / 80: "That is the complement: the share who stop."},
    ... )
    >>> question.check("3/8")
    [x] That is the complement: the share who stop.
    """

    def __init__(
        self,
        prompt: str,
        answer: float | Iterable[float] | str | Numerical | Choice,
        mistakes: Mapping[Any, str | Mistake] | Iterable[tuple[Any, str]] = (),
        *,
        hints: Iterable[str] = (),
        steps: Iterable[str] = (),
        takeaway: str = "",
        tolerance: float | Iterable[float] = 0.0,
        figure: object = None,
    ) -> None:
        self.prompt, self.takeaway = _texts([prompt, takeaway], "The prompt and the takeaway")
        self.hints, self.steps = _texts(hints, "hints"), _texts(steps, "steps")
        self.figure = read_figure(figure)
        self.scheme: Numerical | Choice
        if isinstance(answer, Numerical | Choice):
            self.scheme = answer
        elif isinstance(answer, str):
            self.scheme = _choice(answer, _pairs(mistakes)).shuffled(prompt)
        else:
            self.scheme = _numerical(answer, _pairs(mistakes), tolerance)

    @property
    def answer(self) -> tuple[float, ...] | str:
        """The exact numbers, or the right option."""
        if isinstance(self.scheme, Choice):
            return self.scheme.right
        return tuple(span.exact for span in self.scheme.right)

    @property
    def options(self) -> tuple[str, ...]:
        """The options of a choice, in the order shown; none for a numerical question."""
        return tuple(self.scheme.options) if isinstance(self.scheme, Choice) else ()

    @property
    def mistakes(self) -> list[tuple[tuple[float, ...] | str, str]]:
        """Each known wrong answer, with its feedback."""
        if isinstance(self.scheme, Choice):
            return [(option, mistake.feedback) for option, mistake in self.scheme.wrong.items()]
        return [
            (tuple(span.exact for span in result), mistake.feedback)
            for result, mistake in self.scheme.wrong
        ]

    def __repr__(self) -> str:
        return printable(self.text)

    @property
    def text(self) -> str:
        """All that a student reads."""
        figure = [self.figure.text()] if self.figure else []
        return "\n".join([self.prompt, *figure, *(f"  {line}" for line in self.option_labels())])

    def option_labels(self) -> list[str]:
        """The options of a choice as they are shown.

        >>> Question("Has the last level a gate?", "No", {"Yes": "None follows."}).option_labels()
        ['A. Yes', 'B. No']
        """
        return list(self.scheme.labels.values()) if isinstance(self.scheme, Choice) else []

    def check(self, answer: object) -> Feedback:
        """Judge an answer. One that cannot be read raises a `CrmError`.

        >>> Question("What is 5 out of 8?", 5 / 8).check("63%")
        [ok] Correct.
        """
        verdict = self.scheme.judge(answer)
        if verdict.correct:
            return replace(verdict, message=f"{verdict.message} {self.takeaway}".strip())
        if self.hints and verdict.message.endswith(NOT_YET):
            return replace(verdict, message=f"{verdict.message[:-1]}, or ask for a hint.")
        return verdict

    def first_hints(self, count: int) -> list[str]:
        """So many of the hints, numbered."""
        return [f"Hint {number}: {hint}" for number, hint in enumerate(self.hints[:count], 1)]

    def solution(self) -> list[str]:
        """The worked steps and then the answer, a line each.

        >>> Question("What is 1 out of 3?", 1 / 3, steps=["Divide 1 by 3."]).solution()
        ['Divide 1 by 3.', 'Answer: 0.3333']
        """
        return [*self.steps, f"Answer: {self.scheme.key}", *filter(None, [self.takeaway])]

    def asks_the_same(self, other: "Question") -> bool:
        """Whether a student would read both alike, so that an answer to one fits the other."""
        return self.text == other.text

    def shuffled(self, seed: str) -> Self:
        """The question with its options, if it has any, in one student's order."""
        twin = copy.copy(self)
        if isinstance(self.scheme, Choice):
            twin.scheme = self.scheme.shuffled(seed + self.prompt)
        return twin

    @classmethod
    def unpack(cls, packed: str) -> Self:
        """A teacher's question from a handout of format 1. Nothing in it is run as code."""
        with reading("This packed question"):
            return cls(**unpack(packed))


def _numerical(
    answer: object, mistakes: Sequence[tuple[Any, Mistake]], tolerance: object
) -> Numerical:
    right, room = read_numbers(answer), read_numbers(tolerance)
    wrong = [(read_numbers(values), mistake) for values, mistake in mistakes]
    if len(room) == 1:
        room *= len(right)
    if any(len(values) != len(right) for values in [room, *(values for values, _ in wrong)]):
        raise CrmError(
            f"The answer has {len(right)} number(s). Give as many in each mistake, "
            "and either one tolerance or one for each number."
        )
    if min(room) < 0:
        raise CrmError("tolerance is negative. Give 0 or more.")
    check_apart(right, [(values, mistake.feedback) for values, mistake in wrong], room)

    def spans(values: Sequence[float]) -> list[Span]:
        return list(map(Span.of, values, room))

    return Numerical(spans(right), [WrongNumbers(spans(values), why) for values, why in wrong])


def _choice(answer: str, mistakes: Sequence[tuple[Any, Mistake]]) -> Choice:
    options = _texts([answer, *(option for option, _ in mistakes)], "Each option of a choice")
    if not 2 <= len(set(map(fold, options)) - {""}) == len(options) <= len(ascii_uppercase):
        raise CrmError(
            "A text answer makes a choice, which needs 1 to 25 different wrong options in "
            "mistakes. For a numerical question, give the answer without quotes."
        )
    return Choice(options, dict(mistakes))


def _texts(texts: Any, what: str) -> tuple[str, ...]:
    lines = tuple(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else (texts,)
    if not all(isinstance(line, str) for line in lines):
        raise CrmError(f"{what} must be text, in quotes; got {listing(lines)}.")
    return lines


def _pairs(mistakes: Any) -> list[tuple[Any, Mistake]]:
    """Wrong answers with their mistakes. A teacher's feedback also serves as its name."""
    items = mistakes.items() if isinstance(mistakes, Mapping) else mistakes
    pairs = []
    for item in items if isinstance(items, Iterable) else [items]:
        match item:
            case [wrong, Mistake() as mistake]:
                pairs.append((wrong, mistake))
            case [wrong, str() as feedback]:
                pairs.append((wrong, Mistake(feedback, feedback)))
            case _:
                raise CrmError(
                    'mistakes must pair each wrong answer with its feedback: {0.4: "why"}.'
                )
    return pairs
