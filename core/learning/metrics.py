"""Scores of per-image predictions: pooled over a repeat's folds, averaged over repeats, bootstrapped over groups.

With two classes, precision, recall, specificity, F1 and AUC are the positive class's. With more, they are macro
averages of one class against the rest.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from core.jit import kernel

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


def _mean(values: np.ndarray, defined: np.ndarray) -> np.ndarray:
    return np.where(defined, values, 0).sum(0) / defined.sum(0)


def per_class(confusion: np.ndarray, undefined: float = 0) -> dict[str, np.ndarray]:
    """Score each class of (true, predicted, ...) counts against the rest. 0 / 0 counts as `undefined`."""
    hits, support, called = np.einsum("kk...->k...", confusion), confusion.sum(1), confusion.sum(0)
    negatives = support.sum(0) - support

    def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return np.where(bottom > 0, top / np.maximum(bottom, 1), undefined)

    return {
        "precision": ratio(hits, called),
        "recall": ratio(hits, support),
        "specificity": ratio(negatives - called + hits, negatives),
        "f1": ratio(2 * hits, support + called),
    }


def overall(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """The two scores of (true, predicted, ...) counts that single out no class."""
    support = confusion.sum(1)
    with np.errstate(invalid="ignore"):
        recall = np.einsum("kk...->k...", confusion) / support
        return {"balanced_accuracy": _mean(recall, support > 0), "accuracy": np.trace(confusion) / support.sum(0)}


def confusions(weights: np.ndarray, unit: np.ndarray, y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Return (true, predicted, draws) counts of entries under `resample`'s weights."""
    return _tally(weights, unit, y.astype(np.int64) * classes + predicted, classes**2).reshape(classes, classes, -1)


def _weighted(weights: np.ndarray, unit: np.ndarray, y: np.ndarray, scores: np.ndarray, positive: int) -> np.ndarray:
    """Return (metrics, draws) for one repeat."""
    k = scores.shape[1]
    confusion = confusions(weights, unit, y, scores.argmax(1), k)
    support, values = confusion.sum(1), per_class(confusion)
    counted = (support + confusion.sum(0) > 0) if k > 2 else (np.arange(2) == positive)[:, None] & (support >= 0)
    orders = {c: np.argsort(scores[:, c], kind="stable") for c in ([positive] if k == 2 else range(k))}
    auc = np.array([_auc(weights, unit[order], y[order] == c, scores[order, c]) for c, order in orders.items()])
    found = {name: _mean(value, counted) for name, value in values.items()} | overall(confusion)
    found["auc"] = _mean(auc, ~np.isnan(auc))
    return np.array([found[name] for name in METRICS])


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
    """Return (metrics, 1 + replicates): the scores, then those of the resampled groups. Undefined scores are NaN."""
    (weights, unit), truth = resample(groups[predictions.row], replicates), y[predictions.row]
    with np.errstate(invalid="ignore"):
        repeats = [predictions.repeat == repeat for repeat in np.unique(predictions.repeat)]
        values = np.array([_weighted(weights, unit[at], truth[at], predictions.scores[at], positive) for at in repeats])
        return _mean(values, ~np.isnan(values))


def confusion_matrix(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def balanced_accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    support = np.bincount(y)
    return float(np.mean(np.bincount(y, y == predicted)[support > 0] / support[support > 0]))


def by_fold(predictions: Predictions, y: np.ndarray, positive: int) -> np.ndarray:
    """Return (metrics, folds), each fold scored alone."""
    ones, truth = np.ones((1, 1), np.uint8), y[predictions.row]
    with np.errstate(invalid="ignore"):
        folds = [predictions.fold == fold for fold in np.unique(predictions.fold)]
        return np.hstack(
            [_weighted(ones, np.zeros(at.sum(), np.int64), truth[at], predictions.scores[at], positive) for at in folds]
        )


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
