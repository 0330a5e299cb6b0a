"""Lamberts (1996): whether a model gives the human order depends on its distance metric."""

import pandas as pd
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure

from cogsweep.analysis.figures import checkerboard, plots, style
from cogsweep.analysis.reproduction import Paper, Results, checked, table_of


def _introduction(_: Results) -> str:
    return (
        "People classify prototypes that they have never seen better than far items\n"
        "(McLaren et al. 1995). Only this order is compared with people, not the accuracies."
    )


def _crossovers(results: Results) -> str:
    claims = results["lamberts_map"].claims().query("learner == 'exemplar'")
    lines = []
    for r in (1, 1.1, 1.2, 1.5, 2):
        holds = claims["c"][(claims["r"] == r) & (claims["verdict"] == "holds")]
        where = f"from c = {holds.min():.2g} to {holds.max():.2g}" if len(holds) else "nowhere"
        lines.append(f"r = {r:<4g} the human order holds {where}")
    span = (
        f"{claims['c'].nunique()} values of c from {claims['c'].min():g} to {claims['c'].max():g}"
    )
    return "\n".join([*lines, "", f"Tried at {span}."])


def _findings(results: Results) -> str:
    claims = results["lamberts_map"].claims()

    def holds(learner: str, r: float) -> "pd.Series[bool]":
        return claims["verdict"][(claims["learner"] == learner) & (claims["r"] == r)] == "holds"

    return checked(
        (
            "With r = 1, the exemplar learner gives the human order at no c tried.",
            not holds("exemplar", 1).any(),
        ),
        ("With r = 2, it gives the human order at every c tried.", holds("exemplar", 2).all()),
        ("With r = 1.1, that depends on c.", holds("exemplar", 1.1).nunique() == 2),
        (
            "With r = 2, the prototype learner gives the human order too.",
            holds("prototype", 2).all(),
        ),
    )


@style.styled
def _difference_map(results: Results) -> Figure:
    result = results["lamberts_map"]
    claims = result.claims().rename(columns={"difference": "mean"})
    reach = claims["mean"].abs().max()
    scale = SymLogNorm(1e-4, linscale=0.5, vmin=-reach, vmax=reach)
    figure, panels = style.panels(2, 2, size=(3.4, 3), sharey=True)
    for axes, (learner, rows) in zip(panels, claims.groupby("learner"), strict=True):
        mesh = plots.heat_map(axes, rows, "c", "r", scale, "vlag")
        axes.set_title(f"{learner} learner")
        axes.label_outer()
    ticks = [-0.1, -0.01, -0.001, 0, 0.001, 0.01, 0.1]
    figure.colorbar(mesh, ax=panels, ticks=ticks, format="%g", label="P(correct): prototype - far")
    count = result.manifest.spec["participants"]
    key = "Red is the human order and blue its reverse, on a log scale."
    style.caption(figure, f"means of {count:,} simulated participants. {key}")
    return figure


PAPER = Paper(
    title="Lamberts (1996): exemplar models and prototype effects",
    specs=("lamberts", "lamberts_map"),
    sections={
        "The question": _introduction,
        "Accuracy by learner and metric": table_of("lamberts"),
        "Where the exemplar learner gives the human order": _crossovers,
        "Findings": _findings,
    },
    figures={
        "stimuli": lambda results: checkerboard.stimuli(seed=1),
        "accuracy": lambda results: results["lamberts_map"].figure(r=[1, 2]),
        "prototype_minus_far": _difference_map,
    },
)
