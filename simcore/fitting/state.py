"""The arrays that the optimiser and the likelihood kernels share.

A *climb* is one search, from one start, on one problem. Each vector lane holds a climb, and takes
the next when it ends. A problem with many stimuli is *wide*: its stimuli are dealt across the lanes
instead, and its climbs go one at a time. That depends on its size alone, so a result never depends
on what else is being fitted.
"""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.lanes import WIDTH, padded
from cogsweep.simcore.workspace import aligned

WIDE = 128
TILE = 16  # stored items that are taken together
FIXED = -1
IDLE = -1


class Problems(NamedTuple):
    """Data sets with the same numbers of stimuli and stored items, in standardised units."""

    features: Floats  # (problems, stimuli, features)
    counts: Floats  # (problems, stimuli, responses)
    memory: Floats  # (problems, responses, items, features and then strength)
    centre: Floats  # (problems, features): what was taken from each feature
    unit: Floats  # (problems, features): and what it was then divided by
    low: Floats  # (problems, parameters); a fixed parameter's `low` and `high` are its value
    high: Floats

    def take(self, which: Array) -> "Problems":
        return Problems(*(values[which] for values in self))


class Layout(NamedTuple):
    """A *place* numbers the free parameters. A response's strength depends on its *slots*."""

    free: Ints  # (places,): each one's parameter
    place: Ints  # (responses, slots), rising along a row; or FIXED
    lapse: int  # the lapse rate's parameter, which is the last; or FIXED if there are no lapses
    # (2, places): 1 for the members of a set with a fixed sum. The second set holds logarithms.
    members: Floats
    sums: Floats  # (2,)


class Climbs(NamedTuple):
    """With `most_steps` of 0 nothing moves, and `probability` and `information` are filled."""

    owner: Ints  # (climbs,): each one's problem
    values: Floats  # (climbs, parameters): the start, and then the end
    log_likelihood: Floats
    gain: Floats  # what one more step was expected to add
    probability: Floats  # (climbs, stimuli, responses)
    information: Floats  # (climbs, places, places)
    tolerance: float
    most_steps: int
    smoothing: float


class Height(NamedTuple):
    """The last axis here and below is the lane. Only lower triangles are kept."""

    log_likelihood: Floats
    gradient: Floats  # (places,)
    information: Floats  # (places, places): minus the Hessian


class Terms(NamedTuple):
    """What a model says about one stimulus: log strengths, and their derivatives by slot."""

    strength: Floats  # (responses,)
    slope: Floats  # (responses, slots)
    curvature: Floats  # (responses, slots, slots); left at 0, Newton's method is Fisher's scoring
    spare: Floats  # (2, slots), for the model's own use
    by_item: Floats  # (2 + slots, TILE), likewise
    by_response: Floats  # (5, responses)
    by_place: Floats  # (2, places)


class Trial(NamedTuple):
    """The lanes' data, the parameters being tried, and what they give."""

    features: Floats  # (rows, features)
    counts: Floats  # (rows, responses)
    memory: Floats  # (responses, features and then strength, items)
    values: Floats  # (parameters,)
    probability: Floats  # (rows, responses)
    height: Height
    terms: Terms


class Search(NamedTuple):
    """The best that each lane has found, and how it is to go on."""

    values: Floats  # (places,)
    height: Height
    low: Floats  # (places,)
    high: Floats
    step: Floats  # (places,)
    factor: Floats  # (places, places)
    damping: Floats
    expected: Floats  # the gain that the last step promised
    firmness: Floats  # the curvature that it assumed
    steps: Floats
    climb: Ints  # or IDLE
    owner: Ints
    taken: Ints  # (1,): how many climbs have begun


def workspace(problems: Problems, layout: Layout) -> tuple[Trial, Search]:
    def rows(*shape: int) -> Floats:
        return np.asarray(aligned((*shape, WIDTH)))

    (_, stimuli, features), (responses, slots) = problems.features.shape, layout.place.shape
    count, places = padded(stimuli) // WIDTH if stimuli >= WIDE else stimuli, len(layout.free)
    tried, best = (Height(rows(), rows(places), rows(places, places)) for _ in range(2))
    terms = Terms(
        rows(responses),
        rows(responses, slots),
        rows(responses, slots, slots),
        rows(2, slots),
        rows(2 + slots, TILE),
        rows(5, responses),
        rows(2, places),
    )
    trial = Trial(
        rows(count, features),
        rows(count, responses),
        rows(responses, features + 1, problems.memory.shape[2]),
        rows(problems.low.shape[1]),
        rows(count, responses),
        tried,
        terms,
    )
    values, low, high, step = rows(4, places)
    damping, expected, firmness, steps = rows(4)
    climb, owner = np.full((2, WIDTH), IDLE)
    factor, taken = rows(places, places), np.zeros(1, np.int64)
    return trial, Search(
        values,
        best,
        low,
        high,
        step,
        factor,
        damping,
        expected,
        firmness,
        steps,
        climb,
        owner,
        taken,
    )
