"""The single-layer perceptron with Luce's choice rule (Smits & ten Bosch).

d_j = b_j + sum_k w_kj F_k        s_j = 1 / (1 + exp(-d_j))        p_j = s_j / sum_l s_l
"""

import numpy as np

from cogsweep.simcore.arrays import Floats, Points
from cogsweep.simcore.choice import choose_rows
from cogsweep.simcore.choosing import linear
from cogsweep.simcore.choosing.linear import net_input
from cogsweep.simcore.choosing.responses import choice_model, put_lanes
from cogsweep.simcore.choosing.stimuli import Stimuli
from cogsweep.simcore.elementary import log_sigmoid, sigmoid
from cogsweep.simcore.fitting.linear import Perceptron
from cogsweep.simcore.jit import jit
from cogsweep.simcore.lanes import WIDTH, store
from cogsweep.simcore.model import Column
from cogsweep.simcore.workspace import aligned, by_lane


def respond(coefficients: Floats, values: Floats) -> dict[str, Floats]:
    """From (points, responses, bias and weights) and (stimuli, features)."""
    probability, activation = np.empty((2, len(coefficients), len(values), coefficients.shape[1]))
    _respond(by_lane(coefficients), np.ascontiguousarray(values), probability, activation)
    return {"probability": probability, "activation": activation}


@jit
def _respond(coefficients: Floats, values: Floats, probability: Floats, activation: Floats) -> None:
    p, s = aligned((len(coefficients), WIDTH)), aligned((len(coefficients), WIDTH))
    for first in range(0, len(probability), WIDTH):
        for stimulus, features in enumerate(values):
            for response in range(len(p)):
                net = net_input(coefficients, response, first, features)
                store(s, response, sigmoid(net))
                store(p, response, log_sigmoid(net))
            choose_rows(p)
            put_lanes(p, first, stimulus, probability)
            put_lanes(s, first, stimulus, activation)


def _predict(points: Points, stimuli: Stimuli) -> dict[str, Floats]:
    return respond(linear.coefficients(points, stimuli.features, stimuli.responses), stimuli.values)


MODEL = choice_model(
    _predict,
    linear.PARAMETERS,
    (Column("activation", "the response's sigmoid, s", label="activation"),),
    name="slp",
    title="The single-layer perceptron with Luce's choice rule (Smits & ten Bosch)",
    likelihood=Perceptron,
)
