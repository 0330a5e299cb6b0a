"""The display language: `####:30 ROAD:6 >READ` is a mask, a prime and a target."""

import re
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.models.ia.font import BLANK, Font, normalise

MOST_CYCLES = 100_000
_FAINT = 0.2
_GLYPH = re.compile(r"\[[^\]]*\]|\{[^}]*\}|.")


class Field(NamedTuple):
    """What is shown, slot by slot, and for how long. `cycles` is None for `exposure`."""

    glyphs: list[str]
    cycles: int | None
    is_target: bool


def parse_display(display: str) -> list[Field]:
    fields = []
    for text in normalise(display).split():
        shown, colon, cycles = text.removeprefix(">").partition(":")
        if not shown or (colon and not re.fullmatch("[0-9]{1,6}", cycles)):
            raise UserError(f"{text!r} should be letters and whole cycles, such as READ:15")
        fields.append(Field(_GLYPH.findall(shown), int(cycles) if colon else None, text[0] == ">"))
    if sum(field.is_target for field in fields) > 1:
        raise UserError("only one field can be marked as the target with >")
    return fields


def feature_inputs(glyph: str, font: Font) -> Floats:
    """(2, features): the input that says each feature is present, and that it is absent."""
    count = font.features.shape[1]
    if glyph in ("_", "."):
        return np.array([[0.0], [_FAINT if glyph == "." else 0.0]]).repeat(count, axis=1)
    if len(glyph) > 1 and glyph[0] == "{":
        if not re.fullmatch(rf"\{{[01?]{{{count}}}\}}", glyph):
            raise UserError(f"{glyph} should hold {count} features, each 1, 0 or ?")
        return np.array([[bit == value for bit in glyph[1:-1]] for value in "10"], dtype=float)
    if glyph in ("[", "]", "{", "}", "[]"):
        raise UserError(
            f"{glyph!r} should enclose letters, as in [NT], or features, as in {{1?0...}}"
        )
    if glyph in ("#", BLANK):
        rows = np.array([font.mask if glyph == "#" else np.zeros(count)])
    else:
        rows = font.features[[font.code(letter) for letter in glyph.strip("[]")]]
    return np.array([rows.min(axis=0), 1 - rows.max(axis=0)])
