"""Looking at a folder without decoding it: the one table-and-files importer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets import columns, layouts
from lesionlab.core.datasets.columns import CLASS, FOLDER, FOLDER_SPLIT
from lesionlab.core.datasets.dataset import META, Columns, Skipped, Source
from lesionlab.core.datasets.files import Listing, folder_meanings, list_files, match_masks
from lesionlab.core.datasets.labels import Labels, one_row_each, read_label_tables, settle_labels, stack
from lesionlab.core.datasets.questions import NO_LABELS, Question, label_candidate
from lesionlab.core.datasets.vocabulary import NO_VALUE, one_spelling, split_of, tidy, words
from lesionlab.core.errors import UserError

_CREDIT_COLUMNS = ("attribution", "copyright license")
_LONGEST_CREDIT = 300


@dataclass
class Found:
    """What a folder holds. While `problem` is set, the user has a choice to make and `images` has no labels."""

    images: pd.DataFrame
    available: list[str]  # the columns to choose from
    id_choices: list[str]
    chosen: Columns
    problem: str = ""
    question: Question | None = None  # the choice behind `problem`, with its candidates
    image_types: dict[str, int] = field(default_factory=dict)  # images of each kind, where a source has several
    credit: str = ""
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Roles(NamedTuple):
    """The column that holds each thing, or an empty text."""

    label: str
    lesion: str
    patient: str
    split: str


class _Evidence:
    """All that the tables and the folders say of the images, which go by their position in the listing."""

    def __init__(self, listing: Listing, source: Source) -> None:
        self.tables, self.given, self.skipped, self.notes = read_label_tables(listing, source)
        self.stacked = stack(self.tables, self.given)  # any number of rows for an image
        self.metadata = one_row_each(self.stacked, len(listing.images))
        meanings = folder_meanings(listing.images)
        self.folder_classes = pd.Series(meanings.classes, dtype=str)
        self.folder_splits = pd.Series(meanings.splits, dtype=str)
        self.offered = self.metadata.assign(**{FOLDER: self.folder_classes, FOLDER_SPLIT: self.folder_splits})

    def _named(self, wanted: str, role: str) -> str:
        return columns.named(wanted, list(self.offered), role)

    def label_candidates(self, wanted: str | None) -> list[str]:
        """List what could be the label. If the user gave a table, only its columns can."""
        if wanted is not None:
            return [self._named(wanted, "label")]
        listed = self.metadata.loc[self.stacked.index.unique()]
        if not self.given:
            return columns.label_candidates(listed, self.folder_classes)
        given_columns = list(stack(self.tables[: self.given]))
        return columns.label_candidates(listed[given_columns], folders=pd.Series(dtype=str))

    def roles(self, label: str, wanted: Columns) -> _Roles:
        """Choose the other columns. A group column of the user's own choosing replaces both lesion and patient."""
        others = self.offered.drop(columns=label, errors="ignore")
        lesion = columns.first_named(others, layouts.LESION_NAMES)
        patient = columns.first_named(others, layouts.PATIENT_NAMES)
        if wanted.group is not None:
            group = self._named(wanted.group, "group")
            if group != (lesion or patient):
                lesion = group
                patient = ""
        return _Roles(label, lesion, patient, self._split_column(wanted.split))

    def _split_column(self, wanted: str | None) -> str:
        if wanted is not None:
            return self._named(wanted, "split")
        if in_table := columns.split_column(self.metadata):
            return in_table
        return FOLDER_SPLIT if self.folder_splits.nunique() > 1 else ""

    def labels(self, label: str) -> Labels:
        """Read each image's label from that column."""
        if not label:
            return Labels(pd.Series("", index=self.offered.index, dtype=str), problems={}, ambiguous=set())
        column = self.stacked[label] if label in self.stacked else self.offered[label]
        if label == FOLDER:
            labels = settle_labels(column, self.folder_classes, ambiguous=set())
            return labels._replace(problems=dict.fromkeys(labels.problems, "it lies in no class folder"))
        ambiguous = {image for table in self.tables for image in table.ambiguous}
        return settle_labels(column, self.folder_classes, ambiguous)

    def ids(self, column: str) -> pd.Series | str:
        """Read lesion or patient ids in one spelling. A placeholder such as NA is no id."""
        if not column:
            return ""
        ids = {}
        for value, spelled in one_spelling(self.offered[column]).items():
            ids[value] = "" if words(value) in NO_VALUE else spelled.casefold()
        return self.offered[column].map(ids)


