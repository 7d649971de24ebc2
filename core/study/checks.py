"""What could make a dataset's scores misleading."""

from typing import NamedTuple

import numpy as np

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.metrics import balanced_accuracy
from lesionlab.core.learning.splits import kfold
from lesionlab.core.percent import percent
from lesionlab.core.study.plan import leaking_rows


class Finding(NamedTuple):
    title: str
    fine: bool
    text: str
    rows: np.ndarray


def _size_score(dataset: Dataset) -> float:
    """Cross-validated balanced accuracy of a guess from width and height alone."""
    sizes = dataset.images[["height", "width"]].to_numpy(float)
    folds = kfold(dataset.y, dataset.images["group"].to_numpy(), 5, 0)
    if not np.ptp(sizes, 0).any() or len(folds) < 2:
        return 1 / len(dataset.classes)
    from sklearn.tree import DecisionTreeClassifier

    x, predicted = np.c_[sizes, sizes[:, 0] / sizes[:, 1]], np.zeros_like(dataset.y)
    for train, test in folds:
        tree = DecisionTreeClassifier(max_leaf_nodes=12, class_weight="balanced", random_state=0)
        predicted[test] = tree.fit(x[train], dataset.y[train]).predict(x[test])
    return balanced_accuracy(dataset.y, predicted)


def check_dataset(dataset: Dataset) -> list[Finding]:
    images, findings = dataset.images, []

    def check(title: str, marked: np.ndarray, found: str, fine: str, order: str = "copy") -> None:
        rows = np.flatnonzero(marked)
        rows = rows[np.argsort(images[order].to_numpy()[rows], kind="stable")]
        findings.append(Finding(title, not len(rows), f"{len(rows):,} images {found}" if len(rows) else fine, rows))

    def varies(column: str, within: str) -> np.ndarray:
        return (images.groupby(within)[column].transform("nunique") > 1).to_numpy()

    together = "Copies share a group, so they never sit on both sides of a score."
    check("Exact duplicates", images["digest"].duplicated(keep=False), f"have an identical copy. {together}", "None.")
    check("Near duplicates", varies("digest", "copy"), f"have a resized or recompressed copy. {together}", "None.")
    conflicts = varies("label", "copy") | (varies("label", "lesion") & (images["lesion"] != ""))
    check(
        "Conflicting labels",
        conflicts,
        "have a copy, or another view of their lesion, under another label.",
        "None.",
        "group",
    )
    if dataset.test_rows.any():
        text = "of the training side share a lesion or a picture with the test side. Studies leave them out."
        check("The given split", leaking_rows(dataset), text, "No lesion lies on both sides.", "group")
    text = "have no lesion id. Two photos of one lesion could then land on both sides of a split and flatter the score."
    check("Lesion ids", dataset.without_lesion_id, text, "Every image has one.")

    counts, none = dataset.counts, np.array([], int)
    ratio, share = max(counts.values()) / min(counts.values()), max(counts.values()) / len(images)
    text = f"The largest class is {ratio:.1f} times the smallest. Always naming it gives {percent(share)} accuracy."
    findings.append(Finding("Class balance", ratio < 3 and len(counts) > 1, text, none))
    score, chance = _size_score(dataset), 1 / len(counts)
    margin = max(0.05, np.sqrt(sum(1 / count for count in counts.values())) / len(counts))
    text = f"Width and height alone give {percent(score)} balanced accuracy, where guessing gives {percent(chance)}."
    findings.append(Finding("Image size as a shortcut", score < chance + margin, text, none))
    return findings
