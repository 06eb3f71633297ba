"""What a model remembers about a covariate, and checks new values against."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.design.columns import Values, distinct, is_groups, read_numbers, recode
from crm_nb.errors import CrmError, listing, show, unknown
from crm_nb.levels import match_labels, plain

_GLANCE = 2_000  # rows


class Variable:
    """A factor has `groups`. A fitted number has `low` and `high`, and may be `whole`.

    `typical` is the commonest group, or the median. Summaries wait until they are wanted.
    """

    def __init__(self, name: str, values: Values = None, counts: np.ndarray | None = None) -> None:
        self.name = name
        self._dtype = values.dtype if is_groups(values) else None
        self.groups = tuple(map(plain, values.categories)) if is_groups(values) else None
        self._seen = values, counts

    low = property(lambda self: self._summary[0])
    high = property(lambda self: self._summary[1])
    typical = property(lambda self: self._summary[2])
    whole = property(lambda self: self._summary[3])

    @property
    def binary(self) -> bool:
        return bool(self.whole and (self.low, self.high) == (0, 1))

    def read(self, series: pd.Series) -> Values:
        """New values as this variable's kind, refusing groups that the fit never saw."""
        if self.groups is None:
            return read_numbers(series)
        codes, labels = distinct(series)
        places = np.array(match_labels(self.groups, labels), int)
        unseen = (places < 0) & (labels.astype(str).str.strip() != "")
        if unseen.any() and (unseen := unseen & np.isin(np.arange(len(labels)), codes)).any():
            raise CrmError(
                f"The model has no estimate for {listing(labels[unseen])} in {show(self.name)}. "
                f"The groups that it knows are {listing(self.groups, 30)}; recode or drop the rest."
            )
        return pd.Categorical.from_codes(recode(codes, places), dtype=self._dtype, validate=False)

    def check(self, value: Any) -> Any:
        """One value as a known group or a finite number."""
        if self.groups is not None:
            place = -1
            if isinstance(value, Hashable):
                exact = self._places.get(value)
                place = match_labels(self.groups, [value])[0] if exact is None else exact
            if place < 0:
                raise unknown(f"{self.name} group", value, self.groups)
            return self.groups[place]
        try:
            if np.ndim(value) == 0 and np.isfinite(number := float(value)):
                return number
        except (TypeError, ValueError):
            pass
        raise CrmError(f"{self.name} must be one finite number; got {show(value)}.")

    def column(self, values: Sequence[Any]) -> Values:
        """Some values, each checked, as a column."""
        checked = [self.check(value) for value in values]
        if self._dtype is None:
            return np.array(checked, float)
        codes = [self._places[group] for group in checked]
        return pd.Categorical.from_codes(np.array(codes, int), dtype=self._dtype, validate=False)

    def constant(self, value: Any, rows: int) -> Values:
        return self.column([value]).repeat(rows)

    def examples(self) -> Values:
        """Every group, or distinct fitted numbers with the lowest and highest among them."""
        if self.groups is not None:
            return self.column(self.groups)
        return np.unique(np.append(self.glance(), [self.low, self.typical, self.high]))

    def glance(self) -> np.ndarray:
        """Fitted numbers from rows spread over the data. A pickled variable has none."""
        values = self._seen[0]
        if values is None:
            return np.zeros(0)
        values = values[:: max(len(values) // _GLANCE, 1)].astype(float)
        return values[np.isfinite(values)]

    def __getstate__(self) -> dict[str, Any]:
        """A pickled Model carries no one's data."""
        return {**vars(self), "_summary": self._summary, "_seen": (None, None)}

    def __repr__(self) -> str:
        return f"Variable({self.name!r})"

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {group: place for place, group in enumerate(self.groups or ())}

    @cached_property
    def _summary(self) -> tuple[Any, Any, Any, bool]:
        values, counts = self._seen
        if values is None:
            return None, None, 0.0, False
        if self.groups is not None:
            sizes = np.bincount(values.codes.astype(int) + 1, counts, 2)[1:]
            return None, None, self.groups[int(sizes.argmax())], False
        values = values.astype(float, copy=False)
        if not (known := np.isfinite(values)).all():
            values, counts = values[known], None if counts is None else counts[known]
        median = np.quantile(values, 0.5, method="inverted_cdf", weights=counts)
        whole = not (values[:100] % 1).any() and bool((values == np.rint(values)).all())
        return float(values.min()), float(values.max()), float(median), whole
