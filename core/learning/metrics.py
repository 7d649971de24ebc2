"""Scores of per-image predictions: pooled over a repeat's folds, averaged over repeats, bootstrapped over groups.

With two classes, precision, recall, specificity, F1 and AUC are the positive class's. With more, they are macro
averages of one class against the rest, over the classes that have test images. A score of 0 / 0 is NaN, and so is a
macro average that would need one: leaving the class out would reward a classifier for never naming it.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from lesionlab.core.jit import kernel

METRICS = {
    "balanced_accuracy": ("Balanced accuracy", "The mean of each class's recall. Guessing gives 1 / classes."),
    "accuracy": ("Accuracy", "The share of images labelled correctly. It flatters when one class dominates."),
    "precision": ("Precision", "Of the images called positive, the share that are."),
    "recall": ("Recall", "Of the positive images, the share found. Also called sensitivity."),
    "specificity": ("Specificity", "Of the negative images, the share called negative."),
    "f1": ("F1", "The harmonic mean of precision and recall."),
    "auc": ("AUC", "The chance that a positive image outscores a negative one."),
}
REPLICATES = 1000
_DRAWS_AT_ONCE = 100


@dataclass(frozen=True)
class Predictions:
    """One entry for each time that an image was tested."""

    row: np.ndarray
    repeat: np.ndarray
    fold: np.ndarray
    scores: np.ndarray  # float32 (entries, classes); the largest is the prediction

    @property
    def predicted(self) -> np.ndarray:
        return self.scores.argmax(1)


@kernel
def _tally(weights: np.ndarray, unit: np.ndarray, cell: np.ndarray, size: int) -> np.ndarray:
    """Sum the (units, draws) weights of the entries into (size, draws)."""
    counts = np.zeros((size, weights.shape[1]))
    for i in range(len(unit)):
        total, weight = counts[cell[i]], weights[unit[i]]
        for b in range(len(total)):
            total[b] += weight[b]
    return counts


@kernel
def _auc(weights: np.ndarray, unit: np.ndarray, positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Weighted AUC of entries in ascending order of score, for each draw. Ties count half."""
    draws = weights.shape[1]
    wins, below, positives, tied = np.zeros(draws), np.zeros(draws), np.zeros(draws), np.zeros((2, draws))
    for i in range(len(unit)):
        side, weight = tied[int(positive[i])], weights[unit[i]]
        for b in range(draws):
            side[b] += weight[b]
        if i + 1 == len(unit) or scores[i + 1] != scores[i]:
            for b in range(draws):
                wins[b] += tied[1, b] * (below[b] + tied[0, b] / 2)
                below[b] += tied[0, b]
                positives[b] += tied[1, b]
            tied[:] = 0
    return wins / (positives * below)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def _macro(values: np.ndarray) -> np.ndarray:
    """Average (classes, draws) over the classes. A class that a draw leaves undefined keeps the first draw's score."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    filled = np.where(np.isnan(values), values[:, :1], values)
    return filled.mean(0)


def scored_classes(support: np.ndarray, positive: int) -> np.ndarray:
    """List the classes that are scored against the rest, given how many test images each class has."""
    if len(support) == 2:
        return np.array([positive])
    return np.flatnonzero(support)


def of_confusions(confusion: np.ndarray, positive: int) -> dict[str, np.ndarray]:
    """Give every metric but AUC for each draw of (true, predicted, draws) counts. The first draw is the test set."""
    hits = np.einsum("kkd->kd", confusion)
    support = confusion.sum(1)
    called = confusion.sum(0)
    total = support.sum(0, keepdims=True)
    negatives = total - support
    false_alarms = called - hits
    recall = _ratio(hits, support)
    present = support[:, 0] > 0
    scored = scored_classes(support[:, 0], positive)
    return {
        "balanced_accuracy": _macro(recall[present]),
        "accuracy": _macro(_ratio(hits.sum(0, keepdims=True), total)),
        "precision": _macro(_ratio(hits, called)[scored]),
        "recall": _macro(recall[scored]),
        "specificity": _macro(_ratio(negatives - false_alarms, negatives)[scored]),
        "f1": _macro(_ratio(2 * hits, support + called)[scored]),
    }


def confusions(weights: np.ndarray, unit: np.ndarray, y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Return (true, predicted, draws) counts of entries under `resample`'s weights."""
    return _tally(weights, unit, y.astype(np.int64) * classes + predicted, classes**2).reshape(classes, classes, -1)


