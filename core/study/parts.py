"""From the names in a recipe to the things that do its work."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lesionlab.core.features.blocks import Block, blocks_for
from lesionlab.core.learning.classifiers import CLASSIFIERS, Kind
from lesionlab.core.learning.scaling import Span, normalise
from lesionlab.core.registry import why_not_current
from lesionlab.core.study.spec import Recipe

if TYPE_CHECKING:
    from lesionlab.core.learning.pipeline import Pipeline


def why_unavailable(recipe: Recipe) -> str:
    """Say why a stored recipe cannot be computed here and now, or nothing if it can."""
    if recipe.imported:
        return "These are another tool's predictions, so Lesion Lab has no recipe for them."
    return why_not_current(recipe.plugins)


def blocks_of(recipe: Recipe) -> list[Block]:
    """List a recipe's feature blocks, in the order of their columns."""
    return blocks_for(recipe.descriptor, recipe.color_space, recipe.preparation, recipe.plugins)


def kind_of(recipe: Recipe) -> Kind:
    """Return a recipe's classifier as the registry describes it."""
    return CLASSIFIERS.find(recipe.classifier, recipe.plugins)


def layout_of(recipe: Recipe) -> list[Span]:
    """Describe the run of columns that each block gives."""
    spans = []
    for block in blocks_of(recipe):
        descriptor = block.descriptor
        spans.append(Span(block.name, len(descriptor.features), descriptor.histogram, descriptor.fusion_weight))
    return spans


def feature_matrix(recipe: Recipe, blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Join the values of a recipe's blocks as (rows, features), with histograms normalised as it asks."""
    return normalise(blocks, layout_of(recipe), recipe.learning.scaling)


def pipeline_of(recipe: Recipe, classes: int) -> "Pipeline":
    """Return a recipe's pipeline, not yet fitted. Only this loads the learning libraries."""
    from lesionlab.core.learning.pipeline import Pipeline

    selects = recipe.selection is not None
    return Pipeline(recipe.learning, layout_of(recipe), kind_of(recipe), dict(recipe.params), classes, selects)
