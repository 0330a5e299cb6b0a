"""Counts, means and squared deviations that can be merged, so a summary needs no rows kept.

Moments are one array whose first axis is (count, mean, sum of squared deviations). NaN is null and
is skipped. Where the count is 0, the other two are 0 too.
"""

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH, load, maximum, spread, store, where

# A difference this small, relative to the means compared, is rounding error.
ROUNDING = 1e-13


def over_rows(values: Floats) -> Floats:
    """(rows, ...) -> (3, ...)"""
    # Broadcast rows are all alike.
    distinct = values[:1] if values.strides[0] == 0 else values
    flat, cells = np.ascontiguousarray(distinct, dtype=float).ravel(), values[0].size
    # A row shorter than a vector runs on into the next, and the last into this padding.
    flat = np.append(flat, np.zeros(WIDTH)) if cells < WIDTH else flat
    moments = _add_rows(flat, len(distinct), cells)[:, :cells]
    moments[0] *= len(values) // len(distinct)
    return moments.reshape(3, *values.shape[1:])


def over_groups(values: Floats, group_of: Ints, groups: int) -> Floats:
    """(..., items) -> (3, ..., groups), given each item's group."""
    table = np.ascontiguousarray(values, dtype=float).reshape(-1, values.shape[-1])
    moments = np.zeros((3, len(table), groups))
    _add_items(table, group_of, moments)
    return moments.reshape(3, *values.shape[:-1], groups)


def of_differences(values: Floats, runs: Ints, columns: Ints) -> Floats:
    """(3, runs, pairs): each column less each later one, over each (start, stop) of rows."""
    return _differences(np.array(values, order="C"), np.array(runs, order="C"), np.array(columns))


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


@np.errstate(invalid="ignore", divide="ignore")
def welch_df(shares: Floats, counts: Floats) -> Floats:
    """The degrees of freedom of a sum of means, whose variance / count are on the first axis."""
    return np.asarray(1 / ((shares / shares.sum(axis=0)) ** 2 / (counts - 1)).sum(axis=0))


@jit
def _add_rows(flat: Floats, rows: int, cells: int) -> Floats:
    """Sums are taken from the first value, so a constant column keeps it, and a deviation of 0."""
    moments = np.empty((3, max(cells, WIDTH)))
    for start in range(0, cells, WIDTH):
        start = min(start, moments.shape[1] - WIDTH)
        count, first, summed, squares = spread(0.0), spread(0.0), spread(0.0), spread(0.0)
        for row in range(rows):
            value = load(flat, row * cells + start)
            first = where((count == 0.0) & (value == value), value, first)
            summed += where(value == value, value - first, 0.0)
            count += where(value == value, 1.0, 0.0)
        mean = first + summed / maximum(count, 1.0)
        for row in range(rows):
            gap = load(flat, row * cells + start) - mean
            squares += where(gap == gap, gap * gap, 0.0)
        for kind, found in enumerate((count, mean, squares)):
            store(moments, (kind, start), found)
    return moments


@jit
def _differences(values: Floats, runs: Ints, columns: Ints) -> Floats:
    moments = np.zeros((3, len(runs), len(columns) * (len(columns) - 1) // 2))
    for run in range(len(runs)):
        rows, pair = values[runs[run, 0] : runs[run, 1]], 0
        for place, first in enumerate(columns):
            for second in columns[place + 1 :]:
                count, summed, squares = 0.0, 0.0, 0.0
                for row in range(len(rows)):
                    gap = rows[row, first] - rows[row, second]
                    count, summed = (count + 1, summed + gap) if gap == gap else (count, summed)
                mean = summed / max(count, 1.0)
                for row in range(len(rows)):
                    gap = rows[row, first] - rows[row, second] - mean
                    squares += gap * gap if gap == gap else 0.0
                moments[0, run, pair], moments[1, run, pair] = count, mean
                moments[2, run, pair], pair = squares, pair + 1
    return moments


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
    """Welford's update."""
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
