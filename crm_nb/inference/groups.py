"""The groups that `by=` asks for, and the settings that `at=` does."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Index
from crm_nb.design.columns import Values, check_spelling, is_groups, read_numbers
from crm_nb.design.columns import read_groups as read_categories
from crm_nb.design.matrix import Design
from crm_nb.errors import CrmError, show
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.sample import Sample
from crm_nb.levels import plain

MISSING = "(missing)"
MOST_GROUPS = 1_000  # times the settings


class Groups(NamedTuple):
    sample: Sample
    codes: Index | None  # each row's group; None if everyone is one
    values: list[dict[str, Any]]


def read_groups(problem: Problem, by: Any) -> Groups:
    """In the order of a Categorical, or else sorted. Those with no value are a last group."""
    if by is None:
        return Groups(problem.sample, None, [{}])
    names = list(by) if isinstance(by, list | tuple) else [by]
    sample, columns = read_columns(problem, names)
    keys = [
        np.where(v.codes < 0, len(v.categories), v.codes) if is_groups(v) else v
        for v in columns.values()
    ]
    codes, examples = patterns(keys, len(sample))
    check_count(len(examples))
    values = [
        {name: MISSING if pd.isna(v[row]) else plain(v[row]) for name, v in columns.items()}
        for row in examples
    ]
    return Groups(sample, codes, values)


def read_columns(problem: Problem, names: Iterable[Any]) -> tuple[Sample, dict[str, Values]]:
    """Columns of the fitted table, in or outside the model, and the rows that they are for."""
    names = list(names)
    if not all(isinstance(name, str) for name in names):
        raise CrmError('by= takes the name of a column, as in by="sex". Add it to the data first.')
    outside = [name for name in names if name not in problem.sample.data]
    sample = problem.sample.as_given if outside else problem.sample
    columns = dict(sample.data)
    for name in outside:
        if not sample.source.has_columns:
            raise CrmError(
                f"A stored or copied fit keeps only its covariates, and {show(name)} is not one. "
                "Fit again from the table."
            )
        column = sample.source[name]
        values = columns[name] = _read_labels(
            column if sample.position is None else column.iloc[sample.position]
        )
        if is_groups(values):
            check_spelling(name, values.categories)
    return sample, {name: columns[name] for name in names}


def _read_labels(column: pd.Series) -> Values:
    """Text stays text, even where it looks like a number."""
    return read_numbers(column) if column.dtype.kind in "biuf" else read_categories(column)


def read_settings(design: Design, at: Any) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The values that are held, and every combination of those given as lists."""
    if at is None or not hasattr(at, "items"):
        return design.check(at), [{}]
    lists = {
        n: list(v) for n, v in at.items() if np.iterable(v) and not isinstance(v, str | Mapping)
    }
    for name, values in lists.items():
        if not values:
            raise CrmError(f"at= gives {show(name)} an empty list. Give it one value or more.")
    check_count(int(np.prod([len(values) for values in lists.values()], dtype=float)))
    held = design.check({name: value for name, value in at.items() if name not in lists})
    return held, [
        design.check(dict(zip(lists, row, strict=True))) for row in product(*lists.values())
    ]


def check_count(groups: int) -> None:
    if groups > MOST_GROUPS:
        raise CrmError(
            f"by= and at= make {groups:,} groups, and the limit is {MOST_GROUPS:,}. Cut a number "
            "into bands first, for example with pandas.cut, or list fewer values."
        )
