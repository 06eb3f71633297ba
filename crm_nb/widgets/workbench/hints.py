"""Things in a column that are worth a second look. A hint changes nothing until it is taken."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from crm_nb.design.columns import MAX_PARAMETERS
from crm_nb.errors import listing, show
from crm_nb.levels import fold
from crm_nb.widgets.workbench.choices import Choices
from crm_nb.widgets.workbench.tables import LoadedTable, use_codes
from crm_nb.widgets.workbench.values import COMMONEST, Column, text_of

MOST_CODES = 9  # at either end of a column: -9 to -1
FEWEST_ROWS_FOR_AN_ID = 20
STANDS_APART = 2.5  # a gap this many times the usual one sets a code off from real values
LONGEST_SCALE = 7  # in up to this many steps, -1 may be a point on a scale
_CODE = re.compile(r"-[1-9]|[789]|-?(9+[6-9]|9+\.9+|7{2,}|8{2,})")
_NO_ANSWER = re.compile(
    r"refus\w*|declined|(do not|don.?t) know|dk|no answer|not (answered|applicable|asked|stated)"
    r"|n\.?/?a\.?|iap|inapplicable|missing|unknown|prefer not to (say|answer)|\?+|-+|-9+|-[78]"
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])id($|[\W_])|^(case|resp|person)id$)|[a-z]I[Dd]$")

Fixes = dict[str, Callable[[], None]]  # by the text of their buttons


@dataclass(frozen=True)
class Hint:
    """`topic` names the hint within its column, so that the user can turn it down for good."""

    column: str
    topic: str
    text: str
    fixes: Fixes


def find_hints(name: str, choices: Choices, table: LoadedTable) -> list[Hint]:
    """The hints about one column that the user has neither taken nor turned down."""
    column, chosen = table.column(name), choices.column(name)
    if column.counts.empty:
        return []
    finders = (_identifier, _missing_codes, _words_among_numbers, _letter_case)
    found = [hint for finder in finders for hint in finder(column, choices, table)]
    return [hint for hint in found if hint.topic not in chosen.dismissed]


def _identifier(column: Column, choices: Choices, table: LoadedTable) -> Iterator[Hint]:
    name, values, rows = column.name, column.counts.index, column.rows
    if len(values) < FEWEST_ROWS_FOR_AN_ID:
        return
    if column.is_numeric:
        is_distinct = column.is_serial
    else:
        is_distinct = 2 * len(values) > rows and column.usual_kind == "groups"
    if is_distinct or _ID_NAME.search(name):
        if name in choices.used_columns() and name not in choices.terms():
            return  # as a cluster or a person, an ID is just what is wanted
        text = f"{show(name)} looks like an ID: {len(values):,} different values in {rows:,} rows."
        fixes: Fixes = {}
        if name in choices.covariates:
            fixes[f"Take {name} out of the covariates"] = partial(_take_out, choices, name)
        yield Hint(name, "ID", f"{text} An ID is not a covariate.", fixes)


def _missing_codes(column: Column, choices: Choices, table: LoadedTable) -> Iterator[Hint]:
    counts, chosen = column.counts, choices.column(column.name)
    if column.is_numeric:
        suspects = likely_codes(counts.index.to_numpy())
        labelled = [float(code) for code in column.labels if _is_no_answer(column.labels[code])]
        suspects += [code for code in labelled if code in counts.index and code not in suspects]
    else:
        suspects = [value for value in counts.index[:COMMONEST] if _is_no_answer(str(value))]
    suspects = [value for value in suspects if text_of(value) not in chosen.grouping.dropped]
    if not suspects or table.file is None:
        return
    codes = [text_of(value) for value in suspects]
    found = [
        f"{show(value)}{_label(column, code)} in {_rows(counts.loc[value])}"
        for value, code in zip(suspects, codes, strict=True)
    ]
    what = "a code" if len(codes) == 1 else "codes"
    text = f"{show(column.name)} has {', '.join(found)}, which may be {what} for no answer."
    fix = f"Make {listing(suspects)} missing in {column.name}"
    yield Hint(
        column.name, f"codes {'; '.join(codes)}", text, {fix: _adding(chosen.missing, codes)}
    )


def likely_codes(values: np.ndarray) -> list[float]:
    """Of different numbers in order, those at an end that are spelt as codes and stand apart.

    >>> likely_codes(np.array([-9, -8, 0, 1, 2, 3, 99])), likely_codes(np.arange(-2, 10))
    ([-9, -8, 99], [])
    """
    if values.dtype.kind == "b":
        return []
    low, high = (_run_of_codes(values[::way]) for way in (1, -1))
    is_scale = values[0] == -1 and len(values) <= LONGEST_SCALE
    only_negative = low == 1 and values[0] < 0 <= values[1:2].sum() and not is_scale
    below = max(_standing_apart(values, low), int(only_negative))
    above = _standing_apart(values[below:][::-1], high)
    return [*values[:below].tolist(), *values[len(values) - above :].tolist()]


def _run_of_codes(values: np.ndarray) -> int:
    """How many of the first values are spelt as codes, and lead away from zero's side."""
    outwards = values[0] - values[-1]
    run = 0
    for value in values[: min(MOST_CODES, len(values) - 2)].tolist():
        if not _CODE.fullmatch(f"{value:.7g}") or value * outwards <= 0:
            break
        run += 1
    return run


