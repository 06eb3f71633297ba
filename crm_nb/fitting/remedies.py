"""Ways past a refusal, each as words for the message and as data for a form."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crm_nb.core.algebra import Mask
from crm_nb.design.formula import Formula
from crm_nb.errors import CrmError, Remedy, listing, show
from crm_nb.fitting.settings import INTERCEPT, Settings
from crm_nb.levels import gates_phrase, plain


class Advice(NamedTuple):
    words: str
    remedy: Remedy | None = None


def refusal(cause: str, advice: Sequence[Advice]) -> CrmError:
    *earlier, last = (one.words for one in advice)
    steps = f"{', '.join(earlier)}, or {last}" if earlier else last
    message = f"{cause} {steps[0].upper()}{steps[1:]}."
    return CrmError(message, [one.remedy for one in advice if one.remedy])


def share(formula: Formula, settings: Settings, terms: Iterable[int]) -> Advice:
    """Make these terms common, and keep those that are."""
    terms = list(terms)
    labels = [t.label for k, t in enumerate(formula.terms) if settings.common[k] or k in terms]
    every = len(labels) == len(formula.terms) > 1
    options: dict[str, Any] = {"common": True if every else labels}
    words = (
        f"share the slope across gates with common={True if every else f'[{listing(labels, 99)}]'}"
    )
    if any(term in settings.trends for term in terms):
        options["trend"] = _trends(formula, settings, terms)
        words += " and no trend for it"
    names = " and ".join(formula.terms[term].label for term in terms)
    whose = "each covariate" if len(terms) > 3 else names
    return Advice(words, Remedy(f"Give {whose} one slope for all gates", options))


def limit(formula: Formula, present: Mask, term: int) -> Advice:
    """Keep a term to fewer gates. `present` is gates x terms, as it would then be."""
    only_at = {
        part.label: (np.flatnonzero(gates) + 1).tolist()
        for part, gates in zip(formula.terms, present.T, strict=False)
        if not gates.all()
    }
    label = formula.terms[term].label
    remedy = Remedy(f"Use {label} only at {gates_phrase(only_at[label])}", {"only_at": only_at})
    return Advice("limit its gates with only_at=", remedy)


def smooth_baseline(formula: Formula, settings: Settings) -> Advice:
    trend = {**_trends(formula, settings, []), "Intercept": "gate"}
    remedy = Remedy("Make the intercepts a straight line", {"trend": trend})
    return Advice('make the intercepts a straight line with trend={"Intercept": "gate"}', remedy)


def merge(column: str, group: Any, other: Any) -> Advice:
    label = f"Merge {show(plain(group))} with {show(plain(other))} in {column}"
    return Advice("merge that group with another", Remedy(label, merge=(column, (group, other))))


def drop(formula: Formula, term: int, words: str = "take it out of the formula") -> Advice:
    label = formula.terms[term].label
    return Advice(words, Remedy(f"Leave out {label}", drop=label))


FIRTH = Advice("use firth=True", Remedy("Use Firth's penalty", {"firth": True}))


def _trends(formula: Formula, settings: Settings, without: list[int]) -> dict[str, str]:
    return {
        "Intercept" if term == INTERCEPT else formula.terms[term].label: trend.text
        for term, trend in settings.trends.items()
        if term not in without
    }
