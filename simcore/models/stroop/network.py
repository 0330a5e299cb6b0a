"""The Stroop network and its forward pass, with a network in each vector lane.

Weights are (layer, pathway, from unit, to unit, lane). Layer 0 leads from the inputs to the hidden
units and layer 1 on to the outputs. Pathway 0 is color and 1 is word. Unit 0 is red and 1 is green.
"""

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, load

TASKS = ("color", "word")
CONGRUENCES = ("control", "conflict", "congruent")
COLORS = ("red", "green")
CONDITIONS = len(TASKS) * len(CONGRUENCES)
NOTHING = -1

SHAPE = (2, 2, 2, 2)
OPPOSED = np.array([[1.0, -1.0], [-1.0, 1.0]])
PUBLISHED = np.multiply.outer([[2.2, 2.6], [1.3, 2.5]], OPPOSED)

# The color pathway's red and green units, and then the word pathway's.
Hidden = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def stimulus(condition: int, target: int) -> tuple[int, int]:
    """The attended pathway, and what the other is shown: a color, or NOTHING."""
    task, congruence = divmod(condition, 3)
    return task, (NOTHING, 1 - target, target)[congruence]


@inline
def output_net(weights: Floats, hidden: Hidden, output: int) -> Lanes:
    net = hidden[0] * load(weights, (1, 0, 0, output))
    for unit in range(1, 4):
        net += hidden[unit] * load(weights, (1, unit // 2, unit % 2, output))
    return net
