"""The `cogsweep` command. Libraries are imported inside each command, so that help is instant."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

from cogsweep.cli import computing, reading

app = typer.Typer(
    help="Fast, exact parameter sweeps and fits of classic cognitive models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(computing.run, computing.fit, computing.recover),
    *(reading.table, reading.figure, reading.orderings, reading.sensitivity, reading.power),
    *(reading.report, computing.reproduce, computing.models, computing.new),
):
    app.command()(command)


def _say_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"cogsweep {version('cogsweep')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_say_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


logger = logging.getLogger("cogsweep")


class _StandardError(logging.Handler):
    """Looks the stream up for each note, as a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def main() -> None:
    # Loading the libraries makes many objects and no garbage. Looking for some, then and at exit,
    # would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # on Windows, a pipe could not hold every label
    logger.addHandler(_StandardError())
    logger.setLevel(logging.INFO)
    app()
