"""Finding ids inside longer names, as `P12` is in `P012_left_arm.jpg` and in `P12/overview.jpg`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lesionlab.core.datasets.listing.files import File, key_of

Matches = dict[str, list[int]]  # the positions of the images that each id names

RIVAL_SHARE = 0.8  # a second reading that matches this share of as many ids could be the right one too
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

    def _numbers(self, ids: Collection[str]) -> Iterator[_Occurrence]:
        for text in ids:
            parts = _parts_of_id(text)
            if parts and all(map(str.isdecimal, parts)):
                yield from self._occurrences(text, parts)

    def find_numbers_after(self, ids: Collection[str], nouns: Collection[str]) -> Matches:
        """Match the numbers that follow one of the nouns, as 7 follows `case` in `002_case_7.jpg`."""
        found = self._numbers(ids)
        return _as_matches([each for each in found if each.start and self._names[each.image][each.start - 1] in nouns])

    def find_numbers(self, ids: Collection[str]) -> list[Matches]:
        """Match numbers in one place of the names at a time. List the places that fit about as well as the best."""
        by_place = defaultdict(list)
        for occurrence in self._numbers(ids):
            numbers_before = sum(map(str.isdecimal, self._names[occurrence.image][: occurrence.start]))
            by_place[numbers_before].append(occurrence)
        last_first = [_as_matches(by_place[place]) for place in sorted(by_place, reverse=True)]
        best_first = sorted(last_first, key=len, reverse=True)
        return [matches for matches in best_first if len(matches) > RIVAL_SHARE * len(best_first[0])]
