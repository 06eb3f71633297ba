"""A run of design-matrix columns: every product of one column from each of some factors."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.design.coding import Coding
from crm_nb.design.factors import LearntFactor

Evaluated = Mapping[str, np.ndarray]  # by factor key: codes, or columns x rows


class Piece:
    """The first factor's columns vary fastest. A factor of numbers has no coding."""

    def __init__(self, term: int, factors: list[tuple[LearntFactor, Coding | None]]) -> None:
        self.term, self.factors = term, factors
        self.names = [":".join(parts) for parts in self.combine([_names(*f) for f in factors])]
        self.is_sparse = any(coding.is_sparse for _, coding in factors if coding)
        self.is_dummies = all(coding and coding.mostly_zero for _, coding in factors)

    @staticmethod
    def combine(by_factor: list[list[Any]]) -> list[tuple[Any, ...]]:
        """From something for each column of each factor, those that meet in each product."""
        return [parts[::-1] for parts in product(*reversed(by_factor))]

    def fill(self, values: Evaluated, rows: Any, out: Array) -> None:
        """Write columns x rows."""
        alone = out if len(self.factors) == 1 else None
        block, *others = (_dense(values[f.factor.key], c, rows, alone) for f, c in self.factors)
        for other in others:
            block = (other[:, None] * block).reshape(len(other) * len(block), -1)
        if block is not out:
            out[:] = block

    def sparse(self, values: Evaluated, rows: Any) -> Any:
        """Rows x columns as a CSR array, with 0 for a missing value."""
        from scipy.sparse import csr_array

        block, *others = (
            coding.sparse(values[learnt.factor.key][rows])
            if coding
            else csr_array(np.nan_to_num(_dense(values[learnt.factor.key], None, rows).T))
            for learnt, coding in self.factors
        )
        for other in others:
            # Each stored cell of the block meets every stored cell in the same row of the other.
            cells = block.tocoo()
            met = other[cells.row].tocoo()
            places = cells.row[met.row], cells.col[met.row] + block.shape[1] * met.col
            shape = block.shape[0], block.shape[1] * other.shape[1]
            block = csr_array((cells.data[met.row] * met.data, places), shape)
        return block


def _dense(values: np.ndarray, coding: Coding | None, rows: Any, out: Array | None = None) -> Array:
    """One factor's columns x rows, written straight into `out` where that saves a copy."""
    if coding:
        return coding.dense(values[rows], out)
    if values.dtype == float and not isinstance(rows, slice):
        return values.take(rows, axis=1, out=out, mode="wrap")
    return values[:, rows].astype(float, copy=False)


def _names(learnt: LearntFactor, coding: Coding | None) -> list[str]:
    if coding:
        return coding.names
    label = learnt.factor.label
    return [f"{label}[{field}]" for field in learnt.fields] if learnt.fields else [label]
