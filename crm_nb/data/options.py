"""The options of `read_table`, checked, and the remedies that change them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import pandas as pd

from crm_nb.design.numbers import MARKS
from crm_nb.errors import CrmError, Remedy, listing, unknown

MISSING = ("NA", "NaN", "nan", "#N/A", "NULL", ".")
MOST_VALUES_TO_TYPE = 60


@dataclass(frozen=True)
class Notice:
    """What the user should know about how a file was read, and the ways to read it otherwise."""

    text: str
    remedies: tuple[Remedy, ...] = ()


@dataclass
class Options:
    """What the user has said about a file. Where a list is wanted, one value will do."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    missing: Any = MISSING
    labels: Any = True
    codes: Any = ()
    text: Any = ()
    skip: Any = ()
    keep: Any = ()
    row_numbers: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise unknown("decimal mark", self.decimal, MARKS)
        if self.sep is not None and not _is_separator(self.sep):
            raise CrmError(
                f'sep must be one character (ASCII), such as ";" or "\\t"; got {self.sep!r}.'
            )
        if self.header is not None and not _is_row(self.header):
            raise CrmError(
                f"header is the row of column names, counted from 1; got {self.header!r}."
            )
        if isinstance(self.missing, Mapping):
            self.missing = {name: _listed(codes) for name, codes in self.missing.items()}
        elif self.missing is not MISSING:
            self.missing = _listed(self.missing)
        if self.labels is not True:
            self.labels = _listed(self.labels or None)
        self.codes, self.text = _listed(self.codes), _listed(self.text)
        self.skip, self.keep = _rows("skip", self.skip), _rows("keep", self.keep)
        if both := sorted(set(self.skip) & set(self.keep)):
            raise CrmError(f"skip= and keep= both have {name_rows(both)}. Choose one of them.")

    @property
    def blanks(self) -> set[str]:
        """The texts that are missing values in every column."""
        codes = MISSING if isinstance(self.missing, Mapping) else self.missing
        return {"", *map(str, codes)}

    def missing_codes(self, column: str) -> list[Any]:
        """The user's own missing codes for a column."""
        if isinstance(self.missing, Mapping):
            return self.missing.get(column, [])
        return [] if self.missing is MISSING else self.missing

    def check_columns(self, names: Iterable[str]) -> None:
        """Refuse options that name a column which the file does not have."""
        known = list(names)
        by_column = self.missing if isinstance(self.missing, Mapping) else ()
        for name in (*by_column, *self.codes, *self.text):
            if name not in known:
                raise unknown("column", name, known)

    def skipping(self, rows: Iterable[int]) -> Remedy:
        """The remedy that leaves these rows out too."""
        added = [int(row) for row in rows]
        return Remedy(f"Leave out {name_rows(added)}", {"skip": sorted({*self.skip, *added})})

    def keeping(self, rows: Iterable[int]) -> Remedy:
        """The remedy that takes these rows as data too."""
        added = [int(row) for row in rows]
        return Remedy(f"Keep {name_rows(added)} as data", {"keep": sorted({*self.keep, *added})})

    def skip_or_keep(self, doubt: str, rows: Iterable[int]) -> CrmError:
        """The refusal of rows that may not be data."""
        rows = list(rows)
        skip, keep = self.skipping(rows), self.keeping(rows)
        return CrmError(
            f"{doubt} Pass {spell(skip)} to leave out what is not data, or {spell(keep)} if it is.",
            [skip, keep],
        )


def name_rows(rows: Iterable[int]) -> str:
    """Row numbers for a message: "row 3", or "rows 3, 4"."""
    rows = list(rows)
    return f"{'row' if len(rows) == 1 else 'rows'} {listing(rows)}"


def spell(remedy: Remedy) -> str:
    """A remedy whose option is a list, as the user would type it."""
    ((name, values),) = remedy.options.items()
    return f"{name}=[{listing(values, MOST_VALUES_TO_TYPE)}]"


def _listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _is_separator(sep: object) -> bool:
    return isinstance(sep, str) and len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'


def _is_row(row: Any) -> bool:
    return isinstance(row, Integral) and not isinstance(row, bool) and int(row) >= 1


def _rows(option: str, values: Any) -> list[int]:
    rows = _listed(values)
    if not all(map(_is_row, rows)):
        raise CrmError(f"{option} takes row numbers, counted from 1; got {listing(rows)}.")
    return [int(row) for row in rows]
