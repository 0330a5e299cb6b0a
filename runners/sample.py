"""`[sample]`: points spread through ranges of the parameters, rather than on a grid."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field, StrictInt

from cogsweep.runners.spec import Section, validate
from cogsweep.simcore.arrays import Array, Floats
from cogsweep.simcore.errors import UserError, located
from cogsweep.simcore.parameters import Parameter


class Span(Section):
    start: float = Field(alias="from", strict=True)
    to: float = Field(strict=True)
    scale: Literal["linear", "log"] = "linear"

    def check(self) -> None:
        if self.scale == "log" and min(self.start, self.to) <= 0:
            raise UserError('scale = "log" needs both ends above 0')


class Sample(Section):
    method: Literal["sobol", "lhs", "random", "saltelli"] = "sobol"
    points: StrictInt = Field(ge=1)
    ranges: dict[str, dict[str, Any]] = Field(min_length=1)

    def __len__(self) -> int:
        """Each of Saltelli's base points brings a second, and one more for each parameter."""
        return min(self.points * (len(self.ranges) + 2 if self.method == "saltelli" else 1), 2**62)

    def values(self, parameters: Mapping[str, Parameter], seed: int) -> dict[str, Array]:
        values = {}
        for (name, given), unit in zip(self.ranges.items(), self._cube(seed).T, strict=True):
            with located(f"ranges.{name}"):
                values[name] = _spread(unit, validate(Span, given), parameters[name])
        return values

    def described(self) -> dict[str, Any]:
        spans = {n: validate(Span, x).model_dump(by_alias=True) for n, x in self.ranges.items()}
        return {"method": self.method, "points": self.points, "ranges": spans}

    def _cube(self, seed: int) -> Floats:
        """From Philox's raw words, which no release of NumPy or SciPy will change."""
        count, width = self.points, len(self.ranges)
        words = np.random.Philox(key=np.array([seed, 1], np.uint64)).random_raw
        if self.method in ("random", "lhs"):
            uniform: Floats = (words((count, width)) >> 11) * 2.0**-53
            if self.method == "random":
                return uniform
            return (words((count, width)).argsort(axis=0, kind="stable") + uniform) / count
        from scipy.stats import qmc

        columns = width * (2 if self.method == "saltelli" else 1)
        plain = qmc.Sobol(columns, scramble=False).random_base2(math.ceil(math.log2(count)))[:count]
        # A random digital shift keeps the sequence's balance, and moves it off the edges.
        cube: Floats = ((plain * 2.0**53).astype(np.uint64) ^ (words(columns) >> 11)) * 2.0**-53
        if self.method == "sobol":
            return cube
        from_second = np.vstack([np.zeros(width), np.eye(width), np.ones(width)]) > 0
        return np.where(from_second, cube[:, None, width:], cube[:, None, :width]).reshape(
            -1, width
        )


def _spread(unit: Floats, span: Span, parameter: Parameter) -> Array:
    span.check()
    if parameter.kind not in (int, float):
        raise UserError(f"{parameter.name} is not a number; list its values under [sweep]")
    low, high = sorted(float(parameter.accept(end)) for end in (span.start, span.to))
    top = high + (parameter.kind is int)  # so that the highest whole number has its full share
    values = low * (top / low) ** unit if span.scale == "log" else low + (top - low) * unit
    whole = np.floor(values) if parameter.kind is int else values
    return np.asarray(whole.clip(low, high).astype(parameter.kind))
