"""Reads a formula's covariates from a table, and finds the rows that each term has no value for."""

from collections.abc import Iterable, Mapping

import numpy as np

from crm_nb.core.parallel import each
from crm_nb.design import columns
from crm_nb.design.columns import Source, Values, is_groups, missing
from crm_nb.design.expressions import Data, gaps
from crm_nb.design.formula import Formula
from crm_nb.design.terms import Term

Masks = dict[str, np.ndarray]  # rows, by column name

_ROWS_WORTH_THREADS = 200_000
_GLANCE = 10_000  # rows, which usually show every group


def read_covariates(formula: Formula, source: Source) -> tuple[dict[str, Values], Masks]:
    """Each covariate's checked values, and the blank rows of those that have any."""
    factors = [factor for part in formula.parts for factor in part.factors]
    outside_c = {name for factor in factors for name in factor.variables if name != factor.grouped}
    data = {}
    for name in formula.variables:
        read = columns.read_covariate if name in outside_c else columns.read_groups
        data[name] = read(source[name])

    def find_blanks(name: str) -> np.ndarray | None:
        values = data[name]
        if not is_groups(values):
            # One fast pass: a sum of squares is small only if nothing is missing or huge.
            if values.dtype.kind != "f" or float(values @ values) < columns.LARGEST**2:
                return None
            columns.check_finite(source, name, values)
        return blank if (blank := missing(values)).any() else None

    apply = each if len(source.index) > _ROWS_WORTH_THREADS else map
    with np.errstate(all="ignore"):
        found = dict(zip(data, apply(find_blanks, list(data)), strict=True))
    return data, {name: blank for name, blank in found.items() if blank is not None}


def term_gaps(terms: Iterable[Term], data: Data, blanks: Masks | None = None) -> list[Masks]:
    """For each term, the rows where it has no value, under each column that is blank there."""
    if blanks is None:
        blanks = {name: blank for name in data if (blank := missing(data[name])).any()}
    found = []
    for term in terms:
        by_column: Masks = {}
        for factor in term.factors:
            if blamed := [name for name in factor.variables if name in blanks]:
                rows = gaps(factor, data)
                for name in blamed:
                    by_column[name] = by_column.get(name, False) | (rows & blanks[name])
        found.append({name: rows for name, rows in by_column.items() if rows.any()})
    return found


def trim_groups(
    formula: Formula, data: Data, needed: Mapping[str, np.ndarray | None]
) -> dict[str, Values]:
    """Keep only the groups of rows that need the column, so that no empty one is the reference."""
    listed = {f.grouped for part in formula.parts for f in part.factors if f.lists_groups}
    trimmed = dict(data)
    for name, values in data.items():
        if not is_groups(values):
            continue
        codes = values.codes if needed.get(name) is None else values.codes[needed[name]]
        seen = np.zeros(len(values.categories) + 1, bool)  # the last is for the code -1
        used = seen[:-1]
        seen[codes[:_GLANCE]] = True
        if not used.all():
            seen[codes] = True
        if not used.all():
            trimmed[name] = values.set_categories(values.categories[used])
        if name not in listed:
            advice = " If they do differ, list them all with C(..., levels=[...])."
            columns.check_spelling(name, trimmed[name].categories, advice)
    return trimmed
