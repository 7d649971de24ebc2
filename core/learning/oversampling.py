"""SMOTE, as the shares in which real rows are blended, or as the blended rows.

A new row is (1 - t) a + t b, for a real row a, one of its nearest neighbours b in its class, and a random t in [0, 1).
imbalanced-learn is run on the identity matrix and not on the features, so each row it returns holds those two shares.
"""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import ThreadpoolController

_NEIGHBOURS = 5
_COLUMNS_AT_ONCE = 64
_OPENMP = ThreadpoolController().select(user_api="openmp")  # scikit-learn has loaded its own by now


class _NeighboursByFeatures(NearestNeighbors):
    """Gives rows of the identity matrix the neighbours that they have in `points`."""

    points: np.ndarray

    def __sklearn_clone__(self) -> Self:
        return self  # SMOTE clones its finder, and a clone would lack the points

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

    identity = sparse.eye_array(len(y), format="csr")
    counts = np.bincount(y)
    largest = counts.max()
    to_fill = [label for label, count in enumerate(counts) if 1 < count < largest]
    if not to_fill:
        return identity, y

    neighbours = min(_NEIGHBOURS, int(counts[to_fill].min()) - 1)
    finder = _NeighboursByFeatures(n_neighbors=neighbours + 1)  # each row is its own nearest
    finder.points = x
    sampler = SMOTE(sampling_strategy=dict.fromkeys(to_fill, largest), k_neighbors=finder, random_state=seed)
    shares, labels = sampler.fit_resample(identity, y)
    return sparse.csr_array(shares), labels


def blended(shares: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """Return `shares @ x` in the type of `x`, using little memory beyond the result."""
    rows = np.empty((shares.shape[0], x.shape[1]), x.dtype)
    for start in range(0, x.shape[1], _COLUMNS_AT_ONCE):
        columns = slice(start, start + _COLUMNS_AT_ONCE)
        rows[:, columns] = shares @ x[:, columns]  # in float64, so that a blend of two equal values is that value
    return rows


def smote(x: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the real rows followed by SMOTE's, and their labels."""
    shares, labels = smote_shares(x, y, seed)
    return blended(shares, x), labels
