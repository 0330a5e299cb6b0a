"""A user's table as text, and how its cells become numbers and labels."""

import logging
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.cells import Cells, as_cells, is_integer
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
    settles it, and "" where the cells must. `called_total` is the last row, if any of its cells
    says so, even in a column that was not kept.
    """

    source: str
    columns: Mapping[str, Cells]
    rows: Ints
    decimal_mark: str = "."
    called_total: int | None = None

    @classmethod
    def from_columns(cls, source: str, columns: Mapping[str, Any]) -> "Table":
        cells = {str(name): as_cells(values) for name, values in columns.items()}
        if len(lengths := {len(values) for values in cells.values()}) > 1:
            raise UserError(f"{source}: the columns differ in length")
        count = max(lengths, default=0)
        is_total = count and says_total(column.last() for column in cells.values())
        return cls(source, cells, np.arange(count) + 1, called_total=count if is_total else None)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def without(self, *names: str) -> "Table":
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in names})

    def with_column(self, name: str, values: Any) -> "Table":
        return replace(self, columns={**self.columns, name: as_cells(values)})

    def take(self, indices: Array) -> "Table":
        columns = {name: cells.take(indices) for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[indices])

    def error(self, index: int, cause: str) -> UserError:
        return UserError(f"{self.source}, row {self.rows[index]}: {cause}")

    def cells(self, name: str) -> Cells:
        """A column; all empty if the table lacks it."""
        return self.columns[name] if name in self else Cells(0 * self.rows, [""][: len(self)])

    def text(self, name: str) -> list[str]:
        return self.cells(name).text()

    def labels(self, name: str) -> list[str]:
        """A different label for each row: its cell in this column, or else its number from 1."""
        labels = [cell or str(number) for number, cell in enumerate(self.text(name), start=1)]
        first: dict[str, int] = {}
        for index, label in enumerate(labels if name in self else ()):
            if first.setdefault(label, index) != index:
                raise self.error(
                    index,
                    f"the label {label!r} is also on row {self.rows[first[label]]}; give each "
                    f"{name} its own, or rename the column to have the rows numbered",
                )
        return labels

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
        cells = self.cells(name)
        numbers = (self._parsed(name) if isinstance(cells.values, list) else cells.values)[
            cells.codes
        ]
        if len(self) > 2 and self.rows[-1] == self.called_total:
            above = sum(numbers[:-1][~np.isnan(numbers[:-1])].tolist())
            if above and math.isclose(numbers[-1], above, rel_tol=1e-4):
                raise self.error(-1, f"this row totals the {name} of those above it; delete it")
        return numbers

    def quantities(self, name: str) -> Floats:
        """`numbers`; or 1 and 0 for a column of true and false."""
        cells, truths = self.cells(name), {"true": 1.0, "false": 0.0}
        words = map(str.casefold, cells.values) if isinstance(cells.values, list) else ["0"]
        if not all(word in truths or word in MISSING for word in words):
            return self.numbers(name)
        return np.array([truths.get(x.casefold(), math.nan) for x in cells.distinct])[cells.codes]

    def typed(self, name: str) -> Array:
        """A column as numbers if it holds nothing else, and otherwise as text: 01 is not 1."""
        filled = [cell for cell in self.cells(name).distinct if cell.casefold() not in MISSING]
        if filled and not any(re.match(r"0\d|\d{16}", cell) for cell in filled):
            try:
                numbers = self.numbers(name)
            except UserError as error:
                if all(any(p.fullmatch(x) for p in (_NUMBER, *_GROUPED.values())) for x in filled):
                    logger.warning(f"{error}. Until then, the column is carried as text.")
            else:
                is_whole = all(map(is_integer, np.unique(numbers).tolist()))
                return numbers.astype(int) if is_whole else numbers
        return np.array(self.text(name), dtype=object)

    def _parsed(self, name: str) -> Floats:
        """Each distinct cell of a column as a number."""
        distinct = self.cells(name).distinct
        mark = self.decimal_mark or _decimal_mark(distinct)
        if mark == "." and (numbers := _plain_numbers(distinct)) is not None:
            return numbers
        parse = cache(partial(_number, name, mark=mark))
        try:
            return np.array(list(map(parse, distinct)), float)
        except UserError:
            self.each(name, parse)  # which names the first row at fault
            raise


def columns_of(name: str, source: Any) -> Mapping[str, Any]:
    """From a DataFrame, a dict of columns, or a list of rows."""
    if hasattr(source, "columns") and hasattr(source, "notna"):
        if wrong := sorted(source.columns[source.columns.duplicated()]):
            raise UserError(f"{name} has two columns called {wrong[0]!r}; rename one")
        return {
            c: v.astype(object).where(v.notna(), None) if v.hasnans else v
            for c, v in source.items()
        }
    if isinstance(source, Mapping):
        return source
    if isinstance(source, list) and all(isinstance(row, Mapping) for row in source):
        headers = dict.fromkeys(header for row in source for header in row)
        return {header: [row.get(header) for row in source] for header in headers}
    raise UserError(f"{name} must be a file's name, a list of rows or a DataFrame")


def fold(header: str) -> str:
    """Headers match whatever their letter case, and with spaces or dashes for underscores."""
    return "_".join(header.casefold().replace("-", " ").split())


def says_total(row: Iterable[str]) -> bool:
    return any(cell.strip().casefold().rstrip(":") in ("total", "totals", "sum") for cell in row)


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
