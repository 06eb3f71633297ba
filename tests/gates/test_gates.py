import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from crm_nb import CrmError, Gates

seeded = settings(derandomize=True, max_examples=50, deadline=None, database=None)
tables = st.lists(st.integers(0, 500), min_size=2, max_size=14).filter(any)
SCHOOL = Gates.from_counts([40, 30, 20, 10], levels=[0, 1, 2, 3])


def test_the_four_views_of_a_table():
    assert_allclose(SCHOOL.continue_probs, [0.6, 0.5, 1 / 3])
    assert_allclose(SCHOOL.stop_probs, [0.4, 0.5, 2 / 3])
    assert_allclose(SCHOOL.reach_probs, [1, 0.6, 0.3, 0.1])
    assert_allclose(SCHOOL.category_probs, [0.4, 0.3, 0.2, 0.1])
    assert SCHOOL.risk_sets().to_numpy().tolist() == [[100, 40, 60], [60, 30, 30], [30, 20, 10]]


@seeded
@given(tables)
def test_the_views_round_trip_and_sum_to_one(counts):
    gates = Gates.from_counts(counts)
    for copy in (
        gates,
        Gates.from_continue_probs(gates.continue_probs),
        Gates.from_stop_probs(gates.stop_probs),
        Gates.from_category_probs(gates.category_probs),
        Gates.from_counts(gates.counts),
        pickle.loads(pickle.dumps(gates)),
    ):
        assert_allclose(copy.category_probs, np.divide(counts, sum(counts)), atol=1e-12)
        assert_allclose(copy.continue_probs, gates.continue_probs, atol=1e-12)


@seeded
@given(tables)
def test_both_likelihoods_match_scipy(counts):
    gates = Gates.from_continue_probs(np.linspace(0.9, 0.3, len(counts) - 1))
    both = gates.likelihood(counts)
    expected = stats.multinomial.logpmf(counts, sum(counts), gates.category_probs)
    assert_allclose([both.log_multinomial, both.log_sequential], expected, atol=1e-8)


@seeded
@given(tables, st.sampled_from(["continue", "stop"]))
def test_every_display_copes_with_empty_levels(counts, event):
    counted = Gates.from_counts(counts)
    for gates in (counted, Gates.from_category_probs(counted.category_probs)):
        diagram = gates.diagram(level=gates.levels[-1], event=event)
        for shown in (gates.table(event), gates.steps(event=event), gates.likelihood(counts)):
            assert "nan" not in repr(shown) + shown.to_html() + shown.to_latex() + diagram.to_svg()


def test_impossible_counts_have_no_likelihood():
    both = Gates.from_continue_probs([0, 0.5]).likelihood([1, 1, 1])
    assert (both.multinomial, both.sequential) == (0, 0)


def test_the_event_flips_logits_and_far_tails_stay_exact():
    onward = Gates.from_logits([50, -1], event="continue")
    assert_allclose(onward.category_probs, Gates.from_logits([-50, 1], event="stop").category_probs)
    assert_allclose(onward.category_probs["A"], np.exp(-50))


def test_steps_start_from_what_was_given():
    assert "3/5 * 1/2 * (1 - 1/3) = 1/5 = 0.2" in repr(SCHOOL.steps(2))
    assert "(1 - 2/5) * (1 - 1/2) * 2/3 = 1/5 = 0.2" in repr(SCHOOL.steps(2, "stop"))
    assert "1/(1 + e^0.5) ~ 0.3775" in repr(Gates.from_logits([-0.5], event="continue").steps())
    assert "0.3/0.6 = 0.5" in repr(Gates.from_category_probs([0.4, 0.3, 0.3]).steps())
    assert "P(J):  1/5 * 1/2 = 1/10" in repr(Gates.from_counts([1] * 10).steps())


def test_labelled_counts_are_matched_by_label():
    answers = pd.Series(["high"] * 3 + ["low"] * 2 + ["mid"])
    order = ["low", "mid", "high"]
    assert Gates.from_counts(answers.value_counts(), order).counts.tolist() == [2, 1, 3]
    ordered = answers.astype(pd.CategoricalDtype(order, ordered=True))
    assert Gates.from_counts(ordered.value_counts()).levels == tuple(order)
    assert Gates.from_counts(pd.Series([2, 2, 1]).value_counts()).levels == (1, 2)
    with pytest.raises(CrmError, match="commonest first"):
        Gates.from_counts(answers.value_counts())


def test_gates_cannot_be_changed():
    source = np.array([0.5, 0.5])
    gates = Gates.from_continue_probs(source)
    view = gates.continue_probs
    source[0] = view[1] = 0.1
    assert gates.continue_probs[1] == 0.5
    with pytest.raises(AttributeError):
        gates.levels = (1, 2, 3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Gates.from_counts([4, -1]), "negative"),
        (lambda: Gates.from_counts([0.4, 0.6]), "from_category_probs"),
        (lambda: Gates.from_counts([1, np.nan]), "whole number"),
        (lambda: Gates.from_counts([0, 0]), "nobody"),
        (lambda: Gates.from_counts([]), "at least 2"),
        (lambda: Gates.from_counts(5), "list of numbers"),
        (lambda: Gates.from_counts(["4", 2]), 'replace "4"'),
        (lambda: Gates.from_counts([1, 2], ["a", "b", "c"]), "one label for each"),
        (lambda: Gates.from_counts({"a": 1, "x": 2}, ["a", "b"]), 'no level "x"'),
        (lambda: Gates.from_continue_probs([60, 50]), "between 0 and 1"),
        (lambda: Gates.from_stop_probs([0.5, np.nan]), "between 0 and 1"),
        (lambda: Gates.from_category_probs([0.6, 0.5]), "sum to 1"),
        (lambda: Gates.from_logits([1]), 'event="stop"'),
        (lambda: Gates.from_logits([np.nan], event="stop"), "missing"),
        (lambda: Gates.from_stop_probs([0.5]).likelihood(), "needs data"),
        (lambda: SCHOOL.likelihood([1, 2]), "one count for each"),
        (lambda: SCHOOL.diagram(level=7), "no level 7"),
        (lambda: SCHOOL.diagram(gate=0), "no gate 0"),
        (lambda: SCHOOL.diagram(level=1, gate=1), "one thing"),
        (lambda: SCHOOL.diagram(compare=[1, 2]), "takes Gates"),
        (lambda: SCHOOL.diagram(compare=Gates.from_counts([1, 2])), "share their levels"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(CrmError, match=cause):
        call()


@pytest.mark.parametrize("size", [3, 7, 10, 49, 500])
def test_a_quantile_on_a_boundary_is_the_lower_level(size):
    gates = Gates.from_counts([1] * size, range(1, size + 1))
    assert [gates.quantile(k / size) for k in gates.levels] == list(gates.levels)
    assert gates.quantile(1 / size + 1e-9) == 2
    assert gates.mean() == pytest.approx((size + 1) / 2)


def test_the_ends_of_quantiles_and_labelled_means():
    assert Gates.from_counts([1, 1, 0]).quantile(1) == "B"
    assert Gates.from_continue_probs([1e-30]).quantile(1) == "B"
    gates = Gates.from_counts([2, 1, 1])
    assert gates.mean({"C": 16, "A": 8, "B": 12}) == 11
    for call in (gates.mean, lambda: gates.mean([1, 2]), lambda: gates.quantile(50)):
        with pytest.raises(CrmError, match=r"one number"):
            call()
