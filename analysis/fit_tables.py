"""A fit's comparison of its candidates, and its estimates, as numbers and as print."""

import math
from typing import Any

import numpy as np
import pandas as pd

from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.analysis.formats import Printed, Section
from cogsweep.simcore.fitting.diagnosis import Status
from cogsweep.simcore.fitting.likelihood import DERIVED

# Criteria within this of each other tie.
_TIE = 0.02
_MOST_PARAMETER_COLUMNS = 8


def comparison(fit: StoredFit) -> pd.DataFrame:
    """A row for each candidate. Each sum is over the groups where all of them have a value."""
    fits, count = fit.fits, len(fit.candidates)

    def by_group(name: str) -> np.ndarray:
        return np.asarray(fits[name].to_numpy(float).reshape(-1, count))

    def summed(name: str, scored: str, power: int = 1) -> tuple[np.ndarray, int]:
        """A candidate with no value at all has no sum, and holds no other back."""
        is_finite = np.isfinite(by_group(scored))
        has_any = is_finite.any(axis=0)
        is_common = is_finite[:, has_any].all(axis=1) & has_any.any()
        total = (by_group(name)[is_common] ** power).sum(axis=0)
        return np.where(has_any & is_common.any(), total, np.nan), int(is_common.sum())

    def root_mean_square(name: str, scored: str) -> np.ndarray:
        total, groups = summed(name, scored, 2)
        return np.asarray(np.sqrt(total / max(groups, 1)))

    n_parameters, groups = summed("n_parameters", "aic")
    table: dict[str, Any] = {
        "candidate": fit.candidates,
        "model": fits["model"][:count].tolist(),
        "groups": groups,
        "n_parameters": np.nan_to_num(n_parameters).astype(int),
        **{name: summed(name, "aic")[0] for name in ("log_likelihood", "aic", "bic")},
        "rmse": root_mean_square("rmse", "aic"),
        "wins": wins(by_group("aic")),
        "wins_bic": wins(by_group("bic")),
    }
    if fit.manifest.spec["cross_validate"]:
        if (name := "cv_rmse") in fits:
            table[name] = root_mean_square(name, name)
            # On this scale, errors within 0.02% of each other tie.
            losses = 100 * np.log(by_group(name) + 1e-300)
        else:
            name = "cv_log_likelihood"
            table[name], losses = summed(name, name)[0], -2 * by_group(name)
        table |= {"cv_groups": summed(name, name)[1], "wins_cv": wins(losses)}
    statuses = fits["status"].to_numpy().reshape(-1, count)
    table |= {name: (statuses == name).sum(axis=0) for name in _statuses()}
    return pd.DataFrame(table)


def comparison_section(fit: StoredFit) -> Section:
    table, groups = comparison(fit), fit.manifest.groups
    counts = table[_statuses()].to_numpy()
    table["status"] = [
        ", ".join(
            (f"{n} " if groups > 1 else "") + name
            for name, n in zip(_statuses(), row, strict=True)
            if n
        )
        for row in counts
    ]
    hidden = ["groups", "cv_groups", *_statuses()]
    hidden += [
        str(name) for name in table if str(name).startswith("wins") and min(groups, len(table)) == 1
    ]
    columns = []
    for name, values in table.drop(columns=hidden, errors="ignore").items():
        form = ".4g" if "rmse" in str(name) else ".2f" if values.dtype.kind == "f" else ""
        cells = ["-" if x != x else format(x, form) for x in values.tolist()]
        columns.append(Printed(str(name), cells, values.dtype.kind in "if"))

    notes = lowest(table)
    notes += [note for note in fit.manifest.notes if note.startswith("[candidates")]
    if groups > 1:
        some = f"{table['groups'][0]:,} of " if table["groups"][0] < groups else ""
        notes.append(f"Summed over {some}{groups:,} groups.")
        if len(table) > 1:
            notes[-1] += " A win is a group's lowest AIC, or BIC; a tie is a win for none."
    if "cv_groups" in table and table["cv_groups"][0] < groups:
        notes.append(
            f"cv_ is summed over {table['cv_groups'][0]:,} of {groups:,} groups. In the rest, some "
            "candidate rules out a withheld response, or the responses are separated."
        )
    return columns, notes


