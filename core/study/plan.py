"""The rows and folds that all cells of a study share."""

from dataclasses import dataclass

import msgspec
import numpy as np

from core.datasets.audit import leaking_rows
from core.datasets.dataset import Dataset
from core.errors import UserError
from core.keys import digest
from core.learning.splits import Fold, holdout, kfold
from core.study.spec import Protocol

SMALL_CLASS = 6  # training images; SMOTE needs this many for its five neighbours


class Outline(msgspec.Struct, frozen=True):
    """What a reader of the results needs to know of a plan. Cells with one `key` can be ranked together."""

    key: str
    title: str
    classes: list[str]
    positive: str
    images: int
    tested: int
    groups: int
    shared_groups: int
    left_out: int
    baseline: float  # accuracy of always naming the training part's largest class
    chance: float  # balanced accuracy of any guess
    test_over_train: float
    notes: list[str]
    shared_images: int = 0  # left out of an external test because the training set has them


@dataclass(frozen=True, eq=False)
class Plan:
    dataset: Dataset
    folds: list[Fold]
    repeats: list[int]  # the repeat that each fold belongs to
    outline: Outline

    @property
    def groups(self) -> np.ndarray:
        return self.dataset.images["group"].to_numpy()


def _given(dataset: Dataset, notes: list[str]) -> list[Fold]:
    if not dataset.test_rows.any():
        raise UserError(f"{dataset.record.name} has no split of its own. Use k-fold or hold-out.")
    if left_out := int((leaking := leaking_rows(dataset)).sum()):
        notes.append(f"{left_out:,} training images share a lesion or a picture with the test set and are left out.")
    return [(np.flatnonzero(~dataset.test_rows & ~leaking), np.flatnonzero(dataset.test_rows))]


def make_plan(dataset: Dataset, protocol: Protocol, seed: int) -> Plan:
    y, groups, classes = dataset.y, dataset.images["group"].to_numpy(), dataset.classes
    if len(classes) < 2:
        raise UserError(f"Every image of {dataset.record.name} is '{classes[0]}'. A study needs at least two classes.")
    split = protocol.split if protocol.split != "auto" else "given" if dataset.test_rows.any() else "kfold"
    notes: list[str] = []
    if split == "given":
        title, partitions = "The dataset's own split", [_given(dataset, notes)]
    else:
        lesions = [len(np.unique(groups[y == label])) for label in range(len(classes))]
        rarest, fewest = classes[np.argmin(lesions)], min(lesions)
        if fewest < 2:
            raise UserError(
                f"The class '{rarest}' has only one lesion or picture, so it cannot be both learned and tested. "
                "Drop or merge it in a view."
            )
        seeds = [(seed, repeat) for repeat in range(protocol.repeats)]
        if split == "holdout":
            title = f"{protocol.test_fraction:.0%} hold-out by lesion"
            partitions = [[holdout(y, groups, protocol.test_fraction, each)] for each in seeds]
        else:
            if (count := min(protocol.folds, fewest)) < protocol.folds:
                notes.append(
                    f"The class '{rarest}' has {fewest} lesions, so there are {count} folds, not {protocol.folds}."
                )
            title, partitions = f"{count}-fold CV by lesion", [kfold(y, groups, count, each) for each in seeds]
        title += f", {protocol.repeats} times" if protocol.repeats > 1 else ""
    folds = [fold for partition in partitions for fold in partition]
    trained, tested = (
        np.array([np.bincount(y[fold[side]], minlength=len(classes)) for fold in folds]) for side in (0, 1)
    )
    if not trained.all():
        name = classes[trained.min(0).argmin()]
        raise UserError(
            f"The class '{name}' has no training image apart from the test side's lesions. Drop or merge it in a view."
        )
    notes += [f"The class '{name}' has no test image." for name, count in zip(classes, tested.sum(0)) if not count]
    if trained.min() < SMALL_CLASS:
        notes.append(f"The class '{classes[trained.min(0).argmin()]}' trains on as few as {trained.min()} images.")
    test_rows = np.unique(np.concatenate([test for _, test in folds]))
    repeats = [repeat for repeat, partition in enumerate(partitions) for _ in partition]
    outline = Outline(
        key=digest(dataset.images["digest"].to_numpy(), y, groups, classes, dataset.positive, folds, repeats),
        title=title,
        classes=classes,
        positive=dataset.positive,
        images=len(y),
        tested=len(test_rows),
        groups=len(np.unique(groups[test_rows])),
        shared_groups=max(len(np.intersect1d(groups[train], groups[test])) for train, test in folds),
        left_out=len(y) - sum(map(len, folds[0])),
        baseline=float(tested[np.arange(len(folds)), trained.argmax(1)].sum() / tested.sum()),
        chance=1 / int(np.count_nonzero(tested.sum(0))),
        test_over_train=float(tested.sum() / trained.sum()),
        notes=notes,
    )
    return Plan(dataset, folds, repeats, outline)
