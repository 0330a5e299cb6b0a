"""Averages each group's rows in each of a model's conditions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cogsweep.runners.codes import combined, having, relabelled
from cogsweep.runners.conditions import Conditions
from cogsweep.runners.fitting import labels
from cogsweep.runners.fitting.files import DataRows, read_rows
from cogsweep.runners.fitting.spec import FitSpec
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.block import Labels
from cogsweep.simcore.errors import MissingColumnError, UserError, unknown
from cogsweep.simcore.table import MISSING
from cogsweep.simcore.wording import first_few


@dataclass(frozen=True)
class Means:
    """A row for each group and each condition that it has data in, in order of group."""

    groups: dict[str, Array]
    group: Ints
    condition: Ints
    n: Ints
    mean: Floats
    standard_error: Floats

    def __len__(self) -> int:
        return int(self.group[-1]) + 1

    def rows_of(self, group: int) -> slice:
        return slice(*np.searchsorted(self.group, [group, group + 1]))


def read_means(
    spec: FitSpec, conditions: Conditions, parameters: Iterable[str]
) -> tuple[Means, DataRows]:
    data, measure = spec.data, spec.data.measure or ""
    if odd := sorted(data.columns.keys() - {measure, *conditions.by}):
        raise UserError(f"columns: {unknown('name', odd[0], [measure, *conditions.by])}")
    header = {name: data.columns.get(name, name) for name in (measure, *conditions.by)}
    required = [*header.values(), *data.by, *data.where, *labels.counterbalancing(data.labels)]
    try:
        rows = read_rows(data, spec.origin.folder, required, parameters)
    except MissingColumnError as error:
        mend = f'Add it, or name its header, as in columns = {{ {measure} = "..." }}'
        raise UserError(f"{error}. {mend}".replace("?.", "?")) from None
    kept = labels.selected(rows, data.where)
    for name in parameters:
        if rows.has(name) and name not in header.values():
            rows.notes.append(
                f"The column {name} has a parameter's name, and is not passed to the model. To fit "
                f"one value of it, choose its rows with `where`, and set it under `fixed`."
            )

    places = []
    for name in conditions.by:
        levels, given = conditions.labels(name), rows.labels(header[name])
        blanks = {label for label in given.labels if label.casefold() in MISSING} - set(levels)
        is_blank = having(given, blanks.__contains__)
        kept = rows.leave_out(kept, is_blank, f"with no {header[name]}")
        final = _as_levels(labels.renamed(rows, given, data.labels, kept), levels)
        kept = rows.leave_out(kept, having(final, "".__eq__), "that `labels` drops")
        known = set(levels)
        if (wrong := kept & ~having(final, known.__contains__)).any():
            # No guess at what was meant: the nearest level to "incongruent" is "congruent".
            label = final.labels[final.codes[wrong.argmax()]]
            rows.refuse(
                wrong,
                f"unknown {name} {label!r}; the model has {first_few(sorted(known), 12)}. "
                "Rename it under labels, or leave it out with where",
            )
        places.append(final.decode())
    values = rows.numbers(header[measure], kept)
    kept = rows.leave_out(kept, np.isnan(values), f"with no {header[measure]}")
    if not kept.any():
        raise UserError(f"no rows are left to fit. {' '.join(rows.notes)}")

    keys = zip(*map(conditions.labels, conditions.by), strict=True)
    numbers = {key: number for number, key in enumerate(keys)} or {(): 0}
    found = [numbers.get(key, -1) for key in zip(*places, strict=True)] or [0] * len(rows)
    condition = np.array(found)
    rows.refuse(kept & (condition < 0), "the model has no condition with these labels")
    group, groups = labels.groups_of(rows, data.by, kept)
    # Sorted, so that the sums do not depend on the order of the rows.
    order = np.flatnonzero(kept)[np.argsort(values[kept], kind="stable")]
    cell, first = combined([group[order], condition[order]])
    summed = moments.over_groups(values[order], cell, len(first))
    errors = np.sqrt(moments.variance(summed) / summed[0])
    means = Means(
        groups,
        group[order][first],
        condition[order][first],
        summed[0].astype(int),
        summed[1],
        errors,
    )
    if spec.bootstrap and (means.n < 2).any():
        raise UserError(
            "bootstrap redraws each mean from the spread of its rows, so it needs several rows in "
            "every condition of every group; give the trials, or leave bootstrap out"
        )
    return means, rows


def _as_levels(column: Labels, levels: list[str]) -> Labels:
    """The model's own spelling, where a label differs from only one level, and only in case."""
    spellings: dict[str, set[str]] = {}
    for level in levels:
        spellings.setdefault(level.casefold(), set()).add(level)

    def spelt(label: str) -> str:
        options = spellings.get(label.casefold(), set())
        return min(options) if len(options) == 1 else label

    return relabelled(column, spelt)
