"""The values over which a least-squares fit searches, as a unit cube."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array, Floats
from cogsweep.simcore.parameters import Parameter

# Without bounds, a search goes up to this many times the default. Whole numbers are mostly counts
# of cycles, epochs or items, which take time.
_REACH, _WHOLE_REACH = 1000, 10


@dataclass(frozen=True)
class Axis:
    """Maps 0 to 1 onto a parameter's range: evenly near 0, and on a log scale beyond `knee`.

    A parameter that is not a number is searched as a place in `options`.
    """

    parameter: Parameter
    low: float
    high: float
    knee: float
    options: tuple[Any, ...] = ()

    @property
    def is_whole(self) -> bool:
        return self.parameter.kind is not float

    @property
    def length(self) -> float:
        """In units of about one factor of e."""
        return math.asinh(self.high / self.knee) - math.asinh(self.low / self.knee)

    @property
    def default(self) -> float:
        default: Any = self.parameter.default
        value = self.options.index(default) if self.options else default
        return float(self.position(np.array(value))) if value == value else 0.5

    def number(self, position: Floats) -> Floats:
        if self.options:
            return np.minimum(np.floor(position * len(self.options)), self.high)
        number = self.knee * np.sinh(math.asinh(self.low / self.knee) + position * self.length)
        number = np.select([position <= 0, position >= 1], [self.low, self.high], number)
        return np.clip(number.round() if self.is_whole else number, self.low, self.high)

    def position(self, number: Floats) -> Floats:
        if self.options:
            return (number + 0.5) / len(self.options)
        return np.clip(
            (np.arcsinh(number / self.knee) - math.asinh(self.low / self.knee)) / self.length, 0, 1
        )

    def text(self, number: float) -> str:
        return str(self.options[int(number)]).lower() if self.options else f"{number:.4g}"

    def values(self, numbers: Floats) -> Array:
        """As the model takes them."""
        if self.options:
            return np.take(self.options, numbers.astype(int))
        return numbers.astype(self.parameter.kind)


def axis_for(parameter: Parameter, bounds: list[float] | None) -> Axis:
    if parameter.kind not in (int, float):
        options = parameter.choices or (False, True)
        return Axis(parameter, 0, len(options) - 1, 1, options)
    default = float(parameter.default)
    size = abs(default) if default and math.isfinite(default) else 1.0
    reach = max(_WHOLE_REACH * size, 100) if parameter.kind is int else _REACH * size
    least = parameter.above + (1 if parameter.kind is int else 1e-6 * size)
    low, high = (
        bounds
        or parameter.searched
        or (max(parameter.at_least, least, -reach), min(parameter.at_most, reach))
    )
    return Axis(parameter, low, high, min(size, high - low) / 10)
