"""The chosen table, as the choices say to read it."""

import hashlib
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from crm_nb.data import datasets
from crm_nb.data.cells import mask_codes
from crm_nb.data.reading import Reading, read_file, sheet_names
from crm_nb.data.sources import read_bytes
from crm_nb.design.numbers import is_number
from crm_nb.errors import CrmError, show, unknown
from crm_nb.levels import MAX_LEVELS, fold
from crm_nb.widgets.workbench.choices import Choices, Kind
from crm_nb.widgets.workbench.values import Column, Levels, text_of


def stamp(path: Path) -> tuple[int, ...] | None:
    """What changes when a file is written, found without reading it. None if there is no file."""
    try:
        about = path.stat()
    except (OSError, ValueError):
        return None
    return about.st_size, about.st_mtime_ns, about.st_ctime_ns, about.st_ino


class DataFile:
    """A file's content at one moment."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, read_bytes(path)
        self.upload = {"name": path.name, "content": self.content}
        self.sha256 = hashlib.sha256(self.content).hexdigest()
        self._plain: tuple[str, Reading] | None = None

    def is_on_disk(self) -> bool:
        """Whether the file still has this content."""
        return self.path.is_file() and read_bytes(self.path) == self.content

    @cached_property
    def sheets(self) -> list[str]:
        try:
            return sheet_names(self.upload)
        except CrmError:
            return []  # reading the table says what is wrong

    def read_plainly(self, choices: Choices) -> Reading:
        """The table before any missing codes. A sheet that was worked out becomes a choice."""
        if self._plain is None or self._plain[0] != repr(choices.reading):
            reading = read_file(self.upload, **choices.reading, row_numbers=True)
            if reading.sheet is not None:
                choices.reading["sheet"] = reading.sheet
            self._plain = repr(choices.reading), reading
        return self._plain[1]


class LoadedTable:
    """`options` are those of `read_table` that give `frame`. A bundled set has no `file`."""

    def __init__(self, choices: Choices, file: DataFile | None) -> None:
        self.file = file
        if file is None:
            self._plain = self.reading = Reading(datasets.load(choices.source), "", (), ())
            self.options: dict[str, Any] = {}
        else:
            self._plain = self.reading = file.read_plainly(choices)
            by_column = column_options(choices, list(self._plain.table))
            self.options = {**choices.reading, **by_column, "row_numbers": True}
            if by_column:
                self.reading = read_file(file.upload, **self.options)
        self.frame = self.reading.table
        self.names: list[str] = list(self.frame)
        self._columns: dict[str, Column] = {}
        self._rows_by_code: dict[tuple[str, str], int] = {}

    def column(self, name: str) -> Column:
        if name not in self._columns:
            if name not in self.frame:
                raise unknown("column", name, self.names)
            self._columns[name] = Column(self.frame[name], self.reading.labels.get(name, {}))
        return self._columns[name]

    def kind(self, name: str, choices: Choices) -> Kind:
        chosen = choices.column(name)
        return chosen.kind or ("groups" if chosen.grouping.merged else self.column(name).usual_kind)

    def groups(self, name: str, choices: Choices) -> Levels:
        """A column's groups. In the outcome, letter case makes no new level, as in `fit`."""
        key = fold if choices.shape == "column" and name == choices.outcome else str
        return Levels(self.column(name).rows_by_value, choices.column(name).grouping, key)

    def left_out(self, choices: Choices) -> dict[str, list[Any]]:
        """For each column but the outcome, the values whose rows are not to be fitted."""
        names = [name for name, chosen in choices.columns.items() if chosen.grouping.dropped]
        if choices.shape == "column":
            names = [name for name in names if name != choices.outcome]
        found = {name: self.groups(name, choices).dropped for name in names if name in self.frame}
        return {name: values for name, values in found.items() if values}

    def levels(self, choices: Choices) -> Levels | None:
        """The outcome's levels, once there is an outcome that has them."""
        if choices.shape == "counts":
            return Levels(dict.fromkeys(choices.count_columns, 0), choices.count_grouping)
        if choices.shape == "time" or choices.outcome is None:
            return None
        if (different := len(self.column(choices.outcome).counts)) > MAX_LEVELS:
            raise CrmError(
                f"Column {show(choices.outcome)} has {different:,} different values, so it looks "
                "like an ID or a measurement. Choose a column with a few ordered levels."
            )
        return self.groups(choices.outcome, choices)

    def order_is_in_doubt(self, levels: Levels, choices: Choices) -> bool:
        """Whether some level has a place that neither the user nor the file gave it."""
        if levels.grouping.order:
            return bool(levels.unplaced)
        if choices.shape == "counts" or choices.outcome is None:
            return False
        return not self.column(choices.outcome).has_own_order

    def parse_codes(self, name: str, typed: str) -> list[str]:
        """Missing codes as typed, with semicolons, commas or spaces between them.

        A label with a comma stays whole, and so does a number as this file spells one.
        """
        column = Column(self._plain.table[name], self.reading.labels.get(name, {}))
        codes = []
        for piece in map(str.strip, typed.replace("−", "-").split(";")):
            is_label = (
                piece in column.labels.values() or column.cells.astype(object).eq(piece).any()
            )
            if is_label or is_number(piece, self.reading.decimal or "."):
                codes.append(piece)
                continue
            between = r",\s|,(?=-)" if self.reading.decimal == "," else ","
            for part in map(str.strip, re.split(between, piece)):
                codes += part.split() if all(map(is_number, part.split())) else [part]
        return list(dict.fromkeys(filter(None, codes)))

    def rows_with_code(self, name: str, code: str) -> int:
        """How many cells a missing code stands for."""
        if (name, code) not in self._rows_by_code:
            column = Column(self._plain.table[name], self.reading.labels.get(name, {}))
            twins = [twin for pair in column.labels.items() if code in pair for twin in pair]
            values = pd.Series(column.counts.index.to_numpy())
            masked = mask_codes(values, [code, *twins], self.reading.decimal).isna().to_numpy()
            self._rows_by_code[name, code] = int(column.counts[masked].sum())
        return self._rows_by_code[name, code]


