"""The cells of a table, as text, and what each column holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

Kind = Literal["number", "label", "sentence"]
Row = Sequence[str]

SENTENCE_LENGTH = 44  # a column with a longer cell holds sentences, which wrap

_NUMBER = re.compile(r"(?!e)(?:[\d\s.,e+\-−–<>≈/%()\[\]×…*]|inf| to )*")
_HYPHEN_AS_MINUS = re.compile(r"(?:^|(?<=[(\[ ]))-(?=[\d.]|inf)")


@dataclass(frozen=True)
class Cells:
    """`sections` has a heading for each row, and `spanners` one for each column, or "".

    A row whose first cell is empty belongs to the row above it.
    """

    headers: Row
    spanners: Row
    kinds: Sequence[Kind]
    rows: Sequence[Row]
    sections: Row

    @classmethod
    def from_text(cls, headers: Row, spanners: Row, rows: Sequence[Row], sections: Row) -> "Cells":
        """Tell each column's kind from what is in it."""
        kinds = [_kind([row[column] for row in rows]) for column in range(len(headers))]
        return cls(
            headers, spanners or [""] * len(headers), kinds, rows, sections or [""] * len(rows)
        )

    def with_minus_signs(self) -> "Cells":
        """The same cells for typesetting, where a hyphen is too short to be a sign."""
        rows = [
            [
                _HYPHEN_AS_MINUS.sub("−", cell) if kind == "number" and "-" in cell else cell
                for cell, kind in zip(row, self.kinds, strict=True)
            ]
            for row in self.rows
        ]
        return replace(self, rows=rows)

    def select(self, columns: Sequence[int]) -> "Cells":
        return Cells(
            [self.headers[column] for column in columns],
            [self.spanners[column] for column in columns],
            [self.kinds[column] for column in columns],
            [[row[column] for column in columns] for row in self.rows],
            self.sections,
        )

    def spans(self) -> Iterator[tuple[str, range]]:
        """Each spanner, with the columns under it."""
        start = 0
        for spanner, run in groupby(self.spanners):
            stop = start + len(list(run))
            yield spanner, range(start, stop)
            start = stop

    def headed_rows(self) -> Iterator[tuple[str, Row]]:
        """Each row, with its section's heading if it is the first of that section."""
        previous = ""
        for section, row in zip(self.sections, self.rows, strict=True):
            yield ("" if section == previous else section), row
            previous = section


def _kind(cells: Row) -> Kind:
    if max(map(len, cells), default=0) > SENTENCE_LENGTH:
        return "sentence"
    return "number" if all(map(_NUMBER.fullmatch, cells)) else "label"
