"""Chooses the groups that a fit's figure shows, and gives each a panel."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cogsweep.analysis import selection
from cogsweep.analysis.figures.facets import facets
from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.analysis.tables import condition_labels
from cogsweep.simcore.errors import unknown

_PANELS = 12


def chosen(fit: StoredFit, rows: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    known = [name for name in (*fit.by, "candidate", "parameter") if name in rows]
    if wrong := sorted(where.keys() - set(known)):
        raise unknown("column", wrong[0], known)
    return selection.select(rows, where)


def group_titles(fit: StoredFit, rows: pd.DataFrame) -> list[str]:
    return condition_labels(rows, fit.by, ", ")


def group_panels(
    fit: StoredFit, rows: pd.DataFrame, also: tuple[str, ...] = (), **options: Any
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]], str]:
    """A panel for each group and value of `also`; and a caption, if they cannot all be shown."""
    room = max(1, _PANELS // selection.combinations(rows, also))
    count, shown = selection.combinations(rows, fit.by), ""
    if count > room:
        rows = rows[rows.groupby(fit.by, sort=False).ngroup() < room]
        shown = f" The first {room} of {count:,} groups."
    return *facets(rows, [*fit.by, *also], **options), shown
