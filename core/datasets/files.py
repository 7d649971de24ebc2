"""Walking a folder: which files are images, masks and tables, and which mask belongs to which image."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.file_kinds import Kind, is_junk, is_usable, kind_of
from lesionlab.core.datasets.folders import Folders, classes_of, split_in
from lesionlab.core.datasets.vocabulary import tidy, words
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.limits import MAX_FILES

_ANNOTATIONS = re.compile(r"_superpixels$|_attribute_|_roi(/|$)")  # of ISIC and PH2: neither photos nor lesion masks
_MASK_SUFFIX = re.compile(r"[ _.-](segmentation|mask|seg|lesion|gt)$")
_MASK_WORDS = {"mask", "masks", "segmentation", "segmentations"}
_NAMED_IN_A_NOTE = 5
_WHY_SKIPPED = {
    Kind.ARCHIVE: "it is an archive inside the source; unpack it there, or import it by itself",
    Kind.OTHER: "it is not a supported type of image or table",
}


class File(NamedTuple):
    """A file's full path, and its place inside the folder that was walked."""

    path: str
    folders: Folders
    filename: str

    @property
    def name(self) -> str:
        """The path inside that folder, with forward slashes on every system."""
        return "/".join((*self.folders, self.filename))

    @property
    def key(self) -> str:
        """What the file's name shares with its id in a table."""
        return key_of(self.filename)


@dataclass
class Listing:
    """The files of a source, by kind."""

    images: list[File] = field(default_factory=list)
    masks: list[File] = field(default_factory=list)
    tables: list[File] = field(default_factory=list)
    credits: list[File] = field(default_factory=list)
    settings: list[File] = field(default_factory=list)  # such as a YOLO export's data.yaml
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # count the files that hold nothing to import


class FolderMeanings(NamedTuple):
    """A class and a split for each image. Either may be empty."""

    classes: list[str]
    splits: list[str]


class Walked(NamedTuple):
    """The files under a folder, and the folders inside it that could not be opened."""

    files: list[File]
    closed: list[Skipped]


class _Unvisited(NamedTuple):
    path: str
    folders: Folders
    ancestors: frozenset[Path]  # with their links followed


def key_of(name: str) -> str:
    """Reduce a file name or an id to what both share: `A_downsampled.JPG` and `a` both give `a`."""
    key = tidy(name).casefold()
    stem, dot, extension = key.rpartition(".")
    if dot and extension in EXTENSIONS:
        key = stem
    return key.removesuffix("_downsampled")


def mask_key(mask: File) -> str:
    """Return the key of the image that a mask is named after: `a` for `a_segmentation.png`."""
    return key_of(_MASK_SUFFIX.sub("", mask.key))


def confine(path: str | Path, allowed: Sequence[Path] | None) -> None:
    """Refuse a path that, with its links followed, lies outside the allowed folders. None allows all."""
    if allowed is None:
        return
    real_path = Path(path).resolve()
    if not any(real_path.is_relative_to(folder) for folder in allowed):
        raise UserError(f"{path} is outside the folders that this server's host has allowed.")


def _shown(name: str) -> str:
    return name if is_usable(name) else ascii(name)


def walk(root: Path, allowed: Sequence[Path] | None = None) -> Walked:
    """List every file under `root` that is not junk, the shallowest first. Links are followed where allowed."""
    found: list[File] = []
    closed = []
    unvisited = [_Unvisited(str(root), (), frozenset())]
    while unvisited:
        path, folders, ancestors = unvisited.pop()
        real_path = Path(path).resolve()
        if real_path in ancestors:  # a link back up the tree
            continue
        try:
            entries = os.scandir(path)
        except OSError as error:
            if not folders:
                raise UserError(f"The folder {root} cannot be opened ({error.strerror}).") from None
            closed.append(Skipped(_shown("/".join(folders)), f"the folder cannot be opened ({error.strerror})"))
            continue
        with entries:
            for entry in entries:
                if is_junk(entry.name):
                    continue
                if entry.is_symlink():
                    confine(entry.path, allowed)
                if _is_folder(entry):
                    unvisited.append(_Unvisited(entry.path, (*folders, entry.name), ancestors | {real_path}))
                elif len(found) < MAX_FILES:
                    found.append(File(entry.path, folders, entry.name))
                else:
                    raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} files. Import a part of it.")
    found.sort(key=lambda file: (len(file.folders), file.folders, file.filename))
    return Walked(found, closed)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself, or into a closed folder; it is listed as a file that cannot be used
        return False


def _left_out(files: list[File], what: str) -> list[str]:
    """Write the note, if any is needed, that counts some files and names the first few."""
    if not files:
        return []
    names = ", ".join(file.name for file in files[:_NAMED_IN_A_NOTE])
    if len(files) > _NAMED_IN_A_NOTE:
        names += f" and {len(files) - _NAMED_IN_A_NOTE:,} more"
    return [f"Left out as {what}: {names}."]