def lowest(table: pd.DataFrame) -> list[str]:
    """From `comparison`: a sentence on which candidate is best, if there is a choice."""
    if table["aic"].count() < 2:
        return []
    return [" ".join(f"Lowest {n.upper()}: {_best(table, table[n])}." for n in ("aic", "bic"))]


def estimate_sections(fit: StoredFit, most_groups: int | None = None) -> list[Section]:
    """A table for each candidate, and one of what the statuses mean for single groups."""
    groups = most_groups or fit.manifest.groups
    fits = fit.fits[: groups * len(fit.candidates)]
    estimates = fit.estimates[: groups * (len(fit.estimates) // fit.manifest.groups)].query("free")
    sections = [
        _estimates(fit, fits[fits["candidate"] == name], estimates[estimates["candidate"] == name])
        for name in fit.candidates
        if (estimates["candidate"] == name).any()
    ]
    if sections:
        replicates, meanings = fit.manifest.spec["bootstrap"], []
        if replicates:
            meanings.append(f"95% intervals from {replicates:,} bootstrap replicates")
        if fits["note"].str.contains("The boundary lies").any():
            meanings.append("the stimuli on either side of a boundary")
        if meanings:
            sections[-1][1].append(f"In brackets: {', or '.join(meanings)}.")
        if estimates["estimate"].isna().any():
            sections[-1][1].append("A dash is an estimate that the data do not settle.")
    if len(noted := fits[fits["note"].notna()]):
        names = [*fit.by, "candidate", "status", "note"]
        sections.append(([Printed(name, noted[name].tolist()) for name in names], []))
    return sections


def _estimates(fit: StoredFit, fits: pd.DataFrame, rows: pd.DataFrame) -> Section:
    numbers = rows[["estimate", "low", "high"]].itertuples(index=False)
    cells = np.array([_cell(*row) for row in numbers], dtype=object).reshape(len(fits), -1)
    names = rows["parameter"][: cells.shape[1]].tolist()
    order = sorted(range(len(names)), key=lambda place: names[place] not in DERIVED)
    if len(names) <= _MOST_PARAMETER_COLUMNS:
        keys = [Printed(name, fits[name].tolist()) for name in (*fit.by, "candidate", "status")]
        return keys + [Printed(names[at], cells[:, at].tolist(), True) for at in order], []
    keys = [Printed(name, rows[name].tolist()) for name in (*fit.by, "candidate", "parameter")]
    return [*keys, Printed("estimate", cells.ravel().tolist(), True)], []


def _cell(estimate: float, low: float, high: float) -> str:
    if math.isnan(estimate):
        return "-"
    if math.isnan(low):
        return _number(estimate, 4)
    # Enough digits to tell the ends of a narrow interval apart.
    narrowness = abs(estimate) / (high - low) if 0 < high - low < math.inf else 0
    digits = min(10, max(4, 2 + math.ceil(math.log10(narrowness or 1))))
    return f"{_number(estimate, digits)} [{_number(low, digits)}, {_number(high, digits)}]"


def _number(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value + 0.0:.{digits}g}"


def _statuses() -> list[str]:
    return [status.name.lower() for status in Status]


def wins(criteria: np.ndarray) -> np.ndarray:
    criteria = np.where(np.isnan(criteria), np.inf, criteria)
    is_best = criteria < criteria.min(axis=1, keepdims=True) + _TIE
    return np.asarray(is_best[is_best.sum(axis=1) == 1].sum(axis=0))


def _best(table: pd.DataFrame, criterion: "pd.Series[float]") -> str:
    first, second = criterion.sort_values(kind="stable").index[:2]
    lead, names = criterion[second] - criterion[first], table["candidate"]
    return (
        f"{names[first]}, by {lead:.1f}"
        if lead >= _TIE
        else f"{names[first]} and {names[second]} tie"
    )
