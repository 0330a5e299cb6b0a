"""The documented random streams, made with NumPy's own generators."""

import math

import numpy as np


def words(seed, participant, purpose, index):
    # NumPy adds 1 to Philox's counter before it uses it.
    counter = (participant + (purpose << 64) + (index << 128) - 1) % 2**256
    generator = np.random.SFC64()
    start = np.random.Philox(counter=counter, key=seed).random_raw(4)
    generator.state = generator.state | {"state": {"state": start}}
    while True:
        yield int(generator.random_raw())


def uniform(stream, bits=52):
    return (next(stream) >> (64 - bits)) / 2**bits


def normals(stream, count):
    drawn = []
    for _ in range(count // 2):
        radius, word = math.sqrt(-2 * math.log(1 - uniform(stream))), next(stream)
        angle = ((word >> 12) / 2**52 - 0.5) * math.pi
        drawn += [radius * math.sin(angle), radius * math.cos(angle) * (-1) ** (word % 2)]
    return np.array(drawn)
