"""One learner, one trial at a time."""

import numpy as np


def learn(
    units, shown, c=5.8219, phi=1.9539, attention_rate=0.9856, weight_rate=0.0754, responses=2
):
    """P(right) on each trial. `shown` is (features, right response) for each."""
    alpha, weights = np.full(units.shape[1], 1 / units.shape[1]), np.zeros((responses, len(units)))
    for x, right in shown:
        gaps = np.abs(units - x)
        h = np.exp(-c * gaps @ alpha)
        a = weights @ h
        yield np.exp(phi * a[right]) / np.exp(phi * a).sum()
        error = np.where(np.arange(responses) == right, np.maximum(1, a), np.minimum(-1, a)) - a
        alpha = np.maximum(0, alpha - attention_rate * c * (error @ weights * h) @ gaps)
        weights += weight_rate * np.outer(error, h)
