"""How much of a run's space each ordering or verdict takes, counting every point alike."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cogsweep.analysis import inference
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Printed, Section, printed
from cogsweep.runners.paths import CLAIMS
from cogsweep.simcore.arrays import Ints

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
    return [name, share, count, *([Printed("for example", examples)] if swept else [])], notes


def claim_shares(result: Stored, points: Ints | None = None) -> pd.DataFrame:
    """For each claim, the share of the points at which it gets each verdict."""
    result.require_claims()
    columns = (result.by_point(name, CLAIMS) for name in ("difference", "standard_error", "df"))
    ranks = inference.judged(*columns)[2]
    owners = replace(result, points=range(1)).comparisons["claim"]
    names, ranks = list(result.manifest.spec["claims"]), ranks if points is None else ranks[points]
    counts = [np.bincount(ranks[:, owners == name].min(axis=1), minlength=4) for name in names]
    found = np.array(counts).T / len(ranks)
    return pd.DataFrame(
        {"claim": names} | dict(zip(inference.VERDICTS[::-1], found[::-1], strict=True))
    )


def claims_section(result: Stored, points: Ints | None = None) -> Section:
    table = claim_shares(result, points)
    given = [name for name in inference.VERDICTS[::-1] if name != "no data" or table[name].any()]
    columns = [Printed(name, list(map(percent, table[name])), True) for name in given]
    note = f"Shares of {result.manifest.points if points is None else len(points):,} points."
    return [Printed("claim", table["claim"].tolist()), *columns], [note]


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
