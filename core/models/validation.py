"""Nested cross-validation of the whole making of a model: the choice of recipe, the fit, calibration and threshold.

A fold's rows are scored by steps that were chosen and fitted on the other folds alone. Those steps need out-of-fold
scores of their own, from fits that leave out that fold and one more. Folds i and j need the same such fit of each
other, so five folds take ten more fits, not twenty.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from lesionlab.core.keys import digest
from lesionlab.core.learning import calibration
from lesionlab.core.learning.metrics import Predictions, balanced_accuracy
from lesionlab.core.models.model import Arrays
from lesionlab.core.study.fitting import skip_validation
from lesionlab.core.study.plan import Plan, Split


class Candidate(NamedTuple):
    """One recipe's out-of-fold scores."""

    outer: np.ndarray  # (rows, classes), from the fit without the row's fold
    inner: np.ndarray  # (folds, rows, classes), from the fit without that fold and the row's own


def without_masks(images: pd.DataFrame) -> pd.DataFrame:
    """Return images as they reach a saved model: with no mask, so that it finds its own."""
    return images.assign(mask="", mask_digest="", mask_corrected=False)


def as_predicted(plan: Plan) -> Plan:
    """Return the plan that trains on the dataset's masks and tests without them.

    It holds every image twice, so row `r` is tested as row `r + len(images)`.
    """
    dataset = plan.dataset
    images = pd.concat([dataset.images, without_masks(dataset.images)], ignore_index=True)
    doubled = dataset.with_images(images)
    splits = []
    for split in plan.splits:
        tests = {name: rows + len(dataset.images) for name, rows in split.tests.items()}
        splits.append(split._replace(tests=tests))
    return Plan(doubled, splits, replace(plan.outline, key=digest(plan.outline.key, "as predicted")))


def in_pairs(plan: Plan) -> Plan | None:
    """Return the plan that leaves out each pair of folds, or None if a class is too small to be learned then."""
    splits = []
    for repeat, (first, second) in enumerate(combinations(plan.splits, 2)):
        train = np.intersect1d(first.train, second.train)
        if len(np.unique(plan.dataset.y[train])) < len(plan.dataset.classes):
            return None
        splits.append(Split(train, first.tests | second.tests, repeat))
    return Plan(plan.dataset, splits, replace(plan.outline, key=digest(plan.outline.key, "in pairs")))


def by_row(predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores and the folds of a k-fold cell, in the order of the dataset's rows."""
    order = np.argsort(predictions.row)
    return predictions.scores[order], predictions.fold[order]


def candidate(outer: Predictions, pairs: Predictions) -> Candidate:
    """Arrange a recipe's predictions on a k-fold plan and on its `in_pairs`."""
    scores, fold_of = by_row(outer)
    rows = pairs.row % len(scores)
    left_out = np.array(list(combinations(range(fold_of.max() + 1), 2)))[pairs.fold]
    other_fold = left_out.sum(1) - fold_of[rows]
    inner = np.full((fold_of.max() + 1, *scores.shape), np.nan, np.float32)
    inner[other_fold, rows] = pairs.scores
    return Candidate(scores, inner)


def best_of(scores: Sequence[np.ndarray], y: np.ndarray) -> int:
    """Choose among recipes' out-of-fold scores by balanced accuracy. The first wins a tie."""
    return int(np.argmax([balanced_accuracy(y, each.argmax(1)) for each in scores]))


def nested(candidates: Sequence[Candidate], y: np.ndarray, fold_of: np.ndarray, positive: int) -> Arrays:
    """Give each row the label and the probabilities of a model that was made entirely without its fold."""
    predicted = np.empty(len(y), int)
    probabilities = np.empty(candidates[0].outer.shape)
    inner_probabilities = np.full((fold_of.max() + 1, len(y)), np.nan)
    with skip_validation():
        for fold in np.unique(fold_of):
            tested = fold_of == fold
            inner_scores = [each.inner[fold, ~tested] for each in candidates]
            best = best_of(inner_scores, y[~tested])
            calibrator = calibration.calibrator(inner_scores[best], y[~tested])
            scores = candidates[best].outer[tested]
            predicted[tested] = scores.argmax(1)
            probabilities[tested] = calibration.probabilities(calibrator, scores)
            inner_probabilities[fold, ~tested] = calibration.probabilities(calibrator, inner_scores[best])[:, positive]
    return {
        "cv.predicted": predicted,
        "cv.probabilities": probabilities,
        "cv.fold": fold_of,
        "cv.inner": inner_probabilities,
    }
