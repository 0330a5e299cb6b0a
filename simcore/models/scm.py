"""The similarity-choice model, with a prototype P_j for each response.

p_j is proportional to bias_j exp(-sqrt(sum_k c_k^2 (F_k - P_kj)^2))
"""

import numpy as np

from cogsweep.simcore.arrays import Floats, Points
from cogsweep.simcore.choice import choose_rows
from cogsweep.simcore.choosing.linear import HUGE
from cogsweep.simcore.choosing.responses import choice_model, put_lanes
from cogsweep.simcore.choosing.shares import share, shares
from cogsweep.simcore.choosing.stimuli import Stimuli
from cogsweep.simcore.fitting.scm import SimilarityChoice
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH, Lanes, load, maximum, minimum, spread, sqrt, store
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.workspace import aligned, by_lane


def prototypes(points: Points, stimuli: Stimuli) -> Floats:
    """(points, responses, features)"""
    rows = [[points[f"prototype_{k}_{j}"] for k in stimuli.features] for j in stimuli.responses]
    return np.array(rows).transpose(2, 0, 1)


def _check(points: Points, stimuli: Stimuli) -> None:
    shares(points, "bias", stimuli.responses)


def _predict(points: Points, stimuli: Stimuli) -> dict[str, Floats]:
    c = np.stack([points[f"c_{feature}"] for feature in stimuli.features], axis=1)
    with np.errstate(divide="ignore"):
        log_bias = np.log(shares(points, "bias", stimuli.responses).T)
    log_bias = np.broadcast_to(log_bias, (len(c), len(stimuli.responses)))
    probability = np.empty((len(c), len(stimuli.values), len(stimuli.responses)))
    lanes = by_lane(prototypes(points, stimuli)), by_lane(c), by_lane(log_bias)
    _respond(*lanes, stimuli.values, probability)
    return {"probability": probability}


@jit
def _respond(centres: Floats, c: Floats, log_bias: Floats, values: Floats, out: Floats) -> None:
    p, gaps = aligned((len(centres), WIDTH)), aligned((len(c), WIDTH))
    for first in range(0, len(out), WIDTH):
        for stimulus, features in enumerate(values):
            for response in range(len(p)):
                for k, feature in enumerate(features):
                    # Halved, so that the difference cannot overflow.
                    half = abs(0.5 * feature - 0.5 * load(centres, (response, k, first)))
                    store(gaps, k, 2.0 * minimum(load(c, (k, first)) * half, HUGE))
                store(p, response, load(log_bias, (response, first)) - _length(gaps))
            choose_rows(p)
            put_lanes(p, first, stimulus, out)


@inline
def _length(gaps: Floats) -> Lanes:
    """Euclidean length, in units of the largest gap so that no square overflows."""
    unit, squares = spread(1.0), spread(0.0)
    for k in range(len(gaps)):
        unit = maximum(unit, load(gaps, k))
    inverse = 1.0 / unit
    for k in range(len(gaps)):
        squares += (load(gaps, k) * inverse) * (load(gaps, k) * inverse)
    length: Lanes = unit * sqrt(squares)
    return length


MODEL = choice_model(
    _predict,
    (
        Parameter("prototype_<feature>_<response>", 0.0, "where a response's prototype lies"),
        Parameter("c_<feature>", 1.0, "sensitivity to a feature", at_least=0),
        share("bias_<response>", "response biases"),
    ),
    name="scm",
    title="The similarity-choice model, with a prototype for each response",
    check=_check,
    likelihood=SimilarityChoice,
)
