"""Follows a refusal's remedy, by changing the choices that the call was written from."""

import json
from typing import Any

from crm_nb.design.formula import parse
from crm_nb.errors import Remedy
from crm_nb.levels import plain
from crm_nb.widgets.workbench.choices import (
    FIT_OPTIONS,
    KNOWN_TREND,
    READING_OPTIONS,
    Choices,
    set_option,
)
from crm_nb.widgets.workbench.script import quote
from crm_nb.widgets.workbench.tables import LoadedTable

_FOLLOWED = {*READING_OPTIONS, *FIT_OPTIONS, "common", "levels", "event"}


def can_follow(remedy: Remedy) -> bool:
    """Whether the form has a choice for all that a remedy changes."""
    trends = (remedy.options.get("trend") or {}).values()
    return _FOLLOWED.issuperset(remedy.options) and all(map(KNOWN_TREND.fullmatch, trends))


def follow_fit_remedy(remedy: Remedy, choices: Choices, table: LoadedTable) -> None:
    if remedy.merge is not None:
        name, values = remedy.merge
        is_counts = choices.shape == "counts" and set(values) <= _level_names(choices, table)
        levels = table.levels(choices) if is_counts else table.groups(name, choices)
        assert levels is not None
        levels.merge(map(plain, values))
        if name in choices.terms():
            choices.column(name).kind = "groups"
    if remedy.drop is not None:
        _drop(remedy.drop, choices)
    # As JSON, since that is how they are stored, and how they will come back.
    for option, value in json.loads(json.dumps(dict(remedy.options), default=plain)).items():
        if option == "common":
            terms = choices.terms() if value is True else value or []
            choices.common = [_column_of(term, choices) for term in terms]
        elif option == "levels":
            _set_levels(value, choices, table)
        elif option == "event":
            choices.event = value
        elif option in ("only_at", "trend") and value:
            choices.options[option] = {_column_of(term, choices): value[term] for term in value}
        else:
            set_option(choices.options, option, value)


def _level_names(choices: Choices, table: LoadedTable) -> set[str]:
    levels = table.levels(choices)
    return set() if levels is None else {level.name for level in levels.found}


def _column_of(term: str, choices: Choices) -> str:
    """The covariate that a formula term stands for."""
    labels = {parse(f"_ ~ {quote(name)}").terms[0].label: name for name in choices.terms()}
    return labels.get(term, term)


def _drop(term: str, choices: Choices) -> None:
    name = _column_of(term, choices)
    if name in choices.covariates:
        choices.covariates.remove(name)
    elif "|" in term:
        choices.random_intercept = None


def _set_levels(names: list[Any], choices: Choices, table: LoadedTable) -> None:
    if (levels := table.levels(choices)) is None:
        return
    kept = levels.named(names)
    if left_out := [level.name for level in levels.found if level not in kept]:
        levels.drop(left_out)
    levels.arrange(names)
