"""Turns a spec's `[inputs]` into what its model prepares from, and keeps a copy of each table."""

import csv
import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from cogsweep import data
from cogsweep.runners.grid import build_grid
from cogsweep.runners.spec import Spec
from cogsweep.runners.tables import Wanted, read_table, table_from_columns
from cogsweep.runners.text import read_bytes
from cogsweep.simcore.errors import UserError, located, unknown
from cogsweep.simcore.inputs import TableInput, accept_inputs
from cogsweep.simcore.model import Model
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.table import Table, columns_of, fold

MOST_MEGABYTES = 500
_MOST_GRID_ROWS = 1_000_000


@dataclass(frozen=True)
class Sources:
    """`described` is `[inputs]` with defaults filled in, naming the copies in `files`."""

    values: dict[str, Any]
    described: dict[str, Any]
    files: dict[str, bytes]

    @property
    def hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()}


def read_sources(model: Model, given: Mapping[str, Any], folder: Path) -> Sources:
    values = accept_inputs(model.inputs, given)
    described, files = dict(values), {}
    for item in model.inputs:
        if isinstance(item, TableInput) and item.default and values[item.name] is None:
            values[item.name] = data.FOLDER / item.default
        if isinstance(item, TableInput) and (source := values[item.name]) is not None:
            with located(item.name):
                settings = _settings(item, _as_grid(source))
            source, sheet = settings.pop("file"), settings.get("sheet")
            wanted = _wanted(item, item.required_for(values), settings)
            values[item.name], copy, content = take_table(item.name, source, folder, wanted, sheet)
            files[copy] = content
            described[item.name] = {"file": copy, **(settings if _is_path(source) else {})}
    return Sources(values, described, files)


def take_table(
    name: str, source: Any, folder: Path, wanted: Wanted, sheet: str | None
) -> tuple[Table, str, bytes]:
    """From a file or from memory: the table, and the name and content of its copy."""
    if _is_path(source):
        path = folder / Path(source).expanduser()
        content = read_bytes(path, MOST_MEGABYTES)
        return read_table(str(path), content, wanted, sheet), name + path.suffix.casefold(), content
    table = table_from_columns(name, columns_of(name, source), wanted)
    return table, f"{name}.csv", _as_csv(table)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | Path)


def _as_grid(source: Any) -> Any:
    """`{ grid = { x = ..., y = ... } }` stands for a table of every combination."""
    if not (isinstance(source, Mapping) and isinstance(source.get("grid"), Mapping)):
        return source
    if wrong := sorted(source.keys() - {"grid"}):
        raise UserError(f"a grid takes no {wrong[0]!r}")
    features = {name: Parameter(name, 0.0, "") for name in source["grid"]}
    try:
        grid = build_grid(Spec(model=None, sweep=source["grid"]), features)
    except UserError as error:
        raise UserError(str(error).replace("[sweep]", "grid", 1)) from None
    if len(grid) > _MOST_GRID_ROWS:
        raise UserError(f"the grid has {len(grid):,} rows, and the limit is {_MOST_GRID_ROWS:,}")
    return grid.points(np.arange(len(grid)))


def _settings(item: TableInput, source: Any) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        return {"file": source}
    keys = ("file", "sheet", *item.required, *item.optional)
    if "file" not in source:
        if any(isinstance(value, str) for value in source.values()):
            raise UserError('name the table with file = "..."')
        return {"file": source}
    for key, value in source.items():
        if key not in keys:
            raise unknown("key", key, keys)
        if key != "file" and not isinstance(value, str):
            raise UserError(f"{key} must be a name in quotation marks, not {value!r}")
    return dict(source)


def _wanted(item: TableInput, required: tuple[str, ...], settings: Mapping[str, str]) -> Wanted:
    """A column that the spec names must be there, and serves no other purpose."""
    named = {name: header for name, header in settings.items() if name != "sheet"}
    taken = {*named, *map(fold, named.values())}
    optional = {name: name for name in item.optional if name not in taken}
    return Wanted({name: name for name in required} | named, optional)


def _as_csv(table: Table) -> bytes:
    text = io.StringIO()
    rows = zip(*map(table.text, table.columns), strict=True)
    csv.writer(text).writerows(chain([table.columns], rows))
    return text.getvalue().encode()
