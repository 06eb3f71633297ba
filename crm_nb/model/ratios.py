"""Odds and hazard ratios, each with a sentence that says what it compares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.links import Link
from crm_nb.errors import CrmError
from crm_nb.levels import DOING, Event, event_phrase, gate_label, risk_set
from crm_nb.model import contrasts
from crm_nb.model.estimates import Estimates, Uncertainty
from crm_nb.model.specification import Specification


def ratio_table(
    measure: str,
    spec: Specification,
    uncertainty: Uncertainty | None,
    contrast: Mapping[str, Any] | None,
    at: Mapping[str, Any] | None,
    confidence: float,
) -> Estimates:
    design, layout, levels, event = spec.design, spec.layout, spec.levels, spec.event
    _check_measure(measure, spec.link, event)
    start = design.check(at)
    if contrast is None:
        changes = contrasts.usual(design, start)
    else:
        changes = [contrasts.given(design, contrast, start)]
    columns, offset = contrasts.differences(design, changes)
    differences = columns.toarray()
    applies = layout.present @ (differences != 0).T
    gates, which = np.nonzero(applies | ~applies.any(axis=0))
    jacobian = np.zeros((len(gates), layout.size + 1))
    np.put_along_axis(jacobian, layout.index[gates], differences[which], axis=1)
    logs = jacobian[:, :-1] @ spec.params + offset[which]
    with np.errstate(over="ignore"):
        numbers = {"estimate": np.exp(logs)}
    if uncertainty is not None:
        numbers = uncertainty.columns(logs, uncertainty.se(jacobian[:, :-1]), confidence, "ratio")
    rows = [(gate + 1, changes[k]) for gate, k in zip(gates.tolist(), which, strict=True)]
    sentences = [
        f"{_capital(risk_set(levels, gate))}, {change.words} goes with {_times(ratio)} times the "
        f"{measure} of {event_phrase(levels, gate, event)}."
        for (gate, change), ratio in zip(rows, numbers["estimate"], strict=True)
    ]
    labels = [change.label for _, change in rows]
    sections = [gate_label(levels, gate, event) for gate, _ in rows]
    equal = "Other covariates are held equal. " if len(design.variables) > 1 else ""
    caution = f"{equal}These are associations within a risk set, not ratios of probabilities."
    return Estimates(
        pd.DataFrame({"term": [change.term for _, change in rows], "gate": gates + 1, **numbers}),
        title=f"{_capital(measure)} ratios for {DOING[event]}",
        heading=f"{_capital(measure)} ratio",
        words={"Contrast": labels},
        after={"In words": sentences},
        confidence=confidence,
        scale="ratio",
        sections=sections,
        legend=(labels, sections),
        notes=[caution, *([uncertainty.note] if uncertainty else [])],
    )


def _check_measure(measure: str, link: Link, event: Event) -> None:
    hazards = link.name == "cloglog" and event == "stop"
    if measure == "odds" and link.name != "logit":
        instead = "hazard_ratios()" if hazards else "probabilities from at() or predict()"
        raise CrmError(
            f"Odds ratios exist only for the logit link, and this model has {link.name}. "
            f"Use {instead}."
        )
    if measure == "hazard" and not hazards:
        raise CrmError(
            'Hazard ratios exist only for link="cloglog" with event="stop", and this model has '
            f'link="{link.name}" with event="{event}". Use those two options.'
        )


def _times(ratio: float) -> str:
    """Three significant digits, or as many more as it takes to differ from 1."""
    gap = abs(ratio - 1)
    digits = int(np.clip(2 - np.floor(np.log10(gap)), 3, 12)) if 1e-12 < gap < 0.1 else 3
    return f"{ratio:,.0f}" if 99.95 <= ratio < 1e6 else f"{ratio:#.{digits}g}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
