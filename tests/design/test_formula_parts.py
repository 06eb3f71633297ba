"""Survival outcomes, offsets, random intercepts and trends, as far as the design matrix."""

import tracemalloc

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose

from crm_nb import CrmError
from crm_nb.design.columns import Source
from crm_nb.design.covariates import read_covariates, term_gaps, trim_groups
from crm_nb.design.formula import Survival, parse
from crm_nb.design.matrix import Design
from crm_nb.design.trend import trend_basis, trend_names
from crm_nb.model import contrasts

DATA = oracle.people(300).assign(id=lambda d: d.index % 300, k=lambda d: d.index % 25)


def learn(terms, table=DATA):
    formula = parse(f"y ~ {terms}")
    data, _ = read_covariates(formula, Source(table))
    matrix = Design.learn(formula, data, None, len(table))
    matrix.check_defined(data)
    return matrix


def test_every_part_is_parsed():
    formula = parse("Surv(`t 0`, Q('t,1'), died) ~ x + offset(log(n)) + (1 | `my g`) + offset(k)")
    assert formula.survival == Survival("t 0", "t,1", "died")
    assert formula.outcomes == ("t 0", "t,1", "died")
    assert [term.label for term in formula.terms] == ["x"]
    assert [offset.label for offset in formula.offsets] == ["log(n)", "k"]
    assert (formula.group, formula.variables) == ("my g", ("x", "n", "k"))
    assert parse("Surv(t, died) ~ 1").survival == Survival(None, "t", "died")
    assert parse("y ~ (1|g)").terms == ()
    plain = parse("Surv ~ offset + I((a > 0) | b)")
    assert (plain.survival, plain.offsets, plain.group) == (None, (), None)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Surv(t, status == 2) ~ x", "first make a column"),
        ("Surv(t) ~ x", r"Surv\(time, status\)"),
        ("Surv(t, s) ~ x + t", "twice"),
        ("y ~ (1 | y)", "twice"),
        ("y ~ (x | g)", "random slopes"),
        ("y ~ x + (1 + x || g)", "random slopes"),
        ("y ~ (1 | a) + (1 | b)", "Two groupings"),
        ("y ~ (1 | a / b)", "nested"),
        ("y ~ (1 | a:b)", "one column"),
        ("y ~ x * (1 | g)", "on its own"),
        ("y ~ x - (1 | g)", "on its own"),
        ("y ~ x + 1 | g", "brackets"),
        ("y ~ x * offset(z)", "on its own"),
        ("y ~ offset(x, z)", "one value"),
        ("y ~ x - offset(z)", r"offset\(-x\)"),
        ("y ~ x - (z + offset(z))", r"offset\(-x\)"),
        ("y ~ offset(2)", "no column"),
    ],
)
def test_what_is_not_supported_is_named(text, says):
    with pytest.raises(CrmError, match=says):
        parse(text)


def test_offsets_add_up_and_have_no_column():
    matrix = learn("x + offset(log(z)) + offset(t) + offset(center(x))")
    assert matrix.design.columns == ["Intercept", "x"]
    assert_allclose(matrix.offset, np.log(DATA.z) + DATA.t + DATA.x - DATA.x.mean())
    profile = matrix.design.profile({"x": 0, "z": np.e, "t": 1})
    assert_allclose(profile.offset, [2 - DATA.x.mean()])
    assert learn("x").offset is None


@pytest.mark.parametrize(
    ("terms", "says"),
    [
        ("offset(g)", "one number"),
        ("offset(poly(x, 2))", "one number"),
        ("offset(log(t))", "not a finite number"),
        ("offset(x - x.mean())", "other rows"),
        ("I(2 * offset(x))", "on its own"),
        ("x + cluster(g)", "cluster="),
    ],
)
def test_offsets_are_checked(terms, says):
    with pytest.raises(CrmError, match=says):
        learn(terms)


def test_a_contrast_includes_the_offset():
    design = learn("x + z + offset(log(z)) + offset(t)").design
    assert [contrast.term[0] for contrast in contrasts.usual(design, {})] == ["x", "z"]
    with pytest.raises(CrmError, match='depends on the value of "z"'):
        contrasts.given(design, {"z": 2}, {})
    columns, offset = contrasts.differences(design, [contrasts.given(design, {"z": (2, 6)}, {})])
    assert_allclose(columns.toarray(), [[0, 0, 4]])
    assert_allclose(offset, [np.log(3)])


def test_gaps_are_blamed_on_their_columns():
    formula = parse("y ~ t + I(x.fillna(0)) + I(x * z) + offset(z)")
    table = DATA.assign(x=DATA.x.mask(DATA.index == 3), z=DATA.z.mask(DATA.index == 5))
    data, blanks = read_covariates(formula, Source(table))
    for known in (blanks, None):
        found = term_gaps(formula.parts, data, known)
        rows = [{name: list(np.flatnonzero(m)) for name, m in gaps.items()} for gaps in found]
        assert rows == [{}, {}, {"x": [3], "z": [5]}, {"z": [5]}]


def test_only_needed_rows_keep_a_group():
    formula = parse("y ~ g")
    data, _ = read_covariates(formula, Source({"g": ["a", "b", None, "c"]}))
    trimmed = trim_groups(formula, data, {"g": np.array([True, True, True, False])})
    assert list(trimmed["g"].categories) == ["a", "b"]


