"""Times one job in cogsweep and in a peer, and checks that they agree."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cogsweep.analysis import Result, load
from cogsweep.runners import fit, run
from cogsweep.simcore.arrays import Floats


@dataclass(frozen=True)
class Workload:
    """`peer` does `peer_units` of the job, and returns the start of the summary's `measure`."""

    name: str
    unit: str
    spec: dict[str, Any] | Callable[[], Floats]  # or a call on arrays
    units: float
    peer: Callable[[], Floats]
    peer_units: float
    measure: str
    tolerance: float


def compare(workload: Workload) -> str:
    """cogsweep is timed from the spec to the finished folder, and the peer only on arrays."""
    expected = workload.peer().ravel()
    peer = _fastest(workload.peer) / workload.peer_units
    spec, row = workload.spec, f"| {workload.name} | {workload.unit} | {_time(peer)} |"
    if callable(spec):
        np.testing.assert_allclose(spec().ravel(), expected, atol=workload.tolerance)
        seconds = _fastest(spec) / workload.units
        return f"{row} {_time(seconds)} | {peer / seconds:,.1f}× | |"
    execute = fit if "candidates" in spec else run
    with tempfile.TemporaryDirectory() as folder:

        def ours(jobs: int | None) -> float:
            def once() -> Path:
                return execute(spec, tempfile.mkdtemp(dir=folder), jobs=jobs, progress=False)

            return _fastest(once) / workload.units

        result = load(execute(spec, Path(folder, "checked")))
        if not isinstance(result, Result):  # ours may find a higher summit than the peer's
            found = result.fits[workload.measure][: len(expected)]
            np.testing.assert_array_less(expected - workload.tolerance, found)
        else:
            found = result.summary[workload.measure][: len(expected)]
            np.testing.assert_allclose(found, expected, atol=workload.tolerance)
        one_core, all_cores = ours(1), ours(None)
    ratios = f"{peer / one_core:,.1f}× | {peer / all_cores:,.1f}×"
    return f"{row} {_time(one_core)} | {ratios} |"


def whole_command(spec: str, *then: str) -> list[tuple[float, float]]:
    """Seconds and peak megabytes, start-up included: of a spec, and of commands on its folder."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.toml").write_text(spec)
        first = ["fit" if "candidates" in spec else "run", "spec.toml", "--out", "out"]
        return [_command(line, folder) for line in (first, *([name, "out"] for name in then))]


def _command(arguments: list[str], folder: str) -> tuple[float, float]:
    # A child's peak memory starts from its parent's, so a small parent takes the reading.
    reading = (
        "import resource, subprocess as s, sys;"
        "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL, stderr=s.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", reading, str(Path(sys.executable).with_name("cogsweep"))]
    start = time.perf_counter()
    peak = int(subprocess.check_output([*line, *arguments], cwd=folder))
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def _fastest(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def _time(seconds: float) -> str:
    for unit, size in (("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"
