"""How time and memory grow with cores, participants and points, and what the runner costs."""

import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import alcove
from benchmarks.timing import whole_command
from cogsweep.runners import run
from cogsweep.runners.parquet import Writer
from cogsweep.runners.rows import Layout
from cogsweep.runners.study import build_study

_RANDOM = np.random.default_rng(0)
_TABLE = dict(zip("xyz", _RANDOM.normal(size=(3, 60)).tolist(), strict=True))
_CHOICES = {"stimuli": _TABLE | {"category": list("abc") * 20}, "features": list("xyz")}
_SAMPLED = {
    "participants": 80_000,
    "inputs": _CHOICES | {"responses": list("abc")},
    "fixed": {"trials": 100},
}


def _steps(name: str, low: float, high: float, steps: int) -> dict[str, Any]:
    return {"sweep": {name: {"from": low, "to": high, "steps": steps}}}


_WORDS = {"generate": "forced_choice", "word_length": 4}
_SPECS: dict[str, dict[str, Any]] = {
    "checkerboard": {"participants": 800_000, **_steps("c", 0.1, 1, 16)},
    "ia": {"inputs": _WORDS, **_steps("word_inhibition", 0.1, 0.3, 1200)},
    "stroop": {"participants": 16_000},
    "stroop_static": {"participants": 200_000, "fixed": {"epochs": 200}},
    "slp": _SAMPLED | _steps("w_x_a", 0, 1, 32),
    "logistic": _SAMPLED | _steps("w_x_a", 0, 1, 32),
    "scm": _SAMPLED | _steps("prototype_x_a", 0, 1, 32),
    "gcm": _SAMPLED | _steps("c", 0.1, 1, 32),
    "alcove": {"participants": 600_000, "inputs": alcove.INPUTS},
}


def _run(spec: dict[str, Any], jobs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(spec, folder, jobs=jobs, progress=False)


def _bare(spec: dict[str, Any]) -> None:
    """Only the kernels and, if rows are kept, their Parquet, in blocks like the runner's."""
    study = build_study(spec)
    layout, points = Layout(study), min(len(study.order), 32)
    height = max(1, min(2**18 // (points * len(study.conditions)), study.participants // 16))
    with tempfile.TemporaryDirectory() as folder, Writer(Path(folder, "rows"), ()) as writer:
        for numbers in np.array_split(study.order, len(study.order) // points):
            for first in range(0, study.participants, height):
                people = range(study.participants)[first : first + height]
                outputs = study.simulate(numbers, people)
                for table in layout.tables(numbers, people, outputs).values():
                    writer.write(table)


def lines() -> Iterator[str]:
    yield "\n| Model | One core | Gain from two | The runner adds | With rows kept |"
    yield "|---|--:|--:|--:|--:|"
    for model, given in _SPECS.items():
        spec = {"model": model, "keep": "summary", **given}
        kept = spec | {"keep": "participants"}
        kept |= {"participants": 4000} if "responses" in spec.get("inputs", {}) else {}
        jobs = [partial(_run, spec, 1), partial(_run, spec, 2), partial(_bare, spec)]
        jobs += [partial(_run, kept, 1), partial(_bare, kept)]
        _run(spec | {"participants": 1, "sweep": {}}, 1)  # compiles
        # In turns, so that a slow spell of the machine's falls on all of them.
        turns = [[timeit.timeit(job, number=1) for job in jobs] for _ in range(2)]
        one, two, bare, rows, bare_rows = np.min(turns, axis=0)
        added = f"{one / bare - 1:.0%} | {rows / bare_rows - 1:.0%}"
        yield f"| {model} | {one:.1f} s | {one / two:.2f}× | {added} |"

    yield "\n| Ten times as many, with rows kept | Time | Peak memory |\n|---|--:|--:|"
    sweep = "sweep.c = {{ from = 0.1, to = 1, steps = {} }}"
    for name, spec_text, few in (
        ("participants", "participants = {}\nsweep.c = [0.1, 0.5]", 1_000_000),
        ("points", f"participants = 50\n{sweep}", 100_000),
    ):
        (small, least), (large, most) = (
            whole_command(f'model = "checkerboard"\n{spec_text.format(n)}')[0]
            for n in (few, 10 * few)
        )
        times = f"{small:.1f} s to {large:.1f} s: {large / small:.1f}×"
        yield f"| {few:,} to {10 * few:,} {name} | {times} | {least:.0f} to {most:.0f} MB |"
