"""Checking each found file once: is it an image, what is its digest, and is it a copy of another?"""

import os
from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from core.datasets import duplicates
from core.datasets.dataset import Skipped
from core.errors import UserError
from core.imaging.decode import BadImage, decode_mask, decode_reduced, read
from core.keys import digest_bytes

Probe = dict[str, object]
Mapper = Callable[[Callable, Sequence], Iterable]  # like `map`, in batches, on workers, with progress
_IMAGE = ["digest", "bytes", "modified", "height", "width", "signature"]
_MASK = {"mask": "", "mask_digest": "", "mask_bytes": 0, "mask_modified": 0}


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
    return dict(zip(_MASK, (path, *identity)))


def probe(paths: tuple[str, str]) -> Probe:
    """Check an image and its mask. A bad one gives `problem` or `mask_problem`."""
    found: Probe = _MASK | {"problem": "", "mask_problem": ""}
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


def unchanged(images: pd.DataFrame) -> list[bool]:
    """Tell for each image whether its file and its mask's still have the size and time that were recorded."""
    rows = zip(
        *(images[name].tolist() for name in ("path", "bytes", "modified", "mask", "mask_bytes", "mask_modified"))
    )
    return [stamp(row[0]) == row[1:3] and (not row[3] or stamp(row[3]) == row[4:]) for row in rows]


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
    images: pd.DataFrame, mapper: Mapper, known: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, list[Skipped], list[str]]:
    """Complete scanned rows with what their files hold. Files that are as in `known` are not read again."""
    probes: dict[tuple[str, str], Probe] = {}
    if known is not None:
        fresh = known[unchanged(known)].assign(problem="", mask_problem="")
        fields = [*_IMAGE, *_MASK, "problem", "mask_problem"]
        probes = dict(zip(zip(fresh["path"], fresh["mask"]), fresh[fields].to_dict("records")))
    wanted = list(zip(images["path"].tolist(), images["mask"].tolist()))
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
