"""Pictures of the checkerboard stimuli."""

import numpy as np
from matplotlib.figure import Figure

from cogsweep.analysis.figures import style
from cogsweep.simcore.models.checkerboard.stimuli import CLOSE, FAR, Recipe, boards


@style.styled
def stimuli(recipe: Recipe | None = None, participant: int = 0, seed: int = 0) -> Figure:
    """One participant's prototypes, and a close and a far item of category A."""
    drawn = boards(recipe or Recipe(), participant, seed)
    a, b = drawn.prototypes
    shown = {
        "far item of A": drawn.training[FAR, 0, 0],
        "prototype A": a,
        "close item of A": drawn.training[CLOSE, 0, 0],
        "prototype B": b,
    }
    figure, panels = style.panels(len(shown), len(shown), size=(1.9, 2.3))
    for axes, (title, board) in zip(panels, shown.items(), strict=True):
        axes.imshow(board, cmap="gray_r", vmin=0, vmax=1.15)
        rows, columns = np.nonzero(board != a)
        axes.scatter(columns, rows, s=3000 / len(a) ** 2, color=style.colours(2)[1], linewidth=0)
        axes.set(title=title, xticks=[], yticks=[])
        axes.set_xlabel(f"{(board != a).sum()} tiles from A, {(board != b).sum()} from B")
        axes.spines[:].set_visible(True)
    style.caption(figure, "one simulated participant's boards. Dots mark tiles that differ from A.")
    return figure
