"""The twins among a cell's best features, kept with the cell because the values that show them may not last."""

import msgspec
import numpy as np

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.importance import Twins, find_twins
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.fitting import skip_validation
from lesionlab.core.study.parts import blocks_of, feature_matrix
from lesionlab.core.study.spec import Recipe
from lesionlab.service.lab import Lab

_ROWS = 2000
_SPLITS = 30


def stored(lab: Lab, key: str) -> Twins | None:
    """Return a cell's twins, if they have been found."""
    found = lab.cells.report(f"twins {key}")
    return None if found is None else msgspec.convert(found, Twins)


def _find(recipe: Recipe, blocks: list[np.ndarray], y: np.ndarray, ranks: np.ndarray, parts: list[np.ndarray]) -> Twins:
    with skip_validation():
        return find_twins(feature_matrix(recipe, blocks), y, ranks, parts, weighted=recipe.learning.balance != "none")


def find(lab: Lab, job: Job, dataset: Dataset, key: str, recipe: Recipe) -> None:
    """Find and store a cell's twins, from a sample of its splits and of each one's untested rows."""
    predictions = lab.cells.predictions(key)
    untested = [
        np.setdiff1d(np.arange(len(dataset.y)), predictions.row[predictions.fold == fold])
        for fold in np.unique(predictions.fold)[:_SPLITS]
    ]
    parts = [rows[:_ROWS] for rows in untested]  # rows are in the order of their digests, which is random
    blocks = lab.runner.blocks(job, dataset, blocks_of(recipe))
    job.text = "Finding features that are twins"
    ranks = lab.cells.selection(key)["ranks"]
    lab.cells.save_report(
        f"twins {key}", lab.workers.submit(job, _find, recipe, blocks, dataset.y, ranks, parts).result()
    )
