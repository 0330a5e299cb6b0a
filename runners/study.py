"""A spec that has been checked against its model, and is ready to run."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from cogsweep.runners.claims import Comparison, parse_claims
from cogsweep.runners.conditions import Conditions, build_conditions
from cogsweep.runners.grid import Grid, build_grid
from cogsweep.runners.own_models import Found, find_model, reported_briefly
from cogsweep.runners.sources import Sources, read_sources
from cogsweep.runners.spec import Origin, Section, Spec, SpecSource, read_spec, validate
from cogsweep.simcore.arrays import Flags, Ints
from cogsweep.simcore.block import Block, Outputs
from cogsweep.simcore.errors import UserError, located, unknown
from cogsweep.simcore.model import Column, Design, ExtraTable, Model
from cogsweep.simcore.outputs import POINT_AXIS, joined
from cogsweep.simcore.parameters import GROUP, PARTICIPANTS, SEED, Parameter
from cogsweep.simcore.registry import get_model
from cogsweep.simcore.variation import Variation, run_block

MOST_SUMMARY_ROWS = 50_000_000
_POINTS_CHECKED_AT_ONCE = 100_000
# Tables put these beside the swept parameters and the factors.
_ANSWER_COLUMNS = {
    *("mean", "low", "high", "sd", "df", "standard_error", "measure", "of", "decimals", "minus"),
    *("claim", "comparison", "difference", "effect_size", "verdict", "ordering", "share", "points"),
    *("output", "parameter", "first_order", "total", "power", "margin", "note", "participants"),
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """`order` lists the point numbers in the order in which they are run."""

    name: str
    model: Model
    participants: int
    seed: int
    keeps_rows: bool
    tables: tuple[ExtraTable, ...]
    sources: Sources
    design: Design
    grid: Grid
    order: Ints
    conditions: Conditions
    comparisons: tuple[Comparison, ...]
    # Whether no point leaves anything to chance.
    is_exact: bool
    # The spec with every default filled in.
    described: dict[str, Any]
    variations: tuple[Variation, ...] = ()
    is_own: bool = False
    # The extents that the run had before it grew.
    earlier: tuple[dict[str, Any], ...] = ()

    @property
    def shared(self) -> list[str]:
        """The parameters whose equal values are run together."""
        parameters = self.model.parameters_for(self.design)
        return [GROUP.name, *(name for name, parameter in parameters.items() if parameter.shared)]

    @property
    def began_over_items(self) -> bool:
        first = self.earlier[0] if self.earlier else self.described
        return self.conditions.grouped and first["participants"] == 1

    @property
    def numeric_measures(self) -> list[Column]:
        return [measure for measure in self.model.measures if measure.kind is not str]

    @property
    def over_items(self) -> bool:
        """Whether means and intervals are over the items of a group, not over participants."""
        return self.conditions.grouped and self.participants == 1

    @property
    def table_names(self) -> list[str]:
        return (["results"] if self.keeps_rows else []) + [table.name for table in self.tables]

    def exact(self, numbers: Ints) -> Flags:
        """Which of these points leave nothing to chance."""
        exact = self.model.exact(self.grid.points(numbers)) & (not self.variations)
        return np.broadcast_to(exact, len(numbers))

    def simulate(self, numbers: Ints, participants: range) -> Outputs:
        """A model meets one group of people at a time."""
        points, record = self.grid.points(numbers), tuple(table.name for table in self.tables)
        groups = points.pop(GROUP.name, np.array([""]))
        starts = [0, *(np.flatnonzero(groups[1:] != groups[:-1]) + 1).tolist()]
        pieces = []
        for start, stop in pairwise([*starts, len(numbers)]):
            some = {name: values[start:stop] for name, values in points.items()}
            block = Block(
                some, participants, self.seed, self.design.data, record, str(groups[start])
            )
            pieces.append(run_block(self.model, block, len(self.conditions), self.variations))
        return joined(pieces, POINT_AXIS)


class _Vary(Section):
    distribution: Literal["normal", "lognormal", "uniform"] = "normal"
    sd: float = Field(ge=0, le=1e100, strict=True)


def build_study(source: SpecSource, changes: Mapping[str, Any] | None = None) -> Study:
    """Read a spec and its inputs, and refuse any mistake in them. Nothing is written."""
    spec, origin = read_spec(source, changes or {})
    with located(f"{origin.label} with --set" if changes else origin.label):
        return check_spec(spec, origin)


def reopen_study(described: Mapping[str, Any], folder: Path) -> Study:
    """The study of a bundled model's result folder, from its spec and its copies of the inputs."""
    with located(str(folder)):
        spec = validate(Spec, {**described, "model": get_model(described["model"])})
        return check_spec(spec, Origin(str(folder), folder.name, folder / "inputs"))


