"""The survey design. Every row given belongs to it; degrees of freedom count the fitted ones."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.errors import CrmError, Remedy, listing, show, unknown
from crm_nb.fitting.outcomes import Outcome
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.roles import Roles
from crm_nb.fitting.sample import Sample, Survey

DESIGN_ROLES = ("weights", "cluster", "strata", "fpc", "replicates")
ALIKE_TOTALS = 2.0  # replicate weights add up to within this factor of the weights, on average


@dataclass(frozen=True)
class SurveyOptions:
    robust: bool
    replicate_scale: Any
    lonely_strata: Any

    def apply_to(self, roles: Roles) -> bool:
        """Are the errors design-based? Options that contradict each other are refused."""
        names = roles.names
        if self.lonely_strata not in ("refuse", "centre", "center"):
            raise unknown("choice of lonely_strata", self.lonely_strata, ("refuse", "centre"))
        if "replicates" not in names:
            if self.replicate_scale is not None:
                raise CrmError("replicate_scale= goes with replicates=. Name those columns too.")
            return self.robust or any(role in names for role in DESIGN_ROLES)
        if others := [role for role in ("cluster", "strata", "fpc") if role in names]:
            raise CrmError(
                f"Replicate weights already carry the design. Leave out {'=, '.join(others)}=.",
                [Remedy("Use the replicate weights alone", dict.fromkeys(others))],
            )
        if (count := len(names["replicates"])) < 2:
            raise CrmError("replicates= needs at least two columns. Name all of the survey's.")
        scale = self.replicate_scale
        if not isinstance(scale, Real) or not 0 < float(scale) < np.inf:
            raise _scale_error(count)
        return True


def count_units(
    outcome: Outcome, stratum: Index | None, cluster: Index | None, rows: int
) -> tuple[Index | None, Array]:
    """Numbers clusters within strata, and counts each stratum's units among all the rows given."""
    owner = outcome.spells.person if cluster is None else cluster
    sizes: Array = np.ones(rows)
    if cluster is None and outcome.counts is not None:
        places = np.arange(rows) if outcome.position is None else outcome.position
        sizes = np.bincount(places, np.nan_to_num(outcome.counts, posinf=0).clip(0), rows)
    placed = np.ones(rows, bool)
    for codes in (stratum, owner):
        if codes is not None:
            placed &= codes >= 0
    stratum = np.zeros(rows, np.int8) if stratum is None else np.maximum(stratum, 0)
    if owner is not None:
        unit = patterns([stratum, owner], rows)[0]
        example = np.full(unit.max() + 1, -1)
        example[unit[placed]] = np.flatnonzero(placed)
        placed, cluster = example[example >= 0], None if cluster is None else unit
    return cluster, np.bincount(stratum[placed], sizes[placed], int(stratum.max()) + 1).astype(
        float
    )


def with_survey(fitted: Sample, sampled: Array, roles: Roles, options: SurveyOptions) -> Sample:
    if "replicates" in roles.names:
        return _with_replicates(fitted, sampled, roles, float(options.replicate_scale))
    if fitted.cluster is None:
        fitted.check_people_known()
    stratum = np.zeros(len(fitted), np.int8) if fitted.stratum is None else fitted.stratum
    seen = np.bincount(stratum, minlength=len(sampled)) > 0
    fraction = _sampling_fractions(fitted, stratum, sampled, roles)
    unit = "person" if fitted.cluster is None else "cluster"
    lonely = np.flatnonzero(seen & (sampled < 2) & (fraction < 1))
    if lonely.size and "strata" in roles.names and options.lonely_strata == "refuse":
        name = roles.names["strata"]
        examples = _table_rows(fitted)[[int(np.argmax(stratum == one)) for one in lonely]]
        raise CrmError(
            f"There is only one {unit} in stratum {listing(roles.source[name].iloc[examples])} of "
            f'{show(name)}, so its variance is unknown. Use lonely_strata="centre", which '
            "measures it from the whole sample's mean and is conservative, or merge it with a "
            "similar stratum.",
            [Remedy("Centre such strata on the whole sample", {"lonely_strata": "centre"})],
        )
    units = (
        fitted.people if fitted.cluster is None else np.count_nonzero(np.bincount(fitted.cluster))
    )
    if (df := float(units - seen.sum())) < 1:
        role = "strata" if seen.sum() > 1 else "cluster"
        where = f"one {unit} of each stratum" if role == "strata" else f"one {unit}"
        raise CrmError(
            f"Everyone fitted is in {where}, and design-based errors need at least two. Fit more "
            f"of the sample, or leave out {role}=.",
            [Remedy(f"Leave out {role}", {role: None})],
        )
    if (fraction[seen] == 1).all():
        raise CrmError(
            "fpc= says that the whole population was sampled, so there is no sampling error. To "
            "speak of the process behind it, leave out fpc=.",
            [Remedy("Leave out the population sizes", {"fpc": None})],
        )
    return replace(fitted, survey=Survey(sampled, fraction, df))


