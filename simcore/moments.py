"""Counts, means and squared deviations that can be merged, so a summary needs no rows kept.

Moments are one array whose first axis is (count, mean, sum of squared deviations). NaN is null and
is skipped. Where the count is 0, the other two are 0 too.
"""

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.jit import inline, jit


def over_rows(values: Floats) -> Floats:
    """(rows, ...) -> (3, ...)"""
    table = np.ascontiguousarray(values, dtype=float).reshape(len(values), -1)
    moments = np.zeros((3, table.shape[1]))
    _add_rows(table, *moments)
    return moments.reshape(3, *values.shape[1:])


def over_groups(values: Floats, group_of: Ints, groups: int) -> Floats:
    """(..., items) -> (3, ..., groups), given each item's group."""
    table = np.ascontiguousarray(values, dtype=float).reshape(-1, values.shape[-1])
    moments = np.zeros((3, len(table), groups))
    _add_items(table, group_of, moments)
    return moments.reshape(3, *values.shape[:-1], groups)


def merge(into: Floats, rows: Ints, more: Floats) -> None:
    """Add `more` (3, n, cells) to the given n rows of `into` (3, all rows, cells)."""
    _merge(into, rows, np.ascontiguousarray(more))


def pack(moments: Floats) -> Floats:
    """For storing: where no count is above 1, the values alone say everything."""
    return moments if moments[0].max() > 1 else mean(moments)[None]


def unpack(packed: Floats) -> Floats:
    return packed if len(packed) == 3 else over_rows(packed)


def mean(moments: Floats) -> Floats:
    return np.where(moments[0] > 0, moments[1], np.nan)


def variance(moments: Floats) -> Floats:
    """The sample variance (n - 1); NaN for fewer than two values."""
    return np.asarray(moments[2] / np.where(moments[0] > 1, moments[0] - 1, np.nan))


@jit
def _add_rows(table: Floats, count: Floats, mean: Floats, squares: Floats) -> None:
    # Welford's update. A constant column keeps its exact value and a deviation of exactly 0.
    for row in range(len(table)):
        for cell in range(len(count)):
            value = table[row, cell]
            count[cell], mean[cell], squares[cell] = _with_value(
                count[cell], mean[cell], squares[cell], value
            )


@jit
def _add_items(table: Floats, group_of: Ints, moments: Floats) -> None:
    count, mean, squares = moments[0], moments[1], moments[2]
    for row in range(len(table)):
        for item in range(len(group_of)):
            cell = row, group_of[item]
            count[cell], mean[cell], squares[cell] = _with_value(
                count[cell], mean[cell], squares[cell], table[row, item]
            )


@inline
def _with_value(n: float, mean: float, squares: float, value: float) -> tuple[float, float, float]:
    present = value == value
    step = value - mean if present else 0.0
    n += 1.0 if present else 0.0
    share = step / max(n, 1.0)
    return n, mean + share, squares + step * (step - share)


@jit
def _merge(into: Floats, rows: Ints, more: Floats) -> None:
    for source, row in enumerate(rows):
        for cell in range(into.shape[2]):
            count, added = into[0, row, cell], more[0, source, cell]
            share = added / max(count + added, 1.0)
            step = more[1, source, cell] - into[1, row, cell]
            into[0, row, cell] += added
            into[1, row, cell] += step * share
            into[2, row, cell] += more[2, source, cell] + step * count * share * step
