"""Luce's choice rule: each response is chosen in proportion to its strength.

Strengths underflow on ordinary inputs, so the rule takes their logarithms.
"""

import math

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.elementary import exp, sigmoid
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import WIDTH, Lanes, highest, load, maximum, spread, store, total


@inline
def choose(strengths: Floats) -> None:
    """Turn log strengths into probabilities, in place. Pad the array with minus infinity."""
    strongest = spread(-math.inf)
    for start in range(0, len(strengths), WIDTH):
        strongest = maximum(strongest, load(strengths, start))
    shift, summed = highest(strongest), spread(0.0)
    for start in range(0, len(strengths), WIDTH):
        relative = exp(load(strengths, start) - shift)
        store(strengths, start, relative)
        summed += relative
    scale = 1 / total(summed)
    for start in range(0, len(strengths), WIDTH):
        store(strengths, start, load(strengths, start) * scale)


@inline
def choose_rows(strengths: Floats) -> None:
    """`choose` for (responses, WIDTH), with a separate choice in each lane."""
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


@inline
def choose_first(log_strength_ratio: Lanes) -> Lanes:
    """The probability of the first of two responses."""
    return sigmoid(log_strength_ratio)
