"""A finished fit, and what can be asked of it."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from cogsweep.analysis import fit_tables, formats
from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.simcore.errors import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit(StoredFit):
    def table(self, name: str | None = None) -> pd.DataFrame:
        """The comparison of the candidates, summed over groups; or a table of the folder's."""
        if name in (None, "comparison"):
            return fit_tables.comparison(self)
        if name not in self.manifest.tables:
            raise unknown("table", name, ["comparison", *self.manifest.tables])
        frame: pd.DataFrame = getattr(self, name)
        return frame

    def format(self, format: str = "text", name: str | None = None) -> str:
        """The comparison and the estimates, or one table by name, in any of `Result`'s formats."""
        if format == "csv" or name not in (None, "comparison", "estimates"):
            return formats.write_frame(format, self.table(name))
        sections = [fit_tables.comparison_section(self)] if name != "estimates" else []
        sections += fit_tables.estimate_sections(self) if name != "comparison" else []
        return formats.write(format, sections)

    def preview(self, groups: int = 6) -> str:
        """The comparison, and the first groups' estimates."""
        sections = [
            fit_tables.comparison_section(self),
            *fit_tables.estimate_sections(self, groups),
        ]
        more = f"These are the first {groups} groups; `cogsweep table {self.path}` prints them all."
        sections[-1][1].extend([more] if self.manifest.groups > groups else [])
        return formats.write("text", sections)

    def figure(self, kind: str | None = None, **where: Any) -> "Figure":
        """Draw "curves", "territory", "means", "predicted" or "estimates".

        The default is the first that suits the data. Keywords choose the groups, `candidate` and
        `parameter` to show.
        """
        return self.draw(kind, where)

    def draw(self, kind: str | None, where: dict[str, Any]) -> "Figure":
        from cogsweep.analysis.figures import fits

        return fits.draw(self, kind, where)
