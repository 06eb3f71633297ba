"""A model, its data and its options: everything needed to find an estimate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Mask
from crm_nb.core.coordinates import Coordinates
from crm_nb.core.firth import Penalised
from crm_nb.core.intercept_sd import NODES, until_settled
from crm_nb.core.likelihood import Likelihood, Objective
from crm_nb.core.parameters import ParameterMap
from crm_nb.core.random_intercept import Integrated, Sharing
from crm_nb.design.covariates import term_gaps
from crm_nb.design.factors import Data
from crm_nb.design.formula import Formula
from crm_nb.design.matrix import Design, Matrix
from crm_nb.errors import CrmError, show
from crm_nb.fitting.limits import check_counts
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.sample import Sample
from crm_nb.fitting.settings import INTERCEPT, Settings
from crm_nb.model.specification import event_sign


@dataclass(frozen=True, eq=False)
class Problem:
    """Made by `pose`. `certain` is as in a Specification."""

    formula: Formula
    settings: Settings
    sample: Sample
    design: Design
    certain: Array | None
    coordinates: Coordinates
    nodes: int = NODES[0]  # of the quadrature over a random intercept

    @property
    def parameters(self) -> ParameterMap:
        """The user's."""
        return self.coordinates.user

    @property
    def size(self) -> int:
        """How many parameters are estimated."""
        return self.parameters.size + self.estimates_sd

    @property
    def estimates_sd(self) -> bool:
        """If so, it is the last of the solver's parameters."""
        return self.settings.intercept is not None and self.settings.intercept.sd is None

    @property
    def integrates(self) -> bool:
        return self.settings.intercept is not None and self.settings.intercept.sd != 0

    @property
    def group_sizes(self) -> Array:
        """The people under each code of (1 | group). One who moves counts in each of theirs."""
        sample = self.sample
        assert sample.group is not None
        if (person := sample.spells.person) is None:
            return np.bincount(sample.group, sample.counts)
        rows = patterns([sample.group, person], len(sample))[1]
        return np.bincount(sample.group[rows], sample.row_counts[rows])

    @property
    def group_count(self) -> int:
        return int(np.count_nonzero(self.group_sizes))

    @property
    def can_use_firth(self) -> bool:
        return self.sample.survey is None and self.settings.intercept is None

    def matrix(self, data: Data | None = None, everywhere: bool = True) -> Matrix:
        """Of the sample, or of other values for its rows. `everywhere` is as in `people_with`."""
        matrix = self.design.matrix(self.sample.data if data is None else data, len(self.sample))
        if data is not None:
            needed = None if everywhere else needing_rows(self.settings, self.sample)
            matrix.check_defined(data, None, needed)
        return matrix

    def likelihood(self, matrix: Matrix | None = None) -> Likelihood:
        """Built anew when wanted, so that a Fit does not hold a second copy of the data."""
        matrix, sign, link = matrix or self.matrix(), self.coordinates.sign, self.settings.link
        extras = {
            "weight": self.sample.likelihood_weight,
            "offset": None if matrix.offset is None else sign * matrix.offset,
            "closed": None if self.certain is None else self.parameters.closed,
        }
        spells = self.sample.spells  # kept if it can be, for what it has counted already
        if any(extra is not None for extra in extras.values()):
            spells = replace(spells, **extras)  # type: ignore[arg-type]
        return Likelihood(matrix, spells, self.coordinates, link if sign > 0 else link.mirror)

    def objective(self, likelihood: Likelihood) -> Objective:
        return Penalised(likelihood) if self.settings.firth else self.unpenalised(likelihood)

    def unpenalised(self, likelihood: Likelihood) -> Likelihood | Integrated:
        return self.integrated(likelihood) if self.integrates else likelihood

    def integrated(self, likelihood: Likelihood) -> Integrated:
        assert self.settings.intercept is not None
        group, person = self.sample.group, self.sample.spells.person
        if group is not None:
            return Integrated(likelihood, Sharing(group, pooled=True), self.nodes)
        sharing = Sharing(np.arange(len(self.sample)) if person is None else person, pooled=False)
        return Integrated(likelihood, sharing, self.nodes, self.settings.intercept.sd)

    def settled(self, work: Callable[["Problem"], Array]) -> Array:
        """Away from the maximum, a random intercept may need more nodes than it did there."""
        if not self.integrates:
            return work(self)
        return until_settled(self.nodes, lambda nodes: work(replace(self, nodes=nodes)))

    def people_with(self, values: Mapping[str, Any], everywhere: bool = True) -> Data:
        """Everyone's covariates, with the named ones set to one value for all.

        With `everywhere`, they must do for every gate, and not just for those that a row faced.
        """
        data = dict(self.sample.data)
        for name, value in values.items():
            data[name] = self.design.variable(name).constant(value, len(self.sample))
        if everywhere and not self.settings.present.all():
            for name in (name for gaps in term_gaps(self.design.parts, data) for name in gaps):
                raise CrmError(
                    f"{name} is missing for some people, so there is no average over everyone. "
                    f"Give it one value for all: put {{{show(name)}: ...}} in at."
                )
        return data


def needing_rows(settings: Settings, sample: Sample) -> list[Mask | None]:
    """For each term, the rows that face a gate where it enters, or None for all."""
    return [None if gates.all() else sample.spells.facing(gates) for gates in settings.present.T]


def learn_design(formula: Formula, settings: Settings, sample: Sample) -> Matrix:
    """Means and knots come from people, however their time is cut into spells."""
    counts = sample.counts
    if sample.first is not None:
        counts = sample.row_counts * sample.first
        if (
            any(factor.code for part in formula.parts for factor in part.factors)
            and sample.changing
        ):
            counts = sample.row_counts * sample.spells.lengths
    matrix = Design.learn(formula, sample.data, counts, len(sample))
    matrix.check_defined(sample.data, sample.row_name, needing_rows(settings, sample))
    return matrix


def pose(formula: Formula, settings: Settings, sample: Sample, matrix: Matrix) -> Problem:
    design, certain = matrix.design, certain_outcomes(formula, settings, sample)
    parameters = settings.parameters(design, None if certain is None else certain != 0)
    check_counts(formula, settings, sample, design, parameters)
    sign = event_sign(settings.event)
    coordinates = Coordinates(matrix, design.sparse_columns, parameters, sign)
    return Problem(formula, settings, sample, design, certain, coordinates)


def certain_outcomes(formula: Formula, settings: Settings, sample: Sample) -> Array | None:
    """With free intercepts, a period in which nobody stops, or everybody does, needs none."""
    if formula.survival is None or INTERCEPT in settings.trends:
        return None
    stopped, continued = sample.tally
    certain = np.select([stopped == 0, continued == 0], [np.inf, -np.inf], 0.0)
    if certain.all():
        raise CrmError(
            "In every period either nobody or everybody had the event, so there is nothing to "
            "estimate. Check the times and the status."
        )
    return certain if certain.any() else None
