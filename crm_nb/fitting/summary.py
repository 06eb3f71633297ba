"""The sentences under a fit's coefficients."""

import numpy as np

from crm_nb.core.variance import Variance
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.sample import Sample

MOST_RISK_SETS = 12


def fit_notes(problem: Problem, loglik: float, aic: float, bic: float) -> list[str]:
    notes = sample_notes(problem)
    notes += filter(None, [intercept_note(problem)])
    if references := [f"{name} = {group}" for name, group in problem.design.references.items()]:
        notes.append(f"Reference groups: {'; '.join(references)}.")
    if not np.isnan(aic):
        criteria = f"AIC {aic:,.2f}" + ("" if np.isnan(bic) else f"; BIC {bic:,.2f}")
        notes.append(f"Log-likelihood {loglik:,.2f} with {problem.size:,} parameters; {criteria}.")
    if problem.settings.firth:
        notes.append(
            "Estimates use Firth's penalty, which the log-likelihood leaves out. Near separation, "
            'trust confint("profile") over these intervals.'
        )
    return notes


def intercept_note(problem: Problem) -> str:
    """Who shares a random intercept, if there is one."""
    if (intercept := problem.settings.intercept) is None:
        return ""
    if intercept.group is None:
        note = "Each person's intercept is an unobserved trait, whose SD is assumed, not estimated."
    else:
        note = f"Each of the {problem.group_count:,} groups of {intercept.group} has one intercept."
    entry, first = problem.sample.spells.entry, problem.sample.first
    if entry is not None and (entry if first is None else entry[first]).any():
        note += " For those who enter late, it is taken to be normal when they enter."
    return note


def sample_notes(problem: Problem) -> list[str]:
    """Who was fitted, and who was not."""
    sample, account, survival = problem.sample, problem.sample.account, problem.formula.survival
    sizes = [f"{count:,.0f}" for count in sample.tally.at_risk]
    sizes = sizes if len(sizes) <= MOST_RISK_SETS else [*sizes[:6], "...", *sizes[-3:]]
    who = people_or_spells(problem)
    if survival is not None:
        who += f" and {sample.tally.stopped.sum():,.0f} events"
        who += f", in periods {sample.levels[0]} to {sample.levels[-2]}"
    notes = [f"{who}. At risk at each gate: {'; '.join(sizes)}."]
    if survival is not None and survival.start is not None and "id" not in account.roles:
        notes[0] += " Each spell counts as another person. If people have several, give id=."
    if "censored" in account.roles:
        notes[0] += f" Censored before a gate was decided: {account.censored:,.0f}."
    if account.unused_flags:
        notes[0] += f" Flags not used, as the last level has no gate: {account.unused_flags:,.0f}."
    if account.outside:
        notes.append(f"{_rows_were(account.outside)} outside the subset {account.roles['subset']}.")
    if account.dropped:
        causes = "; ".join(f"{name} in {count:,}" for name, count in account.missing.items())
        notes.append(f"{_rows_were(account.dropped)} dropped for missing values: {causes}.")
    for name, count in account.partly.items():
        notes.append(f"{_rows_were(count)} left out just at the gates that need {name}.")
    return notes


def people_or_spells(problem: Problem) -> str:
    survival, sample = problem.formula.survival, problem.sample
    unnamed = survival is not None and survival.start is not None and sample.spells.person is None
    return f"{sample.people:,.0f} {'spells' if unnamed else 'people'}"


def errors_note(sample: Sample, variance: Variance) -> str:
    if (survey := sample.survey) is None:
        note = "Standard errors are model-based, from the observed information."
        if variance.between is not None:
            note += " Intervals and tests allow for the SD's being estimated (Satterthwaite)."
        return note
    roles = sample.account.roles
    parts = [f"weighted by {roles['weights']}"] if "weights" in roles else []
    if "cluster" in roles:
        parts.append(f"{survey.sampled.sum():,.0f} clusters of {roles['cluster']}")
    if "strata" in roles:
        parts.append(f"{np.count_nonzero(survey.sampled):,} strata of {roles['strata']}")
        if lonely := np.count_nonzero((survey.sampled == 1) & (survey.fraction < 1)):
            parts.append(f"{lonely:,} with one unit, centred on the whole sample")
    if "fpc" in roles:
        parts.append(f"population sizes from {roles['fpc']}")
    if "replicates" in roles:
        scale = f"{survey.replicate_scale:.4g}"
        parts.append(f"{len(roles['replicates']):,} replicate weights, with scale {scale}")
    note = (
        f"Standard errors are design-based ({', '.join(parts) or 'robust, by person'}). Intervals "
        f"and tests are Wald's, on {degrees(survey.df)}"
    )
    if variance.corrected is not None:
        note += (
            ". For few clusters, they use Bell and McCaffrey's bias-reduced error (CR2), and fewer "
            "degrees where an estimate rests on only some clusters"
        )
    elif variance.leverage is not None:
        note += ", or fewer where an estimate rests on only some clusters (Bell and McCaffrey)"
    if variance.undecided is not None:
        note += ". A blank means that one cluster decides it, so it has no design-based error"
    return f"{note}."


def degrees(df: float) -> str:
    return "1 degree of freedom" if df == 1 else f"{df:,.0f} degrees of freedom"


def _rows_were(count: int) -> str:
    return "1 row was" if count == 1 else f"{count:,} rows were"
