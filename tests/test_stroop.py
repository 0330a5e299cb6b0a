import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag

from cogsweep.analysis import load, reproduce
from cogsweep.runners import run
from cogsweep.simcore import Block, UserError, get_model, simulate
from cogsweep.simcore.lanes import WIDTH
from cogsweep.simcore.models.stroop.backpropagation import new_cohort, run_patterns
from cogsweep.simcore.models.stroop.shared import networks as build_networks

from naive import streams
from naive import stroop as naive
from support import reference

QUIET = {"unit_noise": 0, "evidence_noise": 0, "trials": 1}
PEOPLE = [656, 856, 590, 496, 518, 500]


def matrices(weights):
    layers = np.reshape(weights, (2, 2, 2, 2))
    return block_diag(*layers[0]), layers[1].reshape(4, 2)


def random_training(rng):
    return {
        "epochs": int(rng.integers(0, 25)),
        "word_ratio": int(rng.integers(0, 6)),
        "learning_rate": rng.uniform(0, 2),
        "learn_inputs": bool(rng.integers(2)),
        "initial_spread": rng.uniform(0, 1),
        "task_weight": rng.uniform(1, 6),
    }


def as_arrays(points):
    return {name: [point[name] for point in points] for name in points[0]}


def test_the_noise_free_cascade_equals_psyneulink():
    expected = pd.read_csv(reference("stroop_noise_free.csv"))
    found = simulate("stroop", **QUIET, threshold=99, max_cycles=60, record=["time_course"])
    activations = found["time_course"]["activation"].reshape(-1, 8)
    assert_allclose(activations, expected.iloc[:, 3:], rtol=0, atol=1e-12)


def test_values_from_an_independent_implementation():
    settled = simulate("stroop_static", weights="published")["red"][0]
    assert_allclose(
        settled, [0.738975, 0.634021, 0.822268, 0.896071, 0.877883, 0.911822], atol=5e-7
    )
    quiet = simulate("stroop", **QUIET, attention=[1, 0.8, 0.6, 0.5])["cycles"][0]
    assert quiet[0].tolist() == [35, 47, 30, 24, 25, 23]
    assert quiet[:, [1, 4]].T.tolist() == [[47, 52, 74, 108], [25, 26, 29, 32]]
    noisy = simulate("stroop", participants=300)
    assert_allclose(noisy["cycles"].mean(axis=0), [37.4, 53.6, 31.4, 24.9, 25.7, 24.3], atol=0.2)
    assert np.sqrt(np.mean((noisy["rt_ms"].mean(axis=0) - PEOPLE) ** 2)) < 10
    static = simulate("stroop_static", participants=500)["rt"].mean(axis=0)
    assert_allclose(static, [0.354, 0.429, 0.285, 0.112, 0.122, 0.104], atol=0.001)
    asynchrony = simulate("stroop", participants=100, task_weight=4.9, soa=[-33, 0, 33])["rt_ms"]
    assert_allclose(asynchrony.mean(axis=0)[:, 1], [789, 712, 656], atol=3)
    errors = simulate("stroop", participants=300, evidence_noise=0.1)["errors"]
    assert errors[:, 1].mean() == pytest.approx(0.016, abs=0.003)


def test_training_recovers_the_published_weights():
    found = simulate("stroop", participants=50, weights="trained", trials=1, record=["weights"])
    published = np.multiply.outer([[2.2, 2.6], [1.3, 2.5]], naive.OPPOSED).ravel()
    assert_allclose(found["weights"]["weight"].reshape(50, 16).mean(axis=0), published, atol=0.15)


@pytest.mark.parametrize("pattern", range(4))
def test_a_learning_step_is_the_gradient_by_finite_differences(pattern):
    before = np.random.default_rng(pattern).normal(size=16)
    lanes = np.repeat(before, WIDTH).reshape(2, 2, 2, 2, WIDTH)
    one_step(lanes, pattern)

    def error(weights):
        return naive.squared_error(*matrices(weights), pattern, task_weight=3) / 2

    slope = [(error(before + step) - error(before - step)) / 2e-6 for step in 1e-6 * np.eye(16)]
    assert_allclose(before - lanes[..., 0].ravel(), slope, atol=1e-9)


@numba.njit
def one_step(weights, pattern):
    cohort = new_cohort()
    cohort.weights[0] = weights
    for row, value in enumerate(
        (0, 1, 1, 3)
    ):  # a rate of 1 for all weights, and a task weight of 3
        cohort.lessons[0, row] = value
    cohort.left[0] = 1  # one epoch, of which only this pattern is left
    cohort.left[0, 1 : 1 + pattern] = 0
    run_patterns(1, 1, cohort, np.empty(0))
    weights[:] = cohort.weights[0]


def test_training_and_the_settled_pass_equal_the_naive_network():
    rng = np.random.default_rng(0)
    points = [random_training(rng) for _ in range(12)]  # unlike networks share each vector
    attention, target = rng.uniform(0, 1.5, 12), rng.integers(2, size=12)
    tests = {"attention": attention, "target": np.array(["red", "green"])[target]}
    found = simulate(
        "stroop_static", participants=3, seed=9, record=["training"], **as_arrays(points), **tests
    )
    curves = pd.DataFrame(found["training"])
    for who, point in np.ndindex(3, 12):
        w1, w2, errors = naive.train(9, who, **points[point])
        assert_allclose(curves.error[(curves.participant == who) & (curves.point == point)], errors)
        for condition, (task, congruence) in enumerate(np.ndindex(2, 3)):
            x = sum(naive.inputs(task, congruence, target[point]))
            rest = naive.resting(task, attention[point], points[point]["task_weight"])
            out = naive.forward(w1, w2, x, rest)[1]
            expected = [*out, 1 - out.max(), out.argmax() == target[point]]
            at = who, point, condition
            assert_allclose(
                [found[n][at] for n in ("red", "green", "rt", "accuracy")], expected, atol=1e-12
            )


