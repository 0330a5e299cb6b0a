"""What the user sees on standard error while a run goes."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 30

logger = logging.getLogger(__name__)


@contextmanager
def progress(name: str, total: int, done: int, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work finished."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    live = shown and (console.is_terminal or console.is_jupyter)
    bar = Progress(*columns, console=console, transient=True, disable=not live)
    task = bar.add_task(name, total=total, completed=done)
    last_line = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal last_line
        bar.advance(task, amount)
        # A cluster job's log cannot show a bar.
        if shown and not live and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            state, last_line = bar.tasks[0], time.monotonic()
            left = timedelta(seconds=state.time_remaining or 0)
            console.out(f"{name}: {state.percentage:.0f}%, {left} left", highlight=False)

    with bar:
        yield advance


def compile_notice() -> AbstractContextManager[None]:
    notice: AbstractContextManager[None] = event.install_listener("numba:compile", _CompileNotice())
    return notice


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            logger.info("Compiling kernels; later runs will start at once.")

    def on_end(self, _: object) -> None:
        pass
