"""Gives each participant the networks that a block's points call for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints, as_records
from cogsweep.simcore.block import Block
from cogsweep.simcore.models.stroop.backpropagation import train
from cogsweep.simcore.models.stroop.network import PUBLISHED, SHAPE


class Networks(NamedTuple):
    """Points of one kind share their training."""

    weights: Floats  # (kinds, participants, *SHAPE)
    kind_of: Ints  # for each point
    epochs: Ints  # for each kind
    errors: Floats  # if recorded: by kind, then participant, then epoch


def build_networks(block: Block, training: tuple[str, ...]) -> Networks:
    """Train each participant once for all the points that agree on the training parameters."""
    people, names = block.people, list(training)
    if block.is_paired and (block.points["weights"] == "trained").any():
        block, names = replace(block, points={**block.points, "who": people[:, 1]}), [*names, "who"]
    first, kind_of = block.kinds(*names)
    kinds = {name: block.points[name][first] for name in training}
    is_trained, count = kinds["weights"] == "trained", block.shape[0]
    epochs = kinds["epochs"] * is_trained
    weights = np.empty((len(first), count, *SHAPE))
    weights[~is_trained] = PUBLISHED
    errors = np.empty(count * epochs.sum() * ("training" in block.record))
    if is_trained.any():
        trained = np.empty((is_trained.sum() * count, *SHAPE))
        people = people[first[is_trained]] if block.is_paired else people
        train(people, count, as_records(kinds)[is_trained], trained, errors)
        weights[is_trained] = trained.reshape(-1, count, *SHAPE)
    return Networks(weights, kind_of, epochs, errors)
