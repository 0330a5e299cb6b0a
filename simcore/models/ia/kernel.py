"""Runs trials side by side, one in each vector lane."""

import math
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints, Words
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import (
    WIDTH,
    Lanes,
    lanes_of,
    load_named,
    maximum,
    spread,
    store,
    true_lanes,
    where,
)
from cogsweep.simcore.models.ia import forced_choice, measures, screen, sleep, trace
from cogsweep.simcore.models.ia import letters as letter_layer
from cogsweep.simcore.models.ia import words as word_layer
from cogsweep.simcore.models.ia.forced_choice import Probed, Question
from cogsweep.simcore.models.ia.network import DETECTION, Network, Settings
from cogsweep.simcore.models.ia.trials import NO_CHOICE, Trials
from cogsweep.simcore.streams import open_stream, put_stream
from cogsweep.simcore.workspace import aligned

MEASURES = (
    "accuracy",
    "cycles",
    "winner",
    "time",
    "peak_activation",
    "lexical_activity",
    "oscillating",
)
_DETECTING = 0
# Bounds the memory of long trials, by running fewer at once.
_MOST_STEPS_OF_UNITS = 2**21


class Cells(NamedTuple):
    """A cell is a participant at a point. Jobs go through all cells for each trial in `order`."""

    people: Words
    point: Ints
    settings: Floats  # from `pack_settings`


class Workspace(NamedTuple):
    lanes: int
    layers: sleep.Layers
    screen: screen.Screen
    probed: Probed
    questions: Floats
    measures: Floats
    trace: trace.Trace


