"""Intervals for means, and verdicts for claims."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from cogsweep.analysis.folder import Stored
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.errors import UserError

# From worst to best.
VERDICTS = ("fails", "no data", "too close to call", "holds")


def means(result: Stored, measure: str | None) -> pd.DataFrame:
    name, summary, manifest = result.measure(measure).name, result.summary, result.manifest
    count = summary.get(f"{name}_n", summary["n"])
    margin = _margin(summary[f"{name}_sd"] / np.sqrt(count.clip(lower=1)), count - 1)
    keys, mean = (
        summary[["point", *manifest.swept, *manifest.conditions, *manifest.carried]],
        summary[name],
    )
    return keys.assign(n=count, mean=mean, low=mean - margin, high=mean + margin)


def verdicts(result: Stored) -> pd.DataFrame:
    """A comparison holds or fails when its 95% interval is clear of 0.

    A claim with several comparisons has their worst verdict, and of those the smallest margin.
    """
    rows = result.comparisons
    difference, error = rows["difference"], rows["standard_error"]
    low, high, rank = judged(*(x.to_numpy(float) for x in (difference, error, rows["df"])))
    rows = rows[["point", *result.manifest.swept, "claim", "comparison"]].assign(
        verdict=pd.Categorical.from_codes(rank, pd.Index(VERDICTS)),
        difference=difference,
        low=low,
        high=high,
        # Rounding error is not variation.
        effect_size=difference / rows["sd"].where(rows["sd"] > 1e-13 * difference.abs()),
        n=rows["n"],
    )
    worst_first = rows.sort_values(["verdict", "difference"], kind="stable")
    chosen = worst_first.drop_duplicates(["point", "claim"]).sort_index()
    return chosen.astype({"verdict": str}).reset_index(drop=True)


def judged(difference: Floats, error: Floats, df: Floats) -> tuple[Floats, Floats, Ints]:
    """A comparison's interval, and its place in `VERDICTS`."""
    margin = _margin(error, df)
    low, high = difference - margin, difference + margin
    return low, high, np.select([high < 0, np.isnan(difference), low > 0], [0, 1, 3], default=2)


def group_columns(result: Stored) -> tuple[list[str], list[str]]:
    """The group of each of the [[points]], and the swept columns that change along with it."""
    spec = result.manifest.spec
    if "group" in spec["sweep"] or "group" not in result.manifest.swept:
        return spec["sweep"].get("group", []), ["group"]
    names = dict.fromkeys(name for point in spec["points"] for name in point)
    return [point.get("group", "") for point in spec["points"]], list(names)


def between_groups(result: Stored, measure: str | None) -> pd.DataFrame:
    """Each group's mean less the first group's, with Welch's interval, as they are other people."""
    manifest, name = result.manifest, result.measure(measure).name
    groups, own = group_columns(result)
    if not 1 < len(set(groups)) == len(groups):
        raise UserError("comparing groups needs two or more, each with one of the [[points]]")
    keys = [key for key in (*manifest.swept, *manifest.conditions) if key not in own]
    summary = result.summary
    count = summary.get(f"{name}_n", summary["n"])
    rows = summary[["group", *keys]].assign(
        mean=summary[name], n=count, share=summary[f"{name}_sd"] ** 2 / count.clip(lower=1)
    )
    first, rest = rows[rows["group"] == groups[0]], rows[rows["group"] != groups[0]]
    pairs = rest.merge(
        first.drop(columns="group"),
        "inner" if keys else "cross",
        keys or None,
        suffixes=("", " first"),
    )
    shares = [pairs["share"], pairs["share first"]]
    variance, difference = shares[0] + shares[1], pairs["mean"] - pairs["mean first"]
    df = variance**2 / (shares[0] ** 2 / (pairs["n"] - 1) + shares[1] ** 2 / (pairs["n first"] - 1))
    margin = _margin(np.sqrt(variance), df)
    found: pd.DataFrame = pairs[["group", *keys]].assign(
        difference=difference, low=difference - margin
    )
    found.insert(1, "minus", groups[0])
    return found.assign(high=difference + margin)


def source_note(result: Stored, pooled: bool = False, count: int = 0) -> str:
    """Whose numbers a table or a figure shows, for its caption."""
    count = count or result.manifest.spec["participants"]
    if count == 1:
        return "one simulated participant"
    return f"{'pooled over' if pooled else 'means of'} {count:,} simulated participants"


def interval_note(result: Stored) -> str:
    if result.manifest.over == "items":
        return f"{source_note(result)}; means over items, with 95% confidence intervals"
    has_intervals: bool = result.manifest.spec["participants"] > 1
    return source_note(result) + ", with 95% confidence intervals" * has_intervals


def _margin(standard_error: ArrayLike, df: ArrayLike) -> Floats:
    distinct, which = np.unique(df, return_inverse=True)
    error = np.asarray(standard_error, float)
    return np.where(error == 0, 0, stdtrit(distinct, 0.975)[which].reshape(error.shape) * error)
