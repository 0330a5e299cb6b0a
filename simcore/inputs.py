"""What a model takes under `[inputs]`: tables, and options that say how to use them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogsweep.simcore.errors import unknown
from cogsweep.simcore.parameters import Parameter


@dataclass(frozen=True)
class TableInput:
    """A table. It must have the `required` columns; `optional` ones are used if present.

    `default` names a file in `cogsweep.data`. `named_in` is an option that lists more required
    columns.
    """

    name: str
    meaning: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    default: str | None = None
    named_in: str | None = None

    def required_for(self, inputs: Mapping[str, Any]) -> tuple[str, ...]:
        return (*self.required, *(inputs[self.named_in] if self.named_in else ()))


@dataclass(frozen=True)
class Option:
    """A setting that holds for a whole run. With `many`, it is a list, empty by default."""

    value: Parameter
    many: bool = False

    @property
    def name(self) -> str:
        return self.value.name

    def accept(self, given: object) -> Any:
        if not self.many:
            return self.value.default if given is None else self.value.accept(given)
        if given is None:
            return []
        values = given if isinstance(given, list | tuple | range | np.ndarray) else [given]
        # Responses may be typed as 1 and 2.
        is_label = self.value.kind is str
        return [self.value.accept(str(x) if is_label and type(x) is int else x) for x in values]


Input = TableInput | Option
# Each option's value; and each table, or None where the user gave none.
Inputs = Mapping[str, Any]


def accept_inputs(declared: Sequence[Input], given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the names and the options, and fill in defaults. Tables pass through as they are."""
    names = [item.name for item in declared]
    for name in given:
        if name not in names:
            raise unknown("input", name, names)
    return {
        item.name: item.accept(given.get(item.name))
        if isinstance(item, Option)
        else given.get(item.name)
        for item in declared
    }