def new_workspace(network: Network, trials: Trials, steps: int, traced: int | None) -> Workspace:
    """For trials of up to so many steps; and, if they are to be traced, so many cycles."""
    units = network.spelling.shape[1] if traced is None else len(network.having)
    lanes = min(max(1, _MOST_STEPS_OF_UNITS // (1 + steps * units)), WIDTH)
    scenes = min(steps, lanes * int(np.diff(trials.first_field).max()))
    layers = (
        letter_layer.new_letters(network),
        letter_layer.new_history(network, steps, scenes),
        word_layer.new_words(network),
        sleep.new_sleep(network),
    )
    return Workspace(
        lanes,
        layers,
        screen.new_screen(network),
        forced_choice.new_probed(network),
        aligned((len(Question._fields), WIDTH)),
        aligned((len(MEASURES), WIDTH)),
        trace.new_trace(network, 0 if traced is None else lanes, traced or 0),
    )


@jit_in_place
def run_trials(
    start: int,
    stop: int,
    cells: Cells,
    trials: Trials,
    network: Network,
    work: Workspace,
    out: Floats,
) -> None:
    """Run some jobs into `out`, which is (MEASURES, cells, trials). Spare lanes repeat the last."""
    for first in range(start, stop, work.lanes):
        lanes = min(work.lanes, stop - first)
        for lane in range(WIDTH):
            _start(first + min(lane, lanes - 1), lane, cells, trials, work)
        for row, values in enumerate(_run_lanes(trials, network, work)):
            store(work.measures, row, values)
        for lane in range(lanes):
            cell, trial = (first + lane) % len(cells.point), work.screen.trial[lane]
            for row in range(len(out)):
                out[row, cell, trial] = work.measures[row, lane]


@inline
def _start(job: int, lane: int, cells: Cells, trials: Trials, work: Workspace) -> None:
    place, cell = divmod(job, len(cells.point))
    trial = trials.order[place]
    screen.start_trial(work.screen, lane, trial, trials)
    settings = cells.settings[int(trials.has_words[trial]), cells.point[cell]]
    for row in range(np.uint64(len(settings))):
        work.screen.settings[row, np.uint64(lane)] = settings[row]
    for row in range(len(work.questions)):
        work.questions[row, lane] = trials.choice[trial, row]
    if settings[DETECTION] < 1:
        put_stream(work.screen.streams, lane, open_stream(cells.people, cell, _DETECTING, trial))


@inline
def settings_of(work: Workspace) -> Settings:
    """Loaded afresh for a busy loop, they stay in registers there."""
    return load_named(Settings, work.screen.settings)


@inline
def _run_lanes(trials: Trials, network: Network, work: Workspace) -> tuple[Lanes, ...]:
    letters, history, words, sleeping = layers = work.layers
    s, question = settings_of(work), load_named(Question, work.questions)
    is_asked, is_traced = question.slot > NO_CHOICE, len(work.trace.values) > 0
    letter_layer.rest_letters(letters, history, is_traced, s)
    forced_choice.rest_probed(work.probed, question, letters, s)
    if is_traced:
        trace.extend(work.trace, letters, True, -1, s)
    always, awake = sleep.rest_words(layers, network, s)
    word_output, activity, _ = word_layer.send_words(
        words, words.awake[:awake], letters, network, s
    )
    allowed, bedtime, firing = always, 0, true_lanes(s.letter_rest > s.letter_threshold)

    cycles = winner = time = spread(math.nan)
    advantage = peak = most_activity = since_target = spread(0.0)
    swings = measures.no_swings(activity)
    for step in range(len(history.scene)):
        is_running = screen.change_fields(work.screen, step, trials, letters, history, network, s)
        if not true_lanes(is_running):
            break
        if firing:
            letter_layer.list_fired(letters, history, network, s)
        letter_output, tops = letter_layer.send_letters(letters, history, step, s)
        inhibition = word_layer.inhibition_from(letter_output, word_output, s)
        store(history.inhibition, step, inhibition)

        # Mismatches: all words with up to `allowed` are awake, and those with `needed` must be.
        needed = maximum(sleep.advance_bounds(sleeping, tops, inhibition, network, s), always)
        needed, allowed = where(is_running, needed, -1.0), where(lanes_of(firing), -1.0, allowed)
        short = true_lanes(needed > allowed)
        if short:
            awake = sleep.wake(short, needed, awake, step, layers, network, settings_of(work))
            allowed = maximum(allowed, needed)
        # Waking again costs a replay, so chances to sleep come ever further apart.
        if step >= bedtime and true_lanes(needed < allowed):
            awake = sleep.put_to_sleep(needed, awake, layers, network)
            allowed, bedtime = needed, 2 * step

        firing = letter_layer.advance_letters(letters, step, history, network, settings_of(work))
        sent = word_layer.sent_at(history, step)
        count = word_layer.advance_words(
            words, words.awake[:awake], sent, network, settings_of(work)
        )
        active = words.active[:count]
        word_output, activity, top = word_layer.send_words(words, active, letters, network, s)

        forced_choice.average(work.probed, question, letters, s)
        swings = measures.follow_swings(swings, activity, is_running)
        ends_cycle, counts = screen.end_step(work.screen, is_running, s)
        if is_traced:
            trace.extend(work.trace, letters, False, true_lanes(ends_cycle), s)
        if true_lanes(counts & is_asked):
            passed = forced_choice.consider(
                work.probed, question, counts & is_asked, since_target, s
            )
            advantage = maximum(advantage, passed)
        since_target = where(counts, since_target + 1.0, since_target)
        peak = where(counts, maximum(peak, top), peak)
        most_activity = where(counts, maximum(most_activity, activity), most_activity)
        crosses = counts & (top >= s.recognition_threshold) & ~(cycles == cycles)
        if true_lanes(crosses):
            word, share = measures.find_winner(active, top, words, s)
            cycles, winner = where(crosses, since_target, cycles), where(crosses, word, winner)
            time = where(crosses, since_target - 1.0 + share, time)

    if true_lanes(is_asked):
        last = where(since_target > 0.0, forced_choice.advantage(work.probed, question, s), 0.0)
        advantage = maximum(advantage, last)
    accuracy = where(is_asked, 0.5 + 0.5 * advantage, math.nan)
    return accuracy, cycles, winner, time, peak, most_activity, swings.oscillating
