"""Finding the image that an export means by a name, a path or an address."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from lesionlab.core.datasets.annotations.export import Export
from lesionlab.core.datasets.file_kinds import extension_of
from lesionlab.core.datasets.files import File, key_of
from lesionlab.core.datasets.folders import Folders, split_in
from lesionlab.core.datasets.vocabulary import tidy, words
from lesionlab.core.imaging.decode import EXTENSIONS

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio adds one on upload, and another on export
_LOST_ON_UPLOAD = re.compile(r"[^-\w.]")
_UPLOAD_FOLDER = re.compile(r"upload[/\\]\d+[/\\]")  # its number is the project's, and no folder of the user's
_LOCAL_FILE = re.compile(r"[?&]d=([^&]*)")  # as in /data/local-files/?d=photos/a.jpg
_ADDRESS = re.compile(r"https?://|/data/")

_MOST_NAMESAKES = 50  # among more, only folders in the reference can decide

_Tail = tuple[str, ...]  # the last folders of a path, and then the key of its file


class Located(NamedTuple):
    """The images of one entry: mostly one, several if they are copies, and none if it is not clear which."""

    positions: list[int]
    is_ambiguous: bool = False


class _Fit(NamedTuple):
    positions: list[int]
    by_folder: bool  # the reference's folders agree, and not just its name


def _folded(name: str) -> str:
    return tidy(name).casefold()


def _parts(reference: str) -> list[str]:
    if local_file := _LOCAL_FILE.search(reference):
        reference = unquote(local_file[1])
    elif _ADDRESS.match(reference):
        reference = unquote(reference.partition("?")[0])
    parts = re.split(r"[/\\]+", reference)
    return parts[-1:] if _UPLOAD_FOLDER.search(reference) else parts


def _without_prefixes(key: str) -> list[str]:
    """List what is left of a key after each of its upload prefixes."""
    remainders = []
    while _UPLOAD_PREFIX.match(key):
        key = _UPLOAD_PREFIX.sub("", key)
        remainders.append(key)
    return remainders


def _as_uploaded(key: str) -> str:
    return _LOST_ON_UPLOAD.sub("", key.replace(" ", "_"))


def _tails(folders: Sequence[str], key: str) -> list[_Tail]:
    """List the ends of a path, the longest first."""
    path = (*map(_folded, folders), key)
    return [path[start:] for start in range(len(path))]


class Locator:
    """Finds images by the end of their path. Namesakes are told apart by where the export lies."""

    def __init__(self, images: Sequence[File]) -> None:
        self.images = images

    @staticmethod
    def is_image_name(reference: str) -> bool:
        """Tell whether a text ends like the name of an image."""
        return extension_of(reference) in EXTENSIONS

    @cached_property
    def _by_tail(self) -> dict[_Tail, list[int]]:
        positions = defaultdict(list)
        for position, image in enumerate(self.images):
            for tail in _tails(image.folders, image.key):
                positions[tail].append(position)
        return dict(positions)

    @cached_property
    def _by_other_spelling(self) -> dict[str, list[int]]:
        """The images by their key as an upload spells it, and by their key without the prefix of an upload."""
        positions = defaultdict(list)
        for position, image in enumerate(self.images):
            for key in {_as_uploaded(image.key), *_without_prefixes(image.key)} - {""}:
                positions[key].append(position)
        return dict(positions)

    @cached_property
    def _folder_tails(self) -> set[_Tail]:
        return {tail[:-1] for tail in self._by_tail}

    def _by_path(self, folders: list[str], key: str, home: Folders) -> _Fit:
        """Look beside the export, and then in the folder that the reference names, as far as it exists here."""
        beside_export = _tails([*home, *folders], key)[0]
        if beside_export in self._by_tail:
            return _Fit(self._by_tail[beside_export], by_folder=len(beside_export) > 1)
        tail = next(tail for tail in _tails(folders, key) if tail[:-1] in self._folder_tails)
        return _Fit(self._by_tail.get(tail, []), by_folder=len(tail) > 1)

    def _by_name_as_uploaded(self, key: str) -> list[int]:
        if key in self._by_other_spelling:
            return self._by_other_spelling[key]
        for spelling in _without_prefixes(key):
            positions = self._by_other_spelling.get(spelling, [])
            # Names that differ only in their prefix, which may be a date, are of different images.
            if originals := [each for each in positions if not _UPLOAD_PREFIX.match(self.images[each].key)]:
                return originals
        return []

    def _fit(self, reference: str, home: Folders) -> _Fit:
        *folders, filename = _parts(reference)
        key = key_of(filename)
        for spelling in [key, *_without_prefixes(key)]:
            if (spelling,) in self._by_tail:
                return self._by_path(folders, spelling, home)
        return _Fit(self._by_name_as_uploaded(key), by_folder=False)

    def knows(self, reference: str) -> bool:
        """Tell whether any image has that name."""
        filename = _parts(reference)[-1]
        return bool(self._fit(filename, home=()).positions)

    def _are_copies(self, positions: list[int]) -> bool:
        """Tell whether namesakes are one picture: a tree that is there twice."""
        first, *others = (self.images[position].path for position in positions)
        try:
            return all(filecmp.cmp(first, other, shallow=False) for other in others)
        except OSError:
            return False

    def _settled(self, positions: list[int], reference: str, export: Export) -> Located:
        """Choose among namesakes by the whole path, a folder in the export's name (batch2.json) and the extension."""
        if len(positions) <= 1:
            return Located(positions)
        *folders, filename = _parts(reference)
        export_words = f" {words(export.file.filename)} "
        merits = {}
        for position in positions:
            image = self.images[position]
            named_folders = sum(f" {words(name)} " in export_words for name in image.folders)
            is_at_that_path = image.folders in (tuple(folders), (*export.file.folders, *folders))
            has_that_extension = extension_of(image.filename) == extension_of(filename)
            merits[position] = (is_at_that_path, named_folders, has_that_extension)
        best_merit = max(merits.values())
        best = [position for position in positions if merits[position] == best_merit]
        return Located(best) if self._are_copies(best) else Located([], is_ambiguous=True)

    def _nearest_places(self, export: Export, fits: list[_Fit]) -> set[Folders]:
        """Find the folders that an export is about: of those with its images, the nearest to it in its own split."""
        own_split = split_in((*export.file.folders, export.file.filename))
        distinct_lists = {id(fit.positions): fit.positions for fit in fits}.values()
        places = {self.images[position].folders for positions in distinct_lists for position in positions}
        nearness = {}
        for place in places:
            shared_folders = os.path.commonprefix([place, export.file.folders])
            nearness[place] = (bool(own_split) and split_in(place) == own_split, len(shared_folders))
        most = max(nearness.values(), default=None)
        return {place for place in places if nearness[place] == most}

    def locate(self, export: Export) -> list[Located]:
        """Find the images of each entry. The export of `train` never takes a namesake in `test` for a lost image."""
        fits = {entry.reference: self._fit(entry.reference, export.file.folders) for entry in export.entries}
        places = self._nearest_places(export, list(fits.values()))
        located = {}
        for reference, fit in fits.items():
            if len(fit.positions) > _MOST_NAMESAKES:
                located[reference] = Located([], is_ambiguous=True)
                continue
            near = [position for position in fit.positions if self.images[position].folders in places]
            if fit.by_folder and not near:
                near = fit.positions
            located[reference] = self._settled(near, reference, export)
        return [located[entry.reference] for entry in export.entries]
