import pytest

from crm_nb import CrmError
from crm_nb.data import datasets


@pytest.mark.parametrize("name", datasets.NAMES)
def test_description_matches_the_data(name):
    data, about = datasets.load(name), datasets.describe(name)
    assert list(about.columns) == list(data.columns)
    if about.outcome:
        people = data[about.outcome].count()
    elif about.levels:
        people = data[list(about.levels)].sum().sum()
    else:
        people = data["man"].nunique()
    assert f" {people:,} " in about.summary
    assert about.credit in repr(about)
    assert about.credit in about._repr_markdown_()


def test_attainment_is_years_cut_as_described():
    men = datasets.load("nls_young_men")
    assert men["attainment"].cat.ordered
    cuts_passed = sum((men["years"] >= cut).astype(int) for cut in (12, 13, 16))
    assert (men["attainment"].cat.codes == cuts_passed).all()


def test_each_mans_stretches_join_up_and_only_the_last_ends_in_arrest():
    spells = datasets.load("rossi")
    men = spells.groupby("man")
    assert (spells["start"] == men["stop"].shift(fill_value=0)).all()
    assert men["arrest"].last().sum() == spells["arrest"].sum() == 114
    assert spells["stop"].max() == 52


def test_each_load_is_a_fresh_copy():
    changed = datasets.load("mice")
    changed.loc[0, "dead"] = -1
    assert datasets.load("mice").loc[0, "dead"] == 15


def test_unknown_name_suggests_the_nearest():
    with pytest.raises(CrmError, match='Did you mean "miners"'):
        datasets.load("miner")
