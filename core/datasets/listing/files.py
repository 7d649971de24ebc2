"""Walking a folder, and giving every file in it a place: among the images, masks and tables, or left out."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.listing.file import File, key_of
from lesionlab.core.datasets.listing.file_kinds import Kind, is_junk, is_usable, kind_of
from lesionlab.core.datasets.listing.folders import Folders, meanings_of
from lesionlab.core.datasets.listing.mask_files import images_and_masks, mask_paths, region_maps
from lesionlab.core.datasets.naming.spelling import some_of
from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_FILES

__all__ = ["File", "Listing", "confine", "folder_meanings", "key_of", "list_files", "match_masks", "walk"]

_NAMED_IN_A_NOTE = 5
_WHY_SKIPPED = {
    Kind.ARCHIVE: "it is an archive inside the source; unpack it there, or import it by itself",
    Kind.UNREAD_WORKBOOK: "that kind of workbook is not supported; save it as .xlsx",
    Kind.IN_THE_CLOUD: "it is still in iCloud; download it first",
    Kind.OTHER: "it is not a supported type of image or table",
}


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

    def why_no_images(self, source: str) -> str:
        """Say that a source holds no images, and what was skipped in it."""
        message = f"There are no images in {source}."
        for reason, count in Counter(each.reason for each in self.skipped).most_common(_NAMED_IN_A_NOTE):
            example = next(each.file for each in self.skipped if each.reason == reason)
            others = f" (and {count - 1:,} more)" if count > 1 else ""
            message += f" {example}{others} was skipped because {reason}."
        if self.masks:
            message += f" {len(self.masks):,} pictures are named as masks."
        return " ".join([message, *self.notes])


class FolderMeanings(NamedTuple):
    """A class, a split and a patient or lesion for each image. Any may be empty."""

    classes: list[str]
    splits: list[str]
    cases: list[str]
    are_doubtful: bool  # the classes could as well be patients or batches, so the user has to say


class Walked(NamedTuple):
    """The files under a folder, and the folders inside it that could not be opened."""

    files: list[File]
    closed: list[Skipped]


class _Unvisited(NamedTuple):
    path: str
    folders: Folders
    ancestors: frozenset[Path]  # with their links followed


def confine(path: str | Path, allowed: Sequence[Path] | None) -> None:
    """Refuse a path that, with its links followed, lies outside the allowed folders. None allows all."""
    if allowed is None:
        return
    real_path = Path(os.path.realpath(path))  # `resolve` would raise at a link to itself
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
    names = some_of([file.name for file in files], _NAMED_IN_A_NOTE)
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

    regions = region_maps(by_kind[Kind.PICTURE])
    region_paths = {file.path for file in regions}
    return Listing(
        images=[file for file in by_kind[Kind.PICTURE] if file.path not in region_paths],
        tables=by_kind[Kind.TABLE],
        credits=by_kind[Kind.CREDIT],
        settings=by_kind[Kind.SETTINGS],
        skipped=skipped,
        notes=_left_out(by_kind[Kind.DOCUMENT], "documents") + _left_out(regions, "maps of regions inside a lesion"),
    )


def _given_masks(folder: Path, root: Path, listing: Listing, allowed: Sequence[Path] | None) -> list[File]:
    """List the pictures in a folder of masks. Add to the listing what they replace, and what else lies there."""
    given = _sorted_by_kind(walk(folder, allowed))
    given_paths = {file.path for file in given.images}
    replaced = [file for file in listing.masks if file.path not in given_paths]
    listing.notes += _left_out(replaced, "masks, because a folder of masks was given")
    if not folder.is_relative_to(root):
        listing.skipped += [Skipped(f"{folder.name}/{each.file}", each.reason) for each in given.skipped]
        listing.notes += given.notes + _left_out(given.tables + given.settings, "no masks")
    return given.images


def list_files(root: Path, masks: Path | None = None, allowed: Sequence[Path] | None = None) -> Listing:
    """Sort the files under `root` by kind. The pictures in a folder of `masks` replace the masks found there."""
    if masks == root:
        masks = None
    listing = _sorted_by_kind(walk(root, allowed))
    pictures = images_and_masks(listing.images, masks)
    listing.images = pictures.images
    listing.masks = pictures.masks
    if masks:
        listing.masks = _given_masks(masks, root, listing, allowed)
    return listing


def match_masks(listing: Listing) -> list[str]:
    """Return each image's mask path, or an empty text. Among namesakes, the folders decide."""
    return mask_paths(listing.images, listing.masks)


def folder_meanings(images: Sequence[File]) -> FolderMeanings:
    """Read a class, a split and a patient or lesion from each image's folders."""
    keys_by_place = defaultdict(list)
    for image in images:
        keys_by_place[image.folders].append(image.key)
    meanings = meanings_of(keys_by_place)
    of_images = [meanings.by_place[image.folders] for image in images]
    return FolderMeanings(
        classes=[meaning.label for meaning in of_images],
        splits=[meaning.split for meaning in of_images],
        cases=[meaning.case for meaning in of_images],
        are_doubtful=meanings.are_doubtful,
    )
