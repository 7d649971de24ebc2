"""A study of a plugin descriptor and classifier through the Python API, against a plain script on the same folds.

Usage: python benchmarks/own_code.py DATASET_FOLDER...
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from common import parser_for
from sklearn.ensemble import ExtraTreesClassifier

import lesionlab

STUDY = lesionlab.Study(color_spaces="hsv", descriptors="tones", classifiers="extra-trees", size="native")


@lesionlab.descriptor("tones")
def tones(channel: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """How often each of 16 tones occurs."""
    return np.bincount(channel.ravel() >> 4, minlength=16)


lesionlab.classifier("extra-trees", ExtraTreesClassifier(n_estimators=200))


def plain_features(path: str) -> np.ndarray:
    """Describe one file without Lesion Lab."""
    hsv = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2HSV_FULL)
    return np.concatenate([tones(channel, None) for channel in cv2.split(hsv)])


def plain_study(images: pd.DataFrame, folds: pd.DataFrame) -> None:
    """Describe, fit and predict on all cores. It stores nothing, and computes no interval."""
    with ThreadPoolExecutor() as pool:
        x = pd.DataFrame(list(pool.map(plain_features, images["path"])), index=images["name"])
    for _, rows in folds.groupby("fold"):
        train = rows[rows["role"] == "train"]
        test = rows[rows["role"] == "test"]
        trees = ExtraTreesClassifier(n_estimators=200, n_jobs=-1).fit(x.loc[train["name"]], train["label"])
        trees.predict_proba(x.loc[test["name"]])


def seconds(work: Callable[[], object]) -> float:
    """Time one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(folder: Path) -> None:
    """Print the times for one dataset, from an empty cache."""
    with tempfile.TemporaryDirectory() as home, lesionlab.Lab(home, progress=False) as lab:
        dataset = lab.add_dataset(folder)
        plain = seconds(lambda: plain_study(dataset.images, lab.folds(STUDY, dataset)))
        first = seconds(lambda: lab.run(STUDY, dataset).table)
        again = seconds(lambda: lab.run(STUDY, dataset).table)
        training = seconds(lambda: lab.train(STUDY, dataset, "model").save(Path(home, "model")))
        loading = seconds(lambda: lesionlab.load_model(Path(home, "model")))
        print(f"{folder.name}, {len(dataset.images):,} images: plain {plain:.1f} s, run {first:.1f} s", end=", ")
        print(f"again {again:.2f} s, train {training:.1f} s, load the model {loading:.1f} s")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for dataset_folder in parser.parse_args().folders:
        compare(dataset_folder)
