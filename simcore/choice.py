"""Luce's choice rule: each response is chosen in proportion to its strength.

Strengths underflow on ordinary inputs, so the rule takes their logarithms.
"""

import math

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.elementary import exp
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import load, maximum, spread, store


@inline
def choose_rows(strengths: Floats) -> None:
    """Turn (responses, lanes) of log strengths into probabilities, in place."""
    strongest = spread(-math.inf)
    for response in range(len(strengths)):
        strongest = maximum(strongest, load(strengths, response))
    for response in range(len(strengths)):
        store(strengths, response, exp(load(strengths, response) - strongest))
    share_rows(strengths)


@inline
def share_rows(strengths: Floats) -> None:
    """The last step of `choose_rows`, for plain strengths that have not underflowed."""
    summed = spread(0.0)
    for response in range(len(strengths)):
        summed += load(strengths, response)
    for response in range(len(strengths)):
        store(strengths, response, load(strengths, response) / summed)
