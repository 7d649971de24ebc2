"""Scores of parts of a test set: of each class, or of some of its images. Each has an interval over lesions."""

import numpy as np

from lesionlab.core.learning import intervals, metrics, statistics
from lesionlab.core.learning.resampling import Draws, resample
from lesionlab.core.learning.statistics import Estimate

Entries = np.ndarray | slice
_ALL = slice(None)


class Outcomes:
    """The true and the predicted label of each test. Repeats are pooled. An undefined score is NaN.

    Each method takes the entries `at` which to look, as a mask, places or a slice.
    """

    def __init__(self, y: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int) -> None:
        self.y = y
        self.predicted = predicted
        self.classes = classes
        self._draws = resample(groups)

    def overall(self, at: Entries = _ALL) -> dict[str, Estimate]:
        """Give the two scores that single out no class."""
        names = ["balanced_accuracy", "accuracy"]
        return _estimates(names, self._draws.of(at), self.y[at], self.predicted[at], self.classes)

    def of_class(self, label: int, at: Entries = _ALL) -> dict[str, Estimate]:
        """Score one class against the rest."""
        names = ["precision", "recall", "specificity", "f1"]
        return _estimates(names, self._draws.of(at), self.y[at] == label, self.predicted[at] == label, classes=2)

    def lesions(self, at: Entries = _ALL) -> int:
        """Count the lesions of these entries."""
        return len(np.unique(self._draws.group[at]))


def _estimates(
    names: list[str], draws: Draws, y: np.ndarray, predicted: np.ndarray, classes: int
) -> dict[str, Estimate]:
    replicates_of = metrics.of_confusions(metrics.confusions(draws, y, predicted, classes), positive=1)
    steps_of = intervals.label_steps(y, predicted, draws.group, classes, positive=1)
    replicates = np.array([replicates_of[name] for name in names])
    steps = np.array([steps_of[name] for name in names])
    return dict(zip(names, statistics.estimate(replicates, steps)))
