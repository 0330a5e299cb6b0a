"""Reads the tables of a finished result folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow.dataset as ds

from cogsweep.runners import paths
from cogsweep.runners.manifest import Manifest, Measure
from cogsweep.simcore.errors import UserError, unknown

if TYPE_CHECKING:
    from cogsweep.runners.study import Study


@dataclass(frozen=True)
class Stored:
    """`points`, if given, hides all but that many points from the start."""

    path: Path
    manifest: Manifest
    points: int | None = None

    def __repr__(self) -> str:
        return f"<cogsweep result in {self.path}>"

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each point and condition."""
        return self._read([self.path / paths.SUMMARY], {})

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each point and each `>` or `<` in the claims."""
        if not self.manifest.spec["claims"]:
            raise UserError(f"the spec of {self.path} has no [claims]")
        return self._read([self.path / paths.CLAIMS], {})

    @cached_property
    def study(self) -> "Study":
        """The run's model and inputs, for figures that compute more than was stored."""
        from cogsweep.runners.growth import renumbered
        from cogsweep.runners.study import reopen_study

        study = reopen_study(self.manifest.spec, self.path)
        return renumbered(study, self.manifest.earlier) or study

    def rows(self, table: str = "results", **where: Any) -> pd.DataFrame:
        """The participants' rows, or a recorded table, in order of point and participant.

        Each keyword keeps the rows with that value, or with any value in a list.
        """
        self.require(table)
        rows = self._read(paths.parts(self.path, table), where)
        return rows.sort_values(["point", "participant"], kind="stable", ignore_index=True)

    def require(self, table: str) -> None:
        if table not in self.manifest.tables:
            mend = 'keep = "participants"' if table == "results" else f'record = ["{table}"]'
            raise UserError(f"{self.path} has no table {table!r}; run its spec with {mend}")

    def columns(self, table: str) -> list[str]:
        return list(ds.dataset(paths.parts(self.path, table)[:1], format="parquet").schema.names)

    def measure(self, name: str | None = None) -> Measure:
        """A numeric measure; by default the model's main one."""
        numeric = {m.name: m for m in self.manifest.measures if m.kind != "str"}
        if name is not None and name not in numeric:
            raise unknown("numeric measure", name, numeric)
        if name is None:  # the first that this design gives at all
            main = [name for name in self.manifest.headline if name in numeric]
            name = next((name for name in main if self.summary[name].notna().any()), main[0])
        return numeric[name]

    def _read(self, files: list[Path], where: dict[str, Any]) -> pd.DataFrame:
        dataset = ds.dataset(files, format="parquet")
        wanted = ds.scalar(True) if self.points is None else ds.field("point") < self.points
        for name, value in where.items():
            if name not in dataset.schema.names:
                raise unknown("column", name, dataset.schema.names)
            values = value if isinstance(value, list) else [value]
            is_text = dataset.schema.field(name).type == "string"
            wanted &= ds.field(name).isin(list(map(str, values)) if is_text else values)
        frame: pd.DataFrame = dataset.to_table(filter=wanted).to_pandas()
        return frame
