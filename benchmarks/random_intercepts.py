"""Random intercepts: speed against GPBoost, growth with size, and the coverage of intervals.

python benchmarks/random_intercepts.py [--only speed|growth|coverage] [--runs 3] [--samples 2000]

GPBoost gets binary rows that are already built, so reshaping is not in its time. It uses Laplace's
approximation. The first race is for estimates alone on its side; crm_nb always has errors too.
Exits with an error unless every interval covers 93-97% of the time.
"""

import argparse
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import samples

import crm_nb as crm

PEOPLE, COVARIATES, LEVELS, GROUPS, SD = 100_000, 10, 5, 2_000, 1.0


def grouped(people, groups, seed=0):
    rng = np.random.default_rng(seed)
    x = 0.9 * rng.normal(size=(people, COVARIATES)) + 0.4 * rng.normal(size=(people, 1))
    data = pd.DataFrame(x).add_prefix("x")
    slopes = {name: rng.normal(0, 0.8 / COVARIATES**0.5) for name in data}
    group = rng.permutation(people) % groups
    trait = data.assign(trait=rng.normal(size=groups)[group])
    y = samples.outcome(trait, {**slopes, "trait": SD}, LEVELS, "logit", rng)
    return data.assign(y=y, group=group)


def ours(data):
    fit = crm.fit(f"{samples.formula(data)} + (1 | group)", data, event="continue", common=True)
    return fit.params.to_numpy()[-COVARIATES:], fit.se[1].to_numpy()[1:]


def binary_rows(data):
    """For each person and gate faced: the design, whether they continued, and their group."""
    y = data["y"].to_numpy()
    person, gate = np.nonzero(y[:, None] >= np.arange(LEVELS - 1))
    x = np.hstack([np.eye(LEVELS - 1)[gate], data.filter(like="x").to_numpy()[person]])
    x[:, 0] = 1  # it asks for an overall intercept
    return x, (y[person] > gate).astype(float), data["group"].to_numpy()[person]


def gpboost_fit(x, y, group, known_errors=None):
    import gpboost

    model = gpboost.GPModel(group_data=group, likelihood="bernoulli_logit")
    model.fit(y, x)
    table = np.atleast_2d(model.get_coef(std_err=known_errors is None, format_pandas=False))
    return table[0, -COVARIATES:], table[1, -COVARIATES:] if known_errors is None else known_errors


def speed(options):
    from fits import race  # it imports the peers, which the other parts do not need

    print("| work | crm_nb | against the fastest peer | peers |\n|---|---|---|---|")
    data = grouped(PEOPLE, GROUPS)
    rows, size = binary_rows(data), f"{PEOPLE:,} x {COVARIATES} x {LEVELS} in {GROUPS:,} groups"
    for title, errors in {"without": ours(data)[1], "with": None}.items():
        jobs = {"crm_nb": partial(ours, data), "GPBoost": partial(gpboost_fit, *rows, errors)}
        race(f"{size}, the peer {title} errors", jobs, options.runs)
    return True


def growth(options):
    print("| people | groups | fit | per 100,000 people |\n|---|---|---|---|")
    sizes = [(PEOPLE // 10, GROUPS // 10), (PEOPLE, GROUPS), (10 * PEOPLE, 10 * GROUPS)]
    for people, groups in [*sizes, (PEOPLE, 20), (PEOPLE, PEOPLE // 20), (PEOPLE, PEOPLE // 2)]:
        data, times = grouped(people, groups), []
        for _ in range(options.runs):
            start = time.perf_counter()
            ours(data)
            times.append(time.perf_counter() - start)
        seconds = np.median(times)
        row = f"{people:,} | {groups:,} | {seconds:.3g} s | {seconds * PEOPLE / people:.3g} s"
        print(f"| {row} |", flush=True)
    return True


# The simulation's truth. `treated` is given to whole groups, and `x` differs inside them.
INTERCEPTS, SLOPES = [1.0, 0.3, -0.4], {"x": 0.5, "treated": -0.7}
TRUTH = {**SLOPES, "SD": SD}
DESIGNS = {2: 500, 50: 100}  # people in a group: groups


def study(rng, size, groups):
    """For the slopes and the SD: estimate, lower and upper limit."""
    group = np.repeat(np.arange(groups), size)
    data = pd.DataFrame({"x": rng.normal(size=len(group)), "treated": group % 2, "group": group})
    model = crm.Model(INTERCEPTS, {**SLOPES, "trait": SD}, event="continue")
    data["y"] = model.simulate(data.assign(trait=rng.normal(size=groups)[group]), rng)
    fit = crm.fit("y ~ x + treated + (1 | group)", data, event="continue", common=True)
    frames = [fit.confint(terms=list(SLOPES)).to_frame()[:2], fit.sd_interval().to_frame()]
    return pd.concat(frames)[["estimate", "lower", "upper"]].to_numpy().T


def coverage(options):
    truth, held = np.array(list(TRUTH.values())), True
    headings = " | ".join(f"{name} ({value:g}): mean, coverage" for name, value in TRUTH.items())
    print(f"| groups | {headings} |\n|---|{'---|' * len(TRUTH)}")
    for size, groups in DESIGNS.items():
        rng = np.random.default_rng(size)
        found = [study(rng, size, groups) for _ in range(options.samples)]
        estimate, lower, upper = np.moveaxis(found, 1, 0)
        rates = 100 * ((lower <= truth) & (truth <= upper)).mean(axis=0)
        held &= rates.min() >= 93 and rates.max() <= 97
        pairs = zip(estimate.mean(axis=0), rates, strict=True)
        cells = " | ".join(f"{mean:.3f}, {rate:.1f}%" for mean, rate in pairs)
        print(f"| {groups} of {size} | {cells} |", flush=True)
    return held


def main():
    parts = {"speed": speed, "growth": growth, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(parts))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--samples", type=int, default=2_000)
    options = parser.parse_args()
    held = [part(options) for name, part in parts.items() if options.only in (None, name)]
    return not all(held)


if __name__ == "__main__":
    sys.exit(main())
