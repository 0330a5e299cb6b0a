"""A finished recovery: which model wins on each one's data, and how near its estimates come."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsweep.analysis import fit_tables, formats
from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.analysis.formats import Printed, Section
from cogsweep.analysis.regions import percent
from cogsweep.simcore.errors import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TIE = "(tie)"


class Recovery(StoredFit):
    @property
    def by(self) -> list[str]:
        return ["generator", *super().by, "replicate"]

    def confusion(self, criterion: str = "aic") -> pd.DataFrame:
        """For each candidate's data, the share of data sets that each candidate wins."""
        if criterion not in ("aic", "bic"):
            raise unknown("criterion", criterion, ["aic", "bic"])
        count = len(self.candidates)
        criteria = self.fits[criterion].to_numpy().reshape(-1, count)
        generators = self.fits["generator"][::count]
        rows = [criteria[generators == name] for name in self.candidates]
        wins = np.array([[*fit_tables.wins(own), len(own)] for own in rows], float)
        wins[:, -1] -= wins[:, :-1].sum(axis=1)
        index = pd.Index(self.candidates, name="generator")
        return pd.DataFrame(wins / wins.sum(axis=1, keepdims=True), index, [*self.candidates, TIE])

    def recovered(self) -> pd.DataFrame:
        """Each `estimate` beside its `true` value, where a candidate was fitted to its own data."""
        rows = self.estimates
        rows = rows[rows["free"] & rows["true"].notna()]
        return rows[[*self.by, "parameter", "true", "estimate"]].reset_index(drop=True)

    def parameters(self) -> pd.DataFrame:
        """For each parameter: the share of estimates that were `settled`, and their errors."""
        found, recovered = [], self.recovered()
        for name in self.candidates:
            for parameter, rows in recovered[recovered["generator"] == name].groupby(
                "parameter", sort=False
            ):
                given = rows.dropna(subset="estimate")
                error = given["estimate"] - given["true"]
                varies = (given.iloc[:, -2:].nunique() > 1).all()
                correlation = given["true"].corr(given["estimate"]) if varies else np.nan
                figures = error.mean(), np.sqrt((error**2).mean()), correlation
                found.append((name, parameter, len(rows), len(given) / len(rows), *figures))
        names = ["generator", "parameter", "data_sets", "settled", "bias", "rmse", "correlation"]
        return pd.DataFrame(found, columns=names)

    def table(self, name: str | None = None) -> pd.DataFrame:
        """The `confusion` matrix, `parameters`, `recovered`, or a table of the folder's."""
        own = {"confusion": lambda: self.confusion().reset_index(allow_duplicates=True)}
        own |= {"parameters": self.parameters, "recovered": self.recovered}
        if (name := name or "confusion") not in (*own, *self.manifest.tables):
            raise unknown("table", name, [*own, *self.manifest.tables])
        frame: pd.DataFrame = own[name]() if name in own else getattr(self, name)
        return frame

    def sections(self) -> list[Section]:
        each, sections = self.manifest.groups // len(self.candidates), []
        for criterion in ("aic", "bic") if len(self.candidates) > 1 else ():
            matrix = self.confusion(criterion)
            shares = [
                Printed(str(n), list(map(percent, x)), True)
                for n, x in matrix.items()
                if n != TIE or x.any()
            ]
            note = f"Wins by {criterion.upper()}, in each row's {each:,} simulated data sets."
            sections.append(([Printed("data from", self.candidates), *shares], [note]))
        table = self.parameters()
        columns = formats.printed(table.iloc[:, :3])
        columns.append(Printed("settled", list(map(percent, table["settled"])), True))
        for name in ("bias", "rmse", "correlation"):
            columns.append(
                Printed(name, ["-" if x != x else f"{x:.3g}" for x in table[name]], True)
            )
        note = "The true values are the fits to your groups; a correlation needs several groups."
        notes = [
            note,
            "A fit that did not settle a parameter gives it no true value, and is left out.",
        ]
        return [*sections, (columns, notes)]

    def format(self, format: str = "text", name: str | None = None) -> str:
        if format == "csv" or name is not None:
            return formats.write_frame(format, self.table(name))
        return formats.write(format, self.sections())

    def preview(self) -> str:
        return self.format()

    def figure(self, kind: str | None = None, **where: Any) -> "Figure":
        """Draw "parameters" or "confusion". Keywords choose a `generator` or a `parameter`."""
        return self.draw(kind, where)

    def draw(self, kind: str | None, where: dict[str, Any]) -> "Figure":
        from cogsweep.analysis.figures import recovery

        if (kind := kind or "parameters") not in recovery.KINDS:
            raise unknown("kind of figure", kind, recovery.KINDS)
        return (
            recovery.confusion(self.confusion())
            if kind == "confusion"
            else recovery.parameters(self.recovered(), where)
        )
