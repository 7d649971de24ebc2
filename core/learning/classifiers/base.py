"""What every classifier offers: scikit-learn's interface, and the few methods that the pipeline calls."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lesionlab.core.learning.oversampling import smote
from lesionlab.core.learning.storable import Storable

RandomState = int | np.random.RandomState | None

_FLOATS = (np.float64, np.float32)  # any other type becomes the first
_ABLATIONS_AT_ONCE = 512
_ABOUT_THE_INPUT = ("classes_", "n_features_in_", "feature_names_in_")


class Classifier(ClassifierMixin, BaseEstimator, Storable):
    """A scikit-learn classifier that a model file can hold as plain arrays.

    `fit`, `predict` and `decision_function` check their input and take any labels. The other public methods serve the
    pipeline, which hands them float32 rows and labels from 0 to k - 1, so they check nothing.

    A subclass writes `_learn` and `class_scores`, and keeps what it learns in arrays whose names end in an underscore.
    """

    random_state: RandomState  # it seeds SMOTE too, so every classifier has one

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from (rows, features) and a label for each row. A row of weight 0 counts as absent."""
        x, y = self._checked_examples(X, y)
        weights = None
        if sample_weight is not None:
            weights = _checked_weights(sample_weight, len(y))
            if not weights.all():
                x = x[weights > 0]
                y = y[weights > 0]
                weights = weights[weights > 0]
        self._learn(x, self._number_classes(y), weights)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's label, which is one of `classes_`."""
        scores = self.class_scores(self._checked_rows(X))
        return self.classes_[scores.argmax(axis=1)]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return (rows, classes) scores. Two classes give one score for each row, which is positive for the second."""
        scores = self.class_scores(self._checked_rows(X))
        if scores.shape[1] == 2:
            return (scores[:, 1] - scores[:, 0]) / 2
        return scores

    def fit_oversampled(self, x: np.ndarray, y: np.ndarray) -> Self:
        """Fit after SMOTE has filled every class up to the largest."""
        rows, labels = smote(x, y, self._draw_seed())
        return self.fit(rows, labels)

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return (rows, classes) scores of each class against the rest. The largest is the prediction."""
        raise NotImplementedError

    def held_out(self, groups: np.ndarray) -> np.ndarray | None:
        """Return the scores that the training rows get without their group, if that needs no further fits."""
        return None

    def embedding(self, x: np.ndarray) -> np.ndarray:
        """Map rows to the space in which this classifier sees them as near or far."""
        return x

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """Return (features, classes): the row's scores with each feature in turn at its neutral value."""
        batches = int(np.ceil(len(row) / _ABLATIONS_AT_ONCE))
        scores = []
        for columns in np.array_split(np.arange(len(row)), batches):
            copies = np.tile(row, (len(columns), 1))
            copies[np.arange(len(columns)), columns] = neutral[columns]
            scores.append(self.class_scores(copies))
        return np.vstack(scores)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Leave out the labels and the number of columns, which a model file holds as its pipeline's."""
        return {name: array for name, array in super().to_arrays().items() if name not in _ABOUT_THE_INPUT}

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        """Fit on checked rows. Every label from 0 to k - 1 occurs, and all weights are positive."""
        raise NotImplementedError

    def _checked_examples(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return training rows and their labels as arrays, and note the columns."""
        has_names_to_forget = hasattr(self, "feature_names_in_")
        if _nothing_to_check(X, y) and not has_names_to_forget:
            self.n_features_in_ = X.shape[1]
            return X, y
        x, y = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(y)
        return x, y

    def _checked_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)

    def _number_classes(self, y: np.ndarray) -> np.ndarray:
        """Set `classes_`, and return each label's place in it."""
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs rows of at least 2 classes, and got only 1 class.")
        return self.classes_.searchsorted(y)

    def _draw_seed(self) -> int:
        """Return `random_state` as a number, which every library takes."""
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))


def _nothing_to_check(x: Any, y: Any) -> bool:
    """Tell whether scikit-learn's checks would hand these back as they are. They take longer than a small fit."""
    if not (isinstance(x, np.ndarray) and isinstance(y, np.ndarray)):
        return False
    is_matrix = x.ndim == 2 and x.size > 0 and x.dtype in _FLOATS
    has_labels = y.shape == x.shape[:1] and y.dtype.kind in "iu"
    return is_matrix and has_labels and get_config()["assume_finite"]


def _checked_weights(sample_weight: ArrayLike, rows: int) -> np.ndarray:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}. It needs one weight for each of {rows} rows.")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("Every sample weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights


def two_sided(margin: np.ndarray) -> np.ndarray:
    """Turn one score for each row, which is positive for the second of two classes, into (rows, 2)."""
    return np.stack([-margin, margin], axis=1)


def margins(logits: np.ndarray) -> np.ndarray:
    """Turn (rows, classes) logits z into each class's log-odds against the rest, which never saturate.

    margin_k = z_k - log Σ_{j ≠ k} exp(z_j)
    """
    classes = logits.shape[1]
    if classes == 2:
        return logits - logits[:, ::-1]
    of_the_rest = [logsumexp(np.delete(logits, label, axis=1), axis=1) for label in range(classes)]
    return logits - np.stack(of_the_rest, axis=1)
