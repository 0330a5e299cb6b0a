"""The chance that an experiment detects a claim, by its numbers of participants and trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsweep.analysis import inference
from cogsweep.analysis.experiments import EXPERIMENTS, Experiment, Pool
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.formats import Printed, Section, printed
from cogsweep.analysis.participants import Reader
from cogsweep.analysis.selection import select
from cogsweep.runners.claims import Comparison, parse_claims
from cogsweep.runners.executor import count_workers, execute
from cogsweep.simcore.arrays import Ints
from cogsweep.simcore.cells import as_cell
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.moments import ROUNDING
from cogsweep.simcore.parameters import Parameter

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TARGET = 0.8
_USUAL_TRIALS = 20
_ANSWERS = "margin", "effect_size", "participants", "note"
_MOST_CURVES, _LARGEST_POOL, _MOST_POOLED_VALUES = 100, 200_000, 40_000_000
_SIZE = Parameter("participants", 2, "", at_least=2, at_most=2000)
_TRIALS = Parameter("trials", 1, "", at_least=1, at_most=10**6)
_ALPHA = Parameter("alpha", 0.025, "", above=0, at_most=0.5)
_SHOWN = np.array([3, 5, 8, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 2000])


@dataclass(frozen=True)
class Power:
    """`curves` has a row for each point, claim, number of trials and number of participants."""

    result: Stored
    curves: pd.DataFrame
    needed: pd.DataFrame
    notes: list[str]

    def sections(self) -> list[Section]:
        keys = [
            name
            for name in self.needed.columns.drop(["point", *_ANSWERS])
            if self.needed[name].notna().any()
        ]
        counts = ["-" if x != x else f"{x:.0f}" for x in self.needed["participants"]]
        sizes = ["-" if x != x else f"{x:.2f}" for x in self.needed["effect_size"]]
        answers = [
            Printed("d", sizes, True),
            Printed(f"participants for {TARGET:.0%}", counts, True),
        ]
        answers += printed(self.needed[["note"]].fillna("")) if self.needed["note"].any() else []
        curves = self.curves
        cells = [
            f"{x:.3f} [{low:.3f}, {high:.3f}]"
            for x, low, high in curves[["power", "low", "high"]].to_numpy()
        ]
        curve = [*printed(curves[[*keys, "participants"]]), Printed("power", cells, True)]
        return [(curve, []), (printed(self.needed[keys]) + answers, self.notes)]

    def table(self) -> pd.DataFrame:
        """The curves, each row with its claim's effect size and the participants `needed`."""
        needed = self.needed.rename(columns={"participants": "needed"})
        return self.curves.merge(needed, how="left")

    def figure(self) -> "Figure":
        from cogsweep.analysis.figures import answers

        return answers.power(self.result, self.curves, TARGET)


