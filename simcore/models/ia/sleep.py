"""Lets the words that cannot matter sleep, and wakes them in time.

A word at or below 0 and both thresholds is *quiet*, and affects nothing. Call a slot a mismatch for
a word if the word's letter has not yet fired there. Row m of `bounds` is at least as active as
every word with m or more mismatches that has always been quiet. While it is too high, all words
with up to m mismatches must be awake. A word that wakes is replayed from the history, to exactly
the state that it would have had.

Any other word stays awake. Its own output is in the history, and a replay that missed it by a
rounding error would feed on the difference.

A word that any lane needs is updated in all of them, so lanes that show the same display are cheap.
"""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Words
from cogsweep.simcore.bits import ONE, lowest_one
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import (
    WIDTH,
    Lanes,
    lanes_of,
    load,
    maximum,
    minimum,
    spread,
    store,
    true_lanes,
    where,
)
from cogsweep.simcore.models.ia.letters import History, Letters, Tops
from cogsweep.simcore.models.ia.network import Network, Settings
from cogsweep.simcore.models.ia.words import (
    WordLayer,
    advance_words,
    put_at_rest,
    quiet_level,
    rest_of,
    sent_at,
    update_word,
)
from cogsweep.simcore.workspace import aligned

# To allow this many mismatches is to wake every word.
_MOST_MISMATCHES = 7
# Keeps a bound above a word that would equal it but for rounding.
_MARGIN = 1 + 1e-9


class Sleep(NamedTuple):
    bounds: Floats  # (mismatches, lane)
    is_awake: Words  # bit set of the lexicon
    is_waking: Words  # likewise
    waking: Array  # as a list
    fired: Array  # for `_find`: `Letters.fired` and `fired_until` of one lane
    fired_until: Array


Layers = tuple[Letters, History, WordLayer, Sleep]


def new_sleep(network: Network) -> Sleep:
    count, slots = network.spelling.shape
    bounds = aligned((min(slots, _MOST_MISMATCHES) + 1, WIDTH))
    is_awake, is_waking = aligned((2, len(network.every_word)), np.uint64)
    fired = np.zeros(len(network.having), np.uint16), np.zeros(slots, np.uint64)
    return Sleep(bounds, is_awake, is_waking, np.zeros(count, np.uint32), *fired)


@inline
def rest_words(layers: Layers, network: Network, s: Settings) -> tuple[Lanes, int]:
    """Returns the mismatches that each lane must always allow, or -1; and how many words are awake.

    To sleep, words must start quiet. Below their minimum, inhibition would raise them.
    """
    _, _, words, sleep = layers
    highest, lowest = rest_of(network.highest_frequency, s), rest_of(network.lowest_frequency, s)
    for m in range(len(sleep.bounds)):
        store(sleep.bounds, m, highest)
    is_restless = (highest > quiet_level(s)) | (lowest < s.word_min)
    for first in range(0, len(sleep.is_awake), WIDTH):
        store(
            sleep.is_awake,
            first,
            load(network.every_word, first) if true_lanes(is_restless) else spread(0),
        )
    awake = _list(sleep.is_awake, words.awake)
    put_at_rest(words, words.awake[:awake], network, s)
    return where(is_restless, len(sleep.bounds) - 1.0, -1.0), awake


@inline
def advance_bounds(
    sleep: Sleep, tops: Tops, inhibition: Lanes, network: Network, s: Settings
) -> Lanes:
    """Returns the most mismatches with which a word could be active after this step, or -1."""
    slots, rest = network.spelling.shape[1], rest_of(network.highest_frequency, s)
    needed = spread(-1.0)
    for m in range(len(sleep.bounds)):
        own = _MARGIN * minimum(tops[0] - m * tops[1], (slots - m) * tops[2])
        # The update rises with `own` and `rest`, but under strong inhibition it falls with the
        # activation. It is linear in that, so its highest value lies at one end.
        from_floor = update_word(s.word_min, own, inhibition, rest, s)
        bound = maximum(update_word(load(sleep.bounds, m), own, inhibition, rest, s), from_floor)
        store(sleep.bounds, m, bound)
        needed = where(bound > quiet_level(s), float(m), needed)
    return needed


