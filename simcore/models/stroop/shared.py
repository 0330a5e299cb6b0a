"""What `stroop` and `stroop_static` have in common: parameters, factors and training tables."""

from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Ints, Points
from cogsweep.simcore.block import Block, Labels, Rows, count_within
from cogsweep.simcore.model import Column, ExtraTable, Factor, Plot, note_idle, require
from cogsweep.simcore.models.stroop.network import COLORS, CONGRUENCES, SHAPE, TASKS
from cogsweep.simcore.models.stroop.training import Networks, build_networks
from cogsweep.simcore.parameters import Parameter

_MOST_UPDATES = 10**8


FACTORS = (
    Factor("task", "name the ink's color, or read the word", TASKS),
    Factor("congruence", "what the other pathway is shown", CONGRUENCES),
)

TABLES = (
    ExtraTable(
        "training",
        "the error in each epoch of training",
        (
            Column("epoch", "from 1", int),
            Column("error", "sum of (target - output)^2", label="summed squared error"),
        ),
        Plot(x="epoch", y="error"),
    ),
    ExtraTable(
        "weights",
        "the weights that are tested",
        (
            Column("layer", "the layer that the weight leads to: hidden or output", str),
            Column("pathway", "color or word", str),
            Column("from_unit", "red or green", str),
            Column("to_unit", "red or green", str),
            Column("weight", "its value"),
        ),
    ),
)


def parameters(
    weights: str, word_ratio: int, epochs: int, learning_rate: float, learn_inputs: bool
) -> tuple[Parameter, ...]:
    def training(name: str, default: Any, meaning: str, **limits: Any) -> Parameter:
        return Parameter(name, default, meaning, shared=True, **limits)

    return (
        training("weights", weights, "the paper's, or learned", choices=("published", "trained")),
        training("word_ratio", word_ratio, "times each word is seen per ink", at_least=0),
        training("epochs", epochs, "passes through the training patterns", at_least=0),
        training("learning_rate", learning_rate, "size of each step", at_least=0, at_most=1000),
        training("learn_inputs", learn_inputs, "whether the input weights learn too"),
        training(
            "initial_spread", 0.1, "reach of the first output weights", at_least=0, at_most=100
        ),
        training("task_weight", 4.0, "from a task unit to its pathway", at_least=0, at_most=1000),
        Parameter(
            "attention",
            1.0,
            "the attended task unit's activation",
            at_least=0,
            at_most=10,
            searched=(0, 1),  # with the published weights, 1 + x has the effect of 1 - x
        ),
        Parameter("target", "red", "the right answer", choices=COLORS),
    )


def networks(block: Block) -> Networks:
    declared = parameters("trained", 0, 0, 0.0, True)
    return build_networks(block, tuple(each.name for each in declared if each.shared))


def check(points: Points, _: Any) -> None:
    if (points["weights"] == "published").all():
        learning = "word_ratio", "epochs", "learning_rate", "learn_inputs", "initial_spread"
        note_idle(points, learning, 'weights = "trained"')
    epochs, ratio = points["epochs"], points["word_ratio"]
    require(
        epochs * (2.0 + 2.0 * ratio) <= _MOST_UPDATES,
        f"epochs = {{epochs}} with word_ratio = {{ratio}} is past the limit of {_MOST_UPDATES:,} "
        "patterns for each participant",
        epochs=epochs,
        ratio=ratio,
    )


def targets(block: Block) -> Ints:
    return np.where(block.points["target"] == COLORS[1], 1, 0)


def training_tables(block: Block, built: Networks) -> dict[str, Rows]:
    tables = {}
    who, point = np.indices(block.shape).reshape(2, -1)
    kind = built.kind_of[point]
    if "training" in block.record:
        owner, epoch = count_within(built.epochs[kind])
        starts = block.shape[0] * (np.cumsum(built.epochs) - built.epochs)
        error = built.errors[(starts[kind] + who * built.epochs[kind])[owner] + epoch]
        tables["training"] = Rows(
            who[owner], point[owner], None, {"epoch": epoch + 1, "error": error}
        )
    if "weights" in block.record:
        owner, layer, pathway, source, target = np.indices((len(who), *SHAPE)).reshape(5, -1)
        columns: dict[str, Any] = {
            "layer": Labels(layer, ("hidden", "output")),
            "pathway": Labels(pathway, TASKS),
            "from_unit": Labels(source, COLORS),
            "to_unit": Labels(target, COLORS),
            "weight": built.weights[kind, who].ravel(),
        }
        tables["weights"] = Rows(who[owner], point[owner], None, columns)
    return tables
