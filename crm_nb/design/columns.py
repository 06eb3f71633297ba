"""Reads the columns of a user's table as numbers or groups, without changing the table."""

import datetime
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.design.numbers import looks_numeric, plain_number
from crm_nb.errors import CrmError, listing, show, unknown
from crm_nb.levels import fold, plain

Values = Any  # a NumPy array of numbers with NaN for missing, or a pandas Categorical

MAX_PARAMETERS = 5_000
LARGEST = 1e100
_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_GLANCE = 2_000  # rows
_TRUTH = {"True": 1.0, "False": 0.0}
_TIMES = (
    datetime.date,
    datetime.time,
    datetime.timedelta,
    np.datetime64,
    np.timedelta64,
    pd.Period,
)


class Source:
    """A user's table: a pandas frame, a mapping of columns, or any frame that narwhals reads.

    Holding it keeps a fit safe from later edits: pandas then copies before it writes.
    """

    judged: np.ndarray | None = None  # the only rows that can be refused, if not all

    def __init__(self, data: Any) -> None:
        if isinstance(data, Mapping | pd.Series):
            try:
                single = all(np.ndim(value) == 0 for value in dict(data).values())
                data = pd.DataFrame(dict(data), index=[0] if single else None)
            except ValueError as error:
                raise CrmError(f"Give columns of equal length: {error}.") from None
        if isinstance(data, pd.DataFrame):
            self._frame, self.index = data.copy(deep=False), data.index
        else:
            self._frame = _other_frame(data)
            self.index = pd.RangeIndex(len(self._frame))
        self._labels = list(self._frame.columns)
        self._names = [str(label) for label in self._labels]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the row labels, and none of the columns that a fit did not use."""
        return {"index": self.index}

    @property
    def has_columns(self) -> bool:
        """False after pickling."""
        return hasattr(self, "_frame")

    def __contains__(self, name: Hashable) -> bool:
        return str(name) in self._names

    def __getitem__(self, name: Hashable) -> pd.Series:
        if (count := self._names.count(str(name))) != 1:
            if count:
                raise CrmError(f"{count} columns are called {show(name)}. Rename all but one.")
            raise unknown("column", name, self._names)
        series = self._frame[self._labels[self._names.index(str(name))]]
        if not isinstance(series, pd.Series):
            series = _to_pandas(series)
        elif not _COPY_ON_WRITE:
            series = series.copy()
        if series.dtype == object and not all(map(pd.api.types.is_hashable, series.iloc[:100])):
            raise _holds_lists(name)
        return series

    def row(self, position: int) -> str:
        label = show(plain(self.index[position]))
        return f"row {label}" if self.index.is_unique else f"row {label} (position {position})"

    def refuse_rows(self, bad: np.ndarray, values: Values, problem: str, advice: str) -> None:
        """`values` may be None where the bad cells are blank."""
        if (bad := bad if self.judged is None else bad & self.judged).any():
            first, others = int(bad.argmax()), int(bad.sum()) - 1
            more = f" and in {others:,} more" if others else ""
            value = "a blank" if values is None else show(plain(values[first]))
            raise CrmError(f"{problem}: {value} in {self.row(first)}{more}. {advice}")


def _other_frame(data: Any) -> Any:
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise CrmError("Some columns have the same name. Rename all but one.") from None
    if isinstance(frame, nw.DataFrame):
        return frame.clone()
    advice = "To open a file, use crm.read_table(path)."
    if isinstance(frame, nw.LazyFrame):
        advice = "Run the query first: .collect() in polars, or .df() in DuckDB."
    raise CrmError(
        "The data must be a pandas or polars DataFrame, or an Arrow table; got a "
        f"{type(data).__name__}. {advice}"
    )


def _to_pandas(column: Any) -> pd.Series:
    """A copy of a narwhals column, since its buffer may be a NumPy array that the user edits."""
    import narwhals as nw

    if column.dtype.is_nested():
        raise _holds_lists(column.name)
    if column.dtype == nw.Enum:
        text, labels = column.cast(nw.String), list(column.dtype.categories)
    elif column.dtype == nw.Categorical and column.implementation.is_pyarrow():
        return column.to_native().to_pandas().rename(column.name)  # keeps the groups' order
    elif column.dtype in (nw.String, nw.Categorical):
        text = column.cast(nw.String)
        labels = text.drop_nulls().unique().sort().to_list()
    else:
        return pd.Series(column.to_numpy(), name=column.name, copy=True)
    # Numbering the labels first saves making a Python string for every row.
    codes = np.full(len(text), -1)
    if labels:
        places = text.replace_strict(labels, range(len(labels)), return_dtype=nw.Int32)
        codes = places.fill_null(-1).to_numpy()
    groups = pd.Categorical.from_codes(codes, labels, ordered=column.dtype == nw.Enum)
    return pd.Series(groups, dtype=object if column.dtype == nw.String else None, name=column.name)


def _holds_lists(name: Hashable) -> CrmError:
    return CrmError(f"Column {show(name)} holds lists. Give each cell a single value.")


def is_groups(values: Values) -> bool:
    return isinstance(values, pd.Categorical)


def missing(values: Values) -> np.ndarray:
    return values.codes < 0 if is_groups(values) else np.isnan(values)


def distinct(values: Any) -> tuple[np.ndarray, pd.Index]:
    """Codes, -1 where missing, and the labels that they point to."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        groups = pd.Categorical(values, copy=False)
        return groups.codes, groups.categories
    codes, labels = pd.factorize(values)
    return codes, pd.Index(labels)


