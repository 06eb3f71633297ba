"""Time to an event: speed against other packages, memory, and the coverage of intervals.

python benchmarks/survival.py [--only speed|memory|coverage] [--runs 3] [--samples 2000]

The peers get sparse person-period rows that are already built, so reshaping is not in their time.
Everyone returns estimates and standard errors.
Exits with an error unless every interval covers 93-97% of the time.
"""

import argparse
import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse, special

import crm_nb as crm

PEOPLE, COVARIATES, PERIODS = 100_000, 10, 60
LATE = 0.5  # the share who enter after the first period
HAZARD = {"logit": special.expit, "cloglog": lambda eta: -np.expm1(-np.exp(eta))}


def cohort(people, periods, link="logit", seed=0):
    """Half enter late, some leave early, and about half have the event."""
    rng = np.random.default_rng(seed)
    x = 0.9 * rng.normal(size=(people, COVARIATES)) + 0.4 * rng.normal(size=(people, 1))
    score = x @ rng.normal(0, 0.5 / COVARIATES**0.5, COVARIATES)
    start = np.where(rng.random(people) < LATE, rng.integers(periods // 2, size=people), 0)
    stop = np.minimum(start + 1 + rng.integers(2 * periods, size=people), periods)
    event = np.zeros(people, bool)
    for period in range(1, periods + 1):
        hazard = HAZARD[link](np.log(1.2 / periods) + 0.3 * np.sin(6 * period / periods) + score)
        now = (start < period) & (period <= stop) & (rng.random(people) < hazard)
        stop[now], event[now] = period, True
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(COVARIATES)])
    return data.assign(start=start, stop=stop, event=event)


def ours(data, link):
    formula = "Surv(start, stop, event) ~ " + " + ".join(data.filter(like="x"))
    fit = crm.fit(formula, data, event="stop", link=link, common=True)
    return fit.params.to_numpy()[-COVARIATES:], fit.se[1].to_numpy()[1:]


def person_periods(data):
    """Each row's period from 0, its covariates, and whether the event happened in it."""
    start, stop = data["start"].to_numpy(), data["stop"].to_numpy()
    person = np.repeat(np.arange(len(data)), stop - start)
    period = np.arange(len(person)) - (np.cumsum(stop - start) - stop)[person]
    happened = data["event"].to_numpy()[person] & (period + 1 == stop[person])
    return period, data.filter(like="x").to_numpy()[person], happened.astype(float)


def scikit_learn(x, y):
    from sklearn.linear_model import LogisticRegression

    # At its default tolerance it stops half a standard error short.
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", fit_intercept=False, tol=1e-5)
    model.fit(x, y)
    p = model.predict_proba(x)[:, 1]
    information = (x.T @ x.multiply((p * (1 - p))[:, None]).tocsr()).toarray()
    se = np.sqrt(np.linalg.inv(information).diagonal())
    return model.coef_[0][-COVARIATES:], se[-COVARIATES:]


def glum_fit(x, y, link):
    """glum holds a categorical column as a sparse block, beside dense ones."""
    import glum

    model = glum.GeneralizedLinearRegressor(family="binomial", link=link, alpha=0, drop_first=True)
    with warnings.catch_warnings(action="ignore"):
        model.fit(x, y)
        covariance = model.covariance_matrix(x, y, robust=False, dispersion=1)
    return model.coef_[-COVARIATES:], np.sqrt(covariance.diagonal())[-COVARIATES:]


def speed(options):
    from fits import race  # it imports the peers, which the other parts do not need

    print("| work | crm_nb | against the fastest peer | peers |\n|---|---|---|---|")
    for link in HAZARD:
        data = cohort(PEOPLE, PERIODS, link)
        period, x, y = person_periods(data)
        frame = pd.DataFrame(x).add_prefix("x")
        frame.insert(0, "period", pd.Categorical(period))
        jobs = {"crm_nb": partial(ours, data, link), "glum": partial(glum_fit, frame, y, link)}
        if link == "logit":
            dummies = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), period)))
            long = sparse.hstack([dummies, sparse.csr_array(x)], "csr")
            jobs["scikit-learn"] = partial(scikit_learn, long, y)
        title = f"{PEOPLE:,} x {COVARIATES} x {PERIODS}, {link} ({len(y):,} person-periods)"
        race(title, jobs, options.runs)
    return True


def memory(options):
    print("| periods | person-periods | peak memory of the fit |\n|---|---|---|")
    ours(cohort(1_000, 6), "logit")  # imports are no part of it
    for periods in (15, 60, 240, 480):
        data = cohort(PEOPLE, periods)
        tracemalloc.start()
        ours(data, "logit")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        cells = (data["stop"] - data["start"]).sum()
        print(f"| {periods} | {cells:,} | {peak / 1e6:.1f} MB |", flush=True)
    return True


