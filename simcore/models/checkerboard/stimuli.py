"""Draws each participant's checkerboards.

Distances do not depend on the tiles' colours or places, only on which tiles an item flips. So an
item is a set of bits over its pool: for a close item the tiles on which the prototypes differ, and
for a far item those that they share. `boards` lays the same items out as pictures.
"""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Words
from cogsweep.simcore.bits import ONE
from cogsweep.simcore.block import Block
from cogsweep.simcore.jit import inline, jit, jit_in_place
from cogsweep.simcore.streams import Stream, next_uniform, next_word, open_stream, take_below

ITEMS = ("prototype", "close", "far")
CLOSE, FAR = 0, 1
_TRAINING, _TEST, _LAYOUT = 0, 1, 2


class Recipe(NamedTuple):
    size: int = 16
    differ_per_row: int = 7
    flips: int = 25
    train_per_type: int = 20
    test_per_type: int = 1
    old_tests: bool = False


class Boards(NamedTuple):
    """One participant's stimuli, as 0s and 1s. The last two axes are a board's rows and columns."""

    prototypes: Array  # (category, ...)
    training: Array  # (close or far, category, item, ...)
    tests: Array  # as training


@inline
def pool_size(recipe: Recipe, kind: int) -> int:
    differing = recipe.size * recipe.differ_per_row
    return differing if kind == CLOSE else recipe.size**2 - differing


@inline
def empty_items(recipe: Recipe, per_type: int) -> Words:
    """Room for items, as (close or far, category * per_type + item, word)."""
    words = (max(pool_size(recipe, CLOSE), pool_size(recipe, FAR)) + 63) // 64
    return np.zeros((2, 2 * per_type, words), np.uint64)


@inline
def draw_items(people: Words, who: int, recipe: Recipe, training: Words, tests: Words) -> None:
    for kind in range(2):
        pool = pool_size(recipe, kind)
        _draw_sets(open_stream(people, who, _TRAINING, kind), pool, recipe.flips, training[kind])
        if not recipe.old_tests:
            _draw_sets(open_stream(people, who, _TEST, kind), pool, recipe.flips, tests[kind])
            continue
        for test in range(tests.shape[1]):
            category, item = divmod(test, recipe.test_per_type)
            for word in range(tests.shape[2]):
                studied = category * recipe.train_per_type + item
                tests[kind, test, word] = training[kind, studied, word]


@jit_in_place  # compiled apart, its loop has the registers to itself
def _draw_sets(stream: Stream, pool: int, flips: int, sets: Words) -> None:
    """Floyd's sampling. The sets take turns, so that no step waits for the one before it."""
    words = np.uint64(sets.shape[1])
    flat = sets.reshape(-1)
    for word in range(np.uint64(len(flat))):
        flat[word] = 0
    for last in range(pool - flips, pool):
        start = np.uint64(0)
        for _ in range(len(sets) // 2):
            random, stream = next_word(stream)
            for _ in range(2):
                tile, random = take_below(random, last + 1)
                taken = (flat[start + (tile >> np.uint64(6))] >> (tile & np.uint64(63))) & ONE
                tile = np.uint64(last) if taken else tile
                flat[start + (tile >> np.uint64(6))] |= ONE << (tile & np.uint64(63))
                start += words


@jit
def _draw_participant(people: Words, recipe: Recipe) -> tuple[Words, Words, Floats]:
    training = empty_items(recipe, recipe.train_per_type)
    tests = empty_items(recipe, recipe.test_per_type)
    draw_items(people, 0, recipe, training, tests)
    uniforms = np.empty(2 * recipe.size**2)
    stream = open_stream(people, 0, _LAYOUT, 0)
    for i in range(len(uniforms)):
        uniforms[i], stream = next_uniform(stream)
    return training, tests, uniforms


def boards(recipe: Recipe, participant: int = 0, seed: int = 0) -> Boards:
    """The boards that a participant sees in any run with this seed."""
    people = Block({}, range(participant, participant + 1), seed).people
    training, tests, uniforms = _draw_participant(people, recipe)
    colours, ranks = uniforms.reshape(2, recipe.size, recipe.size)
    differs = ranks.argsort(axis=1) < recipe.differ_per_row
    prototypes = np.stack([colours < 0.5, (colours < 0.5) ^ differs]).astype(np.uint8)

    def lay_out(items: Words) -> Array:
        bits = np.unpackbits(items.astype("<u8").view(np.uint8), axis=-1, bitorder="little")
        flipped = np.zeros((*items.shape[:2], *differs.shape), np.uint8)
        for kind, pool in ((CLOSE, differs), (FAR, ~differs)):
            flipped[kind][:, pool] = bits[kind, :, : pool.sum()]
        laid_out: Array = flipped.reshape(2, 2, -1, *differs.shape) ^ prototypes[:, None]
        return laid_out

    return Boards(prototypes, lay_out(training), lay_out(tests))
