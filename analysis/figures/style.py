"""The look that all figures share."""

import textwrap
from collections.abc import Callable
from functools import wraps
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Literal, ParamSpec

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cogsweep.analysis.formats import label
from cogsweep.simcore.errors import UserError

Arguments = ParamSpec("Arguments")

Palette = dict[Any, Any]
Key = Literal["patch", "line", "dashes", "marker", "dot"]

GREY = "0.4"
MARKERS = "os^Dv<>ph*"
# Lines differ in their dashes too, so that one lying on another leaves both visible.
DASHES: list[Any] = ["-", (0, (5, 1.5)), (0, (1.5, 1.5)), (0, (4, 1.2, 1, 1.2))]
_LONGEST_LABEL = 40
_SETTINGS = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}


def styled(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Draw in the house style, without changing the caller's matplotlib settings."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        context = sns.plotting_context("paper", font_scale=1.05)
        with matplotlib.rc_context(sns.axes_style("ticks") | context | _SETTINGS):
            return draw(*args, **kwargs)

    return drawn


def save(figure: Figure, path: Path, overwrite: bool) -> None:
    if path.suffix.casefold() not in (".png", ".pdf", ".svg"):
        raise UserError(f"{path} must end in .png, .pdf or .svg")
    if path.exists() and not overwrite:
        raise UserError(f"{path} already exists; replace it with --overwrite")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def panels(
    count: int, columns: int, size: tuple[float, float] = (3.2, 2.6), **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with that many panels, each of about that size in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    inches = size[0] * columns + 1.4, size[1] * rows + 0.6
    figure = Figure(figsize=inches, dpi=160, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def colours(count: int, ordered: bool = False) -> list[Any]:
    """Colour-blind-safe colours; light to dark for the values of a number."""
    if ordered or count > 20:
        return list(sns.color_palette("viridis_r", count))
    return [*sns.color_palette("colorblind"), *sns.color_palette("dark")][:count]


def line_looks(count: int) -> list[dict[str, Any]]:
    pairs = zip(cycle(colours(min(count, 10))), islice(cycle(DASHES), count))
    return [{"color": colour, "linestyle": dashes} for colour, dashes in pairs]


def plain(value: Any, longest: int = _LONGEST_LABEL) -> str:
    """A user's label, shortened if need be, and never taken for mathematics."""
    text = " ".join(label(value).split())
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return text.replace("$", r"\$")


def legend(figure: Figure, values: "pd.Series[Any]", title: str, key: Key = "patch") -> Palette:
    """Give each distinct value a colour, and add the key if there are several."""
    levels = list((values.sort_values() if values.dtype.kind in "if" else values).unique())
    shades = colours(len(levels), ordered=values.dtype.kind in "if" and len(levels) > 1)
    if len(levels) > 1:
        handles = [_handle(key, place, shade) for place, shade in enumerate(shades)]
        names = [plain(level) for level in levels]
        figure.legend(
            handles, names, title=plain(title), loc="outside right center", handlelength=2.4
        )
    return dict(zip(levels, shades, strict=True))


def _handle(key: Key, place: int, shade: Any) -> Patch | Line2D:
    looks: dict[str, dict[str, Any]] = {
        "line": {},
        "dashes": {"ls": DASHES[place % len(DASHES)]},
        "marker": {"ls": "", "marker": MARKERS[place % len(MARKERS)]},
        "dot": {"ls": "", "marker": "o"},
    }
    return Patch(color=shade) if key == "patch" else Line2D([], [], color=shade, **looks[key])


def add_units(figure: Figure, units: dict[str, str]) -> None:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if (name := axis.get_label_text()) in units:
            axis.set_label_text(f"{name} ({units[name]})")


def caption(figure: Figure, text: str) -> None:
    """Below the figure, in lines of about equal length."""
    count = len(textwrap.wrap(text, widest := int(figure.get_figwidth() * 15)))
    width = next(w for w in range(1, widest + 1) if len(textwrap.wrap(text, w)) == count)
    lines = textwrap.fill(text[0].upper() + text[1:], width)
    figure.supxlabel(lines, fontsize="small", color=GREY, parse_math=False)