def power(
    result: Stored,
    claim: str | None,
    participants: Sequence[int],
    trials: Sequence[int],
    alpha: float,
    where: dict[str, Any],
) -> Power:
    sizes = np.unique([int(_SIZE.accept(n)) for n in participants]).astype(np.int64)
    trials, alpha = [int(_TRIALS.accept(n)) for n in trials], float(_ALPHA.accept(alpha))
    claims = _claims(result, claim)
    points = select(result.points_table, where)
    reader = Reader.of(result)
    alternatives = _alternatives(result)
    jobs = [
        (name, count, numbers)
        for name, comparisons in claims.items()
        for count, numbers in product(
            _trials(result, comparisons, alternatives, trials), _homes(result, comparisons, points)
        )
    ]
    if len(jobs) > _MOST_CURVES:
        raise UserError(
            f"that is {len(jobs):,} power curves, and the limit is {_MOST_CURVES}; choose points "
            "with --where, or a claim with --claim"
        )
    measures = sorted(
        {term.measure for some in claims.values() for c in some for term in c.weights}
    )
    pools = _pools(result, reader, measures, {x for job in jobs for x in job[2].values()})

    def one(place: int) -> tuple[int, pd.DataFrame, pd.DataFrame]:
        name, count, numbers = jobs[place]
        own = {people: pools[number] for people, number in numbers.items()}
        curve, needed = _curve(Experiment(claims[name], own, alternatives, count), sizes, alpha)
        keys = result.points_table.iloc[[min(numbers.values())]].reset_index(drop=True)
        keys = keys if None in numbers else keys.drop(columns=inference.group_columns(result)[1])
        keys = keys.assign(claim=name, **({"trials_each": count} if count else {}))
        return place, keys.merge(curve, "cross"), keys.assign(**needed)

    found = sorted(execute(one, range(len(jobs)), count_workers(None)), key=lambda x: x[0])
    curves, needed = _stacked([x[1] for x in found]), _stacked([x[2] for x in found])
    return Power(result, curves, needed, _notes(result, pools, alpha, any(job[1] for job in jobs)))


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Claims can differ in the columns that name them. The four answers stay last."""
    frame, last = pd.concat(frames, ignore_index=True), list(frames[0].columns[-4:])
    return frame[[*frame.columns.drop(last), *last]]


def _claims(result: Stored, wanted: str | None) -> dict[str, list[Comparison]]:
    texts = dict(result.manifest.spec["claims"])
    if wanted is not None:
        if wanted not in texts and not {"<", ">"} & set(wanted):
            raise unknown("claim", wanted, texts)
        texts = {wanted: texts.get(wanted, wanted)}
    if not texts:
        raise UserError("the spec has no [claims]; state one, as in --claim 'rt[a] > rt[b]'")
    labels = {
        n: list(map(as_cell, result.conditions[n].tolist())) for n in result.manifest.conditions
    }
    measures = [m.name for m in result.manifest.measures if m.kind != "str"]
    parsed = parse_claims(texts, measures, labels, inference.group_columns(result)[0])
    return {name: [each for each in parsed if each.claim == name] for name in texts}


def _alternatives(result: Stored) -> dict[str, int]:
    return {
        measure.name: result.conditions[measure.among].nunique() if measure.among else 1
        for measure in result.measures
        if measure.is_probability
    }


def _trials(
    result: Stored, comparisons: list[Comparison], alternatives: dict[str, int], asked: list[int]
) -> list[int]:
    """0 stands for the run's own trials, where the model has already sampled its responses."""
    measures = {term.measure for comparison in comparisons for term in comparison.weights}
    spec = result.manifest.spec
    is_sampled = bool(measures & alternatives.keys())
    if spec["participants"] < 2 and not (is_sampled and result.is_exact):
        raise UserError("one participant shows no spread; run again with --set participants=1000")
    if is_sampled:
        return asked or [_USUAL_TRIALS]
    if asked and asked != [spec["fixed"].get("trials")]:
        has_trials = "trials" in (*spec["fixed"], *result.manifest.swept)
        mend = f"; run the spec again with --set 'trials={asked}'" if has_trials else ""
        raise UserError(f"{min(measures)} is not a probability to sample trials from{mend}")
    return [0]


def _homes(
    result: Stored, comparisons: list[Comparison], points: pd.DataFrame
) -> Iterator[dict[str | None, int]]:
    """For each curve: the point of each group that the claim names, or its one point."""
    groups = {term.people for comparison in comparisons for term in comparison.weights}
    if groups == {None}:
        for number in points["point"].tolist():
            yield {None: number}
        return
    if None in groups:
        raise UserError("power needs a claim whose comparisons all name groups, or none")
    everywhere, own = result.points_table, inference.group_columns(result)[1]
    shared = [name for name in result.manifest.swept if name not in own]
    cell = everywhere.groupby(shared, dropna=False).ngroup() if shared else 0 * everywhere["point"]
    for _, rows in everywhere[cell.isin(cell[points.index])].groupby(cell):
        named = dict(zip(rows["group"], rows["point"], strict=True))
        yield {people: named[people] for people in sorted(map(str, groups))}


