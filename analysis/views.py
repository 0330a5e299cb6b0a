"""The figures and tables that only some models have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 12


@dataclass(frozen=True)
class View:
    """Additions to a result's table and figures.

    figures: by kind, as "module.function" under `analysis.figures`, so that a table need not
        import matplotlib. Each takes the result and the values chosen with `where`.
    default: the kind to draw unless another is asked for, or None for the usual means.
    table: what to print below the usual table.
    """

    figures: Mapping[str, str]
    default: Callable[[Stored], str | None] = lambda result: None
    table: Callable[[Stored], Section] | None = None

    def draw(self, kind: str, result: Stored, where: dict[str, Any]) -> "Figure":
        module, _, name = self.figures[kind].partition(".")
        function = getattr(import_module(f"cogsweep.analysis.figures.{module}"), name)
        figure: Figure = function(result, where)
        return figure


def _by_features(result: Stored) -> str | None:
    kinds = {1: "curves", 2: "territory"}
    features = len(result.manifest.spec["inputs"]["features"])
    return kinds.get(features) if result.manifest.points <= _MOST_POINTS else None


def _geometry(result: Stored) -> Section:
    from cogsweep.analysis import geometry  # SciPy's optimisers are slow to import

    return geometry.printed(result)


_CHOICE = View({x: f"choice.{x}" for x in ("curves", "territory", "surfaces")}, _by_features)
_VIEWS = {
    **dict.fromkeys(("gcm", "logistic", "scm"), _CHOICE),
    "slp": replace(_CHOICE, table=_geometry),
    **dict.fromkeys(("stroop", "stroop_static"), View({"network": "stroop.network"})),
}


def view_of(result: Stored) -> View:
    return _VIEWS.get(result.manifest.spec["model"], View({}))
