"""The figure for any model, chosen from what was swept."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from cogsweep.analysis import inference
from cogsweep.analysis.figures import plots, style
from cogsweep.analysis.figures.facets import facets
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.selection import combinations, select, varying
from cogsweep.analysis.tables import condition_labels, point_labels, telling_columns
from cogsweep.simcore.errors import UserError

_FEWEST_FOR_LINE, _FEWEST_FOR_MAP = 3, 6
_MOST_COLOURS, _MOST_BARS, _MOST_DOTS = 10, 40, 20_000
# Columns of the figure's own, under names that no parameter can have.
_CONDITION, _POINT = " condition", " point"


@style.styled
def default_figure(result: Stored, measure: str | None, where: dict[str, Any]) -> Figure:
    """Heat maps for two finely swept numbers, lines for one, and otherwise bars.

    Whatever else was swept gets a panel for each value.
    """
    manifest, quantity = result.manifest, result.measure(measure).label
    frame = select(inference.means(result, measure), where)
    if frame["mean"].isna().all():
        raise UserError(f"no row has any {result.measure(measure).name}; choose another --measure")
    if manifest.earlier:  # a grown run has its new values last
        frame = frame.sort_values(manifest.swept or "point", kind="stable")
    note = inference.interval_note(result)
    conditions = varying(frame, manifest.conditions)
    # A factor that is a number, such as the block of training, can have an axis of its own.
    along = [
        name for name in conditions if name in manifest.factors and frame[name].dtype.kind in "if"
    ]
    along = [name for name in along if frame[name].nunique() >= _FEWEST_FOR_LINE]
    sampled = varying(frame, manifest.sampled)
    conditions = [name for name in conditions if sampled or name not in along[:1]]
    beside = telling_columns(result) if len(conditions) == 1 else []
    frame[_CONDITION] = condition_labels(frame, conditions + beside)
    if frame[_CONDITION].nunique() > _MOST_BARS:
        raise UserError(
            f"{frame[_CONDITION].nunique():,} conditions are too many to draw; choose some, as in "
            f"--where '{conditions[0]}=[...]', or draw them --against a column, "
            "or group them with `conditions` in the spec"
        )
    counts = {name: frame[name].nunique() for name in varying(frame, manifest.swept)}
    numbers = [name for name in counts if frame[name].dtype.kind in "if"]
    numbers.sort(key=lambda name: -counts[name])
    # Values that change only together, as under [[points]], cannot be put on an axis.
    points = frame["point"].nunique()
    numbers = [n for n in numbers if combinations(frame, counts.keys() - {n}) * counts[n] == points]

    # Many conditions still fit on lines if each of their factors has few levels.
    is_long = bool(numbers) and counts[numbers[0]] >= _FEWEST_FOR_MAP
    fits_lines = (
        is_long
        and len(counts) == 1
        and len(conditions) == 2
        and frame[conditions[1]].nunique() <= _MOST_COLOURS
    )
    if sampled:
        rest = [name for name in counts if name not in sampled]
        figure = _scatter(frame, sampled, rest, conditions, quantity)
        note = inference.source_note(result)
    elif along:
        # Points are told apart by colour while they are few, and otherwise by panels.
        rest = list(counts)
        if not conditions and len(rest) > 1 and points <= _MOST_COLOURS and not numbers:
            frame[_POINT], rest = condition_labels(frame, rest, ", "), [_POINT]
        figure = _lines(frame, along[0], rest + conditions[:-1], conditions[-1:], quantity)
    elif frame[_CONDITION].nunique() > _MOST_COLOURS and not fits_lines:
        figure = _bars(frame, [], conditions, quantity, panels_for=list(counts))
    elif len(numbers) > 1 and counts[numbers[1]] >= _FEWEST_FOR_MAP:
        rest = [name for name in counts if name not in numbers[:2]]
        figure = _heat_maps(
            frame,
            numbers[0],
            numbers[1],
            rest + (conditions if len(conditions + beside) == 1 else [_CONDITION]),
            quantity,
        )
        note = inference.source_note(result)
    elif numbers and counts[numbers[0]] >= _FEWEST_FOR_LINE:
        rest = [name for name in counts if name != numbers[0]]
        # Of two factors, the first gets panels and the second colours.
        figure = _lines(frame, numbers[0], rest + conditions[:-1], conditions[-1:], quantity)
    else:
        figure = _bars(frame, list(counts), conditions, quantity, panels_for=list(counts)[:-1])
    style.add_units(figure, manifest.units)
    skips = (frame["n"] < result.summary["n"][frame.index]).any()
    style.caption(figure, f"{note}. Null values are left out." if skips else f"{note}.")
    return figure


def _scatter(
    frame: pd.DataFrame, sampled: list[str], rest: list[str], conditions: list[str], quantity: str
) -> Figure:
    """A sample has no grid, so each of its parameters gets a panel, and each point a dot."""
    frame = frame[frame["point"].isin(frame["point"].unique()[:_MOST_DOTS])]
    long = frame.melt([*rest, _CONDITION, "mean"], sampled, _POINT, " value")
    figure, panels = facets(long, [*rest, _POINT], size=(2.8, 2.5))
    palette = style.legend(figure, long[_CONDITION], ", ".join(conditions), "dot")
    for axes, rows in panels:
        name = rows[_POINT].iloc[0]
        colours = np.array([palette[condition] for condition in rows[_CONDITION].tolist()])
        area = min(14, max(1.5, 3000 / len(rows)))
        axes.scatter(rows[" value"], rows["mean"], area, colours, lw=0, alpha=0.7, rasterized=True)
        plots.fit_scale(axes, "x", rows[" value"].unique())
        title = axes.get_title().removesuffix(style.plain(name)).rstrip(", \n")
        axes.set(xlabel=style.plain(name), ylabel=style.plain(quantity), title=title)
    return figure


def _heat_maps(frame: pd.DataFrame, x: str, y: str, rest: list[str], quantity: str) -> Figure:
    figure, panels = facets(frame, rest, size=(2.8, 2.6))
    scale = Normalize(frame["mean"].min(), frame["mean"].max())
    meshes = [plots.heat_map(axes, rows, x, y, scale) for axes, rows in panels]
    figure.colorbar(meshes[0], ax=figure.axes, label=style.plain(quantity), aspect=25)
    return figure


def _lines(
    frame: pd.DataFrame, x: str, rest: list[str], factor: list[str], quantity: str
) -> Figure:
    if not factor and rest and frame[rest[-1]].nunique() <= _MOST_COLOURS:
        factor = [rest.pop()]
    hue = title = factor[0] if factor else _CONDITION
    figure, panels = facets(frame, rest, size=(3.2, 2.6) if rest else (4.4, 3))
    palette = style.legend(figure, frame[hue], title, key="dashes")
    for axes, rows in panels:
        plots.lines(axes, rows, x, hue, palette)
        axes.set_ylabel(style.plain(quantity))
    return figure


def _bars(
    frame: pd.DataFrame,
    swept: list[str],
    conditions: list[str],
    quantity: str,
    panels_for: list[str],
) -> Figure:
    hue, title, rest = _CONDITION, ", ".join(conditions), panels_for
    if swept and combinations(frame, rest) * frame[swept[-1]].nunique() == frame["point"].nunique():
        x = name = swept[-1]
    elif swept:
        if frame["point"].nunique() > _MOST_BARS:
            raise UserError("these points form no grid, and are too many for bars; choose some")
        x, name, rest = _POINT, "", []
        frame[_POINT] = point_labels(frame, swept, "\n")
    elif len(conditions) == 2 and frame[conditions[1]].nunique() <= _MOST_COLOURS:
        x = name = conditions[0]
        hue = title = conditions[1]
    else:
        x, name, hue = _CONDITION, title, _POINT
        frame[_POINT] = ""
    bars = combinations(frame, {x, hue})
    width = max(3, min(0.3 * bars, 1 + 0.13 * bars), 0.95 * frame[x].nunique() * (x == _POINT))
    figure, panels = facets(frame, rest, size=(min(width, 12), 3))
    palette = style.legend(figure, frame[hue], title)
    for axes, rows in panels:
        plots.bars(axes, rows, x, hue, palette)
        axes.set(xlabel=name.replace("$", r"\$"), ylabel=style.plain(quantity))
    return figure
