"""Arranges a result as a table: a row for each point, and a column for each condition."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cogsweep.analysis import inference
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Printed, Section, label
from cogsweep.runners.codes import combined

MOST_CONDITION_COLUMNS = 12


@dataclass(frozen=True)
class Arranged:
    """Frames with the same rows: what each row is, its means, and its verdicts."""

    swept: list[str]
    keys: pd.DataFrame
    unprinted: list[str]  # keys that only CSV has room for
    means: list[tuple[str, pd.DataFrame]]
    claims: dict[str, pd.DataFrame]
    notes: list[str]

    def head(self, rows: int, note_if_cut: str) -> "Arranged":
        means = [(name, frame[:rows]) for name, frame in self.means]
        claims = {name: frame[:rows] for name, frame in self.claims.items()}
        notes = [*self.notes, note_if_cut] if len(self.keys) > rows else self.notes
        return Arranged(self.swept, self.keys[:rows], self.unprinted, means, claims, notes)

    def numbers(self) -> pd.DataFrame:
        frames = [(name, frame[["mean", "low", "high"]]) for name, frame in self.means]
        frames += [(n, f[["verdict", "difference", "effect_size"]]) for n, f in self.claims.items()]
        table = pd.concat([self.keys, *(frame for _, frame in frames)], axis=1)
        parts = [(name, part) for name, frame in frames for part in frame]
        names = [name if part in ("mean", "verdict") else f"{name}_{part}" for name, part in parts]
        if len({*self.keys, *names}) < table.shape[1]:  # as with the responses mid and mid_low
            names = [f"{part}[{name}]" for name, part in parts]
        return table.set_axis([*self.keys, *names], axis=1)

    def sections(self) -> list[Section]:
        keys = self.keys.drop(columns=self.unprinted)
        means = [Printed(name, _mean_cells(frame), True) for name, frame in self.means]
        if not self.claims or (len(self.claims) == 1 and self.keys["point"].is_unique):
            return [(printed_keys(keys) + means + self._verdicts(self.keys.index), self.notes)]
        # Verdicts belong to points, not to rows; and several would make the rows too long.
        points = self.keys[["point", *self.swept]].drop_duplicates("point")
        verdicts = printed_keys(points) + self._verdicts(points.index)
        return [(printed_keys(keys) + means, []), (verdicts, self.notes)]

    def _verdicts(self, rows: "pd.Index[int]") -> list[Printed]:
        return [Printed(name, _claim_cells(frame.loc[rows])) for name, frame in self.claims.items()]


def condition_labels(frame: pd.DataFrame, columns: list[str], between: str = " ") -> list[str]:
    if not (columns and len(frame)):
        return [""] * len(frame)
    code, first = combined([pd.factorize(frame[name])[0] for name in dict.fromkeys(columns)])
    rows = frame[columns].iloc[first].itertuples(index=False)
    labels: list[str] = np.array([between.join(map(label, row)) for row in rows], object)[
        code
    ].tolist()
    return labels


def point_labels(frame: pd.DataFrame, names: list[str], between: str = ", ") -> list[str]:
    """Such as "exemplar, r = 1": text speaks for itself, and a number needs its name."""
    named = {
        name: frame[name].map(
            lambda x, name=name: x if isinstance(x, str) else f"{name} = {label(x) or 'default'}"
        )
        for name in names
    }
    return condition_labels(pd.DataFrame(named), names, between)


def telling_columns(result: Stored) -> list[str]:
    """The columns that a model shows beside a row's label, less any that only repeat the label."""
    rows, names = result.summary, result.manifest.conditions
    return [name for name in result.manifest.shown if not rows[name].equals(rows[names[0]])]


