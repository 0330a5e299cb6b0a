"""Calls a model on arrays, with no spec and no result folder."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogsweep import data
from cogsweep.simcore.block import Block, Labels, Rows
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.inputs import Table, TableInput, accept_inputs
from cogsweep.simcore.model import Model
from cogsweep.simcore.parameters import PARTICIPANTS, SEED
from cogsweep.simcore.registry import get_model


def simulate(
    model: str | Model,
    *,
    participants: int = 1,
    seed: int = 0,
    inputs: Mapping[str, Any] | None = None,
    record: Sequence[str] = (),
    **parameters: Any,
) -> dict[str, Any]:
    """Each measure of a model, as an array of shape (participants, *points, conditions).

    Parameters are numbers or arrays, and broadcast together to give the points. An input table is
    a mapping of column names to values. Each recorded table comes back as a dict of columns. The
    numbers are those that `cogsweep run` gives for the same seed.
    """
    model = get_model(model) if isinstance(model, str) else model
    model.tables_named(record)
    given = accept_inputs(model.inputs, inputs or {})
    for item in model.inputs:
        if isinstance(item, TableInput) and item.default and given[item.name] is None:
            given[item.name] = data.columns(item.default)
        if isinstance(item, TableInput) and given[item.name] is not None:
            given[item.name] = Table.from_columns(item.name, given[item.name])
            for column in item.required:
                if column not in given[item.name]:
                    raise UserError(f"{item.name} needs a column called {column!r}")
    design = model.prepare(given)

    declared = model.parameters_for(design)
    for name in parameters.keys() - declared.keys():
        raise unknown("parameter", name, declared)
    values = [p.accept_all(np.asarray(parameters.get(n, p.default))) for n, p in declared.items()]
    arrays = np.broadcast_arrays(*values)
    if not arrays[0].size:
        raise UserError("a parameter has no values")
    points = {name: array.flatten() for name, array in zip(declared, arrays, strict=True)}
    model.check(points, design.data)

    people = range(int(PARTICIPANTS.accept(participants)))
    block = Block(points, people, int(SEED.accept(seed)), design.data, tuple(record))
    shape = (len(people), *arrays[0].shape, -1)
    return {
        name: _columns(output) if isinstance(output, Rows) else _plain(output).reshape(shape)
        for name, output in model.simulate(block).items()
    }


def _plain(values: Any) -> Any:
    return values.decode() if isinstance(values, Labels) else values


def _columns(rows: Rows) -> dict[str, Any]:
    columns = {"participant": rows.participant, "point": rows.point, "condition": rows.condition}
    return {n: _plain(v) for n, v in {**columns, **rows.columns}.items() if v is not None}
