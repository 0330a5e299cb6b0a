"""A fit spec that has been checked against its data and its models, and is ready to run."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cogsweep.runners.chunks import Chunk
from cogsweep.runners.fitting.by_least_squares import ByLeastSquares, predictions_of
from cogsweep.runners.fitting.by_likelihood import by_likelihood, likelihood_of
from cogsweep.runners.fitting.files import DataRows
from cogsweep.runners.fitting.means import read_means
from cogsweep.runners.fitting.output import Candidate, Naming, refuse_clashes
from cogsweep.runners.fitting.spec import CandidateSpec, FitSpec, read_fit_spec
from cogsweep.runners.fitting.tally import read_responses
from cogsweep.runners.manifest import FitManifest, versions
from cogsweep.runners.own_models import Found, find_model
from cogsweep.runners.repeatability import check_repeatable
from cogsweep.runners.spec import Spec, SpecSource
from cogsweep.runners.study import check_spec
from cogsweep.simcore.errors import UserError, located

# Goes up whenever the same spec and data would give different fits.
_REVISION = 1
_TABLES = ["fits", "estimates", "predictions"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    candidates: list[Candidate]
    files: dict[str, bytes]
    manifest: FitManifest


def build_plan(source: SpecSource, changes: Mapping[str, Any] | None = None) -> Plan:
    """Read a spec and its data, and refuse any mistake in them. Nothing is written."""
    spec, models = read_fit_spec(source, changes or {}), {}
    with located(spec.origin.label):
        for name, candidate in spec.candidates.items():
            with located(f"[candidates.{name}]"):
                models[name] = find_model(candidate.model, spec.origin.folder)
        plan = (_for_means if spec.data.measure else _for_responses)(spec, models)
    for note in plan.manifest.notes:
        logger.warning(note)
    return plan


def _for_responses(spec: FitSpec, models: dict[str, Found]) -> Plan:
    has_memory = any(likelihood_of(found.model).has_memory for found in models.values())
    with located("[data]"):
        refuse_clashes([*spec.data.by, *spec.data.features])
        responses, rows = read_responses(spec, has_memory)
        refuse_clashes([*spec.data.by, *responses.stimulus_labels])
    candidates: list[Candidate] = []
    checked = {}
    for name, model in models.items():
        with located(f"[candidates.{name}]"):
            naming = Naming(name, model.name, responses.groups, spec.seed)
            candidate, checked[name] = by_likelihood(
                spec, naming, model.model, spec.candidates[name], responses, has_memory
            )
        candidates.append(candidate)
        rows.notes.extend(f"[candidates.{name}] {x}" for x in candidate.likelihood.cautions())
    described = _describe(spec, rows, models, checked)
    tables = _TABLES + (["studied"] if has_memory else [])
    details = {"groups": len(responses), "responses": responses.names, "tables": tables}
    return _plan(spec, candidates, rows, rows.copies, models, described, details)


def _for_means(spec: FitSpec, models: dict[str, Found]) -> Plan:
    predictions, checked = {}, {}
    common = {key: getattr(spec, key) for key in ("participants", "seed", "conditions", "inputs")}
    for name, model in models.items():
        with located(f"[candidates.{name}]"):
            candidate = spec.candidates[name]
            study = check_spec(Spec(model=model, fixed=candidate.fixed, **common), spec.origin)
            if study.is_own:
                check_repeatable(study, Chunk(range(study.participants), range(1)))
            predictions[name], checked[name] = predictions_of(spec, study, candidate)
    first, *others = (each.study for each in predictions.values())
    labels = {name: first.conditions.labels(name) for name in first.conditions.by}
    if any({n: s.conditions.labels(n) for n in s.conditions.by} != labels for s in others):
        raise UserError("the candidates have different conditions; give each kind its own spec")
    numeric = [name for name, value in first.grid.fixed.items() if not isinstance(value, str)]
    with located("[data]"):
        refuse_clashes(spec.data.by + [name for name in labels if name != "response"])
        means, rows = read_means(spec, first.conditions, numeric)
    if spec.participants == 1 and not all(each.study.is_exact for each in predictions.values()):
        rows.notes.append(
            "The predictions are those of one simulated participant. If chance plays a part in the "
            "model, set participants = 100 or more."
        )
    candidates: list[Candidate] = [
        ByLeastSquares(spec, Naming(name, models[name].name, means.groups, spec.seed), means, each)
        for name, each in predictions.items()
    ]
    described = (
        _describe(spec, rows, models, checked) | common | {"inputs": first.sources.described}
    )
    measure = next(m for m in first.numeric_measures if m.name == spec.data.measure)
    details = {
        "groups": len(means),
        "conditions": list(labels),
        "measure_label": measure.label or measure.name,
        "tables": _TABLES,
    }
    files = first.sources.files | rows.copies
    return _plan(spec, candidates, rows, files, models, described, details)


def _describe(
    spec: FitSpec, rows: DataRows, models: dict[str, Found], checked: dict[str, CandidateSpec]
) -> dict[str, Any]:
    """The spec with every default filled in, as JSON holds it."""
    data = spec.data.model_copy(update={"stimuli": None} | rows.described)
    return {
        "seed": spec.seed,
        "bootstrap": spec.bootstrap,
        "cross_validate": spec.cross_validate,
        "data": data.model_dump(mode="json", fallback=lambda value: value.item()),
        "candidates": {
            name: dict(candidate) | {"model": models[name].name}
            for name, candidate in checked.items()
        },
    }


def _plan(
    spec: FitSpec,
    candidates: list[Candidate],
    rows: DataRows,
    files: dict[str, bytes],
    models: dict[str, Found],
    described: dict[str, Any],
    details: dict[str, Any],
) -> Plan:
    files = files | {name: x for found in models.values() for name, x in found.sources.items()}
    manifest = FitManifest(
        name=spec.origin.name,
        spec=described,
        input_hashes={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
        model_revision=_REVISION + sum(found.model.revision for found in models.values()),
        versions=versions(),
        notes=rows.notes,
        **details,
    )
    return Plan(candidates, files, manifest)
