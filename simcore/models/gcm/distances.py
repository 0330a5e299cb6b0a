"""Weighted Minkowski distances with a metric and a test item in each vector lane."""

import math
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.elementary import LARGEST, SMALLEST, exp, log
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, load, maximum, minimum, spread, sqrt, store, where
from cogsweep.simcore.models.gcm.memory import Memory
from cogsweep.simcore.models.gcm.packing import GENERAL, quick_exponent


class Metric(NamedTuple):
    """The last axis of each is the lane."""

    test: Floats  # a row per feature
    weights: Floats
    r: Floats
    p: Floats
    log_weights: Floats
    terms: Floats  # scratch, a row per feature


@inline
def log_or_minus_infinity(x: Lanes) -> Lanes:
    return where(x >= SMALLEST, log(x), -math.inf)


@inline
def fill_powers(memory: Memory, first: int, metric: Metric, out: Floats) -> None:
    """d^p to each stored item from `first` on."""
    r, p = quick_exponent(metric.r[0]) * memory.is_plain, quick_exponent(metric.p[0])
    if r == GENERAL:
        fill_logs(memory, first, metric, out)
        for item in range(first, len(memory.stored)):
            store(out, item, minimum(exp(load(metric.p, 0) * load(out, item)), LARGEST))
        return
    for item in range(np.uint64(first), np.uint64(len(memory.stored))):
        summed = spread(0.0)
        for k in range(np.uint64(memory.stored.shape[1])):
            gap = load(metric.test, k) - memory.stored[item, k]
            summed += load(metric.weights, k) * (gap * gap if r == 2 else abs(gap))
        if p == GENERAL:
            power = load(metric.p, 0) / r * log_or_minus_infinity(summed)
            summed = minimum(exp(power), LARGEST)
        elif p != r:
            summed = sqrt(summed) if p < r else summed * summed
        store(out, item, summed)


@inline
def fill_logs(memory: Memory, first: int, metric: Metric, out: Floats) -> None:
    """ln d to each stored item from `first` on, for any r and any finite features."""
    r, features = load(metric.r, 0), memory.stored.shape[1]
    for k in range(features):
        store(metric.log_weights, k, log_or_minus_infinity(load(metric.weights, k)))
    for item in range(first, len(memory.stored)):
        largest, summed = spread(-math.inf), spread(0.0)
        for k in range(features):
            # Halved, so that the difference cannot overflow.
            half = abs(0.5 * load(metric.test, k) - 0.5 * memory.stored[item, k])
            term = load(metric.log_weights, k) + r * (log_or_minus_infinity(half) + math.log(2))
            store(metric.terms, k, term)
            largest = maximum(largest, term)
        for k in range(features):
            summed += exp(load(metric.terms, k) - largest)
        store(out, item, where(largest > -math.inf, (largest + log(summed)) / r, -math.inf))
