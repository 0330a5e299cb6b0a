"""Reduces each test item to two histograms, one for each category, that serve every point.

For the exemplar learner a histogram counts stored items by their Hamming distance from the test
item. For the prototype learner it counts tiles by their difference from the category's mean, in
steps of 1 / (2 train_per_type).

Histograms are ordered by participant; test item (the two prototypes, the close items, the far
items); and category (the item's own, then the other).
"""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Words
from cogsweep.simcore.bits import ONE, count_ones, lowest_one
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH, load, spread, store
from cogsweep.simcore.models.checkerboard.stimuli import (
    CLOSE,
    FAR,
    Recipe,
    draw_items,
    empty_items,
    pool_size,
)

_LANE_NUMBERS = np.arange(WIDTH, dtype=np.uint64)


class Histograms(NamedTuple):
    """Histogram h has the bins from `edges[h]` up to `edges[h + 1]`. None of them is empty."""

    edges: Array
    values: Array
    counts: Floats


def most_bins(recipe: Recipe) -> int:
    """A bound on the bins of one participant, for either learner."""
    return (4 + 8 * recipe.test_per_type) * min(2 * recipe.train_per_type + 1, recipe.size**2 + 1)


def empty_histograms(recipe: Recipe, participants: int) -> Histograms:
    edges = np.zeros(participants * (4 + 8 * recipe.test_per_type) + 1, np.uint32)
    # While a histogram is being counted, each flip can list a value again.
    bins = participants * most_bins(recipe) + recipe.flips + 1
    return Histograms(edges, np.empty(bins, np.uint32), np.empty(bins))


@inline
def _count(values: Array, tally: Ints, end: int, value: int, times: int) -> int:
    """Tally a value, and list it if it is new. A branch here would often be mispredicted."""
    values[np.uint64(end)] = value
    end += int(tally[np.uint64(value)] == 0)
    tally[np.uint64(value)] += times
    return end


@inline
def _close(out: Histograms, tally: Ints, histogram: int, end: int) -> tuple[int, int]:
    """Move the tally into the listed bins, less any empty ones. Returns the next place to use."""
    kept = np.uint64(out.edges[histogram])
    for place in range(kept, np.uint64(end)):
        value = out.values[place]
        out.values[kept], out.counts[kept] = value, tally[value]
        kept += np.uint64(tally[value] > 0)
        tally[value] = 0
    out.edges[histogram + 1] = kept
    return histogram + 1, np.int64(kept)  # type: ignore[return-value]


@jit
def count_distances(people: Words, recipe: Recipe, out: Histograms) -> None:
    """The exemplar learner's histograms.

    Only items of the same kind flip tiles in the same pool; every other distance is fixed by the
    design. A close item's flips undo differences between the prototypes, and a far item's add to
    them.
    """
    per_type, flips, differing = recipe.train_per_type, recipe.flips, pool_size(recipe, CLOSE)
    training, tests = empty_items(recipe, len(people))
    tally, values = np.zeros(recipe.size**2 + 1, np.int64), out.values
    histogram = end = 0
    for who in range(len(people)):
        lane = np.uint64(draw_items(people, who, recipe, training, tests))
        for side in range(4):
            other = side % 2
            end = _count(values, tally, end, differing - flips if other else flips, per_type)
            end = _count(values, tally, end, differing + flips if other else flips, per_type)
            histogram, end = _close(out, tally, histogram, end)
        for kind in range(2):
            for test in range(tests.shape[1]):
                for other in range(2):
                    base = differing if other else 0
                    sign = -1 if other and kind == CLOSE else 1
                    end = _count(values, tally, end, differing if other else 2 * flips, per_type)
                    first = ((test >= recipe.test_per_type) ^ other) * per_type
                    for item in range(np.uint64(first), np.uint64(first + per_type)):
                        apart = 0
                        for word in range(np.uint64(tests.shape[2])):
                            apart += count_ones(
                                tests[kind, test, word, lane] ^ training[kind, item, word, lane]
                            )
                        end = _count(values, tally, end, base + sign * apart, 1)
                    histogram, end = _close(out, tally, histogram, end)


def by_tile(distances: Histograms, recipe: Recipe) -> Histograms:
    """Recount the exemplar learner's distances as tiles that differ by 0 and by 1."""
    used = slice(distances.edges[-1])
    weighted = distances.values[used] * distances.counts[used]
    unlike = np.add.reduceat(weighted, distances.edges[:-1])
    counts = np.stack([2 * recipe.train_per_type * recipe.size**2 - unlike, unlike], axis=1)
    edges = np.append(0, np.cumsum((counts > 0).sum(axis=1))).astype(np.uint32)
    return Histograms(edges, np.nonzero(counts)[1].astype(np.uint32), counts[counts > 0])


@jit
def count_tile_differences(people: Words, recipe: Recipe, out: Histograms) -> None:
    """The prototype learner's histograms."""
    steps = 2 * recipe.train_per_type
    training, tests = empty_items(recipe, len(people))
    flipped = np.empty((2, 2, 64 * training.shape[2]), np.int64)
    tally, values = np.zeros(steps + 1, np.int64), out.values
    histogram = end = 0
    for who in range(len(people)):
        lane = np.uint64(draw_items(people, who, recipe, training, tests))
        _count_flips(training, lane, flipped)
        of_prototypes = histogram
        for side in range(4):
            stored, other = (side // 2) ^ (side % 2), side % 2
            for kind in range(2):
                for tile in range(pool_size(recipe, kind)):
                    gap = _from_prototype(flipped[kind, stored, tile], steps, kind, other)
                    end = _count(values, tally, end, gap, 1)
            histogram, end = _close(out, tally, histogram, end)
        # A close or far item's histogram is its prototype's, with the flipped tiles moved.
        for kind in range(2):
            for test in range(tests.shape[1]):
                category = test // recipe.test_per_type
                for other in range(2):
                    source = of_prototypes + 2 * category + other
                    for place in range(out.edges[source], out.edges[source + 1]):
                        end = _count(values, tally, end, values[place], int(out.counts[place]))
                    for word in range(tests.shape[2]):
                        bits = tests[kind, test, word, lane]
                        while bits:
                            times = flipped[kind, category ^ other, 64 * word + lowest_one(bits)]
                            gap = _from_prototype(times, steps, kind, other)
                            end = _count(values, tally, end, steps - gap, 1)
                            tally[gap] -= 1
                            bits &= bits - ONE
                    histogram, end = _close(out, tally, histogram, end)


@inline
def _from_prototype(times_flipped: int, steps: int, kind: int, other: int) -> int:
    """How far a tile of a category's mean lies from its own prototype, or from the other one."""
    return times_flipped if kind == FAR or not other else steps - times_flipped


@inline
def _count_flips(training: Words, lane: np.uint64, flipped: Ints) -> None:
    """flipped[kind, category, tile]: how many training items flip that tile."""
    per_type = training.shape[1] // 2
    for kind in range(2):
        for category in range(2):
            for first in range(0, flipped.shape[2], WIDTH):
                shifts, times = load(_LANE_NUMBERS, 0) + first % 64, spread(0)
                for item in range(category * per_type, (category + 1) * per_type):
                    times += (spread(training[kind, item, first // 64, lane]) >> shifts) & ONE
                store(flipped.view(np.uint64), (kind, category, first), times)
