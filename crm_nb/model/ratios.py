"""Odds and hazard ratios, each with a sentence that says what it compares."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from crm_nb.core.algebra import Array, row_lengths
from crm_nb.core.links import Link
from crm_nb.core.variance import Variance
from crm_nb.errors import CrmError
from crm_nb.levels import (
    COMMON_HEADING,
    DOING,
    EVERY_GATE,
    Event,
    event_phrase,
    every_gate_sentence,
    gate_label,
    gate_numbers,
    gates_phrase,
    risk_set,
)
from crm_nb.model import contrasts
from crm_nb.model.curves import term_curves
from crm_nb.model.estimates import Estimates, intervals
from crm_nb.model.many_gates import NO_GATE
from crm_nb.model.specification import Specification


def ratio_table(
    measure: str,
    spec: Specification,
    variance: Variance | None,
    contrast: Mapping[str, Any] | None,
    at: Mapping[str, Any] | None,
    confidence: float,
) -> Estimates:
    """The frame has a row for each gate. A ratio that gates share is displayed once."""
    design, parameters, levels, event = spec.design, spec.parameters, spec.levels, spec.event
    _check_measure(measure, spec.link, event)
    start = design.check(at)
    if contrast is None:
        changes = contrasts.usual(design, start)
    else:
        changes = [contrasts.given(design, contrast, start)]
    differences, offset = contrasts.differences(design, changes)
    moved = abs(differences).sign()
    counts = (moved @ parameters.present.T.astype(float)).T
    applies = (counts > 0) | ~counts.any(axis=0)
    shared = (moved @ ~parameters.common == 0) & ((counts == counts.max(0)) | ~applies).all(axis=0)
    shared &= parameters.gates > 1
    gates, which = np.nonzero(applies)

    def lengths(root: Array) -> Array:
        by_gate = (differences @ parameters.at_gate(g, root) for g in range(parameters.gates))
        return np.array([row_lengths(errors) for errors in by_gate])[applies]

    logs = (differences @ parameters.coefficients(spec.params).T).T
    logs = (logs + spec.equations.sign * spec.equations.offset_sign * offset)[applies]
    with np.errstate(over="ignore"):
        numbers = {"estimate": np.exp(logs)}
    if variance is not None:
        numbers = intervals(variance, logs, confidence, "ratio", variance.errors(lengths))
    once = shared[which] & (gates == applies.argmax(axis=0)[which])
    shown = np.concatenate([np.flatnonzero(once), np.flatnonzero(~shared[which])])
    labels, sections, sentences = [], [], []
    for row in shown.tolist():
        gate, change = int(gates[row]) + 1, changes[which[row]]
        times = _times(numbers["estimate"][row])
        labels.append(change.label)
        if once[row]:
            used = applies[:, which[row]]
            where = EVERY_GATE if used.all() else gates_phrase((np.flatnonzero(used) + 1).tolist())
            sections.append(COMMON_HEADING)
            sentences.append(every_gate_sentence(change.words, times, measure, event, where))
        else:
            sections.append(gate_label(levels, gate, event))
            sentences.append(
                f"{_capital(risk_set(levels, gate))}, {change.words} goes with {times} times the "
                f"{measure} of {event_phrase(levels, gate, event)}."
            )
    equal = "Other covariates are held equal. " if len(design.variables) > 1 else ""
    if spec.sd is not None:
        equal += "Ratios are conditional on the random intercept. "
    caution = f"{equal}These are associations within a risk set, not ratios of probabilities."
    shapes = np.select([shared, moved @ parameters.free == 0], ["common", "trend"], "free")
    if not parameters.trends:  # common slopes that enter at different gates make no smooth curve
        shapes[shapes == "trend"] = "free"
    by_label = {change.label: shape for change, shape in zip(changes, shapes.tolist(), strict=True)}
    return Estimates(
        pd.DataFrame({"term": [changes[k].term for k in which], "gate": gates + 1, **numbers}),
        title=f"{_capital(measure)} ratios for {DOING[event]}",
        heading=f"{_capital(measure)} ratio",
        words={"Contrast": labels},
        after={"In words": sentences},
        confidence=confidence,
        scale="ratio",
        sections=sections,
        legend=(labels, sections),
        notes=[caution, *([variance.note] if variance else [])],
        displayed={name: values[shown] for name, values in numbers.items()},
        gates=np.where(once, NO_GATE, gate_numbers(levels)[gates])[shown],
        curves=term_curves(levels, [changes[k].label for k in which], gates, by_label, "ratio"),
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
    digits = min(2 - math.floor(math.log10(gap)), 12) if 1e-12 < gap < 0.1 else 3
    return f"{ratio:,.0f}" if 99.95 <= ratio < 1e6 else f"{ratio:#.{digits}g}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
