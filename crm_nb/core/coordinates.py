"""The solver's coordinates, and the only way from them to the user's.

The solver models continuing, on columns that are reordered, centred, scaled and, when need be,
orthogonalised. It has a parameter map of its own, so column order is no third system.
"""

from functools import cache
from typing import Any, NewType, Protocol

import numpy as np

from crm_nb.core.algebra import Array, Index, Mask
from crm_nb.core.parallel import chunks
from crm_nb.core.parameters import ParameterMap

# Each has a row for every parameter.
SolverParams = NewType("SolverParams", np.ndarray)
UserParams = NewType("UserParams", np.ndarray)

ROUNDING = 1e-12  # a column is lost in rounding when what is new in it is this share of its size
NOISE = 1e-9  # a coefficient this small, on a standard column, is rounding error
GLANCE = 500  # rows to learn from
GOLDEN_RATIO = 0.6180339887498949  # steps of this size cover sorted and periodic data alike
SD_PER_MEDIAN_DISTANCE = 1.5
NEAR_ONE = (0.6, 1.6)  # such a scale is left alone, which saves a pass over the column
NEARLY_COLLINEAR = 1e-4  # the smallest eigenvalue of the columns' correlations
FEWEST_SPARSE = 30  # fewer dummies do not repay sparse storage
CELLS_AT_ONCE = 4_000_000


class Columns(Protocol):
    """The user's design matrix, a few rows at a time."""

    rows: int

    @property
    def offset(self) -> Array | None: ...

    def __call__(self, rows: Any) -> Array:
        """A new columns x rows array."""

    def split(self, rows: Any) -> tuple[Array, Any]:
        """The dense columns as columns x rows, and the dummies as a sparse rows x columns."""


