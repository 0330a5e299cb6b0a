"""Multinomial logistic choice with lapses: p = (1 - lapse) softmax(d) + lapse / K."""

import numpy as np

from cogsweep.simcore.arrays import Floats, Points
from cogsweep.simcore.choice import choose_rows
from cogsweep.simcore.choosing import linear
from cogsweep.simcore.choosing.linear import net_input
from cogsweep.simcore.choosing.responses import choice_model, put_lanes
from cogsweep.simcore.choosing.stimuli import Stimuli
from cogsweep.simcore.fitting.linear import Logistic
from cogsweep.simcore.jit import jit
from cogsweep.simcore.lanes import WIDTH, load, store
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.workspace import aligned, by_lane


def _predict(points: Points, stimuli: Stimuli) -> dict[str, Floats]:
    lapse = points["lapse"]
    coefficients = linear.coefficients(points, stimuli.features, stimuli.responses)
    probability = np.empty((len(lapse), len(stimuli.values), len(stimuli.responses)))
    _respond(by_lane(coefficients), by_lane(lapse), stimuli.values, probability)
    return {"probability": probability}


@jit
def _respond(coefficients: Floats, lapses: Floats, values: Floats, probability: Floats) -> None:
    p = aligned((len(coefficients), WIDTH))
    for first in range(0, len(probability), WIDTH):
        lapse = load(lapses, first)
        for stimulus, features in enumerate(values):
            for response in range(len(p)):
                store(p, response, net_input(coefficients, response, first, features))
            choose_rows(p)
            for response in range(len(p)):
                store(p, response, (1.0 - lapse) * load(p, response) + lapse / len(p))
            put_lanes(p, first, stimulus, probability)


MODEL = choice_model(
    _predict,
    (*linear.PARAMETERS, Parameter("lapse", 0.0, "chance of a guess", at_least=0, at_most=1)),
    name="logistic",
    title="Multinomial logistic choice, with lapses",
    likelihood=Logistic,
)
