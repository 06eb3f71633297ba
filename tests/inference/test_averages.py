"""Averages by group, at several settings, and under a survey design."""

import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

DATA = oracle.people(600).assign(c=lambda d: d.index % 30, s=lambda d: d.index % 5, w=lambda d: d.z)
KINDS = ["category", "reach", "continue", "stop"]


def fit(formula="y ~ x * t", data=DATA, **options):
    return crm.fit(formula, data, event="stop", **options)


def by_hand(f, data, kind, weights=1):
    """The effect of x in each group of g."""
    slope = (
        f.predict(data.assign(x=data.x + 1e-5), kind)
        - f.predict(data.assign(x=data.x - 1e-5), kind)
    ) / 2e-5
    counted = np.ones(slope.shape)
    if kind in ("continue", "stop"):
        counted = data.y.to_numpy()[:, None] >= np.arange(3)
    counted = pd.DataFrame(counted * np.reshape(weights, (-1, 1)), slope.index, slope.columns)
    return ((slope * counted).groupby(data.g).sum() / counted.groupby(data.g).sum()).to_numpy()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "design", [{}, {"weights": "w"}, {"weights": "w", "cluster": "c", "strata": "s"}]
)
def test_effects_by_group_and_their_differences(kind, design):
    f = fit(**design)
    table, want = (
        crm.marginal_effects(f, "x", by="g", kind=kind),
        by_hand(f, DATA, kind, DATA.w if design else 1),
    )
    assert_allclose(table.to_frame()["estimate"], want.ravel(), atol=1e-8)
    assert table.to_frame()["g"].unique().tolist() == ["a", "b", "c"]
    assert_allclose(
        table.differences().to_frame()["estimate"], (want[1:] - want[0]).ravel(), atol=1e-8
    )


@pytest.mark.parametrize("kind", ["category", "continue"])
def test_a_design_counts_the_sampling_of_the_people_averaged_over(kind):
    """The variance of a smooth statistic follows from its slope in each cluster's weight."""

    def effects(change):
        data = DATA.assign(w=DATA.w * (1 + change[DATA.c]))
        return by_hand(fit(data=data, weights="w"), data, kind, data.w)

    slopes = oracle.jacobian(lambda change: effects(change).ravel(), np.zeros(30), 1e-2).T
    table = crm.marginal_effects(fit(weights="w", cluster="c", strata="s"), "x", by="g", kind=kind)
    by_group = slopes.reshape(30, 3, -1)
    differences = (by_group[:, 1:] - by_group[:, :1]).reshape(30, -1)
    for got, moves in ((table, slopes), (table.differences(), differences)):
        variance = 6 * pd.DataFrame(moves).groupby(np.arange(30) % 5).var().sum()
        assert_allclose(got.to_frame()["se"], np.sqrt(variance), rtol=2e-3)


def test_lists_in_at_are_crossed_with_groups():
    f = fit()
    frame = crm.predictions(f, by="g", at={"t": [0, 1]}).to_frame()
    want = [f.predict(rows.assign(t=t)).mean() for _, rows in DATA.groupby("g") for t in (0, 1)]
    assert_allclose(frame["estimate"], np.ravel(want))
    assert frame[["g", "t"]].drop_duplicates().to_numpy().tolist()[:3] == [
        ["a", 0],
        ["a", 1],
        ["b", 0],
    ]
    contrast = crm.predictions(f, at={"t": [0, 1]}).differences().to_frame()
    effect = crm.marginal_effects(f, "t").to_frame()
    assert_allclose(contrast[["estimate", "se"]], effect[["estimate", "se"]])


def test_a_decomposition_by_group_adds_up_to_each_groups_effect():
    f = fit(weights="w")
    totals = crm.decompose(f, "x", by="g").to_frame().query("gate.isna()")
    assert_allclose(
        totals["estimate"], by_hand(f, DATA, "category", DATA.w) @ np.arange(4), atol=1e-7
    )


