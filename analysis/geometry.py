"""A perceptron's geometry, written as equations and inequalities."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Printed
from cogsweep.analysis.tables import printed_keys
from cogsweep.simcore.choosing.linear import coefficients
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.models.slp.geometry import DONT_KNOW_THRESHOLD, Linear, Perceptron

_MOST_PRINTED_PAIRS = 60


def perceptron_at(result: Stored, point: int) -> Perceptron:
    if result.manifest.spec["model"] != "slp":
        raise UserError(f"{result.path} is not a run of slp, so it has no such geometry")
    spec, swept = result.manifest.spec, result.points_table.iloc[[point]]
    values = {name: np.atleast_1d(x) for name, x in (spec["fixed"] | dict(swept)).items()}
    return Perceptron(
        coefficients(values, spec["inputs"]["features"], spec["inputs"]["responses"])[0]
    )


def geometry(
    result: Stored, points: Sequence[int] | None = None, threshold: float = DONT_KNOW_THRESHOLD
) -> pd.DataFrame:
    """A row for each fact about each point: `what` it is, `of` which responses, and its `value`."""
    inputs = result.manifest.spec["inputs"]
    rows = [
        (point, *fact)
        for point in (range(result.manifest.points) if points is None else points)
        for fact in _facts(
            perceptron_at(result, point), inputs["features"], inputs["responses"], threshold
        )
    ]
    facts = pd.DataFrame(rows, columns=["point", "what", "of", "value"])
    return result.points_table.merge(facts, on="point")


def printed(result: Stored) -> tuple[list[Printed], list[str]]:
    responses = len(result.manifest.spec["inputs"]["responses"])
    most = max(1, _MOST_PRINTED_PAIRS // (responses * (responses + 1)))
    count = min(result.manifest.points, most)
    notes = [
        f"Don't know: every d is above {DONT_KNOW_THRESHOLD:g}. Extrema are found numerically."
    ]
    if count < result.manifest.points:
        notes.append(f"These are the first {count} points; `geometry` in Python gives all.")
    return printed_keys(geometry(result, range(count))), notes


def _facts(
    model: Perceptron, features: Sequence[str], responses: Sequence[str], threshold: float
) -> Iterator[tuple[str, str, str]]:
    for j, name in enumerate(responses):
        yield "region", name, _region(model.region(j), features)
    for m, n in combinations(range(len(responses)), 2):
        pair, differential = f"{responses[m]}, {responses[n]}", model.differential(m, n)
        yield "average", pair, _expression(model.average(m, n), features)
        yield "differential", pair, _expression(differential, features)
        if differential[1:].any():
            border = model.border(m, n)
            yield "boundary", pair, _solved(differential, features, "==")
            yield "border", pair, "all of it" if border == [] else _region(border, features)
        else:
            yield "boundary", pair, "nowhere" if differential[0] else "everywhere"
    yield "don't know", "", _region(model.dont_know(threshold), features)
    for peak in model.extrema():
        at = ", ".join(f"{name} = {x:.6g}" for name, x in zip(features, peak.at, strict=True))
        place = f"along a ridge through {at}" if peak.is_ridge else f"at {at}"
        kind = "maximum" if peak.is_maximum else "minimum"
        yield kind, responses[peak.response], f"p = {peak.probability:.6g} {place}"


def _region(above: list[Linear] | None, features: Sequence[str]) -> str:
    if above is None:
        return "nowhere"
    return " and ".join(_solved(function, features, "><") for function in above) or "everywhere"


def _solved(function: Linear, features: Sequence[str], signs: str) -> str:
    """Solved for its first feature. `signs` is the relation to 0, and that relation reversed."""
    first = 1 + int(np.flatnonzero(function[1:])[0])
    rest = np.where(np.arange(len(function)) == first, 0, -function / function[first])
    return f"{features[first - 1]} {signs[int(function[first] < 0)]} {_expression(rest, features)}"


def _expression(function: Linear, features: Sequence[str]) -> str:
    text = ""
    for weight, name in zip(np.roll(function, -1), [*features, ""], strict=True):
        if weight:
            size = "" if name and abs(weight) == 1 else f"{abs(weight):.6g}"
            sign = (" - " if weight < 0 else " + ") if text else ("-" if weight < 0 else "")
            text += sign + f"{size} {name}".strip()
    return text or "0"
