"""Columns of text as whole numbers, which are quick to compare, sort and group."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogsweep.simcore.arrays import Array, Flags, Ints
from cogsweep.simcore.block import Labels


def encode(cells: Any) -> Labels:
    """Text as codes for its distinct labels, in their natural order."""
    encoded = pa.array(cells, pa.string()).dictionary_encode()
    return in_order(Labels(encoded.indices.to_numpy(), encoded.dictionary.to_pylist()))


def in_order(*columns: Labels) -> Labels:
    """The columns end to end, coded by the distinct labels that they use, in natural order."""
    used = [
        np.array(c.labels, object)[np.bincount(c.codes, minlength=len(c.labels)) > 0]
        for c in columns
    ]
    ordered = sorted(set(np.concatenate(used)), key=natural)
    place = {name: code for code, name in enumerate(ordered)}
    codes = [np.array([place.get(x, -1) for x in c.labels], np.int64)[c.codes] for c in columns]
    return Labels(np.concatenate(codes), ordered)


def relabelled(column: Labels, rename: Callable[[str], str]) -> Labels:
    return in_order(Labels(column.codes, list(map(rename, column.labels))))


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
        inner, first = _numbered(column)
        code = code * len(first) + inner
        code = code if code.max(initial=0) < 2**31 else _numbered(code)[0]
    return _numbered(code)


def _numbered(values: Array) -> tuple[Ints, Ints]:
    """Sorting only the distinct values is several times quicker than `np.unique`."""
    values = values + 0.0 if values.dtype.kind == "f" else values  # -0.0 is 0.0
    encoded = pa.array(values).dictionary_encode()
    code = np.argsort(np.argsort(encoded.dictionary.to_numpy(zero_copy_only=False)))[
        encoded.indices
    ]
    first = np.full(len(encoded.dictionary), len(code))
    np.minimum.at(first, code, np.arange(len(code)))
    return code, first
