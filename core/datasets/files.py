"""Walking a folder: which files are images, masks and tables, and what their folders say."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.vocabulary import split_of, tidy, words
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.limits import MAX_FILES

TABLE_EXTENSIONS = ("csv", "tsv", "txt", "xlsx")
_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir", "__pycache__"}
_CREDITS = re.compile(r"licen[sc]e|attribution|^cc-", re.IGNORECASE)
_NOTES = re.compile(r"readme|\.(md|json|pdf|py|ipynb|html|ya?ml)$", re.IGNORECASE)
_NEITHER = re.compile(r"_superpixels$|_attribute_|_roi(/|$)")
_MASK_NAME = re.compile(r"[ _.-](segmentation|mask|seg|lesion|gt)$")
_MASK_FOLDER = {"mask", "masks", "segmentation", "segmentations"}
_PLAIN_FOLDER = re.compile(r"((.* )?(images?|imgs?|photos|pictures|input|jpe?g|png|data|dataset|part ?\d+)( \d+)?)?")


class File(NamedTuple):
    path: str
    folders: tuple[str, ...]
    filename: str

    @property
    def name(self) -> str:
        return "/".join((*self.folders, self.filename))

    @property
    def key(self) -> str:
        return key_of(self.filename)


@dataclass
class Listing:
    images: list[File] = field(default_factory=list)
    masks: list[File] = field(default_factory=list)
    tables: list[File] = field(default_factory=list)
    credits: list[File] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def key_of(name: str) -> str:
    """Reduce a file name or an id to what both share."""
    stem, dot, extension = tidy(name).casefold().rpartition(".")
    return (stem if dot and extension in EXTENSIONS else stem + dot + extension).removesuffix("_downsampled")


def is_junk(name: str) -> bool:
    return name.startswith((".", "~$")) or name.casefold() in _JUNK


def confine(path: str | Path, allowed: Sequence[Path] | None) -> None:
    """Refuse a path that, with its links followed, lies outside the allowed folders. None allows all."""
    if allowed is not None and not any(map(Path(path).resolve().is_relative_to, allowed)):
        raise UserError(f"{path} is outside the folders that this server's host has allowed.")


def walk(root: Path, allowed: Sequence[Path] | None = None) -> list[File]:
    found: list[File] = []
    pending: list[tuple[str, tuple[str, ...], frozenset[Path]]] = [(str(root), (), frozenset())]
    while pending:
        folder, folders, above = pending.pop()
        if (real := Path(folder).resolve()) in above:  # a link back up the tree
            continue
        with os.scandir(folder) as entries:
            for entry in entries:
                if is_junk(entry.name):
                    continue
                if entry.is_symlink():
                    confine(entry.path, allowed)
                if entry.is_dir():
                    pending.append((entry.path, (*folders, entry.name), above | {real}))
                elif len(found) < MAX_FILES:
                    found.append(File(entry.path, folders, entry.name))
                else:
                    raise UserError(f"{root} holds more than the limit of {MAX_FILES:,} files. Import a part of it.")
    return sorted(found, key=lambda file: (len(file.folders), file.folders, file.filename))


def list_files(root: Path, masks: Path | None = None, allowed: Sequence[Path] | None = None) -> Listing:
    listing, pictures = Listing(), []
    for file in walk(root, allowed):
        extension = file.filename.rpartition(".")[2].casefold()
        if not file.path.isprintable():
            listing.skipped.append(Skipped(ascii(file.name), "its name holds unprintable characters; rename it"))
        elif extension in EXTENSIONS:
            if not _NEITHER.search(key_of(file.name)):
                pictures.append(file)
        elif _CREDITS.search(file.filename):
            listing.credits.append(file)
        elif _NOTES.search(file.filename):
            continue
        elif extension in TABLE_EXTENSIONS:
            listing.tables.append(file)
        else:
            listing.skipped.append(Skipped(file.name, "it is not a supported type of image or table"))
    keys = {file.key for file in pictures}
    in_mask_folder = {f: bool(_MASK_FOLDER & set(words(" ".join(f)).split())) for f in {p.folders for p in pictures}}
    for file in pictures:
        suffix = _MASK_NAME.search(file.key)
        named = suffix and (suffix[1] in _MASK_FOLDER or mask_key(file) in keys)
        is_mask = (
            named
            or in_mask_folder[file.folders]
            or (masks not in (None, root) and file.path.startswith(f"{masks}{os.sep}"))
        )
        (listing.masks if is_mask else listing.images).append(file)
    if not listing.images:  # the folders' names misled, as "images_and_masks" does
        listing.images = [file for file in listing.masks if not _MASK_NAME.search(file.key)]
        listing.masks = [file for file in listing.masks if _MASK_NAME.search(file.key)]
    if masks and masks != root:
        listing.masks = [file for file in walk(masks, allowed) if file.filename.casefold().endswith(EXTENSIONS)]
    return listing


def mask_key(mask: File) -> str:
    return key_of(_MASK_NAME.sub("", mask.key))


def match_masks(listing: Listing) -> list[str]:
    """Return each image's mask path, or an empty text. Among namesakes, the folders decide."""
    by_key: dict[str, list[File]] = defaultdict(list)
    for mask in listing.masks:
        for key in {mask.key, mask_key(mask)}:
            by_key[key].append(mask)
    namesakes = defaultdict(list)
    for image in listing.images:
        namesakes[image.key].append(image)

    def shared(image: File, mask: File) -> int:
        return len(set(image.folders) & set(mask.folders))

    def mask_of(image: File) -> str:
        own = [m for m in by_key[image.key] if shared(image, m) == max(shared(o, m) for o in namesakes[image.key])]
        return max(own, key=lambda mask: shared(image, mask)).path if own else ""

    return [mask_of(image) for image in listing.images]


def _besides(folder: str) -> str:
    """What a folder's name says besides its split and that it holds images."""
    return " ".join(
        word
        for word in re.sub(r"part ?\d+", "", words(folder)).split()
        if not split_of(word) and not _PLAIN_FOLDER.fullmatch(word)
    )


def folder_meanings(images: Sequence[File]) -> tuple[list[str], list[str]]:
    """Read a class and a split from each image's folders. Either may be empty."""
    trees = {image.folders for image in images}
    splits = {tree: next((split for split in map(split_of, reversed(tree)) if split), "") for tree in trees}
    names = {
        tree: [name for name in tree if not split_of(name) and not _PLAIN_FOLDER.fullmatch(words(name))]
        for tree in trees
    }
    if len(set(map(tuple, names.values()))) < 2:  # benign_images or train_melanoma hold a class beside other words
        rests = {tree: _besides(tree[-1]) for tree in trees if tree}
        names |= {tree: [rest] for tree, rest in rests.items() if rest and len(set(rests.values())) > 1}
    named = [parts for parts in names.values() if parts]
    wrappers = len(os.path.commonprefix([parts[:-1] for parts in named]))  # type: ignore[arg-type]
    # The classes are the innermost names if those recur in every branch (site/benign), else the outermost (benign/7).
    leaves = defaultdict(set)
    for parts in named:
        leaves[tuple(parts[:-1])].add(parts[-1].casefold())
    innermost = len(leaves) == 1 or len(set.intersection(*leaves.values())) > 1 if leaves else True
    labels = {tree: parts[-1 if innermost else wrappers] if parts else "" for tree, parts in names.items()}
    return [labels[image.folders] for image in images], [splits[image.folders] for image in images]
