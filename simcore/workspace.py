"""Memory laid out for kernels that work in lanes."""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike

from cogsweep.simcore.arrays import Array
from cogsweep.simcore.lanes import WIDTH

_CACHE_LINE = 64


@register_jitable  # type: ignore[untyped-decorator]
def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """8-byte zeros that start on a cache line. A vector across two lines loads half as fast."""
    count = 1
    for length in shape:
        count *= length
    spare = np.zeros(count + _CACHE_LINE // 8, dtype)
    start = -np.int64(spare.ctypes.data) % _CACHE_LINE // 8
    return spare[start : start + count].reshape(shape)


def by_lane(values: Array) -> Array:
    """(points, ...) -> (..., points). The last point repeats, so any point can start a vector."""
    places = np.minimum(np.arange(len(values) + WIDTH - 1), len(values) - 1)
    return np.ascontiguousarray(np.moveaxis(values[places], 0, -1))
