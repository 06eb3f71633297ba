"""The bootstrap of any statistic of a fit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.newton import PROVES_FINITE
from crm_nb.core.products import CACHE_CELLS
from crm_nb.core.starts import approach_each
from crm_nb.core.variance import Variance
from crm_nb.display.progress import with_progress
from crm_nb.display.table import Table
from crm_nb.errors import CrmError
from crm_nb.fitting.limits import check_levels_seen
from crm_nb.fitting.problem import Problem, certain_outcomes, pose
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.sample import Sample
from crm_nb.fitting.solution import Solution, find_optimum, solve_anew, solving
from crm_nb.fitting.summary import degrees
from crm_nb.inference.draws import draw_groups, draw_resamples
from crm_nb.model.estimates import Columns, Estimates, check_confidence, intervals
from crm_nb.model.model import generator

MOST_TOGETHER = 50  # resamples that share their first steps
CONDITIONAL = (
    "Coefficients and ratios are conditional on the random intercept; probabilities and effects "
    "are averaged over it."
)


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
    library's tables; by default, the parameters. People are resampled, or clusters within strata,
    or the groups of a random intercept. A resample with no finite estimate is left out and
    counted. A fit with replicate weights uses those as its resamples.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> result = crm.bootstrap(f, lambda f: f.at(conc=250).category_probs, rng=0, resamples=200)
    >>> result.to_frame()["se"].round(2).tolist(), result.failed
    ([0.01, 0.02, 0.02], 0)
    """
    solution, confidence = solution_of(fit), check_confidence(confidence)
    statistic = (lambda fit: fit.params) if statistic is None else statistic
    if not callable(statistic):
        raise CrmError("statistic is a function of a Fit, such as lambda f: f.coef.")
    if not isinstance(resamples, int | np.integer) or resamples < 2:
        raise CrmError(f"resamples is a whole number from 2, such as 1000; got {resamples!r}.")
    original, rows = statistic(fit), solution.problem.sample.as_given
    estimate, keys = _values(original), _keys(original)
    refits: Iterator[Solution | CrmError]
    if solution.problem.estimates_sd:
        refits = map(
            _solution_or_reason, islice(draw_groups(solution.problem, generator(rng)), resamples)
        )
    elif rows.replicates is None:
        sample, draws = draw_resamples(rows, generator(rng))
        refits = _refits(solution, sample, islice(draws, resamples))
    else:
        resamples = rows.replicates.shape[1]
        refits = _refits(solution, rows, map(rows.replicate, range(resamples)))
    results, reasons = [], []
    for refit in with_progress(refits, "Resampling", resamples):
        try:
            if isinstance(refit, CrmError):
                raise refit
            results.append(_values(statistic(Fit(refit)), original))
        except CrmError as error:
            reasons.append(str(error))
    if any(result.shape != estimate.shape for result in results):
        raise CrmError("The statistic must give the same number of values for every resample.")
    table = np.reshape(results, (len(results), len(estimate)))
    # In survival data, a period that is empty in a resample spoils only its own value.
    if solution.problem.formula.survival is None:
        usable = np.isfinite(table[:, np.isfinite(estimate)]).all(axis=1)
        reasons += ["The statistic was not a finite number."] * int((~usable).sum())
        table = table[usable]
    _check_failures(solution, reasons, resamples)
    with np.errstate(invalid="ignore"):
        numbers, notes = _summarise(solution.problem, estimate, table, confidence, reasons)
    if solution.sd is not None:
        notes.append(CONDITIONAL)
    words = {str(name).title(): ["" if pd.isna(v) else str(v) for v in keys[name]] for name in keys}
    frame = pd.DataFrame({**keys, **numbers})
    result = Bootstrap(frame, title="Bootstrap", words=words, confidence=confidence, notes=notes)
    result.draws, result.failed = table, len(reasons)
    return result


def _check_failures(solution: Solution, reasons: list[str], resamples: int) -> None:
    replicated = solution.problem.sample.replicates is not None
    if (reasons or replicated) and solution.solver_variance.undecided is not None:
        raise CrmError(
            "One cluster decides a term, so it has no design-based error, and resamples would "
            "mislead. Take out the terms that are blank in the summary."
        )
    if reasons and (replicated or resamples - len(reasons) < max(resamples / 2, 2)):
        raise CrmError(
            f"{len(reasons):,} of {resamples:,} resamples failed, so the rest would mislead. "
            f"The first: {reasons[0]}"
        )


