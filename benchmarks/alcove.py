"""ALCOVE on type IV, beside NumPy with all the learners in each array."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Workload
from cogsweep.simcore.arrays import Floats

COMMANDS: dict[str, str] = {}

_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.astype(float)
_CATEGORY = (_CORNERS.sum(axis=1) > 1).astype(int)
_TRIALS = 256


def _learners(count: int) -> Floats:
    c, phi, attention_rate, weight_rate = 5.8219, 1.9539, 0.9856, 0.0754
    random, gaps_to = np.random.default_rng(0), np.abs(_CORNERS.T[:, :, None] - _CORNERS.T[:, None])
    order = random.permuted(np.tile(np.arange(16) % 8, (16, count, 1)), axis=2)
    # With two categories the second output mirrors the first, so one is enough.
    alpha, weights, errors = np.full((3, count), 1 / 3), np.zeros((8, count)), np.zeros(16)
    for block, trial in np.ndindex(16, 16):
        shown = order[block, :, trial]
        gaps, sign = gaps_to.take(shown, axis=2), 1 - 2 * _CATEGORY[shown]
        h = np.exp(np.einsum("kjn,kn->jn", gaps, -c * alpha))
        right = sign * np.einsum("jn,jn->n", weights, h)
        errors[block] += (1 / (1 + np.exp(2 * phi * right))).mean() / 16
        error = sign * np.maximum(0, 1 - right)
        slope = np.einsum("kjn,jn->kn", gaps, weights * h)
        alpha = np.maximum(0, alpha - 2 * attention_rate * c * error * slope)
        weights += weight_rate * error * h
    return errors


INPUTS = {
    "stimuli": dict(zip("xyz", _CORNERS.T.tolist(), strict=True))
    | {"category": _CATEGORY.tolist()},
    "features": list("xyz"),
}


def workloads() -> Iterator[Workload]:
    spec = {"model": "alcove", "inputs": INPUTS, "participants": 100_000, "keep": "summary"}
    peer, name = partial(_learners, 2000), "alcove: 8 items, 256 trials"
    yield Workload(name, "trial", spec, 100_000 * _TRIALS, peer, 2000 * _TRIALS, "error", 0.003)
