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
    decided: np.ndarray
    probabilities: np.ndarray
    positive: int

    def _estimates(self, scores: np.ndarray) -> dict[str, Estimate]:
        zeros = np.zeros(len(self.y), int)
        return estimates(Predictions(np.arange(len(self.y)), zeros, zeros, scores), self.y, self.groups, self.positive)

    def scores(self) -> dict[str, float]:
        """Every metric with its `_low` and `_high`, and the calibration error. AUC ranks by probability."""
        one_hot = np.eye(self.probabilities.shape[1])[self.decided]
        found = self._estimates(one_hot) | {"auc": self._estimates(self.probabilities)["auc"]}
        flat = {name + end: number for name, estimate in found.items() for end, number in zip(ENDS, estimate)}
        return flat | {"calibration_error": calibration.calibration_error(self.probabilities, self.y, self.positive)}

    def of_positive(self) -> dict[str, Estimate]:
        """Score the positive class against the rest."""
        return Outcomes(self.y, self.decided, self.groups, self.probabilities.shape[1]).of_class(self.positive)

    def reliability(self) -> np.ndarray:
        """The bins of the reliability curve."""
        return calibration.reliability(self.probabilities, self.y, self.positive)


def _evidence(model: Model, prefix: str, y: np.ndarray, threshold: float | np.ndarray | None) -> Evidence:
    outputs = Outputs(model.arrays[f"{prefix}.predicted"], model.arrays[f"{prefix}.probabilities"])
    decided = decide(outputs, model.positive, threshold)
    return Evidence(y, model.arrays[f"{prefix}.groups"], decided, outputs.probabilities, model.positive)


def _fold_thresholds(model: Model) -> np.ndarray | None:
    """Give each training row the threshold that the other folds would have set."""
    if model.manifest.sensitivity is None:
        return None
    fold_of = model.arrays["cv.fold"]
    is_positive = model.arrays["labels"] == model.positive
    thresholds = [
        calibration.threshold_for(inner, is_positive & (fold_of != fold), model.manifest.sensitivity)
        for fold, inner in enumerate(model.arrays["cv.inner"])
    ]
    return np.array(thresholds)[fold_of]


def evidence(model: Model) -> dict[str, Evidence]:
    """Return the nested cross-validation and the test set, each under its title, where the model has them."""
    found = {}
    if "cv.predicted" in model.arrays:
        found[model.manifest.validation] = _evidence(model, "cv", model.arrays["labels"], _fold_thresholds(model))
    if "test.predicted" in model.arrays:
        found[model.manifest.test] = _evidence(model, "test", model.arrays["test.labels"], model.manifest.threshold)
    return found


def scores(model: Model) -> dict[str, dict[str, float]]:
    """Score each piece of `evidence`."""
    return {title: each.scores() for title, each in evidence(model).items()}
