"""Checkerboard sweeps, beside NumPy with bit sets, distance histograms and BLAS."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.timing import Workload
from cogsweep.simcore.arrays import Array, Floats

COMMANDS = {
    "checkerboard: one point, 100 participants": 'model = "checkerboard"\nparticipants = 100',
    "checkerboard: a million participants at 10 points, rows kept": """
        model = "checkerboard"
        participants = 1_000_000
        sweep.c = { from = 0.1, to = 1, steps = 10 }
    """,
    "checkerboard: a million points, one participant": """
        model = "checkerboard"
        sweep.r = { from = 1, to = 3, steps = 1000 }
        sweep.c = { from = 0.01, to = 1, steps = 1000 }
    """,
}

_TRAIN = 20
Learner = Callable[[Array, Array, int, int, Floats, Floats], Floats]


def _flip_sets(rng: np.random.Generator, participants: int, pool: int, flips: int) -> Array:
    """Floyd's sampling for all items at once: (participant, category, item, tile); tests last."""
    count, width = participants * 2 * (_TRAIN + 1), -(-pool // 64) * 64
    tiles, starts = np.zeros(count * width, bool), np.arange(count) * width
    for last in range(pool - flips, pool):
        tried = starts + rng.integers(last + 1, size=count, dtype=np.uint16)
        tiles[starts + last] = tiles[tried]
        tiles[tried] = True
    return tiles.reshape(participants, 2, _TRAIN + 1, width)


def _histograms(values: Array, bins: int) -> Floats:
    rows = values.reshape(-1, values.shape[-1])
    flat = (rows + bins * np.arange(len(rows))[:, None]).ravel()
    return np.bincount(flat, minlength=bins * len(rows)).reshape(-1, bins).astype(float)


def _exemplar(close: Array, far: Array, size: int, flips: int, r: Floats, c: Floats) -> Floats:
    differing = size * _per_row(size)
    # (participant, kind of test item, its category, own or other category, stored item)
    apart = np.empty((len(close), 2, 2, 2, _TRAIN), int)
    for kind, tiles in enumerate((close, far)):
        words = np.packbits(tiles, axis=-1).view(np.uint64)
        for other, stored in enumerate((words, words[:, ::-1])):
            unlike = np.bitwise_count(stored[:, :, :-1] ^ words[:, :, -1:]).sum(-1, dtype=int)
            apart[:, kind, :, other] = differing + (2 * kind - 1) * unlike if other else unlike
    used = np.flatnonzero(np.bincount(apart.ravel()))
    fixed = [2 * flips, differing, flips, differing - flips, differing + flips]
    distances = np.append(used, fixed)[:, None] ** (1 / r)
    table = np.exp(-distances[:, :, None] * c).reshape(len(distances), -1)
    counts = _histograms(np.searchsorted(used, np.arange(used[-1] + 1))[apart], len(used))
    summed = (counts @ table[:-5]).reshape(len(close), 2, 2, 2, -1) + _TRAIN * table[-5:-3]
    accuracy = np.empty((len(close), table.shape[1], 3))
    accuracy[..., 0] = 2 * table[-3] / (2 * table[-3] + table[-2] + table[-1])
    right = summed[:, :, :, 0] / (summed[:, :, :, 0] + summed[:, :, :, 1])
    accuracy[..., 1:] = ((right[:, :, 0] + right[:, :, 1]) / 2).swapaxes(1, 2)
    return accuracy


def _prototype(close: Array, far: Array, size: int, flips: int, r: Floats, c: Floats) -> Floats:
    differing, steps = size * _per_row(size), 2 * _TRAIN
    tiles = np.concatenate([close[..., :differing], far[..., : size**2 - differing]], axis=-1)
    is_differing = np.arange(size**2) < differing
    flipped = tiles[:, :, :-1].sum(axis=2, dtype=np.int16)
    means = np.stack([flipped, np.abs(steps * is_differing - flipped[:, ::-1])], axis=2)
    tests = (
        tiles[:, None, :, -1] & np.stack([0 * is_differing, is_differing, ~is_differing])[:, None]
    )
    gaps = np.abs(steps * tests[:, :, :, None] - means[:, None])
    powers = (np.arange(steps + 1)[:, None] / steps) ** r
    distance = ((_histograms(gaps, steps + 1) @ powers) ** (1 / r)).reshape(len(close), 3, 2, 2, -1)
    right = 1 / (1 + np.exp((distance[:, :, :, 0] - distance[:, :, :, 1])[..., None] * c))
    return np.asarray(right.mean(axis=2).reshape(len(close), 3, -1).swapaxes(1, 2))


def _per_row(size: int) -> int:
    return size * 7 // 16


def _sweep(
    learner: Learner, participants: int, size: int, flips: int, r: Floats, c: Floats, rows: bool
) -> Floats:
    rng, differing = np.random.default_rng(1), size * _per_row(size)
    batch = min(participants, 100, max(1, 50_000 // (len(r) * len(c))))
    total, batches = np.zeros((len(r) * len(c), 3)), participants // batch
    for _ in range(batches):
        close, far = (_flip_sets(rng, batch, n, flips) for n in (differing, size**2 - differing))
        accuracy = learner(close, far, size, flips, r, c)
        total += accuracy.mean(axis=0)
        if rows:
            who, point, item = np.indices(accuracy.shape).reshape(3, -1)
            columns = [point, r[point // len(c)], c[point % len(c)], who, item, accuracy.ravel()]
            table = pa.table(columns, names=["point", "r", "c", "participant", "item", "accuracy"])
            pq.write_table(table, io.BytesIO(), use_dictionary=False)
    return total / batches


def _workload(
    name: str,
    participants: int,
    steps: tuple[int, int] = (5, 20),
    learner: str = "exemplar",
    size: int = 16,
    rows: bool = False,
) -> Workload:
    r, c = np.linspace(2, 1, steps[0]), np.geomspace(0.3, 0.003, steps[1])
    flips, few = size**2 * 25 // 256, max(1, participants // 20)
    spec = {
        "model": "checkerboard",
        "participants": participants,
        "keep": "participants" if rows else "summary",
        "fixed": {
            "learner": learner,
            "size": size,
            "differ_per_row": _per_row(size),
            "flips": flips,
        },
        "sweep": {"r": r, "c": c},
    }
    function = _exemplar if learner == "exemplar" else _prototype
    peer = partial(_sweep, function, few, size, flips, r, c, rows)
    unit, each = ("row", 3 * len(r) * len(c)) if rows else ("participant", 1)
    name = f"checkerboard: {name}"
    return Workload(name, unit, spec, participants * each, peer, few * each, "accuracy", 2e-3)


def workloads() -> Iterator[Workload]:
    yield _workload("exemplar, 100 points", 200_000)
    yield _workload("prototype, 100 points", 100_000, learner="prototype")
    yield _workload("exemplar, 1 point", 200_000, steps=(1, 1))
    yield _workload("exemplar, 10,000 points", 10_000, steps=(100, 100))
    yield _workload("exemplar, 100 points, 48 × 48 tiles", 20_000, size=48)
    yield _workload("exemplar, 100 points, rows kept", 50_000, rows=True)
