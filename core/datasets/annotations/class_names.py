"""The file in which a YOLO export names its classes, and the label files that lie around it."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from lesionlab.core.datasets.listing.file_kinds import extension_of, is_junk, is_usable
from lesionlab.core.datasets.listing.files import File
from lesionlab.core.datasets.reading.grids import read_text
from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_CLASS_FILE_BYTES

_YAML_EXTENSIONS = ("yaml", "yml")
_LIST_EXTENSIONS = ("names", "labels")  # Darknet's obj.names, and Roboflow's _darknet.labels
_LIST_NAMES = ("classes.txt", "_classes.txt", "predefined_classes.txt")
_LABEL_FILE_PATTERNS = ("*.txt", "labels/**/*.txt", "*/labels/**/*.txt", "obj_*_data/**/*.txt")


class ClassNames(NamedTuple):
    """The classes by their number, which is kept as text."""

    file: File
    names: dict[str, str]
    has_keypoints: bool = False  # then the numbers after a box are no polygon


def may_name_classes(filename: str) -> bool:
    """Tell whether a file is named like one that lists YOLO's classes."""
    return extension_of(filename) in _YAML_EXTENSIONS + _LIST_EXTENSIONS or filename.casefold() in _LIST_NAMES


def _numbered(names: Any) -> dict[str, str]:
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if isinstance(names, dict) and all(isinstance(name, str) for name in names.values()):
        return names
    return {}


def _from_yaml(file: File, content: str) -> ClassNames:
    import yaml

    try:
        settings = yaml.load(content, yaml.BaseLoader)  # builds only text, lists and dicts, so `no` stays a name
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{file.name} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        return ClassNames(file, {})
    return ClassNames(file, _numbered(settings.get("names")), has_keypoints="kpt_shape" in settings)


def read_class_names(file: File) -> ClassNames:
    """Read a file that `may_name_classes`. One that turns out to hold something else has no names."""
    path = Path(file.path)
    try:
        if not path.is_file() or path.stat().st_size > MAX_CLASS_FILE_BYTES:
            raise UserError(f"{file.name} is not a file of at most {MAX_CLASS_FILE_BYTES >> 10} kB.")
        if extension_of(file.filename) in _YAML_EXTENSIONS:
            return _from_yaml(file, read_text(path))
        lines = read_text(path).splitlines()
    except OSError as error:
        raise UserError(f"{file.name} cannot be read ({error.strerror}).") from None
    return ClassNames(file, _numbered([line.strip() for line in lines if line.strip()]))


def nearest(label_file: File, choices: list[ClassNames]) -> ClassNames | None:
    """Choose the list that shares the most folders with a label file. Lists that are as near must agree."""

    def nearness(choice: ClassNames) -> tuple[int, int]:
        shared_folders = os.path.commonprefix([choice.file.folders, label_file.folders])
        return len(shared_folders), -len(choice.file.folders)

    if not choices:
        return None
    best = max(choices, key=nearness)
    for other in choices:
        if nearness(other) == nearness(best) and other.names != best.names:
            raise UserError(
                f"{best.file.name} and {other.file.name} list different classes for the YOLO labels. "
                "Name the right one as the label table (--labels)."
            )
    return best


def label_files_around(path: Path) -> list[File]:
    """List the text files where YOLO keeps its labels, seen from the file that names the classes."""
    if not may_name_classes(path.name):
        return []
    real_folder = path.parent.resolve()
    found = {each for pattern in _LABEL_FILE_PATTERNS for each in path.parent.glob(pattern)}
    files = []
    for each in sorted(found - {path}):
        parts = each.relative_to(path.parent).parts
        is_inside = each.is_file() and each.resolve().is_relative_to(real_folder)
        if is_inside and is_usable(str(each)) and not any(map(is_junk, parts)):
            files.append(File(str(each), parts[:-1], each.name))
    return files
