"""Observed outcomes against predicted ones: by group, by person and in a plot."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array, Index, Mask, tail_sums
from crm_nb.core.parallel import each
from crm_nb.design.columns import Values, is_groups, missing
from crm_nb.display import plots
from crm_nb.display.table import Table
from crm_nb.errors import CrmError
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.sample import Sample
from crm_nb.fitting.solution import Solution
from crm_nb.inference.groups import MISSING, read_columns
from crm_nb.inference.restrictions import fixed
from crm_nb.levels import DOING, Event, Levels, band_name, gate_label, plain, values_phrase
from crm_nb.model.many_gates import bands, has_many_gates
from crm_nb.model.model import generator

POOLED_PANELS, POOLED_ROWS = 4, 6  # runs of gates, when there are many
MOST_VALUES = 12  # a number with more is split into fifths
MOST_RESIDUALS = 50_000_000


class _Exposure(NamedTuple):
    """Gates x rows."""

    at_risk: Mask
    stopped: Mask
    stopping: Array

    def weighted(self, weights: Array) -> list[Array]:
        """At risk, observed to stop, and expected to."""
        expected = np.where(self.at_risk, self.stopping, 0)
        return [amount * weights for amount in (self.at_risk, self.stopped, expected)]


def observed_expected(fit: Fit, by: str | None = None) -> Table:
    """How many people stopped at each gate, against the number expected among those at risk.

    `by` splits the table by any column: by its values, or into fifths if there are many.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.observed_expected(f, by="conc").to_frame()["expected"].round(1).tolist()[:5]
    [11.1, 13.3, 24.8, 48.1, 138.7]
    """
    solution = solution_of(fit)
    sample, columns = read_columns(solution.problem, [] if by is None else [by])
    group, names = np.zeros(len(sample), int), ["everyone"]
    if by is not None:
        group, names = _ranges(by, columns[by], sample.row_weights)
    gates, weights = sample.spells.gates, sample.row_weights
    totals = np.zeros((3, gates * len(names)))
    for part, amounts in _exposures(solution, sample):
        cells = (np.arange(gates)[:, None] * len(names) + group[part]).ravel()
        for total, amount in zip(totals, amounts.weighted(weights[part]), strict=True):
            total += np.bincount(cells, amount.ravel(), len(total))
    sums = totals.reshape(3, gates, len(names))
    gate, group = np.nonzero(sums[0])
    frame = pd.DataFrame({"term": [names[g] for g in group], "gate": gate + 1})
    frame[["at_risk", "observed", "expected"]] = sums[:, gate, group].T
    weighted, averaging = sample.weights is not None, solution.specification.averaging
    notes = ["Numbers are weighted, with weights scaled to average 1."] * weighted
    notes += [f"Expected numbers are {averaging}."] if averaging else []
    runs = bands(gates, POOLED_ROWS if has_many_gates(fit.levels) else gates)
    if len(runs) < gates:
        sums = np.add.reduceat(sums, [run.start for run in runs], axis=1)
        notes.append(
            "Neighbouring gates are added up, and a person counts as at risk once at each; "
            ".to_frame() has every gate."
        )
    run, group = np.nonzero(sums[0])
    at_risk, observed, expected = sums[:, run, group]
    shown = {"Group": [names[g] for g in group], "At risk": fixed(at_risk, int(weighted))}
    shown |= {"Stopped": fixed(observed, int(weighted)), "Expected": fixed(expected, 1)}
    return Table(
        frame,
        title="Observed and expected numbers stopping",
        shown=pd.DataFrame(shown),
        sections=[_run_label(fit.levels, runs[place], "stop") for place in run],
        notes=notes,
    )


def residuals(fit: Fit, rng: Any = None) -> pd.Series:
    """Randomised quantile residuals, which are standard normal when the model is right.

    There is one for each person, on the index of their row. For someone censored, the draw covers
    every level that is still open to them.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> r = crm.residuals(f, rng=0)
    >>> len(r), round(float(r.std()), 1)
    (1435, 1.0)
    """
    solution = solution_of(fit)
    rows = solution.problem.sample.as_given
    rows.check_people_known()
    if fit.n > MOST_RESIDUALS:
        raise CrmError("Residuals are one per person, up to 50 million. Use observed_expected.")
    # The chance of passing all the gates that someone passed, and of then stopping.
    passed, stop = np.ones(len(rows)), np.ones(len(rows))
    for part, (at_risk, stopped, stopping) in _exposures(solution, rows):
        stop[part] = np.where(stopped, stopping, 1).prod(axis=0)
        passed[part] = (1 - np.where(at_risk & ~stopped, stopping, 0)).prod(axis=0)
    firsts = np.arange(len(rows))
    if rows.first is not None and (person := rows.spells.person) is not None:
        firsts, by_person = np.flatnonzero(rows.first), np.ones((2, person.max() + 1))
        np.multiply.at(by_person[0], person, passed)
        np.multiply.at(by_person[1], person, stop)
        passed, stop = by_person[:, person]
    people = np.repeat(firsts, rows.row_counts[firsts].astype(int))
    beyond = passed[people] * (1 - stop[people] * (1 - generator(rng).random(len(people))))
    return pd.Series(-special.ndtri(beyond), rows.index[people], name="residual")


def calibration_plot(fit: Fit, bins: int = 10, ax: Any = None) -> Any:
    """For each gate, the observed share against the predicted one, in bins of equal size.

    The bars are 95% Wilson intervals, which allow for weights but not for clusters. Many gates
    are pooled into four panels, in which each person counts once at each gate that they faced.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> len(crm.calibration_plot(f))
    2
    """
    solution = solution_of(fit)
    if not isinstance(bins, int) or bins < 1:
        raise CrmError(f"bins is a whole number from 1; got {bins!r}.")
    sample, gates = solution.problem.sample, len(fit.levels) - 1
    runs = bands(gates, POOLED_PANELS if has_many_gates(fit.levels) else gates)
    starts, weights = [run.start for run in runs], sample.row_weights
    by_row = np.empty((4, len(runs), len(sample)))
    for part, amounts in _exposures(solution, sample):
        # Rows are ranked over all of a panel's gates, since those faced depend on the outcome.
        cells = [*amounts.weighted(weights[part]), np.nan_to_num(amounts.stopping)]
        for target, cell in zip(by_row, cells, strict=True):
            target[:, part] = cell if len(runs) == gates else np.add.reduceat(cell, starts)
    own_weights = weights / np.where(weights > 0, sample.row_counts, 1)

    def panel(place: int) -> Array:
        faced = np.flatnonzero(by_row[0, place] > 0)
        at_risk, observed, expected, rank = by_row[:, place].take(faced, axis=1)
        if fit.event == "continue":
            observed, expected, rank = at_risk - observed, at_risk - expected, -rank
        group = _quantile_bins(rank, at_risk, bins)
        amounts = at_risk, expected, observed, at_risk * own_weights[faced]
        return _wilson_points(*(np.bincount(group, amount) for amount in amounts))

    places, averaging = np.flatnonzero(by_row[0].any(axis=1)), solution.specification.averaging
    labels = [_run_label(fit.levels, runs[place], fit.event) for place in places]
    titles = [f"{label}, {averaging}" if averaging else label for label in labels]
    return plots.calibration(titles, DOING[fit.event], list(each(panel, places.tolist())), ax)


def _wilson_points(size: Array, expected: Array, observed: Array, squares: Array) -> Array:
    """With k = z^2 / n, limits are (p + k/2 +- sqrt(k (p (1 - p) + k/4))) / (1 + k).

    n is the effective size: the sum of the weights, squared, over the sum of their squares.
    """
    share, pull = (observed / size).clip(0, 1), special.ndtri(0.975) ** 2 * squares / size**2
    half = np.sqrt(pull * (share * (1 - share) + pull / 4))
    limits = [(share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1)]
    return np.array([expected / size, share, *limits])


def _exposures(solution: Solution, sample: Sample) -> Iterator[tuple[slice, _Exposure]]:
    """A few rows at a time, so that memory does not grow with the gates."""
    equations = solution.specification.equations
    matrix = solution.problem.design.matrix(sample.data, len(sample))
    gates, weights = np.arange(sample.spells.gates)[:, None], sample.row_weights

    def work(part: slice) -> tuple[slice, _Exposure]:
        spells = sample.spells.take(part)
        at_risk = spells.at_risk(gates) & (weights[part] > 0)
        stopped = at_risk & spells.stopped & (spells.exit == gates + 1)
        return part, _Exposure(at_risk, stopped, equations.chain(matrix, part).probs("stop"))

    return each(work, equations.parts(len(sample)))


def _run_label(levels: Levels, run: slice, event: Event) -> str:
    return (
        gate_label(levels, run.stop, event) if run.stop - run.start == 1 else band_name(levels, run)
    )


def _quantile_bins(values: Array, weights: Array, bins: int) -> Any:
    """Bins of about equal weights, numbered from 0, that never split equal values."""
    _, place = np.unique(values, return_inverse=True)
    amounts = np.bincount(place, weights) / weights.sum()
    middle = 1 - tail_sums(amounts) + amounts / 2
    group = (middle * bins).clip(0, bins - 1).astype(int)
    # Ties can squeeze a sliver between two large bins; it joins the bin before.
    large = np.bincount(group, amounts) >= 0.5 / bins
    return np.maximum(np.cumsum(large) - 1, 0)[group][place]


def _ranges(name: str, values: Values, weights: Array) -> tuple[Index, list[str]]:
    """Each row's group, and the groups' names. Those with no value come last."""
    known = ~missing(values)
    values = values[known]
    place, example = patterns([values], len(values))
    if is_groups(values) or len(example) <= MOST_VALUES:
        names = [values_phrase({name: plain(values[row])}) for row in example]
    else:
        place = _quantile_bins(values, weights[known], 5)
        ends = pd.Series(values).groupby(place).agg(["min", "max"]).to_numpy(float)
        names = [f"{name} from {low:.4g} to {high:.4g}" for low, high in ends]
    group = np.full(len(known), len(names))
    group[known] = place
    return group, [*names, values_phrase({name: MISSING})]
