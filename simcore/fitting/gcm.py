"""Fits `gcm`, by Fisher's scoring.

u_J = ln bias_J + gamma ln sum_j m_j exp(-c A^(p/r))        A = sum_k w_k |gap_k|^r
"""

import math

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.elementary import SMALLEST, exp, log
from cogsweep.simcore.fitting.choices import add_stimulus
from cogsweep.simcore.fitting.likelihood import LEAST_LOG, ROUGH, Likelihood, Summit
from cogsweep.simcore.fitting.newton import advance
from cogsweep.simcore.fitting.state import (
    FIXED,
    TILE,
    WIDE,
    Climbs,
    Layout,
    Problems,
    Search,
    Trial,
)
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import Lanes, load, maximum, minimum, spread, sqrt, store, where

# Parameters, and slots: ln c, r, p, gamma, each weight, and then ln bias.
_C, _R, _P, _GAMMA, _WEIGHTS = range(5)
_EXPONENTS = 0.05, 50.0
_MOST_LOG_C = 200.0
# If p < r, the slope by a weight is infinite where A is 0. It is taken at this A instead.
_LEAST_SUM = 1e-24


@jit_in_place
def _kernel(problems: Problems, layout: Layout, climbs: Climbs, trial: Trial, s: Search) -> None:
    r, p = problems.low[0, _R], problems.low[0, _P]
    are_held = layout.place[0, _R] == FIXED and layout.place[0, _P] == FIXED
    is_quick = are_held and (r == 1 or r == 2) and (p == 1 or p == 2)
    while advance(problems, layout, climbs, trial, s):
        for row in range(len(trial.counts)):
            for j in range(len(trial.terms.strength)):
                _fill_terms(row, j, is_quick, r, p, trial)
            add_stimulus(row, layout, climbs, trial)


@inline
def _fill_terms(row: int, j: int, is_quick: bool, r: float, p: float, trial: Trial) -> None:
    """Similarities are relative to that of the nearest item so far, so that none underflows.

    The slope of ln sum is the mean of each item's -c d(A^(p/r)), weighted by its similarity.
    """
    slope, by_item = trial.terms.slope[j], trial.terms.by_item
    features, c = trial.features.shape[1], exp(load(trial.values, _C))
    nearest, summed, distances = spread(math.inf), spread(0.0), spread(0.0)
    for slot in range(len(slope)):
        store(slope, slot, spread(0.0))
    powers, factors, items = by_item[0], by_item[1], trial.memory.shape[2]
    for first in range(0, items, TILE):
        count, before = min(TILE, items - first), nearest
        for at in range(count):
            if is_quick:
                power, factor = _quick_power(row, j, first + at, r, p, trial)
            else:
                power, factor = _any_power(row, j, first + at, at, trial)
            store(powers, at, power)
            store(factors, at, factor)
            nearest = minimum(nearest, power)
        kept = exp(-c * minimum(before - nearest, 1e200)) if first else spread(0.0)
        summed, distances = summed * kept, distances * kept
        strengths = trial.memory[j, features, first:]
        for at in range(count):
            weight = exp(c * (nearest - load(powers, at))) * load(strengths, at)
            summed, distances = summed + weight, distances + weight * load(powers, at)
            store(factors, at, load(factors, at) * weight)
        for slot in range(_WEIGHTS if is_quick else _R, _WEIGHTS + features):
            change = load(slope, slot) * kept
            if is_quick:  # a gap costs less to find again than to store
                test = load(trial.features, (row, slot - _WEIGHTS))
                stored = trial.memory[j, slot - _WEIGHTS, first:]
                for at in range(count):
                    change += load(factors, at) * _raised(test - load(stored, at), r)
            else:
                for at in range(count):
                    change += load(factors, at) * load(by_item, (2 + slot, at))
            store(slope, slot, change)
    summed, gamma = maximum(summed, SMALLEST), load(trial.values, _GAMMA)
    log_sum, scale = log(summed) - c * nearest, -c * gamma / summed
    store(slope, _C, distances)
    for slot in range(_WEIGHTS + features):
        store(slope, slot, scale * load(slope, slot))
    store(slope, _GAMMA, log_sum)
    store(slope, _WEIGHTS + features, spread(1.0))
    store(trial.terms.strength, j, load(trial.values, _WEIGHTS + features + j) + gamma * log_sum)


@inline
def _raised(gap: Lanes, r: float) -> Lanes:
    return gap * gap if r == 2 else abs(gap)


@inline
def _quick_power(row: int, j: int, item: int, r: float, p: float, t: Trial) -> tuple[Lanes, Lanes]:
    """A^(p/r) and its slope by A, for r and p of 1 or 2."""
    summed = spread(0.0)
    for k in range(t.features.shape[1]):
        gap = load(t.features, (row, k)) - load(t.memory, (j, k, item))
        summed += load(t.values, _WEIGHTS + k) * _raised(gap, r)
    if p == r:
        return summed, spread(1.0)
    if p > r:
        return summed * summed, 2.0 * summed
    root = sqrt(summed)
    return root, 0.5 / maximum(root, math.sqrt(_LEAST_SUM))


