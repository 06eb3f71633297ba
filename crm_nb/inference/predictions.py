"""Predicted probabilities with intervals."""

from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.equations import check_kind
from crm_nb.design.columns import Source
from crm_nb.fitting.results import Fit, check_fit
from crm_nb.levels import DOING
from crm_nb.model.estimates import Estimates
from crm_nb.model.probabilities import TITLES, interval_probs


def predictions(
    fit: Fit, new: Any = None, kind: str = "category", confidence: float = 0.95
) -> Estimates:
    """Probabilities with intervals inside [0, 1]: a row for each row of `new` and each level.

    "continue" and "stop" have a row for each gate instead. The frame's index repeats that of
    `new`, which by default is the fitted rows.

    >>> import crm_nb as crm
    >>> f = crm.fit("dead + malformed + normal ~ conc", crm.datasets.load("mice"), event="stop")
    >>> crm.predictions(f, {"conc": [250]}).to_frame()["lower"].round(3).tolist()
    [0.14, 0.14, 0.628]
    """
    problem, by_gate = check_fit(fit), check_kind(kind) in DOING
    source = Source(problem.rows.frame() if new is None else new)
    matrix = problem.design.read(source)
    table = interval_probs(fit.specification.equations, fit._uncertainty, matrix, kind, confidence)
    places = np.tile(np.arange(table.shape[2], dtype=np.int16), matrix.rows)
    key = places + 1 if by_gate else pd.Categorical.from_codes(places, list(fit.levels), True)
    name, index = "gate" if by_gate else "level", source.index.repeat(table.shape[2])
    numbers = dict(zip(["estimate", "se", "lower", "upper"], table.reshape(4, -1), strict=True))
    rows = index.to_flat_index()
    return Estimates(
        pd.DataFrame({name: key, **numbers}, index, copy=False),
        title=TITLES[kind],
        heading="Probability",
        words={"Row": rows, name.title(): key},
        confidence=confidence,
        notes=[fit._uncertainty.note],
    )
