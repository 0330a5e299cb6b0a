"""Scratch memory for kernels that work in lanes."""

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import WIDTH

_CACHE_LINE = 64


@inline
def aligned_zeros(count: int) -> Floats:
    """Zeros that start on a cache line. A vector that straddles two lines loads half as fast."""
    spare = np.zeros(count + _CACHE_LINE // 8)
    start = -np.int64(spare.ctypes.data) % _CACHE_LINE // 8
    return spare[start : start + count]


@inline
def aligned_rows(rows: int) -> Floats:
    """Zeros of shape (rows, WIDTH): one vector to a row."""
    return aligned_zeros(rows * WIDTH).reshape(rows, WIDTH)
