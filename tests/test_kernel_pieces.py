"""The pieces that kernels share: lanes, elementary functions, streams, choice and moments."""

from collections import namedtuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from cogsweep.simcore import Block, moments
from cogsweep.simcore.choice import choose_rows
from cogsweep.simcore.elementary import exp, exp2_falling, log, sigmoid, small_sin_cos
from cogsweep.simcore.lanes import (
    WIDTH,
    lanes_of,
    load,
    load_named,
    pick,
    store,
    total,
    true_lanes,
    where,
)
from cogsweep.simcore.streams import (
    load_streams,
    next_normals,
    next_uniform,
    next_word,
    open_stream,
    philox,
    put_stream,
)

kernel = numba.njit(error_model="numpy", fastmath={"contract"})
rng = np.random.default_rng(0)
Pair = namedtuple("Pair", "first second")


def in_lanes(function, values):
    @kernel
    def apply(x):
        for start in range(0, len(x), WIDTH):
            store(x, start, function(load(x, start)))
        return x

    return apply(np.resize(values, len(values) + -len(values) % WIDTH))[: len(values)]


def test_lanes_behave_like_arrays():
    @kernel
    def compute(x, order, out):
        a, b = load(x, 0), load(x, (1, 3))
        store(out, 0, where((a > b) & ~(a > 0.5), -abs(a) / 2 + b, 1 - a))
        store(out, 1, pick(a, load(order, 0)))
        store(out, 2, where(lanes_of(0b101), load_named(Pair, x).second, 0.0))
        return total(a), true_lanes(a < b)

    x, order, out = rng.normal(size=(2, 40)), rng.integers(99, size=WIDTH), np.empty((3, WIDTH))
    summed, bits = compute(x, order, out)
    a, b = x[0, :WIDTH], x[1, 3 : 3 + WIDTH]
    assert_allclose(out[0], np.where((a > b) & ~(a > 0.5), -abs(a) / 2 + b, 1 - a))
    assert_array_equal(out[1:], [a[order % WIDTH], [x[1, 0], 0, x[1, 2]] + [0] * (WIDTH - 3)])
    assert summed == pytest.approx(a.sum())
    assert bits == sum(2**lane for lane in np.flatnonzero(a < b))


def test_exp_and_sigmoid_have_full_precision():
    x = np.concatenate([rng.uniform(-700, 700, 10**5), rng.normal(size=10**5)])
    assert_allclose(in_lanes(exp, x), np.exp(x), rtol=7e-16)
    assert_allclose(in_lanes(sigmoid, x), special.expit(x), rtol=9e-16)
    ends = np.array([-np.inf, -1e300, -800, 0, 800, np.inf])
    assert_array_equal(in_lanes(exp, ends), [0, 0, 0, 1, np.inf, np.inf])
    assert_array_equal(in_lanes(sigmoid, ends), [0, 0, 0, 0.5, 1, 1])
    assert np.isnan(in_lanes(exp, np.array([np.nan]))).all()


def test_falling_powers_of_two_have_full_precision():
    x = -np.concatenate([rng.uniform(0, 1000, 10**5), rng.random(10**5), [0, 1100, np.inf]])
    assert_allclose(in_lanes(exp2_falling, x), np.exp2(x), rtol=7e-16)


def test_log_has_full_precision():
    x = np.concatenate([np.exp(rng.uniform(-700, 700, 10**5)), rng.uniform(0.5, 2, 10**5)])
    assert_allclose(in_lanes(log, x), np.log(x), rtol=7e-16)
    assert in_lanes(log, np.array([1.0])) == 0


def test_sine_and_cosine_have_full_precision():
    x = rng.uniform(-np.pi / 4, np.pi / 4, 10**5)
    assert_allclose(in_lanes(kernel(lambda a: small_sin_cos(a)[0]), x), np.sin(x), rtol=5e-16)
    assert_allclose(in_lanes(kernel(lambda a: small_sin_cos(a)[1]), x), np.cos(x), rtol=5e-16)


@kernel
def philox_of(counter, key):
    return philox((counter[0], counter[1], counter[2], counter[3]), (key[0], key[1]))


def test_philox_gives_its_published_vector():
    """The first known-answer test for philox4x64-10 in Random123."""
    expected = 0x16554D9ECA36314C, 0xDB20FE9D672D0FDC, 0xD7E772CEE186176B, 0x7E68B68AEC7BA23B
    assert philox_of(np.zeros(4, np.uint64), np.zeros(2, np.uint64)) == expected


