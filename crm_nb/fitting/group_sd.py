"""An estimated SD with its interval and test, and each group's predicted intercept."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crm_nb.core.variance import Variance
from crm_nb.display.charts import Chart, Series, labelled
from crm_nb.display.painting import draw
from crm_nb.errors import CrmError
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.solution import Solution, solving
from crm_nb.levels import DOING
from crm_nb.model.estimates import Columns, Estimates, check_confidence, intervals

MOST_NAMED = 30  # groups in a plot
SD_METHOD = (
    "The SD's interval is from the profile likelihood. Its p is that of a likelihood-ratio test "
    "against 0, halved because an SD cannot be lower."
)
ZERO_SD = "The SD is 0: the groups differ no more than chance would make them."


class GroupIntercepts(Estimates):
    """Each group's predicted intercept. `plot()` draws them from the lowest to the highest."""

    def plot(self, ax: Any = None, label: str | None = None) -> Any:
        """Returns the axes.

        >>> import crm_nb as crm
        >>> d = {"ward": list("abcd"), "low": [9, 2, 5, 14], "high": [3, 11, 6, 1]}
        >>> f = crm.fit("low + high ~ (1 | ward)", d, event="continue")
        >>> [label.get_text() for label in f.group_intercepts().plot().get_yticklabels()]
        ['d', 'a', 'c', 'b']
        """
        order = np.argsort(self.limits[0], kind="stable")
        values, names = (
            self.limits[:, order],
            [str(name) for name in self.frame["group"].iloc[order]],
        )
        if len(order) <= MOST_NAMED:
            chart = Chart(self.caption, [Series("", names, values)], "forest", "plain", "Intercept")
        else:
            ranked = [Series("", np.arange(len(order)) + 1, values)]
            chart = Chart(
                self.caption, ranked, "numbers", "plain", "Rank of the group", "Intercept"
            )
        return draw([labelled(chart, label)], ax)


def boundary_p_value(statistic: float, df: int) -> float:
    """Where one restriction sets an SD to 0: half chi-squared on df, and half on df - 1."""
    if statistic <= 0:
        return 1.0
    return float(special.chdtrc(df, statistic) + (df > 1 and special.chdtrc(df - 1, statistic))) / 2


def sd_numbers(solution: Solution, confidence: float) -> Columns:
    """At 0 the SD has no standard error."""
    best, variance, at_zero = solution.optimum, solution.variance, solution.plain_loglik
    sd, (lower, upper) = best.params[-1], solution.sd_limits(check_confidence(confidence))
    statistic = 2 * (best.value - at_zero)
    numbers = {"estimate": sd, "se": variance.errors().se[-1] if sd else np.nan}
    numbers |= {"lower": lower, "upper": upper}
    numbers |= {"statistic": statistic, "p_value": boundary_p_value(statistic, 1)}
    return {name: np.array([value]) for name, value in numbers.items()}


def sd_table(solution: Solution, confidence: float) -> Estimates:
    group = _group_name(solution.problem)
    return Estimates(
        pd.DataFrame({"term": [group], **sd_numbers(solution, confidence)}),
        title="Standard deviation of the random intercept",
        heading="SD",
        words={"Between groups of": [group]},
        confidence=confidence,
        notes=[SD_METHOD],
    )


def group_intercepts(solution: Solution, confidence: float) -> GroupIntercepts:
    problem, group = solution.problem, _group_name(solution.problem)
    assert problem.settings.intercept is not None and problem.sample.group is not None
    labels, people = problem.settings.intercept.labels, problem.group_sizes
    with solving():
        likelihood, params = problem.likelihood(), solution.optimum.params
        mean, se = problem.settled(lambda finer: finer.integrated(likelihood).moments(params))
    used = np.flatnonzero(np.bincount(problem.sample.group, problem.sample.counts))
    used = used[np.argsort(pd.Categorical(labels[used]).codes, kind="stable")]
    mean, se = problem.coordinates.sign * mean[used] + 0.0, se[used]
    numbers = intervals(Variance(se[:, None]), mean, confidence)
    frame = pd.DataFrame({"group": labels[used], "people": people[used].round().astype(int)})
    frame = frame.assign(**{name: numbers[name] for name in ("estimate", "se", "lower", "upper")})
    return GroupIntercepts(
        frame,
        title=f"Predicted intercept for {DOING[problem.settings.event]}, by {group}",
        heading="Intercept",
        words={group: frame["group"].astype(str), "Size": frame["people"]},
        confidence=confidence,
        notes=[
            "Each is the mean of the group's intercept given its outcomes, which pulls small "
            "groups towards 0. It adds to the linear predictor at every gate. Intervals take the "
            "coefficients and the SD as known."
        ],
    )


def _group_name(problem: Problem) -> str:
    if problem.formula.group is None:
        raise CrmError(
            "This needs an estimated random intercept. Add one to the formula, as in "
            "y ~ x + (1 | group)."
        )
    return problem.formula.group
