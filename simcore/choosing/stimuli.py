"""A table of stimuli, as features, and the responses to choose between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.inputs import Input, Inputs, Option, TableInput
from cogsweep.simcore.model import Design
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.table import MISSING, Table, case_twins, fold, whole_labels

UNSTUDIED = -1
NO_CATEGORY = {*MISSING, "?", "-"}


@dataclass(frozen=True)
class Stimuli:
    features: Sequence[str]
    responses: Sequence[str]
    values: Floats  # (stimuli, features)
    category: Ints  # each one's response, or UNSTUDIED
    strength: Floats
    labels: Sequence[str] = ()

    def with_probes(self, probes: Floats) -> "Stimuli":
        """These stimuli, followed by unstudied ones."""
        return replace(
            self,
            values=np.vstack([self.values, probes]),
            category=np.append(self.category, np.full(len(probes), UNSTUDIED)),
            strength=np.append(self.strength, np.zeros(len(probes))),
        )


def declare_inputs(has_memory: bool) -> tuple[Input, ...]:
    required, optional = (("category",), ("strength",)) if has_memory else ((), ())
    default = "; by default the categories found" if has_memory else ""
    return (
        TableInput("stimuli", "a row each", required, ("stimulus", *optional), named_in="features"),
        Option(Parameter("features", "", "the columns that describe a stimulus"), many=True),
        Option(Parameter("responses", "", f"the responses' names{default}"), many=True),
    )


def prepare(inputs: Inputs, has_memory: bool = False) -> Design:
    stimuli = read_stimuli(inputs, "category" if has_memory else None)
    features, responses = stimuli.features, stimuli.responses
    return Design(
        levels={"stimulus": stimuli.labels, "response": responses},
        carried=inputs["stimuli"].without("stimulus"),
        shown=(*features, "category") if has_memory else tuple(features),
        placeholders={"feature": features, "response": responses},
        data=stimuli,
    )


def read_stimuli(inputs: Inputs, category: str | None = None) -> Stimuli:
    """From the inputs `stimuli`, `features` and `responses`; and a column of categories, if any."""
    table, features = inputs["stimuli"], inputs["features"]
    if table is None or not features:
        raise UserError('give stimuli = "a file" and features = ["its", "columns"]')
    if wrong := sorted({"category", "strength"} & set(map(fold, features)) if category else ()):
        raise UserError(f"{wrong[0]} describes a stored item, so give that feature another name")
    if not len(table):
        raise UserError(f"{table.source} has no stimuli")
    values = np.stack([_required_numbers(table, name) for name in features], axis=1)
    responses, strength = inputs["responses"], np.ones(len(table))
    categories = [UNSTUDIED] * len(table)
    if category is not None:
        category = next((x for x in table.columns if fold(x) == fold(category)), category)
        if category not in table:
            raise UserError(f"{table.source}: {unknown('column', category, table.columns)}")
        responses, categories, strength = _read_memory(table, category, responses)
    for kind, names in (("features", features), ("responses", responses)):
        if len(set(names)) < len(names) or "" in names:
            raise UserError(f"{kind} must all have different names, and none be empty")
    if len(responses) < 2:
        raise UserError('there must be two responses or more, as in responses = ["b", "p"]')

    labels = table.labels("stimulus")
    return Stimuli(features, responses, values, np.array(categories), strength, labels)


def _required_numbers(table: Table, name: str) -> Floats:
    numbers = table.quantities(name)
    if np.isnan(numbers).any():
        raise table.error(int(np.isnan(numbers).argmax()), f"{name} is missing")
    return numbers


def _read_memory(
    table: Table, column: str, responses: list[str]
) -> tuple[list[str], list[int], Floats]:
    cells = table.text(column)
    labels = [x for x in dict.fromkeys(cells) if x in responses or x.casefold() not in NO_CATEGORY]
    names = {x: x for x in labels} if set(labels) & set(responses) else whole_labels(labels)
    found = list(names.values())
    if not responses and (twins := case_twins(found)):
        raise UserError(
            f"{table.source} has the categories {twins[0]!r} and {twins[1]!r}; spell them alike, "
            "or list both under responses"
        )
    responses = responses or found

    def number(cell: str) -> int:
        if cell in names and names[cell] not in responses:
            raise unknown("category", cell, responses)
        return responses.index(names[cell]) if cell in names else UNSTUDIED

    category = np.array(table.each(column, number))
    strength = np.nan_to_num(table.numbers("strength"), nan=1.0)
    if (strength < 0).any():
        raise table.error(int(strength.argmin()), "strength must be 0 or more")
    # Only ratios of strengths matter, and these cannot overflow a sum.
    strength = np.where(category == UNSTUDIED, 0, strength)
    strength /= strength.max() or 1
    category[strength < 1e-200] = UNSTUDIED
    for place, name in enumerate(responses):
        if place not in category:
            raise UserError(f"{table.source} has no stored item for the response {name!r}")
    return responses, category.tolist(), strength
