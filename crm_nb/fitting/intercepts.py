"""Reads `(1 | group)` and `unobserved_sd=`, and refuses an SD that the data cannot tell."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.random_intercept import MOST_SD
from crm_nb.design.formula import Formula
from crm_nb.errors import CrmError, Remedy, show
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.remedies import Advice, refusal, share
from crm_nb.fitting.roles import Roles
from crm_nb.fitting.sample import Sample
from crm_nb.fitting.settings import RandomIntercept
from crm_nb.fitting.survey import DESIGN_ROLES


def check_sd(sd: Any, option: str) -> float:
    if isinstance(sd, bool) or not isinstance(sd, Real) or not 0 <= float(sd) <= MOST_SD:
        raise CrmError(
            f"{option} takes a standard deviation on the link's scale, from 0 to {MOST_SD:g}, "
            f"such as 1; got {show(sd)}."
        )
    return float(sd)


def check_options(formula: Formula, roles: Roles, sd: Any, robust: bool, firth: bool) -> None:
    if sd is not None:
        check_sd(sd, "unobserved_sd=")
    if firth and (formula.group or sd is not None):
        raise CrmError(
            "Firth's penalty is not supported with a random intercept. Leave out firth=True, and "
            "merge sparse groups or share slopes with common= instead.",
            [Remedy("Do without Firth's penalty", {"firth": False})],
        )
    if formula.group is None:
        return
    written = f"(1 | {formula.group})"
    if sd is not None:
        raise CrmError(
            f"{written} and unobserved_sd= would be two random intercepts, and only one is "
            "supported. Leave out one of them.",
            [Remedy("Do without the unobserved trait", {"unobserved_sd": None})],
        )
    if design := [role for role in DESIGN_ROLES if role in roles.names] + ["robust"] * robust:
        without = {option: False if option == "robust" else None for option in design}
        without |= {"replicate_scale": None} if "replicates" in design else {}
        raise CrmError(
            f"A random intercept is not supported with {'=, '.join(design)}=. Leave that out, or "
            f"drop {written} and use cluster={show(formula.group)} for errors that allow for the "
            "groups.",
            [Remedy("Keep the random intercept alone", without)],
        )


def read_intercept(formula: Formula, sample: Sample, sd: float | None) -> RandomIntercept | None:
    if sd is not None:
        _check_one_weight_each(sample)
        return RandomIntercept(sd=float(sd))
    if formula.group is None or sample.group is None:
        return None
    rows = np.zeros(int(sample.group.max()) + 1, int)
    rows[sample.group] = np.arange(len(sample)) if sample.position is None else sample.position
    return RandomIntercept(formula.group, pd.Index(sample.source[formula.group].iloc[rows]))


def _check_one_weight_each(sample: Sample) -> None:
    if (person := sample.spells.person) is None:
        sample.check_people_known()
        return
    some_row = np.zeros(person.max() + 1, int)
    some_row[person] = np.arange(len(sample))
    for weights in (sample.weights, sample.replicates):
        if weights is not None and not np.allclose(weights, weights[some_row[person]], 1e-9, 0):
            raise CrmError(
                "unobserved_sd= needs one weight for each person, but the weights differ between "
                "one person's spells. Give each person one value."
            )


def check_identified(problem: Problem) -> None:
    """The refusals that need only counting."""
    sample, parameters = problem.sample, problem.parameters
    if problem.group_count < 2:
        raise unidentified(problem, "everyone fitted is in one group")
    if problem.group_sizes.max() > 1:
        return
    if np.count_nonzero(~parameters.closed) == 1 or sample.tally.at_risk.sum() == sample.people:
        raise unidentified(problem, "each group has only one outcome", alone=True)
    shared = parameters.specific < parameters.size
    if not (shared or sample.changing or problem.design.offsets):
        terms = range(len(problem.formula.terms))
        cause = (
            "each group is one person and every gate has its own coefficients, so only the link's "
            "shape would decide it"
        )
        sharing = [share(problem.formula, problem.settings, terms)] if terms else []
        raise unidentified(problem, cause, *sharing, alone=True)


def unidentified(problem: Problem, cause: str, *advice: Advice, alone: bool = False) -> CrmError:
    """With `alone`, each group is one person, whose SD could be assumed."""
    written = f"(1 | {problem.formula.group})"
    assume = " and assume an SD with unobserved_sd= or crm.sensitivity" if alone else ""
    without = Advice(f"take {written} out of the formula{assume}")
    return refusal(f"The data cannot identify the SD of {written}: {cause}.", [*advice, without])