@pytest.mark.parametrize(
    "terms",
    [
        "x + g",
        "x + C(k) + z + g",
        "C(k) * g * poly(x, 2)",
        "x:C(id) + C(k, contr.sum)",
        "C(id, Treatment(7)) + C(k, contr.helmert) + C(id, contr.sum):t",
    ],
)
@pytest.mark.parametrize("rows", [slice(None), slice(0, 0), np.array([299, 4, 4, 0])])
def test_sparse_rows_are_the_dense_ones(terms, rows):
    design = learn(terms).design
    matrix = design.read(Source(DATA.mask(np.eye(*DATA.shape[::-1], dtype=bool).T)))
    want, inside = np.nan_to_num(matrix(rows)), design.sparse_columns
    assert_allclose(matrix.sparse(rows).toarray(), want.T)
    dense, sparse = matrix.split(rows)
    assert_allclose(np.nan_to_num(dense), want[~inside])
    assert_allclose(sparse.toarray(), want[inside].T)
    assert inside.any() == ("C(" in terms)


def test_many_groups_are_dummies_with_nan_for_a_gap():
    x = learn("C(id)").design.read(Source({"id": [0, 299, None]}))()
    assert x[:, :2].sum(axis=0).tolist() == [1, 2] and x[299, 1] == 1
    assert np.isnan(x[1:, 2]).all()


def test_the_most_groups_need_little_memory():
    table = oracle.people(10_000).assign(id=lambda d: d.index % 4_999)
    learn("C(k)").sparse()  # imports are not counted
    tracemalloc.start()
    matrix = learn("C(id)", table)
    columns, _ = contrasts.differences(matrix.design, contrasts.usual(matrix.design, {}))
    stored = matrix.sparse().nnz
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (columns.nnz, stored) == (4_998, 20_000 - 3)
    assert peak < 20e6  # a dense table of groups x groups takes 200e6


GATE = np.arange(1, 13)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1", []),
        ("log(gate)", [np.log(GATE)]),
        ("gate + I(gate**2)", [GATE, GATE**2]),
        ("C(gate > 10)", [GATE > 10]),
        ("C(gate)", np.eye(12)[1:]),
    ],
)
def test_trend_basis(text, columns):
    names, basis = trend_basis(text, 12)
    assert names[0] == "Intercept" and len(names) == basis.shape[1]
    assert_allclose(basis.T, [np.ones(12), *columns])


def test_a_trend_has_plain_names():
    assert [plain.name for plain in trend_names("log(gate)", 12, {"gate": "week"})] == [
        "Intercept",
        "log of week",
    ]


def test_a_spline_trend_has_full_rank():
    assert np.linalg.matrix_rank(trend_basis("cr(gate, df=4)", 12)[1]) == 5


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("log(week)", 'only gate.*"week"'),
        ("gate + I(2 * gate)", "collinear"),
        ("I(gate > 30)", "constant"),
        ("C(gate > 30)", "constant"),
        ("bs(gate, df=14)", "15 coefficients"),
        ("log(gate - 1)", "gate is 1"),
        ("offset(gate)", "belongs in"),
        ("gate - 1", "intercept"),
        ("", "formula in gate"),
        (2, "formula in gate"),
    ],
)
def test_a_bad_trend_is_refused(text, says):
    with pytest.raises(CrmError, match=says):
        trend_basis(text, 12)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("g", ["g: b", "g: c"]),
        ("Q('x') + I(`x`**2) + np.log(z)", ["x", "x squared", "log of z"]),
        ("x:C(g, Treatment('b')) + x", ["x", "x × g: a", "x × g: c"]),
        ("poly(x, 2) + cr(z, df=2)", ["x: linear", "x: quadratic", "z: spline 1", "z: spline 2"]),
        ("C(g, contr.sum)", ["g: a against the average", "g: b against the average"]),
        ("C(z > 3) + I(x.ge(0) & (g == 'a'))", ["z > 3: yes", "x ≥ 0 and (g = a)"]),
        ("I((z - 3)**2 / 10) + scale(x)", ["((z − 3) squared) / 10", "x (standardised)"]),
        ("I(x.fillna(0)) + np.maximum(z, 3)", ["x (0 if missing)", "larger of z and 3"]),
    ],
)
def test_plain_names(terms, names):
    assert [plain.name for plain in learn(terms).design.plain_names()] == ["Intercept", *names]


def test_labels_win():
    design = learn("x * g + I(x**2) + log(z) + C(t)").design
    labels = {"x": "Age", "g": "Region", "log( z )": "Size", "g:x": "Slope", "g[T.c]": "Coast"}
    assert design.plain_names({**labels, "Intercept": "Constant", "absent (": "?"}) == [
        ("Constant", "Constant", None, None),
        ("Age", "Age", None, None),
        ("Region: b", "Region", "b", "a"),
        ("Coast", "Coast", None, "a"),
        ("Age squared", "Age squared", None, None),
        ("Size", "Size", None, None),
        ("t: 1", "t", "1", "0"),
        ("Slope: b", "Slope", "b", "a"),
        ("Slope: c", "Slope", "c", "a"),
    ]
