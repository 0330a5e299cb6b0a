"""What only some models can show. A module here, named after its model, declares a `VIEW`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Printed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class View:
    """Additions to a result's table and figures.

    figures: by kind, as "module.function" under `analysis.figures`, so that a table need not
        import matplotlib. Each takes the result and the values chosen with `where`.
    default: the kind to draw unless another is asked for, or None for the usual means.
    table: columns and notes to print below the usual table.
    """

    figures: Mapping[str, str]
    default: Callable[[Stored], str | None] = lambda result: None
    table: Callable[[Stored], tuple[list[Printed], list[str]]] | None = None

    def draw(self, kind: str, result: Stored, where: dict[str, Any]) -> "Figure":
        module, _, name = self.figures[kind].partition(".")
        function = getattr(import_module(f"cogsweep.analysis.figures.{module}"), name)
        figure: Figure = function(result, where)
        return figure


def view_of(result: Stored) -> View:
    model = result.manifest.spec["model"]
    if model not in (module.name for module in iter_modules(__path__)):
        return View({})
    view: View = import_module(f"{__name__}.{model}").VIEW
    return view
