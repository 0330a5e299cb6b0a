"""Inputs are (red ink, green ink, RED, GREEN). w1 is 4 × 4 and w2 is 4 × 2."""

import numpy as np
from scipy.special import expit

from naive import streams

WITHIN_PATHWAY = np.kron(np.eye(2), np.ones((2, 2)))
OPPOSED = np.array([[1, -1], [-1, 1]])


def resting(task, attention, task_weight):
    return task_weight * (attention * np.repeat(np.eye(2)[task], 2) - 1)


def inputs(task, congruence, target):
    """The target's input and the distractor's."""
    shown = np.eye(4)[2 * (1 - task) + (target if congruence == 2 else 1 - target)]
    return np.eye(4)[2 * task + target], shown * (congruence > 0)


def forward(w1, w2, x, rest):
    hidden = expit(x @ w1 + rest)
    return hidden, expit(hidden @ w2)


def squared_error(w1, w2, pattern, task_weight):
    _, out = forward(w1, w2, np.eye(4)[pattern], resting(pattern // 2, 1, task_weight))
    return np.sum((np.eye(2)[pattern % 2] - out) ** 2)


def train(
    seed, participant, epochs, word_ratio, learning_rate, learn_inputs, initial_spread, task_weight
):
    stream, errors = streams.words(seed, participant, 0, 0), []
    w1 = np.kron(np.eye(2), 2.0 * OPPOSED)
    w2 = initial_spread * (
        2 * np.array([streams.uniform(stream, 53) for _ in range(8)]).reshape(4, 2) - 1
    )
    for _ in range(epochs):
        left, error = [0, 1] + [2] * word_ratio + [3] * word_ratio, 0
        while left:
            pattern = left.pop(int(streams.uniform(stream) * len(left)))
            x, target = np.eye(4)[pattern], np.eye(2)[pattern % 2]
            h, o = forward(w1, w2, x, resting(pattern // 2, 1, task_weight))
            error += np.sum((target - o) ** 2)
            delta = (target - o) * o * (1 - o)
            back = (w2 @ delta) * h * (1 - h)
            w2 = w2 + learning_rate * np.outer(h, delta)
            w1 = w1 + learn_inputs * learning_rate * np.outer(x, back) * WITHIN_PATHWAY
        errors.append(error)
    return w1, w2, errors


def trial(w1, w2, task, congruence, target, stream, p):
    """The outcome and the cycles."""
    rest = resting(task, p["attention"], p["task_weight"])
    attended, distractor = inputs(task, congruence, target)
    hidden_net, output_net, evidence = rest, expit(rest) @ w2, np.zeros(2)
    for clock in range(min(p["soa"], 0), p["max_cycles"]):
        noise = streams.normals(stream, 8)
        x = attended * (clock >= 0) + distractor * (clock >= p["soa"])
        hidden_net = hidden_net + p["cascade_rate"] * (x @ w1 + rest - hidden_net)
        hidden = expit(hidden_net + p["unit_noise"] * noise[:4])
        output_net = output_net + p["cascade_rate"] * (hidden @ w2 - output_net)
        out = expit(output_net + p["unit_noise"] * noise[4:6])
        if clock >= 0:
            evidence += p["accumulation_rate"] * (out - out[::-1]) + p["evidence_noise"] * noise[6:]
        if evidence.max() >= p["threshold"]:
            return "correct" if evidence.argmax() == target else "error", clock + 1
    return "timeout", np.nan