def class_aucs(
    weights: np.ndarray, unit: np.ndarray, y: np.ndarray, scores: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return (labels, draws): the AUC of each of these classes against the rest, under `resample`'s weights."""
    aucs = []
    for label in labels:
        order = np.argsort(scores[:, label], kind="stable")
        aucs.append(_auc(weights, unit[order], y[order] == label, scores[order, label]))
    return np.array(aucs)


def _weighted(weights: np.ndarray, unit: np.ndarray, y: np.ndarray, scores: np.ndarray, positive: int) -> np.ndarray:
    """Return (metrics, draws) of the entries, pooled."""
    classes = scores.shape[1]
    found = of_confusions(confusions(weights, unit, y, scores.argmax(1), classes), positive)
    scored = scored_classes(np.bincount(y, minlength=classes), positive)
    found["auc"] = _macro(class_aucs(weights, unit, y, scores, scored))
    return np.array([found[name] for name in METRICS])


def unweighted(entries: int) -> tuple[np.ndarray, np.ndarray]:
    """What `resample` returns, for a single draw that takes each entry once."""
    return np.ones((1, 1), np.uint8), np.zeros(entries, np.int64)


def _by_part(predictions: Predictions, parts: np.ndarray, y: np.ndarray, positive: int) -> np.ndarray:
    """Return (metrics, parts), given the part that each entry belongs to."""
    truth = y[predictions.row]
    columns = []
    for part in np.unique(parts):
        at = parts == part
        weights, unit = unweighted(at.sum())
        columns.append(_weighted(weights, unit, truth[at], predictions.scores[at], positive))
    return np.hstack(columns)


@lru_cache(2)
def _draws(units: int, replicates: int) -> np.ndarray:
    weights, rng = np.ones((units, 1 + replicates), np.uint8), np.random.default_rng(0)
    for start in range(1, replicates + 1, _DRAWS_AT_ONCE):
        draws = range(start, min(start + _DRAWS_AT_ONCE, replicates + 1))
        weights[:, draws] = np.array([np.bincount(rng.integers(0, units, units), minlength=units) for _ in draws]).T
    return weights


def resample(groups: np.ndarray, replicates: int = REPLICATES) -> tuple[np.ndarray, np.ndarray]:
    """Draw the entries' groups with replacement. Return the (groups, 1 + replicates) counts and each entry's row there.

    The first column takes every group once. The draws depend on the tested groups alone, so the replicates of cells on
    the same folds are paired.
    """
    unit = np.unique(groups, return_inverse=True)[1]
    return _draws(int(unit.max()) + 1, replicates), unit


def bootstrap(
    predictions: Predictions, y: np.ndarray, groups: np.ndarray, positive: int, replicates: int = REPLICATES
) -> np.ndarray:
    """Return (metrics, 1 + replicates): the scores, then those of the resampled groups. Undefined scores are NaN.

    A score is the mean over the repeats that define it. The resamples pool the repeats, because one hold-out may test
    a single lesion of a class, and resampling that alone shows no spread.
    """
    weights, unit = resample(groups[predictions.row], replicates)
    found = _weighted(weights, unit, y[predictions.row], predictions.scores, positive)
    if np.ptp(predictions.repeat):
        by_repeat = _by_part(predictions, predictions.repeat, y, positive)
        scores = _ratio(np.nansum(by_repeat, 1), np.isfinite(by_repeat).sum(1))
        auc = list(METRICS).index("auc")
        found[auc] += scores[auc] - found[auc, 0]  # a pooled AUC is too low where the repeats' models differ in scale
        found[:, 0] = scores
    return found


def confusion_matrix(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def balanced_accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    support = np.bincount(y)
    return float(np.mean(np.bincount(y, y == predicted)[support > 0] / support[support > 0]))


def by_fold(predictions: Predictions, y: np.ndarray, positive: int) -> np.ndarray:
    """Return (metrics, folds), each fold scored alone."""
    return _by_part(predictions, predictions.fold, y, positive)


def threshold_sweep(scores: np.ndarray, positive: np.ndarray) -> pd.DataFrame:
    """Score the rule `scores >= threshold` at each distinct score, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    last = np.r_[np.flatnonzero(np.diff(scores[order])), len(order) - 1]
    hits, called = positive[order].cumsum()[last], last + 1
    return pd.DataFrame(
        {
            "threshold": scores[order][last],
            "sensitivity": hits / max(positive.sum(), 1),
            "specificity": 1 - (called - hits) / max((~positive).sum(), 1),
            "precision": hits / called,
        }
    )
