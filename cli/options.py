"""What the commands share: their options, and how they end."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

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


@contextmanager
def exits() -> Iterator[None]:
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
