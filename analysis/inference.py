"""Intervals for means, and verdicts for claims."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from cogsweep.analysis.folder import Stored
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.moments import ROUNDING, welch_df

# From worst to best.
VERDICTS = ("fails", "no data", "too close to call", "holds")
_ROW = " row"


def means(result: Stored, measure: str | None) -> pd.DataFrame:
    name, summary, manifest = result.measure(measure).name, result.summary, result.manifest
    count = summary.get(f"{name}_n", summary["n"])
    margin = _margin(summary[f"{name}_sd"] / np.sqrt(count.clip(lower=1)), count - 1)
    keys = summary[["point", *manifest.swept, *manifest.conditions, *manifest.carried]]
    mean = summary[name]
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
        effect_size=difference / rows["sd"].where(rows["sd"] > ROUNDING * difference.abs()),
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
    # The sides are joined by row number, as a user's column can have any name.
    places = summary[["group", *keys]].assign(**{_ROW: np.arange(len(summary))})
    is_first = places["group"] == groups[0]
    first = places[is_first].drop(columns="group")
    pairs = places[~is_first].merge(first, "inner" if keys else "cross", keys or None)
    sides = pairs[[f"{_ROW}_x", f"{_ROW}_y"]].to_numpy().T
    mean, sd, n = (x.to_numpy(float)[sides] for x in (summary[name], summary[f"{name}_sd"], count))
    shares, difference = sd**2 / n.clip(1), mean[0] - mean[1]
    margin = _margin(np.sqrt(shares.sum(axis=0)), welch_df(shares, n))
    found: pd.DataFrame = pairs[["group", *keys]]
    found = found.rename(columns={key: f"condition_{key}" for key in ("minus", "difference")})
    found.insert(1, "minus", groups[0])
    return found.assign(difference=difference, low=difference - margin, high=difference + margin)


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
    return source_note(result) + (", with 95% confidence intervals" if has_intervals else "")


def critical_t(df: ArrayLike, tail: float) -> Floats:
    """The t that leaves this much in one tail. It is slow to find, and few values of df differ."""
    distinct, which = np.unique(df, return_inverse=True)
    return np.asarray(-stdtrit(distinct, tail)[which].reshape(np.shape(df)))


def _margin(standard_error: ArrayLike, df: ArrayLike) -> Floats:
    error = np.asarray(standard_error, float)
    return np.where(error == 0, 0, critical_t(df, 0.025) * error)
