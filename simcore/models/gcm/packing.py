"""Deals points into vector lanes, so that neighbours with one metric share their distances.

A lane holds a run of consecutive points with the same weights, r and p. The runs in one vector take
the same path through the kernel, so a point's arithmetic never depends on its neighbours.
"""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH

DEEPEST = 16
GENERAL = 0


class Settings(NamedTuple):
    """The last axis of each is the point, or has one value for all points: index it with `at`."""

    weights: Floats
    r: Floats
    p: Floats
    c: Floats
    gamma: Floats
    bias: Floats


class Runs(NamedTuple):
    start: Ints  # a place in the list of points
    length: Ints
    path: Array


def pack(settings: Settings, points: Ints) -> Runs:
    """The runs, by path and then longest first."""
    runs = _find_runs(settings, points, min(DEEPEST, -(-len(points) // WIDTH)))
    order = np.argsort(runs.path * np.int16(DEEPEST) - runs.length.astype(np.int16), kind="stable")
    return Runs(*(values[order] for values in runs))


@inline
def at(values: Floats, point: int) -> np.uint64:
    return np.uint64(min(point, values.shape[-1] - 1))


@inline
def quick_exponent(value: float) -> int:
    """1 or 2, which need no `pow`; or GENERAL."""
    return 1 if value == 1 else 2 if value == 2 else GENERAL


@jit
def _find_runs(s: Settings, points: Ints, longest: int) -> Runs:
    start, length = np.empty(len(points), np.int64), np.zeros(len(points), np.int64)
    paths, run, before = np.empty(len(points), np.int16), -1, 0
    for place in range(len(points)):
        point = points[place]
        r, p, gamma = s.r[at(s.r, point)], s.p[at(s.p, point)], s.gamma[at(s.gamma, point)]
        path = 6 * quick_exponent(r) + 2 * quick_exponent(p) + (gamma == 1)
        joins = run >= 0 and length[run] < longest and path == paths[run]
        joins = joins and r == s.r[at(s.r, before)] and p == s.p[at(s.p, before)]
        for k in range(len(s.weights) if joins else 0):
            joins &= s.weights[k, at(s.weights, point)] == s.weights[k, at(s.weights, before)]
        if not joins:
            run += 1
            start[run], paths[run] = place, path
        length[run], before = length[run] + 1, point
    return Runs(start[: run + 1], length[: run + 1], paths[: run + 1])