def _pools(
    result: Stored, reader: Reader, measures: list[str], numbers: set[int]
) -> dict[int, Pool]:
    each = len(numbers) * len(measures) * result.width
    size = min(
        result.manifest.spec["participants"], _LARGEST_POOL, max(100, _MOST_POOLED_VALUES // each)
    )
    pools = {n: {m: np.empty((size, result.width)) for m in measures} for n in numbers}
    # A part's name starts with its first participant.
    for part in (part for part in reader.parts if int(part.stem.split("-")[1]) < size):
        for keys, values in reader.batches(part, measures, ("point", "participant"), numbers):
            for number, measure in product(numbers, measures):
                rows = (keys["point"] == number) & (keys["participant"] < size)
                pools[number][measure][keys["participant"][rows]] = values[measure][rows]
    return dict(pools)


def _curve(
    experiment: Experiment, asked: Ints, alpha: float
) -> tuple[pd.DataFrame, dict[str, Any]]:
    random, (margin, error) = np.random.default_rng(0), experiment.expected()
    with np.errstate(divide="ignore", invalid="ignore"):
        sd = experiment.observed_sd(random)
        effect = np.min(margin / sd)
    is_real = bool((margin > np.maximum(1.96 * error, ROUNDING * sd)).all())
    # Chance in the pool would look like an effect to an experiment of anything near its size.
    pool = min(len(next(iter(pool.values()))) for pool in experiment.pools.values())
    enough = np.clip(pool // 50, 10, 100)
    if is_real:  # by the normal approximation, power is all but 1 once n d^2 is 25
        enough = 10 + 25 / effect**2 * np.log(alpha) / np.log(0.025)
    reach = int(min(enough, _SIZE.at_most))
    shown = asked if len(asked) else _SHOWN[reach >= _SHOWN]
    sizes = np.unique([*shown, *np.geomspace(2, reach, 150).round()]).astype(np.int64)
    found, low, high = experiment.power(sizes, alpha, np.outer([0, -1.96, 1.96], error), random)

    needed, note = np.nan, "the effect is absent, or too slight to tell in this run"
    if is_real and found.max() >= TARGET:
        at = int((found >= TARGET).argmax())
        around = slice(max(0, at - 1), at + 1)
        needed, note = np.ceil(np.interp(TARGET, found[around], sizes[around])), ""
    elif np.isnan(margin).any():
        note = "no data"
    elif (margin < -np.maximum(1.96 * error, ROUNDING * sd)).any():
        note = "the effect goes the other way"
    elif is_real:
        note = f"over {sizes[-1]:,}"
    rows = np.searchsorted(sizes, shown)
    curve = {"participants": shown, "power": found[rows], "low": low[rows], "high": high[rows]}
    # For groups, d is in units of one group's SD.
    effect *= np.sqrt(len(experiment.pools))
    answer = {
        "margin": margin.min(),
        "effect_size": effect,
        "participants": needed,
        "note": note or None,
    }
    return pd.DataFrame(curve), answer


def _notes(result: Stored, pools: dict[int, Pool], alpha: float, is_sampled: bool) -> list[str]:
    size, spec = len(next(iter(next(iter(pools.values())).values()))), result.manifest.spec
    notes = [
        f"Power is the share of {EXPERIMENTS:,} simulated experiments in which a one-sided t test "
        f"at alpha = {alpha:g} supports the claim. Between groups, participants are per group.",
        f"People are drawn from {size:,} of the run's; the brackets show how far chance among "
        "those could move it.",
    ]
    if is_sampled:
        notes.append(
            "trials_each responses are sampled from each person's probability in each condition."
        )
    elif "trials" in spec["fixed"]:
        notes.append(f"Each has the run's {spec['fixed']['trials']:,} trials in each condition.")
    if "vary" not in spec:
        notes.append("The spec has no [vary]. Real people differ more, and more will be needed.")
    return notes
