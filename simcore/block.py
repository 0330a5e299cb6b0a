"""What a model is asked to compute, and the forms that its answer takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Ints, Points, Words


@dataclass(frozen=True)
class Block:
    """Some points × some participants.

    `data` is the model's own `Design.data`, and `record` names the extra tables wanted.
    """

    points: Points
    participants: range
    seed: int = 0
    data: Any = None
    record: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """(participants, points): the first two axes of every measure."""
        return len(self.participants), len(next(iter(self.points.values())))

    @property
    def people(self) -> Words:
        """(participants, 2): the seed and number from which each one's random streams are made."""
        people = np.empty((len(self.participants), 2), np.uint64)
        people[:, 0] = self.seed
        people[:, 1] = np.arange(self.participants.start, self.participants.stop)
        return people

    def kinds(self, *names: str) -> tuple[Ints, Ints]:
        """Sort the points into kinds that agree on the named parameters.

        Returns the first point of each kind, and the kind of each point.
        """
        kind = np.zeros(self.shape[1], np.int64)
        first = kind[:1]
        for values in (self.points[name] for name in names):
            if (values != values[0]).any():
                code = np.unique(values, return_inverse=True)[1]
                combined = kind * len(values) + code
                _, first, kind = np.unique(combined, return_index=True, return_inverse=True)
        return first, kind

    def split(self, *names: str) -> Iterator[tuple[dict[str, Any], Ints]]:
        """Each combination of the named parameters, with the points that have it."""
        first, kind = self.kinds(*names)
        by_kind = np.split(np.argsort(kind, kind="stable"), np.cumsum(np.bincount(kind))[:-1])
        for example, points in zip(first, by_kind, strict=True):
            yield {name: self.points[name][example].item() for name in names}, points


class Labels(NamedTuple):
    """Text, as positions in a list of labels; -1 is null."""

    codes: Array
    labels: Sequence[str] | Array

    def decode(self) -> Array:
        return np.array([*self.labels, None], dtype=object)[self.codes]


class Rows(NamedTuple):
    """Rows of an extra table. `participant` and `point` count from 0 within the block."""

    participant: Ints
    point: Ints
    condition: Ints | None
    columns: Mapping[str, Array | Labels]


def count_within(lengths: Ints) -> tuple[Ints, Ints]:
    """For runs of these lengths laid end to end: each row's run, and its place in that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


# Each measure as (participants, points, conditions), with NaN for null; and each recorded table.
Outputs = Mapping[str, Array | Labels | Rows]
