"""The net input d_j = b_j + sum_k w_kj F_k, which `slp` and `logistic` share."""

from collections.abc import Sequence

import numpy as np

from cogsweep.simcore.arrays import Floats, Points
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, load, maximum, minimum
from cogsweep.simcore.parameters import Parameter

PARAMETERS = (
    Parameter("b_<response>", 0.0, "a response's bias"),
    Parameter("w_<feature>_<response>", 0.0, "weight from a feature to a response"),
)
# Terms are cut off here, so that no sum of them overflows.
HUGE = 1e300


def coefficients(points: Points, features: Sequence[str], responses: Sequence[str]) -> Floats:
    """(points, responses, the bias and then the weights)"""
    names = [[f"b_{j}", *(f"w_{k}_{j}" for k in features)] for j in responses]
    return np.array([[points[name] for name in row] for row in names]).transpose(2, 0, 1)


@inline
def net_input(coefficients: Floats, response: int, first: int, features: Floats) -> Lanes:
    """`coefficients` is (responses, terms, points), and the lanes are the points from `first`."""
    net = _bounded(load(coefficients, (response, 0, first)))
    for feature in range(len(features)):
        net += _bounded(load(coefficients, (response, feature + 1, first)) * features[feature])
    return net


@inline
def _bounded(term: Lanes) -> Lanes:
    return maximum(minimum(term, HUGE), -HUGE)
