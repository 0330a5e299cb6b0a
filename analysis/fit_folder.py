"""Reads the tables of a finished fit folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from cogsweep.runners import paths
from cogsweep.runners.codes import encode
from cogsweep.runners.manifest import FitManifest
from cogsweep.simcore.errors import UserError


@dataclass(frozen=True)
class StoredFit:
    """Each table is in order of group and then of candidate."""

    path: Path
    manifest: FitManifest

    def __repr__(self) -> str:
        return f"<cogsweep fit in {self.path}>"

    @property
    def by(self) -> list[str]:
        return list(self.manifest.spec["data"]["by"])

    @property
    def candidates(self) -> list[str]:
        return list(self.manifest.spec["candidates"])

    @cached_property
    def fits(self) -> pd.DataFrame:
        """A row for each group and candidate."""
        return self._read("fits")

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each group, candidate and parameter."""
        return self._read("estimates")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """What was observed beside what each candidate predicts."""
        return self._read("predictions")

    @cached_property
    def studied(self) -> pd.DataFrame:
        """The items that each group has in memory, for candidates that have one."""
        return self._read("studied")

    def _read(self, table: str) -> pd.DataFrame:
        if table not in self.manifest.tables:
            raise UserError(f"{self.path} has no table {table!r}")
        rows = ds.dataset(paths.parts(self.path, table), format="parquet").to_table()
        places = [encode(rows[name].combine_chunks()).codes for name in self.by]
        places.append(pc.index_in(rows["candidate"], pa.array(self.candidates)).to_numpy())
        frame: pd.DataFrame = rows.take(np.lexsort(places[::-1])).to_pandas()
        return frame
