"""Calls a model on arrays, with no spec and no result folder."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cogsweep import data
from cogsweep.simcore.block import Block, Labels, Rows
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.inputs import TableInput, accept_inputs
from cogsweep.simcore.model import Model
from cogsweep.simcore.outputs import conformed
from cogsweep.simcore.parameters import PARTICIPANTS, SEED
from cogsweep.simcore.registry import get_model
from cogsweep.simcore.table import Table, columns_of, fold

logger = logging.getLogger(__name__)


def simulate(
    model: str | Model,
    *,
    participants: int = 1,
    seed: int = 0,
    group: str = "",
    inputs: Mapping[str, Any] | None = None,
    record: Sequence[str] = (),
    **parameters: Any,
) -> dict[str, Any]:
    """Each measure of a model, as an array of shape (participants, *points, conditions).

    Parameters are numbers or arrays, and broadcast together to give the points. An input table is
    a DataFrame, a dict of columns or a list of rows. Each recorded table comes back as a dict of
    columns. The numbers are those that `cogsweep run` gives for the same seed.
    """
    model = get_model(model) if isinstance(model, str) else model
    model.tables_named(record)
    given = accept_inputs(model.inputs, inputs or {})
    for item in model.inputs:
        if isinstance(item, TableInput) and item.default and given[item.name] is None:
            given[item.name] = data.columns(item.default)
        if isinstance(item, TableInput) and given[item.name] is not None:
            given[item.name] = _table(item, given)
    design = model.prepare(given)
    for note in design.notes:
        logger.warning(note)

    declared = model.parameters_for(design)
    if wrong := sorted(parameters.keys() - declared.keys()):
        raise unknown("parameter", wrong[0], declared)
    arrays = {name: declared[name].accept_all(np.asarray(x)) for name, x in parameters.items()}
    try:
        grid = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise UserError(f"these shapes do not broadcast together: {shapes}") from None
    if 0 in grid:
        raise UserError("a parameter has no values")
    points = {
        name: np.broadcast_to(arrays.get(name, parameter.default), grid).reshape(-1)
        for name, parameter in declared.items()
    }
    model.check(points, design.data)

    fixed = {name: x[0] for name, x in points.items() if name not in arrays or (x == x[0]).all()}
    conditions = math.prod(map(len, model.levels_for(design, fixed).values()))
    people = range(int(PARTICIPANTS.accept(participants)))
    block = Block(points, people, int(SEED.accept(seed)), design.data, tuple(record), group)
    shape = (len(people), *grid, -1)
    return {
        name: _columns(output) if isinstance(output, Rows) else _plain(output).reshape(shape)
        for name, output in conformed(model, block, conditions).items()
    }


def _table(item: TableInput, given: Mapping[str, Any]) -> Table:
    required = item.required_for(given)
    names = {fold(name): name for name in (*item.optional, *required)}
    if isinstance(given[item.name], str | Path):
        raise UserError(f"{item.name}: simulate reads no files; give a DataFrame, or use run")
    found = columns_of(item.name, given[item.name])
    columns = {names.get(fold(str(header)), header): x for header, x in found.items()}
    for name in required:
        if name not in columns:
            raise UserError(f"{item.name} needs a column called {name!r}")
    return Table.from_columns(item.name, columns)


def _plain(values: Any) -> Any:
    return values.decode() if isinstance(values, Labels) else values


def _columns(rows: Rows) -> dict[str, Any]:
    columns = {"participant": rows.participant, "point": rows.point, "condition": rows.condition}
    return {n: _plain(v) for n, v in {**columns, **rows.columns}.items() if v is not None}
