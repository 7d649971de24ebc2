"""Is a picture like the training images at all? Its distance to the nearest of them, in whitened appearance."""

import numpy as np

from lesionlab.core.features.blocks import Block
from lesionlab.core.imaging.prepare import Preparation

BLOCK = Block("appearance", None, Preparation(size=192, square=False))
_NEIGHBOURS, _REFERENCES = 5, 4000
_FAMILIAR = 0.975  # the share of held-out lesions that should pass


def _whitening(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, spread = values.mean(0), values.std(0) + 0.02
    z = (values - mean) / spread
    variances, axes = np.linalg.eigh(z.T @ z / len(z))
    return mean, axes / spread[:, None] / np.sqrt(variances.clip(0) + 0.05 + len(mean) / len(z))


def _distances(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    squared = (points**2).sum(1)[:, None] - 2 * points @ references.T + (references**2).sum(1)
    count = min(_NEIGHBOURS, len(references))
    return np.sqrt(np.partition(squared, count - 1)[:, :count].clip(0)).mean(1)


def fit(values: np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """Learn from the training images' appearance. The limit comes from lesions held out in turn."""
    values, parts = values[:_REFERENCES].astype(float), np.unique(groups[:_REFERENCES], return_inverse=True)[1] % 10
    held_out = []
    for part in np.unique(parts):
        mean, whitening = _whitening(values[parts != part])
        points = (values - mean) @ whitening
        held_out.append(_distances(points[parts == part], points[parts != part]))
    mean, whitening = _whitening(values)
    limit = np.quantile(np.concatenate(held_out), _FAMILIAR, method="higher") + 1e-6
    references = ((values - mean) @ whitening).astype(np.float32)
    return {"usual.mean": mean, "usual.whitening": whitening, "usual.references": references, "usual.limit": limit}


def strangeness(arrays: dict[str, np.ndarray], values: np.ndarray) -> np.ndarray:
    """Return each row's distance as a multiple of the limit. Above 1 is unfamiliar."""
    points = (values - arrays["usual.mean"]) @ arrays["usual.whitening"]
    return _distances(points, arrays["usual.references"]) / arrays["usual.limit"]
