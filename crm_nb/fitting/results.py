"""A fitted model: a Model, with its data and its uncertainty."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, tail_sums
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.newton import Optimum
from crm_nb.core.parallel import total
from crm_nb.errors import CrmError, unknown
from crm_nb.fitting.problem import Problem, solving
from crm_nb.fitting.summary import errors_note, fit_notes
from crm_nb.gates.gates import Gates
from crm_nb.levels import DOING, Event, Levels, event_sentence, values_phrase
from crm_nb.model.estimates import Estimates, Uncertainty
from crm_nb.model.model import Model
from crm_nb.model.probabilities import plot_along
from crm_nb.model.ratios import ratio_table
from crm_nb.model.specification import Specification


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

    def __init__(self, problem: Problem, optimum: Optimum, likelihood: Likelihood | None = None):
        """Given the likelihood, errors are worked out now; otherwise when first wanted."""
        self._problem, self._optimum = problem, optimum
        params, levels = problem.to_user(optimum.params), problem.sample.levels
        noise = problem.basis.noise
        self.specification = Specification(
            problem.design, problem.layout, params, problem.event, problem.link, levels, noise
        )
        if likelihood is not None:
            self._spread = problem.spread(optimum, likelihood)

    @cached_property
    def _spread(self) -> tuple[float, Array]:
        with solving():
            return self._problem.spread(self._optimum, None)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        problem = self._problem
        return Uncertainty(problem.to_user(self._spread[1]), problem.df, errors_note(problem))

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
        return self.specification.by_gate(self.specification.params)

    @property
    def se(self) -> pd.DataFrame:
        return self.specification.by_gate(np.linalg.norm(self._uncertainty.root, axis=1))

    @property
    def params(self) -> pd.Series:
        return pd.Series(self.specification.params.copy(), self.specification.names(), copy=False)

    @property
    def vcov(self) -> pd.DataFrame:
        root = self._uncertainty.root
        return pd.DataFrame(root @ root.T, self.specification.names(), self.specification.names())

    @property
    def n(self) -> int:
        return round(self._problem.sample.by_stage.sum())

    @property
    def loglik(self) -> float:
        return self._spread[0] if self._problem.firth else self._optimum.value

    @property
    def aic(self) -> float:
        return self._criterion(2)

    @property
    def bic(self) -> float:
        return self._criterion(float(np.log(self.n)))

    def summary(self, confidence: float = 0.95) -> Estimates:
        """Coefficients by gate, with who was fitted, who was dropped, and how well it fits.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> "1,435 people" in repr(f.summary())
        True
        """
        title = f"Continuation-ratio model for {DOING[self.event]}: {self._problem.formula.text}"
        notes = fit_notes(self._problem, self.loglik, self.aic, self.bic)
        return self._coefficients(title, notes, confidence)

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
        problem, columns = self._problem, None
        if terms is not None:
            names, columns = problem.design.columns, []
            for term in [terms] if isinstance(terms, str) else terms:
                found = [] if term in names else problem.formula.find_terms([term], "terms=")
                inside = np.isin(problem.design.term_of, found) | (np.array(names) == term)
                columns += np.flatnonzero(inside).tolist()
        if method == "profile" and not problem.design_based:
            title = f"{'Penalised profile' if problem.firth else 'Profile'}-likelihood intervals"
            return self._coefficients(title, [], confidence, columns, profile=True)
        why = "These are Wald intervals: a profile likelihood is not valid for this design."
        return self._coefficients("Wald intervals", [why] * (method != "wald"), confidence, columns)

    def predict(self, data: Any = None, kind: str = "category") -> pd.DataFrame:
        """As `Model.predict`. Without data, it covers the rows that were fitted.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> f.predict({"conc": [250]}).round(3).to_numpy().tolist()
        [[0.161, 0.172, 0.667]]
        """
        return self.model.predict(self._problem.rows.frame() if data is None else data, kind)

    def at(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Gates:
        """The gates at these values, averaged over the fitted people for whatever is not named.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> f.at(conc=250).category_probs.round(3).tolist()
        [0.161, 0.172, 0.667]
        """
        design, equations, sample = (
            self.specification.design,
            self.specification.equations,
            self._problem.sample,
        )
        given = design.check(values) | design.check(named)
        if len(given) == len(design.variables):
            return self.model.at(given)
        data = self._problem.people_with(given)
        matrix, shares = design.checked_matrix(data, len(sample)), sample.shares

        def work(part: slice) -> list[Array]:
            return [equations.probs(equations.linear(matrix(part)), "category") @ shares[part]]

        (category,) = total(work, equations.parts(len(sample)))
        reach, title = tail_sums(category), "averaged over the fitted people"
        title = f"{values_phrase(given)}, {title}" if given else title.capitalize()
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
        return ratio_table("odds", self.specification, self._uncertainty, contrast, at, confidence)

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
            "hazard", self.specification, self._uncertainty, contrast, at, confidence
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
            self.specification, self._uncertainty, variable, values, at, kind, confidence, ax
        )

    def _coefficients(
        self,
        title: str,
        notes: list[str],
        confidence: float,
        columns: list[int] | None = None,
        profile: bool = False,
    ) -> Estimates:
        spec, uncertainty = self.specification, self._uncertainty
        listing = spec.listing(columns)
        estimate = spec.params[listing.params]
        se = np.linalg.norm(uncertainty.root[listing.params], axis=1)
        numbers = uncertainty.columns(estimate, se, confidence)
        if profile:
            wanted, back = np.unique(listing.params, return_inverse=True)
            below, above = self._problem.profile(
                self._optimum, wanted, uncertainty.critical(confidence)
            )[:, back]
            numbers = {"estimate": estimate, "se": se}
            numbers |= {"lower": estimate - below, "upper": estimate + above}
        return Estimates(
            pd.DataFrame({**listing.keys, **numbers}),
            title=title,
            words={"Term": listing.labels},
            confidence=confidence,
            sections=listing.sections,
            legend=(listing.labels, listing.sections),
            notes=[event_sentence(self.event, spec.link.name), *notes, uncertainty.note],
        )

    def _criterion(self, penalty: float) -> float:
        size = self.specification.layout.size
        return np.nan if self._problem.design_based else penalty * size - 2 * self.loglik

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _repr_latex_(self) -> str:
        return self.summary()._repr_latex_()


def check_fit(fit: object) -> Problem:
    if not isinstance(fit, Fit):
        raise CrmError(f"This needs the result of crm.fit(...); got a {type(fit).__name__}.")
    return fit._problem
