"""Which pictures are masks, and which image each belongs to."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.file import File, key_of
from lesionlab.core.datasets.folders import Folders
from lesionlab.core.datasets.vocabulary import words
from lesionlab.core.imaging.decode import BadImage, decode_reduced, read

_MASK_SUFFIX = re.compile(r"[ _.-](segmentation|mask|seg|lesion|gt)$")
_MASK_WORDS = {"mask", "masks", "segmentation", "segmentations"}
_TRUTH_WORDS = {"gt", "truth", "groundtruth", "labels", "annotations", "seg"}  # such folders may hold masks
_MASK_FOLDER_NAMES = ("masks", "segmentations")
_ISIC_REGIONS = re.compile(r"_superpixels$|_attribute_")
_PH2_REGIONS = re.compile(r"([^/]*)_roi(/|$)")

_SAMPLED_PICTURES = 3
_SAMPLE_SIDE = 128
_NOISE = 8  # levels by which JPEG may move a flat area
_FLAT_SHARE = 0.8  # of a mask's pixels, at least so many are at its darkest or its brightest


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


def _looks_like_a_mask(file: File) -> bool | None:
    """Tell whether a picture has hardly more than two levels. None says that it cannot be decoded."""
    try:
        brightness = decode_reduced(read(file.path), _SAMPLE_SIDE).rgb.max(axis=2).astype(int)
    except BadImage:
        return None
    is_flat = (brightness <= brightness.min() + _NOISE) | (brightness >= brightness.max() - _NOISE)
    is_one_color = brightness.min() > _NOISE and brightness.max() - brightness.min() <= _NOISE
    return bool(is_flat.mean() >= _FLAT_SHARE) and not is_one_color


def _hold_masks(folders: Folders, files: list[File]) -> bool:
    """Judge folders by their names, and by a few pictures where a class such as `Mask acne` could have that name."""
    own_words = set(words(" ".join(folders)).split())
    is_named_so = not own_words.isdisjoint(_MASK_WORDS)
    if not is_named_so and own_words.isdisjoint(_TRUTH_WORDS):
        return False
    if words(folders[-1]) in _MASK_FOLDER_NAMES:
        return True
    looks = {_looks_like_a_mask(file) for file in files[:_SAMPLED_PICTURES]}
    return False not in looks and (is_named_so or True in looks)


def _in_mask_folders(pictures: list[File]) -> set[str]:
    """Return the paths of the pictures in folders of masks. Folders that differ only in a number are judged as one."""
    places = {file.folders for file in pictures}
    patterns = {place: tuple(re.sub(r"\d+", "0", name) for name in place) for place in places}
    by_pattern = defaultdict(list)
    for file in pictures:
        by_pattern[patterns[file.folders]].append(file)
    return {file.path for folders, files in by_pattern.items() if _hold_masks(folders, files) for file in files}


def _is_named_as_mask(file: File, all_keys: set[str]) -> bool:
    """`a_mask` is always a mask. `a_lesion` could be a photo, and is a mask only if there is an `a`."""
    suffix = _MASK_SUFFIX.search(file.key)
    if not suffix:
        return False
    return suffix[1] in _MASK_WORDS or _mask_key(file) in all_keys


def images_and_masks(pictures: list[File], given_masks: Path | None) -> Pictures:
    """Tell masks from images by their names and folders. All in the folder `given_masks` are masks."""
    all_keys = {file.key for file in pictures}
    named = {file.path for file in pictures if _is_named_as_mask(file, all_keys)}
    of_masks = named | _in_mask_folders([file for file in pictures if file.path not in named])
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
        for key in {mask.key, _mask_key(mask)}:
            masks_by_key[key].append(mask)
    images_by_key = defaultdict(list)
    for image in images:
        images_by_key[image.key].append(image)
    by_image = {}
    for key in images_by_key.keys() & masks_by_key.keys():
        by_image.update(_share_out(masks_by_key[key], images_by_key[key]))
    return [by_image.get(image.path, "") for image in images]
