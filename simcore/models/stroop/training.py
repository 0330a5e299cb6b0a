"""Backpropagation, with a participant's network in each vector lane."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Words, as_records
from cogsweep.simcore.bits import lowest_one
from cogsweep.simcore.block import Block
from cogsweep.simcore.elementary import sigmoid
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH, Lanes, load, spread, store, true_lanes, where
from cogsweep.simcore.models.stroop.network import OPPOSED, PUBLISHED, SHAPE, output_net
from cogsweep.simcore.streams import (
    load_streams,
    next_uniform,
    next_word,
    open_stream,
    person,
    put_stream,
    uniforms,
)
from cogsweep.simcore.workspace import aligned

TRAINING_PARAMETERS = (
    "weights",
    "epochs",
    "word_ratio",
    "learning_rate",
    "learn_inputs",
    "initial_spread",
    "task_weight",
)
PURPOSE = 0
_INPUT_WEIGHTS = 2 * OPPOSED


class Networks(NamedTuple):
    """Points of one kind share their training."""

    weights: Floats  # (kinds, participants, *SHAPE)
    kind_of: Ints  # for each point
    epochs: Ints  # for each kind
    errors: Floats  # if recorded: by kind, then participant, then epoch


def build_networks(block: Block) -> Networks:
    """Train each participant once for all the points that agree on the training parameters."""
    people, names = block.people, [*TRAINING_PARAMETERS]
    if block.is_paired and (block.points["weights"] == "trained").any():
        block, names = replace(block, points={**block.points, "who": people[:, 1]}), [*names, "who"]
    first, kind_of = block.kinds(*names)
    kinds = {name: block.points[name][first] for name in TRAINING_PARAMETERS}
    is_trained, count = kinds["weights"] == "trained", block.shape[0]
    epochs = kinds["epochs"] * is_trained
    weights = np.empty((len(first), count, *SHAPE))
    weights[~is_trained] = PUBLISHED
    errors = np.empty(count * epochs.sum() * ("training" in block.record))
    if is_trained.any():
        trained = np.empty((is_trained.sum() * count, *SHAPE))
        people = people[first[is_trained]] if block.is_paired else people
        _train(people, count, as_records(kinds)[is_trained], trained, errors)
        weights[is_trained] = trained.reshape(-1, count, *SHAPE)
    return Networks(weights, kind_of, epochs, errors)


@jit
def _train(people: Words, count: int, kinds: Array, out: Floats, errors: Floats) -> None:
    weights, settings = aligned((*SHAPE, WIDTH)), aligned((5, WIDTH))
    streams, next_error = aligned((4, WIDTH), np.uint64), np.zeros(WIDTH, np.int64)
    written = 0
    for first in range(0, len(out), WIDTH):
        lanes = min(WIDTH, len(out) - first)
        settings[:] = 0
        for lane in range(lanes):
            kind, who = divmod(first + lane, count)
            s = kinds[kind]
            values = (
                s.epochs + 0.0,
                s.word_ratio + 0.0,
                s.learning_rate,
                s.learn_inputs + 0.0,
                s.task_weight,
            )
            for row, value in enumerate(values):
                settings[row, lane] = value
            stream = open_stream(people, person(people, count, who, kind), PURPOSE, 0)
            for pathway, source, target in np.ndindex(2, 2, 2):
                chance, stream = next_uniform(stream)
                weights[0, pathway, source, target, lane] = _INPUT_WEIGHTS[source, target]
                weights[1, pathway, source, target, lane] = s.initial_spread * (2 * chance - 1)
            put_stream(streams, lane, stream)
            next_error[lane], written = written, written + s.epochs
        _run_epochs(weights, settings, streams, errors, next_error)
        for lane in range(lanes):
            for layer, pathway, source, target in np.ndindex(SHAPE):
                at = layer, pathway, source, target
                out[(first + lane, *at)] = weights[(*at, lane)]


@inline
def _run_epochs(
    weights: Floats, settings: Floats, streams: Words, errors: Floats, next_error: Ints
) -> None:
    """Each lane keeps its own count of epochs, and stops learning when they run out."""
    epochs, ratio, rate = load(settings, 0), load(settings, 1), load(settings, 2)
    learns_inputs, idle = load(settings, 3) > 0.0, sigmoid(-load(settings, 4))
    stream, error = load_streams(streams), spread(0.0)
    # The patterns left in this epoch, counted cumulatively: red ink, green ink, RED, GREEN.
    # Drawing from what is left is a shuffle that needs no list.
    full = spread(1.0), spread(2.0), 2.0 + ratio, 2.0 + 2.0 * ratio
    red_inks, inks, to_red_words, patterns = full
    while true_lanes(epochs > 0.0):
        word, stream = next_word(stream)
        drawn = uniforms(word) * patterns
        is_word = drawn >= inks
        is_green = (drawn >= to_red_words) | ((drawn >= red_inks) & ~is_word)
        red_inks = where(drawn < red_inks, red_inks - 1.0, red_inks)
        inks = where(is_word, inks, inks - 1.0)
        to_red_words = where(drawn < to_red_words, to_red_words - 1.0, to_red_words)
        patterns -= 1.0
        step = where(epochs > 0.0, rate, 0.0)
        error += learn(weights, is_word, is_green, idle, step, learns_inputs)

        ended = patterns == 0.0
        reporting = true_lanes(ended & (epochs > 0.0)) if len(errors) else 0
        while reporting:
            lane = lowest_one(reporting)
            reporting &= reporting - 1
            store(settings, 0, error)
            errors[next_error[lane]] = settings[0, lane]
            next_error[lane] += 1
        epochs, error = where(ended, epochs - 1.0, epochs), where(ended, 0.0, error)
        red_inks, inks = where(ended, full[0], red_inks), where(ended, full[1], inks)
        to_red_words, patterns = (
            where(ended, full[2], to_red_words),
            where(ended, full[3], patterns),
        )


@inline
def learn(
    weights: Floats, is_word: Lanes, is_green: Lanes, idle: Lanes, rate: Lanes, learns_inputs: Lanes
) -> Lanes:
    """One pattern's forward and backward pass. Returns its squared error.

    The other pathway has no input, so its hidden units stand at `idle`.
    """
    red = sigmoid(_of_pattern(weights, is_word, is_green, 0))
    green = sigmoid(_of_pattern(weights, is_word, is_green, 1))
    hidden = (
        where(is_word, idle, red),
        where(is_word, idle, green),
        where(is_word, red, idle),
        where(is_word, green, idle),
    )
    out = sigmoid(output_net(weights, hidden, 0)), sigmoid(output_net(weights, hidden, 1))
    miss = where(is_green, 0.0, 1.0) - out[0], where(is_green, 1.0, 0.0) - out[1]
    delta = rate * out[0] * (1.0 - out[0]) * miss[0], rate * out[1] * (1.0 - out[1]) * miss[1]

    for pathway in range(2):
        in_use = (is_word if pathway else ~is_word) & learns_inputs
        for unit in range(2):
            h = hidden[2 * pathway + unit]
            to_red, to_green = (
                load(weights, (1, pathway, unit, 0)),
                load(weights, (1, pathway, unit, 1)),
            )
            store(weights, (1, pathway, unit, 0), to_red + h * delta[0])
            store(weights, (1, pathway, unit, 1), to_green + h * delta[1])
            change = (to_red * delta[0] + to_green * delta[1]) * (h * (1.0 - h))
            for source in range(2):
                at, is_on = (0, pathway, source, unit), in_use & (is_green if source else ~is_green)
                store(weights, at, where(is_on, load(weights, at) + change, load(weights, at)))
    squared: Lanes = miss[0] * miss[0] + miss[1] * miss[1]
    return squared


@inline
def _of_pattern(weights: Floats, is_word: Lanes, is_green: Lanes, unit: int) -> Lanes:
    """The weight to a hidden unit from the one input that is on."""
    ink = where(is_green, load(weights, (0, 0, 1, unit)), load(weights, (0, 0, 0, unit)))
    word = where(is_green, load(weights, (0, 1, 1, unit)), load(weights, (0, 1, 0, unit)))
    return where(is_word, word, ink)
