import numpy as np
import pandas as pd
import pyreadstat
import pytest
from file_helpers import read, refusal
from pandas.testing import assert_frame_equal

from crm_nb import read_table
from crm_nb.data.reading import read_file

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels(suffix, tmp_path):
    codes = pd.DataFrame(
        {
            "pain": [4, 1, 2, np.nan] * 5,
            "agree": [1, 2, 3, 3] * 5,
            "twice": [1, 2, 1, 2] * 5,
            "income": [-9, *range(19)],
            "age": range(20, 40),
        }
    )
    meanings = {
        "pain": {1: "None", 2: "Mild", 3: "Bad", 4: "Awful", 9: "Refused"},
        "agree": {1: "no", 3: "yes"},
        "twice": {1: "other", 2: "other"},
        "income": {-9: "Refused"},
        "age": {99: "Refused"},
    }
    path = tmp_path / f"survey.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(codes, str(path), variable_value_labels=meanings)
    table = read_table(path)
    assert table["pain"].cat.ordered
    assert list(table["pain"].cat.categories) == ["None", "Mild", "Bad", "Awful"]
    assert table["pain"].cat.codes[:4].tolist() == [3, 0, 1, -1]
    assert list(table["agree"].cat.categories) == ["no", "2", "yes"]
    assert list(table["twice"].cat.categories) == ["other (1)", "other (2)"]
    assert table["income"][:2].tolist() == ["Refused", "0"]
    assert table["age"].tolist() == list(range(20, 40))
    assert_frame_equal(read_table(path, labels=False), codes, check_dtype=False)


def test_codes_in_place_of_labels(tmp_path):
    meanings = {"age": {89: "89 or older"}, "y": {1: "low", 2: "high"}}
    people = pd.DataFrame({"age": range(70, 90), "y": [1, 2] * 10})
    pyreadstat.write_sav(people, path := str(tmp_path / "a.sav"), variable_value_labels=meanings)
    found = read_file(path, codes="age", skip=[1], row_numbers=True)
    assert (found.format, found.labels) == ("SPSS", meanings)
    assert found.table["age"].to_dict() == dict(enumerate(range(71, 90), 2))
    assert found.table["y"].tolist()[:2] == ["high", "low"]


@pytest.mark.parametrize("kind", ["dta", "sav", "por", "xport"])
def test_a_format_is_known_by_its_content(kind, tmp_path):
    table = pd.DataFrame({"X": [1.5, np.nan], "Y": ["low", "high"]})
    getattr(pyreadstat, f"write_{kind}")(table, str(tmp_path / "a"))
    assert_frame_equal(read((tmp_path / "a").read_bytes()), table)


@pytest.mark.skipif(not hasattr(pyreadstat, "write_sas7bdat"), reason="pyreadstat cannot write it")
def test_a_sas_data_set(tmp_path):
    table = pd.DataFrame({"x": [1.5, np.nan], "day": [1.0, 366.0]})
    pyreadstat.write_sas7bdat(table, str(tmp_path / "a"), variable_format={"day": "DATE9."})
    found = read_table(tmp_path / "a")
    assert found["x"].equals(table["x"])
    assert found["day"].tolist() == [pd.Timestamp("1960-01-02"), pd.Timestamp("1961-01-01")]


@pytest.mark.parametrize("version", [114, 118])
def test_stata_types(version, tmp_path):
    when = pd.to_datetime(["2020-02-29", None, "1950-01-01"])
    table = pd.DataFrame(
        {
            "gaps": pd.array([1, None, 3], "Int16"),
            "single": np.float32([1.5, 99.9, 99_999_999]),
            "exact": [1.5, 99.9, 1e8],
            "day": when,
            "time": when + pd.Timedelta(hours=3),
        }
    )
    dates = {"day": "td", "time": "tc"}
    table.to_stata(tmp_path / "a", write_index=False, version=version, convert_dates=dates)
    found = read_table(tmp_path / "a", missing=[99.9, 99_999_999])
    assert found["gaps"].equals(pd.Series([1, np.nan, 3]))
    assert found[["single", "exact"]].isna().sum().tolist() == [2, 1]
    assert_frame_equal(found[list(dates)], table[list(dates)].astype("datetime64[ms]"))


def test_one_impossible_date(tmp_path):
    table = pd.DataFrame({"born": [86_400.0, 1e15, np.nan], "x": [1.0, 2, 3]})
    pyreadstat.write_sav(table, path := str(tmp_path / "a"), variable_format={"born": "DATE11"})
    with pytest.warns(UserWarning, match='"born" has an impossible date in row 2,'):
        found = read_table(path)
    assert found["born"].dropna().astype(str).tolist() == ["1582-10-15"]
    assert_frame_equal(read_table(path, codes="born"), table)


def test_text_in_another_encoding(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"town": ["Zurich"]}), str(tmp_path / "a"))
    content = (tmp_path / "a").read_bytes().replace(b"Zurich", "Zürich".encode("latin1"))
    (remedy,) = refusal(content, "encoding=")
    assert read(content, **remedy)["town"][0] == "Zürich"


def test_a_compressed_spss_file(tmp_path):
    table = pd.DataFrame({"x": [1.5, np.nan], "y": ["low", "high"]})
    pyreadstat.write_sav(table, path := str(tmp_path / "a.zsav"), compress=True)
    assert_frame_equal(read_table(path), table, check_dtype=False)
