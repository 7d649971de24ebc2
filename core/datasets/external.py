"""A training set joined with an external test set."""

from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import Dataset, Record, build
from lesionlab.core.datasets.duplicates import find_copies
from lesionlab.core.datasets.vocabulary import diagnosis_of, malignancy_of, one_spelling, spelled_as, words
from lesionlab.core.errors import UserError

_ARCHIVE_IMAGE = r"(?i)(ISIC_\d{7})"
_ARCHIVE_ID = r"(ham|il|ip|bcn|msk\d)_\d+"  # ids that mean the same in every dataset, unlike a lab's "17"


class External(msgspec.Struct, frozen=True):
    """A second dataset to test on, and the shared name of each class on either side. Unnamed classes are dropped."""

    dataset: str
    train: dict[str, str]
    test: dict[str, str]

    def respelled(self) -> "External":
        """Make shared names that differ only in case or spacing one name."""
        spelling = one_spelling(self.train.values())
        train = {label: spelling[name] for label, name in self.train.items()}
        test = {label: spelled_as(name, train.values()) for label, name in self.test.items()}
        return External(self.dataset, train, test)

    def in_words(self) -> str:
        """State the mapping of both sides."""
        train = _mapping_in_words(self.train)
        test = _mapping_in_words(self.test)
        return f"Training classes: {train}. Classes of {self.dataset}: {test}."


class Joined(NamedTuple):
    """Two datasets as one, and the number of test images that were left out because both had them."""

    dataset: Dataset
    shared: int


def _mapping_in_words(names: dict[str, str]) -> str:
    return ", ".join(label if label == name else f"{label} → {name}" for label, name in names.items())


def _meaning(label: str) -> str:
    return diagnosis_of(label) or words(label)


def _matched(labels: list[str], classes: list[str]) -> dict[str, str]:
    """Map each label to the class that means the same, if there is one."""
    by_meaning = {_meaning(name): name for name in classes}
    return {label: by_meaning[_meaning(label)] for label in labels if _meaning(label) in by_meaning}


def _malignancies(labels: list[str]) -> dict[str, str]:
    found = {label: malignancy_of(label) for label in labels}
    return {label: malignancy for label, malignancy in found.items() if malignancy}


def _has_two_classes(names: dict[str, str]) -> bool:
    return len(set(names.values())) >= 2


def suggest_external(train: Dataset, test: Dataset) -> External:
    """Match classes by name or diagnosis. Where that pairs fewer than two, match benign against malignant."""
    name = test.record.name
    by_diagnosis = External(name, _matched(train.classes, train.classes), _matched(test.classes, train.classes))
    if _has_two_classes(by_diagnosis.test):
        return by_diagnosis
    by_malignancy = External(name, _malignancies(train.classes), _malignancies(test.classes))
    if _has_two_classes(by_malignancy.train) and _has_two_classes(by_malignancy.test):
        return by_malignancy
    return by_diagnosis


def _side(dataset: Dataset, names: dict[str, str], split: str, first_group: int) -> pd.DataFrame:
    images = dataset.images
    return images.assign(label=images["label"].map(names), split=split, group=images["group"] + first_group)


def _known_to_training(images: pd.DataFrame) -> np.ndarray:
    """Mark the images that share a picture, an ISIC number, or a public lesion or patient id with a training image."""
    identifiers = [images["copy"], images["name"].str.extract(_ARCHIVE_IMAGE, expand=False).str.upper()]
    for column in ("lesion", "patient"):
        is_public = images[column].str.fullmatch(_ARCHIVE_ID)
        identifiers.append(images[column].where(is_public))
    is_training = images["split"] == "train"
    known = np.zeros(len(images), bool)
    for identifier in identifiers:
        known |= identifier.isin(identifier[is_training].dropna()).to_numpy()
    return known


def joined(train: Dataset, test: Dataset, external: External) -> Joined:
    """Make one dataset whose own split trains on `train` and tests on `test`.

    Test images that are in `train`, or show one of its lesions, are left out.
    """
    untrained_classes = set(external.test.values()) - set(external.train.values())
    if untrained_classes or not _has_two_classes(external.test):
        raise UserError(
            f"Two classes of {test.record.name} ({', '.join(test.classes)}) must map to classes of "
            f"{train.record.name} ({', '.join(train.classes)}). Give the mapping (--map THEIRS=OURS)."
        )
    training_side = _side(train, external.train, "train", first_group=0)
    test_side = _side(test, external.test, "test", first_group=len(train.images))
    images = pd.concat([training_side, test_side], ignore_index=True)
    images = images.dropna(subset="label")
    images = images.fillna("")  # the metadata columns that only one side has
    images["copy"] = find_copies(images)

    is_test = images["split"] == "test"
    shared_groups = images["group"][is_test & _known_to_training(images)]
    is_shared = is_test & images["group"].isin(shared_groups)
    if is_shared.sum() == is_test.sum():
        raise UserError(
            f"Every image of {test.record.name} is also in {train.record.name}, so none is left to test on."
        )
    record = Record(f"{train.record.name} → {test.record.name}", positive=external.train.get(train.positive))
    return Joined(build(record, images[~is_shared]), int(is_shared.sum()))
