"""Turns histograms into accuracy, with points in the vector lanes.

Every sum is taken relative to its largest term, so that none underflows. A term then depends on a
pair of whole numbers, the bin's value and that reference. Few pairs occur, so each is evaluated
once per point and looked up by all participants.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Points, Words
from cogsweep.simcore.bits import ONE
from cogsweep.simcore.elementary import exp, log, sigmoid
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH, Lanes, load, padded, pick, spread, store, where
from cogsweep.simcore.models.checkerboard import histograms
from cogsweep.simcore.models.checkerboard.histograms import Histograms
from cogsweep.simcore.models.checkerboard.stimuli import Recipe
from cogsweep.simcore.similarity import power_gap, relative_similarity
from cogsweep.simcore.workspace import aligned, by_lane

# Keeps a batch of participants in the processor's cache.
_BINS_PER_BATCH = 2**19
_POINTS_TOGETHER = 128


class Terms(NamedTuple):
    """Histograms whose bins point into a list of (value, reference) pairs, held as logarithms."""

    edges: Array
    pair: Array
    counts: Floats
    log_value: Floats
    log_reference: Floats


def fill_accuracy(
    people: Words,
    recipe: Recipe,
    learner: str,
    similarity: str,
    values: Points,
    points: Ints,
    accuracy: Floats,
) -> None:
    """Fill accuracy (participants, all points, item) at the given points."""
    owners = None
    if len(people) != len(accuracy):  # a paired block: each person has a run of the points
        firsts = np.unique(people[points, 1], return_index=True)[1]
        people, owners = people[points[firsts]], np.append(firsts, len(points))
    r, c, p, sigma = (by_lane(values[name][points]) for name in ("r", "c", "p", "sigma"))
    ones, tests = np.ones(len(r)), recipe.test_per_type
    log_steps = math.log(2 * recipe.train_per_type) if learner == "prototype" else 0.0
    is_summed = similarity == "tile_sum" or learner == "exemplar"
    if similarity == "tile_sum":
        # Each tile adds exp(-(difference / sigma)^r), which is a similarity with c = 1, p = r.
        shape = -log_steps - np.log(sigma), ones, r
    else:
        # For exemplars, boards that differ in h tiles are h^(1/r) apart.
        shape = (0 * ones, c, p / r) if is_summed else (r, p, c)
    batch = max(1, _BINS_PER_BATCH // histograms.most_bins(recipe))
    for start in range(0, len(people), batch):
        some, out = people[start : start + batch], accuracy[start : start + batch]
        counted = histograms.empty_histograms(recipe, len(some))
        if learner == "exemplar":
            histograms.count_distances(some, recipe, counted)
            counted = histograms.by_tile(counted, recipe) if similarity == "tile_sum" else counted
        else:
            histograms.count_tile_differences(some, recipe, counted)

        if owners is not None:
            runs = owners[start : start + batch + 1]
            _one_by_one(counted, runs, is_summed, log_steps, shape, tests, points, accuracy)
        elif is_summed:
            _summed_similarity(_terms(counted, True), *shape, tests, points, out)
        else:
            metrics, metric_of = np.unique(r + 1j * p, return_inverse=True)
            r_each, p_each = by_lane(metrics.real), by_lane(metrics.imag)
            by_metric = np.argsort(metric_of[: len(points)], kind="stable")
            ordered = points[by_metric], by_lane(metric_of[by_metric]), by_lane(c[by_metric])
            _distance_to_means(
                _terms(counted, False), log_steps, r_each, p_each, tests, *ordered, out
            )


@jit
def _one_by_one(
    counted: Histograms,
    runs: Ints,
    is_summed: bool,
    log_steps: float,
    shape: tuple[Floats, Floats, Floats],
    tests: int,
    points: Ints,
    out: Floats,
) -> None:
    """With values of their own, people share no terms, and each takes a turn in the lanes."""
    each = (len(counted.edges) - 1) // (len(runs) - 1)
    for who in range(len(runs) - 1):
        edges = counted.edges[who * each : (who + 1) * each + 1]
        own = points[runs[who] : runs[who + 1]]
        values, counts = counted.values[edges[0] : edges[-1]], counted.counts[edges[0] : edges[-1]]
        edges = edges - edges[0]
        pairs = _number_pairs(edges, values, is_summed)
        logs = np.ones((2, padded(pairs.shape[1])))
        logs[:, : pairs.shape[1]] = pairs
        for row, first in np.ndindex(2, logs.shape[1] // WIDTH):
            x = load(logs, (row, first * WIDTH))
            store(logs, (row, first * WIDTH), where(x > 0.0, log(x), -math.inf))
        terms = Terms(edges, values, counts, logs[0, : pairs.shape[1]], logs[1, : pairs.shape[1]])
        a, b, c = shape[0][runs[who] :], shape[1][runs[who] :], shape[2][runs[who] :]
        if is_summed:
            _summed_similarity(terms, a, b, c, tests, own, out)
        else:
            metric_of = np.minimum(np.arange(len(own) + WIDTH - 1), len(own) - 1)
            _distance_to_means(terms, log_steps, a, b, tests, own, metric_of, c, out)


def _terms(counted: Histograms, from_nearest: bool) -> Terms:
    """Number the pairs. The reference is a test item's lowest value, or a histogram's highest."""
    pairs = _number_pairs(counted.edges, counted.values, from_nearest)
    with np.errstate(divide="ignore"):
        return Terms(*counted, *np.log(pairs))


@jit
def _number_pairs(edges: Array, values: Array, from_nearest: bool) -> Floats:
    """Replace each bin's value by the number of its pair, and return the pairs as two rows."""
    bins, top = edges[-1], 0
    for place in range(bins):
        top = max(top, values[place])
    rank, distinct = np.zeros(top + 1, np.uint32), 0
    for place in range(bins):
        rank[values[place]] = 1
    for value in range(top + 1):
        rank[value], distinct = distinct, distinct + rank[value]

    number = np.full((distinct, distinct), -1, np.int32)
    pairs, found = np.empty((2, min(bins, distinct**2))), 0
    together = 2 if from_nearest else 1
    for histogram in range(0, len(edges) - 1, together):
        places = range(edges[histogram], edges[histogram + together])
        reference = values[edges[histogram]]
        for place in places:
            value = values[place]
            reference = min(reference, value) if from_nearest else max(reference, value)
        for place in places:
            pair = rank[reference], rank[values[place]]
            if number[pair] < 0:
                pairs[0, found], pairs[1, found], number[pair] = values[place], reference, found
                found += 1
            values[place] = number[pair]
    return pairs[:, :found]


