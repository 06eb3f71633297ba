"""One of every kind of display, for the tests that print, save and compile them."""

import tempfile
from functools import cache

import numpy as np
import pandas as pd

import crm_nb as crm

PLAIN = ["primary", "secondary", "bachelor", "graduate"]
AWKWARD = [
    '[none] & "<5%" #1_a',
    "*$10k–$20k {net} ~x^2 \\input|`",
    "Łódź, Wałęsa «café» ≥ 65 -- it's c₁",
    "graduate or professional degree, including doctorates earned abroad and honorary ones",
]
LONG_NAME = "years_of_schooling_of_the_better_educated_parent_at_age_14"


def people(levels, x="x", size=1500):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({x: rng.normal(size=size), "group": rng.choice(levels[:3], size)})
    passed = rng.logistic(size=(size, len(levels) - 1)) < 1 + data[[x]].to_numpy() / 2
    data["y"] = pd.Categorical.from_codes(passed.cumprod(1).sum(1), levels, ordered=True)
    return data.assign(w=rng.uniform(1, 3, size), psu=rng.integers(40, size=size))


def class_marks(students):
    with tempfile.TemporaryDirectory() as folder:
        for number, student in enumerate(students[1:]):
            crm.worksheet("gates", student, save=f"{folder}/{number}.json").check(6, "1 2 3")
        return crm.mark(folder, students=students)


@cache
def tables(awkward):
    levels, x = (AWKWARD, LONG_NAME) if awkward else (PLAIN, "x")
    data = people(levels, x)
    small = crm.fit(f"y ~ {x}", data, event="continue")
    fit = crm.fit(f"y ~ {x} + group", data, event="continue", common=["group"])
    survey = crm.fit(f"y ~ {x} * group", data, event="continue", weights="w", cluster="psu")
    halves = {f"half {k}": 2.0 * (data.index % (k + 2) > 0) for k in range(6)}
    options = {"replicates": list(halves), "replicate_scale": 0.2, "weights": "w"}
    replicated = crm.fit(f"y ~ {x}", data.assign(**halves), event="continue", **options)
    counts = {"group": levels, "low": [9, 2, 5, 14], "high": [3, 11, 6, 1]}
    mixed = crm.fit("low + high ~ (1 | group)", counts, event="continue")
    marks = class_marks(levels)
    grouped = crm.fit("y ~ group", data, event="stop")
    return {
        "gates": crm.Gates.from_counts([4_000_000, 30, 0, 10], levels).table(),
        "model": fit.model.table(),
        "summary": fit.summary(),
        "survey summary": survey.summary(),
        "profile": small.confint("profile"),
        "odds ratios": fit.odds_ratios(),
        "predictions": crm.predictions(fit, data.head(3)),
        "marginal effects": crm.marginal_effects(fit),
        "decompose": crm.decompose(fit, x, values=[8, 12, 16, 19]),
        "bootstrap": crm.bootstrap(small, resamples=40, rng=1),
        "common slopes": crm.check_common_slopes(small),
        "terms": crm.check_terms(fit),
        "compare": crm.compare(small, fit),
        "goodness of fit": crm.goodness_of_fit(grouped),
        "observed and expected": crm.observed_expected(fit),
        "printed": crm.check_printed({levels[3]: ([1 / 3, 2 / 3], [1 / 3, "0.667"])}),
        "regression panels": crm.regression_table([small, fit, survey], stars=True),
        "regression columns": crm.regression_table(
            {levels[0]: small, levels[3]: fit}, gates="columns", ratios=True
        ),
        "predictions by": crm.predictions(fit, by="group"),
        "differences": crm.marginal_effects(fit, x, by="group", kind="continue").differences(),
        "replicates": crm.regression_table([small, replicated]),
        "random intercept": mixed.summary(),
        "its SD": mixed.sd_interval(),
        "group intercepts": mixed.group_intercepts(),
        "mixed regression": crm.regression_table(mixed, errors="interval"),
        "sensitivity": crm.sensitivity(small, sd=[0, 1, 2]),
        "marks": marks,
        "grades": marks.grades,
        "hand-ins": marks.problems,
        "progress": crm.worksheet("gates").progress(),
    }


@cache
def calculations(awkward):
    gates = crm.Gates.from_counts([40, 30, 20, 10], AWKWARD if awkward else PLAIN)
    many = crm.Gates.from_counts(range(1_000, 13_000, 1_000))
    return {
        "steps": gates.steps(),
        "steps to a level": gates.steps(gates.levels[2], event="stop"),
        "steps from logits": crm.Gates.from_logits([1, -2.5], event="stop").steps(),
        "many steps": many.steps(),
        "likelihood": gates.likelihood(),
        "large likelihood": many.likelihood(),
    }


@cache
def extremes():
    """Tables that are too long, too wide or too empty for a page."""
    rng = np.random.default_rng(0)
    words = "A sentence that says in words what the numbers in this row mean to a reader. "
    two_levels = pd.MultiIndex.from_product([AWKWARD, ["estimate", "standard error", "p"]])
    frames = {
        "long": pd.DataFrame({"row": range(1, 301), "value": rng.normal(size=300)}),
        "wide": pd.DataFrame(rng.normal(size=(3, 30)), AWKWARD[:3]).add_prefix("gate "),
        "two levels": pd.DataFrame(rng.normal(size=(4, 12)), AWKWARD, two_levels),
        "sentences": pd.DataFrame({"n": range(30), "why": words * 3, "how": words, "and": words}),
        "no spaces": pd.DataFrame({"W" * 90: ["M" * 150, "w"], "m" * 60: [1.5, -2.5]}),
        "no rows": pd.DataFrame({"a": [], "b": []}),
        "no columns": pd.DataFrame(),
    }
    made = {name: crm.Table(frame, title=name, notes=[words]) for name, frame in frames.items()}
    made["many gates"] = crm.fit("y ~ x", people(range(9), size=4000), event="stop").model.table()
    made["many sections"] = crm.Table(
        frames["long"], title=AWKWARD[3] * 3, sections=np.repeat([*AWKWARD, "e", "f"] * 10, 5)
    )
    return made


@cache
def survival_tables():
    rossi, formula = crm.datasets.load("rossi"), "Surv(start, stop, arrest) ~ fin + employed"
    options = {"event": "stop", "link": "cloglog", "common": True, "id": "man"}
    weeks = crm.fit(formula, rossi, **options)
    smooth = crm.fit(formula, rossi, trend={"Intercept": "gate", "fin": "log(gate)"}, **options)
    return {
        "weeks": weeks.summary(),
        "life table": weeks.at(fin=1, employed=0).table(),
        "trend": smooth.summary(),
        "hazard ratios": smooth.hazard_ratios(),
        "median time": crm.median_time(smooth, q=0.25),
        "mean time": crm.mean_time(smooth),
        "survival": crm.predictions(smooth, at={"employed": 0, "fin": [0, 1]}, kind="reach"),
        "path": crm.predictions(smooth, path=rossi[rossi["man"] == 2][["stop", "fin", "employed"]]),
        "survival regression": crm.regression_table([weeks, smooth]),
        "a column a week": crm.regression_table(weeks, gates="columns", terms=["Intercept"]),
    }


def every_table():
    awkward = {f"{name}, awkward": table for name, table in tables(True).items()}
    return tables(False) | survival_tables() | awkward | extremes()
