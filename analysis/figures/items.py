"""A measure against a column of the user's table, with a dot for each row."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from cogsweep.analysis import inference, selection
from cogsweep.analysis.figures import plots, style
from cogsweep.analysis.figures.facets import facets
from cogsweep.analysis.folder import Stored
from cogsweep.simcore.errors import UserError, unknown


@style.styled
def scatter(result: Stored, measure: str | None, against: str, where: dict[str, Any]) -> Figure:
    if not result.manifest.by_row:
        raise UserError("--against needs a run on a table of trials, with no `conditions`")
    frame = selection.select(inference.means(result, measure), where)
    numeric = [name for name in result.manifest.carried if frame[name].dtype.kind in "if"]
    if against in result.manifest.carried and against not in numeric:
        odd = frame[against][
            pd.to_numeric(frame[against], errors="coerce").isna() & (frame[against] != "")
        ]
        raise UserError(
            f"{against} is text, as it has cells such as {[*odd, *frame[against]][0]!r}"
        )
    if against not in numeric:
        raise unknown("numeric column", against, numeric)
    name = result.measure(measure)
    if frame["mean"].isna().all():
        raise UserError(f"no row has any {name.name}; choose another --measure")

    split = selection.varying(frame, [*result.manifest.swept, *result.manifest.factors[1:]])
    figure, drawn = facets(frame, split, size=(3.2, 2.8) if split else (4, 3.2))
    for axes, rows in drawn:
        dots = rows[[against, "mean"]].dropna()
        look = {"s": 12, "linewidth": 0, "alpha": min(0.9, 12 / (1 + len(dots)) ** 0.5)}
        sns.scatterplot(dots, x=against, y="mean", ax=axes, color=style.colours(1)[0], **look)
        axes.set(xlabel=style.plain(against), ylabel=style.plain(name.label))
        if frame[against].dtype.kind == "i":
            plots.whole_ticks(axes.xaxis)
        r = f"r = {dots[against].corr(dots['mean']):.2f}, " if dots.nunique().min() > 1 else ""
        shown = f"{r}{len(dots):,} of {len(rows):,} rows"
        axes.set_title("\n".join(filter(None, [axes.get_title(), shown])))
    style.caption(
        figure, f"{inference.source_note(result)}. A dot for each row that has both values."
    )
    return figure
