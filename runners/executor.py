"""Runs tasks on every core. This is the only parallel layer: kernels release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from cogsweep.simcore.errors import UserError

Task = TypeVar("Task")
Receipt = TypeVar("Receipt")

_MOST_WORKERS = 4096


def count_workers(jobs: int | None) -> int:
    """The number asked for; or, for None or -1, every core that this job has been given."""
    if jobs is None or jobs == -1:
        allotted = os.environ.get("SLURM_CPUS_PER_TASK", "")
        return max(1, min(int(cpu_count()), int(allotted) if allotted.isdigit() else _MOST_WORKERS))
    if not 1 <= jobs <= _MOST_WORKERS:
        raise UserError(f"--jobs must be from 1 to {_MOST_WORKERS}, not {jobs}")
    return jobs


def execute(
    work: Callable[[Task], Receipt], tasks: Iterable[Task], workers: int
) -> Iterator[Receipt]:
    """Receipts come as tasks finish. joblib keeps any not yet taken, so they must be small."""
    pool = Parallel(workers, prefer="threads", return_as="generator_unordered", batch_size=1)
    yield from pool(map(delayed(work), tasks))
