"""The bootstrap. A resample only reweights the rows, so no design matrix is rebuilt."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.core.newton import approach_each
from crm_nb.core.parallel import serial_blas
from crm_nb.core.products import CACHE_CELLS
from crm_nb.display.progress import with_progress
from crm_nb.display.table import Table
from crm_nb.errors import CrmError
from crm_nb.fitting.problem import solving
from crm_nb.fitting.results import Fit, check_fit
from crm_nb.fitting.sample import Sample
from crm_nb.model.estimates import Estimates, check_confidence
from crm_nb.model.model import generator


class Bootstrap(Estimates):
    """Estimates that also keep `draws`, resamples x statistics, and how many `failed`."""

    draws: Array
    failed: int


def bootstrap(
    fit: Fit,
    statistic: Callable[[Fit], Any] | None = None,
    rng: Any = None,
    *,
    resamples: int = 1000,
    confidence: float = 0.95,
) -> Bootstrap:
    """Standard errors and percentile intervals for any statistic of a fit.

    `statistic` takes a Fit and returns a number, an array, a Series, a DataFrame or one of this
    library's tables; by default, the parameters. People are resampled, or clusters within strata
    when the fit has them. A resample with no finite estimate is left out and counted.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> result = crm.bootstrap(f, lambda f: f.at(conc=250).category_probs, rng=0, resamples=200)
    >>> result.to_frame()["se"].round(2).tolist(), result.failed
    ([0.01, 0.02, 0.02], 0)
    """
    problem, tail = check_fit(fit), (1 - check_confidence(confidence)) / 2
    statistic = (lambda fit: fit.params) if statistic is None else statistic
    if not callable(statistic):
        raise CrmError("statistic is a function of a Fit, such as lambda f: f.coef.")
    if not isinstance(resamples, int | np.integer) or resamples < 2:
        raise CrmError(f"resamples is a whole number from 2, such as 1000; got {resamples!r}.")
    original = statistic(fit)
    estimate, keys = _values(original), _keys(original)
    sample = problem.sample.collapsed(always=True)
    with serial_blas():
        outcomes = _outcomes(fit, sample, statistic, generator(rng))
        results = [next(outcomes) for _ in with_progress(range(resamples), "Resampling")]
    reasons = [result for result in results if isinstance(result, str)]
    draws = [result for result in results if not isinstance(result, str)]
    if any(draw.shape != estimate.shape for draw in draws):
        raise CrmError("The statistic must give the same number of values for every resample.")
    table = np.reshape(draws, (len(draws), len(estimate)))
    usable = np.isfinite(table[:, np.isfinite(estimate)]).all(axis=1)
    reasons += ["The statistic was not a finite number."] * int((~usable).sum())
    table = table[usable]
    if len(table) < max(resamples / 2, 2):
        raise CrmError(
            f"{len(reasons):,} of {resamples:,} resamples failed, so the rest would mislead. "
            f"The first: {reasons[0]}"
        )
    with np.errstate(invalid="ignore"):
        lower, upper = np.quantile(table, [tail, 1 - tail], axis=0)
        numbers = {"estimate": estimate, "se": table.std(0, ddof=1), "lower": lower, "upper": upper}
    unit = "people" if sample.cluster is None else "clusters"
    within = " within strata" if "strata" in problem.roles else ""
    notes = [f"Percentile intervals from {resamples:,} resamples of {unit}{within}; none failed."]
    if reasons:
        notes[0] = notes[0].replace("none", f"{len(reasons):,}")
        notes.append(f"Failures are left out, so intervals may be too narrow. First: {reasons[0]}")
    words = {name.title(): ["" if pd.isna(v) else str(v) for v in keys[name]] for name in keys}
    frame = pd.DataFrame({**keys, **numbers})
    result = Bootstrap(frame, title="Bootstrap", words=words, confidence=confidence, notes=notes)
    result.draws, result.failed = table, len(reasons)
    return result


def _outcomes(
    fit: Fit, sample: Sample, statistic: Callable[[Fit], Any], rng: np.random.Generator
) -> Iterator[Array | str]:
    """For one resample after another, the statistic or the reason that there is none."""
    with solving():
        unweighted = replace(sample, counts=None, weights=None)
        likelihood = fit._problem.with_sample(unweighted).likelihood()
    resamples, together = _resamples(sample, rng), CACHE_CELLS // (len(sample) * len(fit.levels))
    while batch := list(islice(resamples, min(together + 1, 50))):
        starts = fit._optimum.params[None]
        if together:
            with solving():
                weights = np.array([resample.mass for resample in batch])
                starts = approach_each(likelihood, fit._optimum, weights)
        for resample, start in zip(batch, starts, strict=True):
            again = fit._problem.with_sample(resample)
            try:
                yield _values(statistic(Fit(again, again.refit(likelihood, start))))
            except CrmError as error:
                yield str(error)


def _resamples(sample: Sample, rng: np.random.Generator) -> Iterator[Sample]:
    """Within strata or of clusters, draw one unit fewer than there are and scale up (Rao and Wu).

    Drawing them all would halve the variance in a design with two clusters to a stratum.
    """
    people = sample.people.astype(np.int64)
    units = np.bincount(sample.strata, people) if sample.cluster is None else sample.units
    units = units.astype(np.int64)
    if sample.stratum is None:
        # Drawing people one by one beats a multinomial unless rows stand for many of them.
        rows = np.repeat(np.arange(len(sample)), people) if units[0] < 12 * len(sample) else None
        while True:
            if rows is None:
                counts = rng.multinomial(units[0], people / units[0])
            else:
                counts = np.bincount(
                    rows[rng.integers(len(rows), size=len(rows))], None, len(people)
                )
            yield replace(sample, counts=counts.astype(float))
    drawn_from = np.where(units > 1, units - 1, units)
    scale = units[sample.stratum] / drawn_from[sample.stratum]
    weights = scale if sample.weights is None else scale * sample.weights
    if sample.cluster is None:
        order = np.argsort(sample.stratum, kind="stable")
        owner = np.repeat(order, people[order])
    first, size = (np.repeat(values, drawn_from) for values in (np.cumsum(units) - units, units))
    while True:
        drawn = first + rng.integers(size)
        if sample.cluster is None:
            counts = np.bincount(owner[drawn], minlength=len(sample))
        else:
            counts = people * np.bincount(drawn, minlength=units.sum())[sample.cluster]
        yield replace(sample, counts=counts.astype(float), weights=weights)


def _values(result: Any) -> Array:
    try:
        if isinstance(result, Table):
            result = result.to_frame()["estimate"]
        if isinstance(result, dict):
            result = list(result.values())
        return np.array(result.to_numpy() if hasattr(result, "to_numpy") else result, float).ravel()
    except (KeyError, TypeError, ValueError):
        raise CrmError(
            "The statistic must return numbers: one, an array, a Series, a DataFrame or a table "
            f"of estimates. It returned a {type(result).__name__}."
        ) from None


def _keys(result: Any) -> dict[str, Any]:
    """The labels of a statistic's values, under the usual column names."""
    if isinstance(result, Table):
        frame = result.to_frame().reset_index(drop=True)
        return dict(frame.filter(["term", "gate", "level"])) or {"term": frame.index}
    if isinstance(result, pd.DataFrame):
        cells = [(row, column) for row in result.index for column in result.columns]
        if result.columns.name in ("gate", "level"):
            rows, columns = zip(*cells, strict=True)
            return {"term": list(rows), result.columns.name: list(columns)}
        return {"term": [f"{row}, {column}" for row, column in cells]}
    if isinstance(result, pd.Series | dict):
        name = getattr(result.keys(), "name", None)
        return {name if name in ("gate", "level") else "term": list(result.keys())}
    size = len(_values(result))
    return {"term": ["statistic"] if size == 1 else range(size)}
