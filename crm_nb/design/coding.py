"""The columns that stand for a factor's groups, and which codings a term needs."""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.design.factors import LearntFactor
from crm_nb.errors import CrmError, listing

Scope = tuple[tuple[str, bool], ...]  # factors, and whether each drops its reference group

_MANY_GROUPS = 20  # from here on, dummies are worth holding sparsely
_MOST_IN_A_DENSE_TABLE = 256


class Coding:
    """formulaic's columns for some groups. `reduced` leaves out what the intercept spans."""

    def __init__(self, learnt: LearntFactor, reduced: bool) -> None:
        from formulaic.transforms import contrasts

        assert learnt.groups is not None
        label, groups = learnt.factor.label, list(learnt.groups.groups or ())
        scheme = contrasts.TreatmentContrasts if learnt.contrasts is None else learnt.contrasts
        try:
            scheme = scheme() if isinstance(scheme, type) else scheme
            if not isinstance(scheme, contrasts.Contrasts):
                scheme = contrasts.CustomContrasts(scheme)
            self.scheme = type(scheme).__name__.removesuffix("Contrasts")
            self.fields = list(scheme.get_coding_column_names(groups, reduced))
            # Each column marks one group, which is then its field.
            self.dummies = isinstance(scheme, contrasts.TreatmentContrasts) or (
                not reduced and self.scheme != "Custom"
            )
            mostly_zero = self.dummies or self.scheme == "Sum"
            self._table: Any  # groups x columns
            if mostly_zero and len(groups) > _MOST_IN_A_DENSE_TABLE:
                self._table = scheme.get_coding_matrix(groups, reduced, sparse=True)
            elif self.dummies:  # formulaic would take longer than a small fit does
                self._table = np.eye(len(groups))[:, learnt.groups.places(self.fields)]
            else:
                self._table = scheme.get_coding_matrix(groups, reduced).to_numpy(float)
        except (TypeError, ValueError) as error:
            raise CrmError(f"In {label}: {error} The groups are {listing(groups)}.") from None
        pattern = scheme.get_factor_format(groups, reduced)
        self.names = [pattern.format(name=label, field=field) for field in self.fields]
        self.mostly_zero = mostly_zero
        self.is_sparse = mostly_zero and len(groups) >= _MANY_GROUPS
        unmarked = np.flatnonzero(abs(self._table).sum(axis=1) == 0)
        self.reference = groups[unmarked[0]] if len(unmarked) else None

    def dense(self, codes: np.ndarray, out: Array | None = None) -> Array:
        """Columns x rows, with NaN where the group is missing."""
        if isinstance(self._table, np.ndarray):
            return self._dense_table.take(codes, axis=1, out=out, mode="wrap")
        out = np.empty((len(self.names), len(codes))) if out is None else out
        self.sparse(codes).T.toarray(out=out)
        out[:, codes < 0] = np.nan
        return out

    def sparse(self, codes: np.ndarray) -> Any:
        """Rows x columns as a CSR array, with 0 where the group is missing."""
        return self._sparse_table[codes.astype(np.int32)]

    # Both tables end with an entry for the code -1.
    @cached_property
    def _dense_table(self) -> Array:
        return np.vstack([self._table, np.full(len(self.names), np.nan)]).T.copy()

    @cached_property
    def _sparse_table(self) -> Any:
        from scipy.sparse import csr_array

        table = csr_array(self._table, copy=True)
        table.resize((table.shape[0] + 1, table.shape[1]))
        return table


def scopes(grouped: dict[str, bool], spanned: set[frozenset[str]]) -> list[Scope]:
    """Code a term so that it adds just what earlier terms do not span, as formulaic does.

    `grouped` says which of its factors are groups. `spanned` gains what the term spans.
    """
    choices = [[(key,), ()] if is_factor else [(key,)] for key, is_factor in grouped.items()]
    subsets = [sum(parts, ()) for parts in product(*choices)]
    fresh = [keys for keys in subsets if frozenset(keys) not in spanned]
    spanned.update(map(frozenset, fresh))
    return _merge([tuple((key, grouped[key]) for key in keys) for keys in fresh])


def _merge(unmerged: list[Scope]) -> list[Scope]:
    """A product without a factor, and with its reduced coding, is one with its full coding."""
    merged: list[Scope] = []
    for scope in sorted(unmerged, key=len):
        for other in merged:
            extra = [part for part in scope if part not in other]
            if len(scope) == len(other) + 1 and len(extra) == 1 and extra[0][1]:
                whole = tuple((key, reduced and key != extra[0][0]) for key, reduced in scope)
                merged = _merge([*(kept for kept in merged if kept != other), whole])
                break
        else:
            merged.append(scope)
    return merged
