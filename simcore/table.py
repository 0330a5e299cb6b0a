"""A user's table as text, and how its cells become numbers and labels."""

import logging
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array, Floats
from cogsweep.simcore.errors import UserError

# What experiment software and spreadsheets write for a missing number.
MISSING = {"", "na", "n/a", "#n/a", "nan", "none", "null", ".", "--undefined--"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """A user's table as text, which reports mistakes by file and row.

    `rows` numbers the rows as their author sees them. `decimal_mark` is "." where the format
    settles it, and "" where the cells must.
    """

    source: str
    columns: Mapping[str, Sequence[str]]
    rows: Sequence[int]
    decimal_mark: str = "."

    @classmethod
    def from_columns(cls, source: str, columns: Mapping[str, Any]) -> "Table":
        cells = {str(name): as_cells(values) for name, values in columns.items()}
        if len(lengths := {len(values) for values in cells.values()}) > 1:
            raise UserError(f"{source}: the columns differ in length")
        return cls(source, cells, range(1, max(lengths, default=0) + 1))

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def without(self, *names: str) -> "Table":
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in names})

    def take(self, indices: Sequence[int]) -> "Table":
        columns = {name: [cells[i] for i in indices] for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=[self.rows[i] for i in indices])

    def error(self, index: int, cause: str) -> UserError:
        return UserError(f"{self.source}, row {self.rows[index]}: {cause}")

    def text(self, name: str) -> Sequence[str]:
        """A column's cells; all empty if the table lacks it."""
        return self.columns.get(name, [""] * len(self))

    def labels(self, name: str) -> list[str]:
        """A different label for each row: its cell in this column, or else its number from 1."""
        labels: dict[str, int] = {}
        for index, cell in enumerate(self.text(name)):
            label = cell or str(index + 1)
            if labels.setdefault(label, index) != index:
                raise self.error(
                    index,
                    f"the label {label!r} is also on row {self.rows[labels[label]]}; give each "
                    f"{name} its own, or rename the column to have the rows numbered",
                )
        return list(labels)

    def each(self, name: str, parse: Callable[[str], Any]) -> list[Any]:
        """Parse each cell of a column, adding the file and row to any `UserError`."""
        parsed: list[Any] = []
        try:
            parsed.extend(map(parse, self.text(name)))
        except UserError as error:
            raise self.error(len(parsed), str(error)) from None
        return parsed

    def numbers(self, name: str) -> Floats:
        """A column as numbers, with NaN where one is missing."""
        cells = self.text(name)
        mark = self.decimal_mark or _decimal_mark(set(cells))
        if isinstance(cells, _NumberCells):
            numbers: Floats | None = cells.numbers.copy()
        else:
            numbers = _plain_numbers(cells) if mark == "." else None
        if numbers is None:
            parse = cache(partial(_number, name, mark=mark))
            numbers = np.array(self.each(name, parse), dtype=float)
        last_row = {cell.casefold().rstrip(":") for x in self.columns.values() for cell in x[-1:]}
        if len(self) > 2 and last_row & {"total", "totals", "sum"}:
            above = sum(numbers[:-1][~np.isnan(numbers[:-1])].tolist())
            if above and math.isclose(numbers[-1], above, rel_tol=1e-4):
                raise self.error(-1, f"this row totals the {name} of those above it; delete it")
        return numbers

    def quantities(self, name: str) -> Floats:
        """`numbers`; or 1 and 0 for a column of true and false."""
        if isinstance(self.text(name), _NumberCells):
            return self.numbers(name)
        words = {cell: cell.casefold() for cell in set(self.text(name))}
        if not set(words.values()) <= {"true", "false", *MISSING}:
            return self.numbers(name)
        truths = {"true": 1.0, "false": 0.0}
        return np.array([truths.get(words[cell], math.nan) for cell in self.text(name)])

    def typed(self, name: str) -> Array:
        """A column as numbers if it holds nothing else, and otherwise as text: 01 is not 1."""
        cells = self.text(name)
        filled = [cell for cell in set(cells) if cell.casefold() not in MISSING]
        if filled and not any(re.match(r"0\d|\d{16}", cell) for cell in filled):
            try:
                numbers = self.numbers(name)
            except UserError as error:
                if all(any(p.fullmatch(x) for p in (_NUMBER, *_GROUPED.values())) for x in filled):
                    logger.warning(f"{error}. Until then, the column is carried as text.")
            else:
                return (
                    numbers.astype(int) if all(map(_is_integer, set(numbers.tolist()))) else numbers
                )
        return np.array(list(cells), dtype=object)


