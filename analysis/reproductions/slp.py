"""Smits & ten Bosch: the geometry of the single-layer perceptron with the choice rule."""

import numpy as np
from matplotlib.figure import Figure

from cogsweep.analysis import geometry
from cogsweep.analysis.figures import style
from cogsweep.analysis.formats import Printed, as_text
from cogsweep.analysis.reproduction import Paper, Results, checked
from cogsweep.simcore.arrays import Floats

_PANELS = "abcde"


def _figure_3(results: Results) -> str:
    result = results["slp_figure_3"]
    facts, first = geometry.geometry(result), result.summary.query("response == '1'")
    left, right = (first[first["F"] == x]["probability"].to_numpy() for x in (-1, 1))
    boundary = facts[facts["what"] == "boundary"]["value"].tolist()
    peaks = facts[facts["what"] == "maximum"].set_index("point")["value"]
    columns = [
        Printed("figure", [f"3{letter}" for letter in _PANELS]),
        *(
            Printed(n, [f"{x:g}" for x in first[first["F"] == 0][n]], True)
            for n in result.manifest.swept
        ),
        Printed("boundary", boundary),
        Printed("p1(-1)", [f"{p:.6f}" for p in left]),
        Printed("p1(1)", [f"{p:.6f}" for p in right]),
        Printed("local maximum of p1", [peaks.get(point, "none") for point in range(len(_PANELS))]),
    ]
    contrast = left - right
    effects = checked(
        (
            "Moving both biases together leaves the boundary in place, but lowering them (3b) "
            "sharpens the curves and raising them (3c) flattens them.",
            len(set(boundary[:3])) == 1 and contrast[1] > contrast[0] > contrast[2],
        ),
        (
            "Only when both sigmoids point the same way (3d, 3e) is there a local maximum.",
            list(peaks.index) == [3, 4],
        ),
    )
    return f"{as_text(columns)}\n\n{effects}"


def _gaps(results: Results, spec: str) -> Floats:
    """At each point, the largest difference from the logistic model's probabilities."""
    limit = results["slp_logistic"].summary["probability"].to_numpy()
    found = results[spec].summary["probability"].to_numpy().reshape(-1, len(limit))
    return np.asarray(np.abs(found - limit).max(axis=1))


def _steps(results: Results) -> dict[str, tuple[str, Floats, Floats]]:
    biases = results["slp_low_biases"].summary["b_2"].unique()
    places = results["slp_distant_prototypes"].summary["prototype_x_2"].unique()
    return {
        "slp": ("all biases lowered by", np.abs(biases), _gaps(results, "slp_low_biases")),
        "scm": (
            "prototypes' coordinates",
            np.asarray(places),
            _gaps(results, "slp_distant_prototypes"),
        ),
    }


def _convergence(results: Results) -> str:
    return checked(
        *(
            (
                f"{model} nears logistic. With {what} {', '.join(f'{x:,.0f}' for x in steps)}, "
                f"the largest difference is {', '.join(f'{gap:.1g}' for gap in gaps)}.",
                bool((np.diff(gaps) < 0).all() and gaps[-1] < 1e-3),
            )
            for model, (what, steps, gaps) in _steps(results).items()
        )
    )


@style.styled
def _convergence_figure(results: Results) -> Figure:
    figure, panels = style.panels(2, 2, sharey=True)
    for axes, (model, (what, steps, gaps)) in zip(panels, _steps(results).items(), strict=True):
        axes.semilogy(steps, gaps, "o-", color=style.colours(1)[0])
        axes.set(title=model, xlabel=what, ylabel="largest difference from logistic")
        axes.label_outer()
    panels[1].set_xscale("log")
    style.caption(figure, "differences in response probability, over the stimuli of Figure 4.")
    return figure


@style.styled
def _curves(results: Results) -> Figure:
    figure = results["slp_figure_3"].figure()
    for axes, letter in zip(figure.axes, _PANELS, strict=True):
        axes.set_title(f"3{letter}: {axes.get_title()}")
    return figure


PAPER = Paper(
    title="Smits & ten Bosch: the single-layer perceptron with the choice rule",
    specs=(
        "slp_figure_3",
        "slp_figure_4",
        "slp_logistic",
        "slp_low_biases",
        "slp_distant_prototypes",
    ),
    sections={
        "Figure 3: one feature and two responses": _figure_3,
        "Figure 4: two features and three responses": lambda results: as_text(
            *geometry.printed(results["slp_figure_4"])
        ),
        "Two roads to the logistic model": _convergence,
    },
    figures={
        "figure_3": _curves,
        "figure_4": lambda results: results["slp_figure_4"].figure(kind="surfaces"),
        "territory": lambda results: results["slp_figure_4"].figure(),
        "convergence": _convergence_figure,
    },
)
