"""Noisy, cascaded trials, one in each vector lane. A lane takes the next trial when its own ends.

A cell is one participant at one point in one condition. A trial's noise comes from a stream of its
own, and cycles are summed as whole numbers, so nothing depends on which trials share a vector.
"""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Words
from cogsweep.simcore.bits import lowest_one
from cogsweep.simcore.elementary import sigmoid
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import WIDTH, Lanes, load, maximum, store, true_lanes, where
from cogsweep.simcore.models.stroop import backpropagation
from cogsweep.simcore.models.stroop.network import CONDITIONS, SHAPE, output_net
from cogsweep.simcore.models.stroop.settled import (
    DISTRACTOR,
    RESTING,
    TARGET,
    put_inputs,
    put_output_weights,
)
from cogsweep.simcore.streams import (
    load_streams,
    next_normals,
    open_stream,
    person,
    put_stream,
    store_streams,
)
from cogsweep.simcore.workspace import aligned

OUTCOMES = ("correct", "error", "timeout")
CORRECT, ERROR, TIMEOUT = range(3)
# The rows of `State.activations` and of a trace.
UNITS = (
    *(
        ("hidden", f"{pathway} {color}")
        for pathway in ("color", "word")
        for color in ("red", "green")
    ),
    *((layer, color) for layer in ("output", "evidence") for color in ("red", "green")),
)
_OUTPUT, _EVIDENCE = 4, 6
_CASCADE, _ACCUMULATION, _UNIT_NOISE, _EVIDENCE_NOISE, _THRESHOLD, _MAX_CYCLES, _SOA = range(7)


class Job(NamedTuple):
    people: Words
    networks: Floats  # (kinds, participants, *SHAPE)
    kind_of: Ints
    points: Array
    targets: Ints


class Results(NamedTuple):
    """`each` and `trace` are filled only if they have room."""

    counts: Ints  # (cells, outcome)
    correct_cycles: Ints  # (cells,)
    each: Ints  # (every trial in order, cycles or outcome)
    trace: Floats  # (steps of every trial in order, UNITS)
    trace_starts: Ints


class State(NamedTuple):
    """The last axis of every array is the lane."""

    weights: Floats
    inputs: Floats
    settings: Floats
    resting_output: Floats
    nets: Floats  # hidden, and then output
    activations: Floats
    clock: Floats  # cycles since the target appeared
    streams: Words
    cell: Ints
    place: Ints  # the trial's number among all of the job's


def new_state() -> State:
    shapes = SHAPE, (3, 4), (7,), (2,), (6,), (len(UNITS),), ()
    floats = [aligned((*shape, WIDTH)) for shape in shapes]
    numbers = aligned((4, WIDTH), np.uint64), np.full(WIDTH, -1), np.zeros(WIDTH, np.int64)
    return State._make([*floats, *numbers])


@jit_in_place
def run_trials(job: Job, state: State, out: Results) -> None:
    cell = trial = place = busy = 0
    ended = 2**WIDTH - 1
    while True:
        while ended and cell < len(out.counts):
            lane = lowest_one(ended)
            ended &= ended - 1
            busy |= 1 << lane
            trials = _start(job, state, lane, cell, trial)
            state.place[lane], place, trial = place, place + 1, trial + 1
            if trial == trials:
                cell, trial = cell + 1, 0
        if not busy:
            return
        ended = 0
        while not ended:
            ended = true_lanes(_cycle(state)) & busy
            if len(out.trace):
                _trace(state, busy, out)
        busy ^= ended
        finishing = ended
        while finishing:
            _finish(job, state, lowest_one(finishing), out)
            finishing &= finishing - 1


@inline
def _start(job: Job, state: State, lane: int, cell: int, trial: int) -> int:
    """Put a trial in a lane, settled on the task alone. Returns how many trials its cell has."""
    who, point, condition = _parts(job, cell)
    s = job.points[point]
    if state.cell[lane] != cell:
        state.cell[lane], network = cell, job.networks[job.kind_of[point], who]
        put_output_weights(state.weights, lane, network)
        put_inputs(state.inputs, lane, network, condition, job.targets[point], s)
        rates = s.cascade_rate, s.accumulation_rate, s.unit_noise, s.evidence_noise
        for row, value in enumerate((*rates, s.threshold, float(s.max_cycles), float(s.soa))):
            state.settings[row, lane] = value
        hidden = _at_rest(state, 0), _at_rest(state, 1), _at_rest(state, 2), _at_rest(state, 3)
        for color in range(2):
            store(state.resting_output, color, output_net(state.weights, hidden, color))
    for unit in range(4):
        state.nets[unit, lane] = state.inputs[RESTING, unit, lane]
    for color in range(2):
        state.nets[_OUTPUT + color, lane] = state.resting_output[color, lane]
        state.activations[_EVIDENCE + color, lane] = 0
    state.clock[lane] = min(s.soa, 0)
    purpose = backpropagation.PURPOSE + 1 + condition
    row = person(job.people, job.networks.shape[1], who, point)
    put_stream(state.streams, lane, open_stream(job.people, row, purpose, trial))
    return int(s.trials)


