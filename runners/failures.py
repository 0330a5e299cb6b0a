"""Keeps one point's error from stopping the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TypeVar

from cogsweep.runners.chunks import Chunk
from cogsweep.runners.own_code import place_of
from cogsweep.simcore.errors import IncompleteError, UserError
from cogsweep.simcore.outputs import DeclarationError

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
        count, names = (
            len(causes),
            sorted(causes, key=lambda text: (len(text.split(" (")[0]), text)),
        )
        told = ["", *map(causes.__getitem__, names[:_MOST_LISTED])]
        lines = [
            f"  {text}: {'the same' if cause == before else cause}"
            for text, (before, cause) in zip(names, pairwise(told), strict=False)
        ]
        lines += [f"  and {count - _MOST_LISTED:,} more"] * (count > _MOST_LISTED)
        rest = (
            "so many that the work was stopped" if count >= MOST_FAILURES else "the rest are done"
        )
        raise IncompleteError(
            "\n".join(
                [
                    f"{count:,} {noun}{'s' * (count > 1)} failed; {rest}:",
                    *lines,
                    "The same command tries only what is missing. After changing the spec or the "
                    "model, add --overwrite.",
                ]
            )
        )
