"""Foresees a run's rows, disk and time."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from rich.filesize import decimal

from cogsweep.runners.chunks import POINTS_TOGETHER, Chunk, Sizes, stopwatch
from cogsweep.runners.cost import LONGEST_SECONDS, ROWS_PER_BLOCK, probe
from cogsweep.runners.failures import ModelError, blamed_on_the_model
from cogsweep.runners.parquet import encoded_size
from cogsweep.runners.paths import nearest_existing
from cogsweep.runners.reduction import empty_moments, reduce_block
from cogsweep.runners.rows import Layout
from cogsweep.runners.study import Study
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.wording import counted

_FORECAST_SECONDS = 0.1
# Generous allowances: for keys and recorded columns, and for the receipts behind a summary row.
_OWN_COLUMNS, _SUMMARY_COPIES = 20, 8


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
        lines["time"] = f"about {time} on {counted(self.workers, 'worker')}"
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


def could_fill(study: Study, gaps: Sequence[Chunk], sizes: Sizes, free_bytes: int) -> bool:
    """Whether the disk is in doubt, even with nothing compressed."""
    rows = sum(gap.cells for gap in gaps) * max(ROWS_PER_BLOCK / sizes.block, len(study.conditions))
    columns = (
        _OWN_COLUMNS
        + len(study.grid.swept)
        + len(study.conditions.columns)
        + len(study.model.measures)
    )
    rows = (
        rows * bool(study.table_names) + _SUMMARY_COPIES * len(study.grid) * study.conditions.groups
    )
    return 8 * rows * columns > free_bytes


def free_space(path: Path) -> int:
    return shutil.disk_usage(nearest_existing(path)).free


def forecast(study: Study, gaps: Sequence[Chunk], workers: int, free_bytes: int) -> Forecast:
    cells, points = sum(gap.cells for gap in gaps), len(study.grid)
    known = points, study.participants, cells / (points * study.participants), workers, free_bytes
    if not cells:
        return Forecast(*known)
    try:
        _, _, sample = probe(study, max(gaps, key=lambda gap: gap.cells), _FORECAST_SECONDS)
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
    copies = 1 + max(
        1, min(study.participants, seconds / LONGEST_SECONDS / max(1, points / POINTS_TOGETHER))
    )
    kept = 1 / 3 if study.participants == 1 else 1  # a lone value needs no count or deviation
    moments = empty_moments(study, 1).nbytes * points * copies * kept
    sizes = {name: round(scale * size) for name, size in sizes.items()} | {
        "summary": round(moments)
    }
    return Forecast(*known, seconds / min(workers, cells), rows, sizes)
