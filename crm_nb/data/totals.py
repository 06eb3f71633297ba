"""Rows of totals, which would count everyone twice. They are found by their sums.

A row that is also called a total is left out. Any other may be a group that equals the rest
by chance, so it is refused if chance is unlikely, and pointed out if not.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crm_nb.data.cells import is_word
from crm_nb.data.options import Notice, Options, name_rows, spell
from crm_nb.data.sums import Positions, adds_rows_above, find_sums
from crm_nb.errors import listing

_TOTAL = r"(grand |sub-?)?total(e?s|e)?|sum(m[ae])?|(ins)?gesamt"
_CALLED_TOTAL = re.compile(rf"^\W*({_TOTAL})\W*$", re.IGNORECASE)
_HINTS_AT_TOTAL = re.compile(rf"\b({_TOTAL}|all|overall|both|combined)\b", re.IGNORECASE)

MOST_ROWS_WITH_MARGINS = 5000
MOST_COLUMNS_WITH_MARGINS = 50
MOST_ROWS_UNDER_A_TOTAL = 3
NEARLY = 0.1  # a total that has not been brought up to date is within this share of the sum
# A sum of about T is hit by chance about once in T tries; the odds of several multiply.
NOTABLE_ODDS = 10
LONG_ODDS = 20
VERY_LONG_ODDS = 100
FEW_ADDENDS = 2  # 20 + 30 = 50 is as often a table of three levels
MANY_ADDENDS = 5
MAJORITY = 0.5  # of the columns; the others may hold means or doses

Amounts = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Candidate:
    """Rows that add up the others in some `columns`."""

    body: pd.DataFrame
    amounts: Amounts
    positions: list[int]
    columns: list[str]

    @property
    def rows(self) -> list[int]:
        return self.body.index[self.positions].tolist()

    @property
    def labels(self) -> list[str]:
        cells = (cell for at in self.positions for cell in self.body.iloc[at].tolist())
        return list(dict.fromkeys(filter(is_word, cells)))

    @property
    def sums(self) -> np.ndarray:
        """A total that is given twice is one piece of evidence."""
        sums = np.array([self.amounts[name][self.positions] for name in self.columns])
        return sums[:, 0] if (sums == sums[:, :1]).all() else sums.ravel()

    @property
    def odds(self) -> float:
        return math.prod(np.fmax(self.sums, 1.0).tolist())

    @property
    def addends(self) -> int:
        filled = max(int((self.amounts[name] > 0).sum()) for name in self.columns)
        return filled - len(self.positions)

    @property
    def share(self) -> float:
        """Of the columns where these rows have an amount, the share that add up."""
        filled = sum((values[self.positions] > 0).any() for values in self.amounts.values())
        return len(self.columns) / filled

    @property
    def comes_last(self) -> bool:
        return self.positions == [len(self.body) - 1]

    def has_own_label(self, pattern: re.Pattern[str]) -> bool:
        """Whether the rows have such a label, and it is not a level that others have too."""
        labels = list(filter(pattern.search, self.labels))
        if not labels:
            return False
        holders = np.flatnonzero(self.body.isin(labels).any(axis="columns"))
        return set(holders) <= set(self.positions)

    @property
    def stands_out(self) -> bool:
        """The rows have a name like "All", or lack a label or a number that all others have."""
        gaps = (pd.isna(self.amounts.get(name, cells)) for name, cells in self.body.items())
        own_gap = any(np.flatnonzero(gap).tolist() == self.positions for gap in gaps)
        return own_gap or self.has_own_label(_HINTS_AT_TOTAL)

    @property
    def is_beyond_doubt(self) -> bool:
        """One row is called a total, and its place and its sums bear that out."""
        if len(self.positions) > 1 or not self.has_own_label(_CALLED_TOTAL):
            return False
        if self.odds >= LONG_ODDS:
            return self.comes_last or self.share >= MAJORITY
        return self.comes_last and self.share == 1

    @property
    def is_unlikely_by_chance(self) -> bool:
        if self.addends < FEW_ADDENDS:
            return self.share == 1 and self.has_own_label(_CALLED_TOTAL)
        long_odds, mostly = self.odds >= LONG_ODDS, self.share >= MAJORITY
        if self.stands_out:
            return long_odds or mostly
        if self.addends >= MANY_ADDENDS and self.odds >= VERY_LONG_ODDS:
            return mostly or self.comes_last or self.positions[0] == 0
        several_sums = len(self.sums) > 1
        ends_a_list = self.comes_last and self.addends > FEW_ADDENDS
        return long_odds and mostly and (several_sums or ends_a_list)

    @property
    def is_notable(self) -> bool:
        """Often chance, but the user should look."""
        if self.addends < FEW_ADDENDS:
            return False
        if self.addends >= MANY_ADDENDS and self.odds >= VERY_LONG_ODDS:
            return True
        return self.share >= MAJORITY and self.odds >= NOTABLE_ODDS

    def describe(self) -> str:
        labels = f" ({listing(self.labels, 4)})" if self.labels else ""
        return f"{name_rows(self.rows)}{labels}"


def find_totals(
    body: pd.DataFrame, amounts: Amounts, options: Options
) -> tuple[list[int], list[Notice]]:
    """The rows to leave out, and what to tell the user. `amounts` has the columns of numbers."""
    factors = _factors(body, amounts)
    columns: dict[Positions, list[str]] = defaultdict(list)
    for name, values in amounts.items():
        for positions in set(find_sums(values, [] if name in factors else [*factors.values()])):
            columns[positions].append(name)
    found = [Candidate(body, amounts, list(rows), names) for rows, names in columns.items()]
    found.sort(key=lambda candidate: -len(candidate.columns) * len(candidate.positions))
    notices = []
    for candidate in found:
        rows = [row for row in candidate.rows if row not in options.keep]
        if not rows:
            continue
        sums = f"The other rows add up to {candidate.describe()} in {listing(candidate.columns, 5)}"
        if candidate.is_beyond_doubt:
            keep = options.keeping(rows)
            text = f"{sums}, so it is left out as a total. If it is data, pass {spell(keep)}."
            return rows, [Notice(text, (keep,))]
        if candidate.is_unlikely_by_chance:
            raise options.skip_or_keep(f"{sums}. Totals would count everyone twice.", rows)
        if candidate.is_notable:
            notices.append(_kept(sums, rows, options))
    _refuse_total_above_summaries(body, amounts, options)
    return [], notices or _check_names_without_sums(body, amounts, options)


def _refuse_total_above_summaries(body: pd.DataFrame, amounts: Amounts, options: Options) -> None:
    """Rows such as "Mean" or "Per cent" may follow a total, and spoil the sum of the others."""
    for at in range(max(len(body) - 1 - MOST_ROWS_UNDER_A_TOTAL, FEW_ADDENDS), len(body) - 1):
        columns = [name for name, values in amounts.items() if adds_rows_above(values, at)]
        if not columns or body.index[at] in options.keep:
            continue
        total = Candidate(body, amounts, [at], columns)
        named = total.has_own_label(_HINTS_AT_TOTAL) and (
            total.share == 1 or total.odds >= LONG_ODDS
        )
        if named or (len(columns) > 1 and total.share > MAJORITY and total.odds >= VERY_LONG_ODDS):
            raise options.skip_or_keep(
                f"The rows above it add up to {total.describe()} in {listing(columns, 5)}. It "
                "seems to be a total, with more summaries below.",
                [row for row in body.index[at:] if row not in options.keep],
            )


def _kept(doubt: str, rows: list[int], options: Options) -> Notice:
    skip, keep = options.skipping(rows), options.keeping(rows)
    return Notice(
        f"{doubt}. It is kept as data. Pass {spell(skip)} if it is a total, or {spell(keep)} if "
        "not.",
        (skip, keep),
    )


def _factors(body: pd.DataFrame, amounts: Amounts) -> dict[str, np.ndarray]:
    """The codes of the columns that classify a table of counts: no two rows share them all."""
    if len(body) > MOST_ROWS_WITH_MARGINS or body.shape[1] > MOST_COLUMNS_WITH_MARGINS:
        return {}
    factors = {}
    for name, column in body.items():
        codes = pd.factorize(column)[0]
        repeats = np.bincount(codes[codes >= 0], minlength=1)
        if name not in amounts and repeats.max() == 1:  # names of rows leave no room for margins
            return {}
        if name not in amounts or np.median(repeats) > FEW_ADDENDS:
            factors[name] = codes
    cells = set(zip(*(codes.tolist() for codes in factors.values()), strict=True))
    return factors if len(cells) == len(body) else {}


def _ends_called_total(body: pd.DataFrame, amounts: Amounts) -> list[Candidate]:
    """The first or last row, if it alone is called a total, whatever it adds up to."""
    ends = sorted({0, len(body) - 1}) if len(body) > 1 else []
    candidates = [Candidate(body, amounts, [at], []) for at in ends]
    return [candidate for candidate in candidates if candidate.has_own_label(_CALLED_TOTAL)]


def _check_names_without_sums(
    body: pd.DataFrame, amounts: Amounts, options: Options
) -> list[Notice]:
    """A total may be out of date, or include cells that are withheld."""
    for candidate in _ends_called_total(body, amounts):
        if candidate.rows[0] in options.keep:
            continue
        (at,) = candidate.positions
        doubt = f"The other rows do not add up to {candidate.describe()}"
        for name, values in amounts.items():
            others = np.delete(values, at)
            added = float(others[np.isfinite(others)].sum())
            if abs(float(values[at]) - added) < NEARLY * added:
                raise options.skip_or_keep(
                    f"{doubt}, but nearly: in {listing([name])} they make {added:g} and it has "
                    f"{values[at]:g}.",
                    candidate.rows,
                )
        if amounts:
            return [_kept(doubt, candidate.rows, options)]
    return []
