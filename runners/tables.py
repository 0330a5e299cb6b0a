"""The one reader for users' tables, as experiment software and spreadsheets save them."""

import csv
import io
import logging
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cogsweep.runners.text import decode
from cogsweep.simcore.cells import Cells, Coder, as_cell, as_cells
from cogsweep.simcore.errors import EmptyTableError, MissingColumnError, UserError, unknown
from cogsweep.simcore.table import Table, fold, says_total

_SEPARATORS = ",\t;|"
_MOST_TITLE_ROWS = _ROWS_IN_BATCH = 100
_MOST_TITLE_CHARACTERS = 2**20
_UNCLOSED = "a quotation mark is opened here and not closed"

logger = logging.getLogger(__name__)

# Some rows' numbers, as a spreadsheet shows them, and their cells. Python is slow to take rows one
# at a time.
Batch = tuple[Sequence[int], list[list[str]]]


@dataclass(frozen=True)
class Wanted:
    """The columns that a model reads: for each of its names, the header in the user's table.

    With `only`, the names are the user's own, and no other column is kept.
    """

    required: Mapping[str, str]
    optional: Mapping[str, str]
    only: bool = False

    @property
    def names(self) -> dict[str, str]:
        headers = {**self.optional, **self.required}
        return {fold(header): name for name, header in headers.items()}


def read_table(source: str, content: bytes, wanted: Wanted, sheet: str | None = None) -> Table:
    suffix = Path(source).suffix.casefold()
    if suffix == ".parquet":
        return table_from_columns(source, _parquet_columns(source, content, wanted), wanted)
    if suffix in (".xlsx", ".xlsm"):
        return _below_header(source, _sheet_rows(source, content, sheet, wanted), wanted, ".")
    if suffix in (".xls", ".ods", ".numbers", ".sav"):
        raise UserError(f"{source}: save this as CSV or .xlsx first")
    text = decode(content)
    if "\0" in text:
        raise UserError(f"{source} is not a text table; save it as CSV in UTF-8")

    def fit(separator: str) -> tuple[int, ...]:
        start = text[:_MOST_TITLE_CHARACTERS]
        return _best_header(_first(_text_rows(source, start, separator, strict=False)), wanted)[0]

    separator = max(_SEPARATORS, key=fit)
    if not fit(separator)[0] and fit(" ")[0] and len(wanted.required) > 1:
        separator = " "
    rows = _text_rows(source, text, separator, strict=True)
    return _below_header(source, rows, wanted, "." if separator == "," else "")


def table_from_columns(source: str, columns: Mapping[str, Any], wanted: Wanted) -> Table:
    header, given = list(map(str, columns)), list(columns.values())
    _require_columns(source, header, wanted)
    places = _places(source, header, wanted)
    table = Table.from_columns(source, {name: given[place] for name, place in places.items()})
    is_filled = np.zeros(len(table), bool)
    for cells in table.columns.values():
        is_filled |= ~cells.is_empty()
    return table if is_filled.all() else table.take(is_filled)


def _text_rows(source: str, text: str, separator: str, strict: bool) -> Iterator[Batch]:
    # A StringIO would take four times the memory.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first = 1
    while True:
        rows: list[list[str]] = []
        lines_before, problem = reader.line_num, ""
        try:
            rows.extend(islice(reader, _ROWS_IN_BATCH))
        except csv.Error as error:
            problem = (
                f"row {first + len(rows)}: {_UNCLOSED if 'field limit' in str(error) else error}"
            )
        for place, cells in enumerate(rows if reader.line_num - lines_before > len(rows) else ()):
            if _swallowed_rows(cells, separator):
                problem = f"row {first + place}: {_UNCLOSED}"
                break
        if problem and strict:
            raise UserError(f"{source}, {problem}")
        if not rows:
            return
        yield range(first, first + len(rows)), rows
        first += len(rows)


def _first(batches: Iterator[Batch]) -> list[list[str]]:
    return next(batches, ((), []))[1]


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """An unclosed quotation mark takes the rows after it into its cell."""
    later_lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(line.count(separator) >= len(cells) - 1 for line in later_lines)


def _parquet_columns(source: str, content: bytes, wanted: Wanted) -> dict[str, Any]:
    try:
        table = pq.read_table(pa.BufferReader(content))
    except pa.ArrowException as error:
        raise UserError(f"{source} is not a Parquet file: {error}") from None
    places = _places(source, table.column_names, wanted).values()
    return {
        name: _arrow_cells(table[place].combine_chunks()) if place in places else ()
        for place, name in enumerate(table.column_names)
    }


def _arrow_cells(column: pa.Array) -> Cells:
    if not (pa.types.is_integer(column.type) or column.type in ("string", "large_string")):
        return as_cells(column.to_pylist())
    encoded = column.dictionary_encode(null_encoding="encode")
    return Cells(encoded.indices.to_numpy(), list(map(as_cell, encoded.dictionary.to_pylist())))


def _sheet_rows(source: str, content: bytes, sheet: str | None, wanted: Wanted) -> Iterator[Batch]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (BadZipFile, KeyError) as error:
        raise UserError(f"{source} is not an Excel workbook: {error}") from None

    def rows(name: str) -> Iterator[Batch]:
        book[name].reset_dimensions()  # some programs record a wrong size
        written, first = (list(map(as_cell, cells)) for cells in book[name].values), 1
        while batch := list(islice(written, _ROWS_IN_BATCH)):
            yield range(first, first + len(batch)), batch
            first += len(batch)

    names = [page.title for page in book.worksheets]
    if sheet is not None and sheet not in names:
        raise UserError(f"{source}: {unknown('sheet', sheet, names)}")
    usable = [sheet] if sheet else [n for n in names if _best_header(_first(rows(n)), wanted)[0][0]]
    if len(usable) > 1:
        raise UserError(f"{source}: choose one of the sheets {', '.join(usable)} with sheet = ...")
    return rows((usable or names)[0])


