"""Parameters that sum to 1, such as attention weights. Those not given share what is left."""

import math
from collections.abc import Sequence

import numpy as np

from cogsweep.simcore.arrays import Floats, Points, compact
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.jit import jit
from cogsweep.simcore.parameters import Parameter

# Allows thirds typed to six places.
_TOLERANCE = 1e-5
_TOGETHER = 512


def share(name: str, meaning: str, shared: bool = False) -> Parameter:
    meaning += "; they sum to 1, and those not given share the rest"
    return Parameter(name, math.nan, meaning, at_least=0, at_most=1, shared=shared)


def shares(points: Points, prefix: str, names: Sequence[str]) -> Floats:
    """(names, points); or (names, 1) if no point differs."""
    values = np.stack(np.broadcast_arrays(*(compact(points[f"{prefix}_{name}"]) for name in names)))
    if (wrong := _fill(values)) >= 0:
        given = {f"{prefix}_{name}": points[f"{prefix}_{name}"][wrong] for name in names}
        listed = ", ".join(f"{name} = {x:g}" for name, x in given.items() if not np.isnan(x))
        raise UserError(
            f"the {prefix}_ parameters must sum to 1, and cannot with {listed}; "
            "leave one out, and it takes the rest"
        )
    return values


@jit
def _fill(values: Floats) -> int:
    """Replace NaNs in place. Returns the first point that cannot sum to 1, or -1."""
    left, unset = np.empty(_TOGETHER), np.empty(_TOGETHER)
    for first in range(0, values.shape[1], _TOGETHER):
        count = min(_TOGETHER, values.shape[1] - first)
        left[:], unset[:] = 1, 0
        for place in range(len(values)):
            row = values[place, first : first + count]
            for i in range(count):
                left[i] -= 0.0 if math.isnan(row[i]) else row[i]
                unset[i] += 1.0 if math.isnan(row[i]) else 0.0
        for i in range(count):
            if left[i] < -_TOLERANCE or (left[i] > _TOLERANCE and not unset[i]):
                return first + i
        for i in range(count):
            # Less than this is rounding error, as in 1 - 0.7 - 0.3.
            left[i] = left[i] / max(unset[i], 1.0) if left[i] > 1e-15 else 0.0
        for place in range(len(values)):
            row = values[place, first : first + count]
            for i in range(count):
                row[i] = left[i] if math.isnan(row[i]) else row[i]
    return -1
