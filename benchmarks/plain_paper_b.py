"""The `paper-b` preset as a competent notebook would compute it, on every core: the baseline for its speed.

Usage: python benchmarks/plain_paper_b.py ISIC2019_FOLDER SPLITS
"""

import argparse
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

CLASSIFIERS = [
    *(SVC(kernel=kernel) for kernel in ("poly", "rbf", "linear", "sigmoid")),
    LogisticRegression(max_iter=300),
    GaussianNB(),
]
ALL_FEATURES = 93
FEATURE_COUNTS = (5, 10, 20, 40, ALL_FEATURES)
SIDE = 512
HAIR_CONTRAST = 18
DARK_LEVEL = 60


def load_and_clean(path: Path) -> np.ndarray:
    """Resize an image, paint over its hairs, and denoise and sharpen it."""
    rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    factor = SIDE / max(rgb.shape)
    rgb = cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    hair = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((13, 13))) > HAIR_CONTRAST
    rgb = cv2.inpaint(rgb, hair.astype(np.uint8), 3, cv2.INPAINT_TELEA)
    rgb = cv2.medianBlur(rgb, 3)
    blurred = cv2.GaussianBlur(rgb, (0, 0), sigmaX=1)
    return cv2.addWeighted(rgb, 1.5, blurred, -0.5, 0)


def segment(rgb: np.ndarray, gray: np.ndarray) -> np.ndarray:
    """Mark the largest part of the darker of two color clusters, leaving out dark corners."""
    dark_parts, _ = ndimage.label(gray < DARK_LEVEL)
    corner_parts = dark_parts[[0, 0, -1, -1], [0, -1, 0, -1]]
    visible = (dark_parts == 0) | ~np.isin(dark_parts, corner_parts)

    clusters = KMeans(2, n_init=1, random_state=0).fit(rgb[visible].astype(np.float32))
    darker_cluster = clusters.cluster_centers_.sum(axis=1).argmin()
    darker = np.zeros_like(visible)
    darker[visible] = clusters.labels_ == darker_cluster

    parts, _ = ndimage.label(darker)
    largest_part = np.bincount(parts.ravel())[1:].argmax() + 1
    return ndimage.binary_fill_holes(parts == largest_part)


def texture(gray: np.ndarray, mask: np.ndarray) -> list[float]:
    """Return the 72 GLCM properties. The background gets a level of its own, which is then dropped."""
    angles = np.radians([0, 45, 90, 135])
    values = []
    for levels in (8, 16, 32):
        coded = np.where(mask, gray // (256 // levels), levels).astype(np.uint8)
        pairs = graycomatrix(coded, [1], angles, levels + 1, symmetric=True)[:levels, :levels]
        for name in ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "ASM"):
            values.extend(graycoprops(pairs, name)[0])
    return values


def color(rgb: np.ndarray, mask: np.ndarray) -> list[float]:
    """Return the 18 moments, with hue turned so that it does not wrap at red."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)[mask]
    hsv[:, 0] += 128
    pixels = np.hstack([rgb[mask], hsv]).astype(float)
    centred = pixels - pixels.mean(axis=0)
    skews = np.cbrt((centred * centred * centred).mean(axis=0))
    return [*pixels.mean(axis=0), *pixels.std(axis=0), *skews]


def shape(mask: np.ndarray) -> list[float]:
    """Return the dispersity, the saturation and the roundness."""
    area = mask.sum()
    perimeter = (mask & ~ndimage.binary_erosion(mask)).sum()
    return [perimeter**2 / area, area / perimeter, 4 * np.pi * area / perimeter**2]


def describe(path: Path) -> list[float]:
    """Return an image's 93 features."""
    rgb = load_and_clean(path)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    mask = segment(rgb, gray)
    [box] = ndimage.find_objects(mask.astype(int))
    return texture(gray[box], mask[box]) + color(rgb[box], mask[box]) + shape(mask[box])


def accuracies(x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Rank once, and score each classifier with each number of features in its row of `counts`."""
    scaled = StandardScaler().fit(x[train]).transform(x)
    ranks = RFE(LinearSVC(), n_features_to_select=1).fit(scaled[train], y[train]).ranking_
    scores = np.empty(counts.shape)
    for (row, column), count in np.ndenumerate(counts):
        kept = ranks <= count
        fitted = clone(CLASSIFIERS[row]).fit(scaled[train][:, kept], y[train])
        scores[row, column] = fitted.score(scaled[test][:, kept], y[test])
    return scores


def one_split(x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Score each classifier with all features, and with as many as ten inner folds choose."""
    every_count = np.tile(FEATURE_COUNTS, (len(CLASSIFIERS), 1))
    inner_scores = [
        accuracies(x, y, train[inner_train], train[inner_test], every_count)
        for inner_train, inner_test in StratifiedKFold(10).split(train, y[train])
    ]
    best_counts = np.take(FEATURE_COUNTS, np.mean(inner_scores, axis=0).argmax(axis=1))
    counts = np.array([(ALL_FEATURES, best) for best in best_counts])
    return accuracies(x, y, train, test, counts)


def main(folder: Path, split_count: int) -> None:
    """Print each classifier's mean accuracy: a row without selection, and a row with it."""
    table = pd.read_csv(folder / "ISIC_2019_Training_GroundTruth.csv")
    paths = [folder / "ISIC_2019_Training_Input" / f"{name}.jpg" for name in table["image"]]
    x = np.array(Parallel(n_jobs=-1)(delayed(describe)(path) for path in paths))
    y = table["MEL"].to_numpy(int)
    splits = StratifiedShuffleSplit(split_count, test_size=0.2, random_state=0).split(x, y)
    scores = Parallel(n_jobs=-1)(delayed(one_split)(x, y, train, test) for train, test in splits)
    print(np.mean(scores, axis=0).T.round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("isic2019_folder", type=Path)
    parser.add_argument("splits", type=int)
    arguments = parser.parse_args()
    main(arguments.isic2019_folder, arguments.splits)