def arrange(result: Stored, measures: list[str]) -> Arranged:
    """The rows of a user's table stay rows, and so do conditions too many for columns."""
    manifest = result.manifest
    conditions = result.width
    means: dict[str, pd.DataFrame] = {}
    for name in measures:
        frame = inference.means(result, name)
        is_whole = result.measure(name).kind != "float" and result.summary["n"].max() == 1
        means[name] = frame.assign(
            of=result.summary["n"], decimals=0 if is_whole else _decimals(frame)
        )
    first = next(iter(means.values()))
    declared = [name for name in manifest.conditions if name in manifest.factors]
    across = manifest.conditions[1:] if manifest.by_row else declared or manifest.conditions
    width = len(first[:conditions].drop_duplicates(across)) if across else 1
    across = across if width <= MOST_CONDITION_COLUMNS else []
    down = [name for name in manifest.conditions if name not in across]
    keys = first[["point", *manifest.swept, *down, *manifest.carried]]
    if across:
        # Each row of the table is repeated for each measure.
        whole = len(first) // width * width
        stacked = pd.concat(frame[:whole].assign(measure=name) for name, frame in means.items())
        stacked = stacked.iloc[np.argsort(stacked.index // width, kind="stable")]
        cells = [stacked.iloc[c::width].reset_index(drop=True) for c in range(width)]
        columns = list(zip(condition_labels(first[:width], across), cells, strict=True))
        keys = cells[0][[*keys, *(["measure"] if len(means) > 1 else [])]]
    else:
        keys, columns = _with_answers(result, keys), list(means.items())
    telling = telling_columns(result)
    unprinted = [name for name in manifest.carried if name not in telling]

    claims = {}
    if manifest.spec["claims"]:
        for claim, rows in inference.verdicts(result).groupby("claim", sort=False):
            claims[str(claim)] = rows.set_index("point").loc[keys["point"]].reset_index()
    return Arranged(
        manifest.swept, keys, unprinted, columns, claims, _notes(result, list(means), bool(claims))
    )


def _with_answers(result: Stored, keys: pd.DataFrame) -> pd.DataFrame:
    """Text has no mean, but a lone participant's text measures can be shown as they are."""
    manifest = result.manifest
    text = [m.name for m in manifest.measures if m.kind == "str" and m.name in manifest.headline]
    is_alone = manifest.by_row and manifest.spec["participants"] == 1
    if not (text and is_alone and "results" in manifest.tables):
        return keys
    return keys.join(result.rows()[text].dropna(axis=1, how="all"))


def _notes(result: Stored, measures: list[str], has_claims: bool) -> list[str]:
    notes = [f"{', '.join(measures)}: {inference.interval_note(result)}."]
    notes += [f"{name}: {text}" for name, text in result.manifest.spec["claims"].items()]
    if has_claims:
        notes.append(
            "In brackets: the margin by which a claim holds, and d, that margin over its SD."
        )
    return notes


def _decimals(means: pd.DataFrame) -> int:
    """Four significant digits in the largest mean; five if a usual interval would show as 0."""
    largest, margin = means["mean"].abs().max(), (means["high"] - means["mean"]).median()
    decimals = max(0, 4 - math.ceil(math.log10(largest))) if largest > 0 else 0
    return decimals + int(0 < margin < 10.0**-decimals)


def printed_keys(keys: pd.DataFrame) -> list[Printed]:
    shown = keys.drop(columns="point").items()
    return [Printed(str(name), _key_cells(x), x.dtype.kind in "if") for name, x in shown]


def _key_cells(values: "pd.Series[Any]") -> list[str]:
    """Numbers are shortened, unless two would then look the same."""
    labels = {value: label(value) for value in values.dropna().drop_duplicates().tolist()}
    if len(set(labels.values())) < len(labels):
        labels = {value: str(value) for value in labels}
    return [labels.get(value, "") for value in values.tolist()]


def _mean_cells(frame: pd.DataFrame) -> list[str]:
    cells = []
    columns = (frame[name].tolist() for name in ("mean", "high", "n", "of", "decimals"))
    for mean, high, n, of, decimals in zip(*columns, strict=True):
        cell = f"{mean:.{decimals}f}" if n else "-"
        cell += "" if math.isnan(high) else f" ± {high - mean:.{decimals}f}"
        cells.append(cell + (f" (n = {n})" if 0 < n < of else ""))
    return cells


def _claim_cells(frame: pd.DataFrame) -> list[str]:
    def cell(verdict: str, difference: float, effect_size: float) -> str:
        size = "" if math.isnan(effect_size) else f", d = {effect_size:.2f}"
        return verdict if math.isnan(difference) else f"{verdict} ({difference:+.3g}{size})"

    rows = frame[["verdict", "difference", "effect_size"]].itertuples(index=False)
    return [cell(*figures) for figures in rows]
