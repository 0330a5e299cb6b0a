"""Reproduces a paper: runs its specs, prints their tables and verdicts, and saves its figures."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from cogsweep.analysis import reproductions
from cogsweep.analysis.result import Result, load_run
from cogsweep.runners.examples import example_path
from cogsweep.runners.sweep import check_run, run
from cogsweep.simcore.errors import UserError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Results = Mapping[str, Result]


@dataclass(frozen=True)
class Paper:
    """A reproduction. Each module in `reproductions` declares one, as `PAPER`.

    `specs` are bundled examples. Each section, by its heading, and each figure, by its file's name,
    is a function of their results.
    """

    title: str
    specs: tuple[str, ...]
    sections: Mapping[str, Callable[[Results], str]]
    figures: Mapping[str, Callable[[Results], "Figure"]]


@dataclass(frozen=True)
class Reproduced:
    path: Path
    text: str
    results: Results
    figures: Mapping[str, "Figure"]


def table_of(spec: str, measure: str | None = None) -> Callable[[Results], str]:
    """The section that shows one spec's table and verdicts."""
    return lambda results: results[spec].format("text", measure)


def checked(*effects: tuple[str, bool]) -> str:
    """A section of statements, each marked by whether the numbers bear it out."""
    return "\n".join(
        textwrap.fill(
            statement,
            96,
            initial_indent="holds  " if holds else "FAILS  ",
            subsequent_indent=" " * 7,
        )
        for statement, holds in effects
    )


def reproduction_names() -> list[str]:
    return sorted(module.name for module in iter_modules(reproductions.__path__))


def reproduce(
    name: str, out: str | Path | None = None, *, jobs: int | None = None, overwrite: bool = False
) -> Reproduced:
    """Write a result folder for each of a paper's specs, and `figures/`, under `out`.

    `out` defaults to `runs/reproduce/<name>`.
    """
    if name not in reproduction_names():
        raise unknown("reproduction", name, reproduction_names())
    paper: Paper = import_module(f"{reproductions.__name__}.{name}").PAPER
    path = Path("runs", "reproduce", name) if out is None else Path(out).expanduser()
    pictures = {figure: path / "figures" / f"{figure}.png" for figure in paper.figures}
    _check_destination(path, paper, list(pictures.values()), overwrite)

    results = {
        spec: load_run(run(example_path(spec), path / spec, jobs=jobs, overwrite=overwrite))
        for spec in paper.specs
    }
    figures = {figure: draw(results) for figure, draw in paper.figures.items()}
    (path / "figures").mkdir(exist_ok=True)
    for figure, picture in pictures.items():
        figures[figure].savefig(picture)
    sections = [f"## {heading}\n\n{write(results)}" for heading, write in paper.sections.items()]
    listing = "\n".join(map(str, pictures.values()))
    text = "\n\n".join([f"# {paper.title}", *sections, f"## Figures\n\n{listing}"])
    return Reproduced(path, text, results, figures)


def _check_destination(path: Path, paper: Paper, pictures: list[Path], overwrite: bool) -> None:
    """Refuse before anything is written. Pictures are replaced only beside this paper's results."""
    resumed = [check_run(example_path(spec), path / spec, overwrite) for spec in paper.specs]
    for picture in pictures:
        if picture.exists() and not any(resumed):
            raise UserError(f"{path} holds something else ({picture}); choose another --out")
