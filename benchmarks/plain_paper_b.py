"""The `paper-b` preset as a competent notebook would compute it, on every core: the baseline for its speed.

Usage: python benchmarks/plain_paper_b.py ISIC2019_FOLDER SPLITS
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

MODELS = [
    *(SVC(kernel=kernel) for kernel in ("poly", "rbf", "linear", "sigmoid")),
    LogisticRegression(max_iter=300),
    GaussianNB(),
]
COUNTS = (5, 10, 20, 40, 93)


def describe(path: Path) -> list[float]:
    rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    rgb = cv2.resize(rgb, None, fx=512 / max(rgb.shape), fy=512 / max(rgb.shape), interpolation=cv2.INTER_AREA)
    hair = cv2.morphologyEx(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.MORPH_BLACKHAT, np.ones((13, 13))) > 18
    rgb = cv2.medianBlur(cv2.inpaint(rgb, hair.astype(np.uint8), 3, cv2.INPAINT_TELEA), 3)
    rgb = cv2.addWeighted(rgb, 1.5, cv2.GaussianBlur(rgb, (0, 0), 1), -0.5, 0)

    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    dark = ndimage.label(gray < 60)[0]
    view = (dark == 0) | ~np.isin(dark, dark[[0, 0, -1, -1], [0, -1, 0, -1]])
    clusters, mask = KMeans(2, n_init=1, random_state=0).fit(rgb[view].astype(np.float32)), np.zeros_like(view)
    mask[view] = clusters.labels_ == clusters.cluster_centers_.sum(1).argmin()
    parts = ndimage.label(mask)[0]
    mask = ndimage.binary_fill_holes(parts == np.bincount(parts.ravel())[1:].argmax() + 1)
    window = ndimage.find_objects(mask.astype(int))[0]
    rgb, gray, mask = rgb[window], gray[window], mask[window]

    values = []
    for levels in (8, 16, 32):
        coded = np.where(mask, gray // (256 // levels), levels).astype(np.uint8)
        pairs = graycomatrix(coded, [1], np.radians([0, 45, 90, 135]), levels + 1, symmetric=True)[:levels, :levels]
        for name in ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "ASM"):
            values += list(graycoprops(pairs, name)[0])
    pixels = np.c_[rgb[mask], cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)[mask]].astype(float)
    pixels[:, 3] = (pixels[:, 3] + 128) % 256
    centred = pixels - pixels.mean(0)
    area, perimeter = mask.sum(), (mask & ~ndimage.binary_erosion(mask)).sum()
    values += [*pixels.mean(0), *pixels.std(0), *np.cbrt((centred * centred * centred).mean(0))]
    return [*values, perimeter**2 / area, area / perimeter, 4 * np.pi * area / perimeter**2]


def accuracies(x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Rank once, and score each model with each of its numbers of features."""
    z = StandardScaler().fit(x[train]).transform(x)
    ranks = RFE(LinearSVC(), n_features_to_select=1).fit(z[train], y[train]).ranking_
    return np.array(
        [
            [clone(model).fit(z[train][:, ranks <= n], y[train]).score(z[test][:, ranks <= n], y[test]) for n in own]
            for model, own in zip(MODELS, counts)
        ]
    )


def one_split(x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    folds = StratifiedKFold(10).split(train, y[train])
    inner = np.mean([accuracies(x, y, train[a], train[b], np.tile(COUNTS, (6, 1))) for a, b in folds], 0)
    return accuracies(x, y, train, test, np.c_[np.full(6, 93), np.take(COUNTS, inner.argmax(1))])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    table = pd.read_csv(folder / "ISIC_2019_Training_GroundTruth.csv")
    x = np.array(
        Parallel(-1)(delayed(describe)(folder / "ISIC_2019_Training_Input" / f"{name}.jpg") for name in table["image"])
    )
    y = table["MEL"].to_numpy(int)
    splits = StratifiedShuffleSplit(int(sys.argv[2]), test_size=0.2, random_state=0).split(x, y)
    print(np.mean(Parallel(-1)(delayed(one_split)(x, y, *split) for split in splits), 0).T.round(3))
