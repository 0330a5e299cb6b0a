"""A model's mean in each condition, on the same simulated participants at every point."""

import time
from dataclasses import dataclass, field

import numpy as np

from cogsweep.runners.fitting.output import Crew
from cogsweep.runners.fitting.space import Axis
from cogsweep.runners.reduction import empty_moments, measure_cells, reduce_block
from cogsweep.runners.study import Study
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Floats, Points
from cogsweep.simcore.block import Block
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.model import quietly
from cogsweep.simcore.outputs import conformed

_ROWS_PER_BLOCK = 2**18
_MOST_REMEMBERED = 2**23
_WORTH_SHARING, _LONGEST_CALL = 0.05, 1.0  # seconds


@dataclass
class Predictions:
    """Every group and replicate asks about many of the same points, so answers are remembered."""

    study: Study
    measure: str
    axes: list[Axis]
    _known: dict[bytes, Floats] = field(default_factory=dict)
    _seconds_per_point: float = _LONGEST_CALL / 8

    def at(self, numbers: Floats, crew: Crew) -> Floats:
        """(points, axes) -> (points, conditions), with NaN where the model refuses the values."""
        if len(self._known) * (self.study.conditions.groups + 30) > _MOST_REMEMBERED:
            self._known = {}
        known = self._known
        keys = [row.tobytes() for row in numbers]
        new = list({key: row for row, key in enumerate(keys) if key not in known}.values())

        def compute(piece: slice) -> None:
            start, rows = time.perf_counter(), new[piece]
            known.update(
                zip((keys[row] for row in rows), self._simulate(numbers[rows]), strict=True)
            )
            self._seconds_per_point = (time.perf_counter() - start) / len(rows)

        seconds = len(new) * self._seconds_per_point
        count = max(crew.workers * (seconds > _WORTH_SHARING), int(seconds / _LONGEST_CALL), 1)
        size = max(1, -(-len(new) // count))
        crew.spread(compute, [slice(start, start + size) for start in range(0, len(new), size)])
        return np.array([known[key] for key in keys])

    def _points(self, numbers: Floats) -> Points:
        fixed = self.study.grid.points(np.zeros(len(numbers), np.int64))
        return fixed | {
            a.parameter.name: a.values(x) for a, x in zip(self.axes, numbers.T, strict=True)
        }

    def _allowed(self, numbers: Floats) -> list[bool]:
        try:
            with quietly():
                self.study.model.check(self._points(numbers), self.study.design.data)
        except UserError:
            return [len(numbers) > 1 and self._allowed(row[None])[0] for row in numbers]
        return [True] * len(numbers)

    def _simulate(self, numbers: Floats) -> Floats:
        study = self.study
        means = np.full((len(numbers), study.conditions.groups), np.nan)
        allowed = np.flatnonzero(self._allowed(numbers))
        # Participants are always cut alike, so that a mean never depends on the other points.
        height = min(study.participants, max(1, _ROWS_PER_BLOCK // 32 // len(study.conditions)))
        width = max(1, _ROWS_PER_BLOCK // (height * len(study.conditions)))
        for start in range(0, len(allowed), width):
            rows = allowed[start : start + width]
            points, places = self._points(numbers[rows]), np.arange(len(rows))
            totals = empty_moments(study, len(rows))
            for first in range(0, study.participants, height):
                people = range(first, min(study.participants, first + height))
                block = Block(points, people, study.seed, study.design.data)
                outputs = conformed(study.model, block, len(study.conditions))
                moments.merge(totals, places, reduce_block(study, outputs, strict=False))
            means[rows] = moments.mean(totals[:, :, measure_cells(study)[self.measure]])
        return means
