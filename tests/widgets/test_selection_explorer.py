"""A true common slope, seen through a hidden trait."""

import numpy as np
import pandas as pd
import pytest

import crm_nb as crm


def explorer(event="continue", **options):
    model = crm.Model([1, 0.5, 0], {"rich": 1.0}, event=event, **options)
    return crm.explore(model, mode="selection")


def test_the_slope_fades_only_when_there_is_a_trait():
    shown = explorer()
    shown.controls["sd"].value = 0
    assert shown.apparent == pytest.approx([1, 1, 1])
    shown.controls["sd"].value = 2
    assert 1 > shown.apparent[0] > shown.apparent[1] > shown.apparent[2] > 0
    assert f"{shown.apparent[2]:.3f}" in shown.html
    shown.reset()
    assert shown.state.specification.sd == 1


@pytest.mark.parametrize(("event", "link"), [("continue", "logit"), ("stop", "cloglog")])
def test_it_shows_what_a_large_study_finds(event, link):
    shown, rng = explorer(event, link=link), np.random.default_rng(0)
    shown.enter({"sd": 2.5, "slope": -0.8, "intercept 2": -1})
    people = pd.DataFrame({"rich": np.arange(400_000) % 2, "trait": rng.normal(size=400_000)})
    slopes = {"rich": -0.8, "trait": 2.5 if event == "continue" else -2.5}
    people["y"] = crm.Model([1, -1, 0], slopes, event=event, link=link).simulate(people, rng)
    fit = crm.fit("y ~ rich", people, event=event, link=link)
    assert shown.apparent == pytest.approx(fit.coef.loc["rich"].to_numpy(), abs=0.03)
    means = people[people["y"] >= "C"].groupby("rich")["trait"].mean()
    words = (
        shown.view(700).items[0].diagram.description.splitlines()[-1].split(": mean ")[1].split()
    )
    assert [float(words[k].replace("−", "-")) for k in (0, 6)] == pytest.approx(means, abs=0.02)


def test_a_certain_outcome_keeps_the_last_picture():
    shown = explorer(link="cloglog")
    before = shown.apparent
    shown.enter({"sd": 0, "intercept 1": 8})
    assert "certain" in shown.alert and shown.apparent is before


def test_it_needs_two_groups():
    with pytest.raises(crm.CrmError, match="two groups"):
        crm.explore(crm.Model([0, 0], event="stop"), mode="selection")
