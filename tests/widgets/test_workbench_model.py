"""Steps 2 to 4: every choice reaches the fit, remedies work, and results can be taken away."""

import io
import json
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from workbench_user import (
    LEVELS,
    assert_same,
    buttons,
    choose,
    click,
    edit_column,
    fit,
    fitted,
    remedies,
    set_up,
    survey,
    text,
    upload,
)

import crm_nb as crm

pytestmark = pytest.mark.usefixtures("empty_folder")
BUNDLED = {
    "nls_young_men": ("attainment ~ south", {}),
    "mice": ("dead + malformed + normal ~ conc", {}),
    "tonsils": ("not_enlarged + enlarged + greatly_enlarged ~ carrier", {}),
    "miners": ("normal + mild + severe ~ years", {}),
    "rossi": ("Surv(start, stop, arrest) ~ fin", {"id": "man", "common": True}),
}


@pytest.mark.parametrize("name", crm.datasets.NAMES)
def test_every_bundled_set(bench, name):
    formula, options = BUNDLED[name]
    choose(bench, {"source": (name, True), "event": "stop", "covariates": formula.split()[-1:]})
    assert_same(fit(bench), crm.fit(formula, crm.datasets.load(name), event="stop", **options))
    assert bench.fit.odds_ratios()._repr_html_() in bench.html
    assert "Test of common slopes" in text(bench) and "Not available" not in text(bench)


def designed():
    rows = np.arange(300)
    columns = {"w": 1 + rows % 3, "area": rows % 30, "half": rows % 2, "size": 40}
    columns |= {"adult": (rows % 7 > 0) * 1, "open": (rows % 11 == 0) * 1}
    columns |= {f"r{k}": (1 + rows % 3) * (rows % 8 != k) for k in range(8)}
    return survey().assign(**columns)


@pytest.mark.parametrize(
    "options",
    [
        {"link": "probit", "common": ["site"]},
        {"link": "cloglog", "event": "stop", "firth": True},
        {"counts": "w", "censored": "open", "robust": True},
        {"weights": "w", "cluster": "area", "strata": "half", "fpc": "size", "subset": "adult"},
        {"weights": "w", "replicates": [f"r{k}" for k in range(8)], "replicate_scale": 0.875},
    ],
    ids=lambda options: " ".join(options),
)
def test_every_option_reaches_the_fit(bench, options):
    set_up(bench, designed(), ["dose", "site"])
    choose(bench, options)
    options = {"event": "continue", "levels": LEVELS} | options
    assert_same(fit(bench), crm.fit("pain ~ dose + site", designed(), **options))
    assert ("Hazard ratios" in text(bench)) == (options.get("link") == "cloglog")


@pytest.mark.parametrize(
    ("covariates", "options"),
    [
        (["dose"], {}),
        (["dose", "site"], {}),
        (["dose"], {"strata": "site", "cluster": "area"}),
        (["dose"], {"subset": "adult", "cluster": "area"}),
    ],
)
def test_a_group_that_is_left_out_is_not_fitted_whatever_its_columns_part(
    bench, covariates, options
):
    data = designed()
    set_up(bench, data, covariates)
    choose(bench, {**options, "column": "site", "ticked groups of site": ["east"]})
    click(bench, "Leave out the ticked groups")
    data["kept"] = (data["site"] != "east") & (data["adult"] > 0 if "subset" in options else True)
    options = {**options, "subset": "kept", "event": "continue", "levels": LEVELS}
    assert_same(fit(bench), crm.fit(f"pain ~ {' + '.join(covariates)}", data, **options))
    assert 'without "east" in site' in text(bench)


def test_a_random_intercept(bench):
    data = survey(600).assign(ward=np.arange(600) % 30)
    data.loc[(data["ward"] < 8) & (data.index < 400), "pain"] = "Severe"
    set_up(bench, data)
    choose(bench, {"random_intercept": "ward"})
    direct = crm.fit("pain ~ dose + (1 | ward)", data, event="continue", levels=LEVELS)
    assert_same(fit(bench), direct)


