"""What a model remembers about a covariate, and checks new values against."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array
from crm_nb.design.columns import Values, distinct, is_groups, read_groups, read_numbers, recode
from crm_nb.errors import CrmError, listing, show, unknown
from crm_nb.levels import match_labels, plain

_GLANCE = 2_000  # rows


class _Summary(NamedTuple):
    typical: Any = 0.0
    low: Any = None
    high: Any = None
    whole: bool = False
    spread: float = 1.0


class Variable:
    """A factor has `groups`. A fitted number has `low`, `high` and `spread`, and may be `whole`.

    `typical` is the commonest group, or the median. Summaries wait until they are wanted.
    Numbers that C() also uses as groups have both, since no other value can be predicted for.
    """

    def __init__(
        self, name: str, values: Values = None, counts: Array | None = None, in_c: bool = False
    ) -> None:
        self.name = name
        self.groups: tuple[Any, ...] | None = None
        self._dtype = values.dtype if is_groups(values) else None
        if is_groups(values):
            self.groups = tuple(map(plain, values.categories.tolist()))
        elif in_c:
            self.groups = tuple(read_groups(pd.Series(values, name=name)).categories.tolist())
        self._seen = values, counts

    typical = property(lambda self: self._summary.typical)
    low = property(lambda self: self._summary.low)
    high = property(lambda self: self._summary.high)
    whole = property(lambda self: self._summary.whole)
    spread = property(lambda self: self._summary.spread)

    @property
    def binary(self) -> bool:
        return bool(self.whole and (self.low, self.high) == (0, 1))

    def read(self, series: pd.Series) -> Values:
        """New values as this variable's kind, refusing groups that the fit never saw."""
        if self._dtype is None:
            return read_numbers(series)
        codes, labels = distinct(series)
        places = np.array(self.places(labels), int)
        unseen = places < 0
        unseen[unseen] = [bool(str(label).strip()) for label in labels[unseen]]
        if unseen.any() and (unseen := unseen & np.isin(np.arange(len(labels)), codes)).any():
            raise CrmError(
                f"The model has no estimate for {listing(labels[unseen])} in {show(self.name)}. "
                f"The groups that it knows are {listing(self._places, 30)}; recode or drop the "
                "rest."
            )
        return pd.Categorical.from_codes(recode(codes, places), dtype=self._dtype, validate=False)

    def check(self, value: Any) -> Any:
        """One value as a known group or a finite number."""
        if self.groups is not None:
            place = self.places([value])[0] if isinstance(value, Hashable) else -1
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

    def places(self, labels: Any) -> list[int]:
        """Each label's position among the groups, or -1."""
        exact = [self._places.get(label, -1) for label in labels]
        return match_labels(self.groups or (), labels) if -1 in exact else exact

    def examples(self) -> Values:
        """Every group, or distinct fitted numbers with the lowest and highest among them."""
        if self.groups is not None:
            return self.column(self.groups)
        return np.unique(np.append(glance(self._seen[0]), [self.low, self.typical, self.high]))

    def __getstate__(self) -> dict[str, Any]:
        """A pickled Model carries no one's data."""
        return {**vars(self), "_summary": self._summary, "_seen": (None, None)}

    def __repr__(self) -> str:
        return f"Variable({self.name!r})"

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {group: place for place, group in enumerate(self.groups or ())}

    @cached_property
    def _summary(self) -> _Summary:
        values, counts = self._seen
        if values is None or not len(values):
            return _Summary()
        if self.groups is not None and is_groups(values):
            sizes = np.bincount(values.codes.astype(int) + 1, counts, 2)[1:]
            return _Summary(self.groups[int(sizes.argmax())])
        values = values.astype(float, copy=False)
        if not (known := np.isfinite(values)).all():
            values, counts = values[known], None if counts is None else counts[known]
        if not len(values):  # a term filled every gap
            return _Summary(0.0, 0.0, 0.0)
        median = float(np.quantile(values, 0.5, method="inverted_cdf", weights=counts))
        whole = not (values[:100] % 1).any() and bool((values == np.rint(values)).all())
        low, high = float(values.min()), float(values.max())
        # The median distance from the median, so that one wild value does not decide it.
        distances = np.abs(glance(values) - median)
        spread = np.median(distances[distances > 0]) if distances.any() else high - low
        return _Summary(self.check(median), low, high, whole, float(spread) or 1.0)


def glance(numbers: np.ndarray | None) -> Array:
    """The known values in some rows that are spread over the data."""
    if numbers is None:
        return np.zeros(0)
    some = numbers[:: max(len(numbers) // _GLANCE, 1)].astype(float)
    return some[np.isfinite(some)]
