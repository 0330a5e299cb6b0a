"""A model's parameters, and the values that each accepts."""

import math
import sys
from dataclasses import dataclass
from numbers import Real

import numpy as np

from cogsweep.simcore.arrays import Array
from cogsweep.simcore.errors import UserError, unknown

Value = bool | int | float | str

_LARGEST = {int: 2**53, float: sys.float_info.max}


@dataclass(frozen=True)
class Parameter:
    """One setting of a model. Its type is that of its default; NaN leaves it to the model.

    A name such as `w_<feature>` stands for one parameter per feature in the user's data; see
    `Design.placeholders`. Points that agree on all `shared` parameters can share costly work, such
    as drawing stimuli or training, so the runner keeps them together. `searched` is the range in
    which a fit to means looks, if that should be narrower than the one allowed.
    """

    name: str
    default: Value
    meaning: str
    at_least: float = -math.inf
    above: float = -math.inf
    at_most: float = math.inf
    choices: tuple[str, ...] = ()
    unit: str = ""
    shared: bool = False
    searched: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.default, np.generic):
            object.__setattr__(self, "default", self.default.item())
        if not isinstance(self.default, Value):
            raise UserError(f"the default of {self.name} must be a number, text, true or false")

    @property
    def kind(self) -> type:
        return type(self.default)

    @property
    def allowed(self) -> str:
        """The accepted values, in words."""
        if self.kind is str:
            return " or ".join(self.choices) or "text"
        if self.kind is bool:
            return "true or false"
        noun = "a whole number" if self.kind is int else "a number"
        if math.isfinite(self.at_least) and math.isfinite(self.at_most):
            return f"{noun} from {self.at_least:,.10g} to {self.at_most:,.10g}"
        limits = {"at least": self.at_least, "above": self.above, "at most": self.at_most}
        stated = [f"{word} {x:,.10g}" for word, x in limits.items() if math.isfinite(x)]
        return f"{noun} {' and '.join(stated)}".strip()

    def accept(self, value: object) -> Value:
        """The value in this parameter's own type, so that 1 and 1.0 are the same point."""
        if isinstance(value, np.generic):
            value = value.item()
        if self.kind is str and isinstance(value, str):
            if self.choices and value not in self.choices:
                raise unknown(self.name, value, self.choices)
            return value
        if self.kind is bool and isinstance(value, bool):
            return value
        if self.kind in _LARGEST and isinstance(value, Real) and not isinstance(value, bool):
            number: float = value  # type: ignore[assignment]
            if abs(number) <= _LARGEST[self.kind] and self._contains(np.float64(number)):
                return int(number) if self.kind is int else float(number) + 0.0  # -0.0 is 0.0
        raise UserError(f"{self.name} must be {self.allowed}, not {value!r}")

    def accept_all(self, values: Array) -> Array:
        """`accept` for an array, without a Python call for each number."""
        if self.kind in _LARGEST and values.dtype.kind in "iuf":
            with np.errstate(invalid="ignore"):
                wrong = ~(self._contains(values) & (np.abs(values) <= _LARGEST[self.kind]))
            if not wrong.any():
                return values.astype(self.kind)
            values = values[wrong]
        return np.array([self.accept(value) for value in values.flat]).reshape(values.shape)

    def _contains(self, x: Array | np.float64) -> Array:
        inside = (x >= self.at_least) & (x > self.above) & (x <= self.at_most)
        return np.asarray(inside & (x == np.floor(x)) if self.kind is int else inside)


PARTICIPANTS = Parameter("participants", 1, "simulated people", at_least=1, at_most=10**9)
SEED = Parameter("seed", 0, "chooses the simulated people", at_least=0, at_most=2**53)
GROUP = Parameter("group", "", "points of different groups are different people", shared=True)
