"""Keeps every letter's activation and response probability, for `time_course`."""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import WIDTH, load, store
from cogsweep.simcore.models.ia.letters import Letters
from cogsweep.simcore.models.ia.network import Network, Settings, read_out, running_mean
from cogsweep.simcore.workspace import aligned


class Trace(NamedTuple):
    values: Floats  # (lanes, cycle, activation or probability, slot, letter)
    cycle: Ints  # each lane's next
    mean: Floats  # (slots, letters, lane)
    probability: Floats  # (letters, lane)


def new_trace(network: Network, lanes: int, cycles: int) -> Trace:
    units = network.spelling.shape[1], network.letters
    values, cycle = np.empty((lanes, cycles + 1, 2, *units)), np.zeros(WIDTH, np.int64)
    return Trace(values, cycle, aligned((*units, WIDTH)), aligned((network.letters, WIDTH)))


@inline
def extend(trace: Trace, letters: Letters, is_start: bool, ending: int, s: Settings) -> None:
    """Follow a step, or the state of rest. `ending` has the lanes in which it ends a cycle."""
    slots, count = trace.mean.shape[:2]
    for slot in range(slots):
        for letter in range(count):
            a = load(letters.activation, slot * count + letter)
            mean = load(trace.mean, (slot, letter))
            store(trace.mean, (slot, letter), a if is_start else running_mean(mean, a, s))
        read_out(trace.mean[slot], trace.probability, s.letter_scale)
        for lane in range(len(trace.values)):
            values = trace.values[lane, 0 if is_start else trace.cycle[lane]]
            for letter in range(count if ending >> lane & 1 else 0):
                values[0, slot, letter] = letters.activation[slot * count + letter, lane]
                values[1, slot, letter] = trace.probability[letter, lane]
    for lane in range(WIDTH):
        trace.cycle[lane] = 1 if is_start else trace.cycle[lane] + (ending >> lane & 1)
