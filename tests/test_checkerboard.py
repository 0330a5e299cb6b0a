import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from cogsweep.simcore import UserError, simulate
from cogsweep.simcore.models.checkerboard.stimuli import Recipe, boards

from naive import checkerboard as naive
from support import reference

LEARNERS = np.array(["exemplar", "prototype"])
SIMILARITIES = np.array(["exponential", "tile_sum"])


def accuracy(**settings):
    return simulate("checkerboard", **settings)["accuracy"]


def as_parameters(recipe):
    values = recipe._asdict()
    return {"test_items": "old" if values.pop("old_tests") else "new", **values}


@st.composite
def recipes(draw):
    size = draw(st.integers(1, 20))
    per_row = draw(st.integers(0, size))
    flips = draw(st.integers(0, size * min(per_row, size - per_row)))
    train = draw(st.integers(1, 5))
    return Recipe(
        size, per_row, flips, train, draw(st.integers(1, min(2, train))), draw(st.booleans())
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"r": 1, "c": 0.03}, [0.9131, 0.7853, 0.9198]),
        ({"r": 2, "c": 0.5}, [0.9303, 0.7957, 0.9079]),
        ({"test_items": "old"}, [0.930, 0.865, 0.943]),
        ({"learner": "prototype", "r": 1, "c": 0.03}, [0.9315, 0.8092, 0.9315]),
        ({"learner": "prototype", "r": 2, "c": 0.3}, [0.9112, 0.7503, 0.8452]),
        ({"learner": "prototype", "similarity": "tile_sum"}, [0.6344, 0.5744, 0.6540]),
    ],
)
def test_the_table_from_an_independent_implementation(settings, expected):
    assert_allclose(accuracy(participants=2000, **settings).mean(axis=0), expected, atol=1e-3)


@given(recipes(), st.floats(0.5, 6), st.floats(0, 3), st.floats(0.5, 2), st.floats(0.05, 2))
def test_every_learner_equals_the_naive_model_on_the_same_boards(recipe, r, c, p, sigma):
    values = {"r": r, "c": c, "p": p, "sigma": sigma}
    kinds = {"learner": LEARNERS[:, None], "similarity": SIMILARITIES}
    found = accuracy(participants=3, seed=4, **as_parameters(recipe), **values, **kinds)[2]
    drawn = boards(recipe, participant=2, seed=4)
    expected = [[naive.accuracy(drawn, a, b, **values) for b in SIMILARITIES] for a in LEARNERS]
    assert_allclose(found, expected, atol=1e-10)


@given(recipes(), st.integers(8, 40), st.sampled_from(LEARNERS))
def test_participants_drawn_side_by_side_see_their_own_boards(recipe, participants, learner):
    found = accuracy(participants=participants, learner=learner, **as_parameters(recipe))
    for who in (0, 7, participants - 1):
        assert_allclose(found[who], naive.accuracy(boards(recipe, who), learner), atol=1e-10)


@given(recipes())
def test_boards_follow_the_design(recipe):
    (a, b), training, tests = boards(recipe)
    assert ((a != b).sum(axis=1) == recipe.differ_per_row).all()
    for items in (training, tests):
        flipped = items != np.stack([a, b])[:, None]
        assert (flipped.sum(axis=(3, 4)) == recipe.flips).all()
        assert not flipped[0][..., a == b].any()
        assert not flipped[1][..., a != b].any()
    if recipe.old_tests:
        assert_array_equal(tests, training[:, :, : recipe.test_per_type])


def test_every_set_of_flips_is_equally_likely_and_items_are_independent():
    (a, b), training, _ = boards(Recipe(size=3, differ_per_row=2, flips=3, train_per_type=40_000))
    sets = np.unique((training[0, 0] != a)[:, a != b], axis=0, return_inverse=True)[1]
    pairs = np.bincount(20 * sets[::2] + sets[1::2])
    assert len(pairs) == 20 * 20
    assert stats.chisquare(pairs).pvalue > 0.001


