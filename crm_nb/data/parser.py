"""The rows of a text file, parsed by pandas a piece at a time."""

import csv
import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from crm_nb.core import parallel
from crm_nb.data import cells
from crm_nb.errors import CrmError

PIECE_BYTES = 4_000_000  # parsed at a time, on one thread


@dataclass(frozen=True)
class Parser:
    """Has pandas parse the rows from byte `start` on. `mark` is None while it is in doubt."""

    content: bytes
    start: int
    sep: str
    mark: str | None
    blanks: set[str]
    width: int
    padded: bool

    def parse(self, as_text: set[int]) -> pd.DataFrame:
        """Columns by position. Those that the parser might misread are left as text."""
        try:
            return self._parse(self._cuts(), as_text)
        except (pd.errors.ParserError, csv.Error):
            pass  # A cut fell inside quotation marks, or some row is longer than those before.
        try:
            rows = self._rows(self.content[self.start :])
            wider = replace(self, width=max(self.width, *map(len, rows), 0))
            return wider._parse([self.start, len(self.content)], as_text)
        except (pd.errors.ParserError, csv.Error) as error:
            raise unclosed_quote() from error

    def _rows(self, piece: bytes) -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(piece), "utf-8", newline="")
        return csv.reader(lines, delimiter=self.sep, skipinitialspace=self.padded)

    def _cuts(self) -> list[int]:
        size = len(self.content)
        pieces = parallel.chunks(size - self.start, PIECE_BYTES)[1:]
        inner = {self.content.find(b"\n", self.start + piece.start) + 1 for piece in pieces}
        return [self.start, *sorted(inner - {0, size}), size]

    def _parse(self, cuts: list[int], as_text: set[int]) -> pd.DataFrame:
        spans = list(pairwise(cuts))
        pieces = list(parallel.each(lambda span: self._piece(*span, as_text), spans))
        if mixed := _mixed(pieces) - as_text:
            return self._parse(cuts, as_text | mixed)
        body = pieces[0] if len(pieces) == 1 else pd.concat(pieces, ignore_index=True)
        points = self._points_in_doubt()
        doubtful = {at for at, column in body.items() if _may_be_misread(column, points)}
        return body if doubtful <= as_text else self._parse(cuts, as_text | doubtful)

    def _piece(self, start: int, stop: int, as_text: Collection[int]) -> pd.DataFrame:
        content = self.content[start:stop]
        if len(next(self._rows(content), ())) > self.width:  # pandas would make an index of it
            raise pd.errors.ParserError
        piece = pd.read_csv(
            io.BytesIO(content),
            sep=self.sep,
            decimal=self.mark or ".",
            names=range(self.width),
            dtype=dict.fromkeys(as_text, str) or None,
            na_values=self.blanks,
            keep_default_na=False,
            skipinitialspace=self.padded,
            skip_blank_lines=False,
            low_memory=False,  # in chunks, pandas 2.2 can cut a long row short unnoticed
        )
        for at, dtype in enumerate(piece.dtypes):
            if dtype.kind == "O":
                piece[at] = cells.trim(piece[at], self.blanks)
        return piece

    def _points_in_doubt(self) -> bool:
        """Whether a point may group thousands. Between commas, only a quoted cell can show that."""
        if self.mark or self.content.find(b".", self.start) < 0:
            return False
        return self.sep != "," or b'"' in self.content


def _mixed(pieces: list[pd.DataFrame]) -> set[int]:
    """The columns that are, say, numbers in one piece and text in another."""
    kinds = zip(*([dtype.kind for dtype in piece.dtypes] for piece in pieces), strict=True)
    return {
        at for at, found in enumerate(map(set, kinds)) if len(found) > 1 and found != {"i", "f"}
    }


def _may_be_misread(column: pd.Series, points_in_doubt: bool) -> bool:
    """Whether a column mixes types, or has floats that may not be what was typed."""
    if column.dtype.kind == "O":
        return pd.api.types.infer_dtype(column) != "string"
    if column.dtype.kind != "f":
        return False
    values = column.to_numpy()
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    if cells.EXACT_INTEGERS <= largest < np.inf:
        # pandas makes floats of long integers beside a gap, and of those too long for int64.
        return points_in_doubt or largest >= np.iinfo(np.int64).max or column.hasnans
    return points_in_doubt


def unclosed_quote() -> CrmError:
    return CrmError(
        "The rows do not line up, because a quotation mark opens a cell and is never closed. "
        "Close it or take it out. If the layout was mistaken, pass sep= or header=."
    )