def column_options(choices: Choices, names: list[str]) -> dict[str, Any]:
    """The options of `read_table` that come from choices about these columns."""
    chosen = {name: choices.columns[name] for name in names if name in choices.columns}
    missing = {name: list(map(_as_typed, c.missing)) for name, c in chosen.items() if c.missing}
    codes = [name for name, column in chosen.items() if column.codes]
    return {name: value for name, value in {"missing": missing, "codes": codes}.items() if value}


def _as_typed(code: str) -> str | int:
    return int(code) if re.fullmatch(r"-?[1-9][0-9]{0,14}|0", code) else code


def use_codes(choices: Choices, column: Column, wanted: bool) -> None:
    """Switch a column between labels and codes, keeping its order, merges and reference."""
    chosen, names = choices.column(column.name), column.labels
    if wanted == chosen.codes:
        return
    if wanted:
        names = {label: code for code, label in names.items()}
    chosen.codes, chosen.kind = wanted, None
    chosen.grouping = chosen.grouping.renamed(names)
    chosen.event_values = [names.get(text, text) for text in chosen.event_values]


def preview(frame: pd.DataFrame, names: list[str], first: int, last: int) -> list[list[str]]:
    """The two ends of a table as text, unrounded, each row after its number."""
    is_cut = len(frame) > first + last
    places = [*range(first), *range(-last, 0)] if is_cut else [*range(len(frame))]
    columns = [frame.index[places], *(frame[name].array[places] for name in names)]
    texts = [["" if pd.isna(cell) else text_of(cell) for cell in c.tolist()] for c in columns]
    rows = list(map(list, zip(*texts, strict=True)))
    if is_cut:
        rows.insert(first, ["…"] * len(columns))
    return rows
