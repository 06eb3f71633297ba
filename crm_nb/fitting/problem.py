"""A model, its data and its options: everything needed to find an estimate."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.core.basis import Basis
from crm_nb.core.firth import Penalised
from crm_nb.core.layout import Index, Layout
from crm_nb.core.likelihood import Likelihood
from crm_nb.core.links import Link
from crm_nb.core.newton import Cholesky, NoOptimumError, Objective, Optimum, maximise
from crm_nb.core.parallel import serial_blas
from crm_nb.core.profile import profile_offset
from crm_nb.core.sandwich import sandwich_root
from crm_nb.design.columns import missing
from crm_nb.design.factors import Data
from crm_nb.design.formula import Formula
from crm_nb.design.matrix import Design, Matrix
from crm_nb.errors import CrmError, show
from crm_nb.fitting.diagnosis import Diagnosis, check_levels_seen
from crm_nb.fitting.sample import Sample
from crm_nb.levels import Event

# For resamples, whose noise dwarfs it. It is still tight enough to prove an estimate finite.
LOOSE = 1e-3


@contextmanager
def solving() -> Iterator[None]:
    """A trial step may overflow harmlessly, since it is then halved."""
    try:
        with np.errstate(all="ignore"), serial_blas():
            yield
    except (NoOptimumError, np.linalg.LinAlgError):
        raise CrmError(
            "The fit did not converge, though no term is collinear or separates the outcome. "
            "Look for wild values in the covariates and weights, and correct or transform them."
        ) from None


@dataclass(frozen=True, eq=False)
class Problem:
    formula: Formula
    design: Design
    layout: Layout
    event: Event
    link: Link
    rows: Sample  # as the user gave them
    sample: Sample  # the same people, with repeated rows collapsed where that pays
    roles: Mapping[str, str]
    design_based: bool
    firth: bool
    dropped: int
    missing: Mapping[str, int]
    learnt: Basis | None = None

    @property
    def basis(self) -> Basis:
        assert self.learnt is not None
        return self.learnt

    @property
    def df(self) -> float:
        """The degrees of freedom of intervals and tests: infinite unless design-based."""
        return float((self.sample.units - 1).sum()) if self.design_based else np.inf

    def matrix(self, sample: Sample | None = None) -> Matrix:
        sample = self.sample if sample is None else sample
        return self.design.matrix(sample.data, len(sample))

    def likelihood(self, matrix: Matrix | None = None) -> Likelihood:
        """Built anew when wanted, so that a Fit does not hold a second copy of the data."""
        link = self.link if self.event == "continue" else self.link.mirror
        columns = matrix or self.matrix()
        return Likelihood(columns, self.sample.stage, self.sample.mass, self.basis, link)

    def objective(self, likelihood: Likelihood) -> Objective:
        return Penalised(likelihood) if self.firth else likelihood

    def solve(
        self, likelihood: Likelihood, start: Array, tolerance: float | None = None
    ) -> Optimum:
        diagnosis = Diagnosis(self.sample, self.design, likelihood)
        if self.firth:
            return maximise(likelihood, start, diagnosis.check_rank, Penalised(likelihood), 1e-7)
        return maximise(likelihood, start, diagnosis.check_all, tolerance=tolerance)

    def to_user(self, solved: Array) -> Array:
        """From the solver's coordinates, in which the event is continuing."""
        return self.basis.to_user(solved if self.event == "continue" else -solved)

    def spread(self, optimum: Optimum, likelihood: Likelihood | None) -> tuple[float, Array]:
        """The log-likelihood, and a root of the covariance in the solver's coordinates."""
        if not (self.firth or self.design_based):
            return optimum.value, optimum.factor.root()
        likelihood, sample = likelihood or self.likelihood(), self.sample
        if self.firth:
            point = likelihood(optimum.params)
            return point.value, Cholesky(point.information, self.layout.independent).root()
        design = sample.people, sample.cluster, sample.strata, sample.units
        return optimum.value, sandwich_root(likelihood, optimum, *design)

    def profile(self, best: Optimum, params: Index, critical: float) -> Array:
        """How far below and above its estimate each of the user's parameters can go."""
        directions, runs = self.to_user(np.eye(self.layout.size))[params], self.layout.independent
        with solving():
            likelihood = self.likelihood()
            offsets = [
                profile_offset(self.objective(likelihood), best, side * direction, critical, runs)
                for side in (-1, 1)
                for direction in directions
            ]
        return np.reshape(offsets, (2, -1))

    def people_with(self, values: Mapping[str, Any]) -> Data:
        """Everyone's covariates, with the named ones set to one value for all."""
        data = dict(self.sample.data)
        for name, value in values.items():
            data[name] = self.design.variable(name).constant(value, len(self.sample))
        for name in data if not self.layout.present.all() else ():
            if missing(data[name]).any():
                raise CrmError(
                    f"{name} is missing for people who never needed it, so there is no average "
                    f"over everyone. Give it one value for all: put {{{show(name)}: ...}} in at."
                )
        return data

    def refit(self, likelihood: Likelihood, start: Array) -> Optimum:
        """The estimate for a resample, whose rows are those of `likelihood`."""
        assert self.sample.mass is not None
        check_levels_seen(self.sample)
        with solving():
            return self.solve(likelihood.weighted(self.sample.mass), start, LOOSE)

    def with_sample(self, sample: Sample) -> "Problem":
        return replace(self, rows=sample, sample=sample)
