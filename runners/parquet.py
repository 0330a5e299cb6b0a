"""Writes Parquet that pandas, polars and DuckDB all read alike."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cogsweep.simcore.block import Labels


def text_column(values: Labels) -> pa.Array:
    """Text is kept as codes, which are quicker to copy and to write."""
    codes = pa.array(values.codes.astype(np.int32), mask=values.codes < 0)
    return pa.DictionaryArray.from_arrays(codes, pa.array(values.labels, pa.string()))


class Writer:
    """Streams tables of one schema into a file. `keys` are the columns that people filter on."""

    def __init__(self, path: Any, keys: Iterable[str]) -> None:
        self.path, self.keys = path, set(keys)
        self._writer: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.close()

    def write(self, table: pa.Table) -> None:
        self._writer = self._writer or self._open(table.schema)
        # One row group, so that readers find a participant's rows together.
        self._writer.write_table(table, row_group_size=max(1, len(table)))

    def _open(self, schema: pa.Schema) -> Any:
        # Measures seldom repeat, and looking them up in a dictionary would take most of the time.
        text = [column.name for column in schema if pa.types.is_dictionary(column.type)]
        return pq.ParquetWriter(
            self.path,
            schema,
            use_dictionary=text,
            column_encoding={c.name: "DELTA_BINARY_PACKED" for c in schema if c.type == pa.int64()},
            write_statistics=[name for name in schema.names if name in self.keys],
            store_schema=False,  # so that text reads back as text, not as categories
        )


def encoded_size(table: pa.Table) -> int:
    """The bytes that these rows add to a file."""
    sizes = []
    for rows in (table, table[:0]):
        with Writer(sink := pa.MockOutputStream(), ()) as writer:
            writer.write(rows)
        sizes.append(int(sink.size()))
    return sizes[0] - sizes[1]
