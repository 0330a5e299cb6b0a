"""Backpropagation, with a participant's network in each vector lane."""

from typing import Any, NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Words
from cogsweep.simcore.bits import lowest_one
from cogsweep.simcore.elementary import sigmoid
from cogsweep.simcore.jit import inline, jit, jit_in_place
from cogsweep.simcore.lanes import WIDTH, Lanes, load, load_named, padded, store, true_lanes, where
from cogsweep.simcore.models.stroop.network import OPPOSED, SHAPE, Hidden, output_net
from cogsweep.simcore.streams import (
    Stream,
    load_streams,
    next_uniform,
    next_word,
    open_stream,
    person,
    put_stream,
    store_streams,
    uniforms,
)
from cogsweep.simcore.workspace import aligned

PURPOSE = 0
_VECTORS = 4
# Rows of `Cohort.left`. The patterns left in an epoch are counted cumulatively: red ink, green
# ink, RED, GREEN. Drawing from what is left is a shuffle that needs no list.
_EPOCHS, _RED_INKS, _INKS, _TO_RED_WORDS, _PATTERNS = range(5)
_INPUT_WEIGHTS = 2 * OPPOSED


class _Lessons(NamedTuple):
    """Each lane's parameters."""

    word_ratio: Lanes
    learning_rate: Lanes
    learn_inputs: Lanes
    task_weight: Lanes


class Cohort(NamedTuple):
    """The networks in training. The first axis is the vector, and the last is the lane."""

    weights: Floats
    lessons: Floats
    streams: Words
    left: Floats
    idle: Floats  # the activation of a hidden unit that has no input
    pattern: Floats  # whether it is a word, and whether it is green
    units: Floats  # the two hidden units in use, and the two outputs
    error: Floats
    next_error: Ints


@inline
def new_cohort() -> Cohort:
    return Cohort(
        aligned((_VECTORS, *SHAPE, WIDTH)),
        aligned((_VECTORS, 4, WIDTH)),
        aligned((_VECTORS, 4, WIDTH), np.uint64),
        aligned((_VECTORS, 5, WIDTH)),
        aligned((_VECTORS, WIDTH)),
        aligned((_VECTORS, 2, WIDTH)),
        aligned((_VECTORS, 4, WIDTH)),
        aligned((_VECTORS, WIDTH)),
        np.zeros((_VECTORS, WIDTH), np.int64),
    )


