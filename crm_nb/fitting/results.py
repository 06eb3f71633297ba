"""A fitted model: a Model, with its data and its uncertainty."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, tail_sums
from crm_nb.core.parallel import total
from crm_nb.errors import CrmError, unknown
from crm_nb.fitting.coefficients import cell_lengths, coefficient_table, find_columns
from crm_nb.fitting.group_sd import SD_METHOD, ZERO_SD, group_intercepts, sd_numbers, sd_table
from crm_nb.fitting.solution import Solution
from crm_nb.fitting.summary import fit_notes
from crm_nb.gates.gates import Gates
from crm_nb.levels import DOING, Event, Levels, values_phrase
from crm_nb.model.estimates import Estimates
from crm_nb.model.model import Model
from crm_nb.model.probabilities import plot_along
from crm_nb.model.ratios import ratio_table


class Fit:
    """What `crm.fit` returns. It displays itself as its summary.

    `coef` and `se` are columns x gates; `params` and `vcov` cover the free parameters. `n` counts
    people. `loglik` has no multinomial constant, so grouped and individual rows agree. `aic` and
    `bic` are NaN under design-based errors, where they would mislead.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> f.params.index.tolist()
    ['Intercept @ gate 1', 'conc @ gate 1', 'Intercept @ gate 2', 'conc @ gate 2']
    >>> round(f.loglik, 2), round(f.aic, 2), round(f.bic, 2)
    (-730.39, 1468.77, 1489.85)
    """

    def __init__(self, solution: Solution) -> None:
        self.solution, self.specification = solution, solution.specification

    @property
    def model(self) -> Model:
        return Model.from_specification(self.specification)

    @property
    def levels(self) -> Levels:
        return self.specification.levels

    @property
    def event(self) -> Event:
        return self.specification.event

    @property
    def coef(self) -> pd.DataFrame:
        return self.specification.coef()

    @property
    def se(self) -> pd.DataFrame:
        lengths = partial(cell_lengths, self.specification.parameters)
        return self.specification.by_gate(self.solution.variance.standard_errors(lengths)[0])

    @property
    def params(self) -> pd.Series:
        return pd.Series(self.specification.params.copy(), self.specification.names(), copy=False)

    @property
    def vcov(self) -> pd.DataFrame:
        variance = self.solution.variance
        root = variance.root
        if variance.undecided is not None:
            root = np.where(np.isnan(variance.standard_errors()[0])[:, None], np.nan, root)
        root = root[: len(self.specification.params)]
        return pd.DataFrame(root @ root.T, self.specification.names(), self.specification.names())

    @property
    def sd(self) -> float | None:
        """Of the random intercept, estimated or given. None if there is no such intercept."""
        return self.solution.sd

    @property
    def n(self) -> int:
        return round(self.solution.problem.sample.people)

    @property
    def loglik(self) -> float:
        return self.solution.loglik

    @property
    def aic(self) -> float:
        return self._criterion(2)

    @property
    def bic(self) -> float:
        if self.solution.problem.sample.account.repeats_people:
            return np.nan
        return self._criterion(float(np.log(self.n)))

    def summary(self, confidence: float = 0.95) -> Estimates:
        """Coefficients by gate, with who was fitted, who was dropped, and how well it fits.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> "1,435 people" in repr(f.summary())
        True
        """
        problem = self.solution.problem
        title = f"Continuation-ratio model for {DOING[self.event]}: {problem.formula.text}"
        notes = fit_notes(problem, self.loglik, self.aic, self.bic)
        if not problem.estimates_sd:
            return coefficient_table(self.solution, title, notes, confidence)
        sd = sd_numbers(self.solution, confidence)
        notes += [ZERO_SD] * (self.sd == 0) + [SD_METHOD]
        return coefficient_table(self.solution, title, notes, confidence, sd=sd)

    def sd_interval(self, confidence: float = 0.95) -> Estimates:
        """The SD of (1 | group), with its profile-likelihood interval and its test against 0.

        >>> import crm_nb as crm
        >>> d = {"ward": list("abcd"), "low": [9, 2, 5, 14], "high": [3, 11, 6, 1]}
        >>> f = crm.fit("low + high ~ (1 | ward)", d, event="continue")
        >>> f.sd_interval().to_frame()[["estimate", "lower", "upper"]].round(1).to_numpy().tolist()
        [[1.5, 0.6, 4.2]]
        """
        return sd_table(self.solution, confidence)

    def group_intercepts(self, confidence: float = 0.95) -> Estimates:
        """The predicted intercept of each group in (1 | group). Add `.plot()` to see them in order.

        >>> import crm_nb as crm
        >>> d = {"ward": list("abcd"), "low": [9, 2, 5, 14], "high": [3, 11, 6, 1]}
        >>> f = crm.fit("low + high ~ (1 | ward)", d, event="continue")
        >>> f.group_intercepts().to_frame()["estimate"].round(1).tolist()
        [-0.6, 1.8, 0.5, -1.7]
        """
        return group_intercepts(self.solution, confidence)

    def confint(
        self, method: str = "wald", confidence: float = 0.95, terms: Iterable[str] | None = None
    ) -> Estimates:
        """Intervals by "wald" or by "profile" likelihood, for all coefficients or some `terms`.

        Profiles are penalised after `firth=True`. Under design-based errors they are not valid,
        so the intervals are Wald's and say so.

        >>> import crm_nb as crm
        >>> f = crm.fit("normal + mild + severe ~ years", crm.datasets.load("miners"), event="stop")
        >>> f.confint("profile", terms=["years"]).to_frame()["upper"].round(3).tolist()
        [-0.073, 0.01]
        """
        if method not in ("wald", "profile"):
            raise unknown("method", method, ("wald", "profile"))
        solution, problem = self.solution, self.solution.problem
        columns = None if terms is None else find_columns(problem, terms)
        if method == "profile" and problem.sample.survey is None:
            kind = "Penalised profile" if problem.settings.firth else "Profile"
            title = f"{kind}-likelihood intervals"
            return coefficient_table(solution, title, [], confidence, columns, profile=True)
        why = "These are Wald intervals: a profile likelihood is not valid for this design."
        notes = [why] if method == "profile" else []
        return coefficient_table(solution, "Wald intervals", notes, confidence, columns)

    def predict(self, data: Any = None, kind: str = "category") -> pd.DataFrame:
        """As `Model.predict`. Without data, it covers the rows that were fitted.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> f.predict({"conc": [250]}).round(3).to_numpy().tolist()
        [[0.161, 0.172, 0.667]]
        """
        rows = self.solution.problem.sample.frame() if data is None else data
        return self.model.predict(rows, kind)

    def at(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Gates:
        """The gates at these values, averaged over the fitted people for whatever is not named.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> f.at(conc=250).category_probs.round(3).tolist()
        [0.161, 0.172, 0.667]
        """
        spec, problem = self.specification, self.solution.problem
        given = spec.design.check(values) | spec.design.check(named)
        if len(given) == len(spec.design.variables):
            return self.model.at(given)
        matrix, weights = problem.matrix(problem.people_with(given)), problem.sample.person_weights

        def work(part: slice) -> list[Array]:
            return [spec.equations.chain(matrix, part).probs("category") @ weights[part]]

        (category,) = total(work, spec.equations.parts(matrix.rows))
        reach, title = tail_sums(category), "averaged over the fitted people"
        title += "" if spec.sd is None else " and the random intercept"
        if changing := [name for name in problem.sample.changing if name not in given]:
            title += f", each with their first value of {' and '.join(changing)}"
        title = f"{values_phrase(given)}, {title}" if given else title[0].upper() + title[1:]
        with np.errstate(invalid="ignore"):
            return Gates(reach[1:] / reach[:-1], category[:-1] / reach[:-1], self.levels, title)

    def odds_ratios(
        self,
        contrast: Mapping[str, Any] | None = None,
        at: Mapping[str, Any] | None = None,
        confidence: float = 0.95,
    ) -> Estimates:
        """As `Model.odds_ratios`, with intervals. Add `.plot()` for a forest plot.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> f.odds_ratios({"conc": 100}).to_frame()["estimate"].round(2).tolist()
        [1.89, 5.68]
        """
        variance = self.solution.variance
        return ratio_table("odds", self.specification, variance, contrast, at, confidence)

    def hazard_ratios(
        self,
        contrast: Mapping[str, Any] | None = None,
        at: Mapping[str, Any] | None = None,
        confidence: float = 0.95,
    ) -> Estimates:
        """As `odds_ratios`, for the cloglog link on stopping.

        >>> import crm_nb as crm
        >>> mice = crm.datasets.load("mice")
        >>> f = crm.fit("dead + malformed + normal ~ conc", mice, event="stop", link="cloglog")
        >>> f.hazard_ratios({"conc": 100}).to_frame()["gate"].tolist()
        [1, 2]
        """
        return ratio_table(
            "hazard", self.specification, self.solution.variance, contrast, at, confidence
        )

    def plot(
        self,
        variable: str,
        values: Iterable[Any] | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        kind: str | None = None,
        confidence: float = 0.95,
        ax: Any = None,
    ) -> Any:
        """As `Model.plot`, with confidence bands.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> len(f.plot("conc", kind="category").collections)
        3
        """
        return plot_along(
            self.specification, self.solution.variance, variable, values, at, kind, confidence, ax
        )

    def _criterion(self, penalty: float) -> float:
        problem = self.solution.problem
        return np.nan if problem.sample.survey else penalty * problem.size - 2 * self.loglik

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _repr_latex_(self) -> str:
        return self.summary()._repr_latex_()


def solution_of(fit: object) -> Solution:
    if not isinstance(fit, Fit):
        raise CrmError(f"This needs the result of crm.fit(...); got a {type(fit).__name__}.")
    return fit.solution
