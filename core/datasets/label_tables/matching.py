"""Finding the images that an id names, be it a file name, a path, a URL or a part of a longer name."""

import copy
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple, Self
from urllib.parse import unquote

from lesionlab.core.datasets.label_tables.name_parts import Matches, NameParts
from lesionlab.core.datasets.listing.files import File, key_of
from lesionlab.core.datasets.listing.folders import Folders, split_in
from lesionlab.core.datasets.naming.spelling import tidy
from lesionlab.core.datasets.naming.vocabulary import split_of

_WHOLE_NUMBER = re.compile(r"(?:# ?(?=\d))?0*(\d*)(?:[.,]0+)?")  # captures the 7 of 007, #7 and 7.0
_CONVERTED = re.compile(r"\.(nrrd|nii|nii\.gz|mha|mhd|dcm|npy|npz|pt)$")
_LOCAL_FILE = re.compile(r"[?&]d=([^&]+)")  # as in Label Studio's /data/local-files/?d=images/1.jpg
_UPLOAD_FOLDER = re.compile(r"^.*upload/\d+/")  # its number is a project's, and no folder of the user's
_UUID = r"[0-9a-f]{8}(-?[0-9a-f]{4}){6}[-_]"
_SHORT_HASH = r"(?!(19|20)\d\d[01]\d[0-3]\d-)[0-9a-f]{8}-"  # but not a date
_UPLOAD_PREFIX = re.compile(f"^({_UUID}|{_SHORT_HASH})")
_BETWEEN_NAMES = re.compile(r"[;,|]")  # in a cell that lists several files
_DROPPED_IN_UPLOADS = re.compile(r"[^-\w.]")


class _Upload(NamedTuple):
    """A name as an annotation tool stores an upload, and whether the tool's random prefix stood before it."""

    name: str
    had_prefix: bool


def _as_upload(key: str) -> _Upload:
    bare = _UPLOAD_PREFIX.sub("", key)
    return _Upload(_DROPPED_IN_UPLOADS.sub("", bare.replace(" ", "_")), had_prefix=bare != key)


def _path_in_url(url: str) -> str:
    local_file = _LOCAL_FILE.search(url)
    return unquote(local_file[1] if local_file else url.partition("?")[0])


def _is_number(text: str) -> bool:
    return not any(map(str.isalpha, text))


def _folded(folder: str) -> str:
    return tidy(folder).casefold()


def _fit(image: File, folders: list[str], filename: str) -> tuple[int, bool]:
    """Rank namesakes by the folders that agree, from the inside out, and then by the exact file name."""
    pairs = zip(reversed(image.folders), reversed(folders))
    agreeing = sum(_folded(own) == given for own, given in pairs)
    return agreeing, image.filename == filename


