"""The rows of people's data, from one file or many, with a table of stimuli joined on."""

import glob
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from cogsweep.runners.codes import combined, in_order
from cogsweep.runners.fitting.spec import DataSpec
from cogsweep.runners.sources import MOST_MEGABYTES, take_table
from cogsweep.runners.tables import Wanted
from cogsweep.simcore.arrays import Flags, Floats, Ints
from cogsweep.simcore.block import Labels
from cogsweep.simcore.errors import EmptyTableError, MissingColumnError, UserError, unknown
from cogsweep.simcore.table import MISSING, Table, fold, whole_labels

# Spelt exactly so: `na` is a syllable, and `.` is a key.
NO_RESPONSE = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "[]"} | {
    spelling(word) for word in ("none", "null") for spelling in (str.lower, str.title, str.upper)
}
SOURCE_FILE = "source_file"
_MOST_FILES = 100_000


@dataclass(frozen=True)
class DataRows:
    """Tables laid end to end. `copies` is for the result folder, and `described` names them."""

    tables: Sequence[Table]
    copies: dict[str, bytes]
    described: dict[str, Any]
    stimuli: Table | None = None
    # Each row's row in `stimuli`, or -1.
    match: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    notes: list[str] = field(default_factory=list)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *map(len, self.tables)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def has(self, name: str) -> bool:
        return any(fold(name) in table for table in (*self.tables, self.stimuli or ()))

    def labels(self, name: str) -> Labels:
        if self.stimuli and not any(fold(name) in table for table in self.tables):
            cells = _cells(self.stimuli, name)
            return in_order(
                Labels(np.append(cells.codes, len(cells.labels))[self.match], [*cells.labels, ""])
            )
        return in_order(*(_cells(table, name) for table in self.tables))

    def numbers(self, name: str, needed: Flags) -> Floats:
        """NaN where a number is missing. Rows that are not needed may hold anything."""
        key = fold(name)
        if self.stimuli and key in self.stimuli:
            return np.append(self.stimuli.quantities(key), np.nan)[self.match]
        numbers = []
        for table, wanted in zip(self.tables, np.split(needed, self.starts[1:-1]), strict=True):
            numbers.append(np.full(len(table), np.nan))
            numbers[-1][wanted] = (
                table.with_column(name, table.cells(key)).take(wanted).quantities(name)
            )
        return np.concatenate(numbers)

    def place(self, index: int) -> str:
        which = int(np.searchsorted(self.starts, index, side="right")) - 1
        table = self.tables[which]
        return f"{table.source}, row {table.rows[index - self.starts[which]]}"

    def refuse(self, wrong: Flags, cause: str) -> None:
        if wrong.any():
            raise UserError(f"{self.place(int(wrong.argmax()))}: {cause}")

    def leave_out(self, kept: Flags, dropped: Flags, reason: str) -> Flags:
        """The rows that remain. Those that go are counted in a note."""
        if count := int((kept & dropped).sum()):
            first = self.place(int((kept & dropped).argmax()))
            rows = (
                f"{count:,} rows {reason} (first: {first})"
                if count > 1
                else f"1 row {reason} ({first})"
            )
            self.notes.append(f"Left out {rows}.")
        return kept & ~dropped


def read_rows(
    data: DataSpec, folder: Path, required: Iterable[str], optional: Iterable[str] = ()
) -> DataRows:
    """A column in both tables is taken from the data, unless it is a feature."""
    needed, spare = _by_key(required), _by_key(optional)
    stimuli, copies, described = None, {}, {}
    join = data.stimulus or "stimulus"
    if data.stimuli is not None:
        source, sheet = data.stimuli, None
        if isinstance(source, Mapping) and "file" in source:
            source, sheet = source["file"], source.get("sheet")
        wanted = Wanted(_by_key([join]), needed | spare, only=True)
        stimuli, copy, copies[copy] = take_table("stimuli", source, folder, wanted, sheet)
        described["stimuli"] = {"file": copy, "sheet": sheet}
        spare |= {key: needed.pop(key) for key in stimuli.columns if key in needed}
        needed |= _by_key([join])

    sources, tables, notes = _sources(data.file, folder), [], []
    if "" not in sources:
        needed.pop(SOURCE_FILE, None)
    for number, (name, source) in enumerate(sources.items(), start=1):
        stem = f"data-{number}-{Path(name).stem[:100]}" if name else "data"
        wanted = Wanted(needed, spare, only=True)
        try:
            table, copy, copies[copy] = take_table(stem, source, folder, wanted, data.sheet)
        except EmptyTableError:
            if not name:
                raise
            notes.append(f"Left out {name}, which is empty.")
            continue
        except MissingColumnError as error:
            if len(sources) == 1:
                raise
            mend = "If its session was broken off before the trials, move it away from the others"
            raise UserError(f"{error}. {mend}".replace("?.", "?")) from None
        tables.append(table.with_column(SOURCE_FILE, [name] * len(table)) if name else table)
        described.setdefault("file", {})[name] = copy
    if not any(map(len, tables)):
        raise UserError(f"{tables[0].source if tables else data.file} has no rows")
    described["file"] = described["file"].get("", described["file"])
    rows = DataRows(tables, copies, described, notes=notes)
    return _joined(rows, stimuli, join, data.by) if stimuli is not None else rows


