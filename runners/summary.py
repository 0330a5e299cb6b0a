"""Turns a run's moments into the rows of `summary.parquet` and `claims.parquet`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cogsweep.runners.reduction import comparison_cells, measure_cells, parts_of
from cogsweep.runners.rows import Layout
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.block import Labels

_ROWS_AT_ONCE = 2**17


def summary_rows(layout: Layout, totals: Floats) -> Iterator[pa.Table]:
    study, conditions = layout.study, layout.study.conditions
    names = list(conditions.by if conditions.grouped else conditions.columns)
    items = np.bincount(conditions.group_of)
    n = items if study.over_items else np.full_like(items, study.participants)
    for numbers, reduced in _slices(totals, conditions.groups):
        point, group = np.indices((len(numbers), conditions.groups)).reshape(2, -1)
        columns = layout.point_columns(numbers, point)
        columns |= layout.condition_columns(names, conditions.first_of_group[group])
        columns["n"] = n[group]
        for measure in study.numeric_measures:
            cells = reduced[:, :, measure_cells(study)[measure.name]]
            columns[measure.name] = _nullable(moments.mean(cells))
            columns[f"{measure.name}_sd"] = _nullable(np.sqrt(moments.variance(cells)))
            if measure.nullable:
                columns[f"{measure.name}_n"] = cells[0].astype(np.int64).ravel()
        yield pa.table(columns)


def claim_rows(layout: Layout, totals: Floats) -> Iterator[pa.Table]:
    """Each comparison's mean difference and its uncertainty. Verdicts are left to `analysis`."""
    study, means = layout.study, measure_cells(layout.study)
    for numbers, reduced in _slices(totals, len(study.comparisons)):
        found = []
        for comparison, cells in comparison_cells(study):
            groups = [next(iter(part)).people for part in parts_of(study, comparison)]
            homes = [numbers if x is None else study.grid.counterparts(numbers, x) for x in groups]
            parts = totals[:, np.stack(homes, axis=1), np.arange(cells.start, cells.stop)]
            exact = np.all([study.exact(home) for home in homes], axis=0) & (not study.over_items)
            difference = moments.mean(parts).sum(axis=1) + comparison.constant
            compared = [means[term.measure].start + term.condition for term in comparison.weights]
            scale = np.abs(reduced[1][:, compared]).max(axis=1)
            difference[np.abs(difference) <= moments.ROUNDING * scale] = 0
            found.append({"difference": difference, **_uncertainty(parts, exact)})
        point, which = np.indices((len(numbers), len(found))).reshape(2, -1)
        columns = layout.point_columns(numbers, point)
        columns["claim"] = Labels(which, [c.claim for c in study.comparisons]).decode()
        columns["comparison"] = Labels(which, [c.text for c in study.comparisons]).decode()
        for name in found[0]:
            columns[name] = _nullable(np.stack([values[name] for values in found], axis=1))
        yield pa.table(columns)


def _uncertainty(parts: Floats, exact: Any) -> dict[str, Any]:
    """For one part this is the paired t test; for several it is Welch's."""
    count, variance = parts[0], moments.variance(parts)
    variance = np.where(np.reshape(exact, (-1, 1)) & (count > 0), 0, variance)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = variance / count
    welch = moments.welch_df(shares.T, count.T)
    return {
        "sd": np.sqrt(variance.mean(axis=1)),
        "standard_error": np.sqrt(shares.sum(axis=1)),
        "df": np.where(np.isnan(welch) | (count.shape[1] == 1), (count - 1).sum(axis=1), welch),
        "n": count.sum(axis=1).astype(np.int64),
    }


def _slices(totals: Floats, rows_per_point: int) -> Iterator[tuple[Ints, Floats]]:
    step = max(1, _ROWS_AT_ONCE // rows_per_point)
    for start in range(0, totals.shape[1], step):
        some = totals[:, start : start + step]
        yield start + np.arange(some.shape[1]), some


def _nullable(values: Floats) -> pa.Array:
    return pa.array(values.ravel(), from_pandas=True)
