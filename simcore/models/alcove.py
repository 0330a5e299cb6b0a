"""ALCOVE (Kruschke 1992): exemplars, with attention and associations that are learned.

    h_j = exp(-c sum_k alpha_k |H_jk - x_k|)        a = W h        P = softmax(phi a)
    t_K = max(1, a_K) for the right category, and min(-1, a_K) for the others;    e = t - a
    alpha_k = max(0, alpha_k - attention_rate c sum_j (sum_K e_K W_Kj) h_j |H_jk - x_k|)
    W += weight_rate e h'

This module uses only what a user's own model can, and runs as one if it is copied.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogsweep.simcore import (
    Block,
    Column,
    Design,
    ExtraTable,
    Factor,
    Labels,
    Model,
    Option,
    Parameter,
    Rows,
    Stimuli,
    TableInput,
    read_stimuli,
    require,
)
from cogsweep.simcore.kernels import (
    WIDTH,
    aligned,
    choose_rows,
    exp,
    inline,
    jit,
    load,
    maximum,
    minimum,
    next_uniform,
    open_stream,
    person,
    spread,
    store,
    where,
)

Array = NDArray[Any]

_RATES = "c", "phi", "attention_rate", "weight_rate"
_SHUFFLING = 0
_MOST_TRIALS = 10**6


@jit
def _shuffle(people: Array, participants: int, points: int, items: int, out: Array) -> None:
    """Fill `out`, which is (cells, blocks, trials), with each block's order of items."""
    for cell in range(len(out)):
        who, point = divmod(cell, points)
        if point and len(people) == participants:
            out[cell] = out[cell - 1]
            continue
        stream = open_stream(people, person(people, participants, who, point), _SHUFFLING, 0)
        for order in out[cell]:
            for trial in range(len(order)):
                chance, stream = next_uniform(stream)
                other = int(chance * (trial + 1))
                order[trial] = order[other]
                order[other] = trial % items


@jit
def learn(items: Array, category: Array, responses: int, rates: Array, order: Array) -> Array:
    """P(right) on each trial, before its learning, with a learner in each lane.

    items: (items, features), one for each hidden unit. rates: (learners, c, phi and the two rates).
    order: (learners, trials) of items.
    """
    right, (units, features) = np.empty(order.shape), items.shape
    settings, x, shown = aligned((4, WIDTH)), aligned((features, WIDTH)), aligned((WIDTH,))
    alpha, weights = aligned((features, WIDTH)), aligned((responses, units, WIDTH))
    h, a, p = aligned((units, WIDTH)), aligned((responses, WIDTH)), aligned((responses, WIDTH))
    for first in range(0, len(order), WIDTH):
        lanes = min(WIDTH, len(order) - first)
        alpha[:], weights[:] = 1 / features, 0
        for lane in range(lanes):
            for row in range(4):
                settings[row, lane] = rates[first + lane, row]
        for trial in range(order.shape[1]):
            for lane in range(lanes):
                item = np.uint64(order[first + lane, trial])
                shown[lane] = category[item]
                for k in range(features):
                    x[k, lane] = items[item, k]
            _respond(items, x, alpha, weights, settings, h, a, p)
            for lane in range(lanes):
                right[first + lane, trial] = p[np.uint64(shown[lane]), lane]
            _update(items, x, shown, alpha, weights, settings, h, a)
    return right


@inline
def _respond(
    items: Array, x: Array, alpha: Array, w: Array, settings: Array, h: Array, a: Array, p: Array
) -> None:
    for j in range(len(items)):
        distance = spread(0.0)
        for k in range(len(x)):
            distance += load(alpha, k) * abs(items[j, k] - load(x, k))
        store(h, j, exp(-load(settings, 0) * distance))
    for response in range(len(a)):
        summed = spread(0.0)
        for j in range(len(items)):
            summed += load(w, (response, j)) * load(h, j)
        store(a, response, summed)
        store(p, response, load(settings, 1) * summed)
    choose_rows(p)


@inline
def _update(
    items: Array,
    x: Array,
    shown: Array,
    alpha: Array,
    w: Array,
    settings: Array,
    h: Array,
    a: Array,
) -> None:
    """`a` becomes the error e, and `h` each unit's share of the blame."""
    for response in range(len(a)):
        output, is_right = load(a, response), load(shown, 0) == response
        store(a, response, where(is_right, maximum(output, 1.0), minimum(output, -1.0)) - output)
    for j in range(len(items)):
        blame = spread(0.0)
        for response in range(len(a)):
            old, error = load(w, (response, j)), load(a, response)
            blame += error * old
            store(w, (response, j), old + load(settings, 3) * error * load(h, j))
        store(h, j, blame * load(h, j))
    for k in range(len(x)):
        slope = spread(0.0)
        for j in range(len(items)):
            slope += load(h, j) * abs(items[j, k] - load(x, k))
        step = load(settings, 2) * load(settings, 0) * slope
        store(alpha, k, maximum(0.0, load(alpha, k) - step))


