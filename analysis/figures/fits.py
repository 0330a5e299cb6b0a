"""Figures for any fit: observed against predicted, the estimates, and condition means."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import CARETLEFT, CARETRIGHT
from matplotlib.patches import Patch

from cogsweep.analysis.figures import fitted_choices, plots, style
from cogsweep.analysis.figures.fit_groups import chosen, group_panels, group_titles
from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.analysis.tables import condition_labels
from cogsweep.simcore.errors import UserError, unknown

_MOST_PARAMETERS, _MOST_NAMED_GROUPS, _MOST_CONDITIONS = 12, 40, 24
_MOST_DOTS = 50_000


def kinds(fit: StoredFit) -> dict[str, Callable[[StoredFit, dict[str, Any]], Figure]]:
    """Those that suit a fit, the best first."""
    found = {}
    match len(fit.manifest.spec["data"]["features"]):
        case 0 if (
            len(fit.predictions[fit.manifest.conditions].drop_duplicates()) <= _MOST_CONDITIONS
        ):
            found["means"] = means
        case 1:
            found["curves"] = fitted_choices.curves
        case 2:
            found["territory"] = fitted_choices.territory
    found["predicted"] = predicted
    return found | ({"estimates": estimates} if fit.estimates["free"].any() else {})


def draw(fit: StoredFit, kind: str | None, where: dict[str, Any]) -> Figure:
    figures = kinds(fit)
    if kind is not None and kind not in figures:
        raise unknown("kind of figure for this fit", kind, figures)
    return figures[kind or next(iter(figures))](fit, where)


@style.styled
def predicted(fit: StoredFit, where: dict[str, Any]) -> Figure:
    rows, label = chosen(fit, fit.predictions, where), fit.manifest.measure_label
    if len(fit.manifest.responses) == 2:  # the other response's dots would mirror these
        rows = rows[rows["response"] == fit.manifest.responses[1]]
        label = f"P({style.plain(fit.manifest.responses[1])})"
    label = label or "response probability"
    names = rows["candidate"].unique()
    figure, panels = style.panels(len(names), 4, size=(2.6, 2.6), sharex=True, sharey=True)
    for axes, name in zip(panels, names, strict=True):
        own = rows[rows["candidate"] == name]
        rmse = np.sqrt(((own["observed"] - own["predicted"]) ** 2).mean())
        own = own[:: -(-len(own) // _MOST_DOTS)]
        size, alpha = (22, 0.9) if len(own) < 100 else (7, min(0.6, 20 / np.sqrt(len(own))))
        colour = style.colours(1)[0]
        axes.scatter(
            own["predicted"],
            own["observed"],
            size,
            color=colour,
            alpha=alpha,
            lw=0,
            rasterized=len(own) > 2000,
        )
        axes.axline((own["observed"].mean(),) * 2, slope=1, color=style.GREY, lw=0.8, zorder=0)
        axes.set(xlabel=f"predicted {label}", title=f"{style.plain(name)}: RMSE {rmse:.3g}")
        axes.set_ylabel(f"observed {label}" if axes.get_subplotspec().is_first_col() else "")  # type: ignore[union-attr]
    each = "condition" if fit.manifest.measure_label else "stimulus"
    style.caption(
        figure,
        f"a dot for each {each}{' and group' if fit.by else ''}. On the line, the fit is exact.",
    )
    return figure


@style.styled
def means(fit: StoredFit, where: dict[str, Any]) -> Figure:
    rows = chosen(fit, fit.predictions, where)
    rows["condition"] = condition_labels(rows, fit.manifest.conditions)
    names = list(rows["candidate"].unique())
    looks = [
        {
            "color": colour,
            "marker": style.MARKERS[place % 10],
            "ls": "",
            "ms": 5,
            "mec": "white",
            "mew": 0.5,
        }
        for place, colour in enumerate(style.colours(len(names)))
    ]
    figure, panels, shown = group_panels(fit, rows, size=(3.8, 2.8))
    for axes, own in panels:
        data = own[own["candidate"] == names[0]]
        bars = data.assign(mean=data["observed"], low=np.nan, high=np.nan, source="data")
        plots.bars(axes, bars, "condition", "source", {"data": "0.8"})
        for place, (name, look) in enumerate(zip(names, looks, strict=True)):
            across = np.arange(len(data)) + 0.6 * ((place + 0.5) / len(names) - 0.5)
            axes.plot(across, own.loc[own["candidate"] == name, "predicted"], **look)
        axes.set_ylabel(fit.manifest.measure_label)
    handles = [Patch(color="0.8"), *(Line2D([], [], **look) for look in looks)]
    figure.legend(handles, ["data", *map(style.plain, names)], loc="outside right center")
    style.caption(figure, f"bars are the data's means, and markers the fitted models'.{shown}")
    return figure


@style.styled
def estimates(fit: StoredFit, where: dict[str, Any]) -> Figure:
    rows = chosen(fit, fit.estimates[fit.estimates["free"]], where)
    names = list(rows["parameter"].unique())
    if "boundary" in names and "parameter" not in where:
        names = ["boundary", "slope"]
    more = (
        f" The first {_MOST_PARAMETERS} of {len(names)} parameters."
        if len(names) > _MOST_PARAMETERS
        else ""
    )
    names = names[:_MOST_PARAMETERS]
    rows = rows[rows["parameter"].isin(names)].assign(group=lambda x: group_titles(fit, x))
    if rows["estimate"].isna().all():
        raise UserError("there is nothing to draw: the data settle none of these estimates")
    groups = rows["group"].unique()
    is_named = len(groups) <= _MOST_NAMED_GROUPS
    if not is_named:
        first = rows[rows["parameter"] == names[0]].drop_duplicates("group")
        groups = first.sort_values("estimate", kind="stable")["group"].to_numpy()
    rows["place"] = pd.Index(groups).get_indexer(pd.Index(rows["group"]))
    height = min(4.5, 0.8 + 0.1 * len(groups) * (1 + rows["candidate"].nunique()))
    # Many groups leave no room for the candidates to share a panel.
    candidates = list(rows["candidate"].unique())
    together = [candidates] if is_named else [[name] for name in candidates]
    shown = [(name, some) for name in names for some in together]
    across = len(together) if len(together) > 1 else 4
    size = 2.6, max(1.3, height) if is_named else 2.6
    figure, panels = style.panels(len(shown), across, size, sharey=True)
    palette = style.legend(figure, rows["candidate"], "candidate", "marker")
    for axes, (name, some) in zip(panels, shown, strict=True):
        _forest(axes, rows[rows["parameter"] == name], some, palette, 4 if is_named else 2)
        axes.set_xlabel(style.plain(fitted_choices.parameter_label(fit, name)))
    panels[0].set_ylim(len(groups) - 0.4, -0.6)
    if is_named:
        panels[0].set_yticks(range(len(groups)), map(style.plain, groups))
    order = "" if is_named else f", in order of {names[0]}"
    panels[0].set_ylabel(style.plain(", ".join(fit.by) + order))
    lines = " with 95% bootstrap intervals" if fit.manifest.spec["bootstrap"] else ""
    bracketed = not lines and rows["low"].notna().any()
    lines += ". A line spans the stimuli that a boundary lies between" if bracketed else ""
    unsettled = int(rows["estimate"].isna().sum())
    left_out = f" Not shown: {unsettled:,} that the data do not settle." if unsettled else ""
    style.caption(figure, f"estimates{lines}.{left_out}{more}")
    return figure


def _forest(
    axes: Axes, rows: pd.DataFrame, shown: list[str], palette: style.Palette, size: float
) -> None:
    """The axis spans the estimates and most intervals; longer ones end in an arrow."""
    values = rows["estimate"].dropna()
    if values.empty:
        return
    ends = [side[np.isfinite(side)] for side in (rows["low"], rows["high"])]
    tail = 0.1 * (len(values) > _MOST_NAMED_GROUPS)
    left = np.fmin(values.min(), ends[0].quantile(tail, interpolation="lower"))
    right = np.fmax(values.max(), ends[1].quantile(1 - tail, interpolation="higher"))
    margin = 0.06 * (right - left) or 0.1 * abs(left) or 0.1
    left, right = left - margin, right + margin
    shown = [name for name in shown if (rows["candidate"] == name).any()]
    for place, name in enumerate(shown):
        own, colour = rows[rows["candidate"] == name], palette[name]
        y = own["place"] + 0.7 * ((place + 0.5) / len(shown) - 0.5)
        axes.hlines(
            y, own["low"].clip(left), own["high"].clip(upper=right), color=colour, lw=size / 4
        )
        marker = style.MARKERS[list(palette).index(name) % len(style.MARKERS)]
        axes.plot(own["estimate"], y, marker, color=colour, markersize=size)
        for end, is_past, arrow in (
            (left, own["low"] < left, CARETLEFT),
            (right, own["high"] > right, CARETRIGHT),
        ):
            axes.plot(
                [end] * is_past.sum(),
                y[is_past],
                marker=arrow,
                ls="",
                color=colour,
                ms=1.3 * size,
                clip_on=False,
                in_layout=False,
            )
    axes.set_xlim(left, right)
