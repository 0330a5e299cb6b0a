"""A table's column. Its cells mostly repeat, so each distinct one is held, and worked on, once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array, Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Cells:
    """Cell i is `values[codes[i]]`, and every value is used.

    Numbers from memory stay numbers until their text is wanted, as writing them out is slow.
    """

    codes: Ints
    values: list[str] | Floats

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def distinct(self) -> list[str]:
        """`values` as text. Some may be alike."""
        values = self.values
        return values if isinstance(values, list) else list(map(as_cell, values.tolist()))

    def text(self) -> list[str]:
        cells: list[str] = np.array(self.distinct, object)[self.codes].tolist()
        return cells

    def last(self) -> str:
        return as_cell(self.values[self.codes[-1]])

    def is_empty(self) -> Flags:
        values = self.values
        empty = [not cell for cell in values] if isinstance(values, list) else np.isnan(values)
        return np.array(empty, bool)[self.codes]

    def take(self, indices: Array) -> "Cells":
        codes = self.codes[indices]
        is_used = np.bincount(codes, minlength=len(self.values)) > 0
        if isinstance(self.values, list):
            kept = [self.values[code] for code in np.flatnonzero(is_used).tolist()]
            return Cells((np.cumsum(is_used) - 1)[codes], kept)
        return Cells((np.cumsum(is_used) - 1)[codes], self.values[is_used])


class Coder:
    """Gathers a column, some values at a time."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = defaultdict(count().__next__)
        self._codes = [np.empty(0, np.int64)]

    def add(self, values: Iterable[Any]) -> "Coder":
        self._codes.append(np.fromiter(map(self._numbers.__getitem__, values), np.int64))
        return self

    def cells(self, written: Callable[[Any], str]) -> Cells:
        return Cells(np.concatenate(self._codes), list(map(written, self._numbers)))


def as_cell(value: object) -> str:
    """A value as a text file would hold it."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if is_integer(value) else value)
    if value is None:
        return ""
    return str(value).strip()


def as_cells(values: Any) -> Cells:
    """`as_cell` for a column."""
    if isinstance(values, Cells):
        return values
    values = values.tolist() if hasattr(values, "tolist") else list(values)
    kinds = set(map(type, values))
    if kinds == {float} and not np.isinf(numbers := np.array(values)).any():
        distinct, codes = np.unique(numbers + 0.0, return_inverse=True)
        return Cells(codes, distinct)
    # 1 and True would be taken for one value.
    if len(kinds - {type(None)}) > 1 or not kinds <= {str, int, float, bool, type(None)}:
        values = map(as_cell, values)
    return Coder().add(values).cells(as_cell)


def is_integer(number: float) -> bool:
    return number.is_integer() and abs(number) < 2**53
