"""What an import asks where a guess could be wrong in silence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from lesionlab.core.datasets.files import File

_SAMPLES = 4
_NAMED_VALUES = 6


class Sample(NamedTuple):
    """An image, and what an answer would make of it, such as its label."""

    path: str
    caption: str


class Candidate(NamedTuple):
    """One possible answer. `about` says what it would give, such as "3 classes: BCC, MEL, NV"."""

    value: str
    about: str
    samples: list[Sample]


class Question(NamedTuple):
    """A choice that only the user can make. Its `role` is the field of `Columns` that takes the answer."""

    role: Literal["id", "label", "group", "split"]
    text: str
    candidates: list[Candidate]

    @property
    def message(self) -> str:
        """The question with the option that answers it, for the command line and Python."""
        return f"{self.text} Choose one (--{self.role}-column)."


def samples(captions: pd.Series, images: Sequence[File]) -> list[Sample]:
    """Pick a few images, with different captions if there are. `captions` is indexed by an image's position."""
    filled = captions[captions != ""]
    turns = filled.groupby(filled.to_numpy()).cumcount().to_numpy()
    picked = filled.iloc[turns.argsort(kind="stable")[:_SAMPLES]]
    return [Sample(images[position].path, caption) for position, caption in zip(picked.index, picked)]


def label_candidate(column: str, labels: pd.Series, images: Sequence[File]) -> Candidate:
    """Show the classes that a column would give."""
    classes = list(labels[labels != ""].value_counts().index)
    named = ", ".join(classes[:_NAMED_VALUES])
    if len(classes) > _NAMED_VALUES:
        named += ", …"
    noun = "class" if len(classes) == 1 else "classes"
    return Candidate(column, f"{len(classes):,} {noun}: {named}", samples(labels, images))


NO_LABELS = Candidate("", "No labels: images to browse, label and predict on", [])
