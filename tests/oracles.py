"""Slow, plain definitions that share no code with wardseg."""

import numpy as np


def pair_costs(means, weights):
    squared = ((means[:, None] - means[None]) ** 2).sum(axis=2)
    costs = squared * np.outer(weights, weights) / np.add.outer(weights, weights)
    np.fill_diagonal(costs, np.inf)
    return costs


def assert_merges_are_cheapest(matrix, points, weights=None):
    """Replay a linkage matrix, comparing each merge with all pairs."""
    weights = np.ones(len(points)) if weights is None else weights
    live = {k: (p * w, w) for k, (p, w) in enumerate(zip(points, weights, strict=True))}
    for step, (a, b, height, _) in enumerate(matrix):
        names = list(live)
        masses = np.array([live[name][1] for name in names], float)
        costs = pair_costs(np.array([live[name][0] for name in names]) / masses[:, None], masses)
        cost = costs[names.index(a), names.index(b)]
        assert cost <= costs.min() * (1 + 1e-9) + 1e-20
        assert np.isclose(height**2 / 2, cost)
        (sum_a, weight_a), (sum_b, weight_b) = live.pop(a), live.pop(b)
        live[len(points) + step] = (sum_a + sum_b, weight_a + weight_b)


def class_means(image, labels, weights=None):
    values = np.atleast_3d(image)[labels >= 0].astype(float)
    weights = np.ones(len(values)) if weights is None else weights[labels >= 0]
    sums = [np.bincount(labels[labels >= 0], weights * column) for column in values.T]
    return np.transpose(sums) / np.bincount(labels[labels >= 0], weights)[:, None]


def error_of(image, labels, weights=None):
    used = labels >= 0
    gaps = np.atleast_3d(image)[used] - class_means(image, labels, weights)[labels[used]]
    return ((gaps**2).sum(axis=1) * (1 if weights is None else weights[used])).sum()


def assert_in_order(forest, root):
    """Cut a cluster to its nodes, checking that no part is more divisible than its whole."""
    pending = [root]
    while pending:
        root = pending.pop()
        if forest.last[root] >= 0:
            whole = forest.divisibility(root)
            parts = [root, forest.cut(root)]
            assert max(map(forest.divisibility, parts)) <= whole
            pending += parts