class Matcher:
    """Finds images, as their positions in the list that it was made of."""

    def __init__(self, images: Sequence[File]) -> None:
        self.images = images
        self._keys = [image.key for image in images]
        self._by_key: dict[str, set[int]] = defaultdict(set)
        self._by_place: dict[Folders, set[int]] = defaultdict(set)
        for position, image in enumerate(images):
            self._by_key[self._keys[position]].add(position)
            self._by_place[image.folders].add(position)
        self._by_folder: dict[str, set[int]] = defaultdict(set)
        for place, positions in self._by_place.items():
            for folder in place:
                self._by_folder[_folded(folder)] |= positions
        self._keys_by_number: dict[str, list[str]] = defaultdict(list)
        for key in filter(str.isdecimal, self._by_key):
            self._keys_by_number[key.lstrip("0")].append(key)
        self._home: set[int] = set()  # empty unless a table's own place tells namesakes apart
        self._nearby: dict[tuple[Folders, str], Self] = {}
        self.parts = NameParts(images)

    @property
    def has_numbered_files(self) -> bool:
        """Whether any file is called by a bare number."""
        return bool(self._keys_by_number)

    def is_dotted_name(self, text: str) -> bool:
        """Tell whether what looks like a fraction, such as 3.12, is the name of a file."""
        return "." in text and text in self._by_key

    @cached_property
    def _has_namesakes(self) -> bool:
        return len(self._by_key) < len(self.images)

    @cached_property
    def _keys_by_upload(self) -> dict[_Upload, list[str]]:
        keys = defaultdict(list)
        for key in self._by_key:
            keys[_as_upload(key)].append(key)
        return keys

    @cached_property
    def _has_uploads(self) -> bool:
        return any(map(_UPLOAD_PREFIX.match, self._by_key))

    def near(self, table: File) -> Self:
        """Match for one table. Where names recur, `train/labels.csv` and `train.csv` mean those in `train`."""
        if not self._has_namesakes:
            return self
        place = (table.folders, split_of(table.filename))
        if place not in self._nearby:
            self._nearby[place] = copy.copy(self)
            self._nearby[place]._home = self._home_of(*place)
        return self._nearby[place]

    def _home_of(self, folders: Folders, split: str) -> set[int]:
        """Find the images under a table's folder, or else of its split, if names of theirs also occur elsewhere."""
        places = [place for place in self._by_place if place[: len(folders)] == folders]
        if not places and folders:
            return self._home_of(folders[:-1], split or split_of(folders[-1]))
        of_split = [place for place in places if split and split_in(place) == split]
        home = set().union(*(self._by_place[place] for place in of_split or places))
        home_keys = {self._keys[position] for position in home}
        names_recur = any(not self._by_key[key] <= home for key in home_keys)
        return home if names_recur else set()

    def find(self, text: str, hints: Sequence[str] = ()) -> list[int]:
        """Return the images that a whole name fits best. Among namesakes, the `hints` may name the right folder."""
        found = self._find_path(text, hints)
        if not found and ("?" in text or "%" in text):
            found = self._find_path(_path_in_url(text), hints)
        if not found and "." in text and len(names := _BETWEEN_NAMES.split(text)) > 1:
            listed = [name.strip("[]'\" ") for name in names]
            found = sorted({image for name in listed if not _is_number(name) for image in self._find_path(name, hints)})
        return found

    def find_all(self, ids: Collection[str]) -> Matches:
        """Match distinct ids by whole names, and then the rest as parts of the names that are left."""
        matches = {text: found for text in ids if (found := self.find(text))}
        taken = {image for found in matches.values() for image in found}
        if len(taken) < len(self.images):
            rest = [text for text in ids if text not in matches]
            matches |= self.parts.find_names(rest, taken)
        return matches

    def _find_path(self, text: str, hints: Sequence[str]) -> list[int]:
        path = text.replace("\\", "/")
        if "upload/" in path:
            path = _UPLOAD_FOLDER.sub("", path)
        *folders, filename = path.split("/")
        key = key_of(filename)
        if key and key not in self._by_key:
            key = self._as_files_spell_it(key)
        positions = self._by_key.get(key, set())
        if not positions or not self._has_namesakes:
            return list(positions)
        return self._among_namesakes(positions, list(map(_folded, folders)), filename, hints)

    def _among_namesakes(
        self, positions: set[int], folders: list[str], filename: str, hints: Sequence[str]
    ) -> list[int]:
        known_folders = [self._by_folder[folder] for folder in reversed(folders) if folder in self._by_folder]
        if known_folders and positions.isdisjoint(known_folders[0]):
            return []  # `a/1.jpg` is gone, and `b/1.jpg` is another image
        for inside in known_folders:
            positions = positions & inside or positions
        if self._home:
            points_elsewhere = any(inside.isdisjoint(self._home) for inside in known_folders)
            if not points_elsewhere:
                positions = positions & self._home
        for hint in hints:
            positions = positions & self._by_folder.get(hint.casefold(), set()) or positions
        fits = {position: _fit(self.images[position], folders, filename) for position in positions}
        best_fit = max(fits.values(), default=None)
        return sorted(position for position, fit in fits.items() if fit == best_fit)

    def _as_files_spell_it(self, key: str) -> str:
        """Undo a conversion, an upload or a spreadsheet's turning 007 into 7.0, if only one name then fits."""
        key = _CONVERTED.sub("", key)
        if key in self._by_key:
            return key
        spellings = []
        if number := _WHOLE_NUMBER.fullmatch(key):
            spellings = self._keys_by_number.get(number[1], [])
        if not spellings and (self._has_uploads or _UPLOAD_PREFIX.match(key)):
            upload = _as_upload(key)
            spellings = self._keys_by_upload.get(_Upload(upload.name, not upload.had_prefix), [])
        return spellings[0] if len(spellings) == 1 else key
