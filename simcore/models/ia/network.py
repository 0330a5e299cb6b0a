"""The network's arrays and parameters, and the update rule that letters and words share."""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Points, Words
from cogsweep.simcore.choice import choose_rows
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, load, maximum, minimum, padded, store, where
from cogsweep.simcore.models.ia.lexicon import Lexicon

# A word that is held here is below every threshold that the parameters allow.
_SILENT = -100.0


class Network(NamedTuple):
    """A letter in a slot is a *unit*, numbered slot × letters + letter."""

    letters: int
    font: Floats  # (features, letters padded)
    slot_of: Array  # (units,)
    spelling: Array  # (words, slots): units
    frequency: Floats  # scaled
    highest_frequency: float
    lowest_frequency: float
    having: Words  # (units, bit set): the words that have each
    every_word: Words  # bit set


class Settings(NamedTuple):
    """Each lane's parameters."""

    feature_excitation: Lanes
    feature_inhibition: Lanes
    letter_word_excitation: Lanes
    letter_word_inhibition: Lanes
    word_letter_excitation: Lanes
    letter_inhibition: Lanes
    letter_decay: Lanes
    letter_min: Lanes
    letter_max: Lanes
    letter_rest: Lanes
    letter_threshold: Lanes
    letter_scale: Lanes
    word_inhibition: Lanes
    word_decay: Lanes
    word_min: Lanes
    word_max: Lanes
    word_rest: Lanes
    word_threshold: Lanes
    word_scale: Lanes
    feedback_threshold: Lanes
    frequency_gain: Lanes
    detection: Lanes
    exposure: Lanes
    substeps: Lanes
    step: Lanes
    averaging_rate: Lanes
    recognition_threshold: Lanes


# Places in a row of `pack_settings`.
DETECTION, SUBSTEPS = map(Settings._fields.index, ("detection", "substeps"))
FIRST_STRENGTH = len(Settings._fields)


def build_network(lexicon: Lexicon) -> Network:
    letters, (count, slots) = len(lexicon.font.letters), lexicon.spelling.shape
    units = (lexicon.spelling + letters * np.arange(slots)).astype(np.uint16)
    word = np.arange(count, dtype=np.uint64)
    having = np.zeros((slots * letters, padded(-(-count // 64))), np.uint64)
    np.add.at(having, (units.T, word // 64), 1 << word % 64)
    return Network(
        letters=letters,
        font=np.pad(lexicon.font.features, ((0, padded(letters) - letters), (0, 0))).T.copy(),
        slot_of=np.arange(slots, dtype=np.uint16).repeat(letters),
        spelling=units,
        frequency=lexicon.scaled_frequency,
        highest_frequency=float(lexicon.scaled_frequency.max()),
        lowest_frequency=float(lexicon.scaled_frequency.min()),
        having=having,
        every_word=np.bitwise_or.reduce(having[:letters]),
    )


def pack_settings(points: Points, slots: int) -> Floats:
    """(word level off or on, points, `Settings` and then each slot's input strength)"""
    # Longer words would otherwise be driven harder, and told from their neighbours less well.
    scale = max(1, slots / 4)
    on = {
        **points,
        "letter_word_excitation": points["letter_word_excitation"] / scale,
        "letter_word_inhibition": points["letter_word_inhibition"] * scale,
        "step": 1 / points["substeps"],
    }
    silent = np.full_like(on["step"], _SILENT)
    off = on | dict.fromkeys(("word_rest", "word_min", "word_max"), silent)
    off["frequency_gain"] = 0 * silent
    names = [*Settings._fields, *(f"input_strength_{j + 1}" for j in range(slots))]
    return np.array([[level[name] for name in names] for level in (off, on)]).swapaxes(1, 2).copy()


@inline
def update(
    a: Lanes, net: Lanes, rest: Lanes, decay: Lanes, low: Lanes, high: Lanes, step: Lanes
) -> Lanes:
    effect = net * where(net > 0.0, high - a, a - low)
    return minimum(maximum(a + step * (effect - decay * (a - rest)), low), high)


@inline
def running_mean(mean: Lanes, a: Lanes, s: Settings) -> Lanes:
    moved: Lanes = mean + s.step * s.averaging_rate * (a - mean)
    return moved


@inline
def read_out(mean: Floats, probability: Floats, scale: Lanes) -> None:
    """The chance of reporting each word, or each letter of a slot."""
    for unit in range(len(mean)):
        store(probability, unit, scale * load(mean, unit))
    choose_rows(probability)
