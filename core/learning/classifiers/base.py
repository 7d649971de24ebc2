"""What every classifier offers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp

from lesionlab.core.learning.oversampling import smote
from lesionlab.core.learning.storable import Storable


@dataclass(kw_only=True)
class Classifier(Storable):
    """An estimator in scikit-learn's manner, for labels 0 to k − 1.

    All that a fit learns lies in arrays whose names end in an underscore. A model file holds just those, so it
    needs no pickle.
    """

    seed: int = 0

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        raise NotImplementedError

    def fit_oversampled(self, x: np.ndarray, y: np.ndarray) -> Self:
        """Fit on SMOTE's rows."""
        return self.fit(*smote(x, y, self.seed))

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return (rows, classes) scores of each class against the rest. The largest is the prediction."""
        raise NotImplementedError

    def held_out(self, groups: np.ndarray) -> np.ndarray | None:
        """Return the scores that the training rows get without their group, if that needs no further fits."""
        return None

    def embedding(self, x: np.ndarray) -> np.ndarray:
        return x

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """Return (features, classes): the row's scores with each feature in turn at its neutral value."""
        parts = []
        for columns in np.array_split(np.arange(len(row)), -(-len(row) // 512)):
            x = np.tile(row, (len(columns), 1))
            x[np.arange(len(columns)), columns] = neutral[columns]
            parts.append(self.class_scores(x))
        return np.vstack(parts)


def two_sided(margin: np.ndarray) -> np.ndarray:
    return np.stack([-margin, margin], 1)


def margins(logits: np.ndarray) -> np.ndarray:
    """Turn (rows, classes) logits into each class's log-odds against the rest, which never saturate."""
    if logits.shape[1] == 2:
        return logits - logits[:, ::-1]
    return logits - np.stack([logsumexp(np.delete(logits, k, 1), axis=1) for k in range(logits.shape[1])], 1)