def long_training_limit(r, c, differing, shared, flips):
    """From the hypergeometric overlap of two items' flips."""
    overlap = np.arange(flips + 1)
    apart = 2 * (flips - overlap)
    close, far = (stats.hypergeom.pmf(overlap, pool, flips, flips) for pool in (differing, shared))

    def s(tiles):
        return np.exp(-c * np.maximum(tiles, 0) ** (1 / r))

    own = np.array([2 * s(flips), close @ s(apart) + s(2 * flips), far @ s(apart) + s(2 * flips)])
    other = [
        s(differing - flips) + s(differing + flips),
        close @ s(differing - apart) + s(differing),
        far @ s(differing + apart) + s(differing),
    ]
    return own / (own + other)


@pytest.mark.parametrize(("size", "per_row", "flips"), [(16, 7, 25), (7, 3, 4), (23, 9, 60)])
def test_exact_expectations_on_any_grid(size, per_row, flips):
    design = {"size": size, "differ_per_row": per_row, "flips": flips, "train_per_type": 2000}
    found = accuracy(participants=500, r=1.5, c=0.1, **design)
    expected = long_training_limit(1.5, 0.1, size * per_row, size * (size - per_row), flips)
    assert_allclose(found[:, 0], expected[0], rtol=1e-14)
    assert_allclose(found.mean(axis=0), expected, atol=1e-4)


def test_the_reference_limit_of_long_training():
    limit = pd.read_csv(reference("checkerboard_limit.csv"))
    found = accuracy(participants=300, train_per_type=4000, r=limit.r, c=limit.c).mean(axis=0)
    assert_allclose(found[:, 0], limit.prototype, rtol=1e-13)
    assert_allclose(found, limit[["prototype", "close", "far"]], atol=1e-4)


@pytest.mark.parametrize(("r", "crossover"), [(1.1, 0.036), (1.2, 0.117)])
def test_the_order_flips_at_the_crossover(r, crossover):
    c = crossover * np.array([0.95, 1.05])
    prototype, _, far = accuracy(participants=200, train_per_type=500, r=r, c=c).mean(axis=0).T
    assert list(prototype > far) == [True, False]


@pytest.mark.parametrize("learner", LEARNERS)
def test_similarities_that_underflow_are_still_compared(learner):
    # Items sit halfway between the prototypes, so the answer is not simply 1.
    recipe, values = Recipe(flips=56), {"learner": learner, "r": 1, "c": 30}
    expected = naive.accuracy(boards(recipe), **values)
    assert_allclose(accuracy(flips=56, **values)[0], expected, atol=1e-10)


def test_a_huge_r_gives_the_largest_tile_difference():
    prototypes, training, _ = boards(Recipe())
    means = training.mean(axis=(0, 2))
    largest = np.abs(prototypes[:, None] - means).max(axis=(2, 3))
    expected = np.mean([1 / (1 + np.exp(largest[i, i] - largest[i, 1 - i])) for i in (0, 1)])
    assert accuracy(learner="prototype", r=1e6, c=1)[0, 0] == pytest.approx(expected, abs=1e-5)


def test_accuracy_is_a_probability_at_every_extreme():
    ends, scales = [1e-6, 1, 1e6], [0, 1e-300, 1, 1e300]
    values = np.ix_(LEARNERS, SIMILARITIES, ends, ends, scales, scales[1:], [0, 25, 112])
    names = ("learner", "similarity", "r", "p", "c", "sigma", "flips")
    found = accuracy(participants=2, **dict(zip(names, values, strict=True)))
    assert ((found >= 0) & (found <= 1)).all()
    assert (found[:, :, 0, :, :, 0] == 0.5).all()  # c = 0


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_result_is_the_same_bits_whatever_else_is_in_the_block(learner):
    r, c = np.random.default_rng(1).uniform(0.5, 3, (2, 50))
    together = accuracy(participants=1500, learner=learner, r=r, c=c / 10)
    for point in (0, 17, 49):
        alone = accuracy(participants=5, learner=learner, r=r[point], c=c[point] / 10)
        assert_array_equal(alone, together[:5, point])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"flips": 113}, "112 tiles on which the prototypes differ"),
        ({"differ_per_row": 15}, "16 tiles on which the prototypes agree"),
        ({"size": 6}, "differ_per_row = 7 is more than the size = 6"),
        ({"test_items": "old", "test_per_type": 21}, "cannot be taken from"),
        ({"c": [0.1, np.nan]}, "c must be a number at least 0, not nan"),
        ({"cc": 1}, "did you mean 'c'"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        accuracy(**settings)
