"""Feature values for pages, from the cache or, when it has been dropped, from a job."""

import numpy as np

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.keys import digest
from lesionlab.core.study.parts import blocks_of
from lesionlab.core.study.spec import Recipe
from lesionlab.service import values
from lesionlab.ui import jobs
from lesionlab.ui.server import lab


def features_of(dataset: Dataset, recipe: Recipe) -> np.ndarray | None:
    """Return (images, features) as `values.read` does, or None while a progress bar shows their extraction."""
    if values.are_cached(lab(), dataset, recipe):
        return values.read(lab(), dataset, recipe)
    block_keys = [block.key for block in blocks_of(recipe)]
    paths = dataset.images["path"].to_numpy()  # so that a job which failed on a moved folder is not the last word
    key = digest("features", paths, dataset.version, block_keys)
    if not jobs.supply(key, f"Describe {dataset.title}", lambda job: values.extract(lab(), job, dataset, recipe)):
        return None
    return values.read(lab(), dataset, recipe)
