"""Runs tasks on every core. This is the only parallel layer: kernels release the GIL."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed

from cogsweep.simcore.errors import UserError

Task = TypeVar("Task")
Receipt = TypeVar("Receipt")

_MOST_WORKERS = 4096
_LARGEST_KEPT_BYTES = 30 * 2**20


def count_workers(jobs: int | None) -> int:
    """The number asked for; or, for None or -1, every core that this job has been given."""
    if jobs is None or jobs == -1:
        allotted = os.environ.get("SLURM_CPUS_PER_TASK", "")
        return max(1, min(int(cpu_count()), int(allotted) if allotted.isdigit() else _MOST_WORKERS))
    if not 1 <= jobs <= _MOST_WORKERS:
        raise UserError(f"--jobs must be from 1 to {_MOST_WORKERS}, not {jobs}")
    return jobs


class Engine(Protocol):
    @property
    def workers(self) -> int: ...

    def run(
        self, work: Callable[[Task], Receipt], tasks: Iterable[Task], scratch: Path
    ) -> Iterator[Receipt]:
        """`scratch` is a folder that the workers can see."""


@dataclass(frozen=True)
class Threads:
    workers: int

    def run(
        self, work: Callable[[Task], Receipt], tasks: Iterable[Task], scratch: Path
    ) -> Iterator[Receipt]:
        return execute(work, tasks, self.workers)


def open_engine(workers: int, scheduler: Any, out: Path) -> AbstractContextManager[Engine]:
    if scheduler is None:
        return nullcontext(Threads(workers))
    from cogsweep.runners.cluster import connect

    return connect(scheduler, out)


def execute(
    work: Callable[[Task], Receipt], tasks: Iterable[Task], workers: int
) -> Iterator[Receipt]:
    """Receipts come as tasks finish. joblib keeps any not yet taken, so they must be small."""
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Fetching
    # arrays afresh from the system would add a tenth to a run.
    np.empty(_LARGEST_KEPT_BYTES, np.uint8)
    return through_joblib(work, tasks, n_jobs=workers, prefer="threads")


def through_joblib(
    work: Callable[[Task], Receipt], tasks: Iterable[Task], **options: Any
) -> Iterator[Receipt]:
    pool = Parallel(return_as="generator_unordered", batch_size=1, **options)
    receipts = pool(map(delayed(work), tasks))
    try:
        for receipt in receipts:  # noqa: UP028
            yield receipt
    finally:
        with warnings.catch_warnings(action="ignore"):  # that stopping early wastes work
            receipts.close()
