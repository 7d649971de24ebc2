"""SMOTE, as rows or as the shares in which real rows are blended."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors


def smote(x: np.ndarray, y: np.ndarray, seed: int, finder: type = NearestNeighbors) -> tuple[np.ndarray, np.ndarray]:
    """Fill every class up to the largest. Small classes use fewer neighbours, and a single image stays alone."""
    from imblearn.over_sampling import SMOTE

    counts = np.bincount(y)
    targets = {label: counts.max() for label, count in enumerate(counts) if 1 < count < counts.max()}
    if not targets:
        return x, y
    nearest = finder(n_neighbors=min(6, int(counts[list(targets)].min())))  # each row is its own nearest
    return SMOTE(sampling_strategy=targets, k_neighbors=nearest, random_state=seed).fit_resample(x, y)


def smote_shares(x: np.ndarray, y: np.ndarray, seed: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the matrix whose product with `x` is `smote`'s rows, and their labels.

    It is SMOTE on the identity matrix, with the neighbours that the rows have in `x`.
    """

    class Finder(NearestNeighbors):
        def fit(self, rows: sparse.csr_array) -> Self:
            return super().fit(rows @ x)

        def kneighbors(self, rows: sparse.csr_array, return_distance: bool) -> np.ndarray:
            return super().kneighbors(rows @ x, return_distance=return_distance)

    shares, labels = smote(sparse.eye_array(len(y), dtype=x.dtype, format="csr"), y, seed, Finder)
    return sparse.csr_array(shares), labels
