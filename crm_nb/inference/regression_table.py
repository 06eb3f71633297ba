"""Fits side by side, as a journal prints them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from numbers import Integral
from typing import Any, Literal

import pandas as pd

from crm_nb.display.table import Table
from crm_nb.errors import CrmError, Remedy, listing, show, unknown
from crm_nb.fitting.coefficients import find_columns
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.summary import MOST_RISK_SETS
from crm_nb.inference.regression_layout import STARS, Layout, Style
from crm_nb.inference.regression_report import Report
from crm_nb.levels import DOING, event_sentence
from crm_nb.model.estimates import check_confidence, confidence_phrase
from crm_nb.model.specification import Specification

COEFFICIENT_DECIMALS = 3
RATIO_DECIMALS = 2
MOST_DECIMALS = 7
NUMBERS = ["estimate", "se", "lower", "upper", "statistic", "p_value"]


def regression_table(
    fits: Fit | Sequence[Fit] | Mapping[Any, Fit],
    *,
    labels: Mapping[str | int, str] | None = None,
    terms: Iterable[str] | None = None,
    gates: Literal["panels", "columns"] = "panels",
    ratios: bool = False,
    errors: Literal["se", "interval"] | None = None,
    confidence: float = 0.95,
    decimals: int | None = None,
    stars: bool = False,
    event: Literal["continue", "stop", "own"] | None = None,
    title: str | None = None,
    notes: str | Iterable[str] = (),
) -> Table:
    """One fit, a list or a mapping from names to fits, as a table for a paper.

    `labels` gives your words for variables, terms and gate numbers. `terms` chooses and orders
    the rows. `ratios` shows exp(coefficient), by default with intervals in place of errors.
    Fits of opposite events need `event`: one to retell them all for, or "own" to mark each.

    >>> import crm_nb as crm
    >>> f = crm.fit("normal + mild + severe ~ years", crm.datasets.load("miners"), event="continue")
    >>> table = crm.regression_table(f, labels={"years": "Years underground"}, ratios=True)
    >>> table.to_frame()[["label", "gate", "estimate"]].round(2).to_numpy().tolist()
    [['Years underground', 1, 1.1], ['Years underground', 2, 1.04]]
    """
    named = _named(fits)
    errors = errors or ("interval" if ratios else "se")
    _check_choice("layout of gates", gates, ("panels", "columns"))
    _check_choice("kind of errors", errors, ("se", "interval"))
    _check_choice("event", event or "own", ("continue", "stop", "own"))
    if decimals is not None and decimals not in range(MOST_DECIMALS + 1):
        raise CrmError(f"decimals is a whole number up to {MOST_DECIMALS}; got {show(decimals)}.")
    _check_order(named)
    specs, columns = _retold(named, event), _columns(named, terms, ratios)
    options = _labels(labels), ratios, errors == "interval", check_confidence(confidence)
    reports = [Report(name, named[name], specs[name], columns[name], *options) for name in named]
    measures = [_measure(report) for report in reports]
    usual = RATIO_DECIMALS if ratios else COEFFICIENT_DECIMALS
    style = Style(errors, stars, None if decimals is None else int(decimals), usual)
    shown, sections = Layout(reports, gates, style).shown(_headers(reports))
    own_notes = [notes] if isinstance(notes, str) else list(map(str, notes))
    return Table(
        _frame(reports),
        title=_title(reports, measures) if title is None else str(title),
        shown=shown,
        sections=sections,
        notes=[*_notes(reports, measures, style), *own_notes],
    )


def _named(fits: Any) -> dict[str, Fit]:
    """A lone fit needs no name."""
    if isinstance(fits, Mapping):
        named = {str(name): fit for name, fit in fits.items()}
        if len(named) < len(fits):
            raise CrmError(f"Two fits have the same name: {listing(fits)}. Give each its own.")
    elif isinstance(fits, list | tuple):
        named = {f"Model {number}": fit for number, fit in enumerate(fits, 1)}
    else:
        named = {"": fits}
    if not named:
        raise CrmError('There are no fits. Give them by name, as in {"Base": f0, "Full": f1}.')
    for fit in named.values():
        solution_of(fit)
    return named


def _check_choice(what: str, given: object, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise unknown(what, given, choices)


def _labels(labels: Any) -> dict[str | int, str]:
    if labels is not None and not hasattr(labels, "items"):
        raise CrmError(f'Give labels by name, as in {{"x": "Income"}}; got {show(labels)}.')
    given = {} if labels is None else labels
    return {int(k) if isinstance(k, Integral) else str(k): str(v) for k, v in given.items()}


def _check_order(fits: Mapping[str, Fit]) -> None:
    """With the order reversed, even the same event has the opposite meaning."""
    for one, other in combinations(fits, 2):
        ours, theirs = fits[one].levels, fits[other].levels
        if [x for x in ours if x in theirs] != [x for x in theirs if x in ours]:
            raise CrmError(
                f"{show(one)} orders the levels {listing(ours)}, and {show(other)} orders them "
                f"{listing(theirs)}, so their gates ask different questions. Make a table for each."
            )


def _retold(fits: Mapping[str, Fit], event: str | None) -> dict[str, Specification]:
    by_event = {fit.event: name for name, fit in fits.items()}
    if event is None and len(by_event) > 1:
        raise CrmError(
            f"{show(by_event['continue'])} describes continuing and {show(by_event['stop'])} "
            'stopping, so the same effect has opposite signs in them. Pass event="continue" or '
            'event="stop" to retell all for that event, or event="own" to mark each with its own.',
            remedies=[
                *(Remedy(f"Show all for {doing}", {"event": e}) for e, doing in DOING.items()),
                Remedy("Mark each with its own event", {"event": "own"}),
            ],
        )
    return {
        name: fit.specification
        if event in (None, "own", fit.event)
        else fit.specification.mirrored()
        for name, fit in fits.items()
    }


def _columns(fits: Mapping[str, Fit], terms: Any, ratios: bool) -> dict[str, dict[int, int]]:
    """The columns of each design to show, each with its rank among the rows."""
    if terms is None:
        return {name: _usual_columns(fit.specification, ratios) for name, fit in fits.items()}
    if not isinstance(terms, Iterable):
        raise CrmError(f'terms= is a list of formula terms, such as ["x"]; got {show(terms)}.')
    chosen: dict[str, dict[int, int]] = {name: {} for name in fits}
    for rank, term in enumerate([terms] if isinstance(terms, str) else terms):
        found = {}
        for name, fit in fits.items():
            with suppress(CrmError):  # it may be in another of the models
                found[name] = find_columns(fit.solution.problem, [term])
        if not found:
            formulas = [fit.solution.problem.formula for fit in fits.values()]
            known = [part.label for formula in formulas for part in formula.terms]
            raise unknown("formula term", term, dict.fromkeys([*known, "Intercept"]))
        for name, columns in found.items():
            chosen[name] |= dict.fromkeys(columns, rank)
    return chosen


def _usual_columns(spec: Specification, ratios: bool) -> dict[int, int]:
    """Slopes, then intercepts. But an intercept is no ratio, and dozens would bury the slopes."""
    parameters = spec.parameters
    many = parameters.free[0] and parameters.gates > MOST_RISK_SETS
    slopes = dict.fromkeys(range(1, parameters.width), 0)
    return slopes if slopes and (ratios or many) else slopes | {0: 1}


def _measure(report: Report) -> str:
    spec = report.spec
    if not report.ratios:
        return "Coefficients"
    if spec.link.name == "logit":
        return "Odds ratios"
    if (spec.link.name, spec.event) == ("cloglog", "stop"):
        return "Hazard ratios"
    raise CrmError(
        f"{show(report.name) if report.name else 'This model'} has the {spec.link.name} link for "
        f"{DOING[spec.event]}, whose coefficients give no ratios. Those need the logit link, or "
        "cloglog for stopping. Pass ratios=False.",
        remedies=[Remedy("Show coefficients", {"ratios": False})],
    )


def _headers(reports: Sequence[Report]) -> list[str]:
    """Each model's name, with whatever makes its numbers mean something else."""
    traits = [[DOING[r.spec.event] for r in reports], [r.spec.link.name for r in reports]]
    differing = [trait for trait in traits if len(set(trait)) > 1]
    marks = [", ".join(trait[place] for trait in differing) for place in range(len(reports))]
    return [
        f"{r.name} ({mark})" if mark else r.name for r, mark in zip(reports, marks, strict=True)
    ]


