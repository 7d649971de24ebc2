"""Maps of feature vectors in few dimensions."""

import numpy as np

from lesionlab.core.learning.scaling import imputed, inverse, moments


def principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """Return (features, count) axes, or fewer where the data has fewer."""
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(centred, min(count, *centred.shape), n_iter=4, random_state=0)[2].T


def plane(x: np.ndarray, method: str) -> np.ndarray:
    """Standardise, then map to (rows, 2) by PCA or t-SNE."""
    x = imputed(x)
    mean, deviation = moments(x)
    z = (x - mean) * inverse(deviation)
    points = z @ principal_axes(z, 30 if method == "t-SNE" else 2)
    points = np.pad(points, ((0, 0), (0, max(0, 2 - points.shape[1]))))
    if method == "t-SNE" and len(x) > 3 and points.any():
        from sklearn.manifold import TSNE

        return TSNE(perplexity=min(30, len(x) / 4), max_iter=500, random_state=0).fit_transform(points)
    return points[:, :2]
