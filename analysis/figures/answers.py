"""Maps of orderings and verdicts, Sobol indices, and power curves."""

import textwrap
from itertools import combinations as pairs_of
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cogsweep.analysis import inference
from cogsweep.analysis.figures import plots, style
from cogsweep.analysis.figures.facets import facets
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.regions import percent
from cogsweep.analysis.selection import combinations, select, varying
from cogsweep.analysis.tables import condition_labels, point_labels
from cogsweep.simcore.arrays import Array
from cogsweep.simcore.errors import UserError

_MOST_REGIONS, _MOST_DOTS, _MOST_SAMPLED = 9, 20_000, 4
_LEGEND_WIDTH = 70
_OTHER = 0.85, 0.85, 0.85
# Columns of the figures' own, under names that no parameter can have.
_REGION, _PAIR, _LINE = " region", " pair", " line"


@style.styled
def ordering_map(result: Stored, points: pd.DataFrame, note: str) -> Figure:
    shares = points["ordering"].value_counts(normalize=True)
    shares = shares[shares > 0]
    names, rest = list(shares.index[:_MOST_REGIONS]), shares.iloc[_MOST_REGIONS:].sum()
    labels = [f"{name}  ({percent(shares[name])})" for name in names]
    labels += [f"other  ({percent(rest)})"] if rest else []
    regions = pd.Index(names).get_indexer(pd.Index(points["ordering"]))
    shades = [*style.colours(10)[:7], *style.colours(10)[8:]][: len(names)]  # grey is for the rest
    frame = points.assign(**{_REGION: regions})
    return _map(
        result, frame, [], [*shades, _OTHER], labels, f"{inference.source_note(result)}. {note}"
    )


@style.styled
def claim_map(result: Stored, where: dict[str, Any]) -> Figure:
    frame, verdicts = select(inference.verdicts(result), where), inference.VERDICTS[::-1]
    blue, _, _, red = style.colours(4)
    shades = dict(zip(verdicts, [blue, _OTHER, (1, 1, 1), red], strict=True))
    shown = [verdict for verdict in verdicts if (frame["verdict"] == verdict).any()]
    frame[_REGION] = pd.Index(shown).get_indexer(pd.Index(frame["verdict"]))
    note = f"{inference.source_note(result)}, with verdicts from 95% intervals."
    return _map(result, frame, ["claim"], [shades[verdict] for verdict in shown], shown, note)


def _map(
    result: Stored,
    frame: pd.DataFrame,
    also: list[str],
    shades: list[Any],
    labels: list[str],
    note: str,
) -> Figure:
    swept = varying(frame, result.manifest.swept)
    if not swept:
        raise UserError("a map needs more than one point")
    sampled, colours = [name for name in swept if name in result.manifest.sampled], np.array(shades)
    if len(sampled) > 1:
        figure = _dot_panels(frame, sampled, also + [n for n in swept if n not in sampled], colours)
    else:
        listed = {name for point in result.manifest.spec["points"] for name in point}
        figure = _cell_panels(frame, swept, listed, also, colours)
    handles = [Patch(facecolor=shade, edgecolor="0.5", lw=0.4) for shade in shades[: len(labels)]]
    texts = [textwrap.fill(style.plain(label, longest=600), _LEGEND_WIDTH) for label in labels]
    lines = "\n".join(texts).splitlines()
    width, height = figure.get_size_inches()
    figure.set_size_inches(
        width + max(0, 0.068 * max(map(len, lines)) - 0.8), max(height, 1.1 + 0.2 * len(lines))
    )
    figure.legend(handles, texts, loc="outside right center")
    style.add_units(figure, result.manifest.units)
    style.caption(figure, note)
    return figure


