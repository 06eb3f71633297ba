import datetime

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

DATA = oracle.people(300).assign(
    x=lambda d: d.x.mask(d.index == 1),
    g=lambda d: d.g.mask(d.index == 2),
    t=lambda d: d.t.astype("Int64").mask(d.index == 3),
    b=lambda d: (d.z > 3).astype("boolean").mask(d.index == 4),
    c=lambda d: pd.Categorical(np.where(d.index % 2, "u", "v"), ["v", "u"]),
)


def fit(terms, data, **options):
    return crm.fit(f"y ~ {terms}", data, event="continue", **options)


def as_polars(table):
    return pl.from_pandas(table).with_columns(pl.col("c").cast(pl.String).cast(pl.Enum(["v", "u"])))


@pytest.mark.parametrize("convert", [as_polars, pa.table])
def test_other_frames_give_the_same_fit(convert):
    terms = "x + g + t + b + c"
    got, want = fit(terms, convert(DATA)), fit(terms, DATA)
    assert got.n == 296
    pd.testing.assert_frame_equal(got.coef, want.coef)
    pd.testing.assert_frame_equal(got.predict(convert(DATA)), want.predict(DATA))
    blank = DATA.iloc[[2]]
    assert got.predict(convert(blank)).isna().all(axis=None)


def test_an_ordered_arrow_outcome_keeps_its_order():
    data = DATA.assign(y=pd.Categorical.from_codes(DATA.y, list("dcba"), ordered=True))
    assert fit("z", pa.table(data)).levels == tuple("dcba")


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table, dict])
def test_editing_a_frames_buffer_changes_no_fit(frame):
    z = DATA.z.to_numpy(copy=True)
    f = fit("z", frame({"y": DATA.y.to_numpy(), "z": z}))
    z[:] = 0
    assert_allclose(f.predict(), fit("z", DATA).predict())


def test_a_lazy_frame_is_told_how_to_run():
    with pytest.raises(crm.CrmError, match="collect"):
        fit("z", pl.from_pandas(DATA).lazy())


@pytest.mark.parametrize(
    "make",
    [
        lambda k: datetime.date(2020, 1, k),
        lambda k: datetime.time(k),
        lambda k: datetime.timedelta(k),
        lambda k: pd.Period(f"2020-{k}"),
        lambda k: pd.Timestamp(2020, 1, k),
    ],
)
def test_dates_become_groups_only_when_asked(make):
    cells = [make(1 + row % 3) for row in range(300)]
    for column in (pd.Series(cells), pd.Series(cells, dtype=object)):
        data = DATA.assign(when=column)
        with pytest.raises(crm.CrmError, match=r"plain numbers first.*C\(\)"):
            fit("when", data)
        want = fit("C(when)", DATA.assign(when=DATA.index % 3))
        assert_allclose(fit("C(when)", data).predict(data), want.predict())


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_dates_in_other_frames_are_refused(convert):
    data = DATA.assign(when=[datetime.date(2020, 1, 1 + row % 3) for row in range(300)])
    with pytest.raises(crm.CrmError, match="plain numbers first"):
        fit("when", convert(data))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}])
def test_cells_with_several_values_are_refused(frame, cell):
    with pytest.raises(crm.CrmError, match="single value"):
        fit("v", frame({"y": [0, 1], "v": [cell, cell]}))
