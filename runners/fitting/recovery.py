"""Recovery: data are simulated from each fitted candidate, on the user's own design, and refitted.

The result is a fit whose groups are the simulated data sets, with each parameter's true value.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cogsweep.runners.executor import count_workers
from cogsweep.runners.fitting.by_least_squares import ByLeastSquares
from cogsweep.runners.fitting.by_likelihood import ByLikelihood
from cogsweep.runners.fitting.fit import in_parallel, run_plan
from cogsweep.runners.fitting.means import Means
from cogsweep.runners.fitting.output import Candidate, Crew, Naming
from cogsweep.runners.fitting.plan import Plan, build_plan
from cogsweep.runners.fitting.responses import Listing, Responses
from cogsweep.runners.folder import check_folder, out_path
from cogsweep.runners.manifest import RECOVERY, FitManifest
from cogsweep.runners.paths import is_complete
from cogsweep.runners.progress import compile_notice
from cogsweep.runners.spec import SpecSource
from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.block import count_within
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.table import fold

_REPLICATES = Parameter("replicates", 1, "", at_least=1, at_most=100_000)
# Data sets for each candidate, unless `replicates` is given. A fit to means takes seconds.
_USUAL_DATA_SETS = {ByLikelihood: 500, ByLeastSquares: 10}
_MOST_SIMULATED_ROWS = 50_000_000
_KEYS = "generator", "replicate"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _WithTruth:
    """`truth` is (original groups, estimates), and `origin` each data set's group there, or -1."""

    inner: Candidate
    truth: Floats
    origin: Ints

    @property
    def naming(self) -> Naming:
        return self.inner.naming

    @property
    def order(self) -> Ints:
        return self.inner.order

    def fit(self, groups: Ints, crew: Crew) -> dict[str, pa.Table]:
        tables, origin = self.inner.fit(groups, crew), self.origin[groups]
        true = np.where(origin[:, None] < 0, np.nan, self.truth[origin]).ravel()
        estimates = tables["estimates"].append_column("true", pa.array(true, from_pandas=True))
        return tables | {"estimates": estimates}


def recover(
    spec: SpecSource,
    out: str | Path | None = None,
    *,
    replicates: int | None = None,
    jobs: int | None = None,
    set: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: bool = True,
    scheduler: Any = None,
) -> Path:
    """Simulate `replicates` data sets from each candidate's fit to each group, and refit them all.

    `out` defaults to `runs/<spec name>_recovery`. The other arguments are those of `fit`.
    """
    workers = count_workers(jobs)
    plan = build_plan(spec, {**(set or {}), "bootstrap": 0, "cross_validate": False})
    manifest = _describe(plan, replicates)
    path = out_path(out, manifest.name)
    existing = check_folder(path, manifest, overwrite)
    if existing and not overwrite and is_complete(path, existing):
        logger.info(f"{path} is already complete.")
        return path
    with compile_notice():
        plan = _recovery_plan(plan, manifest, workers)
    return run_plan(plan, path, workers, overwrite, progress, scheduler)


def _describe(plan: Plan, replicates: int | None) -> FitManifest:
    manifest, first = plan.manifest, plan.candidates[0]
    assert isinstance(first, ByLikelihood | ByLeastSquares)
    columns = map(fold, (*first.naming.groups, *first.spec.data.features))
    if wrong := sorted({*_KEYS, "true"}.intersection(columns)):
        raise UserError(f"a recovery has its own column {wrong[0]!r}; rename the one in the data")
    usual = math.ceil(_USUAL_DATA_SETS[type(first)] / manifest.groups)
    replicates = int(_REPLICATES.accept(usual if replicates is None else replicates))
    size = (
        first.responses.tested.amounts.size
        if isinstance(first, ByLikelihood)
        else len(first.means.n)
    )
    if size * replicates * len(plan.candidates) > _MOST_SIMULATED_ROWS:
        raise UserError(
            f"that is over {_MOST_SIMULATED_ROWS:,} simulated rows; use fewer --replicates"
        )
    notes = list(manifest.notes)
    if isinstance(first, ByLeastSquares) and np.isnan(first.means.standard_error).any():
        notes.append("A mean with no standard error is given noise of its fit's RMSE.")
    described = {"format": RECOVERY, "name": f"{manifest.name}_recovery", "notes": notes}
    groups = len(plan.candidates) * manifest.groups * replicates
    spec = manifest.spec | {"replicates": replicates}
    return manifest.model_copy(update={**described, "spec": spec, "groups": groups})


