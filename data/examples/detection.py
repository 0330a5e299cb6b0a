"""Signal detection: say yes when the evidence passes a criterion."""

import numpy as np

from cogsweep.simcore import Block, Column, Factor, Model, Outputs, Parameter

TRIALS = 50


def simulate(block: Block) -> Outputs:
    signal = block.values("sensitivity") * np.array([1, 0])  # (1, points, conditions)
    noise = block.normals("evidence", 2 * TRIALS)  # (participants, 1, 2 * TRIALS)
    evidence = signal[..., None] + noise.reshape(*noise.shape[:2], 2, TRIALS)
    return {"yes": (evidence > block.values("criterion")[..., None]).mean(axis=-1)}


MODEL = Model(
    name="detection",
    title="Equal-variance signal detection",
    parameters=[
        Parameter("sensitivity", 1.0, "d prime", at_least=0),
        Parameter("criterion", 0.5, "the evidence needed to say yes"),
    ],
    factors=[Factor("stimulus", "what was there", ["signal", "noise"])],
    measures=[Column("yes", "share of yes responses", label="P(yes)")],
    simulate=simulate,
    can_pair=True,
)
