import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crm_nb import CrmError
from crm_nb.worksheets.answers import read_choice, read_numbers

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


@pytest.mark.parametrize(
    "typed",
    [
        *("0.625", "5/8", "62.5%", "0,625", " 5 / 8 ", "62,5 %", ".625", "6.25e-1", "[0.625]"),
        *("５/８", "−5/−8", 0.625, Fraction(5, 8), Decimal("0.625"), np.array(0.625), ["5/8"]),
    ],
    ids=repr,
)
def test_ways_to_write_a_number(typed):
    assert read_numbers(typed) == (0.625,)


@pytest.mark.parametrize(
    "typed",
    [
        *("0.8 0.625 0.4", "0.8,0.625,0.4", "0,8; 0,625; 0,4", "0,8, 0,625, 0,4", "4/5,5/8,2/5"),
        *("(80%, 62.5%, 40%)", "80%,62.5%,40%", "0.8\n5/8\n0,4", [0.8, "5/8", "40%"]),
        *("0.8, 0.625 and 0.4", "0,8, 0,625, AND 0,4.", "80% & 5/8 & 40%."),
        pd.Series([0.8, 0.625, 0.4]),
    ],
    ids=repr,
)
def test_ways_to_write_a_list(typed):
    assert read_numbers(typed) == (0.8, 0.625, 0.4)


@pytest.mark.parametrize(
    "typed",
    [
        *("", "abc", "1/0", "nan", "1e999", "9**9**9", "2²", "1 - 0.4", "0.5*0.5", "1" * 5000),
        *(None, True, math.inf, [], [[1]], {1, 2}, {1: 2}, b"1", 1j, 10**400, Decimal("sNaN")),
    ],
    ids=lambda typed: repr(typed)[:12],
)
def test_what_is_not_a_number_is_refused(typed):
    with pytest.raises(CrmError):
        read_numbers(typed)


def test_text_is_not_run(tmp_path):
    with pytest.raises(CrmError, match="not a number"):
        read_numbers(f"open({str(tmp_path / 'ran')!r},'w')")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("typed", ["b", "B", " (b) ", "B.", "Those  at risk"])
def test_ways_to_choose(typed):
    assert read_choice(typed, ["everyone", "those at risk"]) == "those at risk"


anything = st.recursive(
    st.text("0123456789.,;/%eE+-−[]() ")
    | st.text()
    | st.floats()
    | st.integers()
    | st.decimals()
    | st.binary()
    | st.none(),
    st.lists,
    max_leaves=4,
)


@seeded
@given(anything)
def test_any_input_gives_a_result_or_a_refusal(typed):
    try:
        numbers = read_numbers(typed)
    except CrmError as error:
        assert str(error)
    else:
        assert numbers and all(map(math.isfinite, numbers))
    try:
        assert read_choice(typed, ["yes", "no"]) in ("yes", "no")
    except CrmError as error:
        assert "letter" in str(error)


@seeded
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5), st.sampled_from([" ", "; ", ", "]))
def test_written_numbers_come_back(values, separator):
    assert read_numbers(separator.join(map(repr, values))) == tuple(values)
    assert read_numbers(separator.join(repr(v).replace(".", ",") for v in values)) == tuple(values)