def _recovery_plan(plan: Plan, described: FitManifest, workers: int) -> Plan:
    manifest, first, replicates = plan.manifest, plan.candidates[0], described.spec["replicates"]
    assert isinstance(first, ByLikelihood | ByLeastSquares)
    crew = Crew(partial(in_parallel, workers), workers, lambda share: None)
    fitted = [candidate.fit(candidate.order, crew) for candidate in plan.candidates]
    names = np.array([candidate.naming.candidate for candidate in plan.candidates], dtype=object)
    generator, group, replicate = np.indices((len(names), manifest.groups, replicates)).reshape(
        3, -1
    )
    labels: dict[str, Array] = {"generator": names[generator]}
    labels |= {name: values[group] for name, values in first.naming.groups.items()}
    labels["replicate"] = (replicate + 1).astype(str).astype(object)

    data: dict[str, Any] = {}
    if isinstance(first, ByLikelihood):
        data["responses"] = _redrawn_responses(first, fitted, replicates, labels)
    else:
        data["means"] = _redrawn_means(first, fitted, replicates, labels)
    candidates: list[Candidate] = []
    for number, (candidate, tables) in enumerate(zip(plan.candidates, fitted, strict=True)):
        truth = tables["estimates"]["estimate"].to_numpy().reshape(manifest.groups, -1)
        inner = replace(candidate, naming=replace(candidate.naming, groups=labels), **data)  # type: ignore[type-var]
        origin = np.where(generator == number, group, -1)
        candidates.append(_WithTruth(inner, truth[np.argsort(candidate.order)], origin))
    return Plan(candidates, plan.files, described)


def _generators(
    naming: Naming, fitted: list[dict[str, pa.Table]], groups: int
) -> Iterator[tuple[dict[str, pa.Table], Callable[[int], np.random.Generator]]]:
    """Each candidate's tables, and draws for each group that depend on both of their names."""
    for tables in fitted:
        name = np.full(groups, tables["fits"]["candidate"][0].as_py(), dtype=object)
        keyed = replace(naming, groups={"generator": name, **naming.groups})
        yield tables, keyed.generator


def _repeated(starts: Ints, generators: int, replicates: int) -> tuple[Ints, Ints]:
    """For rows that are listed by group: each new row's data set, and the row that it copies."""
    group = np.tile(np.repeat(np.arange(len(starts) - 1), replicates), generators)
    data_set, within = count_within(np.diff(starts)[group])
    return data_set, starts[group][data_set] + within


def _redrawn_responses(
    first: ByLikelihood,
    fitted: list[dict[str, pa.Table]],
    replicates: int,
    labels: dict[str, Array],
) -> Responses:
    real, drawn = first.responses, []
    starts, trials = real.tested.starts(len(real)), real.tested.amounts.sum(axis=1).astype(np.int64)
    owner, within = count_within(np.diff(starts)[first.order])
    for tables, generator_of in _generators(first.naming, fitted, len(real)):
        p = np.empty(real.tested.amounts.shape)
        p[starts[first.order][owner] + within] = (
            tables["predictions"]["predicted"].to_numpy().reshape(p.shape)
        )
        for group, rows in enumerate(map(slice, starts[:-1], starts[1:])):
            shape = (replicates, len(p[rows]))
            chances = p[rows] / p[rows].sum(axis=1, keepdims=True)
            counts = generator_of(group).multinomial(trials[rows], chances, shape)
            drawn.append(counts.reshape(-1, len(real.names)))
    data_set, rows_copied = _repeated(starts, len(fitted), replicates)
    tested = Listing(
        data_set, real.tested.stimulus[rows_copied], np.concatenate(drawn).astype(float)
    )
    data_set, stored = _repeated(real.studied.starts(len(real)), len(fitted), replicates)
    studied = Listing(data_set, real.studied.stimulus[stored], real.studied.amounts[stored])
    return replace(real, groups=labels, tested=tested, studied=studied)


def _redrawn_means(
    first: ByLeastSquares,
    fitted: list[dict[str, pa.Table]],
    replicates: int,
    labels: dict[str, Array],
) -> Means:
    real, drawn = first.means, []
    for tables, generator_of in _generators(first.naming, fitted, len(real)):
        predicted = tables["predictions"]["predicted"].to_numpy()
        misfit = tables["fits"]["rmse"].to_numpy()
        if np.isnan(predicted).any():
            raise UserError(f"{tables['fits']['candidate'][0]} gives no means to simulate from")
        errors = np.where(np.isnan(real.standard_error), misfit[real.group], real.standard_error)
        for group, rows in enumerate(map(real.rows_of, range(len(real)))):
            noise = generator_of(group).standard_normal((replicates, len(errors[rows])))
            drawn.append((predicted[rows] + errors[rows] * noise).ravel())
    starts = np.searchsorted(real.group, np.arange(len(real) + 1))
    data_set, copied = _repeated(starts, len(fitted), replicates)
    kept = real.condition[copied], real.n[copied]
    return Means(labels, data_set, *kept, np.concatenate(drawn), real.standard_error[copied])
