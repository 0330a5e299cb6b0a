"""Sizes the work, and foresees its time and its disk, from a short trial of the model."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import numpy as np
from rich.filesize import decimal

from cogsweep.runners.chunks import Chunk, Sizes, stopwatch
from cogsweep.runners.failures import ModelError, blamed_on_the_model
from cogsweep.runners.parquet import encoded_size
from cogsweep.runners.paths import nearest_existing
from cogsweep.runners.reduction import empty_moments, reduce_block
from cogsweep.runners.rows import Layout
from cogsweep.runners.study import Study
from cogsweep.simcore.arrays import Ints
from cogsweep.simcore.block import Outputs, Rows
from cogsweep.simcore.errors import UserError

# Short chunks keep the workers evenly loaded and lose little when a run is stopped. Long ones
# make fewer files.
_CHUNKS_PER_WORKER = 8
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.1, 1.5
_PROBE_SECONDS, _FORECAST_SECONDS = 0.005, 0.1
_WORTH_A_SECOND_LOOK = 20  # runs of this many times the cells tried
_SECONDS_PER_VALUE_WRITTEN = 5e-9
# These bound a worker's memory.
_ROWS_PER_BLOCK = 2**18
_SUMMARY_ROWS_PER_CHUNK = 2**18
# For a model that raised an error in its trial.
_CAUTIOUS = 4096, 256


@dataclass(frozen=True)
class Forecast:
    """What is left to do of a run, as a sample of it suggests."""

    points: int
    participants: int
    share_left: float
    workers: int
    free_bytes: int
    seconds: float = 0.0
    rows: dict[str, int] = field(default_factory=dict)
    bytes: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        time = (
            f"{self.seconds:.1f} s"
            if self.seconds < 100
            else timedelta(seconds=round(min(self.seconds, 1e13)))
        )
        lines = {"points": f"{self.points:,}", "participants": f"{self.participants:,}"}
        lines |= {"left to do": f"{self.share_left:.0%}"} if self.share_left < 1 else {}
        lines |= {f"rows in {name}": f"{count:,}" for name, count in self.rows.items()}
        lines["disk"] = (
            f"about {decimal(sum(self.bytes.values()))}, of {decimal(self.free_bytes)} free"
        )
        lines["time"] = f"about {time} on {self.workers} worker{'s' * (self.workers > 1)}"
        width = max(map(len, lines))
        return "\n".join(f"{name:<{width}}  {text}" for name, text in lines.items())

    def check_disk(self) -> None:
        if (needed := sum(self.bytes.values())) > self.free_bytes:
            largest = max(self.bytes, key=self.bytes.__getitem__)
            mends = {"results": 'set keep = "summary"', "summary": "use fewer points"}
            mend = mends.get(largest, f'take {largest} out of record, set keep = "summary"')
            raise UserError(
                f"this run needs about {decimal(needed)}, and the disk has "
                f"{decimal(self.free_bytes)} free; {mend}, or choose another --out"
            )


def choose_sizes(study: Study, gaps: Sequence[Chunk], workers: int) -> Sizes:
    cells = sum(gap.cells for gap in gaps)
    most_points = max(1, _SUMMARY_ROWS_PER_CHUNK // study.conditions.groups)
    if cells <= 4 * workers:
        return Sizes(1, 1, most_points)  # a trial could take as long as the run
    try:
        seconds, rows = _probe(study, max(gaps, key=lambda gap: gap.cells), _PROBE_SECONDS)[:2]
        wanted = seconds * cells / (_CHUNKS_PER_WORKER * workers)
        chunk = min(max(wanted, _SHORTEST_SECONDS), _LONGEST_SECONDS) / seconds
        if cells > _WORTH_A_SECOND_LOOK:
            extra_seconds, most_rows = _probe_ends(study, gaps)
            chunk, rows = min(chunk, 2 * _LONGEST_SECONDS / extra_seconds), max(rows, most_rows)
    except ModelError:
        block = max(1, min(_CAUTIOUS[1], _ROWS_PER_BLOCK // len(study.conditions)))
        return Sizes(_CAUTIOUS[0], block, most_points)
    # A power of two, so that timing noise seldom changes how a run is cut.
    chunk_cells = 2 ** max(0, round(math.log2(chunk)))
    return Sizes(chunk_cells, max(1, int(_ROWS_PER_BLOCK / rows)), most_points)


def could_fill(study: Study, gaps: Sequence[Chunk], sizes: Sizes, free_bytes: int) -> bool:
    """Whether the disk is in doubt, even with nothing compressed."""
    rows = sum(gap.cells for gap in gaps) * max(
        _ROWS_PER_BLOCK / sizes.block, len(study.conditions)
    )
    columns = 20 + len(study.grid.swept) + len(study.conditions.columns) + len(study.model.measures)
    rows = rows * bool(study.table_names) + 8 * len(study.grid) * study.conditions.groups
    return 8 * rows * columns > free_bytes


def free_space(path: Path) -> int:
    return shutil.disk_usage(nearest_existing(path)).free


def forecast(study: Study, gaps: Sequence[Chunk], workers: int, free_bytes: int) -> Forecast:
    cells, points = sum(gap.cells for gap in gaps), len(study.grid)
    known = points, study.participants, cells / (points * study.participants), workers, free_bytes
    if not cells:
        return Forecast(*known)
    try:
        _, _, sample = _probe(study, max(gaps, key=lambda gap: gap.cells), _FORECAST_SECONDS)
        numbers, participants = sample
        with stopwatch() as elapsed, blamed_on_the_model():
            outputs = study.simulate(numbers, participants)
            reduce_block(study, outputs)
            tables = Layout(study).tables(numbers, participants, outputs)
            sizes = {name: encoded_size(table) for name, table in tables.items()}
    except ModelError as error:
        raise UserError(
            f"there is no estimate, as a point that was tried failed: {error}"
        ) from error
    scale = cells / (len(numbers) * len(participants))
    rows = {name: round(scale * len(table)) for name, table in tables.items()}
    rows["summary"] = points * study.conditions.groups
    seconds = scale * elapsed()
    # Each chunk's receipt has its points' moments, and so in the end has the summary.
    copies = 1 + max(1, min(study.participants, seconds / _LONGEST_SECONDS / max(1, points / 1024)))
    moments = (
        empty_moments(study, 1).nbytes * points * copies / (3 if study.participants == 1 else 1)
    )
    sizes = {name: round(scale * size) for name, size in sizes.items()} | {
        "summary": round(moments)
    }
    return Forecast(*known, seconds / min(workers, cells), rows, sizes)


def _probe(study: Study, gap: Chunk, enough: float) -> tuple[float, float, tuple[Ints, range]]:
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
        if seconds > enough or cells >= gap.cells or 4 * (results + recorded) > _ROWS_PER_BLOCK:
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
        for gap in [gap for gap in gaps if place in gap.places][:1]:
            found.append(_time(study, np.array([number]), gap.participants[:1]))
    seconds, rows = zip(*found or [(0, 0)], strict=True)
    extra = max(seconds) - min(seconds) * (len(found) > 1)
    return extra if extra > _PROBE_SECONDS else 1e-12, len(study.conditions) + max(rows)


def _time(study: Study, numbers: Ints, participants: range) -> tuple[float, int]:
    """The seconds that a block takes, and the rows that it records."""
    with stopwatch() as elapsed, blamed_on_the_model():
        outputs: Outputs = study.simulate(numbers, participants)
    return elapsed(), sum(len(out.point) for out in outputs.values() if isinstance(out, Rows))
