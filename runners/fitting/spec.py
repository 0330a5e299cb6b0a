"""The form of a fit spec."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, StrictBool

from cogsweep.runners.spec import Origin, Section, SpecSource, is_swept, load_spec, validate
from cogsweep.simcore.cells import as_cell
from cogsweep.simcore.errors import UserError, located, unknown
from cogsweep.simcore.parameters import PARTICIPANTS, SEED, Parameter, Value

_BOOTSTRAP = Parameter("bootstrap", 0, "redrawn data sets", at_least=0, at_most=100_000)
# With fewer, the 2.5% and 97.5% points lie beyond the most extreme replicates.
_FEWEST_REPLICATES = 39


def _listed(value: Any) -> Any:
    return list(value) if is_swept(value) and not isinstance(value, Mapping) else [value]


def _text_keys(value: Any) -> Any:
    return {as_cell(key): x for key, x in value.items()} if isinstance(value, Mapping) else value


Names = Annotated[list[str], BeforeValidator(_listed)]
Choice = dict[str, Annotated[list[Any], BeforeValidator(_listed)]]


class DataSpec(Section):
    file: Any
    sheet: str | None = None
    by: Names = []
    where: Choice = {}
    labels: Annotated[dict[str, Any], BeforeValidator(_text_keys)] = {}
    # For a fit to responses.
    features: Names = []
    log: Names = []
    response: str | None = None
    counts: Annotated[dict[str, str], BeforeValidator(_text_keys)] = {}
    stimuli: Any = None
    stimulus: str | None = None
    category: str | None = None
    train: Choice = {}
    # For a fit to means.
    measure: str | None = None
    columns: dict[str, str] = {}


class CandidateSpec(Section):
    model: Any
    free: Names = []
    fixed: dict[str, Any] = {}
    bounds: dict[str, Any] = {}


class _TopLevel(Section):
    seed: Any = 0
    bootstrap: Any = 0
    cross_validate: StrictBool = False
    participants: Any = 1
    conditions: Names = []
    inputs: dict[str, Any] = {}
    data: dict[str, Any]
    candidates: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class FitSpec:
    origin: Origin
    seed: int
    bootstrap: int
    cross_validate: bool
    participants: int
    conditions: list[str]
    inputs: dict[str, Any]
    data: DataSpec
    candidates: dict[str, CandidateSpec]


def read_fit_spec(source: SpecSource, changes: Mapping[str, Any]) -> FitSpec:
    given, origin = load_spec(source)
    for name, value in changes.items():
        given = _changed(given, name.split("."), value)
    with located(origin.label):
        if "model" in given and "candidates" not in given:
            raise UserError(
                "this is a run spec; use `cogsweep run`, or add [data] and [candidates]"
            )
        top = validate(_TopLevel, given)
        bootstrap = int(_BOOTSTRAP.accept(top.bootstrap))
        if 0 < bootstrap < _FEWEST_REPLICATES:
            raise UserError(
                f"95% intervals need bootstrap = {_FEWEST_REPLICATES} or more; try 1000"
            )
        with located("[data]"):
            data = validate(DataSpec, top.data)
            _check_kind(data)
        for key in ("participants", "conditions", "inputs"):
            if key in top.model_fields_set and not data.measure:
                raise UserError(f"{key} is for a fit to means, whose [data] has a measure")
        candidates = {}
        for name, candidate in top.candidates.items():
            with located(f"[candidates.{name}]"):
                candidates[name] = validate(CandidateSpec, candidate)
        if not candidates:
            raise UserError('add a candidate, such as [candidates.mine] with model = "logistic"')
        return FitSpec(
            origin,
            int(SEED.accept(top.seed)),
            bootstrap,
            top.cross_validate,
            int(PARTICIPANTS.accept(top.participants)),
            top.conditions,
            top.inputs,
            data,
            candidates,
        )


def checked(candidate: CandidateSpec, parameters: Mapping[str, Parameter]) -> CandidateSpec:
    """The candidate with its names checked, and its values in their parameters' types."""
    for key in ("free", "fixed", "bounds"):
        for name in getattr(candidate, key):
            if name not in parameters:
                raise UserError(f"{key}: {unknown('parameter', name, parameters)}")
    if wrong := sorted(candidate.fixed.keys() & {*candidate.free, *candidate.bounds}):
        raise UserError(f"{wrong[0]} is fixed, so it cannot be free or have bounds too")
    with located("fixed"):
        fixed = {name: parameters[name].accept(x) for name, x in candidate.fixed.items()}
    with located("bounds"):
        bounds = {name: _bounds(parameters[name], x) for name, x in candidate.bounds.items()}
    free = list(dict.fromkeys(candidate.free))
    return CandidateSpec(model=candidate.model, free=free, fixed=fixed, bounds=bounds)


def _bounds(parameter: Parameter, given: Any) -> list[Value]:
    if isinstance(given, Mapping) and given.keys() == {"from", "to"}:
        given = given["from"], given["to"]
    if isinstance(given, Mapping) or not is_swept(given) or len(given) != 2:
        raise UserError(f"give the lowest and the highest, as in {parameter.name} = [0, 1]")
    if parameter.kind not in (int, float):
        raise UserError(f"{parameter.name} is not a number")
    if math.inf in given or -math.inf in given:
        raise UserError(f"the bounds of {parameter.name} must be finite")
    low, high = (parameter.accept(end) for end in given)
    if float(low) >= float(high):
        raise UserError(f"the first bound of {parameter.name} must be below the second")
    return [low, high]


def _check_kind(data: DataSpec) -> None:
    for_responses = ("features", "log", "response", "counts", "stimuli", "stimulus", "category")
    if data.measure:
        if wrong := sorted(data.model_fields_set & {*for_responses, "train"}):
            raise UserError(f"{wrong[0]} is for a fit to responses, and measure for a fit to means")
        return
    if data.columns:
        raise UserError("columns is for a fit to means, which needs a measure")
    if bool(data.response) == bool(data.counts):
        raise UserError(
            'give one of response = "column" (a row per trial), counts = { b = "n_b", p = "n_p" } '
            '(a row per stimulus) and measure = "rt_ms" (to fit means)'
        )
    if not data.features:
        raise UserError('name the columns that describe a stimulus, as in features = ["vot"]')
    for name in data.log:
        if name not in data.features:
            raise UserError(f"log: {unknown('feature', name, data.features)}")


def _changed(given: Mapping[str, Any], path: list[str], value: Any) -> dict[str, Any]:
    inner = given.get(path[0], {})
    if path[1:] and not isinstance(inner, Mapping):
        raise UserError(f"--set: {path[0]} has no parts")
    return {**given, path[0]: _changed(inner, path[1:], value) if path[1:] else value}
