"""The network's arrays, and the update rule that letters and words share."""

from typing import Any, NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Points, Words, as_records
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, maximum, minimum, padded, where
from cogsweep.simcore.models.ia.lexicon import Lexicon

# One point's parameters: a record of the array that `pack_settings` makes.
Settings = Any


class Network(NamedTuple):
    font: Floats  # (features, letters padded)
    is_letter: Floats  # 0 for a letter and minus infinity for padding
    spelling: Array  # (words, slots)
    frequency: Floats  # scaled
    highest_frequency: float
    lowest_frequency: float
    having: Words  # (slots, letters, bit set): the words with that letter in that slot
    every_word: Words  # bit set


def build_network(lexicon: Lexicon) -> Network:
    letters, (count, slots) = len(lexicon.font.letters), lexicon.spelling.shape
    padding = padded(letters) - letters
    word = np.arange(count, dtype=np.uint64)
    having = np.zeros((slots, letters, padded(-(-count // 64))), np.uint64)
    np.add.at(having, (np.arange(slots)[:, None], lexicon.spelling.T, word // 64), 1 << word % 64)
    return Network(
        font=np.pad(lexicon.font.features, ((0, padding), (0, 0))).T.copy(),
        is_letter=np.repeat([0, -np.inf], [letters, padding]),
        spelling=lexicon.spelling,
        frequency=lexicon.scaled_frequency,
        highest_frequency=float(lexicon.scaled_frequency.max()),
        lowest_frequency=float(lexicon.scaled_frequency.min()),
        having=having,
        every_word=np.bitwise_or.reduce(having[0]),
    )


def pack_settings(points: Points, slots: int) -> tuple[Array, Floats]:
    """A record of parameters for each point, and the input strengths as (points, slots)."""
    values = dict(points)
    strengths = np.stack([values.pop(f"input_strength_{j + 1}") for j in range(slots)], axis=1)
    # Longer words would otherwise be driven harder, and told from their neighbours less well.
    scale = max(1, slots / 4)
    values["letter_word_excitation"] = values["letter_word_excitation"] / scale
    values["letter_word_inhibition"] = values["letter_word_inhibition"] * scale
    values["step"] = 1 / values["substeps"]
    return as_records(values), strengths


@inline
def update(
    a: Lanes, net: Lanes, rest: Lanes | float, decay: float, low: float, high: float, step: float
) -> Lanes:
    effect = net * where(net > 0.0, high - a, a - low)
    return minimum(maximum(a + step * (effect - decay * (a - rest)), low), high)


@inline
def running_mean(mean: Lanes, a: Lanes, settings: Settings) -> Lanes:
    moved: Lanes = mean + settings.step * settings.averaging_rate * (a - mean)
    return moved
