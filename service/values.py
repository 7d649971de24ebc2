"""Feature values of a dataset, for charts and maps."""

from functools import lru_cache

import numpy as np

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.features.extraction import Extraction, read_blocks
from lesionlab.core.keys import digest
from lesionlab.core.learning.projection import plane
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.cellkey import recipe_fields
from lesionlab.core.study.parts import blocks_of, feature_matrix
from lesionlab.core.study.spec import Recipe
from lesionlab.service.lab import Lab


def are_cached(lab: Lab, dataset: Dataset, recipe: Recipe) -> bool:
    """Tell whether `read` will answer."""
    extraction = Extraction(lab.features, dataset, blocks_of(recipe))
    return not extraction.wanted.any()


def extract(lab: Lab, job: Job, dataset: Dataset, recipe: Recipe) -> None:
    """Compute what the cache lacks of a recipe's features."""
    lab.runner.extract(job, dataset, blocks_of(recipe))


@lru_cache(2)
def read(lab: Lab, dataset: Dataset, recipe: Recipe) -> np.ndarray:
    """Return cached features, (images, features), with histograms normalised as the recipe does."""
    blocks = read_blocks(lab.features, dataset, blocks_of(recipe))
    return feature_matrix(recipe, blocks)


def map_key(dataset: Dataset, recipe: Recipe, method: str) -> str:
    """Return the key under which a map of the images is stored."""
    return digest("map", dataset.version, recipe_fields(recipe), method)


def stored_map(lab: Lab, key: str) -> np.ndarray | None:
    """Return a map's points, (images, 2), if it has been made."""
    points = lab.cells.report(key)
    if points is None:
        return None
    return np.array(points)


def make_map(lab: Lab, job: Job, key: str, features: np.ndarray, method: str) -> None:
    """Map rows of features to the plane, by "PCA" or "t-SNE", and store the points."""
    points = lab.workers.submit(job, plane, features, method).result()
    lab.cells.save_report(key, points.tolist())
