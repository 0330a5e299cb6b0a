"""Reduces a block's measures to the moments from which the summary and the claims are made.

A point's moments stand in one row of cells: each numeric measure in each group of conditions, and
then the parts of each comparison. Over participants, a comparison has one part: each participant's
own difference, which makes it paired. Over items it has a part for each set of items, as different
items are independent.
"""

from collections.abc import Iterator

import numpy as np

from cogsweep.runners.claims import Comparison
from cogsweep.runners.study import Study
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.block import Outputs


def empty_moments(study: Study, points: int) -> Floats:
    cells = len(study.numeric_measures) * study.conditions.groups
    parts = sum(len(_parts(study, comparison)) for comparison in study.comparisons)
    return np.zeros((3, points, cells + parts))


def measure_cells(study: Study) -> dict[str, slice]:
    width = study.conditions.groups
    return {m.name: slice(i * width, (i + 1) * width) for i, m in enumerate(study.numeric_measures)}


def comparison_cells(study: Study) -> Iterator[tuple[Comparison, slice]]:
    start = len(study.numeric_measures) * study.conditions.groups
    for comparison in study.comparisons:
        stop = start + len(_parts(study, comparison))
        yield comparison, slice(start, stop)
        start = stop


def reduce_block(study: Study, numbers: Ints, outputs: Outputs) -> Floats:
    """(3, points, cells)"""
    values = {m.name: np.asarray(outputs[m.name], dtype=float) for m in study.numeric_measures}
    reduce = _over_items if study.over_items else _over_participants
    reduced = np.concatenate(list(reduce(study, values)), axis=2)
    for measure, cells in zip(study.numeric_measures, measure_cells(study).values(), strict=True):
        if not np.isfinite(reduced[1, :, cells]).all() or (
            not measure.nullable and np.isnan(values[measure.name].sum())
        ):
            wrong = np.isinf if measure.nullable else lambda x: ~np.isfinite(x)
            point = numbers[wrong(values[measure.name]).any(axis=(0, 2)).argmax()]
            raise FloatingPointError(f"{measure.name} is not a finite number at point {point}")
    return reduced


def _parts(study: Study, comparison: Comparison) -> list[int]:
    rows = {study.conditions.rows_of_group[group] for _, group in comparison.weights}
    return sorted(rows) if study.over_items else [0]


def _over_participants(study: Study, values: dict[str, Floats]) -> Iterator[Floats]:
    conditions = study.conditions
    if conditions.grouped:
        values = {
            name: moments.mean(moments.over_groups(items, conditions.group_of, conditions.groups))
            for name, items in values.items()
        }
    yield from map(moments.over_rows, values.values())
    for comparison in study.comparisons:
        terms = [w * values[name][..., [group]] for (name, group), w in comparison.weights.items()]
        yield moments.over_rows(sum(terms[1:], terms[0]))


def _over_items(study: Study, values: dict[str, Floats]) -> Iterator[Floats]:
    group_of = study.conditions.group_of
    for items in values.values():
        yield moments.over_groups(items[0], group_of, study.conditions.groups)
    for comparison in study.comparisons:
        for part in _parts(study, comparison):
            terms = [
                weight * values[name][0][:, group_of == group]
                for (name, group), weight in comparison.weights.items()
                if study.conditions.rows_of_group[group] == part
            ]
            yield moments.over_rows(sum(terms[1:], terms[0]).T)[..., None]
