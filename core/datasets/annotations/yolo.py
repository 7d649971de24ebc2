"""YOLO's labels: a text file for each image, with a line for each box or polygon."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lesionlab.core.datasets.annotations.class_names import ClassNames, may_name_classes, nearest, read_class_names
from lesionlab.core.datasets.annotations.export import PREDICTIONS, BadExport, Entry, Export, Region
from lesionlab.core.datasets.annotations.locating import Locator
from lesionlab.core.datasets.annotations.shapes import Polygon
from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.listing.file_kinds import extension_of
from lesionlab.core.datasets.listing.files import File, Listing
from lesionlab.core.datasets.listing.folders import Folders
from lesionlab.core.datasets.naming.vocabulary import split_of
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.limits import MAX_LABEL_FILE_BYTES

FORMAT = "YOLO"

_LINE = re.compile(r"\s*\d+(\.0*)?([ \t]+-?[\d.][\d.e+-]*){4}")  # a class and at least a box
_CLASS_NUMBER = re.compile(r"0*(\d+?)(\.0*)?")
_BOX_WITH_CONFIDENCE = re.compile(r"\s*(\S+[ \t]+){5}0\.\d+[ \t]*$", re.MULTILINE)
_PREDICTIONS_FOLDER = re.compile(r"runs|predict(ions?)?\d*", re.IGNORECASE)
_BOX_LENGTHS = (4, 5)  # the fifth number is a track
_TILTED_BOX_LENGTH = 8
_TOLERANCE = 1e-3  # as a fraction of the image's side
_COMPANIONS = ("obj.data", "notes.json")  # of Darknet and of Label Studio; they repeat what the others say
_SPLIT_LISTS = ("train.txt", "val.txt", "valid.txt", "validation.txt", "test.txt")


class YoloExports(NamedTuple):
    """An export for each folder of label files, and the paths of all files that belong to them."""

    exports: list[Export]
    used: set[str]
    notes: list[str]
    skipped: list[Skipped]


class _LabelFile(NamedTuple):
    file: File
    text: str | None  # None if it cannot be read

    @property
    def is_yolo(self) -> bool:
        return bool(self.text and _LINE.match(self.text))

    @property
    def is_empty(self) -> bool:
        return self.text is not None and not self.text.strip()


def _read(file: File) -> _LabelFile:
    path = Path(file.path)
    try:
        is_usable = path.is_file() and path.stat().st_size <= MAX_LABEL_FILE_BYTES
        return _LabelFile(file, path.read_text("utf-8-sig") if is_usable else None)
    except (OSError, UnicodeDecodeError):
        return _LabelFile(file, None)


def _reference(file: File) -> str:
    """Name the image as YOLO finds it: at the label file's own path, with `images` for the last `labels`."""
    folders = list(file.folders)
    places = [place for place, name in enumerate(folders) if name.casefold() == "labels"]
    if places:
        folders[places[-1]] = "images"
    return "/".join([*folders, file.filename.rpartition(".")[0]])


def _region(line: str, classes: ClassNames | None) -> Region:
    first, *others = line.split()
    number = _CLASS_NUMBER.fullmatch(first)
    if not number or len(others) < min(_BOX_LENGTHS):
        raise BadExport("a line does not hold a class number and a box or a polygon")
    try:
        coordinates = [float(each) for each in others]
    except ValueError:
        raise BadExport("a line holds more than numbers") from None
    if classes and number[1] not in classes.names:
        raise BadExport(f"{classes.file.name} has no class number {number[1]}")
    name = classes.names[number[1]] if classes else number[1]
    is_box = len(coordinates) in _BOX_LENGTHS or (classes and classes.has_keypoints)
    return Region(name, None if is_box else Polygon(coordinates))


def _entry(label: _LabelFile, classes: ClassNames | None) -> Entry:
    entry = Entry(_reference(label.file))
    if label.text is None:
        entry.problem = f"its label file is not readable text of at most {MAX_LABEL_FILE_BYTES >> 20} MB"
        return entry
    try:
        entry.regions = [_region(line, classes) for line in label.text.splitlines() if line.strip()]
    except BadExport as error:
        entry.problem = str(error)
    return entry


def _are_tilted_boxes(polygons: list[list[float]]) -> bool:
    """Tell oriented boxes, which are stored like polygons: all are parallelograms, and some stand at an angle."""
    if not polygons or any(len(polygon) != _TILTED_BOX_LENGTH for polygon in polygons):
        return False
    corners = np.nan_to_num(np.reshape(polygons, (-1, 4, 2))).clip(-1, 2)
    sides = corners[:, 1] - corners[:, 0]
    opposite_sides = corners[:, 2] - corners[:, 3]
    diagonals = corners[:, 2] - corners[:, 0]
    is_tilted = (np.abs(np.hstack([sides, diagonals])) > _TOLERANCE).all(axis=1)
    return np.allclose(sides, opposite_sides, atol=_TOLERANCE) and bool(is_tilted.any())


