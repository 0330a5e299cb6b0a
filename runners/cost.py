"""Sizes chunks and blocks, from a short trial of the model."""

import math
from collections.abc import Sequence

import numpy as np

from cogsweep.runners.chunks import Chunk, Sizes, stopwatch
from cogsweep.runners.failures import ModelError, blamed_on_the_model
from cogsweep.runners.study import Study
from cogsweep.simcore.arrays import Ints
from cogsweep.simcore.block import Outputs, Rows

# Short chunks keep the workers evenly loaded and lose little when a run is stopped. Long ones
# make fewer files.
_CHUNKS_PER_WORKER = 8
_SHORTEST_SECONDS, LONGEST_SECONDS = 0.1, 1.5
_PROBE_SECONDS = 0.005
_WORTH_A_SECOND_LOOK = 20  # runs of this many times the cells tried
_SECONDS_PER_VALUE_WRITTEN = 5e-9
# These bound a worker's memory.
ROWS_PER_BLOCK = 2**18
_SUMMARY_ROWS_PER_CHUNK = 2**18
# For a model that raised an error in its trial.
_CAUTIOUS = 4096, 256


def choose_sizes(study: Study, gaps: Sequence[Chunk], workers: int) -> Sizes:
    cells = sum(gap.cells for gap in gaps)
    most_points = max(1, _SUMMARY_ROWS_PER_CHUNK // study.conditions.groups)
    if cells <= 4 * workers:
        return Sizes(1, 1, most_points)  # a trial could take as long as the run
    try:
        seconds, rows = probe(study, max(gaps, key=lambda gap: gap.cells), _PROBE_SECONDS)[:2]
        wanted = seconds * cells / (_CHUNKS_PER_WORKER * workers)
        chunk = min(max(wanted, _SHORTEST_SECONDS), LONGEST_SECONDS) / seconds
        if cells > _WORTH_A_SECOND_LOOK:
            extra_seconds, most_rows = _probe_ends(study, gaps)
            rows = max(rows, most_rows)
            if extra_seconds > _PROBE_SECONDS:
                chunk = min(chunk, 2 * LONGEST_SECONDS / extra_seconds)
    except ModelError:
        block = max(1, min(_CAUTIOUS[1], ROWS_PER_BLOCK // len(study.conditions)))
        return Sizes(_CAUTIOUS[0], block, most_points)
    # A power of two, so that timing noise seldom changes how a run is cut.
    chunk_cells = 2 ** max(0, round(math.log2(chunk)))
    return Sizes(chunk_cells, max(1, int(ROWS_PER_BLOCK / rows)), most_points)


def probe(study: Study, gap: Chunk, enough: float) -> tuple[float, float, tuple[Ints, range]]:
    """Seconds and rows for each cell, on ever larger samples from across a gap; and the last."""
    cells = 1
    while True:
        piece = next(gap.cut(cells, len(gap.places)))
        steps = (np.arange(len(piece.places)) + 0.5) * len(gap.places) / len(piece.places)
        sample = study.order[gap.places.start + steps.astype(int)], piece.participants
        seconds, recorded = _time(study, *sample)
        results = piece.cells * len(study.conditions)
        if seconds > enough and gap.cells > _WORTH_A_SECOND_LOOK * piece.cells:
            # One chance pause must not cut a long run into crumbs.
            seconds = min(seconds, _time(study, *sample)[0])
        if seconds > enough or cells >= gap.cells or 4 * (results + recorded) > ROWS_PER_BLOCK:
            columns = 3 + len(study.grid.swept) + len(study.model.measures)
            seconds += (
                (results * study.keeps_rows + recorded) * columns * _SECONDS_PER_VALUE_WRITTEN
            )
            return seconds / piece.cells, (results + recorded) / piece.cells, sample
        cells *= 4


def _probe_ends(study: Study, gaps: Sequence[Chunk]) -> tuple[float, int]:
    """How much longer a cell takes at the costlier end of the sweep, and the most rows it has."""
    found = []
    for number in study.grid.ends():
        place = int(np.argmax(study.order == number))
        if gap := next((gap for gap in gaps if place in gap.places), None):
            found.append(_time(study, np.array([number]), gap.participants[:1]))
    seconds, rows = zip(*found or [(0, 0)], strict=True)
    extra = max(seconds) - min(seconds) * (len(found) > 1)
    return extra, len(study.conditions) + max(rows)


def _time(study: Study, numbers: Ints, participants: range) -> tuple[float, int]:
    """The seconds that a block takes, and the rows that it records."""
    with stopwatch() as elapsed, blamed_on_the_model():
        outputs: Outputs = study.simulate(numbers, participants)
    return elapsed(), sum(len(out.point) for out in outputs.values() if isinstance(out, Rows))
