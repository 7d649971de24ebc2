"""The key under which a cell is cached."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from core import deep
from core.descriptors import clinical
from core.errors import UserError
from core.keys import digest
from core.study.blocks import Block, blocks_of, masks_read
from core.study.fields import keyed_fields
from core.study.plan import Plan
from core.study.spec import Recipe

VERSION = 1  # raise it when learning changes any prediction by more than rounding


def _masks(block: Block, images: pd.DataFrame) -> np.ndarray | None:
    if block.segmented and (block.preparation.masks == "dataset" or images["mask_corrected"].any()):
        return masks_read(block, images).to_numpy()
    return None


def cell_key(recipe: Recipe, plan: Plan) -> str:
    """Digest everything that a cell's numbers depend on."""
    inputs: list[object] = []
    for block in blocks_of(recipe):
        if not block.descriptor.describe:
            inputs.append(clinical.encode(plan.dataset.patients))
        inputs += [block.key, _masks(block, plan.dataset.images)]
    if (weights := dict(recipe.params).get("weights", "random")) != "random":
        inputs.append(deep.weights_digest(str(weights)))
    return digest(keyed_fields(recipe), plan.outline.key, inputs, VERSION)


def keyed(recipes: Iterable[Recipe], plan: Plan) -> dict[str, Recipe]:
    """Key each recipe. One that cannot run gets a key too, under which its failure is shown."""

    def key(recipe: Recipe) -> str:
        try:
            return cell_key(recipe, plan)
        except UserError:
            return digest(keyed_fields(recipe), plan.outline.key)

    return {key(recipe): recipe for recipe in recipes}