class _Structures:
    """The table's stimuli under each of its columns of categories, read when first asked for."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        self.inputs, self.known = inputs, dict[str, Stimuli]()

    def __getitem__(self, column: str) -> Stimuli:
        if column not in self.known:
            self.known[column] = read_stimuli(self.inputs, category=column)
        return self.known[column]


def _check(points: Mapping[str, Array], structures: _Structures) -> None:
    for column in np.unique(points["structure"]).tolist():
        trials = points["blocks"] * points["repeats"] * len(structures[column].values)
        message = f"{{trials:,}} trials for each learner is past the limit of {_MOST_TRIALS:,}"
        require(trials <= _MOST_TRIALS, message, trials=trials)


def _simulate(block: Block) -> dict[str, Any]:
    participants, blocks = block.shape[0], int(block.points["blocks"][0])
    error, recorded = np.empty((*block.shape, blocks)), []
    for shared, points in block.split("structure", "repeats"):
        stimuli = block.data[shared["structure"]]
        studied = np.flatnonzero(stimuli.category >= 0)
        trials = len(studied) * shared["repeats"]
        rates = np.stack([block.points[name][points] for name in _RATES], axis=1)
        # A few participants at a time, so that their trials stay in the processor's cache.
        step = max(-(-WIDTH // len(points)), 2**18 // (len(points) * blocks * trials))
        everyone = block.people[points] if block.is_paired else block.people
        for first in range(0, participants, step):
            count = min(step, participants - first)
            people = everyone if block.is_paired else everyone[first : first + count]
            order = np.zeros((count * len(points), blocks, trials), np.int32)
            _shuffle(people, count, len(points), len(studied), order)
            items, category = stimuli.values[studied], stimuli.category[studied]
            each = np.tile(rates, (count, 1)), order.reshape(len(order), -1)
            right = learn(items, category, len(stimuli.responses), *each)
            right = right.reshape(count, len(points), blocks, trials)
            error[first : first + count, points] = 1 - right.mean(axis=3)
            if block.record:
                who, point, number, trial = np.indices(right.shape).reshape(4, -1)
                shown = studied[order.ravel()]
                recorded.append((who + first, points[point], number, trial, shown, right.ravel()))
    if not block.record:
        return {"error": error}
    who, point, number, trial, shown, right = map(np.concatenate, zip(*recorded, strict=True))
    columns: dict[str, Any] = {
        "trial": trial + 1,
        "stimulus": Labels(shown, stimuli.labels),
        "probability": right,
    }
    return {"error": error, "trials": Rows(who, point, number, columns)}


MODEL = Model(
    name="alcove",
    title="ALCOVE: category learning with learned attention (Kruschke 1992)",
    parameters=(
        Parameter("c", 5.8219, "specificity: how fast a unit's response falls", at_least=0),
        Parameter("phi", 1.9539, "how deterministic responding is", at_least=0),
        Parameter("attention_rate", 0.9856, "learning rate of attention", at_least=0),
        Parameter("weight_rate", 0.0754, "learning rate of the associations", at_least=0),
        Parameter("blocks", 16, "blocks of training", at_least=1, at_most=100_000),
        Parameter("repeats", 2, "showings of each item in a block", at_least=1, at_most=100_000),
        Parameter("structure", "category", "the column with the categories", shared=True),
    ),
    inputs=(
        TableInput("stimuli", "a row each", (), ("stimulus", "category"), named_in="features"),
        Option(Parameter("features", "", "the columns that describe a stimulus"), many=True),
        Option(
            Parameter("responses", "", "their names; by default the categories found"), many=True
        ),
    ),
    factors=(Factor("block", "of training, from 1", counted_by="blocks"),),
    measures=(
        Column(
            "error", "mean of 1 - P(right) over the block", label="P(error)", is_probability=True
        ),
    ),
    tables=(
        ExtraTable(
            "trials",
            "every trial",
            (
                Column("trial", "within its block, from 1", int),
                Column("stimulus", "what was shown", str),
                Column("probability", "of the right response, before learning"),
            ),
        ),
    ),
    prepare=lambda inputs: Design(data=_Structures(inputs)),
    check=_check,
    simulate=_simulate,
    can_pair=True,
)
