"""A training set joined with an external test set."""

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
        train, test = (
            ", ".join(label if label == name else f"{label} → {name}" for label, name in side.items())
            for side in (self.train, self.test)
        )
        return f"Training classes: {train}. Classes of {self.dataset}: {test}."


def suggest_external(train: Dataset, test: Dataset) -> External:
    """Match classes by name or diagnosis. Where that pairs fewer than two, match benign against malignant."""
    by_name = {diagnosis_of(name) or words(name): name for name in train.classes}
    own = {name: by_name[diagnosis_of(name) or words(name)] for name in train.classes}
    matched = {name: by_name[key] for name in test.classes if (key := diagnosis_of(name) or words(name)) in by_name}
    if len(set(matched.values())) > 1:
        return External(test.record.name, own, matched)
    sides = [{name: side for name in data.classes if (side := malignancy_of(name))} for data in (train, test)]
    if all(len(set(side.values())) == 2 for side in sides):
        return External(test.record.name, *sides)
    return External(test.record.name, own, matched)


def joined(train: Dataset, test: Dataset, external: External) -> tuple[Dataset, int]:
    """Make one dataset whose own split trains on `train` and tests on `test`.

    Test images that are in `train`, or show one of its lesions, are left out. Their number comes second.
    """
    if len(set(external.test.values())) < 2 or not set(external.test.values()) <= set(external.train.values()):
        raise UserError(
            f"Two classes of {test.record.name} ({', '.join(test.classes)}) must map to classes of "
            f"{train.record.name} ({', '.join(train.classes)}). Give the mapping (--map THEIRS=OURS)."
        )
    sides = [
        data.images.assign(label=data.images["label"].map(names), split=split, group=data.images["group"] + offset)
        for data, names, split, offset in (
            (train, external.train, "train", 0),
            (test, external.test, "test", len(train.images)),
        )
    ]
    images = pd.concat(sides, ignore_index=True).dropna(subset="label").fillna("")
    images["copy"] = find_copies(images)
    testing, seen = images["split"] == "test", np.zeros(len(images), bool)
    ids = [images[name].where(images[name].str.fullmatch(_ARCHIVE_ID)) for name in ("lesion", "patient")]
    for column in (images["copy"], images["name"].str.extract(_ARCHIVE_IMAGE)[0].str.upper(), *ids):
        seen |= column.isin(column[~testing].dropna()).to_numpy()
    shared = testing & images["group"].isin(images["group"][seen & testing])
    if shared.sum() == testing.sum():
        raise UserError(
            f"Every image of {test.record.name} is also in {train.record.name}, so none is left to test on."
        )
    record = Record(f"{train.record.name} → {test.record.name}", positive=external.train.get(train.positive))
    return build(record, images[~shared]), int(shared.sum())
