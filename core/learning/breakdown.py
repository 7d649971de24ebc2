"""Scores of parts of a test set: of each class, or of some of its images. Each has an interval over lesions."""

import numpy as np

from core.learning import metrics
from core.learning.statistics import Estimate, estimate

Entries = np.ndarray | slice


class Outcomes:
    """The true and the predicted label of each test. Repeats are pooled. An undefined score is NaN."""

    def __init__(self, y: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> None:
        self.y, self.predicted, self.classes = y, predicted, classes
        self._weights, self._unit = metrics.resample(groups)

    def overall(self, at: Entries = slice(None)) -> dict[str, Estimate]:
        counts = metrics.confusions(self._weights, self._unit[at], self.y[at], self.predicted[at], self.classes)
        return {name: estimate(values) for name, values in metrics.overall(counts).items()}

    def of_class(self, label: int, at: Entries = slice(None)) -> dict[str, Estimate]:
        """Score one class against the rest."""
        counts = metrics.confusions(self._weights, self._unit[at], self.y[at] == label, self.predicted[at] == label, 2)
        return {name: estimate(values[1]) for name, values in metrics.per_class(counts, np.nan).items()}

    def lesions(self, at: Entries = slice(None)) -> int:
        return len(np.unique(self._unit[at]))
