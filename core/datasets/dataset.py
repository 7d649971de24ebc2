"""A dataset: a table of images in digest order, and the record of where it came from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from lesionlab.core.datasets import patients
from lesionlab.core.datasets.vocabulary import positive_class
from lesionlab.core.keys import digest

META = "meta:"  # prefix of the columns that hold a user's metadata, as text
COLUMNS = (
    "digest", "name", "path", "bytes", "modified", "height", "width", "signature",
    "label", "lesion", "patient", "split", "mask", "mask_digest", "mask_bytes", "mask_modified", "mask_corrected",
    "copy", "group",
)  # fmt: skip


class Columns(msgspec.Struct, frozen=True):
    """Which column holds what. None infers it, and an empty text means that there is none."""

    id: str | None = None
    label: str | None = None
    group: str | None = None
    split: str | None = None


class Source(msgspec.Struct, frozen=True):
    path: str
    labels: str | None = None
    masks: str | None = None
    columns: Columns = Columns()

    def moved_to(self, path: str) -> "Source":
        """The same source in another place. A table or masks inside its folder have moved with it."""

        def moved(inner: str | None) -> str | None:
            if inner and Path(inner).is_relative_to(self.path):
                return str(path / Path(inner).relative_to(self.path))
            return inner

        return Source(path, moved(self.labels), moved(self.masks), self.columns)


class Skipped(msgspec.Struct, frozen=True):
    file: str
    reason: str


class Edit(msgspec.Struct, frozen=True):
    """A user's corrections to one file."""

    label: str | None = None
    mask: str | None = None
    excluded: bool = False
    digest: str = ""  # the file's content when it was last seen, by which a renamed file is found again


class View(msgspec.Struct, frozen=True):
    parent: str
    classes: dict[str, str]  # class -> its new name; the others are dropped
    per_class: int = 0  # images drawn from each class; 0 keeps all
    seed: int = 0
    drawn: list[str] = []  # the files that have been in the sample, the earliest first


class Record(msgspec.Struct, frozen=True):
    name: str
    source: Source | None = None
    view: View | None = None
    edits: dict[str, Edit] = {}  # by file name
    positive: str | None = None
    synthetic: bool = False
    credit: str = ""
    skipped: list[Skipped] = []
    notes: list[str] = []
    scanned: str = ""  # the version before edits
    id: str = ""  # tells it from an earlier or a later dataset of the same name
    columns: Columns | None = None  # those that the last scan used
    fingerprint: str = ""  # of the source at the last scan, with the time of its latest change
    latest_change: int = 0
    stale: bool = False  # a view that cannot follow its parent


@dataclass(frozen=True, eq=False)
class Dataset:
    """`images` has COLUMNS and metadata. Duplicates share a `copy`, and a `group` is never split."""

    record: Record
    images: pd.DataFrame
    version: str

    @property
    def title(self) -> str:
        return self.record.name + (" (synthetic)" if self.record.synthetic else "")

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(sorted(self.images["label"].value_counts().to_dict().items()))

    @property
    def classes(self) -> list[str]:
        return list(self.counts)

    @cached_property
    def y(self) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(self.images["label"])

    @property
    def positive(self) -> str:
        chosen = self.record.positive
        return chosen if chosen is not None and chosen in self.counts else positive_class(self.counts)

    @cached_property
    def metadata(self) -> pd.DataFrame:
        """The table's other columns, as text, with `age`, `sex` and `site` in their one form."""
        return patients.canonical(_metadata_as_given(self.images))

    @cached_property
    def patients(self) -> pd.DataFrame:
        """Those of `age`, `sex` and `site` that the dataset has."""
        return patients.facts(_metadata_as_given(self.images))

    @property
    def notes(self) -> list[str]:
        """What the import had to say, and what is missing of the patients' data."""
        counts = patients.missing(self.patients)
        if any(counts.values()):
            return [*self.record.notes, f"Of the images, {patients.in_words(counts)}."]
        return self.record.notes

    @cached_property
    def content(self) -> str:
        """A digest of what results depend on. Unlike `version`, it ignores where the files lie."""
        columns = self.images[["digest", "label", "split", "group", "mask_digest", "mask_corrected"]]
        return digest(columns.to_numpy(), self.patients.to_numpy(object))

    @cached_property
    def test_rows(self) -> np.ndarray:
        """Mark the test side of the dataset's own split. `val` trains, unless there is no `test`."""
        split = self.images["split"].to_numpy()
        test = split == ("test" if "test" in split else "val")
        return test & (not test.all())

    @cached_property
    def without_lesion_id(self) -> np.ndarray:
        return ((self.images["lesion"] == "") & (self.images["patient"] == "")).to_numpy()

    @property
    def longer_sides(self) -> np.ndarray:
        return self.images[["height", "width"]].to_numpy().max(1)

    @cached_property
    def working_size(self) -> int:
        return int(min(np.median(self.longer_sides), 512))

    def subset(self, rows: np.ndarray) -> "Dataset":
        """Some rows, without the dataset's own split."""
        return build(
            msgspec.structs.replace(self.record, positive=self.positive), self.images.iloc[rows].assign(split="")
        )

    def with_images(self, images: pd.DataFrame) -> "Dataset":
        """The same record with other rows, in the order given."""
        return Dataset(self.record, images.reset_index(drop=True), digest(self.version, images["digest"].to_numpy()))

    def with_positive(self, positive: str) -> "Dataset":
        """The same rows with another positive class."""
        if positive == self.positive:
            return self
        return Dataset(msgspec.structs.replace(self.record, positive=positive), self.images, self.version)

    def summary(self) -> dict[str, object]:
        return {
            "images": len(self.images),
            "classes": self.counts,
            "groups": self.images["group"].nunique(),
            "masks": int((self.images["mask"] != "").sum()),
            "splits": {split: count for split, count in self.images["split"].value_counts().to_dict().items() if split},
            "positive": self.positive,
            "missing": patients.missing(self.patients),
            "skipped": self.record.skipped,
            "notes": self.notes,
        }


def _metadata_as_given(images: pd.DataFrame) -> pd.DataFrame:
    return images[[name for name in images if name.startswith(META)]].rename(columns=lambda name: name[len(META) :])


def build(record: Record, images: pd.DataFrame) -> Dataset:
    """Order rows by digest and number groups by first row, so that no result depends on file names."""
    images = images.sort_values(["digest", "label", "split", "name"], ignore_index=True)
    images = images[[*COLUMNS, *(name for name in images if name.startswith(META))]]
    images = images.assign(copy=pd.factorize(images["copy"])[0], group=pd.factorize(images["group"])[0])
    content = [(name, images[name].to_numpy()) for name in images if name != "signature"]
    return Dataset(record, images, digest(content))
