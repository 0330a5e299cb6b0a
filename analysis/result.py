"""A finished run, and what can be asked of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsweep.analysis import formats, inference, orderings, power, regions, sensitivity, tables
from cogsweep.analysis.fit import Fit
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Section
from cogsweep.analysis.power import Power
from cogsweep.analysis.recovery import Recovery
from cogsweep.analysis.selection import select
from cogsweep.analysis.views import view_of
from cogsweep.runners import paths
from cogsweep.runners.manifest import RECOVERY, FitManifest, Manifest, read_manifest
from cogsweep.simcore.errors import UserError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MANY_POINTS, _MOST_PRINTED = 10, 50_000
_ROWS_AT_ONCE, _MOST_DOTS = 2**18, 20_000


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
        return tables.arrange(self, self._shown(measure)).numbers()

    def format(self, format: str = "text", measure: str | None = None) -> str:
        """That table as "text", "csv", "markdown" or "latex"."""
        return "\n".join(self.pieces(format, measure))

    def pieces(self, format: str, measure: str | None) -> Iterator[str]:
        """`format`, some lines at a time, as a table can be larger than memory should hold."""
        if format != "csv":
            rows = _MOST_PRINTED if self.manifest.points > _MOST_PRINTED else None
            yield formats.write(format, self._sections(measure, rows, counts_claims=True))
            return
        measures = self._shown(measure)
        step = max(1, _ROWS_AT_ONCE // self.width)
        for start in range(0, self.manifest.points, step):
            some = tables.arrange(replace(self, points=range(start, start + step)), measures)
            yield formats.as_csv(some.numbers(), header=not start)

    def preview(self, rows: int = 30) -> str:
        """The first rows of the text table, which take no longer for a large result."""
        return formats.write("text", self.first_sections(rows))

    def first_sections(self, rows: int) -> list[Section]:
        return self._sections(None, rows, counts_claims=False)

    def _sections(
        self, measure: str | None, rows: int | None, counts_claims: bool
    ) -> list[Section]:
        """The means, and then the comparison of groups and the model's own table, if any."""
        shown = self if rows is None else replace(self, points=range(rows + 1))
        if rows is not None and self.manifest.by_row:
            shown = replace(shown, most_rows=(rows + 1) * tables.MOST_CONDITION_COLUMNS)
        means = tables.arrange(shown, self._shown(measure))
        if rows is not None:
            is_long = self.manifest.points > _MOST_PRINTED
            command = "cogsweep table --format csv" if is_long else "cogsweep table"
            means = means.head(
                rows, f"These are the first {rows:,} rows; `{command}` prints them all."
            )
        sections = means.sections()
        if "group" in self.manifest.swept:
            with suppress(UserError):
                note = f"{self.measure(measure).name}: unpaired differences, with 95% intervals."
                sections.append((formats.printed(self.groups(measure)[:rows]), [note]))
        if counts_claims and self.manifest.spec["claims"] and self.manifest.points >= _MANY_POINTS:
            sections.append(regions.claims_section(self))
        table = view_of(self).table
        return sections + ([table(self)] if table else [])

    def _shown(self, measure: str | None) -> list[str]:
        return [measure] if measure else self.main_measures

    def orderings(
        self, measure: str | None = None, tolerance: float = 0.0, **where: Any
    ) -> pd.DataFrame:
        """A row for each point, with the `ordering` of its conditions."""
        return orderings.orderings(self, measure, tolerance, where).points.astype({"ordering": str})

    def ordering_shares(
        self, measure: str | None = None, tolerance: float = 0.0, **where: Any
    ) -> pd.DataFrame:
        """A row for each ordering, with its `share` of the points, and an example of them."""
        return regions.shares(
            orderings.orderings(self, measure, tolerance, where).points, "ordering"
        )

    def ordering_map(
        self, measure: str | None = None, tolerance: float = 0.0, **where: Any
    ) -> "Figure":
        return orderings.orderings(self, measure, tolerance, where).figure()

    def claim_shares(self, **where: Any) -> pd.DataFrame:
        """A row for each claim, with the share of the points that get each verdict."""
        return regions.claim_shares(
            self, select(self.points_table, where)["point"].to_numpy() if where else None
        )

    def claim_map(self, **where: Any) -> "Figure":
        return self.draw(None, "claims", None, None, where)

    def sensitivity(self, measure: str | None = None, **where: Any) -> pd.DataFrame:
        """For a Saltelli design: the Sobol indices of each condition's mean and each claim."""
        return sensitivity.indices(self, measure, where)

    def sensitivity_figure(self, measure: str | None = None, **where: Any) -> "Figure":
        return sensitivity.figure(self, self.sensitivity(measure, **where))

    def power(
        self,
        claim: str | None = None,
        *,
        participants: int | Sequence[int] = (),
        trials: int | Sequence[int] = (),
        alpha: float = 0.025,
        where: Mapping[str, Any] | None = None,
    ) -> Power:
        """The `curves`, the participants `needed` for 80%, and their `figure()`.

        `claim` is one of the spec's, by name, or a new one. `alpha` is one-sided.
        """
        sizes, counts = (np.ravel(x).tolist() for x in (participants, trials))
        return power.power(self, claim, sizes, counts, alpha, dict(where or {}))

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
        return self.draw(measure, kind, against, table, where)

    def draw(
        self,
        measure: str | None,
        kind: str | None,
        against: str | None,
        table: str | None,
        where: dict[str, Any],
    ) -> "Figure":
        """`figure`, for a `where` whose columns may have any names."""
        from cogsweep.analysis.figures import answers, default, items, recorded

        if sum(map(bool, (kind, against, table))) > 1:
            raise UserError("choose only one of kind, against and table")
        if table:
            return recorded.recorded_figure(self, table, measure, where)
        if against:
            return items.scatter(self, measure, against, where)
        if kind == "claims":
            return answers.claim_map(self, where)
        if kind == "orderings":
            return orderings.orderings(self, measure, 0, where).figure()
        view = view_of(self)
        if kind not in (None, "means") and measure:
            raise UserError(f"{kind} takes no measure; only means does")
        is_plain = not measure and where.keys() <= {"point", *self.manifest.swept}
        kind = kind or (view.default(self) if is_plain else None) or "means"
        if kind == "means":
            is_thinned = self.manifest.sampled and self.points is None and not where
            shown = replace(self, points=self.spaced_points(_MOST_DOTS)) if is_thinned else self
            return default.default_figure(shown, measure, where)
        if kind not in view.figures:
            raise unknown("kind of figure", kind, ["means", "claims", "orderings", *view.figures])
        return view.draw(kind, self, where)


def load(folder: str | Path) -> Result | Fit | Recovery:
    """Open a result folder. One that is unfinished or has lost files is refused."""
    path = Path(folder).expanduser()
    manifest = read_manifest(path)
    if manifest is None:
        raise UserError(f"{path} is not a result folder; make one with `cogsweep run SPEC`")
    mend = f"run its spec again with --out {path}"
    if manifest.state != "complete":
        raise UserError(f"{path} is unfinished; {mend} to resume it, or to see what failed")
    if damaged := paths.damaged(path, manifest):
        raise UserError(f"{path / damaged[0]} has changed since the run; {mend} to repair it")
    if isinstance(manifest, FitManifest):
        return (Recovery if manifest.format == RECOVERY else Fit)(path, manifest)
    assert isinstance(manifest, Manifest)
    return Result(path, manifest)


def load_run(folder: str | Path) -> Result:
    result = load(folder)
    if not isinstance(result, Result):
        raise UserError(f"{folder} holds a fit, and this needs a run; make one with `cogsweep run`")
    return result
