"""Writes a table as text, CSV, Markdown or LaTeX. In each, users' labels stay plain text."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from cogsweep.simcore.errors import unknown

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}
)


@dataclass(frozen=True)
class Printed:
    """A column as it is to be printed."""

    header: str
    cells: Sequence[str]
    numeric: bool = False


# A table's columns, and its notes.
Section = tuple[list[Printed], list[str]]


def as_text(columns: Sequence[Printed], notes: Sequence[str] = ()) -> str:
    header, *rows = _aligned(columns, _one_line)
    rule = ["-" * cell_len(cell) for cell in header]
    lines = ["  ".join(row).rstrip() for row in (header, rule, *rows)]
    return "\n".join([*lines, *([""] if notes else []), *map(_one_line, notes)])


def as_markdown(columns: Sequence[Printed], notes: Sequence[str] = ()) -> str:
    header, *rows = _aligned(columns, _markdown)
    rule = [
        "-" * max(2, cell_len(cell) - 1) + (":" if column.numeric else "-")
        for cell, column in zip(header, columns, strict=True)
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return "\n\n".join([table, *map(_markdown, notes)])


def as_latex(columns: Sequence[Printed], notes: Sequence[str] = ()) -> str:
    """A tabular for the booktabs package, with the notes as comments."""
    cells = _aligned(columns, lambda cell: _one_line(cell).translate(_LATEX))
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    comments = [f"% {_one_line(note)}" for note in notes]
    start = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*comments, *start, *rows, r"\bottomrule", r"\end{tabular}"])


WRITERS = {"text": as_text, "markdown": as_markdown, "latex": as_latex}


def write(format: str, sections: Sequence[Section]) -> str:
    if format not in WRITERS:
        raise unknown("format", format, [*WRITERS, "csv"])
    return "\n\n".join(WRITERS[format](*section) for section in sections)


def write_frame(format: str, frame: pd.DataFrame, notes: Sequence[str] = ()) -> str:
    return as_csv(frame) if format == "csv" else write(format, [(printed(frame), list(notes))])


def printed(frame: pd.DataFrame) -> list[Printed]:
    columns = frame.items()
    return [Printed(str(n), list(map(label, x.tolist())), x.dtype.kind in "if") for n, x in columns]


def label(value: Any) -> str:
    """A parameter's value or a condition's label, as a person would write it."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}" if abs(value) < 1e5 else f"{value:.12g}"
    return "" if value is None else str(value)


def as_csv(frame: pd.DataFrame, header: bool = True) -> str:
    safe = frame.copy()
    for place, kind in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            cells = frame.iloc[:, place]
            safe.isetitem(place, cells.map({x: _inert(x) for x in cells.dropna().unique()}).array)
    names = [_inert(name) for name in frame.columns]
    return safe.to_csv(index=False, header=header and names, lineterminator="\n").removesuffix("\n")


def _inert(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if re.match(r"[=+\-@\t\r](?!\d*\.?\d+$)", cell) else cell


def _one_line(cell: str) -> str:
    return cell if cell.isprintable() else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell)


def _markdown(cell: str) -> str:
    # An underscore inside a word, as in a parameter's name, is not emphasis.
    special = r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", _one_line(cell))


def _aligned(columns: Sequence[Printed], escape: Callable[[str], str]) -> list[tuple[str, ...]]:
    padded = []
    for column in columns:
        # Most columns repeat a few cells, or need no escapes at all.
        cells = [column.header, *column.cells]
        if escape(together := " ".join(cells)) != together:
            cells = list(map(cache(escape), cells))
        is_narrow = together.replace("±", "").isascii()
        lengths = list(map(len if is_narrow else cell_len, cells))
        width, pad = max(lengths), str.rjust if column.numeric else str.ljust
        padded.append([pad(x, width - n + len(x)) for x, n in zip(cells, lengths, strict=True)])
    return list(zip(*padded, strict=True))
