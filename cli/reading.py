"""The commands that read a result folder."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from cogsweep.cli.options import (
    Drawing,
    Folder,
    Format,
    Formats,
    Measure,
    Replace,
    Where,
    exits,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsweep.analysis import Result
    from cogsweep.analysis.formats import Section


def _refuse(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise typer.BadParameter(f"the folder holds {kind}, which takes no --{name}")


@exits()
def table(
    folder: Folder,
    format: Formats = Format.TEXT,
    measure: Measure = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="For a fit: one table, such as `estimates`.")
    ] = None,
) -> None:
    """Print a run's means, intervals and verdicts, or a fit's comparison and estimates."""
    from cogsweep import analysis

    result = analysis.load(folder)
    if not isinstance(result, analysis.Result):
        _refuse("a fit", measure=measure)
        typer.echo(result.format(format, table))
    else:
        _refuse("a run", table=table)
        for piece in result.pieces(format, measure):
            typer.echo(piece)


@exits()
def figure(
    folder: Folder,
    out: Annotated[Path, Option(metavar="FILE", help="A new .png, .pdf or .svg file.")],
    measure: Measure = None,
    where: Where = None,
    kind: Annotated[
        str | None, Option(metavar="NAME", help="Another of the figures that suit it.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw each trial against this column.")
    ] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="Draw a recorded table.")] = None,
    overwrite: Replace = False,
) -> None:
    """Draw a run as bars, lines or heat maps, or a fit beside its data."""
    from cogsweep import analysis
    from cogsweep.analysis.figures.style import save
    from cogsweep.runners.spec import parse_changes

    result, chosen = analysis.load(folder), parse_changes(where or [], "--where")
    if not isinstance(result, analysis.Result):
        _refuse("a fit", measure=measure, against=against, table=table)
        drawn = result.draw(kind, chosen)
    else:
        drawn = result.draw(measure, kind, against, table, chosen)
    save(drawn, out, overwrite)
    typer.echo(out)


@exits()
def orderings(
    folder: Folder,
    measure: Measure = None,
    tolerance: Annotated[float, Option(metavar="T", help="Differences this small are ties.")] = 0,
    where: Where = None,
    format: Formats = Format.TEXT,
    figure: Drawing = None,
    overwrite: Replace = False,
) -> None:
    """Order the conditions at each point, and say how much of the space each order takes."""
    from cogsweep.analysis import orderings, regions

    result, chosen = _open_run(folder, where)
    found = orderings.orderings(result, measure, tolerance, chosen)

    def sections() -> list["Section"]:
        points = found.points["point"].to_numpy()
        has_claims = result.manifest.spec["claims"] and len(points) > 1
        return found.sections() + ([regions.claims_section(result, points)] if has_claims else [])

    _answer(format, found.points, sections)
    _draw(found.figure, figure, overwrite)


@exits()
def sensitivity(
    folder: Folder,
    measure: Measure = None,
    where: Where = None,
    format: Formats = Format.TEXT,
    figure: Drawing = None,
    overwrite: Replace = False,
) -> None:
    """For a Saltelli run: how much of the variance each parameter accounts for."""
    from cogsweep.analysis import sensitivity

    result, chosen = _open_run(folder, where)
    found = sensitivity.indices(result, measure, chosen)
    _answer(format, found, lambda: [sensitivity.section(found)])
    _draw(lambda: sensitivity.figure(result, found), figure, overwrite)


@exits()
def power(
    folder: Folder,
    claim: Annotated[
        str | None, Option(metavar="TEXT", help="A claim, or its name. Default: all of the spec's.")
    ] = None,
    participants: Annotated[
        list[int] | None, Option(metavar="N", help="A size to show; may be repeated.")
    ] = None,
    trials: Annotated[
        list[int] | None, Option(metavar="T", help="In each condition; may be repeated.")
    ] = None,
    alpha: Annotated[float, Option(help="One-sided. 0.025 is the usual two-sided 5%.")] = 0.025,
    where: Where = None,
    format: Formats = Format.TEXT,
    figure: Drawing = None,
    overwrite: Replace = False,
) -> None:
    """The chance that an experiment detects a claim, and the participants needed for 80%."""
    result, chosen = _open_run(folder, where)
    found = result.power(
        claim, participants=participants or (), trials=trials or (), alpha=alpha, where=chosen
    )
    _answer(format, found.table(), found.sections)
    _draw(found.figure, figure, overwrite)


@exits()
def report(folder: Folder, overwrite: Replace = False) -> None:
    """Write DIR/report.html and DIR/figures/, for a run, fit, recovery or reproduction."""
    from cogsweep import analysis

    typer.echo(analysis.report(folder, overwrite=overwrite))


def _open_run(folder: Path, where: list[str] | None) -> tuple["Result", dict[str, Any]]:
    from cogsweep.analysis.result import load_run
    from cogsweep.runners.spec import parse_changes

    return load_run(folder), parse_changes(where or [], "--where")


def _answer(format: Format, table: Any, sections: Callable[[], list["Section"]]) -> None:
    from cogsweep.analysis import formats

    typer.echo(formats.as_csv(table) if format == Format.CSV else formats.write(format, sections()))


def _draw(figure: Callable[[], "Figure"], path: Path | None, overwrite: bool) -> None:
    if path:
        from cogsweep.analysis.figures.style import save

        save(figure(), path, overwrite)