@inline
def wake(
    lanes: int,
    needed: Lanes,
    awake: int,
    step: int,
    layers: Layers,
    network: Network,
    s: Settings,
) -> int:
    """Wake the words that some lanes need, ready for this step. Returns how many are awake."""
    letters, history, words, sleep = layers
    while lanes:
        lane, alike, mismatches = lowest_one(lanes), lanes, 0
        for place in range(letters.fired_until[-1]):
            fired_in = int(letters.fired_in[letters.fired[place]])
            alike &= fired_in if fired_in >> lane & 1 else ~fired_in
        while true_lanes(needed > mismatches) & alike:
            mismatches += 1
        _find(sleep, lane, mismatches, letters, network)
        lanes ^= alike
    waking = sleep.waking[: _list(sleep.is_waking, sleep.waking)]
    if not len(waking):
        return awake
    for first in range(0, len(sleep.is_awake), WIDTH):
        store(sleep.is_awake, first, load(sleep.is_awake, first) | load(sleep.is_waking, first))
        store(sleep.is_waking, first, spread(0))
    put_at_rest(words, waking, network, s)
    for past in range(step):
        advance_words(words, waking, sent_at(history, past), network, s)
    return _list(sleep.is_awake, words.awake)


@inline
def _find(sleep: Sleep, lane: int, mismatches: int, letters: Letters, network: Network) -> None:
    """Mark as waking the sleeping words with at most that many mismatches in one lane."""
    count = np.uint64(0)
    for place in range(np.uint64(letters.fired_until[-1])):
        sleep.fired[count] = unit = letters.fired[place]
        count += np.uint64(letters.fired_in[unit] >> lane & 1)
        sleep.fired_until[network.slot_of[unit]] = count
    for slot in range(len(sleep.fired_until)):
        if letters.fired_until[slot] == letters.fired_until[slot + 1]:
            sleep.fired_until[slot] = 0
    # Each word has a counter of three bits, set to overflow at one mismatch too many.
    start, slots = 7 - mismatches, len(sleep.fired_until) * (mismatches < len(sleep.bounds) - 1)
    for first in range(0, len(sleep.is_awake), WIDTH):
        ones, twos, fours = spread(-(start & 1)), spread(-(start >> 1 & 1)), spread(-(start >> 2))
        found, taken = load(network.every_word, first) ^ load(sleep.is_awake, first), np.uint64(0)
        for slot in range(np.uint64(slots)):
            carry = ~spread(0)
            while taken < sleep.fired_until[slot]:
                carry &= ~load(network.having, (sleep.fired[taken], first))
                taken += ONE
            ones, carry = ones ^ carry, ones & carry
            twos, carry = twos ^ carry, twos & carry
            fours, found = fours ^ carry, found & ~(fours & carry)
        store(sleep.is_waking, first, load(sleep.is_waking, first) | found)


@inline
def _list(bit_set: Words, out: Array) -> int:
    count = 0
    for first in range(0, len(bit_set), WIDTH):
        occupied = true_lanes(load(bit_set, first) > 0)
        while occupied:
            at = first + lowest_one(occupied)
            occupied &= occupied - 1
            bits = bit_set[np.uint64(at)]
            while bits:
                out[np.uint64(count)] = 64 * at + lowest_one(bits)
                bits &= bits - ONE
                count += 1
    return count


@inline
def put_to_sleep(needed: Lanes, awake: int, layers: Layers, network: Network) -> int:
    """Stop updating the words that no lane needs. Returns how many are still awake."""
    letters, _, words, sleep = layers
    kept, most = 0, len(sleep.bounds) - 1.0
    for word in words.awake[:awake]:
        mismatches = spread(0.0)
        for slot in range(np.uint64(network.spelling.shape[1])):
            has_fired = lanes_of(letters.fired_in[network.spelling[word, slot]])
            mismatches = where(has_fired, mismatches, mismatches + 1.0)
        is_needed = words.has_sent[word] | (true_lanes(minimum(mismatches, most) <= needed) > 0)
        words.awake[np.uint64(kept)] = word
        sleep.is_awake[np.uint64(word >> 6)] ^= np.uint64(not is_needed) << np.uint64(word & 63)
        kept += int(is_needed)
    return kept
