"""Interactive activation, beside NumPy that runs trials in batches on BLAS."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from benchmarks.timing import Workload
from cogsweep import data
from cogsweep.simcore.arrays import Array, Floats
from cogsweep.simcore.models.ia.font import DEFAULT_FONT
from cogsweep.simcore.wording import counted

COMMANDS = {
    "ia: every word of the default lexicon": 'model = "ia"\ninputs.generate = "words"',
    "ia: time courses of 1,000 words": """
        model = "ia"
        record = ["time_course"]
        inputs = { generate = "words", word_length = 4, items = 1000 }
    """,
}

_CYCLES, _TRIALS = 40, 1000


def _relax(a: Array, net: Array, rest: Floats | float) -> None:
    room = np.where(net > 0, 1 - a, a + 0.2)
    room *= net
    room += 0.07 * rest
    a *= 0.93
    a += room
    a.clip(-0.2, 1, out=a)


def _peaks(words: list[str], rest: Floats, shown: list[int]) -> Floats:
    """The highest word activation while each of the numbered words is shown."""
    slots, font = max(map(len, words)), DEFAULT_FONT.with_blank()
    spelling = np.array([[font.code(letter) for letter in word.ljust(slots)] for word in words])
    has = np.eye(len(font.letters))[spelling].reshape(len(words), -1)
    scale, feedback = max(1, slots / 4), csr_array(0.3 * has)
    upward = np.where(has.T > 0, 0.07 / scale, -0.04 * scale).copy()
    unlike = np.abs(font.features[:, None] - font.features).sum(axis=2)
    drive, batch, peaks = 0.005 * (14 - unlike) - 0.15 * unlike, max(1, 30_000 // len(words)), []
    for start in range(0, len(shown), batch):
        seen = spelling[shown[start : start + batch]]
        bottom_up = drive[seen].reshape(len(seen), -1)
        word, letter, peak = np.tile(rest, (len(seen), 1)), 0 * bottom_up, np.zeros(len(seen))
        for _ in range(_CYCLES):
            firing, active = (
                np.flatnonzero(letter.max(axis=0) > 0),
                np.flatnonzero(word.max(axis=0) > 0),
            )
            output = word[:, active].clip(0)
            net = letter[:, firing].clip(0) @ upward[firing]
            net -= 0.21 * output.sum(axis=1, keepdims=True)
            net[:, active] += 0.21 * output
            dense = len(active) < 500
            _relax(
                letter, bottom_up + output @ (0.3 * has[active] if dense else feedback[active]), 0
            )
            _relax(word, net, rest)
            peak = np.maximum(peak, word.max(axis=1))
        peaks.append(peak)
    return np.concatenate(peaks)


def _workload(name: str, lengths: range, points: int, checked: int) -> Workload:
    words = [word for word in data.columns("lexicon.csv")["word"] if len(word) in lengths]
    frequency = -np.sqrt(np.linspace(0, 1, len(words)))
    shown = np.random.default_rng(0).integers(len(words), size=_TRIALS).tolist()
    spec = {
        "model": "ia",
        "inputs": {
            "lexicon": {"word": words, "scaled_frequency": frequency.tolist()},
            "trials": {"display": [words[number] for number in shown]},
        },
        "sweep": {"word_letter_excitation": np.linspace(0.3, 0.2, points)},
    }
    peer = partial(_peaks, words, 0.05 * frequency, shown[:checked])
    name = f"ia: {len(words):,} words of {name} letters, {counted(points, 'point')}"
    cycles = points * _TRIALS * _CYCLES
    return Workload(name, "cycle", spec, cycles, peer, checked * _CYCLES, "peak_activation", 1e-9)


def workloads() -> Iterator[Workload]:
    yield _workload("3", range(3, 4), points=200, checked=1000)
    yield _workload("5", range(5, 6), points=200, checked=300)
    yield _workload("5", range(5, 6), points=1, checked=300)
    yield _workload("2 to 11", range(2, 12), points=100, checked=30)