def refuse_unmatched(rows: DataRows, join: str, needed: Flags) -> None:
    """Rows that name no stimulus are instructions. One that names an unknown one is a mistake."""
    if rows.stimuli is not None:
        names = rows.labels(join)
        is_named = np.array([label.casefold() not in MISSING for label in names.labels])
        if (wrong := needed & is_named[names.codes] & (rows.match < 0)).any():
            name = names.labels[names.codes[wrong.argmax()]]
            problem = unknown(join, name, rows.stimuli.text(fold(join)))
            rows.refuse(wrong, f"{rows.stimuli.source} has no row for this: {problem}")


def _cells(table: Table, name: str) -> Labels:
    cells = table.cells(fold(name))
    names = whole_labels(set(cells.distinct) - NO_RESPONSE)
    return Labels(cells.codes, [names.get(cell, cell) for cell in cells.distinct])


def _by_key(names: Iterable[str]) -> dict[str, str]:
    return {fold(name): name for name in names}


def _sources(file: Any, folder: Path) -> dict[str, Any]:
    """Each source by its `source_file`, which is empty for a single table."""
    # A manifest lists its copies so, and can then serve as a spec.
    if isinstance(file, Mapping) and file and all(isinstance(x, str) for x in file.values()):
        return dict(file)
    if not isinstance(file, str | Path):
        return {"": file}
    pattern = Path(file).expanduser()
    if (folder / pattern).is_dir():
        raise UserError(f'{file} is a folder; name its files, as in file = "{pattern}/*.csv"')
    if (folder / pattern).is_file() or not glob.has_magic(str(pattern)):
        return {"": file}
    root = Path(*takewhile(lambda part: not glob.has_magic(part), pattern.parts))
    found = glob.glob(str(pattern.relative_to(root)), root_dir=folder / root, recursive=True)  # noqa: PTH207
    # Excel keeps a ~$ file beside each workbook that is open.
    names = sorted(Path(x).as_posix() for x in found if not Path(x).name.startswith("~$"))
    names = [name for name in names if (folder / root / name).is_file()]
    if not names:
        raise UserError(f"no file matches {folder / pattern}")
    size = sum((folder / root / name).stat().st_size for name in names)
    if len(names) > _MOST_FILES or size > MOST_MEGABYTES * 10**6:
        raise UserError(f"{file} is past the limit of {_MOST_FILES:,} files or {MOST_MEGABYTES} MB")
    return {name: root / name for name in names}


def _joined(rows: DataRows, stimuli: Table, join: str, by: Sequence[str]) -> DataRows:
    """The stimuli may differ between groups, if their table has `by` columns too."""
    keys = [join, *(n for n in by if fold(n) in stimuli and fold(n) in rows.tables[0])]
    together = [in_order(_cells(stimuli, key), rows.labels(key)).codes for key in keys]
    code = combined(together)[0]
    own, wanted = code[: len(stimuli)], code[len(stimuli) :]
    row_of = np.full(code.max() + 1, -1)
    named = np.flatnonzero(~stimuli.cells(fold(join)).is_empty())
    row_of[own[named]] = named
    if repeated := named[row_of[own[named]] != named].tolist():
        index = repeated[0]
        name, again = stimuli.text(fold(join))[index], stimuli.rows[row_of[own[index]]]
        raise stimuli.error(index, f"{join} {name!r} is also on row {again}; give each one row")
    return replace(rows, stimuli=stimuli, match=row_of[wanted])
