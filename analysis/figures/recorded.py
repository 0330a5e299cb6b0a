"""The figure for a recorded table, drawn as its model declares."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cogsweep.analysis import inference, selection
from cogsweep.analysis.figures import plots, style
from cogsweep.analysis.figures.facets import facets
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import label
from cogsweep.analysis.tables import condition_labels, telling_columns
from cogsweep.simcore.errors import UserError, unknown

_MOST_LINES, _MOST_BINS = 30, 60
_LINE, _TITLE = " line", " title"
_ENOUGH_ROWS = 1_000_000


@style.styled
def recorded_figure(result: Stored, table: str, y: str | None, where: dict[str, Any]) -> Figure:
    """Means over participants as lines; or, if the table declares no y, distributions."""
    manifest = result.manifest
    result.require(table)
    if table not in manifest.plots:
        raise UserError(f"{table} has no figure as a table; see --kind for the model's own figures")
    plot, labels = manifest.plots[table], manifest.labels[table]
    if y is not None and y not in labels:
        raise unknown("numeric column", y, labels)
    rows = _chosen_rows(result, table, where)

    split = [n for n in (*manifest.swept, *manifest.factors, *plot.panels) if n not in plot.lines]
    panels = selection.varying(rows, split)
    if manifest.shown and (factor := manifest.factors[0]) in rows:
        named = result.summary.drop_duplicates(factor).set_index(factor, drop=False)
        # A lone trial needs no number.
        parts = [factor, *telling_columns(result)][len(named) == 1 :] or [factor]
        rows[_TITLE] = rows[factor].map(
            pd.Series(condition_labels(named, parts, ": "), named.index)
        )
        panels = [_TITLE, *(name for name in panels if name != factor)]
    # A column with one value adds nothing to a line's name, unless it is all that there is.
    naming = selection.varying(rows, plot.lines) or list(plot.lines[:1])
    names = rows[naming].drop_duplicates()
    names[_LINE] = [" ".join(filter(None, map(label, x))) for x in names.itertuples(index=False)]
    rows = rows.merge(names, how="left") if naming else rows.assign(**{_LINE: ""})
    if plot.y is None:
        x, y_label = y or plot.x, f"share of {table}"
        curves = _distributions(rows, x, [*panels, _LINE])
    else:
        x, y = plot.x, y or plot.y
        curves = (
            rows.groupby([*panels, _LINE, x], sort=False, dropna=False)[y]
            .mean()
            .rename(" y")
            .reset_index()
        )
        y_label = labels[y]

    share_key = (
        not panels or len({tuple(x.unique()) for _, x in curves.groupby(panels)[_LINE]}) == 1
    )
    figure, drawn = facets(
        curves, panels, size=(3.3 if share_key else 4, 2.6), sharey=not plot.panels
    )
    for axes, shown in drawn:
        lines = shown.groupby(_LINE, sort=False)
        if len(lines) > _MOST_LINES:
            raise UserError(
                f"{len(lines)} lines are too many; choose with --where {plot.lines[0]}=..."
            )
        for (name, line), look in zip(lines, style.line_looks(len(lines)), strict=True):
            axes.plot(
                line[x],
                line[" y"],
                label=f" {style.plain(name)}",
                marker=("o" if len(line) == 1 else ""),
                **look,
            )
        axes.set(xlabel=labels[x], ylabel=y_label)
        if rows[x].dtype.kind == "i":
            plots.whole_ticks(axes.xaxis)
        if plot.lines and not share_key:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=-(-len(lines) // 12))
    if plot.lines and share_key:
        keyed = figure.axes[0].get_legend_handles_labels()
        figure.legend(*keyed, loc="outside right center", ncols=-(-len(keyed[0]) // 12))
    style.caption(
        figure, f"{inference.source_note(result, plot.y is None, rows['participant'].nunique())}."
    )
    return figure


def _chosen_rows(result: Stored, table: str, where: dict[str, Any]) -> pd.DataFrame:
    """Points and conditions are chosen while reading, as the whole table may not fit in memory."""
    manifest, columns = result.manifest, result.columns(table)
    early = {name: x for name, x in where.items() if name in (*manifest.swept, *manifest.factors)}
    early = selection.matching(
        result.summary, {n: x for n, x in early.items() if n in result.summary}
    )
    # Carried columns are not repeated in a recorded table, so they choose its trials.
    if carried := {name: x for name, x in where.items() if name not in columns}:
        trials = result.summary if manifest.by_row else result.rows(point=0, participant=0)
        factor = manifest.factors[0]
        where = where | {factor: selection.select(trials, carried)[factor].unique().tolist()}
        early[factor] = where[factor]
    early = {name: x for name, x in early.items() if name in columns}
    # Past so many rows, more participants would not change the picture.
    enough = _ENOUGH_ROWS // max(1, len(result.rows(table, **early, participant=0)))
    if enough < manifest.spec["participants"] and "participant" not in where:
        early["participant"] = list(range(max(1, enough)))
    rows = result.rows(table, **early)
    if rows.empty:
        raise UserError(f"{table} has no rows here: the model recorded nothing with these settings")
    return selection.select(
        rows, {n: x for n, x in where.items() if n in columns and n not in early}
    )


def _distributions(rows: pd.DataFrame, x: str, by: list[str]) -> pd.DataFrame:
    """Each group's share of its rows in each bin. Bins hold equal numbers of distinct steps."""
    values = np.unique(rows[x].dropna())
    if not len(values):
        raise UserError(f"no row has any {x}")
    step = np.diff(values).min() if len(values) > 1 else 1
    width = step * max(1, np.ceil(np.ptp(values) / step / _MOST_BINS))
    edges = np.arange(values[0] - step / 2 - width, values[-1] + 2 * width, width)
    curves = []
    for key, group in rows.groupby(by, sort=False):
        shares = np.histogram(group[x].dropna(), edges)[0] / len(group)
        curve = {x: edges[:-1] + width / 2, " y": shares}
        curves.append(pd.DataFrame(dict(zip(by, key, strict=True)) | curve))
    return pd.concat(curves)
