"""The kinds of array that pass between layers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]

# Each parameter's name, and its value at every point.
Points = Mapping[str, Array]


def as_records(points: Points) -> Array:
    """A record for each point, from which a kernel reads numeric parameters by name."""
    # Sorted, so that every spec gives the same record type and so the same compiled kernel.
    numeric = {name: points[name] for name in sorted(points) if points[name].dtype.kind in "bif"}
    layout = np.dtype([(name, values.dtype) for name, values in numeric.items()], align=True)
    records = np.empty(len(next(iter(numeric.values()))), layout)
    for name, values in numeric.items():
        records[name] = values
    return records


def compact(values: Array) -> Array:
    """One value in place of a parameter that was broadcast from it, and otherwise all of them."""
    return values[:1] if values.strides == (0,) else values
