"""Lets a run gain participants and points. What it has keeps its numbers and its place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cogsweep.runners.chunks import Chunk
from cogsweep.runners.grid import Axis, Grid, build_grid
from cogsweep.runners.manifest import Header, Manifest
from cogsweep.runners.spec import Spec
from cogsweep.runners.study import Study
from cogsweep.simcore.arrays import Ints
from cogsweep.simcore.errors import UserError


def continuing(study: Study, existing: Header | None, finished: Sequence[Chunk]) -> Study:
    """The study, numbered to follow the folder's run if it takes in all that the folder has."""
    if not isinstance(existing, Manifest) or study.participants < fewest_participants(
        existing, finished
    ):
        return study
    is_same = existing.extent == Manifest.extent_of(study.described)
    return (
        renumbered(study, existing.earlier if is_same else [*existing.earlier, existing.extent])
        or study
    )


def fewest_participants(existing: Manifest, finished: Sequence[Chunk]) -> int:
    """An unfinished run can give up the participants whom it has not begun."""
    planned: int = existing.spec["participants"]
    begun = max([2, *(chunk.participants.stop for chunk in finished)])
    return planned if existing.state == "complete" else min(planned, begun)


def renumbered(study: Study, earlier: Sequence[Mapping[str, Any]]) -> Study | None:
    """`earlier` is each extent that the run has had. None if one is not part of the next."""
    if not earlier:
        return study
    parameters = study.model.parameters_for(study.design)
    try:
        grids = [
            build_grid(Spec(model=None, seed=study.seed, **extent), parameters)
            for extent in earlier
        ]
    except UserError:
        return None
    grid, order = grids[0], grids[0].ordered_by(study.shared)
    for larger in (*grids[1:], study.grid):
        if (kept := _cells_in(grid, larger)) is None:
            return None
        is_new = np.ones(len(larger), bool)
        is_new[kept] = False
        # The columns must stand as they do in the parts already written.
        axes = tuple(
            {n: new[n] for n in old} for old, new in zip(grid.axes, larger.axes, strict=True)
        )
        grid = replace(larger, axes=axes, cells=np.append(kept, np.flatnonzero(is_new)))
        everything = grid.ordered_by(study.shared)
        order = np.append(order, everything[everything >= len(order)])
    return replace(study, grid=grid, order=order, earlier=tuple(map(dict, earlier)))


def _cells_in(grid: Grid, larger: Grid) -> Ints | None:
    """For each point of one grid, its cell in another."""
    if list(map(set, grid.axes)) != list(map(set, larger.axes)):
        return None
    maps = list(map(_places_in, grid.axes, larger.axes))
    if any((places < 0).any() for places in maps):
        return None
    old = grid.places(np.arange(len(grid)))
    new = [places[at] for places, at in zip(maps, old, strict=True)]
    return np.ravel_multi_index(new, larger.shape) if maps else np.zeros(1, np.int64)


def _places_in(axis: Axis, larger: Axis) -> Ints:
    """-1 for a value that has gone. A sample can repeat a value, so repeats are matched in turn."""

    def rows(values: Axis) -> list[tuple[Any, ...]]:
        columns = ([None if x != x else x for x in values[name].tolist()] for name in axis)
        return list(zip(*columns, strict=True))

    free: dict[tuple[Any, ...], list[int]] = {}
    for place, row in reversed(list(enumerate(rows(larger)))):
        free.setdefault(row, []).append(place)
    return np.array([free[row].pop() if free.get(row) else -1 for row in rows(axis)])
