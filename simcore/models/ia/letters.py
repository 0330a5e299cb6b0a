"""The letter layer, and the history of what it has sent to the words.

A letter that rests below its threshold and has had only inhibition affects nothing, so it sleeps.
When it is excited or asked about, it is replayed from rest.
"""

import math
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Flags, Floats, Ints
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import WIDTH, Lanes, load, maximum, minimum, spread, store, true_lanes
from cogsweep.simcore.models.ia.network import Network, Settings, update
from cogsweep.simcore.workspace import aligned

# The sum, the least and the greatest of each slot's top letter output.
Tops = tuple[Lanes, Lanes, Lanes]
# The entries of `Letters.counts`.
_AWAKE, _REPLAYED = range(2)


class Letters(NamedTuple):
    """A unit has *fired* in a lane once it has been above threshold there."""

    activation: Floats  # (units, lane)
    top_down: Floats
    is_awake: Flags
    awake: Array  # the units, in the order in which they woke
    counts: Ints
    fired_in: Array  # (units,): a bit for each lane
    fired: Array  # the units that have fired in any lane, in order
    fired_until: Array  # slot j's run from fired_until[j] to fired_until[j + 1]


class History(NamedTuple):
    """All that units receive from below and from their rivals. The last axis is the lane.

    Step t has the rows of `output` from `start[t]` to `start[t + 1]`. The first of them is 0, and
    stands for every unit that had not yet fired.
    """

    scene: Array  # (steps,): a new one begins when any lane's field changes
    bottom_up: Floats  # (scenes, units)
    slot_output: Floats  # (steps, slots)
    start: Array
    place: Array  # (units,): each one's row within a step
    output: Floats
    inhibition: Floats  # (steps,): what a word gets if it has no active letter and is inactive
    starts_cycle: Array  # (steps,): a bit for each lane


def new_letters(network: Network) -> Letters:
    units, slots = len(network.having), network.spelling.shape[1]
    activation, top_down = aligned((2, units, WIDTH))
    awake = np.zeros(units, bool), np.zeros(units + 1, np.uint16), np.zeros(2, np.int64)
    fired = (np.zeros(count, np.uint16) for count in (units, units, slots + 1))
    return Letters(activation, top_down, *awake, *fired)


def new_history(network: Network, steps: int, scenes: int) -> History:
    units, slots = len(network.having), network.spelling.shape[1]
    return History(
        scene=np.zeros(steps, np.uint32),
        bottom_up=aligned((scenes, units, WIDTH)),
        slot_output=aligned((steps, slots, WIDTH)),
        start=np.zeros(steps + 1, np.uint64),
        place=np.zeros(units, np.uint16),
        output=aligned((steps * (units + 1), WIDTH)),
        inhibition=aligned((steps, WIDTH)),
        starts_cycle=np.zeros(steps, np.uint16),
    )


@inline
def rest_letters(letters: Letters, history: History, wakes_all: bool, s: Settings) -> None:
    letters.counts[_AWAKE] = letters.counts[_REPLAYED] = 0
    for slot in range(len(letters.fired_until)):
        letters.fired_until[slot] = 0
    # Below its minimum, inhibition would raise a letter.
    is_restless = (s.letter_rest > s.letter_threshold) | (s.letter_rest < s.letter_min)
    for unit in range(len(letters.activation)):
        store(letters.activation, unit, s.letter_rest)
        store(letters.top_down, unit, spread(0.0))
        letters.fired_in[unit] = history.place[unit] = letters.is_awake[unit] = False
        wake_letter(letters, unit, wakes_all or true_lanes(is_restless) > 0)


@inline
def wake_letter(letters: Letters, unit: int, is_needed: bool) -> None:
    """A branch here would often be mispredicted."""
    count, at = letters.counts[_AWAKE], np.uint64(unit)
    letters.awake[np.uint64(count)] = unit
    letters.counts[_AWAKE] = count + int(is_needed & ~letters.is_awake[at])
    letters.is_awake[at] |= is_needed


@inline
def advance_letters(
    letters: Letters, step: int, history: History, network: Network, s: Settings
) -> int:
    """One step, which uses up `top_down`. Returns the lanes in which a unit is about to fire."""
    awake, replayed = letters.counts[_AWAKE], letters.counts[_REPLAYED]
    letters.counts[_REPLAYED] = awake
    for past in range(step if awake > replayed else 0):
        _advance(letters.awake[replayed:awake], letters, past, False, history, network, s)
    return _advance(letters.awake[:awake], letters, step, True, history, network, s)


@inline
def _advance(
    units: Array,
    letters: Letters,
    step: int,
    is_now: bool,
    history: History,
    network: Network,
    s: Settings,
) -> int:
    bottom_up = history.bottom_up[history.scene[step]]
    has_rivals = true_lanes(s.letter_inhibition > 0.0)
    firing = 0
    for unit in units:
        a, net = load(letters.activation, unit), load(bottom_up, unit)
        if is_now:
            net += s.word_letter_excitation * load(letters.top_down, unit)
            store(letters.top_down, unit, spread(0.0))
        if has_rivals:
            in_slot = load(history.slot_output, (step, network.slot_of[unit]))
            net -= s.letter_inhibition * (in_slot - maximum(a - s.letter_threshold, 0.0))
        a = update(a, net, s.letter_rest, s.letter_decay, s.letter_min, s.letter_max, s.step)
        store(letters.activation, unit, a)
        firing |= true_lanes(a > s.letter_threshold) & ~int(letters.fired_in[unit])
    return firing


@inline
def list_fired(letters: Letters, history: History, network: Network, s: Settings) -> None:
    for place in range(np.uint64(letters.counts[_AWAKE])):
        unit = letters.awake[place]
        letters.fired_in[unit] |= true_lanes(load(letters.activation, unit) > s.letter_threshold)
    rows, listed = np.int64(letters.fired_until[-1]), 0
    for unit in range(np.uint64(len(letters.fired))):
        letters.fired[np.uint64(listed)] = unit
        listed += int(letters.fired_in[unit] > 0)
        letters.fired_until[network.slot_of[unit] + np.uint64(1)] = listed
    for place in range(np.uint64(listed)):
        if not history.place[letters.fired[place]]:
            rows += 1
            history.place[letters.fired[place]] = rows


@inline
def send_letters(letters: Letters, history: History, step: int, s: Settings) -> tuple[Lanes, Tops]:
    """Add the letters' outputs to the history. Returns their sum, and the `Tops`."""
    start = history.start[step]
    history.start[step + 1] = start + letters.fired_until[-1] + np.uint64(1)
    summed = tops = greatest = spread(0.0)
    least = spread(math.inf)
    store(history.output, start, spread(0.0))
    for slot in range(history.slot_output.shape[1]):
        in_slot = top = spread(0.0)
        for place in range(letters.fired_until[slot], letters.fired_until[slot + 1]):
            unit = letters.fired[np.uint64(place)]
            output = maximum(load(letters.activation, unit) - s.letter_threshold, 0.0)
            store(history.output, start + history.place[unit], output)
            in_slot, top = in_slot + output, maximum(top, output)
        store(history.slot_output, (step, slot), in_slot)
        summed, tops = summed + in_slot, tops + top
        least, greatest = minimum(least, top), maximum(greatest, top)
    return summed, (tops, least, greatest)
