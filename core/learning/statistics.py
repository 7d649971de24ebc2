"""Intervals and paired comparisons, from the paired replicates of `metrics.bootstrap`."""

from typing import NamedTuple

import numpy as np
from scipy import special

LEVEL = 0.05
ENDS = ("", "_low", "_high")  # what follows a metric's name in the columns of an `Estimate`


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float


def estimate(replicates: np.ndarray) -> Estimate:
    """The score, which is the first entry, with the 95% percentile interval of the others."""
    draws = replicates[1:][~np.isnan(replicates[1:])]
    ends = np.quantile(draws, [LEVEL / 2, 1 - LEVEL / 2]) if len(draws) else (np.nan, np.nan)
    return Estimate(float(replicates[0]), *map(float, ends))


def _variance(values: np.ndarray) -> np.ndarray:
    defined = ~np.isnan(values)
    count = defined.sum(-1)
    mean = np.nansum(values, -1) / np.maximum(count, 1)
    return np.nansum((values - mean[..., None]) ** 2, -1) / np.maximum(count - 1, 1)


def paired(replicates: np.ndarray, folds: np.ndarray, test_over_train: float) -> list[Difference]:
    """Test differences between cells, given (comparisons, 1 + draws) and (comparisons, folds) of them.

    The bootstrap covers the choice of test lesions. With several folds the training rows vary too, so the variance
    is at least Nadeau and Bengio's corrected variance of the folds' differences.
    """
    variance = _variance(replicates[:, 1:])
    if folds.shape[1] > 1:
        variance = np.maximum(variance, _variance(folds) * (1 / folds.shape[1] + test_over_train))
    value, error = replicates[:, 0].astype(float), np.sqrt(variance, dtype=float)
    p = 2 * special.ndtr(-abs(value) / np.maximum(error, 1e-12))
    reach = special.ndtri(1 - LEVEL / 2) * error
    return [Difference(*row) for row in np.stack([value, value - reach, value + reach, p], 1).tolist()]


def holm(p: np.ndarray) -> np.ndarray:
    """Correct p-values for their number, by Holm's method."""
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return corrected


def against_best(p: np.ndarray, cells: int) -> np.ndarray:
    """Correct comparisons with the top cell. It was picked by its score, so every pair of cells counts."""
    return np.minimum(holm(p) * cells / 2, 1)


def flattery(replicates: np.ndarray) -> float:
    """Estimate how much the best of (cells, 1 + draws) overstates itself: Efron's optimism of picking a winner."""
    surplus = np.nan_to_num(replicates[:, 1:] - replicates[:, :1])
    winners = np.nan_to_num(replicates[:, 1:]).argmax(0)
    return max(float(np.mean(surplus[winners, np.arange(len(winners))] - surplus.mean(1)[winners])), 0.0)


def welch(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """Paper A's test: Welch's t and p on two lists of predicted labels. It does not look at the true labels."""
    from scipy.stats import ttest_ind

    if not (np.ptp(a) or np.ptp(b)):
        return (0.0, 1.0) if a[0] == b[0] else (np.inf, 0.0)
    result = ttest_ind(a.astype(float), b.astype(float), equal_var=False)
    return float(result.statistic), float(result.pvalue)
