"""Every fitted step between features and scores. `Pipeline.fit` is handed training rows and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from lesionlab.core.learning.calibration import compress_scores
from lesionlab.core.learning.classifiers import Kind
from lesionlab.core.learning.classifiers.base import Classifier
from lesionlab.core.learning.classifiers.simple import Logistic
from lesionlab.core.learning.metrics import balanced_accuracy
from lesionlab.core.learning.scaling import Scaler, Span
from lesionlab.core.learning.selection import class_weights, rank_features, shortlist
from lesionlab.core.learning.settings import Learning, Params
from lesionlab.core.learning.splits import Fold, kfold
from lesionlab.core.learning.storable import Storable

_LARGEST_SCORE = 1e30  # far from where float32 overflows


class _Trial(NamedTuple):
    """One choice that the inner CV tries."""

    kept: int  # features
    params: Params


class _Training(NamedTuple):
    """The rows of one fit, with labels from 0 and the rankings from `Pipeline.rank`."""

    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    ranks: np.ndarray | None


@dataclass
class Pipeline(Storable):
    """Selection, tuning, scaling, balancing, the classifier and the decision rule, fitted as one."""

    settings: Learning
    layout: Sequence[Span]
    kind: Kind
    params: Params
    classes: int
    selects: bool = False  # whether RFE keeps only the best features

    def __post_init__(self) -> None:
        self.scaler = Scaler(self.settings, self.layout)
        self.classifier = self.kind.build(self.params, self.settings.seed)
        self.thresholds = Logistic(C=30.0) if self.settings.threshold == "balanced" else None
        self.curve: list[float] = []  # the inner CV's score for each entry of the shortlist

    def rank(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Rank the features on all the given rows, then afresh on each inner fold's training rows.

        The result, (1 + inner folds, features), does not depend on the classifier, so the cells of a study share it.
        """
        settings = self.settings
        parts = [np.arange(len(y))]
        needs_inner_cv = not settings.keep or settings.trials or settings.threshold == "balanced"
        if needs_inner_cv:
            parts += [fold.train for fold in self._inner_folds(y, groups)]
        rankings = []
        for rows in parts:
            weights = None if settings.balance == "none" else class_weights(y[rows])
            rankings.append(rank_features(x[rows], y[rows], weights))
        return np.array(rankings)

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, ranks: np.ndarray | None = None) -> Self:
        """Fit on training rows. `ranks` saves the ranking where `rank` has seen these rows already."""
        if self.selects and ranks is None:
            ranks = self.rank(x, y, groups)
        self.present_, y = np.unique(y, return_inverse=True)
        training = _Training(x, y, groups, ranks)

        chosen, held_out = self._choose(training)
        self.params = chosen.params
        self.columns_ = np.arange(x.shape[1]) if ranks is None else np.flatnonzero(ranks[0] <= chosen.kept)
        self.scaler.fit(x)
        self.classifier = self._fit_classifier(self.params, self.inputs(x), y)

        if self.thresholds:
            if held_out is None and self.settings.balance != "smote":
                held_out = self.classifier.held_out(groups)
            if held_out is None:
                [held_out] = self._inner_scores(training, [chosen])
            self.thresholds.fit(compress_scores(held_out), y, class_weights(y))
        return self

    def _choose(self, training: _Training) -> tuple[_Trial, np.ndarray | None]:
        """Choose the number of features, then the parameters. If there was a choice, add the winner's inner scores."""
        counts = self._feature_counts(training.x.shape[1])
        chosen = _Trial(counts[0], self.params)
        held_out = None
        if len(counts) > 1:
            chosen, held_out, self.curve = self._best(training, [_Trial(count, self.params) for count in counts])
        candidates = self._candidate_params()
        if len(candidates) > 1:
            chosen, held_out, _ = self._best(training, [_Trial(chosen.kept, params) for params in candidates])
        return chosen, held_out

    def _best(self, training: _Training, trials: list[_Trial]) -> tuple[_Trial, np.ndarray, list[float]]:
        """Return the best trial, its out-of-fold scores, and every trial's balanced accuracy."""
        scores = self._inner_scores(training, trials)
        accuracies = [balanced_accuracy(training.y, each.argmax(axis=1)) for each in scores]
        best = np.argmax(accuracies)
        return trials[best], scores[best], accuracies

    def _feature_counts(self, width: int) -> list[int]:
        if not self.selects:
            return [width]
        if self.settings.keep:
            return [self.settings.keep]
        return shortlist(width)

    def _candidate_params(self) -> list[Params]:
        """List the given parameters, then a seeded draw from the classifier's search space, `trials` in all."""
        if self.settings.trials < 2:
            return [self.params]
        space = {name: parameter.search for name, parameter in self.kind.parameters.items() if parameter.search}
        grid = [self.kind.resolve(self.params | dict(zip(space, values))) for values in product(*space.values())]
        order = np.random.default_rng(self.settings.seed).permutation(len(grid))
        others = [grid[place] for place in order if grid[place] != self.params]
        return [self.params, *others][: self.settings.trials]

    def _fit_classifier(self, params: Params, inputs: np.ndarray, y: np.ndarray) -> Classifier:
        classifier = self.kind.build(params, self.settings.seed)
        if self.settings.balance == "smote":
            return classifier.fit_oversampled(inputs, y)
        weights = class_weights(y) if self.settings.balance == "weights" else None
        return classifier.fit(inputs, y, weights)

    def _inner_folds(self, y: np.ndarray, groups: np.ndarray) -> list[Fold]:
        folds = kfold(y, groups, self.settings.inner_folds, self.settings.seed)
        return [fold for fold in folds if len(np.unique(y[fold.train])) > 1]

    def _inner_scores(self, training: _Training, trials: list[_Trial]) -> np.ndarray:
        """Return out-of-fold scores, (trials, rows, classes)."""
        x, y, groups, ranks = training
        classes = len(self.present_)
        scores = np.zeros((len(trials), len(y), classes))
        for number, (train, test) in enumerate(self._inner_folds(y, groups), 1):
            scaled = Scaler(self.settings, self.layout).fit(x[train]).transform(x)
            present, labels = np.unique(y[train], return_inverse=True)
            for trial, trial_scores in zip(trials, scores):
                inputs = scaled if ranks is None else scaled[:, ranks[number] <= trial.kept]
                classifier = self._fit_classifier(trial.params, inputs[train], labels)
                trial_scores[test] = _for_all_classes(classifier.class_scores(inputs[test]), present, classes)
        return scores

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Also tell the classifier its labels and its number of columns, which its own arrays leave out."""
        super().load_arrays(arrays)
        self.classifier.classes_ = np.arange(len(self.present_))
        self.classifier.n_features_in_ = len(self.columns_)

    def inputs(self, x: np.ndarray) -> np.ndarray:
        """Return what the classifier sees of `x`."""
        scaled = self.scaler.transform(x)
        if len(self.columns_) == scaled.shape[1]:
            return scaled
        return scaled[:, self.columns_]

    def embedding(self, x: np.ndarray) -> np.ndarray:
        """Map rows to the space in which the fitted classifier sees images as near or far."""
        return self.classifier.embedding(self.inputs(x))

    def apply_rule(self, scores: np.ndarray) -> np.ndarray:
        """Turn the classifier's scores into float32 (rows, classes) whose largest is the prediction."""
        if self.thresholds:
            scores = self.thresholds.class_scores(compress_scores(scores))
        scores = _for_all_classes(scores, self.present_, self.classes)
        return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE).astype(np.float32)

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return float32 (rows, classes) whose largest is the prediction."""
        return self.apply_rule(self.classifier.class_scores(self.inputs(x)))


def _for_all_classes(scores: np.ndarray, present: np.ndarray, classes: int) -> np.ndarray:
    """Give the classes that a fit never saw a score below all others."""
    if len(present) == classes:
        return scores
    lowest = np.minimum(scores.min(axis=1, keepdims=True), 0)
    widened = np.repeat(2 * lowest - 1, classes, axis=1)
    widened[:, present] = scores
    return widened
