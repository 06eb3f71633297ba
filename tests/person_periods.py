"""Survival data the long way: a binary row for each person and period, and a plain regression."""

from dataclasses import dataclass

import numpy as np
import oracle
import pandas as pd

PERIODS = 6


def histories(people=300, seed=0, first=1):
    """A row for each person and period seen: late entry, gaps, and a `job` that comes and goes."""
    rng, rows = np.random.default_rng(seed), []
    for who in range(people):
        fixed = {"who": who, "x": rng.normal(), "g": rng.choice(["a", "b", "c"])}
        fixed |= {"size": rng.uniform(1, 3), "w": rng.uniform(0.5, 2), "copies": rng.integers(1, 4)}
        fixed |= {"school": who % 40, "region": who % 2}
        job, entry = rng.integers(2), rng.choice(3, p=[0.6, 0.2, 0.2])
        for period in range(entry, min(entry + rng.integers(2, 12), PERIODS)):
            job = 1 - job if rng.random() < 0.25 else job
            if period > entry and rng.random() < 0.05:
                continue
            event = rng.random() < 1 / (1 + np.exp(1.5 - 0.5 * fixed["x"] + 0.6 * job))
            times = {"start": period + first - 1, "stop": period + first}
            rows.append({**fixed, **times, "job": job, "event": event})
            if event:
                break
    return pd.DataFrame(rows)


def as_spells(rows, seed=0):
    """Joins the periods in which nothing changed, and shuffles the result."""
    before = rows.shift()
    same = (rows.who == before.who) & (rows.job == before.job) & (rows.start == before.stop)
    how = {**dict.fromkeys(rows, "first"), "stop": "last", "event": "last"}
    return rows.groupby((~same).cumsum()).agg(how).sample(frac=1, random_state=seed)


def design(rows, **patterns):
    """Each column's pattern is periods x k, and gives the design k columns."""
    gate = (rows.stop - rows.stop.min()).to_numpy()
    rows = rows.assign(Intercept=1.0)
    return np.hstack(
        [basis[gate] * rows[[name]].to_numpy(float) for name, basis in patterns.items()]
    )


FREE, COMMON = np.eye(PERIODS), np.ones((PERIODS, 1))
LINE = np.c_[COMMON, np.arange(1, PERIODS + 1)]
LOG = np.c_[COMMON, np.log(np.arange(1, PERIODS + 1))]


@dataclass
class Regression:
    params: np.ndarray
    vcov: np.ndarray
    loglik: float
    scores: np.ndarray  # rows x parameters, weighted

    def sandwich(self, units):
        sums = pd.DataFrame(self.scores).groupby(np.asarray(units)).sum().to_numpy()
        return self.vcov @ sums.T @ sums @ self.vcov * len(sums) / (len(sums) - 1)


def regress(x, events, link="logit", weights=1.0, offset=0.0):
    """Newton's method, with the observed information from differences of the score."""
    events, weights = np.asarray(events), np.broadcast_to(weights, len(x))
    full = np.c_[x, np.broadcast_to(offset, len(x))]

    def scores(params):
        return oracle.cell_scores(full, events, np.r_[params, 1], link)[:, :-1] * weights[:, None]

    params = np.linalg.lstsq(x, -1 - full[:, -1])[0]
    for _ in range(30):
        vcov = np.linalg.inv(-oracle.jacobian(lambda p: scores(p).sum(axis=0), params))
        params = params + (step := vcov @ scores(params).sum(axis=0))
        if np.abs(step).max() < 1e-10:
            loglik = weights @ oracle.cell_logliks(full, events, np.r_[params, 1], link)
            return Regression(params, vcov, loglik, scores(params))
    raise AssertionError("The oracle did not converge.")


def by_gate(params, **patterns):
    """From `design`'s parameters, or a matrix with a row for each, to columns x periods."""
    ends = np.cumsum([basis.shape[1] for basis in patterns.values()])
    blocks = np.split(params, ends[:-1])
    return np.array([basis @ block for basis, block in zip(patterns.values(), blocks, strict=True)])


def errors_by_gate(vcov, **patterns):
    mapping = by_gate(np.eye(len(vcov)), **patterns)
    return np.sqrt(np.einsum("cgi,ij,cgj->cg", mapping, vcov, mapping))


def delta_errors(function, params, vcov):
    jacobian = np.atleast_2d(oracle.jacobian(function, params))
    return np.sqrt(np.einsum("ki,ij,kj->k", jacobian, vcov, jacobian))
