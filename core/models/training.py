"""The task that turns a recipe and its out-of-fold scores into a model's arrays."""

from collections.abc import Sequence

import numpy as np

from core.learning import calibration
from core.learning.projection import principal_axes
from core.models import familiarity
from core.models.model import Arrays, parts_of
from core.study.fitting import lean, learner_for, matrix
from core.study.spec import Recipe

_MAP_WIDTH = 24  # too few numbers to rebuild an image from, and enough to find its neighbours


def fit_model(
    recipe: Recipe,
    blocks: Sequence[np.ndarray],
    appearance: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    held_out: np.ndarray,
) -> Arrays:
    """Fit on all the given rows, and calibrate on `held_out`, their scores from cross-validation."""
    from core.learning.pipeline import rankings

    x = matrix(recipe, blocks)
    with lean():
        ranks = rankings(x, y, groups, recipe.learning) if recipe.selection else None
        learner = learner_for(recipe, held_out.shape[1]).fit(x, y, groups, ranks)
        calibrator = calibration.calibrator(held_out, y)
        z = learner.embedding(x)
        centre = z.mean(0)
        axes = principal_axes(z - centre, _MAP_WIDTH)
    fitted = {
        f"{name}.{attribute}": np.asarray(value)
        for name, part in parts_of(learner, calibrator).items()
        for attribute, value in vars(part).items()
        if attribute.endswith("_")
    }
    return fitted | familiarity.fit(appearance, groups) | {
        "labels": y,
        "held_out": calibration.probabilities(calibrator, held_out),  # thresholds are set on these, and never scored
        "map.centre": centre,
        "map.axes": axes,
        "map.points": (z - centre) @ axes,
    }  # fmt: skip
