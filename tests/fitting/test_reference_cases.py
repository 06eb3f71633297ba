"""Values from R's glm, survey and brglm2, and from Newton's method at 80 digits."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crm_nb as crm

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "expected.json").read_text())


def fitted(case):
    name = case["data"]
    data = pd.read_csv(FOLDER / name) if name.endswith(".csv") else crm.datasets.load(name)
    return crm.fit(case["formula"], data, **case["options"])


def cases(key):
    return pytest.mark.parametrize("case", [c for c in CASES if key in c], ids=lambda c: c["name"])


@cases("refuse")
def test_refusal_names_the_cause(case):
    with pytest.raises(crm.CrmError) as refusal:
        fitted(case)
    for name in case["refuse"]:
        assert re.search(rf"(?<!\w){re.escape(name)}(?!\w)", str(refusal.value), re.IGNORECASE)


@cases("expect")
def test_estimates(case):
    fit, want = fitted(case), case["expect"]
    assert list(fit.coef.index) == [term.replace("**", " ** ") for term in want["coef"]]
    error = (fit.coef - np.array(list(want["coef"].values()), float)) / fit.se
    assert np.nanmax(np.abs(error)) < 1e-5
    if "se" in want:
        assert_allclose(fit.se, np.array(list(want["se"].values()), float), rtol=1e-5)
    for name in {"loglik", "n"} & set(want):
        assert getattr(fit, name) == pytest.approx(want[name], rel=1e-9)
    for effect in want.get("marginal_effects", []):
        assert_same(crm.marginal_effects(fit, effect["variable"]), effect)
    if by := want.get("by"):
        assert_same(crm.predictions(fit, by=by["column"]), by["predictions"])
        for kind, effect in by["effects"].items():
            table = crm.marginal_effects(fit, by["variable"], by=by["column"], kind=kind)
            assert_same(table, effect)
            assert_same(table.differences(), effect["differences"])


def assert_same(table, want):
    assert_allclose(
        table.to_frame()[["estimate", "se"]].T, [want["estimate"], want["se"]], rtol=1e-4
    )
