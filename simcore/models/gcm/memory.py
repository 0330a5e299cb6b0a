"""What a learner stores, and the order in which stimuli are tested."""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.choosing.stimuli import UNSTUDIED, Stimuli


class Memory(NamedTuple):
    """Category J's items are `stored[starts[J] : starts[J + 1]]`.

    The first `twins` tests are the stored items themselves, whose similarities are symmetric.
    `is_plain` says that differences between features can be squared with no overflow or underflow.
    """

    stored: Floats
    strength: Floats
    category: Ints
    starts: Ints
    tests: Floats
    row_of_test: Ints
    twins: int
    is_plain: bool


def remember(stimuli: Stimuli, learner: str) -> Memory:
    responses = len(stimuli.responses)
    order = np.argsort(stimuli.category % (responses + 1), kind="stable")  # unstudied ones last
    studied = order[stimuli.category[order] != UNSTUDIED]
    stored, strength, category = (
        x[studied] for x in (stimuli.values, stimuli.strength, stimuli.category)
    )
    if learner == "prototype":
        members = strength * (category == np.arange(responses)[:, None])
        with np.errstate(over="ignore"):
            means = (members / members.sum(axis=1, keepdims=True)) @ stored
        stored = means.clip(stored.min(axis=0), stored.max(axis=0))
        strength, category = np.ones(responses), np.arange(responses)
    sizes = np.abs(stimuli.values[stimuli.values != 0])
    return Memory(
        stored=stored,
        strength=strength,
        category=category,
        starts=np.searchsorted(category, np.arange(responses + 1)),
        tests=stimuli.values[order],
        row_of_test=order,
        twins=len(studied) if learner == "exemplar" else 0,
        is_plain=bool(((sizes > 1e-100) & (sizes < 1e100)).all()),
    )
