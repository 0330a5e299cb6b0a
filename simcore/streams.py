"""Random streams that depend only on whose they are and what they are for.

Philox4x64-10 (Salmon, Moraes, Dror & Shaw 2011) turns (seed, group, participant, purpose, index)
into the starting state of an SFC64 generator (Doty-Humphrey's PractRand), which is faster and
supplies the numbers. A stream is four words: drawing returns the value and the advanced stream.
"""

import hashlib
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Floats, Words
from cogsweep.simcore.bits import ONE, multiply_wide
from cogsweep.simcore.elementary import log, small_sin_cos
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import Lanes, load, reinterpret, sqrt, store

Stream = tuple[Any, Any, Any, Any]

_BITS_OF_ONE = np.float64(1).view(np.uint64)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)
_MULTIPLIERS = np.uint64(0xD2E7470EE14C6C93), np.uint64(0xCA5A826395121157)
_KEY_STEPS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBB67AE8584CAA73B)


@inline
def philox(counter: Stream, key: tuple[np.uint64, np.uint64]) -> Stream:
    for _ in range(10):
        high_0, low_0 = multiply_wide(_MULTIPLIERS[0], counter[0])
        high_1, low_1 = multiply_wide(_MULTIPLIERS[1], counter[2])
        counter = high_1 ^ counter[1] ^ key[0], low_1, high_0 ^ counter[3] ^ key[1], low_0
        key = key[0] + _KEY_STEPS[0], key[1] + _KEY_STEPS[1]
    return counter


@inline
def open_stream(people: Words, who: int, purpose: int, index: int) -> Stream:
    """The stream of row `who` of `Block.people`, for one purpose and, say, one trial."""
    counter = people[who, 1], np.uint64(purpose), np.uint64(index), np.uint64(0)
    return philox(counter, (people[who, 0], people[who, 2]))


@inline
def person(people: Words, participants: int, who: int, point: int) -> int:
    """The row of `Block.people` for a cell of the block's `shape`, whether it is paired or not."""
    return who if len(people) == participants else point


def word_for(label: str) -> int:
    """A number that stands for a group or a purpose. No label is 0."""
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:8]) >> 1 if label else 0


@jit
def draw_uniforms(people: Words, purpose: int, count: int) -> Floats:
    """(people, count), all above 0 and below 1."""
    out = np.empty((len(people), count))
    for who in range(len(people)):
        stream = open_stream(people, who, purpose, 0)
        for draw in range(count):
            word, stream = next_word(stream)
            out[who, draw] = ((word >> np.uint64(12)) + 0.5) * 2.0**-52
    return out


@inline
def next_word(stream: Stream) -> tuple[Any, Stream]:
    """64 random bits. The stream may also be four `Lanes`, each lane a stream of its own."""
    a, b, c, count = stream
    word = a + b + count
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    return word, (b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), rotated + word, count + ONE)


@inline
def take_below(word: np.uint64, limit: Any) -> tuple[np.uint64, np.uint64]:
    """A whole number from 0 to limit - 1, and the word's unused randomness.

    The relative bias is at most the product of the limits taken from one word, divided by 2^64.
    """
    return multiply_wide(word, np.uint64(limit))


@inline
def take_below_in_lanes(word: Lanes, limit: Any) -> tuple[Lanes, Lanes]:
    """The same numbers, for a limit under 2^32. Vectors have no 128-bit product."""
    factor = np.uint64(limit) & _LOW_HALF  # tells the compiler that a narrow multiply will do
    low = (word & _LOW_HALF) * factor
    high = (word >> _HALF) * factor + (low >> _HALF)
    return high >> _HALF, (high << _HALF) | (low & _LOW_HALF)


@inline
def next_uniform(stream: Stream) -> tuple[float, Stream]:
    """A number from 0 up to, but never reaching, 1."""
    word, stream = next_word(stream)
    return (word >> np.uint64(11)) * 2.0**-53, stream


@inline
def put_stream(streams: Words, lane: int, stream: Stream) -> None:
    """Start one lane of `streams`, which is (4, WIDTH)."""
    for word in range(4):
        streams[word, lane] = stream[word]


@inline
def load_streams(streams: Words) -> Stream:
    return load(streams, 0), load(streams, 1), load(streams, 2), load(streams, 3)


@inline
def store_streams(streams: Words, lanes: Stream) -> None:
    for word in range(4):
        store(streams, word, lanes[word])


@inline
def uniforms(words: Lanes) -> Lanes:
    """From the top 52 bits: numbers from 0 up to, but never reaching, 1."""
    return reinterpret((words >> np.uint64(12)) | _BITS_OF_ONE) - 1.0


@inline
def next_normals(streams: Stream) -> tuple[Lanes, Lanes, Stream]:
    """Two independent standard normals in each lane, by Box and Muller's method."""
    for_radius, streams = next_word(streams)
    for_angle, streams = next_word(streams)
    radius = sqrt(-2.0 * log(1.0 - uniforms(for_radius)))
    # Doubling an angle within 45 degrees of 0 covers half the circle; a spare bit picks the half.
    sine, cosine = small_sin_cos((uniforms(for_angle) - 0.5) * (np.pi / 2))
    mirrored = reinterpret(reinterpret(radius) ^ (for_angle << np.uint64(63)))
    return 2.0 * radius * sine * cosine, mirrored * (1.0 - 2.0 * sine * sine), streams
