"""A choice model's probabilities across its feature space, computed afresh on a fine grid."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cogsweep.analysis import geometry, selection
from cogsweep.analysis.figures import style
from cogsweep.analysis.figures.facets import facets
from cogsweep.analysis.folder import Stored
from cogsweep.simcore.arrays import Floats, Points
from cogsweep.simcore.block import Block
from cogsweep.simcore.choosing.stimuli import UNSTUDIED, Stimuli
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.model import Model
from cogsweep.simcore.models.slp.geometry import DONT_KNOW_THRESHOLD

_STEPS = 241


@style.styled
def curves(result: Stored, where: dict[str, Any]) -> Figure:
    """For one feature: each response's probability and, for the perceptron, its sigmoid."""
    stimuli, (x,) = _space(result, 1)
    figure, panels = _panels(result, where)
    shades = style.legend(figure, pd.Series(stimuli.responses), "response", "line").values()
    has_peaks = False
    for axes, point in panels:
        found = _evaluate(result, point, x[:, None])
        for measure, look in (("probability", "-"), ("activation", ":")):
            for values, shade in zip(found.get(measure, np.empty(0)).T, shades, strict=False):
                axes.plot(x, values, look, color=shade)
        has_sigmoids = "activation" in found
        has_peaks |= has_sigmoids and _mark_extrema(
            axes, result, point, lambda peak: (peak.at[0], peak.probability)
        )
        axes.set(xlabel=style.plain(stimuli.features[0]), ylim=(-0.03, 1.03))
        axes.set_ylabel("probability or activation" if has_sigmoids else "response probability")
    key = " Solid: probability p. Dotted: activation s." if has_sigmoids else ""
    key += " Triangles: local extrema of p." if has_peaks else ""
    style.caption(figure, f"model predictions.{key}")
    return figure


@style.styled
def territory(result: Stored, where: dict[str, Any]) -> Figure:
    """For two features: the likeliest response, its borders, and what the model adds."""
    stimuli, (x, y) = _space(result, 2)
    figure, panels = _panels(result, where, size=(3.3, 3.2))
    shades = np.array([*style.legend(figure, pd.Series(stimuli.responses), "response").values()])
    keys = {"model predictions. Paler is less certain, and lines are borders.": True}
    for axes, point in panels:
        probes = np.stack(np.meshgrid(x, y), axis=-1)
        found = _evaluate(result, point, probes)
        p = rank = found["probability"]
        if "activation" in found:  # saturated sigmoids tie, and their net inputs do not
            nets = geometry.perceptron_at(result, point).nets
            rank = nets[:, 0] + probes @ nets[:, 1:].T
        paint_territories(axes, x, y, p, rank, shades)
        if "activation" in found:
            for m, n in combinations(range(len(shades)) if len(shades) > 2 else (), 2):
                axes.contour(
                    x,
                    y,
                    rank[..., m] - rank[..., n],
                    [0],
                    colors="0.3",
                    linewidths=0.6,
                    linestyles=":",
                )
                keys["Dotted lines are the rest of each pair's boundary."] = True
            least, limit = found["activation"].min(axis=-1), 1 / (1 + np.exp(-DONT_KNOW_THRESHOLD))
            axes.contourf(x, y, least, [limit, 2], colors=[(0.3, 0.3, 0.3, 0.35)])
            if least.max() > limit:
                keys[f"Grey is don't know (every d above {DONT_KNOW_THRESHOLD:g})."] = True
        if "activation" in found and _mark_extrema(axes, result, point, lambda peak: peak.at):
            keys["Triangles are local extrema."] = True
        for category in np.unique(stimuli.category[stimuli.category != UNSTUDIED]):
            items = stimuli.values[stimuli.category == category]
            marker = style.MARKERS[category % 10]
            axes.scatter(
                items[:, 0],
                items[:, 1],
                s=28,
                color=shades[category],
                marker=marker,
                edgecolor="0.1",
            )
            keys["Markers are the studied items."] = True
        _frame(axes, stimuli, x, y)
    style.caption(figure, " ".join(keys))
    return figure