def _title(reports: Sequence[Report], measures: Sequence[str]) -> str:
    what = " and ".join(dict.fromkeys(measures)).capitalize()
    doing = " and for ".join(dict.fromkeys(DOING[report.spec.event] for report in reports))
    outcomes = {report.outcome for report in reports}
    return f"{what} for {doing}" + (f": {outcomes.pop()}" if len(outcomes) == 1 else "")


def _notes(reports: Sequence[Report], measures: Sequence[str], style: Style) -> list[str]:
    """A sentence that is not true of every model names those that it is true of."""
    outcomes_differ = len({(report.outcome, report.spec.levels) for report in reports}) > 1
    said = [(_meaning(r, measure), r.name) for r, measure in zip(reports, measures, strict=True)]
    for report in reports:
        if outcomes_differ:
            levels = listing(report.spec.levels)
            said.append((f"The outcome is {report.outcome}: {levels}.", report.name))
        said += [(sentence, report.name) for sentence in report.notes()]
    true_of: dict[str, list[str]] = defaultdict(list)
    for sentence, name in dict.fromkeys(said):
        true_of[sentence].append(name)
    sentences = [
        sentence if len(names) == len(reports) else f"{', '.join(names)}: {sentence}"
        for sentence, names in true_of.items()
    ]
    return [_key(style, reports[0].confidence), *_references(reports), *sentences]


def _key(style: Style, confidence: float) -> str:
    key = "Standard errors in parentheses."
    if style.errors == "interval":
        key = f"{confidence_phrase(confidence)} intervals in brackets."
    stars = "; ".join(f"{mark} p < {level}" for level, mark in STARS.items())
    return f"{key} {stars}." if style.stars else key


def _meaning(report: Report, measure: str) -> str:
    spec, doing = report.spec, DOING[report.spec.event]
    if not report.ratios:
        return event_sentence(spec.event, spec.link.name)
    baseline = " Intercepts give baselines, not ratios." if 0 in report.columns else ""
    return (
        f"{measure} are for {doing} at a gate, among those who reached it. Values above 1 go with "
        f"more {doing}.{baseline}"
    )


def _references(reports: Sequence[Report]) -> list[str]:
    """Where models disagree on a reference group, each row names its own."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for report in reports:
        for variable, reference in report.references().items():
            groups[variable][reference] = None
    parts = [f"{' or '.join(found)} for {variable}" for variable, found in groups.items()]
    return [f"Reference groups: {'; '.join(parts)}."] if parts else []


def _frame(reports: Sequence[Report]) -> pd.DataFrame:
    rows = [
        {"model": report.name, "event": report.spec.event, **entry._asdict(), **entry.numbers}
        for report in reports
        for entry in report.entries
    ]
    frame = pd.DataFrame(rows, columns=["model", "event", "term", "label", "gate", *NUMBERS])
    return frame.astype({"gate": "Int64"})
