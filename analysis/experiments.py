"""Simulated experiments: participants drawn from a run's, with their responses sampled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from cogsweep.runners.claims import Comparison
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.moments import ROUNDING

EXPERIMENTS = 10_000
_DRAWS_AT_ONCE = 2**20

# For each measure, (participants, conditions).
Pool = Mapping[str, Floats]


@dataclass(frozen=True)
class Experiment:
    """A claim's comparisons, on a pool for each group of people that they name (or for None).

    `alternatives` has each measure that is a probability, with the number of neighbouring
    conditions that are the outcomes of one trial: 1 if a trial is only right or wrong.
    """

    comparisons: Sequence[Comparison]
    pools: Mapping[str | None, Pool]
    alternatives: Mapping[str, int]
    trials: int

    def expected(self) -> tuple[Floats, Floats]:
        """Each comparison's margin in the pools, and its standard error."""
        margin, variance = np.array([c.constant for c in self.comparisons]), 0.0
        for people, pool in self.pools.items():
            scores = np.ma.masked_invalid(self._scores(people, pool))
            margin = margin + scores.mean(axis=0).filled(np.nan)
            variance += (scores.var(axis=0, ddof=1) / scores.count(axis=0)).filled(0)
        return margin, np.sqrt(variance)

    def observed_sd(self, random: np.random.Generator) -> Floats:
        draws = (self._draw(people, (1, 20_000), random)[0] for people in self.pools)
        return np.asarray(
            np.sqrt(sum(np.ma.masked_invalid(x).var(axis=0).filled(0) for x in draws))
        )

    def power(
        self, sizes: Ints, alpha: float, shifts: Floats, random: np.random.Generator
    ) -> Floats:
        """(shifts, sizes): the share of experiments in which every comparison is significant.

        `shifts` is (shifts, comparisons), and is added to the margins. Each experiment gains
        participants one by one, so that the curve is smooth.
        """
        detected, step = np.zeros((len(shifts), len(sizes))), max(1, _DRAWS_AT_ONCE // sizes[-1])
        for first in range(0, EXPERIMENTS, step):
            shape = min(step, EXPERIMENTS - first), sizes[-1]
            margin, least = self._test(shape, sizes, alpha, random)
            detected += (margin + shifts[:, None, None] > least).all(axis=3).sum(axis=1)
        return detected / EXPERIMENTS

    def _test(
        self, shape: tuple[int, int], sizes: Ints, alpha: float, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """(experiments, sizes, comparisons): the margin, and what it must pass. Welch's t test."""
        margin = np.array([comparison.constant for comparison in self.comparisons])
        variance, spread, scale = np.zeros((3, 1))
        starts = np.append(0, sizes[:-1])
        with np.errstate(divide="ignore", invalid="ignore"):
            for people in self.pools:
                scores = self._draw(people, shape, random)
                origin = np.nan_to_num(scores[:, :1])
                gaps = np.nan_to_num(scores - origin)
                n, summed, squares = (
                    np.add.reduceat(x, starts, axis=1, dtype=float).cumsum(axis=1)
                    for x in (~np.isnan(scores), gaps, gaps * gaps)
                )
                share = (squares - summed**2 / n).clip(0) / (n - 1) / n
                margin, scale = margin + origin + summed / n, scale + np.abs(origin)
                variance, spread = variance + share, spread + share**2 / (n - 1)
            # The critical value is smooth in 1 / df, and slow to compute afresh.
            grid = np.linspace(1e-9, 1, 1001)
            critical = np.interp(
                np.nan_to_num(spread / np.square(variance)), grid, -stdtrit(1 / grid, alpha)
            )
            least = critical * np.sqrt(variance) + ROUNDING * scale
        # Where everyone's counts agree there is no t, and a sign test stands in for it.
        is_too_few = (0.5**sizes > alpha)[:, None] & (self.trials > 0)
        return margin, np.where((variance < 1e-20) & is_too_few, np.inf, least)

    def _draw(
        self, people: str | None, shape: tuple[int, int], random: np.random.Generator
    ) -> Floats:
        """(*shape, comparisons): what is seen of that many people from a pool."""
        pool = self.pools[people]
        who = random.integers(len(next(iter(pool.values()))), size=shape)
        terms = sorted({t[:2] for c in self.comparisons for t in c.weights if t.people == people})
        seen: dict[tuple[str, int], Floats] = {}
        # Of a trial's outcomes, each takes its share of the trials that those before it left.
        left: dict[tuple[str, int], tuple[Any, Any]] = {}
        for measure, condition in terms:
            values = pool[measure][who, condition]
            if measure in self.alternatives:
                trial = measure, condition // self.alternatives[measure]
                trials, chance = left.get(trial, (self.trials, 1.0))
                share = np.nan_to_num(values / np.maximum(chance, 1e-300)).clip(0, 1)
                count = random.binomial(np.asarray(trials, np.int64), share)
                left[trial] = trials - count, chance - values
                values = np.where(np.isnan(values), np.nan, count / self.trials)
            seen[measure, condition] = values
        return self._combine(people, seen, shape)

    def _scores(self, people: str | None, pool: Pool) -> Floats:
        values = {(name, at): x for name, table in pool.items() for at, x in enumerate(table.T)}
        return self._combine(people, values, (len(next(iter(pool.values()))),))

    def _combine(
        self, people: str | None, values: Mapping[tuple[str, int], Floats], shape: tuple[int, ...]
    ) -> Floats:
        scores = np.zeros((*shape, len(self.comparisons)))
        for place, comparison in enumerate(self.comparisons):
            for term, weight in comparison.weights.items():
                if term.people == people:
                    scores[..., place] += weight * values[term[:2]]
        return scores