def _best_header(rows: list[list[str]], wanted: Wanted) -> tuple[tuple[int, ...], int]:
    """How well the likeliest of the first rows serves as the header, and which row that is."""
    required, known = set(map(fold, wanted.required.values())), wanted.names.keys()
    best, place = (0, 0, 0), 0
    for index, cells in enumerate(rows):
        headers = set(map(fold, cells)) - {""}
        fit = int(required <= headers), len(headers & known), _width(cells)
        # A title can contain a column's name, and so can data; but data is as wide as its header.
        if fit > best and (not best[0] or (fit[1] > best[1] and fit[2] != best[2])):
            best, place = fit, index
    return best, place


def _width(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _below_header(
    source: str, batches: Iterator[Batch], wanted: Wanted, decimal_mark: str
) -> Table:
    numbers, first = next(batches, ((), []))
    first = [[cell.strip() for cell in cells] for cells in first]
    if not any(map(any, first)):
        raise EmptyTableError(f"{source} is empty")
    (is_header, known, _), start = _best_header(first, wanted)
    number, header, above = numbers[start], first[start], first[start - 1] if start else []
    if is_header and known < 2 and _width(above) == _width(header) and " " not in "".join(above):
        raise UserError(
            f"{source}, row {number}: this could be the header, or data like the row above it. "
            f"Start the table with a header that has {', '.join(wanted.required.values())}, or "
            "leave an empty row below any title"
        )
    below = list(filter(any, first[start + 1 :]))
    # R's write.table gives the column of row names no header.
    if not decimal_mark and below and all(len(cells) == len(header) + 1 for cells in below):
        is_named = len({cells[0] for cells in below}) == len(below) and all(c[-1] for c in below)
        header = ([""] if is_named and below[0][0].isdigit() else []) + header
    table = _build(
        source,
        header,
        chain([(numbers[start + 1 :], first[start + 1 :])], batches),
        wanted,
        decimal_mark,
    )
    if any(map(any, first[:start])):
        logger.warning(f"{source}: row {number} is the header, and the rows above it are left out.")
    return table


def _require_columns(source: str, header: list[str], wanted: Wanted) -> None:
    present = set(map(fold, header))
    for name, column in wanted.required.items():
        if fold(column) not in present:
            found = ", ".join(repr(cell[:40]) for cell in header[:24] if cell)
            problem = f"{source} has no column {column!r}; its header seems to be {found}"
            if wanted.only:
                close = get_close_matches(column, header, n=1)
                raise MissingColumnError(problem + "".join(f". Did you mean {x!r}?" for x in close))
            raise UserError(
                f'{problem}. Add a header, or name the column in the spec: {{ file = "...", '
                f'{name} = "..." }}'
            )


def _places(source: str, header: list[str], wanted: Wanted) -> dict[str, int]:
    """The columns to keep, by the names that they get."""
    places: dict[str, int] = {}
    names, taken = wanted.names, set()
    for place, title in enumerate(header):
        name = names.get(fold(title), title)
        if fold(title) not in names and name in names.values():
            name = f"{name}_unused"  # the spec gave this name to another column
        if name in places and name in names.values():
            raise UserError(f"{source} has two columns called {title!r}; rename one")
        if title and (fold(title) in names or not wanted.only):
            unique = f"{name}_{place + 1}" if fold(name) in taken else name
            places[unique] = place
            taken.add(fold(unique))
    return places


def _build(
    source: str, header: list[str], batches: Iterable[Batch], wanted: Wanted, decimal_mark: str
) -> Table:
    _require_columns(source, header, wanted)
    places = _places(source, header, wanted)
    if not places:
        raise UserError(f"{source} has no columns")
    coders, kept, called_total = {name: Coder() for name in places}, array("q"), None
    for batch in batches:
        numbers, rows = _tidied(source, header, *batch)
        kept.extend(numbers)
        if rows:
            called_total = numbers[-1] if says_total(rows[-1]) else None
        for name, place in places.items():
            coders[name].add(map(itemgetter(place), rows))
    columns = {name: coder.cells(str.strip) for name, coder in coders.items()}
    return Table(source, columns, np.array(kept), decimal_mark, called_total)


def _tidied(source: str, header: list[str], numbers: Sequence[int], rows: list[list[str]]) -> Batch:
    """Rows as wide as the header, less any that are empty or that repeat it."""
    width, titles = len(header), list(map(_as_title, header))
    if set(map(len, rows)) == {width}:
        starts = set(map(itemgetter(0), rows))
        if not {"", titles[0]} & set(map(_as_title, starts)):
            return numbers, rows
    kept: dict[int, list[str]] = {}
    for number, cells in zip(numbers, rows, strict=True):
        if len(cells) != width:
            if _width(cells[width:]):
                raise UserError(
                    f"{source}, row {number}: it has {len(cells)} cells and the header has "
                    f"{width}; put quotation marks around any value that contains the separator"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        is_header = width > 1 and _as_title(cells[0]) == titles[0]
        if "".join(cells).strip() and not (is_header and list(map(_as_title, cells)) == titles):
            kept[number] = cells
    return list(kept), list(kept.values())


def _as_title(cell: str) -> str:
    """Files that were joined end to end repeat their header, and perhaps a byte-order mark."""
    return cell.strip("\N{ZERO WIDTH NO-BREAK SPACE} \t").casefold()
