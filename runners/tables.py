"""The one reader for users' tables, as experiment software and spreadsheets save them."""

import csv
import io
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.parquet as pq

from cogsweep.runners.text import decode
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.table import Table, as_cell, fold

_SEPARATORS = ",\t;|"
_MOST_TITLE_ROWS = 100
_MOST_TITLE_CHARACTERS = 2**20

logger = logging.getLogger(__name__)

# A row's number in its file, and its cells.
Row = tuple[int, list[str]]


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
        return table_from_columns(source, _parquet_columns(source, content), wanted)
    if suffix in (".xlsx", ".xlsm"):
        return _below_header(source, _sheet_rows(source, content, sheet, wanted), wanted, ".")
    if suffix in (".xls", ".ods", ".numbers", ".sav"):
        raise UserError(f"{source}: save this as CSV or .xlsx first")
    text = decode(content)
    if "\0" in text:
        raise UserError(f"{source} is not a text table; save it as CSV in UTF-8")

    def fit(separator: str) -> tuple[int, ...]:
        start = text[:_MOST_TITLE_CHARACTERS]
        return _best_header(_text_rows(source, start, separator, strict=False), wanted)[0]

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
    if all("" in cells for cells in table.columns.values()):
        rows = enumerate(zip(*table.columns.values(), strict=True))
        return table.take([index for index, cells in rows if any(cells)])
    return table


def _text_rows(source: str, text: str, separator: str, strict: bool) -> Iterator[Row]:
    # A StringIO would take four times the memory.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            # An unclosed quotation mark takes the rows after it into its cell.
            if strict and reader.line_num > number and _swallowed_rows(cells, separator):
                raise csv.Error("a quotation mark is opened here and not closed")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(f"{source}, row {number}: {error}") from None


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    later_lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(line.count(separator) >= len(cells) - 1 for line in later_lines)


def _parquet_columns(source: str, content: bytes) -> dict[str, list[Any]]:
    try:
        return dict(pq.read_table(pa.BufferReader(content)).to_pydict())
    except pa.ArrowException as error:
        raise UserError(f"{source} is not a Parquet file: {error}") from None


def _sheet_rows(source: str, content: bytes, sheet: str | None, wanted: Wanted) -> list[Row]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (BadZipFile, KeyError) as error:
        raise UserError(f"{source} is not an Excel workbook: {error}") from None

    def rows(name: str) -> Iterator[Row]:
        book[name].reset_dimensions()  # some programs record a wrong size
        for number, cells in enumerate(book[name].values, start=1):
            yield number, [as_cell(cell) for cell in cells]

    names = [page.title for page in book.worksheets]
    if sheet is not None and sheet not in names:
        raise UserError(f"{source}: {unknown('sheet', sheet, names)}")
    usable = [sheet] if sheet else [n for n in names if _best_header(rows(n), wanted)[0][0]]
    if len(usable) > 1:
        raise UserError(f"{source}: choose one of the sheets {', '.join(usable)} with sheet = ...")
    return list(rows((usable or names)[0]))


def _best_header(rows: Iterable[Row], wanted: Wanted) -> tuple[tuple[int, ...], int]:
    """How well the likeliest of the first rows serves as the header, and which row that is."""
    required, known = set(map(fold, wanted.required.values())), wanted.names.keys()
    best, place = (0, 0, 0), 0
    for index, (_, cells) in enumerate(islice(rows, _MOST_TITLE_ROWS)):
        headers = set(map(fold, cells)) - {""}
        fit = int(required <= headers), len(headers & known), _width(cells)
        # A title can contain a column's name, and so can data; but data is as wide as its header.
        if fit > best and (not best[0] or (fit[1] > best[1] and fit[2] != best[2])):
            best, place = fit, index
    return best, place


def _width(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _below_header(source: str, rows: Iterable[Row], wanted: Wanted, decimal_mark: str) -> Table:
    rest = iter(rows)
    first = [(n, [cell.strip() for cell in cells]) for n, cells in islice(rest, _MOST_TITLE_ROWS)]
    if not any(any(cells) for _, cells in first):
        raise UserError(f"{source} is empty")
    (is_header, known, _), start = _best_header(first, wanted)
    number, header = first[start]
    above = first[start - 1][1] if start else []
    if is_header and known < 2 and _width(above) == _width(header) and " " not in "".join(above):
        raise UserError(
            f"{source}, row {number}: this could be the header, or data like the row above it. "
            f"Start the table with a header that has {', '.join(wanted.required.values())}, or "
            "leave an empty row below any title"
        )
    below = [cells for _, cells in first[start + 1 :] if any(cells)]
    # R's write.table gives the column of row names no header.
    if not decimal_mark and below and all(len(cells) == len(header) + 1 for cells in below):
        is_named = len({cells[0] for cells in below}) == len(below) and all(c[-1] for c in below)
        header = [""] * (is_named and below[0][0].isdigit()) + header
    table = _build(source, header, chain(first[start + 1 :], rest), wanted, decimal_mark)
    if any(any(cells) for _, cells in first[:start]):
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
                raise UserError(problem + "".join(f". Did you mean {x!r}?" for x in close))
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
    source: str, header: list[str], rows: Iterable[Row], wanted: Wanted, decimal_mark: str
) -> Table:
    _require_columns(source, header, wanted)
    places, width = _places(source, header, wanted), len(header)
    if not places:
        raise UserError(f"{source} has no columns")
    # Rows are taken one at a time, so that columns which nothing reads never pile up.
    pick, numbers, body = itemgetter(*places.values(), 0), [], []
    for number, cells in rows:
        if len(cells) != width:
            if _width(cells[width:]):
                raise UserError(
                    f"{source}, row {number}: it has {len(cells)} cells and the header has "
                    f"{width}; put quotation marks around any value that contains the separator"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        first = cells[0].strip()
        if first == header[0] and width > 1 and [cell.strip() for cell in cells] == header:
            continue
        if first or "".join(cells).strip():
            numbers.append(number)
            body.append(pick(cells))
    columns = {
        name: list(map(str.strip, map(itemgetter(at), body))) for at, name in enumerate(places)
    }
    return Table(source, columns, numbers, decimal_mark)
