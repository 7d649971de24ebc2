"""Finding ids inside longer names, as `P12` is in `P012_left_arm.jpg` and in `P12/overview.jpg`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lesionlab.core.datasets.files import File, key_of

Matches = dict[str, list[int]]  # the positions of the images that each id names

_WORD = re.compile(r"[^\W_]+")
_NUMBERED_WORD = re.compile(r"([^\W\d]*)0*(\d+)([^\W\d]*)")  # such as img007 or 12b, but not a hash
_LONGEST_ID = 255  # no file name is longer
_BETWEEN_FOLDERS = "/"


class _Occurrence(NamedTuple):
    text: str
    image: int
    start: int  # among the parts of the image's name
    length: int


def parts_of(name: str) -> tuple[str, ...]:
    """Cut a name into words and numbers: `IMG007_a` gives img, 7 and a."""
    parts: list[str] = []
    for word in _WORD.findall(name.casefold()):
        numbered = _NUMBERED_WORD.fullmatch(word)
        parts += filter(None, numbered.groups()) if numbered else [word]
    return tuple(parts)


def _parts_of_id(text: str) -> tuple[str, ...]:
    return parts_of(key_of(text.replace("\\", "/").rpartition("/")[2])) if len(text) <= _LONGEST_ID else ()


def _is_distinctive(parts: tuple[str, ...]) -> bool:
    """Tell an id of letters and digits. A bare word or a bare number occurs in names by chance."""
    spelled = "".join(parts)
    return any(map(str.isalpha, spelled)) and any(map(str.isdigit, spelled))


def _as_matches(occurrences: list[_Occurrence]) -> Matches:
    """Give each image to the longest ids that it holds, so that `img_1_2` is not taken for `img_1`."""
    longest: dict[int, int] = defaultdict(int)
    for occurrence in occurrences:
        longest[occurrence.image] = max(longest[occurrence.image], occurrence.length)
    images = defaultdict(set)
    for occurrence in occurrences:
        if occurrence.length == longest[occurrence.image]:
            images[occurrence.text].add(occurrence.image)
    return {text: sorted(found) for text, found in images.items()}


class NameParts:
    """An index of the words and numbers in the names of images and of their folders. It is built on first use."""

    def __init__(self, images: Sequence[File]) -> None:
        self._images = images

    @cached_property
    def _names(self) -> list[tuple[str, ...]]:
        places = {image.folders for image in self._images}
        folder_parts = {
            place: tuple(part for folder in place for part in (*parts_of(key_of(folder)), _BETWEEN_FOLDERS))
            for place in places
        }
        return [folder_parts[image.folders] + parts_of(image.key) for image in self._images]

    @cached_property
    def _images_with(self) -> dict[str, list[int]]:
        images = defaultdict(list)
        for image, name in enumerate(self._names):
            for part in set(name):
                images[part].append(image)
        return images

    def _occurrences(self, text: str, parts: tuple[str, ...]) -> Iterator[_Occurrence]:
        with_rarest_part = min((self._images_with.get(part, []) for part in parts), key=len)
        for image in with_rarest_part:
            name = self._names[image]
            for start in range(len(name)):
                if name[start : start + len(parts)] == parts:
                    yield _Occurrence(text, image, start, len(parts))

    def find_names(self, ids: Collection[str], taken: Collection[int] = ()) -> Matches:
        """Match the ids that have letters and digits, to images that are not `taken`."""
        occurrences = []
        for text in ids:
            parts = _parts_of_id(text)
            if _is_distinctive(parts):
                occurrences += [each for each in self._occurrences(text, parts) if each.image not in taken]
        return _as_matches(occurrences)

    def find_numbers(self, ids: Collection[str]) -> Matches:
        """Match the ids that are numbers. Of the two in `lesion_7_2`, the one counts in whose place most ids occur."""
        by_place = defaultdict(list)
        for text in ids:
            parts = _parts_of_id(text)
            if parts and all(map(str.isdecimal, parts)):
                for occurrence in self._occurrences(text, parts):
                    numbers_before = sum(map(str.isdecimal, self._names[occurrence.image][: occurrence.start]))
                    by_place[numbers_before].append(occurrence)
        places = [_as_matches(by_place[place]) for place in sorted(by_place)]
        return max(places, key=len, default={})
