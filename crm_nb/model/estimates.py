"""The one route from a covariance to intervals, and the one table that shows them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.algebra import Array
from crm_nb.display import plots
from crm_nb.display.table import Table
from crm_nb.display.text import p_value
from crm_nb.errors import CrmError, show

Scale = Literal["plain", "ratio", "probability"]
Columns = dict[str, Any]


def check_confidence(confidence: float) -> float:
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise CrmError(f"confidence is between 0 and 1, such as 0.95; got {show(confidence)}.")
    return confidence


@dataclass(frozen=True)
class Uncertainty:
    """The covariance is `root @ root.T`, and is never formed: years cubed would cancel in it."""

    root: Array
    df: float
    note: str

    def critical(self, confidence: float) -> float:
        tail = (1 + check_confidence(confidence)) / 2
        return float(special.ndtri(tail) if np.isinf(self.df) else special.stdtrit(self.df, tail))

    def se(self, jacobian: Array) -> Array:
        """The delta method."""
        return np.linalg.norm(jacobian @ self.root, axis=-1)

    def columns(
        self, value: Array, se: Array, confidence: float, scale: Scale = "plain"
    ) -> Columns:
        """Estimate, error and interval, with a test of no effect where that makes sense.

        A ratio comes as its logarithm. A probability's interval is made on the logit scale.
        """
        half = self.critical(confidence) * se
        with np.errstate(all="ignore"):
            if scale == "probability":
                factor = np.exp(np.minimum(half / np.maximum(value * (1 - value), 1e-300), 700))
                lower = value / (value + (1 - value) * factor)
                upper = value * factor / (value * factor + (1 - value))
                return {"estimate": value, "se": se, "lower": lower, "upper": upper}
            statistic, lower, upper = value / se, value - half, value + half
            if scale == "ratio":
                value, lower, upper = np.exp([value, lower, upper])
                se = value * se
        far = -np.abs(statistic)
        tail = special.ndtr(far) if np.isinf(self.df) else special.stdtr(self.df, far)
        interval = {"estimate": value, "se": se, "lower": lower, "upper": upper}
        return {**interval, "statistic": statistic, "p_value": 2 * tail}


class Estimates(Table):
    """Estimates with their intervals. `to_frame()` is tidy, and `plot()` draws them.

    `words` are the leading columns on display, `after` the last.
    `legend` gives each row's label and series in a plot.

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
        words: Columns,
        confidence: float,
        heading: str = "Estimate",
        scale: Scale = "plain",
        sections: Sequence[str] | None = None,
        notes: Iterable[str] = (),
        after: Columns | None = None,
        legend: tuple[Sequence[str], Sequence[str]] | None = None,
    ) -> None:
        super().__init__(frame, title=title, shown=self._display, sections=sections, notes=notes)
        self._words, self._after, self._legend = words, after or {}, legend
        self._heading, self._scale, self._percent = heading, scale, f"{100 * confidence:g}%"

    def plot(self, ax: Any = None) -> Any:
        """A forest plot of the estimates and intervals. Returns the axes.

        >>> import crm_nb as crm
        >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
        >>> f.odds_ratios({"conc": 100}).plot().get_xscale()
        'log'
        """
        if len(self._frame) > 300:
            raise CrmError("A forest plot takes at most 300 estimates. Choose fewer of them.")
        words = [", ".join(map(str, row)) for row in zip(*self._words.values(), strict=True)]
        rows, series = self._legend or (words, [""] * len(words))
        return plots.forest(self._caption, rows, series, self._limits, self._scale == "ratio", ax)

    @property
    def _limits(self) -> Array:
        return self._frame.filter(["estimate", "lower", "upper"]).to_numpy(float).T

    @property
    def _caption(self) -> str:
        return (
            f"{self.title}, with {self._percent} intervals" if "se" in self._frame else self.title
        )

    def _display(self) -> pd.DataFrame:
        headings = {"estimate": self._heading, "se": "SE"}
        headings |= {end: f"{self._percent} {end}" for end in ("lower", "upper")}
        if self._scale == "ratio":
            del headings["se"]
        frame = self._frame
        numbers = {text: frame[name].to_numpy() for name, text in headings.items() if name in frame}
        if "p_value" in frame:
            numbers["p"] = [p_value(p) for p in frame["p_value"]]
        return pd.DataFrame({**self._words, **numbers, **self._after})
