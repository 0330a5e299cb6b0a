"""Records chosen letters and words, cycle by cycle.

P(word) needs every word, so a recorded trial's history is replayed for the whole lexicon. The
measures come from the trial itself, and are the same bits whether or not it is recorded.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.block import Labels, Rows, count_within
from cogsweep.simcore.choice import choose
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.inputs import Inputs
from cogsweep.simcore.jit import jit_in_place
from cogsweep.simcore.lanes import WIDTH, load, maximum, padded, store
from cogsweep.simcore.models.ia import words as word_layer
from cogsweep.simcore.models.ia.font import BLANK, normalise
from cogsweep.simcore.models.ia.kernel import Workspace
from cogsweep.simcore.models.ia.lexicon import Lexicon
from cogsweep.simcore.models.ia.network import Network, running_mean
from cogsweep.simcore.models.ia.trials import NO_CHOICE


class Watched(NamedTuple):
    """The units that the spec names, and how many of the most active to add if it names none."""

    words: list[int]
    letters: list[tuple[int, int]]
    most_active: int


class Shown(NamedTuple):
    cycles: int
    choice: Ints
    has_words: bool


class Course(NamedTuple):
    """One unit through one trial. Words have slot -1."""

    slot: int
    unit: int
    values: Floats  # (cycles + 1, activation or probability)


def read_watched(inputs: Inputs, lexicon: Lexicon) -> Watched:
    words, letters = [], []
    for word in dict.fromkeys(map(normalise, inputs["record_words"])):
        if word not in lexicon.words:
            raise UserError(f"record_words: {word!r} is not in the lexicon")
        words.append(lexicon.words.index(word))
    for unit in dict.fromkeys(map(normalise, inputs["record_letters"])):
        if not re.fullmatch(".[0-9]+", unit) or not 1 <= int(unit[1:]) <= lexicon.slots:
            raise UserError(
                f"record_letters: {unit!r} should be a letter and a position from 1 to "
                f"{lexicon.slots}, such as 'K1'"
            )
        letters.append((int(unit[1:]) - 1, lexicon.font.code(unit[0])))
    return Watched(words, letters, 0 if words or letters else inputs["most_active"])


def courses(
    watched: Watched, shown: Shown, point: Array, network: Network, work: Workspace
) -> Iterator[Course]:
    """The watched units in the trial that `work` has just run, at the one point given."""
    cycles = shown.cycles
    trace = work.trace[: cycles + 1, :, :, : network.having.shape[1]]
    letters = list(watched.letters)
    if watched.most_active:
        slot, *alternatives = shown.choice.tolist()
        for j, peaks in enumerate(trace[:, 0].max(axis=0)):
            risen = _highest(peaks, watched.most_active, above=point["letter_rest"][0])
            forced = alternatives if j == slot != NO_CHOICE else []
            letters += [(j, letter) for letter in dict.fromkeys(risen + forced)]
    for slot, letter in letters:
        yield Course(slot, letter, trace[:, :, slot, letter].copy())

    if not shown.has_words:
        return
    count, words = len(network.spelling), watched.words
    scratch = np.empty((3, padded(count)))
    if watched.most_active:
        _replay(point, network, work, np.empty(0, np.int64), scratch, np.empty((cycles + 1, 2, 0)))
        words = _highest(scratch[0, :count], watched.most_active, above=0)
    if words:
        values = np.empty((cycles + 1, 2, len(words)))
        _replay(point, network, work, np.array(words), scratch, values)
        yield from (Course(-1, word, values[:, :, place]) for place, word in enumerate(words))


def as_rows(found: list[tuple[tuple[int, int, int], Course]], lexicon: Lexicon) -> Rows:
    """From each course and its (participant, point, trial)."""
    lengths = np.array([len(course.values) for _, course in found], dtype=int)
    keys = np.array([(*key, course.slot, course.unit) for key, course in found], dtype=int)
    owner, cycle = count_within(lengths)
    who, point, trial, slot, unit = keys.reshape(-1, 5)[owner].T
    values = np.concatenate([np.empty((0, 2)), *(course.values for _, course in found)])
    letters = ["blank" if letter == BLANK else letter.upper() for letter in lexicon.font.letters]
    is_word = slot < 0
    columns: dict[str, Array | Labels] = {
        "layer": Labels(is_word.astype(int), ("letter", "word")),
        "position": np.where(is_word, np.nan, slot + 1),
        "unit": Labels(unit + is_word * len(letters), letters + lexicon.words),
        "cycle": cycle,
        "activation": values[:, 0],
        "probability": values[:, 1],
    }
    return Rows(who, point, trial, columns)


def _highest(peaks: Floats, most: int, above: float) -> list[int]:
    risen = np.flatnonzero(peaks > above)
    return list(risen[np.argsort(-peaks[risen], kind="stable")[:most]].tolist())


@jit_in_place
def _replay(
    point: Array, network: Network, work: Workspace, words: Ints, scratch: Floats, out: Floats
) -> None:
    """Fill `out` for the given words, and leave every word's peak activation in `scratch[0]`."""
    settings, awake = point[0], work.awake
    peak, mean, probability = scratch[0], scratch[1], scratch[2]
    word_layer.put_to_sleep(awake, network)
    count = word_layer.wake(awake, 0, word_layer.EVERY_WORD, work.letters, network, settings)
    for first in range(0, count, WIDTH):
        store(peak, first, load(awake.activation, first))
        store(mean, first, load(awake.activation, first))
    for cycle in range(len(out)):
        for step in range(max(0, cycle - 1) * settings.substeps, cycle * settings.substeps):
            word_layer.advance_words(awake, 0, count, work.history, step, settings)
            for first in range(0, count, WIDTH):
                a = load(awake.activation, first)
                store(mean, first, running_mean(load(mean, first), a, settings))
        for first in range(0, count, WIDTH):
            store(peak, first, maximum(load(peak, first), load(awake.activation, first)))
            store(probability, first, settings.word_scale * load(mean, first))
        if len(words):
            for padding in range(count, len(probability)):
                probability[padding] = -np.inf
            choose(probability)
        for place, word in enumerate(words):
            out[cycle, 0, place], out[cycle, 1, place] = awake.activation[word], probability[word]
