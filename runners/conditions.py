"""A model's conditions, and the groups of them that are summarised."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from cogsweep.runners.tables import fold
from cogsweep.simcore.arrays import Array, Ints
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.inputs import as_cell
from cogsweep.simcore.model import Design, Model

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


def build_conditions(model: Model, design: Design, group_by: list[str]) -> Conditions:
    levels = model.levels_for(design)
    shape = tuple(map(len, levels.values()))
    every = np.arange(math.prod(shape))
    places = dict(zip(levels, np.unravel_index(every, shape) if shape else (), strict=True))
    factors = {name: np.array(levels[name], dtype=object)[at] for name, at in places.items()}
    if not design.carried:
        if group_by:
            raise UserError("conditions: this run has no table of trials with columns to group by")
        return Conditions(factors, {}, tuple(factors), every, every)

    row_factor, *other_factors = factors
    spelling = {fold(name): name for name in group_by}
    for name in spelling.keys() - map(fold, design.carried):
        raise UserError(f"conditions: {unknown('column', spelling[name], design.carried)}")
    taken, carried, renamed = _reserved_names(model, design), {}, {}
    for original, values in design.carried.items():
        name = spelling.get(fold(original), original)
        while name.casefold() in taken:
            name = f"{row_factor}_{name}"
        if fold(name) != fold(original):
            logger.warning(f"The column {original!r} is carried as {name!r}: its name is taken.")
        taken.add(name.casefold())
        carried[name], renamed[fold(original)] = values[places[row_factor]], name
    if not group_by:
        return Conditions(factors, carried, tuple(factors), every, every)

    by = (*(renamed[name] for name in spelling), *other_factors)
    for name in spelling:
        _refuse_mixed_case(renamed[name], carried[renamed[name]])
    keys = zip(*(map(as_cell, (factors | carried)[name].tolist()) for name in by), strict=True)
    numbers: dict[tuple[str, ...], int] = {}
    group_of = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    return Conditions(factors, carried, by, group_of, np.unique(group_of, return_index=True)[1])


def _refuse_mixed_case(column: str, values: Array) -> None:
    seen: dict[str, str] = {}
    for label in dict.fromkeys(map(as_cell, values.tolist())):
        if seen.setdefault(label.casefold(), label) != label:
            raise UserError(
                f"conditions: {column} has both {seen[label.casefold()]!r} and {label!r}; "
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
        *measures,
        *factors,
        *model.parameters_for(design),
    )
    return {name.casefold() for name in names}
