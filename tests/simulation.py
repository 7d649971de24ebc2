"""Simulated studies on grouped data, whose truth is known."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from lesionlab.core.learning import intervals, metrics, statistics
from lesionlab.core.learning.breakdown import Outcomes
from lesionlab.core.learning.splits import holdout, kfold

POSITIVE = 1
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


def resampled(predictions, y, groups, replicates=metrics.REPLICATES):
    """What is stored of a cell, with a row for each metric."""
    return statistics.Resampled(
        metrics.bootstrap(predictions, y, groups, POSITIVE, replicates),
        metrics.by_fold(predictions, y, POSITIVE),
        intervals.steps(predictions, y, groups, POSITIVE),
    )


def evaluate(x, y, groups, partitions, fresh_x, fresh_y):
    """Cross-validate the nearest class mean. Return its resampled and its true balanced accuracy."""
    parts, truths = [], []
    for repeat, partition in enumerate(partitions):
        for train, test in partition:
            low, high = (x[train][y[train] == label].mean(0) for label in (0, 1))
            margin = (x[test] - (low + high) / 2) @ (high - low)
            parts.append((test, np.full(len(test), repeat), np.full(len(test), len(parts)), np.c_[-margin, margin]))
            truths.append(metrics.balanced_accuracy(fresh_y, (fresh_x - (low + high) / 2) @ (high - low) > 0))
    predictions = metrics.Predictions(*map(np.concatenate, zip(*parts)))
    return resampled(predictions, y, groups, 300)[:1], np.mean(truths)


def rates(protocol, trials, lesions=300):
    """Return how often an interval covers the truth, and how often the two equal recipes are called different."""
    fresh_x, fresh_y, _ = sample(np.random.default_rng(10**6), 20_000)
    covered = different = 0
    for seed in range(trials):
        x, y, groups = sample(np.random.default_rng(seed), lesions)
        partitions = PROTOCOLS[protocol](y, groups, seed)
        a, b = (evaluate(x[i], y, groups, partitions, fresh_x[i], fresh_y) for i in (0, 1))
        for scores, truth in (a, b):
            [(_, low, high)] = statistics.estimate(scores.replicates, scores.steps)
            covered += low <= truth <= high
        train, test = partitions[0][0]
        different += statistics.paired(a[0].minus(b[0]), len(test) / len(train))[0].p < 0.05
    return covered / (2 * trials), different / trials


@dataclass(frozen=True)
class Design:
    """A test set and a classifier with known recalls. A score is normal noise, plus a lead for the true class."""

    lesions: tuple[int, ...]  # of each class
    recalls: tuple[float, ...]
    most_images: int = 1  # of a lesion; they share 70% of their noise
    repeats: int = 1  # each has a model of its own, whose noise is 90% that of the others
    tested: float = 1  # the share of each class's lesions that a repeat tests
    confidence: float = 1  # scales the scores of positive images, so that their errors rank last
    patients: bool = False  # a group is then a patient, with a lesion of each class and the same luck on all


DESIGNS = {
    "Two equal classes": lambda n, recall: Design((n, n), (recall, recall)),
    "Against 150 negatives": lambda n, recall: Design((150, n), (recall, recall)),
    "Against 150, of which 95% are right": lambda n, recall: Design((150, n), (0.95, recall)),
    "Unequal recalls, confident errors": lambda n, recall: Design((n, n), (0.7, recall), confidence=10),
    "Three unequal classes": lambda n, recall: Design((2 * n, n, n), (0.9, recall, recall)),
    "Seven classes": lambda n, recall: Design((n,) * 7, (recall,) * 7),
    "One to six images of a lesion": lambda n, recall: Design((n, n), (recall, recall), most_images=6),
    "Patients with both classes": lambda n, recall: Design((n, n), (recall, recall), patients=True),
    "Three repeats, one to three images": lambda n, recall: Design((n, n), (recall, recall), most_images=3, repeats=3),
    "Ten hold-outs of 20%": lambda n, recall: Design((n, n), (recall, recall), repeats=10, tested=0.2),
    "Seven classes in ten hold-outs": lambda n, recall: Design((n,) * 7, (recall,) * 7, repeats=10, tested=0.2),
}


@cache
def _lead(classes, recall):
    """How far the true class must lie ahead to win this often."""
    noise = np.random.default_rng(0).normal(size=(200_000, classes))
    return np.quantile(noise[:, 1:].max(1) - noise[:, 0], recall)


def _mix(shared, own, share):
    return np.sqrt(share) * shared + np.sqrt(1 - share) * own


def draw(design, seed, rival=None, likeness=1):
    """Return predictions, labels and lesions. A seed gives one test set, whichever classifier is tested on it.

    A `rival` is another classifier, with these recalls. It shares `likeness` of its noise with the design's own.
    """
    rng = np.random.default_rng(seed)
    classes = len(design.lesions)
    labels = np.repeat(np.arange(classes), design.lesions)
    groups = np.repeat(np.arange(len(labels)), rng.integers(1, design.most_images + 1, len(labels)))
    y = labels[groups]

    of_lesions = rng.normal(size=(2, len(labels), classes))
    patient = np.concatenate([np.arange(count) for count in design.lesions])
    if design.patients:
        for label in range(1, classes):
            of_lesions[:, labels == label] = np.roll(of_lesions[:, labels == 0], label, axis=2)
    of_images = _mix(of_lesions[:, groups], rng.normal(size=(2, len(y), classes)), 0.7)
    of_repeats = _mix(of_images, rng.normal(size=(design.repeats, *of_images.shape)), 0.9)
    noise = _mix(of_repeats[:, 0], of_repeats[:, 1], likeness)
    leads = np.diag([_lead(classes, recall) for recall in rival or design.recalls])
    scores = noise + leads[y]
    scores -= scores.mean(2, keepdims=True)
    scores[:, y == POSITIVE] *= design.confidence

    tested = np.zeros((design.repeats, len(labels)), bool)
    for chosen in tested:
        for label, count in enumerate(design.lesions):
            chosen[rng.choice(np.flatnonzero(labels == label), round(design.tested * count), replace=False)] = True
    repeat, row = np.nonzero(tested[:, groups])
    predictions = metrics.Predictions(row, repeat, repeat, scores[repeat, row].astype(np.float32))
    return predictions, y, patient[groups] if design.patients else groups


@cache
def true_scores(design):
    """Score 200,000 lesions in the design's proportions: all metrics, and the positive class against the rest."""
    factor = 200_000 // sum(design.lesions)
    lesions = tuple(factor * count for count in design.lesions)
    predictions, y, _ = draw(Design(lesions, design.recalls, confidence=design.confidence), 10**9)
    overall = metrics.by_fold(predictions, y, POSITIVE)[:, 0]
    is_called = (predictions.predicted == POSITIVE).astype(int)
    of_class = metrics.by_fold(replace(predictions, scores=np.eye(2)[is_called]), (y == POSITIVE).astype(int), 1)[:, 0]
    return dict(zip(metrics.METRICS, overall)), dict(zip(metrics.METRICS, of_class))


