"""Records chosen letters and words, cycle by cycle.

P(word) needs every word, so a recorded trial's history is replayed for the whole lexicon. The
measures come from the trial itself, and are the same bits whether or not it is recorded.
"""

import re
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.block import Labels, Rows, count_within
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.inputs import Inputs
from cogsweep.simcore.jit import jit_in_place
from cogsweep.simcore.lanes import WIDTH, lanes_of, load, maximum, spread, store, where
from cogsweep.simcore.models.ia.font import BLANK, normalise
from cogsweep.simcore.models.ia.kernel import Cells, Workspace, run_trials, settings_of
from cogsweep.simcore.models.ia.lexicon import Lexicon
from cogsweep.simcore.models.ia.network import SUBSTEPS, Network, read_out, running_mean
from cogsweep.simcore.models.ia.trials import Trials
from cogsweep.simcore.models.ia.words import inhibition_from, rest_of, sent_at, step_word
from cogsweep.simcore.workspace import aligned


class Watched(NamedTuple):
    """The units that the spec names, and how many of the most active to add if it names none."""

    words: list[int]
    letters: list[tuple[int, int]]
    most_active: int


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


def record(
    watched: Watched, cells: Cells, trials: Trials, network: Network, work: Workspace, out: Floats
) -> dict[tuple[int, int], list[Course]]:
    """`run_trials` for every job. Returns the watched units in each (cell, trial)."""
    found, scratch = {}, aligned((3, len(network.spelling), WIDTH))
    for first in range(0, out[0].size, work.lanes):
        jobs = range(first, min(first + work.lanes, out[0].size))
        work.layers[2].has_sent[:] = False
        run_trials(jobs.start, jobs.stop, cells, trials, network, work, out)
        shown, cycles = work.screen.trial[: len(jobs)].tolist(), work.trace.cycle[: len(jobs)] - 1
        words = _word_courses(watched, cycles, network, work, scratch)
        for lane, (job, trial) in enumerate(zip(jobs, shown, strict=True)):
            trace = work.trace.values[lane, : cycles[lane] + 1]
            courses = _letter_courses(watched, trace, trials.choice[trial].tolist())
            courses += words[lane] if trials.has_words[trial] else []
            found[job % len(cells.point), trial] = courses
    return found


def _letter_courses(watched: Watched, trace: Floats, choice: list[int]) -> list[Course]:
    letters, (asked, *alternatives) = list(watched.letters), choice
    for slot, peaks in enumerate(trace[:, 0].max(axis=0) if watched.most_active else ()):
        risen = _highest(peaks, watched.most_active, above=trace[0, 0, slot, 0])
        forced = alternatives if slot == asked else []
        letters += [(slot, letter) for letter in dict.fromkeys(risen + forced)]
    return [Course(slot, letter, trace[:, :, slot, letter].copy()) for slot, letter in letters]


def _word_courses(
    watched: Watched, cycles: Ints, network: Network, work: Workspace, scratch: Floats
) -> list[list[Course]]:
    """For each lane of the trials that `work` has just run."""

    def replay(among: Ints, listed: list[list[int]]) -> Floats:
        chosen = np.array([*zip_longest(*listed, fillvalue=0)], np.int64).reshape(-1, len(cycles))
        values = np.empty((len(cycles), len(chosen), cycles.max() + 1, 2))
        _replay(cycles, among, chosen, network, work, scratch, values)
        return values

    listed = [watched.words] * len(cycles)
    if watched.most_active:
        replay(senders := np.flatnonzero(work.layers[2].has_sent), listed)
        peaks = scratch[0, : len(senders), : len(cycles)].T
        listed = [senders[_highest(own, watched.most_active, 0)].tolist() for own in peaks]
    values = replay(np.arange(len(network.spelling)), listed) if any(listed) else np.empty(0)
    return [
        [Course(-1, word, values[lane, place, : last + 1]) for place, word in enumerate(words)]
        for lane, (words, last) in enumerate(zip(listed, cycles.tolist(), strict=True))
    ]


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
    cycles: Ints,
    among: Ints,
    chosen: Ints,
    network: Network,
    work: Workspace,
    scratch: Floats,
    out: Floats,
) -> None:
    """Replay some words, which include all that were active, and leave their peaks in `scratch[0]`.

    If they are the whole lexicon, `out` can be filled for the words that are (chosen, lanes).
    """
    peak, mean, probability = scratch[0], scratch[1], scratch[2]
    s, history, activation = settings_of(work), work.layers[1], work.layers[2].activation
    substeps, word_output = work.screen.settings[SUBSTEPS], spread(0.0)
    for steps in range(len(history.scene) + 1):
        ending = running = 0
        for lane in range(len(cycles)):
            is_running = steps <= cycles[lane] * substeps[lane]
            running |= is_running << lane
            ending |= (is_running and steps % int(substeps[lane]) == 0) << lane
        if not running:
            return
        # The words' inhibition is summed afresh: see `sleep` for why the history's will not do.
        step, letter_output = max(steps - 1, 0), spread(0.0)
        for slot in range(network.spelling.shape[1] if steps else 0):
            letter_output += load(history.slot_output, (step, slot))
        inhibition, word_output = inhibition_from(letter_output, word_output, s), spread(0.0)
        for at, word in enumerate(among):
            a = average = highest = rest_of(network.frequency[word], s)
            if steps:
                output, place, _, starts = sent_at(history, step)
                sent = output, place, inhibition, starts
                a = step_word(word, load(activation, at), sent, network, s)
                average, highest = running_mean(load(mean, at), a, s), load(peak, at)
            store(activation, at, a)
            store(mean, at, average)
            store(peak, at, where(lanes_of(ending), maximum(highest, a), highest))
            word_output += maximum(a - s.word_threshold, 0.0)
        if ending and len(chosen):
            read_out(mean, probability, s.word_scale)
        for lane in range(len(cycles)):
            for row in range(len(chosen) if ending >> lane & 1 else 0):
                word, cycle = chosen[row, lane], steps // int(substeps[lane])
                out[lane, row, cycle, 0] = activation[word, lane]
                out[lane, row, cycle, 1] = probability[word, lane]