def _dot_panels(frame: pd.DataFrame, sampled: list[str], rest: list[str], colours: Array) -> Figure:
    """A panel for each pair of sampled parameters."""
    frame = frame[frame["point"].isin(frame["point"].unique()[:_MOST_DOTS])]
    pairs = {f"{y} against {x}": (x, y) for x, y in pairs_of(sampled[:_MOST_SAMPLED], 2)}
    frame = pd.concat(frame.assign(**{_PAIR: title}) for title in pairs)
    figure, panels = facets(frame, [*rest, _PAIR], size=(3, 2.8), sharey=False, labels_all=True)
    for axes, rows in panels:
        (x, y), area = pairs[rows[_PAIR].iloc[0]], min(30, max(2, 9000 / len(rows)))
        axes.scatter(rows[x], rows[y], area, colours[rows[_REGION]], lw=0, rasterized=True)
        for which, name in (("x", x), ("y", y)):
            plots.fit_scale(axes, which, rows[name].unique())
        axes.set(xlabel=style.plain(x), ylabel=style.plain(y))
    return figure


def _cell_panels(
    frame: pd.DataFrame, swept: list[str], listed: set[str], also: list[str], colours: Array
) -> Figure:
    """The two most finely swept parameters are the axes. The rest get panels."""
    names = sorted(swept, key=lambda n: (frame[n].dtype.kind not in "if", -frame[n].nunique()))
    frame = frame.assign(**{_PAIR: "", _LINE: ""})
    x, y, *rest = names if len(names) > 1 else [*names, _PAIR]
    if (
        frame[x].nunique() * frame[y].nunique() * combinations(frame, rest)
        > frame["point"].nunique()
    ):
        # The listed [[points]] form no grid, so each is a row. What is swept stays an axis.
        frame[_PAIR], y = point_labels(frame, [name for name in swept if name in listed]), _PAIR
        x, *rest = [name for name in names if name not in listed] or [_LINE]
    height = 2.8 if frame[y].dtype.kind in "if" else min(6, 0.7 + 0.3 * frame[y].nunique())
    width = 3.2 if x == _LINE else 3.2 + 0.06 * frame[_PAIR].str.len().max()
    figure, panels = facets(frame, [*also, *rest], size=(width, height))
    for axes, rows in panels:
        plots.region_map(axes, rows, x, y, _REGION, colours)
        axes.set_xlabel("" if x == _LINE else style.plain(x))
        axes.set_ylabel("" if y == _PAIR else style.plain(y))
    return figure


@style.styled
def sensitivity(result: Stored, table: pd.DataFrame) -> Figure:
    keys = [
        name
        for name in table.columns[: list(table).index("output")]
        if name in varying(table, [name])
    ]
    long = pd.concat(
        table.assign(
            mean=table[n], low=table[f"{n}_low"], high=table[f"{n}_high"], **{_LINE: words}
        )
        for n, words in (("first_order", "alone"), ("total", "with interactions"))
    )
    long[_PAIR] = long["output"]
    width = max(2.6, 0.55 * table["parameter"].nunique())
    figure, panels = facets(long, [*keys, _PAIR], size=(width, 2.4))
    palette = style.legend(figure, long[_LINE], "")
    for axes, rows in panels:
        plots.bars(axes, rows, "parameter", _LINE, palette)
        axes.set_ylabel("share of variance")
    style.caption(
        figure, f"Sobol indices with 95% intervals, from {inference.source_note(result)}."
    )
    return figure


@style.styled
def power(result: Stored, curves: pd.DataFrame, target: float) -> Figure:
    frame = curves.rename(columns={"power": "mean"})
    keys = varying(frame, [*result.manifest.swept, "trials_each"])
    lines = keys if combinations(frame, keys) <= 10 else keys[-1:]
    frame[_LINE] = [x.strip(", ") or "between groups" for x in condition_labels(frame, lines, ", ")]
    figure, panels = facets(
        frame, ["claim", *(key for key in keys if key not in lines)], size=(3.6, 2.7)
    )
    palette = style.legend(figure, frame[_LINE], ", ".join(lines), key="dashes")
    for axes, rows in panels:
        axes.axhline(target, color=style.GREY, lw=0.7)
        plots.lines(axes, rows, "participants", _LINE, palette)
        plots.log_scale(axes, "x", np.array([2, 2 * frame["participants"].max() + 20]))
        axes.set(xlim=(frame["participants"].min() / 1.3, frame["participants"].max() * 1.3))
        axes.set(ylabel="power", ylim=(0, 1.02))
    style.caption(
        figure, "simulated experiments. Bands show how far chance in the run could move a curve."
    )
    return figure
