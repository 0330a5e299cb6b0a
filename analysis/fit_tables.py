"""A fit's comparison of its candidates, and its estimates, as numbers and as print."""

import math

import numpy as np
import pandas as pd

from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.analysis.formats import Printed, Section
from cogsweep.simcore.fitting.diagnosis import Status

# Criteria within this of each other tie.
_TIE = 0.02
_MOST_PARAMETER_COLUMNS = 8
_DERIVED = ["boundary", "slope"]


def comparison(fit: StoredFit) -> pd.DataFrame:
    """A row for each candidate. Each sum is over the groups where all of them have a value."""
    fits, count = fit.fits, len(fit.candidates)

    def by_group(name: str) -> np.ndarray:
        values = fits[name].to_numpy().reshape(-1, count)
        return np.asarray(values[np.isfinite(values).all(axis=1)])

    is_scored = np.isfinite(fits["log_likelihood"].to_numpy().reshape(-1, count)).all(axis=1)
    table = {
        "candidate": fit.candidates,
        "model": fits["model"][:count].tolist(),
        "groups": int(is_scored.sum()),
        "n_parameters": by_group("n_parameters")[is_scored].sum(axis=0),
    }
    table |= {name: by_group(name).sum(axis=0) for name in ("log_likelihood", "aic", "bic")}
    table["rmse"] = _root_mean_square(by_group("rmse"))
    table |= {"wins": _wins(by_group("aic")), "wins_bic": _wins(by_group("bic"))}
    if fit.manifest.spec["cross_validate"] and "cv_rmse" in fits:
        errors = by_group("cv_rmse")
        table |= {"cv_rmse": _root_mean_square(errors), "cv_groups": len(errors)}
        table["wins_cv"] = _wins(100 * np.log(errors + 1e-300))
    elif fit.manifest.spec["cross_validate"]:
        scores = by_group("cv_log_likelihood")
        summed = scores.sum(axis=0) if len(scores) else np.nan
        table |= {
            "cv_log_likelihood": summed,
            "cv_groups": len(scores),
            "wins_cv": _wins(-2 * fits["cv_log_likelihood"].to_numpy().reshape(-1, count)),
        }
    statuses = fits["status"].to_numpy().reshape(-1, count)
    table |= {name: (statuses == name).sum(axis=0) for name in _statuses()}
    return pd.DataFrame(table)


def comparison_section(fit: StoredFit) -> Section:
    table, groups = comparison(fit), fit.manifest.groups
    counts = table[_statuses()].to_numpy()
    table["status"] = [
        ", ".join(
            f"{n} " * (groups > 1) + name for name, n in zip(_statuses(), row, strict=True) if n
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

    notes = []
    if len(table) > 1 and table["groups"][0]:
        notes.append(
            " ".join(f"Lowest {n.upper()}: {_best(table, table[n])}." for n in ("aic", "bic"))
        )
    if groups > 1:
        some = f"{table['groups'][0]:,} of " * int(table["groups"][0] < groups)
        notes.append(f"Summed over {some}{groups:,} groups.")
        if len(table) > 1:
            notes[-1] += " A win is a group's lowest AIC, or BIC; a tie is a win for none."
    if "cv_groups" in table and table["cv_groups"][0] < groups:
        notes.append(
            f"cv_ is summed over {table['cv_groups'][0]:,} of {groups:,} groups. In the rest, "
            "some candidate rules out a withheld response, or there is nothing left to fit."
        )
    return columns, notes


def estimate_sections(fit: StoredFit, most_groups: int | None = None) -> list[Section]:
    """A table for each candidate, and one of what the statuses mean for single groups."""
    fits = fit.fits[: most_groups and most_groups * len(fit.candidates)]
    estimates = fit.estimates
    per_group = len(estimates) // fit.manifest.groups
    estimates = estimates[: most_groups and most_groups * per_group].query("free")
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
    order = sorted(range(len(names)), key=lambda place: names[place] not in _DERIVED)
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


def _wins(criteria: np.ndarray) -> np.ndarray:
    is_best = criteria < criteria.min(axis=1, keepdims=True) + _TIE
    return np.asarray(is_best[is_best.sum(axis=1) == 1].sum(axis=0))


def _root_mean_square(errors: np.ndarray) -> np.ndarray | float:
    return np.sqrt((errors**2).mean(axis=0)) if len(errors) else np.nan


def _best(table: pd.DataFrame, criterion: "pd.Series[float]") -> str:
    first, second = criterion.sort_values(kind="stable").index[:2]
    lead, names = criterion[second] - criterion[first], table["candidate"]
    return (
        f"{names[first]}, by {lead:.1f}"
        if lead >= _TIE
        else f"{names[first]} and {names[second]} tie"
    )
