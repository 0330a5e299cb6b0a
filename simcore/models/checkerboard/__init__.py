"""Exemplar and prototype learners on checkerboards (McLaren et al. 1995; Lamberts 1996).

    d(x, y) = (sum_k |x_k - y_k|^r)^(1/r)        s = exp(-c d^p)
    P(J | x) = (sum of s over category J's stored items) / (sum of s over all stored items)

`stimuli` draws each participant's boards, `histograms` reduces them to counts of distances, and
`learners` turns those counts into accuracy at every point.
"""

from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Points
from cogsweep.simcore.block import Block, Outputs
from cogsweep.simcore.model import Column, Factor, Model, note_idle, require
from cogsweep.simcore.models.checkerboard.learners import fill_accuracy
from cogsweep.simcore.models.checkerboard.stimuli import ITEMS, Recipe
from cogsweep.simcore.parameters import Parameter

_MOST_TILES = 10**9


def _count(name: str, default: int, meaning: str, least: int, most: int) -> Parameter:
    return Parameter(name, default, meaning, at_least=least, at_most=most, shared=True)


def _positive(name: str, default: float, meaning: str) -> Parameter:
    return Parameter(name, default, meaning, at_least=1e-6, at_most=1e6)


def _choice(name: str, meaning: str, *choices: str) -> Parameter:
    return Parameter(name, choices[0], meaning, choices=choices, shared=True)


_PARAMETERS = (
    _choice("learner", "stores every item, or each category's mean", "exemplar", "prototype"),
    _choice("similarity", "exp(-c d^p), or a sum over tiles", "exponential", "tile_sum"),
    _positive("r", 2.0, "distance metric: 1 is city-block, 2 is Euclidean"),
    Parameter("c", 0.5, "sensitivity: how fast similarity falls with distance", at_least=0),
    _positive("p", 1.0, "shape of that fall: 1 is exponential, 2 is Gaussian"),
    Parameter("sigma", 0.3, "width of each tile's similarity, for tile_sum", above=0),
    _count("size", 16, "tiles along each side of a board", 1, 512),
    _count("differ_per_row", 7, "tiles in each row on which the prototypes differ", 0, 512),
    _count("flips", 25, "tiles flipped to make a close or a far item", 0, 512**2 // 2),
    _count("train_per_type", 20, "close training items per category, and as many far", 1, 100_000),
    _count("test_per_type", 1, "close test items per category, and as many far", 1, 1000),
    _choice("test_items", "tests on unseen items, or on training items", "new", "old"),
)


def _check(points: Points, _: Any) -> None:
    for similarity, names in (("exponential", ("c", "p")), ("tile_sum", ("sigma",))):
        if (points["similarity"] != similarity).all():
            note_idle(points, names, f'similarity = "{similarity}"')
    size, per_row, flips = points["size"], points["differ_per_row"], points["flips"]
    train, test = points["train_per_type"], points["test_per_type"]
    require(
        per_row <= size,
        "differ_per_row = {per_row} is more than the size = {size} tiles in a row",
        per_row=per_row,
        size=size,
    )
    for pool, tiles in (("differ", size * per_row), ("agree", size * (size - per_row))):
        require(
            flips <= tiles,
            f"flips = {{flips}} is more than the {{tiles}} tiles on which the prototypes {pool} "
            "(size = {size}, differ_per_row = {per_row})",
            flips=flips,
            tiles=tiles,
            size=size,
            per_row=per_row,
        )
    require(
        (points["test_items"] == "new") | (test <= train),
        "test_per_type = {test} old items cannot be taken from train_per_type = {train}",
        test=test,
        train=train,
    )
    require(
        (train + test) * size**2 <= _MOST_TILES,
        "{items} items per type on a board of size = {size} is past the limit of a billion tiles",
        items=train + test,
        size=size,
    )


def _simulate(block: Block) -> Outputs:
    accuracy = np.empty((*block.shape, len(ITEMS)))
    people = block.people
    for shared, points in block.split(*(p.name for p in _PARAMETERS if p.shared)):
        learner, similarity = shared.pop("learner"), shared.pop("similarity")
        recipe = Recipe(old_tests=shared.pop("test_items") == "old", **shared)
        fill_accuracy(people, recipe, learner, similarity, block.points, points, accuracy)
    return {"accuracy": accuracy}


MODEL = Model(
    name="checkerboard",
    title="Exemplar and prototype learners on checkerboards (McLaren et al. 1995; Lamberts 1996)",
    parameters=_PARAMETERS,
    factors=(Factor("item", "the kind of test item", ITEMS),),
    measures=(
        Column(
            "accuracy",
            "probability of choosing the right category",
            label="P(correct)",
            is_probability=True,
        ),
    ),
    simulate=_simulate,
    check=_check,
    can_pair=True,
)
