"""Fits to simulated responses, beside scikit-learn and SciPy with analytic gradients."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import Workload
from cogsweep.runners.examples import FOLDER
from cogsweep.simcore.arrays import Array, Floats
from cogsweep.simcore.fitting.estimation import estimate
from cogsweep.simcore.fitting.likelihood import Request
from cogsweep.simcore.fitting.linear import regression

COMMANDS = {
    title: (FOLDER / name).read_text().replace('"simulated_', f'"{FOLDER.as_posix()}/simulated_')
    for title, name in {
        "fit: 8 listeners, 3 candidates, 1,000 replicates and cross-validation": "fit_speech.toml",
        "fit: 2 groups' Stroop means, 2 candidates": "fit_stroop.toml",
    }.items()
}
_PEER_GROUPS = 20


def _scikit_learn(solver: str, x: Floats, counts: Array) -> float:
    z, (stimulus, response) = (x - x.mean(axis=0)) / x.std(axis=0), np.nonzero(counts)
    model = LogisticRegression(C=np.inf, solver=solver, tol=1e-7, max_iter=10_000)
    model.fit(z[stimulus], response, sample_weight=counts[stimulus, response])
    return float((counts * np.log(model.predict_proba(z) + 1e-300)).sum())


def _best_solver(x: Floats, counts: Array) -> Callable[[Floats, Array], float]:
    solvers = [partial(_scikit_learn, name) for name in ("lbfgs", "newton-cg", "newton-cholesky")]
    return min(solvers, key=lambda f: min(timeit.repeat(partial(f, x, counts), number=1, repeat=3)))


def _highest(loss: Callable[[Floats], tuple[float, Floats]], starts: Floats) -> float:
    return -float(min(minimize(loss, start, jac=True, method="L-BFGS-B").fun for start in starts))


def _perceptron(x: Floats, counts: Array) -> float:
    terms, trials = np.c_[np.ones(len(x)), (x - x.mean(0)) / x.std(0)], counts.sum(1)[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        net = terms @ weights.reshape(2, 2)
        log_p = log_softmax(log_expit(net), axis=1)
        by_net = (trials * np.exp(log_p) - counts) * expit(-net)
        return -(counts * log_p).sum(), (terms.T @ by_net).ravel()

    return _highest(loss, np.random.default_rng(0).normal(size=(10, 4)))


def _exemplars(stored: int, starts: int, x: Floats, counts: Array) -> float:
    """With r = 2 and p = 1. The parameters are ln(c^2 w_k) and the log odds of the biases."""
    squares = ((x[:, None] - x[:stored]) ** 2).reshape(-1, x.shape[1])
    members, trials = np.eye(2)[_categories(x)[:stored]], counts.sum(axis=1)[:, None]

    def loss(values: Floats) -> tuple[float, Floats]:
        scales = np.exp(values[:-1])
        distance = np.sqrt(squares @ scales + 1e-300).reshape(len(x), stored)
        similarity = np.exp(-distance)
        sums = similarity @ members + 1e-300
        strength = sums * [1, np.exp(values[-1])]
        p = strength / strength.sum(axis=1, keepdims=True)
        residual = counts - trials * p
        pull = (residual / sums) @ members.T * similarity / distance
        gradient = np.append(0.5 * scales * (pull.ravel() @ squares), -residual[:, 1].sum())
        return -(counts * np.log(p)).sum(), gradient

    return _highest(loss, np.random.default_rng(0).normal(size=(starts, x.shape[1] + 1)))


def _categories(x: Floats) -> Any:
    return (x[..., 0] + 0.5 * x[..., 1] > np.median(x[..., 0] + 0.5 * x[..., 1])).astype(int)


def _workload(
    name: str, model: str, x: Floats, counts: Array, peer: Callable[..., float], stored: int = 0
) -> Workload:
    """`counts` is (groups, stimuli, responses), and every group has the stimuli `x`."""
    groups, stimuli, responses = counts.shape
    features = {f"x{k}": np.tile(column, groups) for k, column in enumerate(x.T)}
    tallies = {f"r{j}": counts[..., j].ravel() for j in range(responses)}
    table = features | tallies | {"who": np.repeat(np.arange(groups), stimuli)}
    if stored:
        categories = [f"r{j}" for j in _categories(x)[:stored]] + [""] * (stimuli - stored)
        table["category"] = np.tile(categories, groups)
    data = {
        "file": {column: values.tolist() for column, values in table.items()},
        "features": list(features),
        "counts": {response: response for response in tallies},
        "by": ["who"],
    }
    spec, some = {"data": data, "candidates": {model: {"model": model}}}, counts[:_PEER_GROUPS]

    def peers() -> Floats:
        return np.array([peer(x, own) for own in some])

    name = f"fit {name}: {groups:,} × {stimuli:,} stimuli × {responses} responses"
    return Workload(name, "fit", spec, groups, peers, len(some), "log_likelihood", 0.01)


def _on_arrays(x: Floats, counts: Array) -> Workload:
    names = [
        [f"{letter}{n}" for n in range(size)]
        for letter, size in zip("xr", (x.shape[1], counts.shape[1]), strict=True)
    ]
    model, solver = regression(Request(names[0], names[1], {})), _best_solver(x, counts)
    data = x[None], counts[None].astype(float), np.zeros((1, counts.shape[1], 0, x.shape[1] + 1))

    def ours() -> Floats:
        return estimate(model, data, np.random.default_rng, 0, False).fitted.log_likelihood

    name = f"fit logistic on arrays: 1 × {len(x):,} stimuli × {counts.shape[1]} responses"
    return Workload(name, "fit", ours, 1, lambda: np.array([solver(x, counts)]), 1, "", 0.01)


def workloads() -> Iterator[Workload]:
    random = np.random.default_rng(0)
    steps = np.linspace(0, 60, 11)[:, None]
    second = random.binomial(
        20, 0.04 + 0.92 * expit(0.2 * (steps.T - random.normal(30, 4, (10_000, 1))))
    )
    listeners = np.stack([20 - second, second], axis=-1)
    formants = random.normal(size=(1600, 2))
    vowels = random.multinomial(20, softmax(formants @ random.normal(0, 3, (2, 12)), axis=1))
    yield _on_arrays(steps, listeners[0])
    yield _on_arrays(formants, vowels)
    solver = _best_solver(steps, listeners[0])
    yield _workload("logistic", "logistic", steps, listeners[:1], solver)
    yield _workload("logistic", "logistic", steps, listeners, solver)
    yield _workload("logistic", "logistic", formants, vowels[None], _best_solver(formants, vowels))
    yield _workload("slp", "slp", steps, listeners[:5000], _perceptron)
    for groups, stimuli, features, stored, starts in ((2000, 16, 4, 10, 16), (20, 400, 6, 200, 6)):
        x = random.normal(size=(stimuli, features))
        similarity = np.exp(
            -1.5 * np.linalg.norm((x[:, None] - x[:stored]) / np.arange(1, features + 1), axis=2)
        )
        sums = similarity @ np.eye(2)[_categories(x)[:stored]]
        counts = random.multinomial(40, sums / sums.sum(axis=1, keepdims=True), (groups, stimuli))
        yield _workload(
            f"gcm, {stored} stored", "gcm", x, counts, partial(_exemplars, stored, starts), stored
        )
