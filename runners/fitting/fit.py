"""Runs a fit spec into a result folder. A chunk is one candidate's fits to some of the groups."""

import logging
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from cogsweep.runners.chunks import Chunk, missing, stopwatch
from cogsweep.runners.executor import count_workers, execute
from cogsweep.runners.fitting.output import Crew
from cogsweep.runners.fitting.plan import Plan, build_plan
from cogsweep.runners.folder import Folder, open_folder, out_path
from cogsweep.runners.parquet import Writer
from cogsweep.runners.progress import progress as show_progress
from cogsweep.runners.spec import SpecSource
from cogsweep.simcore.fitting.likelihood import one_by_one

_SECONDS_PER_CHUNK = 0.5
_SECONDS_TO_JUDGE_BY = 0.03
_GROWTH = 16

logger = logging.getLogger(__name__)


def fit(
    spec: SpecSource,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    set: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Fit a spec's candidates to its data, or resume that, and return the result folder.

    The arguments are those of `run`. In a dict, a DataFrame can stand for a file.
    """
    workers, plan = count_workers(jobs), build_plan(spec, set)
    path, start = out_path(out, plan.manifest.name), time.perf_counter()
    with open_folder(path, plan.manifest, overwrite) as folder:
        if folder.is_complete:
            logger.info(f"{path} is already complete.")
            return path
        whole = Chunk(range(len(plan.candidates)), range(plan.manifest.groups))
        finished = [chunk for chunk, _ in folder.recover()]
        folder.keep_inputs(plan.files)
        done = sum(chunk.cells for chunk in finished)
        with show_progress(plan.manifest.name, whole.cells, done, progress) as advance:
            for candidate in whole.participants:
                own = [Chunk(range(1), c.places) for c in finished if candidate in c.participants]
                for gap in missing(Chunk(range(1), whole.places), own):
                    _fit_all(plan, folder, candidate, gap.places, workers, advance)
        folder.finish([])
    logger.info(f"Wrote {path} in {time.perf_counter() - start:.1f} s.")
    return path


def _fit_all(
    plan: Plan,
    folder: Folder,
    candidate: int,
    places: range,
    workers: int,
    advance: Callable[[float], None],
) -> None:
    """The first few groups show how many make a chunk. Too few to share out share the cores."""
    work, size, seconds = partial(_fit_chunk, plan, folder, candidate), 1, 0.0
    while places and (not seconds or (len(places) < workers and seconds > _SECONDS_TO_JUDGE_BY)):
        with stopwatch() as elapsed:
            work(workers, advance, places[:size])
        if elapsed() > _SECONDS_TO_JUDGE_BY:
            seconds = elapsed() / size
        places, size = places[size:], 1 if seconds else size * _GROWTH
    if places:
        count = workers * (1 + int(len(places) * seconds / _SECONDS_PER_CHUNK / workers))
        pieces = Chunk(range(1), places).cut(-(-len(places) // count), len(places))
        list(execute(partial(work, 1, advance), (piece.places for piece in pieces), workers))


def _fit_chunk(
    plan: Plan,
    folder: Folder,
    number: int,
    workers: int,
    advance: Callable[[float], None],
    places: range,
) -> None:
    chunk, candidate, told = Chunk(range(number, number + 1), places), plan.candidates[number], []

    def progressed(share: float) -> None:
        told.append(share)
        advance(share)

    crew = Crew(partial(_spread, workers), workers, progressed)
    for name, table in candidate.fit(candidate.order[places.start : places.stop], crew).items():
        with Writer(folder.draft(name, chunk), ["candidate"]) as writer:
            writer.write(table)
    folder.commit(chunk)
    advance(len(places) - sum(told))


def _spread(workers: int, work: Callable[[slice], None], pieces: list[slice]) -> None:
    if min(workers, len(pieces)) < 2:
        one_by_one(work, pieces)
    else:
        list(execute(work, pieces, workers))
