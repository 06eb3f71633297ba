"""Uses a workbench as a person would, by the words on its controls and buttons."""

import html
import re

import numpy as np
import pandas as pd

import crm_nb as crm

LEVELS = ["None", "Mild", "Severe"]


def survey(rows=300, seed=0):
    """Pain that rises with dose, at three sites."""
    rng = np.random.default_rng(seed)
    dose = rng.normal(size=rows).round(2)
    pain = np.take(LEVELS, np.digitize(dose + rng.logistic(size=rows), [-0.5, 1]))
    site = rng.choice(["east", "north", "south"], rows)
    return pd.DataFrame({"pain": pain, "dose": dose, "site": site})


def text(bench):
    """What the form says."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", bench.html)).split())


def buttons(bench):
    found = re.findall(r'<button type="button" data-press="([^"]*)"[^>]*>([^<]*)<', bench.html)
    return {html.unescape(label): html.unescape(name) for name, label in found}


def remedies(bench):
    return [label for label, name in buttons(bench).items() if name.startswith("remedy: ")]


def click(bench, label):
    result = bench.press(buttons(bench)[label])
    assert bench.error is None or isinstance(bench.error, crm.CrmError), bench.alert
    return result


def choose(bench, values):
    """Change controls one after another, since each may bring the next into view."""
    for name, value in values.items():
        bench.enter({name: value})
        assert not bench.problems and bench.error is None, (bench.problems, bench.alert)


def edit_column(bench, name, **choices):
    patterns = {"missing": "missing in {}", "as_typed": "{} as typed"}
    named = {patterns.get(key, key + " of {}").format(name): choices[key] for key in choices}
    choose(bench, {"column": name, **named})


def upload(bench, data, name="trial.csv"):
    content = data.to_csv(index=False) if isinstance(data, pd.DataFrame) else data
    bench.press("upload", name, content.encode() if isinstance(content, str) else content)


def set_up(bench, data=None, covariates=("dose",), name="trial.csv"):
    upload(bench, survey() if data is None else data, name)
    model = {"outcome": "pain", "levels": LEVELS, "event": "continue", "covariates": covariates}
    choose(bench, model)


def fit(bench):
    """Press Fit, and check that the code shown gives the same fit and the same tables."""
    click(bench, "Fit")
    return fitted(bench)


def fitted(bench):
    assert bench.fit is not None, bench.study.fit_refusal or bench.study.read_refusal or bench.alert
    scope = {}
    exec(bench.code, scope)
    assert_same(scope["fit"], bench.fit)
    assert scope["coefficients"]._repr_html_() in bench.html
    return bench.fit


def assert_same(one, other):
    assert one.n == other.n
    np.testing.assert_allclose(one.coef, other.coef, rtol=1e-7, atol=1e-10)
    np.testing.assert_allclose(one.se, other.se, rtol=1e-7)
