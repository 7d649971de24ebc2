"""Checking each found file once: is it an image, what is its digest, and is it a copy of another?"""

import os
from collections.abc import Callable, Iterable, Sequence, Set

import pandas as pd

from lesionlab.core.datasets import duplicates
from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import BadImage, decode_mask, decode_reduced, read
from lesionlab.core.keys import digest_bytes

Probe = dict[str, object]
Paths = tuple[str, str]  # of an image, and of its mask or ""
Identity = tuple[str, int, int]  # a file's digest, size and modification time
Mapper = Callable[[Callable, Sequence], Iterable]  # like `map`, in batches, on workers, with progress
_IMAGE = ["digest", "bytes", "modified", "height", "width", "signature"]
_MASK: Probe = {"mask": "", "mask_digest": "", "mask_bytes": 0, "mask_modified": 0, "mask_corrected": False}
_SOUND: Probe = _MASK | {"problem": "", "mask_problem": ""}


def stamp(path: str) -> tuple[int, int] | None:
    """A file's size and modification time, or None if it is gone."""
    try:
        status = os.stat(path)  # noqa: PTH116 - three times faster than Path.stat, and runs before every study
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _contents(path: str) -> tuple[bytes, str, int, int]:
    before, data = stamp(path) or (0, 0), read(path)
    return data, digest_bytes(data), *before


def probe_mask(path: str) -> Probe:
    data, *identity = _contents(path)
    decode_mask(data)
    return _MASK | dict(zip(_MASK, (path, *identity)))


def probe(paths: Paths) -> Probe:
    """Check an image and its mask. A bad one gives `problem` or `mask_problem`."""
    found = dict(_SOUND)
    try:
        data, *identity = _contents(paths[0])
        rgb, shape = decode_reduced(data, duplicates.SIDE)
    except BadImage as error:
        return found | dict(zip(_IMAGE, ("", 0, 0, 0, 0, b""))) | {"problem": str(error)}
    found |= dict(zip(_IMAGE, (*identity, *shape, duplicates.signature(rgb))))
    try:
        return found | (probe_mask(paths[1]) if paths[1] else {})
    except BadImage as error:
        return found | {"mask_problem": str(error)}


def _identity(path: str) -> Identity | None:
    try:
        return _contents(path)[1:]
    except BadImage:
        return None


def _recognised(wanted: list[Paths], known: pd.DataFrame, untouched: Set[str], mapper: Mapper) -> dict[Paths, Probe]:
    """Probe without decoding each image and mask whose content an earlier scan has checked, under any name."""
    identities: dict[str, Identity | None] = {}
    for columns in (["path", "digest", "bytes", "modified"], ["mask", "mask_digest", "mask_bytes", "mask_modified"]):
        for path, content, size, modified in zip(*(known[column].tolist() for column in columns)):
            if path in untouched and stamp(path) == (size, modified):
                identities[path] = content, size, modified
    unread = sorted({path for paths in wanted for path in paths if path and path not in identities})
    identities.update(zip(unread, mapper(_identity, unread)))

    looks = dict(zip(known["digest"].tolist(), known[["height", "width", "signature"]].to_numpy().tolist()))
    masks = set(known["mask_digest"].tolist())
    probes = {}
    for image_path, mask_path in wanted:
        image = identities[image_path]
        mask = identities[mask_path] if mask_path else ("", 0, 0)
        if image and image[0] in looks and mask and (not mask_path or mask[0] in masks):
            probes[image_path, mask_path] = (
                _SOUND | dict(zip(_IMAGE, (*image, *looks[image[0]]))) | dict(zip(_MASK, (mask_path, *mask)))
            )
    return probes


def _repeated_trees(images: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Mark the images of folders whose files, labels and split all repeat an earlier folder's."""
    parts = images["name"].str.rpartition("/")
    entries = parts[2] + "/" + images["digest"] + "/" + images["label"] + "/" + images["split"]
    contents = entries.groupby(parts[0], sort=False).agg(frozenset)
    first = {content: folder for folder, content in reversed(list(contents.items()))}
    repeats = {folder: first[content] for folder, content in contents.items() if first[content] != folder}
    notes = [
        f"{folder} repeats {original or 'the top folder'} and counts once." for folder, original in repeats.items()
    ]
    return parts[0].isin(repeats), notes[:20] + [f"{len(notes) - 20} more folders repeat others."] * (len(notes) > 20)


def check_files(
    images: pd.DataFrame, mapper: Mapper, known: pd.DataFrame | None = None, untouched: Set[str] = frozenset()
) -> tuple[pd.DataFrame, list[Skipped], list[str]]:
    """Complete scanned rows with what their files hold.

    Content that is in `known` is not decoded again, and its files are not even read if they are `untouched`.
    """
    wanted = list(zip(images["path"].tolist(), images["mask"].tolist()))
    probes = {} if known is None else _recognised(wanted, known, untouched, mapper)
    missing = [paths for paths in wanted if paths not in probes]
    probes.update(zip(missing, mapper(probe, missing)))
    if not wanted:
        raise UserError("No image has a label.")
    results = pd.DataFrame([probes[paths] for paths in wanted], images.index)
    bad_masks = results["mask_problem"] != ""
    skipped = list(map(Skipped, images["mask"][bad_masks], "as a mask, " + results["mask_problem"][bad_masks]))
    images = images.drop(columns=list(results), errors="ignore").join(results)
    if "namesake" in images:
        torn = (images["namesake"] != "") & (images.groupby("namesake")["digest"].transform("nunique") > 1)
        images.loc[torn, "problem"] = "different images share its id; put their folders in the table's ids"
    bad = images["problem"] != ""
    skipped += map(Skipped, images["name"][bad], images["problem"][bad])
    if bad.all():
        raise UserError(f"No image is usable. {skipped[-1].file} was skipped because {skipped[-1].reason}.")
    repeated, notes = _repeated_trees(images[~bad])
    return duplicates.grouped(images[~bad][~repeated]), skipped, notes
