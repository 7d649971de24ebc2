"""How a model did, at its present threshold, on images that no step behind their answers saw."""

from dataclasses import dataclass

import numpy as np

from lesionlab.core.learning import calibration
from lesionlab.core.learning.breakdown import Outcomes
from lesionlab.core.learning.intervals import estimates
from lesionlab.core.learning.metrics import Predictions
from lesionlab.core.learning.statistics import ENDS, Estimate
from lesionlab.core.models.model import Model, Outputs, decide


@dataclass(frozen=True)
class Evidence:
    """The truth and the model's answer for each of some images."""

    y: np.ndarray
    groups: np.ndarray
    decided: np.ndarray  # the label that the model gives
    probabilities: np.ndarray
    positive: int

    def _estimates(self, scores: np.ndarray) -> dict[str, Estimate]:
        zeros = np.zeros(len(self.y), int)
        predictions = Predictions(row=np.arange(len(self.y)), repeat=zeros, fold=zeros, scores=scores)
        return estimates(predictions, self.y, self.groups, self.positive)

    def scores(self) -> dict[str, float]:
        """Give every metric with its `_low` and `_high`, and the calibration error. AUC ranks by probability."""
        one_hot = np.eye(self.probabilities.shape[1])[self.decided]
        by_metric = self._estimates(one_hot)
        by_metric["auc"] = self._estimates(self.probabilities)["auc"]
        numbers = {}
        for name, estimate in by_metric.items():
            for end, number in zip(ENDS, estimate):
                numbers[name + end] = number
        numbers["calibration_error"] = calibration.calibration_error(self.probabilities, self.y, self.positive)
        return numbers

    def of_positive(self) -> dict[str, Estimate]:
        """Score the positive class against the rest."""
        outcomes = Outcomes(self.y, self.decided, self.groups, classes=self.probabilities.shape[1])
        return outcomes.of_class(self.positive)

    def reliability(self) -> np.ndarray:
        """Return the count, mean probability and observed share of each bin of the reliability curve."""
        return calibration.reliability(self.probabilities, self.y, self.positive)


def _evidence(model: Model, prefix: str, y: np.ndarray, threshold: float | np.ndarray | None) -> Evidence:
    """Read the arrays whose names start with `prefix`, and decide by the threshold."""
    outputs = Outputs(model.arrays[f"{prefix}.predicted"], model.arrays[f"{prefix}.probabilities"])
    decided = decide(outputs, model.positive, threshold)
    return Evidence(y, model.arrays[f"{prefix}.groups"], decided, outputs.probabilities, model.positive)


def _fold_thresholds(model: Model) -> np.ndarray | None:
    """Give each training row the threshold that the other folds would have set."""
    if model.manifest.sensitivity is None:
        return None
    fold_of = model.arrays["cv.fold"]
    is_positive = model.arrays["labels"] == model.positive
    thresholds = []
    for fold, probabilities in enumerate(model.arrays["cv.inner"]):
        other_positives = is_positive & (fold_of != fold)
        thresholds.append(calibration.threshold_for(probabilities, other_positives, model.manifest.sensitivity))
    return np.array(thresholds)[fold_of]


def evidence(model: Model) -> dict[str, Evidence]:
    """Return the nested cross-validation and the test set, each under its title, where the model has them."""
    manifest = model.manifest
    by_title = {}
    if "cv.predicted" in model.arrays:
        by_title[manifest.validation] = _evidence(model, "cv", model.arrays["labels"], _fold_thresholds(model))
    if "test.predicted" in model.arrays:
        by_title[manifest.test] = _evidence(model, "test", model.arrays["test.labels"], manifest.threshold)
    return by_title


def scores(model: Model) -> dict[str, dict[str, float]]:
    """Score each piece of `evidence`."""
    return {title: each.scores() for title, each in evidence(model).items()}
