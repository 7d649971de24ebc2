"""Scores with their intervals, and the steps that these rest on: how far one more lesion moves a score."""

import numpy as np

from core.learning import metrics, statistics
from core.learning.metrics import METRICS, Predictions
from core.learning.statistics import Estimate

_SLIVER = 1e-6  # of a lesion: adding so little measures a score's slope


def _lesion_size(groups: np.ndarray) -> float:
    """How many entries the lesion of a random entry has. Large lesions count more, as they do in a score."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(np.sum(sizes**2) / max(len(groups), 1))


def _lesion_sizes(y: np.ndarray, groups: np.ndarray, classes: int) -> np.ndarray:
    """The size of an imagined lesion of each class. A class without entries takes that of all."""
    return np.array([_lesion_size(groups[y == label]) or _lesion_size(groups) for label in range(classes)])


def label_steps(
    y: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int, positive: int
) -> dict[str, np.ndarray]:
    """Return the drop and the rise of every metric but AUC, given each entry's labels and lesion.

    A lesion is tried in each field of the confusion matrix. The steps are the steepest slopes down and up.
    """
    counts = metrics.confusion_matrix(y.astype(np.int64), predicted, classes).astype(float)
    slopes: dict[str, list[float]] = {}
    for label, size in enumerate(_lesion_sizes(y, groups, classes)):
        trials = np.repeat(counts[:, :, None], 1 + classes, 2)  # as it is, then with each prediction for the lesion
        trials[label, :, 1:] += _SLIVER * size * np.eye(classes)
        for name, scores in metrics.of_confusions(trials, positive).items():
            slopes.setdefault(name, []).extend((scores[1:] - scores[0]) / _SLIVER)
    return {name: np.array([-min(found), max(found)]) for name, found in slopes.items()}


def _auc_steps(y: np.ndarray, scores: np.ndarray, groups: np.ndarray, positive: int) -> np.ndarray:
    """Return AUC's drop by a lesion that loses against every image of another class, and its rise by one that wins."""
    classes = scores.shape[1]
    support = np.bincount(y, minlength=classes)
    present = np.flatnonzero(support)
    if len(present) < 2:
        return np.full(2, np.nan)
    scored = metrics.scored_classes(support, positive)
    aucs = metrics.class_aucs(*metrics.unweighted(len(y)), y, scores, scored)[:, 0]

    # A lesion of a present class (rows) joins the positives or the negatives of each scored class (columns).
    side_sizes = np.where(present[:, None] == scored, support[scored], len(y) - support[scored])
    share_of_side = _lesion_sizes(y, groups, classes)[present, None] / side_sizes
    drop = (share_of_side * aucs).mean(1).max()
    rise = (share_of_side * (1 - aucs)).mean(1).max()
    return np.array([drop, rise])


def steps(predictions: Predictions, y: np.ndarray, groups: np.ndarray, positive: int) -> np.ndarray:
    """Return (metrics, 2): how far one more lesion could lower each score, and how far it could raise it."""
    truth = y[predictions.row]
    lesions = groups[predictions.row]
    found = label_steps(truth, predictions.predicted, lesions, predictions.scores.shape[1], positive)
    found["auc"] = _auc_steps(truth, predictions.scores, lesions, positive)
    return np.array([found[name] for name in METRICS])


def estimates(predictions: Predictions, y: np.ndarray, groups: np.ndarray, positive: int) -> dict[str, Estimate]:
    """Give every metric with its 95% interval over lesions, of Clopper and Pearson's type (see `statistics`).

    `y` and `groups` hold the label and the lesion of every row that `predictions.row` can name. `positive` is the
    positive class's label. An undefined score is NaN, and so are its ends.
    """
    replicates = metrics.bootstrap(predictions, y, groups, positive)
    return dict(zip(METRICS, statistics.estimate(replicates, steps(predictions, y, groups, positive))))
