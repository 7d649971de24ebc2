"""Checking each found file once: is it an image, what is its digest, and what does it look like?"""

import os
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.likeness.sketch import Detail, decoded_side, sketch
from lesionlab.core.errors import UserError
from lesionlab.core.imaging import digests
from lesionlab.core.imaging.decode import BadImage, check_mask, decode_reduced, read
from lesionlab.core.keys import digest_bytes

Mapper = Callable[[Callable, Sequence], Iterable]  # like `map`, in batches, on workers, with progress

_MOST_NOTES = 20


class Stamp(NamedTuple):
    """A file's size in bytes and its modification time in nanoseconds."""

    size: int
    modified: int


class Paths(NamedTuple):
    """An image file, and its mask file or an empty text."""

    image: str
    mask: str


class ImageColumns(NamedTuple):
    """The columns of a dataset that come from an image file."""

    digest: str = ""
    bytes: int = 0
    modified: int = 0
    height: int = 0
    width: int = 0


class MaskColumns(NamedTuple):
    """The columns of a dataset that come from a mask file. The defaults stand for no mask."""

    mask: str = ""
    mask_digest: str = ""
    mask_bytes: int = 0
    mask_modified: int = 0
    mask_corrected: bool = False


class Probe(NamedTuple):
    """What an image and its mask hold. A problem completes "skipped because ..."."""

    image: ImageColumns = ImageColumns()
    mask: MaskColumns = MaskColumns()
    sketch: bytes = b""  # none of a picture that an earlier scan has seen
    problem: str = ""
    mask_problem: str = ""


class Checked(NamedTuple):
    """The usable images with the columns that their files give, and what became of the other files."""

    images: pd.DataFrame
    sketches: dict[str, bytes]  # of the pictures that were decoded, by digest
    skipped: list[Skipped]
    notes: list[str]


class _Identity(NamedTuple):
    digest: str
    size: int
    modified: int


def stamp(path: str) -> Stamp | None:
    """Look a file up without reading it. Return None if it is gone."""
    try:
        status = os.stat(path)  # noqa: PTH116 - three times faster than Path.stat, and runs before every study
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns)


def _read_and_identify(path: str) -> tuple[bytes, _Identity]:
    before = stamp(path) or Stamp(0, 0)  # taken first, so that a write during the reading is noticed later
    data = read(path)
    return data, _Identity(digest_bytes(data), before.size, before.modified)


def _identify(path: str) -> _Identity | None:
    try:
        _, identity = _read_and_identify(path)
    except BadImage:
        return None
    return identity


def _probe_image(path: str, detail: Detail) -> Probe:
    data, file = _read_and_identify(path)
    reduced = decode_reduced(data, decoded_side(detail.side))
    height, width = reduced.full_shape
    digest = digests.marked(file.digest) if reduced.converted else file.digest
    return Probe(ImageColumns(digest, file.size, file.modified, height, width), sketch=sketch(reduced.rgb, detail))


def probe_mask(path: str) -> MaskColumns:
    """Check a mask file. One that cannot be decoded raises `BadImage`."""
    data, file = _read_and_identify(path)
    check_mask(data)
    return MaskColumns(path, file.digest, file.size, file.modified)


def probe(paths: Paths, detail: Detail) -> Probe:
    """Check an image and its mask. An image with a bad mask is kept without it."""
    try:
        of_image = _probe_image(paths.image, detail)
    except BadImage as error:
        return Probe(problem=str(error))
    if not paths.mask:
        return of_image
    try:
        return of_image._replace(mask=probe_mask(paths.mask))
    except BadImage as error:
        return of_image._replace(mask_problem=str(error))


def _rows(table: pd.DataFrame, *columns: str) -> Iterable[tuple]:
    """Go through some columns row by row, as plain Python values."""
    return zip(*(table[column].tolist() for column in columns))


def _identities(
    wanted: list[Paths], known: pd.DataFrame, untouched: Set[str], mapper: Mapper
) -> dict[str, _Identity | None]:
    """Identify every wanted file: from an earlier scan if nothing has touched it since, and else by reading it."""
    known_images = _rows(known, "path", "digest", "bytes", "modified")
    known_masks = _rows(known, "mask", "mask_digest", "mask_bytes", "mask_modified")
    identities: dict[str, _Identity | None] = {}
    for path, digest, size, modified in [*known_images, *known_masks]:
        if path in untouched and stamp(path) == (size, modified):
            identities[path] = _Identity(digest, size, modified)
    all_paths = {path for paths in wanted for path in paths if path}
    unread = sorted(all_paths - identities.keys())
    identities.update(zip(unread, mapper(_identify, unread)))
    return identities


