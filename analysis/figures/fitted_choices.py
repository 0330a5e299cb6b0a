"""People's responses, with the fitted models' probabilities across the feature space."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cogsweep.analysis.figures import choice, plots, style
from cogsweep.analysis.figures.fit_groups import chosen, group_panels
from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.choosing.stimuli import Stimuli
from cogsweep.simcore.model import Design
from cogsweep.simcore.registry import get_model

_STEPS = 241
_MOST_UNNAMED = 4


@style.styled
def curves(fit: StoredFit, where: dict[str, Any]) -> Figure:
    """With two responses, a colour for each candidate; with more, a colour for each response."""
    rows, responses = chosen(fit, fit.predictions, where), fit.manifest.responses
    (feature,), names = fit.manifest.spec["data"]["features"], list(rows["candidate"].unique())
    is_binary, shades = len(responses) == 2, style.colours(len(responses))
    looks = style.line_looks(len(names))
    figure, panels, shown = group_panels(
        fit, rows, size=(2.7, 2.1) if fit.by else (4.2, 3), sharex=True
    )
    for axes, own in panels:
        (x,) = _grid(fit, own, margin=0)
        for name, look in zip(names, looks, strict=True):
            p = _probability(fit, own[own["candidate"] == name], x[:, None])
            for j in [1] if is_binary else range(len(responses)):
                axes.plot(x, p[:, j], **look | ({} if is_binary else {"color": shades[j]}))
        data = own[own["candidate"] == names[0]]
        for j in [1] if is_binary else range(len(responses)):
            dots = data[data["response"] == responses[j]]
            area = 8 + 22 * dots["n"] / rows["n"].max() if len(dots) < 100 else 4
            colour = "0.15" if is_binary else shades[j]
            axes.scatter(dots[feature], dots["observed"], area, color=colour, lw=0, zorder=3)
        if feature in fit.manifest.spec["data"]["log"]:
            plots.log_scale(axes, "x", x)
        label = f"P({style.plain(responses[1])})" if is_binary else "response probability"
        axes.set(xlabel=style.plain(feature), ylabel=label, ylim=(-0.04, 1.04))
    handles = [
        Line2D([], [], color=look["color"] if is_binary else "0.2", linestyle=look["linestyle"])
        for look in looks
    ]
    labels = list(names)
    if not is_binary:
        handles += [Line2D([], [], color=shade, marker="o", ls="") for shade in shades]
        labels += responses
    figure.legend(handles, map(style.plain, labels), loc="outside right center", handlelength=2.4)
    style.caption(
        figure, f"dots are the data, larger for more trials, and lines are fitted.{shown}"
    )
    return figure


@style.styled
def territory(fit: StoredFit, where: dict[str, Any]) -> Figure:
    rows, responses = chosen(fit, fit.predictions, where), fit.manifest.responses
    data = fit.manifest.spec["data"]
    figure, panels, shown = group_panels(
        fit,
        rows,
        ("candidate",),
        size=(4.2, 4) if len(responses) > _MOST_UNNAMED else (3, 2.8),
        sharex=True,
    )
    shades = np.array([*style.legend(figure, pd.Series(responses), "response").values()])
    x, y = _grid(fit, rows, margin=0.06)
    for axes, own in panels:
        p = _probability(fit, own, np.stack(np.meshgrid(x, y), axis=-1))
        choice.paint_territories(axes, x, y, p, p, shades)
        if len(responses) > _MOST_UNNAMED:
            _name_territories(axes, x, y, p.argmax(axis=-1), responses)
        stimuli = own[:: len(responses)][data["features"]].to_numpy()
        commonest = own["observed"].to_numpy().reshape(-1, len(responses)).argmax(axis=1)
        area, edge = (26, 0.7) if len(stimuli) < 100 else (5, 0.15)
        axes.scatter(stimuli[:, 0], stimuli[:, 1], area, color=shades[commonest], ec="0.1", lw=edge)
        for which, name, values in zip("xy", data["features"], (x, y), strict=True):
            if name in data["log"]:
                plots.log_scale(axes, which, values)
            axes.set(**{f"{which}label": style.plain(name), f"{which}lim": values[[0, -1]]})
    style.caption(
        figure,
        "areas are each fitted model's likeliest response, paler where it is less sure. Dots are "
        f"the stimuli, in the colour of their commonest response.{shown}",
    )
    return figure


def _name_territories(axes: Axes, x: Floats, y: Floats, winner: Ints, names: list[str]) -> None:
    backing = {"boxstyle": "round,pad=0.15", "fc": "white", "alpha": 0.85, "lw": 0}
    for response in np.unique(winner).tolist():
        cells = np.argwhere(winner == response)
        row, column = cells[np.abs(cells - np.median(cells, axis=0)).sum(axis=1).argmin()]
        name = style.plain(names[response])
        axes.text(x[column], y[row], name, ha="center", va="center", size="small", bbox=backing)


def parameter_label(fit: StoredFit, name: str) -> str:
    data = fit.manifest.spec["data"]
    if name not in ("boundary", "slope") or len(fit.manifest.responses) != 2:
        return name
    feature = data["features"][0]
    per = f"ln {feature}" if data["log"] else feature
    return f"boundary ({feature})" if name == "boundary" else f"slope (log odds per {per})"


def _grid(fit: StoredFit, rows: pd.DataFrame, margin: float) -> list[Floats]:
    data, grids = fit.manifest.spec["data"], []
    for name in data["features"]:
        values = np.log(rows[name]) if name in data["log"] else rows[name]
        spare = margin * np.ptp(values) if np.ptp(values) else 1
        steps = np.linspace(values.min() - spare, values.max() + spare, _STEPS)
        grids.append(np.exp(steps) if name in data["log"] else steps)
    return grids


def _probability(fit: StoredFit, rows: pd.DataFrame, probes: Floats) -> Floats:
    """(..., features) -> (..., responses), for the fit that these predictions belong to."""
    data, responses = fit.manifest.spec["data"], fit.manifest.responses
    keys = rows[[*fit.by, "candidate"]].iloc[0]

    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table[keys.index] == keys).all(axis=1)]

    def as_fitted(values: Floats) -> Floats:
        in_logs, values = [name in data["log"] for name in data["features"]], values.copy()
        values[..., in_logs] = np.log(values[..., in_logs])
        return values

    candidate = fit.manifest.spec["candidates"][keys["candidate"]]
    model, reached = get_model(candidate["model"]), own(fit.estimates)
    if not np.isfinite(own(fit.fits)["log_likelihood"]).all():
        return np.full((*probes.shape[:-1], len(responses)), 1 / len(responses))
    design = Design(placeholders={"feature": data["features"], "response": responses})
    values = {name: parameter.default for name, parameter in model.parameters_for(design).items()}
    values |= candidate["fixed"] | dict(zip(reached["parameter"], reached["reached"], strict=True))
    columns = [*data["features"], "category", "strength"]
    stored = own(fit.studied) if "studied" in fit.manifest.tables else pd.DataFrame(columns=columns)
    stimuli = Stimuli(
        data["features"],
        responses,
        as_fitted(stored[data["features"]].to_numpy(float)),
        np.array(list(map(responses.index, stored["category"])), np.int64),
        stored["strength"].to_numpy(float),
    )
    point = {name: np.array([value]) for name, value in values.items()}
    return choice.probe(model, point, stimuli, as_fitted(probes))["probability"]