def recode(codes: np.ndarray, positions: Any) -> np.ndarray:
    """`positions[codes]`, where a code of -1 stays -1."""
    table = np.append(np.asarray(positions, int), -1)
    return table.astype(np.min_scalar_type(-int(table.max()) - 2))[codes]


def read_covariate(series: pd.Series) -> Values:
    """Numbers where the cells are numbers, however they are stored; otherwise groups."""
    if not isinstance(series.dtype, pd.CategoricalDtype):
        if series.dtype.kind in "biufcmM":
            return read_numbers(series)
        if _meant_as_numbers(series):
            return read_numbers(series)
    return read_groups(series)


def _meant_as_numbers(series: pd.Series) -> bool:
    """Whether half the cells are numbers or dates, or most of many different values are."""
    # A glance spread over the column turns down an ID column without reading all of it.
    codes, labels = distinct(series.iloc[:: max(len(series) // _GLANCE, 1)])
    if not len(labels):
        codes, labels = distinct(series)
    sizes = np.bincount(codes[codes >= 0], minlength=len(labels))
    kinds = (bool, np.bool_, *_TIMES)
    numeric = np.array([isinstance(v, kinds) or looks_numeric(str(v)) for v in labels], bool)
    return bool(2 * sizes[numeric].sum() >= sizes.sum() or numeric.sum() > max(len(labels) / 2, 4))


def read_numbers(series: pd.Series) -> Values:
    if series.dtype.kind in "cmM":
        raise _not_plain_numbers(series.name, f"{series.dtype} values")
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return np.ascontiguousarray(series.to_numpy())
    if series.dtype.kind in "biuf":
        return series.to_numpy(float, na_value=np.nan)
    codes, labels = distinct(series)
    if any(isinstance(label, _TIMES) for label in labels):
        raise _not_plain_numbers(series.name, "dates or times")
    texts = [str(label).strip() for label in labels]
    numbers = np.array([_TRUTH.get(text, plain_number(text)) for text in texts], float)
    stray = np.isnan(numbers) & np.array([bool(text) for text in texts], bool)
    if (stray := stray & np.isin(np.arange(len(labels)), codes)).any():
        raise CrmError(
            f"Column {show(series.name)} should hold numbers, but has the text "
            f"{listing(labels[stray])}. Correct those cells (a decimal needs a point, and a "
            f"missing value an empty cell), or use read_table's missing= or labels=. If a "
            "covariate's values are groups, wrap it in C()."
        )
    return np.append(numbers, np.nan)[codes]


def _not_plain_numbers(name: Hashable, held: str) -> CrmError:
    return CrmError(
        f"Column {show(name)} holds {held}. Turn them into plain numbers first, such as years "
        "since a date that you choose. If a covariate's values are groups, wrap it in C()."
    )


def read_groups(series: pd.Series) -> pd.Categorical:
    """Groups in a Categorical's own order, or else sorted. Stray spaces make no new group."""
    if len(series) > MAX_PARAMETERS and not isinstance(series.dtype, pd.CategoricalDtype):
        glance = series.iloc[:: max(len(series) // (4 * MAX_PARAMETERS), 1)]
        _check_group_count(series.name, glance.nunique())
    codes, index = distinct(series)
    if len(index) > MAX_PARAMETERS:
        codes, index = distinct(series.astype(object))
        _check_group_count(series.name, len(index))
    labels = [
        " ".join(label.split()) if isinstance(label, str) else label for label in index.tolist()
    ]
    groups: list[Any] = list(dict.fromkeys(plain(label) for label in labels if label != ""))
    categorical = isinstance(series.dtype, pd.CategoricalDtype)
    if not categorical:
        groups.sort(key=str if set(map(type, groups)) - {int, float} else None)
    position = {group: place for place, group in enumerate(groups)}
    places = [position.get(label, -1) for label in labels]
    if places != list(range(len(places))):
        codes = recode(codes, places)
    return pd.Categorical.from_codes(
        codes, groups, categorical and series.dtype.ordered, validate=False
    )


def check_finite(source: Source, name: str, values: Values) -> None:
    if values.dtype.kind == "f":
        problem = f"Column {show(name)} has a value that is infinite or beyond 1e100"
        advice = "Correct it, or make it missing."
        source.refuse_rows(np.abs(values) > np.float64(LARGEST), values, problem, advice)


def check_spelling(name: str, groups: pd.Index, advice: str = "") -> None:
    spellings = defaultdict(list)
    for group in groups:
        spellings[fold(group)].append(group)
    if twins := [group for alike in spellings.values() if len(alike) > 1 for group in alike]:
        raise CrmError(
            f"Column {show(name)} has groups that differ only in letter case or type: "
            f"{listing(twins)}. Spell each one way, for example with .str.lower().{advice}"
        )


def _check_group_count(name: Hashable, count: int) -> None:
    if count > MAX_PARAMETERS:
        raise CrmError(
            f"Column {show(name)} has over {MAX_PARAMETERS:,} different values, which is past the "
            "limit for a factor. Take it out of the formula. If it is an ID, it can go in cluster=."
        )