class Coordinates:
    """Learnt from a few rows, with medians, so that one wild value cannot flatten the rest.

    `sign` is -1 where the user's coefficients describe stopping. `dummies` are the columns that
    `columns.split` gives as sparse; they are only scaled.
    """

    def __init__(
        self,
        columns: Columns,
        dummies: Mask,
        user: ParameterMap,
        sign: int,
        orthogonalise: bool = True,
    ) -> None:
        self.user, self.sign = user, sign
        # A column can be centred on, or cleared of, only those that vary at least as freely.
        freedom = np.bincount(user.column_of, minlength=user.width)
        self._order = np.lexsort((-freedom, user.constant, np.arange(user.width) > 0))
        self._reordered = bool((np.diff(self._order) < 0).any())
        plain = not (self._reordered or user.trends)
        self.parameters = user if plain else user.select(self._order, orthonormal=True)
        self._dummies = dummies
        self._dense = np.flatnonzero(~dummies[self._order])
        self._gappy: Any = ~self.parameters.present[~user.closed].all(axis=0)
        rows = _glance(columns.rows, len(self._dense))
        x, cells = columns.split(rows) if dummies.any() else (columns(rows), None)
        self.sparse = False
        if cells is not None and dummies.sum() >= max(FEWEST_SPARSE, 2 * len(self._dense)):
            # Sparse storage keeps the product of each two cells in a row.
            self.sparse = bool(np.square(np.diff(cells.indptr)).mean() < 2 * user.width)
        x = self._dense_in_order(x)
        self._centre, self._scale = np.zeros(user.width), np.ones(user.width)
        self._centre[self._dense], self._scale[self._dense] = self._standardisation(x)
        if cells is not None and cells.nnz:
            self._scale[np.argsort(self._order)[dummies]] = _dummy_scales(cells)
        self._moved = self._gappy | (self._centre != 0) | (self._scale != 1)
        self._standardise(x, self._dense)
        self._mixing = self._orthogonalisation(x) if orthogonalise else None

    @property
    def noise(self) -> Array:
        """For each of the user's columns, the size of coefficient that is rounding error."""
        return NOISE / self._scale[np.argsort(self._order)]

    @property
    def mixed(self) -> bool:
        """Does some column of the solver's hold several of the user's?"""
        return self._mixing is not None

    @property
    def user_column_of(self) -> Index:
        """For each of the solver's parameters, the user's column that it chiefly belongs to."""
        return self._order[self.parameters.column_of]

    def apply(self, x: Array) -> Array:
        """From the user's columns x rows, which are overwritten, to the solver's."""
        z = x[self._order] if self._reordered else x
        self._standardise(z, np.arange(len(z)))
        if self._mixing is not None:
            z[self._dense] = self._mixing @ z[self._dense]
        return z

    def apply_split(self, dense: Array, dummies: Any) -> tuple[Array, Index, Any]:
        """As `apply`, for `Columns.split`. Gives the dense columns, their places, and the rest."""
        z = self._dense_in_order(dense)
        self._standardise(z, self._dense)
        places = np.argsort(self._order)[self._dummies][dummies.indices]
        shape = (dummies.shape[0], self.user.width)
        spread = type(dummies)((dummies.data / self._scale[places], places, dummies.indptr), shape)
        return z if self._mixing is None else self._mixing @ z, self._dense, spread

    def to_user(self, params: SolverParams) -> UserParams:
        """Rows past the map's own, such as a random intercept's SD, are the same in both."""
        size, converted = self.user.size, np.array(params, float)
        sets = converted.reshape(len(converted), -1)[:size].T
        for part in chunks(len(sets), CELLS_AT_ONCE // self.user.present.size):
            coef = self.parameters.coefficients(sets[part])
            if self._mixing is not None:
                coef[..., self._dense] = coef[..., self._dense] @ self._mixing
            coef /= self.sign * self._scale
            coef[..., 0] -= coef @ self._centre
            if self._reordered:
                coef = coef[..., np.argsort(self._order)]
            sets[part] = self.user.parameters(coef)
        return UserParams(converted)

    def _dense_in_order(self, dense: Array) -> Array:
        return dense[(np.cumsum(~self._dummies) - 1)[self._order[self._dense]]]

    def _standardise(self, z: Array, columns: Index) -> None:
        for row in np.flatnonzero(self._moved[columns]).tolist():
            column = columns[row]
            z[row] -= self._centre[column]
            z[row] *= 1 / self._scale[column]
            if self._gappy[column]:  # it is missing only in spells that never need it
                np.nan_to_num(z[row], copy=False)

    def _standardisation(self, x: Array) -> tuple[Array, Array]:
        centre = _median(x, np.isnan(x))
        if not self.parameters.free[0]:
            centre *= [self.parameters.contains(0, column) for column in self._dense.tolist()]
        distance = np.abs(x - centre[:, None])
        scale = _median(distance, ~(distance > ROUNDING * np.abs(centre[:, None])))
        scale = np.where(scale > 0, scale, np.abs(centre))
        scale[scale == 0] = 1
        centre[np.abs(centre) < scale] = centre[0] = 0
        scale *= SD_PER_MEDIAN_DISTANCE
        scale[(scale > NEAR_ONE[0]) & (scale < NEAR_ONE[1])] = 1
        return centre, scale

    def _orthogonalisation(self, z: Array) -> Array | None:
        """Gram-Schmidt, taking from a column only those that leave the model unchanged."""
        unit = z / np.abs(z).max(axis=0)
        gram = unit @ unit.T
        size = np.sqrt(gram.diagonal())
        seen = np.flatnonzero(size > 0)
        correlations = gram[np.ix_(seen, seen)] / size[seen] / size[seen, None]
        if np.linalg.eigvalsh(correlations)[0] > NEARLY_COLLINEAR:
            return None
        noise = ROUNDING * (size + size[0] * np.abs(self._centre / self._scale)[self._dense])
        kinds, contains = self._kinds(), cache(self.parameters.contains)
        mixing, done = np.eye(len(z)), np.arange(len(z)) == 0
        for column in seen[1:]:
            usable = done & np.array([contains(kind, kinds[column]) for kind in kinds])
            others = unit[usable]
            shares = np.linalg.solve(others @ others.T, others @ unit[column])
            rest = unit[column] - shares @ others
            recipe = mixing[column] - shares @ mixing[usable]
            if (length := np.linalg.norm(rest)) > np.abs(recipe) @ noise:
                mixing[column], unit[column] = recipe * size[0] / length, rest * size[0] / length
                done[column] = True
        return mixing

    def _kinds(self) -> list[int]:
        """For each dense column, the first that varies over the gates in the same way."""
        parameters, kinds = self.parameters, []
        first: dict[object, int] = {}
        for column in self._dense.tolist():
            trend = column if parameters.trended[column] else -1
            way = (parameters.present[:, column].tobytes(), parameters.common[column], trend)
            kinds.append(first.setdefault(way, column))
        return kinds


def _glance(rows: int, width: int) -> Index:
    wanted = max(GLANCE, 3 * width)
    if rows <= wanted:
        return np.arange(rows)
    return (np.arange(wanted) * GOLDEN_RATIO % 1 * rows).astype(int)


def _dummy_scales(cells: Any) -> Array:
    """1, but for a dummy times a number. A column that was not seen is like its neighbours."""
    largest = abs(cells).max(axis=0).toarray().ravel()
    seen = np.flatnonzero(largest)
    return np.interp(np.arange(len(largest)), seen, largest[seen]) if len(seen) else largest + 1


def _median(values: Array, skip: Mask) -> Array:
    """Each row's lower median without the skipped entries, or 0."""
    ranked = np.sort(np.where(skip, np.inf, values), axis=1)
    count = values.shape[1] - skip.sum(axis=1)
    return np.where(count > 0, ranked[np.arange(len(values)), (count - 1) // 2], 0.0)