def _sorted_by_kind(walked: Walked) -> Listing:
    """Give every file its place in a listing. The masks are still among the images."""
    skipped = list(walked.closed)
    by_kind = defaultdict(list)
    for file in walked.files:
        if not is_usable(file.path):
            skipped.append(Skipped(_shown(file.name), "its name holds unprintable characters; rename it"))
            continue
        try:
            by_kind[kind_of(file.path, file.filename)].append(file)
        except OSError as error:
            skipped.append(Skipped(file.name, f"the file cannot be read ({error.strerror})"))
    for kind, reason in _WHY_SKIPPED.items():
        skipped += [Skipped(file.name, reason) for file in by_kind[kind]]

    pictures = []
    regions = []
    for file in by_kind[Kind.PICTURE]:
        if _ANNOTATIONS.search(key_of(file.name)):
            regions.append(file)
        else:
            pictures.append(file)
    return Listing(
        images=pictures,
        tables=by_kind[Kind.TABLE],
        credits=by_kind[Kind.CREDIT],
        settings=by_kind[Kind.SETTINGS],
        skipped=skipped,
        notes=_left_out(by_kind[Kind.DOCUMENT], "documents") + _left_out(regions, "maps of regions inside a lesion"),
    )


def _is_mask_folder(folders: Folders) -> bool:
    return not _MASK_WORDS.isdisjoint(words(" ".join(folders)).split())


def _is_named_as_mask(file: File, all_keys: set[str]) -> bool:
    """`a_mask` is always a mask. `a_lesion` could be a photo, and is a mask only if there is an `a`."""
    suffix = _MASK_SUFFIX.search(file.key)
    if not suffix:
        return False
    return suffix[1] in _MASK_WORDS or mask_key(file) in all_keys


def _images_and_masks(pictures: list[File], given_masks: Path | None) -> tuple[list[File], list[File]]:
    all_keys = {file.key for file in pictures}
    all_folders = {file.folders for file in pictures}
    mask_folders = set(filter(_is_mask_folder, all_folders))
    images = []
    masks = []
    for file in pictures:
        is_given = given_masks is not None and file.path.startswith(f"{given_masks}{os.sep}")
        if is_given or file.folders in mask_folders or _is_named_as_mask(file, all_keys):
            masks.append(file)
        else:
            images.append(file)
    if not images:  # the folders' names misled, as `images_and_masks` does
        images = [file for file in pictures if not _MASK_SUFFIX.search(file.key)]
        masks = [file for file in pictures if _MASK_SUFFIX.search(file.key)]
    return images, masks


def list_files(root: Path, masks: Path | None = None, allowed: Sequence[Path] | None = None) -> Listing:
    """Sort the files under `root` by kind. The pictures in a folder of `masks` replace the masks found there."""
    if masks == root:
        masks = None
    listing = _sorted_by_kind(walk(root, allowed))
    listing.images, listing.masks = _images_and_masks(listing.images, masks)
    if masks:
        listing.masks = _sorted_by_kind(walk(masks, allowed)).images
    return listing


def _closeness(image: File, mask: File) -> int:
    return len(set(image.folders) & set(mask.folders))


def _closest_mask(image: File, masks: list[File], namesakes: list[File]) -> str:
    """Choose among the masks of an image's name, leaving out those that are closer to another image of that name."""
    own_masks = []
    for mask in masks:
        if _closeness(image, mask) == max(_closeness(namesake, mask) for namesake in namesakes):
            own_masks.append(mask)
    if not own_masks:
        return ""
    return max(own_masks, key=lambda mask: _closeness(image, mask)).path


def match_masks(listing: Listing) -> list[str]:
    """Return each image's mask path, or an empty text. Among namesakes, the folders decide."""
    masks_by_key = defaultdict(list)
    for mask in listing.masks:
        for key in {mask.key, mask_key(mask)}:
            masks_by_key[key].append(mask)
    keys = [image.key for image in listing.images]
    images_by_key = defaultdict(list)
    for key, image in zip(keys, listing.images):
        images_by_key[key].append(image)
    return [_closest_mask(image, masks_by_key[key], images_by_key[key]) for key, image in zip(keys, listing.images)]


def folder_meanings(images: Sequence[File]) -> FolderMeanings:
    """Read a class and a split from each image's folders."""
    places = {image.folders for image in images}
    classes = classes_of(places)
    splits = {place: split_in(place) for place in places}
    return FolderMeanings(
        classes=[classes[image.folders] for image in images],
        splits=[splits[image.folders] for image in images],
    )
