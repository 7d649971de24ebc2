"""Finding the one image that an entry of an export means."""

import filecmp
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PureWindowsPath
from typing import NamedTuple

from lesionlab.core.datasets.label_tables.matching import Matcher
from lesionlab.core.datasets.listing.files import File

_EXPORT_PREFIX = re.compile(r"(?<![^/\\])[0-9a-f]{8}__")  # Label Studio puts it before the images that it exports
_UPLOAD_FOLDER = re.compile(r"^.*upload[/\\]\d+[/\\]")  # its number is the project's, and no folder of the user's


class Located(NamedTuple):
    """The images of one entry: mostly one, several if they are copies, and none if it is not clear which."""

    positions: list[int]
    is_ambiguous: bool = False


class Locator:
    """Finds images as a table's ids do, but never gives an entry to two different ones."""

    def __init__(self, images: Sequence[File]) -> None:
        self.images = images

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.images)

    @cached_property
    def _matcher_without_prefixes(self) -> Matcher:
        return Matcher([image._replace(filename=_EXPORT_PREFIX.sub("", image.filename)) for image in self.images])

    @cached_property
    def _folder_names(self) -> set[str]:
        return {image.folders[-1] for image in self.images if image.folders}

    def _in_named_folder(self, positions: list[int], path: str) -> list[int]:
        """If `x` holds images but no `x/1.jpg`, that one is lost, and `y/1.jpg` is another."""
        folder = PureWindowsPath(path).parent.name
        if folder not in self._folder_names:
            return positions
        return [position for position in positions if folder in self.images[position].folders]

    def _find(self, reference: str, export: File) -> list[int]:
        path = _UPLOAD_FOLDER.sub("", reference)
        stem = export.filename.rpartition(".")[0]
        subset = [stem.partition("_")[2], stem]  # CVAT's instances_batch2.json is about images/batch2
        if found := self._matcher.near(export).find(path, subset):
            return self._in_named_folder(found, path)
        return self._matcher_without_prefixes.near(export).find(_EXPORT_PREFIX.sub("", path), subset)

    @cached_property
    def _one_of_each_name(self) -> "Locator":
        return Locator(list({image.key: image for image in self.images}.values()))

    def knows(self, filename: str) -> bool:
        """Tell whether any image has that name, in whatever folder."""
        return bool(self._one_of_each_name._find(filename, File("", (), "")))

    def _are_copies(self, positions: list[int]) -> bool:
        """Tell whether namesakes are one picture, as in a tree that is there twice."""
        first = self.images[positions[0]].path
        try:
            return all(filecmp.cmp(first, self.images[other].path, shallow=False) for other in positions[1:])
        except OSError:
            return False

    def locate(self, reference: str, export: File) -> Located:
        """Find the image that an export means by a name, a path or an address."""
        positions = self._find(reference, export)
        if not positions or self._are_copies(positions):
            return Located(positions)
        return Located([], is_ambiguous=True)
