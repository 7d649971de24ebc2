"""Which pictures are masks, and which image each belongs to."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.listing.file import File, key_of
from lesionlab.core.datasets.listing.file_kinds import extension_of
from lesionlab.core.datasets.listing.folders import Folders
from lesionlab.core.datasets.listing.looks import all_black_and_white, sampled_looks
from lesionlab.core.datasets.naming.spelling import words

_MASK_SUFFIX = re.compile(r"[ _.-](segmentation|mask|seg|lesion|gt)$")
_OTHER_MASK_AFFIX = re.compile(r"^(mask|segmentation|seg|gt)[ _.-]?|[ _.-]?(mask|segmentation|contour|outline)$")
_PHOTO_SUFFIX = re.compile(r"[ _.-](orig|original|image|img|photo)$")
_MASK_WORDS = {"mask", "masks", "segmentation", "segmentations"}
_TRUTH_WORDS = {"gt", "truth", "groundtruth", "labels", "annotations", "seg"}  # such folders may hold masks
_MASK_FOLDER_NAMES = ("masks", "segmentations")
_ISIC_REGIONS = re.compile(r"_superpixels$|_attribute_")
_PH2_REGIONS = re.compile(r"([^/]*)_roi(/|$)")

_LOSSLESS_EXTENSIONS = ("png", "bmp", "gif", "tif", "tiff")
_MOST_SAMPLED_SERIES = 20
_NUMBER = re.compile(r"\d+")


class Pictures(NamedTuple):
    """The pictures of a source, by kind."""

    images: list[File]
    masks: list[File]


def _mask_key(mask: File) -> str:
    """Return the key of the image that a mask is named after: `a` for `a_segmentation.png`."""
    return key_of(_MASK_SUFFIX.sub("", mask.key))


def region_maps(pictures: list[File]) -> list[File]:
    """Pick the maps of regions inside a lesion that ISIC and PH2 ship. Without an `a`, `a_roi` is a cropped photo."""
    paths = [key_of(file.name) for file in pictures]
    keys = {path.rpartition("/")[2] for path in paths}
    found = []
    for file, path in zip(pictures, paths):
        of_ph2 = _PH2_REGIONS.search(path) if "_roi" in path else None
        if _ISIC_REGIONS.search(path) or (of_ph2 and of_ph2[1] in keys):
            found.append(file)
    return found


def _series(files: list[File]) -> list[list[File]]:
    """Gather the files whose paths differ only in numbers. Return the longest series, as many as may be sampled."""
    by_pattern = defaultdict(list)
    for file in files:
        by_pattern[_NUMBER.sub("0", file.name)].append(file)
    return sorted(by_pattern.values(), key=len, reverse=True)[:_MOST_SAMPLED_SERIES]


def _hold_masks(folders: Folders, files: list[File]) -> bool:
    """Judge folders by their names, and by a few pictures where a class such as `Mask acne` could have that name."""
    own_words = set(words(" ".join(folders)).split())
    is_named_so = not own_words.isdisjoint(_MASK_WORDS)
    if not is_named_so and own_words.isdisjoint(_TRUTH_WORDS):
        return False
    if words(folders[-1]) in _MASK_FOLDER_NAMES:
        return True
    looks = {look.may_be_mask for look in sampled_looks(files)}
    return False not in looks and (is_named_so or True in looks)


def _in_mask_folders(pictures: list[File]) -> set[str]:
    """Return the paths of the pictures in folders of masks. Folders that differ only in a number are judged as one."""
    places = {file.folders for file in pictures}
    patterns = {place: tuple(_NUMBER.sub("0", name) for name in place) for place in places}
    by_pattern = defaultdict(list)
    for file in pictures:
        by_pattern[patterns[file.folders]].append(file)
    return {file.path for folders, files in by_pattern.items() if _hold_masks(folders, files) for file in files}


def _named_as_masks(pictures: list[File]) -> set[str]:
    """Return the paths of `a_mask` and `a_lesion` beside an `a`. Only the former is a mask even without one."""
    suffixes = {file: found[1] for file in pictures if (found := _MASK_SUFFIX.search(file.key))}
    all_keys = {file.key for file in pictures} if suffixes else set()
    named = set()
    unsure = []
    for file, suffix in suffixes.items():
        signs = [suffix in _MASK_WORDS, _mask_key(file) in all_keys]
        if any(signs):
            named.add(file.path)
        if any(signs) and not all(signs):
            unsure.append(file)
    for series in _series(unsure):
        if any(look.is_colored and not look.may_be_mask for look in sampled_looks(series)):
            named.difference_update(file.path for file in series)  # photos, such as face_mask.jpg
    return named


def _black_and_white(pictures: list[File]) -> set[str]:
    """Return the paths of masks under any other name, such as `mask_7.png` or `trainY/7.bmp`, among photos."""
    lossless = [file for file in pictures if extension_of(file.filename) in _LOSSLESS_EXTENSIONS]
    candidates = [series for series in _series(lossless) if 1 < len(series) < len(pictures)]
    paths = {file.path for series in candidates if all_black_and_white(series) for file in series}
    return paths if len(paths) < len(pictures) else set()


def images_and_masks(pictures: list[File], given_masks: Path | None) -> Pictures:
    """Tell masks from images by names, folders and looks. All in the folder `given_masks` are masks."""
    of_masks = _named_as_masks(pictures)
    of_masks |= _in_mask_folders([file for file in pictures if file.path not in of_masks])
    of_masks |= _black_and_white([file for file in pictures if file.path not in of_masks])
    if given_masks:
        of_masks |= {file.path for file in pictures if file.path.startswith(f"{given_masks}{os.sep}")}
    if len(of_masks) == len(pictures):  # the folders' names misled
        of_masks = {file.path for file in pictures if _MASK_SUFFIX.search(file.key)}
    return Pictures(
        images=[file for file in pictures if file.path not in of_masks],
        masks=[file for file in pictures if file.path in of_masks],
    )


def _share_out(masks: list[File], namesakes: list[File]) -> dict[str, str]:
    """Give each mask to the images of its name that share the most folders with it. Return paths by image path."""
    image_folders = {name for image in namesakes for name in image.folders}
    mask_folders = {name for mask in masks for name in mask.folders}
    images_by_folders = defaultdict(list)
    for image in namesakes:
        images_by_folders[frozenset(mask_folders.intersection(image.folders))].append(image)

    closeness_of_best: dict[str, int] = {}
    best = {}
    for mask in masks:
        own = frozenset(image_folders.intersection(mask.folders))
        rivals = [own] if own in images_by_folders else list(images_by_folders)
        closeness = max(len(own & folders) for folders in rivals)
        closest = [folders for folders in rivals if len(own & folders) == closeness]
        owners = [image for folders in closest for image in images_by_folders[folders]]
        for image in owners:
            if closeness > closeness_of_best.get(image.path, -1):
                closeness_of_best[image.path] = closeness
                best[image.path] = mask.path
    return best


def mask_paths(images: list[File], masks: list[File]) -> list[str]:
    """Return each image's mask path, or an empty text."""
    if not masks:
        return [""] * len(images)
    masks_by_key = defaultdict(list)
    for mask in masks:
        for key in {mask.key, _mask_key(mask), _OTHER_MASK_AFFIX.sub("", mask.key)}:
            masks_by_key[key].append(mask)
    images_by_key = defaultdict(list)
    for image in images:
        key = image.key if image.key in masks_by_key else _PHOTO_SUFFIX.sub("", image.key)
        images_by_key[key].append(image)
    by_image = {}
    for key in images_by_key.keys() & masks_by_key.keys():
        by_image.update(_share_out(masks_by_key[key], images_by_key[key]))
    return [by_image.get(image.path, "") for image in images]
