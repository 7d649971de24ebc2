"""The task that turns a recipe and its out-of-fold scores into a model's arrays."""

import numpy as np

from lesionlab.core.learning import calibration
from lesionlab.core.learning.projection import principal_axes
from lesionlab.core.models import familiarity
from lesionlab.core.models.model import Arrays, fitted_steps
from lesionlab.core.study.fitting import Examples, fit_and_score, skip_validation
from lesionlab.core.study.plan import Split
from lesionlab.core.study.spec import Recipe

_MAP_WIDTH = 24  # too few numbers to rebuild an image from, and enough to find its neighbours


def _map_of(embedding: np.ndarray) -> Arrays:
    """Keep the training images as points on a few principal axes, among which `explain.nearest` searches."""
    centre = embedding.mean(axis=0)
    centred = embedding - centre
    axes = principal_axes(centred, _MAP_WIDTH)
    return {"map.centre": centre, "map.axes": axes, "map.points": centred @ axes}


def fit_model(recipe: Recipe, examples: Examples, appearance: np.ndarray, held_out: np.ndarray) -> Arrays:
    """Fit on all the given rows, and calibrate on `held_out`, their scores from cross-validation."""
    rows = np.arange(len(examples.y))
    pipeline, _ = fit_and_score(recipe, examples, Split(rows, tests={}))
    with skip_validation():
        calibrator = calibration.calibrator(held_out, examples.y)
        arrays = _map_of(pipeline.embedding(examples.x[rows]))
    for step_name, step in fitted_steps(pipeline, calibrator).items():
        arrays |= {f"{step_name}.{name}": array for name, array in step.to_arrays().items()}
    arrays["labels"] = examples.y
    arrays["held_out"] = calibration.probabilities(calibrator, held_out)  # thresholds are set on these, never scored
    return arrays | familiarity.fit(appearance, examples.groups)
