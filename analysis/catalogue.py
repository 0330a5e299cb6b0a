"""Describes the models from their declarations."""

from pathlib import Path

from cogsweep.analysis.formats import Printed, as_text, label
from cogsweep.runners.examples import example_names, example_path
from cogsweep.runners.own_models import find_model
from cogsweep.simcore.inputs import Input, Option
from cogsweep.simcore.model import Column, Factor
from cogsweep.simcore.registry import get_model, model_names


def describe_model(name: str | None = None) -> str:
    """A model's parameters, inputs, factors, measures and tables; or, with no name, the models."""
    if name is None:
        return _section(("model", "what it is"), [(n, get_model(n).title) for n in model_names()])
    model = find_model(name, Path()).model
    sections: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        ("parameter", "default", "values", "meaning"): [
            (p.name, label(p.default), p.allowed, p.meaning + (f" ({p.unit})" if p.unit else ""))
            for p in model.parameters
        ],
        ("input", "default", "values", "meaning"): [_input(item) for item in model.inputs],
        ("factor", "levels", "meaning"): [(f.name, _levels(f), f.meaning) for f in model.factors],
        ("measure", "type", "meaning"): [(m.name, _kind(m), m.meaning) for m in model.measures],
        ("table to record", "columns", "meaning"): [
            (t.name, ", ".join(c.name for c in t.columns), t.meaning) for t in model.tables
        ],
    }
    return "\n\n".join([model.title, *(_section(h, rows) for h, rows in sections.items() if rows)])


def describe_examples() -> str:
    """Each bundled example, with the first line of its comments."""
    first_lines = {n: example_path(n).read_text("utf-8").splitlines()[0] for n in example_names()}
    return _section(
        ("example", "what it shows"), [(n, t.lstrip("# ")) for n, t in first_lines.items()]
    )


def _section(headers: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return as_text([Printed(header, [r[i] for r in rows]) for i, header in enumerate(headers)])


def _levels(factor: Factor) -> str:
    if factor.counted_by:
        return f"1 to {factor.counted_by}"
    return ", ".join(map(label, factor.levels)) or "from the inputs"


def _input(item: Input) -> tuple[str, ...]:
    if isinstance(item, Option):
        value = item.value
        if item.many:
            return item.name, "", f"a list, each {value.allowed}", value.meaning
        return item.name, label(value.default), value.allowed, value.meaning
    needed = [*item.required, *([f"the {item.named_in}"] if item.named_in else [])]
    optional = f"; may have {', '.join(item.optional)}" if item.optional else ""
    return item.name, "", "a table", f"{item.meaning} (needs {', '.join(needed)}{optional})"


def _kind(measure: Column) -> str:
    words = {float: "number", int: "whole number", bool: "true or false", str: "text"}
    return words[measure.kind] + (", or null" if measure.nullable else "")