# The simulation's truth: a cloglog hazard, whose intercept is a straight line in log(period).
WEEKS, SAMPLE = 12, 1_000
INTERCEPTS = -2.6 + 0.3 * np.log(np.arange(1, WEEKS + 1))
SLOPES = {"x": 0.5, "treated": -0.6}
PROFILE = {"x": [0.5], "treated": [0]}


def true_survival(treated):
    """Past each week, for x = 0.5 and these weeks' values of `treated`."""
    return np.exp(-np.cumsum(np.exp(INTERCEPTS + SLOPES["x"] * 0.5 + SLOPES["treated"] * treated)))


def histories(rng, late, changing):
    """A row for each person and week seen. Whoever has the event before entering is never seen."""
    x, week = rng.normal(size=(SAMPLE, 1)), np.arange(1, WEEKS + 1)
    treated = rng.random((SAMPLE, 1)) < 0.4
    if changing:  # those at higher risk switch more often
        switches = rng.random((SAMPLE, WEEKS)) < 0.3 * special.expit(x)
        treated = (treated + np.cumsum(switches, axis=1)) % 2
    eta = INTERCEPTS + SLOPES["x"] * x + SLOPES["treated"] * treated
    event = rng.random((SAMPLE, WEEKS)) < HAZARD["cloglog"](eta)
    entry = late * (rng.random((SAMPLE, 1)) < LATE) * rng.integers(WEEKS // 2, size=(SAMPLE, 1))
    leaving = entry + 1 + rng.integers(3 * WEEKS, size=(SAMPLE, 1))
    seen = (entry < week) & (week <= leaving) & (np.cumsum(event, axis=1) - event == 0)
    columns = {"person": np.arange(SAMPLE)[:, None], "start": week - 1, "stop": week}
    columns |= {"event": event, "x": x, "treated": treated * 1}
    return pd.DataFrame({k: np.broadcast_to(v, seen.shape)[seen] for k, v in columns.items()})


def covered(data, **options):
    formula = "Surv(start, stop, event) ~ x + treated"
    fit = crm.fit(formula, data, event="stop", link="cloglog", common=True, id="person", **options)
    survival, treated_later = true_survival(0), true_survival(np.arange(WEEKS) >= WEEKS // 2)
    path = {"stop": [WEEKS // 2, WEEKS], "x": 0.5, "treated": [0, 1]}
    pairs = {
        "slopes": (fit.confint(terms=list(SLOPES)).to_frame()[:2], list(SLOPES.values())),
        "survival": (crm.predictions(fit, PROFILE, "reach").to_frame()[1:], survival),
        "along a path": (
            crm.predictions(fit, kind="reach", path=path).to_frame()[1:],
            treated_later,
        ),
        "restricted mean": (crm.mean_time(fit, PROFILE).to_frame(), 1 + survival[:-1].sum()),
    }
    return {
        name: ((frame["lower"] <= truth) & (truth <= frame["upper"])).to_numpy()
        for name, (frame, truth) in pairs.items()
    }


def coverage(options):
    smooth = {"trend": {"Intercept": "log(gate)"}}
    designs = {
        "late entry": (True, False, {}),
        "a covariate that changes": (False, True, {}),
        "both, with a smooth baseline": (True, True, smooth),
        "both, with robust errors": (True, True, {"robust": True}),
    }
    held = True
    for seed, (title, (late, changing, settings)) in enumerate(designs.items()):
        rng = np.random.default_rng(seed)
        hits = [covered(histories(rng, late, changing), **settings) for _ in range(options.samples)]
        rates = {name: 100 * np.mean([hit[name] for hit in hits], axis=0) for name in hits[0]}
        if seed == 0:
            print(f"| sampling | {' | '.join(rates)} |\n|---|{'---|' * len(rates)}")
        held &= all(rate.min() >= 93 and rate.max() <= 97 for rate in rates.values())
        cells = " | ".join(f"{rate.min():.1f}-{rate.max():.1f}%" for rate in rates.values())
        print(f"| {title} | {cells} |", flush=True)
    return held


def main():
    parts = {"speed": speed, "memory": memory, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(parts))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--samples", type=int, default=2_000)
    options = parser.parse_args()
    held = [part(options) for name, part in parts.items() if options.only in (None, name)]
    return not all(held)


if __name__ == "__main__":
    sys.exit(main())
