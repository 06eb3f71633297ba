"""A person is lost only where a value is needed, and an ambiguous flag is refused."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

DATA = oracle.people(900)
GAPPY = DATA.assign(z=DATA.z.mask(DATA.index % 4 == 0))
TIMES = pd.DataFrame({"time": [1, 2, 3, 3], "lost": [0, 0, 0, 1], "n": [25, 25, 20, 30]})


def fit(formula="y ~ x + z", data=GAPPY, **options):
    return crm.fit(formula, data, **{"event": "continue", **options})


@pytest.mark.parametrize("gates", [[1], [2], [3], [1, 3], [2, 3]])
@pytest.mark.parametrize("options", [{}, {"firth": True}, {"link": "cloglog"}])
def test_a_gap_costs_only_the_gates_that_need_it(gates, options):
    f = fit(only_at={"z": gates}, **options)
    everyone, complete = fit("y ~ x", **options), fit(**options)
    for gate in (1, 2, 3):
        want = complete if gate in gates else everyone
        assert_allclose(f.coef[gate].dropna(), want.coef[gate], rtol=1e-5)
        assert_allclose(f.se[gate].dropna(), want.se[gate], rtol=1e-4)
    lost = (GAPPY.z.isna() & (GAPPY.y == 0)).sum() if 1 in gates else 0
    lost += (GAPPY.z.isna() & (GAPPY.y == 1)).sum() if gates[:2] == [1, 2] else 0
    assert f.n == len(f.predict()) == len(GAPPY) - lost
    assert "left out just at the gates that need z" in " ".join(f.summary().notes)


def test_someone_cut_in_two_is_one_sampling_unit():
    data = GAPPY.assign(person=GAPPY.index)
    options = {"only_at": {"z": [2]}, "common": ["x"], "data": data}
    assert_allclose(
        fit(robust=True, **options).vcov, fit(cluster="person", **options).vcov, atol=1e-12
    )
    assert len(crm.residuals(fit(**options), rng=0)) == len(data)


def test_the_manuals_late_term():
    men = crm.datasets.load("nls_young_men")
    f = fit("attainment ~ mother_years + iq", men, censored="enrolled", only_at={"iq": [2, 3]})
    assert f.coef.loc["Intercept", 1] == pytest.approx(-0.98, abs=0.005)


def test_a_blank_flag_at_the_last_level_cannot_matter():
    data = DATA.assign(open=(DATA.index % 9 == 0) & (DATA.y < 3))
    blank = data.assign(open=data.open.astype(float).mask(data.y == 3))
    assert_allclose(fit(data=blank, censored="open").coef, fit(data=data, censored="open").coef)


def test_flags_and_events_in_the_last_period_are_ambiguous():
    options = {"event": "stop", "counts": "n"}
    with pytest.raises(
        crm.CrmError, match=r"(?s)Surv\(time, happened\).*levels=\[1, 2, 3\]"
    ) as error:
        fit("time ~ 1", TIMES, censored="lost", **options)
    as_time = fit("Surv(time, happened) ~ 1", TIMES.assign(happened=TIMES.lost == 0), **options)
    assert as_time.at().category_probs[3] == pytest.approx(0.2)
    as_level = fit("time ~ 1", TIMES, censored="lost", **options, **error.value.remedies[0].options)
    assert as_level.at().category_probs[3] == pytest.approx(0.5)
    assert "Flags not used, as the last level has no gate: 30" in " ".join(as_level.summary().notes)


def test_a_level_with_only_censored_people_points_to_surv():
    data = pd.DataFrame({"time": [1, 2, 3, 4], "lost": [0, 1, 0, 0], "n": [20, 10, 28, 42]})
    with pytest.raises(crm.CrmError, match=r"Everyone at level 2 is censored.*Surv\(time"):
        fit("time ~ 1", data, event="stop", censored="lost", counts="n")
    f = fit(
        "Surv(time, happened) ~ 1", data.assign(happened=data.lost == 0), event="stop", counts="n"
    )
    assert f.at().reach_probs[4] == pytest.approx(0.48)


@pytest.mark.parametrize("link", oracle.LAWS)
def test_lopsided_tables_are_fitted_exactly(link):
    rng = np.random.default_rng(0)
    tables = [
        [22362, 2, 254961, 100410, 114, 753],
        [3, 3, 3, 4, 1, 857],
        [1e6, 1, 3, 1, 2, 1e6],
        [1e9, 1, 3, 1, 2, 1e9],
        *np.rint(10 ** rng.uniform(0, 7, (60, 6))),
    ]
    for counts in map(np.array, tables):
        data = pd.DataFrame({"y": [1, 2, 3] * 2, "x": [0, 0, 0, 1, 1, 1], "n": counts})
        got = fit("y ~ x", data, counts="n", link=link).at(x=1).category_probs
        assert_allclose(got, counts[3:] / counts[3:].sum(), rtol=1e-6)


def test_rows_outside_a_subset_are_never_judged():
    data = DATA.assign(adult=DATA.index % 3 > 0)
    spoilt = data.assign(y=data.y.where(data.adult, -9), z=data.z.where(data.adult, 0))
    f = fit("y ~ log(z) + C(t)", spoilt, subset="adult")
    want = fit("y ~ log(z) + C(t)", data[data.adult])
    pd.testing.assert_frame_equal(f.coef, want.coef)
    assert f.predict().index.equals(want.predict().index)
    assert "300 rows were outside the subset adult" in " ".join(f.summary().notes)


def test_a_subset_excuses_weights_and_counts_but_names_its_own_bad_row():
    data = DATA.assign(inside=DATA.index > 5, w=np.where(DATA.index > 5, 1, -9))
    for role in ("weights", "counts"):
        assert fit(data=data, subset="inside", robust=True, **{role: "w"}).n == len(data) - 6
    table = {"x": [1, 2, 3], "a": [5, 6, None], "b": [4, 7, 2], "inside": [1, 1, 0]}
    assert fit("a + b ~ x", table, subset="inside").n == 22
    with pytest.raises(crm.CrmError, match=r"inf in row 6\. "):
        fit(data=data.assign(x=data.x.mask(data.index == 6, np.inf)), subset="inside")
