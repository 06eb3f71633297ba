"""Everything that a user has chosen for one table, as plain data.

These fields and their defaults are the stored format, which docs/workbench.md describes. A value
in a column is stored as its text, so that a choice outlives a change in how the column is read.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Shape = Literal["column", "counts", "time"]
Kind = Literal["number", "groups"]

# The options of `fit` that name columns.
ROLES = ("counts", "censored", "id", "weights", "cluster", "strata", "fpc", "subset", "replicates")
# The options of `read_table` and `fit` that are stored as they are passed, with their types.
READING_OPTIONS: dict[str, Any] = {
    **dict.fromkeys(("sheet", "sep", "encoding", "decimal"), str),
    **{"header": int, "skip": list[int], "keep": list[int], "text": list[str]},
}
FIT_OPTIONS: dict[str, Any] = {
    **dict.fromkeys((*ROLES, "link", "lonely_strata"), str),
    **{"firth": bool, "robust": bool, "replicates": list[str], "replicate_scale": float},
    **{"only_at": dict[str, list[int]], "trend": dict[str, str]},
}
# A trend is a formula, and so is code. A stored file may hold only these.
KNOWN_TREND = re.compile(r"1|gate|log\(gate\)|(cr|bs)\(gate, df=\d+\)|poly\(gate, \d\)")
_NOT_FOR_SHAPE = {"column": ("id",), "counts": ("id", "counts"), "time": ("censored",)}


@dataclass
class Grouping:
    """How values become levels or groups. `merged` gives each new name its values."""

    order: list[str] = field(default_factory=list)
    merged: dict[str, list[str]] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    reference: str | None = None

    def renamed(self, names: Mapping[str, str]) -> "Grouping":
        """The same grouping of values that are now spelt differently."""

        def spelt(values: list[str]) -> list[str]:
            return [names.get(value, value) for value in values]

        merged = {name: spelt(values) for name, values in self.merged.items()}
        reference = self.reference and names.get(self.reference, self.reference)
        return Grouping(spelt(self.order), merged, spelt(self.dropped), reference)


@dataclass
class ColumnChoices:
    """With no `kind`, the cells decide. `dismissed` names hints that the user has turned down."""

    kind: Kind | None = None
    missing: list[str] = field(default_factory=list)
    codes: bool = False
    grouping: Grouping = field(default_factory=Grouping)
    event_values: list[str] = field(default_factory=list)
    dismissed: list[str] = field(default_factory=list)


@dataclass
class Choices:
    """`source` names a bundled set or a file, whose content had this `sha256` when last fitted."""

    source: str
    bundled: bool = False
    sha256: str = ""
    reading: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, ColumnChoices] = field(default_factory=dict)
    shape: Shape = "column"
    outcome: str | None = None
    count_columns: list[str] = field(default_factory=list)
    count_grouping: Grouping = field(default_factory=Grouping)
    start: str | None = None
    time: str | None = None
    status: str | None = None
    event: Literal["continue", "stop"] | None = None
    covariates: list[str] = field(default_factory=list)
    common: list[str] = field(default_factory=list)
    random_intercept: str | None = None
    trend_test: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def table(self) -> tuple[str, bool, str | None]:
        """What tells this table from others. Each sheet of a workbook is a table of its own."""
        return self.source, self.bundled, self.reading.get("sheet")

    @property
    def title(self) -> str:
        sheet = self.reading.get("sheet")
        return self.source if sheet is None else f"{self.source}, sheet {sheet}"

    @property
    def is_blank(self) -> bool:
        """Whether nothing has been chosen but the table."""
        untouched = {name: ColumnChoices() for name in self.columns}
        sheet = {name: value for name, value in self.reading.items() if name == "sheet"}
        return self == Choices(self.source, self.bundled, self.sha256, sheet, untouched)

    def column(self, name: str) -> ColumnChoices:
        return self.columns.setdefault(name, ColumnChoices())

    def outcome_columns(self) -> list[str]:
        """The columns on the left of the formula."""
        by_shape: dict[str, list[Any]] = {
            "column": [self.outcome],
            "counts": self.count_columns,
            "time": [self.start, self.time, self.status],
        }
        return [name for name in by_shape[self.shape] if name is not None]

    def terms(self) -> list[str]:
        """The covariates, without one that has since become part of the outcome."""
        return [name for name in self.covariates if name not in self.outcome_columns()]

    def fit_options(self) -> dict[str, Any]:
        """The options that apply to this shape of outcome and these covariates."""
        options = {k: v for k, v in self.options.items() if k not in _NOT_FOR_SHAPE[self.shape]}
        if not options.get("replicates"):
            options.pop("replicate_scale", None)
        terms = ["Intercept", *self.terms()]
        for name in ("only_at", "trend"):
            if by_term := options.get(name):
                options[name] = {term: by_term[term] for term in by_term if term in terms}
        return {name: value for name, value in options.items() if value}

    def used_columns(self) -> list[str]:
        options = self.fit_options()
        names = [*self.outcome_columns(), *self.covariates, self.random_intercept]
        for role in ROLES:
            given = options.get(role)
            names += given if isinstance(given, list) else [given]
        return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def set_option(options: dict[str, Any], name: str, value: Any) -> None:
    """Set an option, or remove it if the value says nothing."""
    options.pop(name, None)
    if value:
        options[name] = list(value) if isinstance(value, tuple) else value
