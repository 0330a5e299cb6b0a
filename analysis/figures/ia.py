"""A picture of a display, in the 14-segment font."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cogsweep.analysis.figures import style
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.models.ia.display import feature_inputs, parse_display
from cogsweep.simcore.models.ia.font import DEFAULT_FONT

# Each feature's ends, on a grid of 3 × 3 points numbered along the rows from the bottom left.
_ENDS = "03 36 68 85 52 20 34 47 45 41 46 48 42 40"
_SEGMENTS = np.array([[(int(n) % 3, int(n) // 3 * 1.5) for n in ends] for ends in _ENDS.split()])
_PITCH = 2.9


@style.styled
def display(text: str) -> Figure:
    """Draw each field of a display such as `"WOR[KR]:15 ####:25"`."""
    fields = parse_display(text)
    if not fields:
        raise UserError("the display is empty")
    slots = max(len(field.glyphs) for field in fields)
    figure, panels = style.panels(len(fields), 3, size=(max(2.6, 0.75 * slots), 1.3))
    middles = _SEGMENTS.mean(axis=1, keepdims=True)
    shortened = middles + 0.8 * (_SEGMENTS - middles)
    for axes, field in zip(panels, fields, strict=True):
        for slot, glyph in enumerate(field.glyphs):
            present, absent = feature_inputs(glyph, DEFAULT_FONT)
            colours = np.select([present > 0, absent == 1], ["0.1", "0.92"], "#de8f05").tolist()
            widths = np.where(present > 0, 3, 1.2).tolist()
            lines = list(shortened + np.array([slot * _PITCH, 0]))
            axes.add_collection(LineCollection(lines, colors=colours, linewidths=widths))
        lasts = "exposure" if field.cycles is None else f"{field.cycles} cycles"
        axes.set(xlim=(-1.2, slots * _PITCH + 0.3), ylim=(-0.3, 3.3), aspect="equal")
        axes.set_title(f"{'target, ' if field.is_target else ''}{lasts}")
        axes.set_axis_off()
    style.caption(figure, "black features are present, grey ones absent, and orange ones unseen.")
    return figure