def _summarise(
    problem: Problem, estimate: Array, table: Array, confidence: float, reasons: list[str]
) -> tuple[Columns, list[str]]:
    rows = problem.sample.as_given
    df = problem.group_count - 1 if problem.estimates_sd else np.inf
    design = Variance(table, df if rows.survey is None else rows.survey.df)
    if rows.survey is not None and rows.survey.replicate_scale is not None:
        root = np.sqrt(rows.survey.replicate_scale) * (table - estimate).T
        note = f"From the {len(table):,} replicate weights, on {degrees(design.df)}."
        return intervals(replace(design, root=root), estimate, confidence), [note]
    tail, failed = (1 - confidence) / 2, f"{len(reasons):,}" if reasons else "none"
    unit = "people" if rows.cluster is None else "clusters"
    unit += "" if rows.stratum is None else " within strata"
    unit = f"the groups of {problem.formula.group}" if problem.estimates_sd else unit
    count = len(table) + len(reasons)
    notes = [f"Percentile intervals from {count:,} resamples of {unit}; {failed} failed."]
    if rows.cluster is not None or problem.estimates_sd:
        tail = float(special.ndtr(-design.critical(confidence)))
        notes[0] += f" They are widened as t is on {degrees(design.df)}."
    if reasons:
        notes.append(f"Failures are left out, so intervals may be too narrow. First: {reasons[0]}")
    lower, upper = np.quantile(table, [tail, 1 - tail], axis=0)
    if (endless := ~np.isfinite(table).all(axis=0) & np.isfinite(estimate)).any():
        ends = np.quantile(table[:, endless], [tail, 1 - tail], axis=0, method="inverted_cdf")
        lower[endless], upper[endless] = ends
        notes.append("A blank error means that in some resamples nobody stopped in that period.")
    return {"estimate": estimate, "se": table.std(0, ddof=1), "lower": lower, "upper": upper}, notes


def _refits(
    solution: Solution, sample: Sample, resamples: Iterator[Sample]
) -> Iterator[Solution | CrmError]:
    """For one resample after another, its solution or the reason that there is none."""
    problem, near = solution.problem, solution.optimum
    with solving():
        unweighted = replace(
            problem, sample=replace(sample, counts=None, weights=None)
        ).likelihood()
    together = CACHE_CELLS // (len(sample) * len(sample.levels))
    if problem.coordinates.sparse or problem.integrates:
        together = 0
    while batch := list(islice(resamples, min(together + 1, MOST_TOGETHER))):
        starts: Array = near.params[None]
        refits: list[Solution | CrmError] = []
        with solving():
            if together:
                starts = approach_each(unweighted, near, np.array([r.row_weights for r in batch]))
            for resample, start in zip(batch, starts, strict=True):
                try:
                    refits.append(_refit(solution, unweighted, resample, start))
                except CrmError as error:
                    refits.append(error)
        yield from refits


def _solution_or_reason(resample: Problem) -> Solution | CrmError:
    try:
        return solve_anew(resample)
    except CrmError as error:
        return error


def _refit(solution: Solution, unweighted: Likelihood, resample: Sample, start: Array) -> Solution:
    """Noise dwarfs the loose tolerance, which still proves the estimate finite."""
    problem = replace(solution.problem, sample=resample)
    check_levels_seen(problem.formula, resample)
    certain = certain_outcomes(problem.formula, problem.settings, resample)
    with solving():
        if certain is problem.certain or np.array_equal(certain, problem.certain):  # type: ignore[arg-type]
            likelihood = unweighted.reweighted(resample.row_weights)
        else:  # other periods are empty here, so it has other parameters
            matrix = problem.matrix()
            problem = pose(problem.formula, problem.settings, resample, matrix)
            problem = replace(problem, nodes=solution.problem.nodes)
            likelihood = problem.likelihood(matrix)
            start = likelihood.start()
        return Solution(problem, find_optimum(problem, likelihood, start, PROVES_FINITE))


def _values(result: Any, like: Any = None) -> Array:
    """A Series that lacks some of the labels of `like`, as for an empty period, has NaN there."""
    try:
        shorter = isinstance(like, pd.Series) and len(result) < len(like)
        if shorter and like.index.dtype.kind not in "iu" and result.index.isin(like.index).all():
            result = result.reindex(like.index)
        if isinstance(result, Table):
            result = result.to_frame()["estimate"]
        if isinstance(result, dict):
            result = list(result.values())
        return np.array(result.to_numpy() if hasattr(result, "to_numpy") else result, float).ravel()
    except (AttributeError, KeyError, TypeError, ValueError):
        raise CrmError(
            "The statistic must return numbers: one, an array, a Series, a DataFrame or a table "
            f"of estimates. It returned a {type(result).__name__}."
        ) from None


def _keys(result: Any) -> dict[str, Any]:
    """The labels of a statistic's values, under the usual column names."""
    if isinstance(result, Table):
        frame = result.to_frame().reset_index(drop=True)
        return dict(frame.iloc[:, : list(frame).index("estimate")]) or {"term": frame.index}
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
