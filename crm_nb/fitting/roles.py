"""Reads the columns that options name: counts, weights, flags and labels."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.design.columns import (
    Source,
    check_finite,
    check_spelling,
    distinct,
    read_numbers,
    recode,
)
from crm_nb.errors import CrmError, listing, show
from crm_nb.levels import fold, plain

_FLAGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0, "": -1}


class Roles:
    """`names` maps each option to its column. `blanks` gathers the rows that lack a value."""

    def __init__(self, source: Source, names: Mapping[str, Any]) -> None:
        self.source = source
        self.names = {role: name for role, name in names.items() if name is not None}
        self.blanks: dict[str, Mask] = {}
        for role, name in self.names.items():
            if role == "replicates":
                if isinstance(name, str) or not isinstance(name, Iterable):
                    raise CrmError('replicates= takes a list of columns, such as ["w1", "w2"].')
                self.names[role] = list(name)
            elif not isinstance(name, str | int) or isinstance(name, bool):
                raise CrmError(f"{role}= takes the name of a column. Add it to the data first.")

    def note_blanks(self, name: Any, blank: Mask) -> None:
        if blank.any():
            self.blanks[str(name)] = blank

    def amounts(self, name: Any, what: str) -> Array:
        """Numbers from 0, with NaN where blank. Counts must be whole."""
        values = read_numbers(self.source[name]).astype(float, copy=False)
        check_finite(self.source, name, values)
        problem = f"Column {show(name)} has a {what} that is"
        self.source.refuse_rows(values < 0, values, f"{problem} negative", "Correct it.")
        if what != "count":
            return values
        advice = "Counts are numbers of people. For sampling weights, use weights=."
        self.source.refuse_rows(fractional(values), values, f"{problem} not a whole number", advice)
        return np.rint(values)

    def role_amounts(self, role: str, what: str) -> Array | None:
        if role not in self.names:
            return None
        values = self.amounts(self.names[role], what)
        self.note_blanks(self.names[role], np.isnan(values))
        return values

    def labels(self, role: str) -> Index | None:
        """Codes, with -1 where blank."""
        if (name := self.names.get(role)) is None:
            return None
        codes, labels = distinct(self.source[name])
        if labels.dtype.kind not in "biufmM":
            trimmed = labels.astype(str).str.strip()
            if role == "strata":
                check_spelling(name, trimmed.unique())
            codes = recode(codes, trimmed.where(trimmed != "").factorize()[0])
        self.note_blanks(name, codes < 0)
        return codes


def read_flags(source: Source, name: Any, who: str, meaning: str) -> Index:
    """1 for true, 0 for false and -1 where blank."""
    codes, labels = distinct(source[name])
    flags = np.array([_FLAGS.get(fold(plain(label)), 2) for label in labels], int)
    values = recode(codes, flags)
    if (odd := (values == 2) & (True if source.judged is None else source.judged)).any():
        raise CrmError(
            f"{who} needs true or false (1 or 0), but {show(name)} has "
            f"{listing(labels[np.unique(codes[odd])])}, first in {source.row(int(odd.argmax()))}. "
            f"Recode it: true means that {meaning}."
        )
    return values


def fractional(values: Array) -> Mask:
    return np.abs(values - np.rint(values)) > 1e-9 * np.abs(values)
