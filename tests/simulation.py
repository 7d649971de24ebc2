"""Simulated studies on grouped data, whose truth is known."""

import numpy as np

from core.learning import metrics, statistics
from core.learning.splits import holdout, kfold

SHIFT = np.full(5, 0.55)
PROTOCOLS = {
    "one hold-out": lambda y, groups, seed: [[holdout(y, groups, 0.3, seed)]],
    "5-fold": lambda y, groups, seed: [kfold(y, groups, 5, seed)],
    "10 hold-outs": lambda y, groups, seed: [[holdout(y, groups, 0.2, (seed, i))] for i in range(10)],
}


def sample(rng, lesions):
    """One to four similar images of each lesion, with two independent and equally informative feature sets."""
    groups = np.repeat(np.arange(lesions), rng.integers(1, 5, lesions))
    y = (rng.random(lesions) < 0.35).astype(int)[groups]
    x = y[:, None] * SHIFT + 0.85 * rng.normal(size=(2, lesions, 5))[:, groups] + 0.5 * rng.normal(size=(2, len(y), 5))
    return x, y, groups


def evaluate(x, y, groups, partitions, fresh_x, fresh_y):
    """Cross-validate the nearest class mean. Return its replicates, fold scores and true balanced accuracy."""
    parts, truths = [], []
    for repeat, partition in enumerate(partitions):
        for train, test in partition:
            low, high = (x[train][y[train] == label].mean(0) for label in (0, 1))
            margin = (x[test] - (low + high) / 2) @ (high - low)
            parts.append((test, np.full(len(test), repeat), np.full(len(test), len(parts)), np.c_[-margin, margin]))
            truths.append(metrics.balanced_accuracy(fresh_y, (fresh_x - (low + high) / 2) @ (high - low) > 0))
    predictions = metrics.Predictions(*map(np.concatenate, zip(*parts)))
    return metrics.bootstrap(predictions, y, groups, 1, 300)[0], metrics.by_fold(predictions, y, 1)[0], np.mean(truths)


def rates(protocol, trials, lesions=300):
    """Return how often an interval covers the truth, and how often the two equal recipes are called different."""
    fresh_x, fresh_y, _ = sample(np.random.default_rng(10**6), 20_000)
    covered = different = 0
    for seed in range(trials):
        x, y, groups = sample(np.random.default_rng(seed), lesions)
        partitions = PROTOCOLS[protocol](y, groups, seed)
        a, b = (evaluate(x[i], y, groups, partitions, fresh_x[i], fresh_y) for i in (0, 1))
        for replicates, _, truth in (a, b):
            _, low, high = statistics.estimate(replicates)
            covered += low <= truth <= high
        train, test = partitions[0][0]
        different += statistics.paired((a[0] - b[0])[None], (a[1] - b[1])[None], len(test) / len(train))[0].p < 0.05
    return covered / (2 * trials), different / trials
