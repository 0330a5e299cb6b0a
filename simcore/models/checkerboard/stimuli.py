"""Draws each participant's checkerboards.

Distances do not depend on the tiles' colours or places, only on which tiles an item flips. So an
item is a set of bits over its pool: for a close item the tiles on which the prototypes differ, and
for a far item those that they share. `boards` lays the same items out as pictures.
"""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Words
from cogsweep.simcore.block import Block
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH
from cogsweep.simcore.models.checkerboard.subsets import draw_sets
from cogsweep.simcore.streams import load_streams, next_uniform, open_stream, put_stream
from cogsweep.simcore.workspace import aligned

ITEMS = ("prototype", "close", "far")
CLOSE, FAR = 0, 1
_TRAINING, _TEST, _LAYOUT = 0, 1, 2
# Past these, lanes gain little on processors with narrow vectors, or leave the cache.
_MOST_WORDS_OF_A_SET, _MOST_WORDS_OF_A_KIND = 8, 2**15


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
def empty_items(recipe: Recipe, people: int) -> tuple[Words, Words]:
    """Room for training and test items: (close or far, category * per_type + item, word, lane).

    A lane holds one participant. Vectors pay for every word of a set at each flip, so large boards
    get a single lane.
    """
    words = (max(pool_size(recipe, CLOSE), pool_size(recipe, FAR)) + 63) // 64
    trained, tested = 2 * recipe.train_per_type, 2 * recipe.test_per_type
    is_small = words <= _MOST_WORDS_OF_A_SET and (trained + tested) * words <= _MOST_WORDS_OF_A_KIND
    lanes = WIDTH if is_small and people >= WIDTH // 2 else 1
    training = aligned((2, trained, words, lanes), np.uint64)
    return training, aligned((2, tested, words, lanes), np.uint64)


@inline
def draw_items(people: Words, who: int, recipe: Recipe, training: Words, tests: Words) -> int:
    """The lane that holds a participant's items. Call it for each participant in turn."""
    lane: int = who % training.shape[3]
    if lane == 0:
        _draw(people[who:], _TRAINING, recipe, training)
        if not recipe.old_tests:
            _draw(people[who:], _TEST, recipe, tests)
            return lane
        for kind, test, word, owner in np.ndindex(tests.shape):
            category, item = divmod(test, recipe.test_per_type)
            studied = category * recipe.train_per_type + item
            tests[kind, test, word, owner] = training[kind, studied, word, owner]
    return lane


@jit
def _draw(people: Words, purpose: int, recipe: Recipe, items: Words) -> None:
    streams = np.empty((4, WIDTH), np.uint64)
    for kind in range(2):
        pool, sets = pool_size(recipe, kind), items[kind]
        sets[:] = 0
        if sets.shape[2] == 1:
            alone = sets.reshape(sets.shape[:2])
            draw_sets(open_stream(people, 0, purpose, kind), pool, recipe.flips, alone)
            continue
        for lane in range(WIDTH):
            put_stream(
                streams, lane, open_stream(people, min(lane, len(people) - 1), purpose, kind)
            )
        draw_sets(load_streams(streams), pool, recipe.flips, sets)


@jit
def _draw_participant(people: Words, recipe: Recipe) -> tuple[Words, Words, Floats]:
    training, tests = empty_items(recipe, 1)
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
        bits = np.unpackbits(items[..., 0].astype("<u8").view(np.uint8), axis=-1, bitorder="little")
        flipped = np.zeros((*items.shape[:2], *differs.shape), np.uint8)
        for kind, pool in ((CLOSE, differs), (FAR, ~differs)):
            flipped[kind][:, pool] = bits[kind, :, : pool.sum()]
        laid_out: Array = flipped.reshape(2, 2, -1, *differs.shape) ^ prototypes[:, None]
        return laid_out

    return Boards(prototypes, lay_out(training), lay_out(tests))