def fold(header: str) -> str:
    """Headers match whatever their letter case, and with spaces or dashes for underscores."""
    return "_".join(header.casefold().replace("-", " ").split())


def as_cell(value: object) -> str:
    """A value as a text file would hold it."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if _is_integer(value) else value)
    if value is None:
        return ""
    return str(value).strip()


def as_cells(values: Any) -> Sequence[str]:
    """`as_cell` for a column."""
    values = values.tolist() if hasattr(values, "tolist") else list(values)
    kinds = set(map(type, values))
    if kinds == {float} and not np.isinf(numbers := np.array(values)).any():
        return _NumberCells(numbers + 0.0)
    # Each distinct value is written once, unless 1 and True would be taken for one.
    if len(kinds - {type(None)}) > 1 or not kinds <= {str, int, float, bool, type(None)}:
        return list(map(as_cell, values))
    cells = {value: as_cell(value) for value in set(values)}
    return list(map(cells.__getitem__, values))


class _NumberCells(Sequence[str]):
    """Numbers from memory. Writing them out is slow, so it waits until their text is wanted."""

    def __init__(self, numbers: Floats) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        found = self.numbers[index].tolist()
        return list(map(as_cell, found)) if isinstance(index, slice) else as_cell(found)

    def __iter__(self) -> Iterator[str]:
        distinct, which = np.unique(self.numbers, return_inverse=True)
        return map(list(map(as_cell, distinct.tolist())).__getitem__, which.tolist())


def whole_labels(labels: Collection[str]) -> dict[str, str]:
    """Undo the 1.0 that pandas writes for whole numbers once their column has an empty cell."""
    were_whole = all(re.fullmatch(r"-?\d+\.0", label) for label in labels)
    return {label: label.removesuffix(".0") if were_whole else label for label in labels}


def case_twins(labels: Iterable[str]) -> tuple[str, str] | None:
    """The first two labels that differ only in letter case."""
    seen: dict[str, str] = {}
    for label in labels:
        if seen.setdefault(label.casefold(), label) != label:
            return seen[label.casefold()], label
    return None


def _is_integer(number: float) -> bool:
    return number.is_integer() and abs(number) < 2**53


def _decimal_mark(cells: Collection[str]) -> str:
    """The mark that some cell uses in a way that cannot be a grouping of thousands."""
    for mark in ".,":
        for cell in cells:
            ending = re.fullmatch(rf"[^{mark}]*\{mark}\d+(e[+-]?\d+)?", cell, re.IGNORECASE)
            if ending and not _GROUPED[mark].fullmatch(cell):
                return mark
    return ""


def _plain_numbers(cells: Sequence[str]) -> Floats | None:
    """A whole column at once, if every cell is an ordinary number."""
    if re.search(r"[^0-9eE+.-]", "".join(cells)):
        return None
    try:
        numbers = np.array(cells, dtype=float)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _number(name: str, cell: str, mark: str) -> float:
    if cell.isascii() and cell.isdigit() and len(cell) < 300:
        return float(cell)
    if cell.casefold() in MISSING:
        return math.nan
    plain = cell.replace("\N{MINUS SIGN}", "-")
    if not mark and any(pattern.fullmatch(plain) for pattern in _GROUPED.values()):
        raise UserError(
            f"{name} {cell!r} could be a decimal or a number of thousands; "
            "save the table without thousands separators, or with a decimal point and commas"
        )
    if mark == ",":
        plain = plain.translate(str.maketrans(".,", ",."))
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}([, \xa0\u202f']\d{3})+(\.\d*)?", plain):
        plain = re.sub(r"[^\d.+-]", "", plain)
    if _NUMBER.fullmatch(plain) and math.isfinite(float(plain)):
        return float(plain)
    raise UserError(f"{name} must be a number, not {cell!r}")
