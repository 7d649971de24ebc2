"""Accuracy, calibration and unfamiliar images of HSV LBP models.

Usage: python benchmarks/predicting.py KAGGLE HAM10000 [FOLDER...]
"""

import secrets
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from common import parser_for, run_command
from support import study

from lesionlab.core.datasets.dataset import Dataset, build
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.decode import BadImage, decode, read
from lesionlab.core.learning.splits import holdout
from lesionlab.core.models import evidence, familiarity
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import models, training
from lesionlab.service.lab import Lab

SHAPE = (450, 600, 3)
SKIN_COLOR = (225, 170, 160)


def strangers(folders: list[Path]) -> dict[str, list[np.ndarray]]:
    """Gather pictures that show no lesion, by kind: noise, blank ones, and those of each folder."""
    rng = np.random.default_rng(0)
    pictures: dict[str, list[np.ndarray]] = {"noise": []}
    for spread in np.linspace(3, 120, 25):
        mean_color = rng.uniform(60, 200, size=3)
        noise = rng.normal(mean_color, spread, SHAPE)
        pictures["noise"].append(noise.clip(0, 255).astype(np.uint8))
    colors = [0, 255, SKIN_COLOR, *rng.integers(0, 256, size=(22, 3))]
    pictures["blank"] = [np.full(SHAPE, color, np.uint8) for color in colors]
    for folder in folders:
        for path in sorted(folder.rglob("*.*")):
            with suppress(BadImage):
                rgb = decode(read(path))
                pictures.setdefault(folder.name, []).append(rgb)
    return pictures


def appearances(pictures: list[np.ndarray]) -> np.ndarray:
    """Return the values by which a model judges whether each picture is familiar."""
    return np.array([familiarity.BLOCK.values(Picture(rgb)) for rgb in pictures])


def with_test_set(dataset: Dataset) -> Dataset:
    """Hold out a fifth of the lesions, unless the dataset has a split of its own."""
    if dataset.test_rows.any():
        return dataset
    _, test = holdout(dataset.y, dataset.images["group"].to_numpy(), fraction=0.2, seed=0)
    split = np.where(dataset.images.index.isin(test), "test", "train")
    return build(dataset.record, dataset.images.assign(split=split))


def measure_model(lab: Lab, dataset: Dataset, stranger_values: dict[str, np.ndarray]) -> None:
    """Train a model, print how it does on the test set and on the strangers, and delete it."""
    name = secrets.token_hex(4)
    recipes = study("hsv", "lbp").resolved(dataset.working_size).recipes()
    model = training.train(lab, Job(), dataset, recipes, name)
    test_paths = dataset.images["path"][dataset.test_rows]
    run = run_command(lab.home, "predict", name, *test_paths)
    models.delete(lab, model)

    unfamiliar_share = np.mean([answer["unfamiliar"] for answer in run.json])
    scores = evidence.scores(model)[model.manifest.test]
    print(
        f"{dataset.title}, {len(test_paths)} images in {run.seconds:.1f} s: accuracy {scores['accuracy']:.1%}, "
        f"balanced {scores['balanced_accuracy']:.1%}, calibration error {scores['calibration_error']:.3f}, "
        f"{unfamiliar_share:.1%} unfamiliar"
    )
    marked = {}
    for kind, values in stranger_values.items():
        is_unfamiliar = familiarity.strangeness(model.arrays, values) > 1
        marked[kind] = f"{is_unfamiliar.sum()} of {len(values)}"
    print("  marked unfamiliar:", marked)


def main(dataset_names: list[str], folders: list[Path]) -> None:
    """Measure a model of each dataset."""
    stranger_values = {kind: appearances(pictures) for kind, pictures in strangers(folders).items()}
    with closing(Lab()) as lab:
        for name in dataset_names:
            measure_model(lab, with_test_set(lab.datasets.get(name)), stranger_values)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("kaggle", help="the name of the Kaggle set, imported in $LESIONLAB_HOME")
    parser.add_argument("ham10000", help="likewise")
    parser.add_argument("folders", type=Path, nargs="*", help="of everyday photographs or screenshots")
    arguments = parser.parse_args()
    main([arguments.kaggle, arguments.ham10000], arguments.folders)
