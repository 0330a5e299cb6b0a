import numpy as np
from scipy.special import expit, logsumexp


def log_similarity(x, y, similarity, r, c, p, sigma):
    gaps = np.abs(x - y).ravel()
    if similarity == "tile_sum":
        return logsumexp(-((gaps / sigma) ** r))
    return -c * (np.sum(gaps**r) ** (1 / r)) ** p


def accuracy(boards, learner="exemplar", similarity="exponential", r=2, c=0.5, p=1, sigma=0.3):
    """[prototype, close, far], from one participant's boards."""
    prototypes, training, tests = (array.astype(float) for array in boards)
    memory = [np.concatenate(training[:, category]) for category in (0, 1)]
    if learner == "prototype":
        memory = [[items.mean(axis=0)] for items in memory]

    def right(board, category):
        strengths = [
            logsumexp([log_similarity(board, item, similarity, r, c, p, sigma) for item in items])
            for items in memory
        ]
        return expit(strengths[category] - strengths[1 - category])

    return [
        np.mean([right(board, category) for category in (0, 1) for board in items[category]])
        for items in (prototypes[:, None], *tests)
    ]
