"""SMOTE, as the shares in which real rows are blended, or as the blended rows."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import ThreadpoolController

_OPENMP = ThreadpoolController().select(user_api="openmp")  # scikit-learn has loaded its own by now


class _Finder(NearestNeighbors):
    """Gives rows of the identity matrix the neighbours that they have in `points`."""

    points: np.ndarray

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, rows: sparse.csr_array) -> Self:
        return super().fit(self.points[rows.indices])

    def kneighbors(self, rows: sparse.csr_array, return_distance: bool) -> np.ndarray:
        with _OPENMP.limit(limits=1):  # threads would break ties between neighbours by their number
            return super().kneighbors(self.points[rows.indices], return_distance=return_distance)


def smote_shares(x: np.ndarray, y: np.ndarray, seed: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the matrix whose product with `x` is SMOTE's rows, the real ones first, and their labels.

    Every class is filled up to the largest. Small classes use fewer neighbours, and a single image stays alone.
    """
    from imblearn.over_sampling import SMOTE

    counts, identity = np.bincount(y), sparse.eye_array(len(y), format="csr")
    targets = {label: counts.max() for label, count in enumerate(counts) if 1 < count < counts.max()}
    if not targets:
        return identity, y
    finder = _Finder(n_neighbors=min(6, int(counts[list(targets)].min())))  # each row is its own nearest
    finder.points = x
    shares, labels = SMOTE(sampling_strategy=targets, k_neighbors=finder, random_state=seed).fit_resample(identity, y)
    return sparse.csr_array(shares), labels


def blended(shares: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """Return `shares @ x`, using little memory beyond the result."""
    rows = np.empty((shares.shape[0], x.shape[1]), x.dtype)
    for at in range(0, x.shape[1], 64):  # in float64, so that a blend of two equal values is that value
        rows[:, at : at + 64] = shares @ x[:, at : at + 64]
    return rows


def smote(x: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return SMOTE's rows and their labels."""
    shares, labels = smote_shares(x, y, seed)
    return blended(shares, x), labels
