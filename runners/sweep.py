"""Runs a spec into a result folder."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cogsweep.runners.chunks import Chunk, Sizes, choose_sizes, missing
from cogsweep.runners.executor import count_workers, execute
from cogsweep.runners.folder import Folder, check_folder, open_folder, out_path
from cogsweep.runners.manifest import describe
from cogsweep.runners.parquet import Writer
from cogsweep.runners.paths import CLAIMS, SUMMARY
from cogsweep.runners.progress import progress as show_progress
from cogsweep.runners.reduction import empty_moments, reduce_block
from cogsweep.runners.rows import Layout
from cogsweep.runners.spec import SpecSource
from cogsweep.runners.study import Study, build_study
from cogsweep.runners.summary import claim_rows, summary_rows
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Floats

logger = logging.getLogger(__name__)


def run(
    spec: SpecSource,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    set: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Run a spec, or resume it, and return its result folder.

    `spec` is a dict, a path or a bundled example's name. `out` defaults to `runs/<spec name>`, and
    `jobs` to every core. `set` changes values as `--set` does.
    """
    workers, study = count_workers(jobs), build_study(spec, set)
    path = out_path(out, study.name)
    with open_folder(path, describe(study), overwrite) as folder:
        if folder.is_complete:
            logger.info(f"{path} is already complete.")
            return path
        start, layout = time.perf_counter(), Layout(study)
        totals = _compute(layout, folder, workers, progress)
        _finish(layout, folder, totals)
    logger.info(f"Wrote {path} in {time.perf_counter() - start:.1f} s.")
    return path


def check_run(spec: SpecSource, out: Path, overwrite: bool) -> bool:
    """Refuse what `run` would refuse, writing nothing. True if `out` is already a result folder."""
    return check_folder(out, describe(build_study(spec)), overwrite) is not None


def _compute(layout: Layout, folder: Folder, workers: int, progress: bool) -> Floats:
    """Run the chunks that the folder lacks, and return the moments of all of them."""
    study = layout.study
    totals, finished = empty_moments(study, len(study.grid)), []
    for chunk, reduced in folder.recover():
        moments.merge(totals, study.order[chunk.places], reduced)
        finished.append(chunk)
    folder.keep_inputs(study.sources.files)

    whole = Chunk(range(study.participants), range(len(study.grid)))
    gaps = missing(whole, finished)
    left = sum(gap.cells for gap in gaps)
    if finished:
        logger.info(f"Resuming {folder.path}: {1 - left / whole.cells:.0%} was already done.")
    with show_progress(study.name, whole.cells, whole.cells - left, progress) as advance:
        sizes = choose_sizes(study, left, workers)
        chunks = (chunk for gap in gaps for chunk in gap.cut(sizes.chunk, sizes.most_points))
        for chunk, reduced in execute(partial(_run_chunk, layout, folder, sizes), chunks, workers):
            moments.merge(totals, study.order[chunk.places], reduced)
            advance(chunk.cells)
    return totals


def _run_chunk(layout: Layout, folder: Folder, sizes: Sizes, chunk: Chunk) -> tuple[Chunk, Floats]:
    """A worker's task: simulate block by block, writing rows and keeping only their moments."""
    study = layout.study
    reduced = empty_moments(study, len(chunk.places))
    with ExitStack() as stack:
        writers = {
            table: stack.enter_context(Writer(folder.draft(table, chunk), _keys(study)))
            for table in study.table_names
        }
        for participants, places in chunk.cut(sizes.block, sizes.most_points):
            numbers = study.order[places.start : places.stop]
            outputs = study.model.simulate(study.block(numbers, participants))
            rows = np.arange(places.start, places.stop) - chunk.places.start
            moments.merge(reduced, rows, reduce_block(study, numbers, outputs))
            for table, content in layout.tables(numbers, participants, outputs).items():
                writers[table].write(content)
    folder.commit(chunk, reduced)
    return chunk, reduced


def _finish(layout: Layout, folder: Folder, totals: Floats) -> None:
    files = {folder.scratch / SUMMARY: summary_rows(layout, totals)}
    if layout.study.comparisons:
        files[folder.scratch / CLAIMS] = claim_rows(layout, totals)
    for path, tables in files.items():
        with Writer(path, _keys(layout.study)) as writer:
            for table in tables:
                writer.write(table)
    folder.finish(list(files))


def _keys(study: Study) -> list[str]:
    return ["point", "participant", *study.grid.swept]
