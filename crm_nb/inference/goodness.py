"""How well a model fits: by gate, by group and by person."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array, tail_sums
from crm_nb.design.matrix import Matrix
from crm_nb.display import plots
from crm_nb.display.table import Table
from crm_nb.display.text import p_value
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit, check_fit
from crm_nb.fitting.sample import Sample, patterns
from crm_nb.levels import DOING, gate_label, gate_name, plain, values_phrase
from crm_nb.model.model import generator
from crm_nb.model.probabilities import point_probs

MOST_PANELS = 24


def goodness_of_fit(fit: Fit) -> Table:
    """Deviance and Pearson statistics by gate, over the distinct covariate patterns.

    A gate is withheld, with the reason, when its expected counts average under 5 or more than a
    fifth of them are under 1. With common slopes only the total has degrees of freedom.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.goodness_of_fit(f).to_frame().query("term == 'deviance'")["statistic"].round(2).tolist()
    [5.78, 6.06, 11.84]
    """
    problem = check_fit(fit)
    layout, sample, notes = problem.layout, problem.sample, []
    totals = np.full((layout.gates + 1, 3), np.nan)  # deviance, Pearson, cells
    if problem.design_based:
        notes.append("Withheld: these tests assume independent, unweighted people.")
    matrix = problem.matrix()
    for gate in range(0 if problem.design_based else layout.gates):
        seen, expected = _cells(fit, matrix, gate)
        if not seen.size or seen.mean() < 5 or (expected < 1).mean() > 0.2:
            notes.append(
                f"Gate {gate + 1} is withheld: its {sample.at_risk[gate]:,.0f} people are spread "
                "so thinly over covariate patterns that expected counts are too small for these "
                "tests. Use crm.calibration_plot or crm.residuals."
            )
            continue
        pearson = np.square(seen - expected) / np.maximum(expected, 1e-300)
        totals[gate] = 2 * special.kl_div(seen, expected).sum(), pearson.sum(), seen.shape[1]
    totals[-1] = totals[:-1].sum(axis=0)
    used = layout.present.sum(axis=1) * (np.nan if layout.common.any() else 1)
    df = totals[:, 2] - np.append(used, layout.size)
    if (df == 0).any():
        notes.append("With 0 degrees of freedom the fit is exact, and there is nothing to test.")
    if layout.common.any() and not np.isnan(totals).all():
        notes.append("The gates share slopes, so only the total has degrees of freedom.")
    statistics = np.maximum(totals[:, :2], 0)
    p = special.chdtrc(np.where(df > 0, df, np.nan)[:, None], statistics)
    gates = range(1, layout.gates + 1)
    frame: dict[str, Any] = {"term": ["deviance", "pearson"] * len(df)}
    frame |= {"gate": pd.array([*gates, None], "Int64").repeat(2)}
    frame |= {"statistic": statistics.ravel(), "df": df.repeat(2), "p_value": p.ravel()}
    shown = {"Gate": [*(gate_name(fit.levels, gate) for gate in gates), "Total"]}
    shown["df"] = _fixed(df, 0)
    for place, name in enumerate(["Deviance", "Pearson"]):
        shown[name] = _fixed(statistics[:, place], 2)
        shown[f"p ({name})"] = list(map(p_value, p[:, place]))
    title = "Goodness of fit"
    return Table(pd.DataFrame(frame), title=title, shown=pd.DataFrame(shown), notes=notes)


def _cells(fit: Fit, matrix: Matrix, gate: int) -> tuple[Array, Array]:
    """Observed and expected numbers continuing and stopping, for each pattern at a gate.

    They are empty when one covariate alone makes too many patterns.
    """
    problem, equations = fit._problem, fit.specification.equations
    sample, design = problem.sample, problem.design
    rows = np.flatnonzero(sample.stage > 2 * gate)
    terms = {design.term_of[column] for column in np.flatnonzero(problem.layout.present[gate])}
    keys = []
    for factor in sorted({key for term in terms - {-1} for key in design.terms[term].key}):
        keys += list(np.atleast_2d(matrix.values[factor])[:, rows])
        if 10 * len(pd.unique(keys[-1])) > sample.at_risk[gate]:
            return np.zeros(0), np.zeros(0)
    pattern, example = patterns(keys, len(rows))
    stopped, people = sample.stage[rows] == 2 * gate + 1, sample.people[rows]
    seen = np.array([np.bincount(pattern, people * did) for did in (~stopped, stopped)])
    eta = equations.linear(matrix(rows[example]))[gate]
    return seen, seen.sum(axis=0) * np.array([equations.probs(eta, kind) for kind in DOING])


def observed_expected(fit: Fit, by: str | None = None) -> Table:
    """How many people stopped at each gate, against the number expected among those at risk.

    `by` splits the table by a covariate: by its values, or into fifths if there are many.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.observed_expected(f, by="conc").to_frame()["expected"].round(1).tolist()[:5]
    [11.1, 13.3, 24.8, 48.1, 138.7]
    """
    problem = check_fit(fit)
    sample, stopping = problem.sample, _stop_probs(fit, problem.sample)
    group, names = np.zeros(len(sample), int), ["everyone"]
    if by is not None:
        group, names = _groups(problem.design.variable(by).name, sample)
    mass, rows = sample.shares * fit.n, []
    for gate, chance in enumerate(stopping):
        at_risk, stopped = sample.stage > 2 * gate, sample.stage == 2 * gate + 1
        amounts = (at_risk, stopped, np.where(at_risk, chance, 0))
        sums = [np.bincount(group, mass * amount, len(names)) for amount in amounts]
        rows += [(name, gate + 1, *row) for name, *row in zip(names, *sums, strict=True) if row[0]]
    frame = pd.DataFrame(rows, columns=["term", "gate", "at_risk", "observed", "expected"])
    weighted = sample.weights is not None
    shown = {"Group": frame["term"], "At risk": _fixed(frame["at_risk"], int(weighted))}
    shown["Stopped"] = _fixed(frame["observed"], int(weighted))
    shown["Expected"] = _fixed(frame["expected"], 1)
    return Table(
        frame,
        title="Observed and expected numbers stopping",
        shown=pd.DataFrame(shown),
        sections=[gate_label(fit.levels, gate, "stop") for gate in frame["gate"]],
        notes=["Numbers are weighted, with weights scaled to average 1."] * weighted,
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
    rows = check_fit(fit).rows
    if fit.n > 50_000_000:
        raise CrmError("Residuals are one per person, up to 50 million. Use observed_expected.")
    equations, matrix = fit.specification.equations, fit._problem.matrix(rows)
    reach = point_probs(equations, matrix, "reach")
    people = np.repeat(np.arange(len(rows)), rows.people.astype(int))
    level, stopped = np.divmod(rows.stage[people], 2)
    upper = reach[level, people]
    lower = np.where(stopped, reach[level + stopped, people], 0)
    beyond = lower + (upper - lower) * generator(rng).random(len(people))
    return pd.Series(-special.ndtri(beyond), rows.index[people], name="residual")


def calibration_plot(fit: Fit, bins: int = 10, ax: Any = None) -> Any:
    """For each gate, the observed share against the predicted one, in bins of equal size.

    The bars are 95% Wilson intervals, which allow for weights but not for clusters.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> len(crm.calibration_plot(f))
    2
    """
    sample, points = check_fit(fit).sample, []
    if not isinstance(bins, int) or bins < 1:
        raise CrmError(f"bins is a whole number from 1; got {bins!r}.")
    if len(fit.levels) > MOST_PANELS + 1:
        raise CrmError(f"A calibration plot takes {MOST_PANELS} gates. Use observed_expected.")
    shares, stop = sample.shares, fit.event == "stop"
    for gate, stopping in enumerate(_stop_probs(fit, sample)):
        rows = np.flatnonzero((sample.stage > 2 * gate) & (shares > 0))
        chance, mass = stopping[rows] if stop else 1 - stopping[rows], shares[rows]
        happened = (sample.stage[rows] == 2 * gate + 1) == stop
        group = _quantile_bins(chance, mass, bins)
        amounts = (1, chance, happened, mass / sample.people[rows])
        size, predicted, observed, squares = (np.bincount(group, mass * a) for a in amounts)
        share, pull = observed / size, special.ndtri(0.975) ** 2 * squares / size**2
        half = np.sqrt(pull * (share * (1 - share) + pull / 4))
        limits = [(share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1)]
        points.append(np.array([predicted / size, share, *limits]))
    titles = [gate_label(fit.levels, gate, fit.event) for gate in range(1, len(fit.levels))]
    return plots.calibration(titles, DOING[fit.event], points, ax)


def _stop_probs(fit: Fit, sample: Sample) -> Array:
    return point_probs(fit.specification.equations, fit._problem.matrix(sample), "stop")


def _quantile_bins(values: Array, mass: Array, bins: int) -> Any:
    """Bins of about equal mass, numbered from 0, that never split equal values."""
    _, place = np.unique(values, return_inverse=True)
    amounts = np.bincount(place, mass) / mass.sum()
    middle = 1 - tail_sums(amounts) + amounts / 2
    group = (middle * bins).clip(0, bins - 1).astype(int)
    # Ties can squeeze a sliver between two large bins; it joins the bin before.
    large = np.bincount(group, amounts) >= 0.5 / bins
    return np.maximum(np.cumsum(large) - 1, 0)[group][place]


def _groups(name: str, sample: Sample) -> tuple[Any, list[str]]:
    values = sample.data[name]
    group, example = patterns([values], len(sample))
    if isinstance(values, pd.Categorical) or len(example) <= 12:
        return group, [values_phrase({name: plain(values[row])}) for row in example]
    group = _quantile_bins(values, sample.shares, 5)
    ranges = pd.Series(values).groupby(group).agg(["min", "max"]).to_numpy(float)
    return group, [f"{name} from {low:.4g} to {high:.4g}" for low, high in ranges]


def _fixed(values: Any, decimals: int) -> list[str]:
    return ["" if np.isnan(value) else f"{value:,.{decimals}f}" for value in values]
