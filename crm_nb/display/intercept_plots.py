"""Figures for a random intercept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.display import plots


def caterpillar(title: str, labels: Sequence[str], values: Array, ax: Any) -> Any:
    """Groups from the lowest estimate to the highest. `values` has estimates, lower and upper."""
    order = np.argsort(values[0], kind="stable")
    rows = [labels[place] for place in order]
    return plots.forest(title, rows, [""] * len(rows), values[:, order], False, ax)
