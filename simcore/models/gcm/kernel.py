"""Sums similarities and chooses, with points in the vector lanes (see `packing`).

Similarities are first summed as they are, using each pair of stored items once. Where a category's
sum has underflowed, that test item is done again in logarithms.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.choice import choose_rows, share_rows
from cogsweep.simcore.choosing.linear import HUGE
from cogsweep.simcore.elementary import LARGEST, exp2_falling, log
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import (
    WIDTH,
    Lanes,
    load,
    maximum,
    minimum,
    spread,
    store,
    true_lanes,
    where,
)
from cogsweep.simcore.models.gcm import distances
from cogsweep.simcore.models.gcm.distances import Metric, log_or_minus_infinity
from cogsweep.simcore.models.gcm.memory import Memory
from cogsweep.simcore.models.gcm.packing import Runs, Settings, at, pack
from cogsweep.simcore.similarity import power_gap, relative_similarity
from cogsweep.simcore.workspace import aligned

# Terms that underflow cannot matter to a sum above this.
_SAFE_SUM = 1e-250


class Work(NamedTuple):
    """Depth counts along a lane's run of points. The last axis of each array is the lane."""

    metric: Metric
    point: Ints  # (depth,)
    c: Floats  # (depth,)
    gamma: Floats  # (depth,)
    bias: Floats  # (depth, responses)
    powers: Floats  # (stored items,)
    logs: Floats  # (stored items,)
    sums: Floats  # (twins and one more test, responses, depth)
    finished: Floats  # (depth, stimuli × responses)
    quick: Floats  # (responses,)
    exact: Floats  # (responses,)
    nearest: Floats  # (responses,)


def fill_probabilities(memory: Memory, settings: Settings, points: Ints, out: Floats) -> None:
    """Fill `out` (all points, stimuli, responses) at the given points."""

    def rows(*shape: int) -> Floats:
        return np.asarray(aligned((*shape, WIDTH)))

    runs = pack(settings, points)
    deepest = runs.length.max()
    (items, features), responses = memory.stored.shape, out.shape[2]
    work = Work(
        Metric(rows(features), rows(features), rows(), rows(), rows(features), rows(features)),
        np.empty((deepest, WIDTH), np.int64),
        rows(deepest),
        rows(deepest),
        rows(deepest, responses),
        rows(items),
        rows(items),
        rows(memory.twins + 1, responses, deepest),
        rows(deepest, out[0].size),
        *rows(3, responses),
    )
    _fill(memory, settings, points, runs, work, out, out.reshape(len(out), -1))


@jit_in_place
def _fill(
    memory: Memory, s: Settings, points: Ints, runs: Runs, work: Work, out: Floats, flat: Floats
) -> None:
    """`flat` is `out` with a row for each point."""
    first = 0
    while first < len(runs.start):
        lanes, deepest = _count_alike(runs, first), runs.length[first]
        # Too few runs would leave most lanes idle, so each has the lanes for its test items. Both
        # ways add the same terms in the same order.
        is_alone = 2 * lanes < min(WIDTH, len(memory.tests))
        lanes, tests, twins = (1, WIDTH, 0) if is_alone else (lanes, 1, memory.twins)
        _take_runs(s, points, runs, first, lanes, work)
        first += lanes
        for twin in range(twins):
            _clear(work.sums, twin, deepest)
        for test in range(0, len(memory.tests), tests):
            _take_tests(memory, test, is_alone, work)
            summed, has_logs = _sum_similarities(memory, test, test < twins, deepest, work), False
            for depth in range(deepest):
                is_safe = _choose_quickly(summed, depth, work)
                if true_lanes(~is_safe):
                    if not has_logs:
                        distances.fill_logs(memory, 0, work.metric, work.logs)
                    has_logs = True
                    _choose_in_logs(memory, depth, is_safe, work)
                if is_alone:
                    _write_tests(memory, test, work.point[depth, 0], work, out)
                    continue
                for response in range(out.shape[2]):
                    cell = depth, memory.row_of_test[test] * out.shape[2] + response
                    store(work.finished, cell, load(work.quick, response))
        if not is_alone:
            _write_points(lanes, deepest, work, flat)


@inline
def _write_tests(memory: Memory, first: int, point: int, work: Work, out: Floats) -> None:
    for lane in range(min(WIDTH, len(memory.tests) - first)):
        for response in range(out.shape[2]):
            out[point, memory.row_of_test[first + lane], response] = work.quick[response, lane]


@inline
def _write_points(lanes: int, deepest: int, work: Work, flat: Floats) -> None:
    """A whole point at a time, as memory is written fastest in order."""
    for depth in range(np.uint64(deepest)):
        for lane in range(np.uint64(lanes)):
            point = np.uint64(work.point[depth, lane])
            for cell in range(np.uint64(flat.shape[1])):
                flat[point, cell] = work.finished[depth, cell, lane]


@inline
def _count_alike(runs: Runs, first: int) -> int:
    """How many runs from `first` on can share a vector."""
    count, most = 1, min(WIDTH, len(runs.start) - first)
    while count < most and runs.path[first + count] == runs.path[first]:
        count += 1
    return count


