"""The `cogsweep` command. Libraries are imported inside each command, so that help is instant."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsweep.analysis import Result
    from cogsweep.analysis.formats import Section

app = typer.Typer(
    help="Fast, exact parameter sweeps and fits of classic cognitive models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
logger = logging.getLogger("cogsweep")

Spec = Annotated[str, Argument(metavar="SPEC", help="A TOML file, or an example's name.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Default: runs/<spec name>.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a value of the spec.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://host:8786.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="A result folder.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Workers. Default: every core.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the results already there.")]
Measure = Annotated[str | None, Option(metavar="M", help="A measure in place of the usual.")]


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"


Where = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Only this value, or a list: 'r=[1, 2]'.")
]
Drawing = Annotated[
    Path | None, Option("--figure", metavar="FILE", help="Also draw it, as .png, .pdf or .svg.")
]
Replace = Annotated[bool, Option("--overwrite", help="Replace the file.")]
Formats = Annotated[Format, Option(case_sensitive=False)]


def _refuse(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise typer.BadParameter(f"the folder holds {kind}, which takes no --{name}")


@contextmanager
def _exits() -> Iterator[None]:
    """Exit with 2 for a mistake, 1 for failed points and 130 for Ctrl-C, with no traceback."""
    try:
        from cogsweep.simcore.errors import IncompleteError, UserError

        try:
            yield
        except BrokenPipeError:
            raise  # Typer ends quietly
        except (UserError, OSError) as error:
            logger.error(f"Error: {error}")
            raise typer.Exit(2) from None
        except IncompleteError as error:
            logger.error(f"Error: {error}")
            raise typer.Exit(1) from None
    except KeyboardInterrupt:
        logger.error("Stopped. Finished work is kept: the same command resumes it.")
        sys.stdout.flush()
        os._exit(130)  # a normal exit can abort while workers are inside compiled code


@app.command()
@_exits()
def run(
    spec: Spec,
    out: Out = None,
    jobs: Jobs = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only estimate its points, rows, disk and time.")
    ] = False,
) -> None:
    """Run a sweep, or resume or grow it, and show the start of its table."""
    from cogsweep import analysis, runners
    from cogsweep.runners.spec import parse_changes

    options: dict[str, Any] = {"jobs": jobs, "set": parse_changes(changes or [])}
    if dry_run:
        forecast = runners.dry_run(spec, out, overwrite=overwrite, **options)
        typer.echo(forecast)
        forecast.check_disk()
        return
    path = runners.run(spec, out, overwrite=overwrite, scheduler=scheduler, **options)
    typer.echo(analysis.load(path).preview())


@app.command()
@_exits()
def fit(
    spec: Spec,
    out: Out = None,
    jobs: Jobs = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Fit models to people's data, or resume that, and compare them."""
    from cogsweep import analysis, runners
    from cogsweep.runners.spec import parse_changes

    changed = parse_changes(changes or [])
    path = runners.fit(spec, out, jobs=jobs, set=changed, overwrite=overwrite, scheduler=scheduler)
    typer.echo(analysis.load(path).preview())


@app.command()
@_exits()
def recover(
    spec: Spec,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: runs/<spec name>_recovery.")
    ] = None,
    replicates: Annotated[
        int | None, Option(metavar="N", help="Data sets for each group and candidate.")
    ] = None,
    jobs: Jobs = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Simulate from each candidate of a fit spec and refit all: can your design tell them apart?"""
    from cogsweep import analysis, runners
    from cogsweep.runners.spec import parse_changes

    options: dict[str, Any] = {"jobs": jobs, "set": parse_changes(changes or [])}
    path = runners.recover(
        spec, out, replicates=replicates, overwrite=overwrite, scheduler=scheduler, **options
    )
    typer.echo(analysis.load(path).preview())


@app.command()
@_exits()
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


@app.command()
@_exits()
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
        drawn = result.figure(kind, **chosen)
    else:
        drawn = result.figure(measure, kind=kind, against=against, table=table, **chosen)
    save(drawn, out, overwrite)
    typer.echo(out)


@app.command()
@_exits()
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
    claims = [regions.claims_section] if result.manifest.spec["claims"] and not chosen else []
    _answer(format, found.points, lambda: found.sections() + [f(result) for f in claims])
    _draw(found.figure, figure, overwrite)


@app.command()
@_exits()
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


@app.command()
@_exits()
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
    _answer(format, found.curves, found.sections)
    _draw(found.figure, figure, overwrite)


@app.command()
@_exits()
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


@app.command()
@_exits()
def reproduce(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Default: every paper.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/reproduce/NAME.")] = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Reproduce a paper: its runs, tables, verdicts, figures and report."""
    from cogsweep import analysis
    from cogsweep.analysis.reproduce import DEFAULT_FOLDER, write_index

    done = {}
    for paper in [name] if name else analysis.reproduction_names():
        folder = out / paper if out and not name else out
        done[paper] = analysis.reproduce(paper, folder, jobs=jobs, overwrite=overwrite)
        typer.echo(done[paper].text + "\n")
    if not name:
        typer.echo(f"All of the papers: {write_index(done, out or DEFAULT_FOLDER, overwrite)}")


@app.command()
@_exits()
def models(name: Annotated[str | None, Argument(metavar="[NAME]")] = None) -> None:
    """List the models, or describe one."""
    from cogsweep import analysis

    typer.echo(analysis.describe_model(name))


@app.command()
@_exits()
def new(
    example: Annotated[str | None, Argument(metavar="[EXAMPLE]")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to put the files.")] = Path(),
) -> None:
    """Copy an example's commented spec and its inputs, to edit; or list the examples."""
    from cogsweep import analysis, runners

    if example is None:
        typer.echo(analysis.describe_examples())
    else:
        typer.echo("\n".join(map(str, runners.new(example, out))))


class _StandardError(logging.Handler):
    """Looks the stream up for each note, as a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def main() -> None:
    # Loading the libraries makes many objects and no garbage. Looking for some, then and at exit,
    # would take a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    logger.addHandler(_StandardError())
    logger.setLevel(logging.INFO)
    app()
