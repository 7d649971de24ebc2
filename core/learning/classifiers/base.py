"""What every classifier offers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.learning.oversampling import smote


@dataclass(kw_only=True)
class Classifier:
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

    def decision_function(self, x: np.ndarray) -> np.ndarray:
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
            parts.append(self.decision_function(x))
        return np.vstack(parts)


def two_sided(margin: np.ndarray) -> np.ndarray:
    return np.stack([-margin, margin], 1)
