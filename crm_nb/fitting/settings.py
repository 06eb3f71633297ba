"""What the options of `fit` say about each term's coefficients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Mask
from crm_nb.core.links import Link
from crm_nb.core.parameters import ParameterMap
from crm_nb.design.formula import Formula
from crm_nb.design.matrix import Design
from crm_nb.design.trend import trend_basis
from crm_nb.errors import CrmError, show
from crm_nb.levels import Event, Levels, find_gate
from crm_nb.model.specification import Trend

INTERCEPT = -1  # its position among the terms


@dataclass(frozen=True, eq=False)
class RandomIntercept:
    """One for each `group`, with an estimated SD; or one for each person, with a given `sd`."""

    group: str | None = None
    labels: pd.Index = field(default_factory=lambda: pd.Index([]))  # of the sample's group codes
    sd: float | None = None


@dataclass(frozen=True, eq=False)
class Settings:
    event: Event
    link: Link
    present: Mask  # gates x terms
    common: Mask
    trends: Mapping[int, Trend]
    firth: bool
    intercept: RandomIntercept | None = None

    def column_trends(self, design: Design) -> dict[int, Trend]:
        return {c: self.trends[t] for c, t in enumerate(design.term_of) if t in self.trends}

    def parameters(self, design: Design, closed: Mask | None) -> ParameterMap:
        bases = {column: trend.basis for column, trend in self.column_trends(design).items()}
        terms = design.term_of
        return ParameterMap(self.present[:, terms], self.common[terms], bases, closed)


def limited_terms(formula: Formula, only_at: Any) -> dict[int, list[Any]]:
    """The gates that `only_at` gives each of its terms, not yet checked against the levels."""
    if only_at is not None and not isinstance(only_at, Mapping):
        raise CrmError('only_at= gives each term its gates, as in only_at={"gpa": [2, 3]}.')
    limited: dict[int, list[Any]] = {}
    for name, gates in (only_at or {}).items():
        if not (listed := list(gates) if isinstance(gates, Iterable) else [gates]):
            raise CrmError(f"only_at= gives {show(name)} no gate. Take it out of the formula.")
        limited |= dict.fromkeys(formula.find_terms([name], "only_at="), listed)
    return limited


def term_gates(formula: Formula, limited: Mapping[int, list[Any]], levels: Levels) -> Mask:
    """Gates x terms: where each enters."""
    present = np.ones((len(levels) - 1, len(formula.terms) + 1), bool)
    for term, gates in limited.items():
        present[:, term] = np.isin(np.arange(len(present)), [find_gate(levels, g) for g in gates])
    return present


def common_terms(formula: Formula, common: Any) -> Mask:
    shared = np.zeros(len(formula.terms) + 1, bool)
    if common is None or isinstance(common, bool | np.bool_):
        shared[:INTERCEPT] = bool(common)
    elif isinstance(common, Iterable):
        shared[formula.find_terms(common, "common=")] = True
    else:
        raise CrmError(f"common= is True, False or a list of formula terms; got {show(common)}.")
    return shared


def term_trends(formula: Formula, trend: Any, gates: int) -> dict[int, Trend]:
    if trend is None:
        return {}
    if not isinstance(trend, Mapping) or not all(isinstance(t, str) for t in trend.values()):
        raise CrmError('trend= gives each term a formula, as in trend={"Intercept": "log(gate)"}.')
    trends: dict[int, Trend] = {}
    for name, text in trend.items():
        terms = [INTERCEPT] if name == "Intercept" else formula.find_terms([name], "trend=")
        trends |= dict.fromkeys(terms, Trend(text, *trend_basis(text, gates)))
    return trends
