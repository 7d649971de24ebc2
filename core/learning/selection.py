"""Recursive feature elimination (RFE): fit a linear SVM, drop the features that it weighs least, and fit again.

The SVM is `LinearSVC`'s: squared hinge, C = 1, one class against the rest. `elimination.py` states its objective.
Up to EXACT features go one per step, each step solved exactly. Wider matrices first lose a fraction per step.
"""

import numpy as np

from lesionlab.core.learning.elimination import eliminate
from lesionlab.core.learning.scaling import standardised

EXACT = 128
_DROPPED_FRACTION = 0.3
_ROUGH_ITERATIONS = 25
_FEATURE_COUNTS = (5, 10, 20, 40, 160, 640)


def _rough_fit(x: np.ndarray, signs: np.ndarray, cost: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Approach the SVMs' weights by L-BFGS, near enough to tell the weakest fraction of the columns."""

    def value_and_gradient(flat_weights: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat_weights.reshape(start.shape)
        slack = np.maximum(1 - signs * (weights.astype(np.float32) @ x.T), 0)
        value = (np.square(flat_weights).sum() + (cost * slack**2).sum()) / 2
        gradient = weights - (cost * signs * slack).astype(np.float32) @ x
        return value, gradient.ravel()

    from scipy.optimize import minimize  # slow to import, and only wide matrices need it

    options = {"maxiter": _ROUGH_ITERATIONS}
    result = minimize(value_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return result.x.reshape(start.shape)


def _signs(y: np.ndarray) -> np.ndarray:
    """Return (SVMs, rows): +1 for the rows of an SVM's class, and -1 for the rest. Two classes need one SVM."""
    classes = np.unique(y)
    if len(classes) == 2:
        classes = classes[1:]
    return np.where(y == classes[:, None], 1.0, -1.0)


def rank_features(x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> np.ndarray:
    """Return each column's rank, from 1 for the last to go. The columns are standardised first."""
    if sample_weight is None:
        sample_weight = np.ones(len(y))
    cost = 2 * sample_weight  # the objective halves it, which leaves C = 1
    signs = _signs(y)
    intercept_column = np.ones((len(x), 1), x.dtype)
    design = np.hstack([intercept_column, standardised(x)])

    ranks = np.empty(x.shape[1], np.int32)
    remaining = np.arange(x.shape[1])
    weights = np.zeros((len(signs), design.shape[1]))
    while len(remaining) > EXACT:
        weights = _rough_fit(design, signs, cost, start=weights)
        importance = np.square(weights[:, 1:]).sum(axis=0)
        best_first = np.argsort(-importance, kind="stable")
        ranks[remaining[best_first]] = np.arange(1, len(remaining) + 1)  # final for those that go now

        kept_count = max(EXACT, int(len(remaining) * (1 - _DROPPED_FRACTION)))
        kept = np.sort(best_first[:kept_count])
        with_intercept = np.concatenate([[0], kept + 1])
        remaining = remaining[kept]
        design = design.take(with_intercept, axis=1)
        weights = weights[:, with_intercept]
    ranks[remaining] = eliminate(np.ascontiguousarray(design, np.float64), signs, cost)
    return ranks


def shortlist(width: int) -> list[int]:
    """List the numbers of features that the inner CV chooses from. The last keeps them all."""
    return [count for count in _FEATURE_COUNTS if count < width] + [width]


def class_weights(y: np.ndarray) -> np.ndarray:
    """Weigh each row so that every class counts alike, and the weights average 1."""
    counts = np.bincount(y)
    mean_count = len(y) / np.count_nonzero(counts)
    return mean_count / counts[y]
