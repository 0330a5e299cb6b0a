"""Pictures particular to the Stroop network."""

from itertools import product
from typing import Any

from matplotlib.figure import Figure

from cogsweep.analysis import inference, selection
from cogsweep.analysis.figures import style
from cogsweep.analysis.folder import Stored
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.models.stroop.network import COLORS, TASKS

_UNIT = {"boxstyle": "round,pad=0.45", "facecolor": "white", "edgecolor": "0.2"}
_INPUTS = {"color": ("red ink", "green ink"), "word": ("RED", "GREEN")}


@style.styled
def network(result: Stored, where: dict[str, Any]) -> Figure:
    """The network with its mean weights, from a run that recorded them."""
    rows = selection.select(result.rows("weights"), where)
    if swept := selection.varying(rows, result.manifest.swept):
        raise UserError(f"choose one point, with a value for each of {', '.join(swept)}")
    weights = rows.groupby(["layer", "pathway", "from_unit", "to_unit"])["weight"].mean()
    point = result.manifest.spec["fixed"] | rows.iloc[0].to_dict()
    figure, (axes,) = style.panels(1, 1, size=(5.2, 3.6))
    excites, inhibits = style.colours(4)[::3]

    def link(
        start: tuple[float, float], end: tuple[float, float], weight: float, at: float
    ) -> None:
        look = {"color": excites if weight > 0 else inhibits, "ls": "-" if weight > 0 else "--"}
        axes.plot(*zip(start, end, strict=True), linewidth=0.4 + min(abs(weight), 5) / 2, **look)
        x, y = (a + at * (b - a) for a, b in zip(start, end, strict=True))
        backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
        axes.text(x, y, f"{weight:.2f}", ha="center", va="center", size="small", bbox=backing)

    outputs = [(-1.5, 2.2), (1.5, 2.2)]
    units = dict(zip(outputs, ("say red", "say green"), strict=True))
    for pathway, left, task in zip(TASKS, (-4.2, 2.2), ((-0.7, 0.0), (0.7, 0.0)), strict=True):
        inputs, hidden = ([(left, y), (left + 2, y)] for y in (0.0, 1.0))
        for i, j in product(range(2), repeat=2):
            ends = pathway, COLORS[i], COLORS[j]
            link(inputs[i], hidden[j], weights[("hidden", *ends)], 0.3)
            link(hidden[i], outputs[j], weights[("output", *ends)], 0.25)
        for unit in hidden:
            axes.plot(*zip(task, unit, strict=True), color="0.7", linewidth=1, zorder=0)
        units |= dict(zip(inputs, _INPUTS[pathway], strict=True)) | dict.fromkeys(hidden, "hidden")
        units[task] = f"{pathway}\ntask"
    for (x, y), name in units.items():
        axes.text(x, y, name, ha="center", va="center", bbox=_UNIT)
    axes.set(xlim=(-4.9, 4.9), ylim=(-0.2, 2.35))
    axes.set_axis_off()
    source = (
        "published weights" if point["weights"] == "published" else inference.source_note(result)
    )
    grey = f"Grey ones are {point['task_weight']:g}, and cancel the hidden units' bias."
    style.caption(figure, f"{source}. Dashed weights are negative. {grey}")
    return figure
