"""Feature values for pages, from the cache or, when it has been dropped, from a job."""

from functools import lru_cache

import numpy as np

from core.datasets.dataset import Dataset
from core.keys import digest
from core.study.blocks import blocks_of
from core.study.extraction import Extraction, read_blocks
from core.study.fitting import matrix
from core.study.spec import Recipe
from ui import jobs
from ui.server import lab


def ensure(dataset: Dataset, recipe: Recipe) -> None:
    """End the page with a progress bar until the recipe's features are cached."""
    blocks = blocks_of(recipe)
    if Extraction(lab().features, dataset, blocks).wanted.any():
        key = digest("features", dataset.version, [block.key for block in blocks])
        jobs.require(key, f"Describe {dataset.title}", lambda job: lab().runner.extract(job, dataset, blocks))


@lru_cache(2)
def of(dataset: Dataset, recipe: Recipe) -> np.ndarray:
    """Return (images, features), with histograms normalised as the recipe does."""
    ensure(dataset, recipe)
    return matrix(recipe, read_blocks(lab().features, dataset, blocks_of(recipe)))
