"""Giving each student their own numbers."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from crm_nb.errors import CrmError
from crm_nb.worksheets.judging import Ambiguous
from crm_nb.worksheets.question import Question

Pick = Callable[[Any, Sequence[Any]], Any]
Recipe = Question | Callable[[Pick], Question]
Vet = Callable[[Question, Sequence[Any]], None]  # raises Ambiguous to pass over these picks

MAX_DRAWS = 200


def recipe_list(extra: Iterable[Recipe] | Recipe) -> list[Recipe]:
    """A teacher's questions, of which one may be given without a list."""
    return list(extra) if isinstance(extra, Iterable) else [extra]


def draw(recipe: Recipe, seed: str | None, vet: Vet | None = None) -> Question:
    """A recipe's first unambiguous question. Without a seed, `pick` gives the standard values."""
    # Of all that `random` offers, only random() is promised to be the same in every Python.
    stream = random.Random(ascii(seed))
    picks: list[Any] = []

    def pick(standard: Any, choices: Sequence[Any]) -> Any:
        if len(choices) == 0:
            raise CrmError("pick(standard, choices) needs at least one choice.")
        picks.append(standard if seed is None else choices[int(stream.random() * len(choices))])
        return picks[-1]

    def attempt() -> Question:
        picks.clear()
        question = recipe(pick) if callable(recipe) else recipe
        if not isinstance(question, Question):
            raise CrmError(
                "Each extra question must be a crm.Question, or a function of `pick` that returns "
                f"one; got {question!r}."
            )
        if vet:
            vet(question, picks)
        return question.shuffled(seed or "")

    for _ in range(0 if seed is None else MAX_DRAWS - 1):
        try:
            return attempt()
        except Ambiguous:
            continue
    return attempt()


def grid(first: float, last: float, step: float) -> list[float]:
    """Round numbers from `first` to `last`, without zero, which would hide a wrong sign."""
    values = (round(first + step * i, 6) for i in range(round((last - first) / step) + 1))
    return [value for value in values if value]
