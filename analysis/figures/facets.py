"""Deals a figure's rows into panels."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cogsweep.analysis.figures import style
from cogsweep.analysis.formats import label
from cogsweep.analysis.selection import combinations
from cogsweep.simcore.errors import UserError

_MOST_PANELS = 24
_TITLE_WIDTH = 36


def facets(
    frame: pd.DataFrame, names: list[str], labels_all: bool = False, **options: Any
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    """A titled panel for each combination of the named columns, with its rows."""
    count = combinations(frame, names)
    if count > _MOST_PANELS:
        raise UserError(
            f"this figure needs {count:,} panels; choose values to show, "
            f"as in --where {names[0]}={label(frame[names[0]].iloc[0])}"
        )
    across = frame[names[-1]].nunique() if len(names) > 1 else count
    across = across if count % across == 0 else count
    columns = across if 1 < across <= 4 else math.ceil(count / math.ceil(count / 4))
    figure, panels = style.panels(count, columns, **{"sharey": True, **options})
    groups = frame.groupby(names, sort=False, dropna=False) if names else [((), frame)]

    def each() -> Iterator[tuple[Axes, pd.DataFrame]]:
        for axes, (values, rows) in zip(panels, groups, strict=True):
            named = zip(names, values, strict=True)
            parts = [
                style.plain(f"{n} = {label(v) or 'not given'}" if n[0] != " " else v, 60)
                for n, v in named
            ]
            axes.set_title(_title(list(filter(None, parts))))
            yield axes, rows
            if not labels_all and not axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                axes.set_ylabel("")
            if not axes.xaxis.get_tick_params().get("labelbottom", True):
                axes.set_xlabel("")

    return figure, each()


def _title(parts: list[str]) -> str:
    """In as few lines as fit, with about as many parts in each."""
    for count in range(1, len(parts) + 1):
        lines = [
            ", ".join(parts[i * len(parts) // count : (i + 1) * len(parts) // count])
            for i in range(count)
        ]
        if max(map(len, lines)) <= _TITLE_WIDTH:
            return "\n".join(lines)
    return "\n".join(parts)