@inline
def _sum(terms: Terms, table: Floats, histogram: Any) -> Lanes:
    summed, at = spread(0.0), np.uint64(histogram)
    for place in range(np.uint64(terms.edges[at]), np.uint64(terms.edges[at + ONE])):
        summed += terms.counts[place] * load(table, terms.pair[place])
    return summed


@inline
def _put(means: Floats, points: Ints, first: int, who: int, out: Floats) -> None:
    some, own = points[first : first + WIDTH], out[who]
    for lane in range(np.uint64(len(some))):
        point = np.uint64(some[lane])
        own[point, 0], own[point, 1], own[point, 2] = means[0, lane], means[1, lane], means[2, lane]


@jit
def _summed_similarity(
    terms: Terms, log_unit: Floats, c: Floats, p: Floats, tests: int, points: Ints, out: Floats
) -> None:
    """A category's strength is the sum over its bins of count × exp(-c (unit × value)^p)."""
    together = min(padded(len(points)), _POINTS_TOGETHER)
    tables, means = aligned((together // WIDTH, len(terms.log_value), WIDTH)), aligned((3, WIDTH))
    for start in range(0, len(points), together):
        firsts = range(start, min(len(points), start + together), WIDTH)
        for vector, first in enumerate(firsts):
            unit, c_here, p_here = load(log_unit, first), load(c, first), load(p, first)
            for pair in range(tables.shape[1]):
                distance, nearest = unit + terms.log_value[pair], unit + terms.log_reference[pair]
                store(
                    tables, (vector, pair), relative_similarity(distance, nearest, c_here, p_here)
                )
        for who in range(len(out)):
            for vector, first in enumerate(firsts):
                table, histogram = tables[vector], np.uint64(who * (4 + 8 * tests))
                for item in range(3):
                    count, right = 2 * tests if item else 2, spread(0.0)
                    for _ in range(count):
                        own, other = (
                            _sum(terms, table, histogram),
                            _sum(terms, table, histogram + ONE),
                        )
                        right += own / (own + other)
                        histogram += ONE + ONE
                    store(means, item, right / count)
                _put(means, points, first, who, out)


@jit
def _distance_to_means(
    terms: Terms,
    log_steps: float,
    r: Floats,
    p: Floats,
    tests: int,
    points: Ints,
    metric_of: Ints,
    c: Floats,
    out: Floats,
) -> None:
    """The prototype learner. Each metric (r, p) is computed once, for all its values of c.

    Points come in order of `metric_of`, their place in `r` and `p`.
    """
    table, means = aligned((len(terms.log_value), WIDTH)), aligned((3, WIDTH))
    gaps = aligned((2 + 4 * tests, WIDTH))
    start = 0
    for metric in range(0, metric_of[-1] + 1, WIDTH):
        r_here, p_here = load(r, metric), load(p, metric)
        for pair in range(len(table)):
            log_ratio = terms.log_value[pair] - terms.log_reference[pair]
            store(table, pair, exp(r_here * (log_ratio if log_ratio < 0 else 0.0)))
        stop = start
        while stop < len(points) and metric_of[stop] < metric + WIDTH:
            stop += 1
        for who in range(len(out)):
            for test in range(len(gaps)):
                histogram = 2 * (who * len(gaps) + test)
                own = _log_distance(terms, table, histogram, r_here) - log_steps
                other = _log_distance(terms, table, histogram + 1, r_here) - log_steps
                store(gaps, test, power_gap(other, own, p_here))
            for first in range(start, stop, WIDTH):
                test = 0
                for item in range(3):
                    count, right = 2 * tests if item else 2, spread(0.0)
                    for _ in range(count):
                        gap = pick(load(gaps, test), load(metric_of, first))
                        right += sigmoid(load(c, first) * gap)  # the choice rule, for two
                        test += 1
                    store(means, item, right / count)
                _put(means, points[:stop], first, who, out)
        start = stop


@inline
def _log_distance(terms: Terms, table: Floats, histogram: int, r: Lanes) -> Lanes:
    log_largest: float = terms.log_reference[terms.pair[terms.edges[histogram]]]
    return log_largest + log(_sum(terms, table, histogram)) / r
