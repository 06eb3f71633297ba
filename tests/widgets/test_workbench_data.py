"""Step 1: files, their columns, and what must never change behind the user's back."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from workbench_user import (
    LEVELS,
    assert_same,
    buttons,
    choose,
    click,
    edit_column,
    fit,
    remedies,
    set_up,
    survey,
    text,
    upload,
)

import crm_nb as crm
from crm_nb.widgets.workbench.hints import likely_codes

pytestmark = pytest.mark.usefixtures("empty_folder")


def direct(formula, data, **options):
    return crm.fit(formula, data, **{"event": "continue", "levels": LEVELS} | options)


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return file.getvalue()


def stata(frame, **labels):
    pyreadstat.write_dta(frame, "made.bin", variable_value_labels=labels)
    return Path("made.bin").read_bytes()


@pytest.mark.parametrize("column", ["pain", "dose"])
def test_a_missing_code_leaves_the_order_of_levels_alone(bench, column):
    data = survey()
    data.loc[:4, column] = "Refused" if column == "pain" else -9
    upload(bench, data)
    order = [*LEVELS, "Refused"] if column == "pain" else LEVELS
    choose(bench, {"outcome": "pain", "levels": order, "event": "continue", "covariates": ["dose"]})
    edit_column(bench, column, missing="Refused; -9")
    assert_same(fit(bench), direct("pain ~ dose", survey()[5:]))
    edit_column(bench, column, missing="")
    assert bench.values["levels"] == tuple(order)


def test_the_order_survives_a_column_turning_from_text_to_numbers(bench):
    data = survey().replace({"None": "3", "Mild": "2", "Severe": "1"})
    data.loc[0, "pain"] = "n/a"
    upload(bench, data)
    choose(bench, {"outcome": "pain", "levels": ["3", "2", "1", "n/a"], "event": "continue"})
    edit_column(bench, "pain", missing="n/a")
    assert fit(bench).levels == (3, 2, 1)


def test_nothing_carries_over_to_the_next_file(bench):
    upload(bench, "pain;height;code\nlow;1.770;-9\nhigh;1.650;2\nlow;1.800;3\n", "first.csv")
    click(bench, "The decimal mark is a comma")
    edit_column(bench, "code", missing="-9")
    choose(bench, {"outcome": "pain", "levels": ["low", "high"]})
    assert bench.data["height"].tolist() == [1770, 1650, 1800]

    upload(bench, "pain,height,code\nlow,1.770,-9\nhigh,1.650,2\n", "second.csv")
    assert bench.data["height"].tolist() == [1.77, 1.65] and bench.data["code"].tolist() == [-9, 2]
    assert bench.values["outcome"] is None
    choose(bench, {"outcome": "pain"})
    assert bench.values["levels"] == ("high", "low") and "This order is right" in buttons(bench)

    choose(bench, {"source": ("first.csv", False)})
    assert bench.data["height"].iloc[0] == 1770 and bench.values["levels"] == ("low", "high")


def test_an_edit_that_arrives_with_a_change_of_file_goes_to_the_old_file(bench):
    upload(bench, "y,x\n1,-9\n2,3\n", "new.csv")
    upload(bench, "y,x\n1,-9\n2,4\n", "old.csv")
    choose(bench, {"column": "x"})
    bench.enter({"source": ("new.csv", False), "missing in x": "-9"})
    assert bench.data["x"].tolist() == [-9, 3]


def test_each_sheet_has_its_own_choices_and_none_reaches_another_workbook(bench):
    men, women = survey(), survey(200, seed=1)
    upload(bench, workbook(men=men, women=women), "study.xlsx")
    assert remedies(bench) == ['Read the sheet "men"', 'Read the sheet "women"']
    click(bench, 'Read the sheet "women"')
    choose(bench, {"outcome": "pain", "levels": LEVELS, "event": "continue"})
    choose(bench, {"covariates": ["dose"], "skip": "2"})
    assert_same(fit(bench), direct("pain ~ dose", women[1:]))
    choose(bench, {"sheet": "men"})
    assert bench.values["outcome"] is None and len(bench.data) == 300 and bench.fit is None
    choose(bench, {"copy": bench.study.known[-2]})
    assert_same(fit(bench), direct("pain ~ dose", men))
    upload(bench, workbook(only=women), "other.xlsx")
    assert len(bench.data) == 200


@pytest.mark.parametrize("typed", ["-9, -8", "-9,-8", "-9; -8", "-9 -8", "−9, −8;", "-9.0, -8"])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}])
def test_several_missing_codes_however_they_are_typed(bench, typed, dialect):
    data = survey()
    data.loc[:5, "dose"] = [-9, -9, -9, -8, -8, -9]
    set_up(bench, data.to_csv(index=False, **dialect))
    edit_column(bench, "dose", missing=typed)
    assert_same(fit(bench), direct("pain ~ dose", survey()[6:]))
    assert "-8 in 2" in text(bench) and "No cell" not in text(bench)
    assert "dropped for missing values: dose in 6" in text(bench)


def test_a_comma_inside_a_code_is_kept_and_a_code_that_matches_nothing_is_reported(bench):
    upload(bench, "x;why\n1,5;Asked, no reply\n99,9;Asked\n9;no reply\n99;fine\n")
    edit_column(bench, "x", missing="99,9; 77")
    edit_column(bench, "why", missing="Asked, no reply")
    assert bench.data.isna().sum().tolist() == [1, 1]
    choose(bench, {"column": "x"})
    assert 'No cell of "x" is "77"' in text(bench)


def test_a_missing_code_belongs_to_one_column(bench):
    rng = np.random.default_rng(0)
    data = survey().assign(
        health=rng.choice([1, 2, 3, 9], 300),
        school=rng.integers(6, 14, 300),
        area=np.arange(300) % 30,
    )
    set_up(bench, data, ["health", "school"])
    choose(bench, {"cluster": "area"})
    click(bench, "Make 9 missing in health")
    kept = data.assign(health=data["health"].where(data["health"] != 9))
    assert_same(fit(bench), direct("pain ~ health + school", kept, cluster="area"))


@pytest.mark.parametrize("keeps_its_stamp", [False, True])
def test_a_file_changed_on_disk_is_fitted_as_it_now_is(bench, monkeypatch, keeps_its_stamp):
    if keeps_its_stamp:
        monkeypatch.setattr("crm_nb.widgets.workbench.study.stamp", lambda path: (1,))
    set_up(bench)
    fit(bench)
    survey(250, seed=1).to_csv("trial.csv", index=False)
    if not keeps_its_stamp:
        assert bench.fit is None
        assert click(bench, "Download the table") is None
        assert 'out of date, because "trial.csv" has changed' in text(bench)
    assert_same(fit(bench), direct("pain ~ dose", survey(250, seed=1)))
    assert "has changed" not in text(bench)


def test_a_file_that_is_only_touched_leaves_the_results_current(bench):
    set_up(bench)
    fit(bench)
    os.utime("trial.csv", (0, 0))
    assert bench.fit is not None


def test_a_level_that_appears_later_must_be_placed(bench):
    set_up(bench)
    data = survey()
    data.loc[:40, "pain"] = "Moderate"
    data.to_csv("trial.csv", index=False)
    click(bench, "Fit")
    assert bench.fit is None and "put last for now: Moderate" in text(bench)


def test_an_upload_never_replaces_a_file_and_the_code_reads_the_upload(bench):
    Path("trial.csv").write_text(theirs := survey(100, seed=1).to_csv(index=False))
    set_up(bench)
    assert fit(bench).n == 300 and '"trial (2).csv"' in bench.code
    assert Path("trial.csv").read_text() == theirs and 'kept as "trial (2).csv"' in text(bench)
    upload(bench, survey())  # the same again is the same file, with its choices
    assert bench.fit.n == 300 and len(list(Path().glob("*.csv"))) == 2


@pytest.mark.parametrize("name", ["../a.csv", "C:\\fakepath\\a.csv", "~a.csv", ".a.csv"])
def test_an_upload_stays_beside_the_notebook(bench, name):
    upload(bench, survey(), name)
    assert len(bench.data) == 300 and sorted(os.listdir()) == ["a.csv", "workbench.json"]


def test_an_upload_that_is_not_data_is_not_kept(bench):
    upload(bench, "print(1)", "notes.py")
    assert "was not kept" in bench.alert and os.listdir() == []
    upload(bench, b"", "empty.csv")
    assert "file is empty" in text(bench)


@pytest.mark.parametrize(
    ("content", "remedy", "first"),
    [
        (b"a;b\nx;1.200\ny;35.000\n", "The decimal mark is a comma", ["x", 1200]),
        (b"2019;2020\n1;2\n3;5\n", "Use row 1 as the names", [1, 2]),
    ],
)
def test_reading_options_open_when_they_are_the_problem(bench, content, remedy, first):
    upload(bench, survey(), "clean.csv")
    assert not bench.values["reading"]
    upload(bench, content)
    assert bench.values["reading"] and bench.data.empty
    click(bench, remedy)
    assert bench.data.iloc[0].tolist() == first and remedies(bench) == []


def test_reading_options_can_be_set_by_hand(bench):
    upload(bench, "a b\nимя n\nда 1,5\nнет 2,5\nх 7\n".encode("cp1251"))
    choose(bench, {"encoding": "cp1251", "sep": " ", "header": "2", "decimal": ",", "skip": "5"})
    assert bench.data.to_dict("list") == {"имя": ["да", "нет"], "n": [1.5, 2.5]}
    for typed in ("two", "0", "1-99999999999", "9-3"):
        bench.enter({"skip": typed})
        assert "is not a row number" in bench.problems["skip"] and len(bench.data) == 2


def test_a_mistyped_box_stops_the_fit_and_does_not_follow_to_another_file(bench):
    set_up(bench)
    bench.enter({"skip": "two"})
    click(bench, "Fit")
    assert bench.fit is None and "First correct" in bench.alert and bench.typed["skip"] == "two"
    set_up(bench, name="other.csv")
    assert fit(bench).n == 300


def test_an_unused_label_between_used_ones_is_no_level(bench):
    labels = {1: "low", 2: "unused", 3: "high"}
    upload(bench, stata(pd.DataFrame({"y": [1, 3, 3]}), y=labels), "a.dta")
    choose(bench, {"outcome": "y", "event": "stop"})
    assert fit(bench).levels == bench.values["levels"] == ("low", "high")


def test_numbers_among_words_are_listed_by_size(bench):
    upload(bench, "y\n10\nnone\n9\n")
    choose(bench, {"outcome": "y"})
    assert bench.values["levels"] == ("9", "10", "none")


def test_row_numbers_in_messages_are_the_spreadsheets(bench):
    data = survey().assign(w=1.0)
    data.loc[6, "w"] = -1
    set_up(bench, "Trial 7\n\n" + data.to_csv(index=False))
    choose(bench, {"weights": "w"})
    click(bench, "Fit")
    assert "-1 in row 10" in text(bench)


def test_an_age_with_one_label_stays_a_number(bench):
    data = survey().replace({"pain": {"None": 1, "Mild": 2, "Severe": 3}}).astype({"pain": int})
    data["age"] = np.random.default_rng(1).integers(60, 90, 300)
    data.loc[:2, "age"] = 99
    labels = {"pain": dict(enumerate(LEVELS, 1)), "age": {89: "89 or older", 99: "Refused"}}
    upload(bench, stata(data, **labels), "gss.dta")
    choose(bench, {"outcome": "pain", "event": "continue", "covariates": ["age"]})
    click(bench, "Fit")
    assert bench.fit is None and '"89 or older" is 89' in text(bench)
    click(bench, "Use the codes of age")
    assert '99 ("Refused") in 3 rows' in text(bench)
    click(bench, "Make 99 missing in age")
    assert_same(fit(bench), direct("pain ~ age", data[3:], levels=[1, 2, 3]))
    assert bench.fit.levels == tuple(LEVELS)


def test_codes_in_place_of_labels_keep_the_order_and_what_was_left_out(bench):
    data = pd.DataFrame({"pain": [1, 2, 3, 4] * 9})
    upload(bench, stata(data, pain={1: "Severe", 2: "Mild", 3: "None", 4: "Other"}), "a.dta")
    choose(bench, {"outcome": "pain", "levels": [*LEVELS, "Other"], "event": "stop"})
    choose(bench, {"ticked levels": ["Other"]})
    click(bench, "Leave out the ticked levels")
    edit_column(bench, "pain", codes=True)
    assert fit(bench).levels == (3, 2, 1)


@pytest.mark.parametrize("names", [["east", "north", "south"], [1, 2, 3], [0.5, 1.5, 2.5]])
def test_groups_their_reference_and_merging(bench, names):
    data = survey()
    data["site"] = data["site"].map(dict(zip(["east", "north", "south"], names, strict=True)))
    first, second, third = map(str, names)
    set_up(bench, data.assign(site=data["site"].where(data.index > 0)), ["site"])
    edit_column(bench, "site", kind="groups")
    assert_same(fit(bench), direct("pain ~ C(site)", data[1:]))
    choose(bench, {"reference of site": third, "ticked groups of site": [first, second]})
    click(bench, "Merge the ticked groups")
    assert_same(fit(bench), direct("pain ~ x", data.assign(x=data["site"] != names[2])[1:]))
    assert f"site: {first} or {second} vs {third}" in text(bench)
    click(bench, f"Split {first} or {second}")
    assert len(fit(bench).coef) == 3 and f"site: {second} vs {third}" in text(bench)


def test_a_merged_group_cannot_take_anothers_name(bench):
    set_up(bench, covariates=["site"])
    edit_column(bench, "site")
    choose(
        bench, {"ticked groups of site": ["east", "north"], "merged name groups of site": "South"}
    )
    click(bench, "Merge the ticked groups")
    assert "is taken" in bench.alert and len(fit(bench).coef) == 3


def test_a_column_kept_as_typed(bench):
    set_up(bench, survey().replace({"east": "1.1", "north": "1.10", "south": "2"}), ["site"])
    edit_column(bench, "site", as_typed=True)
    assert_same(fit(bench), direct("pain ~ site", survey()))


def test_dates_as_groups(bench):
    days = dict(zip(["east", "north", "south"], pd.date_range("2020", periods=3), strict=True))
    data = survey().assign(site=lambda d: d["site"].map(days))
    set_up(bench, workbook(only=data), ["site"], "days.xlsx")
    click(bench, "Fit")
    assert "plain numbers" in text(bench)
    edit_column(bench, "site", kind="groups")
    assert_same(fit(bench), direct("pain ~ site", survey()))


def test_untidy_cells_give_the_fit_of_clean_ones_once_the_hints_are_taken(bench):
    data = survey().astype({"dose": object}).assign(id=range(300))
    data.loc[:1, "dose"] = ["n/a", "spilt"]
    data.loc[data.index % 9 == 0, ["pain", "site"]] = data[["pain", "site"]].map(str.upper)
    upload(bench, data)
    choose(bench, {"outcome": "pain", "event": "continue", "covariates": ["dose", "site", "id"]})
    choose(bench, {"levels": [level.upper() for level in LEVELS]})
    click(bench, "Fit")
    assert "is to be a number" in text(bench) and "looks like an ID" in text(bench)
    for label in ['Make "n/a" missing in dose', 'Make "spilt" missing in dose']:
        click(bench, label)
    click(bench, "Spell each one way in site")
    click(bench, "Take id out of the covariates")
    assert_same(fit(bench), direct("pain ~ dose + site", survey()[2:]))


def test_a_hint_changes_nothing_and_can_be_turned_down(bench):
    data = survey()
    data.loc[0, "dose"] = 99
    set_up(bench, data)
    assert fit(bench).n == 300 and "99 in 1 row," in text(bench)
    click(bench, "Leave dose as it is")
    assert bench.fit.n == 300 and "99 in 1 row," not in text(bench)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-9, 0, 1], [-9]),
        ([0, 1, 9], [9]),
        ([1, 2, 3, 4, 5, 8, 9], [8, 9]),
        ([*range(21), 97, 98, 99], [97, 98, 99]),
        ([-1, *range(40)], [-1]),
        ([-999, -2.5, -1.2, 0.3, 0.4, 2], [-999]),
        ([-9, -8, 12000, 50000, 90000], [-9, -8]),
        ([18.5, 22.1, 24.0, 31.2, 99.9], [99.9]),
        ([-1, 0, 1], []),
        ([-1, 1], []),
        (range(-3, 4), []),
        (range(1, 10), []),
        (range(100), []),
        ([9, 12, 13, 14], []),
        ([99], []),
    ],
)
def test_which_numbers_look_like_codes(values, codes):
    assert likely_codes(np.array(values)) == codes


def test_a_wide_table_is_searched_and_keeps_what_is_chosen(bench):
    extra = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 400))).add_prefix("v")
    set_up(bench, pd.concat([survey(), extra], axis=1))
    assert "v399" not in bench.html
    choose(bench, {"search": "V399", "covariates": ["dose", "v399"]})
    choose(bench, {"search": ""})
    assert list(fit(bench).coef.index) == ["Intercept", "dose", "v399"]