def _standing_apart(values: np.ndarray, most: int) -> int:
    """How many of the first values, up to `most`, lie beyond a wide gap."""
    for size in range(min(most, len(values) - 2), 0, -1):
        gaps = np.abs(np.diff(values[size - 1 : size + LONGEST_SCALE].astype(float)))
        is_signed_off = values[size - 1] < -1 and values[size:].min() >= 0
        if gaps[0] > STANDS_APART * np.median(gaps[1:]) or is_signed_off:
            return size
    return 0


def _words_among_numbers(column: Column, choices: Choices, table: LoadedTable) -> Iterator[Hint]:
    name, chosen = column.name, choices.column(column.name)
    if column.numeric_share <= 0.5 or chosen.kind == "groups" or not column.words:
        return
    words = [word for word in column.words[:COMMONEST] if not _is_no_answer(word)]
    if not words or chosen.grouping.merged:
        return
    fixes: Fixes = {}
    text = f"{show(name)} holds numbers, except for {listing(words, 5)}."
    if column.labels:
        codes = [f"{show(label)} is {c}" for c, label in column.labels.items() if label in words]
        text += f" In the file's codes, {', '.join(codes[:5])}." if codes else ""
        fixes[f"Use the codes of {name}"] = partial(use_codes, choices, column, True)
    if len(words) <= MOST_CODES and table.file is not None:
        fixes[f"Make {listing(words)} missing in {name}"] = _adding(chosen.missing, words)
    if name not in choices.outcome_columns():
        fixes[f"Treat {name} as groups"] = partial(setattr, chosen, "kind", "groups")
    yield Hint(name, "words", text, fixes)


def _letter_case(column: Column, choices: Choices, table: LoadedTable) -> Iterator[Hint]:
    if column.is_numeric or len(column.counts) > min(MAX_PARAMETERS, COMMONEST):
        return
    groups, spellings = table.groups(column.name, choices), defaultdict(list)
    for level in sorted(groups.found, key=lambda level: -level.rows):
        spellings[fold(level.name)].append(level.name)
    if not (twins := [alike for alike in spellings.values() if len(alike) > 1]):
        return

    def merge() -> None:
        for alike in twins:
            groups.merge(alike, name=alike[0])

    examples = "; ".join(listing(alike) for alike in twins[:3])
    text = f"{show(column.name)} has groups that differ only in letter case: {examples}."
    yield Hint(column.name, "case", text, {f"Spell each one way in {column.name}": merge})


def _is_no_answer(text: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(fold(text)))


def _adding(codes: list[str], new: list[str]) -> Callable[[], None]:
    return lambda: codes.extend([code for code in new if code not in codes])


def _take_out(choices: Choices, name: str) -> None:
    choices.covariates = [other for other in choices.covariates if other != name]


def _label(column: Column, code: str) -> str:
    return f" ({show(column.labels[code])})" if code in column.labels else ""


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
