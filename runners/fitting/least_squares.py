"""Finds the parameters whose predicted means are nearest to some targets.

Cycles are whole numbers and trials are finite, so the loss is a staircase and has no useful
gradient. A scan or differential evolution searches the whole range, whole numbers are enumerated,
and Nelder and Mead's simplex finishes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import differential_evolution, minimize

from cogsweep.runners.fitting.space import Axis
from cogsweep.simcore.arrays import Flags, Floats, Ints
from cogsweep.simcore.fitting.diagnosis import Status

_MOST_ENUMERATED = 2000
_SEARCHES = 3
_FEWEST_STEPS = 40
# Twice the gap in log-likelihood that a 95% test allows.
_AS_GOOD = 3.84
# The loss where the model gives no mean. Squares of it are still finite.
_HOPELESS = 1e100
# Lengths along an axis, as `Axis.length` measures them.
_ELSEWHERE, _SIMPLEX, _GATHERED, _NUDGE = 0.4, 0.1, 0.1, 0.03
_ROUGH_PRECISION, _PRECISION = 1e-4, 1e-7


class Solution(NamedTuple):
    position: Floats
    squares: float
    has_converged: bool


@dataclass(frozen=True)
class Problem:
    """`predict` takes (points, axes) of numbers, and gives (points, all the model's conditions)."""

    axes: Sequence[Axis]
    predict: Callable[[Floats], Floats]
    conditions: Ints
    targets: Floats

    @property
    def _is_whole(self) -> Flags:
        return np.array([axis.is_whole for axis in self.axes], bool)

    @property
    def _lengths(self) -> Floats:
        return np.array([axis.length for axis in self.axes])

    def numbers(self, positions: Floats) -> Floats:
        """(points, axes)"""
        numbers = [axis.number(x) for axis, x in zip(self.axes, positions.T, strict=True)]
        return np.array(numbers).reshape(len(self.axes), len(positions)).T

    def predicted(self, positions: Floats) -> Floats:
        return self.predict(self.numbers(positions))[:, self.conditions]

    def squares(self, positions: Floats) -> Floats:
        summed = ((self.predicted(positions) - self.targets) ** 2).sum(axis=1)
        return np.asarray(np.fmin(summed, _HOPELESS))

    def solve(self, seed: int) -> list[Solution]:
        """What each search reached, the best first."""
        default = np.array([axis.default for axis in self.axes])
        if self._is_whole.all() and self._combinations() <= _MOST_ENUMERATED:
            return [self.refine(default)]
        if len(self.axes) == 1:  # every group asks about these same points
            steps = math.ceil(max(self._lengths[0] / _GATHERED, _FEWEST_STEPS))
            first, starts = np.append(default, np.linspace(0, 1, steps + 1))[:, None], []
        else:
            random = np.random.default_rng(seed)
            first = self._first_generation(default, random)
            starts = [self._evolve(first, random)]
        # Starts from elsewhere show whether another valley is as deep.
        for start in first[np.argsort(self.squares(first), kind="stable")]:
            if len(starts) < _SEARCHES and all(
                self.distance(start, x) > _ELSEWHERE for x in starts
            ):
                starts.append(start)
        best, *others = sorted(map(self.refine, starts), key=lambda found: found.squares)
        # Two exact fits can be told from one only at full precision.
        near = len(self.targets) * (10 * _ROUGH_PRECISION * np.abs(self.targets).max()) ** 2
        others = [self.refine(x.position, _PRECISION) if x.squares < near else x for x in others]
        return [self.refine(best.position, _PRECISION), *others]

    def distance(self, position: Floats, other: Floats) -> float:
        return float(np.abs((position - other) * self._lengths).max(initial=0))

    def rivals(self, solutions: list[Solution]) -> list[Solution]:
        """Other minima, with a ridge between, that the data cannot tell from the best."""
        best, *others = solutions
        slack = (1e-6 * np.abs(self.targets).max()) ** 2
        as_good = (best.squares + slack) * math.exp(_AS_GOOD / len(self.targets))
        return [
            other
            for other in others
            if other.squares <= as_good
            and self.squares((other.position + best.position)[None] / 2)[0] > as_good
        ]

    def refine(self, start: Floats, precision: float = _ROUGH_PRECISION) -> Solution:
        """The nearest minimum, across all the values of the whole numbers."""
        best = Solution(start, math.inf, False)
        while True:
            options = self._enumerate(best.position)
            leaders = options[np.argsort(self.squares(options), kind="stable")[:3]]
            found = min((self._polish(x, precision) for x in leaders), key=lambda x: x.squares)
            is_new = (found.position != best.position)[self._is_whole].any()
            if found.squares >= best.squares:
                return best
            if not is_new:
                return found
            best = found

    def diagnose(self, solution: Solution) -> tuple[Status, Flags, Flags]:
        """The status, and whether each parameter is usable and is at a bound."""
        position, is_whole = solution.position, self._is_whole
        if solution.squares >= _HOPELESS or not solution.has_converged:
            return Status.NOT_CONVERGED, np.zeros_like(is_whole), np.zeros_like(is_whole)
        is_usable, numbers = np.ones_like(is_whole), self.numbers(position[None])
        options = self._enumerate(position)
        is_tied = self.squares(options) <= solution.squares * (1 + 1e-12)
        is_usable &= (self.numbers(options[is_tied]) == numbers).all(axis=0)
        is_usable[~is_whole] = self._is_pinned(position)
        if len(self.targets) < len(self.axes):
            is_usable[:] = False
        margin = np.where(is_whole, 0, 10 * _PRECISION / self._lengths)
        ends = self.numbers(np.array([margin, 1 - margin]))
        is_numeric = np.array([not axis.options for axis in self.axes], bool)
        is_at_bound = ((numbers <= ends[0]) | (numbers >= ends[1]))[0] & is_numeric
        if not is_usable.all():
            return Status.UNIDENTIFIED, is_usable, is_at_bound & is_usable
        return Status.AT_BOUND if is_at_bound.any() else Status.OK, is_usable, is_at_bound

    def _combinations(self) -> float:
        return math.prod(axis.high - axis.low + 1 for axis in self.axes if axis.is_whole)

    def _first_generation(self, default: Floats, random: np.random.Generator) -> Floats:
        """Half of it spans the range, and half lies around the defaults."""
        count = len(self.axes)
        half = 8 + 6 * count
        strata = random.permuted(np.tile(np.arange(half), (count, 1)), axis=1).T
        around = default + random.standard_normal((half, count)) / self._lengths
        around[0] = default
        return np.vstack([(strata + random.random((half, count))) / half, _mirrored(around)])

    def _evolve(self, first: Floats, random: np.random.Generator) -> Floats:
        def has_gathered(intermediate_result: Any) -> bool:
            spread = np.ptp(intermediate_result.population, axis=0) * self._lengths
            return bool((spread < _GATHERED).all())

        found = differential_evolution(
            lambda positions: np.log(self.squares(positions.T) + 1e-300),
            [(0, 1)] * len(self.axes),
            init=first,
            maxiter=20 * len(self.axes),
            tol=0,
            atol=1e-3,
            recombination=0.9,
            callback=has_gathered,
            polish=False,
            vectorized=True,
            updating="deferred",
            seed=random,
        )
        return np.asarray(found.x)

    def _enumerate(self, position: Floats) -> Floats:
        """Every combination of the whole numbers; if too many, the nearest along each axis."""
        wholes, now = np.flatnonzero(self._is_whole), self.numbers(position[None])[0]
        values = []
        for place in wholes.tolist():
            axis, reach = self.axes[place], _MOST_ENUMERATED // len(wholes) // 2
            if self._combinations() <= _MOST_ENUMERATED:
                reach = _MOST_ENUMERATED
            ends = max(axis.low, now[place] - reach), min(axis.high, now[place] + reach) + 1
            values.append(axis.position(np.arange(*ends)))
        if self._combinations() <= _MOST_ENUMERATED:
            combinations = list(product(*values))
            options = np.tile(position, (len(combinations), 1))
            options[:, wholes] = combinations
            return options
        lines = [np.tile(position, (len(along), 1)) for along in values]
        for line, place, along in zip(lines, wholes.tolist(), values, strict=True):
            line[:, place] = along
        return np.vstack(lines)

    def _polish(self, start: Floats, precision: float) -> Solution:
        smooth, position = ~self._is_whole, start.copy()
        if not smooth.any():
            return Solution(start, self.squares(start[None])[0], True)
        lengths = self._lengths[smooth]

        def squares(along: Floats) -> float:
            position[smooth] = _mirrored(along / lengths)
            return float(self.squares(position[None])[0])

        first = start[smooth] * lengths
        steps = np.diag(np.where(start[smooth] < 0.5, 1, -1) * np.minimum(_SIMPLEX, lengths / 4))
        options = {
            "initial_simplex": np.vstack([first, first + steps]),
            "xatol": precision,
            "fatol": math.inf,
            "maxfev": 1000 * len(first),
            "adaptive": len(first) > 2,
        }
        found = minimize(squares, first, method="Nelder-Mead", options=options)
        ended = _mirrored(found.x / lengths)
        is_at_bound = np.abs(ended - ended.round()) * lengths < precision
        position[smooth] = np.where(is_at_bound, ended.round(), ended)
        return Solution(position, self.squares(position[None])[0], found.success)

    def _is_pinned(self, position: Floats) -> Flags:
        """For each continuous parameter: whether it changes the means, in a way all its own."""
        smooth = np.flatnonzero(~self._is_whole)
        if not len(smooth):
            return np.ones(0, bool)
        steps = (np.eye(len(position)) * _NUDGE / self._lengths)[smooth]
        here = self.predicted(position[None])
        up, down = (self.predicted((position + side * steps).clip(0, 1)) for side in (1, -1))
        changes = np.where(np.isnan(up), here, up) - np.where(np.isnan(down), here, down)
        sizes = np.linalg.norm(changes, axis=1)
        has_effect = sizes > 1e-9 * np.abs(here).max()
        directions = changes[has_effect] / sizes[has_effect, None]
        firmness, mixtures = np.linalg.eigh(directions @ directions.T)
        is_pinned = has_effect.copy()
        is_pinned[has_effect] = np.linalg.norm(mixtures[:, firmness < 1e-6], axis=1) < 0.02
        return np.asarray(is_pinned)


def _mirrored(positions: Floats) -> Floats:
    """Reflected into the range. A simplex that was cut off at a bound would collapse onto it."""
    return np.asarray(np.abs(positions - 2 * np.round(positions / 2)))
