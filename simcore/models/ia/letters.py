"""The letter layer. Each slot's letters stand side by side in the vector lanes."""

import math
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Flags, Floats, Ints
from cogsweep.simcore.bits import lowest_one
from cogsweep.simcore.choice import choose
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import WIDTH, load, maximum, spread, store, true_lanes
from cogsweep.simcore.models.ia.network import Network, Settings, running_mean, update
from cogsweep.simcore.streams import Stream, next_uniform
from cogsweep.simcore.workspace import aligned


class Letters(NamedTuple):
    # Each (slots, letters padded).
    activation: Floats
    mean: Floats
    bottom_up: Floats
    top_down: Floats
    # The letters that have been above threshold in this trial: as flags, and listed by slot.
    has_fired: Flags
    fired: Array
    fired_count: Ints
    slot_output: Floats
    # Of the slot last read out: its letters' chances of being reported, and their means then.
    probability: Floats
    last_read: Floats


class History(NamedTuple):
    """All that words receive. Step t has the active letters from `start[t]` to `start[t + 1]`."""

    start: Array
    slot: Array
    letter: Array
    output: Floats
    inhibition: Floats  # at each step: what a word gets if it has none of them and is inactive


def new_letters(network: Network) -> Letters:
    shape = slots, width = network.spelling.shape[1], len(network.is_letter)
    activation, mean, bottom_up, top_down = aligned((4, *shape))
    fired = np.zeros(shape, bool), np.zeros(shape, np.uint32), np.zeros(slots, np.int64)
    return Letters(
        activation, mean, bottom_up, top_down, *fired, np.zeros(slots), *aligned((2, width))
    )


def new_history(network: Network, steps: int) -> History:
    most = steps * network.having.shape[0] * network.having.shape[1]
    slot, letter = np.empty((2, most), np.uint16)
    return History(np.zeros(steps + 1, np.uint64), slot, letter, np.empty(most), np.empty(steps))


@inline
def rest_letters(letters: Letters, settings: Settings) -> None:
    for slot in range(len(letters.activation)):
        for place in range(letters.fired_count[slot]):
            letters.has_fired[slot, letters.fired[slot, place]] = False
        letters.fired_count[slot] = 0
        for first in range(0, letters.activation.shape[1], WIDTH):
            store(letters.activation, (slot, first), spread(settings.letter_rest))
            store(letters.mean, (slot, first), spread(settings.letter_rest))
            store(letters.top_down, (slot, first), spread(0.0))


@inline
def show(
    letters: Letters,
    slot: int,
    inputs: Floats,
    strength: float,
    network: Network,
    settings: Settings,
    stream: Stream,
) -> Stream:
    """Set a slot's bottom-up input from a glyph's feature inputs, (present or absent, features)."""
    width, opened = letters.activation.shape[1], stream
    for first in range(0, width, WIDTH):
        stream, match, seen = opened, spread(0.0), 0.0
        for feature in range(inputs.shape[1]):
            present, absent = inputs[0, feature], inputs[1, feature]
            if settings.detection < 1:
                chance, stream = next_uniform(stream)
                detected = chance < settings.detection
                present, absent = present * detected, absent * detected
            match += (present - absent) * load(network.font, (feature, first)) + absent
            seen += present + absent
        net = settings.feature_excitation * match - settings.feature_inhibition * (seen - match)
        store(letters.bottom_up, (slot, first), strength * net)
    return stream


@inline
def list_active(
    letters: Letters, history: History, step: int, network: Network, settings: Settings
) -> tuple[float, tuple[float, float, float], bool]:
    """Add the letters above threshold to the history.

    Returns their summed output; the sum, least and greatest of each slot's top output; and whether
    any is active for the first time.
    """
    end, has_new, threshold = history.start[step], False, settings.letter_threshold
    summed, tops, least, greatest = 0.0, 0.0, math.inf, 0.0
    for slot in range(np.uint64(len(letters.activation))):
        in_slot = top = 0.0
        for first in range(0, letters.activation.shape[1], WIDTH):
            active = true_lanes(load(letters.activation, (slot, first)) > threshold)
            active &= (1 << min(WIDTH, network.having.shape[1] - first)) - 1  # not the padding
            while active:
                letter = np.uint64(first + lowest_one(active))
                active &= active - 1
                output = letters.activation[slot, letter] - threshold
                history.slot[end], history.letter[end], history.output[end] = slot, letter, output
                end += np.uint64(1)
                in_slot, top = in_slot + output, max(top, output)
                if not letters.has_fired[slot, letter]:
                    letters.has_fired[slot, letter] = has_new = True
                    letters.fired[slot, letters.fired_count[slot]] = letter
                    letters.fired_count[slot] += 1
        letters.slot_output[slot] = in_slot
        summed, tops = summed + in_slot, tops + top
        least, greatest = min(least, top), max(greatest, top)
    history.start[step + 1] = end
    return summed, (tops, least, greatest), has_new


@inline
def advance_letters(letters: Letters, s: Settings) -> None:
    """One step. It uses up `top_down`, which the words then fill again."""
    rule = s.letter_rest, s.letter_decay, s.letter_min, s.letter_max, s.step
    feedback, inhibition = s.word_letter_excitation, s.letter_inhibition
    for first in range(0, letters.activation.shape[1], WIDTH):
        for slot in range(np.uint64(len(letters.activation))):
            at = slot, first
            a = load(letters.activation, at)
            net = load(letters.bottom_up, at) + feedback * load(letters.top_down, at)
            if inhibition:
                net -= inhibition * (
                    letters.slot_output[slot] - maximum(a - s.letter_threshold, 0.0)
                )
            store(letters.activation, at, update(a, net, *rule))
            store(letters.top_down, at, spread(0.0))


@inline
def average(letters: Letters, slot: int, settings: Settings) -> None:
    """One step of a slot's running means, which matter only where a response is read out."""
    for first in range(0, letters.activation.shape[1], WIDTH):
        at = slot, first
        mean = running_mean(load(letters.mean, at), load(letters.activation, at), settings)
        store(letters.mean, at, mean)


@inline
def has_gained(letters: Letters, slot: int, target: int, network: Network) -> bool:
    """Whether the target's mean has gained on any letter's since the last read-out.

    If not, its advantage in a forced choice cannot have grown.
    """
    change, behind = letters.mean[slot, target] - letters.last_read[target], 0
    for first in range(0, len(letters.last_read), WIDTH):
        others = load(letters.mean, (slot, first)) - load(letters.last_read, first)
        behind |= true_lanes(others - load(network.is_letter, first) < change)
    return behind != 0


@inline
def read_out(letters: Letters, slot: int, network: Network, settings: Settings) -> None:
    """Fill `probability` with the chance of reporting each letter in a slot."""
    for first in range(0, len(letters.probability), WIDTH):
        store(letters.last_read, first, load(letters.mean, (slot, first)))
        strength = settings.letter_scale * load(letters.mean, (slot, first))
        store(letters.probability, first, strength + load(network.is_letter, first))
    choose(letters.probability)