@style.styled
def surfaces(result: Stored, where: dict[str, Any]) -> Figure:
    """For two features: each response's probability, and for the perceptron its sigmoid."""
    stimuli, (x, y) = _space(result, 2)
    points = _points(result, where)
    if len(points) > 1:
        raise UserError(
            f"surfaces show one point; choose it, as in --where point={points['point'].iloc[0]}"
        )
    found = _evaluate(result, points["point"].iloc[0], np.stack(np.meshgrid(x, y), axis=-1))
    shown = [(m, j) for m in reversed(found) for j in range(len(stimuli.responses))]
    columns = min(4, len(stimuli.responses))
    figure, panels = style.panels(len(shown), columns, size=(2.4, 2.4), sharex=True, sharey=True)
    for axes, (measure, j) in zip(panels, shown, strict=True):
        values = found[measure][..., j]
        image = _image(axes, x, y, values)
        if np.ptp(values):
            axes.contour(x, y, values, np.arange(1, 10) / 10, colors="white", linewidths=0.4)
        _frame(axes, stimuli, x, y)
        axes.set_title(style.plain(f"{measure} of {stimuli.responses[j]}"))
        axes.label_outer()
    figure.colorbar(image, ax=panels, aspect=30, label=" or ".join(found))
    style.caption(figure, "model predictions, with contours at every 0.1.")
    return figure


def _space(result: Stored, features: int) -> tuple[Stimuli, list[Floats]]:
    """The stimuli, and a fine grid along each feature that spans them."""
    stimuli: Stimuli = result.study.design.data
    if len(stimuli.features) != features:
        raise UserError(
            f"this figure needs {features} feature(s); the run has {len(stimuli.features)}"
        )
    low, high = stimuli.values.min(axis=0), stimuli.values.max(axis=0)
    has_items = (stimuli.category != UNSTUDIED).any()
    margin = np.where(high > low, 0.1 * (high - low) * has_items, 1)
    return stimuli, list(np.linspace(low - margin, high + margin, _STEPS).T)


def _points(result: Stored, where: dict[str, Any]) -> pd.DataFrame:
    return selection.select(
        result.summary[["point", *result.manifest.swept]].drop_duplicates("point"), where
    )


def _panels(
    result: Stored, where: dict[str, Any], **options: Any
) -> tuple[Figure, Iterator[tuple[Axes, int]]]:
    points = _points(result, where)
    figure, panels = facets(points, selection.varying(points, result.manifest.swept), **options)
    return figure, ((axes, rows["point"].iloc[0]) for axes, rows in panels)


def _evaluate(result: Stored, point: int, probes: Floats) -> dict[str, Floats]:
    study = result.study
    return probe(study.model, study.grid.points(np.array([point])), study.design.data, probes)


def probe(model: Model, point: Points, stimuli: Stimuli, probes: Floats) -> dict[str, Floats]:
    """(..., features) -> each measure as (..., responses)"""
    probed = stimuli.with_probes(probes.reshape(-1, probes.shape[-1]))
    outputs = model.simulate(Block({**point, "trials": np.array([0])}, range(1), data=probed))
    known, shape = len(stimuli.values) * len(stimuli.responses), (*probes.shape[:-1], -1)
    return {
        n: np.asarray(x)[0, 0, known:].reshape(shape) for n, x in outputs.items() if n != "count"
    }


def paint_territories(
    axes: Axes, x: Floats, y: Floats, p: Floats, rank: Floats, shades: Floats
) -> None:
    """Each response's colour where it has the highest `rank`, and the borders between them."""
    second, best = np.moveaxis(np.sort(p, axis=-1)[..., -2:], -1, 0)
    strength, winner = 0.8 * np.sqrt(best - second)[..., None], rank.argmax(axis=-1)
    axes.pcolormesh(x, y, 1 - strength * (1 - shades[winner]), rasterized=True)
    for m, n in combinations(np.unique(winner), 2):
        lead = np.ma.masked_where((winner != m) & (winner != n), rank[..., m] - rank[..., n])
        axes.contour(x, y, lead, [0], colors="0.1", linewidths=1)


def _mark_extrema(axes: Axes, result: Stored, point: int, place: Any) -> bool:
    peaks = [peak for peak in geometry.perceptron_at(result, point).extrema() if not peak.is_ridge]
    for peak in peaks:
        marker = "^" if peak.is_maximum else "v"
        axes.plot(*place(peak), marker, color="0.1", markersize=5, scalex=False, scaley=False)
    return bool(peaks)


def _image(axes: Axes, x: Floats, y: Floats, values: Floats) -> Any:
    extent = x[0], x[-1], y[0], y[-1]
    return axes.imshow(
        values, "viridis", vmin=0, vmax=1, origin="lower", extent=extent, aspect="auto"
    )


def _frame(axes: Axes, stimuli: Stimuli, x: Floats, y: Floats) -> None:
    across, up = map(style.plain, stimuli.features)
    axes.set(xlabel=across, ylabel=up, xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
