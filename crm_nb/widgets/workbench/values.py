"""What a column holds, and the levels or groups that the user has made of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.design.columns import MAX_PARAMETERS
from crm_nb.design.numbers import looks_numeric, plain_number
from crm_nb.design.outcome import read_outcome
from crm_nb.errors import CrmError, show
from crm_nb.levels import fold
from crm_nb.widgets.workbench.choices import Grouping, Kind

COMMONEST = 500  # values of a text column, which tell numbers from words
MOST_IN_A_NAME = 4  # members that a merged group is named after
LITERALS = (str, bool, int, float)


def text_of(value: Any) -> str:
    """A value as it is shown and stored."""
    return value if isinstance(value, str) else show(value)


class Column:
    """A column as it was read. `labels` are its value labels in the file, applied or not."""

    def __init__(self, cells: pd.Series, labels: Mapping[Any, str]) -> None:
        self.cells, self.name = cells, str(cells.name)
        self.labels = {text_of(code): label.strip() for code, label in labels.items()}
        self.is_numeric = cells.dtype.kind in "biuf"
        self.is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)

    @cached_property
    def counts(self) -> pd.Series:
        """The rows with each value. Numbers and categories are in order, text commonest first."""
        if self.is_numeric:
            values, rows = np.unique(self.cells.dropna().to_numpy(), return_counts=True)
            return pd.Series(rows, values)
        counts = self.cells.value_counts(sort=not self.is_categorical)
        return counts[counts > 0]

    @cached_property
    def rows(self) -> int:
        """The rows that have a value."""
        return int(self.counts.sum())

    @cached_property
    def is_serial(self) -> bool:
        """Whether these are whole numbers that never repeat, with few left out between them."""
        if not self.is_numeric or len(self.counts) != self.rows:
            return False
        values = self.counts.index.to_numpy(float)
        return bool(values[-1] - values[0] < 2 * self.rows and not (values % 1).any())

    @cached_property
    def has_literals(self) -> bool:
        """Whether code can spell the values. Others, such as dates, go by their text."""
        return all(isinstance(value, LITERALS) for value in self.counts.index[:COMMONEST].tolist())

    @cached_property
    def rows_by_value(self) -> dict[Any, int]:
        """The values as code spells them, in their own order or else alphabetically."""
        if len(self.counts) > MAX_PARAMETERS:
            raise CrmError(
                f"Column {show(self.name)} has {len(self.counts):,} different values, so it looks "
                "like an ID or a measurement. Choose a column with fewer."
            )
        values = self.counts.index.tolist()
        values = [_whole(value) if self.has_literals else str(value) for value in values]
        pairs = list(zip(values, self.counts.tolist(), strict=True))
        if not self.is_numeric and not self.is_categorical:
            pairs.sort(key=lambda pair: _sort_key(str(pair[0])))
        return dict(pairs)

    @cached_property
    def numeric_share(self) -> float:
        """The share of the cells, or of the different values if that is more, that are numbers."""
        if self.is_numeric or self.counts.empty:
            return 1.0
        common = self.counts.iloc[:COMMONEST]
        numeric = np.array([looks_numeric(str(value)) for value in common.index])
        return float(max(numeric.mean(), common[numeric].sum() / common.sum()))

    @property
    def usual_kind(self) -> Kind:
        if self.cells.dtype.kind in "mM":
            return "number"  # which `fit` refuses, saying what to do with dates
        return "number" if self.numeric_share > 0.5 and not self.is_categorical else "groups"

    @cached_property
    def words(self) -> list[str]:
        """The values that are not numbers, commonest first."""
        if self.cells.dtype.kind in "biufmM":
            return []
        values = self.counts.index.astype(object)
        return [str(value) for value in values[pd.isna(pd.to_numeric(values, errors="coerce"))]]

    @cached_property
    def has_own_order(self) -> bool:
        """Whether `fit` would take these values as levels without being told their order."""
        try:
            read_outcome(self.cells.drop_duplicates(), None)
        except CrmError:
            return False
        return True


def _sort_key(text: str) -> tuple[float, str, str]:
    """Numbers by size, and then words in any letter case."""
    number = plain_number(text)
    return np.inf if np.isnan(number) else number, fold(text), text


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and show(value).lstrip("-").isdigit() else value


@dataclass
class Level:
    """A level of the outcome, or a group. `value` is what its `members` become."""

    value: Any
    members: list[Any]
    rows: int

    @property
    def name(self) -> str:
        return text_of(self.value)

    @property
    def texts(self) -> list[str]:
        return [text_of(member) for member in self.members]


class Levels:
    """Values after merging and dropping. `key` says which spellings are one value.

    A value is placed if the user has given it a place. The others follow in their own order.
    """

    def __init__(
        self, rows_by_value: Mapping[Any, int], grouping: Grouping, key: Callable[[str], str] = str
    ) -> None:
        self.grouping, self._key = grouping, key
        self._places = {key(text): place for place, text in enumerate(grouping.order)}
        merged = {key(text): name for name, texts in grouping.merged.items() for text in texts}
        dropped = set(map(key, grouping.dropped))
        self.dropped: list[Any] = []
        self.replacements: dict[Any, Any] = {}
        levels: dict[str, Level] = {}
        for value, rows in rows_by_value.items():
            spelling = key(text_of(value))
            if spelling in dropped:
                self.dropped.append(value)
                self.replacements[value] = None
                continue
            first = Level(merged.get(spelling, value), [], 0)
            level = levels.setdefault(key(first.name), first)
            level.members.append(value)
            level.rows += rows
            if level.value != value:
                self.replacements[value] = level.value
        self.found = list(levels.values())

    @property
    def ordered(self) -> list[Level]:
        return sorted(self.found, key=self._place)

    @property
    def unplaced(self) -> list[Level]:
        return [level for level in self.found if self._place(level) == len(self.grouping.order)]

    @property
    def reference_first(self) -> list[Level]:
        return sorted(self.found, key=lambda level: self.grouping.reference not in level.texts)

    def named(self, names: Iterable[Any]) -> list[Level]:
        by_key = {self._key(level.name): level for level in self.found}
        keys = dict.fromkeys(self._key(text_of(name)) for name in names)
        return [by_key[key] for key in keys if key in by_key]

    def arrange(self, names: Iterable[Any]) -> None:
        """Give these levels their places. A value that is absent for now keeps its own."""
        order = [text for level in self.named(names) for text in level.texts]
        present = set(map(self._key, order))
        for place, text in enumerate(self.grouping.order):
            if self._key(text) not in present:
                order.insert(place, text)
        self.grouping.order = order

    def merge(self, names: Iterable[Any], name: str = "", taken: Iterable[str] = ()) -> None:
        """Make one level of several. Its name must not be another's, nor one of `taken`."""
        chosen = self.named(names)
        if len(chosen) < 2:
            raise CrmError("Tick two or more to merge.")
        texts = [text for level in chosen for text in level.texts]
        name = " ".join(name.split()) or _joined(texts)
        others = [level.name for level in self.found if level not in chosen]
        others += [text for text in taken if text not in texts]
        others += [old for old in self.grouping.merged if old not in [c.name for c in chosen]]
        if name.casefold() in map(str.casefold, others):
            raise CrmError(f"The name {show(name)} is taken. Give the merged one another.")
        for level in chosen:
            self.grouping.merged.pop(level.name, None)
        self.grouping.merged[name] = texts

    def drop(self, names: Iterable[Any]) -> None:
        if not (chosen := self.named(names)):
            raise CrmError("Tick what to leave out.")
        self.grouping.dropped += [text for level in chosen for text in level.texts]

    def _place(self, level: Level) -> int:
        last = len(self.grouping.order)
        return min(self._places.get(self._key(text), last) for text in level.texts)


def _joined(texts: Sequence[str]) -> str:
    if len(texts) > MOST_IN_A_NAME:
        return f"{texts[0]}, {texts[1]} or {len(texts) - 2} others"
    return f"{', '.join(texts[:-1])} or {texts[-1]}"
