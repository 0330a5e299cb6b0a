"""The word layer, of which only the words that could matter are updated.

A word at or below 0 and both thresholds affects nothing, so it can sleep. Call a slot a mismatch
for a word if the word's letter has not yet been active there. Lane m of `bounds` is at least as
active as every word with m or more mismatches. While it is too high, all words with up to m
mismatches must be awake. A word that wakes is replayed from the history, to exactly the state that
it would have had.
"""

import math
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Words
from cogsweep.simcore.bits import ONE, lowest_one
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import (
    LANE_NUMBERS,
    WIDTH,
    Lanes,
    highest,
    load,
    maximum,
    minimum,
    spread,
    store,
    total,
    true_lanes,
    where,
)
from cogsweep.simcore.models.ia.letters import History, Letters
from cogsweep.simcore.models.ia.network import Network, Settings, update
from cogsweep.simcore.workspace import aligned

# As a number of mismatches to allow: the last lane stands for that many or more.
EVERY_WORD = WIDTH - 1
# Sending words back to sleep costs a replay of the rest, so a trial does it only a few times.
_NAPS = 2


class Awake(NamedTuple):
    """The woken words, in the order in which they woke."""

    word: Ints
    spelling: Array  # (slots, words)
    rest: Floats
    activation: Floats
    previous: Floats  # at the end of the last whole cycle
    asleep: Words  # bit set of the lexicon
    within: Words  # scratch for `wake`


class Woken(NamedTuple):
    """How many words are awake, and the most mismatches for which all of them are."""

    words: int
    mismatches: int
    naps_left: int


