"""Runs tasks on a Dask cluster, through joblib. Workers write to the shared result folder."""

import hashlib
import logging
import os
import pickle
import tempfile
from asyncio import CancelledError
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from cogsweep.runners.executor import through_joblib
from cogsweep.runners.own_code import own_modules
from cogsweep.runners.paths import nearest_existing
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.jit import source_digest

try:
    import cloudpickle
    import distributed
    from joblib._dask import DaskDistributedBackend
except ImportError:
    raise UserError("a scheduler needs Dask: install cogsweep with its [cluster] extra") from None

_SECONDS_TO_CONNECT = 10
# Enough for workers that join later, as a batch system starts them.
_TASKS_IN_FLIGHT = 512

logger = logging.getLogger(__name__)


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        """Told of one thread, joblib would run everything here instead."""
        return max(2, sum(self.client.nthreads().values()))


@dataclass(frozen=True)
class Cluster:
    client: Any
    workers: int

    def run(self, work: Callable[[Any], Any], tasks: Iterable[Any], scratch: Path) -> Iterator[Any]:
        """The work is sent once, as a file, and each task only names it."""
        with ExitStack() as stack:
            for module in own_modules():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            content = cloudpickle.dumps(work)
        digest = hashlib.sha256(content).hexdigest()
        (scratch / digest).write_bytes(content)
        task = partial(_do, str(scratch / digest), source_digest())
        backend, ahead = _Backend(client=self.client), max(_TASKS_IN_FLIGHT, 4 * self.workers)
        try:
            yield from through_joblib(task, tasks, n_jobs=-1, backend=backend, pre_dispatch=ahead)
        except distributed.KilledWorker:
            raise UserError(
                "several workers in turn died on one chunk, perhaps for lack of memory. "
                "Finished work is kept: the same command resumes it"
            ) from None
        except (CancelledError, distributed.CancelledError, distributed.comm.CommClosedError):
            raise UserError(
                "the scheduler has gone. Finished work is kept: the same command resumes it"
            ) from None


@contextmanager
def connect(scheduler: Any, out: Path) -> Iterator[Cluster]:
    """`scheduler` is an address, a cluster or a client. A client is left open."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            try:
                client = distributed.Client(
                    scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False
                )
            except (OSError, ValueError) as error:
                raise UserError(f"no Dask scheduler answers at {scheduler}: {error}") from None
            stack.enter_context(client)
        if not client.nthreads():
            logger.warning("Waiting for the first worker to join the scheduler.")
            client.submit(int, pure=False).result()  # a task, so that an adaptive cluster grows
        with tempfile.NamedTemporaryFile(prefix=".cogsweep-", dir=nearest_existing(out)) as token:
            for worker, found in client.run(
                _objection, token.name, source_digest(), on_error="return"
            ).items():
                if isinstance(found, ImportError):
                    found = f"cannot import cogsweep ({found})"
                if found:
                    raise UserError(f"the worker at {worker} {found}")
        yield Cluster(client, max(1, sum(client.nthreads().values())))


def _objection(file: str, digest: str) -> str:
    """Why this worker cannot take part, if it cannot."""
    folder = Path(file).parent
    if not (Path(file).exists() and os.access(folder, os.W_OK)):
        return f"cannot see or write to {folder}; put --out on a file system that all workers share"
    return "" if digest == source_digest() else "has another version of cogsweep; install this one"


def _do(file: str, digest: str, task: Any) -> Any:
    if objection := _objection(file, digest):
        raise UserError(f"the worker at {distributed.get_worker().address} {objection}")
    return _load(file)(task)


@lru_cache(maxsize=1)
def _load(file: str) -> Any:
    content = Path(file).read_bytes()
    if hashlib.sha256(content).hexdigest() != Path(file).name:
        raise UserError(f"{file} is not what this run wrote")
    return pickle.loads(content)
