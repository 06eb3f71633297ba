"""`fit` goes one way: table, sample, design, solution, result."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from crm_nb.core.links import find_link
from crm_nb.design.columns import Source
from crm_nb.design.formula import parse
from crm_nb.errors import CrmError, Remedy, show
from crm_nb.fitting.intake import read_sample
from crm_nb.fitting.intercepts import check_options, read_intercept
from crm_nb.fitting.problem import learn_design, pose
from crm_nb.fitting.results import Fit
from crm_nb.fitting.roles import Roles
from crm_nb.fitting.settings import Settings, common_terms, limited_terms, term_gates, term_trends
from crm_nb.fitting.solution import solve, solving
from crm_nb.fitting.survey import SurveyOptions
from crm_nb.levels import check_event


def fit(
    formula: str,
    data: Any,
    *,
    event: str | None = None,
    levels: Iterable[Hashable] | None = None,
    common: bool | str | Iterable[str] = False,
    trend: Mapping[str, str] | None = None,
    link: str = "logit",
    counts: str | None = None,
    id: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    fpc: str | None = None,
    lonely_strata: str = "refuse",
    replicates: Iterable[str] | None = None,
    replicate_scale: float | None = None,
    subset: str | None = None,
    robust: bool = False,
    censored: str | None = None,
    only_at: Mapping[str, int | Iterable[int]] | None = None,
    firth: bool = False,
    unobserved_sd: float | None = None,
) -> Fit:
    """Fit a continuation-ratio model to a pandas, polars or Arrow table.

    formula: "outcome ~ terms"; "low + middle + high ~ terms" for a column of counts per level;
        "Surv(time, status) ~ terms" or "Surv(start, stop, status) ~ terms" for time to an event.
        A term (1 | group) adds a normal intercept for each group, shared by all its gates.
    event: required. "continue" or "stop": what the coefficients describe at each gate.
    levels: lowest first. Optional for an ordered Categorical, a bool or consecutive integers.
    common: True, or the terms that have one slope for all gates.
    trend: for a term or "Intercept", its coefficients as a formula in `gate`, such as "log(gate)".
    link: "logit", "probit", "cloglog" or "loglog".
    counts: a column with the number of people that each row stands for.
    id: the column that says whose spell a row is.
    weights, cluster, strata, fpc: columns of a survey design. These, or `robust`, give
        design-based standard errors. lonely_strata="centre" allows a stratum with one cluster.
    replicates, replicate_scale: columns of replicate weights, and their sum of squares' multiplier.
    subset: a column that is true for the rows to fit. The others stay in the design.
    censored: a column that is true where someone reached their level, but its gate is undecided.
    only_at: the gates where a term enters. Those who lack it are left out only there.
    firth: penalise the likelihood, which gives finite estimates under separation.
    unobserved_sd: the assumed SD of a normal trait of each person's, shared by all their gates.

    >>> import crm_nb as crm
    >>> mice = crm.datasets.load("mice")
    >>> f = crm.fit("dead + malformed + normal ~ conc", mice, event="stop")
    >>> f.n, f.coef.loc["conc"].round(5).tolist()
    (1435, [0.00639, 0.01737])
    """
    parsed, modelled, curve = parse(formula), check_event(event), find_link(link)
    for option, value in {"robust": robust, "firth": firth}.items():
        if not isinstance(value, bool | np.bool_):
            raise CrmError(f"{option}= is True or False; got {show(value)}.")
    names = {"counts": counts, "id": id, "censored": censored, "subset": subset, "fpc": fpc}
    design = {"weights": weights, "cluster": cluster, "strata": strata, "replicates": replicates}
    roles = Roles(Source(data), {**names, **design, "group": parsed.group})
    survey = SurveyOptions(bool(robust), replicate_scale, lonely_strata)
    check_options(parsed, roles, unobserved_sd, bool(robust), bool(firth))
    if firth and survey.apply_to(roles):
        raise CrmError(
            "Firth's penalty assumes independent, unweighted people, and design-based errors are "
            "far too small under separation. Leave out firth=True, and merge sparse groups or "
            "share slopes with common= instead.",
            [Remedy("Do without Firth's penalty", {"firth": False})],
        )
    limited, shared = limited_terms(parsed, only_at), common_terms(parsed, common)
    present = partial(term_gates, parsed, limited)
    with solving():
        sample = read_sample(parsed, roles, levels, survey, limited, present).merged()
        trends = term_trends(parsed, trend, sample.spells.gates)
        entering, intercept = present(sample.levels), read_intercept(parsed, sample, unobserved_sd)
        settings = Settings(modelled, curve, entering, shared, trends, bool(firth), intercept)
        matrix = learn_design(parsed, settings, sample)
        return Fit(solve(pose(parsed, settings, sample, matrix), matrix))
