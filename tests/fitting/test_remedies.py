"""Each remedy that a refusal offers gets past it."""

import oracle
import pandas as pd
import pytest

import crm_nb as crm

DATA = oracle.people().assign(c=lambda d: d.index % 40, s=lambda d: d.index % 4, w=2.0)
LATE = DATA.assign(g=DATA.g.mask((DATA.y == 3) & (DATA.g == "a"), "b"))
ALWAYS = DATA.assign(g=DATA.g.mask((DATA.y > 0) & (DATA.g == "a"), "b"))
REPLICATES = DATA.assign(**{f"r{k}": 2.0 * (DATA.c % 10 != k) for k in range(10)})
REPLICATED = {"data": REPLICATES, "weights": "w", "replicates": [f"r{k}" for k in range(10)]}
FEW = oracle.people(2_000).groupby("y").head(200).query("y < 2 or index < 9")

REFUSED = {
    "separated at one gate": ({"data": LATE}, {"firth", "common", "merge", "drop"}),
    "with clusters": ({"data": LATE, "cluster": "c"}, {"common", "merge", "drop"}),
    "another term is common": (
        {"data": LATE, "common": ["x"]},
        {"firth", "common", "merge", "drop"},
    ),
    "common already": ({"data": ALWAYS, "common": True}, {"firth", "merge", "drop"}),
    "sharing would not help": (
        {"data": DATA.assign(t=(DATA.y == 3) * (DATA.index % 2)), "formula": "y ~ x + t"},
        {"firth", "drop"},
    ),
    "a group never reaches a gate": (
        {"data": DATA.query("g != 'a' or y < 2"), "firth": True},
        {"merge", "common", "only_at", "drop"},
    ),
    "a group that all stopped at once": ({"data": ALWAYS}, {"merge", "drop"}),
    "collinear": ({"formula": "y ~ x + I(2 * x)"}, {"drop"}),
    "few at risk": ({"data": FEW, "formula": "y ~ poly(x, 3) + poly(z, 3)"}, {"common"}),
    "an empty level": ({"levels": [0, 1, 2, 3, 4]}, {"levels", "merge"}),
    "a level lost with its rows": ({"data": DATA.assign(x=DATA.x.mask(DATA.y == 3))}, {"merge"}),
    "a lone cluster": (
        {"data": DATA.assign(c=DATA.c.where(DATA.s > 0, 0)), "cluster": "c", "strata": "s"},
        {"lonely_strata"},
    ),
    "one cluster": ({"data": DATA.assign(c=1), "cluster": "c"}, {"cluster"}),
    "Firth with weights": ({"firth": True, "weights": "z"}, {"firth"}),
    "no scale": (REPLICATED, {"replicate_scale"}),
    "replicates and clusters": (
        {**REPLICATED, "replicate_scale": 0.9, "cluster": "c"},
        {"cluster"},
    ),
    "id without Surv": ({"id": "c"}, {"id"}),
}


def fit(formula="y ~ x + g", data=DATA, **options):
    return crm.fit(formula, data, event="continue", **options)


def followed(remedy, call):
    call = {"formula": "y ~ x + g", "data": DATA, **call, **remedy.options}
    if remedy.drop:
        call["formula"] += f" - {remedy.drop}"
    if remedy.merge:
        column, (value, other) = remedy.merge
        call["data"] = call["data"].replace({column: {value: other}})
        if column == "y" and "levels" in call:
            call["levels"] = [level for level in call["levels"] if level != value]
    return call


@pytest.mark.parametrize("case", REFUSED)
def test_every_remedy_works(case):
    call, offered = REFUSED[case]
    with pytest.raises(crm.CrmError) as refusal:
        fit(**call)
    remedies = refusal.value.remedies
    assert {next(iter(r.options), "drop" if r.drop else "merge") for r in remedies} == offered
    for option in ("firth=True", "common="):
        if option in str(refusal.value) and not call.get("firth"):
            assert option.partition("=")[0] in offered
    for remedy in remedies:
        assert pd.notna(fit(**followed(remedy, call)).params).all()