def new_awake(network: Network) -> Awake:
    count, slots = network.spelling.shape
    room = (count // WIDTH + 2) * WIDTH
    rest, activation, previous = aligned((3, room))
    spelling, within = aligned((slots, room), np.uint64), aligned((WIDTH, WIDTH), np.uint64)
    asleep = aligned(network.every_word.shape, np.uint64)
    return Awake(np.zeros(room, np.int64), spelling, rest, activation, previous, asleep, within)


@inline
def rest_of(frequency: float, settings: Settings) -> float:
    rest: float = settings.word_rest + settings.frequency_gain * frequency
    return rest


@inline
def quiet_level(settings: Settings) -> float:
    level: float = min(0.0, settings.word_threshold, settings.feedback_threshold)
    return level


@inline
def _can_sleep(network: Network, settings: Settings) -> bool:
    """Words must start quiet; and not below their minimum, where inhibition would raise them."""
    return bool(
        rest_of(network.highest_frequency, settings) <= quiet_level(settings)
        and rest_of(network.lowest_frequency, settings) >= settings.word_min
    )


@inline
def _update_word(
    a: Lanes, own: Lanes, inhibition: Lanes, rest: Lanes | float, s: Settings
) -> Lanes:
    # `inhibition` counts every active letter, so a word's own letters give theirs back.
    net = (s.letter_word_excitation + s.letter_word_inhibition) * own - inhibition
    return update(a, net, rest, s.word_decay, s.word_min, s.word_max, s.step)


@inline
def _from_others(inhibition: float, a: Lanes, settings: Settings) -> Lanes:
    """The inhibition, less what a word with this activation sends itself."""
    own_share: Lanes = settings.word_inhibition * maximum(a - settings.word_threshold, 0.0)
    return inhibition - own_share


@inline
def advance_bounds(
    bounds: Lanes,
    tops: tuple[float, float, float],
    inhibition: float,
    network: Network,
    settings: Settings,
) -> Lanes:
    """`tops` is the sum, least and greatest of each slot's top letter output."""
    mismatches, slots = load(LANE_NUMBERS, 0), network.spelling.shape[1]
    own = minimum(tops[0] - mismatches * tops[1], (slots - mismatches) * tops[2])
    rest = rest_of(network.highest_frequency, settings)
    received = _from_others(inhibition, bounds, settings)
    # The update rises with `own` and `rest`, but under strong inhibition it falls with the
    # activation. It is linear in that, so its highest value lies at one end.
    from_floor = _update_word(spread(settings.word_min), own, received, rest, settings)
    return maximum(_update_word(bounds, own, received, rest, settings), from_floor)


@inline
def put_to_sleep(awake: Awake, network: Network) -> None:
    for first in range(0, len(awake.asleep), WIDTH):
        store(awake.asleep, first, load(network.every_word, first))


@inline
def wake_at_start(
    has_words: bool, awake: Awake, letters: Letters, network: Network, settings: Settings
) -> Woken:
    put_to_sleep(awake, network)
    if not has_words or _can_sleep(network, settings):
        return Woken(0, -1, _NAPS)
    return Woken(wake(awake, 0, EVERY_WORD, letters, network, settings), EVERY_WORD, 0)


@inline
def wake_needed(
    woken: Woken,
    needed: int,
    has_new_letter: bool,
    step: int,
    layers: tuple[Awake, Letters, History],
    network: Network,
    settings: Settings,
) -> Woken:
    """Have every word with up to `needed` mismatches awake, and ready for this step."""
    awake, letters, history = layers
    known, mismatches, naps_left = woken
    if needed < mismatches and known > 2 * WIDTH and naps_left:
        put_to_sleep(awake, network)
        known, mismatches, naps_left = 0, needed, naps_left - 1
    elif needed <= mismatches and not has_new_letter:
        return woken
    mismatches = max(mismatches, needed)
    count = wake(awake, known, mismatches, letters, network, settings) if mismatches >= 0 else known
    for past in range(step if count > known else 0):
        advance_words(awake, known, count, history, past, settings)
    return Woken(count, mismatches, naps_left)


@inline
def wake(
    awake: Awake, count: int, mismatches: int, letters: Letters, network: Network, s: Settings
) -> int:
    """Add, at rest, the sleeping words with at most that many mismatches. Returns the new count."""
    slots = network.spelling.shape[1]
    for first in range(0, len(awake.asleep), WIDTH):
        asleep = found = load(awake.asleep, first)
        if mismatches < min(slots, EVERY_WORD):
            # Row m of `within` holds the words with at most m mismatches in the slots so far.
            for m in range(mismatches + 1):
                store(awake.within, m, asleep)
            for slot in range(slots):
                matching = fewer = spread(0)
                for place in range(letters.fired_count[slot]):
                    matching |= load(network.having, (slot, letters.fired[slot, place], first))
                for m in range(mismatches + 1):
                    before = load(awake.within, m)
                    store(awake.within, m, (before & matching) | fewer)
                    fewer = before
            found = load(awake.within, mismatches)
        store(awake.asleep, first, asleep ^ found)
        store(awake.within, 0, found)
        occupied = true_lanes(found > 0)
        while occupied:
            lane = lowest_one(occupied)
            occupied &= occupied - 1
            bits = awake.within[0, lane]
            while bits:
                _add(awake, count, 64 * (first + lane) + lowest_one(bits), network, s)
                bits &= bits - ONE
                count += 1
    return count


@inline
def _add(awake: Awake, count: int, number: int, network: Network, settings: Settings) -> None:
    place, word = np.uint64(count), np.uint64(number)
    awake.word[place] = word
    rest = rest_of(network.frequency[word], settings)
    awake.rest[place] = awake.activation[place] = awake.previous[place] = rest
    for slot in range(np.uint64(len(awake.spelling))):
        awake.spelling[slot, place] = network.spelling[word, slot]


@inline
def advance_words(
    awake: Awake, start: int, stop: int, history: History, step: int, settings: Settings
) -> None:
    """Take the woken words from `start` to `stop` through one step of the history."""
    starts_cycle = settings.substeps == 1 or step % settings.substeps == 0
    for first in range(start, stop, WIDTH):
        own = spread(0.0)
        for active in range(history.start[step], history.start[step + 1]):
            has_it = load(awake.spelling, (history.slot[active], first)) == history.letter[active]
            own = where(has_it, own + history.output[active], own)
        a = load(awake.activation, first)
        if starts_cycle:
            store(awake.previous, first, a)
        inhibition = _from_others(history.inhibition[step], a, settings)
        rest = load(awake.rest, first)
        store(awake.activation, first, _update_word(a, own, inhibition, rest, settings))


@inline
def woken_activation(awake: Awake, first: int, count: int) -> Lanes:
    """Minus infinity in the lanes past the last woken word."""
    return where(load(LANE_NUMBERS, 0) < count - first, load(awake.activation, first), -math.inf)


@inline
def send_output(
    awake: Awake, count: int, letters: Letters, settings: Settings
) -> tuple[float, float, float]:
    """Feed back to the letters. Returns the words' summed output, and the sum and top of W+."""
    output = activity = top = spread(0.0)
    for batch in range(0, count, 64):
        feeding = 0
        for first in range(batch, min(count, batch + 64), WIDTH):
            a = woken_activation(awake, first, count)
            output += maximum(a - settings.word_threshold, 0.0)
            activity += maximum(a, 0.0)
            top = maximum(top, a)
            feeding |= true_lanes(a > settings.feedback_threshold) << (first - batch)
        while feeding:
            place = np.uint64(batch + lowest_one(feeding))
            feeding &= feeding - 1
            feedback = awake.activation[place] - settings.feedback_threshold
            for slot in range(np.uint64(len(awake.spelling))):
                letters.top_down[slot, awake.spelling[slot, place]] += feedback
    return total(output), total(activity), highest(top)


@inline
def most_active(awake: Awake, count: int, top: float) -> int:
    """The place of the word whose activation is `top`; of several, the first in the lexicon."""
    best = -1
    for first in range(0, count, WIDTH):
        tied = true_lanes(woken_activation(awake, first, count) == top)
        while tied:
            place = first + lowest_one(tied)
            tied &= tied - 1
            best = place if best < 0 or awake.word[place] < awake.word[best] else best
    return best
