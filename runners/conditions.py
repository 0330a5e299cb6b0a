"""A model's conditions, and the groups of them that are summarised."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array, Ints
from cogsweep.simcore.cells import as_cell
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.model import Design, Model
from cogsweep.simcore.table import Table, case_twins, fold

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Conditions:
    """Each column has a value for every condition that the model computes.

    `by` names the columns that identify a group. Unless the spec has `conditions`, they are the
    factors, and each condition is its own group.
    """

    factors: dict[str, Array]
    carried: dict[str, Array]
    by: tuple[str, ...]
    group_of: Ints
    first_of_group: Ints
    # For each group, a number that it shares with those made of the same rows of the user's table.
    rows_of_group: Ints
    shown: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.group_of)

    @property
    def groups(self) -> int:
        return len(self.first_of_group)

    @property
    def columns(self) -> dict[str, Array]:
        return self.factors | self.carried

    @property
    def grouped(self) -> bool:
        return self.by != tuple(self.factors)

    def labels(self, name: str) -> list[str]:
        """Each group's value in one of the `by` columns, as text."""
        return [as_cell(value) for value in self.columns[name][self.first_of_group].tolist()]


def build_conditions(
    model: Model, design: Design, group_by: list[str], fixed: Mapping[str, Any], taken: set[str]
) -> Conditions:
    """`taken` names the columns that the spec adds to the results."""
    levels = model.levels_for(design, fixed)
    shape = tuple(map(len, levels.values()))
    every = np.arange(math.prod(shape))
    places = dict(zip(levels, np.unravel_index(every, shape) if shape else (), strict=True))
    factors = {name: _as_array(levels[name])[at] for name, at in places.items()}
    table = design.carried
    if table is None:
        if group_by:
            raise UserError("conditions: this run has no table of trials with columns to group by")
        return Conditions(factors, {}, tuple(factors), every, every, every)

    row_factor, *other_factors = factors
    spelling = {fold(name): name for name in group_by}
    if wrong := sorted(spelling.keys() - map(fold, table.columns)):
        raise UserError(f"conditions: {unknown('column', spelling[wrong[0]], table.columns)}")
    taken = _reserved_names(model, design) | {name.casefold() for name in taken}
    carried = {}
    renamed = {}
    for original in table.columns:
        values = (
            _as_labels(table, original) if fold(original) in spelling else table.typed(original)
        )
        name = spelling.get(fold(original), original)
        while name.casefold() in taken:
            name = f"{row_factor}_{name}"
        if fold(name) != fold(original):
            logger.warning(f"The column {original!r} is carried as {name!r}: its name is taken.")
        taken.add(name.casefold())
        carried[name], renamed[fold(original)] = values[places[row_factor]], name
    if not group_by:
        shown = tuple(renamed[fold(name)] for name in design.shown if name in table)
        return Conditions(factors, carried, tuple(factors), every, every, every, shown)

    by = (*(renamed[name] for name in spelling), *other_factors)
    for name in spelling:
        _refuse_mixed_case(renamed[name], carried[renamed[name]])
    keys = zip(*(map(as_cell, (factors | carried)[name].tolist()) for name in by), strict=True)
    numbers: dict[tuple[str, ...], int] = {}
    group_of = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    first = np.unique(group_of, return_index=True)[1]
    return Conditions(factors, carried, by, group_of, first, places[row_factor][first])


def _as_array(levels: Sequence[Any]) -> Array:
    return np.array(levels, dtype=object if isinstance(levels[0], str) else None)


def _as_labels(table: Table, name: str) -> Array:
    """Numbers only if nothing is lost by it: 1.10 is not 1.1, and `none` is a condition."""
    values, cells = table.typed(name), table.text(name)
    is_exact = all(cells) and list(map(as_cell, values.tolist())) == cells
    return values if is_exact else np.array([cell or "(blank)" for cell in cells], dtype=object)


def _refuse_mixed_case(column: str, values: Array) -> None:
    if twins := case_twins(dict.fromkeys(map(as_cell, values.tolist()))):
        raise UserError(
            f"conditions: {column} has both {twins[0]!r} and {twins[1]!r}; "
            "spell them alike to merge them, or differently to keep them apart"
        )


def _reserved_names(model: Model, design: Design) -> set[str]:
    measures = (f"{m.name}{ending}" for m in model.measures for ending in ("", "_sd", "_n"))
    factors = (factor.name for factor in model.factors)
    names = (
        "point",
        "participant",
        "n",
        "mean",
        "low",
        "high",
        "measure",
        "of",
        "decimals",
        *measures,
        *factors,
        *model.parameters_for(design),
    )
    return {name.casefold() for name in names}
