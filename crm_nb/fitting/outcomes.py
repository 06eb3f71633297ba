"""Reads the left of a formula as spells: a column of levels, or a column of counts for each."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.spells import Spells
from crm_nb.design.columns import Source
from crm_nb.design.formula import Formula
from crm_nb.design.outcome import read_outcome
from crm_nb.errors import CrmError, Remedy, listing, show
from crm_nb.fitting.roles import Roles, read_flags
from crm_nb.fitting.sample import Account
from crm_nb.levels import Levels, check_levels, match_labels


class Outcome(NamedTuple):
    """A spell for each of the table's rows, or for each row and level if `position` is given."""

    levels: Levels
    spells: Spells
    counts: Array | None
    position: Index | None = None
    unused_flag: Mask | None = None  # marked as censored at the last level
    numbered: bool = False  # the levels are plain numbers that nobody listed


def read_levels(
    formula: Formula, source: Source, roles: Roles, levels: Iterable[Hashable] | None
) -> Outcome:
    position, numbered = None, False
    counts: Array | None
    if len(formula.outcomes) > 1:
        known, level, counts, position = _read_level_columns(formula.outcomes, roles, levels)
    else:
        column = source[formula.outcomes[0]]
        known, level = read_outcome(column, levels)
        roles.note_blanks(formula.outcomes[0], level < 0)
        counts = roles.role_amounts("counts", "count")
        ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
        numbered = levels is None and not ordered and not isinstance(known[0], bool)
    level, gates = np.maximum(level.astype(np.int16), 0), len(known) - 1
    stopped, unused = level < gates, None
    if (name := roles.names.get("censored")) is not None:
        meaning = "the gate after this level is not yet decided"
        flags = read_flags(source, name, "censored=", meaning)
        # The last level has no gate, so a blank flag cannot matter there.
        below_top = stopped if position is None else np.bincount(position, stopped, len(flags)) > 0
        roles.note_blanks(name, (flags < 0) & below_top)
        flagged = (flags if position is None else flags[position]) == 1
        stopped, unused = stopped & ~flagged, flagged & ~stopped
    spells = Spells(gates, level + stopped, stopped)
    return Outcome(known, spells, counts, position, unused, numbered)


def account_for_levels(
    formula: Formula, outcome: Outcome, fitted: Mask, account: Account
) -> Account:
    spells = outcome.spells
    if not fitted.all():
        given = np.bincount(spells.passed, minlength=len(outcome.levels)) > 0
        account = replace(account, levels_given=given)
    if outcome.unused_flag is None:
        return account
    at_top = spells.passed == spells.gates
    if outcome.numbered:
        flagged = outcome.unused_flag[fitted & at_top]
        _check_last_level(formula, outcome, flagged, account.roles["censored"])
    people = np.where(fitted, 1.0 if outcome.counts is None else outcome.counts, 0)
    censored, unused = people @ (~spells.stopped & ~at_top), people @ outcome.unused_flag
    return replace(account, censored=float(censored), unused_flags=float(unused))


def _check_last_level(formula: Formula, outcome: Outcome, flagged: Mask, flag: Any) -> None:
    """Times and flags, as survival data have them, would lose the last period's events."""
    if flagged.any() and not flagged.all():
        name, top = formula.outcomes[0], show(outcome.levels[-1])
        raise CrmError(
            f"The highest value of {show(name)}, {top}, has both censored and uncensored people, "
            f"which can mean two things.\n  If it is a time, and some had the event in period "
            f"{top}: {survival_advice(name, flag)}\n  If {top} is the last level, with no gate "
            f"after it: add levels=[{listing(outcome.levels, len(outcome.levels))}]. Its flags "
            "are then not used.",
            [Remedy(f"Take {top} as the last level", {"levels": list(outcome.levels)})],
        )


def survival_advice(time: str, flag: Any) -> str:
    return (
        f'write "Surv({time}, happened) ~ ..." with event="stop" and no censored=, where the '
        f"column happened is true where {show(flag)} is false. Someone without the event then "
        "counts as passing their last period."
    )


def _read_level_columns(
    names: tuple[str, ...], roles: Roles, levels: Any
) -> tuple[Levels, Index, Array, Index]:
    if "counts" in roles.names:
        raise CrmError(
            "The outcome's columns hold the counts already. Leave out counts=.",
            [Remedy("Leave out the column of counts", {"counts": None})],
        )
    known = check_levels(names if levels is None else levels, len(names))
    if any(at not in (-1, place) for place, at in enumerate(match_labels(names, known))):
        raise CrmError("The formula gives the order of the level columns. Reorder them there.")
    table = np.array([roles.amounts(name, "count") for name in names]).T
    blank = np.isnan(table)
    for name, gaps in zip(names, blank.T, strict=True):
        problem, advice = f"Column {show(name)} lacks a count", "Enter 0 if there was nobody."
        lone = gaps & ~blank.all(axis=1)
        roles.source.refuse_rows(lone, None, problem, advice)
        roles.note_blanks(name, gaps)
    position, level = np.nonzero(table != 0)
    return known, level, table[position, level], position
