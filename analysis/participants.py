"""Streams each participant's value in each condition, so that memory does not grow with a run."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cogsweep.analysis.folder import Stored
from cogsweep.runners import paths
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Floats, Ints


class Batch(NamedTuple):
    """A row for each participant at each point. The measures are (rows, conditions)."""

    keys: dict[str, Ints]
    values: dict[str, Floats]


@dataclass(frozen=True)
class Reader:
    """In a part, a participant's rows at a point stand together, always in the same order.

    `condition_of` gives each of those rows its condition in the summary.
    """

    parts: list[Path]
    condition_of: Ints

    @classmethod
    def of(cls, result: Stored) -> "Reader":
        result.require("results")
        parts, by = paths.parts(result.path, "results"), result.manifest.conditions
        with pq.ParquetFile(parts[0]) as file:
            first = file.read_row_group(0, ["point", "participant", *by]).to_pandas()
        keys = first[["point", "participant"]]
        first = first[(keys == keys.iloc[0]).all(axis=1)]
        if not by:
            return cls(parts, np.zeros(1, np.int64))
        conditions = pd.MultiIndex.from_frame(result.conditions[by])
        return cls(
            parts, conditions.get_indexer(pd.MultiIndex.from_frame(first[by])).astype(np.int64)
        )

    def batches(
        self,
        part: Path,
        measures: Sequence[str],
        keys: Sequence[str] = ("point",),
        points: Collection[int] | None = None,
    ) -> Iterator[Batch]:
        """Row groups that have none of `points` are skipped."""
        width, count = len(self.condition_of), int(self.condition_of.max()) + 1
        with pq.ParquetFile(part) as file:
            for group in range(file.num_row_groups):
                span = file.metadata.row_group(group).column(0).statistics
                if points is not None and not any(span.min <= x <= span.max for x in points):
                    continue
                rows = file.read_row_group(group, [*keys, *measures], use_threads=False)
                values = {
                    m: rows[m].cast(pa.float64()).to_numpy().reshape(-1, width) for m in measures
                }
                if count < width:
                    values = {
                        name: moments.mean(moments.over_groups(items, self.condition_of, count))
                        for name, items in values.items()
                    }
                yield Batch({key: rows[key].to_numpy()[::width] for key in keys}, values)
