"""A finished run, and what can be asked of it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cogsweep.analysis import formats, inference, tables
from cogsweep.analysis.fit import Fit
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.views import view_of
from cogsweep.runners import paths
from cogsweep.runners.manifest import FitManifest, Manifest, read_manifest
from cogsweep.simcore.errors import UserError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(Stored):
    def means(self, measure: str | None = None) -> pd.DataFrame:
        """A row for each point and condition, with the `mean` and its 95% `low` and `high`."""
        return inference.means(self, measure)

    def claims(self) -> pd.DataFrame:
        """A row for each point and claim, with its `verdict`, `difference` and `effect_size`."""
        return inference.verdicts(self)

    def groups(self, measure: str | None = None) -> pd.DataFrame:
        """Each group's `difference` from the first in each condition, with an unpaired interval."""
        return inference.between_groups(self, measure)

    def table(self, measure: str | None = None) -> pd.DataFrame:
        """The table that `cogsweep table` prints, as numbers."""
        return tables.arrange(self, measure).numbers()

    def format(self, format: str = "text", measure: str | None = None) -> str:
        """That table as "text", "csv", "markdown" or "latex"."""
        return tables.arrange(self, measure).render(format) + self._more(format, measure)

    def preview(self, rows: int = 30) -> str:
        """The first rows of the text table, which take no longer for a large result."""
        table = tables.arrange(replace(self, points=rows + 1), None)
        more = f"These are the first {rows} rows; `cogsweep table {self.path}` prints them all."
        return table.head(rows, more).render("text") + self._more("text", None, rows)

    def figure(
        self,
        measure: str | None = None,
        *,
        kind: str | None = None,
        against: str | None = None,
        table: str | None = None,
        **where: Any,
    ) -> "Figure":
        """Bars, lines or heat maps, to suit what was swept. Keywords choose the values to show.

        Instead of those means, `kind` draws one of the model's own figures, `against` each row of
        the trials against one of its columns, and `table` a recorded table.
        """
        from cogsweep.analysis.figures import default, items, recorded

        if sum(map(bool, (kind, against, table))) > 1:
            raise UserError("choose only one of kind, against and table")
        if table:
            return recorded.recorded_figure(self, table, measure, where)
        if against:
            return items.scatter(self, measure, against, where)
        view = view_of(self)
        if kind not in (None, "means") and measure:
            raise UserError(f"{kind} takes no measure; only means does")
        is_plain = not measure and where.keys() <= {"point", *self.manifest.swept}
        kind = kind or (view.default(self) if is_plain else None) or "means"
        if kind == "means":
            return default.default_figure(self, measure, where)
        if kind not in view.figures:
            raise unknown("kind of figure", kind, ["means", *view.figures])
        return view.draw(kind, self, where)

    def _more(self, format: str, measure: str | None, rows: int | None = None) -> str:
        """The comparison of the groups, and the model's own table, where there are any."""
        if format == "csv":
            return ""
        table, sections = view_of(self).table, []
        if "group" in self.manifest.swept:
            with suppress(UserError):
                note = f"{self.measure(measure).name}: unpaired differences, with 95% intervals."
                sections.append((formats.printed(self.groups(measure)[:rows]), [note]))
        sections += [table(self)] if table else []
        return f"\n\n{formats.write(format, sections)}" if sections else ""


def load(folder: str | Path) -> Result | Fit:
    """Open a run's or a fit's folder. One that is unfinished or has lost files is refused."""
    path = Path(folder).expanduser()
    manifest = read_manifest(path)
    if manifest is None:
        raise UserError(f"{path} is not a result folder; make one with `cogsweep run SPEC`")
    mend = f"run its spec again with --out {path}"
    if manifest.state != "complete":
        raise UserError(f"{path} is unfinished; {mend} to resume it")
    if damaged := paths.damaged(path, manifest):
        raise UserError(f"{path / damaged[0]} has changed since the run; {mend} to repair it")
    if isinstance(manifest, FitManifest):
        return Fit(path, manifest)
    assert isinstance(manifest, Manifest)
    return Result(path, manifest)


def load_run(folder: str | Path) -> Result:
    result = load(folder)
    if not isinstance(result, Result):
        raise UserError(f"{folder} holds a fit, and this needs a run; make one with `cogsweep run`")
    return result
