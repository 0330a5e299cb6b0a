"""Cuts a run into chunks: rectangles of points × participants that take about a second."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba.core.event import install_timer

# Kernels share work between the points of a block, and put its participants in vector lanes.
POINTS_TOGETHER, _PARTICIPANTS_TOGETHER = 1024, 32


class Chunk(NamedTuple):
    """Participants, and positions in `Study.order`."""

    participants: range
    places: range

    @property
    def cells(self) -> int:
        return len(self.participants) * len(self.places)

    @property
    def name(self) -> str:
        return f"part-{self.participants.start:09d}-{self.places.start:08d}"

    def cut(self, cells: int, most_points: int) -> Iterator["Chunk"]:
        """Near-equal pieces of at most that many cells."""
        together = min(len(self.places), POINTS_TOGETHER, most_points)
        height = max(min(cells, _PARTICIPANTS_TOGETHER), cells // together)
        for participants in _even_pieces(self.participants, height):
            width = min(max(1, cells // len(participants)), most_points)
            for places in _even_pieces(self.places, width):
                yield Chunk(participants, places)


@dataclass(frozen=True)
class Sizes:
    """The most cells (points × participants) in a chunk, and in one call of the model."""

    chunk: int
    block: int
    most_points: int


def tapered(chunks: Iterable[Chunk], workers: int) -> Iterator[Chunk]:
    """The same work, with the last chunks cut finer so that the workers finish together."""
    last: deque[Chunk] = deque()
    for chunk in chunks:
        last.append(chunk)
        if len(last) > workers - 1:
            yield last.popleft()
    for chunk in last:
        yield from chunk.cut(max(_PARTICIPANTS_TOGETHER, -(-chunk.cells // 4)), len(chunk.places))


def missing(whole: Chunk, done: Sequence[Chunk]) -> list[Chunk]:
    """What is left of a rectangle once the finished chunks, which do not overlap, are taken out."""
    ends = [(chunk.places.start, chunk.places.stop) for chunk in done]
    starts, stops = np.array(ends).reshape(-1, 2).T
    gaps: list[Chunk] = []
    open_gaps: dict[range, int] = {}
    for start, stop in pairwise(sorted({0, whole.places.stop, *starts.tolist(), *stops.tolist()})):
        overlapping = np.flatnonzero((starts < stop) & (stops > start)).tolist()
        covering = (done[i].participants for i in overlapping)
        edges = sorted(edge for span in covering for edge in (span.start, span.stop))
        bounds = [0, *edges, whole.participants.stop]
        spans = [span for span in map(range, bounds[::2], bounds[1::2]) if span]
        gaps += [Chunk(s, range(at, start)) for s, at in open_gaps.items() if s not in spans]
        open_gaps = {span: open_gaps.get(span, start) for span in spans}
    return gaps + [Chunk(span, range(at, whole.places.stop)) for span, at in open_gaps.items()]


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Afterwards, the function gives the seconds that passed, apart from loading kernels."""
    loading: list[float] = []
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", loading.append):
        yield lambda: max(stop - start - sum(loading), 1e-6)
    stop = time.perf_counter()


def _even_pieces(span: range, longest: int) -> Iterator[range]:
    count = -(-len(span) // longest)
    for piece in range(count):
        yield span[piece * len(span) // count : (piece + 1) * len(span) // count]
