"""The twins among a cell's best features, kept with the cell because the values that show them may not last."""

import msgspec
import numpy as np

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.importance import Twins, find_twins
from lesionlab.core.learning.metrics import Predictions
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.fitting import skip_validation
from lesionlab.core.study.parts import blocks_of, feature_matrix
from lesionlab.core.study.spec import Recipe
from lesionlab.service.lab import Lab

_MOST_SPLITS = 30
_MOST_ROWS = 2000  # of each split


def _report_key(cell_key: str) -> str:
    return f"twins {cell_key}"


def stored(lab: Lab, key: str) -> Twins | None:
    """Return a cell's twins, if they have been found."""
    report = lab.cells.report(_report_key(key))
    if report is None:
        return None
    return msgspec.convert(report, Twins)


def find(lab: Lab, job: Job, dataset: Dataset, key: str, recipe: Recipe) -> None:
    """Find and store a cell's twins, from a sample of its splits and of each one's untested rows."""
    samples = _untested_samples(lab.cells.predictions(key), len(dataset.y))
    blocks = lab.runner.blocks(job, dataset, blocks_of(recipe))
    job.text = "Finding features that are twins"
    ranks = lab.cells.selection(key)["ranks"]
    twins = lab.workers.submit(job, _find_in_worker, recipe, blocks, dataset.y, ranks, samples).result()
    lab.cells.save_report(_report_key(key), twins)


def _untested_samples(predictions: Predictions, image_count: int) -> list[np.ndarray]:
    samples = []
    for fold in np.unique(predictions.fold)[:_MOST_SPLITS]:
        tested = predictions.row[predictions.fold == fold]
        untested = np.setdiff1d(np.arange(image_count), tested)
        samples.append(untested[:_MOST_ROWS])  # rows are in the order of their digests, which is random
    return samples


def _find_in_worker(
    recipe: Recipe, blocks: list[np.ndarray], y: np.ndarray, ranks: np.ndarray, samples: list[np.ndarray]
) -> Twins:
    weighted = recipe.learning.balance != "none"
    with skip_validation():
        return find_twins(feature_matrix(recipe, blocks), y, ranks, samples, weighted=weighted)
