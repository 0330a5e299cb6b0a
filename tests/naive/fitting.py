"""Likelihoods written out plainly, SciPy's search, and separation as a linear programme."""

import numpy as np
from scipy.optimize import linprog, minimize

from naive import choice


def probabilities(model, values, x, features, responses, stored=None, learner="exemplar"):
    """`values` has the parameters by name. `stored` is (items, their categories)."""

    def table(pattern):
        return [[values[pattern.format(k=k, j=j)] for k in features] for j in responses]

    def row(prefix, names):
        return [values[f"{prefix}_{name}"] for name in names]

    def one(at):
        if model == "slp":
            return choice.slp(at, table("w_{k}_{j}"), row("b", responses))
        if model == "logistic":
            lapse = values.get("lapse", 0)
            return choice.logistic(at, table("w_{k}_{j}"), row("b", responses), lapse)
        if model == "scm":
            prototypes = table("prototype_{k}_{j}")
            return choice.scm(at, prototypes, row("c", features), row("bias", responses))
        shape = [values.get(name, x) for name, x in {"c": 1, "r": 2, "p": 1, "gamma": 1}.items()]
        shares = row("w", features), row("bias", responses)
        return choice.gcm(at, *stored, [1] * len(stored[0]), *shares, *shape, learner=learner)

    return np.array([one(at) for at in x])


def regression(x, counts):
    """Multinomial logistic regression: its log-likelihood, and a function for new stimuli."""

    def log_p(theta, at):
        d = np.c_[np.zeros(len(at)), np.c_[np.ones(len(at)), at] @ theta.reshape(-1, shape[1])]
        return d - np.logaddexp.reduce(d, axis=1, keepdims=True)

    shape = x.shape[1] + 1, counts.shape[1] - 1
    found = minimize(lambda t: -(counts * log_p(t, x)).sum(), np.zeros(shape).ravel(), tol=1e-10)
    return -found.fun, lambda at: log_p(found.x, at)


def is_separated(x, counts):
    """Whether some direction never lowers a given response against another, and once raises it."""
    terms, responses = np.c_[np.ones(len(x)), x], np.eye(counts.shape[1])
    leads = np.array(
        [
            np.kron(responses[given] - other, terms[stimulus])
            for stimulus, given in np.argwhere(counts > 0)
            for other in responses
        ]
    )
    return -linprog(-leads.sum(axis=0), -leads, np.zeros(len(leads)), bounds=(-1, 1)).fun > 1e-7
