"""Cuts a run into chunks: rectangles of points × participants that take about a second."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba.core.event import install_timer

from cogsweep.runners.study import Study
from cogsweep.simcore.block import Block, Rows

# Short chunks keep the workers evenly loaded and lose little when a run is stopped. Long ones
# make fewer files.
_CHUNKS_PER_WORKER = 16
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.1, 1.5
_PROBE_SECONDS = 0.005
_WORTH_A_SECOND_LOOK = 20  # runs of this many times the cells tried
_SECONDS_PER_VALUE_WRITTEN = 5e-9
# These bound a worker's memory.
_ROWS_PER_BLOCK = 2**18
_SUMMARY_ROWS_PER_CHUNK = 2**18
# Kernels share work between the points of a block, and put its participants in vector lanes.
_POINTS_TOGETHER, _PARTICIPANTS_TOGETHER = 1024, 32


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
        together = min(len(self.places), _POINTS_TOGETHER, most_points)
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


def choose_sizes(study: Study, cells: int, workers: int) -> Sizes:
    """Size the work from a short trial of the model."""
    most_points = max(1, _SUMMARY_ROWS_PER_CHUNK // study.conditions.groups)
    if cells <= 4 * workers:
        return Sizes(1, 1, most_points)  # a trial could take as long as the run
    seconds, rows = _probe(study, cells)
    wanted = seconds * cells / (_CHUNKS_PER_WORKER * workers)
    chunk = min(max(wanted, _SHORTEST_SECONDS), _LONGEST_SECONDS) / seconds
    if cells > _WORTH_A_SECOND_LOOK:
        extra_seconds, most_rows = _probe_ends(study)
        chunk, rows = min(chunk, 2 * _LONGEST_SECONDS / extra_seconds), max(rows, most_rows)
    # A power of two, so that timing noise seldom changes how a run is cut.
    chunk_cells = 2 ** max(0, round(math.log2(chunk)))
    return Sizes(chunk_cells, max(1, int(_ROWS_PER_BLOCK / rows)), most_points)


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Afterwards, the function gives the seconds that passed, apart from loading kernels."""
    loading: list[float] = []
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", loading.append):
        yield lambda: max(stop - start - sum(loading), 1e-6)
    stop = time.perf_counter()


def _probe(study: Study, cells_left: int) -> tuple[float, float]:
    """Seconds and rows for each cell, on ever larger samples from across the sweep."""
    whole, cells = Chunk(range(study.participants), range(len(study.order))), 1
    while True:
        sample = next(whole.cut(cells, len(study.order)))
        places = np.linspace(0, len(study.order), len(sample.places) + 2)[1:-1].astype(int)
        block = study.block(study.order[places], sample.participants)
        seconds, recorded = _time(study, block)
        results = sample.cells * len(study.conditions)
        if seconds > _PROBE_SECONDS and cells_left > _WORTH_A_SECOND_LOOK * sample.cells:
            # One chance pause must not cut a long run into crumbs.
            seconds = min(seconds, _time(study, block)[0])
        is_full = cells >= cells_left or 4 * (results + recorded) > _ROWS_PER_BLOCK
        if seconds > _PROBE_SECONDS or is_full:
            columns = 3 + len(study.grid.swept) + len(study.model.measures)
            written = (results * study.keeps_rows + recorded) * columns
            seconds += written * _SECONDS_PER_VALUE_WRITTEN
            return seconds / sample.cells, (results + recorded) / sample.cells
        cells *= 4


def _probe_ends(study: Study) -> tuple[float, int]:
    """How much longer a cell takes at the costlier end of the sweep, and the most rows it has."""
    blocks = [study.block(np.array([number]), range(1)) for number in study.grid.ends()]
    (low, low_rows), (high, high_rows) = (_time(study, block) for block in blocks)
    extra = abs(high - low) if abs(high - low) > _PROBE_SECONDS else 1e-12
    return extra, len(study.conditions) + max(low_rows, high_rows)


def _time(study: Study, block: Block) -> tuple[float, int]:
    """The seconds that a block takes, and the rows that it records."""
    with stopwatch() as elapsed:
        outputs = study.model.simulate(block)
    seconds = elapsed()
    return seconds, sum(len(out.point) for out in outputs.values() if isinstance(out, Rows))


def _even_pieces(span: range, longest: int) -> Iterator[range]:
    count = -(-len(span) // longest)
    for piece in range(count):
        yield span[piece * len(span) // count : (piece + 1) * len(span) // count]