def _table_rows(sample: Sample) -> Index:
    return np.arange(len(sample)) if sample.position is None else sample.position


def _sampling_fractions(fitted: Sample, stratum: Index, sampled: Array, roles: Roles) -> Array:
    if (name := roles.names.get("fpc")) is None:
        return np.zeros(len(sampled))
    column, rows = roles.amounts(name, "population size"), _table_rows(fitted)
    known = ~np.isnan(column[rows])  # one row of a stratum is enough
    population = np.full(len(sampled), np.nan)
    population[stratum[known]] = column[rows][known]
    advice = "fpc= is the number of clusters, or else of people, in the stratum's population."
    faults = {
        "is blank for a whole stratum": np.isnan(population[stratum]),
        "varies within a stratum": known & (column[rows] != population[stratum]),
        "is less than the number of units sampled": population[stratum] < sampled[stratum],
    }
    for problem, bad in faults.items():
        in_table = np.bincount(rows[bad], minlength=len(column)) > 0
        roles.source.refuse_rows(in_table, column, f"Column {show(name)} {problem}", advice)
    return np.nan_to_num(sampled / population)


def _with_replicates(fitted: Sample, sampled: Array, roles: Roles, scale: float) -> Sample:
    """As in R, the degrees of freedom are the rank of the replicate weights, less one."""
    rows, names = _table_rows(fitted), roles.names["replicates"]
    table = np.empty((len(names), len(fitted)))
    for values, name in zip(table, names, strict=True):
        column = roles.amounts(name, "weight")
        blank = np.bincount(rows[np.isnan(column[rows])], minlength=len(column)) > 0
        problem, advice = f"Column {show(name)} lacks a weight", "Enter 0 if the row is left out."
        roles.source.refuse_rows(blank, None, problem, advice)
        values[:] = column[rows]
    spread = np.linalg.eigvalsh(table @ table.T)
    df = float(np.count_nonzero(spread > 1e-12 * spread[-1]) - 1)
    full = np.ones(len(fitted)) if fitted.weights is None else fitted.weights
    if not 1 / ALIKE_TOTALS < table.sum(axis=1).mean() / full.sum() < ALIKE_TOTALS:
        raise CrmError(
            "The replicate weights are not on the scale of weights=. Name the full sample's weight "
            "in weights=, and if the replicates are factors, multiply each by it."
        )
    if df < 1:
        raise CrmError(
            "The replicate weights do not differ over the fitted rows. Check the columns."
        )
    survey = Survey(sampled, np.zeros(len(sampled)), df, scale)
    return replace(fitted, replicates=(table / full).T, survey=survey)


def _scale_error(count: int) -> CrmError:
    usual = {
        "a delete-one jackknife (JK1)": (count - 1) / count,
        "a paired jackknife (JK2)": 1.0,
        "balanced repeated replication or a bootstrap": 1 / count,
        "successive differences, or Fay's method with 0.5": 4 / count,
    }
    choices = "".join(f"\n  {scale:.6g} for {method}" for method, scale in usual.items())
    return CrmError(
        "Give replicate_scale=, the positive number that multiplies the sum of squares. The "
        f"survey's documentation has it. With {count} replicates it is usually:{choices}",
        [Remedy(f"It is {name}", {"replicate_scale": scale}) for name, scale in usual.items()],
    )
