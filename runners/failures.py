"""Keeps one point's error from stopping the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from cogsweep.runners.chunks import Chunk
from cogsweep.runners.codes import natural
from cogsweep.runners.own_code import place_of
from cogsweep.simcore.errors import IncompleteError, UserError
from cogsweep.simcore.outputs import DeclarationError
from cogsweep.simcore.wording import counted

Done = TypeVar("Done")

# Past this many, the model itself is at fault, and finding every point would take too long.
MOST_FAILURES = 10_000
_MOST_LISTED = 10


class ModelError(Exception):
    """Anything raised while computing, as opposed to writing."""


@dataclass(frozen=True)
class Failure:
    chunk: Chunk
    cause: str


@contextmanager
def blamed_on_the_model() -> Iterator[None]:
    try:
        yield
    except DeclarationError:
        raise
    except Exception as error:
        raise ModelError(str(error) if isinstance(error, UserError) else place_of(error)) from error


def attempt(work: Callable[[Chunk], Done], chunk: Chunk) -> list[Done | Failure]:
    """Do a chunk. If the model raises, halve it until the points at fault stand alone."""

    def halving(piece: Chunk) -> Iterator[Done | Failure]:
        try:
            yield work(piece)
            return
        except ModelError as error:
            cause = str(error)
        middle = len(piece.places) // 2
        if not middle:
            yield Failure(piece, cause)
            return
        for places in (piece.places[:middle], piece.places[middle:]):
            yield from halving(piece._replace(places=places))

    return list(islice(halving(chunk), 8 * MOST_FAILURES))


def successes(
    outcomes: Iterable[list[Done | Failure]], name: Callable[[Chunk], str], noun: str
) -> Iterator[Done]:
    """Yields what was done, and then raises `IncompleteError` if anything was not."""
    causes: dict[str, str] = {}
    for some in outcomes:
        for outcome in some:
            if isinstance(outcome, Failure):
                causes.setdefault(name(outcome.chunk), outcome.cause)
            else:
                yield outcome
        if len(causes) >= MOST_FAILURES:
            break
    if causes:
        raise IncompleteError(_listed(causes, noun))


def _listed(causes: dict[str, str], noun: str) -> str:
    rest = "the rest are done"
    if len(causes) >= MOST_FAILURES:
        rest = "so many that the work was stopped"
    lines, last = [f"{counted(len(causes), noun)} failed; {rest}:"], None
    for name in sorted(causes, key=natural)[:_MOST_LISTED]:
        lines.append(f"  {name}: {'the same' if causes[name] == last else causes[name]}")
        last = causes[name]
    if len(causes) > _MOST_LISTED:
        lines.append(f"  and {len(causes) - _MOST_LISTED:,} more")
    lines.append(
        "The same command tries only what is missing. After changing the spec or the model, add "
        "--overwrite."
    )
    return "\n".join(lines)
