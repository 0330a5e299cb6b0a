"""Columns of text as whole numbers, which are quick to compare, sort and group."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogsweep.simcore.arrays import Array, Flags, Ints
from cogsweep.simcore.block import Labels


def encode(cells: Sequence[str], at: Ints | None = None) -> Labels:
    """The distinct labels in their natural order; for `cells[at]`, if that is given."""
    encoded = pa.array(cells, pa.string()).dictionary_encode()
    found, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    return relabelled(Labels(codes if at is None else codes[at], found), str)


def relabelled(column: Labels, rename: Callable[[str], str]) -> Labels:
    names = list(map(rename, column.labels))
    ordered = sorted(set(names), key=natural)
    place = {name: code for code, name in enumerate(ordered)}
    return Labels(np.array([place[name] for name in names], np.int64)[column.codes], ordered)


def natural(label: str) -> tuple[Any, ...]:
    """A key that puts 2 before 10, and s2 before s10."""
    if (label.isascii() and label.isdigit()) or re.fullmatch(r"-?\d+(\.\d+)?", label, re.ASCII):
        return 0, float(label), label
    return 1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold()), label


def present(column: Labels, rows: Flags) -> list[str]:
    used = np.flatnonzero(np.bincount(column.codes[rows], minlength=len(column.labels)))
    return [column.labels[code] for code in used.tolist()]


def having(column: Labels, test: Callable[[str], bool]) -> Flags:
    return np.array(list(map(test, column.labels)), bool)[column.codes]


def combined(columns: Sequence[Array]) -> tuple[Ints, Ints]:
    """Number the distinct rows of some columns in order. Also, the first row with each number."""
    code = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, inner = np.unique(column, return_inverse=True)
        if len(distinct) * (int(code.max(initial=0)) + 1) > 2**62:
            code = np.unique(code, return_inverse=True)[1]
        code = code * len(distinct) + inner
    _, first, code = np.unique(code, return_index=True, return_inverse=True)
    return code, first
