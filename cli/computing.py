"""The commands that compute results, and those that help to write a spec."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cogsweep.cli.options import (
    Changes,
    Jobs,
    Out,
    Overwrite,
    Scheduler,
    Spec,
    exits,
)


@exits()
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


@exits()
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


@exits()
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


@exits()
def reproduce(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Default: every paper.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/reproduce/NAME.")] = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Reproduce a paper: its runs, tables, verdicts, figures and report."""
    from cogsweep import analysis
    from cogsweep.analysis.reproduction import DEFAULT_FOLDER, write_index

    done = {}
    for paper in [name] if name else analysis.reproduction_names():
        folder = out / paper if out and not name else out
        done[paper] = analysis.reproduce(paper, folder, jobs=jobs, overwrite=overwrite)
        typer.echo(done[paper].text + "\n")
    if not name:
        typer.echo(f"All of the papers: {write_index(done, out or DEFAULT_FOLDER, overwrite)}")


@exits()
def models(name: Annotated[str | None, Argument(metavar="[NAME]")] = None) -> None:
    """List the models, or describe one."""
    from cogsweep import analysis

    typer.echo(analysis.describe_model(name))


@exits()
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
