"""Applies `where`, `labels` and `by` to the rows of people's data."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from cogsweep.runners.codes import combined, having, in_order, present
from cogsweep.runners.fitting.files import DataRows
from cogsweep.simcore.arrays import Array, Flags, Ints
from cogsweep.simcore.block import Labels
from cogsweep.simcore.cells import as_cell
from cogsweep.simcore.errors import UserError, located, unknown
from cogsweep.simcore.table import case_twins
from cogsweep.simcore.wording import first_few


def chosen(rows: DataRows, choice: Mapping[str, Sequence[Any]]) -> Flags:
    """The rows that have one of the listed values in each of the columns."""
    kept = np.ones(len(rows), bool)
    for name, values in choice.items():
        column, wanted = rows.labels(name), set()
        for value in values:
            found = [label for label in column.labels if _matches(label, value)]
            if not found:
                raise unknown(name, as_cell(value), filter(None, column.labels))
            wanted.update(found)
        for label in wanted:
            for other in column.labels:
                if other.casefold() == label.casefold() and other not in wanted:
                    raise UserError(
                        f"{name} has both {label!r} and {other!r}; list both, or spell them apart"
                    )
        kept &= having(column, wanted.__contains__)
    return kept


def selected(rows: DataRows, where: Mapping[str, Sequence[Any]]) -> Flags:
    """`chosen`, with a note of the values that are left out, in case one is a slip."""
    kept = np.ones(len(rows), bool)
    for name, values in where.items():
        with located("where"):
            dropped = ~chosen(rows, {name: values})
        others = present(rows.labels(name), kept & dropped)
        listed = first_few((repr(label[:30]) for label in others), 5)
        kept = rows.leave_out(kept, dropped, f"where {name} is {listed}")
    return kept


def counterbalancing(labels: Mapping[str, Any]) -> list[str]:
    """The columns by which `labels` differ."""
    return [name for name, value in labels.items() if isinstance(value, Mapping)]


def renamed(rows: DataRows, column: Labels, labels: Mapping[str, Any], needed: Flags) -> Labels:
    """Apply `labels`: old = "new" for every row, and column.value.old = "new" for some."""
    common = _plain({old: new for old, new in labels.items() if not isinstance(new, Mapping)})
    final = [common.get(label, label) for label in column.labels]
    codes = column.codes.copy()
    for name in counterbalancing(labels):
        versions, told = rows.labels(name), np.zeros(len(rows), bool)
        for version, own in labels[name].items():
            if not isinstance(own, Mapping):
                raise UserError(f'labels: write {name}.{version} = {{ old = "new" }}')
            applies, names = having(versions, partial(_matches, value=version)), _plain(own)
            for code, label in enumerate(column.labels):
                if label in names:
                    codes[applies & (column.codes == code)] = len(final)
                    final.append(names[label])
            told |= applies
        if (untold := needed & ~told).any():
            version = versions.labels[versions.codes[untold.argmax()]]
            rows.refuse(untold, f"labels does not say what applies where {name} is {version!r}")
    return in_order(Labels(codes, final)) if labels else column


def label_names(labels: Mapping[str, Any]) -> dict[str, set[str]]:
    """Each label that `labels` renames, with all that it may become."""
    names: dict[str, set[str]] = {}
    for old, new in labels.items():
        tables = new.values() if isinstance(new, Mapping) else [{old: new}]
        for table in (table for table in tables if isinstance(table, Mapping)):
            for label, name in _plain(table).items():
                names.setdefault(label, set()).add(name)
    return names


def groups_of(rows: DataRows, by: Sequence[str], kept: Flags) -> tuple[Ints, dict[str, Array]]:
    """Each row's group, or -1 if no kept row is in it; and each group's labels."""
    columns = {name: rows.labels(name) for name in by}
    for name, column in columns.items():
        rows.refuse(kept & having(column, "".__eq__), f"{name} is empty, so the row has no group")
        if twins := case_twins(present(column, kept)):
            raise UserError(
                f"by: {name} has both {twins[0]!r} and {twins[1]!r}; spell them alike to merge "
                "them, or differently to keep them apart"
            )
    code, first = combined([column.codes for column in columns.values()] or [np.zeros(len(rows))])
    used = np.flatnonzero(np.bincount(code[kept], minlength=len(first)))
    number = np.full(len(first), -1)
    number[used] = np.arange(len(used))
    names = {n: Labels(c.codes[first[used]], c.labels).decode() for n, c in columns.items()}
    return number[code], names


def _plain(table: Mapping[Any, Any]) -> dict[str, str]:
    for old, new in table.items():
        if not isinstance(new, str | int | float):
            raise UserError(f"labels: the new name for {old!r} must be text, not {new!r}")
    return {as_cell(old): as_cell(new) for old, new in table.items()}


def _matches(label: str, value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return label.casefold() in (str(value).casefold(), str(int(value)))
    if isinstance(value, str):
        return label == value.strip()
    is_decimal = re.fullmatch(r"-?\d+[.,]\d+", label, re.ASCII)
    return bool(float(label.replace(",", ".")) == value) if is_decimal else label == as_cell(value)
