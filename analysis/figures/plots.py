"""Bars, lines and heat maps of means that are already summarised, so nothing is bootstrapped.

Each frame has the columns `mean`, `low` and `high`.
"""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from cogsweep.analysis.figures.style import DASHES, Palette, plain
from cogsweep.analysis.formats import label
from cogsweep.simcore.arrays import Array

_MOST_MARKERS = 12


def bars(axes: Axes, frame: pd.DataFrame, x: str, hue: str, palette: Palette) -> None:
    order = list(frame[x].unique())
    width = 0.8 / len(palette)
    for place, (level, colour) in enumerate(palette.items()):
        rows = frame[frame[hue] == level]
        centres = pd.Index(order).get_indexer(pd.Index(rows[x])) + (place + 0.5) * width - 0.4
        axes.bar(centres, rows["mean"], width, color=colour)
        axes.vlines(centres, rows["low"], rows["high"], color="0.15", linewidth=1.2)
    stacks = [[plain(line) for line in label(name).split("\n")] for name in order]
    longest = max(len(line) for stack in stacks for line in stack)
    crowded = len(order) * longest > 12 * axes.bbox.width / axes.figure.dpi
    names = [(", " if crowded else "\n").join(stack) for stack in stacks]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(order)), names, **(slant if crowded else {}))


def lines(axes: Axes, frame: pd.DataFrame, x: str, hue: str, palette: Palette) -> None:
    marker = "o" if frame[x].nunique() <= _MOST_MARKERS else None
    for (level, colour), dashes in zip(palette.items(), cycle(DASHES)):
        rows = frame[frame[hue] == level].sort_values(x)
        # Not sns.lineplot, which would join the line across means that are null.
        axes.plot(rows[x], rows["mean"], color=colour, ls=dashes, marker=marker, markersize=3)
        axes.fill_between(rows[x], rows["low"], rows["high"], color=colour, alpha=0.25, linewidth=0)
    fit_scale(axes, "x", frame[x].unique())
    axes.set_xlabel(plain(x))


def heat_map(
    axes: Axes, frame: pd.DataFrame, x: str, y: str, scale: Normalize, palette: str = "viridis"
) -> QuadMesh:
    grid = frame.pivot(index=y, columns=x, values="mean")
    edges = _cells(axes, "x", grid.columns.to_numpy()), _cells(axes, "y", grid.index.to_numpy())
    shades = sns.color_palette(palette, as_cmap=True)
    mesh = axes.pcolormesh(*edges, grid, cmap=shades, norm=scale, linewidth=0)
    mesh.set_rasterized(True)
    axes.set(xlabel=plain(x), ylabel=plain(y))
    return mesh


def region_map(axes: Axes, frame: pd.DataFrame, x: str, y: str, code: str, colours: Array) -> None:
    """Each cell in the colour that its code gives; white where there is no point."""
    grid = frame.pivot_table(code, y, x, "first", dropna=False)
    if frame[y].dtype.kind not in "if":  # labels read downward, in their own order
        grid = grid.loc[frame[y].unique()[::-1]]
    if frame[x].dtype.kind not in "if":
        grid = grid[frame[x].unique()]
    edges = _cells(axes, "x", grid.columns.to_numpy()), _cells(axes, "y", grid.index.to_numpy())
    cells = np.where(grid.isna().to_numpy()[..., None], 1.0, colours[grid.fillna(0).to_numpy(int)])
    axes.pcolormesh(*edges, cells, linewidth=0, rasterized=True)
    axes.set(xlabel=plain(x), ylabel=plain(y))


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _is_logarithmic(values: Array) -> bool:
    """Whether the values are spaced more evenly on a log scale."""
    values = np.sort(values).astype(float)
    if len(values) < 3 or values[0] <= 0 or values[-1] < 8 * values[0]:
        return False
    # A few quantiles stand for many values, whose gaps may be random.
    values = np.quantile(values, np.linspace(0, 1, 9)) if len(values) > 30 else values
    linear, logarithmic = (np.diff(v) / np.ptp(v) for v in (values, np.log(values)))
    return bool(logarithmic.std() < linear.std())


def log_scale(axes: Axes, which: str, values: Array) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers for ticks."""
    axes.set(**{f"{which}scale": "log"})
    axis, span = getattr(axes, f"{which}axis"), max(values) / min(values)
    ticks = LogLocator(subs=(1,) if span > 50 else (1, 2, 5)) if span > 8 else MaxNLocator(5)
    axis.set_major_locator(ticks)
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def fit_scale(axes: Axes, which: str, values: Array) -> None:
    if _is_logarithmic(values):
        log_scale(axes, which, values)
    elif values.dtype.kind == "i":
        whole_ticks(getattr(axes, f"{which}axis"))


def _cells(axes: Axes, which: str, centres: Array) -> Array:
    """Set up an axis of a heat map, and return its cells' edges. Uneven values get equal cells."""
    is_scale = centres.dtype.kind in "if" and len(centres) > 4
    if is_scale:
        is_log = _is_logarithmic(centres)
        scaled = np.log(centres) if is_log else centres.astype(float)
        if np.diff(scaled).max() < 2 * np.diff(scaled).min() or len(centres) > 200:
            fit_scale(axes, which, centres)
            return np.asarray(np.exp(_halfway(scaled)) if is_log else _halfway(scaled))
    ticks = np.arange(0, len(centres), -(-len(centres) // (7 if is_scale else 20)))
    names = [f"{value:.3g}" if is_scale else plain(value, 60) for value in centres[ticks]]
    getattr(axes, f"set_{which}ticks")(*((ticks, names) if any(names) else ([],)))
    return np.arange(len(centres) + 1) - 0.5


def _halfway(centres: Array) -> Array:
    extended = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    return np.asarray((extended[1:] + extended[:-1]) / 2)
