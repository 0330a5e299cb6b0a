"""The words that the model knows, and their frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsweep.simcore.arrays import Array, Floats
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.models.ia.font import Font, normalise
from cogsweep.simcore.table import Table

_MOST_LETTERS = 64


@dataclass(frozen=True)
class Lexicon:
    """`font` ends with the blank if the words differ in length."""

    words: list[str]
    scaled_frequency: Floats
    font: Font
    notes: tuple[str, ...] = ()

    @cached_property
    def slots(self) -> int:
        return max(map(len, self.words))

    @cached_property
    def is_mixed(self) -> bool:
        return min(map(len, self.words)) < self.slots

    @cached_property
    def spelling(self) -> Array:
        """(words, slots): each letter's place in the font."""
        text = "".join(word.ljust(self.slots) for word in self.words)
        numbers = text.translate({ord(letter): code for letter, code in self.font.codes.items()})
        return np.frombuffer(numbers.encode("utf-16-le"), "<u2").reshape(-1, self.slots).copy()


def read_lexicon(table: Table, font: Font, lengths: Sequence[int], most: int) -> Lexicon:
    """Keep the words of these lengths, and of those the `most` commonest; empty or 0 keeps all."""
    notes, is_scaled = [], "scaled_frequency" in table
    if is_scaled and "frequency" in table:
        raise UserError(f"{table.source} has both frequency and scaled_frequency; keep one")
    if not is_scaled and "frequency" not in table and len(table.columns) > 1:
        notes.append(
            f"{table.source} has no frequency column, so all words rest at the same level. "
            'To use one of its columns: lexicon = { file = "...", frequency = "its name" }'
        )
    frequencies, left_out = _tally(table, font)
    if left_out:
        some = ", ".join(map(repr, left_out[:3]))
        notes.append(
            f"{table.source}: rows left out for having no word, or a character that the font "
            f"lacks: {len(left_out):,}, such as {some}."
        )
    if "frequency" in table and len(frequencies) > 100 and max(frequencies.values()) < 10:
        notes.append(
            f"{table.source}: frequency stays below 10. If it is a logarithm, give the counts."
        )
    if not frequencies:
        raise UserError(f"{table.source} has no words{' in this font' if left_out else ''}")
    words = [word for word in frequencies if not lengths or len(word) in lengths]
    if not words:
        raise UserError(f"{table.source} has no words with word_length = {list(lengths)}")
    if most:
        commonest = set(sorted(words, key=lambda word: -frequencies[word])[:most])
        words = [word for word in words if word in commonest]
    if len(longest := max(words, key=len)) > _MOST_LETTERS:
        raise UserError(f"{table.source}: {longest[:20]}... is over {_MOST_LETTERS} letters long")

    values = np.array([frequencies[word] for word in words])
    font = font.with_blank() if min(map(len, words)) < len(longest) else font
    return Lexicon(words, values if is_scaled else _scale(values), font, tuple(notes))


def _tally(table: Table, font: Font) -> tuple[dict[str, float], list[str]]:
    """Each word's frequency, and the entries that the font cannot spell."""
    column = next((name for name in ("scaled_frequency", "frequency") if name in table), "")
    values = table.numbers(column).tolist() if column else [0.0] * len(table)
    low, high, allowed = (0, np.inf, "0 or more") if column == "frequency" else (-1, 0, "-1 to 0")
    frequencies: dict[str, float] = {}
    left_out, letters = [], set(font.letters)
    for index, (entry, value) in enumerate(zip(table.text("word"), values, strict=True)):
        word = normalise(entry)
        if not word or not letters.issuperset(word):
            left_out.append(entry)
        elif not low <= value <= high:
            cell = table.text(column)[index]
            raise table.error(index, f"the {column} of {entry!r} must be {allowed}, not {cell!r}")
        elif column == "frequency":
            frequencies[word] = frequencies.get(word, 0) + value
        elif frequencies.setdefault(word, value) != value:
            raise table.error(index, f"{entry!r} comes twice, and scaled frequencies cannot add")
    return frequencies, left_out


def _scale(frequency: Floats) -> Floats:
    """ln(frequency), from -1 for the rarest word to 0 for the commonest. 0 counts as the rarest."""
    logs = np.log(frequency[frequency > 0])
    if not len(logs):
        return np.zeros(len(frequency))
    scaled = np.full(len(frequency), -1.0)
    scaled[frequency > 0] = (logs - logs.max()) / (np.ptp(logs) or 1)
    return scaled
