"""A spec that has been checked against its model, and is ready to run."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cogsweep.runners.claims import Comparison, parse_claims
from cogsweep.runners.conditions import Conditions, build_conditions
from cogsweep.runners.grid import Grid, build_grid
from cogsweep.runners.sources import Sources, read_sources
from cogsweep.runners.spec import Origin, Spec, SpecSource, read_spec, validate
from cogsweep.simcore.arrays import Ints
from cogsweep.simcore.block import Block
from cogsweep.simcore.errors import UserError, located
from cogsweep.simcore.model import Column, Design, ExtraTable, Model
from cogsweep.simcore.parameters import PARTICIPANTS, SEED
from cogsweep.simcore.registry import get_model

MOST_SUMMARY_ROWS = 50_000_000
_POINTS_CHECKED_AT_ONCE = 100_000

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

    @property
    def numeric_measures(self) -> list[Column]:
        return [measure for measure in self.model.measures if measure.kind is not str]

    @property
    def over_items(self) -> bool:
        """Whether means and intervals are over the items of a group, not over participants."""
        return self.conditions.grouped and self.participants == 1

    @property
    def table_names(self) -> list[str]:
        return ["results"] * self.keeps_rows + [table.name for table in self.tables]

    def block(self, numbers: Ints, participants: range) -> Block:
        record = tuple(table.name for table in self.tables)
        return Block(self.grid.points(numbers), participants, self.seed, self.design.data, record)


def build_study(source: SpecSource, changes: Mapping[str, Any] | None = None) -> Study:
    """Read a spec and its inputs, and refuse any mistake in them. Nothing is written."""
    spec, origin = read_spec(source, changes or {})
    with located(f"{origin.label} with --set" if changes else origin.label):
        return check_spec(spec, origin)


def reopen_study(described: Mapping[str, Any], folder: Path) -> Study:
    """The study of a result folder, from its manifest's spec and its copies of the inputs."""
    with located(str(folder)):
        return check_spec(
            validate(Spec, described), Origin(str(folder), folder.name, folder / "inputs")
        )


def find_model(given: Any, folder: Path) -> Model:
    return given if isinstance(given, Model) else get_model(given)


def check_spec(spec: Spec, origin: Origin) -> Study:
    model = find_model(spec.model, origin.folder)
    participants, seed = int(PARTICIPANTS.accept(spec.participants)), int(SEED.accept(spec.seed))
    with located("record"):
        tables = model.tables_named(spec.record)
    with located("[inputs]"):
        sources = read_sources(model, spec.inputs, origin.folder)
        design = model.prepare(sources.values)
    for note in design.notes:
        logger.warning(note)

    parameters = model.parameters_for(design)
    grid = build_grid(spec, parameters)
    conditions = build_conditions(model, design, spec.conditions)
    if len(grid) * conditions.groups > MOST_SUMMARY_ROWS:
        raise UserError(
            f"{len(grid):,} points × {conditions.groups:,} conditions is past the limit of "
            f"{MOST_SUMMARY_ROWS:,} summary rows; use fewer points, or group rows with `conditions`"
        )
    numeric = [measure.name for measure in model.measures if measure.kind is not str]
    comparisons = parse_claims(spec.claims, numeric, conditions)
    is_exact = True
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
        "model": model.name,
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
    return Study(
        name=origin.name,
        model=model,
        participants=participants,
        seed=seed,
        keeps_rows=spec.keep == "participants",
        tables=tables,
        sources=sources,
        design=design,
        grid=grid,
        order=grid.ordered_by([name for name, p in parameters.items() if p.shared]),
        conditions=conditions,
        comparisons=comparisons,
        is_exact=is_exact,
        described=described,
    )
