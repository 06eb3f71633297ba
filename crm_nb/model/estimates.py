"""The one route from errors to intervals, and the one table that shows them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, Index
from crm_nb.core.variance import Errors, Variance
from crm_nb.display.charts import Chart, labelled
from crm_nb.display.painting import draw
from crm_nb.display.plots import forest_chart
from crm_nb.display.table import LEFTOVER
from crm_nb.display.text import NOISE, number, p_value
from crm_nb.errors import CrmError, show
from crm_nb.model.curves import Curves
from crm_nb.model.many_gates import GateTable

Scale = Literal["plain", "ratio", "probability", "amount"]
Columns = dict[str, Any]

MOST_IN_FOREST = 300


def check_confidence(confidence: float) -> float:
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise CrmError(f"confidence is between 0 and 1, such as 0.95; got {show(confidence)}.")
    return confidence


def confidence_phrase(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def intervals(
    variance: Variance,
    value: Array,
    confidence: float,
    scale: Scale = "plain",
    errors: Errors | None = None,
) -> Columns:
    """Estimate, error and interval, with a test of no effect where that makes sense.

    A ratio comes as its logarithm. A probability's interval is made on the logit scale. An
    amount has no test.
    """
    errors = variance.errors() if errors is None else errors
    se, half = errors.se, errors.half_width(check_confidence(confidence))
    with np.errstate(all="ignore"):
        if scale == "probability":
            # An average of ones, and its error, are 1 and 0 only up to rounding.
            value = np.minimum(value, 1)
            half = np.where((1 - value < NOISE) & (se < NOISE), 0, half)
            factor = np.exp(np.minimum(half / np.maximum(value * (1 - value), 1e-300), 700))
            lower = value / (value + (1 - value) * factor)
            upper = value * factor / (value * factor + (1 - value))
            return {"estimate": value, "se": se, "lower": lower, "upper": upper}
        test = {"statistic": value / se, "p_value": errors.p_value(value)}
        test = {} if scale == "amount" else test
        lower, upper = value - half, value + half
        if scale == "ratio":
            value, lower, upper = np.exp([value, lower, upper])
            se = value * se
    return {"estimate": value, "se": se, "lower": lower, "upper": upper, **test}


class Estimates(GateTable):
    """Estimates with their intervals. `to_frame()` is tidy, and `plot()` draws them.

    `displayed` has the numbers on display, if those are not the frame's rows. `words` are the
    leading columns, and `after` the last. `legend` has each row's label and series in a forest
    plot, which `curves` replaces. `gates` is as in a GateTable.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> list(f.confint().to_frame())
    ['term', 'gate', 'estimate', 'se', 'lower', 'upper', 'statistic', 'p_value']
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        *,
        title: str,
        words: Columns | Callable[[], Columns],
        confidence: float,
        heading: str = "Estimate",
        scale: Scale = "plain",
        sections: Sequence[str] | None = None,
        notes: Iterable[str] = (),
        after: Columns | None = None,
        legend: tuple[Sequence[str], Sequence[str]] | None = None,
        displayed: Columns | None = None,
        gates: Sequence[int] | Index = (),
        curves: Curves | None = None,
    ) -> None:
        super().__init__(
            frame, title=title, shown=self._display, sections=sections, notes=notes, gates=gates
        )
        self._words, self._after, self._legend = words, after or {}, legend
        self._heading, self._scale, self._percent = heading, scale, confidence_phrase(confidence)
        self._displayed, self._curves = displayed, curves

    def plot(self, ax: Any = None, label: str | None = None) -> Any:
        """A forest plot; or curves, for periods, a trend or many gates. Returns the axes.

        Plots can share an `ax`, and `label` then says which is which.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> f.odds_ratios({"conc": 100}).plot().get_xscale()
        'log'
        """
        if self._curves is None:
            charts = [self._forest()]
        else:
            together = ax is not None and np.size(ax) == 1
            charts = self._curves.charts(self.caption, self._heading, _limits(self.frame), together)
        return draw([labelled(chart, label) for chart in charts], ax)

    @property
    def words(self) -> Columns:
        return self._words() if callable(self._words) else self._words

    @property
    def limits(self) -> Array:
        """The displayed estimates, and then any lower and upper limits."""
        return _limits(self._displayed or self.frame)

    @property
    def caption(self) -> str:
        if "lower" not in self.frame:
            return self.title
        return f"{self.title}, with {self._percent} intervals"

    def _forest(self) -> Chart:
        if self.limits.shape[1] > MOST_IN_FOREST:
            raise CrmError(
                f"A forest plot takes at most {MOST_IN_FOREST} estimates. Choose fewer of them, or "
                "for predictions, average over people with by= or at={}."
            )
        words = [", ".join(map(str, row)) for row in zip(*self.words.values(), strict=True)]
        rows, series = self._legend or (words, [""] * len(words))
        chart = forest_chart(self.caption, rows, series, self.limits, self._scale == "ratio")
        return replace(chart, scale="amount") if self._scale == "amount" else chart

    def _display(self) -> pd.DataFrame:
        headings = {"estimate": self._heading, "se": "SE"}
        headings |= {end: f"{self._percent} {end}" for end in ("lower", "upper")}
        if self._scale == "ratio":
            del headings["se"]
        source = self._displayed or self.frame
        numbers = {text: np.asarray(source[key]) for key, text in headings.items() if key in source}
        if self._displayed and "se" in source:  # the table can judge noise only in its own frame
            noise = np.where(source["se"] > 0, LEFTOVER * np.minimum(source["se"], 1), NOISE)
            numbers = {text: _figures(values, noise) for text, values in numbers.items()}
        if "p_value" in source:
            numbers["p"] = np.array([p_value(p) for p in source["p_value"]], object)
        # By position, since a covariate may share its name with another column.
        names, columns = zip(
            *self.words.items(), *numbers.items(), *self._after.items(), strict=True
        )
        frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
        frame.columns = pd.Index(names, object)
        return frame


def _limits(numbers: Any) -> Array:
    return np.array([numbers[n] for n in ("estimate", "lower", "upper") if n in numbers], float)


def _figures(values: Array, noise: Array) -> Array:
    pairs = zip(values.tolist(), noise.tolist(), strict=True)
    return np.array(["" if np.isnan(x) else number(x, floor) for x, floor in pairs], object)
