"""From the exports in a source to tables about its images, and to masks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets.annotations import meanings
from lesionlab.core.datasets.annotations.class_names import label_files_around, may_name_classes
from lesionlab.core.datasets.annotations.documents import NoLabels, read_export
from lesionlab.core.datasets.annotations.drawing import Outline, draw_masks
from lesionlab.core.datasets.annotations.export import Entry, Export
from lesionlab.core.datasets.annotations.locating import Locator
from lesionlab.core.datasets.annotations.yolo import read_yolo
from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.listing.files import File, Listing, folder_meanings
from lesionlab.core.datasets.listing.folders import split_in
from lesionlab.core.datasets.naming.spelling import one_spelling, tidy
from lesionlab.core.datasets.unpacking.zips import Progress
from lesionlab.core.errors import UserError

_LABEL = "label"
_SPLIT = "split"


class AnnotationTable(NamedTuple):
    """What the exports of one format say of the images."""

    name: str
    format: str
    rows: pd.DataFrame  # text, indexed by the position of the image; an image with two classes has two rows
    without_image: int  # the number of entries whose image is not there
    given: bool = False  # the user named it as the source of labels


@dataclass
class Annotations:
    """All that the exports in a source hold. Images go by their position in the listing."""

    tables: list[AnnotationTable] = field(default_factory=list)
    masks: dict[int, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # the paths of the files that were read here, and are no tables
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Placed(NamedTuple):
    position: int
    entry: Entry


@dataclass
class _Batch:
    """The exports of one format, such as a COCO file for each split, with the images of their entries."""

    exports: list[Export] = field(default_factory=list)
    placed: list[_Placed] = field(default_factory=list)
    without_image: int = 0

    @property
    def name(self) -> str:
        first = self.exports[0].file.name
        return first if len(self.exports) == 1 else f"{first} and {len(self.exports) - 1:,} more"


def _no_progress(done: int, total: int) -> None:
    """Stand in for a caller that shows no progress."""


def _printable(text: str) -> str:
    """Tidy a text from JSON, where an escape can stand for half a character."""
    return tidy(text.encode(errors="replace").decode())


def _has_class_folders(listing: Listing) -> bool:
    folders = folder_meanings(listing.images)
    return len(set(folders.classes) - {""}) > 1 and not folders.are_doubtful


def _given_file(listing: Listing, given: str | None) -> File | None:
    if not given:
        return None
    for file in listing.tables + listing.settings:
        if file.path == given:
            return file
    return File(given, (), Path(given).name)


def _documents(listing: Listing, given: File | None, found: Annotations) -> Iterator[Export]:
    """Read the exports that are one file each. A damaged one ends the import only if nothing else gives classes."""
    if given:
        try:
            export = read_export(given)
        except NoLabels as error:
            raise UserError(f"{given.name} cannot be used: {error}.") from None
        if export:
            found.used.add(given.path)
            yield export._replace(is_given=True)
    for file in listing.tables:
        if file == given:
            continue
        try:
            export = read_export(file)
        except UserError as error:
            if not isinstance(error, NoLabels) and not given and not _has_class_folders(listing):
                raise
            found.used.add(file.path)
            found.skipped.append(Skipped(file.name, _printable(str(error))))
            continue
        if export:
            found.used.add(file.path)
            yield export


def _exports(listing: Listing, given: File | None, locator: Locator, found: Annotations) -> list[Export]:
    """Read the exports of all formats, the given one first."""
    exports = list(_documents(listing, given, found))
    class_list = given if given and may_name_classes(given.filename) else None
    is_elsewhere = class_list and class_list not in listing.tables + listing.settings
    around = label_files_around(Path(class_list.path)) if class_list and is_elsewhere else []
    yolo = read_yolo(listing, locator, class_list, around)
    found.used |= yolo.used
    found.notes += yolo.notes
    found.skipped += yolo.skipped
    for file in listing.settings:
        if file.path not in found.used:
            found.skipped.append(Skipped(file.name, "it does not name the classes of any YOLO labels here"))
    return sorted(exports + yolo.exports, key=lambda export: not export.is_given)


def _add_splits_from_names(exports: list[Export], images: list[File]) -> None:
    """Where train.json and test.json describe one folder of images, their names are the split."""
    splits = [split_in((*export.file.folders, export.file.filename)) for export in exports]
    if not all(splits) or len(set(splits)) < 2:
        return
    if len({split_in(place) for place in {image.folders for image in images}}) > 1:
        return
    for export, split in zip(exports, splits):
        for entry in export.entries:
            entry.cells.setdefault(_SPLIT, [split])


def _place(export: Export, locator: Locator, batch: _Batch, found: Annotations) -> None:
    """Add an export's entries to a batch, and list those that cannot be used."""
    references = {entry.reference for entry in export.entries}
    located = {reference: locator.locate(reference, export.file) for reference in references}
    if not any(each.positions or each.is_ambiguous for each in located.values()):
        example = locator.images[0].filename
        if export.is_given:
            raise UserError(f"{export.file.name} is a {export.format} export, but of no image here, such as {example}.")
        found.skipped.append(Skipped(export.file.name, f"it is a {export.format} export, but of no image here"))
        return
    batch.exports.append(export)
    for entry in export.entries:
        positions, is_ambiguous = located[entry.reference]
        problem = "several images have that name" if is_ambiguous else entry.problem
        if not positions and not is_ambiguous:
            batch.without_image += 1
        elif problem:
            what = f"The annotation of {entry.reference} in {export.file.name}"
            found.skipped.append(Skipped(_printable(what), _printable(problem)))
            entry = Entry(entry.reference)
        batch.placed += [_Placed(position, entry) for position in positions]


