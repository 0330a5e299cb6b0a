"""Reproduces a paper: runs its specs, prints their tables and verdicts, and saves its figures."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING

import numpy as np

from cogsweep.analysis import reproductions
from cogsweep.analysis.reports import page as pages
from cogsweep.analysis.reports import papers
from cogsweep.analysis.result import Result, load_run
from cogsweep.runners.examples import example_path
from cogsweep.runners.manifest import read_manifest
from cogsweep.runners.paths import REPORT
from cogsweep.runners.sweep import check_run, run
from cogsweep.simcore.errors import UserError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_FOLDER = Path("runs", "reproduce")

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
    page: pages.Page


def table_of(spec: str, measure: str | None = None) -> Callable[[Results], str]:
    """The section that shows one spec's table and verdicts."""
    return lambda results: results[spec].format("text", measure)


def checked(*effects: tuple[str, bool | np.bool_]) -> str:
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
    """Write a result folder for each of a paper's specs, `figures/` and `report.html` under `out`.

    `out` defaults to `runs/reproduce/<name>`.
    """
    paper, path = _paper(name), DEFAULT_FOLDER / name if out is None else Path(out).expanduser()
    # Refuse before anything is written.
    resumed = [check_run(example_path(spec), path / spec, overwrite) for spec in paper.specs]
    for picture in pages.figure_files(path, paper.figures):
        if picture.exists() and not any(resumed):
            raise UserError(f"{path} holds something else ({picture}); choose another --out")
    if not overwrite:
        pages.check_targets(path / REPORT, [])
    for spec in paper.specs:
        run(example_path(spec), path / spec, jobs=jobs, overwrite=overwrite)
    return present(name, path, overwrite)


def present(name: str, path: Path, overwrite: bool) -> Reproduced:
    """From a paper's finished runs. The pictures beside them are its own, and are replaced."""
    paper = _paper(name)
    results = {spec: load_run(path / spec) for spec in paper.specs}
    figures = {figure: draw(results) for figure, draw in paper.figures.items()}
    sections = {heading: write(results) for heading, write in paper.sections.items()}
    versions = results[paper.specs[0]].manifest.versions
    page = papers.paper_page(name, paper.title, sections, figures, versions)
    if not overwrite:
        pages.check_targets(path / REPORT, [])
    pages.write_figures(page, path)
    pages.write_page(page, path / REPORT)
    files = [*pages.figure_files(path, figures)[::2], path / REPORT]
    listed = sections | {"Figures and report": "\n".join(map(str, files))}
    text = "\n\n".join([f"# {paper.title}", *(f"## {h}\n\n{x}" for h, x in listed.items())])
    return Reproduced(path, text, results, figures, page)


def write_index(done: Mapping[str, Reproduced], folder: Path, overwrite: bool = False) -> Path:
    """One page that leads to the reproductions in a folder."""
    if not overwrite:
        pages.check_targets(folder / "index.html", [])
    index = papers.index_page({name: each.page for name, each in done.items()})
    pages.write_page(index, folder / "index.html")
    return folder / "index.html"


def paper_in(path: Path) -> str | None:
    """The name of the paper whose reproduction a folder is, if it is one."""
    names = reproduction_names()
    return next((n for n in names if all(read_manifest(path / x) for x in _paper(n).specs)), None)


def _paper(name: str) -> Paper:
    if name not in reproduction_names():
        raise unknown("reproduction", name, reproduction_names())
    paper: Paper = import_module(f"{reproductions.__name__}.{name}").PAPER
    return paper
