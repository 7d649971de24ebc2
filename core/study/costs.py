"""Rough time and memory of a fit, known before it starts: to order work, to show time left, and to refuse early."""

from typing import NamedTuple

import numpy as np

from lesionlab.core.errors import UserError
from lesionlab.core.learning.selection import shortlist
from lesionlab.core.limits import MAX_KERNEL_ROWS
from lesionlab.core.runtime import deep
from lesionlab.core.runtime.machine import MEMORY
from lesionlab.core.study.parts import kind_of, layout_of
from lesionlab.core.study.spec import Recipe

SHARED_MEMORY = MEMORY / 4  # what the fits that run side by side may hold together
_FLOAT = 4.0  # bytes
_SECONDS_PER_FIT = 0.002
_SECONDS_PER_VALUE = 2e-8  # to normalise and scale it
_ADVICE = "Use logistic or xgboost, a smaller descriptor, or a view with a sample of the images."


class Cost(NamedTuple):
    """What one split takes."""

    seconds: float  # of one core
    memory: float  # bytes


def _memory(recipe: Recipe, width: int, counts: np.ndarray, fitted_counts: np.ndarray) -> float:
    """Estimate the features and the kernel matrix, or refuse a matrix past the limit."""
    kind = kind_of(recipe)
    features = _FLOAT * width * (2 * counts.sum() + 1.5 * fitted_counts.sum())
    if not kind.has_kernel_matrix:
        return features
    kernel_rows = int(np.sort(fitted_counts)[-2:].sum() if kind.one_vs_one else fitted_counts.sum())
    if kernel_rows > MAX_KERNEL_ROWS:
        raise UserError(
            f"{kind.title} would need a kernel matrix of {kernel_rows:,} rows, past the limit of "
            f"{MAX_KERNEL_ROWS:,}. {_ADVICE}"
        )
    if kind.one_vs_one:
        dots_within_classes = _FLOAT * np.square(counts.astype(float)).sum()
        return features + 10 * kernel_rows**2 + dots_within_classes
    return features + _FLOAT * kernel_rows**2


def _widths_fitted(recipe: Recipe, width: int) -> list[int]:
    """List the number of features in each fit of a classifier, those of the inner CV too."""
    learning = recipe.learning
    if not recipe.selection:
        widths = [width]
    elif learning.keep:
        widths = [learning.keep]
    else:
        widths = [width] + shortlist(width) * learning.inner_folds
    tuning_fits = learning.inner_folds * learning.trials
    return widths + [widths[0]] * tuning_fits


def fit_cost(recipe: Recipe, counts: np.ndarray) -> Cost:
    """Estimate one split from the training rows of each class, or refuse a cell that cannot run here."""
    kind = kind_of(recipe)
    if kind.network:
        deep.require()
    width = sum(span.width for span in layout_of(recipe))
    fitted_counts = np.full_like(counts, counts.max()) if recipe.learning.balance == "smote" else counts

    memory = _memory(recipe, width, counts, fitted_counts)
    if memory > 0.8 * MEMORY:
        raise UserError(
            f"This cell needs about {memory / 2**30:.0f} GB of memory, of {MEMORY / 2**30:.0f} GB in all. {_ADVICE}"
        )

    real_rows = int(counts.sum())
    fitted_rows = int(fitted_counts.sum())
    share = (real_rows / fitted_rows) ** 2 if kind.one_vs_one else 1  # an SVM multiplies only real rows' features
    seconds = real_rows * width * _SECONDS_PER_VALUE
    for fitted_width in _widths_fitted(recipe, width):
        seconds += _SECONDS_PER_FIT + kind.seconds(fitted_rows, round(fitted_width * share), len(counts))
    return Cost(seconds, float(memory))