def check_spec(spec: Spec, origin: Origin) -> Study:
    found = find_model(spec.model, origin.folder)
    with reported_briefly(found):
        return _study(spec, origin, found)


def _study(spec: Spec, origin: Origin, found: Found) -> Study:
    model = found.model
    participants, seed = int(PARTICIPANTS.accept(spec.participants)), int(SEED.accept(spec.seed))
    with located("record"):
        tables = model.tables_named(spec.record)
    with located("[inputs]"):
        sources = read_sources(model, spec.inputs, origin.folder)
        sources.files.update(found.sources)
        design = model.prepare(sources.values)
    if not isinstance(design, Design):
        raise UserError(f"{model.name}'s prepare must return a Design")
    for note in design.notes:
        logger.warning(note)

    parameters = model.parameters_for(design)
    grid = build_grid(spec.model_copy(update={"seed": seed}), parameters)
    if wrong := sorted({*grid.swept, *(factor.name for factor in model.factors)} & _ANSWER_COLUMNS):
        raise UserError(
            f"tables have their own column {wrong[0]!r}; give that of {model.name} another name"
        )
    variations = _variations(spec, parameters, grid)
    fixed = {name: value for name, value in grid.fixed.items() if name not in spec.vary}
    added = {*grid.swept, *(variation.column for variation in variations)}
    conditions = build_conditions(model, design, spec.conditions, fixed, added)
    if len(grid) * conditions.groups > MOST_SUMMARY_ROWS:
        raise UserError(
            f"{len(grid):,} points × {conditions.groups:,} conditions is past the limit of "
            f"{MOST_SUMMARY_ROWS:,} summary rows; use fewer points, or group rows with `conditions`"
        )
    numeric = [measure.name for measure in model.measures if measure.kind is not str]
    groups = grid.swept[GROUP.name].tolist() if GROUP.name in grid.swept else []
    labels = {name: conditions.labels(name) for name in conditions.by} if spec.claims else {}
    comparisons = parse_claims(spec.claims, numeric, labels, groups)
    is_exact = not variations
    for start in range(0, len(grid), _POINTS_CHECKED_AT_ONCE):
        numbers = np.arange(start, min(len(grid), start + _POINTS_CHECKED_AT_ONCE))
        points = grid.points(numbers)
        for check in (model.check, *(table.check for table in tables)):
            check(points, design.data)
        is_exact &= bool(np.all(model.exact(points)))
    if is_exact and participants > 1:
        logger.warning(
            "Nothing here is left to chance, so all participants are alike and intervals have no "
            "width. One participant is enough, and with `conditions` gives intervals over items."
        )

    described = {
        "model": found.name,
        "participants": participants,
        "seed": seed,
        "keep": spec.keep,
        "record": [table.name for table in tables],
        "conditions": spec.conditions,
        "inputs": sources.described,
        "fixed": {name: x for name, x in grid.fixed.items() if x == x},  # NaN is not given
        **grid.described,
        "claims": spec.claims,
    }
    if variations:
        described["vary"] = {
            v.parameter.name: {"distribution": v.distribution, "sd": v.sd} for v in variations
        }
    study = Study(
        name=origin.name,
        model=model,
        participants=participants,
        seed=seed,
        keeps_rows=spec.keep == "participants",
        tables=tables,
        sources=sources,
        design=design,
        grid=grid,
        order=np.empty(0, np.int64),
        conditions=conditions,
        comparisons=comparisons,
        is_exact=is_exact,
        described=described,
        variations=variations,
        is_own=bool(found.sources),
    )
    return replace(study, order=grid.ordered_by(study.shared))


def _variations(
    spec: Spec, parameters: Mapping[str, Parameter], grid: Grid
) -> tuple[Variation, ...]:
    variations = []
    for name, given in sorted(spec.vary.items()):
        with located(f"[vary] {name}"):
            if name not in parameters:
                raise unknown("parameter", name, parameters)
            if not isinstance(given, Mapping):
                raise UserError('write { distribution = "normal", sd = ... }')
            variations.append(Variation(parameters[name], **dict(validate(_Vary, given))))
            variations[-1].check(grid.swept.get(name, np.array([grid.fixed.get(name)])))
    return tuple(variations)