@inline
def _take_tests(memory: Memory, first: int, differ: bool, work: Work) -> None:
    if differ:
        for lane in range(WIDTH):
            test = min(first + lane, len(memory.tests) - 1)
            for k in range(memory.tests.shape[1]):
                work.metric.test[k, lane] = memory.tests[test, k]
    else:
        for k in range(memory.tests.shape[1]):
            store(work.metric.test, k, spread(memory.tests[first, k]))


@inline
def _take_runs(s: Settings, points: Ints, runs: Runs, first: int, lanes: int, work: Work) -> None:
    """Spare lanes and depths repeat a point, which then writes the same result again."""
    for lane in range(WIDTH):
        run = first + min(lane, lanes - 1)
        point = points[runs.start[run]]
        work.metric.r[lane], work.metric.p[lane] = s.r[at(s.r, point)], s.p[at(s.p, point)]
        for k in range(len(s.weights)):
            work.metric.weights[k, lane] = s.weights[k, at(s.weights, point)]
        for depth in range(runs.length[first]):
            point = points[runs.start[run] + min(depth, runs.length[run] - 1)]
            work.point[depth, lane] = point
            work.c[depth, lane] = s.c[at(s.c, point)]
            work.gamma[depth, lane] = s.gamma[at(s.gamma, point)]
            for response in range(len(s.bias)):
                work.bias[depth, response, lane] = s.bias[response, at(s.bias, point)]


@inline
def _clear(sums: Floats, row: int, deepest: int) -> None:
    for response in range(sums.shape[1]):
        for depth in range(deepest):
            store(sums, (row, response, depth), spread(0.0))


@inline
def _sum_similarities(memory: Memory, test: int, is_twin: bool, deepest: int, work: Work) -> int:
    """Returns the test's row of `work.sums`. A twin's row already holds the twins before it."""
    row, first = (test, test + 1) if is_twin else (len(work.sums) - 1, 0)
    own, own_strength = (memory.category[test], memory.strength[test]) if is_twin else (0, 0.0)
    if not is_twin:
        _clear(work.sums, row, deepest)
    for depth in range(deepest):
        _add(work.sums, (row, own, depth), own_strength, spread(1.0))
    distances.fill_powers(memory, first, work.metric, work.powers)
    for item in range(np.uint64(first), np.uint64(len(memory.stored))):
        falls = maximum(load(work.powers, item) * (-1 / math.log(2)), -LARGEST)
        category, strength = memory.category[item], memory.strength[item]
        for depth in range(deepest):
            similarity = exp2_falling(load(work.c, depth) * falls)
            _add(work.sums, (row, category, depth), strength, similarity)
            if is_twin:
                _add(work.sums, (item, own, depth), own_strength, similarity)
    return row


@inline
def _add(sums: Floats, cell: tuple[Any, Any, Any], strength: float, similarity: Lanes) -> None:
    store(sums, cell, load(sums, cell) + strength * similarity)


@inline
def _choose_quickly(row: int, depth: int, work: Work) -> Lanes:
    """Fill `work.quick` with probabilities, and say in which lanes they can be trusted."""
    least = spread(math.inf)
    for response in range(len(work.quick)):
        summed = load(work.sums, (row, response, depth))
        least, bias = minimum(least, summed), load(work.bias, (depth, response))
        if work.gamma[depth, 0] == 1:
            store(work.quick, response, bias * summed)
        else:
            store(
                work.quick,
                response,
                log_or_minus_infinity(bias) + load(work.gamma, depth) * log(summed),
            )
    if work.gamma[depth, 0] == 1:
        share_rows(work.quick)
    else:
        choose_rows(work.quick)
    return least > _SAFE_SUM


@inline
def _choose_in_logs(memory: Memory, depth: int, is_safe: Lanes, work: Work) -> None:
    """Redo the unsafe lanes, with each category's sum relative to its nearest item."""
    c, p, overall = load(work.c, depth), load(work.metric.p, 0), spread(math.inf)
    for response in range(len(work.exact)):
        nearest = spread(math.inf)
        for item in range(memory.starts[response], memory.starts[response + 1]):
            nearest = minimum(nearest, load(work.logs, item))
        store(work.nearest, response, nearest)
        overall = minimum(overall, nearest)
    for response in range(len(work.exact)):
        nearest, summed = load(work.nearest, response), spread(0.0)
        for item in range(memory.starts[response], memory.starts[response + 1]):
            summed += memory.strength[item] * relative_similarity(
                load(work.logs, item), nearest, c, p
            )
        log_sum = log(summed) - minimum(c * power_gap(nearest, overall, p), HUGE)
        log_bias = log_or_minus_infinity(load(work.bias, (depth, response)))
        store(work.exact, response, log_bias + load(work.gamma, depth) * log_sum)
    choose_rows(work.exact)
    for response in range(len(work.exact)):
        store(
            work.quick,
            response,
            where(is_safe, load(work.quick, response), load(work.exact, response)),
        )
