"""Every fitted step between features and scores. `Learner.fit` is handed training rows and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from core.learning import classifiers
from core.learning.calibration import tamed
from core.learning.classifiers.base import Classifier
from core.learning.classifiers.simple import Logistic
from core.learning.metrics import balanced_accuracy
from core.learning.scaling import Scaler, Span
from core.learning.selection import rank_features, shortlist
from core.learning.settings import Learning, Params
from core.learning.splits import Fold, kfold


def class_weights(y: np.ndarray) -> np.ndarray:
    counts = np.bincount(y)
    return len(y) / np.count_nonzero(counts) / counts[y]


def _inner_folds(y: np.ndarray, groups: np.ndarray, settings: Learning) -> list[Fold]:
    folds = kfold(y, groups, settings.inner_folds, settings.seed)
    return [(train, test) for train, test in folds if len(np.unique(y[train])) > 1]


def rankings(x: np.ndarray, y: np.ndarray, groups: np.ndarray, settings: Learning) -> np.ndarray:
    """Rank the features on all the given rows, then afresh on each inner fold's training rows.

    The result does not depend on the classifier, so the cells of a study share it.
    """
    nested = not settings.keep or settings.trials or settings.threshold == "balanced"
    parts = [np.arange(len(y))] + [train for train, _ in (_inner_folds(y, groups, settings) if nested else [])]
    weighted = settings.balance != "none"
    return np.array([rank_features(x[rows], y[rows], class_weights(y[rows]) if weighted else None) for rows in parts])


@dataclass
class Learner:
    settings: Learning
    layout: Sequence[Span]
    classifier: str
    params: Params
    classes: int

    def __post_init__(self) -> None:
        self.scaler = Scaler(self.settings, self.layout)
        self.thresholds = Logistic(C=30.0) if self.settings.threshold == "balanced" else None
        self.model = self._build(self.params)
        self.curve: list[float] = []  # the inner CV's score for each entry of the shortlist

    def _build(self, params: Params) -> Classifier:
        return classifiers.build(self.classifier, params, self.settings.seed)

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, ranks: np.ndarray | None = None) -> Self:
        """Fit on training rows. With `ranks`, from `rankings` on the same rows, keep only the best features."""
        self.present_, y = np.unique(y, return_inverse=True)
        counts = (
            [x.shape[1]] if ranks is None else [self.settings.keep] if self.settings.keep else shortlist(x.shape[1])
        )
        count, candidates, held_out = counts[0], self._candidates(), None
        if len(counts) > 1:
            trials = self._inner_scores(x, y, groups, ranks, [(n, self.params) for n in counts])
            self.curve = [balanced_accuracy(y, scores.argmax(1)) for scores in trials]
            count, held_out = counts[np.argmax(self.curve)], trials[np.argmax(self.curve)]
        if len(candidates) > 1:
            trials = self._inner_scores(x, y, groups, ranks, [(count, params) for params in candidates])
            best = np.argmax([balanced_accuracy(y, scores.argmax(1)) for scores in trials])
            self.params, held_out = candidates[best], trials[best]
        self.columns_ = np.arange(x.shape[1]) if ranks is None else np.flatnonzero(ranks[0] <= count)
        self.scaler.fit(x)
        self.model = self._balanced_fit(self.params, self.inputs(x), y)
        if self.thresholds:
            if held_out is None and self.settings.balance != "smote":
                held_out = self.model.held_out(groups)
            if held_out is None:
                held_out = self._inner_scores(x, y, groups, ranks, [(count, self.params)])[0]
            self.thresholds.fit(tamed(held_out), y, class_weights(y))
        return self

    def _candidates(self) -> list[Params]:
        """The given parameters, then a seeded draw from the classifier's search space, `trials` in all."""
        space = {key: p.search for key, p in classifiers.kind_of(self.classifier).parameters.items() if p.search}
        if self.settings.trials < 2:
            return [self.params]
        grid = [
            classifiers.resolve(self.classifier, self.params | dict(zip(space, v))) for v in product(*space.values())
        ]
        drawn = [grid[i] for i in np.random.default_rng(self.settings.seed).permutation(len(grid))]
        return [self.params, *(params for params in drawn if params != self.params)][: self.settings.trials]

    def _balanced_fit(self, params: Params, z: np.ndarray, y: np.ndarray) -> Classifier:
        if self.settings.balance == "smote":
            return self._build(params).fit_oversampled(z, y)
        return self._build(params).fit(z, y, class_weights(y) if self.settings.balance == "weights" else None)

    def _inner_scores(
        self,
        x: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        ranks: np.ndarray | None,
        trials: list[tuple[int, Params]],
    ) -> np.ndarray:
        """Return out-of-fold scores, (trials, rows, classes), for each number of features and parameter set."""
        scores = np.zeros((len(trials), len(y), len(self.present_)))
        for i, (train, test) in enumerate(_inner_folds(y, groups, self.settings), 1):
            z = Scaler(self.settings, self.layout).fit(x[train]).transform(x)
            present, labels = np.unique(y[train], return_inverse=True)
            for trial, (count, params) in zip(scores, trials):
                chosen = z if ranks is None else z[:, ranks[i] <= count]
                found = self._balanced_fit(params, chosen[train], labels).decision_function(chosen[test])
                trial[test] = _widened(found, present, trial.shape[1])
        return scores

    def inputs(self, x: np.ndarray) -> np.ndarray:
        """What the classifier sees of `x`."""
        z = self.scaler.transform(x)
        return z if len(self.columns_) == z.shape[1] else z[:, self.columns_]

    def embedding(self, x: np.ndarray) -> np.ndarray:
        """The space in which the fitted model sees images as near or far."""
        return self.model.embedding(self.inputs(x))

    def finish(self, scores: np.ndarray) -> np.ndarray:
        """Turn the classifier's scores into float32 (rows, classes) whose largest is the prediction."""
        if self.thresholds:
            scores = self.thresholds.decision_function(tamed(scores))
        return _widened(scores, self.present_, self.classes).clip(-1e30, 1e30).astype(np.float32)

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return self.finish(self.model.decision_function(self.inputs(x)))


def _widened(scores: np.ndarray, present: np.ndarray, classes: int) -> np.ndarray:
    """Give the classes that a fit never saw a score below all others."""
    if len(present) == classes:
        return scores
    wide = np.repeat(np.minimum(scores.min(1, keepdims=True), 0) * 2 - 1, classes, 1)
    wide[:, present] = scores
    return wide
