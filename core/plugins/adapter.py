"""Any scikit-learn classifier, as the pipeline needs one: seeded, balanced, and with a score for each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from lesionlab.core.errors import UserError
from lesionlab.core.learning.classifiers.base import Classifier, two_sided
from lesionlab.core.learning.settings import Params
from lesionlab.core.plugins import stored
from lesionlab.core.plugins.frozen import Frozen
from lesionlab.core.runtime.threads import limit_threads

_SMOOTHING = 1e-3  # keeps the log-odds of a probability of 0 or 1 finite
_NARROW_LEAD = 1e-4


def _named(estimator: Any, parameter: str) -> dict[str, Any]:
    """Return a parameter wherever it occurs in an estimator and its parts."""
    return {name: value for name, value in estimator.get_params().items() if name.split("__")[-1] == parameter}


def _weight_argument(estimator: Any) -> str | None:
    """Name the argument of `fit` that takes a weight for each row, if there is one."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        argument = _weight_argument(last)
        return argument and f"{step}__{argument}"
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return _weight_argument(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _repeated_rows(y: np.ndarray) -> np.ndarray:
    """List rows so that every class has as many as the largest, in place of weights."""
    counts = np.bincount(y)
    return np.concatenate([np.resize(np.flatnonzero(y == label), counts.max()) for label in np.flatnonzero(counts)])


def _raw_scores(estimator: Any, x: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Return (rows, classes) from the best that the estimator has: margins, probabilities or labels."""
    if hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(x), float)
        return two_sided(margins.ravel()) if margins.size == len(x) else margins
    shares = estimator.predict_proba(x) if hasattr(estimator, "predict_proba") else np.eye(classes)[predicted]
    shares = np.asarray(shares, float)
    return np.log((shares + _SMOOTHING) / (1 - shares + _SMOOTHING))


def _agreeing_with(predicted: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Give the lead to the estimator's own label where its scores do not, as with a threshold of its own."""
    rows = np.flatnonzero(scores.argmax(axis=1) != predicted)
    top = scores[rows].max(axis=1)
    behind = top - scores[rows, predicted[rows]]
    lead = _NARROW_LEAD / (1 + behind)  # the further behind, the smaller: the order of the rows stays
    if scores.shape[1] == 2:
        scores[rows] = two_sided(np.where(predicted[rows] == 1, lead, -lead))
    else:
        scores[rows, predicted[rows]] = top + _NARROW_LEAD * np.maximum(abs(top), 1)
    return scores


class Adapter(Classifier):
    """A plugin's estimator, for labels 0 to k − 1."""

    def __init__(self, frozen: Frozen, params: Params, trusted: tuple[str, ...], random_state: int) -> None:
        self.frozen = frozen
        self.params = params
        self.trusted = trusted
        self.random_state = random_state

    def _unfitted(self) -> Any:
        estimator = clone(self.frozen.thaw()).set_params(**self.params)
        seeds = {name: self.random_state for name, seed in _named(estimator, "random_state").items() if seed is None}
        one_score_for_each_class = dict.fromkeys(_named(estimator, "decision_function_shape"), "ovr")
        return estimator.set_params(**seeds, **one_score_for_each_class)

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        """Fit a clone. The weights balance the classes, unless the estimator does that itself."""
        with self.frozen.blamed(), config_context(skip_parameter_validation=False):
            estimator = self._unfitted()
            limit_threads()  # its library may have been loaded just now
            argument = _weight_argument(estimator)
            if weights is None or any(_named(estimator, "class_weight").values()):
                estimator.fit(x, y)
            elif argument:
                estimator.fit(x, y, **{argument: weights})
            else:
                rows = _repeated_rows(y)
                estimator.fit(x[rows], y[rows])
        self.estimator = estimator

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return (rows, classes) scores whose largest is what the estimator's `predict` says."""
        classes = len(self.classes_)
        with self.frozen.blamed():
            predicted = np.ravel(self.estimator.predict(x))
            if len(predicted) != len(x) or not np.isin(predicted, range(classes)).all():
                raise UserError("Its predict must return, for each row, one of the labels that it was fitted on")
            predicted = predicted.astype(int)
            scores = _raw_scores(self.estimator, x, predicted, classes)
            if scores.shape != (len(x), classes) or not np.isfinite(scores).all():
                raise UserError("Its scores must be finite, with one for each row and class")
        return _agreeing_with(predicted, scores)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fitted estimator as the bytes of a skops file, once it is known to load again."""
        data = stored.dumps(self.estimator, self.frozen, self.trusted)
        return {"classes_": self.classes_, "skops": np.frombuffer(data, np.uint8)}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take over what `to_arrays` gave."""
        self.classes_ = arrays["classes_"]
        self.estimator = stored.loads(arrays["skops"].tobytes(), self.frozen, self.trusted)
