"""The points of a sweep, computed from their numbers so that none has to be stored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field, StrictInt

from cogsweep.runners.sample import Sample, Span
from cogsweep.runners.spec import Spec, is_swept, validate
from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.errors import UserError, located, unknown
from cogsweep.simcore.parameters import GROUP, Parameter, Value

MOST_POINTS = 10_000_000
_DIGITS = 12

# Parameters that change together: one swept parameter, or all those under [[points]].
Axis = dict[str, Array]


class Range(Span):
    steps: StrictInt = Field(ge=2)

    def __len__(self) -> int:
        return min(self.steps, 2**62)

    def values(self) -> Floats:
        """The steps, as the decimals that a person would type: 0.3, not 0.30000000000000004."""
        self.check()
        if self.scale == "log":
            exact = np.geomspace(self.start, self.to, self.steps)
        else:
            exact = np.linspace(self.start, self.to, self.steps)
            exact[np.abs(exact) < np.abs(exact).max() * 10.0**-_DIGITS] = 0
        rounded = np.array([float(f"{x:.{_DIGITS}g}") for x in exact.tolist()])
        rounded[[0, -1]] = self.start, self.to
        return rounded


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes is a cell, with the last axis changing fastest.

    A point's number is its cell's, unless the grid has grown: `cells` then has each point's cell.
    """

    fixed: dict[str, Value]
    axes: tuple[Axis, ...]
    # The spec's [sweep], [[points]] and [sample], checked and with defaults filled in.
    described: dict[str, Any]
    cells: Ints | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(next(iter(axis.values()))) for axis in self.axes)

    @property
    def swept(self) -> dict[str, Array]:
        return {name: values for axis in self.axes for name, values in axis.items()}

    def __len__(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def _number_of_cell(self) -> Ints | None:
        return None if self.cells is None else np.argsort(self.cells)

    def places(self, numbers: Ints) -> tuple[Ints, ...]:
        """Where these points stand on each axis."""
        cells = numbers if self.cells is None else self.cells[numbers]
        return np.unravel_index(cells, self.shape) if self.axes else ()

    def numbers(self, places: Sequence[Any]) -> Ints:
        """The reverse of `places`."""
        cells = np.asarray(np.ravel_multi_index(places, self.shape))
        return cells if self._number_of_cell is None else self._number_of_cell[cells]

    def counterparts(self, numbers: Ints, group: str) -> Ints:
        """For each point, the one in another group that is otherwise at the same place."""
        places: list[Any] = list(self.places(numbers))
        which = next(at for at, axis in enumerate(self.axes) if GROUP.name in axis)
        places[which] = np.full_like(numbers, self.axes[which][GROUP.name].tolist().index(group))
        return self.numbers(places)

    def positions(self, numbers: Ints) -> dict[str, Array]:
        """For each swept parameter, where these points' values stand in `swept`."""
        places = self.places(numbers)
        return {name: at for axis, at in zip(self.axes, places, strict=True) for name in axis}

    def points(self, numbers: Ints) -> dict[str, Array]:
        swept = self.swept
        fixed = {name: np.full(len(numbers), value) for name, value in self.fixed.items()}
        return fixed | {name: swept[name][at] for name, at in self.positions(numbers).items()}

    def ends(self) -> tuple[int, int]:
        """The points with the lowest and the highest values on every axis."""
        orders = [np.lexsort(list(axis.values())) for axis in self.axes]
        low, high = (self.numbers([order[end] for order in orders]) for end in (0, -1))
        return int(low), int(high)

    def ordered_by(self, names: list[str]) -> Ints:
        """The point numbers, with points that agree on these parameters side by side."""
        numbers, swept = np.arange(len(self)), self.swept
        if not (names := [name for name in names if name in swept]):
            return numbers
        places = self.positions(numbers)
        codes = [np.unique(swept[name], return_inverse=True)[1][places[name]] for name in names]
        return np.lexsort(codes[::-1]).astype(np.int64)


def build_grid(spec: Spec, parameters: Mapping[str, Parameter]) -> Grid:
    in_points = dict.fromkeys(name for point in spec.points for name in point)
    with located("[sample]"):
        sample = validate(Sample, spec.sample) if spec.sample else None
    sampled = sample.ranges if sample else {}
    homes = {
        "[fixed]": spec.fixed,
        "[sweep]": spec.sweep,
        "[[points]]": in_points,
        "[sample]": sampled,
    }
    if any(GROUP.name in names for names in homes.values()):
        parameters = {GROUP.name: GROUP, **parameters}
    _check_names(homes, parameters)

    fixed = {
        n: p.default for n, p in parameters.items() if n not in spec.sweep | in_points | sampled
    }
    for name, value in spec.fixed.items():
        with located("[fixed]"):
            if is_swept(value):
                raise UserError(f"{name} has several values; move it to [sweep]")
            fixed[name] = parameters[name].accept(value)

    rows = []
    for number, point in enumerate(spec.points, start=1):
        with located(f"[[points]] number {number}"):
            given = {name: parameters[name].accept(value) for name, value in point.items()}
            rows.append(tuple(given.get(name, parameters[name].default) for name in in_points))
    rows = list(dict.fromkeys(rows)) if in_points else []
    axes = (
        [dict(zip(in_points, map(np.array, zip(*rows, strict=True)), strict=True))] if rows else []
    )

    sweeps = {name: _read_sweep(name, given) for name, given in spec.sweep.items()}
    count = max(1, len(rows)) * len(sample or [0]) * math.prod(map(len, sweeps.values()))
    if count > MOST_POINTS:
        raise UserError(
            f"the sweep has {count:,} points, and the limit is {MOST_POINTS:,}; use fewer steps"
        )
    if sample:
        with located("[sample]"):
            axes.append(sample.values(parameters, spec.seed))
    described = {}
    for name, given in sweeps.items():
        with located("[sweep]"):
            values = _distinct_values(parameters[name], given)
        axes.append({name: values})
        is_range = isinstance(given, Range)
        described[name] = given.model_dump(by_alias=True) if is_range else values.tolist()
    # A default of NaN means "not given".
    points = [{n: x for n, x in zip(in_points, row, strict=True) if x == x} for row in rows]
    sections = {"sweep": described, "points": points}
    return Grid(fixed, tuple(axes), sections | ({"sample": sample.described()} if sample else {}))


def _check_names(sections: dict[str, dict[str, Any]], parameters: Mapping[str, Parameter]) -> None:
    homes: dict[str, str] = {}
    for section, names in sections.items():
        for name in names:
            if name in Spec.model_fields and name not in parameters:
                raise UserError(f"{section}: {name} belongs at the top, above the first section")
            if name not in parameters:
                raise UserError(f"{section}: {unknown('parameter', name, parameters)}")
            if homes.setdefault(name, section) != section:
                raise UserError(f"{name} is set in both {homes[name]} and {section}; keep one")


def _read_sweep(name: str, given: Any) -> Any:
    with located(f"[sweep] {name}"):
        if isinstance(given, Mapping):
            return validate(Range, given)
        if not is_swept(given):
            raise UserError(f"give a list or a range; a single value, {given!r}, goes in [fixed]")
        if not len(given):
            raise UserError("the list of values is empty")
        return given


def _distinct_values(parameter: Parameter, given: Any) -> Array:
    if isinstance(given, Range):
        with located(parameter.name):
            steps = given.values()
        values = parameter.accept_all(steps.round() if parameter.kind is int else steps)
    else:
        values = np.array([parameter.accept(value) for value in given])
    return values[np.sort(np.unique(values, return_index=True)[1])]