def test_time_to_an_event_with_a_status_in_words(bench):
    men = crm.datasets.load("rossi").groupby("man").last()
    state = men["arrest"].map({1: "arrested", 0: "free"}).where(men.index > 3)
    upload(bench, pd.DataFrame({"last week": men["stop"], "state": state, "aid": men["fin"]}))
    choose(bench, {"shape": "time", "time": "last week", "status": "state", "covariates": ["aid"]})
    click(bench, "Fit")
    assert "tick the values" in text(bench)
    choose(bench, {"events in state": ["arrested"], "link": "cloglog"})
    options = {"event": "stop", "link": "cloglog", "common": True}
    assert_same(fit(bench), crm.fit("Surv(stop, arrest) ~ fin", men[3:], **options))
    for baseline in ("cr(gate, df=4)", "gate", "1"):
        choose(bench, {"baseline": baseline})
        trend = {"Intercept": baseline}
        assert_same(
            fit(bench), crm.fit("Surv(stop, arrest) ~ fin", men[3:], trend=trend, **options)
        )


@pytest.mark.parametrize("values", [["high", "low", "mid"], [1, 2, 9]])
def test_an_order_that_the_file_does_not_give_must_be_confirmed(bench, values):
    upload(bench, pd.DataFrame({"y": values * 5}))
    choose(bench, {"outcome": "y", "event": "stop"})
    click(bench, "Fit")
    assert bench.fit is None
    click(bench, "Yes, this order is right")
    assert fitted(bench).levels == tuple(values)


def test_levels_merged_and_left_out(bench):
    data = survey()
    data.loc[:9, "pain"] = "Other"
    upload(bench, data)
    choose(bench, {"outcome": "pain", "levels": [*LEVELS, "Other"], "event": "continue"})
    choose(bench, {"covariates": ["dose"], "ticked levels": ["Other"]})
    click(bench, "Leave out the ticked levels")
    choose(bench, {"ticked levels": ["Mild", "Severe"], "merged name levels": "Some"})
    click(bench, "Merge the ticked levels")
    some = data[10:].assign(pain=lambda d: d["pain"] != "None")
    assert_same(fit(bench), crm.fit("pain ~ dose", some, event="continue"))
    assert bench.fit.levels == ("None", "Some")
    click(bench, "Split Some")
    click(bench, "Bring back Other")
    assert fit(bench).levels == (*LEVELS, "Other")


def test_columns_of_counts_in_another_order_and_merged(bench):
    mice = crm.datasets.load("mice")
    upload(bench, mice)
    choose(bench, {"shape": "counts", "count_columns": ["dead", "malformed", "normal"]})
    choose(bench, {"levels": ["normal", "malformed", "dead"], "event": "stop"})
    choose(bench, {"covariates": ["conc"], "ticked levels": ["malformed", "dead"]})
    assert_same(fit(bench), crm.fit("normal + malformed + dead ~ conc", mice, event="stop"))
    click(bench, "Merge the ticked levels")
    harmed = mice.assign(harmed=mice["dead"] + mice["malformed"])
    assert_same(fit(bench), crm.fit("normal + harmed ~ conc", harmed, event="stop"))
    mice.loc[4, "dead"] = -9
    mice.to_csv("trial.csv", index=False)
    click(bench, "Fit")
    assert bench.fit is None and "must hold counts only" in text(bench)


AWKWARD = ["a ~ b + `c`", 'it\'s "x" \\', "<b>$1 & $2", "年齢", "class", "C", "Q", "np", "log", "1"]
AWKWARD += ["a | b", "a:b", "gate", "Treatment", "two\nlines", "(none)", "data"]


@pytest.mark.parametrize("name", [*AWKWARD, "open('ran', 'w')", "') + open('ran', 'w') + Q('"])
def test_awkward_names_and_labels_work_and_are_not_run(bench, name):
    data = survey().replace({"Mild": f"{name}!", "east": f"{name}#"})
    upload(bench, data.rename(columns={"pain": f"{name}?", "dose": name}), "it's.csv")
    outcome, covariate, _ = bench.data.columns
    choose(bench, {"outcome": outcome, "event": "stop", "covariates": [covariate, "site"]})
    (middle,) = set(bench.values["levels"]) - set(LEVELS)
    choose(bench, {"levels": ["None", middle, "Severe"], "common": [covariate]})
    edit_column(bench, "site", reference="south")
    plain = crm.fit("pain ~ dose + site", survey(), event="stop", levels=LEVELS, common="dose")
    assert fit(bench).loglik == pytest.approx(plain.loglik)
    assert not Path("ran").exists() and "<b>$" not in bench.html


