"""Turns a table of trials into the arrays that the kernel reads."""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Flags, Floats, Ints
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.models.ia.display import Field, feature_inputs, parse_display
from cogsweep.simcore.models.ia.font import BLANK, normalise
from cogsweep.simcore.models.ia.lexicon import Lexicon
from cogsweep.simcore.table import Table

EXPOSURE = -1
NO_CHOICE = -1
NONWORD, UNCLEAR = -1, -2
_SWITCH = dict.fromkeys(("", "on", "true", "yes", "1"), True)
_SWITCH |= dict.fromkeys(("off", "false", "no", "0"), False)


class Trials(NamedTuple):
    """Trial t shows the fields from `first_field[t]` up to `first_field[t + 1]`."""

    first_field: Ints
    target_field: Ints
    choice: Ints  # (trials, 3): the slot, the target and the foil; or NO_CHOICE
    has_words: Flags
    spelled: Ints  # the word that the target field spells; or NONWORD, or UNCLEAR
    cycles: Ints  # of each field; or EXPOSURE
    glyphs: Ints  # (fields, slots): rows of `inputs`
    inputs: Floats  # (glyphs, present or absent, features)
    order: Ints  # the trials, with those of like length and like displays side by side

    def durations(self, exposure: int) -> Ints:
        """The cycles in each trial."""
        cycles = np.where(self.cycles == EXPOSURE, exposure, self.cycles)
        return np.add.reduceat(cycles, self.first_field[:-1])

    def longest(self, exposures: Ints) -> Ints:
        """The cycles in the longest trial, at each exposure."""
        distinct, which = np.unique(exposures, return_inverse=True)
        return np.array([self.durations(exposure).max() for exposure in distinct])[which]


def shown_rows(table: Table) -> tuple[Table, list[str], tuple[str, ...]]:
    """The rows that have a display, their labels, and a note of any others."""
    is_shown = ~table.cells("display").is_empty()
    if not is_shown.any():
        raise UserError(f"{table.source} has no rows with a display")
    empty = table.rows[~is_shown]
    notes = [
        f"{table.source}: rows left out for having no display: {len(empty):,}, from row {first}."
        for first in empty[:1]
    ]
    numbers = [label or str(index + 1) for index, label in enumerate(table.text("trial"))]
    shown = table.with_column("trial", numbers).take(is_shown)
    return shown, shown.labels("trial"), tuple(notes)


def read_trials(table: Table, lexicon: Lexicon) -> Trials:
    numbers: dict[str, int] = {}
    inputs = []

    def parse(display: str) -> list[Field]:
        fields = parse_display(display)
        for field in fields:
            for glyph in (*field.glyphs, BLANK):
                if glyph not in numbers:
                    inputs.append(feature_inputs(glyph, lexicon.font))
                    numbers[glyph] = len(numbers)
            _check_length(field, lexicon)
        return fields

    displays = table.each("display", parse)
    fields = [field for display in displays for field in display]
    first = np.cumsum([0, *map(len, displays)])
    targets = [next((i for i, f in enumerate(shown) if f.is_target), 0) for shown in displays]
    padding = [numbers[BLANK]] * lexicon.slots
    glyphs = np.array([[numbers[g] for g in f.glyphs] + padding[len(f.glyphs) :] for f in fields])
    cycles = np.array([EXPOSURE if field.cycles is None else field.cycles for field in fields])
    return Trials(
        first_field=first,
        target_field=first[:-1] + targets,
        choice=_read_choices(table, displays, lexicon),
        spelled=_spelled([shown[i] for shown, i in zip(displays, targets, strict=True)], lexicon),
        has_words=np.array(table.each("word_level", _switch)),
        cycles=cycles,
        glyphs=glyphs,
        inputs=np.array(inputs),
        order=np.lexsort(
            (*glyphs[first[:-1] + targets].T[::-1], np.add.reduceat(cycles, first[:-1]))
        ),
    )


def _spelled(fields: list[Field], lexicon: Lexicon) -> Ints:
    numbers, letters = {word: n for n, word in enumerate(lexicon.words)}, set(lexicon.font.letters)
    return np.array(
        [
            numbers.get("".join(f.glyphs), NONWORD) if letters.issuperset(f.glyphs) else UNCLEAR
            for f in fields
        ]
    )


def _check_length(field: Field, lexicon: Lexicon) -> None:
    length = len(field.glyphs)
    if length > lexicon.slots or (length < lexicon.slots and not lexicon.is_mixed):
        raise UserError(
            f"{''.join(field.glyphs).upper()} has {length} positions, and the lexicon's words "
            f"have {'at most ' if lexicon.is_mixed else ''}{lexicon.slots} letters"
        )


def _read_choices(table: Table, displays: list[list[Field]], lexicon: Lexicon) -> Ints:
    def letter(cell: str) -> int:
        is_missing = cell.casefold() in ("", "na", "none")
        return NO_CHOICE if is_missing else lexicon.font.code(normalise(cell))

    positions = table.numbers("position").tolist()
    rows = zip(positions, table.each("target", letter), table.each("foil", letter), strict=True)
    choices = np.full((len(table), 3), NO_CHOICE)
    for index, (position, target, foil) in enumerate(rows):
        given = [not np.isnan(position), target != NO_CHOICE, foil != NO_CHOICE]
        if not any(given):
            continue
        if not all(given):
            raise table.error(index, "a forced choice needs a position, a target and a foil")
        last = max(len(field.glyphs) for field in displays[index])
        if position not in range(1, last + 1):
            raise table.error(index, f"position must be from 1 to {last}, not {position:g}")
        if target == foil:
            raise table.error(index, "the target and the foil are the same letter")
        choices[index] = position - 1, target, foil
    return choices


def _switch(cell: str) -> bool:
    if cell.casefold() not in _SWITCH:
        raise UserError(f"word_level must be on or off, not {cell!r}")
    return _SWITCH[cell.casefold()]
