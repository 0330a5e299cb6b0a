"""The Stroop network, beside NumPy with trials or participants along the last axis."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Workload
from cogsweep.simcore.arrays import Floats

COMMANDS = {
    "stroop: 5,000 trained participants, 3 million trials kept": """
        model = "stroop"
        participants = 5000
        record = ["trials"]
        fixed.weights = "trained"
    """,
}

_BATCH = 2048
_SIGNS = np.array([[1.0], [-1.0]])


def _squash(x: Floats) -> Floats:
    return np.asarray(1 / (np.exp(-x) + 1))


def _mean_cycles(batches: int, attention: float) -> Floats:
    """With the published weights, the two outputs' net inputs are equal and opposite."""
    rng, means = np.random.Generator(np.random.SFC64(0)), []
    to_red = np.array([1.3, -1.3, 2.5, -2.5])
    for task in range(2):
        for distractor in (0, -1, 1):
            rest = np.repeat(4 * (attention * np.eye(2)[task] - 1), 2)[:, None]
            shown = np.array([2.2, 2.6]) * np.where(np.arange(2) == task, 1, distractor)
            settled, cycles = rest + np.kron(shown[:, None], _SIGNS), 0
            for _ in range(batches):
                hidden, state = rest, np.zeros((3, _BATCH))  # the output's net input; the evidence
                while state.size:
                    z = rng.standard_normal((8, state.shape[1]))
                    hidden = 0.9 * hidden + 0.1 * settled
                    state[0] += 0.1 * (to_red @ _squash(hidden + 0.5 * z[:4]) - state[0])
                    red, green = _squash(_SIGNS * state[0] + 0.5 * z[4:6])
                    state[1:] += 0.1 * _SIGNS * (red - green) + 0.01 * z[6:]
                    cycles += state.shape[1]
                    if state[1:].max() >= 1:
                        state = state[:, np.maximum(state[1], state[2]) < 1].copy()
            means.append(cycles / batches / _BATCH)
    return np.array(means)


def _red_for_red_ink(epochs: int, ratio: int, rate: float) -> Floats:
    """Trains both layers. Only the shown pathway's hidden units need computing."""
    rng, idle = np.random.default_rng(0), 1 / (1 + np.exp(4))
    lower = np.tile(2 * _SIGNS * [1, -1, 1, -1], _BATCH).reshape(2, -1)  # (hidden, learner × input)
    upper, starts = rng.uniform(-0.1, 0.1, (2, 2, 2, _BATCH)), 4 * np.arange(_BATCH)
    patterns = np.repeat(np.arange(4), [1, 1, ratio, ratio])[:, None].repeat(_BATCH, axis=1)
    for _ in range(epochs):
        for pattern in rng.permuted(patterns, axis=0):
            at, is_word = starts + pattern, pattern > 1
            net = lower.take(at, axis=1)
            active = _squash(net)
            hidden = np.stack([np.where(is_word, idle, active), np.where(is_word, active, idle)])
            out = _squash(np.einsum("phn,phon->on", hidden, upper))
            delta = rate * out * (1 - out) * ((pattern % 2 == [[0], [1]]) - out)
            back = np.einsum("hon,on->hn", np.where(is_word, upper[1], upper[0]), delta)
            for unit, changed in enumerate(net + back * active * (1 - active)):
                lower[unit, at] = changed
            upper += hidden[:, :, None] * delta
    from_color = (_squash(lower[:, starts]) * upper[0, :, 0]).sum(axis=0)
    return np.array([_squash(from_color + idle * upper[1, :, 0].sum(axis=0)).mean()])


def workloads() -> Iterator[Workload]:
    for participants, trials in ((3000, 100), (200_000, 1)):
        fixed = {"trials": trials, "attention": 0.9}
        spec = {"model": "stroop", "participants": participants, "fixed": fixed}
        name, peer = (
            f"stroop: {participants:,} participants × {trials} per condition",
            partial(_mean_cycles, 8, 0.9),
        )
        yield Workload(
            name, "trial", spec, 6 * participants * trials, peer, 6 * 8 * _BATCH, "cycles", 0.3
        )
    for participants, epochs in ((20_000, 500), (400_000, 20)):
        fixed = {"epochs": epochs, "word_ratio": 3, "learning_rate": 0.2, "learn_inputs": True}
        spec = {"model": "stroop_static", "participants": participants, "fixed": fixed}
        name, peer = f"stroop_static: {epochs} epochs", partial(_red_for_red_ink, epochs, 3, 0.2)
        yield Workload(
            name, "pattern", spec, 8 * epochs * participants, peer, 8 * epochs * _BATCH, "red", 2e-3
        )