def _splits(values: pd.Series, notes: list[str]) -> pd.Series | str:
    """Read a column as train, val and test. One that leaves nothing to test on gives no split."""
    meanings = {value: split_of(value) for value in values.unique()}
    for value, split in meanings.items():
        if value and not split:
            raise UserError(f"The split column {values.name} holds '{value}'. Use train, val or test.")
    splits = values.map(meanings)
    if splits.nunique() < 2 or set(splits) == {"train", ""}:
        return ""
    if unassigned := (splits == "").sum():
        notes.append(f"{unassigned:,} images belong to no split and count as training images.")
    return splits.replace("", "train")


def _credit(listing: Listing, metadata: pd.DataFrame) -> str:
    """Gather the licences and attributions in the tables, and the first line of each such file."""
    lines: list[str] = []
    for name, column in metadata.items():
        if words(name) in _CREDIT_COLUMNS:
            lines.extend(column.unique())
    for file in listing.credits:
        with Path(file.path).open(encoding="utf-8-sig", errors="replace") as text:
            first_line = tidy(text.readline(_LONGEST_CREDIT))
        lines.append(f"{file.filename}: {first_line}")
    return "; ".join(line for line in dict.fromkeys(lines) if line)


def _label_question(candidates: list[str], evidence: _Evidence, listing: Listing) -> Question:
    if candidates:
        text = f"Several columns could be the label: {', '.join(candidates)}."
    else:
        candidates = list(evidence.metadata)
        text = f"No column is clearly the label. The columns are: {', '.join(candidates)}."
    shown = [label_candidate(name, evidence.offered[name], listing.images) for name in candidates]
    return Question("label", text, [*shown, NO_LABELS])


def _complete(found: Found, listing: Listing, evidence: _Evidence, roles: _Roles) -> None:
    """Give the found images their labels, ids, splits, masks and metadata, and leave out those without a label."""
    labels = evidence.labels(roles.label)
    masks = match_masks(listing)
    images = found.images.assign(
        label=labels.values,
        lesion=evidence.ids(roles.lesion),
        patient=evidence.ids(roles.patient),
        split=_splits(evidence.offered[roles.split], found.notes) if roles.split else "",
        tie="",
        mask=masks,
        namesake=[file.key if image in labels.ambiguous else "" for image, file in enumerate(listing.images)],
    )
    metadata = evidence.metadata.drop(columns=CLASS, errors="ignore").add_prefix(META)
    found.images = images.join(metadata).drop(index=list(labels.problems))

    for image, problem in sorted(labels.problems.items()):
        found.skipped.append(Skipped(listing.images[image].name, problem))
    used_masks = set(masks)
    if unused := sum(mask.path not in used_masks for mask in listing.masks):
        found.notes.append(f"{unused:,} masks have no image, or repeat another mask.")


def scan(root: Path, source: Source, allowed: Sequence[Path] | None = None, drawn_masks: Path | None = None) -> Found:
    """Find the images under `root`, with their labels, groups, splits and masks.

    Outlines in an annotation tool's export are drawn as mask files in the folder `drawn_masks`, if one is given.
    """
    listing = list_files(root, Path(source.masks) if source.masks else None, allowed)
    if not listing.images:
        raise UserError(f"There are no images in {source.path}.")
    evidence = _Evidence(listing, source)
    candidates = evidence.label_candidates(source.columns.label)
    label = candidates[0] if len(candidates) == 1 else ""
    roles = evidence.roles(label, source.columns)
    id_column = evidence.tables[0].id_column if evidence.tables else ""

    names = [file.name for file in listing.images]
    paths = [file.path for file in listing.images]
    found = Found(
        images=pd.DataFrame({"name": names, "path": paths}),
        available=list(evidence.offered),
        id_choices=[name for table in evidence.tables for name in table.rows if name != CLASS],
        chosen=Columns(id=id_column, label=label, group=roles.lesion or roles.patient, split=roles.split),
        credit=_credit(listing, evidence.metadata),
        skipped=listing.skipped + evidence.skipped,
        notes=evidence.notes,
    )
    nothing_gives_a_class = not candidates and evidence.metadata.columns.empty
    if len(candidates) == 1 or nothing_gives_a_class:
        _complete(found, listing, evidence, roles)
    else:
        found.question = _label_question(candidates, evidence, listing)
        found.problem = found.question.message
    return found
