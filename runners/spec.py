"""The form of a run spec, and where one comes from. `study` checks it against its model."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from cogsweep.runners.examples import example_names, example_path
from cogsweep.runners.text import decode, read_bytes
from cogsweep.simcore.errors import UserError, located, unknown

SpecSource = str | Path | Mapping[str, Any]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Spec(Section):
    model: Any
    participants: Any = 1
    seed: Any = 0
    keep: Literal["participants", "summary"] = "participants"
    record: list[str] = []
    conditions: list[str] = []
    inputs: dict[str, Any] = {}
    fixed: dict[str, Any] = {}
    sweep: dict[str, Any] = {}
    points: list[dict[str, Any]] = []
    sample: dict[str, Any] = {}
    vary: dict[str, Any] = {}
    claims: dict[str, str] = {}


@dataclass(frozen=True)
class Origin:
    """What to call a spec in messages and folder names, and where its input files are."""

    label: str
    name: str
    folder: Path


AnySection = TypeVar("AnySection", bound=Section)


def validate(section: type[AnySection], given: Mapping[str, Any]) -> AnySection:
    """Parse a part of a spec, and report its first mistake in the spec's own terms."""
    keys = [field.alias or name for name, field in section.model_fields.items()]
    for key in given:
        if key not in keys:
            raise unknown("key", key, keys)
    try:
        return section.model_validate(dict(given))
    except ValidationError as errors:
        error = errors.errors()[0]
        key = ".".join(map(str, error["loc"]))
        if error["type"] == "missing":
            raise UserError(f"the key {key!r} is missing") from None
        wanted = error["msg"].removeprefix("Input ").replace("valid dictionary", "table")
        raise UserError(f"{key} {wanted}, not {error['input']!r}") from None


def load_spec(source: SpecSource) -> tuple[Mapping[str, Any], Origin]:
    """The content of a dict, a path or an example's name."""
    if isinstance(source, Mapping):
        model = source.get("model", "fit")
        return source, Origin(
            "spec", Path(str(getattr(model, "name", model)).partition(".py")[0]).name, Path()
        )
    path = _find(Path(source))
    try:
        given = tomllib.loads(decode(read_bytes(path, megabytes=100)))
    except tomllib.TOMLDecodeError as error:
        is_escape = "hex value" in str(error) or "Unescaped" in str(error)
        mend = ". In a path, write / for each \\" if is_escape else ""
        raise UserError(f"{source} is not valid TOML: {error}{mend}") from None
    return given, Origin(str(source), path.stem, path.parent)


def read_spec(source: SpecSource, changes: Mapping[str, Any]) -> tuple[Spec, Origin]:
    """A run spec, with `--set` changes applied."""
    given, origin = load_spec(source)
    if "candidates" in given:
        raise UserError(f"{origin.label} is a fit spec; use `cogsweep fit`")
    with located(origin.label):
        spec = validate(Spec, given)
    with located("--set"):
        for name, value in changes.items():
            spec = validate(Spec, _changed(spec, name, value))
    return spec, origin


def parse_changes(assignments: list[str], flag: str = "--set") -> dict[str, Any]:
    """`--set` arguments. A value is read as TOML, and is otherwise plain text."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals):
            raise UserError(f"{flag} takes NAME=VALUE, such as r=2, not {assignment!r}")
        if name in changes:
            raise UserError(f"{flag} names {name} twice; for several values, use '{name}=[1, 2]'")
        changes[name] = text
        with suppress(ValueError):  # TOML has no .5 or 5., which people type
            changes[name] = float(text)
        with suppress(tomllib.TOMLDecodeError):
            changes[name] = tomllib.loads(f"value = {text}")["value"]
    return changes


def is_swept(value: object) -> bool:
    """Whether a value stands for several: a list, an array or a range."""
    return not isinstance(value, str) and hasattr(value, "__len__")


def _find(path: Path) -> Path:
    if path.is_dir() and str(path) not in example_names():
        raise UserError(f"{path} is a folder; give a spec's file, or an example's name")
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if str(path) not in example_names():
        raise unknown("spec file or example", str(path), example_names())
    return example_path(str(path))


def _changed(spec: Spec, name: str, value: Any) -> dict[str, Any]:
    given = dict(spec)
    if name in Spec.model_fields:
        return given | {name: value}
    section, _, key = name.rpartition(".")
    if section in ("inputs", "claims", "sample", "vary"):
        return given | {section: given[section] | {key: value}}
    name = key if section in ("fixed", "sweep") else name

    def without(values: Mapping[str, Any]) -> dict[str, Any]:
        return {other: kept for other, kept in values.items() if other != name}

    home, elsewhere = ("sweep", "fixed") if is_swept(value) else ("fixed", "sweep")
    ranges = without(spec.sample.get("ranges", {}))
    return given | {
        "sample": spec.sample | {"ranges": ranges} if ranges else {},
        home: given[home] | {name: value},
        elsewhere: without(given[elsewhere]),
        "points": [without(point) for point in spec.points],
    }
