"""What an import asks where a guess could be wrong in silence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from lesionlab.core.datasets.listing.files import File
from lesionlab.core.errors import UserError

SAMPLES = 4  # images beside each candidate
_NAMED_VALUES = 6
LONGEST_VALUE = 60


class Sample(NamedTuple):
    """An image, and what an answer would make of it, such as its label."""

    path: str
    caption: str


class Candidate(NamedTuple):
    """One possible answer. `about` says what it would give, such as "3 classes: BCC, MEL, NV"."""

    value: str  # an empty text stands for "none"
    about: str
    samples: list[Sample]


class Question(NamedTuple):
    """A choice that only the user can make. Its `role` is the field of `Columns` that takes the answer."""

    role: Literal["id", "label", "group", "split"]
    text: str
    candidates: list[Candidate]

    @property
    def message(self) -> str:
        """The question with its candidates and the option that answers it, for the command line and Python."""
        option = f"--{self.role}-column"
        lines = [f"  {each.value}: {each.about}" for each in self.candidates if each.value]
        start = f"{self.text} Choose one ({option}):" if lines else self.text
        if self.role == "label":
            return "\n".join([start, *lines, "Or import without labels (--no-labels)."])
        return "\n".join([start, *lines, f'Or use no such column ({option} "").'])


class Undecided(UserError):
    """Stops the reasoning at a question."""

    def __init__(self, question: Question) -> None:
        super().__init__(question.text)
        self.question = question


NO_LABELS = Candidate("", "No labels: images to browse, label and predict on", [])


def _samples(captions: pd.Series, images: Sequence[File]) -> list[Sample]:
    """Show the first few images. `captions` is indexed by an image's position."""
    first = captions.iloc[:SAMPLES]
    return [Sample(images[position].path, caption[:LONGEST_VALUE]) for position, caption in first.items()]


def _one_of_each_first(values: pd.Series) -> pd.Series:
    turns = values.groupby(values).cumcount()
    return values[turns.sort_values(kind="stable").index]


def _listed(values: list[str]) -> str:
    listed = ", ".join(value[:LONGEST_VALUE] for value in values[:_NAMED_VALUES])
    return f"{listed}, …" if len(values) > _NAMED_VALUES else listed


def label_candidate(column: str, labels: pd.Series, images: Sequence[File]) -> Candidate:
    """Show the classes that a column would give, with images of different ones."""
    labels = labels[labels != ""]
    classes = list(labels.value_counts().index)
    noun = "class" if len(classes) == 1 else "classes"
    about = f"{len(classes):,} {noun}: {_listed(classes)}"
    if len(labels) < len(images):
        about += f" (for {len(labels):,} of {len(images):,} images)"
    return Candidate(column, about, _samples(_one_of_each_first(labels), images))


def group_candidate(column: str, ids: pd.Series, images: Sequence[File]) -> Candidate:
    """Show the groups that a column would give, with images of the largest."""
    ids = ids[ids != ""]
    sizes = ids.value_counts()
    about = f"{len(sizes):,} groups of up to {max(sizes, default=0):,} images"
    return Candidate(column, about, _samples(ids[ids.isin(sizes.index[:1])], images))


def split_candidate(column: str, splits: pd.Series, images: Sequence[File]) -> Candidate:
    """Show the split that a column would give, with images of different parts."""
    splits = splits[splits != ""]
    about = _listed([f"{split} {count:,}" for split, count in splits.value_counts().items()])
    return Candidate(column, about, _samples(_one_of_each_first(splits), images))
