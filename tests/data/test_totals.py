import numpy as np
import pandas as pd
import pytest
from file_helpers import read, refusal, upload, workbook
from pandas.testing import assert_frame_equal

from crm_nb import CrmError, datasets
from crm_nb.data.reading import read_file

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WIDE = ["dose,a,b,mean age", "0,10,25,31.5", "5,14,20,40.2", "20,31,7,35.5"]
LONG = ["sex,y,n", "m,low,12", "m,high,30", "f,low,21", "f,high,8"]


def lines(rows):
    return "\n".join(rows)


@pytest.mark.parametrize("place", [1, 2, 4])
@pytest.mark.parametrize("name", ["Total", "GRAND TOTAL:", "Summe"])
def test_a_row_called_total_is_left_out_and_said_so(name, place):
    text = lines([*WIDE[:place], f"{name},55,52,35.7", *WIDE[place:]])
    with pytest.warns(UserWarning, match=rf"row {place + 1} .*left out.*keep=\[{place + 1}\]"):
        assert_frame_equal(read(text), read(lines(WIDE)))
    assert len(read(text, keep=place + 1)) == 4


@pytest.mark.parametrize("place", [1, 2, 4])
@pytest.mark.parametrize("name", ["All", "Yhteensä", "合计", "", "99"])
def test_a_total_by_any_other_name_is_asked_about(name, place):
    text = lines([*WIDE[:place], f"{name},55,52,35.7", *WIDE[place:]])
    skip, keep = refusal(text, "count everyone twice")
    assert (skip, keep) == ({"skip": [place + 1]}, {"keep": [place + 1]})
    assert_frame_equal(read(text, **skip), read(lines(WIDE)))


@pytest.mark.parametrize(
    "text, counts",
    [
        ("sex;a;b\nm;1 010;2 020\nf;1 015;2 025\nTotal;2 025;4 045\n", [1010, 1015]),
        ('sex,a\nm,600\nf,634\nTotal,"1,234"\n', [600, 634]),
        ("sex;a\nm;10,4\nf;20,3\nx;30,4\nTotal;61,2\n\nSource: a survey", [10.4, 20.3, 30.4]),
        ("sex,a\nm,10\nf,-9\nx,30\nTotal,40\n", [10, 30]),
        (workbook(data=[["sex", "a"], ["m", 3], ["f", 4], [], ["Total", 7]]), [3, 4]),
    ],
    ids=["spaces", "a comma only in the total", "rounded", "a missing code", "workbook"],
)
def test_totals_however_numbers_are_written(text, counts):
    with pytest.warns(UserWarning, match="left out as a total"):
        assert read(text, missing={"a": -9})["a"].dropna().tolist() == counts


@pytest.mark.parametrize(
    "extra",
    [
        {5: ",,71"},
        {5: "Ensemble,Ensemble,71"},
        {3: "m,together,42", 6: "f,together,29"},
        {3: "Men,,42", 6: "Women,,29", 7: "Total,,71"},
        {1: "Everyone,,71", 2: "Men,,42", 5: "Women,,29"},
        {5: "Beide,low,33", 6: "Beide,high,38"},
        {3: "m,any,42", 6: "f,any,29", 7: "any,low,33", 8: "any,high,38", 9: "any,any,71"},
        {5: "Total,,73"},
    ],
    ids=str,
)
def test_subtotals_and_margins(extra):
    rows = list(LONG)
    for place, row in extra.items():
        rows.insert(place, row)
    skip, _ = refusal(lines(rows), "add up")
    assert_frame_equal(read(lines(rows), **skip), read(lines(LONG)))


def test_a_total_under_many_people():
    men = datasets.load("nls_young_men")
    text = men.to_csv(index=False) + "Alle" + "," * 12 + str(men["weight"].sum())
    assert refusal(text, "row 3012")[0] == {"skip": [3012]}


@pytest.mark.parametrize("text", ["y,n\nlow,50\nmid,30\nhigh,20\n", "y,n\nno,3\nhalf,4\ntotal,9\n"])
def test_what_may_well_be_data_is_kept_and_pointed_out(text):
    with pytest.warns(UserWarning, match="kept as data"):
        assert len(read(text)) == 3


@pytest.mark.parametrize("name", datasets.NAMES)
def test_bundled_data_have_no_totals(name):
    table = datasets.load(name)
    assert read(table.to_csv(index=False)).shape == table.shape


def test_chance_sums_lose_no_row_and_are_seldom_refused():
    rng, refused = np.random.default_rng(0), 0
    for rows in rng.integers(3, 30, 300):
        table = pd.DataFrame(
            {
                "id": range(1, rows + 1),
                "loss": rng.choice(["none", "partial", "total"], rows),
                "y": rng.integers(1, 4, rows),
                "visits": rng.geometric(0.3, rows) - 1,
            }
        )
        try:
            assert len(read_file(upload(table.to_csv(index=False))).table) == rows
        except CrmError:
            refused += 1
    assert refused <= 3


@pytest.mark.parametrize("codes", [(1, 2, 3), (0, 100, 200, 300), (3, 2, 1)])
def test_codes_that_add_up_are_not_subtotals(codes):
    rows = [f"{group},{code},{7 + code % 7 + ord(group)}" for group in "abcd" for code in codes]
    assert len(read(lines(["group,dose,n", *rows]))) == len(rows)


@pytest.mark.parametrize("name", ["Total", "Zusammen"])
def test_a_total_with_more_summaries_below(name):
    text = lines([*WIDE, f"{name},55,52,", "Mean,18.3,17.3,35.7", "Per cent,51.4,48.6,"])
    skip, _ = refusal(text, "more summaries below")
    assert_frame_equal(read(text, **skip), read(lines(WIDE)))


@pytest.mark.parametrize("name", ["Total", "All", "Yhteensä"])
def test_a_total_above_and_below_the_table_is_asked_about(name):
    total = f"{name},55,52,35.7"
    text = lines([WIDE[0], total, *WIDE[1:], total])
    skip, _ = refusal(text, "count everyone twice")
    assert_frame_equal(read(text, **skip), read(lines(WIDE)))


def test_two_equal_counts_are_no_totals():
    assert len(read("level,n\na,10\nb,4\nc,6\nd,10", keep=[2, 5])) == 4
    with pytest.warns(UserWarning, match="kept as data"):
        assert len(read("level,n\na,10\nb,4\nc,6\nd,10")) == 4
