"""The order of the conditions at each point, and how much of the space each order takes."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsweep.analysis import regions
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Section, label, printed
from cogsweep.analysis.inference import critical_t
from cogsweep.analysis.participants import Reader
from cogsweep.analysis.selection import select, varying
from cogsweep.analysis.tables import condition_labels
from cogsweep.runners.codes import combined
from cogsweep.runners.executor import count_workers, execute
from cogsweep.simcore import moments
from cogsweep.simcore.arrays import Flags, Floats, Ints
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.moments import ROUNDING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALPHA = 0.05
_MOST_CONDITIONS = 40
_MOST_COMPARISONS = 20_000_000
_MOST_POINTS_PRINTED = 100


@dataclass(frozen=True)
class Orderings:
    """`points` has a row for each point, with its `ordering`."""

    result: Stored
    points: pd.DataFrame
    measure: str
    tolerance: float
    comparisons: int

    @property
    def rule(self) -> str:
        if self.result.manifest.spec["participants"] == 1 and self.result.manifest.over != "items":
            alike = f"differ by {self.tolerance:g} or less" if self.tolerance else "are equal"
            return f"Conditions tie (=) if their values of {self.measure} {alike}."
        within = f", or by over {self.tolerance:g}" if self.tolerance else ""
        return (
            f"Conditions tie (=) if their means of {self.measure} do not differ reliably "
            f"({ALPHA:.0%}, Bonferroni over {self.comparisons:,} comparisons){within}."
        )

    def sections(self, each_point: bool = True) -> list[Section]:
        notes = [self.rule]
        if any(" ~ " in ordering for ordering in self.points["ordering"].unique()):
            notes.append(
                "a ~ b ~ c: in order of their means, where some pairs tie and others do not."
            )
        shares = regions.shares_section(regions.shares(self.points, "ordering"), notes)
        if not each_point:
            return [shares]
        if len(self.points) > _MOST_POINTS_PRINTED:
            notes.append("--format csv gives the ordering at every point.")
            return [shares]
        return [(printed(self.points.drop(columns="point")), []), shares]

    def figure(self) -> "Figure":
        from cogsweep.analysis.figures import answers

        return answers.ordering_map(self.result, self.points, self.rule)


def orderings(
    result: Stored, measure: str | None, tolerance: float, where: dict[str, Any]
) -> Orderings:
    if not 0 <= tolerance < math.inf:
        raise UserError(f"the tolerance must be 0 or more, not {tolerance}")
    name, manifest = result.measure(measure).name, result.manifest
    if wrong := sorted(where.keys() - {*result.points_table, *result.conditions}):
        raise unknown("column", wrong[0], [*result.points_table, *result.conditions])
    points, conditions = (
        select(table, {key: x for key, x in where.items() if key in table})
        for table in (result.points_table, result.conditions)
    )
    first, second = np.triu_indices(min(len(conditions), _MOST_CONDITIONS), 1)
    if not 2 <= len(conditions) <= _MOST_CONDITIONS:
        raise UserError(
            f"an ordering needs from 2 to {_MOST_CONDITIONS} conditions, and there are "
            f"{len(conditions):,}; choose some with --where, or run again with `conditions`"
        )
    comparisons = len(points) * len(first)
    if comparisons > _MOST_COMPARISONS:
        raise UserError(f"{comparisons:,} comparisons are too many; choose some with --where")

    numbers, places = points["point"].to_numpy(), conditions.index.to_numpy()
    means = result.by_point(name)[np.ix_(numbers, places)]
    estimate = _paired if manifest.spec["participants"] > 1 else _from_one_participant
    difference, error, df = estimate(result, name, numbers, places, means)
    scale = np.fmax(np.abs(means[:, first]), np.abs(means[:, second]))
    is_apart = np.abs(difference) > np.maximum(tolerance, ROUNDING * scale)
    is_apart &= difference * (means[:, first] - means[:, second]) > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        is_apart &= (error == 0) | (
            np.abs(difference) / error > critical_t(df, ALPHA / 2 / comparisons)
        )
    factors = varying(conditions, manifest.conditions)
    numbered = {
        n: f"{n} " + conditions[n].map(label) for n in factors if conditions[n].dtype.kind in "if"
    }
    labels = condition_labels(conditions.assign(**numbered), factors)
    found = points.assign(ordering=_spelled(means, is_apart, labels)).reset_index(drop=True)
    return Orderings(result, found, name, tolerance, comparisons)


def _paired(
    result: Stored, name: str, numbers: Ints, places: Ints, means: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each point and pair: the mean difference, its standard error and its df."""
    reader, row_of = Reader.of(result), np.full(result.manifest.points, -1)
    row_of[numbers] = np.arange(len(numbers))
    totals = np.zeros((3, len(numbers), len(places) * (len(places) - 1) // 2))
    work = partial(_pairs_in, reader, name, row_of, places)
    for pieces in execute(work, reader.parts, count_workers(None)):
        for rows, found in pieces:
            moments.merge(totals, rows, found)
    return (
        moments.mean(totals),
        np.sqrt(moments.variance(totals) / totals[0].clip(1)),
        totals[0] - 1,
    )


def _pairs_in(
    reader: Reader, name: str, row_of: Ints, places: Ints, part: Path
) -> list[tuple[Ints, Floats]]:
    pieces = []
    for keys, values in reader.batches(part, [name]):
        starts = np.flatnonzero(np.diff(keys["point"], prepend=-1))
        runs = np.column_stack([starts, np.append(starts[1:], len(keys["point"]))])
        rows = row_of[keys["point"][starts]]
        pieces.append(
            (rows[rows >= 0], moments.of_differences(values[name], runs[rows >= 0], places))
        )
    return pieces


def _from_one_participant(
    result: Stored, name: str, numbers: Ints, places: Ints, means: Floats
) -> tuple[Floats, Floats, Floats]:
    """Welch's test over items; or, where nothing is left to chance, no test at all."""
    first, second = np.triu_indices(len(places), 1)
    difference = means[:, first] - means[:, second]
    if result.manifest.over == "items":
        count = result.by_point(f"{name}_n" if f"{name}_n" in result.columns() else "n")
        count, sd = (x[np.ix_(numbers, places)] for x in (count, result.by_point(f"{name}_sd")))
        shares, counts = (
            np.stack([x[:, first], x[:, second]]) for x in (sd**2 / count.clip(1), count)
        )
        return difference, np.sqrt(shares.sum(axis=0)), moments.welch_df(shares, counts)
    if not result.is_exact:
        raise UserError(
            "one participant cannot show which differences are reliable; run the spec again with "
            f"--set participants=100 --out {result.path}"
        )
    return difference, np.zeros_like(difference), np.ones_like(difference)


def _spelled(means: Floats, is_apart: Flags, labels: list[str]) -> "pd.Categorical[str]":
    """`>` stands only where every condition before it is apart from every one after it."""
    count, (first, second) = len(labels), np.triu_indices(len(labels), 1)
    rank = np.argsort(np.argsort(-means, axis=1, kind="stable"), axis=1).astype(np.int8)
    is_null, rows = np.isnan(means), np.arange(len(means))
    # For each rank, the lowest that it ties with.
    reach = np.tile(np.arange(count, dtype=np.int8), (len(means), 1))
    for a, b, apart in zip(first, second, is_apart.T, strict=True):
        upper, lower = np.minimum(rank[:, a], rank[:, b]), np.maximum(rank[:, a], rank[:, b])
        ties = ~(apart | is_null[:, a] | is_null[:, b])
        reach[rows, upper] = np.maximum(reach[rows, upper], lower * ties)
    is_cut = np.maximum.accumulate(reach, axis=1) == np.arange(count)
    tier = np.take_along_axis(np.cumsum(is_cut, axis=1, dtype=np.int8) - is_cut, rank, axis=1)
    is_loose = np.zeros(means.shape, bool)
    for a, b, apart in zip(first, second, is_apart.T, strict=True):
        is_loose[rows, tier[:, a]] |= apart & (tier[:, a] == tier[:, b])
    within = np.where(np.take_along_axis(is_loose, tier, axis=1), rank + 1, 0)
    keys = np.where(is_null, -1, tier.astype(np.int16) * (count + 1) + within)
    code, examples = combined(list(keys.T))
    texts = np.array([_text(keys[row], labels) for row in examples], dtype=object)
    distinct, which = np.unique(texts, return_inverse=True)
    return pd.Categorical.from_codes(which[code], pd.Index(distinct))


def _text(keys: Ints, labels: list[str]) -> str:
    tiers: dict[int, list[str]] = {}
    signs: dict[int, str] = {}
    for place in np.argsort(keys, kind="stable").tolist():
        tier, within = divmod(int(keys[place]), len(labels) + 1)
        tiers.setdefault(tier, []).append(labels[place])
        signs[tier] = " ~ " if within else " = "
    missing = f"no data: {', '.join(tiers.pop(-1))}" if -1 in tiers else ""
    ordered = " > ".join(signs[tier].join(names) for tier, names in tiers.items())
    return "; ".join(filter(None, [ordered, missing]))
