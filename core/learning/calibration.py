"""From out-of-fold scores to probabilities and thresholds."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

if TYPE_CHECKING:
    from lesionlab.core.learning.classifiers.simple import Logistic

CALIBRATION_BINS = 10


def compress_scores(scores: np.ndarray) -> np.ndarray:
    """Compress scores beyond a few units, as naive Bayes gives them, before a logistic fit."""
    return 4 * np.arcsinh(scores / 4, dtype=np.float64)


def calibrator(scores: np.ndarray, y: np.ndarray) -> "Logistic":
    """Fit probabilities to out-of-fold scores. The fit is unweighted, so they follow the classes' real shares."""
    from lesionlab.core.learning.classifiers.simple import Logistic

    return Logistic(C=3.0).fit(compress_scores(scores), y)


def probabilities(fitted: "Logistic", scores: np.ndarray) -> np.ndarray:
    """Turn (rows, classes) scores into probabilities with a `calibrator`."""
    return softmax(fitted.logits(compress_scores(scores)), axis=1)


def reliability(probabilities: np.ndarray, y: np.ndarray, positive: int) -> np.ndarray:
    """Return the count, mean probability and observed share of each filled bin, as (bins, 3).

    The probability is the positive class's or, with more than two classes, the top one's.
    """
    claimed = np.full(len(y), positive) if probabilities.shape[1] == 2 else probabilities.argmax(1)
    p = probabilities[np.arange(len(y)), claimed]
    bins = np.minimum((p * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts, claimed_sum, hits = (np.bincount(bins, weights) for weights in (None, p, claimed == y))
    filled = counts > 0
    return np.stack([counts[filled], claimed_sum[filled] / counts[filled], hits[filled] / counts[filled]], 1)


def calibration_error(probabilities: np.ndarray, y: np.ndarray, positive: int) -> float:
    counts, claimed, observed = reliability(probabilities, y, positive).T
    return float(counts @ abs(claimed - observed) / len(y))


def threshold_for(scores: np.ndarray, is_positive: np.ndarray, sensitivity: float) -> float:
    """Return the highest threshold at which `scores >= threshold` finds that share of the positives."""
    ranked = np.sort(scores[is_positive])[::-1]
    return float(ranked[max(int(np.ceil(sensitivity * len(ranked) - 1e-9)), 1) - 1])
