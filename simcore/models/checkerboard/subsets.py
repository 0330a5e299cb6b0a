"""Draws random sets of tiles, as bits, for one participant or for one in each vector lane."""

from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Words
from cogsweep.simcore.bits import ONE
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import Lanes, load, spread, store, where
from cogsweep.simcore.streams import Stream, next_word, take_below, take_below_in_lanes

# A tile's number, shifted and masked, gives its word and its bit.
_WORD, _BIT = np.uint64(6), np.uint64(63)


@jit_in_place  # compiled apart, its loop has the registers to itself
def draw_sets(stream: Stream, pool: int, flips: int, sets: Words) -> None:
    """Floyd's sampling, into zeros shaped (set, word) or, for a stream of lanes, (set, word, lane).

    The sets take turns, so that no step waits for the one before it.
    """
    for last in range(np.uint64(pool - flips), np.uint64(pool)):
        for pair in range(np.uint64(len(sets) // 2)):
            random, stream = next_word(stream)
            for item in (pair + pair, pair + pair + ONE):
                if sets.ndim == 2:  # settled when it compiles
                    random = _flip(sets, item, random, last)
                else:
                    random = _flip_in_lanes(sets, item, random, last)


@inline
def _flip(sets: Words, item: Any, random: np.uint64, last: Any) -> np.uint64:
    """Flip a tile up to the last, or the last if that one is taken. Returns unused randomness."""
    tile, random = take_below(random, last + ONE)
    taken = (sets[item, tile >> _WORD] >> (tile & _BIT)) & ONE
    tile = last if taken else tile
    sets[item, tile >> _WORD] |= ONE << (tile & _BIT)
    return random


@inline
def _flip_in_lanes(sets: Words, item: Any, random: Lanes, last: Any) -> Lanes:
    """Each lane's tile is in a word of its own. Visiting them all is quicker than gathering."""
    tile, random = take_below_in_lanes(random, last + ONE)
    bit, taken, top = ONE << (tile & _BIT), spread(0), last >> _WORD
    for word in range(top + ONE):
        before, added = load(sets, (item, word)), where(tile >> _WORD == word, bit, 0)
        taken |= before & added
        store(sets, (item, word), before | added)
    instead = where(taken > 0, spread(ONE << (last & _BIT)), 0)
    store(sets, (item, top), load(sets, (item, top)) | instead)
    return random
