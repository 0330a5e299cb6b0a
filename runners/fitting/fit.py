"""Runs a fit spec into a result folder. A chunk is one candidate's fits to some of the groups."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from cogsweep.runners.chunks import Chunk, missing, stopwatch
from cogsweep.runners.executor import Engine, count_workers, execute, open_engine
from cogsweep.runners.failures import Failure, attempt, blamed_on_the_model, successes
from cogsweep.runners.fitting.output import Candidate, Crew
from cogsweep.runners.fitting.plan import Plan, build_plan
from cogsweep.runners.folder import Folder, check_folder, open_folder, out_path
from cogsweep.runners.parquet import Writer
from cogsweep.runners.progress import compile_notice
from cogsweep.runners.progress import progress as show_progress
from cogsweep.runners.spec import SpecSource
from cogsweep.simcore.fitting.likelihood import one_by_one

_SECONDS_PER_CHUNK = 0.5
_SECONDS_TO_JUDGE_BY = 0.03
_GROWTH = 16
_CHUNKS_PER_WORKER = 8

Outcomes = Iterator[list[Chunk | Failure]]

logger = logging.getLogger(__name__)


def fit(
    spec: SpecSource,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    set: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: bool = True,
    scheduler: Any = None,
) -> Path:
    """Fit a spec's candidates to its data, or resume that, and return the result folder.

    The arguments are those of `run`. In a dict, a DataFrame can stand for a file.
    """
    workers = count_workers(jobs)
    return run_plan(build_plan(spec, set), out, workers, overwrite, progress, scheduler)


def run_plan(
    plan: Plan,
    out: str | Path | None,
    workers: int,
    overwrite: bool,
    progress: bool,
    scheduler: Any,
) -> Path:
    path, start = out_path(out, plan.manifest.name), time.perf_counter()
    check_folder(path, plan.manifest, overwrite)
    with (
        compile_notice(),
        open_engine(workers, scheduler, path) as engine,
        open_folder(path, plan.manifest, overwrite) as folder,
    ):
        if folder.is_complete:
            logger.info(f"{path} is already complete.")
            return path
        finished, groups = [receipt.chunk for receipt in folder.recover()], plan.manifest.groups
        folder.keep_inputs(plan.files)
        gaps = _missing(plan, finished)
        cells, done = groups * len(plan.candidates), sum(chunk.cells for chunk in finished)
        with show_progress(plan.manifest.name, cells, done, progress) as advance:
            bar = _Progress(advance)
            outcomes = (_here if scheduler is None else _on_cluster)(
                plan, folder, gaps, engine, bar
            )
            for chunk in successes(outcomes, partial(_name, plan), "fit"):
                bar.finish(chunk)
        folder.finish([])
    logger.info(f"Wrote {path} in {time.perf_counter() - start:.1f} s.")
    return path


def _missing(plan: Plan, finished: list[Chunk]) -> list[Chunk]:
    """A fit's chunk has one candidate where a run's has participants, and groups for points."""
    whole = Chunk(range(len(plan.candidates)), range(plan.manifest.groups))
    return [
        Chunk(range(number, number + 1), gap.places)
        for gap in missing(whole, finished)
        for number in gap.participants
    ]


def _candidate_of(plan: Plan, chunk: Chunk) -> Candidate:
    return plan.candidates[chunk.participants.start]


class _Progress:
    """Moves the progress bar during a long chunk. A copy in another process does nothing."""

    def __init__(self, advance: Callable[[float], None] = lambda amount: None) -> None:
        self.advance, self.told = advance, defaultdict[Chunk, float](float)

    def __reduce__(self) -> tuple[type["_Progress"], tuple[()]]:
        return _Progress, ()

    def add(self, chunk: Chunk, share: float) -> None:
        self.told[chunk] += share
        self.advance(share)

    def finish(self, chunk: Chunk) -> None:
        self.advance(chunk.cells - self.told.pop(chunk, 0))


def _here(
    plan: Plan, folder: Folder, gaps: list[Chunk], engine: Engine, bar: _Progress
) -> Outcomes:
    """The first few groups show how many make a chunk. Too few to share out share the cores."""
    workers, work = engine.workers, partial(_fit_chunk, plan, folder, bar)
    for candidate, places in gaps:
        size, seconds = 1, 0.0
        while places and (not seconds or len(places) < workers):
            with stopwatch() as elapsed:
                outcome = attempt(partial(work, workers), Chunk(candidate, places[:size]))
            yield outcome
            seconds = elapsed() / size if elapsed() > _SECONDS_TO_JUDGE_BY else seconds
            places, size = places[size:], 1 if seconds else size * _GROWTH
        if places:
            count = workers * (1 + int(len(places) * seconds / _SECONDS_PER_CHUNK / workers))
            chunks = Chunk(candidate, places).cut(-(-len(places) // count), len(places))
            yield from engine.run(partial(attempt, partial(work, 1)), chunks, folder.scratch)


def _on_cluster(
    plan: Plan, folder: Folder, gaps: list[Chunk], engine: Engine, bar: _Progress
) -> Outcomes:
    size = math.ceil(plan.manifest.groups / (_CHUNKS_PER_WORKER * engine.workers))
    chunks = (chunk for gap in gaps for chunk in gap.cut(size, size))
    work = partial(attempt, partial(_fit_chunk, plan, folder, bar, 1))
    return engine.run(work, chunks, folder.scratch)


def _name(plan: Plan, chunk: Chunk) -> str:
    candidate = _candidate_of(plan, chunk)
    group, naming = candidate.order[chunk.places.start], candidate.naming
    listed = ", ".join(f"{name} = {labels[group]}" for name, labels in naming.groups.items())
    return naming.candidate + (f" ({listed})" if listed else "")


def _fit_chunk(plan: Plan, folder: Folder, bar: _Progress, workers: int, chunk: Chunk) -> Chunk:
    candidate = _candidate_of(plan, chunk)
    crew = Crew(partial(in_parallel, workers), workers, partial(bar.add, chunk))
    with blamed_on_the_model():
        tables = candidate.fit(candidate.order[chunk.places.start : chunk.places.stop], crew)
    with folder.drafting() as drafts:
        for name, table in tables.items():
            with Writer(drafts[name], ["candidate"]) as writer:
                writer.write(table)
        folder.commit(chunk, drafts)
    return chunk


def in_parallel(workers: int, work: Callable[[slice], None], pieces: list[slice]) -> None:
    if min(workers, len(pieces)) < 2:
        one_by_one(work, pieces)
    else:
        list(execute(work, pieces, workers))