def test_results_have_plain_names(bench):
    set_up(bench, survey().rename(columns={"dose": "BMI (kg/m²)"}), ["BMI (kg/m²)", "site"])
    fit(bench)
    results = text(bench).partition("4. Results")[2].partition("The Python code")[0]
    assert all(words in results for words in ("Odds ratios", "Average change", "slopes be common"))
    assert "BMI (kg/m²)" in results and "site: north" in results
    assert not [sign for sign in ("Q(", "C(", "[T.", "`") if sign in results]


def test_a_model_without_covariates(bench):
    set_up(bench, covariates=[])
    assert list(fit(bench).coef.index) == ["Intercept"] and "Not available" not in text(bench)


def test_what_is_still_to_choose_is_named(bench):
    upload(bench, "id,y\n" + "".join(f"{i},{i % 3}\n" for i in range(600)))
    click(bench, "Fit")
    assert "Choose an outcome" in text(bench)
    choose(bench, {"outcome": "id"})
    assert "looks like an ID or a measurement" in text(bench)
    choose(bench, {"outcome": "y"})
    click(bench, "Fit")
    assert "Choose the event" in text(bench)
    choose(bench, {"event": "stop"})
    assert "Choose the event" not in text(bench) and fit(bench).n == 600


def separated():
    data = survey().rename(columns={"site": "home site"})
    data.loc[data.index[data["pain"] == "None"][:4], "home site"] = "far"
    data.loc[data.index[data["pain"] == "Mild"][:6], "home site"] = "far"
    return data.assign(area=np.arange(300) % 30)


def with_lonely_stratum():
    return survey().assign(area=np.arange(300) % 11, zone=np.arange(300) % 11 // 5)


def with_an_empty_level():
    return survey().assign(dose=lambda d: d["dose"].where(d["pain"] != "Mild"))


def with_an_open_top():
    return designed().assign(years=lambda d: d["pain"].map(LEVELS.index))


REFUSED = {
    "separation": (separated, ["dose", "home site"], {}),
    "separation in clusters": (separated, ["dose", "home site"], {"cluster": "area"}),
    "Firth in clusters": (separated, ["dose"], {"cluster": "area", "firth": True}),
    "collinear": (lambda: survey().eval("twice = 2 * dose"), ["dose", "twice"], {}),
    "an empty level": (with_an_empty_level, ["dose"], {}),
    "a top level under way": (with_an_open_top, ["dose"], {"outcome": "years", "censored": "open"}),
    "a constant": (lambda: survey().assign(one=1), ["dose", "one"], {}),
    "no replicate scale": (designed, ["dose"], {"weights": "w", "replicates": ["r0", "r1", "r2"]}),
    "a lonely stratum": (with_lonely_stratum, ["dose"], {"cluster": "area", "strata": "zone"}),
}


@pytest.mark.parametrize("case", REFUSED)
def test_every_remedy_is_a_button_that_gets_past_its_refusal(case):
    make, covariates, options = REFUSED[case]

    def refused():
        bench = crm.workbench(save=None)
        set_up(bench, make(), covariates)
        choose(bench, options)
        click(bench, "Fit")
        return bench

    first = refused()
    offered = [remedy.label for remedy in first.study.fit_refusal.remedies]
    assert offered and remedies(first) == offered
    for label in offered:
        click(bench := refused(), label)
        fitted(bench)
        assert remedies(bench) == []


def test_a_remedy_that_no_control_shows_is_stated_and_can_be_undone(bench):
    data = survey()
    data.loc[data["pain"] != "None", "dose"] = 0
    set_up(bench, data)
    click(bench, "Fit")
    click(bench, "Use dose only at gate 1")
    limited = crm.fit("pain ~ dose", data, event="continue", levels=LEVELS, only_at={"dose": 1})
    assert_same(fitted(bench), limited)
    assert_same(fit(crm.workbench()), limited)
    click(bench, "Undo this for dose")
    assert bench.fit is None and "enters only at" not in text(bench)


def test_a_test_of_slopes_that_is_refused_has_its_remedy_too(bench):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.integers(1, 7, 200), "x": rng.integers(0, 2, 200)})
    upload(bench, data[(data["y"] != 3) | (data["x"] == 0)])
    choose(bench, {"outcome": "y", "event": "stop", "covariates": ["x"], "common": ["x"]})
    fit(bench)
    assert "Not available" in text(bench)
    click(bench, "Test for a trend in the slopes")
    assert crm.check_common_slopes(fitted(bench), trend=True)._repr_html_() in bench.html


