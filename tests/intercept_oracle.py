"""A slow, plain way to a random intercept: every cell on one fine, fixed grid."""

import numpy as np
import pandas as pd
from oracle import LAWS, jacobian
from scipy import special

import crm_nb as crm

GRID = np.linspace(-8, 8, 401)
LOG_PRIOR = -(GRID**2) / 2 - special.logsumexp(-(GRID**2) / 2)


def grouped(groups=40, size=5, sd=1.2, levels=4, link="logit", seed=0):
    """`t` is given to whole groups."""
    rng = np.random.default_rng(seed)
    group = rng.permutation(groups * size) % groups
    data = pd.DataFrame({"g": group, "x": rng.normal(size=len(group)), "t": group % 2})
    slopes = {"x": 0.6, "t": -0.5, "trait": sd}
    model = crm.Model(np.linspace(1, 0, levels - 1), slopes, event="continue", link=link)
    outcome = model.simulate(data.assign(trait=rng.normal(size=groups)[group]), rng)
    return data.assign(y=outcome.cat.codes.astype(int))


def cells(data):
    """A row for each row and gate that it faced. `y` is a level, or there are spells."""
    if "stop" in data:
        first, last, stopped = data.get("start", 0), data["stop"], data["event"]
    else:
        stopped = (data["y"] < data["y"].max()) & ~data.get("open", np.False_)
        first, last = 0, data["y"] + stopped
    rows = data.assign(first=first, last=last, stopped=stopped, Intercept=1.0)
    faced = [
        rows[(rows["first"] < gate) & (gate <= rows["last"])].assign(gate=gate)
        for gate in range(1, last.max() + 1)
    ]
    long = pd.concat(faced)
    return long.assign(stopped=long["stopped"].astype(bool) & (long["gate"] == long["last"]))


class Oracle:
    """Functions of the fit's parameters followed by the SD. `inside` counts people in a group."""

    def __init__(self, fit, data, group="g", inside=None):
        self.fit, long = fit, cells(data)
        self.long = long[np.isfinite(fit.coef.loc["Intercept", long["gate"]].to_numpy())]
        self.group, self.labels = pd.factorize(self.long[group], sort=True)
        self.counts = 1.0 if inside is None else self.long[[inside]].to_numpy()
        self.at = np.append(fit.params, fit.sd)

    def joint(self, params):
        """Groups x grid: the log of the prior times the likelihood."""
        long, law = self.long, LAWS[self.fit.model.link]
        coef = self.fit.specification.parameters.coefficients(params)[long["gate"] - 1]
        eta = (coef * long[self.fit.coef.index].to_numpy(float)).sum(axis=1)
        eta = (eta + np.asarray(long.get("shift", 0)))[:, None] + params[-1] * GRID
        happened = (long["stopped"] == (self.fit.event == "stop")).to_numpy()
        logs = np.empty(eta.shape)
        with np.errstate(all="ignore"):
            logs[happened], logs[~happened] = law.logcdf(eta[happened]), law.logsf(eta[~happened])
        sums = np.zeros((len(self.labels), len(GRID)))
        np.add.at(sums, self.group, logs * self.counts)
        return sums + LOG_PRIOR

    def by_group(self, params):
        return special.logsumexp(self.joint(params), axis=1)

    def loglik(self, params):
        return self.by_group(params).sum()

    def curvature(self, direction, weights=1.0, step=1e-3):
        values = [
            (weights * self.by_group(self.at + s * step * direction)).sum() for s in (-1, 0, 1)
        ]
        return -np.diff(values, 2)[0] / step**2

    def scores(self):
        """Groups x parameters."""
        return jacobian(self.by_group, self.at)
