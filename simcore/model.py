"""The model declaration. Validation, help, storage, summaries and figures all follow from it."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from cogsweep.simcore.arrays import Array, Flags, Points
from cogsweep.simcore.block import Block, Outputs
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.inputs import Input, Inputs, Table
from cogsweep.simcore.parameters import Parameter

if TYPE_CHECKING:
    from cogsweep.simcore.fitting.likelihood import Likelihood

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Factor:
    """One way in which conditions differ. With no `levels`, the model's `Design` supplies them."""

    name: str
    meaning: str
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    """A measure, or a column of an extra table. `label` is for axes, and includes the unit."""

    name: str
    meaning: str
    kind: type = float
    nullable: bool = False
    label: str = ""


@dataclass(frozen=True)
class Plot:
    """How to draw an extra table: the mean of y against x or, with no y, the distribution of x.

    `lines` and `panels` name columns, or factors. Any other factor gets panels too.
    """

    x: str
    y: str | None = None
    lines: tuple[str, ...] = ()
    panels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExtraTable:
    """Detail that is computed only when a spec lists it under `record`.

    `check` is like `Model.check`, for limits that hold only then.
    """

    name: str
    meaning: str
    columns: tuple[Column, ...]
    plot: Plot | None = None
    check: Callable[[Points, Any], None] = lambda points, data: None


@dataclass(frozen=True)
class Design:
    """What a model makes of its inputs, once for a whole run.

    levels: for each factor that declares none.
    carried: further columns, with a row for each level of the first factor.
    shown: those of them that tables print beside each level.
    placeholders: what each `<name>` in a parameter's name stands for.
    data: anything that `simulate` needs; it comes back as `Block.data`.
    notes: what the user should know, such as how many rows were left out.
    """

    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    carried: Table | None = None
    shown: tuple[str, ...] = ()
    placeholders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    data: Any = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Model:
    """A model, as the rest of cogsweep sees it.

    The conditions are every combination of the factors' levels, with the last factor changing
    fastest.

    simulate: computes the measures for a block. A participant's numbers at a point must not
        depend on what else is in the block.
    headline: the measures that tables show unless asked for another; the first, if empty.
    prepare: turns the inputs into a `Design`.
    check: raises `UserError` for values that are in range singly but impossible together.
    exact: says which points involve no chance, so that one participant settles a claim.
    likelihood: how to fit a choice model to responses. Any model can be fitted to means.
    revision: goes up whenever the same spec would give different numbers.
    """

    name: str
    title: str
    parameters: tuple[Parameter, ...]
    factors: tuple[Factor, ...]
    measures: tuple[Column, ...]
    simulate: Callable[[Block], Outputs]
    headline: tuple[str, ...] = ()
    inputs: tuple[Input, ...] = ()
    tables: tuple[ExtraTable, ...] = ()
    prepare: Callable[[Inputs], Design] = lambda inputs: Design()
    check: Callable[[Points, Any], None] = lambda points, data: None
    exact: Callable[[Points], Flags | bool] = lambda points: False
    likelihood: "type[Likelihood] | None" = None
    revision: int = 1

    def parameters_for(self, design: Design) -> dict[str, Parameter]:
        """The parameters by name, with those named after the data spelled out."""
        parameters = {}
        for parameter in self.parameters:
            # Literal text and placeholders alternate.
            pieces = re.split(r"<(\w+)>", parameter.name)
            options = [design.placeholders[p] if i % 2 else [p] for i, p in enumerate(pieces)]
            for name in map("".join, product(*options)):
                if name in parameters:
                    raise UserError(f"two parameters would be called {name}; rename what gives it")
                parameters[name] = replace(parameter, name=name)
        return parameters

    def levels_for(self, design: Design) -> dict[str, Sequence[str]]:
        return {f.name: f.levels or design.levels[f.name] for f in self.factors}

    def tables_named(self, names: Sequence[str]) -> tuple[ExtraTable, ...]:
        known = [table.name for table in self.tables]
        for name in names:
            if name not in known:
                raise unknown("table", name, known)
        return tuple(table for table in self.tables if table.name in names)


def require(holds: Flags, message: str, **values: Array) -> None:
    """For `Model.check`: refuse the first point at which a rule is broken, quoting its values."""
    if not holds.all():
        first = np.argmin(holds)
        raise UserError(message.format(**{name: v[first] for name, v in values.items()}))


def note_idle(points: Points, names: Sequence[str], unless: str) -> None:
    """For `Model.check`: say that sweeping these parameters changes nothing here."""
    for name in names:
        if (points[name] != points[name][0]).any():
            logger.warning(f"{name} has no effect unless {unless}.")
