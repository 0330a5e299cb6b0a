"""What is measured of the word layer as a trial runs."""

import math
from typing import NamedTuple

from cogsweep.simcore.arrays import Array
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, load, maximum, spread, where
from cogsweep.simcore.models.ia.network import Settings
from cogsweep.simcore.models.ia.words import WordLayer

# A trial oscillates if the summed word activation reverses this many times running, by this much.
_REVERSALS, _SWING = 3, 0.1


class Swings(NamedTuple):
    activity: Lanes
    last: Lanes
    reversals: Lanes
    oscillating: Lanes


@inline
def no_swings(activity: Lanes) -> Swings:
    return Swings(activity, spread(0.0), spread(0.0), spread(0.0))


@inline
def follow_swings(swings: Swings, activity: Lanes, is_running: Lanes) -> Swings:
    change = activity - swings.activity
    swing = where(is_running & (abs(change) > _SWING), change, 0.0)
    reversals = where(swing * swings.last < 0.0, swings.reversals + 1.0, 0.0)
    oscillating = maximum(swings.oscillating, where(reversals >= _REVERSALS, 1.0, 0.0))
    return Swings(activity, swing, reversals, oscillating)


@inline
def find_winner(active: Array, top: Lanes, words: WordLayer, s: Settings) -> tuple[Lanes, Lanes]:
    """The first word whose activation is `top`, and how far into this cycle it was recognised."""
    winner, before = spread(math.nan), spread(0.0)
    for word in active:
        wins = (load(words.activation, word) == top) & ~(winner == winner)
        winner = where(wins, float(word), winner)
        before = where(wins, load(words.previous, word), before)
    short = s.recognition_threshold - before
    return winner, where(short > 0.0, short / (top - before), 0.0)
