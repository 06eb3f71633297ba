"""Where the table starts in a grid of cells, and what its columns are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

import pandas as pd

from crm_nb.data.marks import Proofs
from crm_nb.data.options import Notice
from crm_nb.data.sources import EMPTY
from crm_nb.design.numbers import is_number
from crm_nb.errors import CrmError, Remedy, listing

SAMPLE_ROWS = 200  # searched for the row of names
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Grid:
    """All that lies under the row of names in a text file or a sheet.

    `body` has trimmed cells, named columns and the spreadsheet's row numbers as its index.
    `names` is the row of names as typed; the body is wider if some row is longer.
    `proofs` come from columns that were typed as text and are numbers already.
    """

    body: pd.DataFrame
    header: int
    names: Sequence[str]
    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    proofs: Proofs = field(default_factory=dict)
    notices: Sequence[Notice] = ()


def find_header(rows: Rows, header: int | None) -> int:
    """The number of the row of column names, below any titles, counted from 1."""
    filled = {at: cells for at, row in enumerate(rows, 1) if (cells := list(filter(None, row)))}
    if not filled:
        raise CrmError(EMPTY)
    if header is not None:
        if header not in filled:
            raise CrmError(
                f"Row {header} is empty. Give header= the row of names, from 1.",
                [Remedy("Look for the row of names", {"header": None})],
            )
        return int(header)
    widest = max(map(len, filled.values()))
    left = min(rows[at - 1].index(cells[0]) for at, cells in filled.items())
    # R and pandas leave the column of row names unnamed, so a blank corner counts as a name.
    wide = [
        at for at, cells in filled.items() if 2 * (len(cells) + (not rows[at - 1][left])) > widest
    ]
    found = wide[_below_wide_titles([filled[at] for at in wide])]
    if all(map(is_number, filled[found])):
        raise CrmError(
            f"Row {found} has numbers where the column names should be: "
            f"{listing(filled[found], 5)}. Add a row of names, or pass header={found} if these "
            "are the names.",
            [Remedy(f"Use row {found} as the names", {"header": found})],
        )
    return found


def _below_wide_titles(rows: Rows) -> int:
    """A wide title gives way to a fuller row of words that has numbers under it."""

    def has_numbers(at: int) -> bool:
        return any(map(is_number, rows[at]))

    found = 0
    for at in range(1, len(rows) - 1):
        if has_numbers(at):
            if not has_numbers(found):
                break
        elif len(rows[at]) > len(rows[found]) and has_numbers(at + 1):
            found = at
    return found


def name_columns(rows: Rows, header: int, width: int) -> list[str]:
    """A name for each of `width` columns. One without is called after its position."""
    names = [normalize("NFC", " ".join(name.split())) for name in rows[header - 1]]
    names += [""] * (width - len(names))
    names = [name or f"column_{at}" for at, name in enumerate(names, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        below = list(filter(None, rows[header])) if header < len(rows) else []
        could_be_names = len(set(below)) == len(below) > 1 and not any(map(is_number, below))
        remedy = Remedy(f"Use row {header + 1} as the names", {"header": header + 1})
        raise CrmError(
            f"More than one column is called {listing(repeated)} in row {header}. Rename them, "
            "or pass header= if the names are in another row.",
            [remedy] if could_be_names else [],
        )
    return names
