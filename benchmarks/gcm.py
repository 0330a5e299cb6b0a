"""gcm sweeps over c and the attention weights, beside NumPy on half the distance matrix."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.timing import Workload
from cogsweep.simcore import simulate
from cogsweep.simcore.arrays import Floats

COMMANDS = {
    "gcm: 16 stimuli at 100,000 points": """
        model = "gcm"
        inputs = { stimuli = STIMULI, features = ["x", "y"] }
        sweep.c = { from = 0.1, to = 5, steps = 100 }
        sweep.w_x = { from = 0, to = 1, steps = 1000 }
    """.replace(
        "STIMULI",
        "["
        + ", ".join(f"{{x={n % 4}, y={n // 4}, category={n % 3 // 2}}}" for n in range(16))
        + "]",
    )
}

_TILE = 125


def _few_stimuli(values: Floats, members: Floats, weights: Floats, c: Floats) -> Floats:
    """Each pair once, with a matrix that adds its similarity to both of its rows."""
    first, second = np.triu_indices(len(values), 1)
    squares, rows = (values[first] - values[second]) ** 2, np.eye(len(values))
    adding = (
        rows[first, None] * members[second, :, None] + rows[second, None] * members[first, :, None]
    )
    out, step = np.empty((len(weights), c.shape[1], len(values), 2)), max(1, 500 // c.shape[1])
    for start in range(0, len(weights), step):
        some = slice(start, start + step)
        similarity = np.sqrt(weights[some] @ squares.T)[:, None] * -c[some, :, None]
        np.exp(similarity, out=similarity)
        sums = (
            similarity.reshape(-1, len(first)) @ adding.reshape(len(first), -1) + members.T.ravel()
        )
        a, b = sums.reshape(*similarity.shape[:2], 2, -1).transpose(2, 0, 1, 3)
        out[some, ..., 0] = chance = a / (a + b)
        out[some, ..., 1] = 1 - chance
    return out


def _many_stimuli(values: Floats, members: Floats, weights: Floats, c: Floats) -> Floats:
    """Tiles of the upper triangle, which stay in the cache for every c."""
    sums = np.zeros((*c.shape, len(values), 2))
    tiles = [slice(start, start + _TILE) for start in range(0, len(values), _TILE)]
    for w, sensitivities, summed in zip(weights, c, sums, strict=True):
        scaled = values * np.sqrt(w)
        for place, rows in enumerate(tiles):
            for columns in tiles[place:]:
                distance = cdist(scaled[rows], scaled[columns])
                similarity = np.empty_like(distance)
                for sensitivity, out in zip(sensitivities, summed, strict=True):
                    np.exp(np.multiply(distance, -sensitivity, out=similarity), out=similarity)
                    out[rows] += similarity @ members[columns]
                    if rows != columns:
                        out[columns] += similarity.T @ members[rows]
    return np.asarray(sums / (sums[..., :1] + sums[..., 1:]))


def _workload(stimuli: int, features: int, metrics: int, each: int) -> Workload:
    rng = np.random.default_rng(0)
    values, category = rng.normal(size=(stimuli, features)), np.arange(stimuli) % 2
    weights, c = rng.dirichlet(np.ones(features), metrics), rng.uniform(0.2, 5, (metrics, each))
    names = [f"f{k}" for k in range(features)]
    table = {"category": category.tolist()} | dict(zip(names, values.T.tolist(), strict=True))
    inputs = {"stimuli": table, "features": names}
    swept: dict[str, Any] = {
        f"w_{name}": w[:, None] for name, w in zip(names, weights.T, strict=True)
    }

    def on_arrays() -> Any:
        return simulate("gcm", inputs=inputs, c=c, **swept)["probability"]

    peer = partial(
        _few_stimuli if stimuli < 50 else _many_stimuli, values, np.eye(2)[category], weights, c
    )
    name = f"gcm on arrays: {stimuli} stimuli × {features} features, {metrics:,} weights × {each} c"
    return Workload(name, "point", on_arrays, c.size, peer, c.size, "probability", 1e-12)


def workloads() -> Iterator[Workload]:
    yield _workload(500, 8, metrics=40, each=25)
    yield _workload(500, 8, metrics=1000, each=1)
    yield _workload(16, 4, metrics=1000, each=100)
    yield _workload(16, 4, metrics=100_000, each=1)
    yield _workload(3000, 8, metrics=1, each=1)
