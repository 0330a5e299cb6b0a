"""Runs a spec into a result folder."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cogsweep.runners.chunks import Chunk, Sizes, missing, tapered
from cogsweep.runners.cost import choose_sizes
from cogsweep.runners.executor import Engine, count_workers, open_engine
from cogsweep.runners.failures import attempt, blamed_on_the_model, successes
from cogsweep.runners.folder import Folder, check_folder, finished_chunks, open_folder, out_path
from cogsweep.runners.forecast import Forecast, could_fill, forecast, free_space
from cogsweep.runners.growth import continuing, fewest_participants
from cogsweep.runners.manifest import Manifest, describe, read_manifest
from cogsweep.runners.parquet import Writer
from cogsweep.runners.paths import CLAIMS, SUMMARY
from cogsweep.runners.progress import compile_notice
from cogsweep.runners.progress import progress as show_progress
from cogsweep.runners.reduction import as_one_participant, empty_moments, reduce_block
from cogsweep.runners.repeatability import check_repeatable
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
    scheduler: Any = None,
) -> Path:
    """Run a spec, or resume or grow its run, and return its result folder.

    `spec` is a dict, a path or a bundled example's name. `out` defaults to `runs/<spec name>`, and
    `jobs` to every core. `set` changes values as `--set` does. `scheduler` is a Dask client, or a
    scheduler's address. If some points raise an error, the rest are run, and then
    `IncompleteError` is raised.
    """
    workers = count_workers(jobs)
    with compile_notice():
        study, path, manifest, gaps, free_bytes = _survey(spec, out, set, overwrite)
        with open_engine(workers, scheduler if gaps else None, path) as engine:
            sizes = choose_sizes(study, gaps, engine.workers)
            if gaps and could_fill(study, gaps, sizes, free_bytes):
                forecast(study, gaps, engine.workers, free_bytes).check_disk()
            with open_folder(path, manifest, overwrite) as folder:
                if folder.is_complete:
                    logger.info(f"{path} is already complete.")
                    return path
                start, layout = time.perf_counter(), Layout(study)
                _finish(layout, folder, _compute(layout, folder, sizes, engine, progress))
    logger.info(f"Wrote {path} in {time.perf_counter() - start:.1f} s.")
    return path


def dry_run(
    spec: SpecSource,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    set: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Forecast:
    """The points, rows, disk and time that `run` would need, from a sample. Nothing is written."""
    with compile_notice():
        study, _, _, gaps, free_bytes = _survey(spec, out, set, overwrite)
        return forecast(study, gaps, count_workers(jobs), free_bytes)


def check_run(spec: SpecSource, out: Path, overwrite: bool) -> bool:
    """Refuse what `run` would refuse, writing nothing. True if `out` is already a result folder."""
    _survey(spec, out, None, overwrite)
    return read_manifest(out) is not None


def _survey(
    spec: SpecSource, out: str | Path | None, changes: Mapping[str, Any] | None, overwrite: bool
) -> tuple[Study, Path, Manifest, list[Chunk], int]:
    """The study, its folder and manifest, what is left to do, and the room for it."""
    study = build_study(spec, changes)
    path = out_path(out, study.name)
    existing = read_manifest(path)
    finished = finished_chunks(path, existing) if existing and not overwrite else []
    study = study if overwrite else continuing(study, existing, finished)
    manifest = describe(study, existing.fingerprint if existing and study.earlier else None)
    if isinstance(existing, Manifest) and finished:
        fewest = fewest_participants(existing, finished)
        if study.participants < fewest < existing.spec["participants"]:
            logger.warning(
                f"To end the run in {path} where it is, use --set participants={fewest}."
            )
    check_folder(path, manifest, overwrite)
    gaps = missing(_whole(study), finished)
    if gaps and study.is_own:
        check_repeatable(study, max(gaps, key=lambda gap: gap.cells))
    freed = sum(existing.sizes.values()) if existing and overwrite else 0
    return study, path, manifest, gaps, free_space(path) + freed


def _whole(study: Study) -> Chunk:
    return Chunk(range(study.participants), range(len(study.grid)))


def _compute(
    layout: Layout, folder: Folder, sizes: Sizes, engine: Engine, progress: bool
) -> Floats:
    """Run the chunks that the folder lacks, and return the moments of all of them."""
    study = layout.study
    totals, finished = empty_moments(study, len(study.grid)), []
    for chunk, reduced, is_over_items in folder.recover():
        if is_over_items is None:  # format version 1
            is_over_items = study.began_over_items
        if is_over_items and not study.over_items:
            reduced = as_one_participant(study, reduced)
        moments.merge(totals, study.order[chunk.places.start : chunk.places.stop], reduced)
        finished.append(chunk)
    folder.keep_inputs(study.sources.files)

    whole, done = _whole(study), sum(chunk.cells for chunk in finished)
    if finished:
        logger.info(f"Continuing {folder.path.name}: {done / whole.cells:.0%} is already done.")
    chunks = (
        c for gap in missing(whole, finished) for c in gap.cut(sizes.chunk, sizes.most_points)
    )
    work = partial(attempt, partial(_run_chunk, layout, folder, sizes))
    with show_progress(study.name, whole.cells, done, progress) as advance:
        outcomes = engine.run(work, tapered(chunks, engine.workers), folder.scratch)
        for chunk, reduced in successes(outcomes, partial(_name, study), "point"):
            moments.merge(totals, study.order[chunk.places.start : chunk.places.stop], reduced)
            advance(chunk.cells)
    return totals


def _name(study: Study, chunk: Chunk) -> str:
    number = study.order[chunk.places.start : chunk.places.stop]
    values = study.grid.points(number)
    listed = ", ".join(f"{name} = {values[name][0]}" for name in study.grid.swept)
    return f"point {number[0]}" + (f" ({listed})" if listed else "")


def _run_chunk(layout: Layout, folder: Folder, sizes: Sizes, chunk: Chunk) -> tuple[Chunk, Floats]:
    """A worker's task: simulate block by block, writing rows and keeping only their moments."""
    study = layout.study
    reduced = empty_moments(study, len(chunk.places))
    with folder.drafting() as drafts:
        with ExitStack() as stack:
            writers = {t: stack.enter_context(Writer(p, _keys(study))) for t, p in drafts.items()}
            for participants, places in chunk.cut(sizes.block, sizes.most_points):
                numbers = study.order[places.start : places.stop]
                rows = np.arange(places.start, places.stop) - chunk.places.start
                with blamed_on_the_model():
                    outputs = study.simulate(numbers, participants)
                    moments.merge(reduced, rows, reduce_block(study, outputs))
                    tables = layout.tables(numbers, participants, outputs)
                for table, content in tables.items():
                    writers[table].write(content)
        folder.commit(chunk, drafts, reduced, study.over_items)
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
