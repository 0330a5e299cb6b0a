"""Chooses rows by their values, as `--where` does."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from cogsweep.analysis.formats import label
from cogsweep.simcore.errors import UserError, unknown


def matching(frame: pd.DataFrame, where: dict[str, Any]) -> dict[str, list[Any]]:
    """The frame's own values that were asked for, exactly or as a table prints them."""
    chosen: dict[str, list[Any]] = {}
    for name, wanted in where.items():
        if name not in frame:
            raise unknown("column", name, frame.columns)
        present, chosen[name] = frame[name].drop_duplicates().tolist(), []
        for value in wanted if isinstance(wanted, list) else [wanted]:
            found = (
                [value] if value in present else [x for x in present if label(x) == label(value)]
            )
            if not found:
                raise unknown(name, value, map(label, present))
            chosen[name] += found
    return chosen


def select(frame: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    for name, values in matching(frame, where).items():
        frame = frame[frame[name].isin(values)]
    if not len(frame):
        raise UserError("no row has all of the chosen values")
    return frame.copy()


def varying(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if name in frame and frame[name].nunique(dropna=False) > 1]


def combinations(frame: pd.DataFrame, names: Iterable[str]) -> int:
    return len(frame[columns].drop_duplicates()) if (columns := list(names)) else 1
