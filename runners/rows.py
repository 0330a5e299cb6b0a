"""Lays out a model's outputs as Arrow tables, each column in its declared type."""

from typing import Any

import numpy as np
import pyarrow as pa

from cogsweep.runners.parquet import text_column
from cogsweep.runners.study import Study
from cogsweep.simcore.arrays import Array, Ints
from cogsweep.simcore.block import Labels, Outputs, Rows
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.model import Column, ExtraTable

_TYPES = {float: pa.float64(), int: pa.int64(), bool: pa.bool_()}


class Layout:
    """Builds the columns that say which point and condition a row belongs to."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._swept = {name: _lookup(values) for name, values in study.grid.swept.items()}
        self._conditions = {name: _lookup(v) for name, v in study.conditions.columns.items()}
        self._by_shape: dict[tuple[int, ...], tuple[Ints, Ints, dict[str, Any]]] = {}

    def point_columns(self, numbers: Ints, which: Ints) -> dict[str, Any]:
        """For rows at the points `numbers[which]`."""
        places = self.study.grid.positions(numbers)
        swept = {name: self._swept[name].take(at).take(which) for name, at in places.items()}
        return {"point": numbers[which], **swept}

    def condition_columns(self, names: list[str], which: Ints) -> dict[str, Any]:
        return {name: self._conditions[name].take(which) for name in names}

    def tables(self, numbers: Ints, participants: range, outputs: Outputs) -> dict[str, pa.Table]:
        """The rows of one block, for each table that the run keeps."""
        tables = {}
        if self.study.keeps_rows:
            tables["results"] = self._results(numbers, participants, outputs)
        for table in self.study.tables:
            rows: Any = outputs[table.name]
            tables[table.name] = self._extra(table, numbers, participants, rows)
        return tables

    def _results(self, numbers: Ints, participants: range, outputs: Outputs) -> pa.Table:
        shape = len(numbers), len(participants), len(self.study.conditions)
        if (known := self._by_shape.get(shape)) is None:
            point, participant, condition = np.indices(shape).reshape(3, -1)
            known = point, participant, self.condition_columns(list(self._conditions), condition)
            # Blocks come in a few shapes, again and again.
            self._by_shape = dict([*self._by_shape.items()][-1:]) | {shape: known}
        point, participant, conditions = known
        measures = {
            m.name: _column(m, _by_point(outputs[m.name])) for m in self.study.model.measures
        }
        drawn: dict[str, Any] = {v.column: outputs[v.column] for v in self.study.variations}
        return pa.table(
            self.point_columns(numbers, point)
            | {"participant": participant + participants.start}
            | {name: values.T.repeat(shape[2]) for name, values in drawn.items()}
            | conditions
            | measures
        )

    def _extra(self, table: ExtraTable, numbers: Ints, participants: range, rows: Rows) -> pa.Table:
        columns = self.point_columns(numbers, rows.point)
        columns["participant"] = rows.participant.astype(np.int64) + participants.start
        if rows.condition is not None:
            columns |= self.condition_columns(list(self.study.conditions.factors), rows.condition)
        return pa.table(columns | {c.name: _column(c, rows.columns[c.name]) for c in table.columns})


def _lookup(values: Array) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    return array.dictionary_encode() if values.dtype.kind in "OU" else array


def _by_point(output: Any) -> Array | Labels:
    if isinstance(output, Labels):
        return Labels(output.codes.swapaxes(0, 1).ravel(), output.labels)
    flat: Array = output.swapaxes(0, 1).ravel()
    return flat


def _column(declared: Column, values: Array | Labels) -> pa.Array:
    if isinstance(values, Labels):
        return text_column(values)
    if declared.kind is str:
        return pa.array(values, pa.string(), from_pandas=True).dictionary_encode()
    try:
        return pa.array(values, from_pandas=declared.nullable).cast(_TYPES[declared.kind])
    except pa.ArrowInvalid:
        raise UserError(f"{declared.name} is declared as whole numbers, and is not") from None
