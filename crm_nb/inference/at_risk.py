"""The numbers at risk that go under a curve. They count people, without their weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Index, Mask
from crm_nb.display.charts import Series
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.sample import Sample
from crm_nb.inference.groups import Groups
from crm_nb.levels import DOING, are_periods, gate_numbers, values_phrase
from crm_nb.model.curves import suits_curves

MOST_ROWS = 6  # past this, one row counts everyone


def in_groups(groups: Groups, kind: str) -> list[Series]:
    """As in the averages, a person's group for a level's probability is the one they began in."""
    sample, codes = groups.sample, groups.codes
    if codes is None or len(groups.values) > MOST_ROWS:
        return of_everyone(sample, kind)
    codes = codes if kind in DOING else first_groups(sample, codes)
    names = map(values_phrase, groups.values)
    return _count(sample, {name: codes == code for code, name in enumerate(names)}, kind)


def first_groups(sample: Sample, codes: Index) -> Index:
    """For each row, the group that its person began in."""
    if (person := sample.spells.person) is None:
        return codes
    began_in = np.zeros(person.max() + 1, int)
    began_in[person[sample.first]] = codes[sample.first]
    return began_in[person]


def like_profiles(
    problem: Problem, profiles: Sequence[Mapping[str, Any]], kind: str
) -> list[Series]:
    """Where every covariate is a group, a profile has a risk set of its own."""
    sample, variables = problem.sample, problem.design.variables
    if not suits_curves(sample.levels):
        return []
    grouped = all(variable.groups or variable.binary for variable in variables.values())
    if not grouped or not variables or len(profiles) > MOST_ROWS:
        return of_everyone(sample, kind)
    members = {}
    for profile in profiles:
        wanted = {n: variables[n].read(pd.Series([value]))[0] for n, value in profile.items()}
        alike = [np.asarray(sample.data[name] == value) for name, value in wanted.items()]
        members[values_phrase(profile)] = np.logical_and.reduce(alike)
    return _count(sample, members, kind)


def of_everyone(sample: Sample, kind: str) -> list[Series]:
    return _count(sample, {"": np.ones(len(sample), bool)}, kind)


def _count(sample: Sample, members: Mapping[str, Mask], kind: str) -> list[Series]:
    periods = are_periods(sample.levels)
    if not (periods or (kind in DOING and suits_curves(sample.levels))):
        return []
    x, rows = gate_numbers(sample.levels), np.arange(sample.spells.gates)
    if kind == "reach":  # the curve starts before the first period
        x, rows = np.r_[x[0] - 1, x], np.r_[0, rows]
    return [
        Series(name, x, sample.spells.tally(sample.row_counts * inside).at_risk[None, rows])
        for name, inside in members.items()
    ]
