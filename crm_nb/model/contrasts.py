"""A change in covariates, as two rows of the design matrix and in words."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.design.matrix import Design
from crm_nb.design.variables import Variable
from crm_nb.errors import CrmError, listing, show
from crm_nb.levels import values_phrase


class Contrast(NamedTuple):
    term: str
    label: str
    words: str
    before: dict[str, Any]
    after: dict[str, Any]


def differences(design: Design, contrasts: Sequence[Contrast]) -> tuple[Any, Array]:
    """The change in each column, as a sparse contrasts x columns array, and in the offset."""
    before = design.profiles([contrast.before for contrast in contrasts])
    after = design.profiles([contrast.after for contrast in contrasts])
    columns = after.sparse() - before.sparse()
    if after.offset is None or before.offset is None:
        return columns, np.zeros(len(contrasts))
    return columns, after.offset - before.offset


def ends(variable: Variable, change: Any, start: Any) -> tuple[Any, Any]:
    """From a pair, a group to set against the start, or an amount to add to it."""
    if isinstance(change, tuple | list):
        if len(change) != 2:
            raise CrmError(f"Give the change in {variable.name} as (from, to); got {show(change)}.")
        return variable.check(change[0]), variable.check(change[1])
    return start, variable.check(change) if variable.groups else start + variable.check(change)


def given(design: Design, changes: Mapping[str, Any], at: Mapping[str, Any]) -> Contrast:
    """The contrast that a user asked for. It refuses to guess a start that matters."""
    if not isinstance(changes, Mapping) or not changes:
        raise CrmError('Give the contrast by name, as in {"x": 4} or {"x": (0, 4)}.')
    for name in changes:
        design.variable(name)
    pairs = {name for name, change in changes.items() if isinstance(change, tuple | list)}
    matter = _matter(design, changes)
    if lacking := [name for name in matter if name not in {*at, *pairs}]:
        example = ", ".join(f"{show(n)}: {show(design.variables[n].typical)}" for n in lacking)
        raise CrmError(
            f"This ratio depends on the value of {listing(lacking)}. Say where it starts, for "
            f"example with at={{{example}}}."
        )
    return _contrast(design, changes, at, {**design.typical(), **at}, matter)


def usual(design: Design, at: Mapping[str, Any]) -> list[Contrast]:
    """A step up in each number, and each group against the first, from typical values."""
    contrasts = []
    start = {**design.typical(), **at}
    for name in design.predictors:
        variable, matter = design.variables[name], _matter(design, [name])
        changes: list[Any] = [1]
        curved = name not in at and name in matter
        if variable.groups:
            changes = [(variable.groups[0], group) for group in variable.groups[1:]]
        elif variable.binary:
            changes = [(0, 1)]
        elif curved:  # a step that shows on the variable's scale, and stays inside the data
            step = 10.0 ** math.floor(math.log10(max((variable.high - variable.low) / 20, 1)))
            end = min(variable.typical + step, variable.high)
            changes = [(max(variable.low, end - step), end)]
        contrasts += [_contrast(design, {name: c}, at, start, matter) for c in changes]
    if not contrasts:
        raise CrmError("The model has no covariate to compare. Add one to it.")
    return contrasts


def _matter(design: Design, changes: Collection[str]) -> list[str]:
    """The covariates whose starting values affect the difference."""
    names = []
    for used in [term.variables for term in design.terms] + [o.variables for o in design.offsets]:
        if changed := [name for name in used if name in changes]:
            names += [name for name in used if name not in changes]
            numbers = [name for name in changed if not design.variables[name].groups]
            names += [name for name in numbers if changed[1:] or not design.is_linear_in(name)]
    return list(dict.fromkeys(names))


def _contrast(
    design: Design,
    changes: Mapping[str, Any],
    at: Mapping[str, Any],
    baseline: Mapping[str, Any],
    matter: list[str],
) -> Contrast:
    before = dict(baseline)
    after, terms, labels, words = dict(before), [], [], []
    for name, change in changes.items():
        variable = design.variables[name]
        start = at.get(name, variable.groups[0]) if variable.groups else before[name]
        before[name], after[name] = ends(variable, change, start)
        if variable.groups or name in matter or isinstance(change, tuple | list):
            old, new = _figure(before[name]), _figure(after[name])
            labels.append(f"{name}: {new} vs {old}")
            words.append(f"{name} = {new} rather than {old}")
        else:
            change = variable.check(change)
            labels.append(f"{name}: {change:+.10g}")
            words.append(f"{name} {'higher' if change >= 0 else 'lower'} by {abs(change):.10g}")
        unit = (before[name], after[name]) == (0, 1) or labels[-1] == f"{name}: +1"
        terms.append(name if unit and not variable.groups else labels[-1])
    held = values_phrase({name: before[name] for name in matter if name not in changes})
    where = f" (at {held})" if held else ""
    label, phrase = ", ".join(labels) + where, " with ".join(words) + where
    return Contrast(", ".join(terms) + where, label, phrase, before, after)


def _figure(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
