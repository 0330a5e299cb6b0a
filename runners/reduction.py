"""Reduces a block's measures to the moments from which the summary and the claims are made.

A point's moments stand in one row of cells: each numeric measure in each group of conditions, and
then the parts of each comparison. Over participants, a comparison has one part: each participant's
own difference, which makes it paired. Over items it has a part for each set of items, as different
items are independent. Between groups of people it has a part for each group, for the same reason.
"""

from collections.abc import Iterator

import numpy as np

from cogsweep.runners.claims import Comparison, Term
from cogsweep.runners.study import Study
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.block import Outputs
from cogsweep.simcore.errors import UserError


def empty_moments(study: Study, points: int) -> Floats:
    cells = len(study.numeric_measures) * study.conditions.groups
    parts = sum(len(parts_of(study, comparison)) for comparison in study.comparisons)
    return np.zeros((3, points, cells + parts))


def measure_cells(study: Study) -> dict[str, slice]:
    width = study.conditions.groups
    return {m.name: slice(i * width, (i + 1) * width) for i, m in enumerate(study.numeric_measures)}


def comparison_cells(study: Study) -> Iterator[tuple[Comparison, slice]]:
    start = len(study.numeric_measures) * study.conditions.groups
    for comparison in study.comparisons:
        stop = start + len(parts_of(study, comparison))
        yield comparison, slice(start, stop)
        start = stop


def reduce_block(study: Study, outputs: Outputs, strict: bool = True) -> Floats:
    """(3, points, cells). A measure that is not finite is refused, or else has NaN for its mean."""
    values = {m.name: np.asarray(outputs[m.name], dtype=float) for m in study.numeric_measures}
    reduce = _over_items if study.over_items else _over_participants
    reduced = np.concatenate(list(reduce(study, values)), axis=2)
    for measure, cells in zip(study.numeric_measures, measure_cells(study).values(), strict=True):
        # The counts show a NaN, unless they are of means over items.
        given = values[measure.name]
        is_whole = measure.nullable or (
            not np.isnan(given.sum())
            if study.conditions.grouped
            else reduced[0, :, cells].min() == len(given)
        )
        if not (is_whole and np.isfinite(reduced[1, :, cells]).all()):
            if strict:
                raise UserError(f"{measure.name} is not a finite number")
            is_wrong = np.isinf if measure.nullable else lambda x: ~np.isfinite(x)
            reduced[1, is_wrong(values[measure.name]).any(axis=(0, 2)), cells] = np.nan
    return reduced


def as_one_participant(study: Study, over_items: Floats) -> Floats:
    """A lone participant's moments over items, for a run that now has more participants."""
    means = {
        name: moments.mean(over_items[:, :, at])[None] for name, at in measure_cells(study).items()
    }
    return np.concatenate(list(_over_means(study, means)), axis=2)


def parts_of(study: Study, comparison: Comparison) -> list[dict[Term, float]]:
    parts: dict[tuple[str, int], dict[Term, float]] = {}
    for term, weight in comparison.weights.items():
        rows = study.conditions.rows_of_group[term.condition] if study.over_items else 0
        parts.setdefault((term.people or "", rows), {})[term] = weight
    return [parts[key] for key in sorted(parts)]


def _over_participants(study: Study, values: dict[str, Floats]) -> Iterator[Floats]:
    conditions = study.conditions
    if conditions.grouped:
        values = {
            name: moments.mean(moments.over_groups(items, conditions.group_of, conditions.groups))
            for name, items in values.items()
        }
    return _over_means(study, values)


def _over_means(study: Study, values: dict[str, Floats]) -> Iterator[Floats]:
    yield from map(moments.over_rows, values.values())
    for comparison in study.comparisons:
        for part in parts_of(study, comparison):
            terms = [w * values[term.measure][..., [term.condition]] for term, w in part.items()]
            yield moments.over_rows(sum(terms[1:], terms[0]))


def _over_items(study: Study, values: dict[str, Floats]) -> Iterator[Floats]:
    group_of = study.conditions.group_of
    for items in values.values():
        yield moments.over_groups(items[0], group_of, study.conditions.groups)
    for comparison in study.comparisons:
        for part in parts_of(study, comparison):
            terms = [w * values[t.measure][0][:, group_of == t.condition] for t, w in part.items()]
            yield moments.over_rows(sum(terms[1:], terms[0]).T)[..., None]