def _shares(outcomes):
    return {name: np.mean(found) for name, found in outcomes.items()}


def coverage(design, seeds):
    """Return how often each interval holds the truth, where its score is defined.

    The keys name a metric of the `cell`, or one of `Outcomes`: of `all` tests, or of a `part` with half the lesions.
    """
    overall, of_class = true_scores(design)
    covered = defaultdict(list)
    for seed in seeds:
        predictions, y, groups = draw(design, seed)
        lesions = groups[predictions.row]
        outcomes = Outcomes(y[predictions.row], predictions.predicted, lesions, len(design.lesions))
        half = (np.random.default_rng([seed, 1]).random(groups.max() + 1) < 0.5)[lesions]
        shown = [
            ("cell", intervals.estimates(predictions, y, groups, POSITIVE), overall),
            ("all", outcomes.overall(), overall),
            ("all", outcomes.of_class(POSITIVE), of_class),
        ]
        if len(np.unique(outcomes.y[half])) == outcomes.classes:  # otherwise the part has another true score
            shown.append(("part", outcomes.overall(half), overall))
            shown.append(("part", outcomes.of_class(POSITIVE, half), of_class))
        for source, estimates, truth in shown:
            for name, (value, low, high) in estimates.items():
                if not np.isnan(value):
                    covered[source, name].append(low <= truth[name] <= high)
    return _shares(covered)


def widths(design, seeds):
    """Return, by metric, the mean width of a cell's interval and that of the plain bootstrap's percentile interval."""
    ours = []
    plain = []
    for seed in seeds:
        cell = resampled(*draw(design, seed))
        ours.append([high - low for _, low, high in statistics.estimate(cell.replicates, cell.steps)])
        plain.append(np.ptp(np.quantile(cell.replicates[:, 1:], [0.025, 0.975], axis=1), axis=0))
    return dict(zip(metrics.METRICS, zip(np.nanmean(ours, 0), np.nanmean(plain, 0))))


def comparisons(design, rival, likeness, seeds):
    """Return, by metric, how often the interval of a difference holds the truth, and how often p is below 0.05."""
    own_truth = true_scores(design)[0]
    rival_truth = true_scores(replace(design, recalls=rival))[0]
    covered = defaultdict(list)
    called_different = defaultdict(list)
    for seed in seeds:
        gaps = resampled(*draw(design, seed)).minus(resampled(*draw(design, seed, rival, likeness)))
        for name, test in zip(metrics.METRICS, statistics.paired(gaps, 0.25)):
            if not np.isnan(test.value):
                covered[name].append(test.low <= own_truth[name] - rival_truth[name] <= test.high)
                called_different[name].append(test.p < statistics.LEVEL)
    return _shares(covered), _shares(called_different)
