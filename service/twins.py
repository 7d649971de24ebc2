"""The twins among a cell's best features, kept with the cell because the values that show them may not last."""

import msgspec
import numpy as np

from core.datasets.dataset import Dataset
from core.learning.importance import Twins, find_twins
from core.study.blocks import blocks_of
from core.study.fitting import lean, matrix
from core.study.jobs import Job
from core.study.spec import Recipe
from service.lab import Lab

_ROWS = 2000
_SPLITS = 30


def stored(lab: Lab, key: str) -> Twins | None:
    """Return a cell's twins, if they have been found."""
    found = lab.cells.report(f"twins {key}")
    return None if found is None else msgspec.convert(found, Twins)


def _find(recipe: Recipe, blocks: list[np.ndarray], y: np.ndarray, ranks: np.ndarray, parts: list[np.ndarray]) -> Twins:
    with lean():
        return find_twins(matrix(recipe, blocks), y, ranks, parts, weighted=recipe.learning.balance != "none")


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
