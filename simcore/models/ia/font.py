r"""Letters as sets of features. The default is the font of Rumelhart & Siple (1974):

 ----2----
|\   |   /|
1 10 7 11 3
|  \ | /  |
 -6-   -8-
|  / | \  |
0 13 9 12 4
|/   |   \|
 ----5----
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.table import Table

BLANK = " "
SEGMENTS = 14
_MOST_LETTERS, _MOST_FEATURES = 1000, 256
_RESERVED = "#_.[]{}:>?"
_SEGMENTS_OF = {
    "a": (0, 1, 2, 3, 4, 6, 8),
    "b": (2, 3, 4, 5, 7, 8, 9),
    "c": (0, 1, 2, 5),
    "d": (2, 3, 4, 5, 7, 9),
    "e": (0, 1, 2, 5, 6),
    "f": (0, 1, 2, 6),
    "g": (0, 1, 2, 4, 5, 8),
    "h": (0, 1, 3, 4, 6, 8),
    "i": (2, 5, 7, 9),
    "j": (0, 3, 4, 5),
    "k": (0, 1, 6, 11, 12),
    "l": (0, 1, 5),
    "m": (0, 1, 3, 4, 10, 11),
    "n": (0, 1, 3, 4, 10, 12),
    "o": (0, 1, 2, 3, 4, 5),
    "p": (0, 1, 2, 3, 6, 8),
    "q": (0, 1, 2, 3, 4, 5, 12),
    "r": (0, 1, 2, 3, 6, 8, 12),
    "s": (1, 2, 4, 5, 6, 8),
    "t": (2, 7, 9),
    "u": (0, 1, 3, 4, 5),
    "v": (0, 1, 11, 13),
    "w": (0, 1, 3, 4, 12, 13),
    "x": (10, 11, 12, 13),
    "y": (9, 10, 11),
    "z": (2, 5, 11, 13),
}


def normalise(text: str) -> str:
    """Letter case is ignored, and so is whether an accent is typed with its letter or after it."""
    return unicodedata.normalize("NFC", text.lower())


@dataclass(frozen=True)
class Font:
    """`features` is (letters, features), of 0s and 1s."""

    letters: str
    features: Floats

    @cached_property
    def codes(self) -> dict[str, int]:
        return {letter: code for code, letter in enumerate(self.letters)}

    def code(self, letter: str) -> int:
        if letter not in self.codes:
            raise UserError(f"the font has no letter {letter!r}")
        return self.codes[letter]

    def with_blank(self) -> "Font":
        return Font(self.letters + BLANK, np.pad(self.features, ((0, 1), (0, 0))))

    @property
    def mask(self) -> Floats:
        """O and X overlaid. A font without them borrows the default's, or else has all features."""
        if "o" in self.codes and "x" in self.codes:
            return np.asarray(self.features[[self.code("o"), self.code("x")]].max(axis=0))
        count = self.features.shape[1]
        return DEFAULT_FONT.mask if count == SEGMENTS else np.ones(count)


DEFAULT_FONT = Font(
    "".join(_SEGMENTS_OF),
    np.array([np.bincount(lit, minlength=SEGMENTS) for lit in _SEGMENTS_OF.values()], float),
)


def read_font(table: Table | None) -> Font:
    if table is None:
        return DEFAULT_FONT
    if not 2 <= len(table) <= _MOST_LETTERS:
        raise UserError(f"{table.source} must have from 2 to {_MOST_LETTERS:,} letters")
    letters, rows = [normalise(letter) for letter in table.text("letter")], table.text("bits")
    count = max(map(len, rows))
    for index, (letter, bits) in enumerate(zip(letters, rows, strict=True)):
        if len(letter) != 1 or letter in _RESERVED:
            raise table.error(index, f"a letter is one character, and none of {_RESERVED}")
        if letter in letters[:index]:
            raise table.error(index, f"{letter!r} comes twice; letter case is ignored")
        if not re.fullmatch(f"[01]{{1,{_MOST_FEATURES}}}", bits) or len(bits) != count:
            raise table.error(
                index,
                f"bits must be 0s and 1s, as many for every letter, not {bits!r}; "
                "a spreadsheet drops leading 0s unless the column is formatted as text",
            )
    return Font("".join(letters), np.array([list(bits) for bits in rows], dtype=float))