@inline
def _at_rest(state: State, unit: int) -> Lanes:
    return sigmoid(load(state.inputs, (RESTING, unit)))


@inline
def _parts(job: Job, cell: int) -> tuple[int, int, int]:
    rest, condition = divmod(np.uint64(cell), np.uint64(CONDITIONS))
    who, point = divmod(rest, np.uint64(len(job.points)))
    return np.int64(who), np.int64(point), np.int64(condition)  # type: ignore[return-value]


@inline
def _cycle(state: State) -> Lanes:
    """Advance every lane by one cycle, and say which trials have ended."""
    settings, clock = state.settings, load(state.clock, 0)
    has_target, has_distractor = clock >= 0.0, clock >= load(settings, _SOA)
    streams = load_streams(state.streams)
    z0, z1, streams = next_normals(streams)
    z2, z3, streams = next_normals(streams)
    hidden = (
        _unit(state, 0, _hidden_input(state, 0, has_target, has_distractor), z0),
        _unit(state, 1, _hidden_input(state, 1, has_target, has_distractor), z1),
        _unit(state, 2, _hidden_input(state, 2, has_target, has_distractor), z2),
        _unit(state, 3, _hidden_input(state, 3, has_target, has_distractor), z3),
    )
    z0, z1, streams = next_normals(streams)
    z2, z3, streams = next_normals(streams)
    store_streams(state.streams, streams)
    red = _unit(state, _OUTPUT, output_net(state.weights, hidden, 0), z0)
    green = _unit(state, _OUTPUT + 1, output_net(state.weights, hidden, 1), z1)

    drift, noise = load(settings, _ACCUMULATION) * (red - green), load(settings, _EVIDENCE_NOISE)
    for_red = load(state.activations, _EVIDENCE) + where(has_target, noise * z2 + drift, 0.0)
    for_green = load(state.activations, _EVIDENCE + 1) + where(has_target, noise * z3 - drift, 0.0)
    store(state.activations, _EVIDENCE, for_red)
    store(state.activations, _EVIDENCE + 1, for_green)
    store(state.clock, 0, clock + 1.0)
    responded = maximum(for_red, for_green) >= load(settings, _THRESHOLD)
    return responded | (clock + 1.0 >= load(settings, _MAX_CYCLES))


@inline
def _hidden_input(state: State, unit: int, has_target: Lanes, has_distractor: Lanes) -> Lanes:
    net = load(state.inputs, (RESTING, unit))
    net = where(has_target, net + load(state.inputs, (TARGET, unit)), net)
    return where(has_distractor, net + load(state.inputs, (DISTRACTOR, unit)), net)


@inline
def _unit(state: State, row: int, arriving: Lanes, normal: Lanes) -> Lanes:
    """Move a unit's net input toward what arrives. The noise is not kept in it."""
    net = load(state.nets, row)
    net += load(state.settings, _CASCADE) * (arriving - net)
    store(state.nets, row, net)
    activation = sigmoid(net + load(state.settings, _UNIT_NOISE) * normal)
    store(state.activations, row, activation)
    return activation


@inline
def _finish(job: Job, state: State, lane: int, out: Results) -> None:
    cell, cycles = state.cell[lane], int(state.clock[lane])
    target = job.targets[_parts(job, cell)[1]]
    right = state.activations[_EVIDENCE + target, lane]
    wrong = state.activations[_EVIDENCE + 1 - target, lane]
    outcome = CORRECT if right > wrong else ERROR
    outcome = outcome if max(right, wrong) >= state.settings[_THRESHOLD, lane] else TIMEOUT
    out.counts[cell, outcome] += 1
    out.correct_cycles[cell] += cycles if outcome == CORRECT else 0
    if len(out.each):
        out.each[state.place[lane], 0], out.each[state.place[lane], 1] = cycles, outcome


@inline
def _trace(state: State, busy: int, out: Results) -> None:
    for lane in range(WIDTH):
        if busy >> lane & 1:
            steps = int(state.clock[lane] - min(state.settings[_SOA, lane], 0))
            for unit in range(len(state.activations)):
                row = out.trace_starts[state.place[lane]] + steps - 1
                out.trace[row, unit] = state.activations[unit, lane]
