"""Maps of feature vectors in few dimensions."""

import numpy as np

from lesionlab.core.learning.scaling import standardised

_AXES_FOR_TSNE = 30
_FEWEST_FOR_TSNE = 4  # rows
_PERPLEXITY = 30  # about how many neighbours t-SNE keeps near


def principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """Return (features, count) axes, or fewer where the data has fewer."""
    from sklearn.utils.extmath import randomized_svd

    _, _, axes = randomized_svd(centred, min(count, *centred.shape), n_iter=4, random_state=0)
    return axes.T


def plane(x: np.ndarray, method: str) -> np.ndarray:
    """Standardise, then map to (rows, 2) by PCA or t-SNE. Rows too few or too alike for t-SNE get PCA."""
    wants_tsne = method == "t-SNE"
    scaled = standardised(x)
    points = scaled @ principal_axes(scaled, _AXES_FOR_TSNE if wants_tsne else 2)
    if points.shape[1] == 1:
        points = np.hstack([points, np.zeros_like(points)])
    if wants_tsne and len(x) >= _FEWEST_FOR_TSNE and points.any():
        from sklearn.manifold import TSNE

        perplexity = min(_PERPLEXITY, len(x) / 4)
        return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)
    return points[:, :2]
