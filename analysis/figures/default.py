"""The figure for any model, chosen from what was swept."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from cogsweep.analysis import inference
from cogsweep.analysis.figures import plots, style
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.tables import condition_labels, label
from cogsweep.simcore.errors import UserError, unknown

_FEWEST_FOR_LINE, _FEWEST_FOR_MAP = 3, 6
_MOST_PANELS, _MOST_COLOURS, _MOST_BARS = 24, 10, 40
# Columns of the figure's own, under names that no parameter can have.
_CONDITION, _POINT = " condition", " point"


@style.styled
def default_figure(result: Stored, measure: str | None, where: dict[str, Any]) -> Figure:
    """Heat maps for two finely swept numbers, lines for one, and otherwise bars.

    Whatever else was swept gets a panel for each value.
    """
    manifest, quantity = result.manifest, result.measure(measure).label
    frame = _select(inference.means(result, measure), where)
    note = inference.interval_note(result)
    conditions = [name for name in manifest.conditions if frame[name].nunique() > 1]
    frame[_CONDITION] = condition_labels(frame, conditions)
    if frame[_CONDITION].nunique() > (
        _MOST_COLOURS if frame["point"].nunique() > 1 else _MOST_BARS
    ):
        raise UserError(
            f"{frame[_CONDITION].nunique():,} conditions are too many to draw; choose some, as in "
            f"--where '{conditions[0]}=[...]', or group them with `conditions` in the spec"
        )
    counts = {name: frame[name].nunique() for name in manifest.swept if frame[name].nunique() > 1}
    numbers = [name for name in counts if frame[name].dtype.kind in "if"]
    numbers.sort(key=lambda name: -counts[name])
    # Values that change only together, as under [[points]], cannot be put on an axis.
    points = frame["point"].nunique()
    numbers = [
        n for n in numbers if _combinations(frame, counts.keys() - {n}) * counts[n] == points
    ]

    title = ", ".join(conditions)
    if len(numbers) > 1 and counts[numbers[1]] >= _FEWEST_FOR_MAP:
        rest = [name for name in counts if name not in numbers[:2]]
        figure = _heat_maps(frame, numbers[0], numbers[1], [*rest, _CONDITION], quantity)
        note = note.partition(", with")[0]
    elif numbers and counts[numbers[0]] >= _FEWEST_FOR_LINE:
        rest = [name for name in counts if name != numbers[0]]
        figure = _lines(frame, numbers[0], rest, title, quantity)
    else:
        figure = _bars(frame, list(counts), conditions, quantity)
    style.caption(figure, f"{note}.")
    return figure


def _select(frame: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    for name, wanted in where.items():
        if name not in frame:
            raise unknown("column", name, frame.columns)
        for value in (values := wanted if isinstance(wanted, list) else [wanted]):
            if not (frame[name] == value).any():
                raise unknown(name, value, map(str, frame[name].unique()))
        frame = frame[frame[name].isin(values)]
    return frame.copy()


def _combinations(frame: pd.DataFrame, names: Any) -> int:
    return len(frame[list(names)].drop_duplicates()) if names else 1


def _facets(
    frame: pd.DataFrame, names: list[str], **options: Any
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    count = _combinations(frame, names)
    if count > _MOST_PANELS:
        raise UserError(
            f"this sweep needs {count:,} panels; choose values to show, "
            f"as in --where {names[0]}={frame[names[0]].tolist()[0]}"
        )
    across = frame[names[-1]].nunique() if len(names) > 1 else count
    columns = across if 1 < across <= 4 else math.ceil(count / math.ceil(count / 4))
    figure, panels = style.panels(count, columns, sharey=True, **options)
    groups = frame.groupby(names, sort=False) if names else [((), frame)]

    def each() -> Iterator[tuple[Axes, pd.DataFrame]]:
        for axes, (values, rows) in zip(panels, groups, strict=True):
            named = zip(names, values, strict=True)
            parts = [style.plain(v if n == _CONDITION else f"{n} = {label(v)}") for n, v in named]
            axes.set_title(("\n" if sum(map(len, parts)) > 32 else ", ").join(filter(None, parts)))
            yield axes, rows
            if not axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                axes.set_ylabel("")

    return figure, each()


def _heat_maps(frame: pd.DataFrame, x: str, y: str, rest: list[str], quantity: str) -> Figure:
    figure, facets = _facets(frame, rest, size=(2.8, 2.6))
    scale = Normalize(frame["mean"].min(), frame["mean"].max())
    meshes = [plots.heat_map(axes, rows, x, y, scale) for axes, rows in facets]
    figure.colorbar(meshes[0], ax=figure.axes, label=style.plain(quantity), aspect=25)
    return figure


def _lines(frame: pd.DataFrame, x: str, rest: list[str], title: str, quantity: str) -> Figure:
    hue = _CONDITION
    if not title and rest and frame[rest[-1]].nunique() <= _MOST_COLOURS:
        hue = title = rest.pop()
    figure, facets = _facets(frame, rest, size=(3.2, 2.6) if rest else (4.4, 3))
    palette = style.legend(figure, frame[hue], title, lines=True)
    for axes, rows in facets:
        plots.lines(axes, rows, x, hue, palette)
        axes.set_ylabel(style.plain(quantity))
    return figure


def _bars(frame: pd.DataFrame, swept: list[str], conditions: list[str], quantity: str) -> Figure:
    hue, title, rest = _CONDITION, ", ".join(conditions), swept[:-1]
    if (
        swept
        and _combinations(frame, rest) * frame[swept[-1]].nunique() == frame["point"].nunique()
    ):
        x = name = swept[-1]
    elif swept:
        if frame["point"].nunique() > _MOST_BARS:
            raise UserError("these points form no grid, and are too many for bars; choose some")
        x, name, rest = _POINT, ", ".join(swept), []
        frame[_POINT] = [", ".join(map(label, row)) for row in frame[swept].itertuples(index=False)]
    elif len(conditions) == 2 and frame[conditions[1]].nunique() <= _MOST_COLOURS:
        x = name = conditions[0]
        hue = title = conditions[1]
    else:
        x, name, hue = _CONDITION, title, "point"
    bars = _combinations(frame, {x, hue})
    figure, facets = _facets(frame, rest, size=(max(3, 0.3 * bars), 3))
    palette = style.legend(figure, frame[hue], title)
    for axes, rows in facets:
        plots.bars(axes, rows, x, hue, palette)
        axes.set(xlabel=name.replace("$", r"\$"), ylabel=style.plain(quantity))
    return figure