def _batches(exports: list[Export], locator: Locator, found: Annotations) -> list[_Batch]:
    by_kind = defaultdict(list)
    for export in exports:
        by_kind[export.format, export.is_given].append(export)
    batches = []
    for alike in by_kind.values():
        _add_splits_from_names(alike, list(locator.images))
        batch = _Batch()
        for export in alike:
            _place(export, locator, batch, found)
        if batch.exports:
            batches.append(batch)
    return batches


def _rows(entry: Entry, classes: set[str]) -> list[dict[str, str]]:
    """Write an entry as one row, or as several if it has several values for a column."""
    cells = {_printable(column): values for column, values in entry.cells.items()}
    if classes:
        own_classes = [region.name for region in entry.regions if region.name in classes]
        cells[_LABEL] = cells.get(_LABEL, []) + own_classes
    columns = [dict.fromkeys(map(_printable, values)) for values in cells.values()]
    return [dict(zip(cells, row)) for row in zip_longest(*columns, fillvalue="")] or [dict.fromkeys(cells, "")]


def _spell_alike(entries: list[Entry]) -> None:
    """Give `Melanoma` and `melanoma ` one spelling."""
    spelling = one_spelling(region.name for entry in entries for region in entry.regions)
    for entry in entries:
        entry.regions = [region._replace(name=spelling[region.name]) for region in entry.regions]


def _table(batch: _Batch, listing: Listing, notes: list[str]) -> AnnotationTable:
    entries = [entry for export in batch.exports for entry in export.entries]
    _spell_alike(entries)
    names = [{region.name for region in entry.regions if region.name} for entry in entries]
    classes = meanings.classes_among(names, _has_class_folders(listing))
    if others := sorted(set().union(*names) - classes):
        notes.append(_printable(f"In {batch.name}, these mark regions and are no classes: {', '.join(others)}."))
    positions = []
    rows = []
    for position, entry in batch.placed:
        for row in _rows(entry, classes):
            positions.append(position)
            rows.append(row)
    frame = pd.DataFrame(rows, index=pd.Index(positions, dtype=int), dtype=str).fillna("")
    first = batch.exports[0]
    return AnnotationTable(batch.name, first.format, frame, batch.without_image, first.is_given)


def _outlines(batches: list[_Batch]) -> dict[int, list[Outline]]:
    """Gather each image's outlines from the first batch that has any for it."""
    outlines: dict[int, list[Outline]] = {}
    for batch in batches:
        own = defaultdict(list)
        for position, entry in batch.placed:
            if shapes := meanings.lesion_shapes(entry.regions):
                own[position].append(Outline(shapes, entry.size))
        outlines = own | outlines
    return outlines


def read_annotations(
    listing: Listing, drawn_masks: Path | None, given: str | None = None, progress: Progress = _no_progress
) -> Annotations:
    """Read the COCO, YOLO and Label Studio exports in a listing, and the file `given` as labels if it is one.

    Outlines become mask files in the folder `drawn_masks`. Without one, there are no masks.
    """
    found = Annotations()
    locator = Locator(listing.images)
    exports = _exports(listing, _given_file(listing, given), locator, found)
    batches = _batches(exports, locator, found)
    found.tables = [_table(batch, listing, found.notes) for batch in batches]
    outlines = _outlines(batches)
    if outlines and drawn_masks:
        drawn = draw_masks(listing.images, outlines, drawn_masks, progress)
        found.masks = drawn.masks
        found.skipped += drawn.skipped
    return found
