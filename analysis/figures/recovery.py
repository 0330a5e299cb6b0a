"""True against recovered parameters, and the confusion matrix of the models."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cogsweep.analysis.figures import style
from cogsweep.analysis.selection import select

KINDS = "parameters", "confusion"
_MOST_PANELS = 16


@style.styled
def parameters(recovered: pd.DataFrame, where: dict[str, Any]) -> Figure:
    rows = select(recovered, where)
    if "parameter" not in where and (rows["parameter"] == "boundary").any():
        rows = rows[~rows["parameter"].str.match("[bw]_")]  # the boundary and slope say it better
    groups = list(rows.groupby(["generator", "parameter"], sort=False))
    figure, panels = style.panels(min(len(groups), _MOST_PANELS), 4, size=(2.3, 2.2))
    colour = style.colours(1)[0]
    for axes, ((generator, name), own) in zip(panels, groups, strict=False):
        alpha = min(0.8, 8 / np.sqrt(len(own)))
        axes.scatter(
            own["true"], own["estimate"], 9, color=colour, alpha=alpha, lw=0, rasterized=True
        )
        ends = [*own["true"].agg(["min", "max"]), *own["estimate"].quantile([0.01, 0.99])]
        low, high = np.nanmin(ends), np.nanmax(ends)
        spare = 0.06 * (high - low) or 0.1
        axes.axline((low, low), slope=1, color=style.GREY, lw=0.8, zorder=0)
        axes.set(xlim=(low - spare, high + spare), ylim=(low - spare, high + spare), xlabel="true")
        axes.set(title=style.plain(f"{generator}: {name}"), ylabel="recovered")
    more = (
        f" The first {_MOST_PANELS} of {len(groups)} parameters."
        if len(groups) > _MOST_PANELS
        else ""
    )
    style.caption(
        figure, f"a dot for each simulated data set. The axes leave out the furthest 2%.{more}"
    )
    return figure


@style.styled
def confusion(matrix: pd.DataFrame) -> Figure:
    matrix = matrix if matrix.iloc[:, -1].any() else matrix.iloc[:, :-1]
    figure, (axes,) = style.panels(
        1, 1, size=(1.2 + 0.7 * matrix.shape[1], 0.8 + 0.6 * len(matrix))
    )
    axes.imshow(matrix, "Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(matrix.to_numpy()):
        colour = "white" if share > 0.6 else "0.1"
        axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(matrix.shape[1]), map(style.plain, matrix.columns), **slant)
    axes.set_yticks(range(len(matrix)), map(style.plain, matrix.index))
    axes.set(xlabel="lowest AIC", ylabel="data simulated from")
    style.caption(figure, "shares of each row's simulated data sets.")
    return figure
