"""Rows that are not data: empty ones, notes, and more headings."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from crm_nb.data.cells import is_word
from crm_nb.data.options import Options, name_rows
from crm_nb.errors import listing

SAMPLE_ROWS = 200  # show what a column usually holds
MOST_NOTES = 50
MOST_HEADINGS = 3
ROWS_FOR_A_HABIT = 10  # after this many, a cell unlike all the others is out of place
WORDS_IN_A_SENTENCE = 4
_NOTE_MARK = re.compile(r"^[*†‡#©¹²³]|^\(?\w\) |\w ?:( |$)|^\w+\. \w+ | = |^\W{3,}$")
_NO_ANSWER = re.compile(r"\W*(n\W?a|k\W?a|none|missing|unknown)?\W*", re.IGNORECASE)


def empty_rows(body: pd.DataFrame) -> list[int]:
    """The rows without a cell."""
    return _rows_where(body, range(body.shape[1]), lambda cells, _: cells.isna())


def repeated_names(body: pd.DataFrame, names: Sequence[str]) -> list[int]:
    """The rows that give the names again, as where two files were joined."""
    places = [at for at, name in enumerate(names) if name]
    if len(places) < 2 or any(dtype.kind != "O" for dtype in body.dtypes.iloc[places]):
        return []
    return _rows_where(body, places, lambda cells, at: cells == names[at])


def _rows_where(
    body: pd.DataFrame, places: Sequence[int], test: Callable[[pd.Series, int], pd.Series]
) -> list[int]:
    """The rows that pass in all these columns. Each column is tested on those still in."""
    for at in places:
        passed = test(body.iloc[:, at], at)
        if not passed.any():
            return []
        body = body if passed.all() else body[passed]
    return body.index.tolist()


def notes(body: pd.DataFrame, options: Options) -> tuple[list[int], list[int]]:
    """The notes at the end: those directly under the table, and those below an empty row."""
    last = _filled(body.iloc[-1].tolist())
    if not is_word(next(iter(last.values()))) or not _could_be_note(last):
        return [], []
    tail = body.iloc[-(SAMPLE_ROWS + MOST_NOTES) :]
    rows, numbers = [_filled(row) for row in tail.to_numpy(object)], tail.index.tolist()
    end = len(rows)
    while end > max(len(rows) - MOST_NOTES, 1) and _could_be_note(rows[end - 1]):
        end -= 1
    data = rows[:end]
    if not any(len(row) > 1 for row in data):
        return [], []
    gaps = set(range(numbers[end - 1], numbers[-1])).difference(numbers, options.skip)
    under: list[int] = []
    set_off: list[int] = []
    for row, number in zip(reversed(rows[end:]), reversed(numbers[end:]), strict=True):
        after_gap = bool(gaps) and number > min(gaps)
        if number in options.keep or not _is_note(row, data, after_gap):
            break
        (set_off if after_gap else under).insert(0, number)
    return under, set_off


def _filled(row: Sequence[Any]) -> dict[int, Any]:
    return {at: cell for at, cell in enumerate(row) if pd.notna(cell)}


def _could_be_note(row: dict[int, Any]) -> bool:
    first = next(iter(row.values()))
    return is_word(first) and (len(row) == 1 or bool(_NOTE_MARK.search(first)))


def _is_note(row: dict[int, Any], data: Sequence[dict[int, Any]], after_gap: bool) -> bool:
    """A note is unlike the cells above it. A short row of data, such as "very high", is not."""

    def among_numbers(at: int) -> bool:
        above = [other[at] for other in data if at in other]
        return bool(above) and not any(map(is_word, above))

    at, phrase = next(iter(row.items()))
    labels = [other[at] for other in data if is_word(other.get(at))]
    if phrase in labels:
        return False
    marked = bool(_NOTE_MARK.search(phrase)) and not any(map(_NOTE_MARK.search, labels))
    if len(row) > 1:
        out_of_place = all(map(is_word, row.values())) and any(map(among_numbers, row))
        return marked and (after_gap or out_of_place)
    words = len(phrase.split())
    longest = max((len(label.split()) for label in labels), default=0)
    sentence = words >= max(WORDS_IN_A_SENTENCE, 2 * longest)
    return marked or sentence or (words > 1 and (after_gap or not labels))


def refuse_more_headings(body: pd.DataFrame, options: Options) -> None:
    """Survey tools put the wording of each question, or units, under the names."""
    if not all(map(is_word, _filled(body.iloc[0].tolist()).values())):
        return
    rows = [_filled(row) for row in body.iloc[:SAMPLE_ROWS].to_numpy(object)]
    for count in range(min(MOST_HEADINGS, len(rows) - 1), 0, -1):
        numbers = body.index[:count].tolist()
        if set(numbers) & set(options.keep):
            continue
        if all(_is_heading(row, rows[count:]) for row in rows[:count]):
            raise options.skip_or_keep(
                f"There seem to be more heading rows under the names: {name_rows(numbers)}, "
                f"with {listing(rows[0].values(), 3)}, unlike the rows below.",
                numbers,
            )


def _is_heading(row: dict[int, Any], data: Sequence[dict[int, Any]]) -> bool:
    """Words that are not used again, over numbers or over labels that all are."""
    habitual = len(data) >= ROWS_FOR_A_HABIT
    over_numbers, over_labels = [], []
    for at, cell in row.items():
        below = Counter(other[at] for other in data if at in other)
        if not is_word(cell) or cell in below:
            return False
        words = sum(count for value, count in below.items() if is_word(value))
        if below and ROWS_FOR_A_HABIT * words <= below.total():
            over_numbers.append(cell)
        elif below and habitual and min(below.values()) > 1:
            over_labels.append(cell)
    if len(over_numbers) == len(row) > 1:
        return True
    # One word beside a name is more often a stray cell, and so is any that means "no answer".
    telling = [cell for cell in over_numbers + over_labels if not _NO_ANSWER.fullmatch(cell)]
    return len(telling) > 1 or (len(row) == 1 and bool(over_numbers and telling))
