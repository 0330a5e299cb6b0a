"""What a model is asked to compute, and the forms that its answer takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Points, Words
from cogsweep.simcore.streams import draw_uniforms, word_for


@dataclass(frozen=True)
class Block:
    """Some points × some participants.

    `data` is the model's own `Design.data`, and `record` names the extra tables wanted.

    A *paired* block is for individual differences, and goes only to a model that `can_pair`. Each
    participant has points of their own, one after another, and `shape` is (1, all of those points).
    """

    points: Points
    participants: range
    seed: int = 0
    data: Any = None
    record: tuple[str, ...] = ()
    group: str = ""
    is_paired: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        """(participants, points): the first two axes of every measure."""
        points = len(next(iter(self.points.values())))
        return 1 if self.is_paired else len(self.participants), points

    @property
    def people(self) -> Words:
        """Who each participant is, for `open_stream`. If paired, there is a row for each point."""
        people = np.empty((len(self.participants), 3), np.uint64)
        people[:, 0], people[:, 2] = self.seed, word_for(self.group)
        people[:, 1] = np.arange(self.participants.start, self.participants.stop)
        return people.repeat(self.shape[1] // len(people), axis=0) if self.is_paired else people

    def values(self, name: str) -> Array:
        """A parameter as (1, points, 1), to broadcast against participants and conditions."""
        return self.points[name][None, :, None]

    def uniforms(self, purpose: str, count: int = 1) -> Floats:
        """(participants, 1, count) random numbers between 0 and 1; if paired, (1, points, count).

        They depend only on the seed, the group, the participant and the purpose, which is any name.
        """
        drawn = draw_uniforms(self.people, word_for(f"purpose {purpose}"), int(count))
        return drawn[None] if self.is_paired else drawn[:, None]

    def normals(self, purpose: str, count: int = 1) -> Floats:
        """The standard normal quantiles of `uniforms`."""
        from scipy.special import ndtri

        return np.asarray(ndtri(self.uniforms(purpose, count)))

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
