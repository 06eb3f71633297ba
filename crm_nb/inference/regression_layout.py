"""Where each number of a regression table goes, and how it is written."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from crm_nb.display.text import DIGIT_SPACE, UNDEFINED, fixed
from crm_nb.fitting.summary import MOST_RISK_SETS
from crm_nb.inference.regression_report import Entry, Report
from crm_nb.levels import (
    COMMON_HEADING,
    gate_label,
    gate_title,
    neutral_gate_title,
)

STARS = {0.05: "*", 0.01: "**", 0.001: "***"}

# Sections come in this order.
_GATE, _COMMON, _TREND, _INTERCEPT, _RANDOM, _SAMPLE, _FIT = range(7)
_SHARED = {
    "common": (_COMMON, COMMON_HEADING),
    "trend": (_TREND, "Trends over the gates"),
    "random": (_RANDOM, "Random intercept"),
}


@dataclass(frozen=True)
class Style:
    """`decimals` is exact if given. Otherwise it is `usual_decimals`, or more for a small error."""

    errors: str
    stars: bool
    decimals: int | None
    usual_decimals: int

    def lines(self, numbers: Mapping[str, float]) -> tuple[str, str]:
        """An estimate, and what goes under it."""
        decimals = self._decimals(numbers["se"])
        text = {name: fixed(value, decimals) for name, value in numbers.items()}
        passed = [mark for level, mark in STARS.items() if numbers.get("p_value", 1) < level]
        estimate = text["estimate"] + (passed[-1] if passed and self.stars else "")
        if self.errors == "se":
            return estimate, UNDEFINED if math.isnan(numbers["se"]) else f"({text['se']})"
        if math.isnan(numbers.get("lower", math.nan)):
            return estimate, UNDEFINED
        return estimate, f"[{text['lower']}, {text['upper']}]"

    def aligned(self, cell: str) -> str:
        """With room for the stars that a number lacks, so that decimal points line up."""
        if not (self.stars and cell):
            return cell
        hanging = len(cell) - len(cell.rstrip("*)]"))
        return cell + DIGIT_SPACE * (len(STARS) - hanging)

    def _decimals(self, se: float) -> int:
        if self.decimals is not None:
            return self.decimals
        if not 0 < se < 10.0**-self.usual_decimals:
            return self.usual_decimals
        return -math.floor(math.log10(se))  # as far as the error's first digit


class Section(NamedTuple):
    rank: int
    gate: int
    heading: str


class Row(NamedTuple):
    """Within a section, rows go by rank and then as they first appear."""

    label: str
    rank: int = 0


class Column(NamedTuple):
    """Gate 0 holds a model's only column, or else what its gates share."""

    model: int
    gate: int = 0


class Placed(NamedTuple):
    section: Section
    row: Row
    column: Column
    lines: tuple[str, str]


class Layout:
    """Models side by side, with their gates as panels or as columns."""

    def __init__(self, reports: Sequence[Report], gates: str, style: Style) -> None:
        self._reports, self._as_columns, self._style = reports, gates == "columns", style
        self._one_event = len({report.spec.event for report in reports}) == 1
        entries = [entry for report in reports for entry in report.entries]
        self._only_intercepts_vary = not any(e.part == "gate" and e.column for e in entries)
        self._references: dict[str, set[str | None]] = defaultdict(set)
        for entry in entries:
            self._references[entry.label].add(entry.reference)

    def shown(self, headers: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
        """The cells, and each row's section. `headers` has one for each model."""
        placed = [item for model in range(len(self._reports)) for item in self._model(model)]
        columns = sorted(
            {item.column for item in placed}, key=lambda c: (c.model, not c.gate, c.gate)
        )
        cells: dict[tuple[Section, str], dict[Column, tuple[str, ...]]] = defaultdict(dict)
        for item in sorted(placed, key=lambda item: (item.section, item.row.rank)):
            cells[item.section, item.row.label][item.column] = tuple(
                map(self._style.aligned, item.lines)
            )
        rows, sections = [], []
        for (section, label), found in cells.items():
            top, under = zip(*(found.get(column, ("", "")) for column in columns), strict=True)
            lines = [(label, *top), ("", *under)] if any(under) else [(label, *top)]
            rows += lines
            sections += [section.heading] * len(lines)
        names = [("", ""), *(self._header(column, headers) for column in columns)]
        return pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(names)), sections

    def _model(self, model: int) -> Iterator[Placed]:
        report = self._reports[model]
        # With gates as columns, what describes the whole model goes in its first.
        by_gate = self._as_columns and any(entry.gate for entry in report.entries)
        first, sample = Column(model, int(by_gate)), Section(_SAMPLE, 0, "Sample")
        for entry in report.entries:
            section, row, column = self._place(model, entry)
            column = first if entry.part == "random" else column
            yield Placed(section, row, column, self._style.lines(entry.numbers))
        for label, count in report.counts().items():
            yield Placed(sample, Row(label), first, (f"{count:,.0f}", ""))
        if by_gate or len(report.at_risk) <= MOST_RISK_SETS:
            for gate, count in enumerate(report.at_risk, 1):
                label = "At risk" if by_gate else f"At risk: {self._gate_name(report, gate)}"
                row = Row(label, gate)
                yield Placed(sample, row, Column(model, gate * by_gate), (f"{count:,.0f}", ""))
        for label, score in report.scores().items():
            yield Placed(Section(_FIT, 0, "Fit"), Row(label), first, (fixed(score, 1), ""))

    def _place(self, model: int, entry: Entry) -> tuple[Section, Row, Column]:
        report, label = self._reports[model], entry.label
        if entry.reference is not None and len(self._references[label]) > 1:
            label += f" (against {entry.reference})"
        row = Row(label, 0 if entry.column is None else report.columns[entry.column])
        if self._as_columns and entry.part in ("gate", "common"):
            return Section(_GATE, 0, ""), row, Column(model, entry.gate or 0)
        if entry.gate is None:
            rank, heading = _SHARED[entry.part]
            return Section(rank, 0, heading), row, Column(model)
        if self._only_intercepts_vary:
            row = Row(self._gate_name(report, entry.gate), entry.gate)
            return Section(_INTERCEPT, 0, label), row, Column(model)
        return Section(_GATE, entry.gate, self._panel(report, entry.gate)), row, Column(model)

    def _header(self, column: Column, headers: Sequence[str]) -> tuple[str, str]:
        report, name = self._reports[column.model], headers[column.model]
        if not self._as_columns:
            return "", name or "Estimate"
        if not column.gate:
            return name, "Common"
        title = gate_title(report.spec.levels, column.gate, report.spec.event)
        return name, report.labels.get(column.gate, title)

    def _gate_name(self, report: Report, gate: int) -> str:
        """Short, and true of every model in the table."""
        levels = report.spec.levels
        if gate in report.labels:
            return report.labels[gate]
        if self._one_event:
            return gate_title(levels, gate, report.spec.event)
        return neutral_gate_title(levels, gate)

    def _panel(self, report: Report, gate: int) -> str:
        if gate in report.labels or not self._one_event:
            return self._gate_name(report, gate)
        return gate_label(report.spec.levels, gate, report.spec.event)