@pytest.mark.parametrize("design", [{}, {"cluster": "c"}])
def test_an_outside_column_survives_merged_and_dropped_rows(design):
    data = oracle.people(20_000).assign(
        x=lambda d: d.x.round().mask(d.index % 9 == 0), c=lambda d: d.index % 20
    )
    data["g"] = data.g.mask(data.index % 50 == 1)
    f = fit(data=data, **design)
    assert len(f.solution.problem.sample) < 2_000
    want = f.predict().groupby(data.g.fillna("none")).mean()
    frame = crm.predictions(f, by="g").to_frame()
    assert_allclose(frame["estimate"], want.to_numpy().ravel())
    assert frame["g"].iloc[-1] == "(missing)"
    table = crm.observed_expected(f, by="g").to_frame().query("gate == 1")
    assert (
        table["at_risk"].tolist()
        == data.dropna(subset="x").g.fillna("none").value_counts().sort_index().tolist()
    )


def test_gate_effects_need_a_late_term_only_where_it_was_used():
    data = DATA.assign(z=DATA.z.where(DATA.y > 0))
    late = crm.marginal_effects(
        fit("y ~ z", data, only_at={"z": [2, 3]}), "z", kind="stop"
    ).to_frame()
    want = crm.marginal_effects(fit("y ~ z", data[data.y > 0]), "z", kind="stop").to_frame()
    assert_allclose(
        late[["estimate", "se"]], [[0, 0], *want[["estimate", "se"]].to_numpy()], rtol=1e-5
    )


def test_a_pickle_holds_only_the_columns_that_the_fit_used():
    stored = pickle.dumps(fit(data=DATA.assign(secret="hidden text"), cluster="c"))
    assert b"hidden text" not in stored
    assert len(crm.predictions(pickle.loads(stored), by="t").to_frame()) == 8
    with pytest.raises(crm.CrmError, match="keeps only its covariates"):
        crm.predictions(pickle.loads(stored), by="g")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda f: crm.predictions(f, by="gg"), 'Did you mean "g"'),
        (lambda f: crm.predictions(f, by=DATA.g), "name of a column"),
        (lambda f: crm.predictions(f, DATA, by="g"), "not both"),
        (lambda f: crm.predictions(f, at={"x": []}), "empty list"),
        (lambda f: crm.predictions(f, by="x", at={"t": [0, 1, 2]}), "limit is 5,000"),
        (lambda f: crm.marginal_effects(f).differences(), "two groups"),
    ],
)
def test_refusals(call, says):
    with pytest.raises(crm.CrmError, match=says):
        call(fit())


def test_text_that_looks_like_numbers_keeps_its_groups():
    f = fit(data=DATA.assign(code=DATA.s.map(dict(enumerate(["1.1", "1.10", "01", "2", "5+"])))))
    assert set(crm.predictions(f, by="code").to_frame()["code"]) == {"1.1", "1.10", "01", "2", "5+"}


def test_groups_of_pure_noise_seldom_differ():
    p_values = []
    for seed in range(40):
        f = fit("y ~ x", oracle.people(500, seed=seed))
        p_values += (
            crm.predictions(f, by="g", kind="stop").differences().to_frame()["p_value"].tolist()
        )
    assert np.mean(np.array(p_values) < 0.05) < 0.1
    assert 0.35 < np.median(p_values) < 0.65


def test_a_value_that_a_term_cannot_take_matters_only_where_it_enters():
    zeros, blanks = (
        crm.marginal_effects(
            fit(
                "y ~ log(z)",
                DATA.assign(z=DATA.z.where(DATA.y > 0, other)),
                only_at={"log(z)": [2, 3]},
            ),
            between=(2, 3),
            kind="stop",
        ).to_frame()
        for other in (0, np.nan)
    )
    pd.testing.assert_frame_equal(zeros, blanks)
    f = fit("y ~ x + log(z)", DATA.assign(z=DATA.z * (DATA.y > 0)), only_at={"log(z)": [2, 3]})
    assert crm.marginal_effects(f, kind="stop").to_frame()["se"].notna().all()
    assert crm.predictions(f, at={}, kind="stop").to_frame()["se"].notna().all()
