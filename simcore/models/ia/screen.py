"""What each lane is being shown, for how much longer, and what the letters get from it."""

import math
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints, Words
from cogsweep.simcore.bits import lowest_one
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import WIDTH, Lanes, lanes_of, load, spread, store, true_lanes, where
from cogsweep.simcore.models.ia.letters import History, Letters, wake_letter
from cogsweep.simcore.models.ia.network import DETECTION, FIRST_STRENGTH, Network, Settings
from cogsweep.simcore.models.ia.trials import EXPOSURE, Trials
from cogsweep.simcore.streams import next_uniform, put_stream
from cogsweep.simcore.workspace import aligned

# The rows of `Screen.state`. Once a trial is over, it has infinitely many cycles left.
_CYCLES_LEFT, _HAS_TARGET, _SUBSTEP, _GLYPH = range(4)


class Screen(NamedTuple):
    """The last axis of every array but `match` is the lane."""

    trial: Ints
    field: Ints
    state: Floats
    settings: Floats  # as a row of `pack_settings`
    streams: Words
    match: Floats  # (letters padded,): the evidence for each, from one glyph


def new_screen(network: Network) -> Screen:
    trial, field = np.zeros((2, WIDTH), np.int64)
    settings = aligned((FIRST_STRENGTH + network.spelling.shape[1], WIDTH))
    streams, match = aligned((4, WIDTH), np.uint64), aligned(network.font.shape[1:])
    return Screen(trial, field, aligned((4, WIDTH)), settings, streams, match)


@inline
def start_trial(screen: Screen, lane: int, trial: int, trials: Trials) -> None:
    screen.trial[lane], screen.field[lane] = trial, trials.first_field[trial] - 1
    screen.state[_CYCLES_LEFT, lane] = screen.state[_SUBSTEP, lane] = 0


@inline
def end_step(screen: Screen, is_running: Lanes, s: Settings) -> tuple[Lanes, Lanes]:
    """Where the step ends a cycle; and where it ends one that counts, from the target's onset."""
    substep, left = load(screen.state, _SUBSTEP) + 1.0, load(screen.state, _CYCLES_LEFT)
    ends_cycle = is_running & (substep == s.substeps)
    store(screen.state, _SUBSTEP, where(ends_cycle, 0.0, substep))
    store(screen.state, _CYCLES_LEFT, where(ends_cycle, left - 1.0, left))
    return ends_cycle, ends_cycle & (load(screen.state, _HAS_TARGET) > 0.0)


@inline
def change_fields(
    screen: Screen,
    step: int,
    trials: Trials,
    letters: Letters,
    history: History,
    network: Network,
    s: Settings,
) -> Lanes:
    """Move on the lanes whose field has run out. Says which are still in their trial."""
    last = scene = history.scene[step - 1] if step else np.uint32(0)
    while true_lanes(load(screen.state, _CYCLES_LEFT) == 0.0):
        showing = _next_fields(screen, trials, s)
        if showing and step and scene == last:
            scene = np.uint32(last + 1)
            for unit in range(len(network.having)):
                store(history.bottom_up, (scene, unit), load(history.bottom_up, (last, unit)))
        for slot in range(network.spelling.shape[1] if showing else 0):
            _show(screen, showing, slot, trials, history.bottom_up[scene], network, s)
        for unit in range(len(network.having) if showing else 0):
            wake_letter(letters, unit, true_lanes(load(history.bottom_up, (scene, unit)) > 0.0) > 0)
    history.scene[step] = scene
    history.starts_cycle[step] = true_lanes(load(screen.state, _SUBSTEP) == 0.0)
    return load(screen.state, _CYCLES_LEFT) < math.inf


@inline
def _next_fields(screen: Screen, trials: Trials, s: Settings) -> int:
    """Returns the lanes that have a new field."""
    due = showing = true_lanes(load(screen.state, _CYCLES_LEFT) == 0.0)
    while due:
        lane = lowest_one(due)
        due &= due - 1
        screen.field[lane] += 1
        trial, field = screen.trial[lane], screen.field[lane]
        if field == trials.first_field[trial + 1]:
            screen.state[_CYCLES_LEFT, lane] = math.inf
            showing ^= 1 << lane
        else:
            screen.state[_CYCLES_LEFT, lane] = trials.cycles[field]
            screen.state[_HAS_TARGET, lane] = field >= trials.target_field[trial]
    left = load(screen.state, _CYCLES_LEFT)
    store(screen.state, _CYCLES_LEFT, where(left == EXPOSURE, s.exposure, left))
    return showing


@inline
def _show(
    screen: Screen,
    lanes: int,
    slot: int,
    trials: Trials,
    bottom_up: Floats,
    network: Network,
    s: Settings,
) -> None:
    """Lanes that see every feature of the same glyph share its match to the letters."""
    for lane in range(WIDTH):
        screen.state[_GLYPH, lane] = (
            trials.glyphs[screen.field[lane], slot] if lanes >> lane & 1 else -1
        )
    strength = load(screen.settings, FIRST_STRENGTH + slot)
    while lanes:
        lane = lowest_one(lanes)
        glyph, alike = screen.state[_GLYPH, lane], 1 << lane
        if screen.settings[DETECTION, lane] == 1:
            alike = true_lanes((load(screen.state, _GLYPH) == glyph) & (s.detection == 1.0))
        seen = _match(screen, lane, trials.inputs[int(glyph)], network)
        for letter in range(np.uint64(network.letters)):
            match, unit = screen.match[letter], slot * network.letters + np.int64(letter)
            net = strength * (s.feature_excitation * match - s.feature_inhibition * (seen - match))
            store(bottom_up, unit, where(lanes_of(alike), net, load(bottom_up, unit)))
        lanes ^= alike


@inline
def _match(screen: Screen, lane: int, inputs: Floats, network: Network) -> float:
    """Fill `match` from a glyph's (present or absent, features). Returns their sum, as seen."""
    detection, streams = screen.settings[DETECTION, lane], screen.streams
    stream = opened = streams[0, lane], streams[1, lane], streams[2, lane], streams[3, lane]
    for first in range(0, len(screen.match), WIDTH):
        stream, match, seen = opened, spread(0.0), 0.0
        for feature in range(np.uint64(inputs.shape[1])):
            present, absent = inputs[0, feature], inputs[1, feature]
            if detection < 1:
                chance, stream = next_uniform(stream)
                present, absent = present * (chance < detection), absent * (chance < detection)
            match += (present - absent) * load(network.font, (feature, first)) + absent
            seen += present + absent
        store(screen.match, first, match)
    put_stream(streams, lane, stream)
    return seen
