"""How often 95% intervals and tests keep the truth, under several kinds of sampling.

python benchmarks/intervals.py [--samples 2000] [--only WORD]

Exits with an error unless every interval covers 93-98% of the time, give or take the simulation's
own error.
"""

import argparse
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

import crm_nb as crm

TRUTH = crm.Model([1.0, 0.3, -0.2], {"x": [0.7, 0.4, 0.2], "t": [-0.5, 0, 0.4]}, event="continue")
NO_EFFECTS = crm.Model([1.0, 0.3, -0.2], {"x": [0, 0, 0], "t": [0, 0, 0]}, event="continue")
NEW = pd.DataFrame({"x": [-1.0, 1.0], "t": [0, 1]})
PEOPLE = 1_500


def population(rng, truth, size=PEOPLE, cluster=None, shared=0.1, x_shared=0.0, t=None):
    """Clusters share part of each person's luck, which leaves the model true for every person."""

    def normal(share):
        own = rng.normal(size=size)
        if cluster is None:
            return own
        return share**0.5 * rng.normal(size=cluster.max() + 1)[cluster] + (1 - share) ** 0.5 * own

    data = pd.DataFrame(
        {"x": normal(x_shared), "t": rng.integers(2, size=size) if t is None else t}
    )
    beyond = truth.predict(data, "reach").to_numpy()[:, 1:]
    return data.assign(y=(ndtr(normal(shared))[:, None] < beyond).sum(axis=1), c=cluster)


def plain(rng, truth):
    return population(rng, truth), {}


def weighted(rng, truth):
    """Selection depends on the outcome, so an unweighted fit would be biased."""
    data = population(rng, truth, 3 * PEOPLE)
    chance = np.array([0.6, 0.3, 0.2, 0.3])[data["y"]] * np.where(data["t"], 1.2, 0.8)
    return data.assign(w=1 / chance)[rng.random(len(data)) < chance], {"weights": "w"}


def censored(rng, truth):
    data = population(rng, truth)
    last_seen = rng.choice(4, len(data), p=[0.1, 0.15, 0.15, 0.6])
    data = data.assign(open=data["y"] >= last_seen, y=np.minimum(data["y"], last_seen))
    return data, {"censored": "open", "levels": range(4)}


def clustered(clusters, rng, truth, size=PEOPLE, **sharing):
    return population(rng, truth, size, np.arange(size) % clusters, **sharing), {"cluster": "c"}


def treated(clusters, treated, rng, truth):
    """The same t for a whole cluster."""
    cluster = np.arange(PEOPLE) % clusters
    return population(rng, truth, cluster=cluster, t=(cluster < treated) * 1), {"cluster": "c"}


def uneven(clusters, ratio, rng, truth, **sharing):
    sizes = np.geomspace(1, ratio, clusters)
    cluster = rng.choice(clusters, PEOPLE, p=sizes / sizes.sum())
    return population(rng, truth, cluster=cluster, **sharing), {"cluster": "c"}


def unevenly_weighted(rng, truth):
    data, options = clustered(8, rng, truth, x_shared=0.3)
    weights = rng.lognormal(0, 0.5, 8)[data["c"]] * rng.lognormal(0, 0.3, len(data))
    return data.assign(w=weights), options | {"weights": "w"}


def stratified(rng, truth):
    data, options = uneven(12, 3, rng, truth, x_shared=0.5)
    return data.assign(s=data["c"] % 4), options | {"strata": "s"}


def one_large(rng, truth):
    cluster = np.maximum(np.arange(3_000) // 20 - 49, 0)
    return population(rng, truth, len(cluster), cluster), {"cluster": "c"}


def subpopulation(rng, truth):
    """It lies in 6 of 30 strata, which have two clusters each."""
    data, options = clustered(60, rng, truth, 5 * PEOPLE)
    options |= {"strata": "s", "subset": "inside"}
    return data.assign(s=data["c"] // 2, inside=data["c"] < 12), options


DESIGNS = {
    "plain": plain,
    "weighted": weighted,
    "censored": censored,
    "100 clusters": partial(clustered, 100, shared=0.3),
    "10 clusters": partial(clustered, 10),
    "6 clusters": partial(clustered, 6),
    "6 clusters that differ in x": partial(clustered, 6, x_shared=0.5),
    "6 clusters, each with one x": partial(clustered, 6, x_shared=1),
    "8 clusters of uneven size": partial(uneven, 8, 6, x_shared=0.3),
    "12 clusters, one 20 times another": partial(uneven, 12, 20, shared=0.3),
    "8 clusters with uneven weights": unevenly_weighted,
    "12 uneven clusters in 4 strata": stratified,
    "6 clusters, 3 with t = 1": partial(treated, 6, 3),
    "10 clusters, 2 with t = 1": partial(treated, 10, 2),
    "a subpopulation in 6 of 30 strata": subpopulation,
    "50 clusters of 200 that differ in x": partial(
        clustered, 50, size=10_000, shared=0.0, x_shared=0.8
    ),
    "a third of 3,000 in one cluster, the rest in 100": one_large,
}


def true_effects(people, weights):
    def mean(**values):
        return np.average(TRUTH.predict(people.assign(**values)), axis=0, weights=weights)

    slope = (mean(x=people["x"] + 1e-4) - mean(x=people["x"] - 1e-4)) / 2e-4
    return np.r_[slope, mean(t=1) - mean(t=0)]


def covered(draw, rng):
    """Under a design, an average is the population's. Otherwise it is the fitted people's."""
    data, options = draw(rng, TRUTH)
    fit = crm.fit("y ~ x + t", data, event="continue", **options)
    people, weights = data, None
    if {"weights", "cluster"} & set(options):
        share = data["t"].mean() if getattr(draw, "func", None) is treated else 0.5
        x, density = np.polynomial.hermite_e.hermegauss(30)
        people = pd.DataFrame({"x": np.tile(x, 2), "t": np.repeat([0, 1], len(x))})
        weights = np.outer([1 - share, share], density).ravel()
    pairs = [
        (fit.confint(), TRUTH.coef.to_numpy().T.ravel()),
        (crm.predictions(fit, NEW), TRUTH.predict(NEW).to_numpy().ravel()),
        (crm.marginal_effects(fit), true_effects(people, weights)),
    ]
    frames = [(table.to_frame(), truth) for table, truth in pairs]
    hits = [((f["lower"] <= truth) & (truth <= f["upper"])).to_numpy() for f, truth in frames]
    data, options = draw(rng, NO_EFFECTS)
    tests = crm.check_terms(crm.fit("y ~ x + t", data, event="continue", **options)).to_frame()
    return [*hits, ~(tests["p_value"] < 0.05).to_numpy()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2_000)
    parser.add_argument("--only", default="", help="run the rows whose title has this text")
    options, held = parser.parse_args(), True
    slack = 2 * 100 * (0.95 * 0.05 / options.samples) ** 0.5
    print("| sampling | coefficients | predictions | marginal effects | joint tests |")
    print("|---|---|---|---|---|")
    for seed, (title, draw) in enumerate(DESIGNS.items()):
        if options.only in title:
            rng = np.random.default_rng(seed)
            hits = zip(*(covered(draw, rng) for _ in range(options.samples)), strict=True)
            rates = [100 * np.mean(kind, axis=0) for kind in hits]
            held &= all(rate.min() >= 93 - slack and rate.max() <= 98 + slack for rate in rates)
            cells = " | ".join(f"{rate.min():.1f}-{rate.max():.1f}%" for rate in rates)
            print(f"| {title} | {cells} |", flush=True)
    return not held


if __name__ == "__main__":
    sys.exit(main())
