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


def _cached(dataset: Dataset, recipe: Recipe) -> bool:
    """Tell whether the recipe's features are cached. If not, compute them behind a progress bar."""
    blocks = blocks_of(recipe)
    if not Extraction(lab().features, dataset, blocks).wanted.any():
        return True
    key = digest("features", dataset.images["path"].to_numpy(), dataset.version, [block.key for block in blocks])
    return jobs.supply(key, f"Describe {dataset.title}", lambda job: lab().runner.extract(job, dataset, blocks))


@lru_cache(2)
def _read(dataset: Dataset, recipe: Recipe) -> np.ndarray:
    return matrix(recipe, read_blocks(lab().features, dataset, blocks_of(recipe)))


def of(dataset: Dataset, recipe: Recipe) -> np.ndarray | None:
    """Return (images, features), with histograms normalised as the recipe does, or None while they are missing."""
    return _read(dataset, recipe) if _cached(dataset, recipe) else None
