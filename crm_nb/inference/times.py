"""The median and the restricted mean of a time to an event, from its survival curve."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, Index
from crm_nb.errors import CrmError, show
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.inference.grouped import Findings, Grouped, group_columns
from crm_nb.inference.paths import fixed_paths, read_paths
from crm_nb.inference.predictions import along_paths, averaged, check_one_source
from crm_nb.inference.quantities import Quantities
from crm_nb.levels import gate_numbers, values_phrase
from crm_nb.model.estimates import Estimates, check_confidence, confidence_phrase, intervals

ROUNDING = 1e-7  # a life table's exact half comes from the solver a little off
NOT_REACHED = "not reached"


class _Survival(NamedTuple):
    findings: Findings
    periods: Index  # the one before the first, and then each
    known_to: Index  # for each curve, the last period that it covers


class Times(Estimates):
    """Whole periods, which are infinite where the curve does not fall that far."""

    def _display(self) -> pd.DataFrame:
        shown = super()._display()
        for name, times in zip(shown.columns[-3:], self.limits, strict=True):
            shown[name] = [_period(time) for time in times]
        return shown


def median_time(
    fit: Fit,
    new: Any = None,
    *,
    by: str | list[str] | None = None,
    at: Mapping[str, Any] | None = None,
    path: Any = None,
    q: float = 0.5,
    confidence: float = 0.95,
) -> Estimates:
    """The first period by whose end half have had the event, or a share `q`, after Surv().

    Its limits are where the survival curve's band falls that far. A time that is not reached is
    infinite in the frame. `new`, `by`, `at` and `path` are as in `predictions`; with none of
    them, the curve is the average over the fitted people.

    >>> import crm_nb as crm
    >>> rossi = crm.datasets.load("rossi")
    >>> f = crm.fit("Surv(start, stop, arrest) ~ 1", rossi, event="stop", id="man")
    >>> crm.median_time(f, q=0.25).to_frame().iloc[0].to_dict()
    {'estimate': 50.0, 'lower': 43.0, 'upper': inf}
    """
    if isinstance(q, bool) or not isinstance(q, Real) or not 0 < q < 1:
        raise CrmError(f"q is a share between 0 and 1, such as 0.5; got {show(q)}.")
    found, periods, known_to = _survival(fit, new, by, at, path, confidence)
    estimate, variance, _ = found.changes[0].averages
    band = intervals(variance, estimate.ravel(), confidence, "probability")
    ends = ("estimate", "lower", "upper")
    times = {end: _crossing(band[end].reshape(estimate.shape), 1 - q, periods) for end in ends}
    share = "half" if q == 0.5 else confidence_phrase(q)
    notes = [f"The first period by whose end {share} have had the event."]
    if (unreached := np.isinf(list(times.values())).any(axis=0)).any():
        last = known_to[unreached]
        when = f"period {last[0]}, the last" if (last == last[0]).all() else "the end of its path"
        notes[0] += f' "Not reached" means not by {when}.'
    heading = "Median" if q == 0.5 else f"{share} quantile"
    return Times(
        pd.DataFrame({**group_columns(found.groups, 1), **times}),
        title=f"{heading} time to the event",
        heading=heading,
        words={"For": [values_phrase(group) or "everyone" for group in found.groups]},
        confidence=confidence,
        scale="amount",
        notes=[*notes, *found.notes],
    )


def mean_time(
    fit: Fit,
    new: Any = None,
    *,
    by: str | list[str] | None = None,
    at: Mapping[str, Any] | None = None,
    path: Any = None,
    horizon: int | None = None,
    confidence: float = 0.95,
) -> Grouped:
    """The restricted mean of the time T, after Surv(): E[min(T, horizon)].

    It is (first period - 1) + the sum of P(T >= t) from the first period to `horizon`, which by
    default is the last. The other options are as in `median_time`. `.differences()` sets each
    row against the first.

    >>> import crm_nb as crm
    >>> rossi = crm.datasets.load("rossi")
    >>> f = crm.fit("Surv(start, stop, arrest) ~ 1", rossi, event="stop", id="man")
    >>> crm.mean_time(f).to_frame()[["estimate", "se"]].round(3).to_numpy().tolist()
    [[45.854, 0.609]]
    """
    found, periods, known_to = _survival(fit, new, by, at, path, confidence)
    first, last = int(periods[1]), int(known_to.min())
    horizon = last if horizon is None else horizon
    if isinstance(horizon, bool) or horizon not in range(first, last + 1):
        raise CrmError(
            f"horizon is a period from {first} to {last}, past which survival is not known; got "
            f"{show(horizon)}."
        )

    def area(values: Array) -> Array:
        return values.reshape(len(found.groups), len(periods), -1)[:, periods < horizon].sum(axis=1)

    found = found.mapped(area)
    (change,) = found.changes
    means = change.averages._replace(estimate=change.averages.estimate + periods[0])
    note = f"The mean period of the event, with anyone who lasts longer counted as {show(horizon)}."
    if first > 1:
        note += f" It is among those who reach period {first}."
    return Grouped(
        replace(
            found,
            title=f"Restricted mean time, up to period {show(horizon)}",
            heading="Mean",
            quantities=Quantities("horizon", np.array([horizon]), "For", ["everyone"]),
            changes=[change._replace(averages=means)],
            notes=[note, *found.notes],
            scale="amount",
        )
    )


def _survival(fit: Fit, new: Any, by: Any, at: Any, path: Any, confidence: float) -> _Survival:
    solution, confidence = solution_of(fit), check_confidence(confidence)
    if solution.problem.formula.survival is None:
        raise CrmError(
            "This needs a time to an event, fitted as Surv(time, status). For other outcomes, use "
            "fit.at().quantile(0.5) or fit.at().mean(values), with crm.bootstrap for an interval."
        )
    check_one_source(new, by, at, path)
    numbers = gate_numbers(fit.levels)
    periods = np.r_[numbers[0] - 1, numbers]
    if new is None and path is None:
        found = averaged(solution, by, at, "reach", confidence)
        return _Survival(found, periods, np.full(len(found.groups), periods[-1]))
    paths = fixed_paths(solution, new) if path is None else read_paths(solution, path)
    known_to = periods[[one.gates.stop for one in paths.paths]]
    return _Survival(along_paths(solution, paths, "reach", confidence), periods, known_to)


def _crossing(survival: Array, share: float, periods: Index) -> Array:
    """For each curve, the first period after which this share or less is left."""
    decided = (survival <= share + ROUNDING) | np.isnan(survival)
    place = decided.argmax(axis=1)
    unknown = np.isnan(survival[np.arange(len(survival)), place])
    return np.select([unknown, decided.any(axis=1)], [np.nan, periods[place]], np.inf)


def _period(time: float) -> str:
    if np.isnan(time):
        return ""
    return NOT_REACHED if np.isinf(time) else f"{time:.0f}"
