"""Runs trials, cycle by cycle, and takes their measures."""

import math
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints, Words
from cogsweep.simcore.bits import highest_one
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import WIDTH, load, spread, store, true_lanes
from cogsweep.simcore.models.ia import letters as letter_layer
from cogsweep.simcore.models.ia import words as word_layer
from cogsweep.simcore.models.ia.letters import History, Letters
from cogsweep.simcore.models.ia.network import Network, Settings
from cogsweep.simcore.models.ia.trials import EXPOSURE, NO_CHOICE, Trials
from cogsweep.simcore.models.ia.words import Awake
from cogsweep.simcore.streams import Stream, open_stream, person

MEASURES = (
    "accuracy",
    "cycles",
    "winner",
    "time",
    "peak_activation",
    "lexical_activity",
    "oscillating",
)
_DETECTION = 0
# A trial oscillates if the summed word activation reverses this many times running, by this much.
_REVERSALS, _SWING = 3, 0.1


class Workspace(NamedTuple):
    """`trace` is (cycle, activation or probability, slot, letter), and empty if not wanted."""

    letters: Letters
    awake: Awake
    history: History
    trace: Floats


def new_workspace(network: Network, steps: int, traced_cycles: int) -> Workspace:
    letters = letter_layer.new_letters(network)
    history = letter_layer.new_history(network, steps)
    trace = np.empty((traced_cycles, 2, *letters.activation.shape))
    return Workspace(letters, word_layer.new_awake(network), history, trace)


@jit_in_place
def run_trials(
    people: Words,
    points: Array,
    strengths: Floats,
    chosen: Ints,
    trials: Trials,
    network: Network,
    work: Workspace,
    out: Floats,
) -> None:
    """Fill `out`, which is (MEASURES, participants, points, chosen trials)."""
    for who in range(out.shape[1]):
        for point in range(len(points)):
            settings = points[point]
            for place, trial in enumerate(chosen):
                if who and settings.detection == 1:  # everyone is alike
                    for measure in range(len(out)):
                        out[measure, who, point, place] = out[measure, 0, point, place]
                    continue
                row = person(people, out.shape[1], who, point)
                stream = open_stream(people, row, _DETECTION, trial)
                found = _run_trial(trial, trials, network, settings, strengths[point], stream, work)
                for measure, value in enumerate(found):
                    out[measure, who, point, place] = value


@inline
def _run_trial(
    trial: int,
    trials: Trials,
    network: Network,
    s: Settings,
    strengths: Floats,
    stream: Stream,
    work: Workspace,
) -> tuple[float, ...]:
    letters, awake, history, trace = work
    slot, target, foil = trials.choice[trial, 0], trials.choice[trial, 1], trials.choice[trial, 2]
    first_read, last_read = (0, len(strengths) - 1) if len(trace) else (max(slot, 0), slot)
    letter_layer.rest_letters(letters, s)
    has_words, layers = trials.has_words[trial], (awake, letters, history)
    woken = word_layer.wake_at_start(has_words, awake, letters, network, s)
    bounds = spread(word_layer.rest_of(network.highest_frequency, s))
    word_output, activity, top = word_layer.send_output(awake, woken.words, letters, s)

    accuracy = math.nan if slot == NO_CHOICE else 0.5
    cycles = winner = time = math.nan
    peak = most_activity = swing = 0.0
    step = cycle = since_target = reversals = most_reversals = 0
    _trace(letters, trace, cycle, network, s)
    for field in range(trials.first_field[trial], trials.first_field[trial + 1]):
        for j in range(len(strengths)):
            inputs = trials.inputs[trials.glyphs[field, j]]
            stream = letter_layer.show(letters, j, inputs, strengths[j], network, s, stream)
        for _ in range(s.exposure if trials.cycles[field] == EXPOSURE else trials.cycles[field]):
            for _ in range(s.substeps):
                letter_output, tops, has_new = letter_layer.list_active(
                    letters, history, step, network, s
                )
                inhibition = s.letter_word_inhibition * letter_output
                history.inhibition[step] = inhibition = inhibition + s.word_inhibition * word_output
                bounds = word_layer.advance_bounds(bounds, tops, inhibition, network, s)
                needed = highest_one(true_lanes(bounds > word_layer.quiet_level(s)))
                if has_words:
                    woken = word_layer.wake_needed(woken, needed, has_new, step, layers, network, s)
                letter_layer.advance_letters(letters, s)
                for j in range(first_read, last_read + 1):
                    letter_layer.average(letters, j, s)
                word_layer.advance_words(awake, 0, woken.words, history, step, s)
                before, last_swing = activity, swing
                word_output, activity, top = word_layer.send_output(awake, woken.words, letters, s)
                swing = activity - before if abs(activity - before) > _SWING else 0.0
                reversals = reversals + 1 if swing * last_swing < 0 else 0
                most_reversals = max(most_reversals, reversals)
                step += 1

            cycle += 1
            _trace(letters, trace, cycle, network, s)
            if field < trials.target_field[trial]:
                continue
            since_target += 1
            peak, most_activity = max(peak, top), max(most_activity, activity)
            is_due = since_target == 1 or len(trace) > 0  # `last_read` is not this slot's
            if slot != NO_CHOICE and (
                is_due or letter_layer.has_gained(letters, slot, target, network)
            ):
                letter_layer.read_out(letters, slot, network, s)
                advantage = letters.probability[target] - letters.probability[foil]
                accuracy = max(accuracy, 0.5 + 0.5 * advantage)
            if top >= s.recognition_threshold and math.isnan(cycles):
                place = word_layer.most_active(awake, woken.words, top)
                cycles, winner = float(since_target), float(awake.word[place])
                short = s.recognition_threshold - awake.previous[place]
                time = cycles - 1 + (short / (top - awake.previous[place]) if short > 0 else 0.0)
    oscillating = 1.0 if most_reversals >= _REVERSALS else 0.0
    return accuracy, cycles, winner, time, peak, most_activity, oscillating


@inline
def _trace(letters: Letters, trace: Floats, cycle: int, network: Network, s: Settings) -> None:
    for slot in range(len(letters.activation) if len(trace) else 0):
        letter_layer.read_out(letters, slot, network, s)
        for first in range(0, len(letters.probability), WIDTH):
            store(trace, (cycle, 0, slot, first), load(letters.activation, (slot, first)))
            store(trace, (cycle, 1, slot, first), load(letters.probability, first))
