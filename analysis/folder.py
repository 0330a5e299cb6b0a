"""Reads the tables of a finished result folder."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.dataset as ds

from cogsweep.runners import paths
from cogsweep.runners.manifest import Manifest, Measure
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.registry import get_model, model_names

if TYPE_CHECKING:
    from cogsweep.runners.study import Study

# Reading far ahead would only cost memory.
_ONE_AT_A_TIME = {"batch_readahead": 1, "fragment_readahead": 1}


@dataclass(frozen=True)
class Stored:
    """`points`, if given, are the only ones that `summary`, `comparisons` and `rows` show.

    With `most_rows`, the summary stops after that many.
    """

    path: Path
    manifest: Manifest
    points: range | Ints | None = field(default=None, compare=False)
    most_rows: int | None = None

    def __repr__(self) -> str:
        return f"<cogsweep result in {self.path}>"

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each point and condition."""
        return self._read([self.path / paths.SUMMARY], {}, self.most_rows)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """A row for each condition, in the order that every point has them."""
        names = [*self.manifest.conditions, *self.manifest.carried]
        first: pd.DataFrame = self._summary_file.head(self.width, ["point", *names]).to_pandas()
        return first[names]

    @cached_property
    def points_table(self) -> pd.DataFrame:
        """A row for each point, with its swept values."""
        columns = self._summary_file.to_table(["point", *self.manifest.swept], **_ONE_AT_A_TIME)
        table: pd.DataFrame = columns.take(np.arange(0, len(columns), self.width)).to_pandas()
        return table

    def spaced_points(self, most: int) -> Ints | None:
        """If there are more than that: a coarser grid of the points, or the start of a sample."""
        if self.manifest.points <= most:
            return None
        table, sampled = self.points_table, self.manifest.sampled
        if sampled or len(self.manifest.spec["points"]) > most:
            return np.arange(most)
        places = {
            name: pd.factorize(table[name], sort=True)[0] for name in self.manifest.spec["sweep"]
        }
        counts, steps = {n: x.max() + 1 for n, x in places.items()}, dict.fromkeys(places, 1)
        while self.manifest.points > most * math.prod(steps.values()):
            steps[max(counts, key=lambda name: counts[name] / steps[name])] *= 2
        return np.flatnonzero(np.all([places[n] % step == 0 for n, step in steps.items()], axis=0))

    def by_point(self, column: str, file: str = paths.SUMMARY) -> Floats:
        """A column of the summary or of the claims, with a row for each point."""
        values = ds.dataset(self.path / file).to_table([column], **_ONE_AT_A_TIME)[column]
        return np.asarray(values.to_numpy(), float).reshape(self.manifest.points, -1)

    @property
    def _summary_file(self) -> Any:
        return ds.dataset(self.path / paths.SUMMARY, format="parquet")

    @cached_property
    def width(self) -> int:
        """How many conditions each point has."""
        return int(self._summary_file.count_rows()) // self.manifest.points

    @property
    def measures(self) -> list[Measure]:
        if self._is_bundled_version_1:
            return list(map(Measure.of, get_model(self.manifest.spec["model"]).measures))
        return self.manifest.measures

    @property
    def is_exact(self) -> bool:
        return self.study.is_exact if self._is_bundled_version_1 else bool(self.manifest.is_exact)

    @property
    def _is_bundled_version_1(self) -> bool:
        """Such a manifest says less about its model, so the model itself is asked."""
        return self.manifest.format_version == 1 and self.manifest.spec["model"] in model_names()

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each point and each `>` or `<` in the claims."""
        self.require_claims()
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

    def require_claims(self) -> None:
        if not self.manifest.spec["claims"]:
            raise UserError(f"the spec of {self.path} has no [claims]")

    def require(self, table: str) -> None:
        if table not in self.manifest.tables:
            mend = 'keep = "participants"' if table == "results" else f'record = ["{table}"]'
            lacks = "participants' rows" if table == "results" else f"table {table!r}"
            raise UserError(
                f"{self.path} has no {lacks}; run its spec with {mend}, and --overwrite"
            )

    def columns(self, table: str | None = None) -> list[str]:
        """Those of a table of parts; by default, of the summary."""
        if table is None:
            return list(self._summary_file.schema.names)
        return list(ds.dataset(paths.parts(self.path, table)[:1], format="parquet").schema.names)

    def measure(self, name: str | None = None) -> Measure:
        """A numeric measure; by default the model's main one."""
        numeric = {m.name: m for m in self.manifest.measures if m.kind != "str"}
        if name is not None and name not in numeric:
            raise unknown("numeric measure", name, numeric)
        return numeric[name or self.main_measures[0]]

    @cached_property
    def main_measures(self) -> list[str]:
        """The headline measures, less any that are always null and any flag never raised.

        If that leaves none, the first other measure that says something.
        """
        kinds = {m.name: m.kind for m in self.manifest.measures if m.kind != "str"}

        def is_telling(name: str) -> bool:
            return bool((self.by_point(name) > (0 if kinds[name] == "bool" else -np.inf)).any())

        headline = [name for name in self.manifest.headline if name in kinds]
        return list(filter(is_telling, headline)) or [next(filter(is_telling, kinds), headline[0])]

    def _read(
        self, files: list[Path], where: dict[str, Any], most: int | None = None
    ) -> pd.DataFrame:
        dataset = ds.dataset(files, format="parquet")
        wanted, point = ds.scalar(True), ds.field("point")
        if isinstance(self.points, range):
            wanted = (point >= self.points.start) & (point < self.points.stop)
        elif self.points is not None:
            wanted = point.isin(self.points)
        for name, value in where.items():
            if name not in dataset.schema.names:
                raise unknown("column", name, dataset.schema.names)
            values = value if isinstance(value, list) else [value]
            is_text = dataset.schema.field(name).type == "string"
            wanted &= ds.field(name).isin(list(map(str, values)) if is_text else values)
            if name in ("point", "participant") and values:  # a bound lets whole parts be skipped
                wanted &= ds.field(name) <= max(values)
        scanner = dataset.scanner(filter=wanted, **_ONE_AT_A_TIME)
        frame: pd.DataFrame = (scanner.head(most) if most else scanner.to_table()).to_pandas()
        return frame
