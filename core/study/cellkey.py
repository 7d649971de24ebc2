"""The key under which a cell is cached."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.core.errors import UserError
from lesionlab.core.features.blocks import Block, masks_read
from lesionlab.core.keys import digest, keyed_fields
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.runtime import deep
from lesionlab.core.study.parts import blocks_of
from lesionlab.core.study.plan import Plan
from lesionlab.core.study.spec import Recipe

VERSION = 1  # raise it when learning changes any prediction by more than rounding

# Format 1 put these parameters into every key, also at their defaults. Never add to the list.
_FORMAT_1_PARAMETERS = {
    "svm-rbf": ("C", "gamma"),
    "svm-linear": ("C",),
    "svm-poly": ("C", "gamma", "degree"),
    "svm-sigmoid": ("C", "gamma"),
    "xgboost": ("n_estimators", "max_depth", "learning_rate", "max_bin"),
    "logistic": ("C",),
    "gaussian-nb": ("var_smoothing",),
    "kernel-ridge": ("alpha", "gamma"),
    "random-forest": ("n_estimators", "min_samples_leaf"),
    "knn": ("n_neighbors",),
    "cnn": ("epochs", "learning_rate"),
    "xception": ("epochs", "learning_rate", "weights"),
}


def recipe_fields(recipe: Recipe) -> dict[str, Any]:
    """Return what a recipe puts into a key: all but the later fields and parameters that are at their defaults."""
    fields = keyed_fields(recipe)
    built_in = CLASSIFIERS.built_in.get(recipe.classifier)
    if built_in:
        always = _FORMAT_1_PARAMETERS.get(recipe.classifier, ())
        fields["params"] = [
            (name, value)
            for name, value in recipe.params
            if name in always or value != built_in.parameters[name].default
        ]
    return fields


def _masks(block: Block, images: pd.DataFrame) -> np.ndarray | None:
    if block.segmented and (block.preparation.masks == "dataset" or images["mask_corrected"].any()):
        return masks_read(block, images).to_numpy()
    return None


def cell_key(recipe: Recipe, plan: Plan) -> str:
    """Digest everything that a cell's numbers depend on."""
    inputs: list[object] = []
    for block in blocks_of(recipe):
        if block.descriptor.look_up:
            inputs.append(block.descriptor.look_up(plan.dataset))
        inputs.append(block.key)
        inputs.append(_masks(block, plan.dataset.images))
    weights = dict(recipe.params).get("weights", "random")
    if recipe.classifier in CLASSIFIERS.built_in and weights != "random":
        inputs.append(deep.weights_digest(str(weights)))
    return digest(recipe_fields(recipe), plan.outline.key, inputs, VERSION)


def keyed(recipes: Iterable[Recipe], plan: Plan) -> dict[str, Recipe]:
    """Key each recipe. One that cannot run gets a key too, under which its failure is shown."""
    cells = {}
    for recipe in recipes:
        try:
            key = cell_key(recipe, plan)
        except UserError:
            key = digest(recipe_fields(recipe), plan.outline.key)
        cells[key] = recipe
    return cells