@jit
def train(people: Words, count: int, kinds: Array, out: Floats, errors: Floats) -> None:
    """Train `count` participants of each kind. `errors` is filled if it has room."""
    c, written = new_cohort(), 0
    for first in range(0, len(out), _VECTORS * WIDTH):
        size, patterns = min(_VECTORS * WIDTH, len(out) - first), 0
        c.left[:], c.error[:] = 0, 0
        for place in range(size):
            (kind, who), (v, lane) = divmod(first + place, count), divmod(place, WIDTH)
            s = kinds[kind]
            stream = open_stream(people, person(people, count, who, kind), PURPOSE, 0)
            _enrol(c, v, lane, s, stream)
            c.next_error[v, lane], written = written, written + s.epochs
            patterns = max(patterns, s.epochs * (2 + 2 * s.word_ratio))
        run_patterns(patterns, padded(size) // WIDTH, c, errors)
        for place in range(size):
            for at in np.ndindex(SHAPE):
                out[(first + place, *at)] = c.weights[(place // WIDTH, *at, place % WIDTH)]


@inline
def _enrol(c: Cohort, v: int, lane: int, s: Any, stream: Stream) -> None:
    for row, value in enumerate(
        (s.word_ratio + 0.0, s.learning_rate, s.learn_inputs + 0.0, s.task_weight)
    ):
        c.lessons[v, row, lane] = value
    c.left[v, _EPOCHS, lane] = s.epochs
    for pathway, source, target in np.ndindex(2, 2, 2):
        chance, stream = next_uniform(stream)
        c.weights[v, 0, pathway, source, target, lane] = _INPUT_WEIGHTS[source, target]
        c.weights[v, 1, pathway, source, target, lane] = s.initial_spread * (2 * chance - 1)
    put_stream(c.streams[v], lane, stream)


@jit_in_place
def run_patterns(patterns: int, vectors: int, c: Cohort, errors: Floats) -> None:
    """Each stage waits for the last, so several vectors take turns to keep the processor busy."""
    for v in range(vectors):
        store(c.idle, v, sigmoid(-load_named(_Lessons, c.lessons[v]).task_weight))
    for _ in range(patterns):
        for v in range(vectors):
            ratio = load_named(_Lessons, c.lessons[v]).word_ratio
            is_word, is_green = _draw(c.left[v], c.streams[v], ratio)
            store(c.pattern, (v, 0), where(is_word, 1.0, 0.0))
            store(c.pattern, (v, 1), where(is_green, 1.0, 0.0))
            for unit in range(2):
                store(c.units, (v, unit), _of_pattern(c.weights[v], is_word, is_green, unit))
        for v in range(vectors):
            for unit in range(2):
                store(c.units, (v, unit), sigmoid(load(c.units, (v, unit))))
        for v in range(vectors):
            hidden = _hidden(c, v)
            for output in range(2):
                store(c.units, (v, 2 + output), sigmoid(output_net(c.weights[v], hidden, output)))
        for v in range(vectors):
            error, epochs = _learn(c, v), load(c.left, (v, _EPOCHS))
            ends = load(c.left, (v, _PATTERNS)) == 0.0
            store(c.left, (v, _EPOCHS), where(ends, epochs - 1.0, epochs))
            if len(errors):
                _report(c, v, error, ends, epochs > 0.0, errors)


@inline
def _draw(left: Floats, streams: Words, ratio: Lanes) -> tuple[Lanes, Lanes]:
    """The next pattern: whether it is a word, and whether it is green."""
    is_new = load(left, _PATTERNS) == 0.0
    red_inks, inks = (
        where(is_new, 1.0, load(left, _RED_INKS)),
        where(is_new, 2.0, load(left, _INKS)),
    )
    to_red_words = where(is_new, 2.0 + ratio, load(left, _TO_RED_WORDS))
    patterns = where(is_new, 2.0 + 2.0 * ratio, load(left, _PATTERNS))
    word, stream = next_word(load_streams(streams))
    store_streams(streams, stream)
    drawn = uniforms(word) * patterns
    for row, count in enumerate((red_inks, inks, to_red_words)):
        store(left, _RED_INKS + row, where(drawn < count, count - 1.0, count))
    store(left, _PATTERNS, patterns - 1.0)
    is_word = drawn >= inks
    return is_word, (drawn >= to_red_words) | ((drawn >= red_inks) & ~is_word)


@inline
def _hidden(c: Cohort, v: int) -> Hidden:
    is_word, idle = load(c.pattern, (v, 0)) > 0.0, load(c.idle, v)
    red, green = load(c.units, (v, 0)), load(c.units, (v, 1))
    return (
        where(is_word, idle, red),
        where(is_word, idle, green),
        where(is_word, red, idle),
        where(is_word, green, idle),
    )


@inline
def _learn(c: Cohort, v: int) -> Lanes:
    """One pattern's backward pass, in the lanes with epochs left. Returns its squared error."""
    weights, s, hidden = c.weights[v], load_named(_Lessons, c.lessons[v]), _hidden(c, v)
    is_word, green = load(c.pattern, (v, 0)) > 0.0, load(c.pattern, (v, 1))
    is_green, rate = green > 0.0, where(load(c.left, (v, _EPOCHS)) > 0.0, s.learning_rate, 0.0)
    out = load(c.units, (v, 2)), load(c.units, (v, 3))
    miss = (1.0 - green) - out[0], green - out[1]
    delta = rate * out[0] * (1.0 - out[0]) * miss[0], rate * out[1] * (1.0 - out[1]) * miss[1]

    for pathway in range(2):
        in_use = (is_word if pathway else ~is_word) & (s.learn_inputs > 0.0)
        for unit in range(2):
            h = hidden[2 * pathway + unit]
            to_red = load(weights, (1, pathway, unit, 0))
            to_green = load(weights, (1, pathway, unit, 1))
            store(weights, (1, pathway, unit, 0), to_red + h * delta[0])
            store(weights, (1, pathway, unit, 1), to_green + h * delta[1])
            change = (to_red * delta[0] + to_green * delta[1]) * (h * (1.0 - h))
            for source in range(2):
                at, is_on = (0, pathway, source, unit), in_use & (is_green if source else ~is_green)
                store(weights, at, where(is_on, load(weights, at) + change, load(weights, at)))
    squared: Lanes = miss[0] * miss[0] + miss[1] * miss[1]
    return squared


@inline
def _report(
    c: Cohort, v: int, error: Lanes, ends: Lanes, is_learning: Lanes, errors: Floats
) -> None:
    store(c.error, v, load(c.error, v) + error)
    reporting = true_lanes(ends & is_learning)
    while reporting:
        lane = lowest_one(reporting)
        reporting &= reporting - 1
        errors[c.next_error[v, lane]], c.error[v, lane] = c.error[v, lane], 0
        c.next_error[v, lane] += 1


@inline
def _of_pattern(weights: Floats, is_word: Lanes, is_green: Lanes, unit: int) -> Lanes:
    """The weight to a hidden unit from the one input that is on."""
    ink = where(is_green, load(weights, (0, 0, 1, unit)), load(weights, (0, 0, 0, unit)))
    word = where(is_green, load(weights, (0, 1, 1, unit)), load(weights, (0, 1, 0, unit)))
    return where(is_word, word, ink)
