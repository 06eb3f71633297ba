"""How the slopes depend on an unobserved trait that makes later gates a more select group."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.display.charts import Chart, Series, labelled
from crm_nb.display.painting import draw
from crm_nb.display.progress import with_progress
from crm_nb.display.table import Table
from crm_nb.display.text import number
from crm_nb.errors import CrmError
from crm_nb.fitting.coefficients import find_columns
from crm_nb.fitting.intercepts import check_sd, read_intercept
from crm_nb.fitting.results import Fit, solution_of
from crm_nb.fitting.solution import solve_anew
from crm_nb.levels import COMMON_HEADING, DOING, event_sentence, gate_name
from crm_nb.model.estimates import check_confidence, confidence_phrase

USUAL_SDS = (0, 0.5, 1, 2)
MOST_SDS = 50
MOST_PANELS = 12
MOST_BANDS = 4  # more intervals than this in a panel would hide each other
_MEANING = (
    "Each column assumes a normal trait with that SD, which acts alike at all of a person's gates "
    "and is unrelated to the covariates at the start. Slopes are conditional on it. All of them "
    "grow with the SD, so compare gates within a column."
)


class Sensitivity(Table):
    """The frame has a row for each SD, gate and slope. `fits` has the Fit for each SD."""

    def __init__(self, fits: Mapping[float, Fit], terms: list[str], confidence: float) -> None:
        self.fits, self._confidence = dict(fits), confidence
        some = next(iter(fits.values()))
        frames = {sd: fit.confint("wald", confidence, terms).frame for sd, fit in fits.items()}
        frame = pd.concat(frames, names=["sd"]).reset_index("sd").reset_index(drop=True)
        spec, self._event = some.specification, some.event
        common = np.array(spec.design.columns)[spec.parameters.common]
        shared = frame["term"].isin(common)
        names = frame["gate"].map(lambda gate: gate_name(some.levels, gate))
        once = frame.assign(name=names.mask(shared, COMMON_HEADING))
        once = once.drop_duplicates(["sd", "term", "name"])
        self._slopes = {term: once[once["term"] == term] for term in terms}
        rows = pd.concat(self._slopes.values())
        shown = {"Gate": rows["name"][rows["sd"] == rows["sd"].iloc[0]].tolist()}
        for sd, column in rows.groupby("sd"):
            pairs = zip(column["estimate"], column["se"], strict=True)
            shown[f"SD {sd:g}"] = [_with_error(*pair) for pair in pairs]
        super().__init__(
            frame,
            title=f"Slopes for {DOING[some.event]}, by the assumed SD of an unobserved trait",
            shown=pd.DataFrame(shown),
            sections=column["term"].tolist(),
            notes=[
                event_sentence(some.event, spec.link.name),
                _MEANING,
                f"In brackets are standard errors. {some.solution.variance.note}",
            ],
        )

    def plot(self, ax: Any = None, label: str | None = None) -> Any:
        """A panel for each term, with a line for each gate. Returns the axes.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> len(crm.sensitivity(f).plot().collections)
        2
        """
        if len(self._slopes) > MOST_PANELS:
            raise CrmError(
                f"This plot takes at most {MOST_PANELS} slopes. Choose some with terms= in "
                "crm.sensitivity."
            )
        return draw([labelled(self._chart(term), label) for term in self._slopes], ax)

    def _chart(self, term: str) -> Chart:
        gates = self._slopes[term].groupby("name", sort=False)
        title, columns = f"Slope of {term}, conditional on the trait", ["estimate"]
        if len(gates) <= MOST_BANDS:
            title += f", with {confidence_phrase(self._confidence)} intervals"
            columns += ["lower", "upper"]
        style: Any = "line" if len(self.fits) > 1 else "points"
        lines = [Series(name, own["sd"], own[columns].to_numpy().T, style) for name, own in gates]
        labels = "Assumed SD of the unobserved trait", f"Slope for {DOING[self._event]}"
        return Chart(title, lines, "numbers", "plain", *labels)


def sensitivity(
    fit: Fit,
    sd: float | Iterable[float] = USUAL_SDS,
    *,
    terms: str | Iterable[str] | None = None,
    confidence: float = 0.95,
) -> Sensitivity:
    """Each gate's slopes, fitted again with `unobserved_sd=` at each of some values.

    Slopes that fade at later gates may only show who is left. If they fade under every plausible
    SD, a trait of this kind does not explain it. `terms` chooses some slopes. Add `.plot()`.

    >>> import crm_nb as crm
    >>> men = crm.datasets.load("nls_young_men")
    >>> f = crm.fit("attainment ~ father_years + black", men, event="continue")
    >>> table = crm.sensitivity(f, sd=[0, 2], terms="father_years").to_frame()
    >>> table.query("sd == 2")["estimate"].round(3).tolist()
    [0.393, 0.392, 0.309]
    """
    problem, confidence = solution_of(fit).problem, check_confidence(confidence)
    given = sd if isinstance(sd, Iterable) and not isinstance(sd, str) else [sd]
    values = sorted({check_sd(value, "sd=") for value in given})
    if not 0 < len(values) <= MOST_SDS:
        raise CrmError(f"sd= takes from 1 to {MOST_SDS} values, such as [0, 0.5, 1, 2].")
    if problem.formula.group is not None:
        raise CrmError(
            "sensitivity adds a random intercept for each person, and two are not supported. Fit "
            f"without (1 | {problem.formula.group}), using cluster= for the groups."
        )
    if problem.settings.firth:
        raise CrmError(
            "sensitivity adds a random intercept, which is not supported with Firth's penalty. "
            "Fit without firth=True."
        )
    names = problem.design.columns
    chosen = range(1, len(names)) if terms is None else sorted({*find_columns(problem, terms)})
    if not chosen:
        raise CrmError(
            "There is no slope to follow. Name a covariate in the formula and in terms=."
        )
    fits = {}
    for value in with_progress(values, "Fitting each SD"):
        intercept = read_intercept(problem.formula, problem.sample, value)
        settings = replace(problem.settings, intercept=intercept)
        fits[value] = Fit(solve_anew(replace(problem, settings=settings)))
    return Sensitivity(fits, [names[column] for column in chosen], confidence)


def _with_error(estimate: float, se: float) -> str:
    return number(estimate) if np.isnan(se) else f"{number(estimate)} ({number(se)})"