def test_a_refusal_stays_until_a_choice_changes_and_then_its_remedies_do_nothing(bench):
    set_up(bench, separated(), ["home site"])
    click(bench, "Fit")
    late = buttons(bench)[remedies(bench)[0]]
    choose(bench, {"survey": True})
    assert remedies(bench)
    choose(bench, {"covariates": ["dose"]})
    before = Path("workbench.json").read_text()
    bench.press(late)
    assert not remedies(bench) and Path("workbench.json").read_text() == before


def test_results_say_when_they_no_longer_match_the_form(bench):
    set_up(bench)
    first = fit(bench)
    choose(bench, {"event": "stop"})
    assert (bench.fit, bench.code) == (None, "")
    assert "because the choices have changed" in text(bench) and "out of date" in repr(bench)
    assert click(bench, "Download a notebook") is None
    choose(bench, {"event": "continue"})
    assert bench.fit is first and "out of date" not in text(bench)


def test_downloads_of_tables_and_the_diagram(bench):
    set_up(bench)
    fit(bench)
    name, content = click(bench, "Download the table")
    assert name == "trial-ratios.docx" and content.startswith(b"PK")
    choose(bench, {"table": "effects", "table format": ".csv"})
    effects = pd.read_csv(io.BytesIO(click(bench, "Download the table")[1]))
    assert effects["estimate"].tolist() == pytest.approx(
        crm.marginal_effects(bench.fit).to_frame()["estimate"].tolist()
    )
    for suffix, start in {".png": b"\x89PNG", ".svg": b"<svg", ".pdf": b"%PDF"}.items():
        choose(bench, {"diagram format": suffix})
        name, content = click(bench, "Download the diagram")
        assert name == f"trial-diagram{suffix}" and content.startswith(start)


def test_the_notebook_repeats_the_analysis_and_notices_another_file(bench, capsys):
    def run(content):
        scope = {}
        for cell in json.loads(content)["cells"]:
            if cell["cell_type"] == "code":
                exec(cell["source"], scope)
        return scope["fit"]

    set_up(bench, covariates=["dose", "site"])
    edit_column(bench, "site", reference="south")
    fit(bench)
    name, content = click(bench, "Download a notebook")
    nbformat.validate(json.loads(content))
    capsys.readouterr()
    assert_same(run(content), bench.fit)
    assert name == "trial-analysis.ipynb" and capsys.readouterr().out == ""
    survey(seed=1).to_csv("trial.csv", index=False)
    run(content)
    assert "not the file that was analysed" in capsys.readouterr().out


def test_the_explorer_opens_on_the_latest_fit(bench):
    set_up(bench)
    fit(bench)
    choose(bench, {"explore": True})
    assert 'data-name="explorer/dose value"' in bench.html
    choose(bench, {"covariates": ["site"]})
    fit(bench)
    assert 'data-name="explorer/site value"' in bench.html and "explorer/dose" not in bench.html


def test_long_work_says_what_it_is_doing(bench, monkeypatch):
    said = []
    monkeypatch.setattr(bench, "send", lambda message: said.append(message["say"]))
    set_up(bench)
    fit(bench)
    assert said == []
    set_up(bench, survey(40_000), name="large.csv")
    fit(bench)
    assert said[:3] == ["Reading large.csv", "", "Fitting"] and any("effects" in s for s in said)
