"""Recursive feature elimination with a linear SVM: `LinearSVC`'s squared hinge, C = 1, one class against the rest.

Up to EXACT features go one per step, each step solved exactly by Newton's method from the step before.
Wider matrices first lose a fraction per step.
"""

import numpy as np
from scipy.optimize import minimize

from lesionlab.core.jit import kernel
from lesionlab.core.learning.scaling import imputed, inverse, moments

EXACT = 128
_FRACTION = 0.3


@kernel
def _toggle(inverse_hessian: np.ndarray, row: np.ndarray, weight: float, d: int, work: np.ndarray) -> None:
    """Add weight × row × rowᵀ to the Hessian, by Sherman and Morrison's formula for its inverse."""
    work[:d] = 0
    for a in range(d):
        line, value = inverse_hessian[a], row[a]
        for b in range(d):
            work[b] += value * line[b]
    along = 0.0
    for a in range(d):
        along += work[a] * row[a]
    _subtract_outer(inverse_hessian, work, weight / (1 + weight * along), d)


@kernel
def _subtract_outer(matrix: np.ndarray, vector: np.ndarray, gain: float, d: int) -> None:
    for a in range(d):
        line, value = matrix[a], gain * vector[a]
        for b in range(d):
            line[b] -= value * vector[b]


@kernel
def _step_length(
    w: np.ndarray, direction: np.ndarray, slack: np.ndarray, change: np.ndarray, cost: np.ndarray
) -> float:
    """Minimise the piecewise quadratic objective along a direction."""
    t, low, high = 1.0, 0.0, np.inf
    base, bend = (w * direction).sum(), (direction * direction).sum()
    for _ in range(50):
        slope, curvature = base + t * bend, bend
        for i in range(len(slack)):
            left = slack[i] - t * change[i]
            if left > 0:
                slope -= cost[i] * left * change[i]
                curvature += cost[i] * change[i] ** 2
        if abs(slope) <= 1e-10 * curvature:
            break
        low, high = (t, high) if slope < 0 else (low, t)
        t -= slope / curvature
        if not low < t < high:
            t = (low + high) / 2
    return t


@kernel
def _combine(rows: np.ndarray, weights: np.ndarray, width: int) -> np.ndarray:
    total = np.zeros(width)
    for a in range(len(weights)):
        line, weight = rows[a], weights[a]
        if weight:
            for i in range(width):
                total[i] += weight * line[i]
    return total


@kernel
def _eliminate(x: np.ndarray, signs: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Rank the columns of `x` but the first, which is the intercept's. `signs` is ±1, (problems, rows)."""
    n, d = x.shape
    columns, alive, ranks = x.T.copy(), np.arange(d), np.ones(d, np.int32)
    w, slack, active = np.zeros((len(signs), d)), np.ones(signs.shape), np.ones(signs.shape, np.bool_)
    inverses, work = np.empty((len(signs), d, d)), np.empty(d)
    inverses[:] = np.linalg.inv(np.eye(d) + (columns * cost) @ x)
    while d > 2:
        for k in range(len(signs)):
            for attempt in range(200):
                changed = False
                for i in range(n):
                    if (slack[k, i] > 0) != active[k, i]:
                        active[k, i], changed = slack[k, i] > 0, True
                        _toggle(inverses[k], x[i], cost[i] if active[k, i] else -cost[i], d, work)
                if attempt and not changed:  # the last step ended on the quadratic piece that it minimised
                    break
                descent = _combine(x, cost * signs[k] * np.maximum(slack[k], 0), d) - w[k, :d]
                direction = _combine(inverses[k], descent, d)
                change = signs[k] * _combine(columns, direction, n)
                t = _step_length(w[k, :d], direction, slack[k], change, cost)
                w[k, :d] += t * direction
                slack[k] -= t * change
        importance = (w[:, 1:d] ** 2).sum(0)
        tied = np.flatnonzero(importance == importance.min()) + 1
        weakest = tied[alive[tied].argmin()]
        d -= 1
        ranks[alive[weakest]] = d
        for k in range(len(signs)):
            # Move to the best point where this weight is 0, then give its place to the last column.
            work[: d + 1] = inverses[k, weakest, : d + 1]
            shift = -w[k, weakest] / work[weakest] * work[: d + 1]
            w[k, : d + 1] += shift
            slack[k] -= signs[k] * _combine(columns, shift, n)
            _subtract_outer(inverses[k], work, 1 / work[weakest], d + 1)
            inverses[k, weakest] = inverses[k, d]
            inverses[k, :, weakest] = inverses[k, :, d]
            w[k, weakest] = w[k, d]
        alive[weakest], columns[weakest] = alive[d], columns[d]
        x[:, weakest] = x[:, d]
    return ranks[1:]


def _wide_fit(x: np.ndarray, signs: np.ndarray, cost: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Approach the same SVM by L-BFGS, near enough to tell the weakest fraction of the columns."""

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        w = flat.reshape(start.shape)
        slack = np.maximum(1 - signs * (w.astype(np.float32) @ x.T), 0)
        gradient = w - (cost * signs * slack).astype(np.float32) @ x
        return (np.square(flat).sum() + (cost * slack**2).sum()) / 2, gradient.ravel()

    return minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 25}).x.reshape(
        start.shape
    )


def rank_features(x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> np.ndarray:
    """Return each column's rank, from 1 for the last to go. The columns are standardised first."""
    classes = np.unique(y)
    signs = np.where(y == (classes[1:] if len(classes) == 2 else classes)[:, None], 1.0, -1.0)
    cost = 2 * (np.ones(len(y)) if sample_weight is None else sample_weight)
    x = imputed(x)
    mean, deviation = moments(x)
    z = np.hstack([np.ones((len(x), 1), x.dtype), (x - mean) * inverse(deviation)])
    alive, ranks, w = np.arange(x.shape[1]), np.empty(x.shape[1], np.int32), np.zeros((len(signs), z.shape[1]))
    while len(alive) > EXACT:
        w = _wide_fit(z, signs, cost, w)
        order = np.argsort(-np.square(w[:, 1:]).sum(0), kind="stable")
        ranks[alive[order]] = np.arange(1, len(alive) + 1)
        stay = np.sort(order[: max(EXACT, int(len(alive) * (1 - _FRACTION)))])
        alive, z, w = alive[stay], z.take(np.r_[0, stay + 1], 1), w[:, np.r_[0, stay + 1]]
    ranks[alive] = _eliminate(np.ascontiguousarray(z, np.float64), signs, cost)
    return ranks


def shortlist(width: int) -> list[int]:
    """The numbers of features that the inner CV chooses from."""
    return [count for count in (5, 10, 20, 40, 160, 640) if count < width] + [width]


def class_weights(y: np.ndarray) -> np.ndarray:
    """Weigh each row so that every class counts alike, and the weights average 1."""
    counts = np.bincount(y)
    return len(y) / np.count_nonzero(counts) / counts[y]
