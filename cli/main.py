"""The `cogsweep` command. Libraries are imported inside each command, so that help is instant."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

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
    if isinstance(result, analysis.Fit):
        _refuse("a fit", measure=measure)
    else:
        _refuse("a run", table=table)
    typer.echo(result.format(format, measure or table))


@app.command()
@_exits()
def figure(
    folder: Folder,
    out: Annotated[Path, Option(metavar="FILE", help="A new .png, .pdf or .svg file.")],
    measure: Measure = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Show only this value, or a list: 'r=[1, 2]'."),
    ] = None,
    kind: Annotated[
        str | None, Option(metavar="NAME", help="Another of the figures that suit it.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw each trial against this column.")
    ] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="Draw a recorded table.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Draw a run as bars, lines or heat maps, or a fit beside its data."""
    from cogsweep import analysis
    from cogsweep.analysis.figures.style import save
    from cogsweep.runners.spec import parse_changes

    result, chosen = analysis.load(folder), parse_changes(where or [], "--where")
    if isinstance(result, analysis.Fit):
        _refuse("a fit", measure=measure, against=against, table=table)
        drawn = result.figure(kind, **chosen)
    else:
        drawn = result.figure(measure, kind=kind, against=against, table=table, **chosen)
    save(drawn, out, overwrite)
    typer.echo(out)


@app.command()
@_exits()
def reproduce(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Default: every paper.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/reproduce/NAME.")] = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Reproduce a paper: its runs, tables, verdicts and figures."""
    from cogsweep import analysis

    for paper in [name] if name else analysis.reproduction_names():
        folder = out / paper if out and not name else out
        typer.echo(analysis.reproduce(paper, folder, jobs=jobs, overwrite=overwrite).text + "\n")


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
