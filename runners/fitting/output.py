"""The tables of a fit folder, and what every kind of candidate gives the runner."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from cogsweep.runners.parquet import text_column
from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.block import Labels
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.fitting.diagnosis import Status
from cogsweep.simcore.fitting.likelihood import Spread
from cogsweep.simcore.streams import word_for
from cogsweep.simcore.table import fold

_OUR_COLUMNS = {
    *("candidate", "model", "n", "log_likelihood", "n_parameters", "aic", "bic", "rmse"),
    *("cv_log_likelihood", "cv_rmse", "status", "starts", "starts_at_best", "note"),
    *("parameter", "estimate", "low", "high", "reached", "free"),
    *("response", "count", "observed", "predicted", "category", "strength"),
}


@dataclass(frozen=True)
class Crew:
    """How one task may use several cores, and say what share of one fit it has just done."""

    spread: Spread
    workers: int
    progressed: Callable[[float], None]


class Candidate(Protocol):
    """`order` lists the groups in the order in which they are fitted."""

    @property
    def naming(self) -> "Naming": ...

    @property
    def order(self) -> Ints: ...

    def fit(self, groups: Ints, crew: Crew) -> dict[str, pa.Table]: ...


@dataclass(frozen=True)
class Naming:
    """Starts each table with the columns that say whose fit a row belongs to."""

    candidate: str
    model: str
    groups: Mapping[str, Array]
    seed: int

    def generator(self, group: int) -> np.random.Generator:
        """Keyed by the group's label, so that other groups make no difference to its draws."""
        word = word_for(json.dumps([labels[group] for labels in self.groups.values()]))
        return np.random.Generator(np.random.Philox(key=np.array([self.seed, word], np.uint64)))

    def table(self, groups: Ints, owner: Ints, columns: Mapping[str, Any]) -> pa.Table:
        """For rows that belong to `groups[owner]`."""
        keys = {name: Labels(owner, labels[groups]) for name, labels in self.groups.items()}
        keys["candidate"] = Labels(np.zeros_like(owner), [self.candidate])
        return pa.table({name: _column(x) for name, x in {**keys, **columns}.items()})

    def fits(
        self, groups: Ints, n: Array, height: Floats, n_parameters: Ints, **columns: Any
    ) -> pa.Table:
        first = {
            "model": Labels(np.zeros_like(groups), [self.model]),
            "n": n.astype(np.int64),
            "log_likelihood": height,
            "n_parameters": n_parameters.astype(np.int64),
            "aic": 2 * n_parameters - 2 * height,
            "bic": np.log(n) * n_parameters - 2 * height,
        }
        columns["status"] = Labels(columns["status"], [status.name.lower() for status in Status])
        return self.table(groups, np.arange(len(groups)), first | columns)

    def estimates(
        self, groups: Ints, names: Sequence[str], free: Sequence[bool], **columns: Floats
    ) -> pa.Table:
        """Each column is (groups, names)."""
        owner, which = np.indices((len(groups), len(names))).reshape(2, -1)
        flat = {name: values.ravel() for name, values in columns.items()}
        return self.table(
            groups,
            owner,
            {"parameter": Labels(which, names), **flat, "free": np.array(free, bool)[which]},
        )


def refuse_clashes(names: Sequence[str]) -> None:
    """The user's columns stand beside ours in the tables."""
    keys = list(map(fold, names))
    for name, key in zip(names, keys, strict=True):
        if key in _OUR_COLUMNS:
            raise UserError(f"the results have their own column {key!r}; rename {name} in the data")
        if keys.count(key) > 1:
            raise UserError(f"the column {name} is named twice; it can serve only one purpose")


def _column(values: Any) -> pa.Array:
    return text_column(values) if isinstance(values, Labels) else pa.array(values, from_pandas=True)
