"""The Stroop network with one settled pass in place of a cascade, as taught with BrainWave."""

import numpy as np

from cogsweep.simcore.arrays import as_records
from cogsweep.simcore.block import Block, Outputs
from cogsweep.simcore.model import Column, Model
from cogsweep.simcore.models.stroop import shared
from cogsweep.simcore.models.stroop.settled import settle


def _simulate(block: Block) -> Outputs:
    networks, targets = shared.networks(block), shared.targets(block)
    red, green = settle(networks.weights, networks.kind_of, as_records(block.points), targets)
    is_right = np.where(targets[:, None], green > red, red > green)
    measures = {
        "rt": 1 - np.maximum(red, green),
        "accuracy": is_right + 0.0,
        "red": red,
        "green": green,
    }
    return measures | shared.training_tables(block, networks)


MODEL = Model(
    name="stroop_static",
    title="The Stroop network in one settled pass, with 1 - activation for response time",
    parameters=shared.parameters(
        "trained", word_ratio=10, epochs=20, learning_rate=0.5, learn_inputs=False
    ),
    factors=shared.FACTORS,
    measures=(
        Column("rt", "1 minus the larger output", label="1 - activation"),
        Column("accuracy", "1 if the target's output is the larger, else 0", label="share correct"),
        Column("red", "the red output", label="red output"),
        Column("green", "the green output", label="green output"),
    ),
    simulate=_simulate,
    headline=("rt", "accuracy"),
    tables=shared.TABLES,
    check=shared.check,
    exact=lambda points: points["weights"] == "published",
    can_pair=True,
)
