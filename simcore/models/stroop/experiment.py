"""Runs a block of the full model, and takes its measures and recorded trials."""

from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array, Ints, as_records
from cogsweep.simcore.block import Block, Labels, Outputs, Rows, count_within
from cogsweep.simcore.models.stroop import shared
from cogsweep.simcore.models.stroop.cascade import (
    CORRECT,
    ERROR,
    OUTCOMES,
    TIMEOUT,
    UNITS,
    Job,
    Results,
    new_state,
    run_trials,
)
from cogsweep.simcore.models.stroop.network import CONDITIONS


def simulate(block: Block) -> Outputs:
    networks, points = shared.networks(block), as_records(block.points)
    job = Job(block.people, networks.weights, networks.kind_of, points, shared.targets(block))
    results = _run(job, keeps_each="trials" in block.record)
    counts = results.counts.reshape(*block.shape, CONDITIONS, len(OUTCOMES))
    correct, trials = counts[..., CORRECT], points["trials"][:, None]
    cycles = results.correct_cycles.reshape(correct.shape) / np.where(correct, correct, np.nan)
    outputs: dict[str, Array | Rows] = {
        "rt_ms": _milliseconds(cycles, points[:, None]),
        "cycles": cycles,
        "accuracy": correct / trials,
        "errors": counts[..., ERROR] / trials,
        "timeouts": counts[..., TIMEOUT] / trials,
    }
    if "trials" in block.record:
        outputs["trials"] = _trial_rows(job, results)
    if "time_course" in block.record:
        outputs["time_course"] = _time_course_rows(job)
    return outputs | shared.training_tables(block, networks)


def _milliseconds(cycles: Array, points: Array) -> Array:
    return np.asarray(points["ms_offset"] + points["ms_per_cycle"] * cycles)


def _shape(job: Job) -> tuple[int, int, int]:
    return job.networks.shape[1], len(job.points), CONDITIONS


def _by_cell(job: Job, by_point: Ints) -> Ints:
    return np.broadcast_to(by_point[:, None], _shape(job)).ravel()


def _run(job: Job, keeps_each: bool, traced_steps: Ints | None = None) -> Results:
    trials = _by_cell(job, job.points["trials"])
    steps = np.zeros(0, np.int64) if traced_steps is None else traced_steps
    results = Results(
        counts=np.zeros((len(trials), len(OUTCOMES)), np.int64),
        correct_cycles=np.zeros(len(trials), np.int64),
        each=np.empty((trials.sum() * keeps_each, 2), np.int64),
        trace=np.empty((steps.sum(), len(UNITS))),
        trace_starts=np.cumsum(steps) - steps,
    )
    run_trials(job, new_state(), results)
    return results


def _trial_rows(job: Job, results: Results) -> Rows:
    cell, trial = count_within(_by_cell(job, job.points["trials"]))
    who, point, condition = (index[cell] for index in np.indices(_shape(job)).reshape(3, -1))
    outcome = results.each[:, 1]
    cycles = np.where(outcome == TIMEOUT, np.nan, results.each[:, 0])
    timing: Any = {name: job.points[name][point] for name in ("ms_offset", "ms_per_cycle")}
    columns: dict[str, Array | Labels] = {
        "trial": trial + 1,
        "outcome": Labels(outcome, OUTCOMES),
        "cycles": cycles,
        "rt_ms": _milliseconds(cycles, timing),
    }
    return Rows(who, point, condition, columns)


def _time_course_rows(job: Job) -> Rows:
    """Each cell's first trial, run once to learn its length and once more to record it."""
    job = job._replace(points=job.points.copy())
    job.points["trials"] = 1
    early = _by_cell(job, np.maximum(-job.points["soa"], 0))
    steps = early + _run(job, keeps_each=True).each[:, 0]
    trace = _run(job, keeps_each=False, traced_steps=steps).trace
    cell, step = (np.repeat(numbers, len(UNITS)) for numbers in count_within(steps))
    unit = np.tile(np.arange(len(UNITS)), len(trace))
    who, point, condition = (index[cell] for index in np.indices(_shape(job)).reshape(3, -1))
    layers, names = zip(*UNITS, strict=True)
    columns: dict[str, Array | Labels] = {
        "layer": Labels(unit, layers),
        "unit": Labels(unit, names),
        "cycle": step + 1 - early[cell],
        "activation": trace.ravel(),
    }
    return Rows(who, point, condition, columns)