def _forget_tilted_boxes(entries: list[Entry]) -> None:
    shapes = [region.shape for entry in entries for region in entry.regions]
    if _are_tilted_boxes([shape.coordinates for shape in shapes if isinstance(shape, Polygon)]):
        for entry in entries:
            entry.regions = [Region(region.name) for region in entry.regions]


def _label_folders(files: list[File], locator: Locator) -> dict[Folders, list[_LabelFile]]:
    """Find the folders whose text files are named after images and read as YOLO's, or are empty."""
    by_folder = defaultdict(list)
    for file in files:
        if extension_of(file.filename) == "txt" and not may_name_classes(file.filename):
            by_folder[file.folders].append(file)
    found = {}
    for folders, texts in by_folder.items():
        of_images = [_read(file) for file in texts if locator.knows(Path(file.filename).stem)]
        if any(label.is_yolo for label in of_images) or (of_images and all(label.is_empty for label in of_images)):
            others = [_read(file) for file in texts if not locator.knows(Path(file.filename).stem)]
            found[folders] = of_images + [label for label in others if label.is_yolo or label.is_empty]
    has_a_line = any(label.is_yolo for labels in found.values() for label in labels)
    return found if has_a_line else {}


def _are_predictions(place: Folders, labels: list[_LabelFile]) -> bool:
    """Tell a model's output by where Ultralytics writes it, or by the confidence after its boxes."""
    if any(map(_PREDICTIONS_FOLDER.fullmatch, place)):
        return True
    texts = [label.text for label in labels if label.text and label.is_yolo]
    return bool(texts) and all(map(_BOX_WITH_CONFIDENCE.match, texts))


def _class_lists(files: list[File]) -> list[ClassNames]:
    """Read the files that name classes. One that is damaged matters only if no other does."""
    lists = []
    errors = []
    for file in files:
        try:
            lists.append(read_class_names(file))
        except UserError as error:
            errors.append(error)
    lists = [each for each in lists if each.names]
    if errors and not lists:
        raise errors[0]
    return lists


def _split_list(file: File) -> Export | None:
    """Read a file such as train.txt, if it holds nothing but the paths of images."""
    if file.filename.casefold() not in _SPLIT_LISTS:
        return None
    lines = [line.strip() for line in (_read(file).text or "").splitlines() if line.strip()]
    if not all(extension_of(line) in EXTENSIONS for line in lines):
        return None
    split = split_of(file.filename)
    return Export(file, f"{FORMAT} list", [Entry(line, cells={"split": [split]}) for line in lines])


def _label_exports(folders: dict[Folders, list[_LabelFile]], class_lists: list[ClassNames]) -> list[Export]:
    exports = []
    for labels in folders.values():
        classes = nearest(labels[0].file, class_lists)
        exports.append(Export(_all_of(labels), FORMAT, [_entry(label, classes) for label in labels]))
    _forget_tilted_boxes([entry for export in exports for entry in export.entries])
    return exports


def _all_of(labels: list[_LabelFile]) -> File:
    """Name a folder's label files as one."""
    first = labels[0].file
    return File(str(Path(first.path).parent), first.folders, "*.txt")


def read_yolo(listing: Listing, locator: Locator, given: File | None, around_given: list[File]) -> YoloExports:
    """Read the label files among the images, or those around a `given` list of classes, which overrules others."""
    files = listing.tables + listing.settings
    among_images = _label_folders(files, locator)
    folders = _label_folders(around_given, locator) or among_images
    if not folders:
        return YoloExports([], set(), [], [])

    name_files = [file for file in files if may_name_classes(file.filename)]
    class_lists = _class_lists([given] if given else name_files)
    if given and not class_lists:
        raise UserError(f"{given.name} names no classes. A YOLO data.yaml lists them under `names`.")
    predicted = [place for place, labels in folders.items() if _are_predictions(place, labels)]
    skipped = [Skipped(_all_of(folders[place]).name, PREDICTIONS) for place in predicted]
    annotated = {place: labels for place, labels in folders.items() if place not in predicted}
    exports = [export._replace(is_given=bool(given)) for export in _label_exports(annotated, class_lists)]

    split_lists = [export for export in map(_split_list, files) if export]
    used = {label.file.path for labels in among_images.values() for label in labels}
    used |= {each.file.path for each in class_lists}
    used |= {each.file.path for each in split_lists}
    used |= {file.path for file in files if file.filename in _COMPANIONS}
    if sum(bool(export.entries) for export in split_lists) > 1:
        exports += split_lists
    notes = [] if class_lists else ["No data.yaml or classes.txt names the YOLO classes, so they keep their numbers."]
    return YoloExports(exports, used, notes, skipped)
