"""Scores of parts of a test set: of each class, or of some of its images. Each has an interval over lesions."""

import numpy as np

from lesionlab.core.learning import intervals, metrics, statistics
from lesionlab.core.learning.statistics import Estimate

Entries = np.ndarray | slice


class Outcomes:
    """The true and the predicted label of each test. Repeats are pooled. An undefined score is NaN."""

    def __init__(self, y: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> None:
        self.y = y
        self.predicted = predicted
        self.classes = classes
        self._weights, self._unit = metrics.resample(groups)

    def overall(self, at: Entries = slice(None)) -> dict[str, Estimate]:
        """Give the two scores that single out no class."""
        names = ["balanced_accuracy", "accuracy"]
        return self._estimates(names, self.y[at], self.predicted[at], self._unit[at], self.classes)

    def of_class(self, label: int, at: Entries = slice(None)) -> dict[str, Estimate]:
        """Score one class against the rest."""
        names = ["precision", "recall", "specificity", "f1"]
        return self._estimates(names, self.y[at] == label, self.predicted[at] == label, self._unit[at], 2)

    def lesions(self, at: Entries = slice(None)) -> int:
        """Count the lesions of these entries."""
        return len(np.unique(self._unit[at]))

    def _estimates(
        self, names: list[str], y: np.ndarray, predicted: np.ndarray, unit: np.ndarray, classes: int
    ) -> dict[str, Estimate]:
        counts = metrics.confusions(self._weights, unit, y, predicted, classes)
        scores = metrics.of_confusions(counts, positive=1)
        steps = intervals.label_steps(y, predicted, unit, classes, positive=1)
        found = statistics.estimate(
            np.array([scores[name] for name in names]), np.array([steps[name] for name in names])
        )
        return dict(zip(names, found))
