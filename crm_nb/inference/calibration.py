"""Observed outcomes against predicted ones: by group, by person and in a plot."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array, Index, tail_sums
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
from crm_nb.levels import DOING, gate_label, plain, values_phrase
from crm_nb.model.model import generator
from crm_nb.model.probabilities import point_probs

MOST_PANELS = 24
MOST_VALUES = 12  # a number with more is split into fifths
MOST_RESIDUALS = 50_000_000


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
    rows = []
    for gate, at_risk, stopping in _risk_sets(solution, sample):
        amounts = (1, sample.spells.stopped_at(gate)[at_risk], stopping)
        weights = sample.row_weights[at_risk]
        sums = [np.bincount(group[at_risk], weights * amount, len(names)) for amount in amounts]
        rows += [(name, gate + 1, *row) for name, *row in zip(names, *sums, strict=True) if row[0]]
    frame = pd.DataFrame(rows, columns=["term", "gate", "at_risk", "observed", "expected"])
    weighted, averaging = sample.weights is not None, solution.specification.averaging
    shown = {"Group": frame["term"], "At risk": fixed(frame["at_risk"], int(weighted))}
    shown["Stopped"] = fixed(frame["observed"], int(weighted))
    shown["Expected"] = fixed(frame["expected"], 1)
    return Table(
        frame,
        title="Observed and expected numbers stopping",
        shown=pd.DataFrame(shown),
        sections=[gate_label(fit.levels, gate, "stop") for gate in frame["gate"]],
        notes=["Numbers are weighted, with weights scaled to average 1."] * weighted
        + ([f"Expected numbers are {averaging}."] if averaging else []),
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
    for gate, at_risk, stopping in _risk_sets(solution, rows):
        stopped = rows.spells.stopped_at(gate)[at_risk]
        stop[at_risk[stopped]] = stopping[stopped]
        passed[at_risk[~stopped]] *= 1 - stopping[~stopped]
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

    The bars are 95% Wilson intervals, which allow for weights but not for clusters.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> len(crm.calibration_plot(f))
    2
    """
    solution, points = solution_of(fit), []
    if not isinstance(bins, int) or bins < 1:
        raise CrmError(f"bins is a whole number from 1; got {bins!r}.")
    if len(fit.levels) > MOST_PANELS + 1:
        raise CrmError(f"A calibration plot takes {MOST_PANELS} gates. Use observed_expected.")
    sample, stop, titles = solution.problem.sample, fit.event == "stop", []
    for gate, rows, stopping in _risk_sets(solution, sample):
        chance, weights = stopping if stop else 1 - stopping, sample.row_weights[rows]
        happened = sample.spells.stopped_at(gate)[rows] == stop
        titles.append(gate_label(fit.levels, gate + 1, fit.event))
        group = _quantile_bins(chance, weights, bins)
        amounts = (1, chance, happened, weights / sample.row_counts[rows])
        size, predicted, observed, squares = (np.bincount(group, weights * a) for a in amounts)
        share, pull = observed / size, special.ndtri(0.975) ** 2 * squares / size**2
        half = np.sqrt(pull * (share * (1 - share) + pull / 4))
        limits = [(share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1)]
        points.append(np.array([predicted / size, share, *limits]))
    return plots.calibration(titles, DOING[fit.event], points, ax)


def _risk_sets(solution: Solution, sample: Sample) -> Iterator[tuple[int, Index, Array]]:
    """Each gate that someone faced, those rows, and their probabilities of stopping there."""
    equations = solution.specification.equations
    matrix, gates = solution.problem.design.matrix(sample.data, len(sample)), sample.spells.gates
    counted, stopping = sample.row_weights > 0, point_probs(equations, matrix, "stop")
    for gate in range(gates):
        if len(rows := np.flatnonzero(sample.spells.at_risk(gate) & counted)):
            yield gate, rows, stopping[gate, rows]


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
