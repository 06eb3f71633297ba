"""From a table to the sample: who is fitted, and at which gates."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Index, Mask
from crm_nb.design.columns import Source
from crm_nb.design.covariates import read_covariates, term_gaps, trim_groups
from crm_nb.design.formula import Formula
from crm_nb.errors import CrmError, Remedy
from crm_nb.fitting.outcomes import account_for_levels, read_levels
from crm_nb.fitting.roles import Roles, read_flags
from crm_nb.fitting.sample import Account, Sample
from crm_nb.fitting.survey import SurveyOptions, count_units, with_survey
from crm_nb.fitting.survival import number_periods, read_survival
from crm_nb.levels import Levels

Gaps = Mapping[str, Mask]  # the table's rows that lack a value, by the column to blame


def read_sample(
    formula: Formula,
    roles: Roles,
    levels: Iterable[Hashable] | None,
    options: SurveyOptions,
    limited: Iterable[int],
    term_gates: Callable[[Levels], Mask],
) -> Sample:
    """The terms at positions `limited` enter only at some gates, which `term_gates` gives."""
    if not len(roles.source.index):
        raise CrmError("The data has no rows. Check how it was read or filtered.")
    if "id" in roles.names and formula.survival is None:
        raise CrmError(
            "id= joins the spells of Surv(start, stop, status). Elsewhere, use cluster=.",
            [Remedy("Use it as the cluster", {"id": None, "cluster": roles.names["id"]})],
        )
    design_based = options.apply_to(roles)
    inside, source = _subset(formula, roles)
    if formula.survival is None:
        outcome = read_levels(formula, source, roles, levels)
    else:
        outcome = read_survival(formula.survival, source, roles, levels)
    data, blanks = read_covariates(formula, source)
    gaps = dict(enumerate(term_gaps(formula.parts, data, blanks)))
    by_row: dict[str, Any] = {
        "weights": roles.role_amounts("weights", "weight"),
        "stratum": roles.labels("strata"),
    }
    by_row |= {"cluster": roles.labels("cluster"), "group": roles.labels("group")}
    if design_based:
        by_row["cluster"], sampled = count_units(
            outcome, by_row["stratum"], by_row["cluster"], len(source.index)
        )
    if (position := outcome.position) is not None:
        by_row = {name: None if v is None else v[position] for name, v in by_row.items()}
        data = {name: values[position] for name, values in data.items()}
    account = Account(roles.names, outside=0 if inside is None else int((~inside).sum()))
    rows = Sample(outcome.levels, data, outcome.spells, roles.source, account, outcome.counts)
    rows = replace(rows, position=position, **by_row)
    late = {term: gaps.pop(term) for term in limited}
    kept, account = _complete_rows(rows, inside, [roles.blanks, *gaps.values()])
    if formula.survival is None:
        account = account_for_levels(formula, outcome, kept, account)
    rows = replace(rows if kept.all() else rows.take(np.flatnonzero(kept)), account=account)
    if formula.survival is not None:
        rows = number_periods(rows)
    present = term_gates(rows.levels)
    rows = _without_gaps(rows, late, present)
    if design_based:
        rows = with_survey(rows, sampled, roles, options)
    return _with_unit_weights(_with_used_groups(formula, rows, present))


def _subset(formula: Formula, roles: Roles) -> tuple[Mask | None, Source]:
    """Who is in the subset, and a table in which everyone else has the values of one who is.

    So their values are never judged, and yet they stay in the design.
    """
    source = roles.source
    if (name := roles.names.get("subset")) is None:
        return None, source
    flags = read_flags(source, name, "subset=", "the row is fitted")
    roles.note_blanks(name, flags < 0)
    if not (flags == 1).any():
        raise CrmError(f"No rows are left to fit: {name} is true for none. Check that column.")
    rows = np.where(flags == 1, np.arange(len(flags)), flags.argmax())
    names = [*formula.outcomes, *formula.variables, roles.names.get("censored")]
    columns = {name: source[name].array.take(rows) for name in names if name is not None}
    inside = Source(pd.DataFrame(columns, source.index, copy=False))
    inside.judged = source.judged = flags == 1
    return flags != 0, inside


def _complete_rows(rows: Sample, inside: Mask | None, gaps: list[Gaps]) -> tuple[Mask, Account]:
    """Leave out rows that stand for nobody, and those that lack a value needed at every gate."""
    wanted = np.ones(len(rows), bool) if inside is None else _spread(rows, inside)
    for amounts in (rows.counts, rows.weights):
        if amounts is not None:
            wanted = wanted & (amounts != 0)
    lost = {name: _spread(rows, blank) & wanted for name, blank in _joined(gaps).items()}
    missing = {name: _table_rows(rows, mask) for name, mask in lost.items() if mask.any()}
    dropped = np.logical_or.reduce([np.zeros(len(rows), bool), *lost.values()])
    if not (kept := wanted & ~dropped).any():
        raise _nobody_left(missing)
    return kept, replace(rows.account, dropped=_table_rows(rows, dropped), missing=missing)


def _without_gaps(rows: Sample, gaps: Mapping[int, Gaps], present: Mask) -> Sample:
    """Take people out of just those gates where a term that they lack enters."""
    lacking = {
        term: {
            name: _spread(rows, b) & rows.spells.facing(present[:, term]) for name, b in g.items()
        }
        for term, g in gaps.items()
    }
    by_column = {name: mask for name, mask in _joined(lacking.values()).items() if mask.any()}
    if not by_column:
        return rows
    cut = np.flatnonzero(np.logical_or.reduce(list(by_column.values())))
    barred = np.zeros((len(cut), rows.spells.gates), bool)
    for term, masks in lacking.items():
        for mask in masks.values():
            barred |= mask[cut, None] & present[:, term]
    spells, origin = rows.spells.without(cut, barred)
    gone = np.bincount(origin, minlength=len(rows)) == 0
    account, missing, partly = rows.account, dict(rows.account.missing), {}
    for name, mask in by_column.items():
        if (mask & gone).any():
            missing[name] = missing.get(name, 0) + _table_rows(rows, mask & gone)
        if (mask & ~gone).any():
            partly[name] = _table_rows(rows, mask & ~gone)
    if gone.all():
        raise _nobody_left(missing)
    dropped = account.dropped + _table_rows(rows, gone)
    account = replace(account, dropped=dropped, missing=missing, partly=partly)
    return replace(rows.take(origin), spells=spells, account=account)


def _with_used_groups(formula: Formula, rows: Sample, present: Mask) -> Sample:
    gates: dict[str, Mask] = {}
    for part, entering in zip(formula.parts, present.T, strict=True):
        for name in part.variables:
            gates[name] = gates.get(name, False) | entering
    needed = {name: rows.spells.facing(mask) for name, mask in gates.items() if not mask.all()}
    return replace(rows, data=trim_groups(formula, rows.data, needed))


def _with_unit_weights(rows: Sample) -> Sample:
    if rows.weights is None:
        return rows
    weights = rows.weights / rows.weights.max()
    people = rows.counts if rows.first is None else rows.row_counts * rows.first
    return replace(rows, weights=weights / np.average(weights, weights=people))


def _joined(gaps: Iterable[Gaps]) -> dict[str, Mask]:
    joined: dict[str, Mask] = {}
    for some in gaps:
        joined |= {name: joined.get(name, False) | mask for name, mask in some.items()}
    return dict(sorted(joined.items()))


def _spread(rows: Sample, values: Mask) -> Mask:
    """From the table's rows to the sample's."""
    return values if rows.position is None else values[rows.position]


def _table_rows(rows: Sample, mask: Mask) -> int:
    places: Index = np.flatnonzero(mask) if rows.position is None else rows.position[mask]
    return int(np.count_nonzero(np.diff(places, prepend=-1)))


def _nobody_left(missing: Mapping[str, int]) -> CrmError:
    lacking = ", ".join(f"{name} in {count:,}" for name, count in missing.items())
    cause = f"Values are missing: {lacking}" if lacking else "Every count or weight is 0"
    return CrmError(f"No rows are left to fit. {cause}. Check or leave out those columns.")
