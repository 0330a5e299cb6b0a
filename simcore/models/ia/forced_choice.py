"""The best moment for a forced choice between two letters.

P(target) - P(foil), if above 0, rises when the target's mean gains on every other letter's. So of
two such moments only the better needs its exponentials, and few are ever read out.
"""

import math
from typing import NamedTuple

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import (
    WIDTH,
    Lanes,
    load,
    maximum,
    minimum,
    spread,
    store,
    true_lanes,
    where,
)
from cogsweep.simcore.models.ia.letters import Letters, wake_letter
from cogsweep.simcore.models.ia.network import Network, Settings, read_out, running_mean
from cogsweep.simcore.workspace import aligned


class Question(NamedTuple):
    slot: Lanes
    target: Lanes
    foil: Lanes


class Probed(NamedTuple):
    """The letters of the slot that each lane is asked about."""

    mean: Floats
    held: Floats  # the means at the last moment that might be the best
    probability: Floats


def new_probed(network: Network) -> Probed:
    return Probed(*aligned((3, network.letters, WIDTH)))


@inline
def rest_probed(probed: Probed, question: Question, letters: Letters, s: Settings) -> None:
    count = len(probed.mean)
    for letter in range(count):
        store(probed.mean, letter, s.letter_rest)
    for slot in range(len(letters.activation) // count):
        for letter in range(count if true_lanes(question.slot == slot) else 0):
            wake_letter(letters, slot * count + letter, True)


@inline
def average(probed: Probed, question: Question, letters: Letters, s: Settings) -> None:
    count = len(probed.mean)
    for slot in range(len(letters.fired_until) - 1):
        is_asked = question.slot == slot
        for letter in range(count if true_lanes(is_asked) else 0):
            mean, a = load(probed.mean, letter), load(letters.activation, slot * count + letter)
            store(probed.mean, letter, where(is_asked, running_mean(mean, a, s), mean))


@inline
def consider(
    probed: Probed, question: Question, is_due: Lanes, earlier: Lanes, s: Settings
) -> Lanes:
    """Hold this moment, unless the one held is better. `earlier` counts those considered before.

    Returns the advantage at a moment that is let go although it may have been the best, or else 0.
    """
    gain, least, most = spread(0.0), spread(math.inf), spread(-math.inf)
    for letter in range(len(probed.mean)):
        change = load(probed.mean, letter) - load(probed.held, letter)
        gain = where(question.target == letter, change, gain)
        least, most = minimum(least, change), maximum(most, change)
    is_rival, found = is_due & (earlier > 0.0) & (gain > least), spread(0.0)
    if true_lanes(is_rival & (gain < most)):
        found = where(is_rival & (gain < most), advantage(probed, question, s), 0.0)
    is_held = (is_due & (earlier == 0.0)) | is_rival
    for letter in range(len(probed.mean) if true_lanes(is_held) else 0):
        store(
            probed.held,
            letter,
            where(is_held, load(probed.mean, letter), load(probed.held, letter)),
        )
    return found


@inline
def advantage(probed: Probed, question: Question, s: Settings) -> Lanes:
    """P(target) - P(foil) at the moment held."""
    read_out(probed.held, probed.probability, s.letter_scale)
    found = spread(0.0)
    for letter in range(len(probed.held)):
        p = load(probed.probability, letter)
        found += where(question.target == letter, p, where(question.foil == letter, -p, 0.0))
    return found
