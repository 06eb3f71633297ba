"""Decides whether an estimate exists. `fitting.diagnosis` puts a failure into words."""

import numpy as np

from crm_nb.core.likelihood import Likelihood
from crm_nb.core.rank import Dependence, find_dependence
from crm_nb.core.separation import Separation


class NoEstimateError(Exception):
    """`cause` is a dependent column, or the search that found a separating direction."""

    def __init__(self, cause: Dependence | Separation) -> None:
        self.cause = cause


def check_existence(likelihood: Likelihood, rank: bool, separation: bool) -> None:
    if rank and (dependence := find_dependence(likelihood)):
        raise NoEstimateError(dependence)
    if separation:
        search = Separation(likelihood)
        if search.exists(np.ones(likelihood.parameters.size, bool)):
            raise NoEstimateError(search)
