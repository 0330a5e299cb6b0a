"""The model declaration. Validation, help, storage, summaries and figures all follow from it."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from cogsweep.simcore.arrays import Array, Flags, Points
from cogsweep.simcore.block import Block, Outputs
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.inputs import Input, Inputs
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.table import Table

if TYPE_CHECKING:
    from cogsweep.simcore.fitting.likelihood import Likelihood

_RESERVED = "point", "participant", "group", "n"
_is_quiet = ContextVar("is_quiet", default=False)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Factor:
    """One way in which conditions differ.

    With no `levels`, the model's `Design` supplies them; or they are 1, 2, ... up to the value of
    the parameter `counted_by`, which then cannot be swept.
    """

    name: str
    meaning: str
    levels: Sequence[str] | Sequence[float] = ()
    counted_by: str | None = None

    @property
    def is_from_inputs(self) -> bool:
        return not len(self.levels) and not self.counted_by


@dataclass(frozen=True)
class Column:
    """A measure, or a column of an extra table. `label` is for axes, and includes the unit.

    `is_probability` says that it is the chance of a response, from which `power` can sample trials.
    If the last factor's levels are a trial's possible responses, `among` names that factor.
    """

    name: str
    meaning: str
    kind: type = float
    nullable: bool = False
    label: str = ""
    is_probability: bool = False
    among: str = ""

    def __post_init__(self) -> None:
        if self.kind not in (float, int, bool, str):
            raise UserError(f"the kind of {self.name} must be float, int, bool or str")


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
    can_pair: says that `simulate` takes paired blocks, which makes `[vary]` fast.
    likelihood: how to fit a choice model to responses. Any model can be fitted to means.
    revision: goes up whenever the same spec would give different numbers.
    """

    name: str
    title: str
    parameters: Sequence[Parameter]
    factors: Sequence[Factor]
    measures: Sequence[Column]
    simulate: Callable[[Block], Outputs]
    headline: tuple[str, ...] = ()
    inputs: Sequence[Input] = ()
    tables: Sequence[ExtraTable] = ()
    prepare: Callable[[Inputs], Design] = lambda inputs: Design()
    check: Callable[[Points, Any], None] = lambda points, data: None
    exact: Callable[[Points], Flags | bool] = lambda points: False
    can_pair: bool = False
    likelihood: "type[Likelihood] | None" = None
    revision: int = 1

    def __post_init__(self) -> None:
        kinds = {
            "parameters": Parameter,
            "factors": Factor,
            "measures": Column,
            "tables": ExtraTable,
        }
        for key, kind in kinds.items():
            given = getattr(self, key)
            if not isinstance(given, list | tuple) or not all(isinstance(x, kind) for x in given):
                raise UserError(f"{self.name}: {key} must be a list of {kind.__name__}")
            object.__setattr__(self, key, tuple(given))
        if not self.parameters or all(measure.kind is str for measure in self.measures):
            raise UserError(f"{self.name} needs a parameter and a numeric measure")
        named: list[Any] = [*self.parameters, *self.factors, *self.measures]
        names = [*_RESERVED, *(each.name.casefold() for each in named)]
        names += [f"{m.name}{ending}".casefold() for m in self.measures for ending in ("_sd", "_n")]
        if wrong := sorted(name for name in names if names.count(name) > 1):
            raise UserError(f"{self.name}: two columns of the results would be called {wrong[0]!r}")
        if wrong := sorted(set(self.headline) - {measure.name for measure in self.measures}):
            raise unknown("headline measure", wrong[0], (measure.name for measure in self.measures))
        keys = {*_RESERVED[:3], *(each.name for each in named[: -len(self.measures)])}
        columns = {column.name for table in self.tables for column in table.columns}
        if wrong := sorted(columns & keys):
            raise UserError(f"{self.name}: two columns of a table would be called {wrong[0]!r}")
        # Each table is a folder, and some file systems ignore letter case.
        folders = [
            "results",
            "inputs",
            "state",
            "figures",
            *(t.name.casefold() for t in self.tables),
        ]
        for name in (table.name for table in self.tables):
            if not name.isidentifier() or folders.count(name.casefold()) > 1:
                raise UserError(f"{self.name}: a table cannot be called {name!r}")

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

    def levels_for(self, design: Design, fixed: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
        """`fixed` has the parameters that are the same for every point and participant."""
        levels: dict[str, Sequence[Any]] = {}
        for factor in self.factors:
            found = design.levels.get(factor.name, ()) if factor.is_from_inputs else factor.levels
            if factor.counted_by and factor.counted_by not in fixed:
                raise UserError(
                    f"{factor.counted_by} sets the number of conditions, so it takes one value"
                )
            if factor.counted_by:
                found = range(1, int(fixed[factor.counted_by]) + 1)
            if not 0 < len(found) == len(set(found)):
                raise UserError(
                    f"{self.name}: the factor {factor.name} needs levels, all different"
                )
            levels[factor.name] = found
        return levels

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
    for name in () if _is_quiet.get() else names:
        if (points[name] != points[name][0]).any():
            logger.warning(f"{name} has no effect unless {unless}.")


@contextmanager
def quietly() -> Iterator[None]:
    """Check values that the user did not choose, with no notes about them."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)