def test_every_noisy_trial_equals_the_naive_cascade():
    rng = np.random.default_rng(1)
    training = [random_training(rng) for _ in range(6)]
    points = [
        {
            "attention": rng.uniform(0.3, 1.2),
            "cascade_rate": rng.uniform(0.05, 1),
            "accumulation_rate": rng.uniform(0.05, 0.3),
            "unit_noise": rng.uniform(0, 1),
            "evidence_noise": rng.uniform(0, 0.3),
            "threshold": rng.uniform(0.5, 2),
            "soa": int(rng.integers(-10, 10)),
            "max_cycles": int(rng.integers(5, 40)),
            "trials": int(rng.integers(1, 6)),
            "target": ("red", "green")[number % 2],
            **trained,
        }
        for number, trained in enumerate(training)
    ]
    found = simulate(
        "stroop", participants=2, weights="trained", record=["trials"], **as_arrays(points)
    )
    trials = pd.DataFrame(found["trials"])
    assert set(trials.outcome) == {"correct", "error", "timeout"}
    for (who, point, condition), rows in trials.groupby(["participant", "point", "condition"]):
        network, p = naive.train(0, int(who), **training[point])[:2], points[point]
        noises = (streams.words(0, int(who), 1 + int(condition), t) for t in range(p["trials"]))
        expected = [naive.trial(*network, *divmod(condition, 3), point % 2, n, p) for n in noises]
        outcomes, cycles = map(np.array, zip(*expected, strict=True))
        assert_array_equal(rows.outcome, outcomes)
        assert_array_equal(rows.cycles, cycles)

        at, correct = (who, point, condition), cycles[outcomes == "correct"]
        assert_allclose(found["rt_ms"][at], 206 + 12 * correct.mean() if len(correct) else np.nan)
        for measure, outcome in {
            "accuracy": "correct",
            "errors": "error",
            "timeouts": "timeout",
        }.items():
            assert found[measure][at] == np.mean(outcomes == outcome)


def test_the_time_course_is_that_of_the_first_trial():
    found = simulate("stroop", participants=3, soa=[-4, 2], record=["trials", "time_course"])
    course = pd.DataFrame(found["time_course"]).groupby(["participant", "point", "condition"])
    assert_array_equal(course.cycle.max(), pd.DataFrame(found["trials"]).query("trial == 1").cycles)
    assert_array_equal(course.cycle.min(), np.tile(np.repeat([-3, 1], 6), 3))


@pytest.mark.parametrize(("model", "fixed"), [("stroop", {"trials": 3}), ("stroop_static", {})])
def test_a_participants_rows_are_the_same_bits_among_5_or_5000(model, fixed):
    spec = {"model": model, "fixed": fixed | {"weights": "trained"}, "record": ["weights"]}
    few = load(run(spec | {"participants": 5, "sweep": {"epochs": [30]}}, "few"))
    many = load(run(spec | {"participants": 5000, "sweep": {"epochs": [30, 7]}}, "many"))
    for table in ("results", "weights"):
        assert few.rows(table).equals(many.rows(table, participant=list(range(5)), epochs=30))


def test_points_that_share_training_parameters_are_trained_once():
    points = {p.name: np.full(4, p.default) for p in get_model("stroop_static").parameters}
    points |= {"epochs": np.array([5, 9, 5, 9]), "attention": np.array([1, 1, 0.5, 0.5])}
    networks = build_networks(Block(points, range(3)))
    assert (len(networks.weights), networks.kind_of.tolist()) == (2, [0, 1, 0, 1])


def test_the_table_shows_timeouts_and_gives_them_no_time():
    result = load(run({"model": "stroop", "fixed": QUIET | {"max_cycles": 35}}, "out"))
    table = result.table().set_index("measure")
    assert table.loc["rt_ms", "color control"] == 206 + 12 * 35
    assert np.isnan(table.loc["rt_ms", "color conflict"])
    assert table.loc[["accuracy", "errors", "timeouts"], "color conflict"].tolist() == [0, 0, 1]


def test_sweeping_the_training_of_published_weights_gets_a_note(caplog):
    simulate("stroop", **QUIET, word_ratio=[1, 5])
    assert 'word_ratio has no effect unless weights = "trained"' in caplog.text


def test_endless_training_is_refused():
    with pytest.raises(UserError, match="past the limit"):
        simulate("stroop_static", epochs=10**9)


def test_reproduce_stroop():
    done = reproduce("stroop", "out")
    before, failure = done.text.split("## Onset asynchrony")
    assert (before.count("\nholds  "), before.count("FAILS"), failure.count("FAILS")) == (5, 0, 1)
    assert set(done.results["stroop"].claims().verdict) == {"holds"}
    assert done.results["stroop_ratio"].claims().verdict.tolist() == ["fails"] + ["holds"] * 5
    for line in done.figures["rt_distributions"].axes[0].lines:
        assert line.get_ydata().sum() == pytest.approx(1)
