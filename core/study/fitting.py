"""The tasks that fit a recipe on folds. They run on workers, and load the learning libraries only there."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from core.learning.scaling import normalise
from core.learning.splits import Fold
from core.study.blocks import layout_of
from core.study.spec import Recipe
from core.study.worker import limit_threads

if TYPE_CHECKING:
    from core.learning.pipeline import Learner


class Fitted(NamedTuple):
    scores: np.ndarray
    kept: int
    curve: list[float]
    seconds: float  # of all cores together


def learner_for(recipe: Recipe, classes: int) -> "Learner":
    from core.learning.pipeline import Learner

    return Learner(recipe.learning, layout_of(recipe), recipe.classifier, dict(recipe.params), classes)


def matrix(recipe: Recipe, blocks: Sequence[np.ndarray]) -> np.ndarray:
    return normalise(blocks, layout_of(recipe), recipe.learning.scaling)


def lean() -> AbstractContextManager:
    """Skip scikit-learn's checks of what is already checked. On small fits they cost more than the fit."""
    import sklearn

    import core.learning.pipeline  # noqa: F401 - its libraries must be loaded before their threads can be limited

    limit_threads()
    return sklearn.config_context(assume_finite=True, skip_parameter_validation=True)


def rank_folds(
    recipe: Recipe, blocks: Sequence[np.ndarray], y: np.ndarray, groups: np.ndarray, folds: Sequence[Fold]
) -> list[np.ndarray]:
    from core.learning.pipeline import rankings

    x = matrix(recipe, blocks)
    with lean():
        return [rankings(x[train], y[train], groups[train], recipe.learning) for train, _ in folds]


def fit_folds(
    recipe: Recipe,
    blocks: Sequence[np.ndarray],
    y: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[Fold],
    ranks: Sequence[np.ndarray | None],
) -> list[Fitted]:
    fitted = []
    with lean():
        for (train, test), ranking in zip(folds, ranks):
            learner, start = learner_for(recipe, int(y.max()) + 1), time.process_time()
            learner.fit(matrix(recipe, [block[train] for block in blocks]), y[train], groups[train], ranking)
            scores = learner.decision_function(matrix(recipe, [block[test] for block in blocks]))
            fitted.append(Fitted(scores, len(learner.columns_), learner.curve, time.process_time() - start))
    return fitted
