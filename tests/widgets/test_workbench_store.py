"""The file of choices: nothing is lost to a restart, a later release or a damaged file."""

import json
import shutil
from pathlib import Path

import pytest
from workbench_user import (
    LEVELS,
    assert_same,
    choose,
    click,
    edit_column,
    fit,
    set_up,
    survey,
    text,
    upload,
)

import crm_nb as crm
from crm_nb.widgets.workbench.store import load_choices, to_json

pytestmark = pytest.mark.usefixtures("empty_folder")
STORED = Path(__file__).parent / "workbench_version_1"


def test_choices_come_back_after_a_restart(bench):
    set_up(bench, covariates=["dose", "site"])
    edit_column(bench, "site", reference="south")
    choose(bench, {"common": ["dose"], "link": "probit", "skip": "2-4"})
    before = fit(bench)
    again = crm.workbench()
    assert "back as you left them" in text(again)
    assert_same(fit(again), before)
    assert again.code == bench.code


def test_looking_writes_nothing(bench):
    assert list(Path().iterdir()) == []
    set_up(crm.workbench(save=None))
    assert list(Path().iterdir()) == [Path("trial.csv")]


def test_version_1_opens_whole():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    stored = json.loads(Path("workbench.json").read_text("utf-8"))
    assert to_json(load_choices(Path("workbench.json"))) == stored["tables"]
    bench = crm.workbench()
    assert fit(bench).levels == ("None", "Some") and bench.fit.n == 48
    assert list(bench.fit.coef.index) == ["Intercept", "dose", "site[T.1 or 2]"]
    assert "has changed" not in text(bench)
    choose(bench, {"source": ("mice", True)})
    assert fit(bench).levels == ("normal", "harmed")
    choose(bench, {"source": ("rossi", True)})
    assert fit(bench).n == 432 and len(bench.fit.params) == 3


def test_a_file_that_changed_or_went_missing_between_visits(bench):
    set_up(bench)
    Path("trial.csv").unlink()
    again = crm.workbench()
    assert "no longer beside this notebook" in text(again)
    upload(again, survey(seed=1).drop(columns="dose"))
    assert "has changed since these choices were made" in text(again)
    click(again, "Fit")
    assert 'There is no column "dose"' in text(again) and again.values["levels"] == tuple(LEVELS)
    click(again, "Clear them")
    assert again.values["outcome"] is None and "has changed" not in text(again)
    click(again, "Bring back the choices")
    assert again.values["levels"] == tuple(LEVELS)


def test_two_workbenches_in_a_folder_keep_each_others_choices(bench):
    other = crm.workbench()
    set_up(bench, name="one.csv")
    set_up(other, survey(200), name="two.csv")
    choose(bench, {"event": "stop"})
    third = crm.workbench()
    assert fit(third).event == "stop"
    choose(third, {"source": ("two.csv", False)})
    assert fit(third).n == 200


def stored(**table):
    return json.dumps({"format": "crm_nb workbench", "version": 1, "tables": [table]})


@pytest.mark.parametrize(
    "content",
    [
        "",
        '{"format": "crm_nb workbench", "vers',
        "[1, 2]",
        '{"name": "another program"}',
        '{"format": "crm_nb workbench", "version": 2, "tables": []}',
        stored(),
        stored(source="a.csv", covariates="dose"),
        stored(source="a.csv", event="up"),
        stored(source="a.csv", colour="red"),
        stored(source="a.csv", options={"x=open('ran', 'w'), link": "logit"}),
        stored(source="a.csv", options={"trend": {"Intercept": "I(gate + open('ran', 'w').mode)"}}),
        stored(source="a.csv", options={"trend": 3}),
        stored(source="a.csv", reading={"skip": 3}),
        stored(source="a.csv", sha256='"; open("ran", "w"); "', bundled="yes"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_overwritten(content):
    Path("workbench.json").write_text(content)
    set_up(bench := crm.workbench())
    assert fit(bench).n == 300 and "not being saved" in text(bench)
    assert Path("workbench.json").read_text() == content
    click(bench, "Rename that file, and start a new one")
    assert Path("workbench (2).json").read_text() == content
    assert "not being saved" not in text(bench) and fit(crm.workbench()).n == 300


def test_stored_choices_open_only_files_beside_the_notebook():
    Path("inner").mkdir()
    survey().to_csv("inner/a.csv")
    Path("workbench.json").write_text(stored(source="inner/a.csv"))
    assert crm.workbench().data.empty


def test_a_place_that_cannot_be_written_is_reported_and_the_form_works():
    Path("taken").write_text("")
    set_up(bench := crm.workbench(save="taken/choices.json"))
    assert fit(bench).n == 300 and "not being saved" in text(bench)


def test_a_saved_notebook_has_the_results_and_no_row_of_data(bench):
    set_up(bench, survey().assign(name=[f"person {k}" for k in range(300)]))
    fit(bench)
    html, plain = bench.snapshot()
    assert "person 0" in text(bench) and "Odds ratios" in html and "Odds ratios" in plain
    assert "person 0" not in html + plain + Path("workbench.json").read_text()
