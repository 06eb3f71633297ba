"""Reads `Surv(start, stop, status)` as spells, and checks each person's history."""

from dataclasses import replace
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.spells import Spells
from crm_nb.design.columns import Source, read_numbers
from crm_nb.design.formula import Survival
from crm_nb.errors import CrmError, Remedy, show
from crm_nb.fitting.outcomes import Outcome
from crm_nb.fitting.repeats import Repeats, count_periods
from crm_nb.fitting.roles import Roles, fractional, read_flags
from crm_nb.fitting.sample import Sample
from crm_nb.levels import MAX_LEVELS, plain

MOST_PERIODS = MAX_LEVELS
LATEST = 1e15  # whole numbers are exact up to here


def read_survival(names: Survival, source: Source, roles: Roles, levels: Any) -> Outcome:
    """Spells in the table's own periods, which `number_periods` turns into gates."""
    for option, value in {"levels": levels, "censored": roles.names.get("censored")}.items():
        if value is not None:
            raise CrmError(
                f"Surv() already gives the periods and who was censored. Leave out {option}=.",
                [Remedy(f"Leave out {option}", {option: None})],
            )
    stop = _periods(source, roles, names.stop)
    start = None if names.start is None else _periods(source, roles, names.start)
    if start is None:
        advice = "Periods are numbered from 1. If the first is called 0, add 1 to every time."
        source.refuse_rows(stop == 0, stop, f"Column {show(names.stop)} has a time of 0", advice)
    else:
        problem = f"{show(names.stop)} is not after {show(names.start)}"
        advice = "A row is at risk in periods start + 1 to stop, so period 5 alone is (4, 5)."
        source.refuse_rows(stop <= start, stop, problem, advice)
    status = read_flags(source, names.status, "The status in Surv()", "the event happened")
    roles.note_blanks(names.status, status < 0)
    entry = None if start is None else _whole(start)
    spells = Spells(0, _whole(stop), status == 1, entry, person=roles.labels("id"))
    return Outcome((), spells, roles.role_amounts("counts", "count"))


def number_periods(sample: Sample) -> Sample:
    """Gate 1 is the earliest period at risk, and one more level follows the last."""
    spells = sample.spells
    span = spells.span()
    if (gates := span.stop - span.start) > MOST_PERIODS:
        raise CrmError(
            f"Periods run from {span.start + 1:,} to {span.stop:,}, and the limit is "
            f"{MOST_PERIODS} of them. Use longer periods: for days to weeks, np.ceil(days / 7)."
        )
    entry = None if spells.entry is None else (spells.entry - span.start).astype(np.int16)
    exit = (spells.exit - span.start).astype(np.int16)
    late = entry is not None and entry.any()
    spells = replace(spells, gates=gates, exit=exit, entry=entry if late else None)
    levels = (*range(span.start + 1, span.stop + 1), f"after {span.stop}")
    sample = replace(sample, levels=levels, spells=spells)
    if not spells.stopped.any():
        raise CrmError(
            "Nobody in the fitted rows had the event. Check that true means it happened."
        )
    if spells.person is not None:
        _check_histories(sample, spells.person)
        return sample
    if entry is None and sample.counts is None and count_periods(spells):
        raise CrmError(
            "The times run 1, 2, 3 down the table, so these look like rows for each person and "
            "period, and Surv(time, status) would take each for another person. Write "
            "Surv(start, time, status), where start is time - 1, and give id=. If every row is "
            "another person, give id= a column of row numbers."
        )
    repeats = Repeats(spells, sample.data)
    return replace(sample, account=replace(sample.account, repeats_people=repeats))


def _periods(source: Source, roles: Roles, name: str) -> Array:
    values, problem = read_numbers(source[name]), f"Column {show(name)} has a time that is"
    source.refuse_rows(values < 0, values, f"{problem} negative", "Periods are numbered from 1.")
    source.refuse_rows(values > LATEST, values, f"{problem} too large", "Correct it.")
    if values.dtype.kind == "f":
        advice = (
            "Cut times into whole periods: np.ceil(time / length) for a stop, and "
            "np.floor(time / length) for a first start, where length is that of a period."
        )
        source.refuse_rows(fractional(values), values, f"{problem} not a whole number", advice)
        roles.note_blanks(name, np.isnan(values))
    return values


def _whole(values: Array) -> Index:
    whole = np.rint(np.nan_to_num(values)) if values.dtype.kind == "f" else values
    return whole.astype(np.int64, copy=False)


def _check_histories(sample: Sample, person: Index) -> None:
    spells, roles = sample.spells, sample.account.roles
    entry = np.zeros(len(spells), np.int16) if spells.entry is None else spells.entry
    order = np.argsort(person.astype(np.int64) * MOST_PERIODS + entry, kind="stable")
    follows = np.flatnonzero(person[order[1:]] == person[order[:-1]])
    earlier, later = order[follows], order[follows + 1]

    def refuse(bad: Mask, problem: str, advice: str) -> None:
        if bad.any():
            one, other = int(earlier[bad.argmax()]), int(later[bad.argmax()])
            place = one if sample.position is None else sample.position[one]
            who = f"{roles['id']} = {show(plain(sample.source[roles['id']].iloc[place]))}"
            more = f", and {bad.sum() - 1:,} more like it" if bad.sum() > 1 else ""
            rows = f"{sample.row_name(one)} and {sample.row_name(other)}"
            raise CrmError(f"The person with {who} has {problem}: {rows}{more}. {advice}")

    advice = "Write Surv(start, stop, status), and begin each spell where the last one stopped."
    refuse(entry[later] < spells.exit[earlier], "spells that overlap", advice)
    advice = "Only the first event is modelled. Drop later rows, or give each episode its own id."
    refuse(spells.stopped[earlier], "a spell after the event", advice)
    fixed = {"counts": sample.counts, "strata": sample.stratum, "cluster": sample.cluster}
    for role, values in fixed.items():
        if values is not None and role in roles:
            problem = f"two values of {show(roles[role])}"
            refuse(values[earlier] != values[later], problem, "Give each person one value.")
