"""How much of a run's space each ordering or verdict takes, counting every point alike."""

import numpy as np
import pandas as pd

from cogsweep.analysis import inference
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Printed, Section, printed

_MOST_PRINTED = 40


def shares(points: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each value, the commonest first, with the point nearest to its region's middle."""
    swept = points.drop(columns=["point", column])
    region = pd.Series(pd.factorize(points[column])[0], points.index)
    distance = pd.Series(0.0, points.index)
    for _, values in swept.items():
        place = pd.Series(pd.factorize(values, sort=True)[0], points.index)
        distance += ((place - place.groupby(region).transform("mean")) / max(1, place.max())) ** 2
    examples, counts = points.loc[distance.groupby(region).idxmin()], np.bincount(region)
    found = pd.DataFrame(
        {column: examples[column].astype(str), "share": counts / len(points), "points": counts}
    )
    found = pd.concat([found, examples.drop(columns=column)], axis=1)
    return found.iloc[np.argsort(-counts, kind="stable")].reset_index(drop=True)


def shares_section(table: pd.DataFrame, notes: list[str]) -> Section:
    name, share, count, _, *swept = printed(table[:_MOST_PRINTED])
    share = Printed("share", [percent(x) for x in table.iloc[:_MOST_PRINTED, 1]], True)
    examples = [
        ", ".join(f"{c.header} = {c.cells[row]}" for c in swept) for row in range(len(name.cells))
    ]
    if len(table) > _MOST_PRINTED:
        notes.append(f"These are the commonest {_MOST_PRINTED} of {len(table):,}.")
    return [name, share, count, *[Printed("for example", examples)] * bool(swept)], notes


def claim_shares(result: Stored) -> pd.DataFrame:
    """For each claim, the share of the points at which it gets each verdict."""
    verdicts = inference.verdicts(result)
    counts = verdicts.groupby(["claim", "verdict"]).size().unstack(fill_value=0)
    counts = counts.reindex(
        list(result.manifest.spec["claims"]), columns=inference.VERDICTS[::-1], fill_value=0
    )
    table: pd.DataFrame = (counts / result.manifest.points).rename_axis(columns=None).reset_index()
    return table


def claims_section(result: Stored) -> Section:
    table = claim_shares(result)
    given = [name for name in inference.VERDICTS[::-1] if name != "no data" or table[name].any()]
    columns = [Printed(name, list(map(percent, table[name])), True) for name in given]
    note = f"Shares of the {result.manifest.points:,} points."
    return [Printed("claim", table["claim"].tolist()), *columns], [note]


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
