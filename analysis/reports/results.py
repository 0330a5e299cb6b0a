"""What the page of a run, a fit or a recovery says."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import tomli_w

from cogsweep.analysis import fit_tables, inference, orderings, regions, sensitivity
from cogsweep.analysis.fit import Fit
from cogsweep.analysis.formats import Printed, label
from cogsweep.analysis.recovery import Recovery
from cogsweep.analysis.regions import percent
from cogsweep.analysis.reports.page import Block, Page, Picture, Verbatim
from cogsweep.analysis.result import Result
from cogsweep.analysis.selection import varying
from cogsweep.analysis.tables import condition_labels
from cogsweep.analysis.views import view_of
from cogsweep.runners.manifest import Header
from cogsweep.simcore.arrays import Ints
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_GROUPS = 200, 200
_LARGEST_DRAWN_TABLE = 20 * 10**6  # bytes
_MOST_DRAWN = 120_000  # points × conditions
_MOST_HASHES, _MOST_ORDERED = 20, 8
_MOST_ROWS_AS_BARS, _MOST_SCATTERED = 40, 3


def run_page(result: Result) -> Page:
    manifest, spec = result.manifest, result.manifest.spec
    answer, where, drivers = list(_claim_answers(result)), list[Block](), list[Block]()
    spaced = result.spaced_points(_MOST_DRAWN // result.width + 24)
    drawn = replace(result, points=spaced)
    if spec["claims"] and manifest.points > 1:
        where.append(regions.claims_section(result))
        if (result.claim_shares()[list(inference.VERDICTS)].max(axis=1) < 1).any():
            where += _drawn({"claims": drawn.claim_map})
    # An order of more conditions than this is not one that a reader could take in.
    if 1 < result.width <= _MOST_ORDERED:
        with suppress(UserError):
            sentence, blocks = _orders(result, spaced)
            answer, where = [*answer, sentence], where + blocks
    if manifest.is_saltelli:
        with suppress(UserError):
            table = sensitivity.indices(result, None, {})
            totals = table.groupby("parameter")["total"].mean().dropna()
            answer += [f"{name} drives the most variance." for name in totals.nlargest(1).index]
            drivers = [
                sensitivity.section(table),
                *_drawn({"sensitivity": partial(sensitivity.figure, result, table)}),
            ]

    figures = _figures(result, drawn)
    thinned = [] if spaced is None else [f"This page's figures draw {len(spaced):,} of the points."]
    parts = {
        "Means": [*result.first_sections(_MOST_ROWS), *_drawn(figures), *thinned],
        "Where each result holds": where,
        "What drives it": drivers,
        "To repeat this": repeating(manifest, "run"),
    }
    people = counted(spec["participants"], "simulated participant")
    subtitle = f"{spec['model']}: {people} at {counted(manifest.points, 'point')}."
    return Page(manifest.name, subtitle, answer or [_span(result)], parts)


def _orders(result: Result, spaced: Ints | None) -> tuple[str, list[Block]]:
    found = orderings.orderings(result, None, 0, {})
    shares, table = regions.shares(found.points, "ordering"), found.sections(each_point=False)[-1]
    first, share = shares["ordering"][0], shares["share"][0]
    if len(shares) == 1:
        extent = " at every point" if result.manifest.points > 1 else ""
        return f"The order of {found.measure} is {first}{extent}.", [table]
    sentence = (
        f"The commonest order of {found.measure} is {first}, at {percent(share)} of the points."
    )
    if shares["share"][1] == share:
        sentence = (
            f"{found.measure} falls in {len(shares)} different orders, with no one commonest."
        )
    some = found.points if spaced is None else found.points.iloc[spaced]
    return sentence, [table, *_drawn({"orderings": replace(found, points=some).figure})]


def _figures(result: Result, drawn: Result) -> dict[str, Callable[[], "Figure"]]:
    manifest = result.manifest
    figures: dict[str, Callable[[], Figure]] = {"means": partial(drawn.figure, kind="means")}
    if kind := view_of(result).default(result):
        figures = {kind: result.figure}
    elif manifest.by_row and result.width > _MOST_ROWS_AS_BARS:
        numbers = result.conditions[manifest.carried].select_dtypes("number")
        columns = varying(numbers, numbers.columns)[:_MOST_SCATTERED]
        scatters = {
            f"against_{n}": partial(drawn.figure, against=x) for n, x in enumerate(columns, 1)
        }
        figures = {**scatters} or figures
    elif manifest.plots and manifest.points * result.width == 1:
        figures = {}  # one bar says less than the table
    for name in manifest.plots:
        if manifest.sizes[name] < _LARGEST_DRAWN_TABLE:
            figures[f"table_{name}"] = partial(result.figure, table=name)
    return figures


def fit_page(fit: Fit) -> Page:
    from cogsweep.analysis.figures import fits

    table, groups = fit.table().sort_values("aic"), fit.manifest.groups
    comparison, best = fit_tables.comparison_section(fit), table.iloc[0]
    answer = fit_tables.lowest(table)
    if answer and groups > 1:
        answer.append(
            f"{best['candidate']} has the lowest AIC in {best['wins']:,} of {groups:,} groups."
        )
    own = fit.estimates[(fit.estimates["candidate"] == best["candidate"]) & fit.estimates["free"]]
    medians = own.groupby("parameter", sort=False)["estimate"].median().dropna()
    medians = medians[~medians.index.str.match("[bw]_")] if "boundary" in medians else medians[:8]
    if len(medians):
        values = ", ".join(f"{name} = {x:.4g}" for name, x in medians.items())
        kind = "median estimates" if groups > 1 else "estimates"
        answer.append(f"{best['candidate']}'s {kind}: {values}.")
    if doubtful := int((~fit.fits["status"].isin(["ok", "at_bound"])).sum()):
        answer.append(
            f"{doubtful:,} of {len(fit.fits):,} fits leave something unsettled; see their notes."
        )
    estimates: list[Block] = list(fit_tables.estimate_sections(fit, _MOST_GROUPS))
    if groups > _MOST_GROUPS:
        estimates.append(f"These are the first {_MOST_GROUPS} of {groups:,} groups.")
    parts: dict[str, list[Block]] = {
        "Comparison": [comparison],
        "Figures": _drawn({kind: partial(fit.figure, kind) for kind in fits.kinds(fit)}),
        "Estimates": estimates,
        "The data": list(fit.manifest.notes),
        "To repeat this": repeating(fit.manifest, "fit"),
    }
    each = f" to each {' and '.join(fit.by)}" if fit.by else ""
    subtitle = f"A fit of {', '.join(fit.candidates)}{each}."
    return Page(fit.manifest.name, subtitle, answer or [f"RMSE is {best['rmse']:.4g}."], parts)


def recovery_page(recovery: Recovery) -> Page:
    right, names = recovery.confusion().to_numpy().diagonal(), recovery.candidates
    answer = [
        f"AIC picks {name} for {percent(right[place])} of the data simulated from it."
        for place, name in enumerate(names if len(names) > 1 else [])
    ]
    table = recovery.parameters()
    answer = answer or [
        f"{n} is recovered with an RMSE of {x:.3g}."
        for n, x in zip(table["parameter"][:8], table["rmse"], strict=False)
    ]
    kinds = ["confusion", "parameters"] if len(names) > 1 else ["parameters"]
    parts: dict[str, list[Block]] = {
        "Tables": list(recovery.sections()),
        "Figures": _drawn({kind: partial(recovery.figure, kind) for kind in kinds}),
        "The data": list(recovery.manifest.notes),
        "To repeat this": repeating(recovery.manifest, "recover"),
    }
    return Page(
        recovery.manifest.name, "Model and parameter recovery, on simulated data.", answer, parts
    )


def repeating(manifest: Header, command: str) -> list[Block]:
    spec, hashes = _without_nulls(manifest.spec), manifest.input_hashes
    for holder in (spec, *spec.get("candidates", {}).values()):
        if f"model-{holder.get('model', '').rpartition(':')[0]}" in hashes:
            holder["model"] = f"model-{holder['model']}"
    option = f" --replicates {spec.pop('replicates')}" if "replicates" in spec else ""
    beside = " in the result folder's inputs/" if hashes else ""
    versions = ", ".join(f"{name} {number}" for name, number in manifest.versions.items())
    blocks: list[Block] = [
        f"Save this as spec.toml{beside}, and run: cogsweep {command} spec.toml{option}",
        Verbatim(tomli_w.dumps(spec)),
        f"Made with {versions}.",
    ]
    names = list(hashes)[:_MOST_HASHES]
    more = [f"manifest.json has all {len(hashes):,}."] if len(hashes) > _MOST_HASHES else []
    files = [Printed("input", names), Printed("SHA-256", [hashes[name] for name in names])], more
    return [*blocks, files] if hashes else blocks


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {
        k: _without_nulls(x)
        for k, x in value.items()
        if (x is not None and x not in ({}, [])) or k == "free"
    }


def _claim_answers(result: Result) -> Iterator[str]:
    texts, points = result.manifest.spec["claims"], result.manifest.points
    if texts and points == 1:
        for row in result.claims().to_dict("records"):
            margin = (
                f" The margin is {row['difference']:+.3g}." if row["verdict"] != "no data" else ""
            )
            yield f"{row['claim']} ({texts[row['claim']]}): {row['verdict']}.{margin}"
    elif texts:
        for row in result.claim_shares().to_dict("records"):
            holds, fails = percent(row["holds"]), percent(row["fails"])
            shares = f"holds at {holds} of the points, and fails at {fails}"
            yield f"{row['claim']} ({texts[row['claim']]}) {shares}."


def _span(result: Result) -> str:
    name, means = result.measure().name, inference.means(result, None).dropna(subset="mean")
    if means.empty:
        return f"{name} is null everywhere."
    ends = means.loc[[means["mean"].idxmin(), means["mean"].idxmax()]]
    places = condition_labels(ends, [*result.manifest.swept, *result.manifest.conditions], ", ")
    low, high = (
        f"{label(x)}" + (f" ({at})" if at else "")
        for x, at in zip(ends["mean"], places, strict=True)
    )
    return f"{name} runs from {low} to {high}."


def _drawn(figures: Mapping[str, Callable[[], "Figure"]]) -> list[Block]:
    blocks: list[Block] = []
    for name, draw in figures.items():
        try:
            blocks.append(Picture(name, draw()))
        except UserError as error:
            blocks.append(f"The figure of {name} is left out: {error}.")
    return blocks
