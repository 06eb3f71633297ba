"""Refusals that need only counting, made before any large array exists."""

import numpy as np

from crm_nb.core.parameters import ParameterMap
from crm_nb.design.columns import MAX_PARAMETERS
from crm_nb.design.formula import Formula
from crm_nb.design.matrix import Design, too_many_parameters
from crm_nb.errors import CrmError, Remedy, listing, show
from crm_nb.fitting import remedies
from crm_nb.fitting.outcomes import survival_advice
from crm_nb.fitting.remedies import Advice, refusal
from crm_nb.fitting.sample import Sample
from crm_nb.fitting.settings import Settings
from crm_nb.levels import gate_name, gates_phrase

MAX_CELLS = 2_000_000_000
LIKE_AN_ID = 20  # columns in one term


def check_counts(
    formula: Formula, settings: Settings, sample: Sample, design: Design, parameters: ParameterMap
) -> None:
    try:
        check_levels_seen(formula, sample)
    except CrmError as error:
        if settings.present.all():
            raise
        raise CrmError(f"{error} Then renumber the gates in only_at=.") from None
    widths = np.bincount(np.array(design.term_of[1:], int), minlength=1)
    if parameters.size > MAX_PARAMETERS:
        widest, can_share = (
            design.terms[widths.argmax()],
            parameters.width + parameters.gates <= MAX_PARAMETERS,
        )
        raise too_many_parameters(parameters.size, widest, int(widths.max()), can_share=can_share)
    if len(sample) * parameters.width > MAX_CELLS:
        raise CrmError(
            f"{len(sample):,} rows of {parameters.width:,} columns are past the limit of "
            f"{MAX_CELLS:,} cells. Group equal rows and pass counts=, or use fewer columns."
        )
    own, at_risk = (parameters.present & parameters.free).sum(axis=1), sample.tally.at_risk
    if (short := np.flatnonzero(own > at_risk)).size:
        gate = int(short[0])
        cause = (
            f"{gate_name(sample.levels, gate + 1)} has {own[gate]:,} parameters but only "
            f"{people_phrase(at_risk[gate])} at risk."
        )
        if widths.max() > LIKE_AN_ID:
            cause += (
                f" {design.terms[widths.argmax()].label} alone has {widths.max():,}; is it an ID?"
            )
        free = sorted({design.term_of[c] for c in np.flatnonzero(parameters.free)[1:]})
        share = remedies.share(formula, settings, free)
        raise refusal(cause, [share, Advice("use fewer terms"), Advice("merge the last levels")])
    for column in parameters.trends:
        if not parameters.identifies_trend(column):
            gates = np.flatnonzero(parameters.present[:, column] & ~parameters.closed) + 1
            raise CrmError(
                f"The trend of {design.columns[column]} has more parameters than it can take from "
                f"{gates_phrase(gates.tolist())}. Give it a simpler formula."
            )


def check_levels_seen(formula: Formula, sample: Sample) -> None:
    """Outside survival data, a level where nobody ends is a mistake."""
    stopped, continued = sample.tally
    ended = np.append(stopped, continued[-1])
    if formula.survival is not None or ended.all():
        return
    levels, account, name = sample.levels, sample.account, formula.outcomes[0]
    empty = np.flatnonzero(ended == 0).tolist()
    level, shown = levels[empty[0]], listing(levels[place] for place in empty)
    reached = np.bincount(sample.spells.passed, sample.counts, len(levels))[empty].any()
    if reached and account.partly:
        raise CrmError(
            f"Nobody who ends at level {shown} has a value for {' and '.join(account.partly)}, so "
            "its gate has no finite estimate. Leave that gate out of only_at=."
        )
    cause = f"Nobody in the fitted rows ends at level {shown}"
    if len(empty) + 1 >= len(levels):
        raise CrmError(f"{cause}, and a gate needs two levels. Check which rows were left out.")
    merge = Advice("merge it with a neighbouring level")
    if len(formula.outcomes) == 1 and len(levels) > 2:
        neighbour = levels[empty[0] - 1 if empty[0] else 1]
        label = f"Merge level {show(level)} with {show(neighbour)}"
        merge = merge._replace(remedy=Remedy(label, merge=(name, (level, neighbour))))
    advice = [merge]
    if reached and "censored" in account.roles:
        cause = f"Everyone at level {shown} is censored"
        times = survival_advice(name, account.roles["censored"]).removesuffix(".")
        advice.append(Advice(f"if {show(name)} is a time, {times}"))
    elif len(formula.outcomes) > 1:
        advice = [Advice("take its column out of the formula")]
    elif account.levels_given is None or not account.levels_given[empty].any():
        rest = [level for level, count in zip(levels, ended, strict=True) if count]
        remedy = Remedy(f"Leave out level {shown}", {"levels": rest})
        advice.insert(0, Advice("leave it out of levels=", remedy))
    raise refusal(f"{cause}, so a gate beside it has no finite estimate.", advice)


def people_phrase(count: float) -> str:
    return "1 person" if count == 1 else f"{count:,.0f} people"
