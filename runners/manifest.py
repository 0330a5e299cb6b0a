"""`manifest.json`: what a result folder holds, in enough detail to read it without the model."""

import hashlib
import json
import platform
from collections.abc import Iterator
from functools import reduce
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, ValidationError

from cogsweep.simcore.errors import UserError
from cogsweep.simcore.model import Column, Plot

if TYPE_CHECKING:
    from cogsweep.runners.study import Study

FILE = "manifest.json"
RECOVERY = "cogsweep recovery"


class Measure(BaseModel):
    name: str
    label: str
    kind: str
    is_probability: bool = False
    among: str = ""

    @classmethod
    def of(cls, column: Column) -> "Measure":
        names = {"label": column.label or column.name, "kind": column.kind.__name__}
        return cls(
            name=column.name, is_probability=column.is_probability, among=column.among, **names
        )


class Header(BaseModel):
    """What every kind of result folder says about itself."""

    format: str
    format_version: int
    state: Literal["running", "complete"] = "running"
    name: str
    spec: dict[str, Any]
    input_hashes: dict[str, str]
    model_revision: int
    versions: dict[str, str]
    tables: list[str]
    # Once complete: the bytes in each table's parts, and in each single file.
    sizes: dict[str, int] = {}

    # The keys of the spec whose order decides what stands where in the results.
    ordered: ClassVar[tuple[str, ...]] = ()

    @property
    def fingerprint(self) -> str:
        identity = json.dumps([self.spec, self.input_hashes, self.model_revision], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()

    def differences(self, wanted: "Header") -> list[str]:
        """Why the work described by `wanted` cannot continue this."""
        if self.format != wanted.format:
            return [f"it is a {self.format}"]
        found = list(_differences("", self.spec, wanted.spec))
        for key in self.ordered:
            old, new = (reduce(dict.__getitem__, key.split("."), m.spec) for m in (self, wanted))
            if not found and list(old) != list(new):
                found.append(f"the order of [{key}] has changed")
        for name, digest in wanted.input_hashes.items():
            if self.input_hashes.get(name, digest) != digest:
                is_source = name.startswith("model-")
                what = f"the source of {name[6:]}" if is_source else f"the input {Path(name).stem}"
                found.append(f"{what.removesuffix('.txt')} has changed")
        if not found and self.model_revision != wanted.model_revision:
            found.append(
                f"it was made by cogsweep {self.versions['cogsweep']}, whose numbers differ"
            )
        return found


class FitManifest(Header):
    format: str = "cogsweep fit"
    format_version: int = 1
    ordered: ClassVar[tuple[str, ...]] = "candidates", "data.counts"

    groups: int
    # For a fit to responses, their names. For a fit to means, the columns that name a condition.
    responses: list[str] = []
    conditions: list[str] = []
    # What the means are, for an axis.
    measure_label: str = ""
    # What was left out of the data, and the like.
    notes: list[str]


class Manifest(Header):
    format: str = "cogsweep run"
    format_version: int = 2
    ordered: ClassVar[tuple[str, ...]] = "sweep", "claims"

    # Once the run has grown: each extent that it had before, and its first fingerprint.
    earlier: list[dict[str, Any]] = []
    identity: str | None = None
    points: int
    swept: list[str]
    units: dict[str, str]
    factors: list[str]
    # The columns that identify a condition in the summary.
    conditions: list[str]
    # Whether those conditions are the rows of a user's table.
    by_row: bool
    # If so, that table's other columns, and those of them that tables show.
    carried: list[str]
    shown: list[str]
    over: Literal["participants", "items"]
    measures: list[Measure]
    # Whether no point leaves anything to chance. Version 1 does not say.
    is_exact: bool | None = None
    headline: list[str]
    # For recorded tables: how to draw each, and the axis labels of its numeric columns.
    plots: dict[str, Plot]
    labels: dict[str, dict[str, str]]

    @staticmethod
    def extent_of(spec: dict[str, Any]) -> dict[str, Any]:
        """The part of a spec that may grow."""
        return {
            key: spec[key] for key in ("participants", "sweep", "points", "sample") if key in spec
        }

    @property
    def sampled(self) -> list[str]:
        """The parameters under [sample]."""
        return list(self.spec.get("sample", {}).get("ranges", {}))

    @property
    def is_saltelli(self) -> bool:
        return bool(self.spec.get("sample", {}).get("method") == "saltelli")

    @property
    def extent(self) -> dict[str, Any]:
        return self.extent_of(self.spec)

    @property
    def fingerprint(self) -> str:
        return self.identity or super().fingerprint

    def differences(self, wanted: Header) -> list[str]:
        if not isinstance(wanted, Manifest):
            return super().differences(wanted)
        if wanted.earlier == [*self.earlier, self.extent]:
            wanted = wanted.model_copy(update={"spec": wanted.spec | self.extent})
        found = super().differences(wanted)
        if self.extent != wanted.extent:
            found.append(
                "a run can grow only if it sweeps the same parameters, and keeps every participant "
                "and point that it has"
                + (" (which a larger Latin hypercube does not)" if self.sampled else "")
            )
        elif not found and (self.swept != wanted.swept):
            found.append("the order of the swept parameters has changed")
        return found


def versions() -> dict[str, str]:
    libraries = "cogsweep", "numba", "numpy", "pyarrow", "scipy"
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


def describe(study: "Study", identity: str | None = None) -> Manifest:
    model = study.model
    carried = [] if study.conditions.grouped else list(study.conditions.carried)
    return Manifest(
        name=study.name,
        spec=study.described,
        input_hashes=study.sources.hashes,
        model_revision=model.revision,
        versions=versions(),
        earlier=list(study.earlier),
        identity=identity,
        points=len(study.grid),
        swept=list(study.grid.swept),
        units={n: p.unit for n, p in model.parameters_for(study.design).items() if p.unit},
        factors=list(study.conditions.factors),
        carried=carried,
        shown=list(study.conditions.shown),
        conditions=list(study.conditions.by),
        by_row=not study.conditions.grouped and any(f.is_from_inputs for f in model.factors),
        over="items" if study.over_items else "participants",
        measures=list(map(Measure.of, model.measures)),
        is_exact=study.is_exact,
        headline=list(model.headline or [study.numeric_measures[0].name]),
        tables=study.table_names,
        plots={table.name: table.plot for table in study.tables if table.plot},
        labels={
            table.name: {c.name: c.label or c.name for c in table.columns if c.kind is not str}
            for table in study.tables
        },
    )


def read_manifest(folder: Path) -> Header | None:
    """The folder's manifest, or None if it is not a result folder."""
    try:
        content = json.loads((folder / FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    kinds = {kind.model_fields["format"].default: kind for kind in (Manifest, FitManifest)}
    kinds[RECOVERY] = FitManifest
    if not isinstance(content, dict) or str(content.get("format")) not in kinds:
        return None
    kind = kinds[content["format"]]
    if content.get("format_version") not in range(
        1, kind.model_fields["format_version"].default + 1
    ):
        raise UserError(f"{folder} was written by a later cogsweep; upgrade to use it")
    try:
        manifest = kind.model_validate(content)
    except ValidationError as error:
        raise UserError(f"{folder / FILE} is damaged: {error.errors()[0]['loc']}") from None
    # These names become paths, which --overwrite removes.
    for name in (*manifest.tables, *manifest.input_hashes, *manifest.sizes):
        if Path(name).name != name or name in ("", ".."):
            raise UserError(f"{folder / FILE} is damaged: it names {name!r}")
    return manifest


def _differences(key: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(f"{key}.{name}".lstrip("."), old.get(name), new.get(name))
    elif old != new:
        yield f"{key} was {_brief(old)} and is now {_brief(new)}"


def _brief(value: Any) -> str:
    text = "not set" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:40]} ... {text[-15:]}"
