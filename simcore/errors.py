"""Mistakes that the user can mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from cogsweep.simcore.wording import first_few

_MOST_LISTED = 24


class UserError(ValueError):
    """A mistake in a spec, an input or a request. The message says where, and how to mend it."""


class EmptyTableError(UserError):
    """A file has neither a header nor rows."""


class MissingColumnError(UserError):
    """A table lacks a column that was asked for."""


class IncompleteError(RuntimeError):
    """Some points or fits raised an error. The others are finished, and are kept."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that does not exist, offering the nearest one that does."""
    by_folded = {option.casefold(): option for option in known}
    problem = f"unknown {kind} {name!r}"
    if close := get_close_matches(str(name).casefold(), by_folded, n=1):
        return UserError(f"{problem}; did you mean {by_folded[close[0]]!r}?")
    if not by_folded:
        return UserError(f"{problem}; there are none to choose from")
    return UserError(f"{problem}; choose from {first_few(by_folded.values(), _MOST_LISTED)}")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where a mistake was made, for code that knows only what it was."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
