"""Exact recursive feature elimination, one column at a time, as compiled kernels.

Each linear SVM minimises

    f(w) = ½ |w|² + ½ Σ cost_i max(0, slack_i)²,    slack_i = 1 - sign_i (w · x_i).

The rows with a positive slack are *active*. While they stay the same, f is a quadratic with the Hessian

    H = I + Σ_active cost_i x_i x_iᵀ,

so a few Newton steps find the minimum. H is inverted once. After that a row that enters or leaves, and a column that
is dropped, each change H⁻¹ by an outer product.

No array shrinks. The first `width` columns are those still in, and the last of them takes a dropped one's place.
"""

from typing import NamedTuple

import numpy as np

from lesionlab.core.jit import kernel

_MOST_NEWTON_STEPS = 200
_MOST_LINE_STEPS = 50
_LINE_TOLERANCE = 1e-10  # of the step's length


class _Svm(NamedTuple):
    """One class against the rest. The kernels change these arrays in place."""

    signs: np.ndarray  # ±1 for each row
    weights: np.ndarray  # w
    slack: np.ndarray
    active: np.ndarray  # the rows that `inverse_hessian` counts
    inverse_hessian: np.ndarray


@kernel
def _weighted_sum(rows: np.ndarray, factors: np.ndarray, width: int) -> np.ndarray:
    """Return `factors @ rows[: len(factors), :width]`, skipping the many factors of 0."""
    total = np.zeros(width)
    for i in range(len(factors)):
        row = rows[i]
        factor = factors[i]
        if factor:
            for j in range(width):
                total[j] += factor * row[j]
    return total


@kernel
def _subtract_outer(matrix: np.ndarray, vector: np.ndarray, gain: float, width: int) -> None:
    """Subtract gain v vᵀ."""
    for i in range(width):
        row = matrix[i]
        factor = gain * vector[i]
        for j in range(width):
            row[j] -= factor * vector[j]


@kernel
def _add_to_hessian(inverse_hessian: np.ndarray, row: np.ndarray, cost: float, width: int, scratch: np.ndarray) -> None:
    """Add cost r rᵀ to H. By Sherman and Morrison's formula H⁻¹ loses cost u uᵀ / (1 + cost r · u), for u = H⁻¹ r."""
    u = scratch
    u[:width] = 0
    for i in range(width):
        line = inverse_hessian[i]
        factor = row[i]
        for j in range(width):
            u[j] += factor * line[j]
    row_dot_u = 0.0
    for i in range(width):
        row_dot_u += u[i] * row[i]
    _subtract_outer(inverse_hessian, u, cost / (1 + cost * row_dot_u), width)


@kernel
def _step_length(
    weights: np.ndarray, direction: np.ndarray, slack: np.ndarray, slack_drop: np.ndarray, cost: np.ndarray
) -> float:
    """Return the t that minimises f(w + t direction), where each slack is slack - t slack_drop.

    This is Newton's method on the slope. A step that would leave the bracket around the minimum halves it instead.
    """
    penalty_slope = (weights * direction).sum()
    penalty_curvature = (direction * direction).sum()
    t = 1.0
    low = 0.0
    high = np.inf
    for _ in range(_MOST_LINE_STEPS):
        slope = penalty_slope + t * penalty_curvature
        curvature = penalty_curvature
        for i in range(len(slack)):
            remaining = slack[i] - t * slack_drop[i]
            if remaining > 0:
                slope -= cost[i] * remaining * slack_drop[i]
                curvature += cost[i] * slack_drop[i] ** 2
        if abs(slope) <= _LINE_TOLERANCE * curvature:
            break
        if slope < 0:
            low = t
        else:
            high = t
        t -= slope / curvature
        if not low < t < high:
            t = (low + high) / 2
    return t


@kernel
def _minimise(svm: _Svm, x: np.ndarray, columns: np.ndarray, cost: np.ndarray, width: int) -> None:
    """Take Newton steps from the present weights to the minimum of f."""
    signs, weights, slack, active, inverse_hessian = svm
    scratch = np.empty(width)
    for step in range(_MOST_NEWTON_STEPS):
        same_quadratic = True
        for i in range(len(x)):
            if active[i] != (slack[i] > 0):
                active[i] = slack[i] > 0
                _add_to_hessian(inverse_hessian, x[i], cost[i] if active[i] else -cost[i], width, scratch)
                same_quadratic = False
        if step > 0 and same_quadratic:  # the last step ended on the piece of f that it minimised
            break
        downhill = _weighted_sum(x, cost * signs * np.maximum(slack, 0), width) - weights[:width]  # -∇f
        direction = _weighted_sum(inverse_hessian, downhill, width)
        slack_drop = signs * _weighted_sum(columns, direction, len(x))
        t = _step_length(weights[:width], direction, slack, slack_drop, cost)
        weights[:width] += t * direction
        slack -= t * slack_drop


@kernel
def _drop_column(svm: _Svm, columns: np.ndarray, dropped: int, width: int) -> None:
    """Move to the quadratic's best point where one weight is 0, then give its place to the last column.

    With h the row j of H⁻¹, w moves by -h w_j / h_j, and H⁻¹ loses h hᵀ / h_j.
    """
    signs, weights, slack, _, inverse_hessian = svm
    h = inverse_hessian[dropped, :width].copy()
    shift = -weights[dropped] / h[dropped] * h
    weights[:width] += shift
    slack -= signs * _weighted_sum(columns, shift, len(slack))
    _subtract_outer(inverse_hessian, h, 1 / h[dropped], width)

    last = width - 1
    inverse_hessian[dropped] = inverse_hessian[last]
    inverse_hessian[:, dropped] = inverse_hessian[:, last]
    weights[dropped] = weights[last]


@kernel
def _weakest(weights: np.ndarray, original_place: np.ndarray, width: int) -> int:
    """Find the column with the least sum of squared weights over the SVMs. A tie drops the first of `x`'s columns."""
    importance = (weights[:, 1:width] ** 2).sum(axis=0)
    tied = np.flatnonzero(importance == importance.min()) + 1
    return tied[original_place[tied].argmin()]


@kernel
def eliminate(x: np.ndarray, signs: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Rank the columns of `x` but the first, which is all ones and carries the intercept. It overwrites `x`.

    `signs` is ±1, (SVMs, rows). Rank 1 is the last column to go.
    """
    width = x.shape[1]
    columns = x.T.copy()
    weights = np.zeros((len(signs), width))
    first_inverse = np.linalg.inv(np.eye(width) + (columns * cost) @ x)  # at w = 0, every row is active
    svms = [
        _Svm(signs[number], weights[number], np.ones(len(x)), np.ones(len(x), np.bool_), first_inverse.copy())
        for number in range(len(signs))
    ]
    original_place = np.arange(width)
    ranks = np.ones(width, np.int32)
    while width > 2:
        for svm in svms:
            _minimise(svm, x, columns, cost, width)
        dropped = _weakest(weights, original_place, width)
        for svm in svms:
            _drop_column(svm, columns, dropped, width)
        width -= 1
        ranks[original_place[dropped]] = width
        original_place[dropped] = original_place[width]
        columns[dropped] = columns[width]
        x[:, dropped] = x[:, width]
    return ranks[1:]
