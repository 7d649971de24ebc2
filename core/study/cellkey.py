"""The key under which a cell is cached."""

from collections.abc import Iterable

from core import deep
from core.descriptors import clinical
from core.errors import UserError
from core.keys import digest
from core.study.blocks import blocks_of
from core.study.plan import Plan
from core.study.spec import Recipe

VERSION = 1  # raise it when learning changes any prediction by more than rounding


def cell_key(recipe: Recipe, plan: Plan) -> str:
    """Digest everything that a cell's numbers depend on."""
    inputs: list[object] = []
    for block in blocks_of(recipe):
        if not block.descriptor.describe:
            inputs.append(clinical.encode(plan.dataset.metadata))
        inputs += [block.key, plan.dataset.images["mask_digest"].to_numpy() if block.reads_given_mask else None]
    if (weights := dict(recipe.params).get("weights", "random")) != "random":
        inputs.append(deep.weights_digest(str(weights)))
    return digest(recipe, plan.outline.key, inputs, VERSION)


def keyed(recipes: Iterable[Recipe], plan: Plan) -> dict[str, Recipe]:
    """Key each recipe. One that cannot run gets a key too, under which its failure is shown."""

    def key(recipe: Recipe) -> str:
        try:
            return cell_key(recipe, plan)
        except UserError:
            return digest(recipe, plan.outline.key)

    return {key(recipe): recipe for recipe in recipes}
