"""From probabilities to a choice model's measures, with sampled responses."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints, Points, Words
from cogsweep.simcore.block import Block, Outputs
from cogsweep.simcore.choosing.stimuli import Stimuli, declare_inputs, prepare
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH
from cogsweep.simcore.model import Column, Factor, Model
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.streams import next_uniform, open_stream, person

# `probability` and any other measure, each as (points, stimuli, responses).
Predict = Callable[[Points, Stimuli], dict[str, Floats]]

_RESPONDING = 0


def choice_model(
    predict: Predict,
    parameters: tuple[Parameter, ...],
    measures: tuple[Column, ...] = (),
    has_memory: bool = False,
    **declaration: Any,
) -> Model:
    trials = Parameter("trials", 0, "responses sampled per stimulus", at_least=0, at_most=10**7)
    return Model(
        parameters=(*parameters, trials),
        factors=(Factor("stimulus", "a row of stimuli"), Factor("response", "one of responses")),
        measures=(
            Column(
                "probability",
                "chance of this response",
                label="response probability",
                is_probability=True,
                among="response",
            ),
            *measures,
            Column("count", "times it was sampled; null if trials is 0", int, True, "responses"),
        ),
        simulate=partial(_simulate, predict),
        headline=("probability", "count"),
        inputs=declare_inputs(has_memory),
        prepare=partial(prepare, has_memory=has_memory),
        exact=lambda points: points["trials"] == 0,
        can_pair=True,
        **declaration,
    )


@inline
def put_lanes(rows: Floats, first: int, stimulus: int, out: Floats) -> None:
    """Copy (responses, lanes) into (points, stimuli, responses), from the point `first`."""
    for lane in range(min(WIDTH, len(out) - first)):
        for response in range(len(rows)):
            out[first + lane, stimulus, response] = rows[response, lane]


def _simulate(predict: Predict, block: Block) -> Outputs:
    predicted, trials = predict(block.points, block.data), block.points["trials"]
    shape = (*block.shape, predicted["probability"][0].size)
    outputs = {name: np.broadcast_to(x.reshape(shape[1:]), shape) for name, x in predicted.items()}
    if not trials.any():
        return outputs | {"count": np.broadcast_to(np.nan, shape)}
    counts = _sample(block.people, block.shape[0], predicted["probability"], trials.copy())
    return outputs | {"count": counts.reshape(shape)}


@jit
def _sample(people: Words, participants: int, probability: Floats, trials: Ints) -> Floats:
    """A participant meets the same uniform draws at every point."""
    points, stimuli, responses = probability.shape
    counts = np.full((participants, points, stimuli, responses), np.nan)
    draws, drawn_for = np.empty(trials.max()), (np.uint64(0), -1)
    for who, stimulus, point in np.ndindex(participants, stimuli, points):
        row = person(people, participants, who, point)
        if drawn_for != (people[row, 1], stimulus):
            stream = open_stream(people, row, _RESPONDING, stimulus)
            drawn_for = (people[row, 1], stimulus)
            for trial in range(len(draws)):
                draws[trial], stream = next_uniform(stream)
        if trials[point]:
            tally(
                draws[: trials[point]], probability[point, stimulus], counts[who, point, stimulus]
            )
    return counts


@inline
def tally(draws: Floats, probability: Floats, counts: Floats) -> None:
    """The cumulative sum can round below a draw, so the last possible response takes the rest."""
    last = len(probability) - 1
    while probability[last] == 0:
        last -= 1
    edge, taken = 0.0, 0
    for response in range(len(probability)):
        edge += probability[response]
        below = len(draws)
        if response < last:
            below = 0
            for trial in range(len(draws)):
                below += int(draws[trial] < edge)
        counts[response], taken = below - taken, below
