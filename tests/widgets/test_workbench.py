import html

import numpy as np
import pandas as pd
import pytest
from ipywidgets import HTML

import crm_nb as crm


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return crm.workbench()


def shown(widget):
    """All the HTML on display inside a widget."""
    return "".join(w.value for w in descendants(widget) if isinstance(w, HTML))


def upload(bench, name, content):
    (chooser,) = [w for w in descendants(bench) if type(w).__name__ == "Upload"]
    chooser._handle_custom_msg({"name": name}, [] if content is None else [memoryview(content)])


def press(bench, text):
    next(w for w in descendants(bench) if getattr(w, "description", "") == text).click()


def descendants(widget):
    for child in getattr(widget, "children", ()):
        yield child
        yield from descendants(child)


def assert_code_reproduces(bench):
    assert bench.fit is not None, shown(bench)
    scope = {}
    exec(bench.code, scope)
    again = scope["fit"]
    pd.testing.assert_frame_equal(again.coef, bench.fit.coef)
    pd.testing.assert_frame_equal(again.se, bench.fit.se)
    assert again.levels == bench.fit.levels
    assert again.summary().to_html() in shown(bench)


def survey(covariate="x", outcome="pain"):
    rng = np.random.default_rng(0)
    columns = {
        outcome: rng.choice(["None", "Mild", "Severe"], 200),
        "site": rng.integers(1, 4, 200),
    }
    return pd.DataFrame(columns | {covariate: rng.normal(size=200).round(2)})


@pytest.mark.parametrize("name", crm.datasets.NAMES)
def test_every_bundled_set(bench, name):
    bench.source.label = f"{name} (bundled)"
    bench.event.value = "stop"
    bench.covariates.value = ["south" if name == "nls_young_men" else bench.data.columns[0]]
    press(bench, "Fit")
    assert_code_reproduces(bench)
    assert bench.fit.levels == crm.datasets.describe(name).levels
    assert crm.check_common_slopes(bench.fit).to_html() in shown(bench)


def test_every_choice_reaches_the_fit(bench):
    data = survey().assign(w=np.linspace(1, 3, 200))
    data.loc[0, "site"] = -9
    data.to_csv("trial.csv", index=False)
    bench.source.label = "mice (bundled)"  # a first try must leave nothing behind
    press(bench, "Look for files")
    bench.source.label, bench.outcome.value, bench.event.value = "trial.csv", "pain", "continue"
    bench.order.value = "None"
    press(bench, "Move up")
    bench.covariates.value, bench.as_groups.value = ["site", "x"], ["site"]
    bench.common.value, bench.roles["weights"].value, bench.missing.value = True, "w", "-9"
    data.to_csv("another.csv", index=False)
    press(bench, "Look for files")
    press(bench, "Fit")
    assert_code_reproduces(bench)
    options = {"levels": ["None", "Mild", "Severe"], "common": True, "weights": "w"}
    direct = crm.fit("pain ~ C(site) + x", data[1:], event="continue", **options)
    np.testing.assert_allclose(bench.fit.coef, direct.coef)
    np.testing.assert_allclose(bench.fit.se, direct.se)


AWKWARD = ["a ~ b + `c`", 'it\'s "x" \\', "<b>$1 & $2", "年齢", "class", "C", "Q", "np", "log", "1"]


@pytest.mark.parametrize("name", [*AWKWARD, "open('ran', 'w')", "') + open('ran', 'w') + Q('"])
def test_awkward_names_work_and_are_not_run(bench, tmp_path, name):
    content = survey(name, f"{name}?").to_csv(index=False).encode()
    (tmp_path / "it's.csv").write_bytes(content)
    upload(bench, "it's.csv", content)
    bench.outcome.value, bench.event.value = f"{name}?", "stop"
    bench.covariates.value, bench.as_groups.value = [name, "site"], ["site"]
    press(bench, "Fit")
    assert_code_reproduces(bench)
    plain = crm.fit("pain ~ x + C(site)", survey(), event="stop", levels=bench.fit.levels)
    assert bench.fit.loglik == pytest.approx(plain.loglik)
    assert not (tmp_path / "ran").exists() and "<b>$" not in shown(bench)


def test_a_model_without_covariates_has_no_check_but_still_runs(bench):
    bench.source.label, bench.event.value = "mice (bundled)", "stop"
    press(bench, "Fit")
    assert_code_reproduces(bench)
    assert "No check of common slopes" in shown(bench)


def test_refusals_are_shown_and_choices_survive_them(bench):
    def message():
        return html.unescape(shown(bench))

    press(bench, "Fit")
    assert "Choose your data" in message()
    upload(bench, "empty.csv", b"")
    assert "file is empty" in message()
    upload(bench, "ids.csv", ("id,y\n" + "".join(f"{i},{i % 3}\n" for i in range(600))).encode())
    bench.outcome.value = "id"
    assert "looks like an ID" in message()
    bench.outcome.value, bench.covariates.value = "y", ["id"]
    press(bench, "Fit")
    assert "Choose the event" in message()
    upload(bench, "census.csv", None)
    assert '"census.csv" was not uploaded' in message()
    bench.event.value = "stop"
    press(bench, "Fit")
    assert bench.fit.n == 600 and "not uploaded" not in message()


def test_changing_a_choice_removes_the_old_results(bench):
    bench.source.label, bench.event.value = "mice (bundled)", "stop"
    press(bench, "Fit")
    assert "crm.fit(" in shown(bench)
    bench.event.value = "continue"
    assert bench.fit is None and "crm.fit(" not in shown(bench)
