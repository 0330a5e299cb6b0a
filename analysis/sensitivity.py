"""Sobol indices: how much of an output's variance each sampled parameter accounts for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Printed, Section, printed
from cogsweep.analysis.selection import select
from cogsweep.analysis.tables import condition_labels
from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.moments import ROUNDING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ANALYSES = 2000
_MOST_RESAMPLED_VALUES = 10_000_000
_INDICES = {"first_order": "S1", "total": "ST"}


def indices(result: Stored, measure: str | None, where: dict[str, Any]) -> pd.DataFrame:
    """A row for each output and sampled parameter, at each value of whatever else was swept."""
    if not result.manifest.is_saltelli:
        raise UserError(
            f"{result.path} is not a Saltelli design; run a spec with [sample] and "
            'method = "saltelli", as in `cogsweep new lamberts_sensitivity`'
        )
    sampled = result.manifest.sampled
    if wrong := sorted(where.keys() & {"point", *sampled}):
        raise UserError(f"the indices need every value of {wrong[0]}, so it cannot be chosen")
    points = select(
        result.points_table, {k: x for k, x in where.items() if k not in result.conditions}
    )
    others = [name for name in result.manifest.swept if name not in sampled]
    designs = list(points.groupby(others, sort=False, dropna=False)) if others else [((), points)]
    outputs = dict(_outputs(result, measure, where))
    if len(designs) * len(outputs) > _MOST_ANALYSES:
        raise UserError(
            f"that is {len(designs) * len(outputs):,} analyses; choose some with --where"
        )
    rows = []
    for values, design in designs:
        # Even in a grown run, these points are numbered in the order of the sample.
        for output, everywhere in outputs.items():
            keys = dict(zip(others, values, strict=True)) | {"output": output, "parameter": sampled}
            rows.append(pd.DataFrame(keys | _analyse(sampled, everywhere[design["point"]])))
    return pd.concat(rows, ignore_index=True)


def section(table: pd.DataFrame) -> Section:
    columns = printed(table.iloc[:, : -3 * len(_INDICES)])
    for name in _INDICES:
        rows = table[[name, f"{name}_high"]].itertuples(index=False)
        cells = ["-" if x != x else f"{round(x, 3) + 0:.3f} ± {high - x:.3f}" for x, high in rows]
        columns.append(Printed(name, cells, True))
    notes = [
        "Shares of the output's variance, with 95% bootstrap intervals: first_order from the "
        "parameter alone, and total with all of its interactions."
    ]
    dash = "A dash is an output that never changes, or that is null at some point."
    return columns, notes + ([dash] if table["total"].isna().any() else [])


def figure(result: Stored, table: pd.DataFrame) -> "Figure":
    from cogsweep.analysis.figures import answers

    return answers.sensitivity(result, table)


def _outputs(
    result: Stored, measure: str | None, where: dict[str, Any]
) -> Iterator[tuple[str, Floats]]:
    """The measure in each condition, and each claim's margin, at every point."""
    name, by = result.measure(measure).name, result.manifest.conditions
    conditions = select(
        result.conditions, {k: x for k, x in where.items() if k in result.conditions}
    )
    means = result.by_point(name)
    for place, label in zip(conditions.index, condition_labels(conditions, by, ", "), strict=True):
        yield f"{name}[{label}]" if by else name, means[:, place]
    if result.manifest.spec["claims"] and not measure:
        for text, rows in result.comparisons.groupby("comparison", sort=False):
            yield str(text), rows.drop_duplicates("point")["difference"].to_numpy()


def _analyse(names: list[str], values: Floats) -> dict[str, Any]:
    try:
        from SALib.analyze import sobol
    except ImportError:
        raise UserError("this needs SALib: install cogsweep with its [sensitivity] extra") from None
    ends = np.ptp(values.reshape(-1, len(names) + 2)[:, [0, -1]])
    found = dict.fromkeys(["S1", "S1_conf", "ST", "ST_conf"], np.full(len(names), np.nan))
    if np.isfinite(values).all() and ends > ROUNDING * np.abs(values).max():
        resamples = int(np.clip(_MOST_RESAMPLED_VALUES * (len(names) + 2) // len(values), 20, 200))
        problem = {"num_vars": len(names), "names": names}
        found = sobol.analyze(problem, values, False, resamples, seed=1)
    return {
        f"{name}{ending}": found[key] + side * found[f"{key}_conf"]
        for name, key in _INDICES.items()
        for ending, side in (("", 0), ("_low", -1), ("_high", 1))
    }
