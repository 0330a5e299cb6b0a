"""The network's settled, noise-free response to the six conditions."""

from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.elementary import sigmoid
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH, load, store
from cogsweep.simcore.models.stroop.network import (
    CONDITIONS,
    NOTHING,
    SHAPE,
    output_net,
    stimulus,
)
from cogsweep.simcore.workspace import aligned

# What a hidden unit receives: from the task units alone, and from each stimulus.
RESTING, TARGET, DISTRACTOR = 0, 1, 2


@inline
def put_inputs(
    inputs: Floats, lane: int, network: Floats, condition: int, target: int, settings: Any
) -> None:
    """Fill a lane of `inputs`, which is (RESTING, TARGET or DISTRACTOR; hidden unit; lane)."""
    task, distractor = stimulus(condition, target)
    for unit in range(4):
        pathway, color = divmod(unit, 2)
        attended = pathway == task
        task_unit = settings.attention if attended else 0.0
        inputs[RESTING, unit, lane] = settings.task_weight * (task_unit - 1)
        inputs[TARGET, unit, lane] = network[0, pathway, target, color] if attended else 0.0
        is_shown = not attended and distractor != NOTHING
        inputs[DISTRACTOR, unit, lane] = network[0, pathway, distractor, color] if is_shown else 0.0


@inline
def put_output_weights(weights: Floats, lane: int, network: Floats) -> None:
    for pathway in range(2):
        for source in range(2):
            for target in range(2):
                weights[1, pathway, source, target, lane] = network[1, pathway, source, target]


@jit
def settle(networks: Floats, kind_of: Ints, points: Array, targets: Ints) -> Floats:
    """The outputs, as (red or green, participants, points, conditions)."""
    cells = networks.shape[1] * len(points)
    out = np.empty((2, cells, CONDITIONS))
    weights, inputs = aligned((*SHAPE, WIDTH)), aligned((CONDITIONS, 3, 4, WIDTH))
    outputs = aligned((2, CONDITIONS, WIDTH))
    for first in range(0, cells, WIDTH):
        lanes = min(WIDTH, cells - first)
        for lane in range(lanes):
            who, point = divmod(first + lane, len(points))
            network = networks[kind_of[point], who]
            put_output_weights(weights, lane, network)
            for condition in range(CONDITIONS):
                put_inputs(
                    inputs[condition], lane, network, condition, targets[point], points[point]
                )
        for condition in range(CONDITIONS):
            given = inputs[condition]
            hidden = _hidden(given, 0), _hidden(given, 1), _hidden(given, 2), _hidden(given, 3)
            for color in range(2):
                store(outputs, (color, condition), sigmoid(output_net(weights, hidden, color)))
                for lane in range(lanes):
                    out[color, first + lane, condition] = outputs[color, condition, lane]
    return out.reshape(2, networks.shape[1], len(points), CONDITIONS)


@inline
def _hidden(inputs: Floats, unit: int) -> Floats:
    stimuli = load(inputs, (TARGET, unit)) + load(inputs, (DISTRACTOR, unit))
    return sigmoid(load(inputs, (RESTING, unit)) + stimuli)