def _recognised(wanted: list[Paths], known: pd.DataFrame, untouched: Set[str], mapper: Mapper) -> dict[Paths, Probe]:
    """Probe without decoding each image and mask whose content an earlier scan has checked, under any name."""
    identities = _identities(wanted, known, untouched, mapper)
    known_files = map(digests.file_part, known["digest"].tolist())
    looks_by_file = dict(zip(known_files, _rows(known, "digest", "height", "width")))
    known_masks = set(known["mask_digest"].tolist())
    probes = {}
    for paths in wanted:
        file = identities[paths.image]
        if not file or digests.file_part(file.digest) not in looks_by_file:
            continue
        digest, height, width = looks_by_file[digests.file_part(file.digest)]
        image = ImageColumns(digest, file.size, file.modified, height, width)
        if not paths.mask:
            probes[paths] = Probe(image)
            continue
        mask = identities[paths.mask]
        if mask and mask.digest in known_masks:
            probes[paths] = Probe(image, MaskColumns(paths.mask, mask.digest, mask.size, mask.modified))
    return probes


def _with_probes(images: pd.DataFrame, probes: list[Probe]) -> pd.DataFrame:
    image_columns = pd.DataFrame([each.image for each in probes], images.index)
    mask_columns = pd.DataFrame([each.mask for each in probes], images.index)
    images = images.drop(columns="mask").join(image_columns).join(mask_columns)
    return images.assign(problem=[each.problem for each in probes])


def _torn_namesakes(images: pd.DataFrame) -> pd.Series:
    """Mark the files that one id of a table names, if they are not all the same picture."""
    pictures = images.groupby("namesake")["digest"].transform("nunique")
    return (images["namesake"] != "") & (pictures > 1)


def _without_repeated_folders(images: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Leave out the folders whose files, labels and split all repeat an earlier folder's. Also give notes on them."""
    name_parts = images["name"].str.rpartition("/")
    folders = name_parts[0]
    filenames = name_parts[2]
    entries = filenames + "/" + images["digest"] + "/" + images["label"] + "/" + images["split"]

    first_with_content: dict[frozenset, str] = {}
    repeats = []
    notes = []
    for folder, content in entries.groupby(folders, sort=False).agg(frozenset).items():
        original = first_with_content.setdefault(content, folder)
        if original != folder:
            repeats.append(folder)
            notes.append(f"{folder} repeats {original or 'the top folder'} and counts once.")
    if len(notes) > _MOST_NOTES:
        notes = [*notes[:_MOST_NOTES], f"{len(notes) - _MOST_NOTES} more folders repeat others."]
    return images[~folders.isin(repeats)], notes


def _commonest_problem(images: pd.DataFrame) -> str:
    """Say how many files were skipped for the commonest reason, and name one of them."""
    problem = images["problem"].mode()[0]
    names = images["name"][images["problem"] == problem].tolist()
    example = f"{names[0]} was skipped because {problem}."
    if len(names) == 1:
        return example
    kind = "DICOM files" if "DICOM" in problem else "files"
    return f"{len(names):,} {kind} have the same fault: {example}"


def check_files(
    images: pd.DataFrame,
    detail: Detail,
    mapper: Mapper,
    known: pd.DataFrame | None = None,
    untouched: Set[str] = frozenset(),
) -> Checked:
    """Complete scanned rows with what their files hold.

    Content that is in `known` is not decoded again, and its files are not even read if they are `untouched`.
    """
    wanted = [Paths(image, mask) for image, mask in _rows(images, "path", "mask")]
    if not wanted:
        raise UserError("No image has a label.")
    probes = {} if known is None else _recognised(wanted, known, untouched, mapper)
    new = [paths for paths in wanted if paths not in probes]
    probes.update(zip(new, mapper(partial(probe, detail=detail), new)))

    images = _with_probes(images, [probes[paths] for paths in wanted])
    if "namesake" in images:
        problem = "different images share its id; put their folders in the table's ids"
        images.loc[_torn_namesakes(images), "problem"] = problem
    is_usable = images["problem"] == ""

    skipped = []
    for paths in wanted:
        if probes[paths].mask_problem:
            skipped.append(Skipped(paths.mask, f"as a mask, {probes[paths].mask_problem}"))
    for name, problem in _rows(images[~is_usable], "name", "problem"):
        skipped.append(Skipped(name, problem))
    if not is_usable.any():
        raise UserError(f"No image is usable. {_commonest_problem(images)}")

    images, notes = _without_repeated_folders(images[is_usable])
    sketches = {each.image.digest: each.sketch for each in probes.values() if each.sketch}
    return Checked(images, sketches, skipped, notes)