@inline
def _any_power(row: int, j: int, item: int, at: int, t: Trial) -> tuple[Lanes, Lanes]:
    """A^(p/r) for any r and p, and the factor that turns what it puts in `by_item` into slopes.

    Gaps are in units of the widest, so that no power overflows.
    """
    changes, logs, features = t.terms.by_item[2:], t.terms.spare[0], t.features.shape[1]
    r, p, widest = load(t.values, _R), load(t.values, _P), spread(-math.inf)
    for k in range(features):
        gap = abs(load(t.features, (row, k)) - load(t.memory, (j, k, item)))
        store(logs, k, where(gap > SMALLEST, log(gap), -1e100))
        widest = maximum(widest, load(logs, k))
    summed, by_r = spread(0.0), spread(0.0)
    for k in range(features):
        term = exp(r * (load(logs, k) - widest))
        store(changes, (_WEIGHTS + k, at), term)
        summed += load(t.values, _WEIGHTS + k) * term
        by_r += load(t.values, _WEIGHTS + k) * term * (load(logs, k) - widest)
    is_apart = summed > SMALLEST
    summed = where(is_apart, summed, _LEAST_SUM)
    log_sum = log(summed)
    power = minimum(exp(p * (widest + log_sum / r)), 1e100)
    store(changes, (_R, at), by_r - summed * log_sum / r)
    store(changes, (_P, at), summed * (r * widest + log_sum) / p)
    return where(is_apart, power, 0.0), power * p / (r * maximum(summed, _LEAST_SUM))


class Context(Likelihood):
    usually_fixed = ("r", "p", "gamma")
    has_memory = True
    rough = ROUGH._replace(tolerance=3e-3)
    kernel = staticmethod(_kernel)

    def arrange(self) -> tuple[list[str], list[list[str]]]:
        weights = [f"w_{k}" for k in self.request.features]
        common = ["c", "r", "p", "gamma", *weights]
        biases = [f"bias_{j}" for j in self.request.responses]
        # Only if all of these are free can they absorb a change of a feature's unit.
        self.is_scaled = not any(map(self.is_constrained, ["c", *weights]))
        self.weights = slice(_WEIGHTS, len(common))
        self.biases = slice(len(common), None)
        return [*common, *biases], [[*common, bias] for bias in biases]

    def shared_sets(self) -> tuple[tuple[str, tuple[str, ...]], tuple[str, tuple[str, ...]]]:
        return ("w", tuple(self.request.features)), ("bias", tuple(self.request.responses))

    def range_of(self, name: str) -> tuple[float, float]:
        return _EXPONENTS if name in ("r", "p") else super().range_of(name)

    def standard(self, centre: Floats, unit: Floats) -> tuple[Floats, Floats]:
        return np.zeros_like(centre), unit if self.is_scaled else np.ones_like(unit)

    def remembered(self, memory: Floats) -> Floats:
        if self.request.fixed.get("learner") != "prototype":
            return memory
        strength = memory[..., -1:].sum(axis=2, keepdims=True)
        means = (memory * memory[..., -1:]).sum(axis=2, keepdims=True) / strength.clip(SMALLEST)
        means[..., -1:] = strength > 0
        return np.asarray(means)

    def inward(self, values: Floats, centre: Floats, unit: Floats) -> Floats:
        inner = values.copy()
        inner[_C] = np.log(values[_C]).clip(LEAST_LOG, _MOST_LOG_C)
        inner[self.biases] = np.log(values[self.biases]).clip(LEAST_LOG)
        return np.tile(inner, (len(unit), 1))

    def outward(self, values: Floats, problems: Problems) -> Floats:
        values = values.copy()
        if self.is_scaled:
            r, p = values[:, [_R]], values[:, [_P]]
            logs = np.log(values[:, self.weights].clip(0)) - r * np.log(problems.unit)
            whole = np.logaddexp.reduce(logs, axis=1, keepdims=True)
            values[:, self.weights] = np.exp(logs - whole)
            values[:, [_C]] += whole * p / r
        values[:, _C] = np.exp(values[:, _C])
        values[:, self.biases] = np.exp(values[:, self.biases])
        return values

    def scattered(self, problems: Problems, count: int) -> Floats:
        random = np.tile(self.normals(count, len(self.names)), (len(problems.low), 1, 1))
        values = np.exp(0.3 * random)
        values[..., _R] *= 1.5
        values = values.clip(problems.low[:, None], problems.high[:, None])
        spread = np.sqrt(problems.features.var(axis=1).mean(axis=1, keepdims=True))
        values[..., _C] = 0.3 * random[..., _C] - values[..., _P] * np.log(spread + (spread == 0))
        values[..., self.weights] = np.exp(random[..., self.weights] - 4)
        values[..., self.biases] = 0.1 * random[..., self.biases] - 2
        return values

    def search(self, problems: Problems) -> Summit:
        starts = self.scattered(problems, 6 if problems.counts.shape[1] >= WIDE else 16)
        starts[..., _C] += np.linspace(-1, 2.5, starts.shape[1])
        return self.best_of(problems, starts)

    def crossing(self, values: Floats, problems: Problems) -> tuple[Floats, Floats]:
        """By halving the gap between two stimuli, if the odds pass evens in no other gap."""

        def log_odds(at: Floats) -> Floats:
            probes = problems._replace(
                features=at[..., None].copy(), counts=np.zeros((*at.shape, 2))
            )
            logs = np.log(self.evaluate(probes, values).probability)
            return np.asarray(logs[..., 1] - logs[..., 0])

        x = np.sort(problems.features[..., 0], axis=1)
        is_second, rows = log_odds(x) > 0, np.arange(len(x))[:, None]
        changes = is_second != np.hstack([is_second[:, 1:], is_second[:, -1:]])
        before = changes.argmax(axis=1)[:, None]
        low, high = x[rows, before], x[rows, np.minimum(before + 1, x.shape[1] - 1)]
        step = 1e-6 * (high - low)
        for _ in range(50):
            middle = (low + high) / 2
            is_before = (log_odds(middle) > 0) == is_second[rows, before]
            low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
        slope = (log_odds(low + step) - log_odds(low - step)) / (2 * step)
        is_single = changes.sum(axis=1) == 1
        return np.where(is_single, low[:, 0], np.nan), np.where(is_single, slope[:, 0], np.nan)
