"""Draws resamples under a fit's own design. Most resamples only reweight the rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from crm_nb.core.algebra import Array, Index
from crm_nb.fitting.patterns import patterns
from crm_nb.fitting.problem import Problem
from crm_nb.fitting.sample import Sample

ONE_BY_ONE = 12  # drawing units singly beats a multinomial until a row stands for this many


def draw_resamples(rows: Sample, rng: np.random.Generator) -> tuple[Sample, Iterator[Sample]]:
    """The merged rows, and endless resamples of them.

    Within strata or of clusters, it draws one unit fewer than there are and scales up (Rao and
    Wu). Drawing them all would halve the variance in a design with two clusters to a stratum.
    """
    rows.check_people_known()
    sample, pattern = rows.with_patterns()
    units = sample.units()
    example = units.order[units.starts[:-1]]
    sizes = np.ones(len(example)) if units.copies is None else units.copies[example]
    sampled = np.rint(units.sampled).astype(np.int64)
    rescaled = rows.stratum is not None or rows.cluster is not None or units.fraction.any()
    taken = np.where(sampled > 1, sampled - 1, sampled) if rescaled else sampled
    draw = _drawer(sizes.astype(np.int64), units.stratum[example], sampled, taken, rng)
    lone = sampled[units.stratum[example]] == 1
    scale = (sampled / np.maximum(taken, 1))[units.stratum]
    base = np.ones(len(sample)) if sample.weights is None else sample.weights
    weights = scale * base if rescaled else sample.weights
    pull = np.sqrt(1 - units.fraction)[units.stratum]  # a finite population varies less

    any_lone, finite = lone.any(), units.fraction.any()

    def resamples() -> Iterator[Sample]:
        for number in count():
            drawn = draw()
            if any_lone:  # measured from 0, as in the sandwich: its weight has a variance of 1
                drawn = np.where(lone, 2 * rng.integers(2, size=len(lone)), drawn)
            counts = drawn[units.unit] * (sample.row_counts if units.copies is None else 1.0)
            amounts: dict[str, Any] = {"counts": counts, "weights": weights}
            if finite:
                factor = 1 - pull + pull * scale * counts / sample.row_counts
                amounts = {"counts": sample.counts, "weights": base * factor}
            unmerged = partial(_unmerged, rows, pattern, number, **amounts)
            yield replace(sample, unmerged=unmerged, **amounts)

    return sample, resamples()


def draw_groups(problem: Problem, rng: np.random.Generator) -> Iterator[Problem]:
    """Endless resamples of whole groups. One that is drawn twice has two intercepts."""
    rows, intercept = problem.sample.as_given, problem.settings.intercept
    assert rows.group is not None and intercept is not None
    order, sizes = np.argsort(rows.group, kind="stable"), np.bincount(rows.group)
    groups, begins = np.flatnonzero(sizes), np.cumsum(sizes) - sizes
    while True:
        drawn = rng.choice(groups, len(groups))
        group = np.repeat(np.arange(len(drawn)), sizes[drawn])
        shifts = begins[drawn] - (np.cumsum(sizes[drawn]) - sizes[drawn])
        sample = replace(rows.take(order[np.arange(len(group)) + shifts[group]]), group=group)
        if sample.spells.person is not None:
            person = patterns([group, sample.spells.person], len(sample))[0]
            sample = replace(sample, spells=replace(sample.spells, person=person))
        relabelled = replace(intercept, labels=intercept.labels[drawn])
        settings = replace(problem.settings, intercept=relabelled)
        yield replace(problem, settings=settings, sample=sample.merged())


def _drawer(
    sizes: Index, stratum: Index, sampled: Index, taken: Index, rng: np.random.Generator
) -> Callable[[], Array]:
    """How often each cell of like units is drawn. A stratum's unfitted units are one cell."""
    cells, unfitted = (
        len(sizes),
        sampled - np.bincount(stratum, sizes, len(sampled)).astype(np.int64),
    )
    sizes, stratum = np.append(sizes, unfitted), np.append(stratum, np.arange(len(sampled)))
    order = np.argsort(stratum, kind="stable")
    order = order[sizes[order] > 0]
    if sampled.sum() < ONE_BY_ONE * cells:
        owner = np.repeat(order, sizes[order])
        first, size = (np.repeat(ends, taken) for ends in (np.cumsum(sampled) - sampled, sampled))
        bound = sampled[0] if len(sampled) == 1 else size
        return lambda: np.bincount(
            owner[first + rng.integers(bound, size=len(size))], None, len(sizes)
        )[:cells]
    members = np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)

    def draw() -> Array:
        drawn = np.zeros(len(sizes))
        for inside in members:
            own = stratum[inside[0]]
            drawn[inside] = rng.multinomial(taken[own], sizes[inside] / sampled[own])
        return drawn[:cells]

    return draw


def _unmerged(
    rows: Sample, pattern: Index, seed: int, counts: Array | None, weights: Array | None
) -> Sample:
    """Shares each pattern's draws among its rows, as drawing the rows themselves would have."""
    given = np.bincount(pattern, rows.counts)
    counts = given if counts is None else counts
    by_row = rows.row_counts * (counts / given)[pattern]
    if rows.cluster is None and rows.counts is None and len(rows) > len(given):
        rng = np.random.default_rng([seed, int(counts @ np.arange(len(given)))])
        drawn = np.repeat(np.arange(len(given)), counts.astype(int))
        places = (np.cumsum(given) - given)[drawn] + rng.integers(given[drawn])
        picked = np.argsort(pattern, kind="stable")[places.astype(int)]
        by_row = np.bincount(picked, minlength=len(rows)).astype(float)
    weights = None if weights is None else weights[pattern]
    return replace(rows, counts=by_row, weights=weights, drawn=rows.counts is None)