def test_a_stream_is_numpys_sfc64_started_by_numpys_philox():
    @kernel
    def draw(people, out):
        stream = open_stream(people, 2, 5, 9)
        for i in range(len(out)):
            out[i], stream = next_word(stream)
        return out

    # Participant 12. NumPy adds 1 to the counter before it uses it.
    state = np.random.Philox(counter=[11, 5, 9, 0], key=[77, 0]).random_raw(4)
    expected = np.random.SFC64()
    expected.state = expected.state | {"state": {"state": state}}
    people = Block({}, range(10, 20), seed=77).people
    assert_array_equal(draw(people, np.empty(50, np.uint64)), expected.random_raw(50))


def test_neighbouring_participants_draw_independent_uniforms():
    @kernel
    def first_draws(people):
        return np.array([next_uniform(open_stream(people, i, 0, 0))[0] for i in range(len(people))])

    draws = first_draws(Block({}, range(100_000)).people)
    assert stats.kstest(draws, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 4 / len(draws) ** 0.5


@pytest.fixture(scope="module")
def normals():
    """(participant, draw, trial): 20 million, as a Stroop run draws them."""

    @kernel
    def draw(people, out):
        streams = np.empty((4, WIDTH), np.uint64)
        for who in range(len(people)):
            for trial in range(WIDTH):
                put_stream(streams, trial, open_stream(people, who, 1, trial))
            lanes = load_streams(streams)
            for pair in range(0, out.shape[1], 2):
                first, second, lanes = next_normals(lanes)
                store(out, (who, pair), first)
                store(out, (who, pair + 1), second)
        return out

    return draw(Block({}, range(25_000)).people, np.empty((25_000, 50, WIDTH)))


def test_normals_are_normal_into_the_tails(normals):
    edges = np.array([-np.inf, *np.arange(-4.75, 4.8, 0.25), np.inf])
    expected = np.diff(stats.norm.cdf(edges)) * normals.size
    assert stats.chisquare(np.histogram(normals, edges)[0], expected).pvalue > 0.001
    for limit in (3, 4, 4.5, 5):
        beyond = int((np.abs(normals) > limit).sum())
        assert stats.binomtest(beyond, normals.size, 2 * stats.norm.sf(limit)).pvalue > 0.001
    for draw in (0, 1):  # a stream's first two, where poor seeding would show
        assert stats.kstest(normals[:, draw].ravel(), "norm").pvalue > 0.001


@pytest.mark.parametrize("axis", range(3), ids=["participants", "draws", "trials"])
@pytest.mark.parametrize("power", [1, 2])
def test_neighbouring_normals_are_uncorrelated(normals, axis, power):
    values = np.moveaxis(normals[:5000] ** power, axis, 0)
    r = np.corrcoef(values[1:].ravel(), values[:-1].ravel())[0, 1]
    assert abs(r) < 4 / values.size**0.5


@kernel
def chosen(strengths):
    choose_rows(strengths)
    return strengths


@given(st.lists(st.floats(-1e300, 1e300) | st.floats(-30, 30), min_size=1, max_size=40))
def test_the_choice_rule_is_softmax_for_any_log_strengths(logs):
    rows = np.repeat(logs, WIDTH).reshape(-1, WIDTH)
    assert_allclose(chosen(rows)[:, 3], special.softmax(logs), rtol=1e-14, atol=1e-300)


@given(st.integers(1, 59))
def test_moments_merged_from_any_split_equal_numpys(cut):
    values = np.random.default_rng(cut).normal(1000, 1, (60, 2, 3))
    values[values > 1001] = np.nan
    merged = np.zeros((3, 2, 3))
    for piece in np.split(values, [cut]):
        moments.merge(merged, np.arange(2), moments.over_rows(piece))
    assert_allclose(moments.mean(merged), np.nanmean(values, axis=0), rtol=1e-14)
    assert_allclose(moments.variance(merged), np.nanvar(values, axis=0, ddof=1), rtol=1e-11)


def test_a_constant_has_exactly_no_variance():
    reduced = moments.over_rows(np.full((1000, 1), 0.1))
    assert (moments.mean(reduced)[0], moments.variance(reduced)[0]) == (0.1, 0)
